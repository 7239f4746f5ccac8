"""How a load balancer is doing: statuses, statistics, healthy members, and failover."""

from typing import Annotated, Any

from pydantic import Field

from saltinfra.core.bundles import retried
from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.plan import Change, Events, Obj, Resource, Step
from saltinfra.core.planning.item import Item
from saltinfra.core.values import Seconds
from saltinfra.core.wait import Wait
from saltinfra.octavia.listeners import Listeners
from saltinfra.octavia.loadbalancers import LoadBalancers
from saltinfra.octavia.members import Members
from saltinfra.octavia.parents import with_parents
from saltinfra.octavia.pool_health import IDLE, POLL_INTERVAL, Health, watch
from saltinfra.octavia.pools import Pools
from saltinfra.octavia.providers import OVN
from saltinfra.octavia.service import Octavia
from saltinfra.octavia.status import BY_STATUS, is_pending, status_of

Count = Annotated[int, Field(ge=0)]


def find_balancer(service: Octavia, reference: str) -> Item[Any]:
    service.focus = reference
    return service.kind(LoadBalancers).collection.find(reference)


def find_members(service: Octavia, pool: str, loadbalancer: str | None) -> tuple[Item[Any], Members]:
    """The pool, and its members."""
    parents = with_parents(service, "member", "", {"pool": pool, "loadbalancer": loadbalancer})
    pools = service.kind(LoadBalancers).below(find_balancer(service, parents["loadbalancer"]), Pools)
    found = pools.collection.find(pool)
    return found, pools.below(found, Members)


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
                raise InfraError(f"by default only an admin may fail over: {error}") from None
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
