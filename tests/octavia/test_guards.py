"""What must stay when part of a change cannot be made, on the real Octavia."""

from sandbox import tap
from tests.octavia.trees import (
    HTTP,
    POOL,
    QUOTA,
    held_members,
    is_write,
    member,
    members,
    named,
    only,
    path,
    site,
    web,
    writes,
)

CIDRS = {"allowed_cidrs": ["192.0.2.0/24"]}


def blocking(*rules):
    return {"l7policies": {"block": {"action": "REJECT", "rules": list(rules)}}}


def test_nothing_old_goes_until_the_new_is_there(octavia, project):
    listener = HTTP | {"default_pool": "web"} | blocking(path("/admin"))
    octavia.apply(site(listeners={"http": listener}, pools={"web": POOL | {"members": members(1, 2)}}))

    errors = octavia.refused(web({"new": member(3, subnet="aps")}, prune=True))
    assert "members:new failed" in errors["octavia:loadbalancers:site:pools:web:members:m1"]

    incomplete = {"type": "PATH", "value": "/b"}
    octavia.refused(site(listeners={"http": blocking(path("/a"), incomplete)}))
    project.tap.inject(tap.answer(QUOTA), is_write)
    assert octavia.apply(site(listeners={"http": blocking(path("/a"))}))["changes"] == []
    assert writes(project) == ["POST rules"]

    green = POOL | {"members": {"new": member(3, subnet="aps")}}
    octavia.apply(site(prune=True, listeners={"http": {"default_pool": "green"}}, pools={"green": green}))
    assert writes(project) == ["POST pools"]
    octavia.refused(site(prune=True, listeners={"http": {"default_pool": "gren"}}, pools={"green": {}}))

    for function, name, keys, words in [
        ("create_member", "m1", member(7), "exists already, at 10.30.0.1:80"),
        ("delete_member", "m1", {"address": "10.30.0.2"}, "is at 10.30.0.1:80"),
        ("delete_member", "label", {"address": "10.30.0.2"}, "add `protocol_port`"),
    ]:
        (error,) = octavia.call(function, name, pool="web", **keys)["errors"]
        assert words in error["comment"]
    assert held_members(project).keys() == {"m1", "m2"}


def test_a_replacement_shows_what_it_takes_and_leaves_no_listener_open_or_cut_off(octavia, project):
    listener = HTTP | CIDRS | {"default_pool": "web"}
    octavia.apply(site(listeners={"http": listener}, pools={"web": POOL | {"members": members(1)}}))
    moved = {"replace": True, "vip_address": "10.0.0.200"}

    for tree in {"loadbalancers": {}, "prune": ["loadbalancers"]}, site(**moved):
        deletion = octavia.plan(tree)["changes"][0]
        assert deletion["old"]["children"] == ["listeners:http", "pools:web", "pools:web:members:m1"]

    for tree, words in [
        (site(listeners={"http": HTTP}, **moved), "would lose its `allowed_cidrs`"),
        (site(listeners={"http": HTTP | {"protocol_port": 81, "replace": True}}), "would lose its"),
        (site(floating_ip="203.0.113.99", **moved), "there is no floating IP"),
        (web({}, protocol="TCP", replace=True), "the pools that a HTTP listener takes"),
    ]:
        (error,) = octavia.refused(tree).values()
        assert words in error

    (warning,) = octavia.plan(site(pools={"web": {"absent": True}}))["warnings"]
    assert (
        warning["comment"]
        == "traffic will be interrupted: the listener `http` is left without a default pool"
    )
    (warning,) = octavia.converge(web({}, protocol="PROXY", replace=True))["warnings"]
    assert warning["comment"] == "traffic will be interrupted: the pool is in use, and is replaced"
    assert only(project, "listeners")["default_pool_id"] == named(project, "pools")["web"]["id"]
