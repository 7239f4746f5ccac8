"""The addresses that MAAS has given out in a subnet, and who has them."""

from saltinfra.core.plan import Obj
from saltinfra.maas.machines.spec import hostname_in
from saltinfra.maas.network.attached_nodes import MACHINE
from saltinfra.maas.session import MaasSession

AUTOMATIC, RESERVED, DISCOVERED = 0, 4, 6  # MAAS's `alloc_type`


def addresses_in(maas: MaasSession, subnet: Obj) -> dict[str, Obj]:
    """The addresses that MAAS has given out. One that it has only seen in traffic counts as free."""

    def index() -> dict[str, Obj]:
        listed = maas.client.get(f"subnets/{subnet['id']}/", op="ip_addresses")
        return {held["ip"]: held for held in listed if held["alloc_type"] != DISCOVERED}

    return maas.cached(("addresses in", subnet["id"]), index)


def used_by(held: Obj) -> str:
    """Who has one of `addresses_in`, for a message."""
    if node := held.get("node_summary"):
        return f"{node['via']} of {node['hostname']}" if node.get("via") else str(node["hostname"])
    if names := [f"{name['name']}.{name['domain']}" for name in held.get("dns_records", ())]:
        return f"the DNS name {', '.join(names)}"
    return f"a reservation by {held.get('user') or 'a user'}" if held["alloc_type"] == RESERVED else "a BMC"


def may_be_given_up(maas: MaasSession, held: Obj) -> bool:
    """Whether this run might take the address from its owner."""
    hostname = held.get("node_summary", {}).get("hostname")
    if hostname is None:
        return False
    for name, machine in maas.entries_of("machine").items():
        if hostname_in(name) == hostname:
            is_relinked = machine.has("interfaces") and held["alloc_type"] != AUTOMATIC
            return bool(machine.absent or machine.force or is_relinked)
    for name, device in maas.entries_of("device").items():
        if hostname_in(name).lower() == hostname.lower():
            return bool(device.absent or device.has("interface"))
    return ("machines" if held["node_summary"]["node_type"] == MACHINE else "devices") in maas.tree.prune
