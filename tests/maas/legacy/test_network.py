import json

import pytest
import yaml
from salt.exceptions import CommandExecutionError

PXE = "10.20.0.0/24"  # the simulator's own subnet, on the rack's VLAN in fabric-0


@pytest.fixture
def old(region, maas):
    """Calls a function against a region that has the fabric `dc`, its VLAN 30, a subnet and a range."""
    fabric = maas.post("fabrics/", name="dc", class_type="10g")
    vlan = maas.post(f"fabrics/{fabric['id']}/vlans/", vid=30, name="apps", mtu=9000)
    maas.post("subnets/", cidr="10.30.0.0/24", name="apps", vlan=vlan["id"], gateway_ip="10.30.0.1")
    maas.post("ipranges/", type="reserved", start_ip="10.30.0.240", end_ip="10.30.0.250")
    return region.call


def place(maas, name):
    vlan = maas.get(f"subnets/{name}/")["vlan"]
    return vlan["fabric"], vlan["vid"]


def fits(value, shape):
    """Whether `value` has a recorded shape. A field that was null or empty then may hold anything."""
    if isinstance(shape, str):
        return shape in ("null", "object", type(value).__name__) or value is None
    if isinstance(shape, list):
        return isinstance(value, list) and all(fits(item, part) for item in value for part in shape)
    if (first := next(iter(shape))).startswith("<"):
        return bool(value) and all(fits(item, shape[first]) for item in value.values())
    return value is None or (value.keys() == shape.keys() and all(fits(value[k], shape[k]) for k in shape))


def test_results_have_the_recorded_shapes(old, shared_data):
    usual, other = (
        json.loads((shared_data / f"maasng-returns{name}.json").read_text()) for name in ("", "-other-cases")
    )
    calls = [
        ("create_fabric", None, "annex"),
        ("create_fabric", "refused", "annex"),
        ("create_fabric", "update", "annex", "Annex", None, True),
        ("create_vlan_in_fabric", None, "storage", "dc", 40, "Storage", None),
        ("create_vlan_in_fabric", "create", "storage", "dc", 40, "Storage", None),
        ("create_subnet", None, "10.40.0.0/24", "storage", "dc", "10.40.0.1", 40),
        ("create_subnet", "refused", "10.40.0.0/25"),
        ("create_iprange", None, "dynamic", "10.40.0.10", "10.40.0.20", "storage", "leases"),
        ("create_iprange", "refused", "reserved", "10.40.0.15", "10.40.0.30"),
        ("check_fabric_guess_with_cidr", None, "dc", []),
        ("check_fabric_guess_with_cidr", "missing", "nowhere", ["10.99.0.0/24"]),
        ("reserve_ipaddress", None, "printer", "apps"),
        ("list_vlans", None, "dc"),
        *(
            (f"list_{kind}", None)
            for kind in ("fabric", "subnets", "ipranges", "dnsresources", "ipaddresses")
        ),
        ("release_ipaddress", None, "10.30.0.251"),
    ]
    for function, known in {"fabricid": "dc", "subnet": "apps", "subnetid": "apps"}.items():
        calls += [(f"get_{function}", None, known), (f"get_{function}", "missing", "nowhere")]
    for function in ("get_startip", "get_iprangeid"):
        calls += [(function, None, "10.40.0.10"), (function, "missing", "10.40.0.11")]
    for function, case, *arguments in calls:
        result = old(function, *arguments)
        assert result is not None
        assert fits(result, other[function][case] if case else usual[function]), (function, case, result)


def test_checks_say_what_exists(old, maas):
    assert [old("check_fabric", name) for name in ("dc", "d")] == ["update", "not_exist"]
    assert [old("check_vlan_in_fabric", "dc", vid) for vid in (30, "30", 3)] == [
        "update",
        "update",
        "not_exist",
    ]
    assert old("check_vlan_in_fabric", "nowhere", 0) == "not_exist"
    assert [old("check_subnet", cidr, "x", "", "") for cidr in (PXE, "10.9.0.0/24")] == [
        "update",
        "not_exist",
    ]
    assert old("check_fabric_guess_with_cidr", "dc", ["10.9.0.0/24", PXE]) == {"update": 0}
    assert old("check_fabric_guess_with_cidr", "dc", "10.9.0.0/24") == {
        "update": maas.get("fabrics/dc/")["id"]
    }
    assert (old("get_fabricid", "fabric-0"), list(old("list_vlans", "dc"))) == (0, [0, 30])
    with pytest.raises(CommandExecutionError, match="no fabric `nowhere`"):
        old("list_vlans", "nowhere")


def test_subnets_that_share_a_name_are_all_listed(old, maas):
    maas.post("subnets/", cidr="10.31.0.0/24", name="apps")
    assert set(old("list_subnets")) == {f"subnet-{PXE}", "10.30.0.0/24", "10.31.0.0/24"}
    with pytest.raises(CommandExecutionError, match="fits several"):
        old("get_subnet", "apps")


def test_a_fabric_s_messages_are_the_right_way_round_and_its_class_stays(old, maas):
    assert old("create_fabric", "annex")["changes"] == "Fabric annex created"
    renamed = old("create_fabric", "main", "Main", old("get_fabricid", "dc"), True)
    assert (renamed["new"], maas.get("fabrics/main/")["class_type"]) == ("Fabric main updated", "10g")


def test_a_subnet_goes_on_its_vlan_and_moves(old, maas):
    old("create_subnet", "10.31.0.0/24", "more", "dc", "", "30")
    assert place(maas, "more") == ("dc", 30)
    old("create_subnet", "10.31.0.0/24", "most", 0, None, 0, True, old("get_subnetid", "more"))
    assert place(maas, "most") == ("fabric-0", 0)


def test_a_vlan_needs_no_rack_and_old_defaults_change_nothing(old, maas):
    assert old("create_vlan_in_fabric", "new", "dc", "40", "", "rack1") == {"new": "VLAN 40 created"}
    old("create_vlan_in_fabric", "renamed", "dc", 30, None, None, update=True)
    vlans = [(vlan["name"], vlan["mtu"], vlan["primary_rack"]) for vlan in maas.get("fabrics/dc/")["vlans"]]
    assert vlans[1:] == [("renamed", 9000, None), ("new", 1500, None)]


def test_a_range_is_safe_to_repeat_and_never_resizes_another(old, maas):
    assert "no change" in old("create_iprange", "reserved", "10.30.0.240", "10.30.0.250")["new"]
    assert old("create_iprange", "reserved", "10.30.0.245", "10.30.0.254")["result"] is False
    assert "no subnet `app`" in old("create_iprange", "reserved", "10.30.0.5", "10.30.0.6", "app")["error"][0]
    assert [iprange["end_ip"] for iprange in maas.get("ipranges/")] == ["10.30.0.250"]


@pytest.mark.parametrize(
    "call",
    [
        ("create_fabric", "annex"),
        ("create_vlan_in_fabric", "new", "dc", 40, "", ""),
        ("create_subnet", "10.40.0.0/24"),
        ("create_iprange", "reserved", "10.30.0.5", "10.30.0.6"),
    ],
)
def test_test_mode_writes_nothing(old, maas, call):
    assert "would be" in str(old(*call, test=True))
    assert maas.tap.writes == []


def test_the_old_states_build_a_boot_network_and_then_change_nothing(region, salt, maas):
    subnets = {"pxe": {"cidr": PXE, "fabric": "boot", "ipranges": {1: {"not": "this state's business"}}}}
    salt.pillar = {"maas": {"region": {"fabrics": {"boot": {"name": "pxe_1"}}, "subnets": subnets}}}
    vlan = {"name": "vlan 0", "fabric": "pxe_1", "vlan": "0", "primary_rack": "rack1", "mtu": None}
    bounds = {"type_range": "dynamic", "start_ip": "10.20.0.100", "end_ip": "10.20.0.150", "subnet": None}
    states = [
        ("fabric_present", {"name": "pxe_1", "description": "Boot"}),
        (
            "subnet_present",
            {"name": "pxe", "cidr": PXE, "fabric": "pxe_1", "gateway_ip": None, "vlan": None},
        ),
        ("iprange_present", {"name": "leases", **bounds}),
        ("vlan_present_in_fabric", vlan | {"dhcp_on": True}),
    ]
    for function, arguments in states:
        preview = region.state(function, test=True, **arguments)
        assert (preview["result"], maas.tap.writes) == (None, [])
        applied = region.state(function, **arguments)
        assert (applied["result"], applied["changes"]) == (True, preview["changes"])
    for function, arguments in [*states, ("vlan_present_in_fabric", vlan)]:
        again = region.state(function, **arguments)
        assert (again["result"], again["changes"], maas.tap.writes) == (True, {}, [])
    [fabric] = maas.get("fabrics/")
    assert (fabric["name"], fabric["vlans"][0]["dhcp_on"]) == ("pxe_1", True)


def test_fabric_present_leaves_a_fabric_that_another_claims(region, salt, maas):
    subnets = {"pxe": {"cidr": PXE, "fabric": "boot"}}
    salt.pillar = {"maas": {"region": {"fabrics": {"fabric-0": None}, "subnets": subnets}}}
    assert region.state("fabric_present", name="boot")["result"] is True
    assert sorted(fabric["name"] for fabric in maas.get("fabrics/")) == ["boot", "fabric-0"]


@pytest.mark.parametrize(
    ("kind", "created", "where", "changed"),
    [
        ("space", ["inside"], {}, {"description": "new"}),
        ("fabric", ["annex"], {}, {"class_type": "new"}),
        ("vlan", [40], {"fabric": "dc"}, {"mtu": 1400}),
        ("subnet", ["10.40.0.0/24"], {}, {"description": "new"}),
        ("iprange", ["reserved", "10.30.0.5", "10.30.0.6"], {}, {"comment": "new"}),
    ],
)
def test_old_and_new_names_together_cover_each_kind(old, kind, created, where, changed):
    key, before = created[len(created) // 2], len(old(f"list_{kind}s", **where))
    old(f"create_{kind}", *created, **where)
    old(f"update_{kind}", key, **where, **changed)
    assert old(f"get_{kind}", key, **where).items() >= changed.items()
    assert len(old(f"list_{kind}s", **where)) == before + 1
    old(f"delete_{kind}", key, **where)
    assert len(old(f"list_{kind}s", **where)) == before


def test_old_keys_are_honoured_or_warned_of(region, maas):
    fabrics = {
        "one": {"name": "dc", "class_type": "1g", "vlan": 5, "vlans": {30: {"name": "apps", "mtu": 1400}}},
        "two": {"name": "dc", "class_type": "10g", "vlans": {30: {"mtu": 9000, "primary_rack": "rack1"}}},
    }
    iprange = {"start": "10.30.0.5", "end": "10.30.0.9"}
    subnet = {"cidr": "10.30.0.0/24", "fabric": "dc", "vlan": {"vid": 30}, "vlans": {}, "iprange": iprange}
    report = region.converge({"region": {"fabrics": fabrics, "subnets": {"apps": subnet}}})
    warned = [warning["path"].removeprefix("maas:region:") for warning in report["warnings"]]
    assert warned == ["fabrics", "fabrics:two:vlan", "subnets:apps:vlans", "subnets:apps:vlan"]
    assert "without DHCP it needs none" in report["drift"][0]["comment"]
    fabric = maas.get("fabrics/dc/")
    assert (fabric["class_type"], fabric["vlans"][1]["name"], fabric["vlans"][1]["mtu"]) == (
        "10g",
        "apps",
        9000,
    )
    assert (place(maas, "apps"), maas.get("ipranges/")[0]["type"]) == (("dc", 0), "dynamic")
    fabrics["one"]["absent"] = True
    assert "only one says `absent`" in region.refused({"region": {"fabrics": fabrics}})["maas:region"]


def network_of(shared_data, name):
    declared = yaml.safe_load((shared_data / "legacy-pillars" / f"{name}.yaml").read_text())["maas"]["region"]
    return {"region": {key: declared[key] for key in ("fabrics", "subnets") if key in declared}}


@pytest.mark.parametrize(
    ("name", "fabric", "dhcp", "warned"),
    [("opnfv-2017", "fabric-0", False, "vlans"), ("opnfv-2020", "pxe_admin", True, "0")],
)
def test_the_networks_of_opnfv_converge(region, maas, shared_data, name, fabric, dhcp, warned):
    maas.rename_rack("mas01")
    maas.post("subnets/", cidr="192.0.2.0/24")
    report = region.converge(network_of(shared_data, name))
    assert [warning["path"].rpartition(":")[2] for warning in report["warnings"]] == [warned]
    [iprange] = maas.get("ipranges/")
    vlan = iprange["subnet"]["vlan"]
    assert (iprange["type"], vlan["fabric"], vlan["dhcp_on"]) == ("dynamic", fabric, dhcp)


def test_each_mistake_in_the_old_readme_s_networks_fails_by_name(region, maas, shared_data):
    maas.rename_rack("cfg01")
    report = region.apply(network_of(shared_data, "formula-readme"))
    errors = region.errors(report)
    assert "no VLAN `150`" in errors["maas:region:subnets:subnet1"]
    assert "needs a dynamic range" in errors["maas:region:fabrics:deploy_network:vlans:0"]
    assert "merged" in report["warnings"][0]["comment"]
    assert sorted(fabric["name"] for fabric in maas.get("fabrics/")) == ["deploy_network", "fabric-0", "tf2"]
    assert [w.form["description"] for w in maas.tap.writes if w.form.get("name") == ["tf2"]] == [
        ["Second entry with the same name"]
    ]
