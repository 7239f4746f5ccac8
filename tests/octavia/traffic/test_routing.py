"""After every write, each request is routed the old way or the new. On a model, from random policies."""

import random

import pytest

from saltinfra.octavia.client import OctaviaClient
from saltinfra.octavia.keystone import Keystone
from tests.octavia.traffic.model import REQUESTS, Model, routes
from tests.octavia.trees import path

RULES = [
    *map(path, ["/a", "/a/b", "/c"]),
    *({"type": "HOST_NAME", "compare_type": "EQUAL_TO", "value": f"{it}.example"} for it in "xy"),
    {"type": "HEADER", "key": "Beta", "compare_type": "EQUAL_TO", "value": "on"},
    path("/a") | {"invert": True},
]
REJECT, ONE, TWO = {"action": "REJECT"}, {"redirect_pool": "one"}, {"redirect_pool": "two"}
OUTCOMES = [REJECT, ONE, TWO, ONE, TWO, {"redirect_url": "https://example.org/"}]


@pytest.fixture
def model(monkeypatch, salt, simulated_clock):
    model = Model()
    monkeypatch.setattr(
        OctaviaClient, "request", lambda _, *arguments, **keys: model.request(*arguments, **keys)
    )
    monkeypatch.setattr(OctaviaClient, "minor_version", 30)
    monkeypatch.setattr(Keystone, "project_id", "project")
    auth = {
        "auth_url": "http://127.0.0.1:1/v3",
        "application_credential_id": "a",
        "application_credential_secret": "secret",
    }
    salt.config = {"octavia": {"auth": auth, "endpoint_override": "http://127.0.0.1:1"}}
    return model


def tree(policies, default_pool="one"):
    listener = {"default_pool": default_pool, "prune": True, "l7policies": policies}
    return {"loadbalancers": {"site": {"listeners": {"http": listener}}}}


def in_order(**policies):
    return {name: it | {"position": at} for at, (name, it) in enumerate(policies.items(), 1)}


def draw_pair(choose):
    def rules():
        chosen = choose.sample(RULES, choose.choice([0, 1, 1, 1, 1, 2, 2, 3]))
        return [rule | {"admin_state_up": choose.random() > 0.1} for rule in chosen]

    def policy():
        return {"outcome": choose.choice(OUTCOMES), "rules": rules(), "is_up": choose.random() > 0.1}

    def declared(policies):
        return in_order(
            **{k: it["outcome"] | {"rules": it["rules"], "admin_state_up": it["is_up"]} for k, it in policies}
        )

    old = [(name, policy()) for name in "abcd"[: choose.randint(1, 4)]]
    new = [
        (name, it | {key: value for key, value in policy().items() if choose.random() < 0.35})
        for name, it in old
        if choose.random() > 0.2
    ]
    for name in "ef"[: choose.randint(0, 2)]:
        new.insert(choose.randint(0, len(new)), (name, policy()))
    if choose.random() < 0.5:
        choose.shuffle(new)
    wanted = declared(new)
    for entry in wanted.values() if choose.random() < 0.3 else ():
        if choose.random() < 0.5:
            del entry["position"]
    return tree(declared(old)), tree(wanted, choose.choice(["one", "one", "two"]))


def applied(salt, model, state, **keys):
    """The report, and the states that a run from `state` passes through."""
    model.restore(state)
    report = salt.call("infra.apply", **keys)
    assert report["errors"] == [], str(report.get("differences"))
    return report, model.history


def check_change(salt, model, file, new, kills=lambda states: states):
    """Returns the number of writes. After a kill at a write, the saved plan finishes as safely."""
    start, salt.pillar = model.state, {"octavia": new}
    preview = salt.call("infra.plan", save=str(file))
    report, states = applied(salt, model, start)
    assert report["changes"] == preview["changes"]
    end = model.state
    assert applied(salt, model, end)[1] == []
    allowed = list(zip(routes(start), routes(end), strict=True))

    def check(passed):
        for number, state in enumerate(passed, 1):
            for request, route, either in zip(REQUESTS, routes(state), allowed, strict=True):
                assert route in either, f"after write {number} of {len(passed)}, {request} goes to {route}"

    def held(state):
        return [(it["name"], it["admin_state_up"], it["tags"]) for it in state["l7policies"]]

    check(states)
    assert sorted(name for name, *_ in held(end)) == sorted(
        new["loadbalancers"]["site"]["listeners"]["http"]["l7policies"]
    )
    for state in kills(states):
        check(applied(salt, model, state, plan=str(file))[1])
        assert (routes(model.state), held(model.state)) == (routes(end), held(end))
    return len(states)


def start_from(salt, model, old, provider="amphora"):
    model.reset(provider)
    assert salt.call("octavia.apply", old)["errors"] == []


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(600 if metafunc.config.getoption("whole_sweep") else 40))


def test_random_changes(salt, model, tmp_path, seed):
    choose = random.Random(seed)
    old, new = draw_pair(choose)
    start_from(salt, model, old, choose.choice(["amphora", "amphora", "another"]))
    check_change(
        salt, model, tmp_path / "plan", new, lambda states: choose.sample(states, min(len(states), 3))
    )


def under(outcome, *prefixes):
    return outcome | {"rules": list(map(path, prefixes))}


@pytest.mark.parametrize(
    ("new", "writes"),
    [
        (in_order(a=under(TWO, "/a/b"), b=under(TWO, "/a"), c=under(REJECT, "/c")), 1),
        (in_order(b=under(TWO, "/a"), a=under(ONE, "/a/b"), c=under(REJECT, "/c")), 1),
        (in_order(a=under(TWO, "/a/b"), b=under(ONE, "/a"), c=under(REJECT, "/c")), 2),
        (in_order(a=under(REJECT, "/a/b"), b=under(TWO, "/a"), c=under(ONE, "/c")), 2),
        (in_order(a=under(ONE, "/a/b"), b=under(TWO, "/a"), c=under(REJECT, "/a")), 2),
        (in_order(a=under(ONE, "/a/b"), b=under(TWO, "/c"), c=under(REJECT, "/a")), 16),
    ],
)
def test_only_policies_that_may_meet_get_a_stand_in(salt, model, tmp_path, new, writes):
    start_from(salt, model, tree(in_order(a=under(ONE, "/a/b"), b=under(TWO, "/a"), c=under(REJECT, "/c"))))
    ids = {it["name"]: it["id"] for it in model.state["l7policies"]}
    assert check_change(salt, model, tmp_path / "plan", tree(new)) == writes
    assert {it["name"]: it["id"] for it in model.state["l7policies"]} == ids


SWAP = [
    tree({"a": under(REJECT, one), "b": under(REJECT, other)}) for one, other in [("/a", "/c"), ("/c", "/a")]
]


def test_a_server_without_tags_is_finished_too(salt, model, tmp_path, monkeypatch):
    monkeypatch.setattr(OctaviaClient, "minor_version", 4)
    start_from(salt, model, SWAP[0])
    check_change(salt, model, tmp_path / "plan", SWAP[1])


def test_a_rule_that_is_rewritten_by_id_beside_another_change(salt, model, tmp_path):
    start_from(salt, model, tree({"a": under(REJECT, "/a")}))
    rule = path("/c") | {"id": model.state["rules"][0]["id"]}
    check_change(salt, model, tmp_path / "plan", tree({"a": TWO | {"rules": [rule]}}))


def test_going_back_or_a_call_on_one_object_after_a_kill_opens_nothing(salt, model, tmp_path):
    start_from(salt, model, SWAP[0])
    before, salt.pillar = routes(model.state), {"octavia": SWAP[1]}
    for state in applied(salt, model, model.state)[1]:
        model.restore(state)
        salt.call("octavia.update_l7policy", "a", listener="http", loadbalancer="site", description="Closed")
        assert salt.call("octavia.apply", SWAP[0])["errors"] == []
        assert all(routes(passed) == before for passed in model.history)
        assert [it["name"] for it in model.state["l7policies"]] == ["a", "b"]


def test_no_routing_changes_while_a_policy_cannot_be_planned(salt, model):
    start_from(salt, model, SWAP[0])
    model.restore(model.state)
    new = tree({"a": under({"redirect_pool": "mistyped"}, "/c"), "b": under(REJECT, "/a")}, "two")
    errors = salt.call("octavia.apply", new)["errors"]
    assert (sum("there is no pool" in it["comment"] for it in errors), model.history) == (1, [])


def test_no_write_is_repeated_when_every_reply_is_lost(salt, model, tmp_path):
    start_from(salt, model, SWAP[0])
    start = model.state
    writes = check_change(salt, model, tmp_path / "plan", SWAP[1], kills=lambda _: [])
    model.restore(start)
    model.loses_replies = True
    assert check_change(salt, model, tmp_path / "plan", SWAP[1], kills=lambda _: []) == writes


def test_an_undeclared_policy_takes_a_position_whatever_its_name(salt, model):
    start_from(salt, model, tree({"salt-api": under(ONE, "/a/b"), "b": under(TWO, "/a")}))
    listener = {"l7policies": {"b": {"position": 1}}}
    report = salt.call("octavia.apply", {"loadbalancers": {"site": {"listeners": {"http": listener}}}})
    assert (report["errors"], [it["name"] for it in model.state["l7policies"]]) == ([], ["b", "salt-api"])
