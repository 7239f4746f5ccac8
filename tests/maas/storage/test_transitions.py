"""From any layout to any other, also when requests fail on the way."""

import os
import random

import pytest

from sandbox import tap
from sandbox.server import Reply
from tests.maas.storage.helpers import EFI, ROOT, holders, machine, mounts, parts, rounded, summary, tree

DISKS = [("sda", 500107862016), ("sdb", 240057409536), ("nvme0n1", 512110190592), ("my-disk", 4000787030016)]
DISKS += [("sde", 1000204886016), ("sdf", 500107862016)]
FEWEST = {0: 2, 1: 2, 5: 3, 6: 4, 10: 3}
PAIRS = int(os.environ.get("STORAGE_PAIRS", "20"))


class Drawing:
    """A valid layout. Each choice has its own seed, so that `unlike` changes about that share of them."""

    def __init__(self, seed, unlike=0.0):
        self.seed, self.unlike = seed, unlike
        self.mounts = self.shuffled("mounts", ["/", "/boot/efi", "/srv", "/var", "/home", "/opt"])
        self.free, disk = [], {}
        boot = self.pick("boot", ["sda", "sda", "sdb"])
        for name, _ in DISKS:
            disk[name] = self.device(name, may_format=name != boot) | self.tags(name)
        for name in self.pick("raids", [[], ["md0"], ["md0"], ["md0", "md-1"]]):
            level = self.pick(f"{name} level", list(FEWEST))
            if len(self.free) > FEWEST[level]:
                members = self.take(name, FEWEST[level])
                spares = self.take(
                    f"{name} spare", self.pick(f"{name} spares", [0, 1]) if level else 0, "spare_"
                )
                disk[name] = {"type": "raid", "level": level, **members, **spares, **self.device(name)}
        sets = self.pick("cache sets", [[], ["fast"], ["fast", "faster"]])[: len(self.free)]
        for name in sets:
            disk[name] = {"type": "cache_set", **self.take(name, 1)}
        for name in self.pick("bcaches", [["bc0"], ["bc0", "bc-1"]]):
            if sets and self.free:
                disk[name] = self.bcache(name, sets)
        for name in self.pick("groups", [[], ["vg"], ["vg"], ["vg", "vg-2"]]):
            if self.free:
                volumes = {f"{name}{n}": entry for n, entry in enumerate(self.children(name, "type"))}
                disk[name] = {"type": "lvm", **self.take(name, self.pick(name, [1, 2])), "volume": volumes}
        if boot in self.free:
            disk[boot] |= parts({"size": "10G", "bootable": True})
        disk = {name: disk[name] for name in self.shuffled("order", list(disk)) if disk[name]}
        self.layout = {"type": "custom", "bootable_device": boot, "disk": disk}

    def random(self, what):
        is_changed = random.Random(f"{self.seed} {what}?").random() < self.unlike
        return random.Random(f"{self.seed} {what} {is_changed}")

    def pick(self, what, choices):
        return self.random(what).choice(choices)

    def shuffled(self, what, items):
        return self.random(what).sample(items, len(items))

    def take(self, name, count, prefix=""):
        taken, fields = self.shuffled(f"{name} members", self.free)[:count], {}
        for member in taken:
            self.free.remove(member)
            fields.setdefault(prefix + ("partitions" if "-part" in member else "devices"), []).append(member)
        return fields

    def filesystem(self, name, key):
        fs_type = self.pick(f"{name} type", ["ext4", "xfs", "swap"])
        entry = {key: fs_type, "label": self.pick(f"{name} label", [None, "one"])}
        if fs_type != "swap" and self.mounts and self.pick(f"{name} mounted", [True, True, False]):
            entry |= {"mount": self.mounts.pop(), "mount_options": self.pick(f"{name} options", [None, "ro"])}
        return entry

    def tags(self, name):
        return {"tags": self.pick(f"{name} tags", [[], [], [], ["a"], ["a", "b"]])}

    def bcache(self, name, sets):
        mode = self.pick(f"{name} mode", ["writeback", "writethrough"])
        entry = {"cache_set": self.pick(f"{name} set", sets), "cache_mode": mode, **self.take(name, 1)}
        if self.pick(f"{name} formatted", [True, False]):
            return entry | self.filesystem(name, "fs_type")
        self.free.append(name)
        return entry

    def children(self, name, key):
        count = self.pick(f"{name} count", [1, 2, 3])
        for number in range(1, count + 1):
            sizes = ["10G", "4GiB", "20%"] if name in dict(DISKS) else ["100M", "10%"]
            size = self.pick(f"{name} {number} size", sizes + ["rest"] * (number == count))
            is_formatted = self.pick(f"{name} {number} formatted", [True, False])
            yield {"size": size} | (self.filesystem(f"{name} {number}", key) if is_formatted else {})

    def device(self, name, may_format=True):
        use = self.pick(f"{name} use", ["partitions", "partitions", "free", "free", "filesystem"])
        if use == "partitions":
            entries = list(self.children(name, "type"))
            is_big = [name in dict(DISKS) or entry["size"] == "rest" for entry in entries]
            self.free += [
                f"{name}-part{n}"
                for n, entry in enumerate(entries, 1)
                if "type" not in entry and is_big[n - 1]
            ]
            if entries[0]["size"] != "rest":  # that one may live on as a whole member's, with its tags
                entries[0] |= self.tags(f"{name} 1")
            return parts(*(entry | {"bootable": entry["size"] == "10G"} for entry in entries))
        if use == "filesystem" and may_format:
            return self.filesystem(name, "fs_type")
        self.free.append(name)
        return {}


def assert_holds(maas, layout):
    """Checked against the server's own words, with none of the planner's code."""
    held, caches = holders(maas), {}
    assert machine(maas)["boot_disk"]["name"] == layout["bootable_device"]

    def check(holder, entry, key):
        assert "tags" not in entry or set(holder["tags"]) - {"ssd"} == set(entry["tags"])
        exact = {"10G": 10**10, "4GiB": 2**32, "100M": 10**8}.get(entry.get("size"))
        assert not exact or holder["size"] == rounded(exact)
        for ours, theirs in ((key, "fstype"), ("label", "label"), ("mount", "mount_point")):
            assert ours not in entry or (holder["filesystem"][theirs] or None) == entry[ours]

    for name, device in layout["disk"].items():
        for key in device.keys() & {"devices", "partitions", "spare_devices", "spare_partitions"}:
            for member in device[key]:
                base, _, position = member.partition("-part")
                partitions = held[base]["partitions"]
                used_for = (partitions[int(position or 1) - 1] if partitions else held[base])["used_for"]
                role = "Spare" if "spare" in key else "Active"
                words = f"{role} raid-{device['level']} device" if "level" in device else "LVM volume"
                if device.get("type") == "cache_set":
                    caches[name] = used_for.removeprefix("Cache device for ")
                    assert caches[name] != used_for
                else:
                    assert used_for == f"{'Backing device' if 'cache_set' in device else words} for {name}"
        for volume, entry in device.get("volume", {}).items():
            check(held[f"{name}-{volume}"], entry, "type")
        if "partition_schema" in device:
            for holder, entry in zip(
                held[name]["partitions"], device["partition_schema"].values(), strict=True
            ):
                check(holder, entry, "type")
        if "fs_type" in device or "tags" in device:
            check(held[name], device, "fs_type")
    for name, device in layout["disk"].items():
        if "cache_set" in device:
            bcache = maas.get(f"nodes/{machine(maas)['system_id']}/bcache/{name}/")
            assert bcache["cache_mode"] == device["cache_mode"]
            assert bcache["cache_set"]["name"] == caches[device["cache_set"]]


@pytest.mark.parametrize("seed", range(PAIRS))
def test_any_layout_leads_to_any_other(region, maas, seed):
    first, second = Drawing(seed).layout, Drawing(seed, unlike=[0.05, 0.2, 1][seed % 3]).layout
    for hostname in ("web01", "fresh", "copy"):
        maas.seed_machine(hostname, disks=DISKS, uefi=seed % 4 > 0)
    assert region.apply(tree(first))["errors"] == []
    is_whole = seed % 5 < 3
    region.converge(tree(second if is_whole else second | {"type": None}))
    assert_holds(maas, second)
    if is_whole:
        assert region.apply(tree(second, "fresh"))["errors"] == []
        assert summary(maas) == summary(maas, "fresh")

    exported = region.call("export", "machines", "web01")["maas"]["region"]["machines"]["web01"][
        "disk_layout"
    ]
    region.unchanged(tree(exported))
    region.call("drop_storage_schema", "copy")
    assert region.apply(tree(exported, "copy"))["errors"] == []
    assert summary(maas) == summary(maas, "copy")


def busy_pair():
    """Between these, every sort of write is made."""
    raid = {"level": 1, "devices": ["nvme0n1", "my-disk"], "spare_partitions": ["sdb-part1"]}
    before = {"md0": raid, "old": {"devices": ["md0"], "volume": {"a": {"size": "1G"}}}, "sdb": parts("1G")}
    before["sdf"] = {"fs_type": "xfs", "mount": "/srv"}
    before["sde"] = parts("1G", "1G") | {"tags": ["old"]}
    before["slow"] = {"type": "cache_set", "partitions": ["sde-part1"]}
    before["bc0"] = {"partitions": ["sde-part2"], "cache_set": "slow"}
    before["bc1"] = {"devices": ["md0"], "cache_set": "slow"}
    before["old"]["devices"] = ["bc1"]
    after = {
        "sde": parts("1G", "1G", "100G") | {"tags": ["new"]},
        "slow": before["slow"],
        "fast": {"type": "cache_set", "partitions": ["sdb-part3"]},
        "bc0": before["bc0"] | {"cache_set": "fast"},
        "bc2": {"devices": ["md1"], "cache_set": "slow"},
        "sdb": parts(EFI, "1G", "1G"),
        "md0": raid | {"spare_partitions": ["sdb-part2"]},
        "md1": {"level": 0, "devices": ["sdf"], "partitions": ["sde-part3"]},
        "new": {"devices": ["bc2"], "volume": {"root": ROOT}},
    }
    return {"disk": before}, {"type": "custom", "bootable_device": "sdb", "disk": after}


@pytest.mark.parametrize(
    "fault",
    [tap.lose_reply, tap.hang_up, tap.cut_short, tap.answer(Reply(500, b"oops"), after_write=True)],
    ids=["reply lost", "request lost", "cut short", "500 after the write"],
)
def test_a_fault_at_each_write_is_survived(region, maas, simulated_clock, fault):
    before, after = busy_pair()
    for hostname in ("web01", "calm"):
        maas.seed_machine(hostname, disks=DISKS)
    region.apply(tree(before, "web01", "calm"))
    count = len(region.apply(tree(after, "calm"))["changes"])
    preview = region.plan(tree(after))
    is_lost = fault is tap.hang_up
    for index in range(count):  # a request that never arrived is sent again, and then gets through
        region.tap.inject(fault, lambda request: request.is_write, skip=index if is_lost else 0)
    report = region.apply(tree(after))
    assert (report["errors"], report["changes"], region.tap.unspent) == ([], preview["changes"], 0)
    assert summary(maas) == summary(maas, "calm")


def test_a_run_that_stops_anywhere_is_finished_by_the_next(region, maas):
    before, after = busy_pair()
    for hostname in ("web01", "calm"):
        maas.seed_machine(hostname, disks=DISKS)
    region.apply(tree(before, "web01", "calm"))
    count = len(region.apply(tree(after, "calm"))["changes"])
    for _ in range(count - 1):
        region.tap.inject(tap.answer(Reply(403)), lambda request: request.is_write, skip=1)
        report = region.apply(tree(after))
        assert (len(report["changes"]), len(report["errors"])) == (1, 1)
    assert len(region.converge(tree(after))["changes"]) == 1
    assert summary(maas) == summary(maas, "calm")


def test_a_partition_that_another_run_made_first_is_adopted(region, maas):
    path = f"nodes/{maas.seed_machine('web01')}/blockdevices/sdb/partitions/"
    region.tap.inject(tap.before(lambda: maas.post(path, size=10**9)), lambda request: request.is_write)
    report = region.apply(tree({"disk": {"sdb": parts({"size": "1G", "type": "xfs", "mount": "/srv"})}}))
    assert (report["errors"], len(maas.get(path)), mounts(maas)["/srv"]) == ([], 1, "sdb-part1")
