"""A machine's statuses, and what keeps it from being changed: its status, a lock, or the hold tag."""

from enum import IntEnum

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean
from saltinfra.core.plan import Obj
from saltinfra.core.sources import GROUP_TAG_PREFIX
from saltinfra.core.wait import Counted

HOLD_TAG = "salt-hold"
OUR_ANNOTATIONS = "salt-"  # how the keys of our workload annotations start
REVISION = "salt-revision"
REINSTALLED = "salt-reinstalled"  # the annotation with the digest of the declaration that it was wiped for
REINSTALL_LABEL = "salt-reinstall-label"  # the annotation with the `again` that it was wiped for
REINSTALLING_TAG = "salt-reinstalling"
BEING_REINSTALLED = "it is being reinstalled, which `infra.reinstall` finishes"
REBUILDING_TAG_PREFIX = "salt-rebuilding-"  # the system id follows; see interfaces/saved_settings.py


class Status(IntEnum):
    NEW = 0
    COMMISSIONING = 1
    FAILED_COMMISSIONING = 2
    MISSING = 3
    READY = 4
    RESERVED = 5
    DEPLOYED = 6
    RETIRED = 7
    BROKEN = 8
    DEPLOYING = 9
    ALLOCATED = 10
    FAILED_DEPLOYMENT = 11
    RELEASING = 12
    RELEASING_FAILED = 13
    DISK_ERASING = 14
    FAILED_DISK_ERASING = 15
    RESCUE_MODE = 16
    ENTERING_RESCUE_MODE = 17
    FAILED_TO_ENTER_RESCUE_MODE = 18
    EXITING_RESCUE_MODE = 19
    FAILED_TO_EXIT_RESCUE_MODE = 20
    TESTING = 21
    FAILED_TESTING = 22

    @property
    def label(self) -> str:
        """The status as MAAS shows it."""
        return self.name.replace("_", " ").capitalize()

    @classmethod
    def named(cls, text: object) -> "Status":
        name = "_".join(str(text).upper().replace("-", " ").split())
        if name not in cls.__members__:
            raise ValueError(f"`{text}` is not a status{did_you_mean(text, (s.label for s in cls))}")
        return cls[name]


FAILED = frozenset(status for status in Status if "FAILED" in status.name)
RESCUE = frozenset(status for status in Status if "RESCUE" in status.name)
UNCOMMISSIONED = frozenset({Status.NEW, Status.COMMISSIONING, Status.FAILED_COMMISSIONING})
# These may be wiped or deleted without `force`.
IDLE = frozenset({Status.NEW, Status.READY, Status.FAILED_COMMISSIONING, Status.FAILED_TESTING})
INSTALLED = frozenset({Status.DEPLOYING, Status.DEPLOYED})
RELEASING = (Status.RELEASING, Status.DISK_ERASING)
RELEASABLE = INSTALLED | {
    Status.ALLOCATED,
    Status.RESERVED,
    Status.BROKEN,
    Status.FAILED_DEPLOYMENT,
    Status.RELEASING_FAILED,
    Status.FAILED_DISK_ERASING,
}


def is_idle(machine: Obj) -> bool:
    """Whether it holds no system. A deployed machine that fails a hardware test still has its series."""
    is_installed = machine["status"] == Status.FAILED_TESTING and machine["distro_series"]
    return machine["status"] in IDLE and not is_installed


BY_STATUS = Counted("machine", lambda _, machine: str(machine["status_name"]) if machine else "deleted")


def condition(machine: Obj) -> str:
    """The machine's status and, where that is a failure, MAAS's own reason."""
    if machine["status"] not in FAILED | {Status.BROKEN}:
        return str(machine["status_name"])
    # MAAS never clears `error_description`, and a failed script does not set it.
    by_script = machine["status"] in (Status.FAILED_COMMISSIONING, Status.FAILED_TESTING)
    latest = machine["status_message"] or ""
    error = "" if by_script else machine.get("error_description") or ""
    reasons = [
        "" if latest == machine["status_name"] else latest,
        "" if error in latest else f"last error: {error}",
    ]
    reason = "; ".join(filter(None, reasons))
    return f"{machine['status_name']} ({reason})" if reason else str(machine["status_name"])


def revision_of(machine: Obj) -> str | None:
    """The `revision` that was recorded when its deployment started."""
    revision: str | None = machine["workload_annotations"].get(REVISION)
    return revision


def hold_on(machine: Obj) -> str | None:
    """Why nothing at all may be written to the machine, or None."""
    if machine["locked"]:
        return "it is locked"
    return f"it is tagged `{HOLD_TAG}`" if HOLD_TAG in machine["tag_names"] else None


def is_reinstalling(machine: Obj) -> bool:
    return REINSTALLING_TAG in machine["tag_names"]


def group_tags(machine: Obj) -> list[str]:
    """The tags of the machine groups that it is in, sorted."""
    return sorted(tag for tag in machine["tag_names"] if tag.startswith(GROUP_TAG_PREFIX))


def why_in_use(machine: Obj) -> str | None:
    """Why the machine may not be pruned, replaced or renamed, or None."""
    if is_reinstalling(machine) and not hold_on(machine):
        return BEING_REINSTALLED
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
