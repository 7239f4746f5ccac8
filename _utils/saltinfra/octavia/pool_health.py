"""What the statuses of a pool's members mean, and how to wait for them."""

from collections.abc import Callable

from saltinfra.core.messages import some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj
from saltinfra.core.wait import Wait
from saltinfra.octavia.healthmonitors import HealthMonitors
from saltinfra.octavia.members import Members
from saltinfra.octavia.status import status_of

IDLE = "Octavia does not check a pool that no listener or L7 policy uses"
POLL_INTERVAL = 0.5
HEARTBEAT = 10  # seconds between an amphora's reports, by default


def detection_time(monitor: Obj) -> float:
    """How long a member that has just failed can still be reported as up."""
    return float((monitor["delay"] + monitor["timeout"]) * monitor["max_retries_down"] + HEARTBEAT)


class Health:
    """What the statuses of one pool's members mean."""

    def __init__(self, members: Members) -> None:
        assert members.owner and members.parent
        self._pool = members.above
        self._monitors = members.owner.below(members.parent, HealthMonitors)

    @computed_once
    def monitor(self) -> Obj | None:
        """The pool's monitor, unless it is disabled."""
        monitors = self._monitors.collection.live if self._pool.get("healthmonitor_id") else []
        return next((monitor for monitor in monitors if monitor["admin_state_up"]), None)

    @property
    def is_idle(self) -> bool:
        """Whether it has a monitor that never runs."""
        return self._pool.get("listeners") == [] and self.monitor is not None

    @property
    def detection_time(self) -> float:
        return detection_time(self.monitor) if self.monitor else 0

    def is_up(self, member: Obj) -> bool:
        """NO_MONITOR in a pool with a monitor means that the member has not been checked yet."""
        status = member["operating_status"]
        return bool(status == "ONLINE" or (status == "NO_MONITOR" and not self.monitor))

    def why_unhealthy(self, member: Obj) -> str | None:
        """Why the member is not known to serve; None if it is healthy."""
        if status_of(member) not in ("ACTIVE", "PENDING_UPDATE"):
            return f"in provisioning status {status_of(member)}"
        if not member["admin_state_up"]:
            return "disabled"
        if not member["weight"]:
            return "at weight 0"
        status = str(member["operating_status"])
        return None if self.is_up(member) else status.replace("NO_MONITOR", "not checked yet")

    def healthy(self, members: list[Obj]) -> list[str]:
        return [obj["name"] or obj["id"] for obj in members if not self._why_not_counted(obj)]

    def summary(self, members: list[Obj]) -> str:
        """For a message: how many are healthy, and why the others are not."""
        out = [f"`{m['name'] or m['id']}` is {why}" for m in members if (why := self._why_not_counted(m))]
        return f"{len(members) - len(out)} healthy" + (f" ({some(out)})" if out else "")

    def _why_not_counted(self, member: Obj) -> str | None:
        """A backup does not count: it takes traffic only when all the others are out."""
        return self.why_unhealthy(member) or ("a backup" if member.get("backup") else None)


def watch(
    members: Members,
    what: str,
    done: Callable[[list[Obj]], bool],
    status: Callable[[list[Obj]], object],
    timeout: float | None,
) -> Wait:
    """A wait on the pool's list of members."""
    return Wait(
        what,
        lambda keys: dict.fromkeys(keys, members.fresh()),
        members.url,
        done,
        status,
        timeout,
        shortest_interval=POLL_INTERVAL,
    )
