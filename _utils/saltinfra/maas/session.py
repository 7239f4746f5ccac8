"""One call's connection to a MAAS region. It knows no kind; `service` registers those."""

from collections.abc import Set
from typing import TYPE_CHECKING, Any

from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj
from saltinfra.core.service import Service
from saltinfra.maas.client import MaasClient

if TYPE_CHECKING:
    from saltinfra.maas.tree import MaasTree  # noqa: F401


class MaasSession(Service["MaasTree"]):
    pool_names: Set[str] = frozenset()  # the address pool's hosts, in lower case; the boundary fills it in

    @computed_once
    def client(self) -> MaasClient:
        return MaasClient(self.declared, self.context, self.secrets)

    def read(self, path: str, /, **query: Any) -> list[Obj]:
        """A listing, read once for all kinds."""
        listing: list[Obj] = self.cached((path, repr(query)), lambda: self.client.get(path, **query))
        return listing
