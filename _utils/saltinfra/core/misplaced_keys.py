"""Where a key belongs, for one that stands in the wrong place."""

from collections.abc import Iterator
from functools import cache

from saltinfra.core.plan import Path
from saltinfra.core.spec import Spec, shapes

ANY_NAME = "NAME"


def home_of(key: str, root: type[Spec], typed_at: Path) -> Path | None:
    """The place nearest to `typed_at` that has `key`. Both paths start below the root."""

    def in_common(path: Path) -> int:
        pairs = enumerate(zip(path, typed_at, strict=False))
        return next((at for at, (a, b) in pairs if a not in (b, ANY_NAME)), min(len(path), len(typed_at)))

    homes = [path for path, model in _places(root) if key in shapes(model)]
    home = min(homes, key=lambda path: len(path) - 2 * in_common(path), default=None)
    return None if home is None else (*typed_at[: in_common(home)], *home[in_common(home) :])


@cache
def _places(root: type[Spec]) -> list[tuple[Path, type[Spec]]]:
    def below(model: type[Spec], path: Path, above: set[type[Spec]]) -> Iterator[tuple[Path, type[Spec]]]:
        yield path, model
        for key, shape in shapes(model).items():
            inner = shape.item or shape
            if inner.form == "spec" and inner.type not in above:
                within = (key, ANY_NAME) if shape.form == "mapping" else (key,)
                yield from below(inner.type, (*path, *within), above | {inner.type})

    return list(below(root, (), {root}))
