"""One machine's disks, partitions, filesystems, RAIDs, volume groups and bcaches, with MAAS's arithmetic."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from uuid import uuid4

from sandbox.maas.errors import Refusal, invalid

MIB = 2**20
ALIGNMENT = 4 * MIB
RAID_SUPERBLOCK = 131_072
FEWEST_MEMBERS = {"raid-0": 2, "raid-1": 2, "raid-5": 3, "raid-6": 4, "raid-10": 3}
LVM, BCACHE, CACHE_SET = "lvm", "bcache", "cache-set"
CACHE_MODES = ("writeback", "writethrough", "writearound")


def aligned(size: int) -> int:
    return size // ALIGNMENT * ALIGNMENT


def new_uuid() -> str:
    return str(uuid4())


@dataclass(eq=False)
class Filesystem:
    fstype: str
    label: str | None = None
    mount_point: str | None = None
    mount_options: str | None = None
    group: "Group | None" = None  # set on the marker that makes its holder a member
    uuid: str = field(default_factory=new_uuid)


@dataclass(eq=False, kw_only=True)
class Holder:
    """What a filesystem sits on."""

    id: int
    size: int
    uuid: str | None = None
    tags: list[str] = field(default_factory=list)
    filesystem: Filesystem | None = None
    lent_filesystem: Filesystem | None = None  # the owner's copy, which release throws away


@dataclass(eq=False, kw_only=True)
class Partition(Holder):
    device: "BlockDevice"
    bootable: bool = False


@dataclass(eq=False, kw_only=True)
class BlockDevice(Holder):
    own_name: str
    block_size: int = 512
    model: str | None = None
    serial: str | None = None
    id_path: str | None = None
    group: "Group | None" = None  # what a virtual device is made from
    partitions: list[Partition] = field(default_factory=list)

    @property
    def is_logical_volume(self) -> bool:
        return self.group is not None and self.group.kind == LVM

    @property
    def name(self) -> str:
        return (
            f"{self.group.name}-{self.own_name}" if self.group and self.is_logical_volume else self.own_name
        )


@dataclass(eq=False)
class Group:
    """A volume group, a RAID (whose kind is its level), a bcache or a cache set."""

    id: int
    kind: str
    name: str
    members: list[Holder] = field(default_factory=list)
    spares: list[Holder] = field(default_factory=list)
    cache_set: "Group | None" = None  # a bcache's, which it goes on naming after the set has lost its device
    cache_mode: str | None = None
    uuid: str = field(default_factory=new_uuid)

    @property
    def title(self) -> str:
        return {LVM: "volume group", BCACHE: "Bcache", CACHE_SET: "cache set"}.get(self.kind, "RAID")

    @property
    def size(self) -> float:
        sizes = [member.size for member in self.members]
        count, smallest = len(sizes), min(sizes + [spare.size for spare in self.spares], default=0)
        return {
            LVM: aligned(sum(sizes)) - count * ALIGNMENT,
            "raid-0": sum(sizes) - count * RAID_SUPERBLOCK,
            "raid-1": smallest - RAID_SUPERBLOCK,
            "raid-5": smallest * (count - 1) - RAID_SUPERBLOCK,
            "raid-6": smallest * (count - 2) - RAID_SUPERBLOCK,
            "raid-10": smallest * count / 2 - RAID_SUPERBLOCK,
        }.get(self.kind, smallest)


@dataclass(eq=False)
class Storage:
    next_id: Callable[[str], int]
    devices: list[BlockDevice] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    chosen_boot_disk: BlockDevice | None = None
    uefi: bool = False
    bios_grub: bool = False  # amd64 without UEFI keeps a hidden first partition
    lent: bool = False  # allocated: the owner sees and changes copies of the filesystems

    @property
    def disks(self) -> list[BlockDevice]:
        return [device for device in self.devices if not device.group]

    @property
    def boot_disk(self) -> BlockDevice | None:
        return self.chosen_boot_disk or next((disk for disk in self.disks if disk.size >= 512 * MIB), None)

    def holders(self) -> Iterator[Holder]:
        for device in self.devices:
            yield device
            yield from device.partitions

    def name_of(self, holder: Holder) -> str:
        if isinstance(holder, BlockDevice):
            return holder.name
        assert isinstance(holder, Partition)
        first = 2 if self.bios_grub and not holder.device.group else 1
        return f"{holder.device.name}-part{first + holder.device.partitions.index(holder)}"

    def groups_of(self, *kinds: str) -> list[Group]:
        return [group for group in self.groups if group.kind in kinds]

    def made_from(self, group: Group) -> list[BlockDevice]:
        return [device for device in self.devices if device.group is group]

    def is_free(self, holder: Holder) -> bool:
        return not holder.filesystem and not (isinstance(holder, BlockDevice) and holder.partitions)

    # Sizes

    def used(self, device: BlockDevice) -> int:
        if self.filesystem_on(device):
            return device.size
        return self._taken_by_table(device) if device.partitions else 0

    def available(self, device: BlockDevice) -> int:
        return 0 if self.filesystem_on(device) else self.unpartitioned(device)

    def unpartitioned(self, device: BlockDevice) -> int:
        return aligned(device.size - self._taken_by_table(device))

    def unallotted(self, group: Group) -> int:
        return int(group.size) - sum(volume.size for volume in self.made_from(group))

    def _taken_by_table(self, device: BlockDevice) -> int:
        return (6 if self.bios_grub else 5) * MIB + sum(partition.size for partition in device.partitions)

    # Filesystems

    def filesystem_on(self, holder: Holder) -> Filesystem | None:
        if not self.lent:
            return holder.filesystem
        is_member = holder.filesystem and holder.filesystem.group
        return holder.lent_filesystem or (holder.filesystem if is_member else None)

    def put_filesystem(self, holder: Holder, filesystem: Filesystem | None) -> None:
        if filesystem and holder is self.boot_disk:
            raise invalid(
                "__all__",
                "Cannot place filesystem directly on the boot disk. "
                "Create a partition on the boot disk first and then format the partition.",
            )
        if self.lent:
            holder.lent_filesystem = filesystem
        else:
            holder.filesystem = filesystem

    def mounted_at(self, mount_point: str) -> Filesystem | None:
        filesystems = map(self.filesystem_on, self.holders())
        return next((found for found in filesystems if found and found.mount_point == mount_point), None)

    def lend_filesystems(self) -> None:
        for holder in self.holders():
            original = holder.filesystem
            holder.lent_filesystem = replace(original) if original and not original.group else None

    def drop_lent_filesystems(self) -> None:
        for holder in self.holders():
            holder.lent_filesystem = None

    # Devices and partitions

    def require_unused_name(self, name: str, keeper: BlockDevice | None = None) -> None:
        """Logical volumes count by their own name, so two groups cannot both have a `root`."""
        if any(device.own_name == name and device is not keeper for device in self.devices):
            raise invalid("__all__", "Block device with this Node config and Name already exists.")

    def add_device(self, name: str, size: int, group: Group | None = None) -> BlockDevice:
        self.require_unused_name(name)
        device = BlockDevice(id=self.next_id("blockdevice"), own_name=name, size=size, group=group)
        if group:
            device.uuid = new_uuid()
            device.block_size = 4096 if group.kind == LVM else 512
        self.devices.append(device)
        return device

    def add_partition(
        self, device: BlockDevice, size: int | None = None, bootable: bool = False
    ) -> Partition:
        if device.is_logical_volume:
            raise invalid("block_device", "Cannot create a partition table on a logical volume.")
        if device.group and device.group.kind == BCACHE:
            raise invalid("block_device", "Cannot create a partition table on a Bcache volume.")
        room = self.unpartitioned(device)
        size = room if size is None else aligned(size)
        if size < ALIGNMENT:
            raise invalid("size", f"Ensure this value is greater than or equal to {ALIGNMENT}.")
        if size > room:
            raise invalid("size", "Partition cannot be saved; not enough free space on the block device.")
        partition = Partition(
            id=self.next_id("partition"), size=size, device=device, bootable=bootable, uuid=new_uuid()
        )
        device.partitions.append(partition)
        return partition

    def delete(self, holder: Holder) -> None:
        """MAAS guards a member of anything but a cache set, which goes with its device even if in use."""
        if holder.filesystem and (cache := holder.filesystem.group) and cache.kind == CACHE_SET:
            self.delete_group(cache)
        if holder.filesystem and holder.filesystem.group:
            kind = "partition" if isinstance(holder, Partition) else "block device"
            raise Refusal(400, f"Cannot delete {kind} because its part of a {holder.filesystem.group.title}.")
        if isinstance(holder, Partition):
            holder.device.partitions.remove(holder)
        elif isinstance(holder, BlockDevice) and holder.group and not holder.is_logical_volume:
            self.delete_group(holder.group)
        elif isinstance(holder, BlockDevice):
            self.discard_device(holder)

    def discard_device(self, device: BlockDevice) -> None:
        """Remove it whatever sits on it: a group that loses its last member vanishes, but not its devices."""
        self.devices.remove(device)
        if device is self.chosen_boot_disk:
            self.chosen_boot_disk = None
        gone = [device, *device.partitions]
        for group in self.groups:
            group.members = [member for member in group.members if member not in gone]
            group.spares = [spare for spare in group.spares if spare not in gone]
        self.groups = [group for group in self.groups if group.members]
        self._number_cache_sets()

    def clear(self) -> None:
        self.devices, self.groups = self.disks, []
        for disk in self.devices:
            disk.partitions, disk.filesystem, disk.lent_filesystem = [], None, None

    # Groups

    def add_group(self, kind: str, name: str, members: list[Holder], spares: Iterable[Holder] = ()) -> Group:
        group = Group(self.next_id("cacheset" if kind == CACHE_SET else "filesystemgroup"), kind, name)
        self.set_members(group, members, list(spares))
        self.groups.append(group)
        if kind not in (LVM, CACHE_SET):
            self.add_device(name, int(group.size), group)
        return group

    def add_cache_set(self, member: Holder) -> Group:
        return self.add_group(CACHE_SET, f"cache{len(self.groups_of(CACHE_SET))}", [member])

    def add_bcache(self, name: str, backing: Holder, cache_set: Group, mode: str) -> Group:
        bcache = self.add_group(BCACHE, name, [backing])
        bcache.cache_set, bcache.cache_mode = cache_set, mode
        return bcache

    def _number_cache_sets(self) -> None:
        """A set's name is only its position, so it changes when an earlier set goes."""
        for position, cache in enumerate(self.groups_of(CACHE_SET)):
            cache.name = f"cache{position}"

    def set_members(self, group: Group, members: list[Holder], spares: list[Holder]) -> None:
        if group.kind in FEWEST_MEMBERS:
            _check_raid(group.kind, len(members), len(spares))
        elif not members:
            raise invalid("__all__", "At least one filesystem must have been added.")
        before, after = {*group.members, *group.spares}, {*members, *spares}
        for holder in before - after:
            holder.filesystem = None
        fstype = {LVM: "lvm-pv", BCACHE: "bcache-backing", CACHE_SET: "bcache-cache"}.get(group.kind, "raid")
        for holder in after - before:
            self.put_filesystem(holder, Filesystem("raid-spare" if holder in spares else fstype, group=group))
        group.members, group.spares = members, spares
        if group.kind != LVM:
            for device in self.made_from(group):
                device.size = int(group.size)

    def delete_group(self, group: Group) -> None:
        if group.kind == LVM and self.made_from(group):
            raise Refusal(400, "This volume group has logical volumes; it cannot be deleted.")
        for holder in group.members + group.spares:
            holder.filesystem = None
        self.groups = [other for other in self.groups if other is not group]
        self._number_cache_sets()
        for device in self.made_from(group):
            self.discard_device(device)

    def add_logical_volume(self, group: Group, name: str, size: int) -> BlockDevice:
        self.require_room(group, aligned(size))
        return self.add_device(name, aligned(size), group)

    def require_room(self, group: Group, size: int, freed: int = 0) -> None:
        if size > self.unallotted(group) + freed:
            message = f"There is not enough free space ({human_size(size)}) on volume group {group.name}."
            raise invalid("__all__", message)


def _check_raid(level: str, members: int, spares: int) -> None:
    fewest, striped = FEWEST_MEMBERS[level], level == "raid-0"
    if members < fewest or (striped and spares):
        raise invalid(
            "__all__",
            f"RAID level {level.removeprefix('raid-')} must have at least {fewest} raid devices "
            f"and {'no' if striped else 'any number of'} spares.",
        )


def human_size(size: float) -> str:
    for power, unit in ((5, "PB"), (4, "TB"), (3, "GB"), (2, "MB"), (1, "kB")):
        if size >= 1000**power:
            return f"{size / 1000**power:.1f} {unit}"
    return f"{size:.0f} bytes"
