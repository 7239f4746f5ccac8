"""A region's machines and devices, indexed so that finding one costs the same at any size."""

import random
from collections import defaultdict, deque
from typing import Any, TypeVar

from sandbox.maas.errors import Refusal, conflict, missing
from sandbox.maas.forms import parse_ip
from sandbox.maas.model import Node
from sandbox.maas.nodes.hardware import Hardware
from sandbox.maas.nodes.interface import Interface, drop_links
from sandbox.maas.nodes.machine import Host, Machine
from sandbox.maas.nodes.power import CHASSIS, Power
from sandbox.maas.nodes.storage import Storage
from sandbox.maas.region import Region
from sandbox.maas.routing import Call

H = TypeVar("H", bound=Host)

ADJECTIVES = ("able", "bold", "calm", "deep", "easy", "fair", "glad", "keen", "neat", "warm", "wise", "young")
ANIMALS = ("boar", "crab", "dove", "eel", "fox", "gnu", "hare", "ibex", "koi", "lynx", "mole", "newt", "owl")


class Fleet:
    def __init__(self, region: Region) -> None:
        self.region = region
        self.by_hostname: dict[str, Host] = {}
        self.by_mac: dict[str, Interface] = {}  # physical interfaces only
        # What a test has arranged, by hostname, MAC or system_id.
        self.expected_hardware: dict[str, Hardware] = {}
        self.planned_failures: dict[tuple[str, str], deque[str]] = defaultdict(deque)
        self._bmcs: dict[str | None, dict[str, Machine]] = defaultdict(dict)  # each record's machines
        self._random = random.Random(0)

    def every(self, kind: type[H]) -> list[H]:
        return [node for node in self.region.nodes.values() if isinstance(node, kind)]

    def named(self, hostname: str) -> Node | None:
        racks = (rack for rack in self.region.racks if rack.hostname == hostname)
        return self.by_hostname.get(hostname) or next(racks, None)

    def mac_holder(self, mac: str) -> Node | None:
        if mac in self.by_mac:
            return self.by_mac[mac].node
        return next((rack for rack in self.region.racks if any(nic.mac == mac for nic in rack.nics())), None)

    def add(self, kind: type[H], hostname: str, macs: list[str], **values: Any) -> H:
        system_id = ""
        while not system_id or system_id.isdecimal() or system_id in self.region.nodes:
            system_id = "".join(self._random.choices("34678abcdefghkmnpqrstwxy", k=6))
        defaults: dict[str, Any] = {"domain": self.region.default_domain, "zone": self.region.default_zone}
        host = kind(
            region=self.region,
            number=self.region.next_id("node") + 1,  # the first rack is 1
            system_id=system_id,
            hostname=hostname or self._unused_name(),
            **(defaults | values),
        )
        self.region.nodes[system_id] = self.by_hostname[host.hostname] = host
        for index, mac in enumerate(macs):
            self.add_interface(host, f"eth{index}", mac)
        return host

    def add_machine(self, hostname: str, macs: list[str], power: Power, **values: Any) -> Machine:
        power = self._joining(power)
        # A function, unlike a bound method, is not copied with the storage.
        storage = Storage(lambda sequence: self.region.next_id(sequence))
        machine = self.add(
            Machine, hostname, macs, storage=storage, **{"pool": self.region.default_pool, **values}
        )
        self.set_power(machine, power)
        return machine

    def remove(self, host: Host) -> None:
        self.region.jobs.cancel(host)
        while host.interfaces:
            self.remove_interface(host, host.interfaces[-1])
        if isinstance(host, Machine):
            self.set_power(host, Power())
        del self.region.nodes[host.system_id], self.by_hostname[host.hostname]

    def rename(self, host: Host, hostname: str) -> None:
        hostname = hostname or self._unused_name()
        self.by_hostname[hostname] = self.by_hostname.pop(host.hostname)
        host.hostname = hostname

    def change_power(self, machine: Machine, power: Power) -> None:
        """Within one type it is the BMC's record that changes, for all of its machines."""
        if power.type != machine.power.type:
            power = self._joining(power)
        elif power.bmc != machine.power.bmc and self._bmcs[power.bmc]:
            raise conflict(self.region.since("3.2"))
        elif power.type in CHASSIS:
            for sharer in list(self._bmcs[machine.power.bmc].values()):
                self.set_power(sharer, sharer.power.with_record_of(power))
        self.set_power(machine, power)

    def _joining(self, power: Power) -> Power:
        """A chassis's record that exists is taken as it is, secrets included."""
        holder = next(iter(self._bmcs[power.bmc].values()), None) if power.bmc else None
        if holder and power.type not in CHASSIS:
            raise conflict(self.region.since("3.2"))
        return power.with_record_of(holder.power) if holder else power

    def set_power(self, machine: Machine, power: Power) -> None:
        address = power.parameters.get("power_address", "")
        if address != machine.power.parameters.get("power_address") and parse_ip(address):
            self.region.addresses.take_id()  # MAAS keeps a BMC's address among the links
        self._bmcs[machine.power.bmc].pop(machine.system_id, None)
        self._bmcs[power.bmc][machine.system_id] = machine
        machine.power = power

    def add_interface(self, host: Host, name: str, mac: str, **values: Any) -> Interface:
        interface = Interface(id=self.region.next_id("interface"), node=host, name=name, mac=mac, **values)
        host.interfaces.append(interface)
        if interface.type == "physical":
            self.by_mac[mac] = interface
        return interface

    def set_mac(self, interface: Interface, mac: str) -> None:
        if interface.type == "physical":
            self.by_mac[mac] = self.by_mac.pop(interface.mac)
        interface.mac = mac

    def remove_interface(self, host: Host, interface: Interface) -> None:
        """With whatever has no other parent."""
        for child in list(interface.children):
            child.set_parents([parent for parent in child.parents if parent is not interface])
            if not child.parents:
                self.remove_interface(host, child)
        interface.set_parents([])
        drop_links(self.region, interface)
        host.interfaces.remove(interface)
        if interface.type == "physical":
            del self.by_mac[interface.mac]

    def _unused_name(self) -> str:
        name = f"{self._random.choice(ADJECTIVES)}-{self._random.choice(ANIMALS)}"
        while self.named(name):
            name = self._random.choice(ADJECTIVES) + name
        return name


def aliases(machine: Machine) -> list[str]:
    """All that a test may have called it."""
    return [machine.system_id, machine.hostname, *(interface.mac for interface in machine.interfaces)]


def may_use(call: Call, node: Node) -> bool:
    return call.user.is_superuser or node.owner in (None, call.user)


def to_read(call: Call, system_id: str, kind: type[H]) -> H:
    node = call.region.nodes.get(system_id)
    if not isinstance(node, kind):
        raise missing("Node" if kind is Host else kind.__name__)
    return node


def to_change(call: Call, system_id: str, kind: type[H], admin: bool = False) -> H:
    """A lock stops even an admin. The refusal does not say why."""
    host = to_read(call, system_id, kind)
    if host.locked or not may_use(call, host) or (admin and not call.user.is_superuser):
        raise Refusal(403)
    return host
