"""Creating, reading, updating and deleting machines and devices."""

import re
from typing import Any

from sandbox.maas.errors import Refusal
from sandbox.maas.forms import REQUIRED, Errors
from sandbox.maas.nodes.api.actions import start_commissioning
from sandbox.maas.nodes.fields import bad_mac, normal_mac, one_of
from sandbox.maas.nodes.fleet import Fleet, to_change, to_read
from sandbox.maas.nodes.images import architectures, kernels
from sandbox.maas.nodes.machine import DEPLOY_OPTIONS, Device, Host, Machine
from sandbox.maas.nodes.power import Power, describe_drivers, read_power
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json

MACHINE = "machines/{system_id}/"
DEVICE = "devices/{system_id}/"


@route("POST", "machines/")
def create_machine(call: Call) -> Json:
    errors = Errors(call.form)
    hostname, values = _read_identity(call, errors)
    errors.required("architecture")
    values |= {"min_hwe_kernel": ""} | _read_machine_fields(call, errors)
    by_ipmi = call.form.get("power_type") == "ipmi"  # its BMC's address finds it when it boots
    macs = [] if by_ipmi and "mac_addresses" not in call.form else _read_macs(call, errors)
    power = read_power(errors, Power())
    if power.type and not by_ipmi and not macs:
        errors.add("power_type", f"Can't set power type to {power.type} without network interfaces")
    errors.check()
    machine = call.region.part(Fleet).add_machine(hostname, macs, power, **values)
    if call.user.is_superuser and call.form.switch("commission", True) and power.type:
        return start_commissioning(call, machine)
    return machine.json()


@route("GET", MACHINE)
def read_machine(call: Call, system_id: str) -> Json:
    return to_read(call, system_id, Machine).json()


@route("PUT", MACHINE)
def update_machine(call: Call, system_id: str) -> Json:
    machine, fleet = to_change(call, system_id, Machine, admin=True), call.region.part(Fleet)
    errors = Errors(call.form)
    hostname, values = _read_identity(call, errors, machine)
    values |= {"min_hwe_kernel": machine.min_hwe_kernel or ""} | _read_machine_fields(call, errors)
    power = read_power(errors, machine.power)
    errors.check()
    fleet.change_power(machine, power)
    return _update(fleet, machine, hostname, values)


@route("DELETE", MACHINE)
def delete_machine(call: Call, system_id: str) -> None:
    call.region.part(Fleet).remove(to_change(call, system_id, Machine, admin=True))


@route("GET", MACHINE, "power_parameters")
def power_parameters(call: Call, system_id: str) -> Json:
    machine = to_read(call, system_id, Machine)
    if not call.user.is_superuser:
        raise Refusal(403)
    return machine.power.parameters


@route("GET", "rackcontrollers/", "describe_power_types", admin=True)
def describe_power_types(call: Call) -> list[Json]:
    return describe_drivers()


@route("POST", "devices/")
def create_device(call: Call) -> Json:
    errors = Errors(call.form)
    hostname, values = _read_identity(call, errors)
    macs = _read_macs(call, errors)
    errors.check()
    return call.region.part(Fleet).add(Device, hostname, macs, owner=call.user, **values).json()


@route("GET", DEVICE)
def read_device(call: Call, system_id: str) -> Json:
    return to_read(call, system_id, Device).json()


@route("PUT", DEVICE)
def update_device(call: Call, system_id: str) -> Json:
    device, errors = to_change(call, system_id, Device), Errors(call.form)
    hostname, values = _read_identity(call, errors, device)
    errors.check()
    return _update(call.region.part(Fleet), device, hostname, values)


@route("DELETE", DEVICE)
def delete_device(call: Call, system_id: str) -> None:
    call.region.part(Fleet).remove(to_change(call, system_id, Device))


def _update(fleet: Fleet, host: Host, hostname: str, values: dict[str, Any]) -> Json:
    fleet.rename(host, hostname)
    vars(host).update(values)
    return host.json()


def _read_identity(call: Call, errors: Errors, host: Host | None = None) -> tuple[str, dict[str, Any]]:
    """The hostname, which may bring its domain, and the other fields that were given a value."""
    region, values = call.region, dict[str, Any]()
    hostname, _, domain_name = call.form.get("hostname").strip().partition(".")
    if "_" in hostname:
        errors.add("hostname", f"Host label cannot contain underscore: {hostname!r}.")
    elif hostname.startswith("-") or hostname.endswith("-"):
        errors.add("hostname", f"Label cannot start or end with hyphen: {hostname!r}.")
    elif len(hostname) > 63:
        errors.add("hostname", f"Label is too long: {hostname!r}.  Maximum allowed is 63 characters.")
    elif not re.fullmatch("[a-zA-Z0-9-]*", hostname):
        errors.add("hostname", f"Label contains disallowed characters: {hostname!r}.")
    elif region.part(Fleet).named(hostname) not in (None, host):
        errors.add("hostname", "Node with this Hostname already exists.")
    if domain_name := call.form.get("domain") or domain_name:
        values["domain"] = region.domains.find(domain_name)
        if not values["domain"] and not call.form.get("domain"):
            errors.add("hostname", "Nonexistant domain.")
        elif not values["domain"]:
            errors.add("domain", f"Unable to find domain {domain_name}")
    if zone := errors.choice("zone", region.zones.named):
        values["zone"] = zone
    if "description" in call.form:
        values["description"] = call.form.get("description").strip()
    return (host.hostname if host and "hostname" not in call.form else hostname), values


def _read_machine_fields(call: Call, errors: Errors) -> dict[str, Any]:
    values = dict[str, Any]()
    if pool := errors.choice("pool", call.region.pools.named):
        values["pool"] = pool
    if "min_hwe_kernel" in call.form:
        kernel = values["min_hwe_kernel"] = call.form.get("min_hwe_kernel")
        if kernel and kernel not in kernels(call.region):
            errors.add("min_hwe_kernel", f'No kernel matches ">={kernel}" requirement.')
    values |= {option: call.form.switch(option) for option in DEPLOY_OPTIONS if option in call.form}
    if architecture := call.form.get("architecture"):
        if "/" not in architecture:
            architecture += f"/{call.form.get('subarchitecture') or 'generic'}"
        if architecture not in (usable := architectures(call.region)):
            errors.add("architecture", one_of("architecture", architecture, usable))
        values["architecture"] = architecture
    return values


def _read_macs(call: Call, errors: Errors) -> list[str]:
    """None of them, if any is wrong."""
    sent = [value for value in call.form.all("mac_addresses") if value]
    if any("," in value for value in sent):
        raise Refusal(500, "'ValidationError' object has no attribute 'message'")
    if not sent:
        errors.add("mac_addresses", REQUIRED)
    macs = []
    for value in sent:
        if not (mac := normal_mac(value)):
            errors.add("mac_addresses", bad_mac(value))
        elif holder := call.region.part(Fleet).mac_holder(mac):
            errors.add("mac_addresses", f"MAC address {mac} already in use on {holder.hostname}.")
        elif mac not in macs:
            macs.append(mac)
    return [] if "mac_addresses" in errors.messages else macs
