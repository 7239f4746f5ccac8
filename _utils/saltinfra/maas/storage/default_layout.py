"""Tells the layout that commissioning makes from one that somebody configured.

MAAS does not record who made a partition. So this goes by the sizes, names and filesystems of its flat and
LVM layouts, and each piece is judged by itself, because a stopped run may have removed the others.
"""

from dataclasses import replace

from saltinfra.maas.storage.model import (
    DISK,
    EFI,
    GROUP,
    PARTITION,
    Filesystem,
    Key,
    Piece,
    Storage,
    volume_key,
)

MIB = 2**20
ROUNDING = 4 * MIB  # MAAS rounds a partition or volume down to a multiple of this
EFI_PARTITION = 512 * MIB, Filesystem("fat32", "efi", EFI)
ARM_BOOT_PARTITION = 1024 * MIB, Filesystem("ext4", "boot", "/boot")
ROOT = Filesystem("ext4", "root", "/")
ROOT_VOLUME = volume_key("vgroot", "lvroot")


def is_default(live: Storage, key: Key) -> bool:
    """Whether the piece, and all below it, is just as commissioning makes it. True if there is none."""
    piece = live.pieces.get(key)
    if piece is None:
        return True
    if piece.kind == DISK:
        return key == live.boot and not piece.filesystem
    if len(piece.on) != 1 or not is_default(live, piece.on[0]):
        return False
    parent = live.pieces[piece.on[0]]
    if piece.kind == PARTITION:
        return parent.kind == DISK and _is_default_partition(live, parent, piece)
    if piece.kind == GROUP:
        return key == ROOT_VOLUME[:1] and parent.kind == PARTITION
    return key == ROOT_VOLUME and abs(parent.size - piece.size) <= ROUNDING and _holds_only(piece, ROOT)


def _is_default_partition(live: Storage, disk: Piece, partition: Piece) -> bool:
    """A partition to boot from, where the firmware needs one, and then one that fills the disk."""
    is_arm = (live.machine.get("architecture") or "").startswith("arm64")
    expected = [EFI_PARTITION] if live.is_uefi else [ARM_BOOT_PARTITION] if is_arm else []
    expected.append((live.usable(disk) - sum(size for size, _ in expected), ROOT))
    return any(
        held is partition and abs(size - held.size) <= ROUNDING and _holds_only(held, filesystem)
        for held, (size, filesystem) in zip(live.above(disk.key, PARTITION), expected, strict=False)
    )


def _holds_only(piece: Piece, filesystem: Filesystem) -> bool:
    """A stopped run may have unmounted it, or removed it."""
    return piece.filesystem in (filesystem, replace(filesystem, mount=""), None)
