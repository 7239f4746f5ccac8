"""Finds machines without listing them all."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import segment
from saltinfra.core.plan import Obj

if TYPE_CHECKING:
    from saltinfra.maas.service import Maas

HOLD_TAG = "salt-hold"
KEPT_TAG_PREFIX = "salt-rebuilding-"  # and the system id; see interfaces/kept.py
# nginx takes a request line of 8 kB, and MAAS needs about 5 s to list 100 machines.
LONGEST_QUERY, LARGEST_BATCH = 6000, 100


def in_batches(maas: "Maas", key: str, values: Iterable[str], **query: str) -> list[Any]:
    """MAAS's answers to `machines/?key=...&key=...`, for as few requests as hold all the values."""
    batches: list[list[str]] = []
    room = 0
    for value in dict.fromkeys(values):
        length = len(f"&{key}={quote(value, safe='')}")
        if length > room or len(batches[-1]) == LARGEST_BATCH:
            batches.append([])
            room = LONGEST_QUERY
        batches[-1].append(value)
        room -= length
    return maas.each(lambda batch: maas.client.get("machines/", **query, **{key: batch}), batches)


def machines_by(maas: "Maas", key: str, values: Iterable[str]) -> list[Obj]:
    """`key` is hostname, id or mac_address."""
    return [machine for batch in in_batches(maas, key, values) for machine in batch]


def is_called(machine: Obj, name: str) -> bool:
    """By its hostname, alone or with its domain."""
    hostname, _, domain = name.partition(".")
    domains = ("", machine["domain"]["name"].lower())
    return hostname == machine["hostname"] and domain.lower().removesuffix(".") in domains


def find_machine(maas: "Maas", name: str) -> Obj:
    """The machine as it is now."""
    found: list[Obj] = maas.client.get("machines/", hostname=name.partition(".")[0])
    if machine := next((machine for machine in found if is_called(machine, name)), None):
        return machine
    raise InfraError(f"there is no machine `{name}`", Failure.MISSING)


def read_machine(maas: "Maas", system_id: str) -> Obj:
    machine: Obj = maas.client.get(f"machines/{segment(system_id)}/")
    return machine


def hold_on(machine: Obj) -> str | None:
    """Why the machine gets no write, if that is so."""
    if machine["locked"]:
        return "it is locked"
    return f"it is tagged `{HOLD_TAG}`" if HOLD_TAG in machine["tag_names"] else None


def check_not_half_rebuilt(machine: Obj) -> None:
    """Before a deployment."""
    if (tag := KEPT_TAG_PREFIX + machine["system_id"]) in machine["tag_names"]:
        raise InfraError(
            f"not deployed, because a run stopped while it was rebuilding an interface, whose settings are in"
            f" the tag `{tag}`; apply the machine's `interfaces`, or delete the tag to do without them"
        )


def why_left_alone(machine: Obj) -> str | None:
    """Why a function or state for one interface or device may not write, if that is so."""
    status = machine["status_name"]
    return hold_on(machine) or (None if status == "Ready" else f"it is {status}, not Ready")


def macs_of(machine: Obj) -> list[str]:
    return [nic["mac_address"] for nic in machine["interface_set"] if nic["type"] == "physical"]
