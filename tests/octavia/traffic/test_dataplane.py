"""The data plane carries traffic, reports health, and shows a failure when there is one."""


def test_a_member_that_stops_without_a_drain_fails_requests_and_is_marked(octavia, shop):
    assert octavia.apply(shop.tree({"web": shop.pool("a", "b", monitored=True)}))["errors"] == []
    shop.await_statuses("web", a="ONLINE", b="ONLINE")
    with shop.clients() as clients:
        assert {answer.by for answer in clients.await_round()} == {"a", "b"}
        assert clients.failed == []
        shop.apps["a"].stop()
        shop.await_statuses("web", a="ERROR", b="ONLINE")
        assert {answer.by for answer in clients.await_round()} == {"b"}
        shop.apps["b"].stop()
    assert clients.failed


def test_no_traffic_goes_beyond_loopback(octavia, shop):
    tree = shop.tree({"web": shop.pool("a")})
    assert octavia.apply(tree)["errors"] == []
    members = tree["loadbalancers"]["shop"]["pools"]["web"]["members"]
    members["far"] = {"address": "192.0.2.1", "protocol_port": 80}
    assert octavia.apply(tree)["errors"]
    with shop.clients() as clients:
        assert {answer.by for answer in clients.await_round()} == {"a"}
