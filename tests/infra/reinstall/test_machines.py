"""Which machines are taken, and what keeps one from being wiped. There is no load balancer here."""

import pytest
from salt.exceptions import CommandExecutionError

from saltinfra.core import clock
from saltinfra.maas.minions.admission import Admission, Refused
from sandbox import tap
from tests.maas.minions.helpers import MINION, given_key, recorded_keys

ONCE_EACH = {"web1": 1, "web2": 1, "web3": 1}


def turns(report):
    return [(it["turn"], it["machine"]) for it in report["order"]]


def comments(report, topic):
    return {it["path"].rpartition(":")[2]: it["comment"] for it in report[topic]}


def test_the_preview_shows_what_the_run_does_and_a_second_run_writes_nothing(farm):
    farm.build()
    farm.template["disk_layout"] = farm.yard.layout()
    preview = farm.without_writes(test=True, max_unavailable=2)
    assert turns(preview) == [(1, "web1"), (1, "web2"), (2, "web3")]
    assert preview["order"][0]["wipes"] == ["sda", "sdb", "sdc", "sdd"]
    assert "`pause` adds a wait" in comments(preview, "warnings")["web1"]
    done = farm.finish(max_unavailable=2)
    assert sorted(map(repr, done["changes"])) == sorted(map(repr, preview["changes"]))
    assert (farm.releases, farm.yard.partitions("web3")) == (ONCE_EACH, 2)
    farm.assert_whole()
    assert farm.without_writes()["changes"] == farm.converge()["drift"] == []


@pytest.mark.parametrize("most", [1, 2])
def test_no_more_than_max_unavailable_are_out(farm, most):
    farm.build()
    out = []
    count = tap.before(lambda: out.append(sum(it != "Deployed" for it in farm.yard.statuses().values())))
    farm.maas.tap.inject(count, times=float("inf"))
    farm.finish(max_unavailable=most)
    assert max(out) == most


def test_pause_waits_after_each_machine(farm):
    farm.build(2)
    start = clock.now()
    farm.finish(pause=100)
    assert 200 < clock.now() - start < 300


@pytest.mark.parametrize("keys", [{"revision": "2"}, {}, {"disk_layout": "layout"}])
def test_a_machine_without_a_revision_is_taken_only_by_name_and_only_once(farm, keys):
    farm.build(revision=None)
    del farm.template["revision"]
    farm.template |= {"disk_layout": farm.yard.layout()} if "disk_layout" in keys else keys
    assert "name it in `machines=`" in comments(farm.without_writes(), "drift")["web1"]
    farm.finish(machines="web1,web3")
    assert farm.releases == {"web1": 1, "web3": 1}
    assert "up to date" in comments(farm.without_writes(machines="web1,web3"), "warnings")["web1"]


def test_layout_drift_beside_the_right_revision_takes_a_name(farm):
    farm.build(1)
    farm.template |= {"revision": "1", "disk_layout": farm.yard.layout()}
    assert "`disk_layout`" in comments(farm.without_writes(), "drift")["web1"]
    farm.finish(machines="web1")
    assert farm.yard.partitions("web1") == 2


def test_again_wipes_a_machine_that_is_up_to_date_once_for_each_label(farm):
    farm.build(2).finish()
    for label in "ticket-42", 43:
        farm.forget()
        farm.on("allocate", tap.answer(tap.Reply(400, b"no")))
        assert farm.reinstall(machines="web1,web2", again=label)["errors"]
        farm.finish(machines="web1,web2", again=label)
        assert farm.releases == {"web1": 1, "web2": 1}
        assert farm.without_writes(machines="web1,web2", again=label)["result"]
    farm.assert_whole()
    assert farm.converge()["changes"] == []


def test_it_gives_way_to_a_run_that_took_another_machine_at_the_same_moment(farm):
    farm.build()
    other = {"op": "update_nodes", "add": farm.yard["web3"]["system_id"]}
    farm.on("update_nodes", tap.before(lambda: farm.maas.post("tags/salt-reinstalling/", **other)))
    assert "web1: not taken out, because 2 would be out" in farm.reinstall()["comment"]
    assert (farm.releases, farm.tagged()) == ({}, ["web3"])
    farm.finish()
    assert farm.releases == ONCE_EACH


def test_taking_the_tag_off_calls_the_release_off(farm):
    farm.build(1)
    off = {"op": "update_nodes", "remove": farm.yard["web1"]["system_id"]}
    farm.on("update_nodes", lambda forward: (forward(), farm.maas.post("tags/salt-reinstalling/", **off))[0])
    assert "was taken off" in farm.reinstall()["comment"]
    assert not farm.releases


def test_a_member_with_an_entry_of_its_own_gets_that(farm):
    farm.build(2)
    farm.region["machines"] = {"web2": {"revision": "own"}}
    farm.finish()
    assert farm.revisions() == ["2", "own"]


def test_held_and_locked_machines_are_skipped(farm):
    farm.build()
    farm.hold("web1")
    farm.maas.post(f"machines/{farm.yard['web2']['system_id']}/", op="lock")
    assert comments(farm.finish(), "drift") == {
        "web1": "skipped, because it is tagged `salt-hold`",
        "web2": "skipped, because it is locked",
    }
    assert farm.releases == {"web3": 1}


def test_a_hold_just_before_the_release_stops_it(farm):
    farm.build()
    farm.on("update_nodes", lambda forward: (forward(), farm.hold("web1"))[0])
    assert "salt-hold" in farm.reinstall()["comment"]
    assert not farm.releases


def test_a_machine_that_is_down_already_counts(farm):
    farm.build()
    farm.maas.post(f"machines/{farm.yard['web3']['system_id']}/", op="mark_broken")
    for which in {}, {"machines": "web1"}:
        assert "`max_unavailable` is 1: web3 is Broken" in farm.without_writes(**which)["comment"]
    assert turns(farm.reinstall(max_unavailable=2, test=True)) == [(1, "web1"), (2, "web2")]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"distro_series": "warty"}, "no image for the series"),
        ({"disk_layout": {"disk": {"sdb": {"partition_schema": {"part1": {"size": "9T"}}}}}}, "sdb"),
        ({"disk_layout": {"disk": {"big": {"match": {"size": ">90T"}}}}}, "big"),
    ],
)
def test_a_fault_in_the_last_machine_keeps_the_first_from_being_released(farm, entry, message):
    farm.build()
    farm.region["machines"] = {"web3": {"revision": "2", **entry}}
    (error,) = farm.without_writes()["errors"]
    assert error["resource"].endswith("web3")
    assert message in error["path"] + error["comment"]


@pytest.mark.parametrize("entry", [{"distro_series": "jammy"}, {"ephemeral_deploy": True}])
def test_what_the_release_would_forget_has_to_be_declared(farm, entry):
    farm.build(1, **entry)
    (key,) = entry
    del farm.template[key]
    assert f"`{key}`" in farm.without_writes()["comment"]


def test_the_minion_does_not_wipe_itself(farm):
    farm.build(2)
    farm.salt.config["id"] = "web2.example.org"
    assert "is the minion that runs this" in farm.without_writes()["comment"]


def test_provision_false_only_reports(farm):
    farm.build(1)
    farm.pillar["maas"]["provision"] = False
    assert "`provision` is false" in comments(farm.without_writes(), "drift")["web1"]


def test_it_stops_at_a_failed_deployment_which_no_state_touches_and_the_next_run_tries_again(farm):
    farm.build()
    farm.maas.fail_next("web2", "deploy")
    assert "Failed deployment" in farm.reinstall()["comment"]
    assert (farm.releases, farm.tagged()) == ({"web1": 1, "web2": 1}, ["web2"])
    farm.finish()
    assert farm.releases == ONCE_EACH | {"web2": 2}
    farm.assert_whole()


def test_a_state_leaves_a_released_machine_and_its_marks_alone(farm):
    farm.build(2, tags=[])
    farm.on("allocate", tap.answer(tap.Reply(400, b"no")))
    assert farm.reinstall()["errors"]
    farm.maas.seed_machine("spare")
    farm.region |= {"tags": {}, "machines": {"spare": {}}}
    farm.pillar["maas"]["prune"] = ["tags", "machines"]
    for count in 2, 1:
        farm.group |= {"count": count, "force": True}
        report = farm.converge()
        assert (report["changes"], farm.tagged()) == ([], ["web1"])
        assert "being reinstalled" in comments(report, "drift")["web1"]


def test_a_revision_that_is_taken_back_before_the_release_wipes_nothing(farm):
    farm.build(1)
    farm.template["disk_layout"] = farm.yard.layout()  # which alone is no reason, unless it is named
    farm.on("release", tap.answer(tap.Reply(400, b"no")))
    assert farm.reinstall()["errors"]
    farm.forget()
    farm.template["revision"] = "1"
    farm.finish()
    assert (farm.releases, farm.tagged()) == ({}, [])


def test_the_master_vouches_for_the_new_key_alone(farm):
    from saltinfra.maas.service import Maas

    farm.build(1, salt_minion=MINION)
    old = given_key(farm.maas, "web1")
    farm.finish()
    new = given_key(farm.maas, "web1")
    assert recorded_keys(farm.maas, "web1") == [new] != [old]
    session = Maas(("maas",), Maas.tree_spec.model_validate(farm.maas.settings), {})
    admission = Admission(owner=farm.yard["web1"]["owner"], allow=["web*"])
    assert admission.vouched_key(session, "web1", [old, new]) == new
    with pytest.raises(Refused):
        admission.vouched_key(session, "web1", [old])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either `group` or `machines`"),
        ({"group": "web", "machines": "web1"}, "either `group` or `machines`"),
        ({"machines": ""}, "name the machines"),
        ({"machines": "web9"}, "no machine `web9`"),
        ({"machines": "web1", "again": True}, "takes a label"),
        ({"group": "web", "again": "x"}, "name them in `machines`"),
        ({"group": "wbe"}, "did you mean"),
        ({"group": "web", "max_unavailable": 0}, "`max_unavailable`"),
        ({"group": "web", "grace": True}, "`grace`"),
        ({"group": "web", "save": None}, "path of a file"),
        ({"group": "web", "plan": ""}, "path of a file"),
        ({"group": "web", "region": "dc2"}, "no machines under `dc2`"),
    ],
)
def test_bad_arguments(farm, arguments, message):
    farm.build(1)
    with pytest.raises(CommandExecutionError, match=message):
        farm.call("infra.reinstall", **arguments)
    assert farm.writes == []


def test_a_machine_without_an_entry_is_refused(farm):
    farm.build(1)
    farm.maas.seed_machine("db", "Deployed")
    assert "does not say what to install" in farm.without_writes(machines="web1,db")["comment"]


def test_a_saved_plan_is_carried_out_once_and_by_this_command_alone(farm, tmp_path):
    farm.build()
    file = str(tmp_path / "web.plan")
    order = farm.without_writes(save=file, max_unavailable=2)["order"]
    assert farm.call("infra.show", file)["order"] == order
    with pytest.raises(CommandExecutionError, match="plan of a reinstall"):
        farm.call("infra.apply", plan=file)
    with pytest.raises(CommandExecutionError, match="differs from the saved plan"):
        farm.reinstall(plan=file, max_unavailable=3)
    farm.finish(plan=file)
    farm.assert_whole()
    assert farm.without_writes(plan=file)["result"]


@pytest.mark.parametrize("change", ["revision", "hold lifted", "layout"])
def test_a_saved_plan_wipes_nothing_that_it_does_not_show(farm, tmp_path, change):
    farm.build()
    farm.hold("web3")
    farm.without_writes(save=(file := str(tmp_path / "web.plan")))
    if change == "hold lifted":
        farm.maas.delete("tags/salt-hold/")
    else:
        farm.template |= {"revision": "3"} if change == "revision" else {"disk_layout": farm.yard.layout()}
    report = farm.without_writes(plan=file)
    assert (report["result"], len(report["differences"])) == (False, 1 if change == "hold lifted" else 2)


def test_the_machines_of_a_profile(farm):
    farm.build(1)
    farm.pillar, farm.salt.config = {"dc2": farm.pillar["maas"]}, {"dc2": farm.salt.config["maas"]}
    farm.finish(region="dc2", profiles={"dc2": "maas"})
    farm.assert_whole()
