import pytest
import yaml

from sandbox import tap
from sandbox.server import Reply
from tests.maas.storage.helpers import (
    EFI,
    MIB,
    ROOT,
    SIX_DISKS,
    actions,
    holders,
    machine,
    mounts,
    parts,
    rounded,
    summary,
    tree,
)

SRV = {"size": "100G", "type": "xfs", "mount": "/srv"}


@pytest.fixture
def web01(maas):
    """As commissioning leaves it: /boot/efi and / on sda."""
    return maas.seed_machine("web01", disks=SIX_DISKS)


def stacked():
    """Declared top down."""
    volumes = {"www": SRV, "log": {"size": "25%", "type": "ext4", "mount": "/var/log"}}
    disk = {
        "data": {"type": "lvm", "devices": ["md0"], "volume": volumes},
        "md0": {"type": "raid", "level": 1, "devices": ["sdc", "sdd"]},
        "sda": parts(EFI, ROOT),
    }
    return {"type": "custom", "bootable_device": "sda", "disk": disk}


def test_a_stack_is_built_whatever_the_declared_order(region, maas, web01):
    region.converge(tree(stacked()))
    [group] = maas.get(f"nodes/{web01}/volume-groups/")
    assert [member["name"] for member in group["devices"]] == ["md0"]
    assert {volume["name"]: volume["size"] for volume in group["logical_volumes"]} == {
        "data-www": rounded(10**11),
        "data-log": rounded(group["size"] / 4),
    }
    assert mounts(maas) == {
        "/boot/efi": "sda-part1",
        "/": "sda-part2",
        "/srv": "data-www",
        "/var/log": "data-log",
    }


def test_only_what_differs_and_what_sits_on_it_is_rebuilt(region, maas, web01):
    layout = stacked()
    region.converge(tree(layout))
    before = holders(maas)
    layout["disk"]["data"]["volume"]["log"]["size"] = "10G"
    assert {path for _, path in actions(region.converge(tree(layout)))} == {"data:volume:log"}
    layout["disk"]["md0"]["devices"] = ["sdc", "sde"]
    region.converge(tree(layout))
    after = holders(maas)
    rebuilt = {name for name in before if before[name]["id"] != after[name]["id"]}
    assert rebuilt == {"md0", "data-www", "data-log"}
    assert after["sdd"]["used_for"] == "Unused"


def test_a_changed_partition_takes_those_after_it_along(region, maas, web01):
    region.converge(tree({"disk": {"sdb": parts("1G", "2G", "3G")}}))
    first = holders(maas)["sdb-part1"]["id"]
    region.converge(tree({"disk": {"sdb": parts("1G", "5G", "3G")}}))
    held = holders(maas)["sdb"]["partitions"]
    assert [part["size"] for part in held] == [rounded(n * 10**9) for n in (1, 5, 3)]
    assert held[0]["id"] == first


def test_mounts_left_by_commissioning_give_way(region, maas, web01):
    report = region.converge(tree({"bootable_device": "sdb", "disk": {"sdb": parts(EFI, ROOT)}}))
    removed = {change["old"]["mount"] for change in report["changes"] if change["action"] == "delete"}
    assert removed == {"/", "/boot/efi"}
    assert mounts(maas) == {"/boot/efi": "sdb-part1", "/": "sdb-part2"}
    assert (holders(maas)["sda"]["partitions"], summary(maas)["boot"]) == ([], "sdb")


def test_an_undeclared_disk_loses_only_what_holds_a_declared_mount(region, maas, web01):
    region.converge(tree({"disk": {"sdb": parts(SRV, "1G"), "sdc": parts("1G")}}))
    region.converge(tree({"disk": {"sdd": parts(SRV, ROOT)}}))
    assert mounts(maas) == {"/boot/efi": "sda-part1", "/srv": "sdd-part1", "/": "sdd-part2"}
    assert {"sdb-part1", "sdb-part2", "sdc-part1"} <= holders(maas).keys()


def test_custom_is_the_whole_layout(region, maas, web01):
    region.converge(tree(stacked()))
    report = region.converge(tree({"type": "custom", "disk": {"sdb": parts("1G")}}))
    assert [name for name in holders(maas) if len(name) > 3] == ["sdb-part1"]
    assert "nothing is mounted at /" in report["warnings"][0]["comment"]


def test_100g_is_decimal_and_the_disk_keeps_its_size(region, maas):
    maas.seed_machine("web01", disks=[("sda", 240057409536)])
    region.converge(tree({"disk": {"sda": parts("100G", "rest")}}))
    disk = holders(maas)["sda"]
    assert 0 <= 10**11 - disk["partitions"][0]["size"] < 4 * MIB
    assert (disk["size"], disk["available_size"]) == (240057409536, 0)


def test_sizes_as_people_type_them(region, maas, web01):
    typed = {"10gib": 10 * 2**30, "1.5 GB": 15 * 10**8, "0.01T": 10**10, "512m": 512e6, "8388607B": 4 * MIB}
    region.converge(tree({"disk": {"sdb": parts("100%", *typed, "10%")}}))
    disk = holders(maas)["sdb"]
    assert [part["size"] for part in disk["partitions"][1:]] == [
        *map(rounded, [*typed.values(), 50009944883])
    ]
    assert disk["available_size"] == 0


@pytest.mark.parametrize("uefi", [True, False])
@pytest.mark.parametrize(
    ("layout", "form"),
    [
        ({"type": "flat"}, {}),
        (
            {"type": "Flat", "root_size": "20", "physical_device": "sdb"},
            {"root_size": 20 * 2**30, "root_device": 2},
        ),
        ({"type": "lvm", "boot_size": "1G"}, {"boot_size": 10**9}),
        (
            {
                "type": "lvm",
                "root_size": "20G",
                "volume_group": "vg1",
                "volume_name": "root",
                "volume_size": 8,
            },
            {"root_size": "20G", "vg_name": "vg1", "lv_name": "root", "lv_size": 8 * 2**30},
        ),
    ],
)
def test_flat_and_lvm_are_what_maas_itself_makes(region, maas, uefi, layout, form):
    own = maas.seed_machine("own", uefi=uefi)
    maas.post(f"machines/{own}/", op="set_storage_layout", storage_layout=layout["type"].lower(), **form)
    ours = maas.seed_machine("web01", uefi=uefi)
    maas.post(f"machines/{ours}/", op="set_storage_layout", storage_layout="blank")
    region.converge(tree(layout))
    assert summary(maas) == summary(maas, "own")
    region.unchanged(tree(layout, "own"))


def test_disk_adds_to_a_ready_made_layout_or_overrides_it(region, maas, web01):
    extra = {"vgroot": {"volume": {"srv": SRV}}, "sdb": {"fs_type": "ext4", "mount": "/data"}}
    region.converge(tree({"type": "lvm", "volume_size": 20, "disk": extra}))
    assert mounts(maas) == {
        "/boot/efi": "sda-part1",
        "/": "vgroot-lvroot",
        "/srv": "vgroot-srv",
        "/data": "sdb",
    }
    region.converge(tree({"type": "flat", "disk": {"sda": parts("1G", ROOT)}}))
    assert (mounts(maas)["/"], holders(maas)["sda-part1"]["size"]) == ("sda-part2", rounded(10**9))


@pytest.mark.parametrize(("level", "count"), [(0, 2), ("raid-1", 2), ("RAID5", 3), ("6", 4), (10, 3)])
def test_each_raid_level_is_filled_to_its_last_extent(region, maas, web01, level, count):
    disks = ["sdb", "sdc", "sdd", "sde"][:count]
    raid = {"level": level, "devices": disks[1:], "partitions": ["sdb-part1"], **parts("1G", "rest")}
    spares = {"spare_devices": ["sdf"], "spare_partitions": ["sdb-part2"]} if level else {}
    region.converge(tree({"disk": {"md0": raid | spares, "sdb": parts("200G", "rest")}}))
    [held] = maas.get(f"nodes/{web01}/raids/")
    assert (len(held["devices"]), len(held["spare_devices"])) == (count, len(spares))
    assert held["virtual_device"]["available_size"] == 0


def test_raid_0_before_maas_3_1_is_sized_by_its_smallest_member(runs, make_maas):
    maas = make_maas(version="3.0.0")
    maas.seed_machine("web01")
    layout = {"disk": {"md0": {"level": 0, "devices": ["sdb", "sdc"], **parts("1.2T")}}}
    [message] = runs("maasng", "maas", maas).refused(tree(layout)).values()
    assert "`md0` has 1000.21G usable" in message


def test_spares_change_in_place_and_are_unmanaged_when_omitted(region, maas, web01):
    def layout(**spares):
        return tree({"disk": {"md0": {"level": 1, "devices": ["sdb", "sdc"], **spares}}})

    region.converge(layout(spare_devices=["sdd"]))
    region.unchanged(layout())
    assert actions(region.converge(layout(spares="sde, sdf"))) == [("update", "md0")] * 2
    [raid] = maas.get(f"nodes/{web01}/raids/")
    assert [spare["name"] for spare in raid["spare_devices"]] == ["sde", "sdf"]


def test_a_whole_boot_disk_joins_through_a_partition(region, maas, web01):
    raid = {"level": 1, "devices": ["sda", "sdb"], "fs_type": "ext4", "mount": "/"}
    report = region.converge(tree({"disk": {"md0": raid}}))
    assert holders(maas)["sdb-part1"]["used_for"] == "Active raid-1 device for md0"
    assert "UEFI" in report["warnings"][0]["comment"]
    region.converge(tree({"disk": {"vg0": {"devices": ["sda", "sdb"], "volume": {"root": ROOT}}}}))
    members = [name for name, holder in holders(maas).items() if holder["used_for"] == "LVM volume for vg0"]
    assert members == ["sda-part1", "sdb"]


def test_partitions_go_by_position_without_uefi_and_with_any_disk_name(region, maas):
    maas.seed_machine("web01", uefi=False, disks=[("nvme0n1", 10**12), ("fast-part1-a", 10**12)])
    disk = {
        "nvme0n1": {"partition_schema": {"part10": ROOT, "Part2": {"size": "2G"}, 1: {"size": "1G"}}},
        "fast-part1-a": parts("1G"),
        "md-a": {"level": 1, "partitions": ["nvme0n1-part1", "fast-part1-a-part1"]},
        "vg-a": {"devices": ["md-a"], "partitions": ["nvme0n1-part2"], "volume": {"var-log": {"size": "1G"}}},
        "vg": {"type": "lvm", "absent": True},
    }
    region.converge(tree({"disk": disk}))
    held = holders(maas)
    assert held["nvme0n1-part2"]["used_for"] == "Active raid-1 device for md-a"
    assert held["nvme0n1-part3"]["used_for"] == "LVM volume for vg-a"
    assert (mounts(maas), held["vg-a-var-log"]["size"]) == ({"/": "nvme0n1-part4"}, rounded(10**9))


def test_disks_are_found_by_serial_or_id_path(region, maas):
    disks = [("sda", 10**12, "A"), ("sdb", 10**12, "4711"), ("sdc", 10**12, "C", "/dev/disk/by-id/wwn-3")]
    maas.seed_machine("web01", disks=disks)
    disk = {
        "system": {"serial": 4711},
        "sdb": {"id_path": "/dev/disk/by-id/wwn-3", **parts("rest")},
        "vg0": {"partitions": ["sdb-part1"], "volume": {"srv": SRV}},
    }
    report = region.converge(tree({"type": "flat", "bootable_device": "system", "disk": disk}))
    assert mounts(maas) == {"/boot/efi": "sdb-part1", "/": "sdb-part2", "/srv": "vg0-srv"}
    assert holders(maas)["sdc-part1"]["used_for"] == "LVM volume for vg0"
    assert ("create", "system:partition_schema:part2") in actions(report)


def test_filesystems_change_in_place_and_omitted_keys_are_unmanaged(region, maas, web01):
    def after(**keys):
        report = region.converge(tree({"disk": {"sdb": parts({"size": "1G", **keys})}}))
        held = holders(maas)["sdb-part1"]["filesystem"] or {}
        facts = [held.get(key) or "" for key in ("fstype", "label", "mount_point", "mount_options")]
        return [action for action, _ in actions(report)], facts

    first = after(type="EXT4", label="a & b", mount="/srv/", mount_options=["noatime", "nodev"])
    assert first == (["create", "format", "mount"], ["ext4", "a & b", "/srv/", "noatime,nodev"])
    assert after()[0] == after(mount="/srv", mount_options="noatime, nodev")[0] == []
    assert after(mount_options=None) == (["mount"], ["ext4", "a & b", "/srv/", ""])
    assert after(type="xfs") == (["format", "mount"], ["xfs", "", "/srv/", ""])
    assert after(mount=None) == (["unmount"], ["xfs", "", "", ""])
    assert after(type="swap") == (["format", "mount"], ["swap", "", "none", ""])
    assert after(type=None) == (["unmount", "unformat"], ["", "", "", ""])


def test_two_filesystems_swap_their_mount_points(region, maas, web01):
    one, two = SRV | {"mount": "/a"}, SRV | {"mount": "/b"}
    region.converge(tree({"disk": {"sdb": parts(one, two)}}))
    report = region.converge(tree({"disk": {"sdb": parts(two, one)}}))
    assert {action for action, _ in actions(report)} == {"unmount", "mount"}
    assert mounts(maas)["/a"] == "sdb-part2"


def test_absent_removes_a_device_with_what_sits_on_it(region, maas, web01):
    region.converge(tree(stacked()))
    region.converge(tree({"disk": {"md0": {"absent": True}, "sda": {"absent": True}}}))
    assert {holder["used_for"] for holder in holders(maas).values()} == {"Unused"}
    assert machine(maas)["volume_groups"] == []


def group(*devices, **volumes):
    return {"type": "lvm", "devices": list(devices), "volume": {n: {"size": s} for n, s in volumes.items()}}


UNBUILDABLE = {
    "`sdb` has 500.1G usable, and is asked for part1 300G, part2 300G, 99.896G too much": {
        "sdb": parts("300G", "300G")
    },
    "`vg0` has 500.104G usable": {"sda": parts("1G"), "vg0": group("sdb", big="1T")},
    "each needs at least 4MiB": {"sdb": parts("500099448832B", "rest")},
    "no disk `sdz`; MAAS sees sda (500.1G, serial web01-sda), sdb": {"sdz": {"type": "physical"}},
    "no disk has serial X1; MAAS sees sda": {"fast": {"serial": "X1"}},
    "`fast` and `sdb` are both `sdb`": {"fast": {"serial": "web01-sdb"}, "sdb": {}},
    "RAID 10 needs at least 3 members, not 2": {"md0": {"level": 10, "devices": ["sdb", "sdc"]}},
    "RAID 0 cannot have spares": {"md0": {"level": 0, "devices": ["sdb", "sdc"], "spares": ["sdd"]}},
    "`a-root` and `b-root` cannot both be called `root`": {
        "a": group("sdb", root="1G"),
        "b": group("sdc", root="1G"),
    },
    "`sda` is the boot disk": {"sda": {"fs_type": "ext4", "mount": "/"}},
    "already a member of `a`": {"a": group("sdb"), "b": group("sdb")},
    "takes `sda` whole": {"a": group("sda"), "b": {"type": "lvm", "partitions": ["sda-part1"]}},
    "cannot also hold a filesystem": {"sdb": parts(SRV), "a": group("sdb-part1")},
    "has partitions; name one": {"sdb": parts("1G"), "a": group("sdb")},
    "`sdb` declares part1": {"sdb": parts("1G"), "a": group("sdb-part2")},
    "`sdb` has no partitions": {"a": group("sdb-part1")},
    "made of each other": {
        "a": {"level": 1, "devices": ["b", "sdb"]},
        "b": {"level": 1, "devices": ["a", "sdc"]},
    },
    "there is no volume group `a`": {"a": {"volume": {"srv": SRV}}},
    "give it a `type`": {"sdb": parts({"size": "1G", "mount": "/srv"})},
    "`sdb` is a disk": {"sdb": group("sdc")},
}


@pytest.mark.parametrize("message", UNBUILDABLE)
def test_a_layout_that_cannot_be_built_leaves_the_old_one(region, web01, message):
    [error] = region.refused(tree({"disk": UNBUILDABLE[message]})).values()
    assert message in error


MALFORMED = {
    "100 has no unit": {"disk": {"sdb": parts(100)}},
    "'1,5T' is not a size": {"disk": {"sdb": parts("1,5T")}},
    "less than 4MiB": {"disk": {"sdb": parts("1M")}},
    "at most 100%": {"type": "flat", "root_size": "120%"},
    "already takes the rest": {"disk": {"sdb": parts("rest", "100%")}},
    "/srv is mounted twice": {"disk": {"sdb": parts(SRV, SRV | {"mount": "/srv/"})}},
    "starts with /": {"disk": {"sdb": parts(SRV | {"mount": "srv"})}},
    "did you mean `ext4`": {"disk": {"sdb": parts(SRV | {"type": "ext44"})}},
    "should be called part1": {"disk": {"sdb": {"partition_schema": {"boot": {"size": "1G"}}}}},
    "RAID levels": {"disk": {"md0": {"level": 4}}},
    "whose `type` is raid or lvm": {"disk": {"md0": {"devices": ["sdb"]}}},
    "either partitions or a filesystem": {"disk": {"sdb": {"fs_type": "xfs", **parts("1G")}}},
    "`disk` is null": {"type": "custom", "disk": None},
    "`disk:sda:partition_schema` is null": {"type": "custom", "disk": {"sda": {"partition_schema": None}}},
    "at most 128": {"disk": {"sdb": parts(*["1G"] * 129)}},
}


@pytest.mark.parametrize("message", MALFORMED)
def test_bad_input_is_refused_without_a_server(region, message):
    [error] = region.call("validate", tree(MALFORMED[message]))["errors"]
    assert (message in error["comment"], region.tap.requests) == (True, []), error


def test_an_empty_loop_empties_nothing(region, web01):
    report = region.unchanged(tree({"disk": {"sda": {"partition_schema": None}}}))
    assert "left alone" in report["warnings"][0]["comment"]


def test_two_groups_of_one_name_are_ambiguous(region, maas, web01):
    for disk in ("sdb", "sdc"):
        maas.post(f"nodes/{web01}/volume-groups/", name="data", block_devices=disk)
    [error] = region.refused(tree({"disk": {"data": group("sdb")}})).values()
    assert "not unique (ids 1, 2)" in error
    region.converge(tree(stacked()))
    assert len(machine(maas)["volume_groups"]) == 1


def test_a_boot_disk_that_is_already_used_whole_is_kept_with_a_warning(region, maas, web01):
    region.converge(tree({"disk": {"sdb": {"fs_type": "xfs"}}}))
    report = region.converge(tree({"bootable_device": "sdb"}))
    assert "`sdb` is used whole" in report["warnings"][0]["comment"]
    assert holders(maas)["sdb"]["filesystem"]["fstype"] == "xfs"
    assert "disk_layout" not in region.call("export", "machines")["maas"]["region"]["machines"]["web01"]


def test_a_machine_in_use_is_only_compared(region, maas):
    maas.seed_machine("web01", "Deployed")
    assert region.unchanged(tree({"type": "flat"}))["drift"] == []
    report = region.unchanged(tree(stacked()))
    assert any(note["path"].endswith("disk:md0") for note in report["drift"])


def test_the_layout_of_a_new_machine_is_known_after_the_run(region, maas):
    maas.seed_machine("web01", "New")
    declared = {"region": {"machines": {"web01": {"status": "ready", "disk_layout": stacked()}}}}
    (shown,) = (change["new"] for change in region.plan(declared)["changes"] if change["kind"] == "storage")
    assert (shown["layout"], shown["volume data/www"]["mount"]) == ("(known after the run)", "/srv")
    assert region.apply(declared)["errors"] == []
    assert mounts(maas)["/srv"] == "data-www"
    region.unchanged(declared)


@pytest.mark.parametrize("disk", ["sda", "sdb"])
def test_ten_machines_cost_at_most_90_requests_then_3(region, maas, disk):
    names = [f"web{number:02}" for number in range(10)]
    for name in names:
        maas.seed_machine(name)
    declared = tree({"disk": {disk: parts(SRV, ROOT | {"size": "200G"})}}, *names)
    region.converge(declared)
    assert len(region.tap.requests) <= 90
    assert all(mounts(maas, name)["/srv"] == f"{disk}-part1" for name in names)
    region.unchanged(declared)
    assert len(region.tap.requests) <= 3


def test_unchanged_raids_and_volumes_cost_no_request_of_their_own(region, web01):
    region.converge(tree(stacked()))
    region.unchanged(tree(stacked()))
    assert [request for request in region.tap.requests if "/nodes/" in request.path] == []


def test_an_export_reads_like_a_pillar(region, web01):
    def exported():
        return region.call("export", "machines")["maas"]["region"]["machines"]["web01"]["disk_layout"]

    assert exported() == {"type": "flat"}
    region.converge(tree(stacked()))
    assert exported()["disk"]["md0"] == {"type": "raid", "level": 1, "devices": ["sdc", "sdd"]}
    assert exported()["disk"]["data"]["volume"]["www"] == SRV
    assert exported()["disk"]["sda"]["partition_schema"]["part2"] == ROOT | {"label": "root"}


def test_every_old_layout_gives_its_result(region, maas, shared_data):
    layouts = {}
    for file in sorted((shared_data / "legacy-pillars").glob("*.yaml")):
        for name, entry in yaml.safe_load(file.read_text())["maas"]["region"].get("machines", {}).items():
            if "disk_layout" in entry:
                hostname = f"{name}-2020" if file.stem == "opnfv-2020" else name
                layouts[hostname] = {"disk_layout": entry["disk_layout"]}
                prefix = "vd" if "vda" in str(entry) else "sd"
                maas.seed_machine(hostname, disks=[(prefix + letter, 2 * 10**12) for letter in "abcdef"])
    assert len(layouts) == 9
    untouched = summary(maas, "server3")
    [(path, error)] = region.errors(region.apply({"region": {"machines": layouts}})).items()
    assert ("server3" in path, "RAID 10" in error, summary(maas, "server3")) == (True, True, untouched)
    roots = {
        name: holders(maas, name)[mounts(maas, name)["/"]]["size"] for name in layouts if name != "server3"
    }
    gigabytes = [8 * 2**30 / 1e9, 20 * 2**30 / 1e9, 230, 40, 1000, 120, 240, 100 * 2**30 / 1e9]
    assert list(roots.values()) == [rounded(round(count * 10**9)) for count in gigabytes]
    layouts["server3"]["disk_layout"]["disk"]["raid0"]["level"] = 1
    report = region.converge({"region": {"machines": layouts}})
    assert {change["resource"] for change in report["changes"]} == {"maas:region:machines:server3"}
    assert mounts(maas, "server3") == {
        "/": "vda-part1",
        "/tmp": "volume_group2-tmp",
        "/var/log": "volume_group2-log",
    }


MIRROR = {"level": 1, "devices": ["sdb", "sdc"]}
UNEQUAL = [("sda", 10**11), ("sdb", 10**12), ("sdc", 10**12), ("sdd", 5 * 10**11), ("sde", 10**12)]


@pytest.mark.parametrize(
    ("built", "declared"),
    [
        ({"md0": MIRROR | parts("900G")}, {"md0": parts("900G")}),
        ({"md0": MIRROR | parts("900G")}, {}),
        ({"md0": MIRROR, "vg": group("md0", www="900G")}, {"vg": group("md0", www="900G")}),
        ({"md0": MIRROR, "vg": group("md0", www="900G")}, {"vg": {"type": "lvm"}}),
    ],
)
def test_a_spare_does_not_shrink_a_raid_under_what_is_on_it(region, maas, built, declared):
    maas.seed_machine("web01", disks=UNEQUAL)
    region.converge(tree({"disk": built}))
    disk = declared | {"md0": MIRROR | declared.get("md0", {}) | {"spares": ["sdd"]}}
    [message] = region.refused(tree({"disk": disk})).values()
    assert "the spare sdd (500.0G" in message
    region.converge(tree({"disk": disk | {"md0": disk["md0"] | {"spares": ["sde"]}}}))
    assert holders(maas)["md0"]["size"] == 10**12 - 2**17


def test_the_rest_of_a_raid_is_worked_out_with_its_spares(region, maas):
    def layout(*spares):
        return tree({"disk": {"md0": MIRROR | {"spares": list(spares)}, "vg": group("md0", www="rest")}})

    maas.seed_machine("web01", disks=UNEQUAL)
    for spares, gigabytes in (["sdd"], 499), ([], 999), (["sdd"], 499):
        warnings = [note["comment"] for note in region.converge(layout(*spares))["warnings"]]
        assert holders(maas)["vg-www"]["size"] // 10**9 == gigabytes
        assert any("because of the smaller spare sdd" in text for text in warnings) == bool(spares)


def test_a_raid_that_a_spare_has_shrunk_recovers_without_it(region, maas):
    id = maas.seed_machine("web01", disks=UNEQUAL)
    layout = tree({"disk": {"md0": MIRROR | {"spares": []} | parts("900G")}})
    region.converge(layout)
    maas.put(f"nodes/{id}/raid/1/", add_spare_devices=holders(maas)["sdd"]["id"])
    assert actions(region.converge(layout)) == [("update", "md0")]


@pytest.mark.parametrize("device", [parts({"size": "1G", "type": "tmpfs"}), {"type": "RAMFS", "mount": "/x"}])
def test_a_filesystem_in_memory_is_refused_as_input(region, web01, device):
    [message] = region.refused(tree({"disk": {"sdb": device}})).values()
    assert ("lives in memory" in message, region.tap.requests) == (True, [])


def test_a_new_boot_disk_is_reported_only_when_maas_has_it(region, maas, web01, simulated_clock):
    maas.tap.inject(tap.answer(Reply(200, b"OK")), lambda request: request.is_write, times=9)
    report = region.apply(tree({"bootable_device": "sdb"}))
    assert (report["changes"], machine(maas)["boot_disk"]["name"]) == ([], "sda")
    assert "`sdb` is not the boot disk" in report["errors"][0]["comment"]
