"""The tags of disks and partitions."""

import math

import pytest

from tests.maas.storage.helpers import actions, holders, parts, tree

HDD = ["rotary", "7200rpm", "sata"]
DISKS = [
    {"name": "sda", "size": 240 * 10**9, "serial": "S1"},
    {"name": "sdb", "size": 4 * 10**12, "serial": "H1", "tags": HDD},
    {"name": "sdc", "size": 4 * 10**12, "serial": "H2", "tags": HDD},
]


@pytest.fixture
def web01(maas):
    return maas.seed_machine("web01", disks=DISKS)


def tags(maas, name):
    return holders(maas)[name]["tags"]


def exported(region):
    return region.call("export", "machines")["maas"]["region"]["machines"]["web01"]["disk_layout"]


def test_the_list_is_whole_apart_from_the_tags_of_commissioning(region, maas, web01):
    region.converge(tree({"disk": {"sdb": {"tags": ["osd", "two words", "a,b"]}}}))
    assert tags(maas, "sdb") == [*HDD, "a,b", "osd", "two words"]
    assert exported(region) == {"type": "flat", "disk": {"sdb": {"tags": ["a,b", "osd", "two words"]}}}
    region.unchanged(tree(exported(region)))
    region.converge(tree({"type": "custom", "disk": {"sdb": parts("1G")}}))
    assert "osd" in tags(maas, "sdb")
    region.converge(tree({"disk": {"sdb": {"tags": []}}}))
    assert tags(maas, "sdb") == HDD


def test_a_partition_is_tagged_in_place_and_again_when_rebuilt(region, maas, web01):
    def layout(size, *names):
        return tree({"disk": {"sdb": parts({"size": size, "tags": list(names)})}})

    region.converge(layout("1G", "ssd"))
    assert {action for action, _ in actions(region.converge(layout("1G", "wal")))} == {"update"}
    assert exported(region)["disk"]["sdb"]["partition_schema"]["part1"]["tags"] == ["wal"]
    assert region.converge(layout("2G", "wal"))["changes"][0]["old"]["tags"] == ["wal"]
    assert tags(maas, "sdb-part1") == ["wal"]


def test_a_tag_that_a_match_asks_for_stays(region, maas, web01):
    maas.post(f"nodes/{web01}/blockdevices/sdc/", op="add_tag", tag="Bay-2")
    region.converge(tree({"disk": {"osd": {"match": {"tags": ["bay-2"]}, "tags": ["osd"]}}}))
    assert tags(maas, "sdc") == [*HDD, "Bay-2", "osd"]


def test_labels_that_differ_only_in_tags_keep_their_disks(region, web01):
    for first, second in (("a", "b"), ("b", "a")):
        region.converge(tree({"disk": {"sdb": {"tags": [first]}, "sdc": {"tags": [second]}}}))
        region.unchanged(tree({"disk": {it: {"match": {"tags": ["rotary"]}, "tags": [it]} for it in "ab"}}))


def test_a_label_cannot_hide_its_own_disk(region, web01):
    [error] = region.refused(
        tree({"disk": {"a": {"match": {"size": ">1T"}, "tags": ["removable"]}}})
    ).values()
    assert "would hide the disk" in error


def test_on_a_deployed_machine_tags_are_drift(region, maas):
    maas.seed_machine("web01", disks=DISKS, status="Deployed")
    assert region.unchanged(tree({"disk": {"sdb": {"tags": ["osd"]}}}))["drift"]


def test_commissioning_knows_a_disk_by_its_serial_and_the_next_run_tags_it_again(region, maas, web01):
    layout = tree({"disk": {"osd": {"serial": "H1", "tags": ["osd"]}}})
    region.converge(layout)
    before = holders(maas)["sdb"]["id"]
    maas.durations["commission"] = math.inf
    maas.post(f"machines/{web01}/", op="commission")
    maas.commissioning_finishes("web01", disks=[DISKS[0], DISKS[1] | {"name": "sdc"}])
    assert ("sdb" in holders(maas), holders(maas)["sdc"]["id"], tags(maas, "sdc")) == (False, before, HDD)
    region.converge(layout)
    assert tags(maas, "sdc") == [*HDD, "osd"]
