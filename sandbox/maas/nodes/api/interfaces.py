"""Creating, updating and deleting interfaces."""

from collections.abc import Collection
from itertools import count

from sandbox.maas.errors import Refusal, missing
from sandbox.maas.forms import Errors, not_a_choice, split_list
from sandbox.maas.model import Vlan
from sandbox.maas.nodes.fields import BLANK, bad_mac, normal_mac, read_option
from sandbox.maas.nodes.fleet import Fleet, to_change, to_read
from sandbox.maas.nodes.interface import Interface, drop_links, keep_up, move, settle
from sandbox.maas.nodes.machine import Host, Machine
from sandbox.maas.nodes.status import CAN_CHANGE_INTERFACES, Status
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json

INTERFACES = "nodes/{system_id}/interfaces/"
INTERFACE = INTERFACES + "{key}/"
SMALLEST_MTU = 552
# Each type's parameters, by default value or by choices, of which the first is the default.
PARAMETERS: dict[str, dict[str, int | tuple[str, ...]]] = {
    "bond": {
        "bond_mode": (
            *("balance-rr", "active-backup", "balance-xor", "broadcast"),
            *("802.3ad", "balance-tlb", "balance-alb"),
        ),
        "bond_miimon": 100,
        "bond_downdelay": 0,
        "bond_updelay": 0,
        "bond_num_grat_arp": 1,
        "bond_lacp_rate": ("fast", "slow"),
        "bond_xmit_hash_policy": ("layer2", "layer2+3", "layer3+4", "encap2+3", "encap3+4"),
    },
    "bridge": {"bridge_type": ("standard", "ovs"), "bridge_stp": False, "bridge_fd": 15},
}


def configurable(call: Call, system_id: str, doing: str, also: Collection[Status] = ()) -> Host:
    host = to_change(call, system_id, Host)
    if isinstance(host, Machine) and not call.user.is_superuser:
        raise Refusal(403)
    if isinstance(host, Machine) and host.status not in CAN_CHANGE_INTERFACES and host.status not in also:
        raise Refusal(
            409, f"Cannot {doing} interface because the machine is not New, Ready, Allocated, or Broken."
        )
    return host


def find(host: Host, key: str) -> Interface:
    for interface in host.interfaces:
        if key in (str(interface.id), interface.name):
            return interface
    raise missing("Interface")


@route("GET", INTERFACES)
def list_interfaces(call: Call, system_id: str) -> list[Json]:
    if system_id not in call.region.nodes:
        raise missing("Node")
    return [nic.json() for nic in call.region.nodes[system_id].nics()]


@route("GET", INTERFACE)
def read(call: Call, system_id: str, key: str) -> Json:
    return find(to_read(call, system_id, Host), key).json()


@route("POST", INTERFACES, "create_physical")
def create_physical(call: Call, system_id: str) -> Json:
    form = InterfaceForm(call, configurable(call, system_id, "create"), "physical")
    form.errors.required("mac_address")
    taken = {interface.name for interface in form.host.interfaces}
    return form.create(next(name for index in count() if (name := f"eth{index}") not in taken))


@route("POST", INTERFACES, "create_bond")
def create_bond(call: Call, system_id: str) -> Json:
    form = InterfaceForm(call, configurable(call, system_id, "create bond"), "bond")
    form.inherit()
    if any(parent.vlan is not form.vlan for parent in form.parents):
        form.errors.add("parents", "All parents must belong to the same VLAN.")
    return form.create(form.errors.required("name"))


@route("POST", INTERFACES, "create_bridge")
def create_bridge(call: Call, system_id: str) -> Json:
    form = InterfaceForm(call, configurable(call, system_id, "create bridge"), "bridge")
    form.inherit()
    return form.create(form.errors.required("name"))


@route("POST", INTERFACES, "create_vlan")
def create_vlan(call: Call, system_id: str) -> Json:
    form = InterfaceForm(call, configurable(call, system_id, "create vlan"), "vlan")
    vlan = form.errors.checked(form.vlan)
    form.mac = form.parents[0].mac
    return form.create(f"{form.parents[0].name}.{vlan.vid}")


@route("PUT", INTERFACE)
def update(call: Call, system_id: str, key: str) -> Json:
    host = configurable(call, system_id, "update interface", also=[Status.DEPLOYED])
    interface = find(host, key)
    form = InterfaceForm(call, host, interface.type, interface)
    if isinstance(host, Machine) and host.status == Status.DEPLOYED:  # all else is ignored
        form.errors.messages = {k: v for k, v in form.errors.messages.items() if k in ("name", "mac_address")}
        form.rename(interface)
    else:
        form.rename(interface)
        form.configure(interface)
    return interface.json()


@route("DELETE", INTERFACE)
def delete(call: Call, system_id: str, key: str) -> None:
    host = configurable(call, system_id, "delete interface")
    call.region.part(Fleet).remove_interface(host, find(host, key))


@route("POST", INTERFACE, "disconnect")
def disconnect(call: Call, system_id: str, key: str) -> Json:
    interface = find(configurable(call, system_id, "disconnect"), key)
    if interface.type == "vlan":
        raise Refusal(400, {"vlan": ["VLAN interface requires connection to a VLAN."]})
    move(call.region, interface, None)
    shown = interface.json()
    settle(call.region, interface)
    return shown


@route("POST", INTERFACE, "add_tag")
def add_tag(call: Call, system_id: str, key: str) -> Json:
    interface = find(to_change(call, system_id, Host), key)
    interface.tags = list(dict.fromkeys([*interface.tags, call.form.require("tag")]))
    return interface.json()


@route("POST", INTERFACE, "remove_tag")
def remove_tag(call: Call, system_id: str, key: str) -> Json:
    interface, unwanted = find(to_change(call, system_id, Host), key), call.form.require("tag")
    interface.tags = [tag for tag in interface.tags if tag != unwanted]
    return interface.json()


class InterfaceForm:
    """What a request asks of a new interface or of `current`, and what is wrong with that."""

    def __init__(self, call: Call, host: Host, type: str, current: Interface | None = None) -> None:
        self.region, self.fields, self.errors = call.region, call.form, Errors(call.form)
        self.host, self.type, self.current = host, type, current
        self.name = call.form.get("name").strip()
        self.mac = self._read_mac()
        self.parents = self._read_parents()
        self.vlan = self._read_vlan()
        self.mtu = self.errors.integer("mtu", least=SMALLEST_MTU)
        self.parameters = self._read_parameters()

    def inherit(self) -> None:
        """A new bond or bridge takes its first parent's MAC and VLAN, unless given its own."""
        if self.parents:
            self.mac, self.vlan = self.mac or self.parents[0].mac, self.vlan or self.parents[0].vlan
        elif not self.mac:
            self.errors.add("mac_address", BLANK)

    def create(self, default_name: str) -> Json:
        self.name = self.name or default_name
        self._check()
        interface = self.region.part(Fleet).add_interface(
            self.host, self.name, self.mac, type=self.type, link_connected=False
        )
        self.configure(interface)
        keep_up(self.region, interface)
        return interface.json()

    def rename(self, interface: Interface) -> None:
        self._check()
        interface.name = self.name or interface.name
        self.region.part(Fleet).set_mac(interface, self.mac or interface.mac)

    def configure(self, interface: Interface) -> None:
        fields, region = self.fields, self.region
        if self.parents != interface.parents:
            if any(old.mac == interface.mac and old not in self.parents for old in interface.parents):
                interface.mac = self.parents[0].mac
            interface.set_parents(self.parents)
        move(region, interface, self.vlan)
        # An update that does not mention the tags keeps only the last of them.
        interface.tags = split_list([fields.get("tags")]) if "tags" in fields else interface.tags[-1:]
        interface.link_connected = fields.flag("link_connected", interface.link_connected)
        interface.params = (interface.params or {}) | self.parameters
        if self.mtu:
            interface.set_mtu(self.mtu)
        elif "mtu" in fields:
            interface.params.pop("mtu", None)
        if self.type == "physical" and fields.switch("enabled", interface.enabled) != interface.enabled:
            interface.enabled = not interface.enabled
            drop_links(region, interface)
            keep_up(region, interface)
        settle(region, interface)

    def _check(self) -> None:
        host = self.host
        if any(other.name == self.name and other is not self.current for other in host.interfaces):
            message = f"Node {host.system_id} ({host.hostname}) already has an interface named '{self.name}'."
            self.errors.add("name", message)
        self.errors.check()

    def _read_mac(self) -> str:
        value = "" if self.type == "vlan" else self.fields.get("mac_address")
        mac = normal_mac(value) or ""
        if value and not mac:
            self.errors.add("mac_address", bad_mac(value))
        holder = self.region.part(Fleet).by_mac.get(mac)
        if self.type == "physical" and holder and holder is not self.current:
            user = f"{holder.name} (physical) on {holder.node.hostname}"
            self.errors.add("mac_address", f"This MAC address is already in use by {user}.")
        return mac

    def _read_parents(self) -> list[Interface]:
        field = "parents" if self.type == "bond" else "parent"
        if self.type == "physical" or (self.current and field not in self.fields):
            return self.current.parents if self.current else []
        values = self.fields.all(field)
        parents = [interface for interface in self.host.interfaces if str(interface.id) in values]
        if problem := self._wrong_id(values) or self._wrong_kind(parents):
            self.errors.add(field, problem)
            return []
        if busy := sorted({parent.name for parent in parents if self._rivals(parent)}):
            self.errors.add(field, f"Interfaces already in-use: {', '.join(busy)}.")
        return parents

    def _rivals(self, parent: Interface) -> list[Interface]:
        """The parent's children that this one cannot sit beside."""
        tolerated = {"bond": (), "bridge": ("vlan",), "vlan": ("vlan", "bridge")}[self.type]
        return [
            child for child in parent.children if child is not self.current and child.type not in tolerated
        ]

    def _wrong_id(self, values: list[str]) -> str | None:
        for value in values:
            if not value.isdecimal():
                return f"“{value}” is not a valid value."
            if all(str(interface.id) != value for interface in self.host.interfaces):
                return not_a_choice(value)
        return None

    def _wrong_kind(self, parents: list[Interface]) -> str | None:
        if self.type == "bond":
            if any(parent.type != "physical" for parent in parents):
                return "Only physical interfaces can be bonded."
            return None if parents else "A bond interface must have one or more parents."
        noun, taken_by = ("VLAN", "a bond") if self.type == "vlan" else ("bridge", "a bond or a bridge")
        if len(parents) != 1:
            return f"A {noun} interface must have exactly one parent."
        if parents[0].type == self.type:
            return f"A {noun} interface can't have another {noun} interface as parent."
        if self._rivals(parents[0]):
            return f"A {noun} interface can't have a parent that is already in {taken_by}."
        return None

    def _read_vlan(self) -> Vlan | None:
        errors = self.errors
        vlan = errors.choice("vlan", self.region.vlans.by_id, self.current.vlan if self.current else None)
        if self.type != "vlan" or "vlan" in errors.messages:
            return vlan
        if vlan is None:
            errors.add("vlan", "A VLAN interface must be connected to a tagged VLAN.")
        elif vlan.vid == 0:
            errors.add("vlan", "A VLAN interface can only belong to a tagged VLAN.")
        elif self.parents:
            below = self.parents[0].vlan
            if below is None:
                raise Refusal(500, "'NoneType' object has no attribute 'fabric_id'")
            if below.fabric is not vlan.fabric:
                errors.add(
                    "vlan",
                    "A VLAN interface can only belong to a tagged VLAN "
                    "on the same fabric as its parent interface.",
                )
        return vlan

    def _read_parameters(self) -> Json:
        """Those that were sent and, for a new interface, the defaults of the others."""
        parameters: Json = {}
        for name, kind in PARAMETERS.get(self.type, {}).items():
            if not self.fields.get(name):
                if not self.current:
                    parameters[name] = kind[0] if isinstance(kind, tuple) else kind
            elif isinstance(kind, tuple):
                parameters[name] = read_option(self.errors, name, kind)
            elif isinstance(kind, bool):
                parameters[name] = self.fields.switch(name)
            else:
                parameters[name] = self.errors.integer(name, least=0)
        if self.fields.get("accept_ra"):
            parameters["accept-ra"] = self.fields.switch("accept_ra")
        return parameters
