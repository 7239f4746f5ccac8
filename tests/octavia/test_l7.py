from hypothesis import given
from hypothesis import strategies as st

from saltinfra.octavia.l7_positions import arranged, moves
from tests.octavia.trees import HTTP, POOL, named, only, path, settle, site, writes

REJECT = {"action": "REJECT"}


def policies(**entries):
    return site(listeners={"http": HTTP | {"l7policies": entries}}, pools={"web": POOL})


def order(project):
    held = named(project, "l7policies")
    return "".join(sorted(held, key=lambda name: held[name]["position"]))


@given(st.permutations("abcdef"), st.lists(st.integers(1, 9), unique=True, max_size=6))
def test_moves_reach_the_declared_order_and_none_follows(held, numbers):
    positions = dict(zip("abcdef", numbers, strict=False))
    wanted, order = arranged(held, positions), list(held)
    for policy, previous in moves(held, wanted, positions.keys(), set()).items():
        order.remove(policy)
        order.insert(order.index(previous) + 1 if previous else 0, policy)
    assert [policy for policy in order if policy in positions] == sorted(positions, key=positions.get)
    if max(numbers, default=0) <= len(held):
        assert all(order[at - 1] == policy for policy, at in positions.items())
    assert moves(order, arranged(order, positions), positions.keys(), set()) == {}


def test_positions_converge_although_the_server_renumbers(octavia, project):
    octavia.converge(policies(b=REJECT | {"position": 20}, a=REJECT | {"position": 10}, x=REJECT))
    assert order(project) == "xab"
    moved = octavia.converge(policies(b={"position": 1}, n=REJECT | {"position": 3}, a={"position": 50}))
    assert (order(project), writes(project)) == ("bxna", ["PUT l7policies", "POST l7policies"])
    assert "renumbers the positions of `x`" in moved["warnings"][0]["comment"]
    for name, position in ("n", 10), ("a", 20):
        assert octavia.state("l7policy_present", name, listener="http", position=position)["changes"] == {}


def test_actions_change_and_a_list_of_rules_is_replaced_whole(octavia, project):
    octavia.apply(
        policies(p={"redirect_url": "https://a.example/", "redirect_http_code": 301, "rules": [path("/a")]})
    )
    url = f"l7policies/{only(project, 'l7policies')['id']}/rules"
    project.post(url, {"rule": path("/a")})
    settle(project)
    octavia.converge(policies(p={"redirect_prefix": "https://b.example", "rules": [path("/a"), path("/b")]}))
    assert writes(project) == ["POST rules", "PUT l7policies", "DELETE rules"]
    held = only(project, "l7policies")
    assert (held["action"], held["redirect_url"], held["redirect_http_code"]) == (
        "REDIRECT_PREFIX",
        None,
        301,
    )
    assert sorted(rule["value"] for rule in project.get(url)) == ["/a", "/b"]

    (error,) = octavia.refused(policies(p={"action": "REDIRECT_TO_POOL"})).values()
    assert "takes `redirect_pool`" in error
    octavia.converge(
        policies(p={"redirect_pool": "web", "redirect_prefix": None, "redirect_http_code": None})
    )
    assert only(project, "l7policies")["redirect_pool_id"] == only(project, "pools")["id"]
