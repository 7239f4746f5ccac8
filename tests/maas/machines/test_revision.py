"""A deployment's `revision` and options, and the scripts of a commissioning."""

import pytest

from sandbox import tap

WEB = "maas:region:machines:web"


def deployed(yard, **keys):
    return yard.tree(web={"status": "deployed", **keys})


def ran(maas, run):
    return {script.name for script in getattr(maas.machine("web"), run).scripts}


def test_the_revision_is_recorded_before_the_deployment_starts(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    assert fleet.apply(deployed(yard, revision=7))["changes"][0]["new"]["revision"] == "7"
    assert yard.ops() == ["allocate", "set_workload_annotations", "deploy"]
    assert yard["web"]["workload_annotations"] == {"salt-revision": "7"}


def test_another_revision_is_drift_and_none_is_unknown(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    slow_maas.seed_machine("old", "Deployed")
    fleet.converge(deployed(yard, revision="a"))
    entry = {"status": "deployed", "revision": "b"}
    drift = {note["path"]: note for note in fleet.apply(yard.tree(web=entry, old=entry))["drift"]}
    assert yard.ops() == []
    assert drift[WEB]["comment"] == "needs reinstalling with `infra.reinstall`"
    assert (drift[WEB]["old"], drift[WEB]["new"]) == ({"revision": "a"}, {"revision": "b"})
    assert "revision is unknown" in drift["maas:region:machines:old"]["comment"]


def test_a_revision_that_outlived_its_deployment_is_not_inherited(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    slow_maas.machine("web").annotations = {"salt-revision": "a", "team": "shop"}
    fleet.converge(deployed(yard))
    assert yard["web"]["workload_annotations"] == {"team": "shop"}


def test_a_refused_deployment_leaves_the_machine_ready(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    slow_maas.post(f"machines/{yard['web']['system_id']}/", op="set_storage_layout", storage_layout="blank")
    assert "Mount the root" in fleet.errors(fleet.apply(deployed(yard, revision="a")))[WEB]
    assert (yard.statuses(), yard["web"]["workload_annotations"]) == ({"web": "Ready"}, {})


@pytest.mark.parametrize("op", ["allocate", "set_workload_annotations", "deploy"])
def test_a_lost_reply_still_ends_in_one_deployment_with_its_revision(fleet, yard, slow_maas, op):
    slow_maas.seed_machine("web")
    slow_maas.tap.inject(tap.lose_reply, when=lambda request: request.action == op)
    assert fleet.apply(deployed(yard, revision="a"))["errors"] == []
    assert yard.ops() == ["allocate", "set_workload_annotations", "deploy"]
    assert yard["web"]["workload_annotations"] == {"salt-revision": "a"}


@pytest.mark.parametrize(("value", "words"), [(1.10, "quote it"), (" ", "one line"), ("a\nb", "one line")])
def test_a_revision_that_would_not_read_back_is_refused(fleet, yard, value, words):
    assert words in fleet.refused(deployed(yard, revision=value))[f"{WEB}:revision"]


def test_options_are_deployed_exported_and_then_only_drift(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    keys = {"enable_hw_sync": True, "ephemeral_deploy": True, "revision": "a"}
    without_root = {"type": "custom", "disk": {"sdb": {"fs_type": "ext4", "mount": "/srv"}}}
    fleet.converge(deployed(yard, disk_layout=without_root, **keys))
    assert (yard["web"]["enable_hw_sync"], yard["web"]["ephemeral_deploy"]) == (True, True)
    assert keys.items() <= fleet.call("export")["maas"]["region"]["machines"]["web"].items()
    (drift,) = fleet.apply(deployed(yard, enable_hw_sync=False))["drift"]
    assert (drift["old"], yard.ops()) == ({"enable_hw_sync": True}, [])


def test_a_redeployment_takes_a_declared_option_over_the_last_one(fleet, yard, slow_maas, salt):
    slow_maas.seed_machine("web")
    fleet.converge(deployed(yard, enable_hw_sync=True, ephemeral_deploy=True))
    salt.pillar = {"maas": deployed(yard, enable_hw_sync=False, revision="b")}
    assert fleet.call("redeploy_machine", "web")["errors"] == []
    assert (yard["web"]["enable_hw_sync"], yard["web"]["ephemeral_deploy"]) == (False, True)
    assert yard["web"]["workload_annotations"] == {"salt-revision": "b"}


SCRIPTS = {
    "60-always": {"script": "#!/bin/true"},
    "61-raid": {"script": "#!/bin/true", "tags": "noauto raid"},
}


@pytest.mark.parametrize(
    ("keys", "custom", "tests"),
    [
        ({}, {"60-always"}, {"smartctl-validate"}),
        ({"commissioning_scripts": [], "testing_scripts": "none"}, set(), set()),
        (
            {"commissioning_scripts": "raid, 60-always", "testing_scripts": ["memory", "smartctl-short"]},
            {"60-always", "61-raid"},
            {"memtester", "smartctl-short"},
        ),
    ],
)
def test_the_chosen_scripts_run_and_are_exported(fleet, yard, slow_maas, keys, custom, tests):
    fleet.converge(yard.tree(region={"commissioning_scripts": SCRIPTS}, web=yard.entry(**keys)))
    assert (ran(slow_maas, "commissioning") & SCRIPTS.keys(), ran(slow_maas, "testing")) == (custom, tests)
    exported = fleet.call("export")["maas"]["region"]["machines"]["web"]
    expected = {"commissioning_scripts": sorted(custom), "testing_scripts": sorted(tests)} if keys else {}
    assert {key: value for key, value in exported.items() if key.endswith("_scripts")} == expected


def test_an_unknown_script_fails_the_preview(fleet, yard):
    assert (
        "did you mean `memtester`" in fleet.refused(yard.tree(web=yard.entry(testing_scripts="memtest")))[WEB]
    )


def test_a_test_that_overwrites_the_disks_runs_only_by_name_and_is_not_exported(fleet, yard, slow_maas):
    keys = {"type": "testing", "tags": "storage", "destructive": True}
    slow_maas.post("scripts/", name="wipe", script="#!/bin/true", **keys)
    refusal = fleet.refused(yard.tree(web=yard.entry(testing_scripts="storage")))[WEB]
    assert "tests that overwrite the disks: wipe" in refusal
    fleet.converge(yard.tree(web=yard.entry(testing_scripts="wipe, memtester")))
    assert ran(slow_maas, "testing") == {"wipe", "memtester"}
    assert fleet.call("export")["maas"]["region"]["machines"]["web"]["testing_scripts"] == ["memtester"]
