"""Makes a pool the default of a listener whose own entry does not say so.

Deleting a pool detaches it. So before a pool is replaced, such a listener gets a tag that names the pool.
If the run stops, the tag tells the next one to attach the new pool.
"""

from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from saltinfra.core.plan import Bundle, Change, Event, Events, Obj
from saltinfra.core.planning.compare import must_replace
from saltinfra.core.planning.item import Item, released
from saltinfra.core.planning.planner import ItemPlan
from saltinfra.octavia.interruptions import is_vacated
from saltinfra.octavia.octavia_kind import TAGS_SINCE
from saltinfra.octavia.pools import Pools
from saltinfra.octavia.step_keys import arrived, switched
from saltinfra.octavia.writers.one_at_a_time import OctaviaWriter

AWAITS_POOL = "salt-awaits-pool:"  # the start of that tag


class PoolWriter(OctaviaWriter[Pools]):
    def is_all_or_nothing(self, item: Item[Any]) -> bool:
        """A pool that follows a source is left as it is while the source fails."""
        return bool(item.spec.members_from) or super().is_all_or_nothing(item)

    def entry(self, plan: ItemPlan) -> Iterable[Event]:
        """A pool that is emptied or disabled serves until its traffic has moved, like one that is deleted."""
        events = super().entry(plan)
        if not is_vacated(self.kind, plan):
            return events
        return [Bundle(list(events), needs=[released("pool", plan.item.obj["id"])])]

    def item(self, plan: ItemPlan) -> Events:
        pool, old = plan.item, plan.item.predecessor
        rejoining = self.kind.listeners_to_rejoin(pool) if old else []
        if old and self.service.client.has_version(TAGS_SINCE):
            yield from (self._mark_as_awaiting(listener, pool, old.obj) for listener in rejoining)
        yield from self.own(plan)
        if (named := self.kind.listener_to_join(pool)) and not self.kind.listener_in_request(pool):
            yield Bundle(
                [self._attach(named, pool)], needs=[arrived(named.path)], gives=[switched(named.path)]
            )
        yield from self.children(plan)
        yield from (self._attach(listener, pool) for listener in [*rejoining, *self._awaiting(pool)])

    def _awaiting(self, pool: Item[Any]) -> list[Item[Any]]:
        """The listeners that an interrupted replacement of this pool left without one."""
        listeners = self.kind.listeners
        return [
            each
            for each in (listeners.collection.remaining if pool.spec.replace and not pool.spec.absent else ())
            if each.live and not each.live["default_pool_id"]
            if _awaiting_tag(pool) in (each.live.get("tags") or ())
            if not (each.declared.has("default_pool") or must_replace(listeners, each))
        ]

    def _mark_as_awaiting(self, listener: Item[Any], pool: Item[Any], old: Obj) -> Bundle:
        def marked(held: Obj) -> Obj:
            return {"tags": list(dict.fromkeys([*held["tags"], _awaiting_tag(pool)]))}

        marking = OctaviaWriter(self.kind.listeners).amend(listener, listener.path, [], marked)
        return Bundle([marking], needs=[listener.path], gives=[released("pool", old["id"])])

    def _attach(self, listener: Item[Any], pool: Item[Any]) -> Bundle:
        def unmarked(held: Obj) -> Obj:
            tag, tags = _awaiting_tag(pool), held.get("tags") or []
            return {"tags": [other for other in tags if other != tag]} if tag in tags else {}

        def attached(held: Obj) -> Obj:
            return {"default_pool_id": pool.obj["id"]} | unmarked(held)

        tags = unmarked(listener.live or {})  # otherwise the tag comes and goes within the run
        old = {"default_pool": None} | {key: listener.obj[key] for key in tags}
        change = Change(listener.path, "listener", "update", old, {"default_pool": pool.name} | tags)
        attaching = OctaviaWriter(self.kind.listeners).amend(listener, listener.path, [change], attached)
        return Bundle([attaching], needs=[pool.path, listener.path])


def _awaiting_tag(pool: Item[Any]) -> str:
    """A name can be as long as a whole tag, so the tag holds its digest."""
    return f"{AWAITS_POOL}{sha256(pool.name.encode()).hexdigest()[:12]}"
