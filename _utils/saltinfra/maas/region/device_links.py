"""A device's fixed address."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Protocol, runtime_checkable

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Note, Obj, Order
from saltinfra.core.planning.item import Difference, Item, released
from saltinfra.core.spec import LOCAL, WRITE_ONLY, Entry
from saltinfra.core.values import Address
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.network.subnets import Subnet, Subnets
from saltinfra.maas.region.dns_requests import names_losing
from saltinfra.maas.region.subnet_references import (
    check_static,
    cidr_if_known,
    paths_with_ranges,
    subnet_holding,
)
from saltinfra.maas.step_keys import FIXED_ADDRESSES


@runtime_checkable
class AddressCheck(Protocol):
    """What a link asks of `Devices`, which imports it."""

    def check_free(self, item: Item[Any], ip: str) -> None: ...


class DeviceLink(Entry):
    aliases = {"ip": "ip_address"}

    subnet: str | None = None
    """By default, the one that holds the address."""
    ip_address: Address | None = None
    """By default, MAAS picks one, which then stays. To swap two, move one to a spare address first."""
    mode: Annotated[Literal["static"], LOCAL] = "static"
    """MAAS allows a device no other."""
    default_gateway: Annotated[bool, WRITE_ONLY] = False
    """Use the subnet's gateway as the device's default route."""


def nic_of(device: Item[Any]) -> Obj:
    """The interface with the declared MAC, or else the first."""
    nics = sorted(
        device.obj["interface_set"], key=lambda nic: (nic["mac_address"] != device.spec.mac, nic["id"])
    )
    if not nics:
        raise InfraError("has no interface in MAAS; delete it, and it is created anew")
    first: Obj = nics[0]
    return first


def nic_url(device: Item[Any]) -> str:
    return f"nodes/{device.obj['system_id']}/interfaces/{nic_of(device)['id']}/"


class DeviceLinks(MaasKind[DeviceLink]):
    """The address of a device's interface."""

    noun = "device_address"
    spec = DeviceLink
    place = ("interface",)
    is_single = True
    required = ("subnet",)
    key_is_name = False
    parent: Item[Any]

    def listing(self) -> list[Obj]:
        """If there are several links, lists the one with the declared address, or else on its subnet."""
        spec = (self.collection.entries or {}).get("") or DeviceLink.model_construct()
        links, cidr = self._links(), cidr_if_known(self.service, spec.subnet)
        if spec.ip_address and not cidr and len(links) > 1:
            cidr = self.service.kind(Subnets).cidr_of(subnet_holding(self.service, spec.ip_address))
        links = [link for link in links if len(links) == 1 or cidr in (None, link["subnet"]["cidr"])]
        return sorted(links, key=lambda link: (link["ip_address"] != spec.ip_address, link["id"]))[:1]

    def refresh_listing(self) -> None:
        self.parent.live = self.client.get(f"devices/{self.above['system_id']}/")

    def observe(self, obj: Obj) -> Obj:
        return {"subnet": obj["subnet"]["cidr"], "ip_address": obj["ip_address"]}

    def desired(self, item: Item[DeviceLink]) -> Obj:
        values = {key: value for key, value in super().desired(item).items() if value}
        if item.spec.subnet or item.spec.ip_address:
            values["subnet"] = self.service.kind(Subnets).cidr_of(self._subnet(item))
        return values

    def check(self, item: Item[DeviceLink], change: Difference) -> None:
        if ip := item.spec.ip_address:
            check_static(self.service, self._subnet(item), ip)
            assert isinstance(self.owner, AddressCheck)
            self.owner.check_free(self.parent, ip)
        if item.spec.default_gateway and change.action != "delete":
            subnet = self._subnet(item)
            declared = subnet.spec.values() if subnet.selected else {}
            if not ((subnet.live or {}) | declared).get("gateway_ip"):
                cidr = self.service.kind(Subnets).cidr_of(subnet)
                raise InfraError(f"{cidr} has no `gateway_ip`; give it one, or leave `default_gateway` out")
        if change.action == "update" and len(self._links()) > 1:
            held = some(link["ip_address"] for link in self._links())
            raise InfraError(f"the interface has {held}, and MAAS would replace them all; unlink one there")

    def notes(self, item: Item[DeviceLink], change: Difference) -> Iterator[Note]:
        if item.live and change.action != "keep":
            names = self.service.read("dnsresources/")
            yield from map(item.warning, names_losing(names, [item.live["ip_address"]]))

    def order(self, item: Item[DeviceLink], change: Difference) -> Iterator[Order]:
        if change.action != "delete":
            yield Order(needs=[self.parent.path, *paths_with_ranges(self.service, self._subnet(item))])
        if item.live:
            ip = item.live["ip_address"]
            freed = [released("subnet", item.live["subnet"]["id"]), released("address", ip)]
            yield Order(needs=[released("named address", ip)], gives=freed)
        if item.spec.ip_address:
            yield Order(after=[released("address", item.spec.ip_address)], gives=[FIXED_ADDRESSES])
        elif change.action == "create":
            yield Order(after=[FIXED_ADDRESSES])

    def create(self, item: Item[DeviceLink], values: Obj) -> Obj:
        """`force` replaces the old link in one request, and keeps it if the new address is refused."""
        form = self.desired(item) | {"mode": "static", "subnet": self._subnet(item).obj["id"]}
        form["force"] = item.live is not None or not self._links()
        nic = self.client.post(nic_url(self.parent), form, op="link_subnet")
        newest: Obj = max(nic["links"], key=lambda link: link["id"])
        return newest

    update = create

    def delete(self, item: Item[DeviceLink]) -> None:
        self.client.post(nic_url(self.parent), {"id": item.obj["id"]}, op="unlink_subnet")

    def _links(self) -> list[Obj]:
        links = nic_of(self.parent)["links"] if self.above["interface_set"] else []
        return [link for link in links if link["mode"] == "static" and link.get("subnet")]

    def _subnet(self, item: Item[DeviceLink]) -> Item[Subnet]:
        if item.spec.subnet:
            return self.service.kind(Subnets).find(item.spec.subnet)
        return subnet_holding(self.service, str(item.spec.ip_address))
