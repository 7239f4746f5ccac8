"""Runs the steps of a plan in threads, each once the steps that it waits for are done.

A preview walks the same steps and sends nothing, so it leaves out what a real run would not attempt.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from heapq import heappop, heappush
from queue import Empty, SimpleQueue

from saltinfra.core.bundles import placed
from saltinfra.core.errors import InfraError
from saltinfra.core.interruption import Interruption
from saltinfra.core.messages import some, to_wait_longer
from saltinfra.core.plan import Bundle, Event, Failed, Order, Path, Retry, Step, dotted
from saltinfra.core.report import Report
from saltinfra.core.retry import Work, carry_out
from saltinfra.core.wait import Pause, Wait, Waiter


@dataclass(eq=False)
class _Gate:
    """One key, among steps that were planned together. It opens when all that give the key have ended."""

    givers: int = 0  # the steps that give the key and have not ended
    failed: Path | None = None  # the first of them that failed
    waiting: list[tuple["_Job", bool]] = field(default_factory=list)  # True for `needs`, False for `after`


@dataclass(eq=False)
class _Job:
    """A step, and how far it has got."""

    step: Step
    order: Order  # the step's own, with that of the bundles around it
    position: tuple[int, ...]  # in the plan
    parent: "_Job | None"  # the job whose step yielded this one
    scope: dict[Hashable, _Gate]  # the gates of the steps that were planned with it
    work: Work
    gives: set[_Gate]
    obstacles: int = 0  # the closed gates that it waits at
    blocker: Path | None = None  # the failure that keeps it from being attempted
    yielded: list[Event] = field(default_factory=list)  # scheduled as its children when it ends
    unfinished_children: int = 0
    failed: Path | None = None

    def __lt__(self, other: "_Job") -> bool:
        return self.position < other.position

    def gate(self, key: Hashable) -> _Gate | None:
        """The gate for `key` in this job's scope or an ancestor's. One that waits for the job is skipped."""
        job: _Job | None = self
        while job:
            if key in job.scope and job.scope[key] not in job.gives:
                return job.scope[key]
            job = job.parent
        return None


Stop = Wait | Pause | InfraError | None  # why a job left its thread; None at its end
# Raises InfraError unless these steps, which became due during the run, may be taken.
Permit = Callable[[Sequence[Step]], None]


class Applier:
    def __init__(
        self,
        report: Report,
        concurrency: int,
        wait_timeout: float,
        interruption: Interruption | None = None,
        permit: Permit | None = None,
    ) -> None:
        self._permit = permit
        self._interruption = interruption or Interruption()
        self._report = report
        self._wait_timeout = wait_timeout
        self._threads = ThreadPoolExecutor(concurrency)
        self._returned: SimpleQueue[tuple[_Job, list[Event], Stop]] = SimpleQueue()
        self._running = 0
        self._waiter: Waiter[_Job] = Waiter(wait_timeout, report.watch)
        self._unstarted: set[_Job] = set()
        self._ready: list[_Job] = []
        self._busy_lanes: set[Hashable] = set()
        # Once a wait in a lane has timed out, the later steps of that lane are not attempted.
        self._stuck_lanes: dict[Hashable, Path] = {}
        self._queued: dict[Hashable, list[_Job]] = defaultdict(list)  # by lane

    def run(self, plan: Iterable[Event]) -> None:
        interruption = self._interruption
        self._schedule(plan, None)
        try:
            while True:
                self._start_ready()
                idle = self._waiter.seconds_to_next()
                if self._running:
                    with suppress(Empty):
                        self._receive(*self._returned.get(timeout=idle))
                    while not self._returned.empty():
                        self._receive(*self._returned.get())
                elif idle is None:
                    break
                else:
                    interruption.sleep(idle)
                waiter = self._waiter
                for job, error in (
                    waiter.abandon(interruption.error) if interruption.signal else waiter.ended()
                ):
                    self._resume(job, error)
        finally:
            self._threads.shutdown(wait=False, cancel_futures=True)
        stuck = sorted(self._unstarted)
        for job in stuck:
            others = some(dict.fromkeys(dotted(other.step.path) for other in stuck[:20] if other is not job))
            circle = InfraError(
                f"not attempted: it and {others} are in, or behind, a circle of changes that each wait for"
                " another, as when two objects swap a value; move one of them to an unused value first"
            )
            self._report.add(Failed(job.step.path, circle), job.position)

    def _schedule(self, events: Iterable[Event], parent: _Job | None) -> int:
        """Make a job of each step, and report the other events. Returns the number of jobs."""
        scope: dict[Hashable, _Gate] = {}
        jobs = []
        for index, (event, order, retry) in enumerate(placed(events)):
            position = (*(parent.position if parent else ()), index)
            if isinstance(event, Step):
                gives = {scope.setdefault(key, _Gate()) for key in order.gives}
                for gate in gives:
                    gate.givers += 1
                jobs.append(
                    _Job(event, order, position, parent, scope, self._work(event, order, retry), gives)
                )
                continue
            self._report.add(event, position)
            if isinstance(event, Failed) and not (event.is_short_source and self._report.test):
                for key in order.gives:
                    scope.setdefault(key, _Gate()).failed = event.path
                if parent:
                    parent.failed = event.path
        for job in jobs:
            self._wait_at_gates(job)
        return len(jobs)

    def _work(self, step: Step, order: Order, retry: Retry | None) -> Work:
        if self._report.test:
            yield from step.changes
        else:
            advice = "" if order.timeout else to_wait_longer()
            yield from carry_out(step, retry, order.timeout or self._wait_timeout, advice)

    def _wait_at_gates(self, job: _Job) -> None:
        for keys, is_need in ((job.order.needs, True), (job.order.after, False)):
            for gate in filter(None, map(job.gate, keys)):
                if gate.givers:
                    job.obstacles += 1
                    gate.waiting.append((job, is_need))
                elif is_need:
                    job.blocker = job.blocker or gate.failed
        self._unstarted.add(job)
        if not job.obstacles:
            heappush(self._ready, job)

    def _start_ready(self) -> None:
        while self._ready:
            job = heappop(self._ready)
            lane = job.order.lane
            if lane in self._busy_lanes:
                heappush(self._queued[lane], job)
                continue
            if lane is not None:
                self._busy_lanes.add(lane)
            self._unstarted.remove(job)
            job.blocker = job.blocker or self._stuck_lanes.get(lane)
            if job.blocker:
                self._end(job, InfraError(f"not attempted, because {dotted(job.blocker)} failed"))
            else:
                self._resume(job, None)

    def _resume(self, job: _Job, error: InfraError | None) -> None:
        self._running += 1
        self._threads.submit(self._advance, job, error)

    def _advance(self, job: _Job, error: InfraError | None) -> None:
        """In a thread: run the job up to its next wait. A failed wait is raised where the job waited."""
        events: list[Event] = []
        stop: Stop
        try:
            event = job.work.throw(error) if error else next(job.work)
            while not isinstance(event, Wait | Pause):
                events.append(event)
                event = next(job.work)
            stop = event
        except StopIteration:
            stop = None
        except Exception as failure:
            stop = InfraError.of(failure)
        self._returned.put((job, events, stop))

    def _receive(self, job: _Job, events: list[Event], stop: Stop) -> None:
        self._running -= 1
        for event in events:
            if isinstance(event, Step | Bundle | Failed):
                job.yielded.append(event)
            else:
                self._report.add(event, job.position)
        if isinstance(stop, Wait | Pause):
            self._waiter.add(stop, job)
        else:
            self._end(job, stop or self._objection(job.yielded, job.order))

    def _objection(self, events: list[Event], order: Order) -> InfraError | None:
        """Steps that were planned during the run start only if all of them are permitted."""
        if self._permit is None or order.is_repair:
            return None
        steps = [it.event for it in placed(events) if isinstance(it.event, Step) and not it.order.is_repair]
        try:
            self._permit(steps)
        except Exception as error:
            return InfraError.of(error)
        return None

    def _end(self, job: _Job, error: InfraError | None) -> None:
        if error:
            job.failed = job.blocker or job.step.path
            if error.code == "timeout" and job.order.lane is not None:
                self._stuck_lanes[job.order.lane] = job.step.path
            if job.blocker != job.step.path:
                self._report.add(Failed(job.step.path, error), job.position)
            if self._report.watch and not job.blocker:
                self._report.watch.failed(job.step.path, error)
        else:
            job.unfinished_children = self._schedule(job.yielded, job)
        self._busy_lanes.discard(job.order.lane)
        if self._queued[job.order.lane]:
            heappush(self._ready, heappop(self._queued[job.order.lane]))
        finished: _Job | None = job
        while finished and not finished.unfinished_children:
            self._open_gates(finished)
            if finished.parent:
                finished.parent.failed = finished.parent.failed or finished.failed
                finished.parent.unfinished_children -= 1
            finished = finished.parent

    def _open_gates(self, job: _Job) -> None:
        for gate in job.gives:
            gate.failed = gate.failed or job.failed
            gate.givers -= 1
            for waiting, is_need in () if gate.givers else gate.waiting:
                if is_need:
                    waiting.blocker = waiting.blocker or gate.failed
                waiting.obstacles -= 1
                if not waiting.obstacles:
                    heappush(self._ready, waiting)
