"""Changing and deleting networks that nodes are on."""

import pytest

from sandbox import tap
from sandbox.server import Reply

AT = "maas:region:"
APPS, PXE = "10.30.0.0/24", "10.20.0.0/24"
GONE = {"absent": True}
TAGGED = {"eth1.30": {"type": "vlan", "parent": "eth1", "vlan": 30, "ip": "10.30.0.11"}}
NO_VLAN = {"fabric-0": {"vlans": {30: GONE}}}
MACS = [f"00:00:5e:00:53:0{number}" for number in range(1, 5)]


def tree(prune=(), interfaces=None, **region):
    machines = {} if interfaces is None else {"machines": {"web01": {"interfaces": interfaces}}}
    return {"region": region | machines, "prune": list(prune)}


@pytest.fixture(autouse=True)
def web01(maas, simulated_clock):
    return maas.seed_machine("web01", macs=MACS, disks=[("sda", 10**11)])


@pytest.fixture
def apps(region, maas):
    region.converge(tree(fabrics={"fabric-0": {"vlans": {30: {}, 40: {}}}}, subnets={APPS: {"vlan": 30}}))
    return maas.get(f"subnets/{APPS}/")["id"]


@pytest.fixture
def deploy(maas, web01):
    maas.durations["deploy"] = 0
    return lambda: maas.post(f"machines/{web01}/", op="deploy")


def nics(maas):
    return {nic["name"]: nic for nic in maas.get("machines/", hostname="web01")[0]["interface_set"]}


def fabrics(maas):
    return {fabric["name"]: [vlan["vid"] for vlan in fabric["vlans"]] for fabric in maas.get("fabrics/")}


def cidrs(maas):
    return sorted(subnet["cidr"] for subnet in maas.get("subnets/"))


def warnings(report):
    return "\n".join(note["comment"] for note in report["warnings"])


def spare_fabric(maas, machine, nic):
    """As commissioning makes one."""
    maas.put(f"nodes/{machine}/interfaces/{nic}/", vlan=maas.post("fabrics/")["vlans"][0]["id"])


@pytest.mark.parametrize("interfaces", [TAGGED, {"eth1": {"ip": "10.30.0.11"}}])
@pytest.mark.parametrize("declared", [NO_VLAN, {"fabric-0": {"prune": True, "vlans": {40: {}}}}])
def test_a_vlan_that_a_deployed_machine_is_on_stays(region, maas, apps, deploy, interfaces, declared):
    region.converge(tree(interfaces=interfaces))
    deploy()
    maas.put(f"subnets/{apps}/", vlan=maas.get("fabrics/0/vlans/40/")["id"])
    errors = region.refused(tree(fabrics=declared))
    assert f"{next(iter(interfaces))} of web01 (Deploy" in errors[f"{AT}fabrics:fabric-0:vlans:30"]


def test_a_vlan_stays_for_a_machine_on_hold_or_about_to_be_deployed(region, maas, apps, web01):
    region.converge(tree(interfaces=TAGGED))
    report = region.plan(tree(fabrics=NO_VLAN, machines={"web01": {"status": "deployed"}}))
    assert "which this run deploys" in region.errors(report)[f"{AT}fabrics:fabric-0:vlans:30"]
    maas.post("tags/", name="salt-hold")
    maas.post("tags/salt-hold/", op="update_nodes", add=web01)
    assert "web01 (on hold)" in "".join(region.refused(tree(fabrics=NO_VLAN)).values())


def test_deleting_a_vlan_names_all_that_it_reaches(region, maas, apps):
    relay = {"fabric-0": {"vlans": {40: {"relay_vlan": 30}}}}
    region.converge(tree(fabrics=relay, interfaces=TAGGED | {"eth2": {"subnet": APPS}}))
    said = warnings(region.converge(tree(fabrics=NO_VLAN)))
    assert "deletes the interfaces eth1.30 of web01" in said
    assert "moves the interfaces eth2 of web01" in said
    assert "fabric-0:40 relay DHCP to it" in said
    assert ("eth1.30" in nics(maas), nics(maas)["eth2"]["vlan"]["vid"]) == (False, 0)


def test_a_vlan_and_its_subnet_go_after_the_interface_that_was_on_them(region, maas, apps):
    region.converge(tree(interfaces=TAGGED))
    report = region.converge(tree(fabrics=NO_VLAN, subnets={APPS: GONE}, interfaces={"eth1.30": GONE}))
    assert [write.path.split("/")[4] for write in maas.tap.writes] == ["nodes", "subnets", "fabrics"]
    assert warnings(report) == ""


def test_a_subnet_stays_while_a_node_holds_one_of_its_addresses(region, maas, apps):
    region.converge(tree(interfaces={"eth1": {"ip": "10.30.0.11"}}))
    errors = region.refused(tree(subnets={APPS: GONE, PXE: GONE}))
    assert "in use by eth1 of web01 (10.30.0.11)" in errors[f"{AT}subnets:{APPS}"]
    assert "of rack1 (10.20.0.2, a controller)" in errors[f"{AT}subnets:{PXE}"]
    region.converge(tree(subnets={APPS: GONE}, interfaces={"eth1": {"links": []}}))
    assert cidrs(maas) == [PXE]


def test_a_subnet_goes_after_the_machine_that_held_its_address(region, maas, apps):
    region.converge(tree(interfaces={"eth1": {"ip": "10.30.0.11"}}))
    region.converge(tree(subnets={APPS: GONE}, machines={"web01": GONE}))
    assert cidrs(maas) == [PXE]


def test_a_deployed_machine_keeps_its_subnet_whatever_its_entry_says(region, apps, deploy):
    region.converge(tree(interfaces={"eth1": {"mode": "dhcp", "subnet": APPS}}))
    deploy()
    errors = region.refused(tree(subnets={APPS: GONE}, interfaces={"eth1": {"links": []}}))
    assert "would drop the links of eth1 of web01" in errors[f"{AT}subnets:{APPS}"]


def test_deleting_a_subnet_names_all_that_goes_with_it(region, maas, apps):
    region.converge(tree(interfaces={"eth1": {"subnet": APPS}}))
    maas.post("ipaddresses/", op="reserve", ip="10.30.0.7", hostname="vip.maas")
    maas.post("ipranges/", type="reserved", start_ip="10.30.0.20", end_ip="10.30.0.29")
    maas.post("reservedips/", ip="10.30.0.8", mac_address="00:00:5e:00:53:f0")
    maas.post("static-routes/", source=1, destination=apps, gateway_ip="10.20.0.1")
    maas.post("dhcp-snippets/", name="options", value="a;", subnet=apps)
    said = warnings(region.converge(tree(subnets={APPS: GONE})))
    names = (
        "eth1 of web01",
        "10.30.0.7 (the DNS name vip.maas)",
        "10.30.0.20 to",
        "10.30.0.8",
        "via",
        "options",
    )
    assert [name for name in names if name not in said] == []


@pytest.mark.parametrize("new", ["10.40.0.0/24", "10.30.0.0/23"], ids=["elsewhere", "in its place"])
def test_a_link_moves_to_the_subnet_that_replaces_its_own(region, maas, apps, new):
    region.converge(tree(interfaces={"eth1": {"subnet": APPS}}))
    region.converge(tree(subnets={APPS: GONE, new: {"vlan": 30}}, interfaces={"eth1": {"subnet": new}}))
    assert [(link["mode"], link["subnet"]["cidr"]) for link in nics(maas)["eth1"]["links"]] == [("auto", new)]


def test_a_subnet_with_addresses_is_widened_by_its_id_and_not_replaced(region, maas, apps):
    interfaces, wider = {"eth1": {"ip": "10.30.0.11"}}, "10.30.0.0/23"
    region.converge(tree(interfaces=interfaces))
    errors = region.refused(tree(subnets={APPS: GONE, wider: {"vlan": 30}}, interfaces=interfaces))
    assert "give its `id`" in errors[f"{AT}subnets:{APPS}"]
    region.converge(tree(subnets={wider: {"id": apps}}, interfaces=interfaces))
    assert (cidrs(maas), len(maas.tap.writes)) == ([PXE, wider], 1)


def test_a_cidr_may_leave_out_an_idle_machines_address_only(region, maas, apps, deploy):
    region.converge(tree(interfaces={"eth1": {"ip": "10.30.0.200"}}))
    narrow = tree(subnets={"10.30.0.0/25": {"id": apps}})
    assert "leaves out the addresses of eth1 of web01 (10.30.0.200)" in warnings(region.plan(narrow))
    deploy()
    assert "eth1 of web01 (10.30.0.200, Deploy" in "".join(region.refused(narrow).values())
    region.converge(tree(subnets={"10.30.0.128/25": {"id": apps}}))


def test_a_cidr_that_maas_would_refuse_fails_in_the_preview(region, maas, apps):
    narrow = tree(subnets={"10.30.0.0/25": {"id": apps}})
    maas.post("reservedips/", ip="10.30.0.200", mac_address="00:00:5e:00:53:f0")
    assert "reserved IPs 10.30.0.200" in "".join(region.refused(narrow).values())
    maas.put(f"subnets/{apps}/", gateway_ip="10.30.0.254")
    assert "the gateway 10.30.0.254 is outside" in "".join(region.refused(narrow).values())


def test_moving_a_subnet_names_the_interfaces_that_stay_behind(region, maas, apps):
    follows = {"eth2": {"ip": "10.30.0.12"}}
    region.converge(tree(interfaces={"eth1": {"ip": "10.30.0.11"}} | follows))
    said = warnings(region.converge(tree(subnets={APPS: {"vlan": 40}}, interfaces=follows)))
    assert "the interfaces eth1 of web01 (10.30.0.11) keep their links" in said
    assert [nics(maas)[name]["vlan"]["vid"] for name in ("eth1", "eth2")] == [30, 40]


STORAGE = {"storage": {"class_type": "10g", "vlans": {0: {"mtu": 9000}, 40: {"name": "iscsi"}}}}


def test_a_declared_fabric_that_maas_deletes_is_put_back(region, maas):
    region.converge(tree(fabrics=STORAGE, interfaces={"eth1": {"fabric": "storage"}}))
    report = region.converge(tree(fabrics=STORAGE, interfaces={"eth1": {"fabric": "fabric-0"}}))
    assert [(c["action"], c["kind"]) for c in report["changes"]][1:3] == [
        ("delete", "fabric"),
        ("create", "fabric"),
    ]
    assert (fabrics(maas)["storage"], maas.get("fabrics/storage/")["id"]) == ([0, 40], 2)


@pytest.mark.parametrize(
    "keeper",
    [
        {"interfaces": {"eth1": {"fabric": "fabric-0"}, "eth2": {"fabric": "storage"}}},
        {"interfaces": {"eth1": {"fabric": "fabric-0"}}, "subnets": {APPS: {"fabric": "storage"}}},
    ],
)
def test_a_fabric_that_gains_an_interface_or_a_subnet_is_never_emptied(region, maas, keeper):
    region.converge(tree(fabrics=STORAGE, interfaces={"eth1": {"fabric": "storage"}}))
    region.converge(tree(fabrics=STORAGE, **keeper))
    assert maas.get("fabrics/storage/")["id"] == 1


def test_an_undeclared_fabric_that_maas_deletes_is_named(region, maas):
    region.converge(tree(fabrics=STORAGE, interfaces={"eth1": {"fabric": "storage"}}))
    said = warnings(region.converge(tree(interfaces={"eth1": {"fabric": "fabric-0"}})))
    assert "`storage` has no subnet, so MAAS deletes it and its VLANs 0, 40" in said
    assert [*fabrics(maas)] == ["fabric-0"]


def test_fabrics_are_pruned_after_the_bond_that_empties_them(region, maas, web01):
    for nic in "eth1", "eth2":
        spare_fabric(maas, web01, nic)
    pruning = {"prune": ["fabrics"], "fabrics": {"fabric-0": {}}}
    assert "interfaces eth1 of web01" in region.refused(tree(**pruning))[f"{AT}fabrics:fabric-1"]
    bond = {"bond0": {"type": "bond", "parents": ["eth1", "eth2"], "subnet": PXE}}
    report = region.converge(tree(**pruning, interfaces=bond))
    assert [c["path"] for c in report["changes"] if c["action"] == "delete"] == [
        f"{AT}fabrics:fabric-1",
        f"{AT}fabrics:fabric-2",
    ]
    assert [*fabrics(maas)] == ["fabric-0"]


def test_an_export_leaves_out_spare_fabrics_and_an_older_one_outlives_them(region, maas, web01):
    spare_fabric(maas, web01, "eth1")
    exported = region.call("export", kind="fabrics,subnets,machines")["maas"]
    assert "fabric-1" not in str(exported)
    assert region.unchanged(exported)["undeclared"] == []
    region.converge(tree(fabrics={"fabric-1": {}}, interfaces={"eth1": {"subnet": PXE}}))
    assert [*fabrics(maas)] == ["fabric-0"]
    for asking in {"fabrics": {"fabric-1": {"vlans": {30: {}}}}}, {"subnets": {APPS: {"fabric": "fabric-1"}}}:
        assert "fabric-1`" in "".join(region.refused(tree(**{"fabrics": {"fabric-1": {}}} | asking)).values())


def test_an_address_that_another_holds_fails_in_the_preview(region, maas, apps):
    other = maas.seed_machine("db01")
    maas.post(
        f"nodes/{other}/interfaces/eth0/", op="link_subnet", mode="static", subnet=1, ip_address="10.20.0.9"
    )
    wanted = tree(interfaces={"eth1": {"ip": "10.20.0.9"}})
    assert "10.20.0.9 is already in use by eth0 of db01" in "".join(region.refused(wanted).values())
    enlisted = {"pxe_interface_mac": "00:00:5e:00:53:77", "power_type": "manual"}
    new = tree(machines={"new": enlisted | {"interfaces": {"eth0": {"ip": "10.20.0.9"}}}})
    assert "in use by eth0 of db01" in "".join(region.refused(new).values())
    wanted["region"]["machines"]["db01"] = {"interfaces": {"eth0": {"ip": "10.20.0.10"}}}
    region.converge(wanted)
    assert nics(maas)["eth1"]["links"][0]["ip_address"] == "10.20.0.9"


@pytest.mark.parametrize(
    ("subnet", "start", "end", "reason"),
    [
        (PXE, "10.20.0.1", "10.20.0.9", "10.20.0.1 (the gateway), 10.20.0.2 (eth0 of rack1)"),
        ("2001:db8::/64", "2001:db8::1:0:0", "2001:db8::1:0:9", "at least 256 addresses"),
    ],
)
def test_a_dynamic_range_that_maas_would_refuse_fails_in_the_preview(region, subnet, start, end, reason):
    region.converge(tree(subnets={subnet: {}}))
    ranges = {"leases": {"type": "dynamic", "start": start, "end": end}}
    assert reason in "".join(region.refused(tree(subnets={subnet: {"ipranges": ranges}})).values())


def test_deleting_the_last_dynamic_range_or_a_space_warns_of_the_vlan(region):
    leases = {"type": "dynamic", "start": "10.20.0.100", "end": "10.20.0.150"}
    vlans = {"fabric-0": {"vlans": {0: {"dhcp": True, "primary_rack": "rack1", "space": "boot"}}}}
    region.converge(tree(spaces={"boot": {}}, fabrics=vlans, subnets={PXE: {"ipranges": {"a": leases}}}))
    said = warnings(
        region.converge(tree(spaces={"boot": GONE}, subnets={PXE: {"ipranges": {"a": leases | GONE}}}))
    )
    assert "leaves the VLANs fabric-0:0 without a space" in said
    assert "DHCP stays on for the VLAN fabric-0:0" in said


@pytest.mark.parametrize(
    "declared",
    [
        {"fabrics": {"data centre": {}}},
        {"fabrics": {"fabric-0": {"class_type": "2.5g"}}},
        {"fabrics": {"fabric-0": {"vlans": {30: {"name": "apps/old"}}}}},
        {"spaces": {"space-7": {}}},
        {"subnets": {APPS: {"name": "apps (old)"}}},
    ],
)
def test_a_name_that_maas_would_refuse_fails_in_the_preview(region, declared):
    assert "MAAS refuses the" in "".join(region.refused(tree(**declared)).values())


def test_a_class_type_that_maas_cannot_clear_is_drift(region):
    region.converge(tree(fabrics={"dc": {"class_type": "10g"}}))
    [drift] = region.unchanged(tree(fabrics={"dc": {"class_type": None}}))["drift"]
    assert (drift["old"], drift["new"]) == ({"class_type": "10g"}, {"class_type": None})


def test_nothing_is_deleted_when_the_nodes_cannot_be_listed(region, maas, apps):
    maas.tap.inject(tap.answer(Reply(500, b"no")), lambda r: r.path.endswith("/devices/"), times=9)
    assert f"{AT}fabrics:fabric-0:vlans:30" in region.refused(tree(fabrics=NO_VLAN))


@pytest.mark.parametrize(
    "declared",
    [
        tree(fabrics={"fabric-0": {"vlans": {40: GONE}}}),
        tree(interfaces={"eth1.30": GONE}),
        tree(machines={"web01": {"disk_layout": {"disk": {"sda": {"partition_schema": {}}}}}}),
    ],
)
def test_a_deletion_that_only_a_proxy_answered_is_not_reported(region, maas, apps, declared):
    region.converge(tree(interfaces=TAGGED))
    maas.tap.inject(tap.answer(Reply(204, b"")), lambda request: request.is_write, times=9)
    report = region.apply(declared)
    assert (report["changes"], "MAAS still has it" in report["errors"][0]["comment"]) == ([], True)


def test_dhcp_is_not_given_up_for_a_relay_that_maas_would_refuse(region, maas, apps):
    def vlans(declared):
        return tree(fabrics={"fabric-0": {"vlans": declared}})

    region.converge(vlans({30: {"relay_vlan": 40}}))
    assert "relays DHCP itself" in "".join(region.refused(vlans({0: {"relay_vlan": 30}})).values())
    region.converge(vlans({0: {"relay_vlan": 30}, 30: {"relay_vlan": None}}))
    assert maas.get("fabrics/0/vlans/0/")["relay_vlan"]["vid"] == 30


def test_the_old_function_that_moves_a_subnet_returns_the_warning(region, apps):
    region.converge(tree(interfaces={"eth1": {"ip": "10.30.0.11"}}))
    result = region.call("create_subnet", cidr=APPS, vlan=40, update=True)
    assert "eth1 of web01" in result["warnings"][0]
