"""Drains that disable their member, and drains that belong to a command. On the real Octavia."""

from saltinfra.core.operations import Operations
from saltinfra.infra.machine_members import delete_steps, drain_steps, members_of, restore_steps
from saltinfra.octavia.service import Octavia
from tests.octavia.trees import POOL, held_members, member, site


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
