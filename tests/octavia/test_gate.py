"""`min_healthy` on a pool, against real Octavia. The tests set the members' statuses."""

import pytest

from saltinfra.core import clock
from saltinfra.octavia.gate.marks import PROBE
from sandbox.tap import answer, before
from tests.octavia import trees
from tests.octavia.trees import HTTP, MONITOR, POOL, actions, held_members, member, members, named, only, site

DETECTION = (5 + 3) * 3 + 10
GATE = "octavia:loadbalancers:site:pools:green:min_healthy"
PROBE_PATH = "listeners:http:l7policies:salt-probe-green"
PROBING = [("create", PROBE_PATH), ("create", f"{PROBE_PATH}:rules:0"), ("delete", PROBE_PATH)]


def gated(entries, **keys):
    return POOL | {"members": entries, "healthmonitor": MONITOR, "min_healthy": 1, "prune": True} | keys


def colours(default, green, **listener):
    pools = {"blue": POOL | {"members": members(1)}, "green": green}
    return site(listeners={"http": HTTP | {"default_pool": default} | listener}, pools=pools)


def weights(project):
    return {name: (it["weight"], it["tags"]) for name, it in held_members(project, "green").items()}


def default_pool(project):
    return project.get(f"pools/{named(project, 'listeners')['http']['default_pool_id']}")["name"]


@pytest.fixture
def health(cloud, project, between_polls):
    """Statuses by name. As time passes they reach the members of `green`, but only while it is in use."""
    statuses = {}

    def check():
        for pool in project.get("pools", name="green") if statuses else ():
            for it in project.get(f"pools/{pool['id']}/members") if pool["listeners"] else ():
                if statuses.get(it["name"]) not in (None, it["operating_status"]):
                    cloud.set_status(it["id"], operating=statuses[it["name"]])

    between_polls(check)
    return statuses


def test_a_switch_goes_through_a_probe_and_outlasts_a_stale_status(octavia, project, cloud, health):
    green = gated(members(2), steady=0, healthy_timeout=10)
    built = octavia.converge(colours("blue", green))
    assert (trees.writes(project), built["warnings"]) == (["POST loadbalancers"], [])  # nothing to protect
    cloud.set_status(held_members(project, "green")["m2"]["id"], operating="ONLINE")

    unbuildable = green | {"members": members(2) | {"m3": member(3, subnet="mistyped")}}
    assert actions(octavia.plan(colours("green", unbuildable))) == []

    health["m2"] = "ERROR"
    listener = ["octavia:loadbalancers:site:listeners"]
    failed = octavia.apply(colours("green", green), only=listener)
    assert "`m2` is ERROR" in octavia.errors(failed)[GATE]
    assert (actions(failed), default_pool(project), project.get("l7policies")) == (PROBING, "blue", [])

    cloud.set_status(held_members(project, "green")["m2"]["id"], operating="ONLINE")
    health["m2"], began = "ONLINE", clock.now()
    assert actions(octavia.converge(colours("green", green))) == [*PROBING, ("update", "listeners:http")]
    assert trees.writes(project) == ["POST l7policies", "POST rules", "PUT listeners", "DELETE l7policies"]
    assert (default_pool(project), clock.now() - began >= DETECTION) == ("green", True)

    plain, began = {key: green[key] for key in (*POOL, "members", "healthmonitor")}, clock.now()
    costs = [octavia.unchanged(colours("green", it)) and len(project.tap.requests) for it in (green, plain)]
    assert (costs[0], clock.now()) == (costs[1], began)


def test_new_members_wait_at_weight_0_and_the_old_ones_stay_until_they_are_up(octavia, project, health):
    def tree(entries, **keys):
        return colours("green", gated(entries, **{"min_healthy": 2, "healthy_timeout": 60} | keys))

    octavia.apply(tree(members(2, 3)))
    health |= {"m2": "ONLINE", "m3": "ONLINE", "m4": "DRAINING", "m5": "ERROR"}
    new = {"m4": member(4, weight=7, tags=["mine"]), "m5": member(5)}
    assert "1 healthy (`m5` is ERROR)" in octavia.errors(octavia.apply(tree(new)))[GATE]
    held = {name: (weight, sorted(tags)) for name, (weight, tags) in weights(project).items()}
    waiting = {"m4": (0, ["mine", "salt-waiting:7"]), "m5": (0, ["salt-waiting:1"])}
    assert held == {"m2": (1, []), "m3": (1, [])} | waiting

    exported = octavia.call("export")["octavia"]["loadbalancers"]["site"]["pools"]["green"]["members"]
    assert (exported["m4"]["weight"], exported["m4"]["tags"]) == (7, ["mine"])
    alone = octavia.call("update_member", "m4", pool="green", weight=7)
    assert (project.tap.writes, "waits at weight 0" in str(alone)) == ([], True)

    health["m5"] = "DRAINING"
    done = [action for action, _ in actions(octavia.converge(tree(new)))]
    assert (done, trees.writes(project)) == (
        ["admit"] * 2 + ["delete"] * 2,
        ["PUT members", "PUT members"],
    )
    assert weights(project) == {"m4": (7, ["mine"]), "m5": (1, [])}

    octavia.call("drain_member", "m5", pool="green", grace=0, min_healthy=0)
    refusal = octavia.refused(tree({"m5": member(5), "m6": member(6)}))
    assert "the pool would have only 1 to count" in refusal[GATE]

    assert octavia.apply(tree(new | members(6)))["errors"]
    octavia.converge(tree(new | members(6), min_healthy=0))
    assert weights(project)["m6"] == (1, [])


def test_without_the_gate_waiting_members_get_their_weights_before_the_old_ones_go(octavia, project, health):
    def tree(entries, **keys):
        return colours("green", gated(entries, healthy_timeout=10, **keys))

    octavia.apply(tree(members(2)))
    assert octavia.apply(tree(members(3)))["errors"]
    assert "interrupted" not in str(octavia.plan(tree(members(3)))["warnings"])

    project.tap.inject(answer(trees.QUOTA), lambda it: it.method == "PUT")
    assert octavia.apply(tree(members(3), min_healthy=0))["errors"]
    assert weights(project) == {"m2": (1, []), "m3": (0, ["salt-waiting:1"])}
    done = octavia.converge(tree(members(3), min_healthy=0))
    assert [action for action, _ in actions(done)] == ["admit", "delete"]
    assert weights(project) == {"m3": (1, [])}


def test_a_member_at_weight_0_keeps_its_sticky_clients_until_the_gate_opens(octavia, project, health):
    def tree(entries):
        sticky = {"type": "HTTP_COOKIE"}
        return colours("green", gated(entries, healthy_timeout=10, session_persistence=sticky))

    octavia.apply(tree({"m2": member(2, weight=0)}))
    assert octavia.apply(tree(members(3)))["errors"]
    assert weights(project) == {"m2": (0, []), "m3": (0, ["salt-waiting:1"])}


def test_two_listeners_swap_pools_only_when_both_gates_open(octavia, project, cloud, health):
    def tree(first, second, green):
        listeners = {"http": HTTP | {"default_pool": first}}
        listeners["other"] = HTTP | {"protocol_port": 81, "default_pool": second}
        pools = {"blue": gated(members(1), healthy_timeout=10), "green": gated(green, healthy_timeout=10)}
        return site(listeners=listeners, pools=pools)

    octavia.apply(tree("blue", "green", members(2)))
    cloud.set_status(held_members(project, "blue")["m1"]["id"], operating="ONLINE")
    swapped = tree("green", "blue", members(3))
    assert actions(octavia.apply(swapped)) == [("create", "pools:green:members:m3")]

    health["m3"] = "DRAINING"
    octavia.converge(swapped)
    other = named(project, "listeners")["other"]["default_pool_id"]
    assert (default_pool(project), other) == ("green", named(project, "pools")["blue"]["id"])
    assert weights(project) == {"m3": (1, [])}


def test_a_policy_waits_for_the_gate_and_takes_its_place_beside_the_probe(octavia, project, health):
    def policy(value, **keys):
        return {"redirect_pool": "green", "rules": [trees.path(value)]} | keys

    def tree(**policies):
        return colours("blue", gated(members(2), healthy_timeout=10), l7policies=policies, prune=True)

    octavia.apply(tree(off=policy("/off", admin_state_up=False)))
    wanted = tree(off=policy("/off", admin_state_up=True), new=policy("/new"), last=policy("/z", position=3))
    assert actions(octavia.apply(wanted)) == PROBING
    assert only(project, "l7policies")["admin_state_up"] is False

    health["m2"] = "ONLINE"
    octavia.converge(wanted)
    held = {name: (it["position"], it["admin_state_up"]) for name, it in named(project, "l7policies").items()}
    assert held == {"off": (1, True), "new": (2, True), "last": (3, True)}


def test_a_probe_that_was_left_behind_is_not_exported_and_goes_in_the_next_run(octavia, project, health):
    green = gated(members(2), healthy_timeout=10)
    octavia.apply(colours("blue", green))
    project.tap.inject(
        answer(None, after_write=True), lambda it: it.path.endswith("/l7policies") and it.is_write
    )
    project.tap.inject(answer(trees.QUOTA), lambda it: it.method == "DELETE")
    assert octavia.apply(colours("green", green))["errors"]
    probe = only(project, "l7policies")
    (rule,) = project.get(f"l7policies/{probe['id']}/rules")
    assert (probe["description"], len(rule["value"])) == (PROBE + rule["value"], 32 + len(".invalid"))
    assert "probe" not in str(octavia.call("export"))
    assert actions(octavia.plan(colours("blue", green | {"min_healthy": 0}))) == [("delete", PROBE_PATH)]

    cleaned = octavia.converge(colours("blue", {"absent": True}))
    assert actions(cleaned) == [("delete", PROBE_PATH), ("delete", "pools:green")]


def test_a_pool_that_goes_out_of_use_during_the_wait_does_not_pass(octavia, project, health):
    octavia.apply(colours("blue", gated(members(2))))
    health["m2"] = "ONLINE"
    url = f"/pools/{named(project, 'pools')['green']['id']}"

    def remove_probe():
        project.delete(f"l7policies/{only(project, 'l7policies')['id']}")
        trees.settle(project)

    project.tap.inject(before(remove_probe), lambda it: it.path.endswith(url))
    assert "went out of use" in octavia.errors(octavia.apply(colours("green", gated(members(2)))))[GATE]
    assert default_pool(project) == "blue"


def test_a_gate_that_cannot_open_fails_in_the_preview(octavia, project, health):
    def tree(default, **keys):
        return colours(default, gated(members(2), **keys), protocol="TCP")

    assert "has none" in octavia.errors(octavia.plan(tree("blue", healthmonitor=None)))[GATE]
    octavia.apply(tree("blue"))
    assert "no HTTP listener that could take a probe" in octavia.refused(tree("green"))[GATE]
    for monitor, lack in (None, "has none"), (MONITOR | {"admin_state_up": False}, "has a disabled one"):
        assert lack in octavia.errors(octavia.plan(tree("green", healthmonitor=monitor)))[GATE]
    assert "without `min_healthy`" in str(octavia.refused(colours("blue", POOL | {"steady": 5})))

    spare = {"spare": {"protocol": "TCP", "protocol_port": 81, "default_pool": "green"}}
    health["m2"] = "ONLINE"
    for default in "blue", "green":
        wanted = tree(default)
        wanted["loadbalancers"]["site"]["listeners"] |= spare
        assert octavia.apply(wanted)["errors"] == []
    assert (trees.writes(project), default_pool(project)) == (["PUT listeners"], "green")


def test_on_ovn_new_members_cannot_wait_but_the_old_ones_do(octavia, project, health):
    def tree(entries):
        ovn = {
            "protocol": "TCP",
            "lb_algorithm": "SOURCE_IP_PORT",
            "healthmonitor": MONITOR | {"type": "TCP"},
        }
        listener = {"protocol": "TCP", "protocol_port": 80, "default_pool": "green"}
        pool = gated(
            {name: it | {"subnet": "apps"} for name, it in entries.items()}, healthy_timeout=10, **ovn
        )
        return site(provider="ovn", listeners={"tcp": listener}, pools={"green": pool})

    assert octavia.apply(tree(members(2)))["errors"] == []
    failed = octavia.apply(tree(members(3)))
    assert ("ignores weights" in str(failed["warnings"]), failed["result"]) == (True, False)
    assert weights(project) == {"m2": (1, []), "m3": (1, [])}
    health["m3"] = "ONLINE"
    assert actions(octavia.converge(tree(members(3)))) == [("delete", "pools:green:members:m2")]
