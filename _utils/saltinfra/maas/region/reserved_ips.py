"""Addresses that DHCP always gives to one MAC."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from typing import Annotated

from netaddr import IPAddress, IPNetwork

from saltinfra.core.errors import InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj, Order
from saltinfra.core.planning.item import Difference, Item, released
from saltinfra.core.spec import FIXED, KEY, Entry, Wire
from saltinfra.core.values import Address, Mac, address
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.region.subnet_references import check_static, paths_with_ranges, subnet_holding
from saltinfra.maas.step_keys import FIXED_ADDRESSES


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


class ReservedIps(MaasKind[ReservedIp]):
    """Addresses that DHCP keeps for one MAC each. Needs MAAS 3.6."""

    noun = "reserved_ip"
    title = "reserved IP"
    example = '10.20.0.45: {mac: "00:00:5e:00:53:45", comment: Printer}'
    spec = ReservedIp
    place = ("region", "reserved_ips")
    endpoint = "reservedips/"
    required = ("ip", "mac")
    key_is_name = False
    _why_unsupported = ""

    def listing(self) -> list[Obj]:
        try:
            return super().listing()
        except InfraError as error:
            if error.status != 404 or self.client.version >= (3, 6):
                raise
        self._why_unsupported = f"reserved IPs need MAAS 3.6 or later, and this is {self.maas_version}"
        if self.collection.entries is None:
            self.service.warn(self._why_unsupported)
        return []

    def name_of(self, obj: Obj) -> str:
        return str(obj["ip"])

    def identity_of(self, item: Item[ReservedIp]) -> str | None:
        return item.declared.ip_as(item.name)

    def adopt(self, item: Item[ReservedIp], unclaimed: Iterable[Obj]) -> Obj | None:
        """A MAC can have only one reservation in a subnet, so one at another address is this entry's."""
        held = None if item.declared.absent or self.collection.prunes else self._same_mac(item)
        return held if held and not self.collection.is_claimed(held) else None

    def desired(self, item: Item[ReservedIp]) -> Obj:
        if self._why_unsupported:
            raise InfraError(self._why_unsupported)
        ip = self.identity_of(item)
        return ({"ip": ip} if ip else {}) | super().desired(item)

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        return {key: value for key, value in super().exported(obj).items() if with_name or key != "ip"}

    def check(self, item: Item[ReservedIp], change: Difference) -> None:
        if change.action != "create":
            return
        check_static(self.service, subnet_holding(self.service, change.values["ip"]), change.values["ip"])
        if held := self._same_mac(item):
            other = self.collection.with_id(held["id"])
            makes_way = self.collection.goes(other) or (other.selected and other.spec.replace)
            if other is not item and not makes_way:
                raise InfraError(f"{item.spec.mac} has {held['ip']} in this subnet already")

    def order(self, item: Item[ReservedIp], change: Difference) -> Iterator[Order]:
        yield Order(gives=[FIXED_ADDRESSES])
        if ip := change.values.get("ip"):
            yield Order(needs=paths_with_ranges(self.service, subnet_holding(self.service, ip)))
        if item.live:
            yield Order(gives=[released("subnet", item.obj["subnet"]["id"]), ("unreserved", item.obj["id"])])
        elif held := self._same_mac(item):
            yield Order(needs=[("unreserved", held["id"])])

    def _same_mac(self, item: Item[ReservedIp]) -> Obj | None:
        """The reservation that the entry's MAC has in the same subnet."""
        ip, same_mac = self.identity_of(item), self._by_mac[item.declared.mac]
        return next((o for o in same_mac if ip and IPAddress(ip) in IPNetwork(o["subnet"]["cidr"])), None)

    @computed_once
    def _by_mac(self) -> dict[Hashable, list[Obj]]:
        return self.collection.grouped(lambda obj: obj["mac_address"])
