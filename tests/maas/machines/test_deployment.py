"""What a deployment is given, and what is said when it or a commissioning fails."""

from base64 import b64decode

import pytest
import yaml

from sandbox import tap
from sandbox.server import Reply

WEB = "maas:region:machines:web"


def warnings(report):
    return "\n".join(warning["comment"] for warning in report["warnings"])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"architecture": "arm64"}, "no image for the architecture `arm64/generic`"),
        ({"min_hwe_kernel": "hwe-24.04"}, "they meet ga-24.04"),
        ({"status": "deployed", "distro_series": "jammy", "hwe_kernel": "ga-24.04"}, "only ga-22.04"),
    ],
)
def test_what_no_image_serves_fails_the_preview(fleet, yard, keys, words):
    assert words in fleet.refused(yard.tree(web=yard.entry(**keys)))[WEB]


def test_a_kernel_of_another_series_stops_a_redeployment_before_the_release(fleet, yard, slow_maas, salt):
    slow_maas.seed_machine("web", "Deployed")
    salt.pillar = fleet.call("export")
    for test in (True, False):
        report = fleet.call("redeploy_machine", "web", distro_series="jammy", test=test)
        assert ("no kernel `ga-24.04` for `jammy`" in fleet.errors(report)[WEB], yard.ops()) == (True, [])
    assert fleet.call("redeploy_machine", "web", distro_series="jammy", hwe_kernel="ga-22.04")["errors"] == []
    assert yard["web"]["distro_series"] == "jammy"


def test_user_data_as_a_mapping_is_cloud_config(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    config = {"password": "swordfish", "packages": ["nginx"]}
    report = fleet.converge(yard.tree(web={"status": "deployed", "user_data": config}))
    sent = b64decode(slow_maas.machine("web").user_data).decode()
    assert (sent.splitlines()[0], yaml.safe_load(sent)) == ("#cloud-config", config)
    assert "swordfish" not in str(report)


def test_cloud_config_that_is_not_yaml_gets_a_warning_that_quotes_none_of_it(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    broken = "#cloud-config\npassword: swordfish: x\n"
    for report in (
        fleet.call("validate", yard.tree(web={"user_data": broken})),
        fleet.call("deploy_machine", "web", user_data=broken, test=True),
    ):
        assert ("not valid YAML at line 2" in warnings(report), "swordfish" in str(report)) == (True, False)
    assert warnings(fleet.call("validate", yard.tree(web={"user_data": "#!/bin/sh\na: b: c"}))) == ""


@pytest.mark.parametrize(
    ("machines", "arguments", "words"),
    [
        ({}, {}, "no entry for it"),
        ({"web": {}}, {}, "its pillar entry has none"),
        ({}, {"user_data": ""}, ""),
        ({"web": {"user_data": "#!/bin/sh"}}, {}, ""),
    ],
)
def test_a_redeployment_without_user_data_says_so(fleet, yard, slow_maas, salt, machines, arguments, words):
    slow_maas.seed_machine("web", "Deployed")
    salt.pillar = {"maas": yard.tree(**machines)}
    said = warnings(fleet.call("redeploy_machine", "web", test=True, **arguments))
    assert words in said if words else said == ""


def test_a_machine_that_ran_from_memory_is_redeployed_to_memory(fleet, yard, slow_maas):
    system_id = slow_maas.seed_machine("web")
    slow_maas.post(f"machines/{system_id}/", op="deploy", ephemeral_deploy="true", enable_hw_sync="true")
    slow_maas.deployment_finishes("web")
    preview = fleet.call("redeploy_machine", "web", test=True)
    assert fleet.call("redeploy_machine", "web")["changes"] == preview["changes"]
    assert (yard["web"]["ephemeral_deploy"], yard["web"]["enable_hw_sync"]) == (True, True)


def test_the_functions_say_what_a_ready_machine_loses_or_lacks(fleet, yard, slow_maas, salt):
    slow_maas.seed_machine("web")
    salt.pillar = {"maas": yard.tree(web={"disk_layout": yard.layout()})}
    assert "resets its storage" in warnings(fleet.call("commission_machine", "web", test=True))
    assert "deploys it as it is" in fleet.call("deploy_machine", "web", test=True)["drift"][0]["comment"]


def at_the_first_poll(fleet, slow_maas, act):
    fleet.tap.inject(tap.before(act), lambda _: slow_maas.machine("web").status.label.endswith("ing"))


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("maas-lshw", "Failed commissioning. The script `maas-lshw` exited with status 3;"),
        (
            "smartctl-validate",
            "Failed testing. The script `smartctl-validate` on sda exited with status 3 (also",
        ),
    ],
)
def test_a_failed_script_is_named_in_place_of_an_older_error(fleet, slow_maas, script, words):
    system_id = slow_maas.seed_machine("web", "Deploying")
    slow_maas.installation_fails("web")
    slow_maas.post(f"machines/{system_id}/", op="release")
    slow_maas.operation_finishes("web")
    at_the_first_poll(fleet, slow_maas, lambda: slow_maas.commissioning_finishes("web", fail=script))
    error = fleet.errors(fleet.call("commission_machine", "web"))[WEB]
    assert words in error
    assert f"its last lines: {script}: checking | error: the check failed. For more, run" in error
    assert "Installation" not in error


def test_a_failed_installation_shows_the_end_of_its_log(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    at_the_first_poll(fleet, slow_maas, lambda: slow_maas.installation_fails("web"))
    tree = yard.tree(web={"status": "deployed"})
    for _ in ("in this run", "before it"):
        error = fleet.errors(fleet.apply(tree))[WEB]
        assert ("The installer exited with status 1" in error, "no such disk" in error) == (True, True)
        assert error.endswith("For more, run `maasng.machine_log` and `maasng.machine_events`")
    fleet.tap.inject(tap.answer(Reply(403)), lambda request: "/results/" in request.path)
    assert "it is Failed deployment" in fleet.errors(fleet.apply(tree))[WEB]


def test_a_machine_that_gets_no_write_needs_no_image(fleet, yard, slow_maas):
    slow_maas.seed_machine("held", "Deployed", locked=True)
    tree = yard.tree(
        {"provision": False}, new=yard.entry(architecture="arm64"), held={"min_hwe_kernel": "hwe-24.04"}
    )
    report = fleet.unchanged(tree)
    assert {note["resource"].rpartition(":")[2] for note in report["drift"]} == {"new", "held"}
