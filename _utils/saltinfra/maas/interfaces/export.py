"""A machine's interfaces, as the pillar would declare them."""

from __future__ import annotations

from saltinfra.core.plan import Obj
from saltinfra.maas.interfaces.model import MASTER_TYPES, Nic, observe, without_defaults
from saltinfra.maas.interfaces.networks import Networks
from saltinfra.maas.session import MaasSession


def export_interfaces(maas: MaasSession, machine: Obj) -> Obj:
    boot_id = (machine["boot_interface"] or {}).get("id")
    networks = Networks(maas)
    entries = {nic.name: _entry(nic, nic.id == boot_id) for nic in observe(networks, machine)}
    for entry in entries.values():
        # MAAS made such a fabric up, and deletes it once it is unused.
        if networks.spare_fabric(entry.get("fabric", "")):
            del entry["fabric"]
    return entries


def _entry(nic: Nic, boots: bool) -> Obj:
    """The entry leaves out what follows from the rest, such as a member's VLAN or an inherited MAC or MTU."""
    entry = without_defaults(nic.fields())
    links = [link for link in nic.links if link.has_address or (link.subnet and not nic.master)]
    implied = {"type" if nic.type == "physical" else "name"}
    if nic.parents and (
        nic.type not in MASTER_TYPES or nic.mac == min(nic.parents, key=lambda p: p.name).mac
    ):
        implied.add("mac")
    if nic.master or nic.type == "vlan" or any(link.subnet for link in links):
        implied |= {"fabric"} if nic.type == "vlan" else {"fabric", "vlan"}
    if (nic.params["mtu"] or 0) <= _highest_mtu_above(nic):
        implied.add("mtu")
    if entry.get("vlan") == 0:
        implied.add("vlan")
    if links or (boots and not nic.master):  # commissioning links the boot interface
        entry["links"] = [link.fields() for link in links]
    return {key: value for key, value in entry.items() if key not in implied}


def _highest_mtu_above(nic: Nic) -> int:
    return max(
        (max(child.params["mtu"] or 0, _highest_mtu_above(child)) for child in nic.children), default=0
    )
