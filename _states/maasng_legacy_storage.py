"""The old formula's storage states. They succeed without acting on a machine that is missing or not Ready."""

from typing import Any

from saltinfra.boundary.states import States
from saltinfra.core.arguments import given

__virtualname__ = "maasng"
_maas = States("maasng", globals())


def __virtual__() -> str:
    return __virtualname__


def _shared(kwargs: dict[str, Any]) -> dict[str, Any]:
    """Takes out of `kwargs` what is not a key of the pillar."""
    return {
        key: kwargs.pop(key) for key in list(kwargs) if key in ("profile", "test") or key.startswith("__")
    }


def _layout(label: str, hostname: str, kwargs: dict[str, Any], /, **keys: Any) -> dict[str, Any]:
    shared = _shared(kwargs)
    return _maas.run(
        "apply_disk_layout", label, shared, hostname=hostname, disk_layout=kwargs | given(**keys)
    )


def _device(name: str, hostname: str, kwargs: dict[str, Any], /, **keys: Any) -> dict[str, Any]:
    """Declare one disk, RAID or volume group. `[]` and `{}` were the old defaults, so they are dropped."""
    shared = _shared(kwargs)
    device = kwargs | {key: value for key, value in given(**keys).items() if value not in ([], {})}
    return _layout(name, hostname, shared, disk={name: device})


def _volume(name: str, hostname: str, group: str, kwargs: dict[str, Any], /, **keys: Any) -> dict[str, Any]:
    shared = _shared(kwargs)
    return _layout(name, hostname, shared, disk={group: {"volume": {name: kwargs | given(**keys)}}})


def disk_layout_present(
    hostname: str,
    layout_type: str,
    root_size: Any = None,
    root_device: str | None = None,
    volume_group: str | None = None,
    volume_name: str | None = None,
    volume_size: Any = None,
    disk: dict[str, Any] | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The machine has this `disk_layout`. `custom` with no `disk` only clears MAAS's default layout.

    Example::

        web01 layout:
          maasng.disk_layout_present:
            - hostname: web01
            - layout_type: lvm
            - root_size: 100G
    """
    return _layout(
        kwargs.pop("name", hostname),
        hostname,
        kwargs,
        type=layout_type,
        root_size=root_size,
        root_device=root_device,
        volume_group=volume_group,
        volume_name=volume_name,
        volume_size=volume_size,
        disk=disk or None,
    )


def disk_layout_absent(hostname: str, **kwargs: Any) -> dict[str, Any]:
    """All of the machine's disks are empty.

    Example::

        web01 layout:
          maasng.disk_layout_absent:
            - hostname: web01
    """
    return _layout(kwargs.pop("name", hostname), hostname, kwargs, type="custom", disk={})


def disk_partition_present(
    hostname: str, name: str, partition_schema: dict[str, Any] | None = None, **kwargs: Any
) -> dict[str, Any]:
    """The disk or RAID has exactly these partitions.

    Example::

        sdb:
          maasng.disk_partition_present:
            - hostname: web01
            - partition_schema:
                part1: {size: 100G, type: ext4, mount: /srv}
    """
    return _device(name, hostname, kwargs, partition_schema=partition_schema)


def disk_partition_absent(hostname: str, name: str, **kwargs: Any) -> dict[str, Any]:
    """The disk or RAID has no partitions.

    Example::

        sdb:
          maasng.disk_partition_absent:
            - hostname: web01
    """
    return _device(name, hostname, kwargs | {"partition_schema": {}})


def raid_present(
    hostname: str,
    name: str,
    level: int | str,
    devices: list[str] | None = None,
    partitions: list[str] | None = None,
    partition_schema: dict[str, Any] | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The RAID exists. It also takes the pillar's other keys, such as `spare_devices`.

    Example::

        md0:
          maasng.raid_present:
            - hostname: web01
            - level: 1
            - devices: [sdc, sdd]
    """
    return _device(
        name,
        hostname,
        kwargs,
        type="raid",
        level=level,
        devices=devices,
        partitions=partitions,
        partition_schema=partition_schema,
    )


def raid_absent(hostname: str, name: str, **kwargs: Any) -> dict[str, Any]:
    """The RAID does not exist, nor anything that sat on it.

    Example::

        md0:
          maasng.raid_absent:
            - hostname: web01
    """
    return _device(name, hostname, kwargs, type="raid", absent=True)


def volume_group_present(
    hostname: str,
    name: str,
    devices: list[str] | None = None,
    partitions: list[str] | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The volume group exists, with these members.

    Example::

        vg0:
          maasng.volume_group_present:
            - hostname: web01
            - devices: [sdb]
    """
    return _device(name, hostname, kwargs, type="lvm", devices=devices, partitions=partitions)


def volume_group_absent(hostname: str, name: str, **kwargs: Any) -> dict[str, Any]:
    """The volume group does not exist, nor its volumes.

    Example::

        vg0:
          maasng.volume_group_absent:
            - hostname: web01
    """
    return _device(name, hostname, kwargs, type="lvm", absent=True)


def volume_present(
    hostname: str,
    name: str,
    volume_group_name: str,
    size: str,
    type: str | None = None,
    mount: str | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The logical volume exists. The group's other volumes stay.

    Example::

        data:
          maasng.volume_present:
            - hostname: web01
            - volume_group_name: vg0
            - size: 100G
            - type: xfs
            - mount: /srv/data
    """
    return _volume(name, hostname, volume_group_name, kwargs, size=size, type=type, mount=mount)


def volume_absent(hostname: str, name: str, volume_group_name: str, **kwargs: Any) -> dict[str, Any]:
    """The logical volume does not exist.

    Example::

        data:
          maasng.volume_absent:
            - hostname: web01
            - volume_group_name: vg0
    """
    return _volume(name, hostname, volume_group_name, kwargs, absent=True)


def select_boot_disk(hostname: str, name: str, **kwargs: Any) -> dict[str, Any]:
    """The machine boots from this disk.

    Example::

        sda:
          maasng.select_boot_disk:
            - hostname: web01
    """
    return _layout(name, hostname, kwargs, bootable_device=name)


_maas.publish()
