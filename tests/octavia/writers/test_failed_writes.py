"""Other writers, failing providers and lost replies, on the real Octavia."""

import math
from itertools import cycle

from saltinfra.core import clock
from sandbox import tap
from sandbox.openstack import SUBNET_ID
from sandbox.server import Reply
from tests.octavia.trees import (
    HTTP,
    POOL,
    actions,
    held_members,
    is_write,
    member,
    members,
    members_url,
    named,
    only,
    path,
    settle,
    site,
    web,
    writes,
)

CRASH = Reply.of_json(500, {"faultcode": "Server", "faultstring": "crashed", "debuginfo": None})


def test_a_write_is_repeated_only_if_a_fresh_read_shows_that_it_is_needed(octavia, project, cloud):
    project.tap.inject(tap.lose_reply, is_write)
    assert len(octavia.converge(web({}))["changes"]) == 2
    assert writes(project) == ["POST loadbalancers"]
    url = members_url(project)

    def rival(number):
        project.post(url, {"member": member(number, name=f"m{number}")})

    def while_busy(forward):
        cloud.delay_jobs(600)
        rival(9)
        refusal = forward()
        cloud.delay_jobs(0)
        return refusal

    project.tap.inject(while_busy, is_write)
    octavia.converge(web(members(1)))
    assert [request.status for request in project.tap.writes if request.status != 409] == [201]
    assert project.tap.writes[0].status == 409

    project.tap.inject(tap.answer(CRASH, after_write=True), is_write)
    assert actions(octavia.converge(web(members(2)))) == [("create", "pools:web:members:m2")]
    assert len(project.tap.writes) == 1

    project.tap.inject(tap.before(lambda: (rival(3), settle(project))), is_write)
    duplicate = octavia.apply(web(members(3)))
    assert (duplicate["result"], duplicate["changes"]) == (True, [])
    assert [request.status for request in project.tap.writes] == [409]
    assert held_members(project).keys() == {"m1", "m2", "m3", "m9"}


def test_a_proxy_that_answers_200_to_writes_gives_no_change(octavia, project, cloud, monkeypatch):
    monkeypatch.setattr(clock, "backoff", lambda *_: 0)
    floating = cloud.neutron.add_floating_ip("203.0.113.7")
    policy = {"action": "REJECT", "rules": [path("/a")]}
    octavia.apply(
        site(
            listeners={"http": HTTP | {"l7policies": {"p": policy}}},
            pools={"web": POOL | {"members": members(1)}},
        )
    )
    bodies = cycle([b"", b"OK", b"{}", b'{"status": "ok"}'])
    project.tap.inject(lambda _: Reply(200, next(bodies)), is_write, times=math.inf)
    for function, *arguments in [
        ("apply", {"loadbalancers": {"new": {"vip_subnet": "apps", "pools": {"web": POOL}}}}),
        ("apply", site(description="new", pools={"new": POOL})),
        ("apply", site(floating_ip="203.0.113.7")),
        ("apply", site(absent=True, cascade=True)),
        ("apply", web(members(2, 3))),
        ("apply", web({"m1": {"absent": True}})),
        ("apply", site(listeners={"http": {"l7policies": {"p": {"rules": []}}}})),
        ("drain_member", "m1", "web", None, 0, 0),
        ("failover", "site"),
    ]:
        report = octavia.call(function, *arguments)
        assert (report["changes"], "proxy" in report["errors"][0]["comment"]) == ([], True), arguments
    assert floating["port_id"] is None


def test_a_child_in_error_is_written_again_and_a_load_balancer_fails_at_once(octavia, project, cloud):
    def tree(weight):
        listener = HTTP | {"default_pool": "web", "l7policies": {"block": {"action": "REJECT"}}}
        return site(
            listeners={"http": listener}, pools={"web": POOL | {"members": {"m": member(1, weight=weight)}}}
        )

    octavia.apply(tree(1))
    for _ in range(2):
        cloud.fail_next()
        (error,) = octavia.errors(octavia.apply(tree(2))).values()
        assert "is in ERROR: the provider failed to update it" in error
    (healed,) = octavia.converge(tree(2))["changes"]
    assert (healed["old"], healed["new"]) == (
        {"provisioning_status": "ERROR"},
        {"provisioning_status": "ACTIVE"},
    )
    assert held_members(project)["m"]["provisioning_status"] == "ACTIVE"

    def break_down():
        for collection in "loadbalancers", "l7policies":
            cloud.set_status(only(project, collection)["id"], provisioning="ERROR")

    project.tap.inject(tap.before(break_down), is_write)
    (met,) = octavia.errors(octavia.apply(tree(3))).values()
    polls = [r for r in project.tap.requests if r.path.endswith(only(project, "loadbalancers")["id"])]
    assert (len(project.tap.writes), len(polls)) == (1, 1)
    (found,) = octavia.refused(tree(2)).values()
    for error in met, found:
        assert "the load balancer `site`" in error and "is in ERROR, as is the L7 policy `block`" in error
        assert "fails it over with `octavia.failover`" in error


def test_a_failed_creation_is_reported_with_its_id_and_can_be_removed(octavia, project, cloud):
    cloud.fail_next()
    failed = octavia.apply(site())
    id = only(project, "loadbalancers")["id"]
    assert (actions(failed), id in failed["errors"][0]["comment"]) == ([("create", "site")], True)
    assert id in octavia.refused(site())["octavia:loadbalancers:site"]
    assert octavia.state("loadbalancer_absent", "site")["changes"]["name"] == {"old": "site", "new": None}
    assert project.get("loadbalancers") == []
    assert octavia.state("loadbalancer_absent", "site")["changes"] == {}


def test_a_run_removes_its_own_twin(octavia, project):
    older = {}

    def rival(collection, body):
        older[collection] = project.post(collection, {collection[:-1]: body})["id"]
        settle(project)

    body = {"name": "site", "vip_subnet_id": SUBNET_ID, "listeners": [HTTP]}
    project.tap.inject(tap.before(lambda: rival("loadbalancers", body)), is_write)
    reports = [octavia.apply(site())]
    pool = POOL | {"name": "web", "loadbalancer_id": older["loadbalancers"]}
    project.tap.inject(tap.before(lambda: rival("pools", pool)), is_write)
    reports.append(octavia.apply(web(members(1))))
    for report in reports:
        assert (report["errors"], "removed its own" in report["warnings"][0]["comment"]) == ([], True)
    assert {collection: only(project, collection)["id"] for collection in older} == older
    assert list(held_members(project)) == ["m1"]


def test_a_twin_that_a_killed_run_left_is_named_and_can_be_deleted_by_id(octavia, project):
    octavia.apply(web({}))
    older = only(project, "pools")["id"]
    body = POOL | {"name": "web", "loadbalancer_id": only(project, "loadbalancers")["id"]}
    twin = project.post("pools", {"pool": body})["id"]
    settle(project)
    (error,) = octavia.refused(web(members(1))).values()
    assert older in error and twin in error
    assert octavia.call("delete_pool", twin)["errors"] == []
    octavia.converge(web(members(1)))
    assert only(project, "pools")["id"] == older


def test_a_wait_is_bounded_and_the_next_run_takes_it_up_with_a_token_that_ends(octavia, project, cloud):
    cloud.delay_jobs(600)
    (error,) = octavia.errors(octavia.apply(site() | {"wait_timeout": 0.3})).values()
    assert "timed out after 0.3 s" in error and "last saw PENDING_CREATE" in error
    assert actions(octavia.plan(web({}))) == [("create", "pools:web")]

    def is_poll(request):
        return "/loadbalancers/" in request.path

    project.tap.inject(tap.before(cloud.revoke_tokens), is_poll)
    project.tap.inject(tap.before(lambda: cloud.delay_jobs(0)), is_poll)
    resumed = octavia.apply(web({}))
    assert (resumed["errors"], actions(resumed)) == ([], [("create", "pools:web")])
    assert [request.status for request in project.tap.requests].count(401) == 1
    assert [request.status for request in project.tap.writes] == [201]
    assert named(project, "pools")["web"]["provisioning_status"] == "ACTIVE"
