"""What the region's kinds share."""

import re
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, ClassVar

from saltinfra.core.collection import E
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import HIDDEN, Obj, Step
from saltinfra.maas.kind import MaasKind

if TYPE_CHECKING:
    from saltinfra.maas.service import Maas

# Given by every step that changes how machines are enlisted, commissioned or deployed.
PROVISIONING = "provisioning defaults"
# Given by every step that takes a declared address, so that MAAS picks none of those for another.
FIXED_ADDRESSES = "fixed addresses of the region"
MOST_NAMED = 100  # of the other objects that a change reaches

_URL_PASSWORD = re.compile(r"\w+://[^/@:\s]*:([^/\s]+)@")


def url_password(value: Any) -> str | None:
    found = _URL_PASSWORD.match(value) if isinstance(value, str) else None
    return found[1] if found else None


def without_password(url: str) -> str:
    password = url_password(url)
    return url.replace(f":{password}@", f":{HIDDEN}@", 1) if password else url


class RegionKind(MaasKind[E]):
    gives: ClassVar[tuple[Hashable, ...]] = ()  # further keys for each of its steps

    @classmethod
    def complete(cls, service: "Maas", name: str, arguments: Obj) -> tuple[str, Obj]:
        """A failed call returns its arguments, so their secrets must be known before anything can fail."""
        service.secrets.update(filter(None, map(url_password, arguments.values())))
        return name, arguments

    @property
    def maas_version(self) -> str:
        return f"MAAS {'.'.join(map(str, self.client.version))}"

    def desired(self, item: Item[E]) -> Obj:
        values = super().desired(item)
        self.service.secrets.update(filter(None, map(url_password, values.values())))
        return values

    def shown(self, values: Obj) -> Obj:
        return {key: HIDDEN if url_password(value) else value for key, value in super().shown(values).items()}

    def step(self, item: Item[E], change: Difference) -> Step:
        step = super().step(item, change)
        step.gives += self.gives
        return step
