"""A machine's record: identity, fields, power, tags, deletion, export and cost."""

import pytest

from sandbox import tap
from sandbox.server import Reply

WEB = "maas:region:machines:web"
MAC = "00:00:5e:00:53:01"


def test_an_enlisted_machine_is_commissioned_and_keeps_its_bmc_account(fleet, yard, slow_maas):
    region = {"zones": {"a": {}}, "pools": {"p": {}}, "tags": {"t": {}}, "domains": {"lab.test": {}}}
    entry = yard.entry(zone="a", pool="p", tags=["t"], domain="Lab.Test", description="Front ")
    report = fleet.converge(yard.tree(region=region, web=entry))
    machine = yard["web"]
    assert (machine["status_name"], machine["fqdn"], machine["description"]) == (
        "Ready",
        "web.lab.test",
        "Front",
    )
    assert (machine["zone"]["name"], machine["pool"]["name"], machine["tag_names"]) == ("a", "p", ["t"])
    assert slow_maas.machine("web").power.parameters["power_pass"] == "hunter22"
    assert "hunter22" not in str(report)


def test_without_an_account_maas_configures_the_bmc(fleet, yard, slow_maas):
    fleet.converge(yard.tree(web=yard.entry(power_parameters={"power_address": "198.51.100.1"})))
    assert slow_maas.machine("web").power.parameters["power_user"] == "maas"


def test_the_old_keys_and_loose_typing(fleet, yard, slow_maas):
    power = {
        "Power_Type": "IPMI",
        "power_address": "198.51.100.1",
        "power_password": 12345,
        "cipher_suite_id": 17,
    }
    entry = {"interface": {"mac": 41135085296}, "power_parameters": power, "architecture": "AMD64"}
    fleet.converge(yard.tree(**{"web.maas": entry | {"status": "Ready"}}))
    held = slow_maas.machine("52:54:00:12:34:56").power.parameters
    assert (held["power_pass"], held["cipher_suite_id"], yard.statuses()) == ("12345", "17", {"web": "Ready"})


def test_bad_input_stops_the_tree(fleet, yard):
    errors = fleet.refused(yard.tree(a=yard.entry(1, status="deplyed"), b={"tags": ["salt-hold"]}))
    assert "did you mean `deployed`" in errors["maas:region:machines:a:status"]
    assert "in MAAS" in errors["maas:region:machines:b:tags"]
    assert "declared twice" in fleet.refused(yard.tree(a=yard.entry(), web=yard.entry()))[WEB]


@pytest.mark.parametrize(
    ("name", "keys", "words"),
    [
        ("web", {"zone": "defualt"}, "did you mean `default`"),
        ("web", {"tags": ["nowhere"]}, "no tag `nowhere`"),
        ("web", {"pxe_interface_mac": [], "power_type": "redfish"}, "takes `pxe_interface_mac`"),
        ("web", {"power_type": None}, "needs a `power_type`"),
        ("web", {"interfaces": {"eth0": {"subnet": "nowhere"}}}, "no subnet `nowhere`"),
        ("web", {"disk_layout": {"disk": {"md0": {"type": "raid", "level": 5, "devices": ["sdb"]}}}}, "md0"),
        ("web", {"status": "deployed", "distro_series": "nobel"}, "did you mean `noble`"),
        ("we_b", {}, "letters, digits"),
    ],
)
def test_an_entry_that_cannot_be_built_is_not_enlisted(fleet, yard, name, keys, words):
    assert words in fleet.refused(yard.tree(**{name: yard.entry(**keys)}))[f"maas:region:machines:{name}"]


def test_a_second_machine_on_one_bmc_fails_alone(fleet, yard, slow_maas):
    bmc = yard.entry(1)["power_parameters"]
    holder = slow_maas.seed_machine("other", power_parameters=yard.entry(3)["power_parameters"])
    tree = yard.tree(a=yard.entry(1), b=yard.entry(2, power_parameters=bmc), c=yard.entry(3))
    errors = fleet.errors(fleet.plan(tree))
    assert "is that of `a`" in errors["maas:region:machines:b"]
    assert holder in errors["maas:region:machines:c"]
    assert fleet.errors(fleet.apply(tree)) == errors
    assert yard.statuses() == {"other": "Ready", "a": "Ready"}


def test_a_machine_that_enlisted_itself_is_adopted(fleet, yard, slow_maas):
    system_id = slow_maas.machine_enlists(MAC)
    fleet.converge(yard.tree(web=yard.entry(status="ready")))
    assert (yard["web"]["system_id"], yard.statuses(), yard.ops()) == (
        system_id,
        {"web": "Ready"},
        ["PUT", "commission"],
    )
    assert slow_maas.machine("web").power.parameters["power_pass"] == "hunter22"


def test_a_mac_never_takes_or_deletes_another_machine(fleet, yard, slow_maas):
    system_id = slow_maas.seed_machine("old", "Deployed", macs=[MAC])
    tree = yard.tree(web={"pxe_interface_mac": MAC})
    assert f"`old` ({system_id}, Deployed)" in fleet.refused(tree)[WEB]
    fleet.unchanged(yard.tree(web={"pxe_interface_mac": MAC, "absent": True, "force": True}))
    slow_maas.seed_machine("web", macs=["00:00:5e:00:53:09"])
    assert "two machines: `web`" in fleet.refused(tree)[WEB]
    assert "MAAS sees 00:00:5e:00:53:09" in fleet.refused(yard.tree(web=yard.entry(7)))[WEB]


def test_replace_enlists_other_hardware_under_an_idle_name(fleet, yard, slow_maas):
    old = slow_maas.seed_machine("web", power_parameters=yard.entry()["power_parameters"])
    fleet.converge(yard.tree(web=yard.entry(replace=True)))
    assert (slow_maas.machine(MAC).hostname, yard["web"]["system_id"] != old) == ("web", True)
    slow_maas.seed_machine("db", "Deployed")
    assert fleet.refused(yard.tree(db=yard.entry(2, replace=True, force=True)))


def test_an_id_renames(fleet, yard, slow_maas):
    fleet.converge(yard.tree(web={"id": slow_maas.seed_machine("old")}))
    assert yard.statuses() == {"web": "Ready"}


def test_a_refused_creation_that_left_a_machine_ends_with_one(fleet, yard, slow_maas):
    refusal = tap.answer(Reply(400, b"Bad power address"), after_write=True)
    fleet.tap.inject(refusal, lambda request: request.is_write)
    wrong = yard.entry(status="ready", power_parameters={"power_address": "not an address!"})
    assert "Bad power address" in fleet.errors(fleet.apply(yard.tree(web=wrong)))[WEB]
    assert fleet.apply(yard.tree(web=yard.entry(status="ready")))["errors"] == []
    assert yard.statuses() == {"web": "Ready"}
    assert slow_maas.machine("web").power.parameters["power_address"] == "198.51.100.1"


def test_a_machine_enlisted_while_the_rack_was_down_is_commissioned_next_time(fleet, yard, slow_maas):
    slow_maas.rack_connection(False)
    report = fleet.apply(yard.tree(web=yard.entry()))
    assert [change["action"] for change in report["changes"]] == ["create"]
    assert ("503" in fleet.errors(report)[WEB], yard.statuses()) == (True, {"web": "New"})
    slow_maas.rack_connection(True)
    fleet.converge(yard.tree(web=yard.entry()))
    assert yard.statuses() == {"web": "Ready"}


def test_a_deployed_machines_record_converges_and_its_password_stays_hidden(fleet, yard, slow_maas):
    slow_maas.post("zones/", name="a")
    slow_maas.post("tags/", name="gpu", definition="//node")
    slow_maas.seed_machine("web", "Deployed", tags=["old", "gpu", "virtual"], zone="a")
    entry = {"zone": None, "tags": ["new"], "power_parameters": {"power_pass": "hunter22"}}
    region = {"tags": {"new": {}, "old": {"absent": True}}, "zones": {"a": {"absent": True}}}
    report = fleet.converge(yard.tree(region=region, web=entry | {"architecture": "arm64"}))
    assert (sorted(yard["web"]["tag_names"]), yard["web"]["zone"]["name"]) == (
        ["gpu", "new", "virtual"],
        "default",
    )
    update = next(change for change in report["changes"] if change["path"] == WEB)
    assert update["new"] == {"zone": "default", "power_parameters:power_pass": "(hidden)"}
    assert [drift["new"] for drift in report["drift"]] == [{"architecture": "arm64/generic"}]
    assert not {"hunter22", "not-a-secret"} & set(str(report).split("'"))
    assert slow_maas.machine("web").power.parameters["power_pass"] == "hunter22"


def test_another_power_driver_gets_all_its_settings(fleet, yard, slow_maas):
    slow_maas.seed_machine("web", power_parameters=yard.entry()["power_parameters"])
    fleet.converge(
        yard.tree(web={"power_type": "redfish", "power_parameters": yard.entry()["power_parameters"]})
    )
    assert slow_maas.machine("web").power.type == "redfish"


@pytest.mark.parametrize("hold", [{"locked": True}, {"tags": ["salt-hold"]}])
@pytest.mark.parametrize("entry", [{"absent": True}, {"status": "ready", "description": "x", "tags": []}])
def test_a_held_machine_gets_no_write(fleet, yard, slow_maas, hold, entry):
    slow_maas.seed_machine("web", "Deployed", **hold)
    drift = fleet.unchanged(yard.tree(web=entry | {"force": True}))["drift"]
    assert drift
    assert all("locked" in note["comment"] or "salt-hold" in note["comment"] for note in drift)


def test_deleting_a_machine_in_use_takes_force(fleet, yard, slow_maas):
    slow_maas.seed_machine("web", "Deployed")
    slow_maas.seed_machine("spare")
    assert "`force: true`" in fleet.refused(yard.tree(web={"absent": True}))[WEB]
    machine = slow_maas.machine("web")
    fleet.converge(
        yard.tree(web={"absent": True, "force": True, "quick_erase": True}, spare={"absent": True})
    )
    assert (yard.statuses(), machine.erased_with) == ({}, {"quick_erase"})


def test_a_machine_deployed_since_the_plan_is_not_deleted(fleet, yard, slow_maas):
    system_id = slow_maas.seed_machine("web")
    deploy = tap.before(lambda: slow_maas.post(f"machines/{system_id}/", op="deploy"))
    fleet.tap.inject(deploy, skip=1)
    assert "is Deploying" in fleet.errors(fleet.apply(yard.tree(web={"absent": True})))[WEB]
    assert yard.ops() == []


def test_prune_deletes_only_idle_machines(fleet, yard, slow_maas):
    for name, status in {"web": "Ready", "spare": "Ready", "db": "Deployed"}.items():
        slow_maas.seed_machine(name, status)
    slow_maas.seed_machine("held", tags=["salt-hold"])
    report = fleet.converge(yard.tree({"prune": ["machines"]}, web={}))
    assert sorted(yard.statuses()) == ["db", "held", "web"]
    assert [note["path"].rpartition(":")[2] for note in report["drift"]] == ["db", "held"]


def test_an_export_rebuilds_the_machine_and_changes_nothing(
    fleet, yard, slow_maas, make_maas, runs, simulated_clock
):
    region = {"zones": {"a": {}}, "tags": {"t": {}}}
    macs = [f"00:00:5e:00:53:0{number}" for number in range(1, 5)]
    slow_maas.expect_hardware("web", macs=macs)
    bond = {"bond0": {"type": "bond", "parents": ["eth1", "eth2"]}}
    entry = yard.entry(status="deployed", zone="a", tags=["t"], disk_layout=yard.layout(), interfaces=bond)
    assert fleet.apply(yard.tree(region=region, web=entry))["errors"] == []
    slow_maas.machine_enlists("00:00:5e:00:53:09")
    tree = fleet.call("export", kind="zones,tags,machines")["maas"]
    assert fleet.unchanged(tree)["drift"] == []
    exported = tree["region"]["machines"]["web"]
    assert exported["power_parameters"] == {"power_address": "198.51.100.1", "power_user": "admin"}
    assert fleet.call("export", kind="machines", name="web")["maas"]["region"]["machines"] == {
        "web": exported
    }
    assert yard.full_listings() == []

    empty = make_maas(clock=simulated_clock)
    empty.expect_hardware("web", macs=macs)
    elsewhere = runs("maasng", "maas", empty)
    assert elsewhere.apply(tree)["errors"] == []
    assert (
        elsewhere.call("export", kind="machines", name="web")["maas"]["region"]["machines"]["web"] == exported
    )


def test_only_reads_and_writes_one_machine_or_one_part(fleet, yard, slow_maas):
    for name in ("web", "db"):
        slow_maas.seed_machine(name)
    entry = {"status": "deployed", "description": "x", "disk_layout": yard.layout()}
    fleet.converge(yard.tree(web=entry, db=entry), only=f"{WEB}:disk_layout")
    assert (yard.partitions("web"), yard["web"]["description"], yard["web"]["status_name"]) == (
        2,
        "",
        "Ready",
    )
    fleet.converge(yard.tree(web=entry, db=entry), only=WEB)
    assert yard.statuses() == {"web": "Deployed", "db": "Ready"}
    assert not any("db" in request.query.get("hostname", ()) for request in fleet.tap.requests)


def test_ten_machines_take_under_90_requests_and_then_one(fleet, yard, slow_maas):
    names = [f"web{number}" for number in range(10)]
    for name in names:
        slow_maas.seed_machine(name)
    tree = yard.tree(**{name: {"disk_layout": yard.layout()} for name in names})
    fleet.converge(tree)
    assert (len(fleet.tap.requests), [yard.partitions(name) for name in names]) == (62, [2] * 10)
    fleet.unchanged(tree)
    assert len(fleet.tap.requests) == 1


def test_a_large_region_is_never_listed(fleet, yard, slow_maas):
    names = [f"{'long-' * 11}{number}" for number in range(500)]
    for name in names:
        slow_maas.seed_machine(name, disks=[("sda", 10**11), ("sdb", 10**12)], nics=1, tags=["a"])
    slow_maas.post("tags/", name="b")
    assert fleet.state("machine_present", names[0], disk_layout=yard.layout())["changes"]
    assert yard.full_listings() == []
    assert fleet.state("machine_present", names[1], tags=["a", "b"])["changes"] == {
        "tags": {"old": ["a"], "new": ["a", "b"]}
    }
    assert (len(fleet.tap.requests), yard.full_listings()) == (4, [])
    fleet.unchanged(yard.tree(**{name: {} for name in names}))
    assert (len(fleet.tap.requests), yard.full_listings()) == (6, [])
    assert max(len(request.target) for request in fleet.tap.requests) < 8000
