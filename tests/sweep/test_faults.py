"""A fault at each request in turn. `make test` tries a seeded sample of the requests; `make sweep` all.

One scenario or fault alone: `pytest tests/sweep --whole-sweep -k "images and sigint"`.
"""

import json
import random
import re
import signal
import subprocess
import threading
from collections import Counter
from contextlib import suppress
from functools import cache
from types import SimpleNamespace

import pytest

from saltinfra.core.errors import IN_DOUBT
from sandbox import tap
from tests.fixtures.holdings.naming import Audit
from tests.sweep.faults import FAULTS, LONGEST, WRITES_ONLY, Target, forked, requests_ended, sort_of
from tests.sweep.stages import HALF_DONE, SCENARIOS, OctaviaStage, stage_class

OCTAVIA = [name for name in SCENARIOS if stage_class(name) is OctaviaStage]
NOTHING_SENT = re.compile(r"not attempted|interrupted by \w+ before [^;(]*$")
OWN_NOTE = re.compile(r"\w+ salt-")  # what the suite leaves on the server for its next run
SAMPLED_OCTAVIA = ["octavia_batches", "octavia_policies"]

pytestmark = pytest.mark.slow


def pytest_generate_tests(metafunc):
    """The sample shares the faults out among a few of Octavia's scenarios, which are the costly ones."""
    if "scenario" not in metafunc.fixturenames or metafunc.definition.get_closest_marker("parametrize"):
        return
    has_fault = "fault" in metafunc.fixturenames
    cases = [
        pytest.param(
            *((name, fault) if has_fault else (name,)),
            marks=[pytest.mark.openstack] * (name in OCTAVIA),
        )
        for name in SCENARIOS
        for number, fault in enumerate(FAULTS if has_fault else [None])
        if metafunc.config.getoption("whole_sweep")
        or name not in OCTAVIA
        or name == SAMPLED_OCTAVIA[number % len(SAMPLED_OCTAVIA)]
    ]
    metafunc.parametrize(["scenario", "fault"] if has_fault else ["scenario"], cases)


@cache
def clean_run(stage):
    """What a run without faults sends and leaves. Of repeated polls, only the first is a target."""
    stage.reset()
    before, report = stage.look(), stage.apply()
    requests, audit = list(stage.tap.requests), Audit(before, stage.look(), report)
    assert (report["errors"], audit.unreported) == ([], [])
    assert stage.name in HALF_DONE or audit.unmade == []  # there, a later change may undo an earlier one
    stage.tap.clear()
    again = stage.apply()
    assert (again["errors"], again["changes"], stage.tap.writes) == ([], [], [])
    seen, targets, last = Counter(), [], None
    for place, request in enumerate(requests):
        sort = sort_of(request)
        if request.is_write or request.target + request.action != last:
            targets.append(Target(place, sort, seen[sort], request.is_write))
        seen[sort] += 1
        last = request.target + request.action
    targets = list(filter(stage.is_swept, targets))
    return SimpleNamespace(targets=targets, before=before, outcome=stage.outcome(), recoveries={})


def check_report(stage, report):
    """It names no change that was not made, and names each one that was, if only as being in doubt."""
    errors = report["errors"]
    assert not any("unexpected" in error["comment"] for error in errors), errors
    doubts = [error for error in errors if not NOTHING_SENT.match(error["comment"])]
    audit = Audit(clean_run(stage).before, stage.look(), report, doubts=doubts)
    assert not audit.unmade, f"reported, but not made: {audit.unmade}"
    unreported = [line for line in audit.unreported if not OWN_NOTE.match(line)]
    assert not unreported, f"made, but not reported: {unreported}; {[it['comment'] for it in doubts]}"


def recovery(stage):
    """One more run leaves what a run without faults does: all that is declared, once, and all the rest."""
    stage.tap.clear()
    report = stage.apply()
    assert report["errors"] == []
    held, wanted = stage.outcome(), clean_run(stage).outcome
    excess, lacking = list(held - wanted), list(wanted - held)
    assert not (excess or lacking), f"in excess: {excess}; lacking: {lacking}"
    return report["changes"]


def check_recovery(stage, report):
    """The server is the suite's only state, so one recovery stands for all that start from the same."""
    known = clean_run(stage).recoveries
    state = frozenset(stage.outcome().items()) if stage.shows_all else object()
    if state not in known:
        known[state] = recovery(stage)
    left = known[state]
    # An import whose result was not seen is asked for again.
    twice = [change for change in report["changes"] if change in left and change["action"] != "import"]
    assert not twice, f"reported, but made later: {twice}"
    assert report["errors"] or not left, f"a success, with {left} still to do"


def trial(stage, fault, target):
    stage.reset()
    report = fault(stage, target)
    assert not (stage.tap.unspent and target.is_write), "the fault met no request"
    if report:
        check_report(stage, report)
        check_recovery(stage, report)
    else:
        recovery(stage)


def test_one_more_run_recovers(stage, fault, pytestconfig):
    targets = clean_run(stage).targets
    writes = [target for target in targets if target.is_write]
    if fault in WRITES_ONLY:
        targets = writes
    if not pytestconfig.getoption("whole_sweep"):
        draw = random.Random(f"{stage.name} {fault}")
        targets = [draw.choice(writes), *draw.sample(targets, stage.name not in OCTAVIA)]
    failures = []
    for target in targets:
        try:
            trial(stage, FAULTS[fault], target)
        except AssertionError as failure:
            failures.append(f"{target}: {str(failure).partition(chr(10) + 'assert')[0]}")
    print(f"{stage.name}, {fault}: {len(targets)} trials")
    assert not failures, "\n\n".join(failures)


def test_two_applies_at_once_leave_no_duplicate(stage):
    clean_run(stage)
    stage.reset()
    both = threading.Barrier(2)

    def meet():
        with suppress(threading.BrokenBarrierError):
            both.wait(LONGEST)

    def apply():
        return stage.apply(concurrency=1)

    # Neither writes until both have planned, as each may send one write at a time.
    stage.tap.inject(tap.before(meet), when=lambda request: request.is_write, times=2)
    with requests_ended(), forked(apply) as (_, first), forked(apply) as (_, second):
        errors = first()["errors"] + second()["errors"]
    assert not any("unexpected" in error["comment"] for error in errors), errors
    assert not both.broken
    recovery(stage)


@pytest.mark.parametrize("scenario", ["address_pool"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["sigint", "sigkill"])
def test_a_signal_to_salt_call_itself(stage, number, minion):
    """The other trials fork a Salt that is already loaded."""
    clean_run(stage)
    stage.reset()
    minion.configure(**{stage.key: stage.settings | {"concurrency": 1}})
    minion.set_pillar(stage.after)

    def never_answered(forward):
        forward()
        process.send_signal(number)
        process.wait(LONGEST)

    stage.tap.inject(never_answered, when=lambda request: request.is_write)
    command = minion.command("--out=json", stage.function)
    with subprocess.Popen(command, env=minion.environ, stdout=subprocess.PIPE, text=True) as process:
        printed = process.stdout.read()
    assert (process.returncode != 0, len(stage.tap.writes)) == (True, 1)
    if number == signal.SIGINT:
        report = json.loads(printed)["local"]
        assert IN_DOUBT in str(report["errors"])
        check_report(stage, report)
    recovery(stage)
