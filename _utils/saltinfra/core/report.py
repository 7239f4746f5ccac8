"""What a run did or would do, as plain data."""

import logging
import traceback
from collections.abc import Collection

from saltinfra.core.errors import IN_DOUBT, Failure
from saltinfra.core.messages import UNKNOWN, some
from saltinfra.core.plan import Change, Event, Failed, Note, Obj, Outcome, Path, Resource, dotted
from saltinfra.core.secrets import HIDDEN, Secret, scrubbed

log = logging.getLogger(__name__)


class Report:
    def __init__(self, test: bool, secrets: Collection[str] = ()) -> None:
        self.test = test
        self._secrets = secrets
        self._resources: dict[Path, str] = {}
        self._records: list[tuple[tuple[int, ...], Change | Note | Failed]] = []
        self._outcomes: dict[int, Change] = {}  # by the `id` of the change that was planned

    def add(self, event: Event, order: tuple[int, ...] = ()) -> None:
        """`order` is the place in the plan, so that a report does not depend on which thread came first."""
        if isinstance(event, Resource):
            self._resources[event.path] = event.kind
            return
        if isinstance(event, Outcome):
            self._outcomes[id(event.change)] = event.instead
            return
        if not isinstance(event, Change | Note | Failed):
            raise TypeError("only a step's `then`, or reading again, may wait")
        self._records.append((order, event))
        if isinstance(event, Change) and not self.test:
            log.info("%s: %s %s", dotted(event.path), event.action, event.kind)
        elif isinstance(event, Failed) and event.error.__cause__:
            trace = "".join(traceback.format_exception(event.error.__cause__))
            log.debug("%s failed: %s", dotted(event.path), scrubbed(trace, self._secrets))

    def as_data(self) -> Obj:
        data: Obj = {topic: [] for topic in ("changes", "drift", "undeclared", "warnings", "errors")}
        said = set()
        for _, event in sorted(self._records, key=lambda record: record[0]):
            topic, record = self._record(event)
            saying = (topic, event.path, type(event), record.get("comment"))
            if isinstance(event, Change) or saying not in said:
                said.add(saying)
                data[topic].append(
                    {"path": dotted(event.path), "resource": self._owner(event.path), **record}
                )
        resources = {dotted(path): kind for path, kind in self._resources.items()}
        if data["errors"]:  # all that `module.run` shows of a failure
            data["comment"] = "\n".join(
                f"{error['path']}: {error['comment']}" for error in data["errors"][:20]
            )
        return {"result": not data["errors"], "test": self.test, **data, "resources": resources}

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

    def _record(self, event: Change | Note | Failed) -> tuple[str, Obj]:
        if isinstance(event, Failed) and event.is_short_source and self.test:
            event = Change(event.path, "source", "read", {"hosts": str(event.error)}, {"hosts": UNKNOWN})
        if isinstance(event, Change):
            event = self._outcomes.get(id(event), event)
            old, new = map(_hidden, event.displayed)
            return "changes", {"kind": event.kind, "action": event.action, "old": old, "new": new}
        if isinstance(event, Failed):
            missing = {"missing": True} if event.error.failure is Failure.MISSING else {}
            return "errors", {"comment": scrubbed(str(event.error), self._secrets), **missing}
        values = {"old": _hidden(event.old), "new": _hidden(event.new)} if event.old or event.new else {}
        return event.topic, {"comment": scrubbed(event.comment, self._secrets), **values}

    def _owner(self, path: Path) -> str | None:
        prefixes = (path[:length] for length in range(len(path), 0, -1))
        return next((dotted(prefix) for prefix in prefixes if prefix in self._resources), None)


def _hidden(values: Obj | None) -> Obj | None:
    return values and {key: HIDDEN if isinstance(value, Secret) else value for key, value in values.items()}
