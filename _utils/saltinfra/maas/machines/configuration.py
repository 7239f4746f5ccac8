"""A machine's interfaces and storage: planned on a Ready machine, foreseen on a new one, else compared."""

from collections.abc import Callable, Iterable

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Item
from saltinfra.core.plan import Change, Event, Events, Failed, Note, Obj, Path, Step
from saltinfra.maas.interfaces.plan import forecast_interfaces, interface_needs, plan_interfaces
from saltinfra.maas.machines.lookup import hold_on
from saltinfra.maas.machines.roster import Roster
from saltinfra.maas.machines.spec import Machine
from saltinfra.maas.machines.status import UNCOMMISSIONED, Status
from saltinfra.maas.storage.plan import forecast_storage, plan_storage

Objection = Callable[[Obj], str | None]


def changes_in(events: Iterable[Event]) -> list[Change]:
    return [change for event in events if isinstance(event, Step) for change in event.changes]


def as_drift(events: Iterable[Event], reason: str) -> Events:
    """What the steps would change, as notes."""
    for event in events:
        if not isinstance(event, Step):
            yield event
        for change in changes_in([event]):
            comment = f"no {change.action} of the {change.kind.replace('_', ' ')}, because {reason}"
            yield Note("drift", change.path, comment, change.old, change.new)


class Configuration:
    def __init__(self, machines: Roster, item: Item[Machine], stage: str | None) -> None:
        self._machines, self._maas, self._item = machines, machines.service, item
        spec = item.spec
        self._interfaces = (
            spec.interfaces if spec.has("interfaces") and stage in (None, "interfaces") else None
        )
        # A layout is worked out whole, so `only` cannot select a part of it.
        self._layout = item.declared.disk_layout if spec.disk_layout and stage in (None, "storage") else None
        self._interfaces_path, self._layout_path = (*item.path, "interfaces"), (*item.path, "disk_layout")

    def plan(self) -> Events:
        """Both are worked out before either is written."""
        interfaces, storage = self._plan_interfaces(), self._plan_storage()
        yield from (event for event in interfaces + storage if not isinstance(event, Step))
        if changes_in(interfaces):
            step = _group(
                self._interfaces_path,
                interfaces,
                lambda: self._afresh(self._plan_interfaces, self._interfaces_objection),
            )
            step.needs += interface_needs(self._maas, self._interfaces or {})
            yield step
        if changes_in(storage):
            if self._item.obj["status"] == Status.ALLOCATED:
                raise InfraError(
                    "is Allocated, and its storage differs, which MAAS changes only on a Ready machine;"
                    " `maasng.release_machine` lets the next run go on"
                )
            # With no step before it, the plan stands, and one look serves many machines.
            as_planned = self._guarded(storage, self._storage_objection)
            layout: Step = _group(
                self._layout_path,
                storage,
                lambda: (
                    self._afresh(self._plan_storage, self._storage_objection) if layout.needs else as_planned
                ),
            )
            yield layout

    def forecast(self, is_commissioned: bool) -> list[Change]:
        """What `plan` will change once the machine is Ready."""
        if is_commissioned:
            return changes_in(self._plan_interfaces() + self._plan_storage())
        changes = []
        if self._interfaces is not None:
            changes += forecast_interfaces(self._maas, self._interfaces, self._interfaces_path)
        if self._layout:
            changes += forecast_storage(self._layout, self._layout_path, self._item.spec.needs_root)
        return changes

    def differing(self) -> list[str]:
        """The declared parts that the machine does not have yet."""
        parts = {"interfaces": self._plan_interfaces, "disk_layout": self._plan_storage}
        return [f"`{key}`" for key, plan in parts.items() if changes_in(plan())]

    def drift(self, reason: str) -> Events:
        parts = [
            (self._interfaces, self._interfaces_path, self._plan_interfaces),
            (self._layout, self._layout_path, self._plan_storage),
        ]
        for path, plan in ((path, plan) for declared, path, plan in parts if declared):
            if self._item.obj["status"] in UNCOMMISSIONED:
                yield Note("drift", path, f"not configured, because {reason}")
                continue
            try:
                yield from as_drift(plan(), reason)
            except InfraError as error:
                if error.fatal:
                    raise
                yield Note("drift", path, f"not configured, because {reason}; nor could it be: {error}")

    def _plan_interfaces(self) -> list[Event]:
        if self._interfaces is None:
            return []
        item = self._item
        return _whole(
            plan_interfaces(self._maas, self._interfaces, item.obj, self._interfaces_path, item.spec.prune)
        )

    def _plan_storage(self) -> list[Event]:
        if not self._layout:
            return []
        item = self._item
        return _whole(
            plan_storage(self._maas, self._layout, item.obj, self._layout_path, item.spec.needs_root)
        )

    def _afresh(self, plan: Callable[[], list[Event]], objection: Objection) -> Events:
        """For a step that has waited for its turn: the machine or its networks may have changed since."""
        self._machines.reread(self._item)
        machine = self._item.obj
        obstacle = objection(machine)
        if obstacle and (machine["status"] in UNCOMMISSIONED or changes_in(plan())):
            raise InfraError(f"not configured, because {obstacle}")
        return self._guarded(plan(), objection)

    def _guarded(self, events: list[Event], objection: Objection) -> Events:
        return iter(self._machines.freshness.guarding(self._item.obj["system_id"], events, objection))

    def _interfaces_objection(self, machine: Obj) -> str | None:
        return self._why_closed(machine, Status.READY, Status.ALLOCATED)

    def _storage_objection(self, machine: Obj) -> str | None:
        is_as_planned = _disks(machine) == _disks(self._item.obj)
        changed = None if is_as_planned else "its storage was changed during the run; run again"
        return self._why_closed(machine, Status.READY) or changed

    def _why_closed(self, machine: Obj, *open_statuses: Status) -> str | None:
        if hold := hold_on(machine):
            return hold
        if owner := self._machines.other_owner(machine):
            return f"{owner} has taken it"
        return None if machine["status"] in open_statuses else f"it is now {machine['status_name']}"


def _disks(machine: Obj) -> Obj:
    return {device["id"]: device for device in machine["blockdevice_set"]}


def _group(path: Path, events: list[Event], then: Callable[[], Events]) -> Step:
    """One step that is done when all of these are."""
    gives = [key for step in events if isinstance(step, Step) for key in step.gives]
    return Step(path, changes_in(events), then=then, gives=gives)


def _whole(plan: Events) -> list[Event]:
    events = list(plan)
    for event in events:
        if isinstance(event, Failed):
            raise event.error
    return events
