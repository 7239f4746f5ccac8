"""Listeners and L7 policies are disabled until they have all of their children.

Octavia takes those one request at a time. Meanwhile a policy with some of its rules would match too many
requests, and a listener without its policies would serve what they reject.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from saltinfra.core.bundles import failures_in
from saltinfra.core.messages import UNKNOWN
from saltinfra.core.plan import Bundle, Change, Event, Events, Obj, Order
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import Edit, ItemPlan
from saltinfra.octavia.l7policies import L7Policies
from saltinfra.octavia.octavia_kind import TAGS_SINCE, OctaviaKind
from saltinfra.octavia.pool_references import leaves_pool
from saltinfra.octavia.step_keys import admitted, disabled
from saltinfra.octavia.writers.one_at_a_time import OctaviaWriter

BUILDING = "salt-building"  # a tag: the suite disabled the object, and the next run is to finish it


class DisabledUntilWhole(OctaviaWriter[OctaviaKind[Any]]):
    def __init__(self, kind: OctaviaKind[Any]) -> None:
        super().__init__(kind, self._desired_while_disabled)
        self._children_key = kind.children[0].place[-1]
        self._disabled: set[Item[Any]] = set()  # decided once, as the run changes what the decision rests on

    def entry(self, plan: ItemPlan) -> Iterable[Event]:
        """An entry that fails keeps the pool that it uses now from being deleted."""
        events = list(super().entry(plan))
        # A policy's rules and its enabling move traffic too. A listener's own write names the key itself.
        yield Bundle(events, needs=[admitted(plan.item.path)] if isinstance(self.kind, L7Policies) else [])
        own = [failure for failure in failures_in(events) if failure.path == plan.item.path]
        yield Bundle(own, gives=leaves_pool(self.kind, (plan.item.predecessor or plan.item).live or {}))

    def is_all_or_nothing(self, item: Item[Any]) -> bool:
        """With only some of its rules, a policy matches more requests than it should."""
        return isinstance(self.kind, L7Policies) or super().is_all_or_nothing(item)

    def item(self, plan: ItemPlan) -> Events:
        item = plan.item
        if item.spec.absent or not self._must_be_disabled(item):
            yield from super().item(plan)
            if is_building(item.live) and not (item.spec.absent or item.obj["admin_state_up"]):
                cure = f"declare its `{self._children_key}`, or `admin_state_up`"
                yield item.drift(f"is disabled, because a run stopped while building it; {cure}")
            return
        self._disabled.add(item)
        if plan.edit and "admin_state_up" in plan.edit.difference.values:
            plan = replace(plan, edit=self.replan(item).edit)
        if item.live and (item.live["admin_state_up"] or self._can_be_marked(item.live)):
            yield Bundle([self._switch(item, is_marked=True)], gives=[disabled(item.path)])
        yield (building := Bundle(list(super().item(plan))))
        last = Order(needs=[building, disabled(item.path)]) + self._before_enabling(item)
        yield last.around([self._switch(item, is_marked=False)])

    def _before_enabling(self, item: Item[Any]) -> Order:
        return Order()

    def _can_be_marked(self, held: Obj) -> bool:
        return not is_building(held) and self.service.client.has_version(TAGS_SINCE)

    def request(self, edit: Edit, values: Obj) -> None:
        item = edit.item
        if edit.difference.action == "create" and item in self._disabled:
            values = values | self._state(values, is_up=False, is_marked=True)
        elif "tags" in values and is_building(item.live):  # planned before the object was disabled
            values = values | {"tags": _tags(values, is_marked=True)}
        super().request(edit, values)

    def _desired_while_disabled(self, item: Item[Any]) -> Obj:
        """`admin_state_up` is left to the last step."""
        values = self.kind.desired(item)
        return {k: v for k, v in values.items() if k != "admin_state_up" or item not in self._disabled}

    def _must_be_disabled(self, item: Item[Any]) -> bool:
        spec, kind = item.spec, self.kind
        if item.live is None:
            children = getattr(spec, self._children_key).values()
            return spec.admin_state_up and not all(child.absent for child in children)
        # A call on one child, like `only`, does not say what the whole is.
        is_whole = spec.has(self._children_key) and (spec.prune or not spec.existing)
        if is_building(item.live):
            return bool(is_whole or spec.has("admin_state_up"))
        is_ever_up = item.live["admin_state_up"] or (spec.has("admin_state_up") and spec.admin_state_up)
        return is_whole and is_ever_up and isinstance(kind, L7Policies) and kind.matches_too_much_midway(item)

    def _state(self, held: Obj, is_up: bool, is_marked: bool) -> Obj:
        tags = {"tags": _tags(held, is_marked)} if self.service.client.has_version(TAGS_SINCE) else {}
        return {"admin_state_up": is_up} | tags

    def _switch(self, item: Item[Any], is_marked: bool) -> Bundle:
        held = item.live or {}
        is_up = not is_marked and item.spec.admin_state_up
        is_resumed = is_building(held)
        was_up = bool(held.get("admin_state_up")) and (is_marked or is_resumed)
        old: Obj = {"admin_state_up": was_up} if is_up != was_up else {}
        new: Obj = {"admin_state_up": is_up} if old else {}
        verb = "update" if not old else "disable" if is_marked else "enable"
        if is_resumed or not old:  # otherwise the tag comes and goes within the run
            old["tags"], new["tags"] = _tags(held, not is_marked), _tags(held, is_marked)
        midway = {"position": [UNKNOWN]} if "position" in self.kind.moved_by_others else {}
        path = (*item.path, "admin_state_up")
        change = Change(item.path, self.kind.noun, verb, old, new, midway=midway)
        return self.amend(item, path, [change], lambda now: self._state(now, is_up, is_marked))


def is_building(obj: Obj | None) -> bool:
    return BUILDING in ((obj or {}).get("tags") or ())


def _tags(obj: Obj, is_marked: bool) -> list[str]:
    return [tag for tag in obj.get("tags") or () if tag != BUILDING] + [BUILDING] * is_marked
