from collections.abc import Iterator
from functools import cached_property
from typing import Any

from saltinfra.core.plan import Events, Obj
from saltinfra.core.service import Service
from saltinfra.maas.client import MaasClient
from saltinfra.maas.network.fabrics import Fabrics
from saltinfra.maas.network.spaces import Spaces
from saltinfra.maas.network.subnets import Subnets
from saltinfra.maas.settings import MaasSettings
from saltinfra.maas.tree import MaasTree


class Maas(Service[MaasTree]):
    settings_spec = MaasSettings
    tree_spec = MaasTree
    kinds = (
        Spaces,
        Fabrics,
        Subnets,
    )

    @cached_property
    def client(self) -> MaasClient:
        return MaasClient(self.declared, self.secrets)

    @property
    def spaces(self) -> Spaces:
        return self.kind(Spaces)

    @property
    def fabrics(self) -> Fabrics:
        return self.kind(Fabrics)

    @property
    def subnets(self) -> Subnets:
        return self.kind(Subnets)

    def plan(self) -> Events:
        if self.declared.region.enabled:
            yield from super().plan()

    def read(self, path: str, /, **query: Any) -> list[Obj]:
        """A listing, read once for all kinds."""
        listing: list[Obj] = self.cached((path, repr(query)), lambda: self.client.get(path, **query))
        return listing

    def fabrics_named_elsewhere(self) -> Iterator[str]:
        """The fabrics that the pillar refers to, other than from subnets."""
        for fabric in self.declared.region.fabrics.values():
            yield from (
                vlan.relay_vlan.rpartition(":")[0] for vlan in fabric.vlans.values() if vlan.relay_vlan
            )
