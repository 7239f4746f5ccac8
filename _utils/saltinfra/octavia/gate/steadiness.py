"""The wait itself: enough members have been up, without a break, for long enough."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from saltinfra.core import clock
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Events, Obj
from saltinfra.core.planning.item import Item
from saltinfra.octavia.drain_tag import drained_weight
from saltinfra.octavia.members import Members
from saltinfra.octavia.pool_health import IDLE, watch
from saltinfra.octavia.status import status_of

UP = ("ONLINE", "DRAINING")  # at weight 0, a member that passes its checks is DRAINING


class Steadiness:
    def __init__(self, members: Members, wanted: int, seconds: Mapping[Item[Any], float]) -> None:
        """`seconds` has the members that count, and how long each has to be up."""
        self._members, self._wanted, self._seconds = members, wanted, seconds
        self._up_since: dict[Item[Any], float] = {}
        self._lacks: dict[Item[Any], str] = {}  # why each of the others is not steady

    def wait(self, what: str, patience: float) -> Events:
        members = self._members
        timeout = max(self._seconds.values(), default=0) + patience
        try:
            polling = watch(members, what, self._is_enough, self._summary, timeout)
            # Statuses change only with a heartbeat.
            yield replace(polling, shortest_interval=2, timeout_name="healthy_timeout")
        except InfraError as error:
            raise InfraError(f"traffic stays where it was: {error}", code=error.code) from error
        assert members.owner and members.parent
        if not members.client.get(members.owner.url_of(members.above))["listeners"]:
            raise InfraError(f"traffic stays where it was: the pool went out of use meanwhile, and {IDLE}")
        for item, why in self._lacks.items():
            if item not in self._up_since:
                yield item.warning(f"is {why}; the pool has `min_healthy` members without it")

    def _is_enough(self, held: list[Obj]) -> bool:
        by_id, now = {obj["id"]: obj for obj in held}, clock.now()
        self._lacks = {}
        for item, seconds in self._seconds.items():
            if why := _why_down(by_id.get(item.obj["id"])):
                self._up_since.pop(item, None)
                self._lacks[item] = why
            elif now - self._up_since.setdefault(item, now) < seconds:
                self._lacks[item] = f"not yet up for {seconds:g} s"
        return len(self._seconds) - len(self._lacks) >= self._wanted

    def _summary(self, _: list[Obj]) -> str:
        others = some(f"`{item.name}` is {why}" for item, why in self._lacks.items())
        return f"{len(self._seconds) - len(self._lacks)} healthy ({others})"


def _why_down(member: Obj | None) -> str | None:
    if member is None:
        return "deleted"
    if status_of(member) == "ERROR":
        return "in provisioning status ERROR"
    if drained_weight(member) is not None:
        return "drained"
    if not member["admin_state_up"]:
        return "disabled"
    status = str(member["operating_status"])
    return None if status in UP else status.replace("NO_MONITOR", "not checked yet")
