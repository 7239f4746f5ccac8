"""What keeps a machine from being changed: a lock, the hold tag, or its status."""

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.maas.machines.status import is_idle

HOLD_TAG = "salt-hold"
REBUILDING_TAG_PREFIX = "salt-rebuilding-"  # the system id follows; see interfaces/saved_settings.py


def hold_on(machine: Obj) -> str | None:
    """Why nothing at all may be written to the machine, or None."""
    if machine["locked"]:
        return "it is locked"
    return f"it is tagged `{HOLD_TAG}`" if HOLD_TAG in machine["tag_names"] else None


def why_in_use(machine: Obj) -> str | None:
    """Why the machine may not be pruned, replaced or renamed, or None."""
    return hold_on(machine) or (None if is_idle(machine) else f"it is {machine['status_name']}")


def why_left_alone(machine: Obj) -> str | None:
    """Why a function or state for one interface or disk may not write to the machine, or None."""
    status = machine["status_name"]
    return hold_on(machine) or (None if status == "Ready" else f"it is {status}, not Ready")


def check_not_half_rebuilt(machine: Obj) -> None:
    """A machine is not deployed while one of its interfaces is deleted and not yet created again."""
    if (tag := REBUILDING_TAG_PREFIX + machine["system_id"]) in machine["tag_names"]:
        raise InfraError(
            f"not deployed, because a run stopped while it was rebuilding an interface, whose settings are in"
            f" the tag `{tag}`; apply the machine's `interfaces`, or delete the tag to do without them"
        )
