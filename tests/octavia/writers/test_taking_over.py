"""What serves requests stays until its successor does, on the real Octavia."""

from sandbox import tap
from tests.octavia.trees import (
    HTTP,
    MONITOR,
    POOL,
    QUOTA,
    is_write,
    member,
    members,
    named,
    path,
    settle,
    site,
)

OFF, ON = {"admin_state_up": False}, {"admin_state_up": True}


def routing(pools, policy, **listener):
    policies = {"l7policies": {"api": policy | {"rules": [path("/a")]}}}
    pools = {name: POOL | it for name, it in pools.items()}
    return site(pools=pools, listeners={"http": HTTP | policies | listener})


def test_traffic_stays_where_it_is_if_a_member_cannot_be_enabled(octavia, project):
    def tree(blue, green, default_pool="blue", policy=OFF):
        pools = {"blue": {"members": blue}, "green": {"members": {"m3": member(3) | green}}}
        return routing(pools, {"redirect_pool": "green"} | policy, default_pool=default_pool)

    blue = {"m1": member(1), "m2": member(2) | OFF}
    assert octavia.apply(tree(blue, OFF))["errors"] == []
    (warning,) = octavia.plan(tree(blue, OFF, policy=ON))["warnings"]
    assert warning["comment"] == "traffic will be interrupted: the pool `green` has no member in service"

    swapped = {"m1": {"absent": True}, "m2": member(2) | ON}
    for wanted in tree(swapped, OFF), tree(blue, ON, "green"), tree(blue, ON, policy=ON):
        project.tap.inject(tap.answer(QUOTA), is_write)
        assert octavia.apply(wanted)["changes"] == []
    octavia.converge(tree(swapped, ON, "green", ON))


def test_a_stand_in_uses_its_pool_until_a_run_covers_its_policy(octavia, project, caplog):
    new = {"members": members(2)}
    old = {"members": members(1), "healthmonitor": MONITOR}
    assert octavia.apply(routing({"old": old, "new": new}, {"redirect_pool": "new"}))["errors"] == []
    body = {
        "name": f"salt-stand-in-{named(project, 'l7policies')['api']['id']}-abcdef",
        "listener_id": named(project, "listeners")["http"]["id"],
        "action": "REDIRECT_TO_POOL",
        "redirect_pool_id": named(project, "pools")["old"]["id"],
    }
    id = project.post("l7policies", {"l7policy": body})["id"]
    settle(project)
    project.post(f"l7policies/{id}/rules", {"rule": path("/b")})
    settle(project)

    (error,) = octavia.errors(octavia.plan(site(pools={"old": {"absent": True}}))).values()
    assert body["name"] in error
    emptied = old | {"members": {}, "prune": True}
    assert "interrupted" in str(
        octavia.plan(site(pools={"old": emptied}, listeners={"http": {}}))["warnings"]
    )
    octavia.call("export")
    assert "finish that run, and export again" in caplog.text

    gated = emptied | {"min_healthy": 1}
    octavia.converge(routing({"old": gated, "new": new}, {"redirect_pool": "new"}))
    assert list(named(project, "l7policies")) == ["api"]
