"""No listener or L7 policy acts on requests before it is whole. On the real Octavia."""

import math

from sandbox import tap
from tests.octavia.trees import (
    HTTP,
    POOL,
    QUOTA,
    actions,
    is_write,
    members,
    named,
    only,
    path,
    settle,
    site,
    writes,
)

HOST = {"type": "HOST_NAME", "compare_type": "EQUAL_TO", "value": "shop.example"}
BLOCK = {"action": "REJECT", "rules": [HOST, path("/admin")]}


def policies(prune=False, **entries):
    return site(listeners={"http": HTTP | {"l7policies": entries, "prune": prune}})


def in_force(project):
    """The action and the rules' values of each policy that Octavia would put in HAProxy's configuration."""
    found = []
    for policy in project.get("l7policies"):
        values = {rule["value"] for rule in project.get(f"l7policies/{policy['id']}/rules")}
        found += [(policy["action"], values)] if policy["admin_state_up"] and values else []
    return found


def watched(project, look=in_force):
    """What `look` saw before each write that follows."""
    seen = []
    project.tap.clear()
    project.tap.inject(tap.before(lambda: seen.append(look(project))), is_write, times=math.inf)
    return seen


def test_a_policy_never_matches_more_than_before_or_after(octavia, project):
    octavia.apply(policies())
    seen = watched(project)
    report = octavia.converge(policies(p=BLOCK | {"tags": ["mine"], "admin_state_up": True}))
    assert [action for action, _ in actions(report)] == ["create", "create", "create", "enable"]
    assert (seen, in_force(project)) == ([[]] * 4, [("REJECT", {"shop.example", "/admin"})])
    assert only(project, "l7policies")["tags"] == ["mine"]

    seen = watched(project)
    octavia.converge(policies(p={"redirect_url": "https://a.example/", "rules": [HOST, path("/old")]}))
    both = {"shop.example", "/admin", "/old"}
    assert seen[1:] == [[("REJECT", both)], [("REDIRECT_TO_URL", both)]]

    for rules, tags in ([], ["empty"]), (BLOCK["rules"], []):
        seen = watched(project)
        octavia.converge(policies(p={"rules": rules, "tags": tags}))
        assert seen[1:] == [[]] * 4
        assert [only(project, "l7policies")[key] for key in ("admin_state_up", "tags")] == [True, tags]


def test_a_policy_whose_rule_is_refused_stays_off_and_the_next_run_finishes_it(octavia, project):
    octavia.apply(policies(old={"action": "REJECT", "rules": [path("/admin")]}))
    project.tap.inject(tap.lose_reply, is_write)
    project.tap.inject(tap.answer(QUOTA), is_write, skip=1)
    errors = octavia.errors(octavia.apply(policies(prune=True, new=BLOCK | {"admin_state_up": True})))
    assert [key.split("l7policies:")[1] for key in errors] == ["new:rules:1", "new:admin_state_up", "old"]
    assert in_force(project) == [("REJECT", {"/admin"})]

    partial = octavia.state("l7rule_present", "label", l7policy="new", **HOST)
    assert ("a run stopped while building it" in partial["comment"], project.tap.writes) == (True, [])

    octavia.converge(policies(prune=True, new=BLOCK))
    assert writes(project) == ["POST rules", "PUT l7policies", "DELETE l7policies"]
    assert (in_force(project), only(project, "l7policies")["tags"]) == (
        [("REJECT", {"shop.example", "/admin"})],
        [],
    )

    project.put(f"l7policies/{only(project, 'l7policies')['id']}", {"l7policy": {"admin_state_up": False}})
    settle(project)
    octavia.unchanged(policies(new=BLOCK))


def test_a_listener_waits_for_its_policies_and_a_policy_for_its_pools_members(octavia, project):
    def tree(**keys):
        entry = HTTP | {"l7policies": {"p": {"redirect_pool": "web", "rules": [path("/a")]}}} | keys
        return site(listeners={"http": entry}, pools={"web": POOL | {"members": members(1)}})

    octavia.apply(site())
    project.tap.inject(tap.answer(QUOTA), lambda request: request.is_write and "members" in request.path)
    assert octavia.apply(tree())["result"] is False
    assert (only(project, "listeners")["admin_state_up"], project.get("l7policies")) == (False, [])
    octavia.converge(tree())
    assert [only(project, "listeners")[key] for key in ("admin_state_up", "tags")] == [True, []]

    seen = watched(project, lambda _: [obj["admin_state_up"] for obj in project.get("listeners")])
    octavia.converge(tree(protocol_port=81, replace=True))
    assert (seen[2:], only(project, "listeners")["admin_state_up"]) == ([[False]] * 4, True)


def test_an_export_keeps_the_enabled_one_of_two_equal_rules_and_says_so(octavia, project, caplog):
    octavia.apply(policies(p={"action": "REJECT", "rules": [HOST, path("/a") | {"admin_state_up": False}]}))
    url = f"l7policies/{named(project, 'l7policies')['p']['id']}/rules"
    enabled = project.post(url, {"rule": path("/a")})
    settle(project)
    exported = octavia.call("export")["octavia"]
    assert "repeats another and is left out" in caplog.text
    octavia.converge(exported)
    assert [rule["id"] for rule in project.get(url) if rule["value"] == "/a"] == [enabled["id"]]
