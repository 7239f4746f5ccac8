"""An apply of a saved plan is killed, or loses a reply, at each write in turn. The same file finishes it.

`make test` tries a seeded sample of the writes. All: `pytest tests/sweep/test_saved_plan.py --whole-sweep`.
"""

import random
from functools import cache

import pytest

from tests.sweep.faults import FAULTS, killed
from tests.sweep.stages import HALF_DONE, SCENARIOS, OctaviaStage, stage_class
from tests.sweep.test_faults import clean_run

SAMPLED_OCTAVIA = {("octavia_replaced", "sigkill"), ("octavia_policies", "lost")}
# By the next run, MAAS has finished what the killed one began. A failure from before a run is never retried.
RESUMED_LATER = ("maas", "images", "new_machine", "erased_and_deleted")

pytestmark = pytest.mark.slow


def killed_long_ago(stage, target):
    killed(stage, target)
    stage.sleep(3600)


def pytest_generate_tests(metafunc):
    cases = []
    for name in SCENARIOS | HALF_DONE:
        is_octavia = stage_class(name) is OctaviaStage
        for fault in ["sigkill", "lost", *["later"] * (name in RESUMED_LATER)]:
            if metafunc.config.getoption("whole_sweep") or not is_octavia or (name, fault) in SAMPLED_OCTAVIA:
                cases.append(pytest.param(name, fault, marks=[pytest.mark.openstack] * is_octavia))
    metafunc.parametrize(["scenario", "fault"], cases)


@cache
def run_without_a_file(stage):
    """The run that the trials are compared with. From here on, the stage applies the saved plan."""
    clean = clean_run(stage)
    stage.reset()
    stage.save_plan()
    return clean


def trial(stage, fault, target):
    stage.reset()
    report = fault(stage, target)
    assert not stage.tap.unspent, "the fault met no request"
    assert "saved plan" not in str(report and report["errors"]), report["errors"]
    if not report or report["errors"]:
        stage.tap.clear()
        resumed = stage.apply()
        assert not resumed["errors"], str(resumed.get("differences") or resumed["errors"])
    held, wanted = stage.outcome(), clean_run(stage).outcome
    assert held == wanted, f"in excess: {list(held - wanted)}; lacking: {list(wanted - held)}"
    stage.tap.clear()
    again = stage.apply()
    assert (again["result"], stage.tap.writes) == (True, []), str(again.get("differences") or again["errors"])


def test_the_same_file_finishes_the_apply(stage, fault, pytestconfig):
    writes = [target for target in run_without_a_file(stage).targets if target.is_write]
    if not pytestconfig.getoption("whole_sweep"):
        writes = [random.Random(f"{stage.name} {fault}").choice(writes)]
    failures = []
    for target in writes:
        try:
            trial(stage, (FAULTS | {"later": killed_long_ago})[fault], target)
        except AssertionError as failure:
            failures.append(f"{target}: {str(failure).partition(chr(10) + 'assert')[0]}")
    print(f"{stage.name}, {fault}: {len(writes)} trials")
    assert not failures, "\n\n".join(failures)
