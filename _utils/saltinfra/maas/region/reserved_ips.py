"""Addresses that DHCP always gives to one MAC."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Annotated, Any

from netaddr import IPAddress, IPNetwork

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item, released
from saltinfra.core.plan import Obj, Step
from saltinfra.core.spec import FIXED, KEY, Entry, Wire
from saltinfra.core.values import Address, Mac, address
from saltinfra.maas.region.kind import FIXED_ADDRESSES, RegionKind
from saltinfra.maas.region.on_subnets import check_static, subnet_holding, with_ranges


class ReservedIp(Entry):
    aliases = {"mac_address": "mac", "ip_address": "ip"}

    ip: Annotated[Address | None, KEY, FIXED] = None
    """May be left out where the key is the address."""
    mac: Annotated[Mac | None, FIXED, Wire("mac_address")] = None
    comment: str = ""

    def ip_as(self, key: str) -> str | None:
        with suppress(ValueError):
            return self.ip or address(key)
        return None


class ReservedIps(RegionKind[ReservedIp]):
    """Addresses that DHCP keeps for one MAC each."""

    noun = "reserved_ip"
    title = "reserved IP"
    example = '10.20.0.45: {mac: "00:00:5e:00:53:45", comment: Printer}'
    spec = ReservedIp
    place = ("region", "reserved_ips")
    endpoint = "reservedips/"
    required = ("ip", "mac")
    key_is_name = False
    gives = (FIXED_ADDRESSES,)
    _lack = ""

    def listing(self) -> list[Obj]:
        try:
            return super().listing()
        except InfraError as error:
            if error.status != 404 or self.client.version >= (3, 6):
                raise
        self._lack = f"reserved IPs need MAAS 3.6 or later, and this is {self.maas_version}"
        if self.entries is None:
            self.service.warn(self._lack)
        return []

    def name_of(self, obj: Obj) -> str:
        return str(obj["ip"])

    def identity_of(self, item: Item[ReservedIp]) -> str | None:
        return item.declared.ip_as(item.name)

    def adopt(self, item: Item[ReservedIp], unclaimed: Iterable[Obj]) -> Obj | None:
        """A MAC has one reservation in a subnet, so this is the entry's, with another address."""
        rival = None if item.declared.absent or self.prunes else self._rival(item)
        return rival if rival and self.id_of(rival) not in self._by_id else None

    def desired(self, item: Item[ReservedIp]) -> Obj:
        if self._lack:
            raise InfraError(self._lack)
        ip = self.identity_of(item)
        return ({"ip": ip} if ip else {}) | super().desired(item)

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        return {key: value for key, value in super().exported(obj).items() if with_name or key != "ip"}

    def check(self, item: Item[ReservedIp], change: Difference) -> None:
        if change.action != "create":
            return
        check_static(self.service, subnet_holding(self.service, change.values["ip"]), change.values["ip"])
        if rival := self._rival(item):
            other = self.with_id(rival["id"])
            if other is not item and not self.goes(other) and not (other.selected and other.spec.replace):
                raise InfraError(f"{item.spec.mac} has {rival['ip']} in this subnet already")

    def uses(self, item: Item[ReservedIp], change: Difference) -> Iterable[Item[Any]]:
        ip = change.values.get("ip")
        return with_ranges(self.service, subnet_holding(self.service, ip)) if ip else ()

    def releases(self, item: Item[ReservedIp], change: Difference) -> Iterable[Hashable]:
        return [released("subnet", item.obj["subnet"]["id"]), ("unreserved", item.obj["id"])]

    def step(self, item: Item[ReservedIp], change: Difference) -> Step:
        step = super().step(item, change)
        if change.action == "create" and (rival := self._rival(item)):
            step.needs.append(("unreserved", rival["id"]))
        return step

    def _rival(self, item: Item[ReservedIp]) -> Obj | None:
        ip, same_mac = self.identity_of(item), self._by_mac[item.declared.mac]
        return next((o for o in same_mac if ip and IPAddress(ip) in IPNetwork(o["subnet"]["cidr"])), None)

    @cached_property
    def _by_mac(self) -> dict[str | None, list[Obj]]:
        grouped = defaultdict(list)
        for obj in self.live:
            grouped[obj["mac_address"]].append(obj)
        return grouped
