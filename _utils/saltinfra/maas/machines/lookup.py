"""Finds machines without listing them all."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any
from urllib.parse import quote

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import segment
from saltinfra.core.plan import Obj
from saltinfra.maas.machines.spec import Machine, hostname_in
from saltinfra.maas.session import MaasSession

# nginx takes a request line of 8 kB, and MAAS needs about 5 s to list 100 machines.
LONGEST_QUERY, LARGEST_BATCH = 6000, 100


def in_batches(maas: MaasSession, key: str, values: Iterable[str], get: Callable[..., Any]) -> list[Any]:
    """The answers to `get(key=[...])`, for as few requests as hold all the values."""
    batches: list[list[str]] = []
    room = 0
    for value in dict.fromkeys(values):
        length = len(f"&{key}={quote(value, safe='')}")
        if length > room or len(batches[-1]) == LARGEST_BATCH:
            batches.append([])
            room = LONGEST_QUERY
        batches[-1].append(value)
        room -= length
    return maas.each(lambda batch: get(**{key: batch}), batches)


def machines_by(maas: MaasSession, key: str, values: Iterable[str]) -> list[Obj]:
    """The machines whose `key` (hostname, id or mac_address) has one of the values."""
    return [machine for batch in in_batches(maas, key, values, maas.client.machines) for machine in batch]


def declared_machines(maas: MaasSession, entries: Mapping[str, Machine]) -> list[Obj]:
    """The machines that the entries may mean: by hostname, then by the ids and MACs not yet seen."""
    found = machines_by(maas, "hostname", map(hostname_in, entries))
    known = {machine["system_id"] for machine in found}
    found += machines_by(maas, "id", (e.id for e in entries.values() if e.id and e.id not in known))
    seen = {mac for machine in found for mac in macs_of(machine)}
    macs = (mac for entry in entries.values() if not entry.absent for mac in entry.pxe_interface_mac)
    found += machines_by(maas, "mac_address", (mac for mac in macs if mac not in seen))
    return list({machine["system_id"]: machine for machine in found}.values())


def is_called(machine: Obj, name: str) -> bool:
    """Whether `name` is the machine's hostname, alone or with its domain."""
    hostname, _, domain = name.partition(".")
    domains = ("", machine["domain"]["name"].lower())
    return hostname == machine["hostname"] and domain.lower().removesuffix(".") in domains


def find_machine(maas: MaasSession, name: str) -> Obj:
    """The machine as it is now, with all of its fields."""
    found: list[Obj] = maas.client.get("machines/", hostname=name.partition(".")[0])
    if machine := next((machine for machine in found if is_called(machine, name)), None):
        return machine
    raise InfraError(f"there is no machine `{name}`", Failure.MISSING)


def read_machine(maas: MaasSession, system_id: str) -> Obj:
    machine: Obj = maas.client.get(f"machines/{segment(system_id)}/")
    return machine


def macs_of(machine: Obj) -> list[str]:
    return [nic["mac_address"] for nic in machine["interface_set"] if nic["type"] == "physical"]
