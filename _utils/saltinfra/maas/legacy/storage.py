"""The old functions and states for disks, partitions, RAIDs, volume groups and volumes.

They name partitions as MAAS does, since that is how `list_partitions` gives them.
"""

from collections.abc import Iterable
from typing import Any, TypeVar

from saltinfra.core.arguments import given
from saltinfra.core.call import Call
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Event, Events, Failed, Note, Obj, Resource, dotted
from saltinfra.core.reading import Reader, canonical, plain
from saltinfra.core.spec import Spec
from saltinfra.maas.legacy.adapter import keyed, outcome, region, succeeded
from saltinfra.maas.machines.lookup import find_machine
from saltinfra.maas.machines.status import why_left_alone
from saltinfra.maas.service import Maas
from saltinfra.maas.storage.export import ready_made_type
from saltinfra.maas.storage.live import node_path, read_storage
from saltinfra.maas.storage.model import (
    DISK,
    EFI,
    GROUP,
    MADE_OF_MEMBERS,
    PARTITION,
    RAID,
    VOLUME,
    Piece,
    Storage,
    partition_key,
)
from saltinfra.maas.storage.plan import steps_between
from saltinfra.maas.storage.spec import Contents, DiskLayout, Partition, mount_point
from saltinfra.maas.storage.wanted import WantedStorage, filesystem_for

S = TypeVar("S", bound=Spec)
T = TypeVar("T")


class _Machine:
    def __init__(self, call: Call, hostname: Any) -> None:
        self._call, self.maas = call, region(call)
        self.obj = find_machine(self.maas, call.name(hostname))

    @computed_once
    def live(self) -> Storage:
        return read_storage(self.maas, self.obj)

    def listing(self, collection: str) -> dict[str, Obj]:
        return keyed(self.maas.client.get(f"{node_path(self.obj)}{collection}/"), "name")

    def partitions(self, pieces: Iterable[Piece]) -> dict[str, Piece]:
        return {(piece.obj or {})["path"].rpartition("/")[2]: piece for piece in pieces}

    def partitions_on(self, device: Any) -> dict[str, Piece]:
        return self.partitions(self.live.above(self.live.find(str(device), DISK, RAID).key, PARTITION))

    def become(self, wanted: Storage) -> Obj:
        if reason := why_left_alone(self.obj):
            raise InfraError(f"the storage of {self.obj['hostname']} cannot change: {reason}")
        steps = steps_between(self.maas, self.live, wanted, (self.obj["hostname"],))

        def plan(service: Any) -> Iterable[Event]:
            return steps

        return succeeded(self._call.operations.act(plan, {}, self._call.test, {}))

    def addition(self, name: Any, device: Obj) -> Storage:
        """The storage with this device or volume in it. Unlike a state, a function takes nothing away."""
        layout = _read(DiskLayout, {"disk": {name: device}})
        wanted = WantedStorage(self.maas, layout, self.live, keep_volumes=True).storage
        for key, piece in self.live.pieces.items():
            if wanted.pieces.get(key) != piece or wanted.pieces[key].obj is None:
                raise InfraError(
                    f"{piece.kind.replace('_', ' ')} `{piece.name}` is in the way; delete it first"
                )
        return wanted

    def remove(self, piece: Piece) -> Obj:
        wanted = self.live.copy()
        wanted.remove(piece.key)
        for whole in self.live.of_kind(*MADE_OF_MEMBERS):
            if whole is not piece and wanted.pieces.get(whole.key) != whole:
                raise InfraError(f"`{whole.name}` is made of it; delete that first")
        return self.become(wanted)


def _read(model: type[S], raw: Obj) -> S:
    reader = Reader()
    spec = reader.read(model, plain(raw), ())
    if spec is None:
        raise InfraError("; ".join(f"{dotted(failed.path)}: {failed.error}" for failed in reader.errors))
    return spec


def _pick(noun: str, name: Any, found: dict[str, T]) -> T:
    if str(name) not in found:
        raise InfraError(f"there is no {noun} `{name}`; MAAS sees {some(found, 24) or 'none'}")
    return found[str(name)]


def listing(call: Call, hostname: Any, collection: str) -> dict[str, Obj]:
    return _Machine(call, hostname).listing(collection)


def get(call: Call, hostname: Any, collection: str, noun: str, name: Any) -> Obj:
    return _pick(noun, name, listing(call, hostname, collection))


def get_volumes(call: Call, hostname: Any, group: Any) -> dict[str, Obj]:
    return keyed(get(call, hostname, "volume-groups", "volume group", group)["logical_volumes"], "name")


def list_partitions(call: Call, hostname: Any, device: Any) -> dict[str, Any]:
    return {name: piece.obj for name, piece in _Machine(call, hostname).partitions_on(device).items()}


def get_partition(call: Call, hostname: Any, device: Any, partition: Any) -> Any:
    return _pick("partition", partition, list_partitions(call, hostname, device))


def create_partition(call: Call, hostname: Any, disk: Any, size: Any, fs_type: Any, mount: Any) -> Obj:
    declared = _read(Partition, given(size=size, fs_type=fs_type, mount=mount))
    machine = _Machine(call, hostname)
    wanted = machine.live.copy()
    device = wanted.find(str(disk), DISK, RAID)
    if device.filesystem or wanted.above(device.key, *MADE_OF_MEMBERS):
        raise InfraError(f"`{device.name}` is used whole, so it cannot have partitions")
    others = wanted.above(device.key, PARTITION)
    key = partition_key(device.name, len(others) + 1)
    [count] = wanted.allot(
        device, {key[-1]: declared.size or ""}, sum(other.size for other in others)
    ).values()
    piece = wanted.put(
        Piece(key, PARTITION, count, (device.key,), bootable=mount_point(declared.mount) == EFI)
    )
    wanted.set_filesystem(key, filesystem_for(piece, declared))
    report = machine.become(wanted)
    asked = {"partition": "created", "filesystem": fs_type and f"formatted as {declared.fs_type}"}
    asked["mount"] = mount and f"mounted at {declared.mount}"
    return {part: outcome(report, f"A partition of {disk}", done) for part, done in asked.items() if done}


def delete_partition(call: Call, hostname: Any, disk: Any, name: Any, by_id: bool) -> Obj:
    machine = _Machine(call, hostname)
    found = machine.partitions_on(disk)
    if by_id:
        found = {str((piece.obj or {})["id"]): piece for piece in found.values()}
    return {"new": outcome(machine.remove(_pick("partition", name, found)), f"Partition {name}", "deleted")}


def create_raid(call: Call, hostname: Any, name: Any, level: Any, disks: Any, partitions: Any) -> Obj:
    spares = {key: call.arguments.pop(key, None) for key in ("spare_devices", "spare_partitions")}
    members = {"devices": disks, "partitions": partitions, **spares}
    if not disks and not partitions:
        raise InfraError(f"RAID `{name}` needs `disks` or `partitions`")
    return _create_whole(call, hostname, f"RAID {name}", name, {"type": "raid", "level": level}, members)


def create_volume_group(call: Call, hostname: Any, name: Any, disks: Any, partitions: Any) -> Obj:
    members = {"devices": disks, "partitions": partitions}
    return _create_whole(call, hostname, f"Volume group {name}", name, {"type": "lvm"}, members)


def _create_whole(call: Call, hostname: Any, subject: str, name: Any, device: Obj, members: Obj) -> Obj:
    machine = _Machine(call, hostname)
    partitions = machine.partitions(machine.live.of_kind(PARTITION))
    try:
        for key, value in members.items():
            names = call.names(key, plain(value) or None) or []
            if key.endswith("partitions"):
                names = [_pick("partition", known, partitions).name for known in names]
            device |= {key: names} if names else {}
        wanted = machine.addition(name, device)
    except InfraError as error:
        if error.fatal:
            raise
        return {"error": str(error)}
    return {"new": outcome(machine.become(wanted), subject, "created")}


def delete_raid(call: Call, hostname: Any, name: Any) -> Obj:
    machine = _Machine(call, hostname)
    return {"new": outcome(machine.remove(machine.live.find(str(name), RAID)), f"RAID {name}", "deleted")}


def delete_volume_group(call: Call, hostname: Any, name: Any) -> bool:
    machine = _Machine(call, hostname)
    machine.remove(machine.live.find(str(name), GROUP))
    return True


def create_volume(
    call: Call, hostname: Any, name: Any, group: Any, size: Any, fs_type: Any, mount: Any
) -> bool:
    machine = _Machine(call, hostname)
    volume = given(size=size, fs_type=fs_type, mount=mount)
    machine.become(machine.addition(group, {"type": "lvm", "volume": {name: volume}}))
    return True


def delete_volume(call: Call, hostname: Any, name: Any, group: Any) -> bool:
    machine = _Machine(call, hostname)
    volumes = machine.live.above(machine.live.find(str(group), GROUP).key)
    found = {volume.key[-1]: volume for volume in volumes} | {volume.name: volume for volume in volumes}
    machine.remove(_pick("volume", name, found))
    return True


def create_volume_filesystem(call: Call, hostname: Any, device: Any, fs_type: Any, mount: Any) -> bool:
    declared = _read(Contents, given(fs_type=fs_type, mount=mount))
    machine = _Machine(call, hostname)
    wanted = machine.live.copy()
    piece = _pick("block device", device, {known.name: known for known in wanted.of_kind(DISK, RAID, VOLUME)})
    if users := wanted.above(piece.key):
        raise InfraError(f"`{piece.name}` cannot hold a filesystem while `{users[0].name}` is on it")
    wanted.set_filesystem(piece.key, filesystem_for(piece, declared))
    machine.become(wanted)
    return True


def set_boot_disk(call: Call, hostname: Any, name: Any) -> Obj:
    machine = _Machine(call, hostname)
    wanted = machine.live.copy()
    wanted.boot = wanted.find(str(name), DISK).key
    return {"new": outcome(machine.become(wanted), f"Disk {name}", "made the boot disk")}


def drop_storage_schema(call: Call, hostname: Any, disk: Any) -> None:
    machine = _Machine(call, hostname)
    wanted = machine.live.copy()
    if disk is None:
        wanted.clear()
    else:
        wanted.vacate(key := wanted.find(str(disk), DISK, RAID).key)
        wanted.set_filesystem(key, None)
    machine.become(wanted)


def update_disk_layout(call: Call, hostname: Any, layout: Any, options: Obj) -> Obj:
    """Unlike the pillar's `flat` and `lvm`, this empties the other disks, as it always did."""
    declared = _read(
        DiskLayout, given(**options) | {"type": "custom" if canonical(layout) == "blank" else layout}
    )
    if not declared.type:
        raise InfraError("`layout` should be one of flat, lvm, bcache, custom and blank")
    machine = _Machine(call, hostname)
    machine.become(WantedStorage(machine.maas, declared, machine.live, is_whole=True).storage)
    return {"new": {"storage_layout": layout}}


def plan_part(maas: Maas, hostname: str, disk_layout: Obj) -> Events:
    """For the old states, each of which declares one part of a machine's layout.

    A machine that is missing or not Ready is no failure, so that a deployed fleet can be re-applied.
    """
    path = (*maas.root, "region", "machines", hostname, "disk_layout")
    yield Resource(path, "storage")
    reader = Reader(maas.declared.ignore_unknown_keys)
    layout = reader.read(DiskLayout, disk_layout, path)
    yield from reader.warnings
    yield from reader.errors
    if layout is None:
        return
    try:
        machine = find_machine(maas, hostname)
    except InfraError as error:
        if error.failure is not Failure.MISSING:
            raise
        yield Note("drift", path, str(error))
        return
    live, reason = read_storage(maas, machine), why_left_alone(machine)
    # A bare `custom` clears the way for the states after it. Once they have run, it must not do so again.
    if layout.type == "custom" and not layout.has("disk") and not ready_made_type(maas, live):
        layout = layout.model_copy(update={"type": None})
    try:
        wanted = WantedStorage(maas, layout, live, keep_volumes=not layout.type)
        steps = steps_between(maas, live, wanted.storage, path, wanted.resolved.path_of)
    except InfraError as error:
        yield Note("drift", path, f"{reason}; {error}") if reason else Failed(path, error)
        return
    if reason and steps:
        yield Note("drift", path, f"the storage of {hostname}: {reason}")
    else:
        yield from steps
