"""The states and functions for single resources, on the real Octavia."""

import pytest
from salt.exceptions import CommandExecutionError

from tests.octavia.trees import HTTP, MONITOR, member, only, path, settle


def test_each_kind_comes_and_goes(octavia, project):
    def ensure(function, name, **keys):
        preview = octavia.state(function, name, test=True, **keys)
        assert (preview["result"], project.tap.writes) == (None, [])
        done = octavia.state(function, name, **keys)
        assert (done["result"], done["changes"]) == (True, preview["changes"]), done["comment"]
        again = octavia.state(function, name, **keys)
        assert (again["result"], again["changes"], project.tap.writes) == (True, {}, [])

    early = octavia.state("member_present", "m", test=True, pool="web", **member(1))
    assert (early["result"], "there is no pool `web`" in early["comment"]) == (None, True)
    ensure("loadbalancer_present", "site", vip_subnet="apps")
    ensure("listener_present", "http", loadbalancer_id=only(project, "loadbalancers")["id"], **HTTP)
    listener = only(project, "listeners")
    habits = {"lb_method": "source_ip", "persistence": {"type": "SOURCE_IP"}, "tenant_id": project.id}
    ensure("pool_present", "web", listener_id=listener["id"], protocol="HTTP", **habits)
    pool = only(project, "pools")
    assert (pool["lb_algorithm"], pool["session_persistence"]["type"]) == ("SOURCE_IP", "SOURCE_IP")
    assert only(project, "listeners")["default_pool_id"] == pool["id"]
    taken = octavia.state("pool_present", "other", listener="http", protocol="HTTP", **habits)
    assert (taken["result"], "has the default pool `web`" in taken["comment"]) == (False, True)
    project.put(f"listeners/{listener['id']}", {"listener": {"default_pool_id": None}})
    settle(project)
    ensure("pool_present", "web", listener="http")
    assert only(project, "listeners")["default_pool_id"] == pool["id"]

    ensure("member_present", "m", pool_id=pool["id"], **member(1))
    ensure("healthmonitor_present", "label", pool="web", **MONITOR)
    ensure("l7policy_present", "p", listener="http", action="REJECT")
    ensure("l7rule_present", "label", l7policy="p", **path("/a"))

    assert octavia.call("get_pool", pool["id"])["name"] == "web"
    assert octavia.call("get_healthmonitor", "web")["delay"] == 5
    assert octavia.call("get_l7rule", "PATH STARTS_WITH '/a'", l7policy="p")["value"] == "/a"
    assert [m["address"] for m in octavia.call("list_members", pool="web")] == ["10.30.0.1"]
    assert octavia.call("update_member", "m", pool="web", weight=4, test=True)["changes"][0]["new"] == {
        "weight": 4
    }
    assert (
        "exists already"
        in octavia.call("create_member", "m", pool="web", **member(1))["errors"][0]["comment"]
    )
    with pytest.raises(CommandExecutionError, match=r"no listener `htp`.*did you mean `http`"):
        octavia.call("get_listener", "htp", loadbalancer="site")

    ensure("l7rule_absent", "label", l7policy="p", **path("/a"))
    ensure("l7policy_absent", "p", listener="http")
    ensure("healthmonitor_absent", "web")
    ensure("member_absent", "m", pool="web")
    ensure("pool_absent", "web", loadbalancer="site")
    ensure("listener_absent", listener["id"])
    assert project.get("pools") == project.get("listeners") == []
    assert octavia.state("member_absent", "m", pool="web")["result"] is True
