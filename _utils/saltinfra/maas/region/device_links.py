"""A device's fixed address."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item, released
from saltinfra.core.plan import Obj, Step
from saltinfra.core.spec import LOCAL, WRITE_ONLY, Entry
from saltinfra.core.values import Address
from saltinfra.core.words import some
from saltinfra.maas.network.subnets import Subnet
from saltinfra.maas.region.dns_writes import names_losing
from saltinfra.maas.region.kind import FIXED_ADDRESSES, RegionKind
from saltinfra.maas.region.on_subnets import check_static, cidr_if_known, subnet_holding, with_ranges

if TYPE_CHECKING:
    from saltinfra.maas.region.devices import Device, Devices


class DeviceLink(Entry):
    aliases = {"ip": "ip_address"}

    subnet: str | None = None
    """By default, the one that holds the address."""
    ip_address: Address | None = None
    """By default, MAAS picks one, which then stays."""
    mode: Annotated[Literal["static"], LOCAL] = "static"
    """MAAS allows a device no other."""
    default_gateway: Annotated[bool, WRITE_ONLY] = False


def nic_of(device: Item[Device]) -> Obj:
    """The interface with the declared MAC, or else the first."""
    nics = sorted(
        device.obj["interface_set"], key=lambda nic: (nic["mac_address"] != device.spec.mac, nic["id"])
    )
    if not nics:
        raise InfraError("has no interface in MAAS; delete it, and it is created anew")
    first: Obj = nics[0]
    return first


def nic_url(device: Item[Device]) -> str:
    return f"nodes/{device.obj['system_id']}/interfaces/{nic_of(device)['id']}/"


class DeviceLinks(RegionKind[DeviceLink]):
    """The address of a device's interface."""

    noun = "device_address"
    spec = DeviceLink
    place = ("interface",)
    is_single = True
    required = ("subnet",)
    key_is_name = False
    parent: Item[Device]

    def listing(self) -> list[Obj]:
        """Of several links, the entry is about the one with its address, or else on its subnet."""
        spec = (self.entries or {}).get("") or DeviceLink.model_construct()
        links, cidr = self._links(), cidr_if_known(self.service, spec.subnet)
        if spec.ip_address and not cidr and len(links) > 1:
            cidr = self.service.subnets.cidr_of(subnet_holding(self.service, spec.ip_address))
        links = [link for link in links if len(links) == 1 or cidr in (None, link["subnet"]["cidr"])]
        return sorted(links, key=lambda link: (link["ip_address"] != spec.ip_address, link["id"]))[:1]

    def reread(self, item: Item[DeviceLink]) -> None:
        self.parent.live = self.client.get(f"devices/{self.above['system_id']}/")
        super().reread(item)

    def observe(self, obj: Obj) -> Obj:
        return {"subnet": obj["subnet"]["cidr"], "ip_address": obj["ip_address"]}

    def desired(self, item: Item[DeviceLink]) -> Obj:
        values = {key: value for key, value in super().desired(item).items() if value}
        if item.spec.subnet or item.spec.ip_address:
            values["subnet"] = self.service.subnets.cidr_of(self._subnet(item))
        return values

    def check(self, item: Item[DeviceLink], change: Difference) -> None:
        if ip := item.spec.ip_address:
            check_static(self.service, self._subnet(item), ip)
            self._devices.check_free(self.parent, ip)
        if item.spec.default_gateway and change.action != "delete":
            subnet = self._subnet(item)
            declared = subnet.spec.values() if subnet.selected else {}
            if not ((subnet.live or {}) | declared).get("gateway_ip"):
                cidr = self.service.subnets.cidr_of(subnet)
                raise InfraError(f"{cidr} has no `gateway_ip`; give it one, or leave `default_gateway` out")
        if change.action == "update" and len(self._links()) > 1:
            held = some(link["ip_address"] for link in self._links())
            raise InfraError(f"the interface has {held}, and MAAS would replace them all; unlink one there")

    def reaches(self, item: Item[DeviceLink], change: Difference) -> Iterable[str]:
        if item.live:
            yield from names_losing(self.service.read("dnsresources/"), [item.live["ip_address"]])

    def uses(self, item: Item[DeviceLink], change: Difference) -> Iterable[Item[Any]]:
        return [self.parent, *with_ranges(self.service, self._subnet(item))]

    def releases(self, item: Item[DeviceLink], change: Difference) -> Iterable[Hashable]:
        return [released("subnet", item.obj["subnet"]["id"]), released("address", item.obj["ip_address"])]

    def step(self, item: Item[DeviceLink], change: Difference) -> Step:
        step = super().step(item, change)
        if item.live:
            step.needs.append(released("named address", item.live["ip_address"]))
        if item.spec.ip_address:
            step.after.append(released("address", item.spec.ip_address))
            step.gives.append(FIXED_ADDRESSES)
        elif change.action == "create":
            step.after.append(FIXED_ADDRESSES)
        return step

    def create(self, item: Item[DeviceLink], values: Obj) -> Obj:
        """`force` replaces the old link in one request, and keeps it if the new address is refused."""
        form = self.desired(item) | {"mode": "static", "subnet": self._subnet(item).obj["id"]}
        form["force"] = item.live is not None or not self._links()
        nic = self.client.post(nic_url(self.parent), form, op="link_subnet")
        newest: Obj = max(nic["links"], key=self.age)
        return newest

    update = create

    def delete(self, item: Item[DeviceLink]) -> None:
        self.client.post(nic_url(self.parent), {"id": item.obj["id"]}, op="unlink_subnet")

    @property
    def _devices(self) -> Devices:
        return cast("Devices", self.service.kind(self.service.lineage("device")[0]))

    def _links(self) -> list[Obj]:
        links = nic_of(self.parent)["links"] if self.above["interface_set"] else []
        return [link for link in links if link["mode"] == "static" and link.get("subnet")]

    def _subnet(self, item: Item[DeviceLink]) -> Item[Subnet]:
        if item.spec.subnet:
            return self.service.subnets.find(item.spec.subnet)
        return subnet_holding(self.service, str(item.spec.ip_address))
