"""Splits the changes to a pool's members into those before the gate and those behind it."""

from dataclasses import replace
from typing import Any

from saltinfra.core.bundles import in_turn
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Bundle, Change, Events, Obj, Step
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import CollectionPlan, ItemPlan
from saltinfra.octavia.drain_tag import drained_weight
from saltinfra.octavia.gate.marks import WAITING, awaited_weight
from saltinfra.octavia.members import Members
from saltinfra.octavia.step_keys import filled
from saltinfra.octavia.writers.member_batch import MemberWriter, takes_traffic

DEFAULTS: Obj = {"weight": 1, "admin_state_up": True, "backup": False, "tags": []}


class Turnover:
    """Who joins, leaves and stays, by the planner's plan for one pool's members."""

    def __init__(self, plan: CollectionPlan) -> None:
        assert isinstance(plan.kind, Members)
        self.plan, self.members = plan, plan.kind
        self._after = {each.item: _after(each) for each in plan.items}
        # Those that an earlier run has left at weight 0.
        self.waiting = [each.item for each in plan.items if _waits(self._after[each.item])]

    @computed_once
    def leaving(self) -> list[ItemPlan]:
        return [each for each in self.plan.items if self._leaves(each)]

    @computed_once
    def joining(self) -> list[Item[Any]]:
        return [each.item for each in self.plan.items if _joins(each)]

    def staying(self) -> list[Item[Any]]:
        """The members that count. A backup does not, nor one that is replaced in place."""
        leaving, waiting = {each.item for each in self.leaving}, set(self.waiting)
        going = {item.obj["id"] for item, after in self._after.items() if item.live and not after}

        def counts(item: Item[Any]) -> bool:
            after = self._after.get(item, item.live)
            if not after or item in leaving or after.get("id") in going:
                return False
            weight = _weight_in_service(item, after) if item in waiting else after["weight"]
            return takes_traffic(after | {"weight": weight}) and not after.get("backup")

        return list(filter(counts, self.members.collection.remaining))

    def before(self, held_back: list[Item[Any]]) -> Events:
        """All but the departures. The members in `held_back` get weight 0."""
        weights = {item: (self._after[item] or {})["weight"] for item in held_back}

        def desired(item: Item[Any]) -> Obj:
            values = self.members.desired(item)
            if item not in weights or awaited_weight(item.live) is not None:
                return values
            tags = (DEFAULTS | (item.live or {}) | values)["tags"]
            return values | {"weight": 0, "tags": [*tags, f"{WAITING}{weights[item]}"]}

        writer, leaving = MemberWriter(self.members, desired), set(self.leaving)
        items = [
            replace(each, edit=writer.replan(each.item).edit) if each.item in weights else each
            for each in self.plan.items
            if each not in leaving
        ]
        return writer.collection(replace(self.plan, items=items))

    def admission(self, held_back: list[Item[Any]]) -> Events:
        """Gives these members, and those that were waiting already, their weights."""
        foreseen = {item: self._after[item] or {} for item in [*self.waiting, *held_back]}
        for item in held_back:
            member = foreseen[item]
            foreseen[item] = member | {"weight": 0, "tags": [*member["tags"], f"{WAITING}{member['weight']}"]}
        if foreseen:
            forecast = [_admitted(item, member) for item, member in foreseen.items()]
            writer = _Admission(self.members, _with_its_weight)
            yield Step(self.members.collection.path, forecast, then=lambda: writer.admit(list(foreseen)))

    def departures(self) -> Events:
        return MemberWriter(self.members).collection(CollectionPlan(self.members, self.leaving))

    def unchecked(self) -> Events:
        """All changes, with no gate to pass. Waiting members still get their weights before any goes."""
        writer = MemberWriter(self.members)
        if not self.waiting:
            return writer.collection(self.plan)
        last = [each for each in self.plan.items if self._leaves(each) or not self._after[each.item]]
        going = set(last)
        first = replace(self.plan, items=[each for each in self.plan.items if each not in going])
        turns = [
            Bundle(list(writer.collection(first))),
            Bundle(list(self.admission([])), gives=[filled(self.members.collection.path)]),
            Bundle(list(writer.collection(CollectionPlan(self.members, last)))),
        ]
        return iter([in_turn(turns)])

    def has_clients(self, member: Obj | None) -> bool:
        """With persistence, and on OVN, so has one whose weight someone set to 0 instead of draining it."""
        is_enabled = member and member["admin_state_up"] and awaited_weight(member) is None
        return takes_traffic(member) or bool(is_enabled and self.members.drains_by_disabling)

    def _leaves(self, plan: ItemPlan) -> bool:
        before, after = (plan.item.predecessor or plan.item).live, self._after[plan.item]
        if not (plan.edit and before and self.has_clients(before)):
            return False
        if plan.first or not after or not self.has_clients(after):
            return True
        becomes_backup = after.get("backup") and not before.get("backup")
        return bool(becomes_backup or (takes_traffic(before) and not takes_traffic(after)))


class _Admission(MemberWriter):
    def admit(self, items: list[Item[Any]]) -> Events:
        self._pair(items, self.kind.fresh())
        yield from self.collection(CollectionPlan(self.kind, [self.replan(item) for item in items]))

    def replan(self, item: Item[Any]) -> ItemPlan:
        plan = super().replan(item)
        edit = plan.edit and replace(plan.edit, change=_admitted(item, item.obj))
        return replace(plan, edit=edit)


def _with_its_weight(item: Item[Any]) -> Obj:
    return _admitted(item, item.obj).new or {} if _waits(item.obj) else {}


def _admitted(item: Item[Any], member: Obj) -> Change:
    tags = sorted(member["tags"])
    new = {"weight": _weight_in_service(item, member), "tags": [t for t in tags if not t.startswith(WAITING)]}
    return Change(item.path, "member", "admit", {"weight": member["weight"], "tags": tags}, new)


def _weight_in_service(item: Item[Any], member: Obj) -> int:
    held = member["weight"] or awaited_weight(member) or 0
    return int(item.spec.weight if item.spec.has("weight") else held)


def _after(plan: ItemPlan) -> Obj | None:
    """The member as the planner would leave it; None if there is none."""
    if plan.edit is None:
        return plan.item.live
    change = plan.edit.difference
    return None if change.action == "delete" else (plan.item.live or DEFAULTS) | change.values


def _joins(plan: ItemPlan) -> bool:
    before, after = (plan.item.predecessor or plan.item).live, _after(plan)
    return takes_traffic(after) and not takes_traffic(before) and awaited_weight(after) is None


def _waits(member: Obj | None) -> bool:
    """One that was drained meanwhile stays at weight 0 until it is restored."""
    return member is not None and awaited_weight(member) is not None and drained_weight(member) is None
