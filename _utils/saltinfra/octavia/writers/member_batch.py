"""Several changes to one pool's members go in one request."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from saltinfra.core.bundles import failures_in, retried
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Bundle, Event, Events, Failed, Obj, Order, Step
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import CollectionPlan, Edit, ItemPlan
from saltinfra.octavia.drain_tag import drained_weight, is_disabled_by_drain
from saltinfra.octavia.members import Members
from saltinfra.octavia.step_keys import filled
from saltinfra.octavia.writers.one_at_a_time import OctaviaWriter

# A batch finds a member by the first two, as the server spells them, and resets the others if left out.
RESENT = ("address", "protocol_port", "weight", "backup", "admin_state_up", "monitor_address", "monitor_port")
RESENT_FOR_OVN = ("subnet_id",)  # which sees only the request, and needs it outside the VIP's subnet
ADDITIVE_SINCE = 11


class MemberWriter(OctaviaWriter[Members]):
    def collection(self, plan: CollectionPlan) -> Events:
        plan = replace(plan, items=list(map(self._in_its_turn, plan.items)))
        batch = {edit.item: edit for edit in self._batchable(plan)}
        if batch:
            order = Order.joined([edit.order for edit in batch.values()])
            items, step = list(batch), self._batch(list(batch.values()))
            yield order.around([retried(lambda: self._left_of(items), lambda: self._read_all(items), [step])])
        singly = [replace(each, edit=None) if each.item in batch else each for each in plan.items]
        singly.sort(key=lambda each: each.item.spec.absent)  # so that the pool is never empty meanwhile
        yield from super().collection(replace(plan, items=singly))

    def entry(self, plan: ItemPlan) -> Iterable[Event]:
        """While a new member cannot be built, none is pruned, and no traffic moves to the pool."""
        if plan.failure and not (plan.item.live or plan.item.predecessor or plan.item.spec.absent):
            return [Bundle([plan.failure], gives=[filled(self.kind.collection.path)])]
        return super().entry(plan)

    def settle(self, edit: Edit) -> Events:
        before = edit.item.obj
        yield from super().settle(edit)
        if edit.difference.action == "update" and edit.difference.values.keys() & {
            "weight",
            "admin_state_up",
        }:
            yield from self._drain_again([before], [edit.item.obj])

    def _in_its_turn(self, plan: ItemPlan) -> ItemPlan:
        """A member that an update puts in service counts as a new one, and one taken out as a deleted one."""
        if not (plan.edit and plan.edit.difference.action == "update"):
            return plan
        before, keys = plan.item.obj, [filled(self.kind.collection.path)]
        serves = takes_traffic(before | plan.edit.difference.values)
        if serves == takes_traffic(before):
            return plan
        turn = Order(gives=keys) if serves else Order(needs=keys)
        return replace(plan, edit=replace(plan.edit, order=plan.edit.order + turn))

    def _batchable(self, plan: CollectionPlan) -> list[Edit]:
        members, client = self.kind.collection, self.service.client
        failures = failures_in(event for each in plan.items if each.failure for event in self.entry(each))
        failed = {key for failure in failures for key in failure.gives}
        # A member that is replaced at the same address must be gone before it comes back.
        edits = [each.edit for each in plan.items if each.edit and not each.first]
        edits = [edit for edit in edits if failed.isdisjoint(edit.order.needs)]
        removals = [edit for edit in edits if _is_removal(edit)]
        if not members.prunes:
            edits = [edit for edit in edits if not _is_removal(edit)]
        elif len(removals) == len(edits) == len(members.live):
            edits = edits[:-1]  # some clouds fail on an empty batch
        if len(edits) < 2 or not client.is_octavia:
            return []
        return edits if (members.prunes and removals) or client.has_version(ADDITIVE_SINCE) else []

    def _batch(self, edits: list[Edit]) -> Step:
        before: list[Obj] = []  # the list that the request was built on

        def write() -> None:
            before[:] = self.kind.fresh()
            self._send_batch(edits, before)

        changes = [edit.change for edit in edits]
        path, lane = self.kind.collection.path, self.kind.balancer.path
        return Step(path, changes, write, lambda: self._settle_batch(edits, before), lane=lane)

    def _send_batch(self, edits: list[Edit], held: list[Obj]) -> None:
        """`held` is a fresh list: since the plan, others may have added, drained or disabled members."""
        members, client = self.kind, self.service.client
        self._pair([edit.item for edit in edits], held)
        for edit in edits:
            due, planned = self.replan(edit.item).edit, edit.difference
            if not due or (due.difference.action, due.difference.values) != (planned.action, planned.values):
                raise InfraError("another client keeps changing the pool's members", Failure.CONFLICT)
        changed = [
            _resent(edit.item.live or {}) | members.body(edit.item, edit.difference.values)
            for edit in edits
            if not _is_removal(edit)
        ]
        if len(changed) == len(edits) and client.has_version(ADDITIVE_SINCE):
            client.put(members.url, {"members": changed}, additive_only="true")
        else:
            listed = {edit.item.live["id"] for edit in edits if edit.item.live}
            kept = [_resent(obj) for obj in held if obj["id"] not in listed]
            client.put(members.url, {"members": kept + changed})

    def _settle_batch(self, edits: list[Edit], before: list[Obj]) -> Events:
        yield from self.service.statuses.active(self.kind.balancer.obj)
        held = self.kind.fresh()
        self._pair([edit.item for edit in edits], held)
        by_id = {obj["id"]: obj for obj in held}
        for edit in edits:
            try:
                self.confirm(edit.item, edit.difference.action, by_id)
            except InfraError as error:
                yield Failed(edit.item.path, error)
        yield from self._drain_again(before, held)

    def _read_all(self, items: list[Item[Any]]) -> Events:
        yield from self.await_turn()
        self._pair(items, self.kind.fresh())

    def _left_of(self, items: list[Item[Any]]) -> list[Step]:
        edits = [edit for item in items if (edit := self.replan(item).edit)]
        return [self._batch(edits)] if edits else []

    def _pair(self, items: list[Item[Any]], held: list[Obj]) -> None:
        by_id = {obj["id"]: obj for obj in held}
        by_endpoint: dict[Any, Obj] = {self.kind.identity(obj): obj for obj in held}
        for item in items:
            item.live = by_id.get((item.live or {}).get("id")) or by_endpoint.get(self.kind.identity_of(item))

    def _drain_again(self, before: list[Obj], after: list[Obj]) -> Events:
        """A drain can land between the last read and a write, which then puts the member in service again."""
        members = self.kind.collection
        in_service = {obj["id"] for obj in before if drained_weight(obj) is None}
        for obj in after:
            if obj["id"] in in_service and _is_drain_undone(obj):
                item = members.stand_in(obj)
                item.path = (members.entry_for(obj) or item).path
                yield item.warning("was drained while this run wrote it, so it is drained again")
                yield Bundle(MemberWriter(self.kind, _drained_unless_restored).converge(item), is_repair=True)


def takes_traffic(member: Obj | None) -> bool:
    return bool(member and member["admin_state_up"] and member["weight"])


def _is_drain_undone(member: Obj) -> bool:
    is_enabled = member["admin_state_up"] and is_disabled_by_drain(member)
    return drained_weight(member) is not None and bool(member["weight"] or is_enabled)


def _drained_unless_restored(item: Item[Any]) -> Obj:
    if drained_weight(item.obj) is None:
        return {}
    return {"weight": 0} | ({"admin_state_up": False} if is_disabled_by_drain(item.obj) else {})


def _is_removal(edit: Edit) -> bool:
    return edit.difference.action == "delete"


def _resent(member: Obj) -> Obj:
    return {key: member[key] for key in RESENT + RESENT_FOR_OVN if member.get(key) is not None}
