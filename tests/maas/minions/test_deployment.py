"""A minion's key pair: a new one for each deployment, and a record that matches it whatever goes wrong."""

from base64 import b64encode

import pytest

from saltinfra.maas.minions.keys import KeyPair
from sandbox import tap
from sandbox.server import Reply
from tests.maas.minions.helpers import (
    MINION,
    given_key,
    minion_entry,
    private_key_in,
    recorded_keys,
    script_in,
)

WEB = "maas:region:machines:web"


def is_op(op):
    return lambda request: request.action == op


@pytest.fixture
def tree(yard, slow_maas):
    slow_maas.seed_machine("web")
    return yard.tree(web=minion_entry())


def test_the_key_is_recorded_before_the_deployment_and_its_private_half_is_shown_nowhere(
    fleet, yard, slow_maas, tree, salt, tmp_path, caplog
):
    salt.pillar, plan = {"maas": tree}, tmp_path / "site.plan"
    preview = salt.call("infra.plan", save=str(plan))
    assert (preview["changes"][0]["new"]["salt_minion"], yard.ops()) == (
        "of salt.example.org, with a new key",
        [],
    )
    report = salt.call("infra.apply", plan=str(plan))
    assert (report["errors"], report["changes"]) == ([], preview["changes"])
    assert yard.ops() == ["allocate", "set_workload_annotations", "deploy"]
    assert recorded_keys(slow_maas) == [given_key(slow_maas)]
    sent = slow_maas.machine("web").user_data
    shown = f"{preview} {report} {plan.read_text()} {caplog.text} {yard['web']} {fleet.call('export')}"
    traces = ["PRIVATE", private_key_in(sent).splitlines()[3], sent[:30]]
    assert [trace for trace in traces if trace in shown] == []
    fleet.unchanged(tree)


def test_each_machine_attempt_and_redeployment_has_a_key_of_its_own(fleet, yard, slow_maas, salt):
    keys = []
    slow_maas.seed_machine("web")
    slow_maas.seed_machine("db")
    slow_maas.fail_next("web", "deploy")
    slow_maas.tap.inject(tap.before(lambda: keys.append(given_key(slow_maas))), is_op("release"), times=2)
    salt.pillar = {"maas": yard.tree(web=minion_entry() | {"attempts": 2}, db=minion_entry())}
    assert fleet.call("apply")["errors"] == []
    assert fleet.call("redeploy_machine", "web")["errors"] == []
    assert len({*keys, given_key(slow_maas), given_key(slow_maas, "db")}) == 4
    assert recorded_keys(slow_maas) == [given_key(slow_maas)]


@pytest.mark.parametrize("status", ["Ready", "Allocated"])
@pytest.mark.parametrize("entry", [minion_entry(), {"status": "deployed"}], ids=["minion", "no minion"])
def test_the_key_of_a_stopped_run_or_an_earlier_owner_is_removed(fleet, yard, slow_maas, status, entry):
    slow_maas.seed_machine("web", status)
    slow_maas.machine("web").annotations = {(old := KeyPair.generate()).record_name: old.public, "team": "a"}
    fleet.converge(yard.tree(web=entry))
    assert recorded_keys(slow_maas) == ([given_key(slow_maas)] if "salt_minion" in entry else [])
    assert yard["web"]["workload_annotations"]["team"] == "a"


@pytest.mark.parametrize("op", ["set_workload_annotations", "deploy"])
def test_a_run_that_is_overtaken_by_another_leaves_the_other_ones_key(fleet, yard, slow_maas, tree, op):
    rival = KeyPair.generate()

    def overtake():
        url = f"machines/{yard['web']['system_id']}/"
        slow_maas.post(url, "set_workload_annotations", **{rival.record_name: rival.public})
        slow_maas.post(url, "deploy", user_data=b64encode(b"the rival's").decode())

    slow_maas.tap.inject(tap.before(overtake), is_op(op))
    assert fleet.apply(tree)["errors"] == []
    assert recorded_keys(slow_maas) == [rival.public]


def test_a_run_goes_on_where_another_has_only_allocated_the_machine(fleet, yard, slow_maas, tree):
    def allocate():
        slow_maas.post("machines/", "allocate", system_id=yard["web"]["system_id"])

    slow_maas.tap.inject(tap.before(allocate), is_op("allocate"))
    assert (fleet.apply(tree)["errors"], yard.statuses()) == ([], {"web": "Deployed"})
    assert recorded_keys(slow_maas) == [given_key(slow_maas)]


@pytest.mark.parametrize("fault", [tap.lose_reply, tap.hang_up], ids=["it arrived", "it did not"])
def test_a_deployment_without_a_reply_keeps_the_key_that_the_machine_got(fleet, slow_maas, tree, fault):
    slow_maas.tap.inject(fault, is_op("deploy"))
    assert fleet.apply(tree)["errors"] == []
    assert recorded_keys(slow_maas) == [given_key(slow_maas)]


def test_a_refused_deployment_leaves_the_machine_ready_and_without_a_key(fleet, yard, slow_maas, tree):
    slow_maas.tap.inject(tap.answer(Reply(400, b"No.")), is_op("deploy"))
    assert "No." in fleet.errors(fleet.apply(tree))[WEB]
    assert (yard["web"]["status_name"] in ("Releasing", "Ready"), "release" in yard.ops()) == (True, True)
    assert recorded_keys(slow_maas) == []


def test_templates_are_merged_into_it_and_null_takes_it_back(fleet, yard, slow_maas):
    templates = {
        "base": minion_entry(grains={"role": "web", "site": "ams"}),
        "storage": {"template": "base", "salt_minion": {"grains": {"role": "storage"}}},
    }
    for name in "web", "plain":
        slow_maas.seed_machine(name)
    entries = {"web": {"template": "storage"}, "plain": {"template": "base", "salt_minion": None}}
    fleet.converge(yard.tree(region={"machine_templates": templates}, **entries))
    script = script_in(slow_maas.machine("web").user_data)
    assert ("role: storage\nsite: ams" in script, "master: salt.example.org" in script) == (True, True)
    assert (slow_maas.machine("plain").user_data, recorded_keys(slow_maas, "plain")) == (None, [])


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"salt_minion": {}}, "is required"),
        ({"salt_minion": {"master": []}}, "name the master"),
        ({"salt_minion": {"master": "https://salt/"}}, "is not a host name"),
        (minion_entry(master_finger="ab:cd"), "is not a fingerprint"),
        (minion_entry(version=3006.1), "quote it"),
        (minion_entry(version=9999), "must not be newer than its master"),
        (minion_entry(repository="https://apt.example.org stable main"), "a URL alone"),
        (minion_entry(repository_key="ABCD1234"), "should be a URL, or a key"),
        (minion_entry(grains=["web"]), "should be a mapping"),
        (minion_entry(config={"id": "other"}), "id is the machine's hostname"),
        ({"salt_minion": MINION, "user_data": {"salt_minion": {}}}, "cloud-init's own `salt_minion`"),
        ({"salt_minion": MINION, "distro_series": "rhel/9"}, "set `install: false`"),
    ],
)
def test_what_cannot_work_is_refused_in_the_preview(fleet, yard, tree, keys, words):
    assert words in str(fleet.refused(yard.tree(web={"status": "deployed"} | keys)))


def test_a_version_that_is_too_new_stops_a_redeployment_before_the_release(fleet, yard, slow_maas, salt):
    slow_maas.seed_machine("web", "Deployed")
    salt.pillar = {"maas": yard.tree(web=minion_entry(version=9999))}
    assert ("is newer than" in fleet.errors(fleet.call("redeploy_machine", "web"))[WEB], yard.ops()) == (
        True,
        [],
    )
