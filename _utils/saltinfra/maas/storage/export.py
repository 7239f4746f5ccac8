"""A machine's storage as a `disk_layout`."""

from contextlib import suppress

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.core.reading import Reader
from saltinfra.maas.session import MaasSession
from saltinfra.maas.storage.live import read_storage, storage_at_a_glance
from saltinfra.maas.storage.model import (
    DISK,
    EFI,
    GROUP,
    MADE_OF_MEMBERS,
    OTHER,
    PARTITION,
    VOLUME,
    Piece,
    Storage,
    fields_of,
    filesystem_fields,
)
from saltinfra.maas.storage.plan import matches
from saltinfra.maas.storage.sizes import REST, aligned
from saltinfra.maas.storage.spec import SWAP_MOUNT, DiskLayout
from saltinfra.maas.storage.tags import tag_fields


def export_storage(maas: MaasSession, machine: Obj) -> Obj | None:
    """None for a machine with no disks and, with a warning, for storage that a layout cannot express."""
    if not machine["blockdevice_set"]:
        return None
    live = storage_at_a_glance(maas, machine) or read_storage(maas, machine)
    boot = {"bootable_device": live.boot[0]} if live.boot else {}
    has_partition_tags = any(piece.tags for piece in live.of_kind(PARTITION))
    if not has_partition_tags and (ready_made := ready_made_type(maas, live)):
        tagged = {disk.name: tags for disk in live.of_kind(DISK) if (tags := tag_fields(disk))}
        chosen = {} if live.boot == live.of_kind(DISK)[0].key else boot
        return {"type": ready_made, **chosen} | ({"disk": tagged} if tagged else {})
    devices = {piece.name: _device(live, piece) for piece in live.of_kind(DISK, *MADE_OF_MEMBERS)}
    layout = {
        "type": "custom",
        **boot,
        "disk": {name: entry for name, entry in devices.items() if entry != {"type": "physical"}},
    }
    is_renamed = any(group.name != (group.obj or {})["name"] for group in live.of_kind(GROUP))
    is_odd = is_renamed or live.of_kind(OTHER) or live.boots_from_whole_disk
    read_back = None if is_odd else Reader().read(DiskLayout, layout, ())
    with suppress(InfraError):
        if read_back and matches(maas, read_back, live):
            return layout
    maas.warn(
        f"the storage of {machine['hostname']} is not exported: no `disk_layout` describes it"
        " (a datastore, a bcache on a volume or without a cache set, two volume groups of one name,"
        " or a boot disk that is used whole)"
    )
    return None


def ready_made_type(maas: MaasSession, live: Storage) -> str | None:
    """`flat` or `lvm`, if the storage is just what that layout makes by default."""
    for piece in live.pieces.values():
        is_elsewhere = piece.kind == DISK and piece.key != live.boot
        if is_elsewhere and (piece.filesystem or live.above(piece.key)):
            return None
    for layout in (DiskLayout(type="flat"), DiskLayout(type="lvm")):
        with suppress(InfraError):
            if matches(maas, layout, live):
                return layout.type
    return None


def _device(live: Storage, device: Piece) -> Obj:
    entry = fields_of(device) | _contents(device)
    if children := live.above(device.key, PARTITION, VOLUME):
        listed = {child.key[-1]: fields_of(child) | _contents(child) for child in children}
        if not aligned(live.usable(device) - sum(child.size for child in children)):
            listed[children[-1].key[-1]]["size"] = REST
        for child in children:
            if child.kind == PARTITION:
                listed[child.key[-1]]["bootable"] = child.bootable
                if child.bootable == (child.mounted_at == EFI):
                    del listed[child.key[-1]]["bootable"]
        entry["volume" if device.kind == GROUP else "partition_schema"] = listed
    return entry


def _contents(piece: Piece) -> Obj:
    fields = {
        key: value
        for key, value in filesystem_fields(piece).items()
        if value and (key, value) != ("mount", SWAP_MOUNT)
    }
    is_idle_swap = piece.filesystem and piece.filesystem.type == "swap" and not piece.filesystem.mount
    return fields | tag_fields(piece) | ({"mount": None} if is_idle_swap else {})
