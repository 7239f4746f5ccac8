"""Polls the server for all steps that wait. Waits that share a poll function are served by one request."""

import logging
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

from saltinfra.core import clock
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some, to_wait_longer

log = logging.getLogger(__name__)

SHORTEST_INTERVAL, LONGEST_INTERVAL = 0.1, 15.0
SHARE_OF_AGE = 0.3  # the time between two polls, as a share of how long the newest wait has lasted

Poll = Callable[[list[Any]], Mapping[Any, Any]]
Owner = TypeVar("Owner")


@dataclass(frozen=True)
class Counted:
    """Puts waits on one line of progress, such as `40 machines: 31 Deployed, 9 Deploying`."""

    noun: str
    status: Callable[[Any, Any], str]  # a word or two, from an object's key and the wait's last answer
    keys: Sequence[Hashable] = ()  # the objects, for a wait that is for several; by default the wait's key


@dataclass(eq=False)
class Wait:
    """Wait until `done(poll([key, ...]).get(key))`. `done` raises InfraError on a terminal status."""

    what: str  # completes "waiting for ..."
    poll: Poll  # waits with the same function, or bound method, share one request
    key: Hashable
    done: Callable[[Any], bool]
    status: Callable[[Any], object] = str  # describes the last answer, for messages
    timeout: float | None = None  # by default the service's `wait_timeout`
    seen: Any = None  # the last answer, for the step to read after the wait
    shortest_interval: float = SHORTEST_INTERVAL  # for work that is known to be slow
    counted: Counted | None = None  # without it, the wait has a line of progress to itself
    timeout_name: str = "timeout"  # the argument or key with which the user sets `timeout`
    afterwards: str = ""  # a sentence on what happens after a timeout


@dataclass
class Pause:
    """Sleep without holding a thread."""

    seconds: float
    what: str = ""  # completes "waiting 30 s for ..."; without it, progress does not show the pause


class WaitWatcher(Protocol):
    """What the waiter tells of its progress. `progress.Watch` is one."""

    def paused(self, pause: Pause) -> None: ...
    def saw(self, wait: Wait, since: float, status: str | None, is_over: bool) -> None: ...
    def show_waits(self) -> None: ...


@dataclass(eq=False)
class _Pending(Generic[Owner]):
    wait: Wait
    owner: Owner
    since: float
    timeout: float
    last: str = "nothing"

    def is_over(self, answer: Mapping[Any, Any] | InfraError) -> bool:
        wait = self.wait
        if isinstance(answer, InfraError):
            if not answer.failure.is_passing:
                raise InfraError(f"while waiting for {wait.what}: {answer}")
            self.last = f"an error ({answer})"
        else:
            wait.seen = answer.get(wait.key)
            if wait.done(wait.seen):
                self.last = "done"
                return True
            self.last = "nothing" if wait.seen is None else str(wait.status(wait.seen))
        if clock.now() >= self.since + self.timeout:
            message = f"timed out after {self.timeout:g} s waiting for {wait.what}; last saw {self.last}"
            message += f". {wait.afterwards}" if wait.afterwards else ""
            message += to_wait_longer() if wait.timeout is None else to_wait_longer(wait.timeout_name)
            raise InfraError(message, code="timeout")
        return False


@dataclass
class _Batch(Generic[Owner]):
    """The waits that share a poll function."""

    due: float  # the time of the next poll
    not_before: float = 0  # after a poll, a slow server is left alone for as long as it took to answer
    pending: list[_Pending[Owner]] = field(default_factory=list)


class Waiter(Generic[Owner]):
    """Each wait has an owner, the applier's job, which is handed back when the wait ends."""

    def __init__(self, timeout: float, watcher: WaitWatcher | None = None) -> None:
        self._timeout, self._watcher = timeout, watcher
        self._batches: dict[Poll, _Batch[Owner]] = {}
        self._pauses: list[tuple[float, Owner]] = []

    def add(self, wait: Wait | Pause, owner: Owner) -> None:
        now = clock.now()
        if isinstance(wait, Pause):
            self._pauses.append((now + wait.seconds, owner))
            if self._watcher:
                self._watcher.paused(wait)
            return
        batch = self._batches.setdefault(wait.poll, _Batch(now))
        batch.due = min(batch.due, max(now, batch.not_before))
        timeout = self._timeout if wait.timeout is None else wait.timeout
        batch.pending.append(_Pending(wait, owner, now, timeout))

    def abandon(self, error: Callable[[str], InfraError]) -> list[tuple[Owner, InfraError | None]]:
        """End every wait with `error(what it was doing)`."""
        doings = [(owner, "during a pause") for _, owner in self._pauses]
        for batch in self._batches.values():
            doings += [
                (p.owner, f"while waiting for {p.wait.what}; last saw {p.last}") for p in batch.pending
            ]
        self._batches, self._pauses = {}, []
        return [(owner, error(doing)) for owner, doing in doings]

    def seconds_to_next(self) -> float | None:
        """The time until a poll is due or a pause ends. None if nothing is pending."""
        times = [batch.due for batch in self._batches.values()] + [due for due, _ in self._pauses]
        return max(0, min(times) - clock.now()) if times else None

    def ended(self) -> list[tuple[Owner, InfraError | None]]:
        """Poll what is due, and return the owners of the waits that are over."""
        now = clock.now()
        ended: list[tuple[Owner, InfraError | None]] = [(o, None) for due, o in self._pauses if due <= now]
        self._pauses = [pause for pause in self._pauses if pause[0] > now]
        for poll, batch in list(self._batches.items()):
            if batch.due <= now:
                ended += self._poll(poll, batch)
                if not batch.pending:
                    del self._batches[poll]
        if self._watcher:
            self._watcher.show_waits()
        return ended

    def _poll(self, poll: Poll, batch: _Batch[Owner]) -> list[tuple[Owner, InfraError | None]]:
        started = clock.now()
        answer: Mapping[Any, Any] | InfraError
        try:
            answer = poll(list(dict.fromkeys(pending.wait.key for pending in batch.pending)))
        except Exception as error:
            answer = InfraError.of(error)
        polled, batch.pending = batch.pending, []
        ended: list[tuple[Owner, InfraError | None]] = []
        for pending in polled:
            failure = None
            try:
                is_over = pending.is_over(answer)
            except Exception as error:
                is_over, failure = True, InfraError.of(error)
            if is_over:
                ended.append((pending.owner, failure))
            else:
                batch.pending.append(pending)
            if self._watcher:
                status = None if isinstance(answer, InfraError) else pending.last
                self._watcher.saw(pending.wait, pending.since, status, is_over)
        if batch.pending:
            now = clock.now()
            shortest = min(pending.wait.shortest_interval for pending in batch.pending)
            batch.not_before = now + max(shortest, now - started)
            interval = min((now - batch.pending[-1].since) * SHARE_OF_AGE, LONGEST_INTERVAL)
            first_deadline = min(pending.since + pending.timeout for pending in batch.pending)
            batch.due = min(max(now + interval, batch.not_before), first_deadline)
            log.info("waiting for %s", some((f"{p.wait.what} ({p.last})" for p in batch.pending), 3))
        return ended
