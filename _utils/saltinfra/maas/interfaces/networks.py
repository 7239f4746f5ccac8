"""The VLANs and subnets that interfaces refer to, as they are once this run is done."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from netaddr import IPAddress, IPNetwork

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Item, released
from saltinfra.maas.network.fabrics import DISCOVERED, Fabrics
from saltinfra.maas.network.ipranges import IpRanges
from saltinfra.maas.network.subnets import Subnets
from saltinfra.maas.network.used_addresses import addresses_in, may_be_given_up, used_by
from saltinfra.maas.session import MaasSession

LAST_VID = 4094


@dataclass(frozen=True)
class Vlan:
    fabric: str
    vid: int
    id: Callable[[], int] = field(compare=False)  # known only once it is written
    needs: tuple[Hashable, ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        return f"{self.fabric}:{self.vid}"


@dataclass(frozen=True)
class Subnet:
    cidr: str
    vlan: Vlan = field(compare=False)
    gateway: str | None = field(compare=False)
    id: Callable[[], int] = field(compare=False)
    item: Item[Any] | None = field(default=None, compare=False)


class Networks:
    """The `seen_` methods take what a machine's own JSON shows, which may be newer than the listings."""

    def __init__(self, maas: MaasSession) -> None:
        self.maas, self.fabrics, self.subnets = maas, maas.kind(Fabrics), maas.kind(Subnets)

    def seen_vlan(self, obj: Obj) -> Vlan:
        fabric: str = self._fabric_names.get(obj["fabric_id"]) or obj["fabric"]
        return Vlan(fabric, obj["vid"], lambda: obj["id"])

    def seen_subnet(self, obj: Obj) -> Subnet:
        cidr = self._cidrs.get(obj["id"]) or obj["cidr"]
        return Subnet(cidr, self.seen_vlan(obj["vlan"]), obj["gateway_ip"], lambda: obj["id"])

    def goes_first(self, subnet: Obj) -> bool:
        """Whether this run deletes the subnet, and its links with it, without waiting for the machines."""
        return bool(self.subnets.collection.entries) and self.subnets.makes_way(subnet["id"])

    def may_vanish(self, fabric: str) -> bool:
        names, fabrics = self._fabric_names, self.fabrics
        ids = [obj["id"] for obj in self._listed_fabrics("name", fabric) if obj["id"] not in names]
        ids += [id for id, name in names.items() if name == fabric and self._listed_fabrics("id", id)]
        return any(map(fabrics.may_vanish, ids))

    def spare_fabric(self, name: str) -> bool:
        """Whether commissioning made this fabric for an interface that it could not place."""
        may_be = DISCOVERED.fullmatch(name) and name != "fabric-0"
        return bool(may_be) and any(map(self.fabrics.is_spare, self._listed_fabrics("name", name)))

    def fabric(self, reference: str) -> str:
        return self.fabrics.identity_of(self.fabrics.find(reference))

    def vlan(self, fabric: str, vid: int) -> Vlan:
        item = self.fabrics.find(fabric)
        return self._vlan(item, self.fabrics.vlans(item).collection.find(vid))

    def vlan_with_id(self, id: int) -> Vlan:
        for fabric in self.fabrics.collection.live:
            for obj in fabric["vlans"]:
                if obj["id"] == id:
                    return self.seen_vlan(obj)
        raise InfraError(f"`vlan: {id}` is above {LAST_VID}, and no VLAN has that id", Failure.MISSING)

    def subnet(self, reference: str | None, ip: str | None) -> Subnet | None:
        """The subnet that is named, or else the smallest that holds `ip`."""
        subnets = self.subnets
        if reference:
            item = subnets.find(reference)
        elif ip:
            item = self._subnet_around(ip)
        else:
            return None
        cidr = subnets.cidr_of(item)
        if ip and IPAddress(ip) not in IPNetwork(cidr):
            raise InfraError(f"{ip} is outside the subnet {cidr}")
        vlan = self._vlan(*subnets.vlan_of(item))
        return Subnet(cidr, vlan, _after_run(item, "gateway_ip"), lambda: item.obj["id"], item)

    def check_not_dynamic(self, subnet: Subnet, ip: str) -> None:
        for iprange in self.subnets.below(subnet.item, IpRanges).collection.remaining if subnet.item else ():
            start, end = _after_run(iprange, "start", "start_ip"), _after_run(iprange, "end", "end_ip")
            is_dynamic = _after_run(iprange, "type") == "dynamic" and start and end
            if is_dynamic and IPAddress(start) <= IPAddress(ip) <= IPAddress(end):
                raise InfraError(f"{ip} is in the dynamic range {start} to {end}; choose one outside it")

    def awaited_for(self, subnet: Subnet, ip: str, hostname: str) -> list[Hashable]:
        """The keys of the steps that free the address for this machine. Raises if it stays in use."""
        live = subnet.item and subnet.item.live
        held = addresses_in(self.maas, live).get(ip) if live else None
        if not held or held.get("node_summary", {}).get("hostname") == hostname:
            return []
        if not may_be_given_up(self.maas, held):
            raise InfraError(f"{ip} is already in use by {used_by(held)}; choose another, or free it")
        return [released("address", ip)]

    def _vlan(self, fabric: Item[Any], vlan: Item[Any]) -> Vlan:
        fabrics = self.fabrics
        return Vlan(
            fabrics.identity_of(fabric),
            int(vlan.name),
            lambda: fabrics.vlans(fabric).database_id(vlan),
            (fabric.path, vlan.path),
        )

    def _subnet_around(self, ip: str) -> Item[Any]:
        by_cidr = self.maas.cached("subnets by CIDR", self._subnets_by_cidr)
        for network in [IPNetwork(ip), *reversed(IPNetwork(ip).supernet())]:
            if str(network) in by_cidr:
                return self.subnets.find(by_cidr[str(network)])
        raise InfraError(f"no subnet holds {ip}", Failure.MISSING)

    def _subnets_by_cidr(self) -> dict[str, str]:
        subnets = self.subnets
        known = [item for item in subnets.collection.remaining if item.live or subnets.identity_of(item)]
        return {subnets.cidr_of(item): item.name for item in known}

    def _listed_fabrics(self, key: str, value: object) -> list[Obj]:
        """From an index, because commissioning can make a fabric for every NIC of every machine."""
        fabrics = self.fabrics.collection
        return self.maas.cached(("fabrics by", key), lambda: fabrics.grouped(itemgetter(key))).get(value, [])

    @computed_once
    def _cidrs(self) -> dict[int, str | None]:
        """By id. This run may change the CIDR of a subnet that is declared by its id."""
        if not any(entry.id for entry in (self.subnets.collection.entries or {}).values()):
            return {}
        return {
            item.live["id"]: self.subnets.identity_of(item)
            for item in self.subnets.collection.items
            if item.live
        }

    @computed_once
    def _fabric_names(self) -> dict[int, str]:
        """The names of the declared fabrics, by id, after any rename in this run."""
        fabrics = self.fabrics
        declared = fabrics.collection.paired if fabrics.collection.declared else []
        return {item.live["id"]: fabrics.identity_of(item) for item in declared if item.live}


def _after_run(item: Item[Any], key: str, api_name: str = "") -> Any:
    """The field's value once this run is done: the declared one, or else the present one."""
    if item.selected and item.spec.has(key):
        return getattr(item.spec, key)
    return (item.live or {}).get(api_name or key)
