"""A machine's statuses, and what each allows."""

from enum import IntEnum

from saltinfra.core.messages import did_you_mean
from saltinfra.core.plan import Obj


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


def condition(machine: Obj) -> str:
    """The machine's status and, where that is a failure, MAAS's own reason."""
    if machine["status"] not in FAILED | {Status.BROKEN}:
        return str(machine["status_name"])
    # MAAS never clears `error_description`, and a failed script does not set it.
    by_script = machine["status"] in (Status.FAILED_COMMISSIONING, Status.FAILED_TESTING)
    latest, error = (
        machine["status_message"] or "",
        "" if by_script else machine.get("error_description") or "",
    )
    reasons = [
        "" if latest == machine["status_name"] else latest,
        "" if error in latest else f"last error: {error}",
    ]
    reason = "; ".join(filter(None, reasons))
    return f"{machine['status_name']} ({reason})" if reason else str(machine["status_name"])
