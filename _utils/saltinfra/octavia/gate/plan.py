"""One pool's gate: whether this run has to pass it, and the order of the steps around it.

new members at weight 0, monitor -> probe -> wait -> weights -> old members go; listeners switch -> probe goes
"""

from collections.abc import Hashable
from typing import Any

from saltinfra.core.bundles import failures_in, in_turn
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Bundle, Event, Events, Failed, Note, Obj, Step
from saltinfra.core.planning.item import Item, released
from saltinfra.core.planning.planner import CollectionPlan, ItemPlan
from saltinfra.octavia.gate.probe import Probe
from saltinfra.octavia.gate.routes import Routes
from saltinfra.octavia.gate.steadiness import UP, Steadiness
from saltinfra.octavia.gate.turnover import Turnover
from saltinfra.octavia.healthmonitors import HealthMonitors
from saltinfra.octavia.l7policies import L7Policies
from saltinfra.octavia.members import Members
from saltinfra.octavia.octavia_kind import TAGS_SINCE, after_run
from saltinfra.octavia.pool_health import IDLE, detection_time
from saltinfra.octavia.pools import Pool, Pools
from saltinfra.octavia.providers import OVN
from saltinfra.octavia.step_keys import admitted, filled, routed

NO_PROBE = (
    f"{IDLE}, and this load balancer has no HTTP listener that could take a probe policy for this one;"
    " first make it the default pool of a spare listener, in a run of its own"
)


class Gate:
    def __init__(self, pools: Pools, pool: Item[Pool], plan: ItemPlan | None) -> None:
        """`plan` is None where `only` leaves the pool out. Traffic that moves to it is gated all the same."""
        self._pools, self._pool, self._path = pools, pool, (*pool.path, "min_healthy")
        self._members, self._monitors = pools.below(pool, Members), pools.below(pool, HealthMonitors)
        below = {each.kind: each for each in (plan.children if plan else ())}
        self._turnover = turnover = Turnover(below.get(self._members, CollectionPlan(self._members)))
        self._changes_monitor = any(it.edit for it in below.get(self._monitors, CollectionPlan(pools)).items)
        self._is_planned, self._routes = plan is not None, Routes(pools, pool)
        self._held_back = [] if pools.provider == OVN else turnover.joining  # OVN ignores weights
        self.prepared: Hashable = ("prepared", pool.path)  # the new members and the monitor are there
        self._opened: Hashable = ("opened", pool.path)

        self._arriving = self._routes.arriving
        changes_members = bool(turnover.leaving or self._held_back or turnover.waiting)
        self._present = self._routes.present if changes_members or self._arriving else {}
        self._serves = bool(self._present) and any(map(turnover.has_clients, self._members.collection.live))
        self._stays_in_use = any(self._present.values())
        self._is_due = bool(self._arriving or (changes_members and self._serves and self._stays_in_use))
        self._changes_live_members = changes_members and self._serves
        self.own = self._own()

    def member_steps(self) -> Events:
        turnover = self._turnover
        if not (self._is_due and self._changes_live_members):
            # A pool that goes out of use in this run keeps its members until it has.
            unused = [released("pool", self._pool.obj["id"])] if self._changes_live_members else []
            yield Bundle(list(turnover.unchecked()), needs=unused, gives=[self.prepared])
            return
        refused = [self._opened] if failures_in(self.own) else []
        yield Bundle(list(turnover.before(self._held_back)), needs=refused, gives=[self.prepared])
        admission = Bundle(list(turnover.admission(self._held_back)), gives=self._lets_through)
        yield Bundle([in_turn([admission, Bundle(list(turnover.departures()))])], needs=[self._opened])

    @property
    def _lets_through(self) -> list[Hashable]:
        """Where all present users leave, they wait too: without them nothing would check the pool."""
        leaving = [] if self._stays_in_use or not self._arriving else list(self._present)
        return [admitted(item.path) for item in [*self._arriving, *leaving]]

    def _own(self) -> list[Event]:
        """The probe and the wait; or why the gate could never open."""
        keys = [self._opened, *self._lets_through]
        try:
            if self._is_planned and not self._has_monitor():
                raise InfraError(_takes_a_monitor("has none"))
            return list(self._check(keys)) if self._is_due else []
        except InfraError as error:
            return [Failed.of(self._path, error, keys)]

    def _check(self, keys: list[Hashable]) -> Events:
        pool, spec, service = self._pool, self._pool.declared, self._pools.service
        if not service.client.has_version(TAGS_SINCE):
            raise InfraError(f"takes Octavia's API 2.{TAGS_SINCE} or later")
        if after_run(pool, "admin_state_up") is False:
            raise InfraError("the pool is disabled, so Octavia does not check its members")
        if pool.predecessor and pool.predecessor.obj["listeners"]:
            raise InfraError("the pool is in use and is replaced; move further traffic to it in a later run")
        wanted, detection = spec.min_healthy or 0, detection_time(self._monitor())
        steady = detection if spec.steady is None else spec.steady
        probe = None if self._present else self._probe()

        # A status from before the checks began says nothing until they have had time to overturn it.
        is_stale = probe or self._changes_monitor
        stale = {o["id"] for o in self._members.collection.live if is_stale and o["operating_status"] in UP}
        seconds = {
            item: max(steady, detection) if item.live and item.live["id"] in stale else steady
            for item in self._staying(wanted)
        }
        what = f"{wanted} of the members that stay in the pool `{pool.name}` to be up for {steady:g} s"
        patience = spec.healthy_timeout or service.declared.wait_timeout
        wait = Steadiness(self._members, wanted, seconds).wait
        steps: list[Event] = [probe.creation(pool)] if probe else []
        steps.append(Step(self._path, then=lambda: wait(what, patience)))
        first = [pool.path, self.prepared, filled(self._members.collection.path)]
        yield Note("warnings", self._path, f"traffic moves only after a wait for {what}")
        if self._pools.provider == OVN and self._turnover.joining:
            comment = (
                "the provider `ovn` ignores weights, so new members take traffic before they are checked"
            )
            yield Note("warnings", self._path, comment)
        yield (checking := Bundle([in_turn(steps)], needs=first, gives=keys))
        if probe:
            listeners = self._pools.listeners.collection.items
            switched = [key for item in listeners for key in (item.path, routed(item.path))]
            yield Bundle([probe.removal()], needs=first, after=[checking, *switched])

    def _probe(self) -> Probe:
        if not (listener := self._routes.listener_for_probe()):
            raise InfraError(NO_PROBE)
        return Probe(self._pools.listeners.below(listener, L7Policies), f"salt-probe-{self._pool.name}")

    def _staying(self, wanted: int) -> list[Item[Any]]:
        plan, source = self._turnover.plan, self._members.source
        if failures_in(plan.remarks) or any(each.failure for each in plan.items):
            return []  # that failure keeps the gate shut
        staying = self._turnover.staying()
        if len(staying) < wanted and source not in self._pools.service.growing_sources:
            raise InfraError(
                f"is {wanted}, but the pool would have only {len(staying)} to count;"
                " a member that goes, or is drained, disabled, a backup or at weight 0, does not count"
            )
        return staying

    def _has_monitor(self) -> bool:
        """As far as that shows without a further request."""
        if self._monitors.collection.entries is None:
            return bool((self._pool.live or {}).get("healthmonitor_id"))
        return bool(self._monitors.collection.remaining)

    def _monitor(self) -> Obj:
        """Its timing, as the run leaves it."""
        for item in self._monitors.collection.remaining:
            if after_run(item, "admin_state_up") is False:
                raise InfraError(_takes_a_monitor("has a disabled one"))
            keys = ("delay", "timeout", "max_retries_down")
            return {key: after_run(item, key) or self._monitors.shapes[key].default or 0 for key in keys}
        raise InfraError(_takes_a_monitor("has none"))


def _takes_a_monitor(lack: str) -> str:
    return f"takes a `healthmonitor` to tell which members are up, and the pool {lack}"
