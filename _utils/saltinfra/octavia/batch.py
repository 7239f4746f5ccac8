"""Several changes to one pool's members, as one request."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Event, Events, Failed, Obj, Step

if TYPE_CHECKING:
    from saltinfra.octavia.members import Members

Write = tuple[Item[Any], Difference]

# A batch finds a member by the first two, as the server spells them, and resets the others if left out.
RESENT = ("address", "protocol_port", "weight", "backup", "admin_state_up", "monitor_address", "monitor_port")
RESENT_FOR_OVN = ("subnet_id",)  # which sees only the request, and needs it outside the VIP's subnet
ADDITIVE_SINCE = 11


def batched(members: Members, events: list[Event], writes: dict[Step, Write]) -> Events:
    """`events`, with the steps that can share a request merged into one."""
    steps = [event for event in events if isinstance(event, Step) and event in writes]
    # A member that is replaced at the same address must be gone before it comes back.
    replaced = {step.path for step in steps if any(isinstance(need, Step) for need in step.needs)}
    failed = {key for event in events if isinstance(event, Failed) for key in event.gives}
    steps = [step for step in steps if step.path not in replaced and not failed & set(step.needs)]
    removals = [step for step in steps if step.changes[0].action == "delete"]
    if not members.prunes:
        steps = [step for step in steps if step.changes[0].action != "delete"]
    elif len(removals) == len(steps) == len(members.live):
        steps = steps[:-1]  # some clouds fail on an empty batch
    is_additive = not (members.prunes and removals)
    if len(steps) < 2 or (is_additive and not members.client.has_version(ADDITIVE_SINCE)):
        yield from events
        return
    batch = _Batch(members, [writes[step] for step in steps]).step()
    batch.gives = [key for step in steps for key in step.gives]
    batch.needs = list({key for step in steps for key in step.needs} - set(batch.gives))
    yield batch
    merged = set(steps)
    yield from (event for event in events if not (isinstance(event, Step) and event in merged))


class _Batch:
    def __init__(self, members: Members, writes: list[Write]) -> None:
        self._members = members
        self._writes = writes
        self._before: list[Obj] = []  # the list that the request was built on

    def step(self) -> Step:
        members = self._members
        changes: list[Any] = [change for _, change in self._writes]
        return Step(members.path, changes, self._write, self._settle, self._again, lane=members.balancer.path)

    def _write(self) -> None:
        """Built on a fresh list: since the plan, others may have added, drained or disabled members."""
        members = self._members
        held = self._before = members.fresh()
        self._pair(held)
        for item, planned in self._writes:
            due = members.difference(item)
            if not due or (due.action, due.values) != (planned.action, planned.values):
                raise InfraError("another client keeps changing the pool's members", Failure.CONFLICT)
        going = {item.live["id"] for item, change in self._writes if item.live and change.action == "delete"}
        changed = [self._entry(item, change) for item, change in self._writes if change.action != "delete"]
        if not going and members.client.has_version(ADDITIVE_SINCE):
            members.client.put(members.url, {"members": changed}, additive_only="true")
            return
        listed = {item.live["id"] for item, _ in self._writes if item.live}
        kept = [_resent(obj) for obj in held if obj["id"] not in listed]
        members.client.put(members.url, {"members": kept + changed})

    def _entry(self, item: Item[Any], change: Difference) -> Obj:
        return (_resent(item.live) if item.live else {}) | self._members.body(item, change.values)

    def _settle(self) -> Events:
        members = self._members
        yield from members.service.statuses.active(members.balancer.obj)
        held = members.fresh()
        self._pair(held)
        by_id = {obj["id"]: obj for obj in held}
        for item, change in self._writes:
            try:
                members.confirm(item, change, by_id)
            except InfraError as error:
                yield Failed(item.path, error)
        yield from members.drain_again(self._before, held)

    def _again(self) -> Events:
        members = self._members
        yield from members.await_turn()
        self._pair(members.fresh())
        left = [(item, change) for item, _ in self._writes if (change := members.difference(item))]
        if left:
            yield _Batch(members, left).step()

    def _pair(self, held: Iterable[Obj]) -> None:
        members = self._members
        by_id = {obj["id"]: obj for obj in held}
        by_endpoint: dict[Any, Obj] = {members.identity(obj): obj for obj in by_id.values()}
        for item, _ in self._writes:
            item.live = by_id.get((item.live or {}).get("id")) or by_endpoint.get(members.identity_of(item))


def _resent(member: Obj) -> Obj:
    return {key: member[key] for key in RESENT + RESENT_FOR_OVN if member.get(key) is not None}
