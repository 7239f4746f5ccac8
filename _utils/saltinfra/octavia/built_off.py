"""Listeners and L7 policies are switched off until they are whole.

Octavia takes their children one request at a time. Meanwhile a policy with some of its rules would match too
many requests, and a listener without its policies would serve what they reject.
"""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Change, Event, Events, Failed, Note, Obj, Path, Step
from saltinfra.octavia.kind import TAGS_SINCE, E
from saltinfra.octavia.pool_user import PoolUser

BUILDING = "salt-building"  # a tag: the suite switched the object off, and the next run is to finish it
SWITCH_OFF, SWITCH_ON = "disable", "enable"


def switched_off(path: Path) -> Hashable:
    """The key for a write that must not take effect before the object at `path` is whole."""
    return "switched off", path


def _is_building(obj: Obj | None) -> bool:
    return BUILDING in ((obj or {}).get("tags") or ())


def _tags(obj: Obj, is_building: bool) -> list[str]:
    return [tag for tag in obj.get("tags") or () if tag != BUILDING] + [BUILDING] * is_building


class BuiltOff(PoolUser[E]):
    def passes_through_harm(self, item: Item[E]) -> bool:
        """Hook: whether the writes to an existing object's children make it wrong along the way."""
        return False

    def with_switches(self, item: Item[E], plan: Events) -> Events:
        """The plan of an item and its children, between the steps that switch it off and on."""
        if not item.spec.absent and self._must_be_off(item):
            self._built_off.add(item)
        events = list(plan)
        if item not in self._built_off:
            yield from events
            if _is_building(item.live) and not (item.spec.absent or item.obj["admin_state_up"]):
                cure = f"declare its `{self._children_key}`, or `admin_state_up`"
                yield Note(
                    "drift", item.path, f"is disabled, because a run stopped while building it; {cure}"
                )
            return
        if item.live and not _is_building(item.live):
            yield self._switch(item, SWITCH_OFF, [])
        yield from events
        yield self._switch(item, SWITCH_ON, [key for event in events for key in _keys(event)])

    def desired(self, item: Item[E]) -> Obj:
        values = super().desired(item)
        if item in self._built_off:
            values.pop("admin_state_up", None)  # the last step's business
        return values

    def create(self, item: Item[E], values: Obj) -> Obj:
        off = self._state(values, is_up=False, is_building=True) if item in self._built_off else {}
        return super().create(item, values | off)

    def update(self, item: Item[E], values: Obj) -> None:
        """Tags that were planned before the object was switched off must not unmark it."""
        is_unmarking = "tags" in values and _is_building(item.obj)
        super().update(item, values | ({"tags": _tags(values, is_building=True)} if is_unmarking else {}))

    def prerequisites(self, item: Item[E], change: Difference) -> list[Hashable]:
        return [*super().prerequisites(item, change), switched_off(item.path)]

    @property
    def _children_key(self) -> str:
        return self.children[0].place[-1]

    @cached_property
    def _built_off(self) -> set[Item[E]]:
        """Decided while planning, since the run then changes what the decision rests on."""
        return set()

    def _must_be_off(self, item: Item[E]) -> bool:
        spec = item.spec
        if item.live is None or self.must_replace(item):
            children = getattr(spec, self._children_key).values()
            return spec.admin_state_up and not all(child.absent for child in children)
        # A call on one child, like `only`, does not say what the whole is.
        is_whole = spec.has(self._children_key) and (spec.prune or not spec.existing)
        if _is_building(item.live):
            return is_whole or spec.has("admin_state_up")
        is_ever_up = item.live["admin_state_up"] or (spec.has("admin_state_up") and spec.admin_state_up)
        return is_whole and is_ever_up and self.passes_through_harm(item)

    def _state(self, held: Obj, is_up: bool, is_building: bool) -> Obj:
        tags = {"tags": _tags(held, is_building)} if self.client.has_version(TAGS_SINCE) else {}
        return {"admin_state_up": is_up} | tags

    def _switch(self, item: Item[E], action: str, needs: list[Hashable]) -> Step:
        is_building, held = action == SWITCH_OFF, item.live or {}
        is_up = not is_building and item.spec.admin_state_up
        is_resumed = _is_building(held)
        was_up = bool(held.get("admin_state_up")) and (is_building or is_resumed)
        old: Obj = {"admin_state_up": was_up} if is_up != was_up else {}
        new: Obj = {"admin_state_up": is_up} if old else {}
        verb = action if old else "update"
        if is_resumed or not old:  # otherwise the tag comes and goes within the run
            old["tags"], new["tags"] = _tags(held, not is_building), _tags(held, is_building)
        change = Difference(item.path, self.noun, verb, old, new)

        def write() -> None:
            url = self.url_of(item.obj)
            self.client.put(url, {self.noun: self._state(self.client.get(url), is_up, is_building)})

        def again() -> Events:
            yield from self.await_turn()
            held = self.client.get(self.url_of(item.obj))
            is_marked_wrongly = "tags" in held and _is_building(held) != is_building
            if held["admin_state_up"] != is_up or is_marked_wrongly:
                yield replace(step)

        step = Step(
            (*item.path, "admin_state_up"),
            [change],
            write,
            lambda: self.settle(item, change),
            again,
            gives=[switched_off(item.path) if is_building else whole(item.path)],
            needs=needs,
            lane=self.balancer.path,
        )
        return step


def whole(path: Path) -> Hashable:
    """The key for a step that needs the object at `path` to be switched on, with all of its children."""
    return "whole", path


def is_switch(change: Change) -> bool:
    return change.action in (SWITCH_OFF, SWITCH_ON)


def _keys(event: Event) -> list[Any]:
    """What a step needs in order to follow `event`, and to be left out if that fails."""
    if isinstance(event, Failed):
        return list(event.gives)
    return [event] if isinstance(event, Step) else []
