"""A drain and an apply that meet, and drained members that an apply would delete. On the real Octavia."""

import pytest

from saltinfra.core.sources import Host
from saltinfra.octavia.service import Octavia
from sandbox.tap import before
from tests.octavia.trees import (
    actions,
    held_members,
    is_write,
    member,
    members,
    members_url,
    settle,
    site,
    web,
    writes,
)

DRAINED = {"weight": 0, "tags": ["salt-drained:5"]}


def put(project, name, fields):
    project.put(f"{members_url(project)}/{held_members(project)[name]['id']}", {"member": fields})
    settle(project)


def state(project, name):
    return {key: held_members(project)[name][key] for key in DRAINED}


def after_the_plan(project, act):
    def fault(forward):
        reply = forward()
        act()
        return reply

    project.tap.inject(fault, lambda request: request.path.endswith("/members"))


@pytest.mark.parametrize("others", [{}, members(2)], ids=["alone", "in a batch"])
def test_a_drain_outlasts_an_apply_whenever_it_lands(octavia, project, others):
    def drain():
        put(project, "m1", DRAINED)

    octavia.apply(web({"m1": member(1, weight=5)}))
    after_the_plan(project, drain)
    report = octavia.apply(web({"m1": member(1, weight=7, tags=["new"])} | others))
    assert (report["errors"], len(project.tap.writes)) == ([], 1)
    assert "weight" not in report["changes"][0]["new"]
    held = state(project, "m1")
    assert (held["weight"], sorted(held["tags"])) == (0, ["new", "salt-drained:5"])

    put(project, "m1", {"weight": 5, "tags": []})
    project.tap.inject(before(drain), is_write)
    report = octavia.apply(
        web({name: entry | {"weight": 7} for name, entry in (members(1) | others).items()})
    )
    assert (report["errors"], state(project, "m1")) == ([], DRAINED)
    assert (report["changes"][-1]["new"], "drained again" in report["warnings"][0]["comment"]) == (
        {"weight": 0},
        True,
    )


def test_a_member_with_the_tag_and_a_weight_is_never_called_drained(octavia, project):
    octavia.apply(web({"m1": member(1, weight=5), "m2": member(2)}))

    def overwrite():
        put(project, "m1", {"weight": 7})

    # The reads: the plan's, the one after the write, and the one after the grace time.
    project.tap.inject(before(overwrite), lambda request: request.path.endswith("/members"), skip=2)
    (error,) = octavia.call("drain_member", "m1", pool="web", grace=0, min_healthy=0)["errors"]
    assert error["comment"].startswith("not drained: another client changed its weight")
    (drift,) = octavia.unchanged(web(members(1, 2)))["drift"]
    assert drift["comment"].startswith("is not drained: it has the tag of a drain, but weight 7")


def test_a_drained_member_stays_drained_while_its_host_leaves_and_returns(octavia, project, monkeypatch):
    hosts = {"m1": 1, "m2": 2, "m3": 3}
    monkeypatch.setattr(
        Octavia, "hosts", lambda *_: [Host(n, member(at)["address"]) for n, at in hosts.items()]
    )
    source = {"address_pool": "apps", "protocol_port": 80, "weight": 5}
    tree = web({}, prune=True, members_from=source)
    octavia.apply(tree)

    del hosts["m1"]
    after_the_plan(project, lambda: put(project, "m1", DRAINED))
    raced = octavia.apply(tree)
    assert (raced["errors"], raced["changes"], project.tap.writes) == ([], [], [])
    (drift,) = octavia.unchanged(tree)["drift"]
    assert drift["path"].endswith("members:m1") and "is drained; it is not deleted" in drift["comment"]

    del hosts["m2"]
    hosts["m4"] = 4
    octavia.converge(tree)
    assert (writes(project), held_members(project).keys()) == (["PUT members"], {"m1", "m3", "m4"})
    assert state(project, "m1") == DRAINED

    hosts["m1"] = 9
    assert [action for action, _ in actions(octavia.converge(tree))] == ["create", "delete"]
    assert (held_members(project)["m1"]["address"], state(project, "m1")) == ("10.30.0.9", DRAINED)

    for replacing in web({}, protocol="PROXY", replace=True), site(vip_address="10.0.0.77", replace=True):
        (error,) = octavia.refused(replacing).values()
        assert "the drained member `m1` would come back in service" in error
    octavia.converge(web({"m1": {"absent": True}}))
    assert held_members(project).keys() == {"m3", "m4"}
