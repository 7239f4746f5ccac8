"""Take a member out of service and bring it back. Its weight waits in a tag, written in the same request."""

from datetime import datetime, timezone
from functools import cached_property
from typing import Annotated, Any, TypeVar

from pydantic import Field

from saltinfra.core import clock
from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item, Kind
from saltinfra.core.plan import Events, Note, Obj, Resource, Step, guarded, in_order
from saltinfra.core.values import Seconds
from saltinfra.core.wait import Pause
from saltinfra.octavia.drain_tag import DRAINED, drained_weight
from saltinfra.octavia.health import IDLE, Count, Health, find_pool, watch
from saltinfra.octavia.members import Member, Members
from saltinfra.octavia.providers import OVN
from saltinfra.octavia.service import Octavia

Duration = Annotated[float, Field(ge=0, le=24 * 3600)]

HEARTBEAT = 10  # seconds between an amphora's reports, by default


def _weight_in_service(member: Obj) -> int:
    """A weight that someone has set since the drain is newer than the tag's."""
    return member["weight"] or drained_weight(member) or 0


def _other_tags(member: Obj) -> list[str]:
    return [tag for tag in member.get("tags") or () if not tag.startswith(DRAINED)]


class _Reweighing(Members):
    """Works the weight and the tags out from what the member holds, so a repeat loses nobody's change."""

    @cached_property
    def health(self) -> Health:
        return Health(self)

    def compared(self, obj: Obj, wanted: Obj) -> tuple[Obj, Obj]:
        return Kind.compared(self, obj, wanted)  # without the protection that the tag gives from the pillar

    def catch_up(self, item: Item[Member]) -> Events:
        yield from self.service.statuses.active(self.balancer.obj)
        self.reread(item)


class _Restore(_Reweighing):
    def desired(self, item: Item[Member]) -> Obj:
        return {"weight": _weight_in_service(item.obj), "tags": _other_tags(item.obj)}

    def plan_return(self, item: Item[Member], steady: float | None, timeout: float | None) -> Events:
        ailment = self.health.ailment
        is_checked = item.obj["admin_state_up"] and not self.health.is_idle
        if not item.obj["admin_state_up"]:
            yield Note("warnings", item.path, "is disabled, so it takes no traffic and is not checked")
        elif not is_checked:
            yield Note("warnings", item.path, f"comes back unchecked: {IDLE}")
        elif not _weight_in_service(item.obj):
            yield Note("warnings", item.path, "has weight 0 even when not drained, so it takes no traffic")

        def restore() -> Events:
            if is_checked and drained_weight(item.obj) is not None:
                yield from self._await_up(item, self._blind_time() if steady is None else steady, timeout)
            yield from self.replan(item)

        def await_healthy() -> Events:
            if is_checked and item.obj["weight"] and ailment(item.obj):
                yield watch(
                    self,
                    f"the member `{item.name}` to be healthy",
                    lambda held: not ailment(_among(held, item)),
                    lambda held: f"that it is {ailment(_among(held, item))}",
                    timeout,
                )

        forecast = [change for step in self.steps(item) if isinstance(step, Step) for change in step.changes]
        yield from in_order([Step(item.path, forecast, then=restore), Step(item.path, then=await_healthy)])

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
            self,
            f"the member `{item.name}`, which stays drained, to be up"
            + (f" for {steady:g} s" if steady else ""),
            is_steady,
            lambda held: _among(held, item)["operating_status"],
            steady + (timeout or self.service.declared.wait_timeout),
        )

    def _blind_time(self) -> float:
        """How long a member that has just failed can still be reported as up."""
        if monitor := self.health.monitor:
            return float((monitor["delay"] + monitor["timeout"]) * monitor["max_retries_down"] + HEARTBEAT)
        return 0


class _Drain(_Reweighing):
    min_healthy = 0

    def desired(self, item: Item[Member]) -> Obj:
        return {"weight": 0, "tags": [*_other_tags(item.obj), f"{DRAINED}{_weight_in_service(item.obj)}"]}

    def check(self, item: Item[Member], change: Difference) -> None:
        super().check(item, change)
        if shortage := self._shortage(item):
            raise InfraError(f"not drained: that would leave {shortage}")

    def settle(self, item: Item[Member], change: Difference) -> Events:
        """Two drains can pass the check at once. Whichever then finds too few left steps back."""
        yield from super().settle(item, change)
        if "weight" in change.values and (shortage := self._shortage(item)):
            assert self.owner and self.parent

            def refuse() -> Events:
                raise InfraError(f"the drain was undone: the pool changed meanwhile, which left {shortage}")

            undo = self.owner.below(self.parent, _Restore).steps(item)
            yield from in_order([*undo, Step(item.path, then=refuse)])

    def plan_drain(self, item: Item[Member], grace: float) -> Events:
        if self.provider == OVN:
            raise InfraError(
                "not drained: the provider `ovn` ignores weights, so the member would keep its traffic;"
                " set its `admin_state_up` to false"
            )
        if self.above.get("session_persistence"):
            yield Note("warnings", item.path, "keeps the clients that session persistence has tied to it")
        writes = list(self.steps(item))

        def verify() -> Events:
            self.reread(item)
            if item.live is None:
                raise InfraError(f"the member `{item.name}` was deleted meanwhile")
            if item.live["weight"] or drained_weight(item.live) is None:
                raise InfraError(
                    "not drained: another client changed its weight or tags during the grace time"
                )
            yield from ()

        def rest() -> Events:
            if writes:
                yield Pause(grace)
                return
            # An earlier run may have been interrupted, before the provider or the grace time had finished.
            yield from self.catch_up(item)
            if again := list(self.steps(item)):
                yield from in_order([*again, Step(item.path, then=lambda: iter([Pause(grace)]))])
            else:
                yield Pause(max(0, grace - _age(item.obj)))

        yield from in_order([*writes, Step(item.path, then=rest), Step(item.path, then=verify)])

    def _shortage(self, item: Item[Member]) -> str | None:
        others = [obj for obj in self.listing() if obj["id"] != item.obj["id"]]
        is_short = len(self.health.healthy(others)) < self.min_healthy and not self.health.is_idle
        return f"{self.health.census(others)}, and `min_healthy` is {self.min_healthy}" if is_short else None


def _among(members: list[Obj], item: Item[Member]) -> Obj:
    for obj in members:
        if obj["id"] == item.obj["id"]:
            return obj
    raise InfraError(f"the member `{item.name}` was deleted meanwhile")


def _age(member: Obj) -> float:
    """Seconds since it was last written. Octavia's times are in UTC, without saying so."""
    written = datetime.fromisoformat(member["updated_at"] or member["created_at"])
    return max(0, (datetime.now(timezone.utc) - written.replace(tzinfo=timezone.utc)).total_seconds())


R = TypeVar("R", bound=_Reweighing)


def _find(
    service: Octavia, kind: type[R], name: str, pool: str, loadbalancer: str | None
) -> tuple[R, Item[Any]]:
    if not service.client.is_octavia:
        raise InfraError("Neutron-LBaaS has no tags to keep a drained member's weight in; set its `weight`")
    balancer, parent = find_pool(service, pool, loadbalancer)
    service.statuses.refuse_error(balancer.obj)
    members = service.pools(balancer).below(parent, kind)
    return members, members.find(name)


def drain(
    service: Octavia, name: str, pool: str, loadbalancer: str | None, min_healthy: Count, grace: Duration
) -> Events:
    members, item = _find(service, _Drain, name, pool, loadbalancer)
    members.min_healthy = min_healthy
    yield Resource(item.path, members.noun)
    yield from guarded(item.path, members.plan_drain(item, grace))


def restore(
    service: Octavia,
    name: str,
    pool: str,
    loadbalancer: str | None,
    steady: Duration | None,
    timeout: Seconds | None,
) -> Events:
    members, item = _find(service, _Restore, name, pool, loadbalancer)
    yield Resource(item.path, members.noun)
    yield from guarded(item.path, members.plan_return(item, steady, timeout))
