"""Work that takes simulated time. No thread runs it: it is finished when someone next looks."""

import heapq
import math
from collections.abc import Callable, Hashable, Mapping

DEFAULT_SECONDS = 0.05
LONGER = {"import": 0.5}  # its only sign is `is_importing`, so it must outlast a poll


class Jobs:
    def __init__(self, clock: Callable[[], float], durations: Mapping[str, float], manual: bool) -> None:
        self.clock = clock
        self.durations = dict(durations)  # by kind of work; "default" stands for the others
        self.manual = manual
        self._pending: dict[Hashable, tuple[int, Callable[[], object]]] = {}
        self._queue: list[tuple[float, int, Hashable]] = []
        self._serial = 0
        self._finishing_at: float | None = None

    def __contains__(self, key: Hashable) -> bool:
        return key in self._pending

    def start(self, key: Hashable, kind: str, action: Callable[[], object], prompt: bool = False) -> None:
        """Run `action` after the duration of `kind`, in place of any job under `key`.

        In manual mode it waits for `finish`, or if `prompt` for the next request.
        A job started by another counts from the moment when that one was due.
        """
        seconds = self.durations.get(kind, self.durations.get("default", LONGER.get(kind, DEFAULT_SECONDS)))
        if self.manual:
            seconds = 0 if prompt else math.inf
        now = self.clock() if self._finishing_at is None else self._finishing_at
        self._serial += 1
        serial = self._serial
        self._pending[key] = serial, action
        heapq.heappush(self._queue, (now + seconds, serial, key))

    def cancel(self, key: Hashable) -> None:
        self._pending.pop(key, None)

    def finish(self, key: Hashable) -> None:
        """Run the job under `key` now, if there is one."""
        if key in self._pending:
            self._pending.pop(key)[1]()

    def run_due(self) -> None:
        now = self.clock()
        while self._queue and self._queue[0][0] <= now:
            due, serial, key = heapq.heappop(self._queue)
            if key in self._pending and self._pending[key][0] == serial:
                self._finishing_at = due
                try:
                    self.finish(key)
                finally:
                    self._finishing_at = None
