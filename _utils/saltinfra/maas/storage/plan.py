"""Plans a machine's storage. Whether the machine may be changed is the caller's to decide."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Change, Events, Note, Obj, Path, Step, in_order
from saltinfra.core.words import UNKNOWN
from saltinfra.maas.machines.lookup import read_machine
from saltinfra.maas.storage.draft import Draft, check_acceptable
from saltinfra.maas.storage.live import read_storage, storage_at_a_glance
from saltinfra.maas.storage.model import EFI, Key, Storage
from saltinfra.maas.storage.resolve import check_raid
from saltinfra.maas.storage.spec import DiskLayout
from saltinfra.maas.storage.writes import Write, Writes

if TYPE_CHECKING:
    from saltinfra.maas.service import Maas


def plan_storage(maas: "Maas", layout: DiskLayout, machine: Obj, path: Path) -> Events:
    """Raises, before any step, if the layout cannot be built. No request is made if nothing differs."""
    _check_raids(layout)
    if machine["raids"] or machine["volume_groups"]:
        with suppress(InfraError):
            glimpsed = storage_at_a_glance(machine)
            if glimpsed and matches(maas, layout, glimpsed):
                return iter(())
    live = read_storage(maas, machine)
    draft = Draft(maas, layout, live)
    steps = steps_between(maas, live, draft.storage, path, draft.resolved.path_of)
    return iter([*steps, *_doubts(draft.storage, path)] if steps else [])


def forecast_storage(layout: DiskLayout, path: Path) -> list[Change]:
    """For a machine whose disks commissioning has yet to find."""
    _check_raids(layout)
    if not (layout.type or layout.bootable_device or layout.disk):
        return []
    return [Change(path, "storage", "configure", {"layout": UNKNOWN}, {"layout": UNKNOWN})]


def matches(maas: "Maas", layout: DiskLayout, live: Storage) -> bool:
    return not any(Writes(maas, live, Draft(maas, layout, live).storage))


def steps_between(
    maas: "Maas",
    live: Storage,
    wanted: Storage,
    path: Path,
    path_of: Callable[[Key], Path] = lambda key: ("disk", *key),
) -> list[Step]:
    """All steps have the layout's path, so that a failure is reported once, not for each step behind it."""
    check_acceptable(live, wanted)
    system_id = live.machine["system_id"]

    def step(write: Write) -> Step:
        def again() -> Events:
            if not write.is_done(read_storage(maas, read_machine(maas, system_id))):
                yield step(write)

        changes = [
            Change(
                (*path, *path_of(edit.key)) if edit.key else path, edit.kind, edit.action, edit.old, edit.new
            )
            for edit in write.edits
        ]
        return Step(path, changes, write.send, again=again, lane=("machine", system_id))

    steps = [step(write) for write in Writes(maas, live, wanted)]
    return [event for event in in_order(steps) if isinstance(event, Step)]


def _check_raids(layout: DiskLayout) -> None:
    for name, device in layout.disk.items():
        if device.level is not None and device.members and not device.absent:
            check_raid(name, device.level, len(device.members), len(device.spares))


def _doubts(storage: Storage, path: Path) -> Iterator[Note]:
    mounts = {piece.mounted_at for piece in storage.pieces.values()}
    if storage.boot and storage.boots_from_whole_disk:
        yield Note("warnings", path, f"`{storage.boot[0]}` is used whole, but a boot disk needs partitions")
    if "/" not in mounts:
        yield Note("warnings", path, "nothing is mounted at /, which a deployment needs")
    elif storage.is_uefi and EFI not in mounts:
        yield Note("warnings", path, f"the machine boots by UEFI, and nothing is mounted at {EFI}")
