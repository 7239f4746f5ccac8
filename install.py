"""Install into a packaged Salt, keeping every library that Salt bundles.

    /opt/saltstack/salt/bin/python3 install.py '.[openstack,aws]'

The arguments are pip's requirements. `salt-pip install` alone can put a newer copy of a bundled library
ahead of Salt's own, which breaks Salt.
This asks pip what is missing, and has `salt-pip` install only that.
"""

import json
import subprocess
import sys
import sysconfig
from importlib.metadata import distribution, distributions
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

SALT_PIP = [sys.executable, "-c", "import salt.scripts; salt.scripts.salt_pip()"]


def bundled_versions() -> dict[str, str]:
    """The version in use of each library that Salt bundles. Warns of those that are hidden already."""
    folder = sysconfig.get_path("purelib")
    in_use = {own.name: distribution(own.name) for own in distributions(path=[folder])}
    if hidden := [
        name for name, used in in_use.items() if not Path(str(used.locate_file(""))).samefile(folder)
    ]:
        print(f"Other copies hide Salt's own. To remove them: salt-pip uninstall {' '.join(hidden)}")
    return {name: used.version for name, used in in_use.items() if name != "saltext-infra"}


def missing(requirements: list[str]) -> list[str]:
    with TemporaryDirectory() as folder:
        pins, report = Path(folder, "pins.txt"), Path(folder, "report.json")
        pins.write_text("".join(f"{name}=={version}\n" for name, version in bundled_versions().items()))
        options = ["--quiet", "--dry-run", f"--constraint={pins}", f"--report={report}"]
        run(sys.executable, "-m", "pip", "install", *options, *requirements)
        return [requirement(item) for item in json.loads(report.read_text(encoding="utf-8"))["install"]]


def requirement(item: dict[str, Any]) -> str:
    """Exactly what an item of pip's report stands for."""
    name, source = item["metadata"]["name"], item["download_info"]
    if not item["is_direct"]:
        return f"{name}=={item['metadata']['version']}"
    if vcs := source.get("vcs_info"):
        return f"{name} @ {vcs['vcs']}+{source['url']}@{vcs['commit_id']}"
    return f"{name} @ {source['url']}"


def run(*command: str) -> None:
    if code := subprocess.call(command):
        sys.exit(code)


if __name__ == "__main__":
    if len(sys.argv) < 2 or any(word.startswith("-") for word in sys.argv[1:]):
        sys.exit(__doc__)
    if not hasattr(sys, "RELENV"):
        sys.exit("This is not the Python of a packaged Salt. Where Salt came from pip, use `pip install`.")
    if wanted := missing(sys.argv[1:]):
        run(*SALT_PIP, "install", "--no-deps", "--upgrade", *wanted)
    else:
        print("Everything is installed already.")
