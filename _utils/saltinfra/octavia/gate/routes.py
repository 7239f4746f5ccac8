"""Which listeners and L7 policies send requests to a pool now, and which do after the run."""

from collections.abc import Iterator
from typing import Any

from saltinfra.core.once import computed_once
from saltinfra.core.planning.item import Item
from saltinfra.octavia.l7policies import L7Policies
from saltinfra.octavia.l7rules import L7Rules
from saltinfra.octavia.octavia_kind import OctaviaKind, after_run
from saltinfra.octavia.pool_references import POOL_PROTOCOLS
from saltinfra.octavia.pools import Pool, Pools
from saltinfra.octavia.providers import OVN
from saltinfra.octavia.writers.disabled_until_whole import BUILDING


class Routes:
    def __init__(self, pools: Pools, pool: Item[Pool]) -> None:
        self._pools, self._pool, self._listeners = pools, pool, pools.listeners
        self._id = ((pool.predecessor or pool).live or {}).get("id")

    @computed_once
    def arriving(self) -> list[Item[Any]]:
        """The entries that move requests to the pool. It reads only what the plan has read already.

        A listener that is new or disabled, or has no default pool, serves nothing that could be lost.
        """
        listeners, found = self._listeners, list[Item[Any]]()
        selected = [] if listeners.collection.entries is None else listeners.collection.items
        for listener in filter(self._keeps_serving, selected):
            has_another = listener.obj["default_pool_id"] not in (None, self._id)
            if has_another and self._will_use(listeners, listener):
                found.append(listener)
            policies = listeners.below(listener, L7Policies)
            for policy in [] if policies.collection.entries is None else policies.collection.items:
                if not self._redirects_now(policy) and self._will_redirect(policies, policy):
                    found.append(policy)
        return found

    @computed_once
    def present(self) -> dict[Item[Any], bool]:
        """Those that send requests to it now, and whether each still does after the run."""
        held = self._pool.live
        if not (held and held["listeners"] and held["admin_state_up"]):
            return {}
        return dict(self._present({listener["id"] for listener in held["listeners"]}))

    def listener_for_probe(self) -> Item[Any] | None:
        """For choice the one that the requests come through: HAProxy then keeps what it has found out."""
        if self._pools.provider == OVN:
            return None
        fitting = [
            listener
            for listener in filter(self._keeps_serving, self._listeners.collection.remaining)
            if (protocol := listener.obj["protocol"]) in ("HTTP", "TERMINATED_HTTPS")
            if after_run(self._pool, "protocol") in POOL_PROTOCOLS[protocol]
        ]
        own = [it for it in fitting if any(each.path[: len(it.path)] == it.path for each in self.arriving)]
        return next(iter(own or fitting), None)

    def _present(self, listener_ids: set[str]) -> Iterator[tuple[Item[Any], bool]]:
        listeners = self._listeners
        for obj in listeners.collection.live:
            if not (obj["id"] in listener_ids and obj["admin_state_up"] and self._balancer_is_up):
                continue
            listener = listeners.collection.with_id(obj["id"])
            stays = listener.live is not None and not listeners.collection.goes(listener)
            if obj["default_pool_id"] == self._id:
                yield listener, (keeps_it := stays and self._will_use(listeners, listener))
                if keeps_it:
                    continue
            policies = listeners.below(listener.predecessor or listener, L7Policies)
            for held in policies.collection.live:
                if self._redirects_now(policy := policies.collection.with_id(held["id"])):
                    yield (policy if stays else listener), stays and self._will_use(policies, policy)

    @property
    def _balancer_is_up(self) -> bool:
        return bool((self._pools.balancer.live or {}).get("admin_state_up"))

    def _keeps_serving(self, listener: Item[Any]) -> bool:
        is_up = listener.live and listener.live["admin_state_up"] and after_run(listener, "admin_state_up")
        return bool(is_up and self._balancer_is_up and not listener.spec.absent)

    def _will_use(self, kind: OctaviaKind[Any], item: Item[Any]) -> bool:
        if kind.collection.goes(item) or (isinstance(kind, L7Policies) and kind.dismisses(item)):
            return False
        if isinstance(kind, L7Policies) and after_run(item, "action") != "REDIRECT_TO_POOL":
            return False
        if item.spec.has(kind.pool_key):
            return self._pool in self._pools.collection.candidates(getattr(item.spec, kind.pool_key) or "")
        return bool(self._id and (item.live or {}).get(f"{kind.pool_key}_id") == self._id)

    def _redirects_now(self, policy: Item[Any]) -> bool:
        """Octavia leaves out a policy that is disabled or has no rule."""
        held = (policy.predecessor or policy).live
        is_in_force = held and held["admin_state_up"] and held["rules"]
        return bool(held and is_in_force and self._id and held["redirect_pool_id"] == self._id)

    def _will_redirect(self, policies: L7Policies, policy: Item[Any]) -> bool:
        if policy.error or not self._will_use(policies, policy):
            return False
        held, has_rules = policy.live or {}, policy.spec.has("rules")
        is_finished = has_rules and BUILDING in (held.get("tags") or ())
        is_up = policy.spec.admin_state_up if is_finished or not held else after_run(policy, "admin_state_up")
        rules = policies.below(policy, L7Rules).collection.remaining if has_rules else held.get("rules")
        return bool(is_up and rules)
