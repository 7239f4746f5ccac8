"""The members of real Octavia, while their machines are reinstalled."""

from saltinfra.boundary.plan_output.render import render
from saltinfra.core import clock
from sandbox import tap
from tests.fixtures.traffic import MONITOR
from tests.infra.reinstall.conftest import FROM_GROUP, POOL

STICKY = {"session_persistence": {"type": "HTTP_COOKIE"}}


def test_each_machine_leaves_every_pool_before_its_release_and_returns_at_its_new_address(balanced):
    sourced = POOL | {"members_from": FROM_GROUP}
    farm = balanced.build(2, pools={"web": sourced, "api": sourced | STICKY})
    before, at_release = farm.serving(), []
    look = tap.before(lambda: at_release.append({*farm.serving("web"), *farm.serving("api")}))
    farm.on("release", look, times=2)
    assert farm.without_writes(test=True)["errors"] == []
    start = clock.now()
    farm.finish(grace=200)
    assert clock.now() - start > 400
    assert at_release == [{"web2"}, {"web1"}]
    farm.assert_whole()
    assert farm.serving()["web2"] == before["web1"]
    assert farm.without_writes()["changes"] == farm.converge()["changes"] == []


def test_the_run_counts_what_its_preview_counted_and_names_the_machines(balanced):
    farm = balanced.build(2)
    farm.maas.post("ipaddresses/", op="reserve", ip="10.30.0.1")  # so that each keeps its address
    preview, done = ([line.text for line in render(it)] for it in (farm.reinstall(test=True), farm.finish()))
    assert preview[-1].startswith("2 to release, 1 to create, 6 to change")
    assert done[-1].startswith("2 released, 1 created, 6 changed")
    assert "2 reinstalled: web1, web2" in done


def test_members_that_are_out_count_and_another_s_drain_stays(balanced, cloud):
    farm = balanced.build()
    (web1,) = (it for it in farm.members() if it["name"] == "web1")
    assert farm.call("octavia.drain_member", "web3", pool="web", loadbalancer="shop", grace=0)["result"]
    assert "`max_unavailable` is 1: web3 is drained" in farm.without_writes()["comment"]
    cloud.set_status(web1["id"], operating="ERROR")
    assert "`min_healthy` is 1" in farm.without_writes(machines="web2", max_unavailable=3)["comment"]
    cloud.set_status(web1["id"], operating="NO_MONITOR")
    report = farm.finish(max_unavailable=2)
    assert "someone else drained it" in str(report["warnings"])
    assert (farm.revisions(), sorted(farm.serving())) == (["2"] * 3, ["web1", "web2"])
    (web3,) = (it for it in farm.members() if it["name"] == "web3")
    assert ([web3["address"]], web3["tags"]) == (farm.yard["web3"]["ip_addresses"], ["salt-drained:1"])


def test_a_member_that_never_comes_up_stays_drained_until_a_better_revision(balanced, cloud):
    members = {f"app{n}": {"address": f"10.30.0.{n + 1}", "protocol_port": 80} for n in (1, 2)}
    farm = balanced.build(2, pools={"web": POOL | {"members": members}})
    assert "cannot follow" in str(farm.without_writes(test=True)["warnings"])
    moved = farm.reinstall()
    assert ("declare the member at its new address" in moved["comment"], moved["reinstalled"]) == (True, [])
    assert (farm.releases, list(farm.serving())) == ({"web1": 1}, ["app2"])

    def breaks(forward):
        for member in (it for it in farm.members() if it["address"] == members["app1"]["address"]):
            cloud.set_status(member["id"], operating="ERROR")
        return forward()

    members["app1"]["address"] = farm.yard["web1"]["ip_addresses"][0]
    farm.project.tap.inject(
        breaks, when=lambda request: request.path.endswith("/members"), times=float("inf")
    )
    stopped = farm.reinstall(timeout=5)
    assert ("stays drained" in stopped["comment"], stopped["reinstalled"]) == (True, [])
    assert (farm.releases, list(farm.serving()), farm.tagged()) == ({"web1": 1}, ["app2"], ["web1"])
    farm.forget()
    for member in farm.members():
        cloud.set_status(member["id"], operating="NO_MONITOR")
    farm.template["revision"] = "3"
    farm.finish(machines="web1")
    assert (farm.releases, farm.serving()["app1"]) == ({"web1": 1}, members["app1"]["address"])


def test_two_machines_swap_addresses_with_an_apply_between_their_deployments(balanced):
    farm = balanced.build()
    farm.maas.post("ipaddresses/", op="reserve", ip="10.30.0.1")
    before = farm.serving()
    farm.on("allocate", tap.answer(tap.Reply(400, b"no")), times=2)
    assert farm.reinstall(max_unavailable=2)["errors"]
    for name in "web2", "web1":
        assert farm.call("maasng.deploy_machine", name)["result"]
        farm.converge()
        assert list(farm.serving()) == ["web3"]
    farm.finish(max_unavailable=2)
    farm.assert_whole()
    assert (farm.serving()["web1"], farm.serving()["web2"]) == (before["web2"], before["web1"])
    assert farm.releases == {"web1": 1, "web2": 1, "web3": 1}


def test_a_disabled_member_stays_so_and_a_saved_plan_drains_no_further_pool(balanced, tmp_path):
    farm = balanced.build(2)
    where = {"pool": "web", "loadbalancer": "shop"}
    assert farm.call("octavia.update_member", "web1", admin_state_up=False, **where)["result"]
    farm.without_writes(machines="web1", save=(file := str(tmp_path / "web.plan")))
    farm.pools["api"] = POOL | {"members_from": FROM_GROUP}
    farm.converge()
    assert "pools:api" in farm.without_writes(plan=file)["differences"][0]["path"]
    del farm.pools["api"]
    farm.finish(plan=file)
    (web1,) = (it for it in farm.members() if it["name"] == "web1")
    assert [web1["address"]] == farm.yard["web1"]["ip_addresses"]
    assert (web1["admin_state_up"], web1["tags"], farm.releases) == (False, [], {"web1": 1})


def test_an_operator_s_drain_stays_with_its_machine_when_another_gets_the_address(balanced):
    farm = balanced.build()
    farm.maas.post("ipaddresses/", op="reserve", ip="10.30.0.1")
    before = farm.serving()
    farm.on("allocate", tap.answer(tap.Reply(400, b"no")), times=2)
    assert farm.reinstall(max_unavailable=2)["errors"]
    assert farm.call("octavia.drain_member", "web1", pool="web", loadbalancer="shop", grace=0)["result"]
    assert farm.call("maasng.deploy_machine", "web2")["result"]
    assert farm.yard["web2"]["ip_addresses"] == [before["web1"]]
    assert "drained member of web1 is still at" in str(farm.converge()["warnings"])
    farm.finish(machines="web1,web2", max_unavailable=2)
    assert farm.serving() == {"web2": before["web1"], "web3": before["web3"]}
    (web1,) = (it for it in farm.members() if it["name"] == "web1")
    assert (web1["address"], web1["tags"]) == (before["web2"], ["salt-drained:1"])


def test_the_gate_of_a_pool_holds_and_a_pool_without_a_monitor_gets_the_machine_last(balanced, cloud):
    sourced = POOL | {"members_from": FROM_GROUP}
    farm = balanced.build(2, pools={"web": sourced | {"healthmonitor": MONITOR}, "api": sourced})
    for member in farm.members():
        cloud.set_status(member["id"], operating="ONLINE")
    farm.pools["web"] |= {"min_healthy": 2, "steady": 7, "healthy_timeout": 5}
    assert "1 healthy members, and `min_healthy` is 2" in farm.without_writes()["comment"]

    def never_up(forward):
        for member in (it for it in farm.members() if it["name"] == "web1"):
            cloud.set_status(member["id"], operating="ERROR")
        return forward()

    farm.project.tap.inject(never_up, when=lambda it: it.path.endswith("/members"), times=float("inf"))
    assert "to be up for 7 s" in farm.reinstall(min_healthy=1)["comment"]
    assert (list(farm.serving("web")), list(farm.serving("api"))) == (["web2"], ["web2"])


def test_a_pool_that_nothing_uses_may_be_left_empty(balanced):
    farm = balanced.build(2)
    only = {"app": {"address": farm.serving()["web1"], "protocol_port": 80}}
    farm.maas.post("ipaddresses/", op="reserve", ip="10.30.0.1")
    farm.pools["spare"] = POOL | {"members": only}
    farm.converge()
    farm.finish(machines="web1")
    assert (farm.releases, list(farm.serving("spare"))) == ({"web1": 1}, ["app"])
