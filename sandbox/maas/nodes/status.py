"""A machine's statuses, and which of them allow what."""

from enum import IntEnum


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
    FAILED_RELEASING = 13
    DISK_ERASING = 14
    FAILED_DISK_ERASING = 15
    RESCUE_MODE = 16
    ENTERING_RESCUE_MODE = 17
    FAILED_ENTERING_RESCUE_MODE = 18
    EXITING_RESCUE_MODE = 19
    FAILED_EXITING_RESCUE_MODE = 20
    TESTING = 21
    FAILED_TESTING = 22

    @property
    def label(self) -> str:
        return _ODD_LABELS.get(self) or self.name.replace("_", " ").capitalize()

    @classmethod
    def named(cls, name: "str | int") -> "Status":
        """From its number, its label ("Releasing failed") or its name in a filter ("failed_releasing")."""
        for status in cls:
            if str(name).lower() in (str(status.value), status.label.lower(), status.name.lower()):
                return status
        raise ValueError(f"{name!r} is not a machine status")


_ODD_LABELS = {
    Status.FAILED_RELEASING: "Releasing failed",
    Status.FAILED_ENTERING_RESCUE_MODE: "Failed to enter rescue mode",
    Status.FAILED_EXITING_RESCUE_MODE: "Failed to exit rescue mode",
}

# Each status that ends by itself, and what it becomes when that goes wrong.
FAILURES = {
    Status.COMMISSIONING: Status.FAILED_COMMISSIONING,
    Status.TESTING: Status.FAILED_TESTING,
    Status.DEPLOYING: Status.FAILED_DEPLOYMENT,
    Status.RELEASING: Status.FAILED_RELEASING,
    Status.DISK_ERASING: Status.FAILED_DISK_ERASING,
    Status.ENTERING_RESCUE_MODE: Status.FAILED_ENTERING_RESCUE_MODE,
    Status.EXITING_RESCUE_MODE: Status.FAILED_EXITING_RESCUE_MODE,
}
RESCUE = {status for status in Status if "RESCUE" in status.name}
INSTALLED = {Status.DEPLOYING, Status.DEPLOYED, Status.FAILED_DEPLOYMENT}
LEAVING = {Status.RELEASING, Status.FAILED_RELEASING, Status.DISK_ERASING, Status.FAILED_DISK_ERASING}
# In these the API shows the owner's copies of the filesystems.
HELD = {Status.ALLOCATED, Status.TESTING, Status.FAILED_TESTING} | INSTALLED | LEAVING | RESCUE

CAN_COMMISSION = {Status.NEW, Status.FAILED_COMMISSIONING, Status.READY, Status.BROKEN}
CAN_CHANGE_INTERFACES = {Status.NEW, Status.READY, Status.FAILED_TESTING, Status.ALLOCATED, Status.BROKEN}
CAN_RELEASE = INSTALLED | {
    Status.ALLOCATED,
    Status.RESERVED,
    Status.BROKEN,
    Status.FAILED_DISK_ERASING,
    Status.FAILED_RELEASING,
}
CAN_EXIT_RESCUE = RESCUE - {Status.EXITING_RESCUE_MODE}
CAN_ENTER_RESCUE = (
    set(Status)
    - set(FAILURES)
    - {Status.RESCUE_MODE, Status.FAILED_EXITING_RESCUE_MODE, Status.FAILED_RELEASING}
)
