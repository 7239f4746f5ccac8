"""The changes that cannot be made without failing requests. A preview warns of each."""

from collections.abc import Iterator
from typing import Any

from saltinfra.core.plan import Note
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import ItemPlan
from saltinfra.octavia.drain_tag import drained_weight
from saltinfra.octavia.gate.marks import awaited_weight
from saltinfra.octavia.l7policies import L7Policies
from saltinfra.octavia.listeners import Listeners
from saltinfra.octavia.members import Members
from saltinfra.octavia.octavia_kind import OctaviaKind, after_run
from saltinfra.octavia.pools import Pools

INTERRUPTED = "traffic will be interrupted"


def interruptions(balancer: ItemPlan) -> Iterator[Note]:
    """Only a load balancer that is enabled and has listeners carries traffic."""
    held = (balancer.item.predecessor or balancer.item).live
    if held and held["admin_state_up"] and held.get("listeners"):
        yield from (item.warning(f"{INTERRUPTED}: {why}") for item, why in _of_balancer(balancer))
    else:
        yield from (plan.item.warning(why) for plan in _below(balancer, Pools) for why in _detachments(plan))


def is_vacated(pools: Pools, plan: ItemPlan) -> bool:
    """Whether the run both takes the pool out of service and moves its traffic elsewhere."""
    item = plan.item
    is_in_use = item.live and item.live.get("listeners") and not item.spec.absent
    return bool(is_in_use and _stops_serving(plan) and not _stays_in_use(pools, item))


def _of_balancer(balancer: ItemPlan) -> Iterator[tuple[Item[Any], str]]:
    if fate := _fate(balancer):
        yield balancer.item, f"the load balancer is {fate}"
        return
    for edit in filter(None, (part.edit for part in balancer.parts)):
        if set(edit.difference.old["floating_ip"]) - set(edit.difference.values["floating_ip"]):
            yield balancer.item, "its floating IP is detached"
    for plan in _below(balancer, Pools):
        yield from ((plan.item, why) for why in _of_pool(plan))
    for plan in _below(balancer, Listeners):
        yield from _of_listener(plan)


def _of_pool(plan: ItemPlan) -> Iterator[str]:
    pools, item = plan.kind, plan.item
    assert isinstance(pools, Pools)
    yield from _detachments(plan)
    if not ((item.predecessor or item).live or {}).get("listeners"):
        return
    if _fate(plan) == "replaced":
        yield "the pool is in use, and is replaced"
    elif (why := _stops_serving(plan)) and _stays_in_use(pools, item):
        yield f"the pool is in use, and {why}"


def _detachments(plan: ItemPlan) -> Iterator[str]:
    pools = plan.kind
    assert isinstance(pools, Pools)
    if _fate(plan) == "deleted":
        pool, listeners = pools.collection.with_id(plan.item.obj["id"]), pools.listeners
        for listener in listeners.collection.remaining:
            if listener.live and _sends_to(listeners, listener, pool):
                yield f"the listener `{listener.name}` is left without a default pool"


def _of_listener(plan: ItemPlan) -> Iterator[tuple[Item[Any], str]]:
    listener = plan.item
    if not ((listener.predecessor or listener).live or {}).get("admin_state_up"):
        return
    if fate := _fate(plan):
        yield listener, f"the listener is {fate}"
        return
    if plan.edit and plan.edit.difference.values.get("default_pool", "") is None:
        yield listener, "the listener is left without a default pool"
    elif listener.obj["default_pool_id"]:
        yield from _joins_empty_pool(plan)
    for each in _below(plan, L7Policies):
        policies, policy = each.kind, each.item
        assert isinstance(policies, L7Policies)
        yield from _joins_empty_pool(each)
        if _fate(each) and (policy.live or {}).get("redirect_pool_id") and policy.obj["admin_state_up"]:
            switches, default = policies.default_pool_change
            if not (default if switches else listener.obj["default_pool_id"]):
                yield policy, "the listener has no default pool for requests that no other policy matches"


def _joins_empty_pool(plan: ItemPlan) -> Iterator[tuple[Item[Any], str]]:
    kind = plan.kind
    assert isinstance(kind, OctaviaKind)
    if not plan.edit or plan.item.spec.absent:
        return
    resumed = kind.pool_it_resumes(plan.item) if isinstance(kind, L7Policies) else None
    reference = plan.edit.difference.values.get(kind.pool_key)
    pool = kind.pools.collection.find(reference) if reference else resumed
    if not pool or (plan.item.spec.has("admin_state_up") and not plan.item.spec.admin_state_up):
        return
    members = kind.pools.below(pool, Members)
    if members.collection.entries is None:  # so they have not been read
        has_members = bool((pool.live or {}).get("members"))
    else:
        has_members = bool(members.source) or any(map(_will_serve, members.collection.remaining))
    if not has_members or after_run(pool, "admin_state_up") is False:
        yield plan.item, f"the pool `{pool.name}` has no member in service"


def _fate(plan: ItemPlan) -> str | None:
    """What takes the object out of service, if anything does."""
    change = plan.edit.difference if plan.edit else None
    if change and plan.item.predecessor:
        return "replaced"
    if change and change.action == "delete":
        return "deleted"
    is_disabled = change and change.action == "update" and change.values.get("admin_state_up") is False
    return "disabled" if is_disabled else None


def _stops_serving(pool: ItemPlan) -> str | None:
    if _fate(pool) == "disabled":
        return "is disabled"
    if not (changing := [each for each in _below(pool, Members) if each.edit]):
        return None
    members = changing[0].kind.collection
    going = {each.item.obj["id"] for each in changing if each.item.spec.absent}
    staying = [
        it for it in members.remaining if not it.predecessor and (it.live or {}).get("id") not in going
    ]
    serves = any(obj["admin_state_up"] and obj["weight"] for obj in members.live)
    return "loses its last member in service" if serves and not any(map(_will_serve, staying)) else None


def _will_serve(member: Item[Any]) -> bool:
    is_drained = member.live and drained_weight(member.live) is not None
    is_admitted = member.selected and not member.spec.has("weight") and awaited_weight(member.live)
    return (
        not is_drained
        and after_run(member, "admin_state_up") is not False
        and bool(is_admitted or after_run(member, "weight") != 0)
    )


def _stays_in_use(pools: Pools, pool: Item[Any]) -> bool:
    listeners = pools.listeners
    if listeners.collection.entries is None:
        return True
    staying = listeners.collection.remaining
    if any(_sends_to(listeners, it, pool) for it in staying):
        return True
    with_policies = [it for it in staying if it.spec.l7policies or (it.live or {}).get("l7policies")]
    return any(
        _sends_to(policies, policy, pool) and after_run(policy, "action") == "REDIRECT_TO_POOL"
        for policies in (listeners.below(it, L7Policies) for it in with_policies)
        for policy in policies.collection.remaining
        if not policies.dismisses(policy)
    )


def _sends_to(kind: OctaviaKind[Any], item: Item[Any], pool: Item[Any]) -> bool:
    """Whether the listener or policy names the pool once the run is done."""
    if item.spec.has(kind.pool_key):
        return pool in kind.pools.collection.candidates(getattr(item.spec, kind.pool_key) or "")
    return kind.held_pool(item.live or {}) is pool


def _below(plan: ItemPlan, kind: type) -> list[ItemPlan]:
    """The entries of that kind that could be planned."""
    collections = [children for children in plan.children if isinstance(children.kind, kind)]
    return [each for children in collections for each in children.items if not each.failure]
