"""`match` on disks and NICs: what is picked, and that it stays picked."""

import itertools
import math
import random

import pytest
import yaml

from saltinfra.core.errors import InfraError
from saltinfra.maas.matching import Fit, Match, assign
from sandbox import tap
from sandbox.server import Reply
from tests.maas.storage.helpers import EFI, ROOT, machine, mounts, parts

G = 10**9
PATH = "maas:region:machines:web01"
NETWORKS = {
    "fabrics": {"dc": {"vlans": {30: {}}}},
    "subnets": {"apps": {"cidr": "10.30.0.0/24", "fabric": "dc", "vlan": 30}},
}
RACK = """
interfaces:
  uplinks: {match: {pxe: false, count: 2}}
  bond0: {type: bond, parents: [uplinks], bond_mode: 802.3ad, subnet: apps}
disk_layout:
  type: custom
  bootable_device: os1
  disk:
    os1:
      match: {size: "<600G"}
      partition_schema: {part1: {size: 512M, type: fat32, mount: /boot/efi}, part2: {size: rest}}
    os2:
      match: {size: "<600G"}
      partition_schema: {part1: {size: 512M}, part2: {size: rest}}
    md0: {type: raid, level: 1, partitions: [os1-part2, os2-part2], fs_type: ext4, mount: /}
    big: {match: {size: ">900G", count: all}}
    data: {type: lvm, devices: [big], volume: {srv: {size: rest, type: xfs, mount: /srv}}}
"""
SRV = {"fs_type": "xfs", "mount": "/srv"}

pytestmark = pytest.mark.usefixtures("simulated_clock")


def rack():
    return yaml.safe_load(RACK)


def tree(hostname="web01", **entry):
    return {"region": NETWORKS | {"machines": {hostname: entry}}}


def disks(**entries):
    return tree(disk_layout={"disk": entries})


def disk(name, gigabytes, **more):
    return {"name": name, "size": gigabytes * G, "serial": name.upper(), **more}


def picked(report):
    """The names of each label's devices."""
    picks = (change for change in report["changes"] if change["action"] == "pick")
    return {it["path"].rpartition(":")[2]: [name.split()[0] for name in it["new"]["picked"]] for it in picks}


def bonded(maas, hostname="web01"):
    return next(it["parents"] for it in machine(maas, hostname)["interface_set"] if it["name"] == "bond0")


def test_the_root_goes_on_the_small_disks_whatever_they_are_called(region, maas):
    maas.seed_machine(
        "web01", disks=[disk("sda", 1000), disk("sdb", 500), disk("sdc", 1000), disk("sdd", 500)]
    )
    report = region.converge(tree(**rack()))
    assert picked(report) == {
        "uplinks": ["eth1", "eth2"],
        "os1": ["sdb"],
        "os2": ["sdd"],
        "big": ["sda", "sdc"],
    }
    assert mounts(maas) == {"/boot/efi": "sdb-part1", "/": "md0", "/srv": "data-srv"}
    assert (machine(maas)["boot_disk"]["name"], bonded(maas)) == ("sdb", ["eth1", "eth2"])


def test_what_was_built_by_name_is_adopted_at_no_cost_in_requests(region, maas):
    maas.seed_machine("web01", disks=[disk(f"sd{it}", 500) for it in "abc"] + [disk("sdd", 1000)])
    text = RACK.replace("os1", "sdc").replace("os2", "sdb").replace("big", "sdd")
    named = yaml.safe_load(text.replace("[uplinks]", "[eth2, eth3]"))
    del named["interfaces"]["uplinks"]
    for entry in named["disk_layout"]["disk"].values():
        entry.pop("match", None)
    region.converge(tree(**named))
    region.unchanged(tree(**named))
    without_match = len(maas.tap.requests)
    region.unchanged(tree(**rack()))
    assert len(maas.tap.requests) == without_match


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_new_machine_is_matched_once_it_is_commissioned(region, maas, salt, tmp_path, is_saved):
    power = {
        "power_type": "ipmi",
        "power_address": "198.51.100.71",
        "power_user": "a",
        "power_pass": "example",
    }
    new = tree(status="deployed", pxe_interface_mac="00:00:5e:00:53:71", power_parameters=power, **rack())
    forecast = {change["path"]: change["new"] for change in region.plan(new)["changes"]}
    assert forecast[f"{PATH}:interfaces:uplinks"] == {"picked": "(known after the run)"}
    if is_saved:
        salt.pillar, plan = {"maas": new}, str(tmp_path / "plan.json")
        salt.call("infra.plan", save=plan)
        report = salt.call("infra.apply", plan=plan)
    else:
        report = region.apply(new)
    assert (report["errors"], machine(maas)["status_name"]) == ([], "Deployed")
    assert (bonded(maas), mounts(maas)["/srv"]) == (["eth1", "eth2"], "data-srv")
    assert region.unchanged(new)["drift"] == []


@pytest.mark.parametrize(
    ("match", "names"),
    [
        ({"size": "400-600 gb"}, ["nvme0n1", "sdb"]),
        ({"size": ">=500G, <1TiB"}, ["sdb", "sdc"]),
        ({"size": ">500G"}, ["sdc"]),
        ({"model": "samsung"}, ["nvme0n1"]),
        ({"name": "nvme*"}, ["nvme0n1"]),
        ({"tags": "Rotary"}, ["sdc"]),
        ({"tags": "removable"}, ["sdd"]),
        ({}, ["nvme0n1", "sdb", "sdc"]),  # neither the root's disk nor the USB stick
    ],
)
def test_disks_are_picked_by_each_key(region, maas, match, names):
    hardware = [disk("hda", 100), disk("nvme0n1", 400, model="SAMSUNG MZ7"), disk("sdb", 500)]
    hardware += [disk("sdc", 1000, tags=["rotary"]), disk("sdd", 450, tags=["ssd", "removable"])]
    maas.seed_machine("web01", disks=hardware)
    assert picked(region.plan(disks(some={"match": match | {"count": "ALL"}, **parts("1G")}))) == {
        "some": names
    }


@pytest.mark.parametrize(
    ("match", "names"),
    [
        ({"pxe": "yes"}, ["eth0"]),
        ({"min_speed": "25G"}, ["eth2"]),
        ({"min_speed": 25000, "connected": "any"}, ["eth2", "eth3"]),
        ({"vendor": "intel"}, ["eth1"]),
        ({"connected": False}, ["eth3"]),
        ({"pxe": False}, ["eth2", "eth1"]),
    ],
)
def test_nics_are_picked_by_each_key(region, maas, match, names):
    cards = ["eth0", {"name": "eth1", "vendor": "Intel Corporation"}, {"name": "eth2", "link_speed": 25000}]
    maas.seed_machine("web01", nics=[*cards, {"name": "eth3", "link_speed": 25000, "link_connected": False}])
    entry = {"match": match | {"count": "all"}, "mtu": 9000}
    assert picked(region.converge(tree(interfaces={"some": entry}))) == {"some": names}


def test_too_few_fail_in_the_preview_with_what_the_machine_has(region, maas):
    maas.seed_machine("web01", disks=[disk("sda", 500), disk("sdb", 1000)], nics=2)
    region.converge({"region": NETWORKS})
    assert region.refused(tree(disk_layout=rack()["disk_layout"]))[PATH] == (
        "too few disks for `os1`, `os2`: 2 needed, 1 matching and free;"
        " MAAS sees sda (500.0G, serial SDA, DISK, ssd), sdb (1000.0G, serial SDB, DISK, ssd)"
    )
    nics = {"two": {"match": {"pxe": False, "count": 2}}}
    [error] = region.plan(tree(interfaces=nics))["errors"]
    assert "too few NICs for `two`: 2 needed, 1 matching" in error["comment"]
    assert "Acme, PXE)" in error["comment"]


def test_an_empty_disk_is_taken_before_one_in_use_and_then_kept(region, maas):
    maas.seed_machine("web01", disks=[disk(f"sd{it}", 500) for it in "abcd"])
    region.converge(disks(sdb=parts("100G", {"size": "rest", "type": "xfs", "mount": "/old"})))
    for size in ("100G", "200G"):
        entry = {"match": {}, **parts({"size": size, **SRV})}
        assert picked(region.converge(disks(new=entry))) == {"new": ["sdc"]}
    assert mounts(maas).keys() == {"/", "/boot/efi", "/old", "/srv"}


def test_the_layout_of_commissioning_stays_if_it_is_the_labels(region, maas):
    maas.seed_machine("web01", disks=[disk("sda", 500), disk("sdb", 400)])
    for layout in (
        {"disk": {"os": {"match": {}, **parts(EFI, ROOT)}}},
        {"type": "flat", "disk": {"os": {"match": {}}}},
    ):
        region.unchanged(
            {"region": {"machines": {"web01": {"disk_layout": layout | {"bootable_device": "os"}}}}}
        )


def test_devices_that_are_named_or_too_small_are_passed_over(region, maas):
    maas.seed_machine(
        "web01", disks=[disk("sda", 500), disk("sdb", 50), *(disk(f"sd{c}", 500) for c in "cdef")]
    )
    layout = {"sdc": {}, "vg": {"type": "lvm", "devices": ["sdd"]}, "one": {"match": {}, **parts("100G")}}
    layout["pinned"] = {"match": {"size": "<1G"}, "serial": "SDE"}
    nics = {
        "eth1": {},
        "br0": {"type": "bridge", "parents": ["eth2"]},
        "nic": {"match": {}, "subnet": "apps"},
    }
    report = region.converge(tree(disk_layout={"type": "flat", "disk": layout}, interfaces=nics))
    assert picked(report) == {"one": ["sdf"], "nic": ["eth3"]}


def test_a_label_with_count_stands_for_each_disks_partition(region, maas):
    web01 = maas.seed_machine("web01")
    pair = {"match": {"size": ">900G", "count": 2}, **parts("100G")}
    region.converge(disks(pair=pair, md0={"level": 1, "partitions": ["pair-part1"], **SRV}))
    [raid] = maas.get(f"nodes/{web01}/raids/")
    assert sorted(it["path"].rpartition("/")[2] for it in raid["devices"]) == ["sdc-part1", "sdd-part1"]


def test_the_root_of_a_flat_layout_does_not_go_on_a_disk_in_use(region, maas):
    maas.seed_machine("web01", disks=[disk("sda", 1000), disk("sdb", 500), disk("sdc", 500)])
    region.converge(disks(sdb=SRV))
    layout = {"type": "flat", "bootable_device": "os", "disk": {"os": {"match": {"size": "<600G"}}}}
    region.converge(tree(disk_layout=layout))
    assert mounts(maas) == {"/boot/efi": "sdc-part1", "/": "sdc-part2", "/srv": "sdb"}


def test_what_no_hardware_could_build_fails_before_a_machine_is_enlisted(region, maas):
    region.converge({"region": NETWORKS})
    two = {"two": {"match": {"count": 2}}}
    entries = {
        "needs at least 3 members, not 2": {
            "disk_layout": {"disk": two | {"md0": {"level": 5, "devices": "two"}}}
        },
        "exactly one parent, not 2": {"interfaces": two | {"br0": {"type": "bridge", "parents": "two"}}},
    }
    for text, entry in entries.items():
        assert text in region.refused(tree(pxe_interface_mac="00:00:5e:00:53:71", **entry))[PATH]


def test_picks_are_no_drift_but_are_previewed_before_a_release(region, maas):
    maas.seed_machine("web01", status="Deployed")
    region.converge({"region": NETWORKS})
    drift = [note["comment"] for note in region.unchanged(tree(**rack()))["drift"]]
    assert drift
    assert not any("pick" in comment for comment in drift)
    report = region.converge(tree(status="ready", force=True, **rack()))
    assert picked(report).keys() == {"uplinks", "os1", "os2", "big"}


@pytest.mark.parametrize("writes", [2, 6, 10])
def test_a_saved_plan_goes_on_with_the_same_devices_after_a_failure(region, maas, salt, tmp_path, writes):
    maas.seed_machine("web01", disks=[disk("sda", 1000), *(disk(f"sd{it}", 500) for it in "bcd")])
    region.converge({"region": NETWORKS})
    salt.pillar, plan = {"maas": tree(disk_layout=rack()["disk_layout"])}, str(tmp_path / "plan.json")
    picks = picked(salt.call("infra.plan", save=plan))
    maas.tap.requests.clear()
    maas.tap.inject(tap.answer(Reply(403, b"No")), lambda request: request.is_write, skip=writes)
    assert salt.call("infra.apply", plan=plan)["errors"]
    report = salt.call("infra.apply", plan=plan)
    assert (report["errors"], picked(report)) == ([], picks)
    region.unchanged(salt.pillar["maas"])


def test_only_picks_as_the_whole_pillar_would(region, maas):
    maas.seed_machine("web01")
    region.converge({"region": NETWORKS})
    nics = rack()["interfaces"] | {"eth1": {"mtu": 9000}}
    region.converge(tree(interfaces=nics), only=[f"{PATH}:interfaces:bond0"])
    assert bonded(maas) == ["eth2", "eth3"]


@pytest.mark.parametrize(
    ("entry", "text"),
    [
        (disks(a={"match": {"size": "500G"}}), "a bound or a range"),
        (disks(a={"match": {"size": "<500"}}), "a number and a unit"),
        (disks(a={"match": {"size": "2T-1T"}}), "wrong way round"),
        (disks(a={"match": {"count": 0}}), "a number from 1"),
        (disks(a={"match": {"count": 2}, **SRV}), "cannot all be mounted at /srv"),
        (disks(a={"match": {}, "absent": True}), "beside `absent: true`"),
        (tree(interfaces={"a": {"match": {"min_speed": "fast"}}}), "such as 10G"),
        (tree(interfaces={"a": {"match": {"count": 2}, "ip": "10.30.0.5"}}), "cannot share one `ip`"),
        (tree(interfaces={"a": {"match": {}, "type": "bond"}}), "picks physical interfaces"),
    ],
)
def test_a_bad_match_is_refused(region, entry, text):
    [message] = region.refused(entry).values()
    assert text in message


def test_labels_get_the_cheapest_distinct_devices_whenever_any_assignment_exists():
    chance = random.Random(0)
    for _ in range(300):
        devices = range(chance.randint(1, 5))
        matches = {label: Match(count=chance.randint(1, 2)) for label in "abc"[: chance.randint(1, 3)]}
        pairs = [pair for pair in itertools.product(matches, devices) if chance.random() < 0.7]
        fits = {pair: Fit(marks=chance.randint(0, 2), losses=chance.randint(0, 2)) for pair in pairs}
        slots = [label for label, match in matches.items() for _ in range(match.count)]
        ways = [list(zip(slots, way, strict=True)) for way in itertools.permutations(devices, len(slots))]
        costs = [sum(fits[pair].cost for pair in way) for way in ways if fits.keys() >= set(way)]
        arguments = matches, devices, lambda *pair, fits=fits: fits.get(pair), "disk", str
        if not costs:
            with pytest.raises(InfraError, match="too few disks"):
                assign(*arguments)
            continue
        chosen = [(label, device) for label, found in assign(*arguments).items() for device in found]
        assert len({device for _, device in chosen}) == len(slots)
        assert sum(fits[pair].cost for pair in chosen) == min(costs)


@pytest.mark.parametrize("seed", range(6))
def test_on_random_hardware_the_kernels_names_change_nothing(make_maas, runs, seed):
    chance = random.Random(seed)
    sizes = [chance.choice([240, 480, 480]) for _ in range(chance.randint(3, 4))]
    sizes += [chance.choice([960, 4000]) for _ in range(chance.randint(2, 3))]
    serials, macs = chance.sample(range(100, 999), len(sizes)), chance.sample(range(16, 255), 5)
    speeds = [chance.choice([1000, 10000, 25000]) for _ in macs]
    entry = rack()
    entry["interfaces"]["spare"] = {"match": {}, **chance.choice([{"mtu": 9000}, {"subnet": "apps"}])}
    entry["disk_layout"]["disk"]["other"] = {
        "match": {},
        **chance.choice([parts("512M", "rest"), {"fs_type": "xfs"}]),
    }
    if chance.random() < 0.5:
        del entry["disk_layout"]["type"]

    def outcome():
        """What each serial and MAC is used for, on a machine whose devices get random names."""
        names = chance.sample("abcdefg", len(sizes))
        hardware = [
            disk(f"sd{n}", size, serial=f"S{s}") for n, size, s in zip(names, sizes, serials, strict=True)
        ]
        cards = [
            {"name": f"eth{number}", "mac": f"00:00:5e:00:53:{mac:x}", "link_speed": speed}
            for number, mac, speed in zip(chance.sample(range(5), 5), macs, speeds, strict=True)
        ]
        cards[1:] = chance.sample(cards[1:], 4)  # the first is the one that boots
        maas = make_maas()
        maas.seed_machine("web01", disks=sorted(hardware, key=lambda it: it["name"]), nics=cards)
        region = runs("maasng", "maas", maas)
        picks = picked(region.converge(tree(**entry)))
        identities = {it["name"]: it.get("serial") or it["mac"] for it in hardware + cards}
        assert mounts(maas).keys() == {"/", "/boot/efi", "/srv"}
        assert bonded(maas) == sorted(picks["uplinks"])
        held = machine(maas)
        for place, devices in (("blockdevices", "physicalblockdevice_set"), ("interfaces", "interface_set")):
            physical = [device for device in held[devices] if device["type"] == "physical"]
            for number, device in enumerate(chance.sample(physical, len(physical))):
                maas.put(f"nodes/{held['system_id']}/{place}/{device['id']}/", name=f"{place[0]}{number}")
        region.unchanged(tree(**entry))
        return {label: [identities[name] for name in names] for label, names in picks.items()}

    assert outcome() == outcome()


def recommission(maas, hardware):
    """MAAS knows a disk by its serial, so each keeps its id under its new name."""
    held, names = machine(maas), {it["serial"]: it["name"] for it in hardware}
    for prefix in ("new-", ""):
        for it in held["physicalblockdevice_set"]:
            maas.put(f"nodes/{held['system_id']}/blockdevices/{it['id']}/", name=prefix + names[it["serial"]])
    maas.durations["commission"] = math.inf
    maas.post(f"machines/{held['system_id']}/", op="commission")
    maas.commissioning_finishes("web01", disks=hardware)


def test_a_recommissioning_that_swaps_names_changes_no_pick(make_maas, runs):
    def named(letters):
        found = zip(letters, [500, 500, 1000, 1000], "ABCD", strict=True)
        return sorted((disk(f"sd{it}", size, serial=s) for it, size, s in found), key=lambda it: it["name"])

    maas = make_maas(manual=True)
    maas.seed_machine("web01", disks=named("abcd"))
    region, pillar = runs("maasng", "maas", maas), tree(disk_layout=rack()["disk_layout"])
    assert picked(region.converge(pillar)) == {"os1": ["sda"], "os2": ["sdb"], "big": ["sdc", "sdd"]}
    recommission(maas, named("dcba"))
    assert picked(region.converge(pillar)) == {"os1": ["sdd"], "os2": ["sdc"], "big": ["sdb", "sda"]}
    assert machine(maas)["boot_disk"]["serial"] == "A"


def test_a_saved_plan_is_refused_once_the_same_name_is_another_disk(region, maas, salt, tmp_path):
    web01 = maas.seed_machine("web01", disks=[disk("sda", 500), disk("sdb", 1000)])
    region.converge({"region": NETWORKS})
    salt.pillar, plan = {"maas": disks(data={"match": {"size": ">900G"}, **SRV})}, str(tmp_path / "plan.json")
    salt.call("infra.plan", save=plan)
    [sdb] = (it["id"] for it in machine(maas)["blockdevice_set"] if it["name"] == "sdb")
    maas.put(f"nodes/{web01}/blockdevices/{sdb}/", serial="OTHER")
    assert salt.call("infra.apply", plan=plan)["errors"]
    assert "/srv" not in mounts(maas)


@pytest.mark.parametrize("finder", [{"match": {"size": "<600G"}}, {"serial": "SDB"}])
def test_a_label_may_be_the_kernels_name_for_another_disk(region, maas, finder):
    maas.seed_machine("web01", disks=[disk("sda", 1000), disk("sdb", 500)])
    layout = {"type": "custom", "bootable_device": "sda", "disk": {"sda": finder | parts(EFI, ROOT)}}
    changes = region.converge(tree(disk_layout=layout))["changes"]
    assert mounts(maas) == {"/boot/efi": "sdb-part1", "/": "sdb-part2"}
    deleted = {it["path"].split(":disk:")[1].split(":")[0] for it in changes if it["action"] == "delete"}
    assert deleted == {"/dev/sda"}


@pytest.mark.parametrize("finder", [{"match": {}}, {"serial": "SDC"}])
def test_a_label_with_the_boot_disks_name_does_not_expose_that_disk(region, maas, finder):
    maas.seed_machine("web01", disks=[disk("sda", 400), disk("sdb", 500), disk("sdc", 500)])
    entries = {"sda": finder | parts("100G"), "rest": {"match": {"count": "all"}, **parts("200G")}}
    picks = picked(region.converge(tree(disk_layout={"type": "flat", "disk": entries})))
    assert not any("sda" in names for names in picks.values())
    assert mounts(maas) == {"/boot/efi": "sda-part1", "/": "sda-part2"}


@pytest.mark.parametrize("other", [400, 1000])
def test_the_root_of_a_flat_layout_may_stay_on_the_boot_disk(region, maas, other):
    maas.seed_machine("web01", disks=[disk("sda", 500), disk("sdb", other)])
    region.converge({"region": NETWORKS})
    layout = {"type": "flat", "root_device": "os", "disk": {"os": {"match": {"size": "<600G"}}}}
    region.unchanged(tree(disk_layout=layout))
