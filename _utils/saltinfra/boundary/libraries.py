"""The libraries that each service needs. Under file_roots or gitfs, pip has not checked them."""

import re
from functools import cache
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from salt.exceptions import CommandExecutionError

from saltinfra.core.errors import InfraError

# As in setup.cfg: by extra, each library's lowest version.
FLOORS = {
    "": {"netaddr": "1.0.0", "pydantic": "2.7", "requests": "2.28.0", "requests-oauthlib": "1.3.0"},
    "openstack": {"keystoneauth1": "4.4.0", "openstacksdk": "0.61.0"},
    "certificates": {"cryptography": "42.0.5"},
    "aws": {"botocore": "1.34.46"},
}
MODULES = {"requests-oauthlib": "requests_oauthlib", "openstacksdk": "openstack"}
# By pillar key: the extra, and what the service uses besides netaddr and pydantic.
NEEDS = {
    "maas": ("", ("requests", "requests-oauthlib")),
    "octavia": ("openstack", ("requests", "keystoneauth1", "openstacksdk")),
    "octavia:certificates": ("certificates", ("cryptography",)),
    "wafv2": ("aws", ("botocore",)),
    "waf_classic": ("aws", ("botocore",)),
    "infra": ("", ()),
}


class LibraryError(InfraError, CommandExecutionError):  # type: ignore[misc]
    """Shown as it is, whether Salt catches it or a running call does."""


@cache
def require(key: str) -> None:
    """Name every library that is missing or too old, without importing any."""
    extra, own = NEEDS[key]
    floors = FLOORS[""] | FLOORS[extra]
    if lacks := [lack for name in ("netaddr", "pydantic", *own) if (lack := _lack(name, floors[name]))]:
        suite = f"saltext-infra[{extra}]" if extra else "saltext-infra"
        raise LibraryError(
            f"{key} needs {', '.join(lacks)}: install {suite} into Salt's Python"
            " (on a packaged Salt, with the suite's install.py; see docs/install.md)"
        )


def _lack(name: str, floor: str) -> str | None:
    module = find_spec(MODULES.get(name, name))
    if not (module and module.origin):
        return name
    # Only the copy that would be imported counts. `pip install --target` leaves old records beside it.
    folder = str(Path(module.origin).parent.parent)
    versions = [found.version for found in distributions(name=name, path=[folder])]
    version = max(filter(None, versions), key=_numbers, default=floor)
    return (
        f"{name} {floor} or later ({folder} has {version})" if _numbers(version) < _numbers(floor) else None
    )


def _numbers(version: str) -> list[int]:
    return [*map(int, re.findall(r"\d+", version)), 0, 0][:3]
