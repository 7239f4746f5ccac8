"""Sends a call's progress and its end to Salt's event bus. docs/progress.md describes the events."""

import contextvars
import inspect
import json
import logging
import threading
from collections import Counter, deque
from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

from salt.utils.user import get_specific_user

from saltinfra.core.plan import Obj
from saltinfra.core.progress import Update
from saltinfra.core.secrets import without_passwords

log = logging.getLogger(__name__)

BUS = "saltinfra.bus"  # in `__context__`

PATIENCE = 5.0  # seconds that a whole job may lose to a slow bus
PROMPT = 0.25  # seconds in which a healthy bus takes an event; they do not count against the patience
FIRST_GAP, GAP_GROWTH, LONGEST_GAP = 1.0, 1.25, 60.0  # between two progress events of a call
MOST_RECENT = 50  # records of each topic in a progress event
# Bytes of JSON in one list of an event. Salt cuts an event at `max_event_size`, by default 1 MiB.
ROOM_FOR_RECENT, ROOM_FOR_ERRORS, ROOM_FOR_CHANGES, ROOM_FOR_VALUES = 16_000, 50_000, 300_000, 200_000


class Bus:
    """One for each job. It sends from a thread of its own, so that a bus that hangs stops nothing."""

    def __init__(self, dunders: Mapping[str, Any]) -> None:
        # Unwrapped, because Salt's wrapper changes the loader's state, which is not safe from a thread.
        self._send: Callable[[str, Obj], object] = inspect.unwrap(
            dunders["__salt__"].get("event.send", lambda tag, data: False)
        )
        self._context = contextvars.copy_context()  # Salt's dunders work only within it
        self._queue: deque[tuple[str, Obj]] = deque()  # its first event is the one being sent
        self._condition = threading.Condition()
        self._patience = PATIENCE
        self._has_failed = self._has_warned = False

    @property
    def is_busy(self) -> bool:
        return bool(self._queue)

    def send(self, tag: str, data: Obj) -> None:
        with self._condition:
            self._queue.append((tag, data))
            if len(self._queue) == 1:
                threading.Thread(target=self._context.copy().run, args=[self._drain], daemon=True).start()

    def flush(self) -> None:
        """Give the events a moment to leave, since the job's process may end right after this call."""
        started = monotonic()
        with self._condition:
            is_sent = self._condition.wait_for(lambda: not self._queue, max(0, self._patience))
        self._patience -= max(0, monotonic() - started - (PROMPT if is_sent else 0))
        if (self._has_failed or not is_sent) and not self._has_warned:
            self._has_warned = True
            why = "did not take an event" if self._has_failed else "is slow, so events may be lost"
            log.warning("`infra:events` is on, but Salt's event bus %s. The run is not affected.", why)

    def _drain(self) -> None:
        while True:
            tag, data = self._queue[0]
            try:
                self._has_failed |= not self._send(tag, data)
            except (Exception, SystemExit):  # Salt exits when the master rejects the minion's key
                self._has_failed = True
                log.debug("The event %s was not sent", tag, exc_info=True)
            with self._condition:
                self._queue.popleft()
                if not self._queue:
                    self._condition.notify_all()
                    return


class Events:
    """The events of one call. Progress is gathered, and sent at gaps that grow."""

    def __init__(self, dunders: Mapping[str, Any], function: str, profile: object) -> None:
        context, job = dunders["__context__"], _job()
        self._bus: Bus = context.get(BUS) or context.setdefault(BUS, Bus(dunders))
        self._minion = dunders["__opts__"]["id"]
        self._header = {
            "minion": self._minion,
            "user": job.get("__pub_user") or get_specific_user(),
            "jid": job.get("__pub_jid"),
            "job": job.get("__pub_fun"),
            "function": function,
            "profile": None if profile is None else str(profile)[:200],
        }
        self._started = monotonic()
        self._lock = threading.Lock()
        self._recent: dict[str, deque[Obj]] = {}
        self._changes_so_far = 0
        self._gap = FIRST_GAP
        self._timer: threading.Timer | None = None  # runs during a gap

    def __call__(self, update: Update) -> None:
        with self._lock:
            self._recent.setdefault(update.topic, deque(maxlen=MOST_RECENT)).append(update.data)
            self._changes_so_far += update.topic == "changes"
            if self._timer is None:
                self._send_progress()

    def finish(self, changes: list[Obj], errors: list[Obj], interrupted: bool) -> None:
        with self._lock:
            self._recent.clear()
            if self._timer:
                self._timer.cancel()
        listed = _fitting([_only(change, "path", "kind", "action") for change in changes], ROOM_FOR_CHANGES)
        room = ROOM_FOR_VALUES
        for record, change in zip(listed, changes, strict=False):
            values = json.dumps(_only(change, "old", "new"), default=str, skipkeys=True)
            if len(values) <= room:
                room -= len(values)
                record.update(json.loads(values))
        complaints = [{"path": error["path"], "comment": error["comment"][:2000]} for error in errors]
        outcome = {
            "result": not errors and not interrupted,
            "interrupted": interrupted,
            "changes": listed,
            "change_count": len(changes),
            "actions": dict(Counter(change["action"] for change in changes)),
            "errors": _fitting(complaints, ROOM_FOR_ERRORS),
            "error_count": len(errors),
        }
        self._send("finished", outcome)
        self._bus.flush()

    def _end_gap(self) -> None:
        with self._lock:
            self._timer = None
            if self._recent:
                self._send_progress()

    def _send_progress(self) -> None:
        if not self._bus.is_busy:
            topics = ("changes", "errors", "waits")
            recent = {topic: _fitting(list(self._recent.pop(topic, ())), ROOM_FOR_RECENT) for topic in topics}
            self._send("progress", recent | {"change_count": self._changes_so_far})
        self._timer = threading.Timer(self._gap, self._end_gap)
        self._timer.daemon = True
        self._timer.start()
        self._gap = min(self._gap * GAP_GROWTH, LONGEST_GAP)

    def _send(self, topic: str, data: Obj) -> None:
        seconds = round(monotonic() - self._started, 1)
        event = without_passwords(self._header | {"seconds": seconds} | data)
        self._bus.send(f"infra/{topic}/{self._minion}", event)


def _job() -> Obj:
    """The `__pub_` arguments, which say who started the job.

    Salt gives them only to the job's own function, such as `state.apply`, and not to what that calls. So they
    are taken from the stack, which also works in a `parallel` state and where jobs are threads.
    """
    job: Obj = {}
    frame = inspect.currentframe()
    while frame:
        kwargs = frame.f_locals.get("kwargs") if frame.f_code.co_flags & inspect.CO_VARKEYWORDS else None
        if isinstance(kwargs, dict) and "__pub_jid" in kwargs:
            job = kwargs
        frame = frame.f_back
    return job


def _only(record: Obj, *keys: str) -> Obj:
    return {key: record[key] for key in keys}


def _fitting(records: list[Obj], room: int) -> list[Obj]:
    """As many of the first records as fit in `room` bytes."""
    for count, record in enumerate(records):
        room -= len(json.dumps(record))
        if room < 0:
            return records[:count]
    return records
