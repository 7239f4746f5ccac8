"""A layout in one machine's terms: its disks found, ready-made layouts written out, members as keys."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Obj, Path
from saltinfra.maas.storage.model import (
    CACHE_SET,
    DISK,
    EFI,
    ROOT_BCACHE,
    Key,
    Storage,
    cache_set_key,
    described,
    name_of,
    partition_key,
    volume_key,
)
from saltinfra.maas.storage.picking import DiskPicker, expanded, smallest_first
from saltinfra.maas.storage.sizes import REST
from saltinfra.maas.storage.spec import (
    FEWEST_MEMBERS,
    READY_MADE,
    Contents,
    Device,
    DiskLayout,
    Partition,
    Volume,
    mount_point,
    partition_number,
)

ROOT_FILESYSTEM = {"fs_type": "ext4", "label": "root", "mount": "/"}


def check_raid(name: str, level: int, members: int, spares: int) -> None:
    if members < FEWEST_MEMBERS[level]:
        raise InfraError(
            f"`{name}`: RAID {level} needs at least {FEWEST_MEMBERS[level]} members, not {members}"
        )
    if level == 0 and spares:
        raise InfraError(f"`{name}`: RAID 0 cannot have spares")


class ResolvedLayout:
    def __init__(self, layout: DiskLayout, live: Storage) -> None:
        self._live = live
        self._names = {key: self._name(key, it) for key, it in layout.disk.items() if not it.effective_match}
        self.picks = DiskPicker(layout, live, self._names).pick() if layout.matches else {}
        if self.picks:
            layout, picked = expanded(layout, self.picks, live)
            self._names = {key: picked.get(key) or self._names[key] for key in layout.disk}
        self._layout = layout
        self.devices = {name: layout.disk[key] for key, name in self._names.items()}
        self.boot = self._disk(layout.bootable_device) if layout.bootable_device else live.boot
        self._names |= {key: self._cache_set(it) for key, it in layout.disk.items() if it.kind == "cache_set"}
        self._labels: dict[str, str] = {}
        for key, name in self._names.items():
            if self._labels.setdefault(name, key) != key:
                raise InfraError(f"`{self._labels[name]}` and `{key}` are both `{name}`; keep one")
        self.devices = {name: layout.disk[key] for key, name in self._names.items()}  # by MAAS's names
        present = {name: device for name, device in self.devices.items() if not device.absent}
        self.members = {name: list(map(self._member, device.members)) for name, device in present.items()}
        self.spares = {name: list(map(self._member, device.spares)) for name, device in present.items()}
        self.caches: dict[str, Key] = {
            name: (self._names[device.cache_set],) for name, device in present.items() if device.cache_set
        }
        if layout.type in READY_MADE:
            self._add_ready_made()
        self._check_members()
        self._partition_boot_members()

    def contents(self) -> Iterator[tuple[Key, Contents]]:
        """Every piece that is declared to exist."""
        for name, device in self.devices.items():
            if not device.absent:
                yield (name,), device
                for position, partition in enumerate(device.ordered_partitions.values(), 1):
                    yield partition_key(name, position), partition
                for own_name, volume in device.volumes.items():
                    yield volume_key(name, own_name), volume

    def bottom_up(self) -> list[str]:
        """The devices that are declared to exist, each after those that it is made of."""
        graph = {}
        for name in self.members:
            live = self._live.pieces.get((name,))
            members = self.members[name] or (live.on if live else ())
            cache = self.caches.get(name) or (live and live.cache)
            graph[name] = [key[0] for key in (*members, *self.spares[name], cache) if key]
        try:
            return [name for name in TopologicalSorter(graph).static_order() if name in graph]
        except CycleError as error:
            raise InfraError(f"devices cannot be made of each other: {some(error.args[1])}") from None

    def path_of(self, key: Key) -> Path:
        """Where the pillar has the piece, or would have it."""
        label = self._labels.get(key[0], key[0])
        if key[0] not in self._labels and label in self._layout.disk:
            label = f"/dev/{label}"  # the pillar uses this disk's name as the label of another
        if key[1:2] == ("partition_schema",) and label in self._layout.disk:
            written = list(self.devices[key[0]].ordered_partitions)[int(key[2].removeprefix("part")) - 1 :]
            key = (*key[:2], written[0]) if written else key
        return ("disk", label, *key[1:])

    def _name(self, key: str, device: Device) -> str:
        asked = {field: value for field in ("serial", "id_path") if (value := getattr(device, field))}
        if not asked:
            return key
        disks = self._live.of_kind(DISK)
        found = [disk for disk in disks if all((disk.obj or {}).get(k) == v for k, v in asked.items())]
        if len(found) == 1:
            return found[0].name
        sought = " and ".join(f"{field} {value}" for field, value in asked.items())
        seen = [
            described(disk) + (f" at {(disk.obj or {}).get('id_path')}" if device.id_path else "")
            for disk in found or disks
        ]
        count = "more than one disk" if found else "no disk"
        raise InfraError(f"`{key}`: {count} has {sought}; MAAS sees {some(seen, 24)}")

    def _cache_set(self, device: Device) -> str:
        member = self._member(device.members[0])
        return cache_set_key(partition_key(member[0], 1) if member == self.boot else member)[0]

    def _disk(self, reference: str) -> Key:
        return self._live.find(self._names.get(reference, reference), DISK).key

    def _member(self, reference: str) -> Key:
        label, number = self._layout.referent(reference)
        if number is None or (reference,) in self._live.pieces:
            return (self._names.get(reference, reference),)
        name = self._names.get(label, label)
        if name not in self.devices or not self.devices[name].has("partition_schema"):
            return partition_key(name, number)
        written = list(self.devices[name].ordered_partitions)
        numbers = [partition_number(key) for key in written]
        if number not in numbers:
            raise InfraError(f"there is no `{reference}`: `{label}` declares {some(written) or 'none'}")
        return partition_key(name, numbers.index(number) + 1)

    def _add_ready_made(self) -> None:
        """Adds what MAAS's layout of that type would make, apart from declared disks and mounts."""
        layout = self._layout
        if not self.boot:
            raise InfraError(f"`type: {layout.type}` needs a boot disk, and MAAS sees none")
        root = self._disk(layout.root_device) if layout.root_device else self.boot
        mounts = {mount_point(contents.mount) for _, contents in layout.contents()}
        taken = {key for keys in (*self.members.values(), *self.spares.values()) for key in keys} | {
            (name,)
            for name, device in self.devices.items()
            if device.absent or device.has("partition_schema") or device.wants_filesystem
        }
        schemas: dict[Key, list[Obj]] = {disk: [] for disk in (self.boot, root) if disk not in taken}

        def add(disk: Key, point: str, **partition: object) -> bool:
            if fits := disk in schemas and point not in mounts:
                schemas[disk].append(partition)
            return fits

        if self._live.is_uefi:
            add(self.boot, EFI, size="512MiB", fs_type="fat32", label="efi", mount=EFI)
        if size := layout.boot_size or ("1GiB" if layout.type == "bcache" else None):
            add(self.boot, "/boot", size=size, fs_type="ext4", label="boot", mount="/boot", bootable=True)
        if layout.type == "flat":
            add(root, "/", size=layout.root_size or REST, **ROOT_FILESYSTEM)
        elif layout.type == "bcache":
            own = self.devices.get(ROOT_BCACHE)
            needs_backing = not (own and (own.absent or own.members))
            is_used = (ROOT_BCACHE,) in taken  # `disk` puts a filesystem or a group on it
            if needs_backing and add(root, "" if own or is_used else "/", size=layout.root_size or REST):
                is_root = "/" not in mounts and not is_used
                self._add_root_bcache(partition_key(root[0], len(schemas[root])), is_root, taken)
        else:
            name = layout.volume_group or "vgroot"
            group = self.devices.get(name) or Device(type="lvm")
            extends_group = name in self.devices and not group.members
            if not group.members and add(root, "" if extends_group else "/", size=layout.root_size or REST):
                volume = Volume.model_validate({"size": layout.volume_size or REST, **ROOT_FILESYSTEM})
                volumes = {} if "/" in mounts else {layout.volume_name or "lvroot": volume}
                self._amend(name, type="lvm", volume=volumes | group.volume)
                self.members[name] = [partition_key(root[0], len(schemas[root]))]
        for disk, schema in schemas.items():
            partitions = {f"part{n}": Partition.model_validate(part) for n, part in enumerate(schema, 1)}
            self._amend(disk[0], partition_schema=partitions)

    def _add_root_bcache(self, backing: Key, is_root: bool, taken: set[Key]) -> None:
        layout = self._layout
        mode = self.devices.get(ROOT_BCACHE, layout).cache_mode or layout.cache_mode
        self._amend(ROOT_BCACHE, type="bcache", cache_mode=mode, **(ROOT_FILESYSTEM if is_root else {}))
        self.members[ROOT_BCACHE] = [backing]
        if ROOT_BCACHE in self.caches:
            return
        busy = {key[:1] for key in (*taken, backing, self.boot or backing)}
        disk = self._disk(layout.cache_device) if layout.cache_device else self._spare_ssd(busy)
        if disk in busy:
            raise InfraError(
                f"`cache_device` needs a disk of its own, and the layout uses `{disk[0]}` otherwise"
            )
        self._amend(disk[0], partition_schema={"part1": Partition(size=layout.cache_size or REST)})
        member = partition_key(disk[0], 1)
        [name] = self.caches[ROOT_BCACHE] = cache_set_key(member)
        self._amend(name, type="cache_set")
        self.members[name] = [member]

    def _spare_ssd(self, busy: set[Key]) -> Key:
        """The disk that caches the root already, or else the smallest SSD with nothing on it to lose."""
        live = self._live
        disks = [disk for disk in live.of_kind(DISK) if disk.key not in busy]
        empty = []
        for disk in sorted(disks, key=smallest_first):
            parts = live.above(disk.key)
            sets = live.above(parts[0].key, CACHE_SET) if len(parts) == 1 else []
            users = [bcache.name for cache in sets for bcache in live.above(cache.key)]
            if ROOT_BCACHE in users:
                return disk.key
            is_unused = not disk.filesystem and (not parts or (sets and not users))
            if is_unused and "ssd" in disk.tags and "removable" not in disk.tags:
                empty.append(disk.key)
        if not empty:
            raise InfraError("`type: bcache` finds no empty SSD for the cache; name a disk as `cache_device`")
        return empty[0]

    def _amend(self, name: str, **fields: object) -> None:
        self.devices[name] = (self.devices.get(name) or Device()).model_copy(update=fields)
        self.members.setdefault(name, [])
        self.spares.setdefault(name, [])

    def _check_members(self) -> None:
        declared = dict(self.contents())
        users: dict[Key, str] = {}
        for name in self.members:
            if self.devices[name].kind in ("bcache", "cache_set") and len(self.members[name]) > 1:
                raise InfraError(
                    f"`{self._labels[name]}` takes one device, and its `match` picks several;"
                    " give each disk a label of its own, or make a RAID of them"
                )
            for key in self.members[name] + self.spares[name]:
                contents, member = declared.get(key), f"`{name}` is made of `{name_of(key)}`, which"
                if key in users:
                    raise InfraError(f"{member} is already a member of `{users[key]}`")
                if key[0] in self.devices and self.devices[key[0]].absent:
                    raise InfraError(f"{member} is declared absent")
                if contents and contents.wants_filesystem:
                    raise InfraError(f"{member} cannot also hold a filesystem")
                if isinstance(contents, Device) and contents.ordered_partitions:
                    raise InfraError(f"{member} has partitions; name one of them under `partitions`")
                users[key] = name
        for key, name in users.items():
            if len(key) > 1 and key[:1] in users:
                raise InfraError(
                    f"`{name}` is made of `{name_of(key)}`, but `{users[key[:1]]}` takes `{key[0]}` whole"
                )

    def _partition_boot_members(self) -> None:
        """MAAS gives a whole boot disk one partition before using it as a member; in a RAID, every disk."""
        for name, members in list(self.members.items()):
            spares = self.spares[name]
            if self.boot not in members + spares:
                continue
            is_raid = self.devices[name].kind == "raid"
            for keys in (members, spares):
                for index, key in enumerate(keys):
                    if key == self.boot or (is_raid and len(key) == 1):
                        self._amend(key[0], partition_schema={"part1": Partition(size=REST)})
                        keys[index] = partition_key(key[0], 1)
