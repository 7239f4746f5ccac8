"""What the lower network kinds ask of those that import them.

Subnets import fabrics, fabrics import VLANs, and VLANs import their DHCP. Questions in the other direction
go through these protocols.
"""

from collections.abc import Iterator
from typing import Any, Protocol, runtime_checkable

from saltinfra.core.plan import Obj, Path
from saltinfra.core.planning.collection import Collection
from saltinfra.core.planning.item import Item
from saltinfra.maas.session import MaasSession


class VlanLookup(Protocol):
    collection: Collection[Any]

    def url_of(self, obj: Obj) -> str: ...

    def database_id(self, item: Item[Any]) -> int: ...


@runtime_checkable
class FabricLookup(Protocol):
    collection: Collection[Any]

    def identity_of(self, item: Item[Any]) -> str: ...

    def find(self, reference: object) -> Item[Any]: ...

    def vlans(self, fabric: Item[Any]) -> VlanLookup: ...


@runtime_checkable
class SubnetLookup(Protocol):
    collection: Collection[Any]

    def cidr_of(self, item: Item[Any]) -> str: ...

    def staying_on(self, field: str, id: int) -> list[str]: ...

    def dynamic_ranges_on(self, vlan: Item[Any]) -> Iterator[Path]: ...

    def has_subnet_on(self, fabric_id: int) -> bool: ...


def fabrics_of(maas: MaasSession) -> FabricLookup:
    fabrics = maas.kind_called("fabric")
    assert isinstance(fabrics, FabricLookup)
    return fabrics


def subnets_of(maas: MaasSession) -> SubnetLookup:
    subnets = maas.kind_called("subnet")
    assert isinstance(subnets, SubnetLookup)
    return subnets
