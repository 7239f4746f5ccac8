import pytest
import yaml
from salt.exceptions import CommandExecutionError

from sandbox import tap
from sandbox.process import ROOT
from sandbox.server import Reply

PXE = "10.20.0.0/24"  # the simulator's own subnet, to which commissioning links eth0
MACS = [f"00:00:5e:00:53:0{number}" for number in range(1, 5)]
PATH = "maas:region:machines:web01:interfaces"
NETWORKS = {
    "fabrics": {"dc": {"vlans": {30: {}, 40: {}}}},
    "subnets": {
        "apps": {"cidr": "10.30.0.0/24", "fabric": "dc", "vlan": 30, "gateway_ip": "10.30.0.1"},
        "apps6": {"cidr": "2001:db8:30::/64", "fabric": "dc", "vlan": 30, "gateway_ip": "2001:db8:30::1"},
        "data": {
            "cidr": "10.40.0.0/24",
            "fabric": "dc",
            "vlan": 40,
            "ipranges": {"pool": {"type": "dynamic", "start": "10.40.0.200", "end": "10.40.0.250"}},
        },
    },
}
KEEPING = ["PUT", "POST", "update_nodes"]  # the tag that holds undeclared settings during a rebuild
BOND = {"type": "bond", "parents": ["eth1", "eth2"]}


@pytest.fixture(autouse=True)
def web01(maas, simulated_clock):
    return maas.seed_machine("web01", macs=MACS, disks=[("sda", 10**11)])


def tree(interfaces, networks=NETWORKS, **machine):
    return {"region": networks | {"machines": {"web01": {"interfaces": interfaces, **machine}}}}


def stack(vid=30, **bridge):
    """Declared from the top down."""
    return {
        "br0": {"type": "bridge", "parents": ["tagged"], **(bridge or {"ip": "10.30.0.11"})},
        "tagged": {"type": "vlan", "name": "bond0.x", "parent": "bond0", "vlan": vid},
        "bond0": BOND | {"bond_mode": "802.3ad", "mtu": 9000, "tags": ["a", "b"]},
    }


def machine(maas):
    return maas.get("machines/", hostname="web01")[0]


def nics(maas):
    return {nic["name"]: nic for nic in machine(maas)["interface_set"]}


def links(maas, name):
    held = [link for link in nics(maas)[name]["links"] if link["mode"] != "link_up" or "subnet" in link]
    return [(link["mode"], link.get("ip_address") or link.get("subnet", {}).get("cidr")) for link in held]


def place(nic):
    return nic["vlan"]["fabric"], nic["vlan"]["vid"]


def writes(maas):
    return [request.target.partition("?op=")[2] or request.method for request in maas.tap.writes]


def test_a_stack_is_built_on_networks_of_the_same_run(region, maas):
    region.converge(tree(stack()))
    held = nics(maas)
    assert {name: (nic["parents"], place(nic)) for name, nic in held.items()} == {
        "eth0": ([], ("fabric-0", 0)),
        "eth1": ([], ("dc", 0)),
        "eth2": ([], ("dc", 0)),
        "eth3": ([], ("fabric-0", 0)),
        "bond0": (["eth1", "eth2"], ("dc", 0)),
        "bond0.x": (["bond0"], ("dc", 30)),
        "br0": (["bond0.x"], ("dc", 30)),
    }
    bond = held["bond0"]
    assert (bond["params"]["bond_mode"], bond["params"]["mtu"], bond["tags"]) == ("802.3ad", 9000, ["a", "b"])
    assert (links(maas, "br0"), links(maas, "eth0")) == ([("static", "10.30.0.11")], [("auto", PXE)])


def test_a_bridges_new_address_replaces_only_that_link(region, maas):
    region.converge(tree(stack()))
    ids = {name: nic["id"] for name, nic in nics(maas).items()}
    (change,) = region.converge(tree(stack(ip="10.30.0.12")))["changes"]
    assert (change["old"]["ip"], change["new"]["ip"]) == ("10.30.0.11", "10.30.0.12")
    assert writes(maas) == ["link_subnet"]
    assert links(maas, "br0") == [("static", "10.30.0.12")]
    assert ids == {name: nic["id"] for name, nic in nics(maas).items()}


@pytest.mark.parametrize("others", [[], [{"subnet": "apps6"}]])
def test_a_refused_address_keeps_the_old_link(region, maas, others):
    region.converge(tree(stack(links=[{"ip": "10.30.0.11"}, *others])))

    def taken_meanwhile(forward):
        maas.post("ipaddresses/", op="reserve", ip="10.30.0.12")
        return forward()

    maas.tap.inject(taken_meanwhile, lambda request: request.is_write)
    report = region.apply(tree(stack(links=[{"ip": "10.30.0.12"}, *others])))
    assert "already in use" in region.errors(report)[f"{PATH}:br0:links:0"]
    assert (report["changes"], links(maas, "br0")[0]) == ([], ("static", "10.30.0.11"))


def test_links_of_every_mode_and_both_gateways(region, maas):
    declared = [
        {"subnet": "apps", "mode": "static"},
        {"ip": "10.30.0.11", "default_gateway": True},
        {"ip": "2001:0DB8:30:0::11", "default_gateway": "yes"},
        {"subnet": "cidr:10.30.0.0/24"},
        {"mode": "DHCP"},
    ]
    others = {"eth0": {"links": []}, "eth2": {"mode": "link_up", "subnet": "data"}}
    region.converge(tree({"eth1": {"links": declared}, **others}))
    assert links(maas, "eth1")[1:] == [
        ("static", "10.30.0.11"),
        ("static", "2001:db8:30::11"),
        ("auto", "10.30.0.0/24"),
        ("dhcp", None),
    ]
    assert (links(maas, "eth0"), links(maas, "eth2")) == ([], [("link_up", "10.40.0.0/24")])
    ids = [link["id"] for link in nics(maas)["eth1"]["links"]]
    assert [machine(maas)["default_gateways"][family]["link_id"] for family in ("ipv4", "ipv6")] == ids[1:3]

    region.converge(
        tree({"eth1": {"links": [declared[0] | {"default_gateway": True}, {"ip": "10.30.0.11"}]}})
    )
    assert writes(maas) == ["set_default_gateway", "unlink_subnet", "unlink_subnet", "unlink_subnet"]
    assert machine(maas)["default_gateways"]["ipv4"]["link_id"] == ids[0]


def test_an_edit_keeps_undeclared_tags_and_a_members_declared_links(region, maas):
    def bridged(**keys):
        return tree({"br0": {"type": "bridge", "parent": "eth1", **keys}, "eth1": {"ip": "10.30.0.5"}})

    region.converge(bridged(tags="a, b"))
    region.converge(bridged(bridge_stp=True))
    assert (nics(maas)["br0"]["tags"], nics(maas)["br0"]["params"]["bridge_stp"]) == (["a", "b"], True)
    assert links(maas, "eth1") == [("static", "10.30.0.5")]


def test_a_preview_shows_the_link_that_bonding_drops(region, maas):
    changes = region.converge(tree({"bond0": {"type": "bond", "parents": "eth0 eth1"}}, {}))["changes"]
    assert [(c["action"], c["old"]) for c in changes[1:]] == [("delete", {"mode": "auto", "subnet": PXE})]


def test_a_new_vid_rebuilds_only_what_it_must_and_keeps_undeclared_settings(region, maas):
    region.converge(tree(stack(ip="10.30.0.11", bridge_fd=3)))
    bond_id = nics(maas)["bond0"]["id"]
    region.converge(tree(stack(40, ip="10.40.0.11")))
    held = nics(maas)
    assert (held["bond0"]["id"], place(held["br0"]), held["br0"]["params"]["bridge_fd"]) == (
        bond_id,
        ("dc", 40),
        3,
    )
    assert writes(maas) == [
        *KEEPING,
        "DELETE",
        "DELETE",
        "create_vlan",
        "create_bridge",
        "link_subnet",
        "DELETE",
    ]


def test_a_rebuilt_interface_keeps_its_links_but_yields_the_gateway(region, maas):
    bridge = {"type": "bridge", "parent": "eth1", "fabric": "dc", "vlan": 30}
    region.converge(tree({"br0": bridge | {"ip": "10.30.0.5", "default_gateway": True, "accept_ra": False}}))
    region.converge(
        tree({"br0": bridge | {"parent": "eth2"}, "eth0": {"subnet": PXE, "default_gateway": True}})
    )
    assert (links(maas, "br0"), nics(maas)["br0"]["params"]["accept-ra"]) == (
        [("static", "10.30.0.5")],
        False,
    )
    assert machine(maas)["default_gateways"]["ipv4"]["gateway_ip"] == "10.20.0.1"


def test_names_and_addresses_can_be_traded(region, maas):
    def named(first, second):
        return tree(
            {key: {"mac": MACS[n], "name": f"eth{m}", "ip": f"10.30.0.1{m}"} for key, n, m in (first, second)}
        )

    region.converge(named(("a", 1, 1), ("b", 2, 2)))
    region.converge(named(("a", 1, 2), ("b", 2, 1)))
    assert (nics(maas)["eth2"]["mac_address"], links(maas, "eth2")) == (MACS[1], [("static", "10.30.0.12")])


def test_a_key_beside_a_mac_is_a_label(region, maas):
    region.converge(
        tree(
            {
                "uplink": {"mac": MACS[1].upper(), "mtu": 1400},
                "uplink.30": {"type": "vlan", "parent": "uplink", "fabric": "dc"},
            }
        )
    )
    held = nics(maas)
    assert (held["eth1"]["params"]["mtu"], held["uplink.30"]["parents"], place(held["uplink.30"])) == (
        1400,
        ["eth1"],
        ("dc", 30),
    )
    region.converge(tree({"eth1": {"mtu": None}}))
    assert "mtu" not in nics(maas)["eth1"]["params"]


def test_only_absent_and_prune_delete(region, maas):
    region.converge(tree(stack() | {"br1": {"type": "bridge", "parent": "eth3"}}))
    report = region.unchanged(tree({"bond0.x": {}}))
    assert [note["path"] for note in report["undeclared"] if PATH in note["path"]] == [
        f"{PATH}:br1",
        f"{PATH}:br0",
    ]
    region.converge(tree({"br0": {}}, prune=True))
    assert [*nics(maas)][4:] == ["bond0", "bond0.x", "br0"]
    changes = region.converge(tree({"bond0": {"absent": True}}))["changes"]
    assert [c["old"]["name"] for c in changes if c["kind"] == "interface"] == ["br0", "bond0.x", "bond0"]
    assert [*nics(maas)] == ["eth0", "eth1", "eth2", "eth3"]


def test_a_fabric_that_an_interface_names_is_not_renamed(region, maas):
    maas.post("subnets/", cidr="10.9.0.0/24", fabric=maas.post("fabrics/")["id"])
    networks = {"fabrics": {"dc": {}}, "subnets": {"10.9.0.0/24": {"fabric": "dc"}}}
    region.converge(tree({"eth1": {"fabric": "fabric-1"}}, networks))
    assert place(nics(maas)["eth1"]) == ("fabric-1", 0)


def test_what_cannot_be_built_fails_before_any_write(region):
    region.converge(tree(stack()))
    vlan = {"type": "vlan", "parent": "eth3"}
    for interfaces, reason in [
        ({"x": {"mac": "00:00:5e:00:53:99"}}, f"MAAS sees eth0 ({MACS[0]})"),
        ({"x": {"type": "bond", "parents": ["eth33"]}}, "did you mean `eth3`"),
        ({"x": {"type": "bond"}}, "takes `parents`"),
        ({"x": {"type": "bond", "parents": ["eth1", "eth3"]}}, "cannot share `eth1`"),
        ({"x": {"type": "bond", "parents": ["br0"]}}, "cannot sit on the bridge"),
        ({"x": {"type": "bridge", "parent": "y"}, "y": vlan | {"parent": "x"}}, "form a circle"),
        ({"x": vlan}, "needs a tagged VLAN"),
        ({"x": vlan | {"fabric": "dc", "vlan": 31}}, "no VLAN `31`"),
        ({"x": vlan | {"parent": "bond0", "vlan": 30}}, "`bond0.x` is on that VLAN and parent already"),
        ({"x": vlan | {"parent": "eth0", "subnet": "apps"}}, "`eth0` would move from VLAN fabric-0:0"),
        ({"x": vlan | {"subnet": "apps", "mtu": 9000}, "eth3": {"mtu": 1500}}, "is above that of `eth3`"),
        ({"bond0.x": {"vlan": 40}}, "`br0` would move"),
        ({"bond0.x": {"parent": "eth3", "fabric": "dc"}}, "`br0` would have to be rebuilt"),
        ({"bond0": {"absent": True}, "br0": {}}, "that this run deletes"),
        ({"eth1": {"mode": "dhcp"}}, "is a member of `bond0`"),
        ({"eth3": {"type": "bridge", "parent": "eth0"}}, "cannot become a bridge"),
        ({"eth3": {"bond_mode": "broadcast"}}, "does not apply to a physical"),
        ({"eth3": {"name": "eth0", "mac": MACS[3]}}, "would both be called eth0"),
        ({"eth3": {}, "x": {"mac": MACS[3]}}, "are the same interface"),
        ({"eth3": {"subnet": "ap"}}, "there is no subnet `ap`"),
        ({"eth3": {"ip": "10.99.0.1"}}, "no subnet holds"),
        ({"eth3": {"ip": "10.40.0.1", "subnet": "apps"}}, "is outside the subnet"),
        ({"eth3": {"ip": "10.40.0.210"}}, "is in the dynamic range"),
        ({"eth3": {"ip": "10.30.0.11"}}, "would be on both"),
        ({"eth3": {"subnet": "apps", "vlan": 40}}, "only one VLAN is possible"),
        ({"eth3": {"subnet": "data", "default_gateway": True}}, "has no `gateway_ip`"),
    ]:
        assert reason in "".join(region.refused(tree(interfaces)).values()), interfaces


def test_a_gateway_that_maas_cannot_use_is_a_warning(region, maas):
    report = region.converge(tree({"eth1": {"ip": "10.30.0.5", "gateway": "10.30.0.2"}}))
    assert "routes through the subnet's `gateway_ip`, 10.30.0.1" in report["warnings"][0]["comment"]
    assert machine(maas)["default_gateways"]["ipv4"]["link_id"] == nics(maas)["eth1"]["links"][0]["id"]


def test_a_vlan_may_be_given_by_its_id(region, maas):
    region.converge({"region": NETWORKS})
    region.converge(tree({"eth1": {"vlan": maas.get("fabrics/dc/vlans/40/")["id"]}}))
    assert place(nics(maas)["eth1"]) == ("dc", 40)


@pytest.mark.parametrize("fault", [tap.lose_reply, tap.hang_up], ids=["after the write", "before it"])
def test_a_lost_reply_at_any_write_makes_no_twin(region, maas, fault):
    region.converge({"region": NETWORKS})
    first = stack(links=[{"subnet": "apps"}, {"subnet": "apps"}]) | {"eth0": {"links": []}}
    gateway = {"br0": {"links": [{"subnet": "apps", "default_gateway": True}]}}
    for interfaces in first, gateway, stack(40, subnet="data"):
        preview = region.plan(tree(interfaces))
        tries = iter([True, False] * 20) if fault is tap.hang_up else None
        maas.tap.inject(fault, lambda r, tries=tries: r.is_write and (not tries or next(tries)), times=20)
        report = region.apply(tree(interfaces))
        assert (report["errors"], report["changes"]) == ([], preview["changes"])
        maas.tap.clear()
        region.unchanged(tree(interfaces))
    assert links(maas, "br0") == [("auto", "10.40.0.0/24")]


def test_nothing_is_taken_apart_when_a_network_fails(region, maas):
    region.converge(tree(stack()))
    maas.tap.inject(tap.answer(Reply(400, b"no")), lambda request: request.is_write)
    report = region.apply(tree(stack(50, links=[]), {"fabrics": {"dc": {"vlans": {50: {}}}}}))
    assert (report["result"], report["changes"], len(maas.tap.writes)) == (False, [], 1)


def test_a_forecast_names_what_the_run_then_does(region, maas):
    declared = yaml.safe_load((ROOT / "examples" / "maas.yaml").read_text())["maas"]["region"]
    entry = {key: declared["machines"]["web01"][key] for key in ("interfaces", "power_parameters")}
    entry["interfaces"]["eth0"]["mac"] = entry["pxe_interface_mac"] = "00:00:5e:00:53:11"
    site = {
        "region": {key: declared[key] for key in ("spaces", "fabrics", "subnets")}
        | {"machines": {"new": entry}}
    }

    def outline(report):
        assert report["errors"] == []
        made = [c for c in report["changes"] if ":interfaces:" in c["path"] and c["action"] == "create"]
        return {change["path"]: sorted(change["new"]) for change in made}

    maas.durations["commission"] = maas.durations["test"] = 0
    preview = outline(region.plan(site))
    assert (len(preview), preview) == (3, outline(region.apply(site)))


def test_the_states_converge_one_interface(region, maas):
    keys = {"machine": "web01", **BOND, "subnet": PXE}
    assert region.state("interface_present", "bond0", test=True, **keys)["result"] is None
    assert maas.tap.writes == []
    assert region.state("interface_present", "bond0", **keys)["changes"]["type"]["new"] == "bond"
    assert region.state("interface_present", "bond0", **keys)["comment"] == "Already as declared."
    assert links(maas, "bond0") == [("auto", PXE)]
    for hostname, is_changed in ("web01", True), ("web01", False), ("gone", False):
        result = region.state("interface_absent", "bond0", machine=hostname)
        assert (result["result"], bool(result["changes"])) == (True, is_changed)
    assert "did you mean `mtu`" in region.state("interface_present", "eth0", machine="web01", mt=1)["comment"]


@pytest.mark.parametrize("held", [{"status": "Deployed"}, {"locked": True}, {"tags": ["salt-hold"]}])
def test_a_machine_in_use_or_on_hold_shows_drift(region, maas, held):
    maas.seed_machine("busy", **held)
    result = region.state("interface_present", "eth1", machine="busy", mtu=1400)
    assert (result["result"], result["changes"], maas.tap.writes) == (True, {}, [])
    assert "left alone" in result["comment"]


def test_the_functions_list_get_create_update_and_delete(region):
    assert region.call("create_interface", "bond0", "web01", type="bond", parents="eth1,eth2")["result"]
    assert not region.call("create_interface", "bond0", "web01", **BOND)["result"]
    assert not region.call("update_interface", "bond1", "web01", type="bond", parents="eth3")["result"]
    region.call("update_interface", "bond0", "web01", parents="eth2,eth3")
    assert region.call("get_interface", "bond0", "web01")["parents"] == ["eth2", "eth3"]
    region.call("delete_interface", "bond0", "web01")
    assert len(region.call("list_interfaces", "web01")) == 4
    with pytest.raises(CommandExecutionError, match="no interface `bond0`, only eth0"):
        region.call("get_interface", "bond0", "web01")


@pytest.mark.parametrize("name", ["formula-readme", "mirantis-qa-lvm", "personal-nova-lab"])
def test_the_interfaces_of_old_pillars_converge(region, maas, shared_data, name):
    old = yaml.safe_load((shared_data / "legacy-pillars" / f"{name}.yaml").read_text())["maas"]["region"]
    maas.delete(f"machines/{machine(maas)['system_id']}/")
    machines, addresses = {}, {}
    for hostname, entry in old["machines"].items():
        blocks = [*entry.get("interfaces", {}).values(), *filter(None, [entry.get("interface")])]
        maas.seed_machine(hostname, macs=[block["mac"] for block in blocks], disks=[("sda", 10**11)])
        machines[hostname] = {key: entry[key] for key in entry.keys() & {"interface", "interfaces"}}
        addresses[hostname] = [block["ip"] for block in blocks if "ip" in block]
    label = "subnet1" if name == "formula-readme" else "deploy_network"
    subnets = {"subnet2": {"cidr": "10.2.0.0/24"}, "deploy_network": {"cidr": "10.3.0.0/24"}}
    subnets[label] = {"cidr": "192.0.2.0/24", "gateway_ip": "192.0.2.1"}
    region.converge({"region": {"subnets": subnets, "machines": machines}})
    assert {held["hostname"]: held["ip_addresses"] for held in maas.get("machines/")} == addresses
