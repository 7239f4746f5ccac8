"""A section of a site is what stands under one pillar key: a service's tree, or the address pool."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any

from saltinfra.core.apply import Permit
from saltinfra.core.bundles import changes_in, failures_in, steps_in
from saltinfra.core.call import Call
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import UNKNOWN
from saltinfra.core.once import computed_once
from saltinfra.core.only import narrowed
from saltinfra.core.plan import Change, Event, Events, Failed, Note, Obj, Path, Resource, Step, prefixes
from saltinfra.core.report import Report
from saltinfra.core.run import Run
from saltinfra.core.service import Service
from saltinfra.core.sources import Host, OutOfService, Source, hosts_to_come
from saltinfra.infra.coverage import removes_a_value
from saltinfra.infra.declarations import declaration, sources_in
from saltinfra.infra.links import POOL, Outlook, supplier
from saltinfra.infra.plan_file import as_json

if TYPE_CHECKING:
    from saltinfra.maas.pool.spec import Pool, PoolHost

EMPTIED = "its source keeps fewer hosts than `min_count` and gains none, so it will fail and stay as it is"


class Section(ABC):
    events: list[Event]
    preview: Report
    is_forecast = False  # `events` were planned with the hosts that are expected, so they must not be applied

    def __init__(self, key: str, call: Call) -> None:
        self.key, self.call = key, call
        self.only: list[str] | None = None
        self.run = self.start()

    @abstractmethod
    def start(self) -> Run: ...

    @property
    @abstractmethod
    def is_declared(self) -> bool: ...

    @abstractmethod
    def matches(self, glob: str) -> bool:
        """Whether this glob of `only` selects anything here."""

    @abstractmethod
    def waits_for(self) -> list[str]:
        """The keys of the sections whose changes this one builds on."""

    @abstractmethod
    def with_forecasts(self, upstream: dict[str, list[Change]]) -> list[Event]:
        """The plan, as far as it can be told before those sections' changes are made."""

    @abstractmethod
    def declaration(self, resource: Path) -> Any:
        """What the pillar says of one resource, as plain data without secrets."""

    @property
    def service(self) -> Service[Any]:
        assert self.run.service, "a site with bad input is not planned"
        return self.run.service

    @property
    def has_work(self) -> bool:
        return bool(steps_in(self.events))

    def narrow(self, only: list[str]) -> None:
        self.only = only
        self.run = self.start()

    def plan(self) -> None:
        self.events = self.run.plan()

    def foresee(self, upstream: dict[str, list[Change]]) -> None:
        events = self.with_forecasts(upstream)
        self.preview = self.run.carry_out(events, test=True)

    def plan_anew(self) -> None:
        self.run, self.is_forecast = self.start(), False
        self.plan()
        self.foresee({})

    def interrupted_before_start(self) -> Report:
        report = Report(False, self.run.secrets)
        report.add(Failed((self.key,), self.service.link.interruption.error("before its turn came")))
        return report

    def apply(self, permit: Permit | None = None) -> Report:
        return self.run.carry_out(self.events, False, permit)


class ServiceSection(Section):
    def __init__(self, key: str, call: Call) -> None:
        super().__init__(key, call)
        self._drained: dict[str, set[str]] = {}  # by the key of a MAAS, the members that its releases drain
        self._returning: set[str] = set()  # the members whose release is over, or was called off

    def start(self) -> Run:
        return self.call.operations.start(self.call.tree, lambda service: service.plan(), self.only)

    @property
    def is_declared(self) -> bool:
        return bool(self.call.tree)

    def matches(self, glob: str) -> bool:
        try:
            narrowed(self.service.declared, self.run.root, [glob])
        except InfraError:
            return False
        return True

    def foreseen_failures(self) -> Obj:
        events = list(self.run.service.foreseen_failures()) if self.run.service else []
        return self.run.carry_out(events, test=True).as_data()

    def waits_for(self) -> list[str]:
        return list(dict.fromkeys([*filter(None, map(supplier, self._sources.values())), *self._drained]))

    @property
    def has_pools(self) -> bool:
        return any(kind.noun == "loadbalancer" for kind in self.service.kinds)

    @property
    def has_machines(self) -> bool:
        return any(kind.noun == "machine" for kind in self.service.kinds)

    def drain_before_releases(self, balancers: list[ServiceSection]) -> None:
        """Adds the drains of the machines that the plan releases or deletes. With none, it asks nothing."""
        if not (balancers and (leaving := self._leaving())):
            return
        from saltinfra.infra.release_drains import ReleaseDrains

        for section in balancers:
            octavia: Any = section.start().service
            self.run.secrets.update(octavia.secrets)
            octavia.secrets = self.run.secrets  # its errors go into this section's report
            drains = ReleaseDrains(octavia, self.key, leaving)
            self.events = [*drains.events, *self.events]
            if drains.member_ids:
                section._drained[self.key] = drains.member_ids

    def restore_after_releases(self, region: Section) -> None:
        """Only a whole plan of MAAS, without a failure, shows that a machine is to stay."""
        if not self.service.kept_after_release or region.only is not None or failures_in(region.events):
            return
        from saltinfra.infra.release_drains import back_in_service

        try:
            self._returning = back_in_service(self.service, region.service, region.events)
        except InfraError as error:
            self.events.append(Failed((self.key,), InfraError(f"no drained member is restored: {error}")))
        if self._returning:
            self.run = self.start()
            self.plan()

    def plan(self) -> None:
        self.service.returning = self._returning
        super().plan()
        if self._returning:
            from saltinfra.infra.release_drains import restores

            self.events += restores(self.service)

    def _leaving(self) -> dict[OutOfService, Path]:
        """A release that another failure keeps from being attempted is left out."""
        steps = {key: it for it in steps_in(self.events) for key in it.needs if isinstance(key, OutOfService)}
        due = set(map(id, self.run.carry_out(self.events, test=True).changes)) if steps else set()
        return {key: step.path for key, step in steps.items() if id(step.changes[0]) in due}

    def with_forecasts(self, upstream: dict[str, list[Change]]) -> list[Event]:
        first = self.service

        def outlook(source: Source) -> Outlook:
            return Outlook(source, first.hosts_read(source), upstream.get(supplier(source) or "", []))

        def hosts_for_certain(source: Source) -> list[Host]:
            if not (outlook(source).is_too_early or first.hosts_read(source)):
                # A source that could not be read is asked again, so that its error stays in the plan.
                first.read_source(source)
            return outlook(source).certain_hosts

        changing = {path: it for path, source in self._sources.items() if (it := outlook(source)).changes}
        self._awaited = set(changing)
        drained = {id for key in upstream for id in self._drained.get(key, ())}
        if drained or any(it.is_too_early or it.certain_hosts != it.hosts_now for it in changing.values()):
            # A reviewer has to see what goes with the hosts that leave, so it is planned again without them.
            self._plan_with(hosts_for_certain, [], drained)
        if growing := {path for path, it in changing.items() if it.is_short and it.may_grow}:
            # These cannot be planned with so few hosts. But if something goes there, that has to be shown.
            without_them = self.run, self.events
            self._plan_with(hosts_for_certain, [self._sources[path] for path in growing], drained)
            if not self._needs_review(growing):
                self.run, self.events = without_them
        unplanned = {it.path for it in failures_in(self.events) if it.is_short_source}
        # The preview of a source that is short says as much already.
        short = {prefix for path in unplanned for prefix in prefixes(path)}
        forecasts = [Step(path, [hosts_to_come(path)]) for path in sorted(self._awaited - short)]
        emptied = [Note("warnings", path, EMPTIED) for path, it in changing.items() if it.keeps_too_few]
        return [*self.events, *forecasts, *self._declared_beside_sources(unplanned), *emptied]

    def _plan_with(
        self, read_source: Callable[[Source], list[Host]], growing: list[Source], drained: set[str]
    ) -> None:
        self.run = self.start()
        self.service.read_source, self.service.growing_sources = read_source, growing
        self.service.drained_by_then, self.is_forecast = drained, True
        self.plan()

    def _needs_review(self, entries: set[Path]) -> bool:
        """Whether the plan removes something at or below those paths, or fails there."""
        removals = filter(removes_a_value, changes_in(self.events))
        paths = [it.path for it in removals] + [it.path for it in failures_in(self.events)]
        return any(entries.intersection(prefixes(path)) for path in paths)

    def _declared_beside_sources(self, unplanned: set[Path]) -> Iterator[Note]:
        """The apply writes these values too, so a reviewer has to see them although they are not planned."""
        for path, source in self._sources.items():
            if path in unplanned or (*path, *source.fills) in unplanned:
                entry = as_json(self.declaration(path)[-1])
                keys = sorted(
                    entry.keys() - {"addresses_from"} if path in unplanned else entry.keys() & source.fills
                )
                if values := {key: entry[key] for key in keys if entry[key] != []}:
                    comment = "is planned only once its source has hosts, and also declares"
                    yield Note("warnings", path, comment, new=values)

    def declaration(self, resource: Path) -> Any:
        def hosts(path: Path, source: Source) -> Any:
            found = self.service.hosts_read(source)
            return UNKNOWN if path in self._awaited or len(found) < source.min_count else found

        return declaration(self.service, resource, hosts)

    @computed_once
    def _sources(self) -> dict[Path, Source]:
        """By the path of the entry that has it."""
        return dict(sources_in(self.service.tree, self.run.root))


class PoolSection(Section):
    """Its `call` is MAAS's. It imports MAAS's files late, as a site without a pool may lack the libraries."""

    @computed_once
    def _pool(self) -> Pool:
        from saltinfra.maas.pool.spec import read_pool

        return read_pool(self.call)

    def start(self) -> Run:
        def plan(maas: Any) -> Events:
            from saltinfra.maas.pool.sync import Sync

            yield Resource((POOL,), POOL)
            selected = {host for host in self._pool.hosts if any(_selects(g, host) for g in self.only or "*")}
            yield from Sync(maas, self._pool.hosts).plan(selected)

        remarks: list[Event] = [*self._pool.warnings, *self._pool.errors]
        return replace(self.call.operations.start({}, plan, remarks=remarks), root=(POOL,))

    @property
    def is_declared(self) -> bool:
        return bool(self._pool.hosts)

    def matches(self, glob: str) -> bool:
        return any(_selects(glob, host) for host in self._pool.hosts)

    def waits_for(self) -> list[str]:
        return ["maas"]

    def with_forecasts(self, upstream: dict[str, list[Change]]) -> list[Event]:
        """A host whose subnet or domain is still to be created is no error."""
        hosts = {host.path: host for host in self._pool.hosts}
        made = [change for change in upstream.get("maas", ()) if change.kind in ("subnet", "domain")]
        coming = {(change.new or {}).get("cidr" if change.kind == "subnet" else "name") for change in made}

        def forecast(event: Event) -> Event:
            if isinstance(event, Failed) and event.error.failure is Failure.MISSING and event.path in hosts:
                host = hosts[event.path]
                if coming & {host.cidr, host.fqdn("").partition(".")[2]}:
                    old, new = {"address": None}, {"address": host.fixed or UNKNOWN}
                    return Step(host.path, [Change(host.path, "address", "reserve", old, new)])
            return event

        return list(map(forecast, self.events))

    def declaration(self, resource: Path) -> Any:
        return {f"{host.name} in {host.cidr}": host.wish for host in self._pool.hosts}


def _selects(glob: str, host: PoolHost) -> bool:
    return any(fnmatchcase(":".join(prefix), glob) for prefix in prefixes(host.path))
