"""What stands under a machine's `disk_layout`."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from saltinfra.core.messages import did_you_mean
from saltinfra.core.plan import Obj, Path, dotted
from saltinfra.core.reading import canonical
from saltinfra.core.spec import Spec, declared_twice
from saltinfra.core.values import WordSet
from saltinfra.maas.matching import NOT_ABSENT, Match
from saltinfra.maas.storage.sizes import REST, OldSize, Size, Span

MAX_DEVICES, MAX_PARTITIONS, MAX_VOLUMES = 1024, 128, 1024
FEWEST_MEMBERS = {0: 2, 1: 2, 5: 3, 6: 4, 10: 3}
SWAP_MOUNT = "none"  # MAAS's mount point for swap that is in use

CONTENT_KEYS = ("fs_type", "label", "mount", "mount_options")
KEYS_OF_TYPE = {
    "physical": {"serial", "id_path", "match", "partition_schema", "tags", *CONTENT_KEYS},
    "raid": {"level", "devices", "partitions", "spare_devices", "spare_partitions", "partition_schema"}
    | {*CONTENT_KEYS},
    "lvm": {"devices", "partitions", "volume"},
    "bcache": {"devices", "partitions", "cache_set", "cache_mode", *CONTENT_KEYS},
    "cache_set": {"devices", "partitions"},
}
READY_MADE = ("flat", "lvm", "bcache")


def raid_level(value: Any) -> int:
    match = re.fullmatch(r"(?:raid[-_ ]?)?(0|1|5|6|10)", str(value).strip().lower())
    if not match:
        raise ValueError("should be one of the RAID levels 0, 1, 5, 6 and 10")
    return int(match[1])


def _mount(value: str) -> str:
    value = value.strip()
    if value.lower() in (SWAP_MOUNT, "swap"):
        return SWAP_MOUNT
    if not value.startswith("/"):
        raise ValueError("should be a path that starts with /")
    return value


def mount_point(mount: str | None) -> str | None:
    """The directory that `mount` takes up, in one spelling."""
    return mount.rstrip("/") or "/" if mount and mount != SWAP_MOUNT else None


def partition_number(key: str) -> int | None:
    match = re.fullmatch(r"(?:part)?[-_ ]?([0-9]{1,4})", key.strip().lower())
    return int(match[1]) if match else None


FsType = Literal["ext2", "ext4", "xfs", "btrfs", "fat32", "vfat", "swap", "zfsroot"]
CacheMode = Literal["writethrough", "writeback", "writearound"]
Name = Annotated[str, Field(min_length=1, max_length=255)]
Text = Annotated[str, Field(max_length=255), AfterValidator(lambda text: text.strip())]


class Contents(Spec):
    """The filesystem on a partition, a volume or a whole device."""

    aliases = {"fstype": "fs_type", "mount_point": "mount", "options": "mount_options"}

    fs_type: FsType | None = None
    """On a partition or a volume, also written `type`. `null` removes the filesystem."""
    label: Text | None = None
    mount: Annotated[str, AfterValidator(_mount)] | None = None
    """`null` unmounts. Swap needs none."""
    mount_options: list[Text] | None = None
    """Such as `noatime,nodev`."""
    absent: bool = False
    """Delete it, with all that sits on it. A disk is emptied."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Callable[[str, str], None]) -> Obj:
        """`mount_options` is one value to MAAS, so null clears it."""
        for key in ("type", "fs_type", "fstype"):
            if canonical(raw.get(key)) in ("tmpfs", "ramfs"):
                raise ValueError(
                    f"`{raw[key]}` lives in memory, so MAAS puts it on no disk, partition or volume;"
                    " mount it from the machine's `user_data`"
                )
        return raw | {"mount_options": []} if raw.get("mount_options", ...) in (None, "") else raw

    @property
    def wants_filesystem(self) -> bool:
        return any(getattr(self, key) for key in CONTENT_KEYS)

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.has("fs_type") and not self.fs_type and self.wants_filesystem:
            yield (), "a label or a mount needs a filesystem, and its type is null"
        if self.fs_type and self.mount and (self.fs_type == "swap") != (self.mount == SWAP_MOUNT):
            cure = "swap has no mount point; remove it" if self.fs_type == "swap" else "should start with /"
            yield ("mount",), cure


class Volume(Contents):
    aliases = {"type": "fs_type", **Contents.aliases}

    size: Size | None = None
    """`100G` is decimal and `100GiB` binary. `25%` is of the parent's usable size; `rest` is what is left."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        if not self.size and not self.absent:
            yield ("size",), "is required; `rest` takes what is left"


class Partition(Volume):
    bootable: bool | None = None
    """The boot flag. By default a new partition has it if it is mounted at /boot/efi."""
    tags: WordSet[Name] = []
    """All of its tags."""


class DiskMatch(Match):
    """A disk has to meet all the keys that are given."""

    size: Span | None = None
    """A bound or a range: `"<600G"`, `">=1TiB"` or `400G-600G`."""
    model: Text | None = None
    """Text or a glob that occurs in its model, in any letter case."""
    name: Text | None = None
    """A glob for the kernel's name, such as `nvme*`."""
    tags: WordSet[str] = []
    """Tags that it has in MAAS, such as `ssd` or `rotary`. Removable media match only with `removable`."""


class Device(Contents):
    """A disk, a RAID, a volume group, a bcache or a cache set."""

    aliases = {
        "volumes": "volume",
        "disks": "devices",
        "spares": "spare_devices",
        **Contents.aliases,
    }

    type: Literal["physical", "raid", "lvm", "bcache", "cache_set"] | None = None
    """By default `raid` with a `level`, `lvm` with a `volume`, `bcache` with a `cache_set` or `cache_mode`.

    Otherwise it is the disk, RAID or bcache of that name.
    """
    serial: Name | None = None
    """Finds the disk; the key is then a label."""
    id_path: Name | None = None
    """Finds the disk, as `serial` does."""
    match: DiskMatch | None = None
    """Picks disks by what they are, unless `serial` or `id_path` is given. The key is then a label."""
    tags: WordSet[Name] = []
    """All of a disk's tags. Those that commissioning gives or a `match` asks for are never removed."""
    partition_schema: Annotated[dict[str, Partition], Field(max_length=MAX_PARTITIONS)] = {}
    """All of its partitions, as `part1`, `part2`, ... in their order on the device."""
    level: Annotated[int, BeforeValidator(raid_level)] | None = None
    """0, 1, 5, 6 or 10."""
    devices: WordSet[str] = []
    """Whole disks, RAIDs or bcaches that it is made of: their keys here, or their names in MAAS."""
    partitions: WordSet[str] = []
    """Partitions that it is made of, such as `sda-part1`."""
    spare_devices: WordSet[str] = []
    """Whole disks that a RAID keeps as spares."""
    spare_partitions: WordSet[str] = []
    """Partitions that a RAID keeps as spares."""
    volume: Annotated[dict[Name, Volume], Field(max_length=MAX_VOLUMES)] = {}
    """All of the group's logical volumes. No two on one machine may have the same name."""
    cache_set: Name | None = None
    """For a bcache: the key here of its cache set. Its backing device is its one member."""
    cache_mode: CacheMode | None = None
    """For a bcache. A new one has `writethrough` by default."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Callable[[str, str], None]) -> Obj:
        """`type: ext4`, as on a partition, can only mean the filesystem."""
        if canonical(raw.get("type")) in get_args(FsType) and "fs_type" not in raw:
            raw = {"fs_type" if key == "type" else key: value for key, value in raw.items()}
        return super().prepare(raw, warn)

    @property
    def kind(self) -> str | None:
        if not self.type and (self.cache_set or self.cache_mode):
            return "bcache"
        return self.type or ("raid" if self.level is not None else "lvm" if self.has("volume") else None)

    @property
    def effective_match(self) -> DiskMatch | None:
        return None if self.serial or self.id_path else self.match

    @property
    def members(self) -> list[str]:
        return self.devices + self.partitions

    @property
    def spares(self) -> list[str]:
        return self.spare_devices + self.spare_partitions

    @property
    def ordered_partitions(self) -> dict[str, Partition]:
        keys = sorted(self.partition_schema, key=lambda key: partition_number(key) or 0)
        return {key: self.partition_schema[key] for key in keys if not self.partition_schema[key].absent}

    @property
    def volumes(self) -> dict[str, Volume]:
        return {name: volume for name, volume in self.volume.items() if not volume.absent}

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        allowed = KEYS_OF_TYPE[self.kind or "physical"] | {"type", "absent"}
        for key in sorted(self.model_fields_set - allowed):
            if getattr(self, key) not in (None, [], {}):
                owners = " or ".join(kind for kind, keys in KEYS_OF_TYPE.items() if key in keys)
                yield (key,), f"is for a device whose `type` is {owners}"
        if self.kind == "cache_set" and len(self.members) != 1:
            yield (
                (),
                "a cache set, even an absent one, needs exactly one of `devices` or `partitions`",
            )
        if self.kind == "bcache" and len(self.members) > 1:
            yield (), "a bcache has one backing device; give one under `devices` or `partitions`"
        if match := self.effective_match:
            if "removable" in {tag.lower() for tag in self.tags} - {tag.lower() for tag in match.tags}:
                yield ("tags",), "`removable` would hide the disk from its own `match`"
            if self.absent:
                yield ("match",), NOT_ABSENT
            mounts = (mount_point(each.mount) for each in (self, *self.ordered_partitions.values()))
            if match.count != 1 and (point := next(filter(None, mounts), None)):
                cure = "mount a RAID or a volume that is made of them, or give each disk its own label"
                yield ("match", "count"), f"several disks cannot all be mounted at {point}; {cure}"
        if self.ordered_partitions and self.wants_filesystem:
            yield ("partition_schema",), "a device holds either partitions or a filesystem; keep one"
        for key in self.partition_schema:
            if partition_number(key) is None:
                yield ("partition_schema", key), "should be called part1, part2, ..., which gives the order"
        numbers = {key: partition_number(key) for key in self.partition_schema}
        if len(set(numbers.values()) - {None}) < sum(number is not None for number in numbers.values()):
            yield ("partition_schema",), "has two partitions with the same number; keep one"
        yield from _two_rests("partition_schema", self.ordered_partitions)
        yield from _two_rests("volume", self.volumes)


def _two_rests(collection: str, children: Mapping[str, Volume]) -> Iterator[tuple[Path, str]]:
    takers = [name for name, child in children.items() if child.size == REST]
    for name in takers[1:]:
        yield (collection, name, "size"), f"`{takers[0]}` already takes the rest; give one of them a size"


class DiskLayout(Spec):
    aliases = {"physical_device": "root_device", "boot_disk": "bootable_device", "disks": "disk"}

    type: Literal["flat", "lvm", "bcache", "custom"] | None = None
    """`flat`, `lvm` and `bcache` lay out the root disk as MAAS does. With `custom`, `disk` is everything."""
    bootable_device: Name | None = None
    """The boot disk."""
    root_device: Name | None = None
    """Not for `custom`: the disk of the root partition. By default, the boot disk."""
    root_size: OldSize | None = None
    """Not for `custom`: the root partition's size; a bare number counts GiB. By default, the rest."""
    boot_size: Size | None = None
    """Not for `custom`: adds a partition for /boot. With `bcache` it is 1GiB by default."""
    volume_group: Name | None = None
    """For `lvm`; by default `vgroot`."""
    volume_name: Name | None = None
    """For `lvm`; by default `lvroot`."""
    volume_size: OldSize | None = None
    """For `lvm`: the root volume's size; a bare number counts GiB. By default, the whole group."""
    cache_device: Name | None = None
    """For `bcache`: the disk of the cache. By default, the smallest empty SSD that the layout leaves free."""
    cache_size: Size | None = None
    """For `bcache`: the size of the cache's partition. By default, the whole disk."""
    cache_mode: CacheMode | None = None
    """For `bcache`. A new one has `writethrough` by default."""
    disk: Annotated[dict[Name, Device], Field(max_length=MAX_DEVICES)] = {}
    """Disks, RAIDs, volume groups, bcaches and cache sets, in any order."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Callable[[str, str], None]) -> Obj:
        layout = canonical(raw.get("type"))
        for key in raw:
            needs = {"volume": ("lvm",), "cache": ("bcache",)}.get(key.partition("_")[0], READY_MADE)
            is_layouts = key in cls.model_fields and key not in ("type", "bootable_device", "disk")
            if is_layouts and raw[key] is not None and layout not in needs:
                warn(key, f"does nothing unless `type` is {' or '.join(needs)}")
        if layout == "custom" and (empty := next(_null_collections(raw), None)):
            raise ValueError(
                f"`{empty}` is null, and `type: custom` would wipe it; to mean that, write `{{}}`"
            )
        return raw

    @property
    def matches(self) -> dict[str, DiskMatch]:
        return {key: match for key, device in self.disk.items() if (match := device.effective_match)}

    def referent(self, reference: str) -> tuple[str, int | None]:
        """The device and the partition's number in a reference such as `sda` or `sda-part1`."""
        found = None if reference in self.disk else re.fullmatch(r"(.+)-part([0-9]{1,4})", reference)
        return (found[1], int(found[2])) if found else (reference, None)

    def contents(self) -> Iterator[tuple[Path, Contents]]:
        """All that may hold a filesystem, by its path from here."""
        for name, device in self.disk.items():
            if not device.absent:
                yield ("disk", name), device
                for key, partition in device.ordered_partitions.items():
                    yield ("disk", name, "partition_schema", key), partition
                for key, volume in device.volumes.items():
                    yield ("disk", name, "volume", key), volume

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from declared_twice("disk", self.disk, lambda device: device.serial)
        yield from declared_twice("disk", self.disk, lambda device: device.id_path)
        sets = [name for name, it in self.disk.items() if it.kind == "cache_set" and not it.absent]
        for name, device in self.disk.items():
            if device.cache_set and not device.absent and device.cache_set not in sets:
                cure = "should be the key of an entry with `type: cache_set`"
                yield ("disk", name, "cache_set"), cure + did_you_mean(device.cache_set, sets)
        first: dict[str, Path] = {}
        for path, contents in self.contents():
            point = mount_point(contents.mount)
            if point and first.setdefault(point, path) != path:
                yield (*path, "mount"), f"{point} is mounted twice, here and at {dotted(first[point])}"


def _null_collections(layout: Obj) -> Iterator[str]:
    """The paths of the collections that are null, as an empty Jinja loop leaves them."""
    devices = layout.get("disk", {})
    if devices is None:
        yield "disk"
    for name, device in devices.items() if isinstance(devices, dict) else ():
        for key, value in device.items() if isinstance(device, dict) else ():
            if value is None and canonical(key) in ("partition_schema", "volume", "volumes"):
                yield f"disk:{name}:{key}"
