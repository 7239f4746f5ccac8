"""Listing nodes by filter, and allocating by constraint."""

from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from sandbox.maas.errors import Refusal
from sandbox.maas.forms import Errors, Fields, not_a_choice, split_list
from sandbox.maas.model import Node
from sandbox.maas.nodes import lifecycle
from sandbox.maas.nodes.fields import bad_mac, normal_mac
from sandbox.maas.nodes.fleet import Fleet, may_use
from sandbox.maas.nodes.machine import Device, Host, Machine
from sandbox.maas.nodes.status import Status
from sandbox.maas.region import Region
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json

H = TypeVar("H", bound=Host)

# A machine passes if one of these values was asked for; under `not_NAME` or `not_in_NAME`, if none was.
FACETS: dict[str, Callable[[Machine], Collection[str]]] = {
    "name": lambda machine: (machine.hostname, machine.fqdn),
    "system_id": lambda machine: (machine.system_id,),
    "domain": lambda machine: (machine.domain.name,),
    "zone": lambda machine: (machine.zone.name,),
    "pool": lambda machine: (machine.pool.name,) if machine.pool else (),
    "owner": lambda machine: (machine.owner.name,) if machine.owner else (),
    "status": lambda machine: (machine.status.name.lower(),),
    "arch": lambda machine: (machine.architecture, machine.architecture.partition("/")[0]),
    "power_state": lambda machine: (machine.power_state,),
    "tags": lambda machine: machine.tag_names,
}
MINIMUMS = {"cpu_count": "cpu_count", "mem": "memory"}
INDEXED = ("id", "hostname", "mac_address")
ALLOCATION_OPTIONS = ("comment", "agent_name", "dry_run", "verbose", "bridge_all")


def select(region: Region, query: Fields, kind: type[H]) -> list[H]:
    """The hosts that the indexed filters leave. Values are compared just as they were sent."""
    fleet, errors = region.part(Fleet), Errors(query)
    for value in query.all("mac_address"):
        if not normal_mac(value):
            errors.add("mac_address", bad_mac(value))
    errors.check()
    finders: list[Callable[[str], Node | None]] = [region.nodes.get, fleet.named, fleet.mac_holder]
    found = [
        set(map(find, query.all(key))) for key, find in zip(INDEXED, finders, strict=True) if key in query
    ]
    if not found:
        return fleet.every(kind)
    hosts = [node for node in found[0].intersection(*found[1:]) if isinstance(node, kind)]
    return sorted(hosts, key=lambda host: host.number)


@route("GET", "machines/")
def list_machines(call: Call) -> list[Json]:
    filters = _read_filters(call.region, call.query, INDEXED)
    machines = _passing(select(call.region, call.query, Machine), filters)
    return [machine.json() for machine in machines if may_use(call, machine)]


@route("GET", "machines/", "power_parameters", admin=True)
def list_power_parameters(call: Call) -> Json:
    by_id = Fields(("id", value) for value in call.query.all("id"))
    return {machine.system_id: machine.power.parameters for machine in select(call.region, by_id, Machine)}


@route("GET", "devices/")
def list_devices(call: Call) -> list[Json]:
    domains, zones = call.query.all("domain"), call.query.all("zone")
    return [
        device.json()
        for device in select(call.region, call.query, Device)
        if may_use(call, device)
        and (not domains or device.domain.name in domains)
        and (not zones or device.zone.name in zones)
    ]


@route("POST", "machines/", "allocate")
def allocate(call: Call) -> Json:
    filters = _read_filters(call.region, call.form, ALLOCATION_OPTIONS)
    by_id = Fields(("id", value) for value in call.form.all("system_id"))
    ready = (
        machine
        for machine in select(call.region, by_id, Machine)
        if machine.status == Status.READY and machine.owner in (None, call.user)
    )
    machine = next(iter(_passing(ready, filters)), None)
    if machine is None:
        raise Refusal(409, _nothing_matches(filters))
    if not call.form.switch("dry_run"):
        lifecycle.allocate(machine, call.user, call.form.get("comment"))
    return machine.json() | {"constraints_by_type": {}}


def _facet(key: str) -> str:
    return key.removeprefix("not_").removeprefix("in_")


def _read_filters(region: Region, fields: Fields, others: Collection[str]) -> dict[str, list[str]]:
    errors = Errors(fields)
    filters = {key: values for key, values in fields.lists.items() if key not in others}
    for key, values in filters.items():
        facet = _facet(key)
        if facet == "tags":
            values = filters[key] = split_list(values)
        if key in MINIMUMS:
            if not values[-1].replace(".", "", 1).isdecimal():
                errors.add(key, "Enter a number.")
        elif facet not in FACETS:
            errors.add(key, "No such constraint.")
        elif facet == "status":
            for value in values:
                if value not in [status.name.lower() for status in Status]:
                    errors.add(key, not_a_choice(value))
        elif facet == "zone" and (unknown := [name for name in values if not region.zones.named(name)]):
            errors.add(key, f"No such zone(s): {', '.join(unknown)}.")
        elif facet == "pool" and (unknown := [name for name in values if not region.pools.named(name)]):
            errors.add(key, f"No such pool(s): {', '.join(unknown)}.")
        elif key == "tags" and (unknown := [name for name in values if not region.tags.named(name)]):
            errors.add(key, f"No such tag(s): {', '.join(map(repr, unknown))}.")
    errors.check()
    return filters


def _passing(machines: Iterable[Machine], filters: dict[str, list[str]]) -> list[Machine]:
    def passes(machine: Machine, key: str, values: list[str]) -> bool:
        if key in MINIMUMS:
            return bool(getattr(machine.hardware, MINIMUMS[key], 0) >= float(values[-1]))
        has = set(FACETS[_facet(key)](machine))
        if key == "tags":
            return has.issuperset(values)
        return has.isdisjoint(values) == key.startswith("not_")

    return [machine for machine in machines if all(passes(machine, *item) for item in filters.items())]


def _nothing_matches(filters: dict[str, list[str]]) -> str:
    if "system_id" in filters:
        return f"No machine with system ID {filters['system_id'][-1]} available."
    if not filters:
        return "No machine available."
    resolved = " ".join(
        f"{key}={float(values[-1]) if key in MINIMUMS else ','.join(values)}"
        for key, values in filters.items()
    )
    return f'No available machine matches constraints: {list(filters.items())} (resolved to "{resolved}")'
