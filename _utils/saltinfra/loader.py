"""The entry point through which Salt finds a pip-installed suite."""

from pathlib import Path


def dirs() -> dict[str, list[str]]:
    package = Path(__file__).resolve().parent
    # A wheel has Salt's folders inside the package; an editable install has them in the checkout.
    root = package if (package / "_modules").is_dir() else package.parents[1]
    names = ("modules", "states", "pillar", "output", "roster", "runners")
    return {name: [str(root / f"_{name}")] for name in names}
