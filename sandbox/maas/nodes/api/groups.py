"""RAIDs, volume groups and logical volumes."""

from collections.abc import Iterable

from sandbox.maas.errors import invalid, missing
from sandbox.maas.forms import Errors, not_a_choice
from sandbox.maas.nodes.api.blockdevices import restructuring
from sandbox.maas.nodes.fields import BLANK, read_size
from sandbox.maas.nodes.fleet import to_read
from sandbox.maas.nodes.machine import Machine
from sandbox.maas.nodes.storage import ALIGNMENT, FEWEST_MEMBERS, LVM, BlockDevice, Group, Holder, Storage
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json

RAIDS = "nodes/{system_id}/raids/"
RAID = "nodes/{system_id}/raid/{key}/"
GROUPS = "nodes/{system_id}/volume-groups/"
GROUP = "nodes/{system_id}/volume-group/{key}/"
# The fields that name whole devices, and partitions.
MEMBERS = ("block_devices", "partitions")
SPARES = ("spare_devices", "spare_partitions")
NEW_VOLUME_FIELDS = ("id", "uuid", "system_id", "name", "size", "available_size", "used_size", "resource_uri")


@route("GET", RAIDS)
def list_raids(call: Call, system_id: str) -> list[Json]:
    view = to_read(call, system_id, Machine).storage_view
    return [view.raid(raid) for raid in view.storage.groups_of(*FEWEST_MEMBERS)]


@route("POST", RAIDS)
def create_raid(call: Call, system_id: str) -> Json:
    with restructuring(call, system_id, "create RAID") as machine:
        storage, errors = machine.storage, Errors(call.form)
        level = errors.required("level")
        if level and level not in FEWEST_MEMBERS:
            errors.add("level", not_a_choice(level))
        members, spares = (
            chosen_holders(errors, storage, fields, free_holders(storage)) for fields in (MEMBERS, SPARES)
        )
        errors.check()
        if not members:
            raise invalid("__all__", "At least one block device or partition must be added to the array.")
        if not call.form.get("name"):
            raise invalid("name", BLANK)
        if storage.boot_disk in members + spares:
            members, spares = (partitioned(storage, chosen, storage.devices) for chosen in (members, spares))
        return machine.storage_view.raid(storage.add_group(level, call.form.get("name"), members, spares))


@route("GET", RAID)
def read_raid(call: Call, system_id: str, key: str) -> Json:
    machine = to_read(call, system_id, Machine)
    return machine.storage_view.raid(_raid(machine, key))


@route("PUT", RAID)
def update_raid(call: Call, system_id: str, key: str) -> Json:
    with restructuring(call, system_id, "update RAID") as machine:
        raid = _raid(machine, key)
        _update(call, machine.storage, raid)
        [device] = machine.storage.made_from(raid)
        machine.storage.require_unused_name(raid.name, device)
        device.own_name = raid.name
    return machine.storage_view.raid(raid)


@route("DELETE", RAID)
def delete_raid(call: Call, system_id: str, key: str) -> None:
    with restructuring(call, system_id, "delete RAID") as machine:
        machine.storage.delete_group(_raid(machine, key))


@route("GET", GROUPS)
def list_volume_groups(call: Call, system_id: str) -> list[Json]:
    view = to_read(call, system_id, Machine).storage_view
    return [view.volume_group(group) for group in view.storage.groups_of(LVM)]


@route("POST", GROUPS)
def create_volume_group(call: Call, system_id: str) -> Json:
    with restructuring(call, system_id, "create volume group") as machine:
        storage, errors = machine.storage, Errors(call.form)
        name = errors.required("name")
        members = chosen_holders(errors, storage, MEMBERS, free_holders(storage))
        errors.check()
        if not members:
            raise invalid("__all__", "At least one valid block device or partition is required.")
        group = storage.add_group(LVM, name, partitioned(storage, members, [storage.boot_disk]))
    return machine.storage_view.volume_group(group)


@route("GET", GROUP)
def read_volume_group(call: Call, system_id: str, key: str) -> Json:
    machine = to_read(call, system_id, Machine)
    return machine.storage_view.volume_group(_volume_group(machine, key))


@route("PUT", GROUP)
def update_volume_group(call: Call, system_id: str, key: str) -> Json:
    with restructuring(call, system_id, "update volume group") as machine:
        group = _volume_group(machine, key)
        _update(call, machine.storage, group)
        if machine.storage.unallotted(group) < 0:
            message = "Volume group cannot be smaller than its logical volumes."
            raise invalid("__all__", message)
    return machine.storage_view.volume_group(group)


@route("DELETE", GROUP)
def delete_volume_group(call: Call, system_id: str, key: str) -> None:
    with restructuring(call, system_id, "delete volume group") as machine:
        machine.storage.delete_group(_volume_group(machine, key))


@route("POST", GROUP, "create_logical_volume")
def create_logical_volume(call: Call, system_id: str, key: str) -> Json:
    with restructuring(call, system_id, "create logical volume") as machine:
        group, errors = _volume_group(machine, key), Errors(call.form)
        free = machine.storage.unallotted(group)
        if free < ALIGNMENT:
            raise invalid(
                "__all__",
                f"Volume group ({group.name}) cannot hold any more logical volumes, "
                "because it doesn't have enough free space.",
            )
        name, size = errors.required("name"), read_size(errors, ALIGNMENT, free)
        errors.check()
        shown = machine.storage_view.device(machine.storage.add_logical_volume(group, name, size or free))
    return {field: shown[field] for field in NEW_VOLUME_FIELDS}


@route("POST", GROUP, "delete_logical_volume")
def delete_logical_volume(call: Call, system_id: str, key: str) -> None:
    with restructuring(call, system_id, "delete logical volume") as machine:
        group, wanted = _volume_group(machine, key), call.form.require("id")
        for volume in machine.storage.made_from(group):
            if str(volume.id) == wanted:
                machine.storage.delete(volume)


def _raid(machine: Machine, key: str) -> Group:
    return find_group(machine.storage.groups_of(*FEWEST_MEMBERS), key, "RAID")


def _volume_group(machine: Machine, key: str) -> Group:
    return find_group(machine.storage.groups_of(LVM), key, "VolumeGroup")


def find_group(groups: list[Group], key: str, model: str) -> Group:
    for group in groups:
        if key in (str(group.id), group.name):
            return group
    raise missing(model)


def free_holders(storage: Storage) -> list[Holder]:
    return [holder for holder in storage.holders() if storage.is_free(holder)]


def chosen_holders(
    errors: Errors, storage: Storage, fields: Iterable[str], choices: list[Holder]
) -> list[Holder]:
    """What a pair of fields names by id or name: the devices, then the partitions, each in order of id."""
    chosen = []
    for field, whole in zip(fields, (True, False), strict=True):
        known = {
            key: holder
            for holder in choices
            if isinstance(holder, BlockDevice) == whole
            for key in (str(holder.id), storage.name_of(holder))
        }
        values = errors.form.all(field)
        if unknown := [value for value in values if value not in known]:
            errors.add(field, not_a_choice(unknown[0]))
        chosen += sorted({known[value] for value in values if value in known}, key=lambda holder: holder.id)
    return chosen


def partitioned(
    storage: Storage, members: list[Holder], devices: Iterable[BlockDevice | None]
) -> list[Holder]:
    """The boot disk cannot be a member itself, so those of `devices` give way to one partition each."""
    whole = [device for device in devices if device and device in members]
    return [member for member in members if member not in whole] + [storage.add_partition(d) for d in whole]


def _update(call: Call, storage: Storage, group: Group) -> None:
    errors = Errors(call.form)

    def after(current: list[Holder], fields: tuple[str, str]) -> list[Holder]:
        added = chosen_holders(errors, storage, [f"add_{field}" for field in fields], free_holders(storage))
        removed = chosen_holders(errors, storage, [f"remove_{field}" for field in fields], current)
        return [holder for holder in current if holder not in removed] + added

    members = after(group.members, MEMBERS)
    spares = [] if group.kind == LVM else after(group.spares, SPARES)
    errors.check()
    group.name = call.form.get("name") or group.name
    if (members, spares) != (group.members, group.spares):
        storage.set_members(
            group, *(partitioned(storage, new, [storage.boot_disk]) for new in (members, spares))
        )
