"""A machine's storage as a graph of pieces: what is there, or what should be."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from graphlib import TopologicalSorter

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import did_you_mean, some
from saltinfra.core.plan import Obj
from saltinfra.maas.storage import sizes
from saltinfra.maas.storage.spec import mount_point

Key = tuple[str, ...]  # a piece's path below `disk`, with MAAS's device names and partitions by position

DISK, PARTITION, RAID, GROUP, VOLUME = "disk", "partition", "raid", "volume_group", "volume"
BCACHE, CACHE_SET = "bcache", "cache_set"
OTHER = "other"  # a VMFS datastore, a volume that lost its group
MADE_OF_MEMBERS = (RAID, GROUP, BCACHE, CACHE_SET)
KIND_OF_TYPE = {"physical": DISK, "raid": RAID, "lvm": GROUP, "bcache": BCACHE, "cache_set": CACHE_SET}
EFI = "/boot/efi"
ROOT_BCACHE = "bcache0"  # what the `bcache` layout makes


def partition_key(device: str, position: int) -> Key:
    return (device, "partition_schema", f"part{position}")


def volume_key(group: str, name: str) -> Key:
    return (group, "volume", name)


def cache_set_key(member: Key) -> Key:
    """A cache set is known by its device, because MAAS's `cacheN` changes when an earlier set is deleted."""
    return (f"cache-on-{name_of(member)}",)


def in_words(kind: str) -> str:
    return kind.replace("_", " ").replace(RAID, "RAID")


def name_of(key: Key) -> str:
    """The piece's name, such as `sda`, `sda-part1` or `vg0-root`."""
    return "-".join(key[::2])


@dataclass(frozen=True)
class Filesystem:
    type: str
    label: str = ""
    mount: str = ""
    mount_options: str = ""


@dataclass(frozen=True)
class Piece:
    """A disk, partition, RAID, volume group, logical volume, bcache or cache set."""

    key: Key
    kind: str
    size: int
    on: tuple[Key, ...] = ()  # its device, its group or its members
    level: int | None = None
    spares: tuple[Key, ...] = ()
    bootable: bool = False
    filesystem: Filesystem | None = None
    cache: Key | None = None  # a bcache's cache set
    cache_mode: str | None = None
    tags: frozenset[str] = frozenset()
    obj: Obj | None = field(default=None, compare=False)  # MAAS's own; None until the piece is made
    own_id: int | None = field(default=None, compare=False)  # of a RAID or bcache, whose `obj` is its device

    @property
    def name(self) -> str:
        return name_of(self.key)

    @property
    def below(self) -> tuple[Key, ...]:
        """All that it uses directly."""
        return (*self.on, *self.spares, *([self.cache] if self.cache else []))

    @property
    def mounted_at(self) -> str | None:
        return mount_point(self.filesystem.mount) if self.filesystem else None

    @property
    def shape(self) -> tuple[object, ...]:
        """What cannot change without building the piece anew. A RAID's or group's size follows from it."""
        size = self.size if self.kind in (PARTITION, VOLUME, BCACHE) else None
        return self.kind, size, set(self.on), self.level, self.bootable


class Storage:
    def __init__(self, machine: Obj, pieces: Iterable[Piece] = ()) -> None:
        self.machine = machine
        self.boot: Key | None = (machine["boot_disk"]["name"],) if machine.get("boot_disk") else None
        self.pieces: dict[Key, Piece] = {}
        self._above: dict[Key, dict[Key, None]] = defaultdict(dict)
        for piece in pieces:
            self.put(piece)

    def copy(self) -> "Storage":
        return Storage(self.machine, self.pieces.values())

    @property
    def is_uefi(self) -> bool:
        return bool(self.machine.get("bios_boot_method") == "uefi")

    @property
    def is_blank(self) -> bool:
        return all(piece.kind == DISK and not piece.filesystem for piece in self.pieces.values())

    @property
    def boots_from_whole_disk(self) -> bool:
        """MAAS does not format a boot disk whole, but a disk that is used whole can be made the boot disk."""
        boot = self.pieces.get(self.boot or ())
        return bool(boot and (boot.filesystem or self.above(boot.key, *MADE_OF_MEMBERS)))

    def of_kind(self, *kinds: str) -> list[Piece]:
        return [piece for piece in self.pieces.values() if piece.kind in kinds]

    def find(self, name: str, *kinds: str) -> Piece:
        """A disk, RAID or volume group."""
        piece = self.pieces.get((name,))
        if piece and piece.kind in kinds:
            return piece
        known = self.of_kind(*kinds)
        words = in_words(" or ".join(kinds))
        seen = f"; MAAS sees {some(map(described, known), 24)}" if known else ""
        hint = did_you_mean(name, [piece.name for piece in known])
        failure = Failure.REFUSED if kinds == (DISK,) else Failure.MISSING
        raise InfraError(f"{self.machine['hostname']} has no {words} `{name}`{seen}{hint}", failure)

    def block_device(self, name: str) -> Piece:
        """A disk, RAID or bcache."""
        piece = self.pieces.get((name,))
        return piece if piece and piece.kind == BCACHE else self.find(name, DISK, RAID)

    def above(self, key: Key, *kinds: str) -> list[Piece]:
        """What sits directly on `key`; partitions come in their order."""
        pieces = [self.pieces[upper] for upper in self._above[key]]
        return [piece for piece in pieces if not kinds or piece.kind in kinds]

    def bottom_up(self) -> list[Piece]:
        graph = {key: piece.below for key, piece in self.pieces.items()}
        return [self.pieces[key] for key in TopologicalSorter(graph).static_order()]

    def has_bios_partition(self, device: Piece) -> bool:
        """Without UEFI, MAAS keeps a hidden first partition on each disk of an amd64 machine."""
        is_amd64 = (self.machine.get("architecture") or "").startswith("amd64")
        return device.kind == DISK and is_amd64 and not self.is_uefi

    def usable(self, parent: Piece) -> int:
        if parent.kind == GROUP:
            return parent.size
        return sizes.room_for_partitions(parent.size, self.has_bios_partition(parent))

    def allot(self, parent: Piece, asked: Mapping[str, str], taken: int = 0) -> dict[str, int]:
        """The bytes that each of these partitions or volumes gets, beside `taken` bytes of others."""
        usable = self.usable(parent)
        fixed = {name: sizes.in_bytes(size, usable) for name, size in asked.items() if size != sizes.REST}
        left = usable - taken - sum(fixed.values())
        allotted = {name: fixed.get(name, sizes.aligned(left)) for name in asked}
        if left >= 0 and all(allotted.values()):
            return allotted
        listed = some((f"{name} {size}" for name, size in asked.items()), 24)
        beside = f", of which {sizes.as_text(taken)} are in use" if taken else ""
        outcome = f"{sizes.as_text(-left)} too much" if left < 0 else "and each needs at least 4MiB"
        raise InfraError(
            f"the layout does not fit: `{parent.name}` has {sizes.as_text(usable)} usable{beside},"
            f" and is asked for {listed}, {outcome}{self.spare_hint(parent)}"
        )

    def small_spares(self, raid: Piece) -> str:
        """In words, the spares that make the RAID smaller than its members would."""
        smallest = min((self.pieces[key].size for key in raid.on), default=0)
        return some(described(self.pieces[key]) for key in raid.spares if self.pieces[key].size < smallest)

    def spare_hint(self, piece: Piece) -> str:
        """A clause to append to a message, if a small spare limits the piece or anything below it."""
        if spares := piece.spares and self.small_spares(piece):
            return (
                f"; the spare {spares} limits the size of `{piece.name}`, so use one as large as its members"
            )
        return next(filter(None, (self.spare_hint(self.pieces[key]) for key in piece.on)), "")

    def put(self, piece: Piece) -> Piece:
        """Add the piece, or change it in place."""
        if old := self.pieces.get(piece.key):
            for lower in {*old.below} - {*piece.below}:
                del self._above[lower][piece.key]
        self.pieces[piece.key] = piece
        for lower in piece.below:
            self._above[lower][piece.key] = None
        return piece

    def ensure(self, piece: Piece) -> Piece:
        """Keeps the present piece if it has the same shape. Otherwise that goes, with all that sits on it."""
        old = self.pieces.get(piece.key)
        if old and old.shape == piece.shape:
            return old
        self.remove(piece.key)
        return self.put(piece)

    def set_filesystem(self, key: Key, filesystem: Filesystem | None) -> None:
        self.put(replace(self.pieces[key], filesystem=filesystem))

    def vacate(self, key: Key, keep: Iterable[Key] = ()) -> None:
        """Removes what sits on `key`. A RAID of which it is a spare only loses that spare."""
        kept = set(keep)
        for upper in self.above(key):
            if upper.key in kept or upper.key not in self.pieces:
                continue
            if key in upper.spares:
                self.put(replace(upper, spares=tuple(spare for spare in upper.spares if spare != key)))
            else:
                self.remove(upper.key)

    def remove(self, key: Key) -> None:
        """Removes the piece, with all that sits on it. A disk is only emptied."""
        if key not in self.pieces:
            return
        self.vacate(key)
        if self.pieces[key].kind == DISK:
            self.set_filesystem(key, None)
            return
        piece = self.pieces.pop(key)
        for lower in piece.below:
            del self._above[lower][key]

    def clear(self) -> None:
        for key in list(self.pieces):
            self.remove(key)


def described(piece: Piece) -> str:
    serial = (piece.obj or {}).get("serial")
    return f"{piece.name} ({piece.size / 10**9:.1f}G{f', serial {serial}' if serial else ''})"


def member_fields(members: Iterable[Key], prefix: str = "") -> Obj:
    """Members or spares, as the pillar lists them."""
    fields: Obj = {}
    for key in sorted(members):
        fields.setdefault(prefix + ("devices" if len(key) == 1 else "partitions"), []).append(name_of(key))
    return fields


def fields_of(piece: Piece) -> Obj:
    """The keys that would declare the piece in the pillar, apart from those of its filesystem."""
    if piece.kind in (PARTITION, VOLUME):
        return {"size": sizes.as_text(piece.size)} | ({"bootable": True} if piece.bootable else {})
    if piece.kind == RAID:
        members = member_fields(piece.on) | member_fields(piece.spares, "spare_")
        return {"type": "raid", "level": piece.level, **members}
    if piece.kind in (GROUP, CACHE_SET):
        return {"type": "lvm" if piece.kind == GROUP else "cache_set", **member_fields(piece.on)}
    if piece.kind == BCACHE:
        return {"type": "bcache", **member_fields(piece.on), **cache_fields(piece)}
    return {"type": "physical"} if piece.kind == DISK else member_fields(piece.on)


def cache_fields(bcache: Piece) -> Obj:
    return {"cache_set": bcache.cache and name_of(bcache.cache), "cache_mode": bcache.cache_mode}


def filesystem_fields(piece: Piece) -> Obj:
    """Its type, label, mount and options, in the pillar's words; None for those that it lacks."""
    held = piece.filesystem or Filesystem("")
    type_key = "type" if piece.kind in (PARTITION, VOLUME) else "fs_type"
    fields = {type_key: held.type, "label": held.label, "mount": held.mount}
    return {key: value or None for key, value in (fields | {"mount_options": held.mount_options}).items()}
