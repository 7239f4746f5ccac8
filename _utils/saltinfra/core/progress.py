"""Tells listeners what a run is doing while it runs: each change, each failure, and how its waits stand."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from saltinfra.core import clock
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import shortened, some
from saltinfra.core.plan import Change, Obj, Path, dotted
from saltinfra.core.secrets import scrubbed
from saltinfra.core.wait import Pause, Wait

SHORTEST_SHOWN = 2.0  # seconds; a shorter wait gets no line
# The time between two lines on the same waits grows with their age: (share of the age, least, most).
GAP_WITH_NEWS = (0.1, 5.0, 60.0)
GAP_WITHOUT_NEWS = (0.5, 30.0, 300.0)


@dataclass(frozen=True)
class Update:
    """One piece of progress. It holds no secret, but its text may come from a server or the pillar."""

    topic: Literal["changes", "errors", "waits"]
    line: str
    data: Obj


Listener = Callable[[Update], None]  # called from the thread of each service that is running


@dataclass
class Progress:
    """One for each call that somebody follows. All the services of the call share it."""

    listeners: Sequence[Listener]
    reports: list[Callable[[], Obj]] = field(default_factory=list)  # one for each run that is not a preview

    def watch(self, root: Path, secrets: Collection[str], report: Callable[[], Obj]) -> "Watch":
        """For a run that is about to start. `report` is read when the call ends."""
        self.reports.append(report)
        return Watch(self.listeners, root, secrets)


@dataclass(eq=False)
class _Group:
    """The waits that share a line: those that count the same noun, or else a single one."""

    what: str
    is_counted: bool
    since: float
    statuses: dict[Hashable, str] = field(default_factory=dict)  # also of objects whose wait is over
    pending: dict[Wait, float] = field(default_factory=dict)  # when each began, the oldest first
    shown: Counter[str] = field(default_factory=Counter)
    shown_at: float | None = None
    is_shown_as_pending: bool = False

    def is_due(self, now: float) -> bool:
        if not self.pending:
            return self.is_shown_as_pending
        if now - next(iter(self.pending.values())) < SHORTEST_SHOWN:
            return False
        if self.shown_at is None:
            return True
        has_news = Counter(self.statuses.values()) != self.shown
        share, least, most = GAP_WITH_NEWS if has_news else GAP_WITHOUT_NEWS
        return now - self.shown_at >= min(max((now - self.since) * share, least), most)


class Watch:
    """Follows one service's run. Only the thread of that run's applier calls it."""

    def __init__(self, listeners: Sequence[Listener], root: Path, secrets: Collection[str]) -> None:
        self._listeners, self._root, self._secrets = listeners, root, secrets
        self._groups: dict[str, _Group] = {}
        self._polled: dict[_Group, None] = {}

    def changed(self, change: Change) -> None:
        path = dotted(change.path)
        fields = some(change.displayed[1] or (), 3) if change.action == "update" else ""
        line = f"{change.action} {change.kind.replace('_', ' ')} {path}" + (f" ({fields})" if fields else "")
        self._tell(Update("changes", line, {"path": path, "kind": change.kind, "action": change.action}))

    def failed(self, path: Path, error: InfraError) -> None:
        """A fatal error fails every step that is left, so it is left to the result."""
        if not error.fatal:
            data = {"path": dotted(path), "comment": self._quoted(error, 200)}
            self._tell(Update("errors", f"failed {data['path']}: {data['comment']}", data))

    def paused(self, pause: Pause) -> None:
        if pause.what and pause.seconds >= SHORTEST_SHOWN:
            what = self._quoted(pause.what, 200)
            self._tell_of_wait(what, f"waiting {duration(pause.seconds)} for {what}", {}, 0)

    def saw(self, wait: Wait, since: float, status: str | None, is_over: bool) -> None:
        """Note what a poll found. `status` is None if the poll got no answer."""
        counted = wait.counted
        what = counted.noun if counted else wait.what
        group = self._groups.setdefault(what, _Group(what, bool(counted), since))
        for key in (counted and counted.keys) or [wait.key]:
            word = counted.status(key, wait.seen) if counted and status is not None else status
            group.statuses[key] = "unknown" if word is None else word
        if is_over:
            group.pending.pop(wait, None)
        else:
            group.pending[wait] = since
        self._polled[group] = None

    def show_waits(self) -> None:
        """Give a line to each group that was polled, if it is time for one."""
        now, polled, self._polled = clock.now(), self._polled, {}
        for group in polled:
            if group.is_due(now):
                group.shown, group.shown_at = Counter(group.statuses.values()), now
                group.is_shown_as_pending = bool(group.pending)
                self._show(group, now - group.since)

    def _show(self, group: _Group, seconds: float) -> None:
        what, total = self._quoted(group.what, 200), len(group.statuses)
        statuses = Counter[str]()
        for status, count in sorted(group.shown.items()):
            statuses[self._quoted(status, 120)] += count
        if group.is_counted:
            subject = f"{total:,} {what}{'s' * (total > 1)}"
        else:
            subject = f"{'waiting' if group.pending else 'waited'} for {what}"
        summary = some((f"{n:,} {status}" if total > 1 else status for status, n in statuses.items()), 8)
        self._tell_of_wait(what, f"{subject}: {summary}, {duration(seconds)}", dict(statuses), seconds)

    def _tell_of_wait(self, what: str, line: str, statuses: dict[str, int], seconds: float) -> None:
        data = {"path": dotted(self._root), "what": what, "statuses": statuses, "seconds": round(seconds)}
        self._tell(Update("waits", line, data | {"line": line}))

    def _quoted(self, text: object, most: int) -> str:
        return shortened(scrubbed(str(text), self._secrets), most)

    def _tell(self, update: Update) -> None:
        for listener in self._listeners:
            listener(update)


def duration(seconds: float) -> str:
    minutes = int(seconds // 60)
    if minutes < 2:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 120 else f"{minutes // 60} h {minutes % 60} min"
