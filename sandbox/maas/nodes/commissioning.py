"""What commissioning clears when it starts, and records when it ends."""

import secrets
from contextlib import suppress

from sandbox.maas.errors import Refusal
from sandbox.maas.forms import Fields
from sandbox.maas.nodes.fleet import Fleet, aliases
from sandbox.maas.nodes.hardware import Hardware
from sandbox.maas.nodes.interface import add_link, drop_links, keep_up
from sandbox.maas.nodes.layouts import apply_layout
from sandbox.maas.nodes.machine import Machine
from sandbox.maas.nodes.power import Power


def forget_configuration(machine: Machine) -> None:
    if "storage" not in machine.skipped:
        machine.storage.clear()
    if "networking" not in machine.skipped:
        for interface in machine.interfaces:
            drop_links(machine.region, interface)


def discover(machine: Machine) -> None:
    fleet = machine.region.part(Fleet)
    expected = [fleet.expected_hardware[key] for key in aliases(machine) if key in fleet.expected_hardware]
    hardware = machine.hardware = expected[0] if expected else machine.hardware or Hardware()
    machine.storage.uefi = hardware.uefi
    machine.storage.bios_grub = not hardware.uefi and machine.architecture.startswith("amd64")
    if "storage" not in machine.skipped:
        _discover_disks(machine, hardware)
    if "networking" not in machine.skipped:
        _discover_nics(fleet, machine, hardware)
    if "bmc_config" not in machine.skipped and machine.power.type == "ipmi":
        account = {"power_user": "maas", "power_pass": secrets.token_urlsafe(9)}
        fleet.set_power(machine, Power("ipmi", machine.power.parameters | account))


def _discover_disks(machine: Machine, hardware: Hardware) -> None:
    """A disk that was there before keeps its id. It is known by its serial or, without one, by its name."""
    storage, reported = machine.storage, hardware.disk_list()
    by_serial = {disk.serial: disk for disk in storage.disks}
    known = {found.name: by_serial.pop(found.serial) for found in reported if found.serial in by_serial}
    unclaimed = {disk.own_name: disk for disk in storage.disks if disk not in known.values()}
    known |= {it.name: unclaimed.pop(it.name) for it in reported if not it.serial and it.name in unclaimed}
    for gone in unclaimed.values():
        storage.discard_device(gone)
    for name, disk in known.items():
        disk.own_name = name
    for found in reported:
        disk = known.get(found.name) or storage.add_device(found.name, found.size)
        disk.size, disk.model, disk.id_path, disk.tags = found.size, found.model, found.id_path, [*found.tags]
        disk.block_size = found.block_size
        disk.serial = found.serial or disk.serial or f"{machine.hostname}-{found.name}"
    with suppress(Refusal), machine.changing_storage():  # disks that the layout does not fit stay blank
        apply_layout(storage, machine.region.config["default_storage_layout"], Fields())


def _discover_nics(fleet: Fleet, machine: Machine, hardware: Hardware) -> None:
    """Bonds, VLANs and bridges go; physical interfaces get the hardware's names back."""
    region = machine.region
    subnet = region.find_subnet(hardware.subnet)
    while virtual := [interface for interface in machine.interfaces if interface.type != "physical"]:
        fleet.remove_interface(machine, virtual[0])
    known = {interface.mac: interface for interface in machine.interfaces}
    for card in hardware.nic_list(machine.number, list(known)):
        if card.mac not in known and fleet.mac_holder(card.mac):
            continue
        interface = known.get(card.mac) or fleet.add_interface(
            machine, card.name, card.mac, params=None, vendor=card.vendor, product=card.product
        )
        interface.name, interface.link_connected = card.name, card.link_connected
        interface.speed = card.link_speed
        interface.vlan = subnet.vlan if subnet else region.default_fabric.default_vlan
        drop_links(region, interface)
    machine.pxe_interface = machine.boot_interface
    if machine.pxe_interface:
        add_link(region, machine.pxe_interface, "auto" if subnet else "dhcp", subnet)
    for interface in machine.interfaces:
        keep_up(region, interface)
