"""The faults. Each runs a stage's `after`, meets one of its requests, and returns the report, if any."""

import itertools
import multiprocessing
import os
import re
import signal
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

import pytest
from urllib3.connectionpool import HTTPConnectionPool

from saltinfra.core.errors import IN_DOUBT
from saltinfra.core.link import Link
from sandbox import tap
from sandbox.server import free_port
from tests.fixtures.stalls import STALLED, stall_after_work, stalls_time_out

FORKING = multiprocessing.get_context("fork")
LONGEST = 120  # seconds after which a child counts as stuck


def sort_of(request):
    """The same from run to run, although ids differ."""
    path = re.sub(r"(?<=/)([0-9a-f-]{32,}|\d+)(?=/|$)|(?<=nodes/)\w+|(?<=machines/)\w+", "ID", request.path)
    return request.method, path, request.action


@dataclass
class Target:
    """A request of a run without faults."""

    place: int
    sort: tuple[str, str, str]
    skip: int  # how many of its sort came before it
    is_write: bool

    def inject(self, stage, fault):
        stage.tap.inject(fault, when=lambda request: sort_of(request) == self.sort, skip=self.skip)

    def __str__(self):
        return f"{' '.join(filter(None, self.sort))} #{self.skip + 1}"


def answered(fault_of):
    def run(stage, target):
        target.inject(stage, fault_of(stage))
        return stage.apply()

    return run


def refused(stage, target):
    """The request goes to a port on which nothing listens."""
    send, count, port = HTTPConnectionPool._make_request, itertools.count(), free_port()

    def misdirected(pool, connection, *args, **kwargs):
        if next(count) == target.place:
            connection.close()
            connection.port = port
        return send(pool, connection, *args, **kwargs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(HTTPConnectionPool, "_make_request", misdirected)
        return stage.apply()


def trickled(stage, target):
    """The reply is a refusal, so that a run which waits for all of it gives itself away."""
    target.inject(stage, stall_after_work)
    with stalls_time_out():
        report = stage.apply()
    assert f"answered {STALLED}" not in str(report), "it waited beyond `request_timeout`"
    return report


@contextmanager
def forked(work):
    """Gives a child of this process, which has Salt loaded, and a function that waits for what it returns."""
    receiver, sender = FORKING.Pipe(duplex=False)
    child = FORKING.Process(target=lambda: sender.send(work()), daemon=True)

    def result():
        assert receiver.poll(LONGEST), "the run did not end"
        try:
            return receiver.recv()
        except EOFError:
            return None

    with receiver:
        with sender:
            child.start()
        try:
            yield child, result
        finally:
            child.kill()
            child.join()


@contextmanager
def requests_ended():
    """Afterwards, the tap has dealt with all that a process sent before it ended."""
    earlier = set(threading.enumerate())
    yield
    for thread in set(threading.enumerate()) - earlier:
        if "process_request" in thread.name and thread.is_alive():
            thread.join(LONGEST)


def signalled(stage, target, work, fault_of):
    """`fault_of(send)` meets the target, where `send(number)` signals the child that does `work`."""
    pid = FORKING.RawValue("i")

    def announced():
        pid.value = os.getpid()
        return work()

    target.inject(stage, fault_of(lambda number: os.kill(pid.value, number)))
    with requests_ended(), forked(announced) as (_, result):
        return result()


def killed(stage, target):
    """Once the server has done the work, and before it answers."""
    return signalled(
        stage, target, stage.apply, lambda send: lambda forward: (forward(), send(signal.SIGKILL))[0]
    )


def interrupted(stage, target, then=lambda forward: forward()):
    """While the request is under way."""
    is_noted, begun = FORKING.RawValue("b"), []

    def work():
        """In the child. It counts the writes that began before Python ran a handler of the signal."""
        install, request = signal.signal, Link.request

        def noting(handler):
            def handle(*arguments):
                handler(*arguments)
                is_noted.value = True

            return handle if callable(handler) else handler

        def counting(link, server, what, send, is_write):
            if is_write and not is_noted.value:
                begun.append(what)
            return request(link, server, what, send, is_write)

        install(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
        signal.signal, Link.request = lambda number, handler: install(number, noting(handler)), counting
        return stage.apply(), len(begun)

    def fault_of(send):
        def fault(forward):
            send(signal.SIGINT)
            deadline = time.monotonic() + LONGEST
            while not is_noted.value and time.monotonic() < deadline:
                time.sleep(0.001)
            return then(forward)

        return fault

    outcome = signalled(stage, target, work, fault_of)
    assert outcome, "the function returned no report"
    report, allowed = outcome
    assert len(stage.tap.writes) <= allowed, f"writes after the signal: {stage.tap.writes[allowed:]}"
    return report


def in_doubt(stage, target):
    """SIGINT during a write whose reply never comes."""
    report = interrupted(stage, target, then=tap.lose_reply)
    assert IN_DOUBT in str(report["errors"]), f"no doubt is voiced: {report['errors'][:3]}"
    return report


FAULTS = {
    "refused": refused,
    "lost": answered(lambda stage: tap.lose_reply),
    "crash": answered(lambda stage: tap.answer(stage.error(500), after_write=True)),
    "throttled": answered(lambda stage: tap.answer(stage.error(503))),
    "cut": answered(lambda stage: tap.cut_short),
    "proxy": answered(lambda stage: tap.proxy_ok),
    "trickle": trickled,
    "sigkill": killed,
    "sigint": interrupted,
    "doubt": in_doubt,
}
WRITES_ONLY = {"doubt"}
