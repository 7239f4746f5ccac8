"""What keeps a write from the wrong machine, the wrong moment or the wrong order."""

import json

import pytest
from salt.exceptions import CommandExecutionError

from sandbox import tap
from sandbox.server import Reply

WEB = "maas:region:machines:web"
MAC = "00:00:5e:00:53:01"


@pytest.mark.parametrize("part", ["disk_layout", "interfaces"])
@pytest.mark.parametrize("event", ["salt-hold", "ann", "Commissioning"])
def test_a_machine_that_is_no_longer_free_is_not_configured(fleet, yard, slow_maas, part, event):
    slow_maas.post("users/", username="ann", email="ann@example.org", password="x", is_superuser=0)
    slow_maas.post("tags/", name="salt-hold")
    system_id = slow_maas.seed_machine("web")

    def act():
        if event == "salt-hold":
            slow_maas.post("tags/salt-hold/", op="update_nodes", add=system_id)
        elif event == "ann":
            slow_maas.post("machines/", op="allocate", system_id=system_id)
            slow_maas.machine("web").owner = slow_maas.region.users.lookup("ann")
        else:
            slow_maas.post(f"machines/{system_id}/", op="commission")

    fleet.tap.inject(tap.before(act), lambda request: request.is_write)
    declared = {"disk_layout": yard.layout(), "interfaces": {"eth1": {"mtu": 1400}}}[part]
    report = fleet.apply(yard.tree(web={part: declared, "status": "deployed", "description": "First"}))
    assert yard.ops() == ["PUT"]
    assert event in fleet.errors(report)[f"{WEB}:{part}"]


def test_prune_spares_a_machine_whose_mac_is_declared(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    slow_maas.seed_machine("other", macs=[MAC])
    errors = fleet.refused(yard.tree({"prune": ["machines"]}, web={"pxe_interface_mac": MAC}))
    assert "two machines" in errors[WEB]


def test_other_hardware_under_an_absent_name_is_not_deleted(fleet, yard, slow_maas):
    slow_maas.seed_machine("web", "Deployed", macs=["00:00:5e:00:53:09"])
    entry = {"pxe_interface_mac": MAC, "absent": True, "force": True}
    assert "MAAS sees 00:00:5e:00:53:09" in fleet.refused(yard.tree(web=entry))[WEB]
    fleet.converge(yard.tree(web=entry | {"pxe_interface_mac": [MAC, "00:00:5e:00:53:09"]}))
    assert yard.statuses() == {}


@pytest.mark.parametrize("function", ["delete_machine", "action_machine"])
def test_a_name_in_another_domain_is_another_machine(fleet, yard, slow_maas, function):
    slow_maas.seed_machine("web", "Deployed")
    arguments = {"force": True} | ({"action": "release"} if function == "action_machine" else {})
    with pytest.raises(CommandExecutionError, match=r"`web\.maas`"):
        fleet.call(function, "web.staging.test", **arguments)
    assert yard.ops() == []
    fleet.call(function, "web.MAAS", **arguments)
    assert len(yard.ops()) == 1


def test_a_null_power_type_does_not_drop_the_declared_settings(fleet, yard, slow_maas):
    bmc = yard.entry()["power_parameters"]
    slow_maas.seed_machine("web", "Deployed", power_parameters=bmc)
    errors = fleet.refused(yard.tree(web={"power_type": None, "power_parameters": bmc}))
    assert "needs a `power_type`" in errors[WEB]


def test_a_password_in_a_power_address_is_neither_shown_nor_exported(fleet, yard, slow_maas):
    old, new = (f"https://root:{word}@198.51.100.1" for word in ("hunter22", "hunter33"))
    slow_maas.seed_machine(
        "web",
        power_type="redfish",
        power_parameters=yard.entry()["power_parameters"] | {"power_address": old},
    )
    assert "hunter" not in str(fleet.call("export", kind="machines"))
    for address in (new, "198.51.100.1"):
        report = fleet.converge(yard.tree(web={"power_parameters": {"power_address": address}}))
        assert slow_maas.machine("web").power.parameters["power_address"] == address
        assert "hunter" not in str(report)


def test_a_release_with_erase_false_overrides_the_pillars_options(fleet, yard, slow_maas, salt):
    slow_maas.seed_machine("web", "Deployed")
    salt.pillar = {"maas": yard.tree(web={"quick_erase": True})}
    assert fleet.call("release_machine", "web", erase=False)["errors"] == []
    assert (yard.statuses(), bool(slow_maas.machine("web").erased_with)) == ({"web": "Ready"}, False)


def test_an_empty_loop_of_machines_does_not_deploy_them_all(fleet, yard, slow_maas, salt):
    slow_maas.seed_machine("web")
    salt.pillar = {"maas": yard.tree(web={})}
    assert fleet.state("machine_stage", "start", stage="deploy", machines=None)["changes"] == {}
    assert yard.statuses() == {"web": "Ready"}


def test_functions_find_a_machine_by_its_pillar_key_and_never_by_an_empty_name(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    assert fleet.state(
        "disk_partition_present", "sdb", hostname="web.maas", partition_schema={"part1": {"size": "1G"}}
    )["changes"]
    assert list(fleet.call("export", "machines", "web.maas")["maas"]["region"]["machines"]) == ["web"]
    for name in ("", "web.elsewhere"):
        with pytest.raises(CommandExecutionError, match="no machine"):
            fleet.call("drop_storage_schema", name)
    assert yard.partitions("web") == 1


def test_a_machine_that_failed_its_tests_is_told_a_cure_that_works(fleet, yard, slow_maas):
    slow_maas.seed_machine("web", "Failed testing")
    assert "override_failed_testing" in fleet.refused(yard.tree(web={"status": "ready"}))[WEB]
    fleet.call("action_machine", "web", "override_failed_testing")
    assert yard.statuses() == {"web": "Ready"}


def test_a_layout_without_a_root_is_found_out_before_a_release_or_any_write(fleet, yard, slow_maas, salt):
    slow_maas.seed_machine("web", "Deployed")
    slow_maas.seed_machine("db")
    entry = {"disk_layout": yard.layout() | {"type": "custom"}}
    salt.pillar = {"maas": yard.tree(web=entry)}
    assert "mounted at /" in fleet.errors(fleet.call("redeploy_machine", "web"))[WEB]
    assert yard.ops() == []
    entry["status"] = "deployed"
    errors = fleet.refused(yard.tree(db=entry, new=yard.entry(**entry)))
    assert ["mounted at /" in error for error in errors.values()] == [True, True]


def test_power_settings_and_a_whole_disks_type_as_people_type_them(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    power = {
        "power_driver": "lan",
        "privilege_level": "Admin",
        "mac_address": 41135085296,
        "workaround_flags": "authcap, opensesspriv",
    }
    layout = {"disk": {"sdb": {"type": "EXT4", "mount": "/srv"}}}
    fleet.converge(yard.tree(web={"power_parameters": power, "disk_layout": layout}))
    held = slow_maas.machine("web").power.parameters
    assert [held[key] for key in power] == ["LAN", "ADMIN", "52:54:00:12:34:56", ["authcap", "opensesspriv"]]
    assert yard["web"]["blockdevice_set"][1]["filesystem"]["fstype"] == "ext4"


def test_a_default_gateway_without_a_link_is_refused(fleet, yard):
    errors = fleet.refused(yard.tree(web={"interfaces": {"eth0": {"default_gateway": True}}}))
    assert "`subnet`" in errors[f"{WEB}:interfaces:eth0:default_gateway"]
    report = fleet.call("validate", yard.tree(web={"interfaces": {"eth0": {"gateway": "10.20.0.1"}}}))
    assert "does nothing without a link" in report["warnings"][0]["comment"]


def test_the_old_interface_block_does_not_make_prune_delete_bonds(fleet, yard, slow_maas):
    slow_maas.seed_machine("web", macs=[MAC, "00:00:5e:00:53:02"])
    fleet.converge(yard.tree(web={"interfaces": {"bond0": {"type": "bond", "parents": ["eth1"]}}}))
    entry = {"interface": {"mac": MAC, "ip": "10.20.0.9"}, "interfaces": None, "prune": True}
    assert [change["kind"] for change in fleet.converge(yard.tree(web=entry))["changes"]] == ["link"]


def test_create_interface_does_not_change_one_that_its_mac_finds(fleet, yard, slow_maas):
    slow_maas.seed_machine("web", macs=[MAC])
    report = fleet.call("create_interface", "uplink", machine="web", mac=MAC, mtu=1400)
    assert ("`parents`" in report["errors"][0]["comment"], yard.ops()) == (True, [])


def test_an_export_during_the_first_tests_does_not_undo_the_layout_that_follows(fleet, yard, slow_maas):
    slow_maas.seed_machine("web", "Testing")
    fleet.unchanged(fleet.call("export", kind="machines")["maas"])


def test_storage_that_the_layout_leaves_alone_is_named(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    raid = {"md0": {"level": 1, "devices": ["sdc", "sdd"]}}
    whole = yard.tree(web={"disk_layout": {"disk": raid | yard.layout()["disk"]}})
    assert fleet.converge(whole)["undeclared"] == []
    for declared, left in ((raid, "sdb"), (yard.layout()["disk"], "md0")):
        report = fleet.unchanged(yard.tree(web={"disk_layout": {"disk": declared}, "prune": True}))
        assert [note["path"] for note in report["undeclared"]] == [f"{WEB}:disk_layout:disk:{left}"]


@pytest.mark.parametrize(
    ("status", "slow"),
    [
        (None, "/vlans/"),
        ("New", "/maas/"),
        ("Ready", "/ipranges/"),
        ("Ready", "/subnets/"),
        ("Ready", "/reservedips/"),
    ],
)
def test_a_machine_boots_after_the_network_and_the_settings(fleet, yard, slow_maas, status, slow):
    slow_maas.durations.update(commission=0, test=0, deploy=0)
    if status:
        slow_maas.seed_machine("web", status, macs=[MAC])
    rack = slow_maas.get("rackcontrollers/")[0]["hostname"]
    pxe = {"cidr": "10.20.0.0/24", "dns_servers": ["192.0.2.53"]}
    ranges = {"pool": {"type": "dynamic", "start": "10.20.0.200", "end": "10.20.0.250"}}
    region = {
        "/vlans/": {
            "fabrics": {"fabric-0": {"vlans": {0: {"dhcp": True, "primary_rack": rack}}}},
            "subnets": {"pxe": {"cidr": pxe["cidr"], "ipranges": ranges}},
        },
        "/maas/": {"maas_config": {"kernel_opts": "quiet"}},
        "/ipranges/": {"subnets": {"pxe": {"cidr": pxe["cidr"], "ipranges": ranges}}},
        "/subnets/": {"subnets": {"pxe": pxe}},
        "/reservedips/": {"reserved_ips": {"10.20.0.9": {"mac": "00:00:5e:00:53:99"}}},
    }[slow]
    fleet.tap.inject(
        tap.answer(Reply(503, headers={"Retry-After": "10"})), lambda r: r.is_write and slow in r.path
    )
    assert fleet.apply(yard.tree(region=region, web=yard.entry(status="deployed")))["errors"] == []
    boots = [r.method == "POST" and "/machines/" in r.path for r in fleet.tap.writes]
    last = max(n for n, request in enumerate(fleet.tap.writes) if slow in request.path)
    assert (fleet.tap.unspent, last < boots.index(True)) == (0, True)


def test_a_deletion_names_the_child_devices_that_go_with_it(fleet, yard, slow_maas):
    parent = slow_maas.machine(slow_maas.seed_machine("web")).system_id
    devices = [{"hostname": "lxd-1", "parent": parent}, {"hostname": "switch", "parent": None}]
    listing = tap.answer(Reply(200, json.dumps(devices).encode()))  # the simulator's devices have no parent
    fleet.tap.inject(listing, lambda request: request.target.endswith("/devices/"))
    (warning,) = fleet.call("plan", yard.tree(web={"absent": True}))["warnings"]
    assert warning["comment"].endswith("child devices and their addresses with it: lxd-1")


@pytest.mark.parametrize("entry", [None, {"absent": True}, {"pool": "default"}])
def test_a_pool_is_not_deleted_from_under_a_machine_that_is_left_alone(fleet, yard, slow_maas, entry):
    slow_maas.post("resourcepools/", name="old")
    slow_maas.post("tags/", name="salt-hold")
    slow_maas.seed_machine("db")
    system_id = slow_maas.seed_machine("web", "Ready" if entry else "Deployed")
    fleet.converge(yard.tree(web={"pool": "old"}))
    if entry:
        slow_maas.post("tags/salt-hold/", op="update_nodes", add=system_id)
    machines = {"db": {}} | ({"web": entry} if entry else {})
    tree = {"prune": ["machines"], "region": {"machines": machines, "pools": {"old": {"absent": True}}}}
    assert "still holds the machines web" in fleet.refused(tree)["maas:region:pools:old"]
