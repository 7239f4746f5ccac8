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
        # `fail_on` asks what still differs. A plan's changes do, and those that an apply has made do not.
        changes_count = self.detailed_exitcode or (self.fail_on and report["test"])
        if failed_on := [topic for topic in TOPICS if topic in self.fail_on and report[topic]]:
            report = report | {"failed_on": failed_on}
        if report["errors"] and (self.fail_on or self.detailed_exitcode):
            dunders["__context__"]["retcode"] = 1
        elif failed_on or (changes_count and report["changes"]):
            dunders["__context__"]["retcode"] = 2
        return report | {"full": True} if self.full else report
