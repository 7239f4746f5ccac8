"""The keys by which the steps of one kind wait for those of another."""

from collections.abc import Hashable, Iterator

from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import released

# Given by every step that changes the images which machines can boot.
IMAGES = "images"
# Given by every step that changes how machines are enlisted, commissioned or deployed.
PROVISIONING = "provisioning defaults"
# Given by every step that takes a declared address, so that MAAS picks none of those for another node.
FIXED_ADDRESSES = "fixed addresses of the region"


def left(noun: str, id: int) -> Hashable:
    """The interface with this id leaves its `vlan` or `fabric`, or the link with this id its `subnet`."""
    return "left", noun, id


def moved_off(fabric_id: int) -> Hashable:
    """An interface moves to another fabric, which is when MAAS deletes one that is left empty."""
    return "moved off", fabric_id


def joined(fabric: str) -> Hashable:
    """An interface is on this fabric once the step is done."""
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
