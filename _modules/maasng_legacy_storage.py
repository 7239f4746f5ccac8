"""The old formula's functions for a machine's disks, partitions, RAIDs, volume groups and volumes."""

from typing import Any

from saltinfra.boundary import legacy
from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def apply_disk_layout(hostname: str, disk_layout: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
    """Converge part of a Ready machine's storage, as the storage states do; any other machine is left alone.

    Without a `type`, volumes that are not named stay.

    CLI Example: salt-call maasng.apply_disk_layout web01 '{disk: {sdb: {fs_type: xfs, mount: /srv}}}'
    """
    return _maas.act(legacy.storage.plan_part, kwargs, hostname=hostname, disk_layout=disk_layout)


def list_blockdevices(hostname: str, **kwargs: Any) -> Any:
    """A machine's disks, RAIDs and volumes, by name.

    CLI Example: salt-call maasng.list_blockdevices web01
    """
    return _maas.delegate(legacy.storage.listing, kwargs, hostname, "blockdevices")


def get_blockdevice(hostname: str, name: str, **kwargs: Any) -> Any:
    """One disk, RAID or volume.

    CLI Example: salt-call maasng.get_blockdevice web01 sda
    """
    return _maas.delegate(legacy.storage.get, kwargs, hostname, "blockdevices", "block device", name)


def set_boot_disk(hostname: str, name: str, **kwargs: Any) -> Any:
    """Choose the disk that a Ready machine boots from.

    CLI Example: salt-call maasng.set_boot_disk web01 sda
    """
    return _maas.delegate(legacy.storage.set_boot_disk, kwargs, hostname, name)


def update_disk_layout(
    hostname: str,
    layout: str,
    root_size: Any = None,
    root_device: Any = None,
    volume_group: Any = None,
    volume_name: Any = None,
    volume_size: Any = None,
    **kwargs: Any,
) -> Any:
    """Make `flat` or `lvm` a Ready machine's whole storage; `custom` empties it. Bare sizes count GiB.

    CLI Example: salt-call maasng.update_disk_layout web01 lvm root_size=100G
    """
    options = {
        "root_size": root_size,
        "root_device": root_device,
        "volume_group": volume_group,
        "volume_name": volume_name,
        "volume_size": volume_size,
    }
    return _maas.delegate(legacy.storage.update_disk_layout, kwargs, hostname, layout, options)


def drop_storage_schema(hostname: str, disk: str | None = None, **kwargs: Any) -> None:
    """Empty one disk of a Ready machine, or all of them. What sits on it goes too.

    CLI Example: salt-call maasng.drop_storage_schema web01 sdb
    """
    _maas.delegate(legacy.storage.drop_storage_schema, kwargs, hostname, disk)


def list_partitions(hostname: str, device: str, **kwargs: Any) -> Any:
    """The partitions of a disk or RAID, by MAAS's names for them.

    CLI Example: salt-call maasng.list_partitions web01 sda
    """
    return _maas.delegate(legacy.storage.list_partitions, kwargs, hostname, device)


def get_partition(hostname: str, device: str, partition: str, **kwargs: Any) -> Any:
    """One partition.

    CLI Example: salt-call maasng.get_partition web01 sda sda-part2
    """
    return _maas.delegate(legacy.storage.get_partition, kwargs, hostname, device, partition)


def create_partition(
    hostname: str, disk: str, size: str, fs_type: str | None = None, mount: str | None = None, **kwargs: Any
) -> Any:
    """Add a partition after those that the disk or RAID has.

    CLI Example: salt-call maasng.create_partition web01 sdb 100G ext4 /srv
    """
    return _maas.delegate(legacy.storage.create_partition, kwargs, hostname, disk, size, fs_type, mount)


def delete_partition(hostname: str, disk: str, partition_name: str, **kwargs: Any) -> Any:
    """Delete a partition. MAAS renumbers those after it.

    CLI Example: salt-call maasng.delete_partition web01 sda sda-part2
    """
    return _maas.delegate(legacy.storage.delete_partition, kwargs, hostname, disk, partition_name, False)


def delete_partition_by_id(hostname: str, disk: str, partition_id: int, **kwargs: Any) -> Any:
    """Delete the partition that has this id.

    CLI Example: salt-call maasng.delete_partition_by_id web01 sda 2
    """
    return _maas.delegate(legacy.storage.delete_partition, kwargs, hostname, disk, partition_id, True)


def list_raids(hostname: str, **kwargs: Any) -> Any:
    """A machine's RAIDs, by name.

    CLI Example: salt-call maasng.list_raids web01
    """
    return _maas.delegate(legacy.storage.listing, kwargs, hostname, "raids")


def get_raid(hostname: str, name: str, **kwargs: Any) -> Any:
    """One RAID.

    CLI Example: salt-call maasng.get_raid web01 md0
    """
    return _maas.delegate(legacy.storage.get, kwargs, hostname, "raids", "RAID", name)


def create_raid(
    hostname: str, name: str, level: int | str, disks: Any = None, partitions: Any = None, **kwargs: Any
) -> Any:
    """Make a RAID of unused disks or partitions. It also takes `spare_devices` and `spare_partitions`.

    CLI Example: salt-call maasng.create_raid web01 md0 1 disks=sdc,sdd
    """
    return _maas.delegate(legacy.storage.create_raid, kwargs, hostname, name, level, disks, partitions)


def delete_raid(hostname: str, raid_name: str, **kwargs: Any) -> Any:
    """Delete a RAID and its partitions, unless a volume group or another RAID is made of it.

    CLI Example: salt-call maasng.delete_raid web01 md0
    """
    return _maas.delegate(legacy.storage.delete_raid, kwargs, hostname, raid_name)


def list_volume_groups(hostname: str, **kwargs: Any) -> Any:
    """A machine's volume groups, by name.

    CLI Example: salt-call maasng.list_volume_groups web01
    """
    return _maas.delegate(legacy.storage.listing, kwargs, hostname, "volume-groups")


def get_volume_group(hostname: str, name: str, **kwargs: Any) -> Any:
    """One volume group.

    CLI Example: salt-call maasng.get_volume_group web01 vg0
    """
    return _maas.delegate(legacy.storage.get, kwargs, hostname, "volume-groups", "volume group", name)


def create_volume_group(
    hostname: str, volume_group_name: str, disks: Any = None, partitions: Any = None, **kwargs: Any
) -> Any:
    """Make a volume group of unused disks, RAIDs or partitions.

    CLI Example: salt-call maasng.create_volume_group web01 vg0 disks=sdb
    """
    return _maas.delegate(
        legacy.storage.create_volume_group, kwargs, hostname, volume_group_name, disks, partitions
    )


def delete_volume_group(hostname: str, name: str, **kwargs: Any) -> Any:
    """Delete a volume group and its volumes.

    CLI Example: salt-call maasng.delete_volume_group web01 vg0
    """
    return _maas.delegate(legacy.storage.delete_volume_group, kwargs, hostname, name)


def get_volumes(hostname: str, vg_name: str, **kwargs: Any) -> Any:
    """A group's volumes, by names such as `vg0-root`.

    CLI Example: salt-call maasng.get_volumes web01 vg0
    """
    return _maas.delegate(legacy.storage.get_volumes, kwargs, hostname, vg_name)


def create_volume(
    hostname: str,
    volume_name: str,
    volume_group: str,
    size: str,
    fs_type: str | None = None,
    mount: str | None = None,
    **kwargs: Any,
) -> Any:
    """Add a logical volume to a group.

    CLI Example: salt-call maasng.create_volume web01 data vg0 100G xfs /srv/data
    """
    return _maas.delegate(
        legacy.storage.create_volume, kwargs, hostname, volume_name, volume_group, size, fs_type, mount
    )


def create_volume_filesystem(
    hostname: str, device: str, fs_type: str | None = None, mount: str | None = None, **kwargs: Any
) -> Any:
    """Format or mount a volume, a RAID or a whole disk.

    CLI Example: salt-call maasng.create_volume_filesystem web01 vg0-data ext4 /srv/data
    """
    return _maas.delegate(legacy.storage.create_volume_filesystem, kwargs, hostname, device, fs_type, mount)


def delete_volume(hostname: str, volume_name: str, volume_group: str, **kwargs: Any) -> Any:
    """Delete a logical volume, named with or without its group.

    CLI Example: salt-call maasng.delete_volume web01 vg0-data vg0
    """
    return _maas.delegate(legacy.storage.delete_volume, kwargs, hostname, volume_name, volume_group)


_maas.publish()
