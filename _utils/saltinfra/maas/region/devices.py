"""Hosts that MAAS gives an address and a name, and never deploys."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Annotated

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Note, Obj, Order
from saltinfra.core.planning.item import Difference, Item, released
from saltinfra.core.spec import KEY, Entry
from saltinfra.core.values import Mac
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.region.device_links import DeviceLink, DeviceLinks, nic_url
from saltinfra.maas.region.dns_requests import names_losing
from saltinfra.maas.region.domains import DefaultDomain, Domains
from saltinfra.maas.region.snippets import DhcpSnippets
from saltinfra.maas.region.zones import Zones

MOST_FILTERED = 50  # up to so many hostnames go into the query, in place of a list of all devices


class Device(Entry):
    """The key is the hostname, or the FQDN."""

    mac: Annotated[Mac | None, KEY] = None
    """Changed in place. A MAC that another device has is an error; to rename that device, give its `id`."""
    description: str = ""
    zone: str = "default"
    domain: str | None = None
    interface: DeviceLink | None = None
    """The address of the interface that has `mac`. Only one interface and one address are managed."""


class Devices(MaasKind[Device]):
    """Hosts that MAAS gives addresses and names to, but does not deploy."""

    noun = "device"
    example = 'switch1: {mac: "00:00:5e:00:53:f0", interface: {ip_address: 10.20.0.40}}'
    spec = Device
    place = ("region", "devices")
    endpoint = "devices/"
    id_field = "system_id"
    children = (DeviceLinks,)
    required = ("mac",)

    def listing(self) -> list[Obj]:
        entries = self.collection.entries or {}
        is_few = self.service.is_partial and 0 < len(entries) <= MOST_FILTERED
        if not is_few or any(entry.id for entry in entries.values()):
            return super().listing()
        names = sorted({spelling.partition(".")[0] for name in entries for spelling in (name, name.lower())})
        found = self.service.read(self.endpoint, hostname=names)
        held = {mac for device in found for mac in _macs_of(device)}
        macs = [entry.mac for entry in entries.values() if entry.mac and entry.mac not in held]
        return found + self.service.read(self.endpoint, mac_address=macs) if macs else found

    def name_of(self, obj: Obj) -> str:
        return str(obj["hostname"])

    def identity(self, obj: Obj) -> str:
        return self.name_of(obj).lower()

    def identity_of(self, item: Item[Device]) -> str:
        return item.name.partition(".")[0].lower()

    def is_builtin(self, obj: Obj) -> bool:
        """A container belongs to MAAS, and goes with the machine that it is on."""
        return bool(obj["parent"])

    def observe(self, obj: Obj) -> Obj:
        macs = [nic["mac_address"] for nic in sorted(obj["interface_set"], key=lambda nic: nic["id"])]
        held = {"mac": next(iter(macs), None), "zone": obj["zone"]["name"], "domain": obj["domain"]["name"]}
        return super().observe(obj) | held | {"name": self.identity(obj)}

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        entry = super().exported(obj, with_name)
        return {k: v for k, v in entry.items() if k != "domain" or not obj["domain"]["is_default"]}

    def desired(self, item: Item[Device]) -> Obj:
        values, domains = super().desired(item), self.service.kind(Domains)
        if "name" in values:
            values["name"] = self.identity_of(item)
        if "zone" in values:
            values["zone"] = self.service.kind(Zones).collection.find(values["zone"]).name
        domain = values.pop("domain", None) or item.name.partition(".")[2]
        if domain or item.spec.has("domain"):
            found = domains.find(domain) if domain else domains.default
            is_there = item.live and found.live and item.live["domain"]["id"] == found.live["id"]
            values |= {} if is_there else {"domain": domains.name_after(found)}
        if item.live and item.spec.mac and item.spec.mac in _macs_of(item.live):
            del values["mac"]
        return values

    def check(self, item: Item[Device], change: Difference) -> None:
        owner = self._by_mac.get(change.values.get("mac"))
        if owner and not self.collection.goes(self.collection.with_id(owner["system_id"])):
            raise self._taken(item, owner)
        if item.live and "mac" in change.values and len(item.live["interface_set"]) != 1:
            held = some(_macs_of(item.live)) or "no MAC"
            raise InfraError(f"has {held}, and it is not clear which interface {item.spec.mac} is for")

    def check_free(self, item: Item[Device], ip: str) -> None:
        """Another device may have the address, provided that it can give it up first."""
        chain: list[Item[Device]] = []
        wanted: str | None = ip
        while (owner := self._by_ip.get(wanted)) and owner not in chain:
            if owner is item:
                if chain:
                    raise InfraError(
                        f"{ip} is held by the device `{chain[0].name}`, which in turn waits for this one's"
                        " address; move one of them to a spare address first"
                    )
                return
            link = owner.spec.interface if owner.selected else None
            if self.collection.goes(owner) or (owner.selected and owner.spec.has("interface") and not link):
                return
            if not (link or chain):
                raise InfraError(f"{ip} is held by the device `{owner.name}`")
            chain.append(owner)
            wanted = link.ip_address if link else None

    def notes(self, item: Item[Device], change: Difference) -> Iterator[Note]:
        if change.action == "delete":
            names = self.service.read("dnsresources/")
            yield from map(item.warning, names_losing(names, item.obj["ip_addresses"]))
            if snippets := self.service.kind(DhcpSnippets).of_node(item.obj["hostname"]):
                yield item.warning(f"MAAS deletes its DHCP snippets with it: {some(snippets)}")

    def adopt(self, item: Item[Device], unclaimed: Iterable[Obj]) -> None:
        """A MAC alone never renames a device. Failing here keeps `prune` from deleting that device."""
        owner = self._by_mac.get(item.declared.mac)
        if owner and not item.declared.absent and not self.collection.is_claimed(owner):
            raise self._taken(item, owner)

    def order(self, item: Item[Device], change: Difference) -> Iterator[Order]:
        values = change.values
        yield Order(lane=item.path)
        if "zone" in values:
            yield Order(needs=[self.service.kind(Zones).collection.find(values["zone"]).path])
        if "domain" in values:
            yield Order(needs=[self.service.kind(Domains).find(values["domain"]).path])
        if "mac" in values:
            yield Order(needs=[released("mac", values["mac"])])
        if change.action == "create":  # it joins the default domain
            yield Order(needs=[self.service.kind(DefaultDomain).collection.path])
        else:
            yield Order(gives=[released(key, item.obj[key]["id"]) for key in ("zone", "domain")])
        if change.action == "delete":
            names = [released("named address", ip) for ip in item.obj["ip_addresses"]]
            yield Order(needs=names, gives=list(_freed_by_deleting(item.obj)))

    def form(self, item: Item[Device], values: Obj) -> Obj:
        return {{"name": "hostname", "mac": "mac_addresses"}.get(k, k): v for k, v in values.items()}

    def update(self, item: Item[Device], values: Obj) -> Obj | None:
        if "mac" not in values:
            return super().update(item, values)
        self.client.put(nic_url(item), {"mac_address": values["mac"]})
        return None

    def _taken(self, item: Item[Device], owner: Obj) -> InfraError:
        return InfraError(
            f"{item.declared.mac} belongs to the device `{owner['hostname']}`, not `{item.name}`;"
            f" `id: {owner['system_id']}` renames that one"
        )

    @computed_once
    def _by_mac(self) -> dict[str | None, Obj]:
        return {mac: device for device in self.collection.live for mac in _macs_of(device)}

    @computed_once
    def _by_ip(self) -> dict[str | None, Item[Device]]:
        return {
            link["ip_address"]: self.collection.with_id(obj["system_id"])
            for obj in self.collection.live
            for nic in obj["interface_set"]
            for link in nic["links"]
            if link["mode"] == "static" and link.get("ip_address")
        }


def _macs_of(device: Obj) -> list[str]:
    return [nic["mac_address"] for nic in device["interface_set"]]


def _freed_by_deleting(device: Obj) -> Iterator[Hashable]:
    for nic in device["interface_set"]:
        yield released("mac", nic["mac_address"])
        for link in (link for link in nic["links"] if link.get("subnet")):
            yield released("subnet", link["subnet"]["id"])
            yield released("address", link.get("ip_address", ""))
