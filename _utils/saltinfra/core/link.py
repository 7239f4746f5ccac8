"""Every request goes through a `Link`, which limits its time and repeats it where that is safe.

A client only sends the request, and says which `Failure` an error is.
"""

import threading
from collections.abc import Callable
from concurrent import futures
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import count
from time import monotonic
from typing import TypeVar

from saltinfra.core import clock
from saltinfra.core.errors import IN_DOUBT, Failure, InfraError
from saltinfra.core.interruption import GLANCE, Interruption
from saltinfra.core.plan import Obj
from saltinfra.core.settings import Settings

R = TypeVar("R")

# These three are multiples of `request_timeout`.
LAST_TRY = 1.5  # no further try of a request starts later than this
PATIENCE = 3.0  # a server is given up on when its requests have failed for this long, with no answer between
LEAST_COST = PATIENCE / 60  # the least time that a failure counts for, so that quick ones add up too
REST = 30  # seconds for which later states of the Salt run send nothing to a server that was given up on


@dataclass
class _Health:
    """The time lost on one server since it last answered, in multiples of `request_timeout`.

    Writes also have a count of their own, because a server may answer reads and hang on every write.
    """

    wasted: float = 0
    wasted_on_writes: float = 0
    given_up_until: float | None = None


class Link:
    def __init__(self, settings: Settings, context: Obj) -> None:
        """`context` lasts for a Salt run, so later states know of a server that keeps failing."""
        self._settings = settings
        self._servers: dict[str, _Health] = context.setdefault("servers", {})
        self.interruption: Interruption = context.setdefault("interruption", Interruption())
        self._causes: dict[str, str] = {}  # by server; not in `context`: a call hides only its own secrets
        # The readers' threads start further threads, so only here can a service's reads be counted.
        self._read_slots: threading.Semaphore = context.setdefault("read slots", {}).setdefault(
            (type(settings).__name__, settings.concurrency), threading.Semaphore(settings.concurrency)
        )

    def sleep(self, seconds: float) -> None:
        self.interruption.sleep(seconds)

    def request(self, server: str, what: str, send: Callable[[], R], is_write: bool) -> R:
        """The result of `send()`, which makes one request to `server`. Messages call the request `what`."""
        with nullcontext() if is_write else self._read_slots:
            return self._with_repeats(server, what, send, is_write)

    def _with_repeats(self, server: str, what: str, send: Callable[[], R], is_write: bool) -> R:
        health = self._servers.setdefault(server, _Health())
        first_try, started = monotonic(), clock.now()
        tries, failures = count(), count()  # `failures` leaves out the tries that were throttled or too early
        while True:
            if self.interruption.signal:
                raise self.interruption.error(f"before {what} was sent")
            if health.given_up_until is not None and clock.now() < health.given_up_until:
                # Planning reports only one of the reads that it makes together, and that may be this one.
                cause = "" if is_write else self._causes.get(server, "")
                raise InfraError(f"not attempted, because this run gave up on {server}{cause}", fatal=True)
            try:
                return self._counted(
                    server, health, lambda: self._in_time(server, what, send, is_write), is_write
                )
            except InfraError as error:
                policy = error.failure.policy
                if error.failure is Failure.THROTTLED:
                    if clock.now() - started >= self._settings.wait_timeout:
                        raise self._give_up(server, error, "it stays throttled") from None
                    first_try = monotonic()
                elif error.failure is Failure.SETTLING and not is_write:
                    if clock.now() - started >= min(policy.seconds, self._settings.wait_timeout):
                        raise
                elif (
                    not (policy.resend or (not is_write and error.failure is Failure.LOST))
                    or next(failures) >= policy.repeats
                    or monotonic() - first_try >= LAST_TRY * self._settings.request_timeout
                ):
                    raise
                self.sleep(clock.backoff(next(tries), error.retry_after))

    def _counted(self, server: str, health: _Health, send: Callable[[], R], is_write: bool) -> R:
        """`send()`. If no answer comes, the time counts against the server's health."""
        started, wasted_before, cost = monotonic(), health.wasted, 0.0
        try:
            return send()
        except InfraError as error:
            if error.failure in (Failure.LOST, Failure.UNSENT):
                seconds = monotonic() - started + min(error.retry_after, clock.LONGEST_ASKED)
                cost = max(seconds / self._settings.request_timeout, LEAST_COST)
                # Reads that wait side by side lose the same time, so it counts once.
                counted_meanwhile = 0 if is_write else max(health.wasted - wasted_before, 0)
                health.wasted += max(cost - counted_meanwhile, LEAST_COST)
                health.wasted_on_writes += cost * is_write
                if max(health.wasted, health.wasted_on_writes * is_write) >= PATIENCE:
                    doubt = is_write and error.failure.may_have_written
                    raise self._give_up(server, error, "its requests keep failing", doubt) from None
            raise
        finally:
            if not cost:
                health.wasted = 0
                health.wasted_on_writes *= not is_write

    def _give_up(self, server: str, error: InfraError, why: str, doubt: bool = False) -> InfraError:
        self._causes[server] = f" after this: {error}"
        self._servers[server].given_up_until = clock.now() + REST
        effect = f"; {IN_DOUBT}" if doubt else ""
        return InfraError(f"{error}{effect}. This run gives up on {server}, because {why}", fatal=True)

    def _in_time(self, server: str, what: str, send: Callable[[], R], is_write: bool) -> R:
        """`send()`, given up on after `request_timeout` or a signal.

        It runs in a thread, because a socket's timeout covers neither a DNS look-up nor a trickling reply.
        """
        timeout = self._settings.request_timeout
        deadline = monotonic() + timeout
        reply = in_thread(send)
        while not futures.wait([reply], min(GLANCE, deadline - monotonic())).done:
            if is_write and self.interruption.is_grace_over:
                raise self.interruption.error(f"during {what}; {IN_DOUBT}")
            if not is_write and self.interruption.signal:
                raise self.interruption.error(f"during {what}")
            if monotonic() >= deadline:
                raise too_slow(what, server, timeout)
        return reply.result()


def in_thread(work: Callable[[], R]) -> futures.Future[R]:
    """Start `work` in a thread that, unlike an executor's, does not keep the process from ending."""
    result: futures.Future[R] = futures.Future()

    def attempt() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    return result


def too_slow(what: str, server: str, timeout: float) -> InfraError:
    return InfraError(f"{what} got no reply from {server} in {timeout:g} s", Failure.LOST)


def not_the_api(what: str, server: str, status: int, shown: str) -> InfraError:
    """The error for a success with the wrong body. It is no proof that the request reached the API."""
    return InfraError(
        f"{what} answered {status} with {shown}, which is not the API's reply;"
        f" a proxy may have answered in its place, or {server} is not the API",
        Failure.LOST,
    )
