"""Another run or user acts between a group's choice and its writes."""

import pytest

from sandbox import tap
from tests.maas.groups.test_groups import WEB, actions, deployed


@pytest.fixture
def meanwhile(fleet):
    """Runs `act` just before the first request with this `op` reaches MAAS."""
    return lambda act, op="update_nodes": fleet.tap.inject(tap.before(act), when=lambda it: it.action == op)


def test_a_machine_that_another_group_tagged_too_is_let_go(fleet, groups, meanwhile, yard):
    groups.seed("a b c")
    groups.seed("old", "Deployed", group="db")
    meanwhile(lambda: groups.tag("db", add="a"))
    report = fleet.apply(groups.tree(web=2))
    assert (report["errors"], yard.ops()[1:]) == ([], ["update_nodes"] * 3 + ["deploy"] * 2)
    assert (groups.members(), groups.members("db")["a"]) == (deployed("b c"), "Ready")


def test_when_both_runs_let_go_the_machine_is_taken_again(fleet, groups, meanwhile):
    groups.seed("a")
    groups.seed("old", "Deployed", group="db")
    meanwhile(lambda: groups.tag("db", add="a"))
    is_search = lambda request: request.query.get("status") == ["ready"]  # noqa: E731
    fleet.tap.inject(tap.before(lambda: groups.tag("db", remove="a")), when=is_search, skip=3)
    assert fleet.apply(groups.tree(web=1))["errors"] == []
    assert (groups.members(), fleet.tap.unspent) == (deployed("a"), 0)


def test_a_surplus_is_withdrawn_and_the_other_runs_machines_are_deployed(fleet, groups, meanwhile):
    groups.seed("a b c d")
    meanwhile(lambda: groups.tag("web", add="d"))
    assert fleet.apply(groups.tree(web=2))["errors"] == []
    assert (groups.members(), groups.deployed()) == (deployed("a d"), ["a", "d"])


def test_a_machine_that_a_run_of_the_same_group_deploys_is_kept(fleet, groups, meanwhile, slow_maas):
    groups.seed("a b c")

    def rival():
        groups.tag("web", add="b c")
        slow_maas.post(f"machines/{groups.id('b')}/", op="deploy", distro_series="noble")

    meanwhile(rival)
    assert fleet.apply(groups.tree(web=2))["errors"] == []
    assert (groups.members(), groups.deployed()) == (deployed("b c"), ["b", "c"])


def test_a_surplus_that_the_other_run_was_deploying_gets_its_tag_back(fleet, groups, meanwhile, slow_maas):
    groups.seed("a b c")
    meanwhile(lambda: groups.tag("web", add="b c"))
    meanwhile(lambda: slow_maas.post(f"machines/{groups.id('b')}/", op="deploy", distro_series="noble"))
    assert fleet.apply(groups.tree(web=2))["errors"] == []
    assert (groups.members(), groups.deployed()) == (deployed("b c"), ["b", "c"])


def test_a_machine_that_was_put_on_hold_is_let_go(fleet, groups, meanwhile, slow_maas):
    groups.seed("a b")
    slow_maas.post("tags/", name="salt-hold")
    meanwhile(lambda: slow_maas.post("tags/salt-hold/", op="update_nodes", add=groups.id("a")))
    assert fleet.apply(groups.tree(web=1))["errors"] == []
    assert groups.members() == deployed("b")


def test_a_member_that_loses_its_tag_is_not_deployed(fleet, groups):
    groups.seed("a", group="web")
    fleet.tap.inject(tap.before(lambda: groups.tag("web", remove="a")), when=lambda it: "id" in it.query)
    (error,) = fleet.apply(groups.tree(web=1))["errors"]
    assert ("lost the tag" in error["comment"], fleet.tap.writes) == (True, [])


def test_an_idle_machine_left_in_two_groups_stays_in_one(fleet, groups):
    groups.seed("a", group="web db")
    groups.seed("b")
    assert actions(fleet.converge(groups.tree(web=1, db=1)))[0] == ("untag", "a")
    assert (groups.members(), groups.members("db")) == (deployed("b"), deployed("a"))


def test_a_deployed_machine_in_two_groups_is_an_error(fleet, groups):
    groups.seed("a", "Deployed", group="web db")
    assert "take the wrong one off" in fleet.refused(groups.tree(web={"count": 0, "force": True}))[WEB]
