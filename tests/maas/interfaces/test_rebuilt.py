"""Interfaces that are deleted and created again, and what follows an interface's change of members."""

import pytest

from sandbox import tap
from sandbox.server import Reply
from tests.maas.interfaces.test_interfaces import BOND, MACS, links, machine, nics, tree

OWN_MAC = "00:00:5e:00:53:aa"
UNDECLARED = {"ip": "10.30.0.11", "mtu": 9000, "tags": ["a", "b"], "bridge_fd": 3, "mac": OWN_MAC}
MOVED = {"br0": {"type": "bridge", "parent": "eth2"}}


@pytest.fixture(autouse=True)
def web01(maas, simulated_clock):
    maas.durations["deploy"] = 0
    return maas.seed_machine("web01", macs=MACS, disks=[("sda", 10**11)])


@pytest.fixture
def bridge(region):
    region.converge(tree({"br0": {"type": "bridge", "parent": "eth1", **UNDECLARED}}))


@pytest.fixture
def interrupted(region, maas, bridge):
    maas.tap.inject(tap.answer(Reply(400, b"no")), lambda request: request.action == "create_bridge")
    assert not region.apply(tree(MOVED, status="deployed"))["result"]
    assert ("br0" in nics(maas), machine(maas)["status_name"]) == (False, "Ready")


def assert_whole(maas):
    held = nics(maas)["br0"]
    assert (held["parents"], held["tags"], held["mac_address"]) == (["eth2"], ["a", "b"], OWN_MAC)
    assert (held["params"]["mtu"], held["params"]["bridge_fd"]) == (9000, 3)
    assert links(maas, "br0") == [("static", "10.30.0.11")]
    assert [tag["name"] for tag in maas.get("tags/") if tag["name"].startswith("salt-")] == []


@pytest.mark.parametrize("stop", range(9))
def test_a_rebuild_that_stops_at_any_write_loses_nothing(region, maas, bridge, stop):
    count = iter(range(99))
    maas.tap.inject(tap.answer(Reply(400, b"no")), lambda request: request.is_write and next(count) == stop)
    assert region.apply(tree(MOVED))["result"] == (stop == 8)  # there are eight
    maas.tap.clear()
    region.converge(tree(MOVED))
    assert_whole(maas)


def test_the_next_run_deploys_it_with_what_was_kept(region, maas, interrupted):
    assert region.apply(tree(MOVED, status="deployed", tags=[]) | {"prune": []})["errors"] == []
    assert machine(maas)["status_name"] == "Deployed"
    assert_whole(maas)


def test_it_is_not_deployed_without_what_was_kept(region, maas, interrupted):
    undeclared = {"region": {"machines": {"web01": {"status": "deployed", "tags": []}}}}
    assert "salt-rebuilding-" in "".join(region.refused(undeclared).values())
    assert "salt-rebuilding-" in region.call("deploy_machine", "web01")["errors"][0]["comment"]
    report = region.apply(tree({"eth3": {"mtu": 1400}}, status="deployed"))
    assert (report["result"], machine(maas)["status_name"]) == (False, "Ready")
    assert "while it was rebuilding br0" in report["warnings"][0]["comment"]
    region.unchanged({"prune": ["tags"], "region": {"tags": {}}})
    region.converge(tree(MOVED))
    assert_whole(maas)


def test_the_pillar_overrules_what_was_kept(region, maas, interrupted):
    region.converge(tree({"br0": MOVED["br0"] | {"ip": "10.40.0.11", "tags": []}}))
    held = nics(maas)["br0"]
    assert (links(maas, "br0"), held["tags"], held["params"]["mtu"]) == ([("static", "10.40.0.11")], [], 9000)


def test_what_was_kept_is_given_up_with_the_interface(region, maas, interrupted):
    region.converge(tree({"br0": {"absent": True}}))
    assert machine(maas)["tag_names"] == []


def test_a_comment_that_was_edited_stops_the_machine(region, maas, web01, interrupted):
    maas.put(f"tags/salt-rebuilding-{web01}/", comment="[]")
    assert "cannot be read" in "".join(region.refused(tree(MOVED)).values())


def test_a_bridge_that_becomes_a_bond_keeps_what_both_have(region, maas, bridge):
    region.converge(tree({"br0": {"type": "bond", "parents": ["eth1"]}}))
    held = nics(maas)["br0"]
    assert (held["type"], held["tags"], held["params"]["mtu"]) == ("bond", ["a", "b"], 9000)
    assert links(maas, "br0") == [("static", "10.30.0.11")]


@pytest.mark.parametrize("middle", ["bond0", "bond0.30"])
def test_no_bond_or_bridge_keeps_the_mac_of_an_interface_that_left(region, maas, middle):
    vlan = {"bond0.30": {"type": "vlan", "parent": "bond0", "fabric": "dc"}}
    stack = vlan | {"bond0": BOND, "br0": {"type": "bridge", "parent": middle}}
    region.converge(tree(stack))
    assert nics(maas)["br0"]["mac_address"] == MACS[1]
    region.converge(tree(stack | {"bond0": BOND | {"parents": ["eth2", "eth3"]}}))
    assert {nics(maas)[name]["mac_address"] for name in stack} == {MACS[2]}


def test_a_bridge_on_another_parent_takes_that_ones_mac(region, maas):
    region.converge(tree({"br0": {"type": "bridge", "parent": "eth1"}}))
    region.converge(tree(MOVED))
    assert (nics(maas)["br0"]["mac_address"], len(maas.tap.writes)) == (MACS[2], 2)


def test_what_maas_does_to_a_bonds_members_is_reported(region):
    region.converge(tree({"bond0": BOND}))
    changes = region.converge(tree({"bond0": BOND | {"mtu": 9000, "fabric": "dc"}}))["changes"]
    assert {change["path"].rpartition(":")[2]: change["new"] for change in changes} == {
        name: {"fabric": "dc", "mtu": 9000} for name in ("bond0", "eth1", "eth2")
    }
