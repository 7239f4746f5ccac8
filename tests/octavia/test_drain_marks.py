"""Drains that disable their member, and drains that belong to a command. On the real Octavia."""

import math

import pytest

from saltinfra.core.operations import Operations
from saltinfra.infra.machine_members import delete_steps, drain_steps, members_of, restore_steps
from saltinfra.octavia.service import Octavia
from sandbox.tap import before
from tests.octavia.trees import HTTP, MONITOR, POOL, held_members, is_write, member, members_url, settle, site

STICKY = POOL | {"session_persistence": {"type": "HTTP_COOKIE"}, "healthmonitor": MONITOR}
MARKS = ["salt-drained-disabled", "salt-drained:5"]
IN_SERVICE, DRAINED, HALF_RESTORED = (5, True, []), (0, False, MARKS), (0, True, MARKS)


class Sticky:
    """A pool with cookies, and its one member."""

    def __init__(self, octavia, project, cloud):
        self.octavia, self.project, self.cloud = octavia, project, cloud
        octavia.apply(self.tree())
        self.id = held_members(project)["a"]["id"]

    def tree(self, **keys):
        pools = {"web": STICKY | {"members": {"a": member(1, weight=5, **keys)}}}
        return site(listeners={"http": HTTP | {"default_pool": "web"}}, pools=pools)

    @property
    def held(self):
        obj = held_members(self.project)["a"]
        return obj["weight"], obj["admin_state_up"], sorted(obj["tags"])

    def put(self, weight, is_enabled, tags):
        fields = {"weight": weight, "admin_state_up": is_enabled, "tags": tags}
        self.project.put(f"{members_url(self.project)}/{self.id}", {"member": fields})
        settle(self.project)

    def drain(self):
        assert self.octavia.call("drain_member", "a", "web", min_healthy=0, grace=0)["errors"] == []

    def restore(self, seen_at_weight_0="DRAINING", **options):
        def heartbeat():
            self.cloud.set_status(self.id, operating="ONLINE" if self.held[0] else seen_at_weight_0)

        self.project.tap.clear()
        self.project.tap.inject(before(heartbeat), lambda it: it.path.endswith("/members"), times=math.inf)
        return self.octavia.state("member_restored", "a", pool="web", steady=0, **options)


@pytest.fixture
def sticky(octavia, project, cloud, simulated_clock):
    return Sticky(octavia, project, cloud)


def test_a_disabled_member_is_checked_at_weight_0_before_it_comes_back(sticky, project):
    sticky.drain()
    assert (sticky.held, len(project.tap.writes)) == (DRAINED, 1)
    stale = sticky.restore("ONLINE", timeout=5)
    assert ("which stays drained" in stale["comment"], sticky.held) == (True, DRAINED)

    preview, restored = sticky.restore(test=True), sticky.restore()
    assert (restored["result"], restored["changes"], sticky.held) == (True, preview["changes"], IN_SERVICE)
    assert [it.json["member"] for it in project.tap.writes] == [
        {"admin_state_up": True},
        {"weight": 5, "tags": []},
    ]

    # What a restore that was killed leaves, and what the first release's drain did.
    for left in HALF_RESTORED, (0, True, ["salt-drained:5"]):
        sticky.put(*left)
        assert (sticky.restore()["result"], len(project.tap.writes), sticky.held) == (True, 1, IN_SERVICE)
        sticky.put(*left)
        sticky.drain()
        assert sticky.held == DRAINED


def test_a_declared_admin_state_decides_only_how_a_drained_member_comes_back(sticky, octavia, project):
    enabled, disabled = sticky.tree(admin_state_up=True), sticky.tree(admin_state_up=False)
    in_service = octavia.call("export")
    sticky.drain()
    octavia.unchanged(enabled)
    assert octavia.call("export") == in_service
    octavia.converge(disabled)
    assert (sticky.restore()["result"], sticky.held) == (True, (5, False, []))

    sticky.drain()
    assert sticky.held == (0, False, ["salt-drained:5"])
    octavia.converge(enabled)
    assert sticky.held == DRAINED

    sticky.put(5, False, [])
    project.tap.inject(before(lambda: sticky.put(*DRAINED)), is_write)
    assert "drained again" in octavia.apply(enabled)["warnings"][0]["comment"]
    assert sticky.held == DRAINED


def test_a_command_finds_a_machines_members_and_restores_only_its_own_drains(octavia, project):
    source = {"maas": {"tag": "web"}, "protocol_port": 80}
    pools = {
        "web": POOL | {"members": {"a": member(1), "b": member(2)}},
        "api": POOL | {"members": {"n1": member(7)}},
    }
    octavia.apply(site(pools=pools))
    tree = site(pools=pools | {"api": POOL | {"members_from": source}})
    machine = {"hostname": "n1", "fqdn": "n1.maas", "ip_addresses": ["10.9.9.9", "10.30.0.1"]}

    def run(steps, *arguments):
        operations = Operations(Octavia, ("octavia",), project.settings, {}, set(), None)
        report = operations.start(tree, lambda it: steps(members_of(it, machine), *arguments)).finish(False)
        assert report["errors"] == []
        held = held_members(project) | held_members(project, "api")
        return {name: sorted(obj["tags"]) for name, obj in held.items()}

    def operator_drains(name, pool):
        assert octavia.call("drain_member", name, pool, min_healthy=0, grace=0)["errors"] == []

    plain, own = ["salt-drained:1"], ["salt-drained-by:reinstall", "salt-drained:1"]
    operator_drains("a", "web")
    assert run(drain_steps, "reinstall", 0, 0) == {"a": plain, "b": [], "n1": own}
    assert run(restore_steps, "reinstall") == {"a": plain, "b": [], "n1": []}
    run(drain_steps, "reinstall", 0, 0)
    operator_drains("n1", "api")
    assert run(restore_steps, "reinstall") == {"a": plain, "b": [], "n1": plain}
    assert run(delete_steps) == {"b": []}
