"""What happens to a machine between the plan and its first write."""

import math

import pytest

from sandbox import tap
from sandbox.server import Reply

PATH = "maas:region:machines:"


def hold(maas, name):
    maas.post("tags/salt-hold/", op="update_nodes", add=maas.machine(name).system_id)


def is_write(request):
    return request.is_write


def after_the_plan(fleet, act):
    fleet.tap.inject(tap.before(act), lambda request: request.path.endswith("/machines/"), skip=1)


@pytest.fixture(autouse=True)
def tags(slow_maas):
    for name in ("salt-hold", "web"):
        slow_maas.post("tags/", name=name)


@pytest.mark.parametrize("part", ["description", "tags", "interfaces", "disk_layout"])
def test_a_machine_that_is_held_during_the_run_gets_no_write(fleet, yard, slow_maas, part):
    slow_maas.seed_machine("web")
    declared = {"description": "x", "tags": ["web"], "interfaces": {"eth1": {"mtu": 1400}}}
    after_the_plan(fleet, lambda: hold(slow_maas, "web"))
    report = fleet.apply(yard.tree(web={part: declared.get(part, yard.layout())}))
    assert ("salt-hold" in report["errors"][0]["comment"], report["changes"], yard.ops()) == (True, [], [])


def test_a_write_that_got_lost_is_not_sent_again_to_a_machine_held_since(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    fleet.tap.inject(lambda forward: hold(slow_maas, "web") and None, lambda request: request.is_write)
    report = fleet.apply(yard.tree(web={"description": "x"}))
    assert ("salt-hold" in report["errors"][0]["comment"], len(fleet.tap.writes)) == (True, 1)


def test_a_machine_that_is_allocated_during_the_run_is_not_renamed(fleet, yard, slow_maas):
    system_id = slow_maas.seed_machine("old")
    fleet.tap.inject(
        tap.before(lambda: slow_maas.post("machines/", op="allocate", system_id=system_id)),
        lambda request: "id" in request.query,
        skip=1,
    )
    assert "it is Allocated" in fleet.errors(fleet.apply(yard.tree(web={"id": system_id})))[PATH + "web"]
    assert yard.statuses() == {"old": "Allocated"}


def test_a_machine_that_cannot_be_read_again_gets_no_write(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    fleet.tap.inject(tap.answer(Reply(502)), lambda request: "id" in request.query, times=math.inf)
    report = fleet.apply(yard.tree(web={"disk_layout": yard.layout()}))
    assert ("could not be read again" in report["errors"][0]["comment"], yard.ops()) == (True, [])


def test_storage_that_changed_since_the_plan_is_left_for_the_next_run(fleet, yard, slow_maas):
    system_id = slow_maas.seed_machine("web")
    after_the_plan(
        fleet, lambda: slow_maas.post(f"machines/{system_id}/", op="set_storage_layout", storage_layout="lvm")
    )
    tree = yard.tree(web={"disk_layout": yard.layout()})
    assert ("was changed during the run" in fleet.apply(tree)["errors"][0]["comment"], yard.ops()) == (
        True,
        [],
    )
    fleet.converge(tree)


@pytest.mark.parametrize(("count", "seconds"), [(30, 0), (3, 60)])
def test_one_look_serves_neither_too_many_machines_nor_too_long(
    fleet, yard, slow_maas, simulated_clock, count, seconds
):
    names = [f"web{number}" for number in range(count)]
    for name in names:
        slow_maas.seed_machine(name, nics=1)

    def meanwhile():
        hold(slow_maas, names[-1])
        slow_maas.post("machines/", op="allocate", name=names[-2])
        simulated_clock.sleep(seconds)

    fleet.tap.inject(tap.before(meanwhile), is_write)
    fleet.apply(yard.tree({"concurrency": 1}, **{name: {"disk_layout": yard.layout()} for name in names}))
    assert [yard.partitions(name) for name in names] == [2] * (count - 2) + [0, 0]
    assert sum("id" in request.query for request in fleet.tap.requests) == 2


def test_a_deletion_that_only_a_proxy_answered_is_sent_again(fleet, yard, slow_maas):
    slow_maas.seed_machine("web")
    fleet.tap.inject(tap.answer(Reply(204)), is_write)
    report = fleet.apply(yard.tree(web={"absent": True}))
    assert (len(report["changes"]), yard.ops(), yard.statuses()) == (1, ["DELETE"] * 2, {})


def test_a_tag_is_not_reported_for_a_machine_that_has_gone(fleet, yard, slow_maas):
    system_id = slow_maas.seed_machine("web")
    fleet.tap.inject(tap.before(lambda: slow_maas.delete(f"machines/{system_id}/")), is_write)
    report = fleet.apply(yard.tree(web={"tags": ["web"]}))
    assert (report["changes"], "was deleted" in fleet.errors(report)[PATH + "web"]) == ([], True)
