"""What a run did or would do, as plain data."""

import logging
import traceback
from collections.abc import Collection, Iterable

from saltinfra.core.errors import IN_DOUBT, Failure
from saltinfra.core.expansion import Origin, no_origin
from saltinfra.core.messages import some
from saltinfra.core.plan import (
    Change,
    Event,
    Failed,
    Note,
    Obj,
    Outcome,
    Path,
    Resource,
    Shortened,
    dotted,
    prefixes,
)
from saltinfra.core.progress import Watch
from saltinfra.core.secrets import HIDDEN, Secret, scrubbed
from saltinfra.core.sources import hosts_to_come

log = logging.getLogger(__name__)

TOPICS = ("changes", "drift", "undeclared", "warnings", "errors")


class Report:
    def __init__(self, test: bool, secrets: Collection[str] = (), origin: Origin = no_origin) -> None:
        self.test = test
        self.watch: Watch | None = None  # set for a real run that somebody follows
        self._secrets, self._origin = secrets, origin
        self.resources: dict[Path, str] = {}
        self._records: list[tuple[tuple[int, ...], Change | Note | Failed]] = []
        self._outcomes: dict[int, Change] = {}  # by the `id` of the change that was planned
        self._short_sources: set[Path] = set()

    def add(self, event: Event, order: tuple[int, ...] = ()) -> None:
        """`order` is the place in the plan, so that a report does not depend on which thread came first."""
        if isinstance(event, Resource):
            self.resources[event.path] = event.kind
            return
        if isinstance(event, Outcome):
            self._outcomes[id(event.change)] = event.instead
            return
        if not isinstance(event, Change | Note | Failed):
            raise TypeError("only a step's `then`, or reading again, may wait")
        if isinstance(event, Failed) and event.is_short_source and self.test:
            if event.path in self._short_sources:
                return
            self._short_sources.add(event.path)
            event = hosts_to_come(event.path, str(event.error))
        self._records.append((order, event))
        if isinstance(event, Change) and not self.test:
            log.info("%s: %s %s", dotted(event.path), event.action, event.kind)
            if self.watch:
                self.watch.changed(event)
        elif isinstance(event, Failed) and event.error.__cause__:
            trace = "".join(traceback.format_exception(event.error.__cause__))
            log.debug("%s failed: %s", dotted(event.path), scrubbed(trace, self._secrets))

    @property
    def changes(self) -> list[Change]:
        return [event for event in self._events() if isinstance(event, Change)]

    def notes(self, topic: str) -> list[Note]:
        return [event for event in self._events() if isinstance(event, Note) and event.topic == topic]

    def resource_of(self, path: Path) -> Path | None:
        return next((prefix for prefix in prefixes(path) if prefix in self.resources), None)

    def as_data(self, full: bool = False) -> Obj:
        """With `full`, long lists are not cut short."""
        data: Obj = {topic: [] for topic in TOPICS}
        for event in self._events():
            topic, record = self._record(event, full)
            resource = self.resource_of(event.path)
            data[topic].append(
                {"path": dotted(event.path), "resource": resource and dotted(resource), **record}
            )
        resources = {dotted(path): kind for path, kind in self.resources.items()}
        return merged([data | {"resources": resources}], self.test)

    def log_interruption(self) -> None:
        """Salt may end before it prints any result, so the log says what was done and what is in doubt."""
        data = self.as_data()
        done = [f"{change['action']} {change['path']}" for change in data["changes"] if not self.test]
        doubts = [f"{e['path']}: {e['comment']}" for e in data["errors"] if IN_DOUBT in e["comment"]]
        log.error(
            "Interrupted. Done: %s. In doubt: %s. Run it again to finish.",
            some(done, 200) or "nothing",
            some(doubts, 200) or "nothing",
        )

    def _events(self) -> list[Change | Note | Failed]:
        return [event for _, event in sorted(self._records, key=lambda record: record[0])]

    def _record(self, event: Change | Note | Failed, full: bool) -> tuple[str, Obj]:
        if isinstance(event, Change):
            event = self._outcomes.get(id(event), event)
            old, new = shown_values(event, full)
            return "changes", {"kind": event.kind, "action": event.action, "old": old, "new": new}
        if isinstance(event, Failed):
            missing = {"missing": True} if event.error.failure is Failure.MISSING else {}
            origin = self._origin(event.path, str(event.error))
            comment = f"{event.error} (from {origin})" if origin else str(event.error)
            return "errors", {"comment": scrubbed(comment, self._secrets), **missing}
        values = {"old": _hidden(event.old), "new": _hidden(event.new)} if event.old or event.new else {}
        return event.topic, {"comment": scrubbed(event.comment, self._secrets), **values}


def merged(reports: Iterable[Obj], test: bool) -> Obj:
    """One result from the lists of several. A remark that is made twice is kept once."""
    data: Obj = {topic: [] for topic in TOPICS} | {"resources": {}}
    said = set()
    for report in reports:
        data["changes"] += report["changes"]
        data["resources"] |= report["resources"]
        for topic, record in ((name, it) for name in TOPICS[1:] for it in report[name]):
            if (saying := (topic, record["path"], record["comment"])) not in said:
                said.add(saying)
                data[topic].append(record)
        if report.get("differences"):
            data["differences"] = [*data.get("differences", ()), *report["differences"]]
    if data["errors"]:  # all that `module.run` shows of a failure
        data["comment"] = "\n".join(f"{error['path']}: {error['comment']}" for error in data["errors"][:20])
    return {"result": not data["errors"], "test": test, **data}


def shown_values(change: Change, full: bool) -> tuple[Obj | None, Obj | None]:
    old, new = change.displayed
    return _hidden(old, full), _hidden(new, full)


def _hidden(values: Obj | None, full: bool = False) -> Obj | None:
    def shown(value: object) -> object:
        if isinstance(value, Shortened):
            return value.whole if full else dict(value)
        return HIDDEN if isinstance(value, Secret) else value

    return values and {key: shown(value) for key, value in values.items()}
