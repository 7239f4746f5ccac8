"""A fault at each request in turn. `make test` tries a seeded sample of the requests; `make sweep` all."""

import itertools
import json
import random
import re
import subprocess
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest
from urllib3.connectionpool import HTTPConnectionPool

from sandbox import tap
from sandbox.salt import Minion
from sandbox.server import free_port

FAULTS = {
    "reply lost": lambda server: tap.lose_reply,
    "500 after the write": lambda server: tap.answer(server.error(500), after_write=True),
    "503 or throttling": lambda server: tap.answer(server.error(503)),
    "body cut short": lambda server: tap.cut_short,
}
CLEAN_RUNS = {}


def sort_of(request):
    """The same from run to run, although ids differ."""
    path = re.sub(r"(?<=/)([0-9a-f-]{32,}|\d+)(?=/|$)|(?<=nodes/)\w+|(?<=machines/)\w+", "ID", request.path)
    return request.method, path, request.action


def outcome(server, service):
    return server.inventory(), without_addresses(service.call("export"))


def without_addresses(tree):
    """Those that the server picks differ from run to run."""
    return re.sub(r'"vip_address": "[^"]*"', "", json.dumps(tree, sort_keys=True))


def clean_run(scenario):
    """What a run without faults sends, as (place, sort, how many of that sort came before), and leaves."""
    if scenario.key not in CLEAN_RUNS:
        with scenario.started() as (server, service):
            report = service.apply(scenario.after)
            assert report["errors"] == []
            assert {"create", "update", "delete"} <= {change["action"] for change in report["changes"]}
            seen, targets, last = Counter(), [], None
            for place, request in enumerate(server.tap.requests):
                sort = sort_of(request)
                if (
                    request.is_write or request.target + request.action != last
                ):  # of repeated polls, the first
                    targets.append(SimpleNamespace(place=place, sort=sort, skip=seen[sort], request=request))
                seen[sort] += 1
                last = request.target + request.action
            CLEAN_RUNS[scenario.key] = SimpleNamespace(targets=targets, outcome=outcome(server, service))
    return CLEAN_RUNS[scenario.key]


@contextmanager
def refused_at(place):
    """That request goes to a port on which nothing listens."""
    send, count = HTTPConnectionPool._make_request, itertools.count()

    def misdirected(pool, connection, *args, **kwargs):
        if next(count) == place:
            connection.close()
            connection.port = free_port()
        return send(pool, connection, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(HTTPConnectionPool, "_make_request", misdirected)
        yield


def start_apply(scenario, server, folder):
    minion = Minion(folder, {scenario.key: server.settings})
    minion.set_pillar({scenario.key: scenario.after})
    command = minion.command("--out=json", f"{scenario.module}.apply")
    return subprocess.Popen(command, env=minion.environ, stdout=subprocess.PIPE, text=True)


def faulty_run(scenario, server, service, fault, target, folder):
    """The run's report; None if it was killed."""

    def inject(fault):
        server.tap.inject(fault, when=lambda request: sort_of(request) == target.sort, skip=target.skip)

    if fault == "connection refused":
        with refused_at(target.place):
            return service.apply(scenario.after)
    if fault == "process killed":
        inject(lambda forward: (forward(), process.kill())[0])
        with start_apply(scenario, server, folder) as process:
            process.communicate()
        return None
    inject(FAULTS[fault](server))
    return service.apply(scenario.after)


def trial(scenario, fault, target, folder):
    with scenario.started() as (server, service):
        report = faulty_run(scenario, server, service, fault, target, folder)
        assert not (server.tap.unspent and target.request.is_write), "the fault met no request"
        server.tap.clear()
        if report:
            assert not any("unexpected" in error["comment"] for error in report["errors"]), report["errors"]
            left = service.plan(scenario.after)["changes"]
            assert [change for change in report["changes"] if change in left] == [], "reported, but not made"
            assert report["errors"] or not left, f"a success, with {left} still to do"
        assert service.apply(scenario.after)["errors"] == []
        service.unchanged(scenario.after)
        assert outcome(server, service) == clean_run(scenario).outcome


@pytest.mark.parametrize("fault", [*FAULTS, "connection refused", "process killed"])
def test_one_more_run_recovers(scenario, fault, tmp_path, pytestconfig):
    targets = clean_run(scenario).targets
    if not pytestconfig.getoption("whole_sweep"):
        writes = [target for target in targets if target.request.is_write]
        is_slow = scenario.key == "octavia" or fault == "process killed"
        draw = random.Random(f"{scenario.key} {fault}")
        targets = [draw.choice(writes)] if is_slow else [*draw.sample(writes, 2), draw.choice(targets)]
    failures = []
    for target in targets:
        try:
            trial(scenario, fault, target, tmp_path)
        except AssertionError as failure:
            failures.append(f"{' '.join(target.sort)} #{target.skip + 1}: {failure}")
    print(f"{scenario.key}, {fault}: {len(targets)} trials")
    assert not failures, "\n\n".join(failures)


def test_two_applies_at_once_leave_no_duplicate(scenario, tmp_path):
    clean = clean_run(scenario)
    with scenario.started() as (server, service):
        # Neither writes until both have planned: each may send one write at a time.
        server.settings = server.settings | {"concurrency": 1}
        both = threading.Barrier(2)

        def meet():
            with suppress(threading.BrokenBarrierError):
                both.wait(60)

        server.tap.inject(tap.before(meet), when=lambda request: request.is_write, times=2)
        processes = [start_apply(scenario, server, tmp_path / name) for name in "ab"]
        for process in processes:
            errors = json.loads(process.communicate()[0])["local"]["errors"]
            assert not any("unexpected" in error["comment"] for error in errors), errors
        assert not both.broken
        assert service.apply(scenario.after)["errors"] == []
        service.unchanged(scenario.after)
        assert outcome(server, service) == clean.outcome
