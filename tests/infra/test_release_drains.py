"""Machines that `infra` releases or deletes while they are members. On the real Octavia."""

import math
import subprocess

import pytest

from sandbox.server import Reply
from sandbox.tap import answer
from tests.octavia.trees import HTTP, MONITOR, POOL, QUOTA, held_members, is_write, settle, site

SOURCE = {"maas": {"group": "web"}, "protocol_port": 80}


class Fleet:
    """The group `web` of three machines, in the pool `web`, which does not prune."""

    def __init__(self, salt, maas, project, cloud):
        self.salt, self.maas, self.project = salt, maas, project
        for name in "abc":
            maas.seed_machine(name, "Deployed", tags=["salt-group-web"])
        salt.config = {"maas": dict(maas.settings), "octavia": project.settings | {"drain_grace": 0}}
        assert self.apply(self.pillar(3))["errors"] == []
        for obj in held_members(project).values():
            cloud.set_status(obj["id"], operating="ONLINE")

    def pillar(self, count, machines=(), **pool):
        group = {"count": count, "force": True, "max_remove": 3, "machine": {"status": "deployed"}}
        pools = {"web": POOL | {"members_from": SOURCE} | pool}
        return {
            "maas": {"region": {"machine_groups": {"web": group}, "machines": dict(machines)}},
            "octavia": site(listeners={"http": HTTP | {"default_pool": "web"}}, pools=pools),
        }

    def apply(self, pillar, **kwargs):
        self.salt.pillar = pillar
        self.maas.tap.requests.clear()
        self.project.tap.requests.clear()
        return self.salt.call("infra.apply", **kwargs)

    @property
    def deployed(self):
        return sorted(it["hostname"] for it in self.maas.get("machines/", status="deployed"))

    @property
    def weights(self):
        return {name: obj["weight"] for name, obj in held_members(self.project).items()}


@pytest.fixture
def fleet(salt, maas, project, cloud):
    return Fleet(salt, maas, project, cloud)


def comments(report, topic="errors"):
    return "\n".join(it["comment"] for it in report[topic])


def test_a_pools_gate_holds_for_releases_and_for_new_machines(
    fleet, maas, project, cloud, between_polls, tmp_path
):
    def come_up():
        for obj in held_members(project).values():
            cloud.set_status(obj["id"], operating="ONLINE")

    gate, plan = {"min_healthy": 3, "steady": 0, "healthmonitor": MONITOR}, str(tmp_path / "site.plan")
    assert "would leave the pool with 2 healthy" in comments(fleet.apply(fleet.pillar(2, **gate), test=True))

    between_polls(come_up)
    maas.durations["default"] = 0  # the simulator is not on the simulated clock
    maas.seed_machine("d")
    fleet.salt.pillar = grown = fleet.pillar(4, **gate)
    assert fleet.salt.call("infra.plan", save=plan)["errors"] == []
    applied = fleet.apply(grown, plan=plan)
    assert applied["errors"] == []
    assert [it["action"] for it in applied["changes"] if it["kind"] == "member"] == ["create", "admit"]
    assert fleet.weights == dict.fromkeys("abcd", 1)


def test_no_machine_is_released_unless_its_drain_succeeds(fleet, maas, project):
    fleet.apply(fleet.pillar(3))
    through_infra = len(project.tap.requests)
    project.tap.requests.clear()
    fleet.salt.call("octavia.apply")
    assert len(project.tap.requests) == through_infra

    for test in True, False:
        refused = fleet.apply(fleet.pillar(0), test=test)
        assert "would leave the pool with 0 healthy" in comments(refused)
        assert (maas.tap.writes, project.tap.writes) == ([], [])

    project.tap.inject(answer(QUOTA), is_write)
    failed = fleet.apply(fleet.pillar(2))
    assert "not attempted, because maas:region:machines:c:members:site/web/c failed" in comments(failed)
    assert (maas.tap.writes, fleet.weights) == ([], {"a": 1, "b": 1, "c": 1})

    project.tap.inject(answer(Reply(403, b"no")), lambda it: it.path.endswith("/members"), times=math.inf)
    assert "its members in `octavia` cannot be read" in comments(fleet.apply(fleet.pillar(2)))
    assert maas.tap.writes == []

    project.tap.clear()
    assert fleet.salt.call("maasng.apply")["errors"] == []
    assert (fleet.deployed, project.tap.requests) == (["a", "b"], [])


def test_forced_machines_are_drained_whatever_only_selects_and_declared_members_stay(fleet, maas):
    address = maas.get("machines/", hostname="b")[0]["ip_addresses"][0]
    machines = {"b": {"status": "ready", "force": True}, "c": {"absent": True, "force": True}}
    pillar = fleet.pillar(3, machines, members={"admin": {"address": address, "protocol_port": 81}})
    del pillar["maas"]["region"]["machine_groups"]
    assert fleet.apply(pillar, only="octavia:*")["errors"] == []
    assert "stays drained after the release" in comments(fleet.apply(pillar, test=True), "warnings")

    assert fleet.apply(pillar, only="maas:*")["errors"] == []
    assert (fleet.deployed, fleet.weights) == (["a"], {"a": 1, "b": 0, "c": 0, "admin": 0})
    finished = fleet.apply(pillar)
    assert (finished["errors"], fleet.weights) == ([], {"a": 1, "admin": 0})
    assert "is drained for the release of its machine" in comments(finished, "drift")

    maas.durations["default"] = 0
    machines["b"]["status"] = "deployed"
    assert fleet.apply(pillar)["errors"] == []
    assert maas.get("machines/", hostname="b")[0]["ip_addresses"] == [address]
    assert (fleet.apply(pillar)["errors"], fleet.weights["admin"]) == ([], 1)


def test_the_last_member_that_serves_is_kept_even_if_it_is_a_backup(fleet, maas, project, cloud):
    assert fleet.apply(fleet.pillar(3, members={"c": {"backup": True}}))["errors"] == []
    for name, obj in held_members(project).items():
        cloud.set_status(obj["id"], operating="ONLINE" if name == "c" else "ERROR")
    assert "would leave the pool with 0 healthy" in comments(fleet.apply(fleet.pillar(2)))
    assert (maas.tap.writes, fleet.weights["c"]) == ([], 1)


def test_a_member_is_restored_when_its_release_is_called_off(fleet, minion, maas, project, cloud):
    sticky = {"session_persistence": {"type": "HTTP_COOKIE"}}
    assert fleet.apply(fleet.pillar(3, **sticky))["errors"] == []
    assert fleet.salt.call("octavia.drain_member", "b", pool="web", loadbalancer="site", grace=0)["result"]
    maas.tap.inject(answer(Reply(403, b"no")), is_write, times=math.inf)
    for _ in range(2):  # while the release is still wanted, the member stays out
        assert fleet.apply(fleet.pillar(2, **sticky))["errors"]
        assert fleet.weights == {"a": 1, "b": 0, "c": 0}
    assert project.tap.writes == []
    assert fleet.apply(fleet.pillar(2, **sticky), only="octavia:*")["changes"] == []
    maas.tap.clear()

    called_off = fleet.pillar(3, **sticky)
    cloud.set_status(held_members(project)["c"]["id"], operating="ERROR")
    assert fleet.apply(called_off)["changes"] == []
    cloud.set_status(held_members(project)["c"]["id"], operating="OFFLINE")
    minion.configure(**fleet.salt.config)
    minion.set_pillar(called_off)
    preview = minion.call("infra.plan", save="site.plan").data
    assert [it["path"][-1] for it in preview["drift"]] == ["b"]
    cloud.set_status(held_members(project)["c"]["id"], operating="ONLINE")
    applied = minion.call("infra.apply", plan="site.plan").data
    assert (applied["errors"], applied["changes"]) == ([], preview["changes"])
    member = held_members(project)["c"]
    assert (fleet.weights, member["admin_state_up"], member["tags"]) == ({"a": 1, "b": 0, "c": 1}, True, [])
    assert fleet.apply(called_off)["changes"] == []


def test_a_saved_plan_shows_the_drain_and_resumes_after_a_kill_at_each_write(fleet, minion, maas, project):
    sticky = {"session_persistence": {"type": "HTTP_COOKIE"}}
    assert fleet.apply(fleet.pillar(3, **sticky))["errors"] == []
    minion.configure(**fleet.salt.config)
    minion.set_pillar(fleet.pillar(2, **sticky))
    plan = minion.printed("infra.plan", "save=site.plan")
    assert "~ member site/web/c\n        weight: 1 -> 0" in plan.stdout, plan
    assert "- member web/c of load balancer site" in plan.stdout
    written = []

    def kill(forward):
        forward()
        process.kill()

    for server in project, maas, maas, project:  # the drain, the release, the group's tag, the deletion
        maas.tap.clear()
        project.tap.clear()
        server.tap.inject(kill, is_write)
        command = minion.command("infra.apply", "plan=site.plan")
        process = subprocess.Popen(command, env=minion.environ, cwd=minion.folder, stdout=subprocess.PIPE)
        printed = process.communicate(timeout=300)[0]
        assert process.returncode < 0, printed
        written += [it.method for it in (*project.tap.writes, *maas.tap.writes)]
        settle(project)
    assert written == ["PUT", "POST", "POST", "DELETE"]
    finished = minion.call("infra.apply", plan="site.plan")
    assert (finished.code, finished.data["changes"]) == (0, []), finished.stdout
    assert (fleet.deployed, fleet.weights) == (["a", "b"], {"a": 1, "b": 1})
