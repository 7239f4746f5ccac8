"""What the storage tests share: short ways to write a layout, and to see what MAAS holds."""

import re

MIB = 2**20
EFI = {"size": "512MiB", "type": "fat32", "mount": "/boot/efi"}
ROOT = {"size": "rest", "type": "ext4", "mount": "/"}
SIX_DISKS = [(name, 500107862016) for name in ("sda", "sdb", "sdc", "sdd", "sde", "sdf")]


def rounded(count):
    return int(count) // (4 * MIB) * 4 * MIB


def tree(layout, *hostnames):
    return {"region": {"machines": {name: {"disk_layout": layout} for name in hostnames or ["web01"]}}}


def parts(*partitions):
    """A device with these partitions, each a size or an entry."""
    entries = [entry if isinstance(entry, dict) else {"size": entry} for entry in partitions]
    return {"partition_schema": {f"part{number}": entry for number, entry in enumerate(entries, 1)}}


def machine(maas, hostname="web01"):
    return maas.get("machines/", hostname=hostname)[0]


def holders(maas, hostname="web01"):
    """Block devices and partitions, by MAAS's names."""
    found = {}
    for device in machine(maas, hostname)["blockdevice_set"]:
        found[device["name"]] = device
        found |= {part["path"].rpartition("/")[2]: part for part in device["partitions"]}
    return found


def mounts(maas, hostname="web01"):
    filesystems = {name: holder["filesystem"] or {} for name, holder in holders(maas, hostname).items()}
    return {held["mount_point"]: name for name, held in filesystems.items() if held.get("mount_point")}


def summary(maas, hostname="web01"):
    """All that a layout decides, without ids."""

    def facts(holder):
        held = holder["filesystem"] or {}
        texts = [held.get(key) or "" for key in ("label", "mount_options")]
        used_for = re.sub(r"for cache\d+$", "for a set", holder["used_for"])  # MAAS numbers them by age
        return holder["size"], used_for, holder.get("bootable"), sorted(holder["tags"]), *texts

    found = {name: facts(holder) for name, holder in holders(maas, hostname).items()}
    return found | {"boot": machine(maas, hostname)["boot_disk"]["name"], "bcaches": bcaches(maas, hostname)}


def bcaches(maas, hostname="web01"):
    """The backing device, the cache's device and the mode of each, by name."""

    def name(holder):
        return holder and holder["path"].rpartition("/")[2]

    return {
        it["name"]: (name(it["backing_device"]), name(it["cache_set"]["cache_device"]), it["cache_mode"])
        for it in maas.get(f"nodes/{machine(maas, hostname)['system_id']}/bcaches/")
    }


def actions(report):
    return [
        (change["action"], change["path"].partition(":disk_layout")[2].removeprefix(":disk:"))
        for change in report["changes"]
    ]
