"""Take a member out of service and bring it back. Its weight waits in a tag, written in the same request."""

from datetime import datetime, timezone
from typing import Annotated, Any

from pydantic import Field

from saltinfra.core import clock
from saltinfra.core.bundles import changes_in, guarded, in_turn
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Events, Obj, Resource, Step
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import Edit
from saltinfra.core.values import Seconds
from saltinfra.core.wait import Pause
from saltinfra.octavia.drain_tag import DRAINED, drained_weight
from saltinfra.octavia.health import Count, find_members
from saltinfra.octavia.members import Member, Members
from saltinfra.octavia.octavia_kind import repairing
from saltinfra.octavia.pool_health import IDLE, Health, watch
from saltinfra.octavia.providers import OVN
from saltinfra.octavia.service import Octavia
from saltinfra.octavia.writers.member_batch import MemberWriter

Duration = Annotated[float, Field(ge=0, le=24 * 3600)]


def _weight_in_service(member: Obj) -> int:
    """A weight that someone has set since the drain is newer than the tag's."""
    return member["weight"] or drained_weight(member) or 0


def _other_tags(member: Obj) -> list[str]:
    return [tag for tag in member.get("tags") or () if not tag.startswith(DRAINED)]


# These two start from the member as it is now, so a repeated write keeps what another client changed.


def _drained(item: Item[Member]) -> Obj:
    tag = f"{DRAINED}{_weight_in_service(item.obj)}"
    return repairing(item, {"weight": 0, "tags": [*_other_tags(item.obj), tag]})


def _restored(item: Item[Member]) -> Obj:
    return repairing(item, {"weight": _weight_in_service(item.obj), "tags": _other_tags(item.obj)})


class _Restore:
    def __init__(self, members: Members) -> None:
        self.members, self.health, self.writer = members, Health(members), MemberWriter(members, _restored)

    def plan_return(self, item: Item[Member], steady: float | None, timeout: float | None) -> Events:
        why_unhealthy = self.health.why_unhealthy
        is_checked = item.obj["admin_state_up"] and not self.health.is_idle
        if not item.obj["admin_state_up"]:
            yield item.warning("is disabled, so it takes no traffic and is not checked")
        elif not is_checked:
            yield item.warning(f"comes back unchecked: {IDLE}")
        elif not _weight_in_service(item.obj):
            yield item.warning("has weight 0 even when not drained, so it takes no traffic")

        def restore() -> Events:
            if is_checked and drained_weight(item.obj) is not None:
                yield from self._await_up(
                    item, self.health.detection_time if steady is None else steady, timeout
                )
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

        forecast = changes_in(self.writer.converge(item))
        yield in_turn([Step(item.path, forecast, then=restore), Step(item.path, then=await_healthy)])

    def _await_up(self, item: Item[Member], steady: float, timeout: float | None) -> Events:
        since: float | None = None

        def is_steady(held: list[Obj]) -> bool:
            nonlocal since
            member = _among(held, item)
            # At weight 0, a member that passes its checks is DRAINING.
            if not (self.health.is_up(member) or member["operating_status"] == "DRAINING"):
                since = None
            elif since is None:
                since = clock.now()
            return since is not None and clock.now() - since >= steady

        yield watch(
            self.members,
            f"the member `{item.name}`, which stays drained, to be up"
            + (f" for {steady:g} s" if steady else ""),
            is_steady,
            lambda held: _among(held, item)["operating_status"],
            steady + (timeout or self.members.service.declared.wait_timeout),
        )


class _Drain(MemberWriter):
    """A writer that leaves `min_healthy` members in service, also when it has to plan again."""

    def __init__(self, members: Members, min_healthy: int) -> None:
        super().__init__(members, _drained)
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
            yield in_turn([*undo, Step(edit.item.path, then=refuse)])

    def plan_drain(self, item: Item[Member], grace: float) -> Events:
        if self.kind.provider == OVN:
            raise InfraError(
                "not drained: the provider `ovn` ignores weights, so the member would keep its traffic;"
                " set its `admin_state_up` to false"
            )
        if self.kind.above.get("session_persistence"):
            yield item.warning("keeps the clients that session persistence has tied to it")
        writes = self.converge(item)

        def verify() -> Events:
            self.kind.reread(item)
            if item.live is None:
                raise InfraError(f"the member `{item.name}` was deleted meanwhile")
            if item.live["weight"] or drained_weight(item.live) is None:
                raise InfraError(
                    "not drained: another client changed its weight or tags during the grace time"
                )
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


def _find(service: Octavia, name: str, pool: str, loadbalancer: str | None) -> tuple[Members, Item[Any]]:
    if not service.client.is_octavia:
        raise InfraError("Neutron-LBaaS has no tags to keep a drained member's weight in; set its `weight`")
    members = find_members(service, pool, loadbalancer)[1]
    service.statuses.refuse_error(members.balancer.obj)
    return members, members.collection.find(name)


def drain(
    service: Octavia, name: str, pool: str, loadbalancer: str | None, min_healthy: Count, grace: Duration
) -> Events:
    members, item = _find(service, name, pool, loadbalancer)
    yield Resource(item.path, members.noun)
    yield from guarded(item.path, _Drain(members, min_healthy).plan_drain(item, grace))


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
    yield from guarded(item.path, _Restore(members).plan_return(item, steady, timeout))
