"""The writer of pools: that of `writers/default_pool.py`, with each pool's gate around its members."""

from typing import Any

from saltinfra.core.bundles import guarded
from saltinfra.core.plan import Bundle, Events, Failed, Obj
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import CollectionPlan, ItemPlan
from saltinfra.core.planning.writer import writer_for
from saltinfra.octavia.gate.plan import Gate
from saltinfra.octavia.gate.probe import leftovers
from saltinfra.octavia.gate.turnover import Turnover
from saltinfra.octavia.members import Members
from saltinfra.octavia.pools import Pools
from saltinfra.octavia.writers.default_pool import PoolWriter


class GatedPoolWriter(PoolWriter):
    def __init__(self, kind: Pools) -> None:
        super().__init__(kind)
        self._gates: dict[Item[Any], Gate] = {}
        self._unplanned: set[Item[Any]] = set()  # their gates could not be planned

    def collection(self, plan: CollectionPlan) -> Events:
        pools = self.kind.collection
        is_gated = any(spec.min_healthy for spec in pools.declared.values())
        is_in_play = plan.items or self.kind.listeners.collection.entries is not None
        planned = {each.item: each for each in plan.items}
        yield from guarded(pools.path, self._leftovers(plan))
        try:
            gated = [it for it in pools.paired if it.declared.min_healthy] if is_gated and is_in_play else []
        except Exception as error:
            gated = []
            yield Failed.of(pools.path, error)
        for pool in gated:
            own = planned.get(pool)
            if pool.spec.absent or not (pool.live or own):
                continue
            try:
                self._gates[pool] = Gate(self.kind, pool, own if own and not own.failure else None)
            except Exception as error:
                self._unplanned.add(pool)
                yield Failed.of((*pool.path, "min_healthy"), error, [pool.path])
        yield from super().collection(plan)
        yield from (event for gate in self._gates.values() for event in gate.own)

    def children(self, plan: ItemPlan) -> Events:
        gate = self._gates.get(plan.item)
        for below in () if plan.item in self._unplanned else plan.children:
            if isinstance(below.kind, Members):
                yield from gate.member_steps() if gate else self._ungated(plan.item, below)
            else:
                steps = writer_for(below.kind).collection(below)
                yield from [Bundle(list(steps), gives=[gate.prepared])] if gate else steps

    def _ungated(self, pool: Item[Any], members: CollectionPlan) -> Events:
        """Members that a gate has left waiting get their weights once it is taken out of the pillar."""
        turnover = Turnover(members)
        if not pool.declared.existing:
            yield from turnover.unchecked()
            return
        yield from writer_for(members.kind).collection(members)
        for item in turnover.waiting:  # a call on one member does not know of the pool's gate
            yield item.drift("waits at weight 0 for its pool's `min_healthy`; apply the whole pool")

    def _leftovers(self, plan: CollectionPlan) -> Events:
        """Where no pool has `min_healthy`, probes are sought only in policies that are read anyway."""
        listeners = self.kind.listeners
        held: list[Obj] = []
        is_read = listeners.collection.entries is not None
        deletes = any(each.edit and (each.item.spec.absent or each.item.predecessor) for each in plan.items)
        names_a_gate = any(spec.has("min_healthy") for spec in self.kind.collection.declared.values())
        if deletes or (is_read and names_a_gate):
            held = listeners.collection.live
        elif is_read and not self.service.is_partial:
            held = [it.live for it in listeners.collection.items if it.live and it.spec.has("l7policies")]
        yield from leftovers(listeners, held)
