"""One call's connection to a MAAS region. It knows no kind; `registry` lists those."""

from collections.abc import Set
from functools import partial
from typing import Any

from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj
from saltinfra.core.planning.collection import Collection
from saltinfra.core.service import Service
from saltinfra.maas.client import MaasClient
from saltinfra.maas.tree import MaasTree


class MaasSession(Service[MaasTree]):
    pool_names: Set[str] = frozenset()  # the address pool's hosts, in lower case; the boundary fills it in
    salt_version = (0, 0)  # of the Salt that runs this; the boundary fills it in too

    @computed_once
    def client(self) -> MaasClient:
        return MaasClient(self.declared, self.context, self.secrets)

    def server(self) -> dict[str, str]:
        return {"URL": self.client.base.removesuffix("/api/2.0/")}

    def read(self, path: str, /, **query: Any) -> list[Obj]:
        """A listing, read once for all kinds. Of machines, it has only what `kept.py` names."""
        get = self.client.machines if path == "machines/" else partial(self.client.get, path)
        listing: list[Obj] = self.cached((path, repr(query)), lambda: get(**query))
        return listing

    def collection_of(self, noun: str) -> Collection[Any]:
        """A top-level collection, for code that the kind's own file imports."""
        return self.kind_called(noun).collection

    def entries_of(self, noun: str) -> dict[str, Any]:
        """Its entries in the tree that `only` leaves, even where a stage of the old pipeline plans none."""
        entries: dict[str, Any] = getattr(self.tree.region, self.lineage(noun)[0].place[-1])
        return entries
