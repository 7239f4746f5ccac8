"""How the API shows a machine's storage."""

from dataclasses import dataclass

from sandbox.maas.model import API
from sandbox.maas.nodes.storage import (
    BCACHE,
    CACHE_SET,
    FEWEST_MEMBERS,
    LVM,
    BlockDevice,
    Group,
    Holder,
    Partition,
    Storage,
    human_size,
)
from sandbox.maas.store import Json

BY_NAME = "/dev/disk/by-dname/"
MEMBER_ROLES = {
    "lvm-pv": "LVM volume",
    "raid": "Active {} device",
    "raid-spare": "Spare {} device",
    "bcache-backing": "Backing device",
    "bcache-cache": "Cache device",
}


@dataclass
class StorageView:
    system_id: str
    storage: Storage

    def machine_fields(self) -> Json:
        shown = {device: self.device(device) for device in self.storage.devices}
        boot_disk = self.storage.boot_disk
        return {
            "blockdevice_set": list(shown.values()),
            "physicalblockdevice_set": [shown[device] for device in shown if not device.group],
            "virtualblockdevice_set": [shown[device] for device in shown if device.group],
            "boot_disk": boot_disk and shown[boot_disk],
            "storage": sum(disk.size for disk in self.storage.disks) / 1000 / 1000,
            "raids": self._stubs(*FEWEST_MEMBERS),
            "volume_groups": self._stubs(LVM),
            "bcaches": self._stubs(BCACHE),
            "cache_sets": self._stubs(CACHE_SET),
        }

    def holder(self, holder: Holder) -> Json:
        if isinstance(holder, Partition):
            return self.partition(holder)
        assert isinstance(holder, BlockDevice)
        return self.device(holder)

    def device(self, device: BlockDevice) -> Json:
        return {
            **self._common(device),
            **({} if device.group else {"firmware_version": "1.0"}),
            "name": device.name,
            "type": "virtual" if device.group else "physical",
            "model": device.model,
            "serial": device.serial,
            "id_path": device.id_path,
            "block_size": device.block_size,
            "numa_node": None if device.group else 0,
            "storage_pool": None,
            "partition_table_type": "GPT" if device.partitions else None,
            "partitions": [self.partition(partition) for partition in device.partitions],
            "available_size": self.storage.available(device),
            "used_size": self.storage.used(device),
            "resource_uri": self._uri(f"blockdevices/{device.id}/"),
        }

    def listed_device(self, device: BlockDevice) -> Json:
        """The listing has no firmware version, and a logical volume's path lacks its group's name."""
        shown = {**self.device(device), "path": BY_NAME + device.own_name}
        shown.pop("firmware_version", None)
        return shown

    def partition(self, partition: Partition) -> Json:
        return {
            **self._common(partition),
            "type": "partition",
            "bootable": partition.bootable,
            "device_id": partition.device.id,
            "resource_uri": self._uri(f"blockdevices/{partition.device.id}/partition/{partition.id}"),
        }

    def raid(self, raid: Group) -> Json:
        return {
            **self._group(raid),
            "level": raid.kind,
            "spare_devices": [self.holder(spare) for spare in raid.spares],
            "virtual_device": self.device(self.storage.made_from(raid)[0]),
            "resource_uri": self._uri(f"raid/{raid.id}/"),
        }

    def volume_group(self, group: Group) -> Json:
        free = self.storage.unallotted(group)
        return {
            **self._group(group),
            "available_size": free,
            "used_size": group.size - free,
            "human_available_size": human_size(free),
            "human_used_size": human_size(group.size - free),
            "logical_volumes": [self.device(volume) for volume in self.storage.made_from(group)],
            "resource_uri": self._uri(f"volume-group/{group.id}/"),
        }

    def cache_set(self, cache: Group) -> Json:
        if cache not in self.storage.groups:  # its device was deleted while a bcache used it
            uri = f"{API}nodes/system_id/bcache-cache-set/{cache.id}/"
            return {"id": cache.id, "system_id": None, "cache_device": None, "resource_uri": uri}
        return {
            "id": cache.id,
            "name": cache.name,
            "system_id": self.system_id,
            "cache_device": self.holder(cache.members[0]),
            "resource_uri": self._uri(f"bcache-cache-set/{cache.id}/"),
        }

    def bcache(self, bcache: Group) -> Json:
        shown = self._group(bcache)
        [backing] = shown.pop("devices")
        return {
            **shown,
            "backing_device": backing,
            "cache_mode": bcache.cache_mode,
            "cache_set": bcache.cache_set and self.cache_set(bcache.cache_set),
            "virtual_device": self.device(self.storage.made_from(bcache)[0]),
            "resource_uri": self._uri(f"bcache/{bcache.id}/"),
        }

    def _group(self, group: Group) -> Json:
        return {
            "id": group.id,
            "uuid": group.uuid,
            "name": group.name,
            "system_id": self.system_id,
            "size": group.size,
            "human_size": human_size(group.size),
            "devices": [self.holder(member) for member in group.members],
        }

    def _common(self, holder: Holder) -> Json:
        filesystem = self.storage.filesystem_on(holder)
        return {
            "id": holder.id,
            "uuid": holder.uuid,
            "system_id": self.system_id,
            "size": holder.size,
            "tags": holder.tags,
            "path": BY_NAME + self.storage.name_of(holder),
            "used_for": self._used_for(holder),
            "filesystem": filesystem
            and {
                name: getattr(filesystem, name)
                for name in ("fstype", "label", "uuid", "mount_point", "mount_options")
            },
        }

    def _used_for(self, holder: Holder) -> str:
        filesystem = self.storage.filesystem_on(holder)
        if filesystem and (group := filesystem.group):
            return f"{MEMBER_ROLES[filesystem.fstype].format(group.kind)} for {group.name}"
        if filesystem and filesystem.mount_point:
            return f"{filesystem.fstype} formatted filesystem mounted at {filesystem.mount_point}"
        if filesystem:
            return f"Unmounted {filesystem.fstype} formatted filesystem"
        if isinstance(holder, BlockDevice) and (count := len(holder.partitions)):
            return f"GPT partitioned with {count} partition{'s' if count > 1 else ''}"
        return "Unused"

    def _stubs(self, *kinds: str) -> list[Json]:
        groups = self.storage.groups_of(*kinds)
        return [{"system_id": self.system_id, "id": group.id, "__incomplete__": True} for group in groups]

    def _uri(self, path: str) -> str:
        return f"{API}nodes/{self.system_id}/{path}"
