"""The reinstall is killed at each of its writes in turn, and the same command finishes it.

`make test` tries a seeded sample, and `--whole-sweep` all of them.
"""

import os
import random
import signal

import pytest

from saltinfra.core import clock
from tests.infra.reinstall.conftest import FROM_GROUP, POOL
from tests.sweep.faults import FORKING, forked, requests_ended

# The tag's creation, and for each machine: tag, drain, release, allocate, annotate, deploy, new member,
# old member, enable, restore, untag. Without Octavia, six writes of a layout take the members' place.
WRITES = {"group": 1 + 2 * 11, "named": 1 + 2 * 12}


def pytest_generate_tests(metafunc):
    scenario = metafunc.function.__name__.rpartition("_")[2]
    cases = [(n, then) for n in range(WRITES[scenario]) for then in ("at once", "after an apply")]
    if scenario == "group":  # real Octavia is slow, and the second machine repeats the writes of the first
        cases = [(n, then) for n, then in cases if (n < 12) == (then == "at once")]
    if not metafunc.config.getoption("whole_sweep"):
        cases = random.Random(14).sample(cases, 1 if scenario == "group" else 6)
    metafunc.parametrize(["number", "then"], cases)


def kill_and_finish(farm, number, then, total, arguments):
    """The kill comes once the server has done the write, and before it answers."""
    pid = FORKING.RawValue("i")

    def run():
        pid.value = os.getpid()
        return farm.reinstall(**arguments)

    def kill(forward):
        forward()
        os.kill(pid.value, signal.SIGKILL)

    for tap in farm.taps:
        tap.clear()
        tap.inject(kill, when=lambda request: request.is_write and len(farm.writes) == number + 1)
    farm.spare_polls()
    with requests_ended(), forked(run) as (_, result):
        assert result() is None, "it was not killed"
    if then == "after an apply":
        clock.sleep(3600)
        serving, tagged, written = farm.project and farm.serving(), farm.tagged(), len(farm.maas.tap.writes)
        farm.converge()
        assert (farm.project and farm.serving(), farm.tagged()) == (serving, tagged)
        assert len(farm.maas.tap.writes) == written
    farm.finish(**arguments)
    assert farm.releases == {"web1": 1, "web2": 1}
    if then == "at once":
        assert len([it for it in farm.writes if it.status != 409]) == total, farm.writes
    assert farm.without_writes(**arguments)["result"]


def test_a_saved_plan_for_a_group(balanced, number, then, tmp_path):
    sticky = POOL | {"members_from": FROM_GROUP, "session_persistence": {"type": "HTTP_COOKIE"}}
    farm = balanced.build(2, pools={"web": sticky})
    farm.finish(save=(file := str(tmp_path / "web.plan")))
    kill_and_finish(farm, number, then, WRITES["group"], {"plan": file})
    farm.assert_whole()


@pytest.mark.slow
def test_machines_without_a_revision_that_are_named(farm, number, then):
    farm.build(2, revision=None)
    farm.template |= {"revision": None, "erase": True, "disk_layout": farm.yard.layout()}
    kill_and_finish(farm, number, then, WRITES["named"], {"machines": "web1,web2"})
    farm.assert_whole(revision=None)
    assert [farm.yard.partitions(name) for name in farm.names] == [2, 2]
