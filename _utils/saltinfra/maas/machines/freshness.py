"""Looks at a machine again just before its first write, with one request for many machines."""

import itertools
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache

from saltinfra.core import clock
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Event, Obj, Step

# A sighting serves for this many seconds, and until this many first writes have started.
LONGEST_AGE, BATCH = 5.0, 20


@dataclass(frozen=True)
class _Sighting:
    machine: Obj | None
    serial: int  # reads overlap, and the one that started last counts
    time: float
    turn: int


class Freshness:
    def __init__(self, poll: Callable[[list[str]], dict[str, Obj]]) -> None:
        self._poll = poll
        self._seen: dict[str, _Sighting] = {}
        self._due: dict[str, None] = {}  # system ids with a first write to come, in the plan's order
        self._serials, self._turn = itertools.count(), 0
        self._one_batch, self._recording = threading.Lock(), threading.Lock()

    def read(self, ids: list[str]) -> dict[str, Obj]:
        serial, turn = next(self._serials), self._turn
        found = self._poll(ids)
        with self._recording:
            for id in ids:
                if id not in self._seen or self._seen[id].serial < serial:
                    self._seen[id] = _Sighting(found.get(id), serial, clock.now(), turn)
        return found

    def guarding(
        self, system_id: str, events: Iterable[Event], objection: Callable[[Obj], str | None]
    ) -> list[Event]:
        """`events`, of which no write is sent if there is an objection to the machine as it is by then.

        The look is part of the write, since a step of its own could wait long for a thread.
        """

        @cache
        def verdict() -> str | None:
            try:
                machine = self._recent(system_id)
            except InfraError as error:  # as a failed write, it would be repeated without a look
                return f"it could not be read again: {error}"
            return objection(machine) if machine else "it was deleted during the run"

        def guarded(step: Step, write: Callable[[], object]) -> Step:
            def checked() -> object:
                if reason := verdict():
                    raise InfraError(f"not changed, because {reason}")
                return write()

            with self._recording:
                self._due[system_id] = None
            return replace(step, write=checked, gives=[*step.gives, step])

        return [guarded(e, e.write) if isinstance(e, Step) and e.write else e for e in events]

    def _recent(self, system_id: str) -> Obj | None:
        with self._one_batch:
            with self._recording:
                self._due.pop(system_id, None)
                others = list(itertools.islice(self._due, BATCH - 1))
            seen = self._seen.get(system_id)
            if not seen or clock.now() - seen.time > LONGEST_AGE or self._turn - seen.turn >= BATCH:
                self.read([system_id, *others])
            self._turn += 1
            return self._seen[system_id].machine
