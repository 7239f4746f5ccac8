"""Ten clients keep asking while a real HAProxy's load balancer changes, and none of their requests fails."""

import copy

from sandbox import tap
from sandbox.traffic import VIP_PORT
from tests.fixtures.traffic import MONITOR
from tests.octavia.trees import QUOTA, is_write, named, path

REJECT, FORBIDDEN = {"action": "REJECT"}, 403


def change(octavia, clients, tree, routes, refused_write=None):
    """Applies `tree`. `routes` has, by path, who may answer: before, and afterwards."""
    start = len(clients.answers)
    if refused_write:
        octavia.tap.inject(tap.answer(QUOTA), is_write, skip=refused_write - 1)
        assert octavia.apply(tree)["errors"]
        clients.await_round()
    report = octavia.apply(tree)
    assert (report["errors"], "interrupted" in str(report["warnings"])) == ([], False)
    afterwards = clients.await_round()
    assert clients.failed == []

    def by(answer):
        return FORBIDDEN if answer.status == FORBIDDEN else answer.by

    assert [it for it in afterwards if by(it) not in routes[it.path][1]] == []
    assert [it for it in clients.answers[start:] if all(by(it) not in side for side in routes[it.path])] == []


def test_members_and_pools_change_without_a_failed_request(octavia, shop):
    sticky = {"session_persistence": {"type": "HTTP_COOKIE"}}
    monitored = sticky | {"healthmonitor": MONITOR | {"timeout": 60, "max_retries_down": 10}}
    one_by_one = shop.pool("e", "f", prune=False)
    one_by_one["members"]["e"] |= {"absent": True}
    steps = [
        ("ab", shop.tree({"web": shop.pool("a", "b")})),
        ("b", shop.tree({"web": shop.pool("b")})),
        ("cd", shop.tree({"web": shop.pool("c", "d")})),
        ("cd", shop.tree({"web": shop.pool("c", "d", **sticky)})),
        ("cd", shop.tree({"web": shop.pool("c", "d", **monitored)})),
        ("e", shop.tree({"web": shop.pool("e", **monitored)})),
        ("f", shop.tree({"web": one_by_one})),
        ("a", shop.tree({"green": shop.pool("a"), "web": shop.pool("f")})),
        ("b", shop.tree({"green": shop.pool(), "web": shop.pool("b")}, default_pool="web")),
        ("c", shop.tree({"blue": shop.pool("c")})),
    ]
    assert octavia.apply(shop.tree({"web": shop.pool("a")}))["errors"] == []
    with shop.clients() as clients:
        before = "a"
        for serving, tree in steps:
            change(octavia, clients, tree, {"/": (set(before), set(serving))})
            before = serving
    assert list(named(shop.project, "pools")) == ["blue"]


def test_policies_change_and_each_request_goes_the_old_way_or_the_new(octavia, shop):
    paths = ["/", "/a", "/a/b", "/c", "/d"]

    def tree(default_pool="w", pools="wxy", **policies):
        placed = {name: it | {"position": at} for at, (name, it) in enumerate(policies.items(), 1)}
        keys = {"default_pool": default_pool, "l7policies": placed, "prune": True}
        return shop.tree({name: shop.pool(name) for name in pools}, **keys)

    def under(target, *prefixes):
        return (REJECT if target == "-" else {"redirect_pool": target}) | {"rules": list(map(path, prefixes))}

    def answering(letter):
        return {FORBIDDEN if letter == "-" else letter}

    # Each string says which pool answers each of the paths; a dash is a rejection.
    steps = [
        ("wxy-w", tree(deep=under("y", "/a", "/a/b"), api=under("x", "/a"), closed=under("-", "/c"))),
        ("wxx-w", tree(api=under("x", "/a"), deep=under("y", "/a", "/a/b"), closed=under("-", "/c"))),
        # The only policy that changes gets another action and other rules.
        ("wxx--", tree(api=under("x", "/a"), deep=under("-", "/d"), closed=under("-", "/c"))),
        # Two policies swap their rules, and the first run stops after it has disabled one of them.
        ("wxx--", tree(api=under("x", "/a"), deep=under("-", "/c"), closed=under("-", "/d")), 5),
        # A successor under another name, while the default pool switches and its old one is pruned.
        ("yxx--", tree("y", "xy", api=under("x", "/a"), deep=under("-", "/c"), shut=under("-", "/d"))),
        ("yyy--", tree("y", "y", deep=under("-", "/c"), shut=under("-", "/d"))),
    ]
    assert octavia.apply(tree(api=under("x", "/a"), closed=under("-", "/c")))["errors"] == []
    with shop.clients(*paths) as clients:
        before = "wxx-w"
        for after, wanted, *refused_write in steps:
            sides = zip(map(answering, before), map(answering, after), strict=True)
            change(octavia, clients, wanted, dict(zip(paths, sides, strict=True)), *refused_write)
            before = after
    assert sorted(named(shop.project, "l7policies")) == ["deep", "shut"]
    octavia.unchanged(steps[-1][1])


def test_a_preview_warns_where_requests_will_fail(octavia, shop, cloud):
    api = {"redirect_pool": "api", "rules": [path("/a")]}
    tree = shop.tree(
        {"web": shop.pool("a"), "api": shop.pool("b"), "idle": shop.pool("c")}, l7policies={"api": api}
    )
    assert octavia.apply(tree)["errors"] == []
    cloud.neutron.add_floating_ip("203.0.113.7", named(shop.project, "loadbalancers")["shop"]["vip_port_id"])

    def changed(edits):
        result = copy.deepcopy(tree)
        for place, keys in edits.items():
            entry = result["loadbalancers"]["shop"]
            for key in place.split():
                entry = entry[key]
            entry.update(keys)
        return result

    off, absent, last = {"admin_state_up": False}, {"absent": True}, "loses its last member in service"
    for edits, words in [
        ({"": absent | {"cascade": True}}, "the load balancer is deleted"),
        ({"": off}, "the load balancer is disabled"),
        (
            {"": {"replace": True, "vip_address": shop.address(9), "floating_ip": None}},
            "balancer is replaced",
        ),
        ({"": {"floating_ip": None}}, "its floating IP is detached"),
        ({"listeners http": absent}, "the listener is deleted"),
        ({"listeners http": off}, "the listener is disabled"),
        ({"listeners http": {"replace": True, "protocol_port": VIP_PORT + 1}}, "the listener is replaced"),
        ({"listeners http": {"default_pool": None}}, "left without a default pool"),
        ({"listeners http": {"default_pool": "idle"}, "pools idle": {"members": {}}}, "no member in service"),
        ({"pools web": {"replace": True, "protocol": "PROXY"}}, "is replaced"),
        ({"pools web": off}, "is disabled"),
        ({"pools web": {"members": {}}}, last),
        ({"pools api members b": off}, last),
        ({"pools web members a": {"weight": 0}}, last),
        ({"pools web members a": {"protocol_port": 18081}}, None),
        ({"pools idle": {"members": {}} | off}, None),
        ({"pools idle": absent}, None),
        ({"pools api": {"members": {}}, "listeners http l7policies api": absent}, None),
    ]:
        preview = octavia.plan(changed(edits))
        said = [it["comment"] for it in preview["warnings"] if "traffic will be interrupted" in it["comment"]]
        assert (preview["errors"], [words in it for it in said]) == ([], [True] * bool(words)), (edits, said)

    with shop.clients() as clients:
        assert octavia.apply(changed({"pools web": {"members": {}}}))["errors"] == []
    assert clients.failed


def test_a_listeners_first_pool_serves_only_once_a_new_reject_is_in_force(octavia, shop):
    assert octavia.apply(shop.tree({"idle": shop.pool()}, default_pool=None))["errors"] == []
    closed = REJECT | {"rules": [path("/a")]}
    tree = shop.tree({"web": shop.pool("a", listener="http")}, l7policies={"closed": closed})
    del tree["loadbalancers"]["shop"]["listeners"]["http"]["default_pool"]
    with shop.clients("/", "/a") as clients:
        octavia.converge(tree)
        assert {(it.path, it.status) for it in clients.await_round()} == {("/", 200), ("/a", FORBIDDEN)}
    assert {it.status for it in clients.answers if it.path == "/a"} == {503, FORBIDDEN}
