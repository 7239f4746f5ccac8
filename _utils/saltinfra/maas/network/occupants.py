"""The nodes on a network, and the keys by which a step says that it takes one off."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from saltinfra.core.kind import released
from saltinfra.core.plan import Obj
from saltinfra.maas.machines.holds import hold_on
from saltinfra.maas.machines.spec import hostname_in
from saltinfra.maas.machines.status import is_idle

if TYPE_CHECKING:
    from saltinfra.maas.session import MaasSession

MACHINE, DEVICE = 0, 1  # MAAS's `node_type`; the others are controllers
AUTOMATIC, RESERVED, DISCOVERED = 0, 4, 6  # MAAS's `alloc_type`


def left(noun: str, id: int) -> Hashable:
    """The interface with this id leaves its `vlan` or `fabric`; or the link with this id, its `subnet`."""
    return "left", noun, id


def moved_off(fabric_id: int) -> Hashable:
    """An interface moves to another fabric, which is when MAAS deletes one that is left empty."""
    return "moved off", fabric_id


def joined(fabric: str) -> Hashable:
    return "joined", fabric


def leaves_vlan(nic: Obj) -> list[Hashable]:
    return [left("vlan", nic["id"]), released("vlan", nic["vlan"]["id"])]


def leaves_fabric(nic: Obj) -> list[Hashable]:
    return [left("fabric", nic["id"]), released("fabric", nic["vlan"]["fabric_id"])]


def leaves_subnet(link: Obj) -> list[Hashable]:
    address = [released("address", link["ip_address"])] if link.get("ip_address") else []
    return [left("subnet", link["id"]), released("subnet", link["subnet"]["id"]), *address]


def networks_left(node: Obj) -> Iterator[Hashable]:
    """The keys that a node's deletion gives."""
    for nic in node["interface_set"]:
        yield from leaves_vlan(nic) + leaves_fabric(nic) if nic["vlan"] else ()
        yield from (key for link in nic["links"] if link.get("subnet") for key in leaves_subnet(link))


@dataclass
class Occupant:
    """An interface on a VLAN, or one of its links to a subnet."""

    node: Obj
    nic: Obj
    link: Obj | None = None

    def __str__(self) -> str:
        details = ", ".join(filter(None, [self.address, self.condition]))
        return f"{self.nic['name']} of {self.node['hostname']}" + (f" ({details})" if details else "")

    @property
    def address(self) -> str | None:
        """A lease does not count: MAAS does not hold it for the node."""
        return self.link.get("ip_address") if self.link and self.link["mode"] != "dhcp" else None

    @property
    def condition(self) -> str | None:
        """Why its network must stay as it is, if that is so."""
        if self.node["node_type"] != MACHINE:
            return None if self.node["node_type"] == DEVICE else "a controller"
        if not is_idle(self.node):
            return str(self.node["status_name"])
        return "on hold" if hold_on(self.node) else None

    def leaves(self, noun: str, given: set[Hashable]) -> bool:
        if self.node["node_type"] != DEVICE:
            return left(noun, (self.link or self.nic)["id"]) in given
        links = [self.link] if self.link else self.nic["links"]
        keys = [released("address", link["ip_address"]) for link in links if link.get("ip_address")]
        return not given.isdisjoint([released("mac", self.nic["mac_address"]), *keys])


def occupants(maas: MaasSession, noun: str, id: int) -> list[Occupant]:
    """Of a `fabric`, `vlan` or `subnet`. This lists every node, once for the run."""

    def index() -> dict[tuple[str, int], list[Occupant]]:
        found = defaultdict(list)
        listings = maas.each(maas.read, ["machines/", "devices/", "rackcontrollers/", "regioncontrollers/"])
        nodes = {node["system_id"]: node for listing in listings for node in listing}
        for node in sorted(nodes.values(), key=lambda node: node["hostname"]):
            for nic in node["interface_set"]:
                if vlan := nic["vlan"]:
                    found["vlan", vlan["id"]].append(Occupant(node, nic))
                    found["fabric", vlan["fabric_id"]].append(Occupant(node, nic))
                for link in (link for link in nic["links"] if link.get("subnet")):
                    found["subnet", link["subnet"]["id"]].append(Occupant(node, nic, link))
        return found

    return maas.cached("occupants", index).get((noun, id), [])


def addresses_in(maas: MaasSession, subnet: Obj) -> dict[str, Obj]:
    """Those that MAAS has given out, by address. One that it has only seen on the wire is free."""

    def index() -> dict[str, Obj]:
        listed = maas.client.get(f"subnets/{subnet['id']}/", op="ip_addresses")
        return {held["ip"]: held for held in listed if held["alloc_type"] != DISCOVERED}

    return maas.cached(("addresses in", subnet["id"]), index)


def holder_of(held: Obj) -> str:
    """In words, for one of `addresses_in`."""
    if node := held.get("node_summary"):
        return f"{node['via']} of {node['hostname']}" if node.get("via") else str(node["hostname"])
    if names := [f"{name['name']}.{name['domain']}" for name in held.get("dns_records", ())]:
        return f"the DNS name {', '.join(names)}"
    return f"a reservation by {held.get('user') or 'a user'}" if held["alloc_type"] == RESERVED else "a BMC"


def may_be_given_up(maas: MaasSession, held: Obj) -> bool:
    """Whether this run might take the address from its holder."""
    hostname, region = held.get("node_summary", {}).get("hostname"), maas.tree.region
    if hostname is None:
        return False
    for name, machine in region.machines.items():
        if hostname_in(name) == hostname:
            is_relinked = machine.has("interfaces") and held["alloc_type"] != AUTOMATIC
            return machine.absent or machine.force or is_relinked
    for name, device in region.devices.items():
        if hostname_in(name).lower() == hostname.lower():
            return device.absent or device.has("interface")
    return ("machines" if held["node_summary"]["node_type"] == MACHINE else "devices") in maas.tree.prune
