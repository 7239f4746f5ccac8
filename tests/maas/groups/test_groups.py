"""`machine_groups`: who joins, who leaves, and what else respects a group."""

from base64 import b64decode
from email import message_from_bytes

import pytest
import yaml
from salt.version import __saltstack_version__ as SALT_VERSION

from saltinfra.core.operations import Operations
from saltinfra.maas.groups.members import group_machines
from saltinfra.maas.service import Maas
from sandbox import tap

WEB = "maas:region:machine_groups:web"
MACHINES = "maas:region:machines"
FORCED_TO_TWO = {"count": 2, "force": True}


def deployed(names):
    return dict.fromkeys(names.split(), "Deployed")


def actions(report):
    return [(change["action"], change["path"].rpartition(":")[2]) for change in report["changes"]]


def test_the_shared_example_converges_as_written(fleet, groups, shared_data):
    tree = yaml.safe_load((shared_data.parent / "examples/group.yaml").read_text())["maas"]
    groups.seed("a1 a2 a3 a4", zone="a")
    groups.seed("b1 b2", zone="b")
    groups.seed("c1", zone="c", tags=["gpu"])
    fleet.converge(tree)
    assert groups.members() == deployed("a1 a2 b1 b2")
    fleet.unchanged(tree)
    assert len(fleet.tap.requests) <= 3


def test_members_are_tagged_before_any_other_write_and_get_the_template(fleet, groups, yard):
    groups.seed("a b c")
    template = {"tags": ["front"], "disk_layout": yard.layout()}
    tree = groups.tree(template, {"tags": {"front": {}}}, web={"count": 2, "machine": {"description": "Web"}})
    report = fleet.converge(tree)
    assert actions(report)[2:4] == [("tag", "a"), ("tag", "b")]
    first = next(request for request in fleet.tap.writes if not request.path.endswith("/tags/"))
    assert (first.action, first.form) == ("update_nodes", {"add": [groups.id("a"), groups.id("b")]})
    assert groups.members() == deployed("a b")
    assert {"front", "salt-group-web"} <= set(yard["a"]["tag_names"])
    assert (yard["b"]["description"], yard.partitions("b"), yard["c"]["status_name"]) == ("Web", 2, "Ready")


def test_too_few_says_what_left_out_how_many(fleet, groups, slow_maas):
    slow_maas.post("resourcepools/", name="lab")
    fit = {"tags": ["ssd"], "zone": "a"}
    groups.seed("ok named", **fit)
    groups.seed("busy", "Deployed", **fit)
    groups.seed("held", tags=["salt-hold"])
    groups.seed("taken", group="db")
    groups.seed("elsewhere1 elsewhere2")
    groups.seed("pooled", pool="lab", **fit)
    groups.seed("plain", zone="a")
    groups.seed("gpu", tags=["ssd", "gpu"], zone="a")
    groups.seed("slow", cpu_count=1, **fit)
    groups.seed("small", memory=2047, **fit)
    match = fit | {"pool": "default", "not_tags": "gpu", "min_cpus": 2, "min_memory": "2GiB"}
    tree = groups.tree((), {"machines": {"named": {}}}, web={"count": 2, "match": match})
    assert fleet.refused(tree)[WEB] == (
        "has 0 of 2 members, and takes none, because only 1 of the 11 Ready machines could join. Left out:"
        " 1 locked or on hold; 1 in another group; 1 declared by name; 2 by `zone: a`; 1 by `pool: default`;"
        " 1 by `tags: ssd`; 1 by `not_tags: gpu`; 1 by `min_cpus: 2`; 1 by `min_memory: 2GiB`"
    )
    arm = fleet.refused(groups.tree(web={"count": 1, "match": {"architecture": "arm64"}}))
    assert arm[WEB].endswith("9 by `architecture: arm64`")
    fleet.converge(groups.tree(web={"count": 1, "match": match | {"architecture": "AMD64"}}))
    assert groups.members() == deployed("named")


def test_growing_fills_the_emptiest_zone_with_the_smallest_machines(fleet, groups):
    groups.seed("a1 a2", "Deployed", group="web", zone="a")
    groups.seed("a3 a4", zone="a")
    groups.seed("b0", zone="b", memory=65536)
    groups.seed("b1 b2", zone="b")
    groups.seed("c1", zone="c")
    fleet.converge(groups.tree(web={"count": 6, "spread": "zone"}))
    assert groups.members() == deployed("a1 a2 a3 b1 b2 c1")


def test_the_group_with_fewer_candidates_chooses_first(fleet, groups):
    groups.seed("a", tags=["gpu"])
    groups.seed("b")
    fleet.converge(groups.tree(web=1, ml={"count": 1, "match": {"tags": ["gpu"]}}))
    assert (groups.members(), groups.members("ml")) == (deployed("b"), deployed("a"))


def test_a_misspelt_tag_in_not_tags_is_pointed_out(fleet, groups):
    groups.seed("a", tags=["gpus"])
    (warning,) = fleet.plan(groups.tree(web={"count": 1, "match": {"not_tags": ["gpu"]}}))["warnings"]
    assert warning["comment"].endswith("did you mean `gpus`?")


def test_a_machine_that_cannot_get_the_template_is_not_taken(fleet, groups):
    groups.seed("a")
    errors = fleet.errors(fleet.apply(groups.tree({"zone": "nowhere"}, web=1)))
    assert errors[f"{MACHINES}:a"].endswith("(from template `base`)")
    assert "takes no machine" in errors[WEB]
    assert groups.members() == {}


def test_a_failed_member_is_reported_and_not_replaced(fleet, groups, slow_maas):
    groups.seed("a b spare")
    slow_maas.fail_next("a", "deploy")
    assert list(fleet.errors(fleet.apply(groups.tree(web=2)))) == [f"{MACHINES}:a"]
    assert "Failed deployment" in fleet.refused(groups.tree(web=2))[f"{MACHINES}:a"]
    assert "not replaced: a (Failed deployment)" in fleet.plan(groups.tree(web=2))["warnings"][0]["comment"]
    assert groups.members() == {"a": "Failed deployment", "b": "Deployed"}


def test_a_lower_count_is_drift_until_it_is_forced(fleet, groups, yard):
    groups.seed("a1 a2 a3", "Deployed", group="web", zone="a", distro_series="noble")
    groups.seed("b1 b2", "Deployed", group="web", zone="b", distro_series="noble")
    groups.seed("a0", "Failed deployment", group="web", zone="a")
    groups.seed("b0", group="web", zone="b")
    group = {"count": 3, "spread": "zone"}
    (drift,) = fleet.apply(groups.tree(web=group))["drift"]
    assert (drift["comment"], yard.ops()) == ("keeps its members; `force: true` releases b0, a0, a3, b2", [])
    assert "release 4 of 7 members, and `max_remove` allows 3" in fleet.errors(
        fleet.apply(groups.tree(web=group | {"force": True}))
    ).get(WEB)
    assert yard.ops() == []
    report = fleet.converge(groups.tree({"quick_erase": True}, web=group | {"force": True, "max_remove": 4}))
    assert actions(report)[:3] == [("untag", "b0"), ("release", "a0"), ("untag", "a0")]
    assert all(it.form["quick_erase"] == ["true"] for it in fleet.tap.writes if it.action == "release")
    assert (groups.members(), groups.deployed()) == (deployed("a1 a2 b1"), ["a1", "a2", "b1"])


def test_held_named_and_other_users_members_never_leave(fleet, groups, slow_maas):
    slow_maas.post("users/", username="eve", email="eve@example.org", password="x", is_superuser=0)
    groups.seed("a named", "Deployed", group="web")
    groups.seed("locked", "Deployed", group="web", locked=True)
    groups.seed("theirs", "Deployed", group="web", owner="eve")
    report = fleet.converge(groups.tree((), {"machines": {"named": {}}}, web={"count": 0, "force": True}))
    assert groups.members() == deployed("locked named theirs")
    assert "cannot come down to its count" in report["drift"][0]["comment"]


def test_a_run_that_stops_between_release_and_untagging_is_finished_by_the_next(fleet, groups):
    groups.seed("a b c", "Deployed", group="web")
    tree = groups.tree(web={"count": 2, "force": True})
    fleet.tap.inject(tap.hang_up, when=lambda request: request.action == "update_nodes", times=4)
    assert fleet.apply(tree)["errors"]
    assert groups.members() == deployed("a b") | {"c": "Ready"}
    fleet.unchanged(groups.tree(web=2))
    assert actions(fleet.converge(tree)) == [("untag", "c")]


def test_without_provision_nobody_joins_or_leaves(fleet, groups):
    groups.seed("a", "Deployed", group="db", distro_series="noble")
    groups.seed("b")
    report = fleet.unchanged(groups.tree(web=1, db={"count": 0, "force": True}) | {"provision": False})
    assert {note["path"] for note in report["drift"]} == {WEB, f"{MACHINES}:a"}


def test_prune_spares_members_and_the_tags_of_groups(fleet, groups, slow_maas, yard):
    groups.seed("a spare")
    groups.seed("other", group="undeclared")
    slow_maas.post("tags/", name="old")
    region = {"machines": {}, "tags": {}, "prune": ["machines", "tags"]}
    assert "not pruned while" in fleet.plan(groups.tree((), region, web=3))["warnings"][0]["comment"]
    assert "spare" not in dict(map(reversed, actions(fleet.plan(groups.tree((), region, web=3)))))
    fleet.converge(groups.tree({"status": "ready", "tags": []}, region, web=1))
    assert (set(yard.statuses()), groups.members()) == ({"a", "other"}, {"a": "Ready"})
    tags = {tag["name"] for tag in slow_maas.get("tags/")} - {"virtual"}
    assert tags == {"salt-group-web", "salt-group-undeclared"}


def test_groups_alone_do_not_declare_the_collections_that_prune_names(fleet, groups, yard):
    groups.seed("a spare", tags=["kept"])
    fleet.converge(groups.tree((), {"prune": ["machines", "tags"]}, web=1))
    assert "kept" in yard["spare"]["tag_names"]


def test_a_tag_that_a_group_chooses_by_is_not_pruned(fleet, groups):
    groups.seed("a", tags=["gpu"])
    tree = groups.tree((), {"tags": {}, "prune": ["tags"]}, web={"count": 0, "match": {"not_tags": ["gpu"]}})
    assert "the group `web`" in fleet.refused(tree)["maas:region:tags:gpu"]


def test_only_selects_a_group_with_its_members(fleet, groups):
    groups.seed("a b")
    tree = groups.tree((), {"zones": {"new": {}}}, web=1, db=1)
    fleet.converge(tree, only="maas:region:zones")
    assert groups.deployed() == []
    fleet.converge(tree, only=WEB)
    assert (groups.members(), groups.members("db")) == (deployed("a"), {})


def test_an_export_has_the_count_and_changes_nothing(fleet, groups):
    groups.seed("a b", "Deployed", group="web")
    groups.seed("spare")
    tree = fleet.call("export", kind="machine_groups,machines,tags")["maas"]
    assert tree["region"]["machine_groups"] == {"web": {"count": 2}}
    assert "salt-group" not in str(tree)
    assert fleet.unchanged(tree)["drift"] == []


def test_calls_on_one_machine_and_stages_see_the_template(fleet, groups, yard):
    groups.seed("a b", group="web")
    groups.seed("spare")
    template = {"distro_series": "jammy", "user_data": "#!/bin/sh", "disk_layout": yard.layout()}
    fleet.salt.pillar = {"maas": groups.tree(template, web=2)}
    assert fleet.call("deploy_machine", "a")["errors"] == []
    assert (yard["a"]["distro_series"], yard.partitions("a")) == ("jammy", 0)
    assert fleet.call("redeploy_machine", "a")["warnings"] == []
    assert yard.partitions("a") == 2
    for stage in "storage", "deploy":
        assert fleet.call("apply_machine_stage", stage)["errors"] == []
    assert fleet.call("wait_for_machines", status="deployed")["machines"] == deployed("a b")
    assert (yard["b"]["distro_series"], yard.partitions("b")) == ("jammy", 2)


def test_a_command_can_get_the_members_as_items(groups, slow_maas):
    groups.seed("b a named", "Deployed", group="web")
    tree = groups.tree((), {"machines": {"named": {}}}, web=3)
    run = Operations(Maas, ("maas",), slow_maas.settings, {}, set(), None).start(tree, None)
    items = group_machines(run.service, "web", attempts=2).collection.items
    found = [(it.obj["hostname"], it.spec.distro_series, it.spec.attempts) for it in items]
    assert found == [("a", "noble", 2), ("b", "noble", 2)]


@pytest.mark.parametrize(
    ("keys", "template", "path", "message"),
    [
        ({"count": None}, {}, "count", "should be"),
        ({"count": -1}, {}, "count", "greater than or equal to 0"),
        ({"absent": True}, {}, "absent", "`count: 0`"),
        ({"match": {"min_memory": 2048}}, {}, "match:min_memory", "has no unit"),
        ({"match": {"min_cpu": 2}}, {}, "match:min_cpu", "did you mean `min_cpus`"),
        ({"match": {"pool": None}}, {}, "match:pool", "any machine could be taken"),
        ({"match": {"zone": ""}}, {}, "match:zone", "any machine could be taken"),
        ({"template": "bass"}, {}, "", "did you mean `base`"),
        ({}, {"zoen": "a"}, "machine:zoen", "(from template `base`)"),
        ({}, {"pxe_interface_mac": "00:00:5e:00:53:01"}, "machine:pxe_interface_mac", "one machine"),
        ({}, {"interfaces": {"eth0": {"ip": "10.0.0.1"}}}, "machine:interfaces", "10.0.0.1 belongs to one"),
        ({}, {"tags": ["salt-group-db"]}, "machine:tags", "sets its own"),
        ({"spread": "zone"}, {"zone": "a"}, "machine:zone", "undoes `spread`"),
    ],
)
def test_bad_input_is_refused_before_any_request(fleet, groups, keys, template, path, message):
    errors = fleet.refused(groups.tree(template, web={"count": 1} | keys))
    assert message in errors[f"{WEB}:{path}".removesuffix(":")]
    assert fleet.tap.requests == []


def test_a_name_that_no_tag_can_hold_is_refused(fleet, groups):
    assert "only letters" in fleet.refused(groups.tree(**{"web.eu": 1}))[f"{WEB}.eu"]


def test_the_old_pipelines_region_stage_takes_no_machine(fleet, groups):
    groups.seed("a")
    fleet.salt.pillar = {"maas": groups.tree((), {"zones": {"new": {}}}, web=1)}
    fleet.salt.call("maasng.apply_region")
    assert ([request.form["name"] for request in fleet.tap.writes], groups.members()) == ([["new"]], {})


def test_each_member_is_deployed_as_a_minion_of_its_own(fleet, groups):
    groups.seed("a b")
    minion = {"master": "salt.example.org", "master_finger": ":".join(["ab"] * 32)}
    fleet.converge(groups.tree({"salt_minion": minion}, web=2))
    sent = {b64decode(it.form["user_data"][0]) for it in fleet.tap.writes if it.action == "deploy"}
    assert len(sent) == 2
    scripts = [message_from_bytes(it).get_payload()[-1].get_payload(decode=True).decode() for it in sent]
    assert all(f"{SALT_VERSION.major}.{SALT_VERSION.minor + 1}~" in script for script in scripts)


def test_groups_that_grow_together_find_an_assignment_if_there_is_one(fleet, groups):
    groups.seed("a", tags=["x", "y"])
    groups.seed("b", tags=["x"])
    groups.seed("c d", tags=["y"])
    wishes = {name: {"count": count, "match": {"tags": [name]}} for name, count in (("x", 1), ("y", 3))}
    too_many = fleet.plan(groups.tree(**wishes, z=1))
    assert "4 chosen for another group" in fleet.errors(too_many)["maas:region:machine_groups:z"]
    fleet.converge(groups.tree(**wishes))
    assert (groups.members("x"), groups.members("y")) == (deployed("b"), deployed("a c d"))


def test_a_group_without_spread_leaves_the_zones_to_one_with_it(fleet, groups):
    groups.seed("a", zone="small")
    groups.seed("b c", zone="large")
    fleet.converge(groups.tree(db=1, web={"count": 2, "spread": "zone"}))
    assert (groups.members(), groups.members("db")) == (deployed("a b"), deployed("c"))


@pytest.mark.parametrize(
    ("seed", "entry"),
    [
        ({"owner": "eve"}, None),
        ({"group": "web db"}, None),
        ({"status": "Ready", "tags": ["salt-hold"]}, None),
        ({}, {"absent": True, "force": True}),
        ({}, {"status": "ready", "force": True}),
    ],
)
def test_no_working_member_is_released_in_place_of_one_that_does_no_work(
    fleet, groups, slow_maas, seed, entry
):
    slow_maas.post("users/", username="eve", email="eve@example.org", password="x", is_superuser=0)
    groups.seed("a b", "Deployed", group="web")
    groups.seed("odd", **{"status": "Deployed", "group": "web"} | seed)
    report = fleet.apply(groups.tree((), (entry and {"machines": {"odd": entry}}) or {}, web=FORCED_TO_TWO))
    assert {"a", "b"} <= set(groups.deployed())
    assert any("odd (" in note["comment"] for note in report["drift"])


def test_prune_spares_the_candidates_of_a_group_whose_choice_cannot_be_planned(fleet, groups, yard):
    groups.seed("a spare")
    report = fleet.apply(groups.tree({"zone": "nowhere"}, {"machines": {}, "prune": ["machines"]}, web=1))
    assert set(yard.statuses()) == {"a", "spare"}
    assert "not pruned while the group `web`" in report["warnings"][0]["comment"]
