"""A machine's interfaces and storage: written on a Ready machine, forecast on a new one, or compared."""

from collections.abc import Callable, Hashable

from saltinfra.core.bundles import changes_in, placed, remarks_in
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Bundle, Change, Event, Events, Note, Obj, Step
from saltinfra.core.planning.item import Item
from saltinfra.maas.interfaces.plan import forecast_interfaces, interface_needs, plan_interfaces
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.reader import Objection
from saltinfra.maas.machines.spec import Machine, Stage
from saltinfra.maas.machines.status import UNCOMMISSIONED, Status, hold_on
from saltinfra.maas.machines.steps import Guard, as_drift, unguarded
from saltinfra.maas.storage.plan import forecast_storage, plan_storage


class Configuration:
    def __init__(self, machines: Machines, item: Item[Machine], stage: Stage | None) -> None:
        self._machines, self._maas, self._item = machines, machines.service, item
        spec = item.spec
        self._interfaces = (
            spec.interfaces if spec.has("interfaces") and stage in (None, "interfaces") else None
        )
        # A layout is worked out whole, so `only` cannot select a part of it.
        self._layout = item.declared.disk_layout if spec.disk_layout and stage in (None, "storage") else None
        self._interfaces_path, self._layout_path = (*item.path, "interfaces"), (*item.path, "disk_layout")

    def plan(self, follows_writes: bool) -> Events:
        """Both are worked out before either is written, and again when their turn comes."""
        interfaces = self._plan_interfaces()
        is_first = not (follows_writes or changes_in(interfaces))
        storage = self._plan_storage(self._guard(self._storage_objection))
        yield from remarks_in(interfaces + storage)
        if changes_in(interfaces):
            yield Step(
                self._interfaces_path,
                changes_in(interfaces),
                then=lambda: self._afresh(self._plan_interfaces, self._interfaces_objection),
                gives=_keys_given_by(interfaces),
                needs=interface_needs(self._maas, self._interfaces or {}),
            )
        if changes_in(storage):
            if self._item.obj["status"] == Status.ALLOCATED:
                raise InfraError(
                    "is Allocated, and its storage differs, which MAAS changes only on a Ready machine;"
                    " `maasng.release_machine` lets the next run go on"
                )

            def write_storage() -> Events:
                # With no step before it, the plan still stands, and one look serves many machines.
                return (
                    iter(storage) if is_first else self._afresh(self._plan_storage, self._storage_objection)
                )

            yield Step(self._layout_path, changes_in(storage), then=write_storage)

    def forecast(self, is_commissioned: bool) -> list[Change]:
        """What `plan` will change once the machine is Ready."""
        if is_commissioned:
            return changes_in(self._plan_interfaces() + self._plan_storage())
        changes = []
        if self._interfaces is not None:
            changes += forecast_interfaces(
                self._maas, self._interfaces, self._item.live, self._interfaces_path
            )
        if self._layout:
            changes += forecast_storage(self._layout, self._layout_path, self._item.spec.needs_root)
        return changes

    def differing(self) -> list[str]:
        """The declared parts that the machine does not have yet."""
        parts = {"interfaces": self._plan_interfaces, "disk_layout": self._plan_storage}
        return [f"`{key}`" for key, plan in parts.items() if changes_in(plan())]

    def drift(self, reason: str) -> Events:
        """Notes on how the machine differs, when `reason` keeps it from being configured."""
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

    def _plan_interfaces(self, guard: Guard = unguarded) -> list[Event]:
        if self._interfaces is None:
            return []
        item, path = self._item, self._interfaces_path
        return plan_interfaces(
            self._maas, self._interfaces, item.obj, path, item.spec.prune, guard, item.declared.interfaces
        )

    def _plan_storage(self, guard: Guard = unguarded) -> list[Event]:
        if not self._layout:
            return []
        item = self._item
        return plan_storage(
            self._maas, self._layout, item.obj, self._layout_path, item.spec.needs_root, guard
        )

    def _afresh(self, plan: Callable[[Guard], list[Event]], objection: Objection) -> Events:
        """For a step that has waited for its turn: the machine or its networks may have changed since."""
        self._machines.reader.reread(self._item)
        machine = self._item.obj
        obstacle = objection(machine)
        if obstacle and (machine["status"] in UNCOMMISSIONED or changes_in(plan(unguarded))):
            raise InfraError(f"not configured, because {obstacle}")
        return iter(plan(self._guard(objection)))

    def _guard(self, objection: Objection) -> Guard:
        return self._machines.reader.guard(self._item.obj["system_id"], objection)

    def _interfaces_objection(self, machine: Obj) -> str | None:
        return self._why_closed(machine, Status.READY, Status.ALLOCATED)

    def _storage_objection(self, machine: Obj) -> str | None:
        is_as_planned = machine["storage_digest"] == self._item.obj["storage_digest"]
        changed = None if is_as_planned else "its storage was changed during the run; run again"
        return self._why_closed(machine, Status.READY) or changed

    def _why_closed(self, machine: Obj, *open_statuses: Status) -> str | None:
        """Why the machine may no longer be configured, or None."""
        if hold := hold_on(machine):
            return hold
        if owner := self._machines.reader.other_owner(machine):
            return f"{owner} has taken it"
        return None if machine["status"] in open_statuses else f"it is now {machine['status_name']}"


def _keys_given_by(events: list[Event]) -> list[Hashable]:
    """Other steps cannot see those that a deferred step yields, so it gives their keys itself."""
    keys = (key for each in placed(events) for key in each.order.gives)
    return list(dict.fromkeys(key for key in keys if not isinstance(key, Step | Bundle)))
