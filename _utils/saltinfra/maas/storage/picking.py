"""Picks the disks for a layout's `match` entries, and rewrites the layout with an entry for each disk."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from saltinfra.core.errors import InfraError
from saltinfra.maas.matching import Fit, assign, has_text
from saltinfra.maas.storage import sizes
from saltinfra.maas.storage.model import (
    CACHE_SET,
    DISK,
    EFI,
    MADE_OF_MEMBERS,
    PARTITION,
    RAID,
    ROOT_BCACHE,
    Piece,
    Storage,
    described,
)
from saltinfra.maas.storage.spec import (
    READY_MADE,
    Contents,
    DiskLayout,
    DiskMatch,
    mount_point,
    partition_number,
)
from saltinfra.maas.storage.tags import tags_for

MEMBER_KEYS = ("devices", "partitions", "spare_devices", "spare_partitions")
SYSTEM_MOUNTS = ("/", "/boot", EFI)

Role = tuple[str, bool]  # the name of what it is a member of, and whether it is a spare
CACHE_ROLE = ("", False)  # a cache set has no name of its own


class DiskPicker:
    def __init__(self, layout: DiskLayout, live: Storage, names: Mapping[str, str]) -> None:
        """`names` has MAAS's name for each entry that is found otherwise than by `match`."""
        self._layout, self._live, self._matches = layout, live, layout.matches
        self._taken = set(names.values())
        self._roles: dict[str, dict[int | None, Role]] = defaultdict(dict)  # by label and partition number
        self._cached: dict[str, list[str]] = defaultdict(list)  # the bcaches that each label is to cache
        for name, device in layout.disk.items():
            if device.cache_set and not device.absent:
                self._cached[layout.referent(layout.disk[device.cache_set].members[0])[0]].append(name)
            for reference in () if device.absent else device.members + device.spares:
                key, number = layout.referent(reference)
                if key in self._matches:
                    self._roles[key][number] = (
                        CACHE_ROLE if device.kind == "cache_set" else (name, reference in device.spares)
                    )
                elif key not in names:
                    self._taken |= {key, reference}
        boot, root = layout.bootable_device, layout.root_device or layout.bootable_device
        self._boot_label = boot if boot in self._matches else None
        # The present boot disk's name is never looked up as a label, which may be spelled the same.
        self._boot_name = live.boot[0] if live.boot and not boot else None
        if boot and not self._boot_label:
            self._boot_name = names.get(boot, boot)
        self._root_label = None
        self._cache = layout.cache_device if layout.type == "bcache" else None
        self._kept_for_root = None  # a ready-made layout's boot disk, which only the root's label may take
        if layout.type in READY_MADE:
            self._root_label = root if root in self._matches else None
            self._taken |= {
                names.get(it, it) for it in (boot, root, self._cache) if it and it not in self._matches
            }
            self._kept_for_root = self._boot_name
        mounts = {mount_point(contents.mount) for _, contents in layout.contents()}
        self._relied_on = set() if layout.type else {"/", EFI} - mounts  # the machine needs these as they are

    def pick(self) -> dict[str, list[Piece]]:
        disks = sorted(self._live.of_kind(DISK), key=smallest_first)
        return assign(self._matches, disks, self._fit, "disk", _in_full)

    def _fit(self, label: str, disk: Piece) -> Fit | None:
        match, device = self._matches[label], self._layout.disk[label]
        if disk.name in self._taken or not _meets(disk, match):
            return None
        is_only_root = label == self._root_label and match.count == 1 and not self._is_laid_out(label)
        if disk.name == self._kept_for_root and not is_only_root:
            return None
        mounts = {piece.mounted_at for piece in self._stack(disk)}
        is_relied_on = bool(mounts & self._relied_on)
        if match.count == "all" and is_relied_on:
            return None
        is_boot_disk = disk.name == self._boot_name
        if is_boot_disk and device.wants_filesystem and match.count == "all" and not disk.filesystem:
            return None

        found = _Comparison(self._live, disk, self._layout, label, self._roles[label])
        marks, likenesses, losses = found.marks, found.likenesses, sum(map(self._weight, found.lost))
        if label == self._boot_label:
            marks.append(disk.key == self._live.boot)
        if label == self._root_label:
            marks.append("/" in mounts and not self._cached_by(disk))
        marks += [name in self._cached_by(disk) for name in self._cached[label]]
        if label == self._cache:
            marks.append(ROOT_BCACHE in self._cached_by(disk))
            losses = 0 if marks[-1] else self._weight(disk) - 1
        if self._root_label and label in (self._root_label, self._boot_label) and not any(marks):
            losses = self._weight(disk) - 1  # `flat` and `lvm` lay the disk out anew
        if not is_relied_on and self._is_stock(disk) and not all(marks + likenesses):
            # Commissioning lays out the first disk by name, so that layout must not sway the choice.
            marks, likenesses, losses = [], [], 0
        if device.has("tags"):
            likenesses.append(tags_for(disk, device.tags, self._layout) == disk.tags)
        if is_boot_disk and found.mounts.intersection(SYSTEM_MOUNTS):
            likenesses += [True] * (2 if EFI in found.mounts else 1)  # the boot loader goes on this disk
        is_unusable = found.is_unusable or (is_boot_disk and device.wants_filesystem and not disk.filesystem)
        is_wiped_anyway = self._layout.type == "custom"
        return Fit(is_unusable, sum(marks), 0 if is_wiped_anyway else losses, sum(likenesses))

    def _is_laid_out(self, label: str) -> bool:
        """Whether the pillar itself says what goes on the label's disks."""
        device = self._layout.disk[label]
        return device.has("partition_schema") or device.wants_filesystem or bool(self._roles[label])

    def _stack(self, piece: Piece) -> Iterator[Piece]:
        """The piece, and all that sits on it."""
        yield piece
        for upper in self._live.above(piece.key):
            yield from self._stack(upper)

    def _cached_by(self, disk: Piece) -> list[str]:
        """The names of the bcaches whose cache is on the disk."""
        sets = [piece for piece in self._stack(disk) if piece.kind == CACHE_SET]
        return [bcache.name for cache in sets for bcache in self._live.above(cache.key)]

    def _weight(self, piece: Piece) -> int:
        return sum(1 + bool(each.filesystem) for each in self._stack(piece))

    def _is_stock(self, disk: Piece) -> bool:
        """Whether it holds just what MAAS's `flat` or `lvm` layout makes."""
        held = {(it.mounted_at, it.filesystem.label) for it in self._stack(disk) if it.filesystem}
        is_plain = all(piece.kind != RAID for piece in self._stack(disk))
        is_system = held - {(EFI, "efi"), ("/boot", "boot")} == {("/", "root")}
        return disk.key == self._live.boot and is_plain and is_system


class _Comparison:
    """A label's declaration beside one disk. `marks` and `likenesses` say of each item if the disk has it."""

    def __init__(
        self, live: Storage, disk: Piece, layout: DiskLayout, label: str, roles: Mapping[int | None, Role]
    ) -> None:
        self._live, device = live, layout.disk[label]
        self.marks: list[bool] = []
        self.likenesses: list[bool] = []
        self.lost: list[Piece] = []
        self.mounts: set[str | None] = set()
        self.is_unusable = False
        held = live.above(disk.key, PARTITION)
        self._mounted = {piece.mounted_at for piece in (disk, *held)}
        if None in roles and len(held) == 1 and self._role(held[0]) == roles[None]:
            self._compare(
                held[0], device, roles[None]
            )  # beside the boot disk, a whole member gets a partition
        elif None in roles or device.wants_filesystem:
            self._compare(disk, device, roles.get(None))
            self.lost += held
        elif device.has("partition_schema"):
            declared = device.ordered_partitions
            try:
                allotted = live.allot(disk, {key: part.size or "" for key, part in declared.items()})
            except InfraError:
                allotted, self.is_unusable = {}, True
            intact = 0
            for position, (key, partition) in enumerate(declared.items()):
                piece = held[position] if position < len(held) else None
                is_same = bool(
                    piece and piece.size == allotted.get(key) and partition.bootable in (None, piece.bootable)
                )
                intact += is_same and intact == position
                self.likenesses.append(intact > position)
                if partition.tags:
                    self.likenesses.append(bool(piece and piece.tags == set(partition.tags)))
                self._compare(piece, partition, roles.get(partition_number(key)))
            self.lost += held[intact:]
            if declared and (disk.filesystem or self._role(disk)):
                self.lost.append(disk)
        else:
            for number, role in roles.items():
                piece = dict(enumerate(held, 1)).get(number or 0)
                self.is_unusable |= piece is None
                self._compare(piece, Contents(), role)

    def _role(self, piece: Piece) -> Role | None:
        wholes = self._live.above(piece.key, *MADE_OF_MEMBERS)
        if wholes and wholes[0].kind == CACHE_SET:
            return CACHE_ROLE
        return (wholes[0].name, piece.key in wholes[0].spares) if wholes else None

    def _compare(self, piece: Piece | None, contents: Contents, role: Role | None) -> None:
        held, held_role = piece and piece.filesystem, piece and self._role(piece)
        if role:
            self.marks.append(held_role == role)
        if point := mount_point(contents.mount):
            self.mounts.add(point)
            self.marks.append(point in self._mounted)
        declared = {
            "type": contents.fs_type,
            "label": contents.label,
            "mount": contents.mount,
            "mount_options": ",".join(contents.mount_options or ()),
        }
        alike = {
            key: bool(held and getattr(held, key).rstrip("/") == value.rstrip("/"))
            for key, value in declared.items()
            if value
        }
        self.likenesses += alike.values()
        is_displaced = held_role and held_role != role and (role or alike)
        is_cleared = role or (contents.has("fs_type") and not contents.fs_type)
        is_unmounted = piece and piece.mounted_at and contents.has("mount") and piece.mounted_at != point
        is_reformatted = not (alike.get("type", True) and alike.get("label", True))
        if piece and (is_displaced or (held and (is_cleared or is_unmounted or is_reformatted))):
            self.lost.append(piece)


def expanded(
    layout: DiskLayout, picks: Mapping[str, list[Piece]], live: Storage
) -> tuple[DiskLayout, dict[str, str]]:
    """The layout with an entry for each picked disk, and MAAS's name for each of those entries."""
    keys = {label: layout.matches[label].keys_for(label, len(disks)) for label, disks in picks.items()}
    names = {key: disk.name for label in picks for key, disk in zip(keys[label], picks[label], strict=True)}

    def each(reference: str) -> list[str]:
        label, _ = layout.referent(reference)
        return [key + reference.removeprefix(label) for key in keys.get(label, [label])]

    def one(reference: str | None) -> str | None:
        """Of several disks, the one that boots already, or else the first."""
        found = keys.get(reference or "")
        return min(found, key=lambda key: (names[key],) != live.boot) if found else reference

    devices = {}
    for label, device in layout.disk.items():
        lists = {it: [new for old in getattr(device, it) for new in each(old)] for it in MEMBER_KEYS}
        entry = device.model_copy(update={it: members for it, members in lists.items() if members})
        for key in keys.get(label, [label]):
            if key in devices:
                raise InfraError(f"`{key}` is also what a `match` calls one of its disks; use another key")
            devices[key] = entry
    chosen = {key: one(getattr(layout, key)) for key in ("bootable_device", "root_device", "cache_device")}
    return layout.model_copy(update={"disk": devices, **chosen}), names


def _meets(disk: Piece, match: DiskMatch) -> bool:
    obj = disk.obj or {}
    held, asked = ({tag.lower() for tag in tags} for tags in (obj.get("tags") or (), match.tags))
    return (
        asked <= held
        and ("removable" in asked or "removable" not in held)
        and (not match.size or disk.size in sizes.span(match.size))
        and has_text(obj.get("model"), match.model)
        and fnmatchcase(disk.name.lower(), (match.name or "*").strip().lower().removeprefix("/dev/"))
    )


def smallest_first(disk: Piece) -> tuple[int, str, str, int]:
    """The smallest first. Without a serial, `id_path` may be only the kernel's name, which can change."""
    obj = disk.obj or {}
    path = obj.get("id_path") or ""
    return disk.size, obj.get("serial") or "", path if "/by-" in path else "", obj["id"]


def _in_full(disk: Piece) -> str:
    obj = disk.obj or {}
    more = [obj.get("model"), " ".join(obj.get("tags") or ())]
    return ", ".join([described(disk).removesuffix(")"), *filter(None, more)]) + ")"
