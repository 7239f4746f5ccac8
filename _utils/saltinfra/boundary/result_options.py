"""The arguments of `plan` and `apply` that shape the result and the exit code."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from saltinfra.core.errors import InfraError

Obj = dict[str, Any]

TOPICS = ("drift", "undeclared")


class ResultOptions(NamedTuple):
    full: bool
    detailed_exitcode: bool
    fail_on: list[str]

    @classmethod
    def of(cls, arguments: Obj) -> "ResultOptions":
        """Takes its own keys out of `arguments`."""
        from saltinfra.core.call import Call
        from saltinfra.core.reading import flag

        full, is_detailed = (flag(key, arguments.pop(key, None) or False) for key in cls._fields[:2])
        topics = [topic.lower() for topic in Call.names("fail_on", arguments.pop("fail_on", None)) or ()]
        if unknown := [topic for topic in topics if topic not in TOPICS]:
            raise InfraError(f"`fail_on` takes `drift` and `undeclared`, not `{unknown[0]}`")
        return cls(full, is_detailed, topics)

    def result(self, report: Obj, dunders: Mapping[str, Any]) -> Obj:
        """Sets the exit code too. Salt passes a 2 on only with `--retcode-passthrough`, and else gives 1."""
        topics = [*self.fail_on, *(["changes"] if self.detailed_exitcode else [])]
        if topics and (report["errors"] or any(report[topic] for topic in topics)):
            dunders["__context__"]["retcode"] = 1 if report["errors"] else 2
        return report | {"full": True} if self.full else report
