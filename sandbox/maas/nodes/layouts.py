"""The ready-made storage layouts."""

from sandbox.maas.errors import Refusal
from sandbox.maas.forms import Errors, Fields
from sandbox.maas.nodes.fields import read_bytes, read_option
from sandbox.maas.nodes.storage import CACHE_MODES, LVM, MIB, BlockDevice, Filesystem, Holder, Storage

LAYOUTS = ("flat", "lvm", "bcache", "blank", "custom", "vmfs6", "vmfs7")
EFI_SIZE = SMALLEST_BOOT = 512 * MIB
SMALLEST_ROOT = 3072 * MIB
BCACHE_BOOT = 1024 * MIB


def apply_layout(storage: Storage, layout: str, form: Fields) -> None:
    """Replace all that is on the disks."""
    boot_disk = storage.boot_disk
    if boot_disk is None:
        raise Refusal(400, "Machine is missing a boot disk; no storage layout can be applied.")
    if layout == "custom":
        raise Refusal(
            400, "Failed to configure storage layout 'custom': No custom storage layout configuration found"
        )
    if layout.startswith("vmfs"):
        raise Refusal(501, "The simulator has no VMFS layouts.")
    errors = Errors(form)
    room = boot_disk.size - EFI_SIZE
    boot_size = _size(errors, "boot_size", room, SMALLEST_BOOT, room - SMALLEST_ROOT) or 0
    root_size = _size(errors, "root_size", room, SMALLEST_ROOT, room - SMALLEST_BOOT)
    disks = {str(disk.id): disk for disk in storage.disks}
    root_disk = disks.get(read_option(errors, "root_device", disks), boot_disk)
    if root_size and boot_size + root_size > room:
        errors.add(
            "__all__",
            "Size of the boot partition and root partition are larger than "
            "the available space on the boot disk.",
        )
    group_size = root_size or room - boot_size
    volume_size = _size(errors, "lv_size", group_size, SMALLEST_ROOT, group_size) if layout == "lvm" else None
    chosen_cache = disks.get(read_option(errors, "cache_device", disks))
    cache_mode = read_option(errors, "cache_mode", CACHE_MODES) or "writethrough"
    errors.check()

    storage.clear()
    if layout == "blank":
        return
    cache_disk = (chosen_cache or _cache_disk(storage)) if layout == "bcache" else None
    if storage.uefi:
        storage.add_partition(boot_disk, EFI_SIZE, True).filesystem = Filesystem("fat32", "efi", "/boot/efi")
    if boot_size or cache_disk:
        boot = storage.add_partition(boot_disk, boot_size or BCACHE_BOOT, True)
        boot.filesystem = Filesystem("ext4", "boot", "/boot")
    root: Holder = storage.add_partition(root_disk, root_size)
    if layout == "lvm":
        group = storage.add_group(LVM, form.get("vg_name") or "vgroot", [root])
        root = storage.add_logical_volume(
            group, form.get("lv_name") or "lvroot", volume_size or int(group.size)
        )
    elif cache_disk:
        cache_set = storage.add_cache_set(storage.add_partition(cache_disk))
        [root] = storage.made_from(storage.add_bcache("bcache0", root, cache_set, cache_mode))
    root.filesystem = Filesystem("ext4", "root", "/")


def _size(errors: Errors, field: str, share_of: int, least: int, most: int) -> int | None:
    size = read_bytes(errors, field, share_of)
    if size is None or least <= size <= most:
        return size
    small = f"Size is too small. Minimum size is {least}."
    errors.add(field, small if size < least else f"Size is too large. Maximum size is {most}.")
    return None


def _cache_disk(storage: Storage) -> BlockDevice | None:
    """Without a spare SSD the bcache layout is the flat one."""
    spare = [disk for disk in storage.disks if "ssd" in disk.tags and disk is not storage.boot_disk]
    return min(spare, key=lambda disk: disk.size, default=None)
