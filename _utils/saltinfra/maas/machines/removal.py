"""Deleting a machine. MAAS itself would delete a deployed one without a word."""

from collections.abc import Hashable, Iterator

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Item, released
from saltinfra.core.plan import Change, Events, Note, Obj, Step, in_order
from saltinfra.core.words import some
from saltinfra.maas.machines.configuration import as_drift, changes_in
from saltinfra.maas.machines.life import NO_PROVISION
from saltinfra.maas.machines.lookup import hold_on
from saltinfra.maas.machines.moves import RELEASE, Moves
from saltinfra.maas.machines.roster import Roster
from saltinfra.maas.machines.spec import Machine
from saltinfra.maas.machines.status import RELEASABLE, is_idle
from saltinfra.maas.network.occupants import networks_left
from saltinfra.maas.region.kind import MOST_NAMED


def groups_left(machine: Obj) -> list[Hashable]:
    """For the deletion of a zone, pool or domain, which waits until its machines have moved."""
    return [released(key, machine[key]["id"]) for key in ("zone", "pool", "domain") if machine[key]]


def plan_removal(machines: Roster, item: Item[Machine]) -> Events:
    events = list(_removal(machines, item))
    if changes_in(events):
        yield from (Note("warnings", item.path, loss) for loss in _losses(machines, item.obj))
    yield from events


def _losses(machines: Roster, machine: Obj) -> Iterator[str]:
    if host := machine["pod"]:
        yield f"deleting it also destroys the virtual machine and its disks on the VM host `{host['name']}`"
    devices = machines.service.read("devices/")
    if children := sorted(obj["hostname"] for obj in devices if obj["parent"] == machine["system_id"]):
        yield f"MAAS deletes its child devices and their addresses with it: {some(children, MOST_NAMED)}"


def _removal(machines: Roster, item: Item[Machine]) -> Events:
    machine, spec = item.obj, item.spec
    machines.check_is_meant(item)
    deletion = _deletion(machines, item)
    if hold := hold_on(machine):
        return as_drift([deletion], hold)
    if is_idle(machine):
        return iter([deletion])
    if not spec.force:
        raise InfraError(_in_use(machine))
    if not machines.service.declared.provision:
        return as_drift([deletion], NO_PROVISION)
    if not spec.erasure:
        return iter([deletion])
    moves = Moves(machines, item)
    if machine["status"] in RELEASE.busy:
        return in_order([moves.follow(RELEASE), deletion])
    if machine["status"] not in RELEASABLE:
        raise InfraError(f"is {machine['status_name']}, so MAAS cannot erase its disks before it is deleted")
    return in_order([moves.release(spec.erasure), moves.follow(RELEASE), deletion])


def _in_use(machine: Obj) -> str:
    return f"is {machine['status_name']}, so deleting it takes `force: true` beside `absent: true`"


def _deletion(machines: Roster, item: Item[Machine]) -> Step:
    def write() -> None:
        machines.reread(item)
        if item.live:
            if hold := hold_on(item.live):
                raise InfraError(f"not deleted, because {hold}")
            if not (is_idle(item.live) or item.spec.force):
                raise InfraError(_in_use(item.live))
            machines.delete(item)
            try:
                machines.reread(item)  # an empty reply proves nothing
            except InfraError as error:
                raise InfraError(f"the deletion could not be confirmed: {error}", Failure.LOST) from error
            if item.live:
                raise InfraError(
                    "MAAS still has it after its deletion; did a proxy answer in its place?",
                    Failure.LOST,
                )

    def again() -> Events:
        machines.reread(item)
        if item.live:
            yield _deletion(machines, item)

    machine = item.obj
    old = {"name": machine["hostname"], "id": machine["system_id"], "status": machine["status_name"]}
    change = Change(item.path, "machine", "delete", old)
    gives = [item.path, *groups_left(machine), *networks_left(machine)]
    return Step(item.path, [change], write, again=again, gives=gives)
