import inspect
import json

import pytest
from salt.exceptions import CommandExecutionError

from sandbox import tap
from tests.maas.storage.helpers import SIX_DISKS, holders, machine, mounts, rounded, summary

SCHEMA = {
    "part2": {"size": "200G", "type": "xfs", "mount": "/srv"},
    "part1": {"size": "100G"},
}
STATES = [
    ("disk_layout_present", "layout", {"layout_type": "custom", "root_size": None, "disk": {}}),
    ("select_boot_disk", "sdb", {}),
    ("disk_partition_present", "sdb", {"partition_schema": SCHEMA}),
    ("raid_present", "md0", {"level": 1, "devices": ["sdc"], "partitions": ["sdb-part1"]}),
    ("volume_group_present", "vg0", {"devices": ["md0"], "partitions": []}),
    ("volume_present", "root", {"volume_group_name": "vg0", "size": "10G", "type": "ext4", "mount": "/"}),
    ("volume_present", "spare", {"volume_group_name": "vg0", "size": "100%", "type": None, "mount": None}),
]


@pytest.fixture
def web01(maas):
    return maas.seed_machine("web01", disks=SIX_DISKS)


@pytest.fixture
def call(region):
    return lambda function, /, *args, **kwargs: region.call(function, "web01", *args, **kwargs)


def run_states(region, states=STATES, **options):
    return [region.state(state, name, hostname="web01", **keys, **options) for state, name, keys in states]


def test_the_old_arguments_are_kept_in_order(salt, shared_data):
    recorded = json.loads((shared_data / "maasng-signatures.json").read_text())
    checked = 0
    for folder in ("modules", "states"):
        for name, arguments in recorded[folder]["maasng"].items():
            if any(word in name for word in ("raid", "partition", "volume", "blockdev", "disk", "storage")):
                ours = inspect.signature(salt._loaders[folder][f"maasng.{name}"]).parameters.values()
                named = [[p.name, p.default is not p.empty] for p in ours if p.kind is not p.VAR_KEYWORD]
                old = [argument for argument in arguments if argument[0] != "**kwargs"]
                assert named[: len(old)] == old
                assert all(is_optional for _, is_optional in named[len(old) :])
                checked += 1
    assert checked == 28


def test_the_functions_build_read_and_take_down_a_stack(call, maas, web01):
    assert call("create_partition", "sdb", "10G").keys() == {"partition"}
    assert call("create_partition", "sdb", "rest", "ext4", "/srv").keys() == {
        "partition",
        "filesystem",
        "mount",
    }
    assert call("create_raid", "md0", 6, ["sdc", "sdd", "sde"], ["sdb-part1"], spare_devices="sdf") == {
        "new": "RAID md0 created"
    }
    assert "new" in call("create_volume_group", "vg0", ["md0"])
    assert (
        call("create_volume", "one", "vg0", "1G", "xfs", "/one")
        is call("create_volume", "two", "vg0", "2G")
        is True
    )
    assert call("create_volume_filesystem", "vg0-two", "ext4", "/two") is True
    assert "new" in call("set_boot_disk", "sdb")
    assert mounts(maas).items() >= {"/srv": "sdb-part2", "/one": "vg0-one", "/two": "vg0-two"}.items()
    assert summary(maas)["boot"] == "sdb"

    assert call("list_blockdevices")["md0"] == call("get_blockdevice", "md0")
    assert (
        call("list_raids")
        == {"md0": call("get_raid", "md0")}
        == {"md0": maas.get(f"nodes/{web01}/raids/")[0]}
    )
    assert call("list_volume_groups") == {"vg0": call("get_volume_group", "vg0")}
    assert list(call("get_volumes", "vg0")) == ["vg0-one", "vg0-two"]
    assert list(call("list_partitions", "sdb")) == ["sdb-part1", "sdb-part2"]
    assert call("get_partition", "sdb", "sdb-part1") == holders(maas)["sdb-part1"]

    assert call("delete_volume", "vg0-one", "vg0") is True
    assert list(call("get_volumes", "vg0")) == ["vg0-two"]
    with pytest.raises(CommandExecutionError, match="`vg0` is made of it"):
        call("delete_raid", "md0")
    assert call("delete_volume_group", "vg0") is True
    assert call("delete_raid", "md0") == {"new": "RAID md0 deleted"}
    assert "new" in call("delete_partition", "sdb", "sdb-part1")
    assert mounts(maas)["/srv"] == "sdb-part1"
    assert "new" in call("delete_partition_by_id", "sdb", holders(maas)["sdb-part1"]["id"])
    assert [name for name in holders(maas) if len(name) > 3] == ["sda-part1", "sda-part2"]


def test_the_functions_take_nothing_away_to_make_room(call, region, web01):
    assert "has no disk or RAID `sdz`" in call("create_raid", "md0", 1, ["sdb", "sdz"])["error"]
    assert "`sda-part1` is in the way" in call("create_volume_group", "vg0", ["sda"])["error"]
    for message, arguments in {
        "needs `disks` or `partitions`": ("create_raid", "md0", 1),
        "does not fit": ("create_partition", "sdb", "900G"),
        "has no unit": ("create_partition", "sdb", 10),
        "both be mounted at /": ("create_partition", "sdb", "1G", "ext4", "/"),
        "while `sda-part1` is on it": ("create_volume_filesystem", "sda", "ext4"),
        "there is no RAID `md9`": ("get_raid", "md9"),
    }.items():
        with pytest.raises(CommandExecutionError, match=message):
            call(*arguments)
        assert region.tap.writes == []
    with pytest.raises(CommandExecutionError, match="there is no machine `nobody`"):
        region.call("list_blockdevices", "nobody")


def test_the_functions_use_maas_s_partition_names(call, maas):
    maas.seed_machine("web01", uefi=False, disks=[("sda", 10**12), ("my-disk", 10**12)])
    call("create_partition", "my-disk", "1G")
    call("create_partition", "my-disk", "2G")
    call("create_volume_group", "vg0", partitions="my-disk-part2")
    assert call("get_volume_group", "vg0")["devices"][0]["size"] == rounded(10**9)


def test_a_lost_reply_does_not_delete_the_partition_that_moved_up(call, region, maas, web01, simulated_clock):
    region.tap.inject(tap.lose_reply, lambda request: request.is_write)
    call("delete_partition", "sda", "sda-part1")
    assert mounts(maas) == {"/": "sda-part1"}


def test_drop_storage_schema_honours_test_and_disk(call, region, maas, web01):
    call("create_partition", "sdb", "1G")
    assert (call("drop_storage_schema", test=True), region.tap.writes) == (None, [])
    call("drop_storage_schema", "sdb")
    assert [name for name in holders(maas) if "part" in name] == ["sda-part1", "sda-part2"]
    call("drop_storage_schema")
    assert {holder["used_for"] for holder in holders(maas).values()} == {"Unused"}


def test_update_disk_layout_replaces_everything_once(call, region, maas, web01):
    call("create_partition", "sdb", "1G")
    arguments = ("update_disk_layout", "lvm", "20G", "sda", "vg1", "root", 8)
    assert call(*arguments) == {"new": {"storage_layout": "lvm"}}
    assert (holders(maas)["vg1-root"]["size"], holders(maas)["sdb"]["partitions"]) == (8 * 2**30, [])
    call(*arguments)
    assert region.tap.writes == []
    call("update_disk_layout", "custom")
    assert mounts(maas) == {}


def test_the_old_states_converge_and_then_write_nothing(region, maas, web01):
    assert [(result["result"], bool(result["changes"])) for result in run_states(region)] == [
        (True, True)
    ] * 7
    assert mounts(maas) == {"/srv": "sdb-part2", "/": "vg0-root"}
    assert maas.get(f"nodes/{web01}/volume-groups/")[0]["available_size"] == 0
    before = machine(maas)
    assert [(result["result"], result["changes"]) for result in run_states(region)] == [(True, {})] * 7
    assert machine(maas) == before


def test_the_old_states_write_nothing_in_test_mode(region, maas, web01):
    before = machine(maas)
    assert [result["result"] for result in run_states(region, test=True)] == [None] * 7
    assert machine(maas) == before


@pytest.mark.parametrize("seed", [None, {"status": "Deployed"}, {"status": "New"}, {"tags": ["salt-hold"]}])
def test_a_machine_that_is_missing_in_use_or_held_is_left_alone(region, call, maas, seed):
    if seed:
        maas.seed_machine("web01", **seed)
    for state in STATES[1:]:
        [result] = run_states(region, [state])
        assert (result["result"], result["changes"], region.tap.writes) == (True, {}, [])
        assert "left alone" in result["comment"]
    with pytest.raises(CommandExecutionError):
        call("drop_storage_schema")
    assert region.tap.writes == []


def test_the_absent_states_work_twice(region, maas, web01):
    run_states(region)
    absent = [
        ("volume_absent", "root", {"volume_group_name": "vg0"}, "vg0-root"),
        ("volume_group_absent", "vg0", {}, "vg0-spare"),
        ("raid_absent", "md0", {}, "md0"),
        ("disk_partition_absent", "sdb", {}, "sdb-part1"),
    ]
    for state, name, keys, gone in absent:
        assert gone in holders(maas)
        region.state(state, name, hostname="web01", **keys)
        assert gone not in holders(maas)
    again = run_states(region, [entry[:3] for entry in absent])
    assert [(result["result"], result["changes"]) for result in again] == [(True, {})] * 4
    region.state("disk_layout_present", hostname="web01", layout_type="flat", root_size=20)
    assert holders(maas)[mounts(maas)["/"]]["size"] == 20 * 2**30
    assert [bool(region.state("disk_layout_absent", hostname="web01")["changes"]) for _ in "12"] == [
        True,
        False,
    ]
    assert mounts(maas) == {}


def test_one_machine_s_state_lists_no_others(region, maas, web01):
    for number in range(20):
        maas.seed_machine(f"other{number}")
    run_states(region, STATES[2:3])
    reads = [request.target.rpartition("2.0/")[2] for request in region.tap.requests if not request.is_write]
    assert reads == ["machines/?hostname=web01"]
