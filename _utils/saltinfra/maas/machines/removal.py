"""The checks around deleting a machine. MAAS itself would delete a deployed one without a word."""

from collections.abc import Iterator

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Item, LeftAlone
from saltinfra.maas.maas_kind import MOST_NAMED
from saltinfra.maas.machines.lookup import is_called, macs_of
from saltinfra.maas.machines.spec import Machine
from saltinfra.maas.machines.status import RELEASABLE, RELEASING, group_tags, hold_on, is_idle, why_in_use
from saltinfra.maas.machines.steps import NO_PROVISION
from saltinfra.maas.session import MaasSession


def check_removal(maas: MaasSession, item: Item[Machine]) -> None:
    """While planning. Raises LeftAlone for a machine that stays, and InfraError for one that cannot go."""
    machine, is_pruned = item.obj, not (item.selected or item.is_replaced)
    if is_pruned and (reason := why_in_use(machine)):
        raise LeftAlone(item.drift(f"not pruned, because {reason}"))
    _check_is_meant(item)
    if hold := hold_on(machine):
        raise _not_deleted(item, hold)
    if is_idle(machine):
        return
    _check_is_forced(item)
    if not maas.declared.provision:
        raise _not_deleted(item, NO_PROVISION)
    if item.spec.erasure and machine["status"] not in {*RELEASABLE, *RELEASING}:
        raise InfraError(f"is {machine['status_name']}, so MAAS cannot erase its disks before it is deleted")


def check_still_removable(item: Item[Machine], was_idle: bool) -> None:
    """Just before the request, for a machine that has been read again."""
    if hold := hold_on(item.obj):
        raise InfraError(f"not deleted, because {hold}")
    if group_tags(item.obj) and not (item.selected or item.is_replaced):
        raise InfraError("not pruned, because it joined a group during the run")
    if not is_idle(item.obj):
        _check_is_forced(item)
        if was_idle:
            raise InfraError(f"not deleted, because it became {item.obj['status_name']} during the run")


def deleted_with(maas: MaasSession, machine: Obj) -> Iterator[str]:
    """A warning for each other thing that MAAS deletes along with the machine."""
    if host := machine["pod"]:
        yield f"deleting it also destroys the virtual machine and its disks on the VM host `{host['name']}`"
    devices = maas.read("devices/")
    if children := sorted(obj["hostname"] for obj in devices if obj["parent"] == machine["system_id"]):
        yield f"MAAS deletes its child devices and their addresses with it: {some(children, MOST_NAMED)}"


def summary_of(machine: Obj) -> Obj:
    """What the report shows of a machine that is deleted."""
    return {"name": machine["hostname"], "id": machine["system_id"], "status": machine["status_name"]}


def _check_is_meant(item: Item[Machine]) -> None:
    """The hostname may have passed to other hardware, or belong to a machine in another domain."""
    machine, macs = item.obj, item.declared.pxe_interface_mac
    if macs and set(macs).isdisjoint(macs_of(machine)):
        raise InfraError(
            f"not deleted, because it has no interface with the MAC {some(macs)}; MAAS sees"
            f" {some(macs_of(machine), 20)}. If it is the one meant, remove `pxe_interface_mac`"
        )
    if not (item.declared.id or is_called(machine, item.name)):
        raise InfraError(f"not deleted, because the machine of that hostname is `{machine['fqdn']}`")


def _check_is_forced(item: Item[Machine]) -> None:
    if not item.spec.force:
        status = item.obj["status_name"]
        raise InfraError(f"is {status}, so deleting it takes `force: true` beside `absent: true`")


def _not_deleted(item: Item[Machine], reason: str) -> LeftAlone:
    return LeftAlone(item.drift(f"no delete of the machine, because {reason}", summary_of(item.obj)))
