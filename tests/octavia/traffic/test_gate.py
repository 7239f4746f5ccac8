"""`min_healthy` under ten clients, with HAProxy's own checks."""

import pytest

GATE = "octavia:loadbalancers:shop:pools:green:min_healthy"


@pytest.fixture
def checks_in_time(shop, between_polls):
    """Simulated time stands still until HAProxy has judged the members, as it does within `steady`."""

    def verdict(member):
        is_running = shop.apps[member["name"]].is_running
        return "ERROR" if not is_running else "ONLINE" if member["weight"] else "DRAINING"

    def await_verdicts():
        if any(pool["listeners"] for pool in shop.project.get("pools", name="green")):
            shop.await_statuses("green", **{name: verdict(it) for name, it in shop.members("green").items()})

    between_polls(await_verdicts)


def colours(shop, default, *names, **keys):
    green = shop.pool(*names, monitored=True, min_healthy=2, healthy_timeout=10, **keys)
    return shop.tree({"blue": shop.pool("a"), "green": green}, default_pool=default)


def served_by(clients):
    return {answer.by for answer in clients.await_round()}


def test_a_switch_takes_a_healthy_pool_and_refuses_a_dead_or_stale_one(octavia, shop, checks_in_time):
    assert octavia.apply(colours(shop, "blue", "b", "c"))["errors"] == []
    with shop.clients() as clients:
        shop.apps["c"].stop()
        assert "`c` is ERROR" in octavia.errors(octavia.apply(colours(shop, "green", "b", "c")))[GATE]
        assert served_by(clients) == {"a"}

        shop.apps["c"].start()
        assert octavia.apply(colours(shop, "green", "b", "c"))["errors"] == []
        assert served_by(clients) == {"b", "c"}

        assert octavia.apply(colours(shop, "blue", "b", "c"))["errors"] == []
        assert served_by(clients) == {"a"}
        for name in "b", "c":
            shop.apps[name].stop()
        assert {it["operating_status"] for it in shop.members("green").values()} == {"ONLINE"}
        stale = octavia.apply(colours(shop, "green", "b", "c", steady=0))
        assert "0 healthy" in octavia.errors(stale)[GATE]
        assert served_by(clients) == {"a"}
    assert (clients.failed, shop.project.get("l7policies")) == ([], [])


def test_a_swap_keeps_the_old_members_until_the_new_ones_are_up(octavia, shop, checks_in_time):
    assert octavia.apply(colours(shop, "green", "b", "c"))["errors"] == []
    swapped = colours(shop, "green", "d", "e")
    with shop.clients() as clients:
        shop.apps["e"].stop()
        assert "`e` is ERROR" in octavia.errors(octavia.apply(swapped))[GATE]
        assert {answer.by for answer in clients.answers} == {"b", "c"}

        shop.apps["e"].start()
        assert octavia.apply(swapped)["errors"] == []
        assert served_by(clients) == {"d", "e"}
    assert (clients.failed, set(shop.members("green"))) == ([], {"d", "e"})
