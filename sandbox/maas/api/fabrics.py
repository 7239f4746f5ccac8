"""Fabrics, VLANs and spaces."""

import re
from typing import Any

from sandbox.maas.errors import Refusal, invalid
from sandbox.maas.forms import REQUIRED, Errors, not_a_choice
from sandbox.maas.model import Fabric, Rack, Space, Vlan, render
from sandbox.maas.nodes.fleet import Fleet
from sandbox.maas.nodes.interface import Interface, move, remove_fabric, remove_vlan
from sandbox.maas.nodes.machine import Host
from sandbox.maas.region import Region
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json, Table

_NO_SPACE = Space(
    "undefined",
    "Backward compatibility object to ensure objects not associated with a space can be found.",
    id=-1,
)


def _name(call: Call, table: Table[Any], row: Fabric | Space, pattern: str) -> str:
    """Without a name, a fabric or space is called after its id, and no other may have such a name."""
    kind = table.model.lower()
    automatic = f"{kind}-{table.next_id if row.id < 0 else row.id}"
    name = call.form.get("name", row.name).strip() or automatic
    if not re.fullmatch(pattern, name):
        raise invalid("name", f"Invalid {kind} name: {name}.")
    if (re.fullmatch(rf"{kind}-\d+", name) and name != automatic) or (kind, name) == ("space", "undefined"):
        raise invalid("name", f"Reserved {kind} name.")
    if table.named(name) not in (None, row):
        raise invalid("name", f"{table.model} with this Name already exists.")
    return name


def _words(call: Call, field: str, current: str = "") -> str:
    text = call.form.get(field, current)
    if text and not re.fullmatch(r"\w[ \w-]*", text):
        raise invalid(field, "Enter a valid value.")
    return text


def _fabric_values(call: Call, fabric: Fabric) -> Json:
    return {
        "name": _name(call, call.region.fabrics, fabric, r"[\w-]+"),
        "class_type": _words(call, "class_type") or fabric.class_type,
    }


@route("GET", "fabrics/")
def list_fabrics(call: Call) -> list[Json]:
    return call.region.fabrics.json()


@route("POST", "fabrics/", admin=True, json=True)
def create_fabric(call: Call) -> Json:
    return call.region.add_fabric(Fabric(**_fabric_values(call, Fabric()))).json()


@route("GET", "fabrics/{key}/")
def read_fabric(call: Call, key: str) -> Json:
    return call.region.fabrics.lookup(key).json()


@route("PUT", "fabrics/{key}/", admin=True, json=True)
def update_fabric(call: Call, key: str) -> Json:
    fabric = call.region.fabrics.lookup(key)
    return call.region.fabrics.save(fabric, **_fabric_values(call, fabric)).json()


@route("DELETE", "fabrics/{key}/", admin=True)
def delete_fabric(call: Call, key: str) -> None:
    region = call.region
    fabric = region.fabrics.lookup(key)
    if fabric is region.default_fabric:
        raise Refusal(400, "This fabric is the default fabric, it cannot be deleted.")
    if cidrs := sorted(subnet.cidr for subnet in region.subnets if subnet.vlan.fabric is fabric):
        raise Refusal(
            400, f"Can't delete fabric; the following subnets are still present: {', '.join(cidrs)}"
        )
    if nics := [f"{nic.name} on {nic.node.hostname}" for nic in region.nics() if nic.vlan in fabric.vlans]:
        raise Refusal(
            400, f"Can't delete fabric; the following interfaces are still connected: {', '.join(nics)}"
        )
    remove_fabric(region, fabric)


def _vlan(region: Region, key: str, fabric: str | None) -> Vlan:
    """By vid under a fabric, otherwise by database id."""
    if fabric is None:
        return region.vlans.numbered(key)
    parent = region.fabrics.lookup(fabric)
    if key.isdecimal() and int(key) > 4094:
        raise Refusal(400, "VLAN tag (VID) out of range (0-4094; 0 for untagged.)")
    if key.isdecimal():
        return region.vlans.found(parent.vlan(int(key)))
    return region.vlans.found(next((vlan for vlan in parent.vlans if vlan.json()["name"] == key), None))


def _rack(region: Region, errors: Errors, vlan: Vlan, field: str) -> Rack | None:
    current: Rack | None = getattr(vlan, field)
    if not (key := errors.form.get(field)):
        return None if field in errors.form else current
    rack = region.find_rack(key)
    if rack and any(nic.vlan is vlan for nic in rack.interfaces):
        return rack
    errors.add(field, not_a_choice(key))
    return current


def _dhcp_values(region: Region, errors: Errors, vlan: Vlan) -> Json:
    primary, secondary = (_rack(region, errors, vlan, field) for field in ("primary_rack", "secondary_rack"))
    if vlan.secondary_rack and primary in (None, vlan.secondary_rack):
        primary, secondary = vlan.secondary_rack, None  # promoted, whatever else was asked for
    elif secondary and secondary in (primary, vlan.primary_rack):
        errors.add("__all__", f"{secondary.system_id} is already set as the primary rack controller")

    def relay_target(key: str) -> Vlan | None:
        target = region.vlans.by_id(key)
        return None if vlan.dhcp_on or target is vlan or (target and target.relay_vlan) else target

    relay = errors.choice("relay_vlan", relay_target, vlan.relay_vlan)
    if errors.form.flag("dhcp_on"):
        if vlan.id < 0:
            raise Refusal(
                500, "'VLAN' instance needs to have a primary key value before this relationship can be used."
            )
        if not any(r.type == "dynamic" and r.subnet.vlan is vlan for r in region.ranges):
            errors.add("dhcp_on", "dhcp can only be turned on when a dynamic IP range is defined.")
        elif not primary:
            errors.add("__all__", "dhcp can only be turned on when a primary rack controller is set.")
    dhcp_on = errors.form.flag("dhcp_on", vlan.dhcp_on)
    return {
        "dhcp_on": dhcp_on,
        "primary_rack": primary,
        "secondary_rack": secondary,
        "relay_vlan": None if dhcp_on else relay,
    }


def _save_vlan(call: Call, vlan: Vlan) -> Vlan:
    region, errors = call.region, Errors(call.form)
    vid = errors.integer("vid", vlan.vid if vlan.id > 0 else None)
    if vid is None and "vid" not in errors.messages:
        errors.add("vid", REQUIRED)
    if vid is None or not 0 <= vid <= 4094:
        errors.add("vid", "VID must be between 0 and 4094.")
    mtu = errors.integer("mtu", vlan.mtu, least=552) or vlan.mtu
    if mtu > 65535:
        errors.add("mtu", "MTU must be between 552 and 65535.")
    undefined = call.form.get("space") == _NO_SPACE.name
    space = None if undefined else errors.choice("space", region.spaces.find, vlan.space)
    dhcp = _dhcp_values(region, errors, vlan)
    if vlan.fabric.vlan(errors.checked(vid)) not in (None, vlan):
        raise invalid("__all__", "A VLAN with the specified VID already exists in the destination fabric.")
    name = _words(call, "name", vlan.name or "") or None
    return region.vlans.save(vlan, vid=vid, mtu=mtu, space=space, name=name, **dhcp)


@route("GET", "fabrics/{fabric}/vlans/")
def list_vlans(call: Call, fabric: str) -> list[Json]:
    return [vlan.json() for vlan in call.region.fabrics.lookup(fabric).vlans]


@route("POST", "fabrics/{fabric}/vlans/", admin=True)
def create_vlan(call: Call, fabric: str) -> Json:
    vlan = _save_vlan(call, Vlan(call.region.fabrics.lookup(fabric)))
    vlan.fabric.vlans.append(vlan)
    return vlan.json()


@route("GET", "fabrics/{fabric}/vlans/{key}/")
@route("GET", "vlans/{key}/")
def read_vlan(call: Call, key: str, fabric: str | None = None) -> Json:
    return _vlan(call.region, key, fabric).json()


@route("PUT", "fabrics/{fabric}/vlans/{key}/", admin=True)
@route("PUT", "vlans/{key}/", admin=True)
def update_vlan(call: Call, key: str, fabric: str | None = None) -> Json:
    return _save_vlan(call, _vlan(call.region, key, fabric)).json()


@route("DELETE", "fabrics/{fabric}/vlans/{key}/", admin=True)
@route("DELETE", "vlans/{key}/", admin=True)
def delete_vlan(call: Call, key: str, fabric: str | None = None) -> None:
    region = call.region
    vlan = _vlan(region, key, fabric)
    untagged = vlan.fabric.default_vlan
    if vlan is untagged:
        raise Refusal(400, "This VLAN is the default VLAN in the fabric, it cannot be deleted.")
    for subnet in region.subnets:
        if subnet.vlan is vlan:
            region.subnets.save(subnet, vlan=untagged)
    for nic in [nic for nic in region.nics() if nic.vlan is vlan]:
        if isinstance(nic, Interface) and nic.type == "vlan" and isinstance(nic.node, Host):
            region.part(Fleet).remove_interface(nic.node, nic)
    for nic in [nic for nic in region.nics() if nic.vlan is vlan]:
        if isinstance(nic, Interface):
            move(region, nic, untagged)
        else:  # a controller keeps its addresses
            nic.vlan = untagged
    remove_vlan(region, vlan)


def _space_json(region: Region, space: Space) -> Json:
    return render(
        space,
        f"spaces/{space.name if space is _NO_SPACE else space.id}/",
        "id name description" if region.since("3.3") else "id name",
        vlans=[vlan.json() for vlan in region.vlans if vlan.space_name == space.name],
        subnets=[subnet.json() for subnet in region.subnets if subnet.vlan.space_name == space.name],
    )


@route("GET", "spaces/")
def list_spaces(call: Call) -> list[Json]:
    region = call.region
    rest = [_NO_SPACE] if any(vlan.space is None for vlan in region.vlans) else []
    return [_space_json(region, space) for space in [*region.spaces, *rest]]


@route("GET", "spaces/{key}/")
def read_space(call: Call, key: str) -> Json:
    return _space_json(
        call.region, _NO_SPACE if key in ("undefined", "-1") else call.region.spaces.lookup(key)
    )


@route("POST", "spaces/", admin=True)
@route("PUT", "spaces/{key}/", admin=True)
def save_space(call: Call, key: str | None = None) -> Json:
    spaces = call.region.spaces
    space = spaces.lookup(key) if key else Space()
    name = _name(call, spaces, space, r"[\w-]+")
    spaces.save(space, name=name, description=call.form.get("description", space.description).strip())
    return _space_json(call.region, space)


@route("DELETE", "spaces/{key}/", admin=True)
def delete_space(call: Call, key: str) -> None:
    space = call.region.spaces.lookup(key)
    for vlan in call.region.vlans:
        if vlan.space is space:
            vlan.space = None
    call.region.spaces.remove(space)
