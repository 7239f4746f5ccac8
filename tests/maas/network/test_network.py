import re

import pytest
from salt.exceptions import CommandExecutionError

from sandbox import tap
from sandbox.server import Reply

PXE = "10.20.0.0/24"  # the simulator's own subnet, on the rack's VLAN
POOL = {"pool": {"type": "dynamic", "start": "10.20.0.100", "end": "10.20.0.150"}}


def tree(prune=(), **region):
    return {"region": region} | ({"prune": list(prune)} if prune else {})


def site():
    return tree(
        spaces={"internal": {"description": "Inside"}},
        fabrics={"dc": {"vlans": {0: {"mtu": 9000}, 30: {"name": "apps", "space": "internal"}}}},
        subnets={
            "apps": {
                "cidr": "10.30.0.0/24",
                "fabric": "dc",
                "vlan": 30,
                "gateway_ip": "10.30.0.1",
                "dns_servers": ["192.0.2.53", "192.0.2.54"],
                "ipranges": {"switches": {"type": "reserved", "start": "10.30.0.240", "end": "10.30.0.254"}},
            },
            "native": {"cidr": "2001:DB8:0::/64", "fabric": "dc"},
        },
    )


def dhcp(ranges=POOL, **vlan):
    return tree(fabrics={"fabric-0": {"vlans": {0: vlan}}}, subnets={PXE: {"ipranges": ranges}})


def vlan(maas, fabric, vid):
    return next(v for v in maas.get(f"fabrics/{fabric}/")["vlans"] if v["vid"] == vid)


def subnet(maas, cidr):
    return next(s for s in maas.get("subnets/") if s["cidr"] == cidr)


def bounds(maas):
    return sorted((r["start_ip"], r["end_ip"]) for r in maas.get("ipranges/"))


def test_a_site_is_built_as_declared(region, maas):
    region.converge(site())
    apps, native = subnet(maas, "10.30.0.0/24"), subnet(maas, "2001:db8::/64")
    assert (apps["name"], apps["gateway_ip"]) == ("apps", "10.30.0.1")
    assert apps["dns_servers"] == ["192.0.2.53", "192.0.2.54"]
    assert [apps["vlan"][key] for key in ("fabric", "vid", "name", "space")] == ["dc", 30, "apps", "internal"]
    assert [native["vlan"][key] for key in ("fabric", "vid", "mtu")] == ["dc", 0, 9000]
    assert bounds(maas) == [("10.30.0.240", "10.30.0.254")]
    assert len(maas.tap.writes) == 7


def test_drift_is_repaired_with_only_the_fields_that_differ(region, maas):
    region.converge(site())
    maas.put("subnets/apps/", gateway_ip="10.30.0.9", vlan=5001, description="theirs")
    maas.put("fabrics/dc/vlans/30/", space="")
    maas.put("spaces/internal/", description="other")
    maas.put("ipranges/1/", start_ip="10.30.0.200")
    region.converge(site())
    assert sorted(sorted(write.form) for write in maas.tap.writes) == [
        ["description"],
        ["gateway_ip", "vlan"],
        ["space"],
        ["start_ip"],
    ]
    assert subnet(maas, "10.30.0.0/24")["description"] == "theirs"


def test_everything_is_deleted_in_order_and_only_once(region, maas):
    region.converge(site())
    gone = {"absent": True}
    subnets = {"apps": gone, "2001:db8::/64": gone}
    region.converge(tree(spaces={"internal": gone}, fabrics={"dc": gone}, subnets=subnets))
    assert [s["cidr"] for s in maas.get("subnets/")] == [PXE]
    assert [f["name"] for f in maas.get("fabrics/")] == ["fabric-0"]
    assert [s["name"] for s in maas.get("spaces/") if s["id"] > 0] == []


def test_null_clears_and_an_omitted_key_is_left_alone(region, maas):
    region.converge(site())
    region.converge(
        tree(
            fabrics={"dc": {"vlans": {0: {"mtu": None}, 30: {"space": None}}}},
            subnets={"apps": {"gateway_ip": None, "dns_servers": []}},
        )
    )
    apps = subnet(maas, "10.30.0.0/24")
    assert (apps["gateway_ip"], apps["dns_servers"], apps["space"]) == (None, [], "undefined")
    assert (apps["vlan"]["name"], vlan(maas, "dc", 0)["mtu"]) == ("apps", 1500)


def test_cost(region, maas):
    numbers = range(1, 11)
    pillar = tree(
        fabrics={f"f{half}": {"vlans": {n: {} for n in numbers if n % 2 == half}} for half in (0, 1)},
        subnets={
            f"net{n}": {
                "cidr": f"10.{n}.0.0/24",
                "fabric": f"f{n % 2}",
                "vlan": n,
                "ipranges": {"r": {"type": "reserved", "start": f"10.{n}.0.10", "end": f"10.{n}.0.20"}},
            }
            for n in numbers
        },
    )
    region.converge(pillar)
    assert (len(maas.tap.requests), len(maas.tap.writes)) == (35, 32)
    region.unchanged(pillar)
    assert len(maas.tap.requests) == 3


def test_dhcp_follows_its_range_in_one_run(region, maas):
    region.converge(dhcp(dhcp=True, primary_rack="rack1"))
    assert [write.method for write in maas.tap.writes] == ["POST", "PUT"]
    assert [vlan(maas, 0, 0)[key] for key in ("dhcp_on", "primary_rack")] == [True, "rack01"]


def test_dhcp_alone_fails_where_the_rack_has_no_interface(region, maas):
    pillar = site()
    pillar["region"]["fabrics"]["dc"]["vlans"][30] |= {"dhcp": True, "primary_rack": "rack1"}
    preview, applied = region.plan(pillar), region.apply(pillar)
    assert (preview["errors"], preview["changes"]) == (applied["errors"], applied["changes"])
    [(path, message)] = region.errors(applied).items()
    assert path == "maas:region:fabrics:dc:vlans:30"
    assert "rack1 has no interface on this VLAN" in message
    assert subnet(maas, "10.30.0.0/24")["vlan"]["vid"] == 30


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"dhcp": True, "primary_rack": "rack1"}, "needs a dynamic range"),
        ({"dhcp": True}, "needs a `primary_rack`"),
        ({"primary_rack": "rack9"}, "no rack controller `rack9`; MAAS has rack1"),
        ({"primary_rack": "rack1", "secondary_rack": "rack01"}, "cannot be both"),
        ({"relay_vlan": 0}, "to itself"),
        ({"space": "nowhere"}, "no space `nowhere`"),
        ({"absent": True}, "untagged"),
    ],
)
def test_a_preview_shows_what_maas_would_refuse_of_a_vlan(region, keys, reason):
    assert reason in region.refused(dhcp({}, **keys))["maas:region:fabrics:fabric-0:vlans:0"]


def test_the_untagged_vlan_of_the_first_fabric_is_updated(region, maas):
    maas.post("spaces/", name="internal")
    report = region.converge(
        tree(fabrics={"fabric-0": {"vlans": {0: {"space": "internal", "name": "boot"}}}})
    )
    assert [write.method for write in maas.tap.writes] == ["PUT"]
    assert vlan(maas, 0, 0)["space"] == "internal"
    assert "ignores it for VID 0" in report["warnings"][0]["comment"]


RACKS = [(None, None), ("rack01", None), ("rack02", None), ("rack01", "rack02"), ("rack02", "rack01")]


@pytest.mark.parametrize("before", RACKS)
def test_any_racks_become_any_others(region, maas, before):
    maas.second_rack()
    for after in RACKS:
        for primary, secondary in (before, after):
            region.converge(dhcp(dhcp=bool(primary), primary_rack=primary, secondary_rack=secondary))
        held = vlan(maas, 0, 0)
        assert (held["primary_rack"], held["secondary_rack"], held["dhcp_on"]) == (*after, bool(after[0]))


def test_a_relay_to_a_new_vlan_takes_the_place_of_dhcp_and_back(region, maas):
    region.converge(dhcp(dhcp=True, primary_rack="rack1"))
    relayed = dhcp(dhcp=False, relay_vlan={"fabric": "core", "vlan": 7})
    relayed["region"]["fabrics"]["core"] = {"vlans": {7: {}, 8: {"relay_vlan": 0}}}
    region.converge(relayed)
    assert vlan(maas, 0, 0)["relay_vlan"]["id"] == vlan(maas, "core", 7)["id"]
    assert vlan(maas, "core", 8)["relay_vlan"]["id"] == vlan(maas, "core", 0)["id"]
    report = region.converge(dhcp(dhcp=True))
    assert report["changes"][0]["new"] == {"dhcp": True, "relay_vlan": None}


def test_a_discovered_fabric_is_renamed_for_its_subnet(region, maas):
    report = region.converge(tree(fabrics={"pxe": {}}, subnets={PXE: {"fabric": "pxe"}}))
    assert [(c["old"], c["new"]) for c in report["changes"]] == [({"name": "fabric-0"}, {"name": "pxe"})]
    assert [f["name"] for f in maas.get("fabrics/")] == ["pxe"]


@pytest.mark.parametrize("rival", ["other", "fabric-0"])
def test_a_contested_fabric_keeps_its_name_and_the_subnet_moves(region, maas, rival):
    maas.post("subnets/", cidr="10.21.0.0/24")
    subnets = {PXE: {"fabric": "pxe"}, "10.21.0.0/24": {"fabric": rival}}
    region.converge(tree(fabrics={"pxe": {}, rival: {}}, subnets=subnets))
    assert maas.get("fabrics/0/")["name"] == "fabric-0"
    assert [subnet(maas, cidr)["vlan"]["fabric"] for cidr in subnets] == ["pxe", rival]


def test_an_id_renames(region, maas):
    region.converge(site())
    pillar = tree(spaces={"inside": {"id": 1}}, fabrics={"dc": {"vlans": {30: {"space": "inside"}}}})
    assert len(region.converge(pillar)["changes"]) == 1
    assert vlan(maas, "dc", 30)["space"] == "inside"


def test_a_name_that_two_subnets_have_is_refused_with_their_ids(region, maas):
    ids = [maas.post("subnets/", cidr=f"10.{n}.0.0/24", name="twin")["id"] for n in (1, 2)]
    errors = region.refused(tree(prune=["subnets"], subnets={"twin": {"absent": True}, PXE: {}}))
    assert f"ids {ids[0]}, {ids[1]}" in errors["maas:region:subnets:twin"]


def test_neighbouring_ranges_are_resized_in_a_working_order(region, maas):
    def ranges(border):
        low = {"type": "reserved", "start": "10.20.0.10", "end": f"10.20.0.{border}"}
        return dhcp(
            {"low": low, "high": {"type": "dynamic", "start": f"10.20.0.{border + 1}", "end": "10.20.0.99"}}
        )

    for border in (50, 70, 30):
        region.converge(ranges(border))
    assert bounds(maas) == [("10.20.0.10", "10.20.0.30"), ("10.20.0.31", "10.20.0.99")]
    assert [r["id"] for r in maas.get("ipranges/")] in ([1, 2], [2, 1])


def test_an_undeclared_range_in_the_way_goes_only_by_prune(region, maas):
    maas.post("ipranges/", type="reserved", start_ip="10.20.0.90", end_ip="10.20.0.110")
    pillar = dhcp()
    assert "overlaps the reserved range 10.20.0.90" in "".join(region.refused(pillar).values())
    pillar["region"]["subnets"][PXE]["prune"] = True
    region.converge(pillar)
    assert bounds(maas) == [("10.20.0.100", "10.20.0.150")]


def test_undeclared_objects_are_named_and_pruned_within_a_limit(region, maas):
    for name in "abcd":
        maas.post("spaces/", name=name)
    assert len(region.unchanged(tree(spaces={"a": {}}))["undeclared"]) == 3
    pruning = tree(prune=["spaces"], spaces={"a": {}})
    assert "would delete 3 of 4" in region.refused(pruning)["maas:region:spaces"]
    assert "left alone" in region.unchanged(tree(prune=["spaces"], spaces=None))["warnings"][0]["comment"]
    region.unchanged(pruning, only="maas:region:spaces")
    region.converge(pruning | {"max_remove": "75%"})
    assert [s["name"] for s in maas.get("spaces/") if s["id"] > 0] == ["a"]


def test_a_fabric_or_subnet_in_use_is_not_deleted(region, maas):
    region.converge(site())
    region.converge(dhcp(dhcp=True, primary_rack="rack1"))
    errors = region.refused(tree(fabrics={"dc": {"absent": True}}, subnets={PXE: {"absent": True}}))
    assert "10.30.0.0/24" in errors["maas:region:fabrics:dc"]
    assert "serves DHCP" in errors[f"maas:region:subnets:{PXE}"]
    second = {
        "10.21.0.0/24": {"ipranges": {"a": {"type": "dynamic", "start": "10.21.0.5", "end": "10.21.0.9"}}}
    }
    region.converge(tree(subnets=second))
    off = {"fabric-0": {"vlans": {0: {"dhcp": False}}}}
    region.converge(tree(fabrics=off, subnets={"10.21.0.0/24": {"absent": True}}))
    assert [s["cidr"] for s in maas.get("subnets/") if s["vlan"]["fabric_id"] == 0] == [PXE]


def test_a_failure_stops_only_what_depends_on_it(region, maas):
    maas.tap.inject(tap.answer(Reply(400, b"no")), lambda r: r.is_write and r.path.endswith("/vlans/"))
    report = region.apply(site())
    skipped = "not attempted, because maas:region:fabrics:dc:vlans:30 failed"
    assert region.errors(report) == {
        "maas:region:fabrics:dc:vlans:30": "POST /MAAS/api/2.0/fabrics/1/vlans/ answered 400: no",
        "maas:region:subnets:apps": skipped,
        "maas:region:subnets:apps:ipranges:switches": skipped,
    }
    assert len(report["changes"]) == 4
    assert subnet(maas, "2001:db8::/64")["name"] == "native"


@pytest.mark.parametrize("fault", [tap.lose_reply, tap.hang_up, tap.answer(Reply(500), after_write=True)])
@pytest.mark.parametrize("skip", range(7))
def test_a_write_without_a_reply_is_made_once(region, maas, simulated_clock, fault, skip):
    preview = region.plan(site())
    maas.tap.inject(fault, lambda request: request.is_write, skip=skip)
    applied = region.apply(site())
    assert (applied["errors"], applied["changes"]) == ([], preview["changes"])
    assert len(maas.tap.writes) == 7 + (fault is tap.hang_up)
    region.unchanged(site())


def test_only_plans_one_part_and_reads_no_more(region, maas):
    region.converge(site(), only="maas:region:spaces:*")
    assert {request.path.split("/")[4] for request in maas.tap.requests} == {"spaces"}
    assert "`only` leaves it out" in "".join(region.refused(site(), only="*:apps").values())
    with pytest.raises(CommandExecutionError, match="matches nothing with subnets:apps"):
        region.plan(site(), only="subnets:apps")


def test_only_leaves_out_the_children_of_what_it_leaves_out(region, maas):
    maas.post("fabrics/", name="dc")
    errors = region.refused(site(), only="maas:region:subnets:apps")
    assert "`only` leaves it out" in errors["maas:region:subnets:apps"]


def test_only_says_which_paths_to_add_and_they_are_enough(region):
    only = ["maas:region:subnets:apps"]
    while errors := region.plan(site(), only=only)["errors"]:
        (path,) = re.findall("add `(.*)` to `only`", errors[0]["comment"])
        assert path not in only
        only.append(path)
    assert "maas:region:fabrics:dc" in only


def test_an_export_changes_nothing_here_and_builds_the_same_elsewhere(region, runs, make_maas):
    region.converge(site())
    region.converge(dhcp(dhcp=True, primary_rack="rack1"))
    kinds = "spaces,fabrics,subnets"
    exported = region.call("export", kind=kinds)
    assert exported["maas"]["region"]["fabrics"]["dc"] == {
        "vlans": {"0": {"mtu": 9000}, "30": {"name": "apps", "space": "internal"}}
    }
    region.unchanged(exported["maas"])
    other = runs("maasng", "maas", make_maas())
    other.converge(exported["maas"])
    assert other.call("export", kind=kinds) == exported


ONE_BY_ONE = [
    ("space", "internal", {"description": "Inside"}, {}),
    ("fabric", "dc", {"class_type": "10g"}, {}),
    ("vlan", "apps", {"space": "internal"}, {"fabric": "dc", "vid": 30}),
    ("subnet", "apps", {"fabric": "dc", "vlan": 30}, {"cidr": "10.30.0.0/24"}),
    ("iprange", "low", {"type": "reserved"}, {"start": "10.30.0.5", "end": "10.30.0.9"}),
]


def test_single_resource_states(region, maas):
    before = [maas.get(path) for path in ("spaces/", "fabrics/", "subnets/", "ipranges/")]
    steps = [(f"{kind}_present", name, keys | identity) for kind, name, keys, identity in ONE_BY_ONE]
    steps += [(f"{kind}_absent", name, identity) for kind, name, _, identity in reversed(ONE_BY_ONE)]
    for function, name, keys in steps:
        preview = region.state(function, name, test=True, **keys)
        assert (preview["result"], maas.tap.writes) == (None, [])
        applied = region.state(function, name, **keys)
        assert (applied["result"], applied["changes"], len(maas.tap.writes)) == (True, preview["changes"], 1)
        again = region.state(function, name, **keys)
        assert (again["result"], again["changes"], maas.tap.writes) == (True, {}, [])
    assert [maas.get(path) for path in ("spaces/", "fabrics/", "subnets/", "ipranges/")] == before
    for function, name, keys in steps[5:]:
        assert region.state(function, name, **keys)["result"] is True


def test_a_state_whose_parent_an_earlier_state_may_create(region):
    keys = {"fabric": "dc", "vid": 30, "mtu": 9000}
    preview = region.state("vlan_present", "apps", test=True, **keys)
    assert preview["result"] is None
    assert preview["changes"]["mtu"] == {"old": "(known after the run)", "new": 9000}
    assert "no fabric `dc`" in preview["comment"]
    assert region.state("vlan_present", "apps", **keys)["result"] is False


def test_execution_functions(region, maas):
    assert region.call("create_space", "internal", test=True)["changes"][0]["action"] == "create"
    assert maas.tap.writes == []
    region.call("create_space", "internal")
    assert "exists already" in region.call("create_space", "internal")["errors"][0]["comment"]
    assert region.call("update_space", "other", description="x")["result"] is False
    region.call("update_space", "internal", description="Inside")
    assert region.call("get_space", "internal")["description"] == "Inside"
    assert [space["name"] for space in region.call("list_spaces")] == ["internal"]

    region.call("update_fabric", "fabric-0", class_type="10g")
    assert region.call("get_fabric", 0)["class_type"] == region.call("list_fabrics")[0]["class_type"] == "10g"
    region.call("create_vlan", 30, fabric="fabric-0", name="apps")
    region.call("update_vlan", 30, fabric="fabric-0", mtu="9000")
    assert region.call("get_vlan", 30, fabric="fabric-0")["mtu"] == 9000
    region.call("update_subnet", PXE, vlan=30, name="boot")
    assert (subnet(maas, PXE)["vlan"]["name"], subnet(maas, PXE)["name"]) == ("apps", "boot")
    maas.post("ipranges/", type="reserved", start_ip="10.20.0.5", end_ip="10.20.0.9")
    region.call("update_iprange", "10.20.0.5", end="10.20.0.19")
    assert region.call("get_iprange", "10.20.0.5")["end_ip"] == "10.20.0.19"

    region.call("delete_iprange", "10.20.0.5")
    assert bounds(maas) == []
    region.call("create_subnet", "10.9.0.0/24", name="spare")
    region.call("delete_subnet", "spare")
    region.call("delete_vlan", 30, fabric="fabric-0")
    region.call("delete_space", "internal")
    assert (len(maas.get("subnets/")), len(maas.get("fabrics/0/vlans/"))) == (1, 1)
    with pytest.raises(CommandExecutionError, match="there is no space `internal`"):
        region.call("get_space", "internal")
    maas.post("fabrics/", name="dc")
    region.call("delete_fabric", "dc")
    assert len(maas.get("fabrics/")) == 1


def test_a_text_from_a_yaml_block_is_written_once(region):
    ranges = {"pool": POOL["pool"] | {"comment": "Leases\n"}}
    subnets = {PXE: {"description": "Boot\n", "ipranges": ranges}}
    assert (
        len(region.converge(tree(spaces={"a": {"description": "Inside\n"}}, subnets=subnets))["changes"]) == 3
    )


def test_a_space_may_be_given_by_its_id(region, maas):
    region.converge(dhcp({}, space=maas.post("spaces/", name="inside")["id"]))
    assert vlan(maas, 0, 0)["space"] == "inside"


def test_a_cidr_as_the_key_is_checked_without_a_server(region):
    def errors(subnets):
        return str(region.errors(region.call("validate", tree(subnets=subnets))))

    assert "declared twice" in errors({PXE: None, "pxe": {"cidr": PXE}})
    assert f"outside {PXE}" in errors({PXE: {"gateway_ip": "10.21.0.1"}})


def test_a_preview_shows_that_two_new_subnets_overlap(region):
    declared = tree(subnets={"10.40.1.0/24": {}, "10.40.0.0/16": {}})
    preview, applied = region.plan(declared), region.apply(declared)
    assert (preview["changes"], preview["errors"]) == (applied["changes"], applied["errors"])
    assert "10.40.1.0/24 overlaps 10.40.0.0/16" in preview["errors"][0]["comment"]


@pytest.mark.parametrize("others", [[], ["app*"]])
def test_an_export_warns_of_each_name_that_matches_nothing(region, maas, caplog, others):
    maas.post("subnets/", name="apps", cidr="172.22.8.0/23")
    exported = region.call("export", kind="subnets", name=["172.22.8.0/23", *others])
    assert list(exported["maas"]["region"]["subnets"]) == ["apps"] if others else exported == {"maas": {}}
    assert caplog.text.count("matches nothing") == 1
    assert "`name=172.22.8.0/23` matches nothing" in caplog.text


def test_an_export_warns_of_fabrics_that_only_maas_can_make(region, maas, caplog):
    maas.post("subnets/", cidr="10.9.0.0/24", fabric=maas.post("fabrics/")["id"])
    region.call("export", kind="fabrics")
    assert "names like fabric-1" in caplog.text
