"""The old pipeline's machine functions, and its SLS files."""

import pytest
from salt.exceptions import CommandExecutionError

from saltinfra.core import wait
from tests.fixtures.machines import Yard

STAGES = ("wait_for_ready", "assign_ip", "storage", "deploy", "wait_for_deployed")
PIPELINE = ["maas.region", "maas.machines", *(f"maas.machines.{stage}" for stage in STAGES)]
OTHERS = ["maas.machines.wait_for_ready_or_deployed", "maas.machines.status"]
STATIC = {"eth1": {"mode": "static", "subnet": "10.20.0.0/24", "ip": "10.20.0.50"}}


@pytest.fixture
def old(runs, slow_maas, monkeypatch):
    monkeypatch.setattr(wait, "LONGEST_INTERVAL", 3600)  # so that hours take few polls
    return runs("maas", "maas", slow_maas)


@pytest.fixture
def declare(salt, yard):
    def set_pillar(region=(), **machines):
        salt.pillar = {"maas": yard.tree(region=region, **machines)}

    return set_pillar


def summary(success=(), updated=()):
    return {"success": list(success), "updated": list(updated), "errors": {}}


def test_the_functions_take_machines_to_deployed(old, yard, declare):
    declare(web=yard.entry(interfaces=STATIC), db=yard.entry(2), spare=yard.entry(3, status="ready"))
    assert (old.call("process_machines", test=True), yard.ops()) == (summary(["web", "db", "spare"]), [])
    assert old.call("process_machines", "web, spare") == summary(["web", "spare"])
    assert old.call("process_machines") == summary(["db"], ["web", "spare"])
    assert old.call("machines_status")["summary"] == {"Commissioning": 3}
    assert old.call("wait_for_machine_status", test=True) is None
    assert old.call("wait_for_machine_status", req_status="ready", poll_time=30, machines=[]) is True
    assert old.call("process_assign_machines_ip") == summary(["web"], ["db", "spare"])
    assert old.call("deploy_machines", "web") == summary(["web"])
    assert old.call("wait_for_machine_status", req_status="Ready|Deployed") is True
    assert yard.statuses() == {"web": "Deployed", "db": "Ready", "spare": "Ready"}
    assert old.call("wait_for_machine_status", req_status="Deployed", ignore_machines=["db"]) is True
    assert old.call("deploy_machines") == summary(["db"], ["web", "spare"])
    for function in ("process_machines", "process_assign_machines_ip", "deploy_machines"):
        assert (old.call(function), yard.ops()) == (summary([], ["web", "db", "spare"]), [])
    web = {"hostname": "web", "system_id": yard["web"]["system_id"], "status": "Deployed"}
    assert old.call("machines_status", "web") == {"machines": [web], "summary": {"Deployed": 1}}
    assert (yard["web"]["ip_addresses"].count("10.20.0.50"), yard.full_listings()) == (1, [])


def test_deploying_skips_and_assigning_refuses_what_is_not_ready(old, yard, slow_maas, declare):
    statuses = {"new": "New", "failed": "Failed deployment", "used": "Deployed", "ready": "Ready"}
    for name, status in statuses.items():
        slow_maas.seed_machine(name, status)
    names = [*statuses, "lost"]
    declare(**{name: {"interfaces": {"eth1": {"mtu": 1400}}} for name in names})
    with pytest.raises(CommandExecutionError) as raised:
        old.call("process_assign_machines_ip")
    assert sorted(line.split(":")[3] for line in str(raised.value).splitlines()) == ["failed", "lost", "new"]
    assert yard.ops() == ["PUT"]
    assert old.call("deploy_machines") == summary(["ready"], [name for name in names if name != "ready"])
    assert yard.statuses() == statuses | {"ready": "Deploying"}
    with pytest.raises(CommandExecutionError, match="did you mean `ready`"):
        old.call("deploy_machines", "redy")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"disk_layout": {"type": "lvm", "root_device": "sdz"}}, "cannot be configured.*sdz"),
        ({"disk_layout": Yard.layout()}, "does not have its `disk_layout`"),
        ({"interfaces": STATIC}, "does not have its `interfaces`"),
    ],
)
def test_a_machine_that_differs_from_its_entry_is_not_deployed(old, yard, slow_maas, declare, keys, words):
    for name in ("web", "db"):
        slow_maas.seed_machine(name)
    declare(web=keys, db={})
    with pytest.raises(CommandExecutionError, match=f"web: not deployed, because it {words}"):
        old.call("deploy_machines")
    assert yard.statuses() == {"web": "Ready", "db": "Deploying"}


@pytest.mark.parametrize(
    ("status", "awaited", "words"),
    [
        ("Deployed", "Ready", "wait_for_ready_or_deployed"),
        ("Deploying", "Ready", "wait_for_ready_or_deployed"),
        ("Ready", "Deployed", "nothing is deploying it"),
        ("Rescue mode", "Ready|Deployed", "unrescue_machine"),
    ],
)
def test_a_wait_that_no_stage_can_end_fails_at_once(
    old, slow_maas, declare, simulated_clock, status, awaited, words
):
    slow_maas.seed_machine("web", status)
    declare(web={})
    with pytest.raises(CommandExecutionError, match=f"web: is {status}, not .*{words}"):
        old.call("wait_for_machine_status", req_status=awaited)
    assert simulated_clock() < 1


def test_a_wait_has_the_pillars_timeouts_and_attempts(old, yard, slow_maas, declare, simulated_clock):
    slow_maas.seed_machine("new", "New")
    slow_maas.seed_machine("web", "Failed deployment")
    declare(new={})
    with pytest.raises(CommandExecutionError, match="after 7200 s"):
        old.call("wait_for_machine_status")
    declare({"timeout": {"ready": 100, "deployed": 1000, "attempts": 3}}, new={}, web={})
    for arguments, seconds in [({}, 100), ({"req_status": "Deployed"}, 1000), ({"timeout": 20}, 20)]:
        with pytest.raises(CommandExecutionError, match=f"after {seconds} s"):
            old.call("wait_for_machine_status", machines="new", **arguments)

    started = simulated_clock()
    for arguments in ({"req_status": "Ready"}, {"req_status": "Deployed", "attempts": 1}):
        with pytest.raises(CommandExecutionError, match="web: is Failed deployment"):
            old.call("wait_for_machine_status", machines="web", **arguments)
        assert (yard.ops(), simulated_clock()) == ([], pytest.approx(started, abs=1))
    slow_maas.fail_next("web", "deploy")
    assert old.call("wait_for_machine_status", req_status="Deployed", machines="web") is True
    assert (yard.ops(), yard["web"]["status_name"]) == (["release", "deploy"] * 2, "Deployed")


def test_the_waiting_state_says_what_it_would_wait_for_and_what_failed(fleet, slow_maas, declare):
    slow_maas.seed_machine("web", "Commissioning")
    declare(web={})
    preview = fleet.state("machine_status_awaited", test=True)
    assert (preview["result"], preview["comment"]) == (None, "Would wait for web.")
    done = fleet.state("machine_status_awaited")
    assert (done["result"], done["changes"], done["comment"]) == (True, {}, "Ready (1): web")
    slow_maas.seed_machine("db", "Failed testing")
    failed = fleet.state("machine_status_awaited", machines="db,web")
    assert (failed["result"], "db: is Failed testing" in failed["comment"]) == (False, True)


def test_the_region_stage_prunes_but_leaves_machines_alone(fleet, yard, slow_maas, declare):
    slow_maas.seed_machine("stray")
    slow_maas.post("zones/", name="old")
    declare({"zones": {"new": {}}, "prune": ["zones", "machines"]}, web=yard.entry())
    assert fleet.state("region_managed")["result"] is True
    assert {zone["name"] for zone in slow_maas.get("zones/")} == {"default", "new"}
    assert yard.statuses() == {"stray": "Ready"}


def test_the_region_stage_keeps_dhcp_on_and_takes_one_range_key_twice(fleet, yard, slow_maas, declare):
    def subnet(net):
        return {"ipranges": {1: {"type": "dynamic", "start": f"{net}.100", "end": f"{net}.150"}}}

    (rack,) = slow_maas.get("rackcontrollers/")
    vlan = {"dhcp": True, "primary_rack": rack["hostname"]}
    region = {
        "fabrics": {"fabric-0": {"vlans": {0: vlan}}},
        "subnets": {f"{net}.0/24": subnet(net) for net in ("10.20.0", "10.30.0")},
        "devices": {"switch": {"mac": "00:00:5e:00:53:f0"}},
    }
    declare(region)
    assert fleet.errors(fleet.call("apply_region")) == {}
    assert (len(slow_maas.get("ipranges/")), len(slow_maas.get("devices/"))) == (2, 1)
    vlan["mtu"] = 9000
    fleet.state("region_managed")
    assert yard.ops() == ["PUT"]
    assert [slow_maas.get("fabrics/0/vlans/0/")[key] for key in ("dhcp_on", "mtu")] == [True, 9000]


def test_a_missing_key_file_is_named(salt, maas, tmp_path):
    salt.config = {"maas": {"url": maas.url, "token_file": str(tmp_path / "credentials")}}
    with pytest.raises(CommandExecutionError, match=str(tmp_path / "credentials")):
        salt.call("maas.machines_status")
    assert salt.state("maasng.machine_status_shown")["result"] is False


def test_an_interfaces_gateway_becomes_the_default_route(old, yard, slow_maas, declare):
    slow_maas.seed_machine("web")
    slow_maas.post("subnets/", cidr="10.30.0.0/24", gateway_ip="10.30.0.1")
    link = {"mode": "static", "subnet": "10.30.0.0/24", "ip": "10.30.0.5", "gateway": "10.30.0.1"}
    declare(web={"interfaces": {"eth1": link}})
    old.call("process_assign_machines_ip")
    assert yard["web"]["default_gateways"]["ipv4"]["gateway_ip"] == "10.30.0.1"


def test_a_disabled_region_costs_no_request(fleet, yard, declare):
    declare({"enabled": False, "zones": {"new": {}}}, web=yard.entry(interfaces=STATIC))
    for state in ("region_managed", "machine_addresses_assigned", "machine_status_awaited"):
        assert (fleet.state(state)["result"], fleet.tap.requests) == (True, [])


def test_a_status_that_is_newer_than_this_suite_is_shown(old, slow_maas, monkeypatch):
    record = type(slow_maas.machine(slow_maas.seed_machine("web")))
    shown = record.json
    monkeypatch.setattr(record, "json", lambda *args: shown(*args) | {"status": 99, "status_name": "Napping"})
    assert old.call("machines_status")["summary"] == {"Napping": 1}
    assert old.call("wait_for_machine_status", machines="web", test=True) is None


def test_a_changed_mac_deletes_nothing_and_no_password_is_logged(old, yard, declare, caplog):
    caplog.set_level("DEBUG")
    declare(web=yard.entry())
    old.call("process_machines")
    declare(web=yard.entry(pxe_interface_mac="00:00:5e:00:53:99"))
    with pytest.raises(CommandExecutionError, match="no interface with the MAC"):
        old.call("process_machines")
    assert (yard.ops(), list(yard.statuses())) == ([], ["web"])
    assert "create machine" in caplog.text
    assert "hunter22" not in caplog.text


def test_the_older_interface_block_changes_only_its_own_interface(old, yard, slow_maas, declare):
    macs = ["00:00:5e:00:53:01", "00:00:5e:00:53:02"]
    slow_maas.seed_machine("web", macs=macs)
    first = yard["web"]["interface_set"][0]
    assert first["links"]
    declare(web={"interface": {"mac": macs[1], "subnet": "10.20.0.0/24", "mode": "DHCP"}})
    old.call("process_assign_machines_ip")
    nics = yard["web"]["interface_set"]
    assert (nics[0], [link["mode"] for link in nics[1]["links"]]) == (first, ["dhcp"])


def test_the_sls_files_run_together_and_beside_the_whole_tree(minion, maas):
    yard = Yard(maas)
    minion.configure(maas=maas.settings)
    entry = yard.entry(interfaces=STATIC, disk_layout=yard.layout())
    minion.set_pillar({"maas": yard.tree(region={"zones": {"row-a": {}}}, web=entry)})
    everything = ",".join([*PIPELINE, *OTHERS, "maas"])

    preview = minion.call("state.apply", everything, test=True)
    assert (preview.code, maas.tap.writes) == (0, []), preview.stdout

    applied = minion.call("state.apply", everything)
    assert applied.code == 0, applied.stdout
    states = {key.split("_|-")[1]: state for key, state in applied.data.items()}
    changed = {name for name, state in states.items() if state["changes"] and ":" not in name}
    assert changed == {"maas_region", "maas_machines"} | {f"maas_machines_{stage}" for stage in STAGES[1:4]}
    assert states["maas_machines_status"]["comment"] == "Deployed (1): web"
    assert (maas.get("zones/row-a/")["name"], yard.partitions("web")) == ("row-a", 2)
    assert "10.20.0.50" in yard["web"]["ip_addresses"]


def test_the_functions_work_from_module_run(minion, maas):
    maas.seed_machine("web")
    minion.configure(maas=maas.settings)
    minion.set_pillar({"maas": Yard.tree(web={})})
    minion.write_sls(
        "own",
        "deploy: {module.run: [name: maas.deploy_machines]}\n"
        "wait: {module.run: [name: maas.wait_for_machine_status, kwargs: {req_status: Deployed}]}\n",
    )
    result = minion.call("state.apply", "own")
    assert (result.code, Yard(maas).statuses()) == (0, {"web": "Deployed"}), result.stdout
