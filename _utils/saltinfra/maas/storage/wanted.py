"""Works out the storage that a layout means, by changing a copy of what the machine has."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.maas.session import MaasSession
from saltinfra.maas.storage import sizes
from saltinfra.maas.storage.model import (
    BCACHE,
    CACHE_SET,
    DISK,
    EFI,
    GROUP,
    KIND_OF_TYPE,
    OTHER,
    PARTITION,
    RAID,
    VOLUME,
    Filesystem,
    Key,
    Piece,
    Storage,
    in_words,
    name_of,
    partition_key,
    volume_key,
)
from saltinfra.maas.storage.resolve import ResolvedLayout, check_raid
from saltinfra.maas.storage.spec import SWAP_MOUNT, Contents, Device, DiskLayout, Partition, mount_point
from saltinfra.maas.storage.tags import tags_for


class WantedStorage:
    """Its `storage` is what the machine has once the layout is applied.

    With `keep_volumes`, a group's undeclared volumes stay.
    With `is_whole`, all that is not declared goes, as with `type: custom`.
    """

    def __init__(
        self,
        maas: MaasSession,
        layout: DiskLayout,
        live: Storage,
        keep_volumes: bool = False,
        is_whole: bool = False,
    ) -> None:
        self._maas, self._keep_volumes = maas, keep_volumes
        self._layout, self._live = layout, live
        self._is_whole = is_whole or layout.type == "custom"
        self.resolved = ResolvedLayout(layout, live)
        self._declared = dict(self.resolved.contents())
        self.storage = live.copy()
        self.storage.boot = self.resolved.boot
        self._order = self.resolved.bottom_up()
        self._move_to_present_cache_sets()
        self._remove_unwanted()
        self._free_mount_points()
        self._build_all()
        if stranded := list(filter(self._is_stranded, self.storage.of_kind(BCACHE))):
            for bcache in stranded:
                self.storage.remove(bcache.key)
            self._build_all()
        for key in self._declared:
            if key not in self.storage.pieces:
                raise InfraError(f"`{name_of(key)}` sits on something that goes; declare what it is made of")
        for raid in self.storage.of_kind(RAID):
            if raid.obj and raid.size < live.pieces[raid.key].size:
                self._check_all_declared_above(raid.key)

    def _move_to_present_cache_sets(self) -> None:
        """This comes first, so that a bcache does not go with the cache set that it leaves."""
        for bcache in self.storage.of_kind(BCACHE):
            if (cache := self.resolved.caches.get(bcache.name)) in self.storage.pieces:
                self.storage.put(replace(bcache, cache=cache))

    def _is_stranded(self, bcache: Piece) -> bool:
        """Whether its old cache set goes before its new one is made, so that it has to be built anew."""
        old = self._live.pieces[bcache.key].cache if bcache.obj else None
        sets = (self.storage.pieces.get(key or ()) for key in (old, bcache.cache))
        return bool(old) and not any(cache and cache.obj for cache in sets)

    def _check_all_declared_above(self, key: Key) -> None:
        """A small spare shrinks a RAID. Only declared pieces are resized to fit, so others are an error."""
        for upper in self.storage.above(key):
            if upper.key not in self._declared:
                raise InfraError(
                    f"`{upper.name}` is not in the pillar, and what it is on would shrink"
                    + self.storage.spare_hint(upper)
                )
            self._check_all_declared_above(upper.key)

    def _remove_unwanted(self) -> None:
        storage = self.storage
        if self._is_whole and storage.of_kind(OTHER):
            storage.clear()
        for key in list(storage.pieces) if self._is_whole else ():
            is_disk = key in storage.pieces and storage.pieces[key].kind == DISK
            if key not in self._declared and is_disk:
                storage.set_filesystem(key, None)
            elif key not in self._declared:
                storage.remove(key)
        namesakes = defaultdict(list)
        for group in storage.of_kind(GROUP):
            if group.obj and group.obj["name"] != group.name:
                namesakes[group.obj["name"]].append(group.obj["id"])
        for name, device in self.resolved.devices.items():
            if name in namesakes and device.kind == "lvm":
                ids = some(namesakes[name])
                raise InfraError(f"the name `{name}` is not unique (ids {ids}); `type: custom` starts afresh")
            piece = storage.pieces.get((name,))
            kind = KIND_OF_TYPE.get(device.kind or "")
            if device.absent and piece and kind in (None, piece.kind):
                storage.remove(piece.key)

    def _free_mount_points(self) -> None:
        """Frees the declared mount points. What has one is deleted, or unformatted if others depend on it."""
        storage = self.storage
        wanted = {mount_point(contents.mount): key for key, contents in self._declared.items()}
        for piece in reversed(list(storage.pieces.values())):
            is_in_the_way = piece.mounted_at and wanted.get(piece.mounted_at, piece.key) != piece.key
            if not (piece.filesystem and is_in_the_way):
                continue
            is_last = piece.kind == PARTITION and storage.above(piece.on[0], PARTITION)[-1] is piece
            if piece.key in self._declared:
                storage.set_filesystem(piece.key, replace(piece.filesystem, mount="", mount_options=""))
            elif (piece.kind == VOLUME or is_last) and not self._is_member(piece.key):
                storage.remove(piece.key)
            else:
                storage.set_filesystem(piece.key, None)

    def _is_member(self, key: Key) -> bool:
        return any(key in keys for keys in (*self.resolved.members.values(), *self.resolved.spares.values()))

    def _build_all(self) -> None:
        for name in self._order:
            self._build(name, self.resolved.devices[name])

    def _build(self, name: str, device: Device) -> None:
        only_removes = bool(device.volume) and not device.volumes and not device.members
        if only_removes and (name,) not in self.storage.pieces:
            self._declared.pop((name,), None)
            return
        if device.kind == "lvm":
            self._volumes(self._made_of_members(name, GROUP, device), device)
            return
        if device.kind in ("raid", "bcache", "cache_set"):
            piece = self._made_of_members(name, KIND_OF_TYPE[device.kind], device)
        elif device.kind or device.has("tags"):
            piece = self.storage.find(name, DISK)
        else:
            piece = self.storage.block_device(name)
        if piece.kind == BCACHE and device.ordered_partitions:
            raise InfraError(f"`{name}` is a bcache, which MAAS cannot partition; put a volume group on it")
        if device.has("partition_schema"):
            self._partitions(piece, device)
        self._fill(piece.key, device)

    def _made_of_members(self, name: str, kind: str, device: Device) -> Piece:
        storage, key = self.storage, (name,)
        old = storage.pieces.get(key)
        if old and old.kind == DISK:
            raise InfraError(
                f"`{name}` is a disk, so it cannot be the name of a device of type {device.kind}"
            )
        old = old if old and old.kind == kind else None
        members = self.resolved.members[name] or (list(old.on) if old else [])
        level = old.level if old and device.level is None else device.level
        if not members:
            message = (
                f"there is no {in_words(kind)} `{name}`, and it takes `devices` or `partitions` to make one"
            )
            raise InfraError(message, Failure.MISSING)
        if kind in (BCACHE, CACHE_SET):
            return self._bcache_or_set(Piece(key, kind, 0, tuple(members)), device)
        if kind == RAID and level is None:
            raise InfraError(f"`{name}` needs a `level`")
        spares = self.resolved.spares[name]
        declares_spares = self._is_whole or device.has("spare_devices") or device.has("spare_partitions")
        if old and level and not declares_spares:
            spares = [spare for spare in old.spares if spare not in members]
        return self._join(name, members, level, spares)

    def _bcache_or_set(self, piece: Piece, device: Device) -> Piece:
        """A bcache's mode and cache set change in place. Another backing device makes it anew."""
        storage = self.storage
        self._claim(piece, piece.on)
        if piece.kind == CACHE_SET:
            return storage.ensure(piece)
        was = self._live.pieces.get(piece.key, piece)
        cache = self.resolved.caches.get(piece.name) or was.cache
        if cache not in storage.pieces:
            raise InfraError(f"`{piece.name}` needs a `cache_set`")
        mode = device.cache_mode or was.cache_mode or "writethrough"
        bcache = storage.ensure(replace(piece, size=storage.pieces[piece.on[0]].size))
        return storage.put(replace(bcache, cache=cache, cache_mode=mode))

    def _claim(self, whole: Piece, members: Sequence[Key]) -> None:
        """Removes whatever else is on the members, all of which must exist."""
        storage = self.storage
        for key in members:
            storage.vacate(key, keep=[whole.key])
        for key in members:
            device = storage.block_device(key[0])
            if key not in storage.pieces:
                has = some(part.key[2] for part in storage.above(device.key, PARTITION)) or "no partitions"
                message = f"`{whole.name}` is made of `{name_of(key)}`, but `{device.name}` has {has}"
                raise InfraError(message, Failure.MISSING)
            storage.set_filesystem(key, None)

    def _join(self, name: str, members: list[Key], level: int | None, spares: list[Key]) -> Piece:
        """Make a RAID or, with no level, a volume group. Whatever else is on its members goes."""
        storage = self.storage
        if level is not None:
            check_raid(name, level, len(members), len(spares))
        piece = Piece((name,), GROUP if level is None else RAID, 0, tuple(members), level)
        old = storage.pieces.get(piece.key)
        kept = old if old and old.shape == piece.shape else None
        if not kept:
            storage.remove(piece.key)
        self._claim(piece, [*members, *spares])
        counts, spare_counts = ([storage.pieces[key].size for key in keys] for keys in (members, spares))
        if level is None:
            size = sizes.volume_group_size(counts)
        elif kept and level == 0:  # it has no spares, so its size stays
            size = kept.size
        else:
            is_old_raid_0 = level == 0 and self._maas.client.version < (3, 1)
            size = sizes.raid_size(level, counts, spare_counts, is_old_raid_0)
        return storage.put(replace(kept or piece, size=size, spares=tuple(spares)))

    def _partitions(self, parent: Piece, device: Device) -> None:
        storage, declared = self.storage, device.ordered_partitions
        allotted = storage.allot(parent, {key: part.size or "" for key, part in declared.items()})
        keys = [partition_key(parent.name, position) for position in range(1, len(declared) + 1)]
        if declared:
            storage.vacate(parent.key, keep=keys)
            storage.set_filesystem(parent.key, None)
        for extra in storage.above(parent.key, PARTITION)[len(keys) :]:
            storage.remove(extra.key)
        is_intact = True  # a new partition goes last, so all that follow it are made anew
        for key, (written, partition) in zip(keys, declared.items(), strict=True):
            old = storage.pieces.get(key)
            is_intact = is_intact and old is not None and old.size == allotted[written]
            is_intact = is_intact and old is not None and partition.bootable in (None, old.bootable)
            if not is_intact:
                storage.remove(key)
                is_efi = mount_point(partition.mount) == EFI
                bootable = is_efi if partition.bootable is None else partition.bootable
                storage.put(Piece(key, PARTITION, allotted[written], (parent.key,), bootable=bootable))
            self._fill(key, partition)

    def _volumes(self, group: Piece, device: Device) -> None:
        if not device.has("volume"):
            return
        storage, declared = self.storage, device.volumes
        others = [volume for volume in storage.above(group.key) if volume.key[2] not in declared]
        taken = 0
        for volume in others:
            if self._keep_volumes and volume.key[2] not in device.volume:
                taken += volume.size
            else:
                storage.remove(volume.key)
        allotted = storage.allot(group, {name: volume.size or "" for name, volume in declared.items()}, taken)
        for name, size in allotted.items():
            made = storage.ensure(Piece(volume_key(group.name, name), VOLUME, size, (group.key,)))
            self._fill(made.key, declared[name])

    def _fill(self, key: Key, contents: Contents) -> None:
        filesystem = filesystem_for(self.storage.pieces[key], contents, self._is_whole)
        if filesystem and contents.wants_filesystem:
            self.storage.vacate(key)
        self.storage.set_filesystem(key, filesystem)
        if isinstance(contents, Device | Partition) and contents.has("tags"):
            piece = self.storage.pieces[key]
            self.storage.put(replace(piece, tags=tags_for(piece, contents.tags, self._layout)))


def filesystem_for(piece: Piece, contents: Contents, is_whole: bool = False) -> Filesystem | None:
    """The declared keys, laid over what the piece has. With `is_whole`, an omitted type or mount is none."""
    old = piece.filesystem
    keeps_type = not contents.has("fs_type") and (contents.wants_filesystem or not is_whole)
    fs_type = old.type if old and keeps_type else contents.fs_type
    if not fs_type:
        if contents.wants_filesystem:
            key = "type" if piece.kind in (PARTITION, VOLUME) else "fs_type"
            raise InfraError(
                f"`{piece.name}` has no filesystem to label or mount; give it a `{key}`, such as ext4"
            )
        return None
    same = old if old and old.type == fs_type else Filesystem(fs_type)
    if contents.has("mount"):
        mount = contents.mount or ""
    elif fs_type == "swap":
        mount = SWAP_MOUNT if contents.fs_type else same.mount
    else:
        mount = old.mount if old and piece.mounted_at and not is_whole else ""
    if mount and (fs_type == "swap") != (mount == SWAP_MOUNT):
        raise InfraError(f"`{piece.name}` is {fs_type}, which cannot be mounted at `{mount}`")
    if mount_point(mount) and mount_point(mount) == mount_point(same.mount):
        mount = same.mount
    label = contents.label or "" if contents.has("label") else same.label
    options = ",".join(contents.mount_options or ()) if contents.has("mount_options") else same.mount_options
    if options.replace(" ", "") == same.mount_options.replace(" ", ""):
        options = same.mount_options
    if contents.mount_options and not mount:
        raise InfraError(f"`{piece.name}` has `mount_options` but no `mount`")
    return Filesystem(fs_type, label, mount, options if mount else "")


def check_acceptable(live: Storage, wanted: Storage) -> None:
    """Raises for what MAAS would refuse only after some of the writes had been made."""
    boot = wanted.pieces.get(wanted.boot or ())
    if boot and boot.filesystem and boot.filesystem != live.pieces[boot.key].filesystem:
        raise InfraError(
            f"`{boot.name}` is the boot disk, which MAAS does not format whole;"
            " put the filesystem on a partition (`partition_schema: {part1: {size: rest, ...}}`)"
        )
    by_name, by_mount = defaultdict(list), defaultdict(list)
    for piece in wanted.pieces.values():
        if piece.kind in (DISK, RAID, VOLUME, BCACHE):
            by_name[piece.key[-1]].append(piece)
        if piece.mounted_at:
            by_mount[piece.mounted_at].append(piece)
    for name, pieces in by_name.items():
        if len(pieces) > 1 and not all(piece.obj for piece in pieces):
            raise InfraError(
                f"{_both(pieces)} cannot both be called `{name}`: MAAS wants each volume's name to be"
                " unique on its machine, whatever its group"
            )
    for point, pieces in by_mount.items():
        if len(pieces) > 1 and any(live.pieces.get(piece.key) != piece for piece in pieces):
            raise InfraError(f"{_both(pieces)} cannot both be mounted at {point}")


def _both(pieces: list[Piece]) -> str:
    return f"`{pieces[0].name}` and `{pieces[1].name}`"
