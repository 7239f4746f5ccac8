"""Take a member out of service and bring it back. What it had waits in tags, written in the same request."""

from dataclasses import replace
from datetime import datetime, timezone
from typing import Annotated, Any

from pydantic import Field

from saltinfra.core import clock
from saltinfra.core.bundles import changes_in, guarded, in_turn
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Bundle, Events, Failed, Obj, Resource, Step
from saltinfra.core.planning.compare import Desired
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import Edit
from saltinfra.core.values import Seconds
from saltinfra.core.wait import Pause
from saltinfra.octavia.drain_tag import (
    drain_tags,
    drained_by,
    drained_weight,
    is_disabled_by_drain,
    is_enabled_in_service,
    other_tags,
)
from saltinfra.octavia.health import Count, find_members
from saltinfra.octavia.members import Member, Members
from saltinfra.octavia.octavia_kind import repairing
from saltinfra.octavia.pool_health import IDLE, Health, watch
from saltinfra.octavia.providers import AMPHORA, OVN
from saltinfra.octavia.service import Octavia
from saltinfra.octavia.writers.member_batch import MemberWriter

Duration = Annotated[float, Field(ge=0, le=24 * 3600)]

NO_TAGS = "Neutron-LBaaS has no tags to keep a drained member's weight in; set its `weight`"
UNCHECKED_ON_OVN = (
    "takes traffic as soon as it is enabled, before any check, because the provider `ovn` ignores weights;"
    " if it does not come up, it is disabled again"
)


def _weight_in_service(member: Obj) -> int:
    """A weight that someone has set since the drain is newer than the tag's."""
    return member["weight"] or drained_weight(member) or 0


# These start from the member as it is now, so a repeated write keeps what another client changed.


def _drained(item: Item[Member], by: str | None, disables: bool) -> Obj:
    """A command never takes over another's drain, but an operator does, so that no command ends it."""
    member = item.obj
    owner = drained_by(member) if by and drained_weight(member) is not None else by
    disables = is_disabled_by_drain(member) or (disables and member["admin_state_up"])
    tags = [*other_tags(member.get("tags")), *drain_tags(_weight_in_service(member), owner, disables)]
    return repairing(item, {"weight": 0, "tags": tags} | ({"admin_state_up": False} if disables else {}))


def _enabled(item: Item[Member]) -> Obj:
    return repairing(item, {"admin_state_up": True}) if is_disabled_by_drain(item.obj) else {}


def _disabled_again(item: Item[Member]) -> Obj:
    return {"admin_state_up": False} if is_disabled_by_drain(item.obj) else {}


def _restored(item: Item[Member]) -> Obj:
    values = {"weight": _weight_in_service(item.obj), "tags": other_tags(item.obj.get("tags"))}
    return repairing(item, values | _enabled(item))


class _Restore:
    def __init__(self, members: Members, by: str | None) -> None:
        self.members, self.health, self.by = members, Health(members), by
        self.writer = self._writer(_restored)

    def _is_anothers(self, member: Obj) -> bool:
        return self.by is not None and drained_weight(member) is not None and drained_by(member) != self.by

    def _writer(self, desired: Desired) -> MemberWriter:
        return MemberWriter(self.members, lambda item: {} if self._is_anothers(item.obj) else desired(item))

    def plan_return(self, item: Item[Member], steady: float | None, timeout: float | None) -> Events:
        if self._is_anothers(item.obj):
            yield item.warning("stays drained, because someone else drained it")
            return
        why_unhealthy = self.health.why_unhealthy
        is_checked = is_enabled_in_service(item.obj) and not self.health.is_idle
        if not is_enabled_in_service(item.obj):
            yield item.warning("is disabled, so it takes no traffic and is not checked")
        elif not is_checked:
            yield item.warning(f"comes back unchecked: {IDLE}")
        elif self.members.provider == OVN and is_disabled_by_drain(item.obj):
            yield item.warning(UNCHECKED_ON_OVN)
        elif not _weight_in_service(item.obj):
            yield item.warning("has weight 0 even when not drained, so it takes no traffic")

        def restore() -> Events:
            if is_checked and drained_weight(item.obj) is not None:
                try:
                    yield from self._await_up(
                        item, self.health.detection_time if steady is None else steady, timeout
                    )
                except InfraError as error:
                    if not is_disabled_by_drain(item.obj):
                        raise
                    yield from self._give_up(item, error)
                    return
            yield from self.writer.read_again(item)
            yield from self.writer.converge(item)

        def await_healthy() -> Events:
            if is_checked and item.obj["weight"] and why_unhealthy(item.obj):
                yield watch(
                    self.members,
                    f"the member `{item.name}` to be healthy",
                    lambda held: not why_unhealthy(_among(held, item)),
                    lambda held: f"that it is {why_unhealthy(_among(held, item))}",
                    timeout,
                )

        # A disabled member is not checked, so it is enabled first, while its weight of 0 keeps traffic away.
        enable = self._writer(_enabled).converge(item) if is_checked else []
        enabled = replace(item, live=item.obj | {"admin_state_up": True}) if enable else item
        forecast = changes_in(self.writer.converge(enabled))
        yield in_turn([*enable, Step(item.path, forecast, then=restore), Step(item.path, then=await_healthy)])

    def _give_up(self, item: Item[Member], error: InfraError) -> Events:
        """Left enabled, the member would get the traffic that only disabling it keeps away."""
        yield Failed(item.path, error)
        writer = self._writer(_disabled_again)
        yield from writer.read_again(item)
        yield Bundle(writer.converge(item), is_repair=True)

    def _passes_checks(self, member: Obj) -> bool:
        """At weight 0 an amphora calls that DRAINING. Its ONLINE may date from before it was disabled."""
        if member["operating_status"] == "DRAINING":
            return True
        may_be_stale = is_disabled_by_drain(member) and not member["weight"] and self.health.monitor
        return self.health.is_up(member) and not (may_be_stale and self.members.provider in AMPHORA)

    def _await_up(self, item: Item[Member], steady: float, timeout: float | None) -> Events:
        since: float | None = None

        def is_steady(held: list[Obj]) -> bool:
            nonlocal since
            if not self._passes_checks(_among(held, item)):
                since = None
            elif since is None:
                since = clock.now()
            return since is not None and clock.now() - since >= steady

        wait = watch(
            self.members,
            f"the member `{item.name}`, which stays drained, to be up"
            + (f" for {steady:g} s" if steady else ""),
            is_steady,
            lambda held: _among(held, item)["operating_status"],
            steady + (timeout or self.members.service.declared.wait_timeout),
        )
        wait.timeout_name = "timeout" if timeout else "wait_timeout"
        yield wait


class _Drain(MemberWriter):
    """A writer that leaves `min_healthy` members in service, also when it has to plan again."""

    def __init__(self, members: Members, min_healthy: int, by: str | None) -> None:
        super().__init__(members, lambda item: _drained(item, by, members.drains_by_disabling))
        self.health, self.min_healthy = Health(members), min_healthy

    def steps(self, edit: Edit) -> Events:
        if shortage := self._shortage(edit.item):
            raise InfraError(f"not drained: that would leave {shortage}")
        return super().steps(edit)

    def settle(self, edit: Edit) -> Events:
        """Two drains can pass the check at once. One that then finds too few left undoes itself."""
        yield from super().settle(edit)
        if "weight" in edit.difference.values and (shortage := self._shortage(edit.item)):

            def refuse() -> Events:
                raise InfraError(f"the drain was undone: the pool changed meanwhile, which left {shortage}")

            undo = MemberWriter(self.kind, _restored).converge(edit.item)
            yield in_turn([Bundle(undo, is_repair=True), Step(edit.item.path, then=refuse)])

    def plan_drain(self, item: Item[Member], grace: float) -> Events:
        writes = self.converge(item)

        def verify() -> Events:
            self.kind.reread(item)
            if item.live is None:
                raise InfraError(f"the member `{item.name}` was deleted meanwhile")
            if item.live["weight"] or drained_weight(item.live) is None:
                raise InfraError(
                    "not drained: another client changed its weight or tags during the grace time"
                )
            if item.live["admin_state_up"] and self.kind.drains_by_disabling:
                raise InfraError("not drained: another client enabled it during the grace time")
            yield from ()

        what = f"the connections of the member `{item.name}` to end"

        def rest() -> Events:
            if writes:
                yield Pause(grace, what)
                return
            # An earlier run may have been interrupted, before the provider or the grace time had finished.
            yield from self.service.statuses.active(self.kind.balancer.obj)
            self.kind.reread(item)
            if again := self.converge(item):
                yield in_turn([*again, Step(item.path, then=lambda: iter([Pause(grace, what)]))])
            else:
                yield Pause(max(0, grace - _age(item.obj)), what)

        yield in_turn([*writes, Step(item.path, then=rest), Step(item.path, then=verify)])

    def _shortage(self, item: Item[Member]) -> str | None:
        others = [obj for obj in self.kind.listing() if obj["id"] != item.obj["id"]]
        is_short = len(self.health.healthy(others)) < self.min_healthy and not self.health.is_idle
        return f"{self.health.summary(others)}, and `min_healthy` is {self.min_healthy}" if is_short else None


def _among(members: list[Obj], item: Item[Member]) -> Obj:
    for obj in members:
        if obj["id"] == item.obj["id"]:
            return obj
    raise InfraError(f"the member `{item.name}` was deleted meanwhile")


def _age(member: Obj) -> float:
    """Seconds since it was last written. Octavia's times are in UTC, without saying so."""
    written = datetime.fromisoformat(member["updated_at"] or member["created_at"])
    return max(0, (datetime.now(timezone.utc) - written.replace(tzinfo=timezone.utc)).total_seconds())


def _require_drainable(members: Members) -> None:
    if not members.client.is_octavia:
        raise InfraError(NO_TAGS)
    members.service.statuses.refuse_error(members.balancer.obj)


def plan_drain(
    members: Members, item: Item[Member], min_healthy: int, grace: float, by: str | None
) -> Events:
    """`by` names the command that drains, which `drained_by` then reads from the member."""
    _require_drainable(members)
    yield from _Drain(members, min_healthy, by).plan_drain(item, grace)


def plan_restore(
    members: Members, item: Item[Member], steady: float | None, timeout: float | None, by: str | None
) -> Events:
    """With `by`, only a drain of that command is ended. An operator may end any."""
    _require_drainable(members)
    yield from _Restore(members, by).plan_return(item, steady, timeout)


def _find(service: Octavia, name: str, pool: str, loadbalancer: str | None) -> tuple[Members, Item[Any]]:
    if not service.client.is_octavia:
        raise InfraError(NO_TAGS)
    members = find_members(service, pool, loadbalancer)[1]
    return members, members.collection.find(name)


def drain(
    service: Octavia, name: str, pool: str, loadbalancer: str | None, min_healthy: Count, grace: Duration
) -> Events:
    members, item = _find(service, name, pool, loadbalancer)
    yield Resource(item.path, members.noun)
    yield from guarded(item.path, plan_drain(members, item, min_healthy, grace, by=None))


def restore(
    service: Octavia,
    name: str,
    pool: str,
    loadbalancer: str | None,
    steady: Duration | None,
    timeout: Seconds | None,
) -> Events:
    members, item = _find(service, name, pool, loadbalancer)
    yield Resource(item.path, members.noun)
    yield from guarded(item.path, plan_restore(members, item, steady, timeout, by=None))
