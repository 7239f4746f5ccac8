"""Finds machines without listing them all."""

from typing import TYPE_CHECKING

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import segment
from saltinfra.core.plan import Obj

if TYPE_CHECKING:
    from saltinfra.maas.service import Maas

HOLD_TAG = "salt-hold"


def find_machine(maas: "Maas", hostname: str) -> Obj:
    """The machine as it is now."""
    found: list[Obj] = maas.client.get("machines/", hostname=hostname)
    if not found:
        raise InfraError(f"there is no machine `{hostname}`", Failure.MISSING)
    return found[0]


def read_machine(maas: "Maas", system_id: str) -> Obj:
    machine: Obj = maas.client.get(f"machines/{segment(system_id)}/")
    return machine


def hold_on(machine: Obj) -> str | None:
    """Why the machine gets no write, if that is so."""
    if machine["locked"]:
        return "it is locked"
    return f"it is tagged `{HOLD_TAG}`" if HOLD_TAG in machine["tag_names"] else None
