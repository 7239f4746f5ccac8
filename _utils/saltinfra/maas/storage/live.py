"""Reads a machine's storage."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from saltinfra.core.http import segment
from saltinfra.core.plan import Obj
from saltinfra.maas.session import MaasSession
from saltinfra.maas.storage import sizes
from saltinfra.maas.storage.model import (
    BCACHE,
    CACHE_SET,
    DISK,
    GROUP,
    MADE_OF_MEMBERS,
    OTHER,
    PARTITION,
    RAID,
    VOLUME,
    Filesystem,
    Key,
    Piece,
    Storage,
    cache_set_key,
    partition_key,
    volume_key,
)
from saltinfra.maas.storage.spec import raid_level

MEMBER_MARK = re.compile("lvm-pv|raid|bcache-|vmfs")  # how the "filesystem" of a member starts
MEMBERSHIP = re.compile(r"(?:LVM volume|(Active|Spare) (raid-\d+) device) for (.+)")
UNMANAGED: Key = ("(datastore)",)


def node_path(machine: Obj) -> str:
    return f"nodes/{segment(machine['system_id'])}/"


def read_storage(maas: MaasSession, machine: Obj) -> Storage:
    """This takes a request each for the RAIDs, volume groups, bcaches and cache sets that the machine has."""
    return _assembled(
        machine,
        _listed(maas, machine, "raids", "raids/"),
        _listed(maas, machine, "volume_groups", "volume-groups/"),
        _listed(maas, machine, "bcaches", "bcaches/"),
        _listed(maas, machine, "cache_sets", "bcache-cache-sets/"),
    )


def _listed(maas: MaasSession, machine: Obj, field: str, endpoint: str) -> list[Obj]:
    return list(maas.client.get(node_path(machine) + endpoint)) if machine[field] else []


def storage_at_a_glance(maas: MaasSession, machine: Obj) -> Storage | None:
    """The storage from the `used_for` text of each member. None if that is unclear.

    Only bcaches take a request, for their modes and cache sets.
    It has no ids for RAIDs, groups and cache sets, so it serves to compare but not to write.
    """
    virtual = {device["name"]: device for device in machine["blockdevice_set"] if _is_virtual(device)}
    raids: dict[str, Obj] = {}
    groups: dict[str, Obj] = {}
    for holder in _holders(machine):
        if match := MEMBERSHIP.fullmatch(holder.get("used_for") or ""):
            role, level, name = match.groups()
            blank: Obj = {"id": None, "name": name, "level": level, "devices": [], "spare_devices": []}
            whole = (raids if level else groups).setdefault(name, blank | {"logical_volumes": []})
            whole["spare_devices" if role == "Spare" else "devices"].append(holder)
    caches = [
        {"id": None, "cache_device": holder}
        for holder in _holders(machine)
        if _is_member(holder) and holder["filesystem"]["fstype"] == "bcache-cache"
    ]
    counts = len(machine["raids"]), len(machine["volume_groups"]), len(machine["cache_sets"])
    if (len(raids), len(groups), len(caches)) != counts or raids.keys() - virtual.keys():
        return None
    for name, raid in raids.items():
        raid["virtual_device"] = virtual.pop(name)
    bcaches = _listed(maas, machine, "bcaches", "bcaches/")
    for bcache in bcaches:
        virtual.pop(bcache["name"], None)
    for name, volume in virtual.items():
        owners = [name[:at] for at, letter in enumerate(name) if letter == "-" and name[:at] in groups]
        if len(owners) != 1:
            return None
        groups[owners[0]]["logical_volumes"].append(volume)
    return _assembled(machine, list(raids.values()), list(groups.values()), bcaches, caches)


def _is_virtual(device: Obj) -> bool:
    return bool(device["type"] == "virtual")


def _holders(machine: Obj) -> Iterator[Obj]:
    for device in machine["blockdevice_set"]:
        yield device
        yield from device["partitions"]


def _identity(holder: Obj) -> tuple[bool, int]:
    return holder["type"] == "partition", holder["id"]


def _is_member(holder: Obj) -> bool:
    return bool(holder["filesystem"] and MEMBER_MARK.match(holder["filesystem"]["fstype"]))


def _tags(holder: Obj) -> frozenset[str]:
    return frozenset(holder.get("tags") or ())


def _filesystem(holder: Obj) -> Filesystem | None:
    if not holder["filesystem"] or _is_member(holder):
        return None
    keys = ("fstype", "label", "mount_point", "mount_options")
    return Filesystem(*(holder["filesystem"].get(key) or "" for key in keys))


def _assembled(
    machine: Obj, raids: list[Obj], groups: list[Obj], bcaches: list[Obj], caches: list[Obj]
) -> Storage:
    devices = sorted(machine["blockdevice_set"], key=lambda device: device["id"])
    names = Counter(whole["name"] for whole in (*groups, *devices))
    # MAAS lets a group share its name with anything.
    by_name = {g["name"] if names[g["name"]] == 1 else f"{g['name']}#{g['id']}": g for g in groups}
    volumes = {
        volume["id"]: volume_key(name, volume["name"].removeprefix(f"{group['name']}-"))
        for name, group in by_name.items()
        for volume in group["logical_volumes"]
    }
    pieces: dict[tuple[bool, int], Piece] = {}
    for device in devices:
        key = volumes.get(device["id"], (device["name"],))
        kind = VOLUME if device["id"] in volumes else OTHER if _is_virtual(device) else DISK
        on = {VOLUME: (key[:1],), OTHER: (UNMANAGED,), DISK: ()}[kind]
        pieces[_identity(device)] = Piece(
            key, kind, int(device["size"]), on, filesystem=_filesystem(device), tags=_tags(device), obj=device
        )
        for position, part in enumerate(sorted(device["partitions"], key=maas_number), 1):
            pieces[_identity(part)] = Piece(
                partition_key(device["name"], position),
                PARTITION,
                part["size"],
                (key,),
                bootable=part["bootable"],
                filesystem=_filesystem(part),
                tags=_tags(part),
                obj=part,
            )

    def keys(holders: list[Obj]) -> tuple[Key, ...]:
        return tuple(pieces[_identity(holder)].key for holder in holders if _identity(holder) in pieces)

    for raid in raids:
        if array := pieces.get(_identity(raid["virtual_device"])):
            pieces[_identity(raid["virtual_device"])] = replace(
                array,
                kind=RAID,
                on=keys(raid["devices"]),
                spares=keys(raid["spare_devices"]),
                level=raid_level(raid["level"]),
                own_id=raid["id"],
            )

    def cache_set(cache: Obj | None) -> Piece | None:
        """None for a set that has lost its device, and for a bcache that has lost its set."""
        on = keys([cache["cache_device"]] if cache and cache.get("cache_device") else [])
        return Piece(cache_set_key(on[0]), CACHE_SET, 0, on, obj=cache) if on else None

    cache_sets = {piece.key: piece for piece in map(cache_set, caches) if piece}
    for bcache in bcaches:
        if cached := pieces.get(_identity(bcache["virtual_device"])):
            used = cache_set(bcache.get("cache_set"))
            pieces[_identity(bcache["virtual_device"])] = replace(
                cached,
                kind=BCACHE,
                on=keys([bcache["backing_device"]]),
                cache=used.key if used and used.key in cache_sets else None,
                cache_mode=bcache["cache_mode"],
                own_id=bcache["id"],
            )
    storage = Storage(machine, [*pieces.values(), *cache_sets.values()])
    for name, group in by_name.items():
        size = sizes.volume_group_size([int(member["size"]) for member in group["devices"]])
        storage.put(Piece((name,), GROUP, size, keys(group["devices"]), obj=group))
    members = keys([holder for holder in _holders(machine) if _is_member(holder)])
    strays = tuple(key for key in members if not storage.above(key, *MADE_OF_MEMBERS))
    if strays or storage.of_kind(OTHER):
        storage.put(Piece(UNMANAGED, OTHER, 0, strays, obj={}))
    return storage


def maas_number(partition: Obj) -> int:
    """The N of MAAS's `sda-partN`, which need not be the position."""
    return int(partition["path"].rpartition("-part")[2])
