"""The steps for one machine, in turn: its record, its tags, and then its life cycle."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from saltinfra.core.bundles import guarded, in_turn, retried, steps_in
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Bundle, Event, Events, Step
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import Edit, ItemPlan
from saltinfra.core.planning.writer import Writer
from saltinfra.core.sources import OutOfService
from saltinfra.maas.machines.identity import WrongMachine
from saltinfra.maas.machines.life_cycle import LifeCycle
from saltinfra.maas.machines.machines import FIXED_WHILE_IN_USE, Machines
from saltinfra.maas.machines.spec import Machine, Stage
from saltinfra.maas.machines.status import Status, hold_on, is_idle, why_in_use
from saltinfra.maas.machines.steps import NO_PROVISION, Guard, as_drift, unguarded, until_done
from saltinfra.maas.machines.tags import plan_tags
from saltinfra.maas.machines.transitions import RELEASE, TransitionSteps


class MachineWriter(Writer[Machines]):
    def __init__(self, kind: Machines, stage: Stage | None = None) -> None:
        super().__init__(kind)
        self._stage = stage
        self._guards: dict[Item[Machine], Guard] = {}  # for the records and tags of existing machines

    def entry(self, plan: ItemPlan) -> Iterable[Event]:
        """A machine is written only if all of it could be planned.

        If its record could not be, its life cycle is planned all the same, so that one run shows every error.
        """
        item = plan.item
        if plan.failure:
            exists_already = item.live and item.path == self.service.must_be_new
            is_unidentified = item.error or isinstance(plan.failure.error, WrongMachine)
            if is_unidentified or exists_already or item.spec.absent:
                return [plan.failure]
        return guarded(item.path, self.item(plan), gives=[item.path])

    def item(self, plan: ItemPlan) -> Events:
        if plan.item.spec.absent:
            yield in_turn(self._removal(plan))
        else:
            predecessor = [event for old in plan.first for event in self._removal(old)]
            yield in_turn([*predecessor, *self._present(plan)])

    def steps(self, edit: Edit) -> Events:
        guard = self._guards.get(edit.item, unguarded)
        yield Step(edit.item.path, [edit.change], guard(lambda: self.send(edit)))

    def read_again(self, item: Item[Machine]) -> None:
        self.kind.reader.reread(item)
        self.kind.power.reread(item)

    def replan(self, item: Item[Machine]) -> ItemPlan:
        plan = super().replan(item)
        if plan.edit and item.live and (hold := hold_on(item.live)):
            raise InfraError(f"not tried again, because {hold}")
        return plan

    def _present(self, plan: ItemPlan) -> list[Event]:
        item, life_cycle = plan.item, LifeCycle(self.kind, plan.item, self._stage)
        record = self._record(plan, life_cycle.transitions)
        if item.live is None and not self.service.declared.provision:
            return list(as_drift(record, NO_PROVISION))
        if hold := item.live and hold_on(item.live):
            record = as_drift(record, hold)
        events: list[Event] = []
        errors: list[InfraError] = []
        with _noted_in(errors):
            events += record
        with _noted_in(errors):
            events += life_cycle.plan(follows_writes=bool(steps_in(events)))
        if len(errors) > 1:
            is_missing = all(error.failure is Failure.MISSING for error in errors)
            raise InfraError("; ".join(map(str, errors)), Failure.MISSING if is_missing else Failure.REFUSED)
        if errors:
            raise errors[0]
        return events

    def _record(self, plan: ItemPlan, transitions: TransitionSteps) -> Events:
        """The planner's change to the machine's own record, and then its tags."""
        item, edit = plan.item, plan.edit
        if plan.failure:
            raise plan.failure.error
        yield from plan.notes
        if item.live:
            needs_idle = edit and edit.difference.values.keys() & FIXED_WHILE_IN_USE
            objection = why_in_use if needs_idle else hold_on
            self._guards[item] = self.kind.reader.guard(item.live["system_id"], objection)
        if edit:
            yield self.repeatable(edit) if item.live else self._enlistment(edit, transitions)
        yield from plan_tags(self.service, self.kind.reader, item, self._guards.get(item, unguarded))

    def _enlistment(self, edit: Edit, transitions: TransitionSteps) -> Bundle:
        """One request enlists and commissions. If it fails, it may still have done the first of the two."""
        item, commissioning = edit.item, transitions.commissioning(None)
        step = Step(item.path, [edit.change, commissioning], lambda: self.send(edit))

        def what_is_left() -> Events:
            if item.live is None:
                yield edit.order.around([step])
            elif item.live["status"] == Status.NEW:
                yield transitions.commission()

        return retried(what_is_left, lambda: self.kind.reader.reread(item))

    def _removal(self, plan: ItemPlan) -> Events:
        """A machine whose disks are to be erased is released first."""
        item, edit = plan.item, plan.edit
        yield from plan.notes
        if edit is None:
            return
        if item.spec.erasure and not is_idle(item.obj):
            transitions = TransitionSteps(self.kind, item)
            if item.obj["status"] not in RELEASE.busy:
                yield transitions.release()
            yield transitions.follow(RELEASE)

        def is_gone() -> bool:
            self.kind.reader.reread(item)
            return item.live is None

        needs = [] if is_idle(item.obj) else [OutOfService.of(item.obj)]
        deletion = Step(item.path, [edit.change], lambda: self.send(edit), needs=needs)
        yield edit.order.around([until_done(deletion, is_gone)])


@contextmanager
def _noted_in(errors: list[InfraError]) -> Iterator[None]:
    """Adds an error to the list instead of raising it, so that planning goes on."""
    try:
        yield
    except InfraError as error:
        if error.fatal:
            raise
        errors.append(error)
