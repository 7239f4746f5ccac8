"""Health, failover and draining, on the real Octavia. No traffic flows, so the tests set operating status."""

import math

import pytest
from salt.exceptions import CommandExecutionError

from sandbox.tap import before, hang_up, lose_reply
from tests.octavia.trees import HTTP, MONITOR, POOL, is_write, member, site

MEMBERS = {"a": member(1, weight=5, tags=["blue"]), "b": member(2), "spare": member(3, backup=True)}
TREE = site(
    listeners={"http": HTTP | {"default_pool": "web"}},
    pools={"web": POOL | {"members": MEMBERS, "healthmonitor": MONITOR}},
)
IN_SERVICE, DRAINED = (5, ["blue"]), (0, ["blue", "salt-drained:5"])


class Web:
    """The pool, as another client sees and changes it."""

    def __init__(self, cloud, project):
        self.cloud, self.project, self.tap = cloud, project, cloud.tap
        (self.balancer,) = (obj["id"] for obj in project.get("loadbalancers"))
        self.url = f"pools/{project.get('pools')[0]['id']}/members"
        self.ids = {obj["name"]: obj["id"] for obj in project.get(self.url)}

    def held(self, name="a"):
        obj = self.project.get(f"{self.url}/{self.ids[name]}")
        return obj["weight"], sorted(obj["tags"])

    def put(self, name, **fields):
        self.project.put(f"{self.url}/{self.ids[name]}", {"member": fields})
        self.project.settle(self.balancer)

    def report(self, **statuses):
        for name, status in statuses.items():
            self.cloud.set_status(self.ids[name], operating=status)

    def report_at(self, read, **statuses):
        """Just before that read of the members, counted from 1."""
        self.tap.inject(before(lambda: self.report(**statuses)), reads_members, skip=read - 1)

    def reset(self):
        self.cloud.reset()
        self.cloud.set_status(self.balancer, provisioning="ACTIVE")
        for name, entry in MEMBERS.items():
            fields = {"weight": entry.get("weight", 1), "tags": entry.get("tags", []), "admin_state_up": True}
            obj = self.project.get(f"{self.url}/{self.ids[name]}")
            if obj | fields != obj:
                self.put(name, **fields)
            self.cloud.set_status(obj["id"], provisioning="ACTIVE", operating="ONLINE")


def reads_members(request):
    return request.method == "GET" and request.path.endswith("/members")


def error_of(report):
    assert report["result"] is False
    (error,) = report["errors"]
    return error["comment"]


@pytest.fixture(scope="module")
def built(cloud, loaded_salt):
    cloud.reset()
    project = cloud.new_project()
    loaded_salt.pillar, loaded_salt.config = {}, {"octavia": project.settings}
    assert loaded_salt.call("octavia.apply", TREE)["errors"] == []
    return Web(cloud, project)


@pytest.fixture
def web(built):
    built.reset()
    return built


@pytest.fixture
def octavia(runs, web):
    return runs("octavia", "octavia", web.project)


@pytest.fixture
def admin(runs, web):
    return lambda: runs("octavia", "octavia", web.cloud.admin)


def drain(octavia, name="a", **options):
    return octavia.call("drain_member", name, **{"pool": "web", "grace": 0} | options)


def restore(octavia, name="a", **options):
    return octavia.call("restore_member", name, **{"pool": "web", "steady": 0, "timeout": 120} | options)


def test_the_status_tree_and_statistics(octavia, web):
    web.report(b="ERROR")
    (listener,) = octavia.call("status_tree", "site")["listeners"]
    statuses = {obj["name"]: obj["operating_status"] for obj in listener["pools"][0]["members"]}
    assert statuses == {"a": "ONLINE", "b": "ERROR", "spare": "ONLINE"}
    assert octavia.call("statistics", web.balancer) == web.project.get(f"loadbalancers/{web.balancer}/stats")
    assert octavia.call("statistics", "site", listener="http")["bytes_in"] == 0
    assert web.tap.requests[-1].path.endswith(f"/listeners/{listener['id']}/stats")
    with pytest.raises(CommandExecutionError, match="there is no load balancer `shop`"):
        octavia.call("status_tree", "shop")


def test_waiting_for_healthy_members(octavia, web, simulated_clock):
    web.report(b="ERROR")
    preview = octavia.state("pool_healthy", "web", min_healthy=2, test=True)
    assert "1 healthy (`b` is ERROR, `spare` is a backup)" in preview["comment"]
    assert simulated_clock() == 0

    late = octavia.state("pool_healthy", "web", min_healthy=2, timeout=2)
    assert late["result"] is False
    assert "after 2 s waiting for 2 healthy in the pool `web`; last saw 1 healthy" in late["comment"]

    web.report_at(3, b="ONLINE")
    waited = octavia.call("wait_healthy", "web", 2, loadbalancer="site")
    assert (waited["result"], waited["healthy"], web.tap.unspent) == (True, ["a", "b"], 0)


def test_a_member_that_the_monitor_has_not_checked_is_not_healthy(octavia, web, simulated_clock):
    web.report(a="NO_MONITOR", b="NO_MONITOR")
    assert "0 healthy (`a` is not checked yet" in error_of(octavia.call("wait_healthy", "web", timeout=1))
    assert "leave 0 healthy" in error_of(drain(octavia))


def test_a_pool_that_nothing_uses_cannot_become_healthy(runs, project, cloud):
    octavia = runs("octavia", "octavia", project)

    def pool(**keys):
        octavia.converge(site(pools={"green": POOL | {"members": {"a": member(1)}} | keys}))
        return octavia.call("wait_healthy", "green", timeout=600)

    assert pool()["healthy"] == ["a"]
    assert "does not check a pool that no listener or L7 policy uses" in error_of(pool(healthmonitor=MONITOR))
    preview = octavia.call("wait_healthy", "green", test=True)
    assert (preview["result"], "does not check" in preview["warnings"][0]["comment"]) == (True, True)
    assert drain(octavia, pool="green")["errors"] == []
    assert "comes back unchecked" in restore(octavia, pool="green")["warnings"][0]["comment"]
    assert pool(healthmonitor={"admin_state_up": False})["healthy"] == ["a"]


def test_a_member_is_drained_survives_a_highstate_and_comes_back(octavia, web):
    preview = octavia.state("member_drained", "a", pool="web", test=True)
    assert (preview["result"], web.tap.writes) == (None, [])
    drained = octavia.state("member_drained", "a", pool="web", grace=0)
    assert (drained["result"], drained["changes"]) == (True, preview["changes"])
    assert (drained["changes"]["weight"], len(web.tap.writes)) == ({"old": 5, "new": 0}, 1)
    assert (drain(octavia)["changes"], web.tap.writes, web.held()) == ([], [], DRAINED)

    highstate = octavia.state("managed", tree=TREE)
    assert (highstate["result"], web.tap.writes) == (True, [])
    assert "members:a: is drained" in highstate["comment"]
    # Nor does a batch, which resets the weight of a member that it lists without one.
    changed = {"a": MEMBERS["a"] | {"weight": 7, "tags": ["green"]}, "b": member(2, weight=2)}
    octavia.apply(site(pools={"web": {"members": changed}}))
    assert (len(web.tap.writes), web.held()) == (1, (0, ["green", "salt-drained:5"]))

    preview = octavia.state("member_restored", "a", pool="web", test=True)
    assert (preview["result"], web.tap.writes) == (None, [])
    restored = octavia.state("member_restored", "a", pool="web", steady=0)
    assert (restored["result"], restored["changes"], web.held()) == (True, preview["changes"], (5, ["green"]))
    again = restore(octavia)
    assert (again["result"], again["changes"], web.tap.writes) == (True, [], [])


def test_the_grace_time_is_waited_out_after_an_interruption_too(octavia, web, simulated_clock):
    assert drain(octavia, grace=5000)["result"]
    first = simulated_clock()
    assert 5000 <= first < 5600
    assert drain(octavia, grace=5000)["result"]
    assert 4900 < simulated_clock() - first < 5001


def test_a_drain_that_leaves_too_few_is_refused(octavia, web):
    assert "leave 1 healthy (`spare` is a backup), and `min_healthy` is 2" in error_of(
        drain(octavia, min_healthy=2, test=True)
    )
    web.report(b="ERROR")
    assert "leave 0 healthy (`b` is ERROR" in error_of(drain(octavia))
    assert (web.tap.writes, web.held()) == ([], IN_SERVICE)


def test_of_two_drains_at_once_the_later_steps_back(octavia, web):
    web.tap.inject(before(lambda: web.put("b", weight=0, tags=["salt-drained:1"])), is_write)
    assert "the drain was undone" in error_of(drain(octavia))
    assert web.held() == IN_SERVICE


def test_a_drain_that_finds_the_balancer_busy_counts_again(octavia, web):
    def rival(forward):
        web.cloud.delay_jobs(600)
        web.project.put(f"{web.url}/{web.ids['b']}", {"member": {"weight": 0}})
        refusal = forward()
        web.cloud.delay_jobs(0)
        return refusal

    web.tap.inject(rival, is_write)
    assert "not drained: that would leave 0 healthy (`b` is at weight 0" in error_of(drain(octavia))
    assert ([request.status for request in web.tap.writes], web.held()) == ([409], IN_SERVICE)


@pytest.mark.parametrize(("fault", "sent"), [(lose_reply, 1), (hang_up, 2)], ids=["reply", "request"])
def test_a_loss_on_the_way_does_not_lose_the_weight(octavia, web, fault, sent):
    for act, expected in ((drain, DRAINED), (restore, IN_SERVICE)):
        web.tap.inject(fault, is_write)
        report = act(octavia)
        assert (report["errors"], len(report["changes"])) == ([], 1)
        assert (len(web.tap.writes), web.held()) == (sent, expected)


def test_a_drain_that_the_provider_fails_is_no_success_and_is_written_again(octavia, web):
    web.cloud.fail_next()
    assert "is in ERROR" in error_of(drain(octavia))
    assert (drain(octavia)["errors"], len(web.tap.writes), web.held()) == ([], 1, DRAINED)


def test_a_member_gets_its_weight_only_once_it_stays_up(octavia, web, simulated_clock):
    web.put("a", weight=0, tags=DRAINED[1])
    # It has just crashed, and the monitor has yet to notice.
    web.report(a="DRAINING")
    web.report_at(4, a="ERROR")
    failed = error_of(restore(octavia, steady=None, timeout=1))
    assert "`a`, which stays drained, to be up for 34 s; last saw ERROR" in failed
    assert (web.tap.writes, web.held()) == ([], DRAINED)

    web.report(a="DRAINING")
    assert "to be healthy; last saw that it is DRAINING" in error_of(restore(octavia, timeout=1))
    web.report_at(4, a="ONLINE")
    assert (restore(octavia)["result"], web.tap.unspent, web.held()) == (True, 0, IN_SERVICE)


def test_a_weight_set_by_hand_is_kept_and_a_disabled_member_is_not_waited_for(octavia, web):
    web.put("a", weight=9, tags=["salt-drained:5"], admin_state_up=False)
    web.report(a="OFFLINE")
    report = restore(octavia)
    assert (report["result"], web.held()) == (True, (9, []))
    assert "is disabled" in report["warnings"][0]["comment"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "spar"}, "did you mean `spare`"),
        ({"pool": "api"}, "there is no pool `api`"),
        ({"grace": -1}, "`grace`: Input should be greater than or equal to 0"),
        ({"min_helthy": 2}, "`min_helthy`: Unexpected keyword argument"),
    ],
)
def test_bad_arguments_write_nothing(octavia, web, options, message):
    assert message in error_of(drain(octavia, **options))
    assert web.tap.writes == []


def test_failover_takes_an_admin_and_heals_an_error(octavia, admin, web):
    web.cloud.set_status(web.balancer, provisioning="ERROR")
    assert "is in ERROR" in error_of(drain(octavia))
    refusal = error_of(octavia.call("failover", "site"))
    assert "only an admin may fail over: " in refusal and ".;" not in refusal
    preview = admin().call("failover", web.balancer, test=True)
    assert web.tap.writes == []
    web.tap.inject(hang_up, is_write)
    done = admin().call("failover", web.balancer)
    assert (done["errors"], done["changes"]) == ([], preview["changes"])
    assert [request.status for request in web.tap.writes] == [None, 202]
    assert web.project.get(f"loadbalancers/{web.balancer}")["provisioning_status"] == "ACTIVE"


def test_a_failover_whose_reply_is_lost_is_not_repeated_and_its_failure_shows(admin, web):
    def then_let_it_run(forward):
        reply = forward()
        web.cloud.delay_jobs(0)
        return reply

    web.cloud.delay_jobs(600)
    web.cloud.fail_next(count=1000)
    web.tap.inject(lose_reply, is_write, times=math.inf)
    web.tap.inject(then_let_it_run, lambda request: bool(web.tap.writes))
    report = admin().call("failover", web.balancer)
    assert "the failover left the load balancer" in error_of(report)
    assert (len(web.tap.writes), len(report["warnings"])) == (1, 1)
