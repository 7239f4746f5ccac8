"""The execution functions for one machine, the old formula's among them."""

import pytest
import yaml
from salt.exceptions import CommandExecutionError

from sandbox import tap

WEB = "maas:region:machines:web"


@pytest.mark.parametrize(
    ("function", "status", "field", "value"),
    [
        ("power_off_machine", "Deployed", "power_state", "off"),
        ("abort_machine", "Deploying", "status_name", "Allocated"),
        ("lock_machine", "Deployed", "locked", True),
        ("rescue_machine", "Deployed", "status_name", "Rescue mode"),
        ("unrescue_machine", "Rescue mode", "status_name", "Deployed"),
        ("mark_machine_broken", "Ready", "status_name", "Broken"),
        ("mark_machine_fixed", "Broken", "status_name", "Ready"),
        ("deploy_machine", "Ready", "status_name", "Deployed"),
        ("release_machine", "Deployed", "status_name", "Ready"),
    ],
)
def test_an_action_previews_survives_a_lost_reply_and_is_done_once(
    fleet, yard, slow_maas, function, status, field, value
):
    slow_maas.seed_machine("web", status)
    preview = fleet.call(function, "web", test=True)
    assert (len(preview["changes"]), yard.ops()) == (1, [])
    fleet.tap.inject(tap.lose_reply, lambda request: request.is_write)
    report = fleet.call(function, "web", comment="Because")
    assert (report["errors"], report["changes"], yard["web"][field]) == ([], preview["changes"], value)
    assert fleet.tap.writes[-1].form["comment"] == ["Because"]
    again = fleet.call(function, "web")
    assert (again["errors"], again["changes"], yard.ops()) == ([], [], [])


@pytest.mark.parametrize(
    ("function", "seed", "words"),
    [
        ("power_on_machine", {"status": "Allocated"}, "would deploy it"),
        ("power_off_machine", {"power_type": "manual"}, "no control"),
        ("power_off_machine", {"status": "Deployed", "locked": True}, "it is locked"),
        ("unlock_machine", {"status": "Deployed", "locked": True, "tags": ["salt-hold"]}, "salt-hold"),
        ("lock_machine", {}, "it is Ready"),
        ("mark_machine_broken", {"status": "Deployed", "owner": "ann"}, "belongs to ann"),
        ("release_machine", {"status": "Deployed", "owner": "ann"}, "force=True"),
        ("redeploy_machine", {"status": "Deployed", "owner": "ann"}, "belongs to ann"),
        ("redeploy_machine", {"status": "Deployed", "locked": True}, "it is locked"),
        ("commission_machine", {"status": "Deployed"}, "it is Deployed"),
        ("deploy_machine", {"status": "Broken", "reason": "bad fan"}, "bad fan"),
    ],
)
def test_an_action_that_must_not_happen_says_why(fleet, yard, slow_maas, function, seed, words):
    slow_maas.post("users/", username="ann", email="ann@example.org", password="x", is_superuser=0)
    slow_maas.seed_machine("web", **seed)
    assert words in fleet.errors(fleet.call(function, "web"))[WEB]
    assert yard.ops() == []


@pytest.mark.parametrize("status", ["Deployed", "Deploying", "Allocated", "Broken"])
def test_failed_only_releases_no_other_machine(fleet, yard, slow_maas, status):
    slow_maas.seed_machine("web", status)
    slow_maas.seed_machine("bad", "Failed deployment")
    refusal = fleet.errors(fleet.call("release_machine", "web", failed_only=True))[WEB]
    assert (f"`failed_only`, because it is {status}" in refusal, yard.ops()) == (True, [])
    for ops in (["release"], []):
        assert (fleet.call("release_machine", "bad", failed_only=True)["errors"], yard.ops()) == ([], ops)
    assert yard.statuses() == {"web": status, "bad": "Ready"}


def test_power_unlock_and_events(fleet, yard, slow_maas):
    slow_maas.seed_machine("web", "Deployed", locked=True)
    for function in ("unlock_machine", "power_off_machine", "power_on_machine"):
        assert fleet.call(function, "web")["changes"]
    assert fleet.call("machine_power_state", "web") == {"state": "on"}
    events = fleet.call("machine_events", "web", level="debug", limit=2)
    assert [event["type"] for event in events] == ["User powering up node", "User powering down node"]


def test_commissioning_again_keeps_the_pillars_bmc_account(fleet, yard, slow_maas, salt):
    slow_maas.seed_machine("web", "Failed commissioning")
    salt.pillar = {"maas": yard.tree(web={"power_parameters": {"power_pass": "not-a-secret"}})}
    assert fleet.call("commission_machine", "web")["errors"] == []
    assert (yard.statuses(), slow_maas.machine("web").power.parameters["power_user"]) == (
        {"web": "Ready"},
        "bmc",
    )


def test_redeploy_applies_the_pillars_storage_and_keeps_the_series(fleet, yard, slow_maas, salt):
    slow_maas.add_image("jammy")
    slow_maas.seed_machine("web", "Deployed", distro_series="jammy")
    salt.pillar = {"maas": yard.tree(web={"disk_layout": yard.layout("9T")})}
    assert (fleet.call("redeploy_machine", "web")["result"], yard.ops()) == (False, [])
    salt.pillar = {"maas": yard.tree(web={"disk_layout": yard.layout()})}
    preview = fleet.call("redeploy_machine", "web", test=True)
    report = fleet.call("redeploy_machine", "web")
    assert (report["errors"], report["changes"]) == ([], preview["changes"])
    assert (yard.statuses(), yard.partitions("web"), yard["web"]["distro_series"]) == (
        {"web": "Deployed"},
        2,
        "jammy",
    )


def test_the_single_states(fleet, yard):
    assert fleet.state("machine_present", "web", test=True, **yard.entry())["result"] is None
    assert fleet.state("machine_present", "web", **yard.entry())["changes"]["status"]["new"] == "Ready"
    assert fleet.state("machine_absent", "web")["changes"]
    assert (fleet.state("machine_absent", "web")["changes"], yard.statuses()) == ({}, {})


def test_the_old_look_ups(fleet, yard, slow_maas):
    for name, status in {"web": "Deployed", "db": "Failed deployment", "spare": "Ready"}.items():
        slow_maas.seed_machine(name, status)
    assert fleet.call("list_machines") == {name: yard[name] for name in ("web", "db", "spare")}
    assert list(fleet.call("list_machines", ["Ready", "deployed"])) == ["web", "spare"]
    assert list(fleet.call("list_machines", "Failed deployment")) == ["db"]
    assert (fleet.call("get_machine", "web"), yard.full_listings()) == (yard["web"], [])
    assert fleet.call("get_machine", "nobody") == {"error": {0: "there is no machine `nobody`"}}
    with pytest.raises(CommandExecutionError, match="no machine `nobody`"):
        fleet.call("machine_power_state", "nobody")


def test_the_old_writes(fleet, yard, slow_maas):
    assert fleet.call("create_machine", "web", **yard.entry())["result"] is True
    assert "exists already" in fleet.errors(fleet.call("create_machine", "web", **yard.entry()))[WEB]
    assert fleet.call("update_machine", "web", description="Front")["changes"]
    assert fleet.call("update_machine", "nobody", description="Front")["result"] is False
    assert "would be" in fleet.call("action_machine", "web", "deploy", test=True)["new"]
    assert list(fleet.call("action_machine", "web", "deploy", "Go")) == ["new"]
    assert (yard.statuses(), yard["web"]["description"]) == ({"web": "Deploying"}, "Front")
    with pytest.raises(CommandExecutionError, match="force"):
        fleet.call("delete_machine", "web")
    fleet.call("action_machine", "web", "lock")
    with pytest.raises(CommandExecutionError, match="locked"):
        fleet.call("delete_machine", "web", force=True)
    fleet.call("action_machine", "web", "unlock")
    assert fleet.call("delete_machine", "web", force=True) == {"new": "Machine web deleted"}

    slow_maas.seed_machine("db", "Failed testing")
    fleet.call("action_machine", "db", "override_failed_testing")
    fleet.call("action_machine", "db", "mark_broken", "Bad fan")
    assert (yard.statuses(), yard["db"]["error_description"]) == ({"db": "Broken"}, "Bad fan")


def test_every_machine_of_the_old_pillars_is_valid(fleet, shared_data):
    count = 0
    for file in sorted(shared_data.glob("legacy-pillars/*.yaml")):
        region = yaml.safe_load(file.read_text())["maas"]["region"]
        tree = {"region": {key: region[key] for key in ("machines", "timeout") if key in region}}
        failing = [error["path"].rpartition(":")[2] for error in fleet.call("validate", tree)["errors"]]
        # The README's two examples have one BMC.
        assert failing == (["machine1_old_schema"] if file.stem == "formula-readme" else []), file.name
        count += len(region.get("machines", ()))
    assert count == 17
