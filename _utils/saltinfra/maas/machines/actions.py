"""What an operator does to one machine: power, abort, lock, rescue, broken and fixed, and its events."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Change, Events, Obj, Step
from saltinfra.core.planning.item import Item
from saltinfra.core.wait import Wait
from saltinfra.maas.machines.lookup import find_machine
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.provisioning import one_machine, reported
from saltinfra.maas.machines.spec import Machine
from saltinfra.maas.machines.status import BY_STATUS, INSTALLED, RESCUE, Status, condition, hold_on
from saltinfra.maas.machines.steps import until_done
from saltinfra.maas.machines.transitions import COMMENT, Transition, TransitionSteps
from saltinfra.maas.session import MaasSession

# The statuses in which an abort does something, and the status that it leaves.
ABORTS = {
    Status.COMMISSIONING: Status.NEW,
    Status.TESTING: Status.READY,
    Status.DEPLOYING: Status.ALLOCATED,
    Status.DISK_ERASING: Status.FAILED_DISK_ERASING,
}
ENTER_RESCUE = Transition(
    "rescue_mode", "entry to rescue mode", (Status.ENTERING_RESCUE_MODE,), (Status.RESCUE_MODE,)
)
EXIT_RESCUE = Transition(
    "exit_rescue_mode", "exit from rescue mode", (Status.EXITING_RESCUE_MODE,), tuple(set(Status) - RESCUE)
)


@dataclass(frozen=True)
class Action:
    """One `op` of a machine, and the field that it changes."""

    field: str
    value: object  # the field's value afterwards; None where MAAS decides it
    is_done: Callable[[Obj], bool]
    objection: Callable[[Obj], str | None] = lambda machine: None
    transition: Transition | None = None


def _is(*statuses: Status) -> Callable[[Obj], bool]:
    return lambda machine: machine["status"] in statuses


def _only_in(statuses: Collection[Status]) -> Callable[[Obj], str | None]:
    return lambda machine: None if machine["status"] in statuses else f"it is {condition(machine)}"


def _why_no_power_control(machine: Obj) -> str | None:
    return "MAAS has no control of its power" if machine["power_type"] in ("", "manual") else None


def _why_not_started(machine: Obj) -> str | None:
    if machine["status"] == Status.ALLOCATED:
        return "it is Allocated, so MAAS would deploy it; `maasng.deploy_machine` does that"
    return _why_no_power_control(machine) or (
        None if machine["owner"] else "MAAS starts only a machine that has an owner"
    )


ACTIONS = {
    "power_on": Action("power_state", "on", lambda m: m["power_state"] == "on", _why_not_started),
    "power_off": Action("power_state", "off", lambda m: m["power_state"] == "off", _why_no_power_control),
    "abort": Action("status", None, lambda machine: machine["status"] not in ABORTS),
    "lock": Action("locked", True, lambda machine: machine["locked"], _only_in(INSTALLED)),
    "unlock": Action("locked", False, lambda machine: not machine["locked"]),
    "rescue_mode": Action(
        "status", "Rescue mode", _is(Status.RESCUE_MODE, Status.ENTERING_RESCUE_MODE), transition=ENTER_RESCUE
    ),
    "exit_rescue_mode": Action(
        "status", None, _is(*EXIT_RESCUE.ends, *EXIT_RESCUE.busy), transition=EXIT_RESCUE
    ),
    "mark_broken": Action("status", "Broken", _is(Status.BROKEN)),
    "mark_fixed": Action("status", None, lambda machine: machine["status"] != Status.BROKEN),
}


def act(maas: MaasSession, name: str, op: str, comment: str | None = None, wait: bool = True) -> Events:
    """An `op` that is not in ACTIONS goes to MAAS as it is, and is never repeated."""
    kind, item = one_machine(maas, name)
    return reported(item, _ActionSteps(kind, item, op, comment or COMMENT).plan(wait))


class _ActionSteps:
    def __init__(self, kind: Machines, item: Item[Machine], op: str, comment: str) -> None:
        self._kind, self._item, self._op, self._form = kind, item, op, {"comment": comment}
        self._action = ACTIONS.get(op)

    def plan(self, wait: bool) -> Events:
        item, action = self._item, self._action
        if not self._is_done():
            self._check()
            step = Step(item.path, [self._change()], self._write)
            yield until_done(step, self._is_done_by_now) if action else step
            if wait and self._op == "abort":
                yield Step(item.path, then=self._aborted)
        if wait and action and action.transition:
            yield TransitionSteps(self._kind, item).follow(action.transition)

    def _is_done(self) -> bool:
        machine = self._item.obj
        if self._action and self._action.field == "power_state" and not _why_no_power_control(machine):
            # MAAS's own record of it may be stale.
            machine["power_state"] = _query_power(self._kind.service, machine)["state"]
        return bool(self._action and self._action.is_done(machine))

    def _check(self) -> None:
        machine = self._item.obj
        hold = hold_on(machine | {"locked": False} if self._op == "unlock" else machine)
        if objection := hold or (self._action and self._action.objection(machine)):
            raise InfraError(f"no {self._op}, because {objection}")
        is_free = machine["status"] == Status.READY and not machine["owner"]
        if self._op == "mark_broken" and not is_free:
            owner = self._kind.reader.other_owner(machine) if machine["owner"] else "nobody"
            if owner:
                raise InfraError(f"MAAS lets only its owner mark it broken, and it belongs to {owner}")

    def _change(self) -> Change:
        machine, action = self._item.obj, self._action
        if not action:
            return Change(self._item.path, "machine", self._op)
        old = machine["status_name" if action.field == "status" else action.field]
        after = ABORTS[machine["status"]].label if self._op == "abort" else action.value
        new = None if after is None else {action.field: after}
        return Change(self._item.path, "machine", self._op, {action.field: old}, new)

    def _is_done_by_now(self) -> bool:
        """Asks MAAS, after a failed request. Raises if the request may not be sent again."""
        self._kind.reader.reread(self._item)
        if not (is_done := self._is_done()):
            self._check()
        return is_done

    def _write(self) -> None:
        client, machine = self._kind.client, self._item.obj
        if self._op == "mark_broken" and not machine["owner"]:  # even an admin has to own it first
            client.post("machines/", {"system_id": machine["system_id"]}, op="allocate")
        client.post(self._kind.url_of(machine), self._form, op=self._op)

    def _aborted(self) -> Events:
        """MAAS answers an abort with the old status, so the new one has to be waited for."""
        item = self._item
        yield Wait(
            f"the abort of {item.name}",
            self._kind.reader.poll,
            item.obj["system_id"],
            lambda machine: machine is None or machine["status"] not in ABORTS,
            condition,
            counted=BY_STATUS,
        )


def _query_power(maas: MaasSession, machine: Obj) -> Obj:
    answer: Obj = maas.client.get(maas.kind(Machines).url_of(machine), op="query_power_state")
    return answer


def power_state(maas: MaasSession, name: str) -> Obj:
    return _query_power(maas, find_machine(maas, name))


Level = Annotated[
    Literal["AUDIT", "DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"],
    BeforeValidator(lambda v: str(v).upper()),
]


def events(
    maas: MaasSession, name: str, level: Level, limit: Annotated[int, Field(ge=1, le=1000)]
) -> list[Obj]:
    system_id = find_machine(maas, name)["system_id"]
    return list(maas.client.get("events/", op="query", id=system_id, level=level, limit=limit)["events"])
