"""Every service of a site, side by side. One that takes hosts from another waits for that one."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

from saltinfra.core.call import Call
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import NOTHING_DECLARED
from saltinfra.core.only import matching_nothing
from saltinfra.core.plan import Obj
from saltinfra.core.report import merged
from saltinfra.infra.links import POOL
from saltinfra.infra.sections import PoolSection, Section, ServiceSection

T = TypeVar("T")


class Site:
    def __init__(self, calls: dict[str, Call], has_pool: bool, only: list[str] | None) -> None:
        """`calls` are by pillar key. Reads the input of every service, and asks no server."""
        found: list[Section] = [ServiceSection(key, call) for key, call in calls.items()]
        if has_pool:
            found.insert(list(calls).index("maas") + 1, PoolSection(POOL, calls["maas"]))
        self._input = [section.run.carry_out(section.run.remarks, test=True).as_data() for section in found]
        self.is_valid = all(report["result"] for report in self._input)
        self.sections = {section.key: section for section in found if section.is_declared}
        self._services = [it for it in self.sections.values() if isinstance(it, ServiceSection)]
        if self.is_valid and not self.sections:
            keys = "`maas`, `address_pool`, `octavia`, `wafv2` or `waf_classic`"
            raise InfraError(f"{NOTHING_DECLARED}: the pillar has no resources under {keys}")
        if self.is_valid and only is not None:
            self._narrow(only)

    def bad_input(self, test: bool) -> Obj:
        return merged(self._input, test)

    def validate(self) -> Obj:
        foreseen = [it.foreseen_failures() for it in self.sections.values() if isinstance(it, ServiceSection)]
        return merged([*self._input, *foreseen], test=True)

    def preview(self) -> None:
        """Plan every section. What one may get from another's changes is marked as known after the run."""
        self.side_by_side(lambda section: section.plan())
        balancers = [it for it in self._services if it.has_pools]  # also those that `only` leaves out
        for releasing in (it for it in self._services if it.key in self.sections):
            releasing.drain_before_releases(balancers)
            for balancer in balancers if releasing.has_machines else ():
                balancer.restore_after_releases(releasing)
        for section in self._in_order():
            upstream = {other.key: other.preview.changes for other in self.upstream_of(section)}
            section.foresee(upstream)

    def previewed(self, full: bool) -> Obj:
        return merged([section.preview.as_data(full) for section in self.sections.values()], test=True)

    def apply(self, full: bool, carry_out: Callable[[Section], Obj] | None = None) -> Obj:
        """Follows `preview`. A section is planned anew if one that it waits for had work to do."""
        reports: dict[Section, Future[Obj]] = {}

        def in_its_turn(section: Section) -> Obj:
            upstream = self.upstream_of(section)
            for other in upstream:
                reports[other].result()
            if section.is_forecast or any(other.has_work for other in upstream):
                if section.service.link.interruption.signal:
                    return section.interrupted_before_start().as_data(full)
                section.plan_anew()
            return carry_out(section) if carry_out else section.apply().as_data(full)

        with ThreadPoolExecutor(len(self.sections)) as threads:
            for section in self._in_order():
                reports[section] = threads.submit(copy_context().run, in_its_turn, section)
        return merged([reports[section].result() for section in self.sections.values()], test=False)

    def side_by_side(
        self, work: Callable[[Section], T], sections: Iterable[Section] | None = None
    ) -> list[T]:
        """Each thread gets a copy of this one's context, in which Salt keeps its dunders."""
        with ThreadPoolExecutor(len(self.sections)) as threads:
            chosen = self.sections.values() if sections is None else sections
            futures = [threads.submit(copy_context().run, work, section) for section in chosen]
        return [future.result() for future in futures]

    def upstream_of(self, section: Section) -> list[Section]:
        return [self.sections[key] for key in section.waits_for() if key in self.sections]

    def _in_order(self) -> Iterator[Section]:
        """Each after those that it waits for. Only MAAS and its pool supply hosts, so there is no circle."""
        done: dict[Section, Any] = {}

        def visit(section: Section) -> None:
            for other in self.upstream_of(section):
                visit(other)
            done.setdefault(section)

        for section in self.sections.values():
            visit(section)
        return iter(done)

    def _narrow(self, only: list[str]) -> None:
        globs = {section: list(filter(section.matches, only)) for section in self.sections.values()}
        if unmatched := set(only).difference(*globs.values()):
            error = matching_nothing(unmatched, [f"{key}:" for key in self.sections])
            if any(":" not in glob and ("." in glob or "/" in glob) for glob in unmatched):
                raise InfraError(
                    f"{error}. To name a file, write `infra.plan save=FILE` or `infra.apply plan=FILE`"
                )
            raise error
        self.sections = {section.key: section for section, own in globs.items() if own}
        for section in self.sections.values():
            section.narrow(globs[section])
