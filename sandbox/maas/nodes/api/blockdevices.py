"""Layouts, block devices, partitions, and the filesystems on them."""

from collections.abc import Iterator
from contextlib import contextmanager

from sandbox.maas.errors import Refusal, invalid, missing, text
from sandbox.maas.forms import Errors, not_a_choice
from sandbox.maas.nodes.fields import BLANK, INVALID, read_option, read_size
from sandbox.maas.nodes.fleet import to_change, to_read
from sandbox.maas.nodes.layouts import LAYOUTS, apply_layout
from sandbox.maas.nodes.machine import Machine
from sandbox.maas.nodes.status import Status
from sandbox.maas.nodes.storage import ALIGNMENT, BlockDevice, Filesystem, Holder, aligned
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json
from sandbox.server import Reply

DEVICES = "nodes/{system_id}/blockdevices/"
DEVICE = DEVICES + "{device}/"
PARTITION = DEVICE + "partition/{partition}"
FSTYPES = ("ext2", "ext4", "xfs", "fat32", "vfat", "swap", "ramfs", "tmpfs", "btrfs", "zfsroot")


@contextmanager
def restructuring(call: Call, system_id: str, doing: str, noun: str = "machine") -> Iterator[Machine]:
    """One change to the structure of a Ready machine's storage: all of it, or nothing."""
    machine = to_change(call, system_id, Machine, admin=True)
    if machine.status != Status.READY:
        raise Refusal(409, f"Cannot {doing} because the {noun} is not Ready.")
    with machine.changing_storage():
        yield machine


@route("POST", "machines/{system_id}/", "set_storage_layout")
def set_storage_layout(call: Call, system_id: str) -> Json:
    machine, errors = to_change(call, system_id, Machine, admin=True), Errors(call.form)
    if machine.status != Status.READY:
        raise Refusal(409, "Cannot change the storage layout on a machine that is not Ready.")
    errors.required("storage_layout")
    layout = read_option(errors, "storage_layout", LAYOUTS)
    errors.check()
    with machine.changing_storage() as storage:
        apply_layout(storage, layout, call.form)
    return machine.json()


@route("GET", DEVICES)
def list_devices(call: Call, system_id: str) -> list[Json]:
    view = to_read(call, system_id, Machine).storage_view
    return [view.listed_device(device) for device in view.storage.devices]


@route("GET", DEVICE + "partitions/")
def list_partitions(call: Call, system_id: str, device: str) -> list[Json]:
    machine = to_read(call, system_id, Machine)
    return [machine.storage_view.partition(partition) for partition in _device(machine, device).partitions]


@route("GET", DEVICE)
@route("GET", PARTITION)
def read(call: Call, system_id: str, device: str, partition: str = "") -> Json:
    machine = to_read(call, system_id, Machine)
    return machine.storage_view.holder(_holder(machine, device, partition))


@route("PUT", DEVICE)
def update_device(call: Call, system_id: str, device: str) -> Json:
    """A Deployed machine's disks can be renamed and described, but no more."""
    machine, errors = to_change(call, system_id, Machine, admin=True), Errors(call.form)
    found, storage = _device(machine, device), machine.storage
    if machine.status != Status.READY and (machine.status != Status.DEPLOYED or found.group):
        raise Refusal(409, "Cannot update block device because the machine is not Ready.")
    size = (read_size(errors, ALIGNMENT) if machine.status == Status.READY else None) or found.size
    if found.group and not found.is_logical_volume and size != found.size:
        errors.add("size", "Size cannot be changed on this device.")
    errors.check()
    name = call.form.get("name") or found.own_name
    storage.require_unused_name(name, found)
    if not found.group:
        found.model, found.serial = call.form.get("model", found.model), call.form.get("serial", found.serial)
        found.id_path = call.form.get("id_path", found.id_path or "")
    elif found.is_logical_volume:
        size = aligned(size)
        storage.require_room(found.group, size, freed=found.size)
    else:
        found.group.name = name
    found.own_name, found.size = name, size
    return machine.storage_view.device(found)


@route("DELETE", DEVICE)
@route("DELETE", PARTITION)
def delete(call: Call, system_id: str, device: str, partition: str = "") -> None:
    with restructuring(call, system_id, "delete block device", "node" if partition else "machine") as machine:
        machine.storage.delete(_holder(machine, device, partition))


@route("POST", DEVICE, "set_boot_disk")
def set_boot_disk(call: Call, system_id: str, device: str) -> Reply:
    with restructuring(call, system_id, "set as boot disk") as machine:
        disk = _device(machine, device)
        if disk.group:
            raise Refusal(400, "Cannot set a virtual block device as the boot disk.")
        machine.storage.chosen_boot_disk = disk
    return text("OK")


@route("POST", DEVICE + "partitions/")
def create_partition(call: Call, system_id: str, device: str) -> Json:
    with restructuring(call, system_id, "create partition", "node") as machine:
        found, errors = _device(machine, device), Errors(call.form)
        size = read_size(errors, ALIGNMENT, found.size)
        errors.check()
        partition = machine.storage.add_partition(found, size, call.form.flag("bootable"))
    return machine.storage_view.partition(partition)


@route("POST", DEVICE, "add_tag")
@route("POST", PARTITION, "add_tag")
def add_tag(call: Call, system_id: str, device: str, partition: str = "") -> Json:
    machine, holder, tag = _for_tag(call, system_id, device, partition)
    if not tag:
        position = len(holder.tags) + 1
        raise invalid("tags", f"Item {position} in the array did not validate: {BLANK}")
    holder.tags = list(dict.fromkeys([*holder.tags, tag]))
    return machine.storage_view.holder(holder)


@route("POST", DEVICE, "remove_tag")
@route("POST", PARTITION, "remove_tag")
def remove_tag(call: Call, system_id: str, device: str, partition: str = "") -> Json:
    machine, holder, unwanted = _for_tag(call, system_id, device, partition)
    holder.tags = [tag for tag in holder.tags if tag != unwanted]
    return machine.storage_view.holder(holder)


@route("POST", DEVICE, "format")
@route("POST", PARTITION, "format")
def format_(call: Call, system_id: str, device: str, partition: str = "") -> Json:
    machine, holder = _for_filesystem(call, system_id, device, partition, "format")
    errors = Errors(call.form)
    fstype = errors.required("fstype")
    if fstype and fstype not in FSTYPES:
        errors.add("fstype", not_a_choice(fstype))
    errors.check()
    if isinstance(holder, BlockDevice) and holder.partitions:
        raise invalid("__all__", "Cannot format block device with a partition table.")
    if (old := holder.filesystem) and old.group:
        raise Refusal(400, f"Cannot format a {_noun(partition)} that has a filesystem type of {old.fstype}.")
    if fstype in ("ramfs", "tmpfs"):
        raise invalid("__all__", "Virtual filesystems must be mounted.")
    machine.storage.put_filesystem(holder, Filesystem(fstype, call.form.get("label").strip()))
    return machine.storage_view.holder(holder)


@route("POST", DEVICE, "unformat")
@route("POST", PARTITION, "unformat")
def unformat(call: Call, system_id: str, device: str, partition: str = "") -> Json:
    machine, holder = _for_filesystem(call, system_id, device, partition, "unformat")
    filesystem, noun = _formatted(machine, holder, partition), _noun(partition)
    if filesystem.mount_point:
        raise Refusal(
            400,
            "Filesystem is mounted and cannot be unformatted. "
            f"Unmount the filesystem before unformatting the {noun}.",
        )
    if group := filesystem.group:
        raise Refusal(
            400,
            f"Filesystem is part of a {group.title}, and cannot be unformatted. "
            f"Remove {noun} from {group.title} before unformatting the {noun}.",
        )
    machine.storage.put_filesystem(holder, None)
    return machine.storage_view.holder(holder)


@route("POST", DEVICE, "mount")
@route("POST", PARTITION, "mount")
def mount(call: Call, system_id: str, device: str, partition: str = "") -> Json:
    machine, holder = _for_filesystem(call, system_id, device, partition, "mount")
    filesystem, mount_point = machine.storage.filesystem_on(holder), "none"
    if filesystem is None:
        raise invalid("__all__", "Cannot mount an unformatted partition or block device.")
    if filesystem.group:
        raise invalid("__all__", "Filesystem is part of a filesystem group, and cannot be mounted.")
    if filesystem.fstype != "swap":
        errors = Errors(call.form)
        mount_point = errors.required("mount_point")
        errors.check()
        if not mount_point.startswith("/"):
            raise invalid("mount_point", INVALID)
        if machine.storage.mounted_at(mount_point) not in (None, filesystem):
            raise invalid("__all__", f"Another filesystem is already mounted at {mount_point}.")
    filesystem.mount_point, filesystem.mount_options = mount_point, call.form.get("mount_options").strip()
    return machine.storage_view.holder(holder)


@route("POST", DEVICE, "unmount")
@route("POST", PARTITION, "unmount")
def unmount(call: Call, system_id: str, device: str, partition: str = "") -> Json:
    machine, holder = _for_filesystem(call, system_id, device, partition, "unmount")
    filesystem = _formatted(machine, holder, partition)
    if not filesystem.mount_point:
        raise Refusal(400, "Filesystem is already unmounted.")
    filesystem.mount_point = filesystem.mount_options = None
    return machine.storage_view.holder(holder)


def _device(machine: Machine, key: str) -> BlockDevice:
    for device in machine.storage.devices:
        if key in (str(device.id), device.own_name):
            return device
    raise missing("BlockDevice")


def _holder(machine: Machine, device: str, partition: str) -> Holder:
    found = _device(machine, device)
    if not partition:
        return found
    for candidate in found.partitions:
        if partition in (str(candidate.id), machine.storage.name_of(candidate)):
            return candidate
    raise Refusal(404)


def _noun(partition: str) -> str:
    return "partition" if partition else "block device"


def _for_tag(call: Call, system_id: str, device: str, partition: str) -> tuple[Machine, Holder, str]:
    """A disk's tags need a Ready machine, and a partition's do not."""
    machine = to_change(call, system_id, Machine, admin=True)
    if not partition and machine.status != Status.READY:
        raise Refusal(409, "Cannot update block device because the machine is not Ready.")
    return machine, _holder(machine, device, partition), call.form.require("tag")


def _for_filesystem(
    call: Call, system_id: str, device: str, partition: str, doing: str
) -> tuple[Machine, Holder]:
    machine = to_change(call, system_id, Machine)
    holder = _holder(machine, device, partition)
    if machine.status not in (Status.READY, Status.ALLOCATED):
        noun = "node" if partition else "machine"
        raise Refusal(409, f"Cannot {doing} {_noun(partition)} because the {noun} is not Ready or Allocated.")
    if machine.status == Status.READY and not call.user.is_superuser:
        raise Refusal(403)
    return machine, holder


def _formatted(machine: Machine, holder: Holder, partition: str) -> Filesystem:
    filesystem = machine.storage.filesystem_on(holder)
    if filesystem is None:
        raise Refusal(400, f"{_noun(partition).capitalize()} is not formatted.")
    return filesystem
