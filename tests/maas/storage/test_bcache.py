"""Bcaches, cache sets and the `bcache` layout."""

import pytest

from tests.maas.storage.helpers import EFI, ROOT, actions, bcaches, machine, mounts, parts, summary, tree

DISKS = [
    {"name": "sda", "size": 240 * 10**9},
    {"name": "nvme0n1", "size": 500 * 10**9},
    {"name": "nvme1n1", "size": 500 * 10**9},
    {"name": "sdb", "size": 4 * 10**12, "tags": ["rotary"]},
    {"name": "sdc", "size": 4 * 10**12, "tags": ["rotary"]},
]


@pytest.fixture
def web01(maas):
    return maas.seed_machine("web01", disks=DISKS)


def cache_set(member, **more):
    return {"type": "cache_set", "partitions" if "-part" in member else "devices": [member], **more}


def cached(**more):
    data = {"devices": ["sdb"], "cache_set": "fast", "fs_type": "xfs", "mount": "/srv"}
    return {"data": data | more, "fast": cache_set("nvme0n1")}


def whole(disk):
    return tree({"type": "custom", "disk": {"sda": parts(EFI, ROOT), **disk}})


def exported(region):
    entry = region.call("export", "machines")["maas"]["region"]["machines"]["web01"]
    return entry.get("disk_layout")


def test_a_bcache_is_built_and_mounted_and_then_costs_one_request(region, maas, web01):
    region.unchanged(tree({"type": "flat"}))
    plain = len(region.tap.requests)
    region.converge(tree({"disk": cached()}))
    assert (bcaches(maas), mounts(maas)["/srv"]) == ({"data": ("sdb", "nvme0n1", "writethrough")}, "data")
    region.unchanged(tree({"disk": cached()}))
    paths = [request.path for request in region.tap.requests if "/nodes/" in request.path]
    assert (len(region.tap.requests), paths) == (plain + 1, [f"/MAAS/api/2.0/nodes/{web01}/bcaches/"])


def test_the_mode_and_the_set_change_in_place(region, maas, web01):
    region.converge(whole(cached()))
    report = region.converge(whole(cached(cache_mode="writeback")))
    assert [(it["old"], it["new"]) for it in report["changes"]] == [
        ({"cache_mode": "writethrough"}, {"cache_mode": "writeback"})
    ]
    both = cached(cache_set="other") | {"other": cache_set("nvme1n1")}
    assert actions(region.converge(whole(both))) == [("create", "other"), ("update", "data")]
    assert actions(region.converge(whole(cached()))) == [("update", "data"), ("delete", "cache-on-nvme1n1")]
    assert bcaches(maas) == {"data": ("sdb", "nvme0n1", "writeback")}


@pytest.mark.parametrize("run", [whole, lambda disk: tree({"disk": disk})])
def test_a_resized_cache_partition_takes_the_bcache_and_the_preview_says_so(region, maas, web01, run):
    def disk(size, **more):
        return cached(**more) | {"nvme0n1": parts(size), "fast": cache_set("nvme0n1-part1")}

    region.converge(run(disk("10G", cache_mode="writeback")))
    report = region.converge(run(disk("20G")))
    lost = [(change["kind"], change["old"].get("mount")) for change in report["changes"][:3]]
    assert lost == [("bcache", "/srv"), ("cache_set", None), ("partition", None)]
    assert bcaches(maas) == {"data": ("sdb", "nvme0n1-part1", "writeback")}


def test_a_set_that_is_replaced_by_a_new_one_rebuilds_its_bcache(region, maas, web01):
    region.converge(whole(cached()))
    moved = cached() | {"fast": cache_set("nvme1n1"), "old": cache_set("nvme0n1", absent=True)}
    region.converge(tree({"disk": moved}))
    assert (bcaches(maas)["data"][1], len(machine(maas)["cache_sets"])) == ("nvme1n1", 1)


def test_a_bcache_is_rebuilt_if_its_old_set_gives_way_to_something_built_later(region, maas, web01):
    region.converge(whole(cached()))
    disk = cached(fs_type=None, mount=None) | {"fast": cache_set("nvme1n1")}
    region.converge(tree({"disk": disk | {"vg": {"type": "lvm", "devices": ["data", "nvme0n1"]}}}))
    assert bcaches(maas) == {"data": ("sdb", "nvme1n1", "writethrough")}


def test_an_absent_set_takes_only_what_uses_it(region, maas, web01):
    disk = cached(fs_type=None, mount=None) | {"vg": {"devices": ["data"], "volume": {"a": {"size": "1G"}}}}
    region.converge(tree({"disk": disk | {"other": cache_set("nvme1n1")}}))
    report = region.converge(tree({"disk": {"cache0": cache_set("nvme0n1", absent=True)}}))
    assert actions(report) == [("delete", it) for it in ("vg:volume:a", "vg", "data", "cache0")]
    [left] = maas.get(f"nodes/{web01}/bcache-cache-sets/")
    assert (left["name"], left["cache_device"]["name"]) == ("cache0", "nvme1n1")


def test_an_undeclared_bcache_stays_and_is_named(region, maas, web01):
    region.converge(tree({"disk": cached()}))
    report = region.converge(tree({"type": "lvm", "disk": {"sdc": parts("1G")}}))
    assert {note["comment"] for note in report["undeclared"]} == {
        "bcache not in the pillar",
        "cache set not in the pillar",
    }
    region.converge(tree({"disk": {"data": {"mount": "/data"}}}))
    assert mounts(maas)["/data"] == "data"


def test_a_bcache_that_has_lost_its_set_gets_one_in_place(region, maas, web01):
    layout = tree({"disk": cached() | {"nvme0n1": parts("10G"), "fast": cache_set("nvme0n1-part1")}})
    region.converge(layout)
    maas.delete(f"nodes/{web01}/blockdevices/nvme0n1/partition/nvme0n1-part1")
    assert exported(region) is None
    assert [action for action, _ in actions(region.converge(layout))] == ["create", "create", "update"]


def test_a_spare_that_resizes_the_raid_below_is_added_first(region, maas, web01):
    def disk(*spares):
        raid = {"level": 1, "devices": ["sdb", "sdc"], "spare_devices": list(spares)}
        return tree({"disk": cached(devices=["md0"]) | {"md0": raid}})

    region.converge(disk())
    region.converge(disk("nvme1n1"))
    assert summary(maas)["data"][0] == summary(maas)["md0"][0] < 500 * 10**9


def test_labels_keep_their_disks_where_only_the_bcaches_tell_them_apart(region, maas, web01):
    def layout(a, b, finder):
        disk = {"fast": cache_set(a), "other": cache_set(b), **finder}
        disk |= {"one": {"devices": ["sdb"], "cache_set": "fast"}}
        return tree({"disk": disk | {"two": {"devices": ["sdc"], "cache_set": "other"}}})

    labels = {label: {"match": {"name": "nvme*"}} for label in "ab"}
    for pair in (("nvme0n1", "nvme1n1"), ("nvme1n1", "nvme0n1")):
        region.converge(layout(*pair, {}))
        region.unchanged(layout("a", "b", labels))


def test_the_bcache_layout_is_what_maas_makes(region, maas, web01):
    own = maas.seed_machine("own", disks=DISKS)
    maas.post(f"machines/{own}/", op="set_storage_layout", storage_layout="bcache")
    region.unchanged(tree({"type": "bcache"}, "own"))
    region.converge(tree({"type": "bcache"}))
    assert (
        bcaches(maas) == bcaches(maas, "own") == {"bcache0": ("sda-part3", "nvme0n1-part1", "writethrough")}
    )
    assert mounts(maas) == mounts(maas, "own")
    region.unchanged(tree(exported(region)))
    assert actions(region.converge(tree({"type": "bcache", "cache_mode": "writeback"}))) == [
        ("update", "bcache0")
    ]
    region.converge(tree({"type": "flat"}))
    assert (bcaches(maas), mounts(maas)["/"]) == ({}, "sda-part2")


@pytest.mark.parametrize("is_labelled", [False, True])
def test_the_bcache_layout_passes_over_an_ssd_in_use(region, maas, web01, is_labelled):
    region.converge(tree({"disk": {"nvme0n1": {"fs_type": "xfs", "mount": "/srv"}}}))
    label = {"cache_device": "ssd", "disk": {"ssd": {"match": {"name": "nvme*"}}}} if is_labelled else {}
    region.converge(tree({"type": "bcache", "cache_size": "100G", **label}))
    assert (bcaches(maas)["bcache0"][1], mounts(maas)["/srv"]) == ("nvme1n1-part1", "nvme0n1")


def test_the_bcache_of_the_layout_can_be_put_under_lvm(region, maas, web01):
    region.converge(tree({"type": "bcache", "disk": {"vg": {"devices": ["bcache0"], "volume": {"r": ROOT}}}}))
    assert (mounts(maas)["/"], bcaches(maas)["bcache0"][0]) == ("vg-r", "sda-part3")


REFUSED = {
    "needs a `cache_set`": {"disk": {"data": {"type": "bcache", "devices": ["sdb"]}}},
    "should be the key of an entry": {"disk": cached(cache_set="fsat")},
    "has one backing device": {"disk": cached(devices=["sdb", "sdc"])},
    "needs exactly one of": {"disk": {"fast": {"type": "cache_set", "absent": True}}},
    "picks several": {"disk": cached(devices=["big"]) | {"big": {"match": {"size": ">1T", "count": "all"}}}},
    "already a member": {"disk": cached(devices=["nvme0n1"])},
    "made of each other": {"disk": cached(fs_type=None, mount=None) | {"fast": cache_set("data")}},
    "is for a device whose": {"disk": cached(fs_type=None, mount=None, **parts("1G"))},
    "needs a disk of its own": {"type": "bcache", "cache_device": "sda"},
    "finds no empty SSD": {
        "type": "bcache",
        "disk": {"md0": {"level": 0, "devices": ["nvme0n1", "nvme1n1"]}},
    },
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_built_is_refused_before_any_write(region, web01, message):
    [error] = region.refused(tree(REFUSED[message])).values()
    assert message in error
