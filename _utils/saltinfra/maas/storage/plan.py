"""Plans a machine's storage. Whether the machine may be changed is the caller's to decide."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from saltinfra.core.bundles import in_turn
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import UNKNOWN
from saltinfra.core.plan import Bundle, Change, Event, Note, Obj, Path, Step
from saltinfra.maas.machines.lookup import read_machine
from saltinfra.maas.machines.steps import PICK, Guard, unguarded, until_done
from saltinfra.maas.session import MaasSession
from saltinfra.maas.storage.default_layout import is_default
from saltinfra.maas.storage.live import read_storage, storage_at_a_glance
from saltinfra.maas.storage.model import DISK, EFI, MADE_OF_MEMBERS, RAID, Key, Storage, described, in_words
from saltinfra.maas.storage.resolve import check_raid
from saltinfra.maas.storage.sizes import as_text
from saltinfra.maas.storage.spec import FEWEST_MEMBERS, DiskLayout, mount_point
from saltinfra.maas.storage.wanted import WantedStorage, check_acceptable
from saltinfra.maas.storage.writes import StorageRequests, Write

NO_ROOT = "nothing is mounted at /, which a deployment needs"


def plan_storage(
    maas: MaasSession, layout: DiskLayout, machine: Obj, path: Path, needs_root: bool, guard: Guard
) -> list[Event]:
    """Raises, before any step, if the layout cannot be built.

    If nothing differs, no request is made, apart from one for a machine with bcaches.
    """
    _check_raids(layout)
    if machine["raids"] or machine["volume_groups"] or machine["cache_sets"]:
        with suppress(InfraError):
            if at_a_glance := storage_at_a_glance(maas, machine):
                wanted = WantedStorage(maas, layout, at_a_glance)
                if not any(StorageRequests(maas, at_a_glance, wanted.storage)):
                    _check_root(wanted.storage, needs_root)
                    return list(_undeclared(layout, wanted, path))
    live = read_storage(maas, machine)
    wanted = WantedStorage(maas, layout, live)
    picks = [
        Change((*path, "disk", label), DISK, PICK, None, {"picked": list(map(described, disks))})
        for label, disks in wanted.resolved.picks.items()
    ]
    steps = steps_between(maas, live, wanted.storage, path, wanted.resolved.path_of, guard, picks)
    _check_root(wanted.storage, needs_root)
    return [*steps, *(_warnings(wanted.storage, path) if steps else ()), *_undeclared(layout, wanted, path)]


def forecast_storage(layout: DiskLayout, path: Path, needs_root: bool) -> list[Change]:
    """The change to preview for a machine whose disks commissioning has yet to find."""
    _check_raids(layout)
    mounts = {mount_point(contents.mount) for _, contents in layout.contents()}
    if needs_root and layout.type == "custom" and layout.disk and "/" not in mounts:
        raise InfraError(NO_ROOT)
    if not (layout.type or layout.bootable_device or layout.disk):
        return []
    unknown = {"layout": UNKNOWN}
    shown = unknown, unknown | _as_declared(layout)
    return [Change(path, "storage", "configure", unknown, unknown, shown=shown, covers=path)]


def _as_declared(layout: DiskLayout) -> Obj:
    """For a reviewer: the layout's own keys, and a field for each device, partition and volume."""
    fields = layout.model_dump(exclude_unset=True, exclude={"disk"})
    for name, device in layout.disk.items():
        own = device.model_dump(exclude_unset=True)
        partitions, volumes = own.pop("partition_schema", {}), own.pop("volume", {})
        # These differ from machine to machine, so as fields of their own they let a rack be folded.
        fields |= {f"{key} of {name}": own.pop(key) for key in ("serial", "id_path") if key in own}
        fields |= {f"disk {name}": own} if own else {}
        fields |= {f"partition {name}/{key}": keys for key, keys in partitions.items()}
        fields |= {f"volume {name}/{key}": keys for key, keys in volumes.items()}
    return fields


def matches(maas: MaasSession, layout: DiskLayout, live: Storage) -> bool:
    """Whether the storage is already as the layout declares it."""
    return not any(StorageRequests(maas, live, WantedStorage(maas, layout, live).storage))


def steps_between(
    maas: MaasSession,
    live: Storage,
    wanted: Storage,
    path: Path,
    path_of: Callable[[Key], Path] = lambda key: ("disk", *key),
    guard: Guard = unguarded,
    picks: Sequence[Change] = (),
) -> list[Bundle]:
    """All steps have the layout's path, so that a failure is reported once, not for each step behind it.

    `picks` say which disks each `match` took, and are reported with the first write.
    """
    check_acceptable(live, wanted)
    system_id = live.machine["system_id"]

    def step(write: Write, is_first: bool) -> Bundle:
        changes = [
            replace(
                c,
                path=(*path, *path_of(c.path)) if c.path else path,
                undoes_configuration=_undoes_configuration(live, c),
            )
            for c in write.changes
        ]
        return until_done(
            Step(
                path, [*(picks if is_first else ()), *changes], guard(write.send), lane=("machine", system_id)
            ),
            lambda: write.is_done(read_storage(maas, read_machine(maas, system_id))),
        )

    steps = [step(write, at == 0) for at, write in enumerate(StorageRequests(maas, live, wanted))]
    return [in_turn(steps)] if steps else []


def _undoes_configuration(live: Storage, change: Change) -> bool:
    old, new = change.old or {}, change.new or {}
    if set(old.get("tags", ())) - set(new.get("tags", ())):  # commissioning's own tags are never listed
        return True
    return "tags" not in new and any(old.values()) and not is_default(live, change.path)


def _check_raids(layout: DiskLayout) -> None:
    enough = max(FEWEST_MEMBERS.values())  # what `all` comes to is checked once the disks are picked
    counts = {key: enough if it.count == "all" else it.count for key, it in layout.matches.items()}
    for name, device in layout.disk.items():
        if device.level is not None and device.members and not device.absent:
            members = sum(counts.get(layout.referent(member)[0], 1) for member in device.members)
            check_raid(name, device.level, members, len(device.spares))


def _check_root(storage: Storage, needs_root: bool) -> None:
    """A machine without disks needs no root, since it is deployed in memory."""
    if needs_root and storage.pieces and all(piece.mounted_at != "/" for piece in storage.pieces.values()):
        raise InfraError(NO_ROOT)


def _undeclared(layout: DiskLayout, wanted: WantedStorage, path: Path) -> Iterator[Note]:
    """Notes on undeclared devices that hold something. MAAS lays out the boot disk itself."""
    storage, declared = wanted.storage, wanted.resolved.devices
    in_use = {key[0] for name in declared if (name,) in storage.pieces for key in storage.pieces[name,].below}
    formatted = {piece.key[0] for piece in storage.pieces.values() if piece.filesystem}
    for piece in storage.of_kind(DISK, *MADE_OF_MEMBERS) if layout.has("disk") else ():
        is_listed = piece.kind != DISK or (piece.name in formatted and piece.key != storage.boot)
        if is_listed and piece.name not in declared and piece.name not in in_use:
            yield Note("undeclared", (*path, "disk", piece.name), f"{in_words(piece.kind)} not in the pillar")


def _warnings(storage: Storage, path: Path) -> Iterator[Note]:
    mounts = {piece.mounted_at for piece in storage.pieces.values()}
    if storage.boot and storage.boots_from_whole_disk:
        yield Note("warnings", path, f"`{storage.boot[0]}` is used whole, but a boot disk needs partitions")
    for raid in storage.of_kind(RAID):
        if spares := storage.small_spares(raid):
            size = as_text(raid.size)
            yield Note(
                "warnings", path, f"`{raid.name}` has only {size}, because of the smaller spare {spares}"
            )
    if "/" not in mounts:
        yield Note("warnings", path, NO_ROOT)
    elif storage.is_uefi and EFI not in mounts:
        yield Note("warnings", path, f"the machine boots by UEFI, and nothing is mounted at {EFI}")
