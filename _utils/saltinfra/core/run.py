"""One service's share of a call, in its three stages: read the input, plan, and carry the plan out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from saltinfra.core.apply import Applier, Permit
from saltinfra.core.errors import InfraError
from saltinfra.core.expansion import Origin, no_origin
from saltinfra.core.plan import Event, Failed, Obj, Path
from saltinfra.core.progress import Progress
from saltinfra.core.report import Report
from saltinfra.core.service import Service

Planner = Callable[[Service[Any]], Iterable[Event]]


@dataclass(frozen=True)
class Run:
    """`Operations.start` makes one. No server has been asked by then."""

    root: Path
    service: Service[Any] | None  # None if the input is bad
    remarks: list[Event]  # on the input
    planner: Planner
    secrets: set[str]
    progress: Progress | None  # None if nobody follows the call
    origin: Origin = no_origin

    def plan(self) -> list[Event]:
        """Reads the server, and writes nothing. Call it once."""
        if self.service is None:
            return self.remarks
        try:
            return [*self.remarks, *self.planner(self.service), *self.service.objections]
        except Exception as error:
            return [*self.remarks, Failed(self.root, InfraError.of(error))]

    def carry_out(self, events: list[Event], test: bool, permit: Permit | None = None) -> Report:
        """A preview leaves `events` as they are, so they can be carried out after it."""
        report = Report(test, self.secrets, self._origin)
        if self.progress and not test:
            report.watch = self.progress.watch(self.root, self.secrets, report.as_data)
        if self.service is None:
            for event in events:
                report.add(event)
            return report
        settings, interruption = self.service.settings, self.service.link.interruption
        Applier(report, settings.concurrency, settings.wait_timeout, interruption, permit).run(events)
        if interruption.signal:
            report.log_interruption()
        return report

    def _origin(self, path: Path, message: str) -> str:
        return self.origin(self.service.where_declared(path) if self.service else path, message)

    def finish(self, test: bool, full: bool = False) -> Obj:
        """Plan, carry the plan out, and return the report."""
        report = self.carry_out(self.plan(), test)
        return report.as_data(full) | (self.service.outputs if self.service else {})
