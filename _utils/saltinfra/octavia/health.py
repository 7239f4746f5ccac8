"""How a load balancer is doing: statuses, statistics, healthy members, and failover."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from saltinfra.core.bundles import retried
from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.messages import some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Change, Events, Obj, Resource, Step
from saltinfra.core.planning.item import Item
from saltinfra.core.values import Seconds
from saltinfra.core.wait import Wait
from saltinfra.octavia.healthmonitors import HealthMonitors
from saltinfra.octavia.listeners import Listeners
from saltinfra.octavia.loadbalancers import LoadBalancers
from saltinfra.octavia.members import Members
from saltinfra.octavia.parents import with_parents
from saltinfra.octavia.pools import Pools
from saltinfra.octavia.providers import OVN
from saltinfra.octavia.service import Octavia
from saltinfra.octavia.status import BY_STATUS, is_pending, status_of

Count = Annotated[int, Field(ge=0)]

IDLE = "Octavia does not check a pool that no listener or L7 policy uses"
POLL_INTERVAL = 0.5


def find_balancer(service: Octavia, reference: str) -> Item[Any]:
    service.focus = reference
    return service.kind(LoadBalancers).collection.find(reference)


def find_members(service: Octavia, pool: str, loadbalancer: str | None) -> tuple[Item[Any], Members]:
    """The pool, and its members."""
    parents = with_parents(service, "member", "", {"pool": pool, "loadbalancer": loadbalancer})
    pools = service.kind(LoadBalancers).below(find_balancer(service, parents["loadbalancer"]), Pools)
    found = pools.collection.find(pool)
    return found, pools.below(found, Members)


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


def status_tree(service: Octavia, name: str) -> Obj:
    return service.statuses.tree(find_balancer(service, name).obj["id"])


def statistics(service: Octavia, name: str, listener: str | None) -> Obj:
    balancer = find_balancer(service, name)
    if listener is None:
        return service.client.get(f"loadbalancers/{segment(balancer.obj['id'])}/stats")
    _require_octavia(service, "statistics for one listener")
    found = service.kind(LoadBalancers).below(balancer, Listeners).collection.find(listener)
    return service.client.get(f"listeners/{segment(found.obj['id'])}/stats")


def wait_healthy(
    service: Octavia, name: str, min_healthy: Count, loadbalancer: str | None, timeout: Seconds | None
) -> Events:
    pool, members = find_members(service, name, loadbalancer)
    health = Health(members)

    def is_enough(held: list[Obj]) -> bool:
        service.outputs["healthy"] = health.healthy(held)
        return len(service.outputs["healthy"]) >= min_healthy

    def refuse() -> Events:
        cure = (
            "make it a listener's default pool, or the target of a policy, which need not match any request"
        )
        raise InfraError(f"has {health.summary(members.collection.live)} and cannot get more: {IDLE}; {cure}")

    yield Resource(pool.path, "pool")
    is_met = is_enough(members.collection.live)
    if health.is_idle:
        # A preview only warns: an earlier state may be about to put the pool to use.
        yield pool.warning(f"{IDLE}, so its members' statuses say nothing of the present")
        yield from () if is_met else [Step(pool.path, then=refuse)]
    elif not is_met:
        what = f"{min_healthy} healthy in the pool `{pool.name}`"
        wait = watch(members, what, is_enough, health.summary, timeout)
        yield pool.warning(f"has to wait: at first it had {health.summary(members.collection.live)}")
        yield Step(pool.path, then=lambda: iter([wait]))


def failover(service: Octavia, name: str, timeout: Seconds | None) -> Events:
    _require_octavia(service, "failover")
    balancer = find_balancer(service, name)
    if balancer.obj["provider"] == OVN:
        raise InfraError("the provider `ovn` has no failover")
    yield Resource(balancer.path, "loadbalancer")
    sending = _Failover(service, balancer, timeout)
    yield retried(sending.plan, sending.read_again)


class _Failover:
    def __init__(self, service: Octavia, balancer: Item[Any], timeout: float | None) -> None:
        self._service, self._balancer, self._timeout = service, balancer, timeout
        self._url = f"loadbalancers/{segment(balancer.obj['id'])}"
        self._may_have_started = self._has_started = False

    def plan(self) -> Events:
        if self._has_started:
            doubt = "the reply was lost and the load balancer has changed since, so it was not sent again"
            yield self._balancer.warning(doubt)
            return
        path, key = self._balancer.path, "provisioning_status"
        old, new = {key: status_of(self._balancer.obj)}, {key: "ACTIVE"}
        change = Change(path, "loadbalancer", "fail over", old, new)
        yield Step(path, [change], self._write, self._settle, timeout=self._timeout)

    def _write(self) -> None:
        try:
            self._service.client.put(f"{self._url}/failover")
        except InfraError as error:
            if error.status == 403:
                raise InfraError(f"{error}; by default only an admin may fail over") from None
            self._may_have_started = error.failure.may_have_written
            raise

    def _settle(self) -> Events:
        yield from self._idle()
        if status_of(self._balancer.obj) != "ACTIVE":
            held = self._balancer.obj
            raise InfraError(f"the failover left the load balancer (id {held['id']}) in {status_of(held)}")

    def read_again(self) -> Events:
        """Octavia keeps no record of a failover: all that shows is that the load balancer was written."""
        before, now = self._balancer.obj, self._service.client.get(self._url)
        is_written = any(now[key] != before[key] for key in ("provisioning_status", "updated_at"))
        self._has_started = self._may_have_started and is_written
        if not self._has_started:
            yield from self._idle()

    def _idle(self) -> Events:
        wait = Wait(
            f"the load balancer `{self._balancer.name}`",
            lambda urls: {url: self._service.client.get(url) for url in urls},
            self._url,
            lambda seen: not is_pending(seen),
            status_of,
            self._timeout,
            shortest_interval=POLL_INTERVAL,
            counted=BY_STATUS,
        )
        yield wait
        self._balancer.live = wait.seen


def _require_octavia(service: Octavia, what: str) -> None:
    if not service.client.is_octavia:
        raise InfraError(f"Neutron-LBaaS has no {what}")
