"""Takes the machines through their reinstall, one turn after another.

Every phase reads the servers anew and does only what is left, so a new run needs to know nothing of the last.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING

from saltinfra.core.bundles import in_turn
from saltinfra.core.errors import InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Event, Events, Failed, Obj, Step, dotted
from saltinfra.core.report import Report, merged
from saltinfra.core.run import Run
from saltinfra.core.wait import Pause
from saltinfra.infra.reinstall.fleet import Candidate, Choice, Fleet
from saltinfra.infra.reinstall.request import Request
from saltinfra.infra.reinstall.turns import Capacity
from saltinfra.infra.reinstall.wipe import marking, tag_creation, wiping
from saltinfra.infra.sections import Section
from saltinfra.infra.site import Site
from saltinfra.maas.groups.members import retagged
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.spec import hostname_in
from saltinfra.maas.machines.status import REINSTALLING_TAG, Status, condition, hold_on, is_reinstalling
from saltinfra.maas.machines.steps import NO_PROVISION
from saltinfra.maas.session import MaasSession

if TYPE_CHECKING:
    from saltinfra.infra.reinstall.pools import Pools

UNCHECKED = "no health monitor checks it, so it counts as healthy as soon as MAAS calls it Deployed"


class Survey:
    """The machines and the pools, as they are now."""

    def __init__(self, site: Site, request: Request) -> None:
        self._site, self._request = site, request
        section = site.sections.get(request.region)
        if section is None or not isinstance(section.service, MaasSession):
            raise InfraError(f"the pillar declares no machines under `{request.region}`")
        self.run = section.start()
        assert isinstance(self.run.service, MaasSession)
        self.maas = self.run.service
        if not self.maas.declared.region.enabled:
            raise InfraError(f"`{request.region}:region:enabled` is false")
        self.fleet = Fleet(self.maas, request)

    @computed_once
    def clouds(self) -> list[Pools]:
        return self.read_clouds()

    def read_clouds(self) -> list[Pools]:
        return [_pools_of(it, self._request) for it in self._site.sections.values() if _has_pools(it)]

    @computed_once
    def choice(self) -> Choice:
        return self.fleet.choose(lambda machine: any(it.has_drained(machine) for it in self.clouds))

    def capacity(self, candidates: list[Candidate]) -> Capacity:
        taken = [it.item.obj for it in candidates]
        seats = [seat for pools in self.clouds for seat in pools.seats(self.fleet.machines, taken)]
        return Capacity(self._request, self.fleet.out(), seats)


@dataclass
class Preview:
    survey: Survey
    remarks: Report  # on the machines that are not taken, and on the run as a whole
    turns: list[list[Candidate]] = field(default_factory=list)
    parts: dict[Candidate, list[Report]] = field(default_factory=dict)

    @property
    def order(self) -> list[Obj]:
        return [
            {"turn": number, "machine": it.hostname, "why": it.why, "wipes": _disks(it)}
            for number, turn in enumerate(self.turns, 1)
            for it in turn
        ]

    def as_data(self, full: bool = False) -> Obj:
        reports = [self.remarks, *(report for reports in self.parts.values() for report in reports)]
        return merged([it.as_data(full) for it in reports], test=True) | {"order": self.order}


class Rollout:
    def __init__(self, site: Site, request: Request, own_id: str, full: bool) -> None:
        """`own_id` is that of the minion which runs this."""
        self._site, self._request, self._own_id, self._full = site, request, own_id, full
        self._reports: list[Obj] = []
        self._reinstalled: list[Obj] = []

    # Before the first write.

    def preview(self) -> Preview:
        survey = Survey(self._site, self._request)
        candidates, remarks = survey.choice.candidates, [*survey.run.remarks, *survey.choice.remarks]
        if not survey.maas.declared.provision:
            remarks += [
                it.item.drift(f"not reinstalled, because {NO_PROVISION}; {it.why}") for it in candidates
            ]
            candidates = []
        turns: list[list[Candidate]] = []
        try:
            remarks += tag_creation(survey.fleet.kind) if candidates else ()
            for turn in survey.capacity(candidates).turns(candidates):
                turns.append(turn)
        except InfraError as error:
            remarks.append(Failed.of(survey.fleet.kind.collection.path, error))
        in_order = dict.fromkeys([*(it for turn in turns for it in turn), *candidates])
        parts = {it: self._foresee(survey, it) for it in in_order}
        return Preview(survey, survey.run.carry_out(remarks, test=True), turns, parts)

    def _foresee(self, survey: Survey, candidate: Candidate) -> list[Report]:
        kind, item, machine = survey.fleet.kind, candidate.item, candidate.item.obj
        steps = [
            *marking(kind, candidate, machine, is_on=True),
            *wiping(kind, candidate),
            *marking(kind, candidate, retagged(machine, REINSTALLING_TAG, True), is_on=False),
        ]
        if candidate.wipes and hostname_in(self._own_id) == candidate.hostname:
            steps.append(Failed(item.path, InfraError("is the minion that runs this; run it on another")))
        if not any(pools.is_checked(machine) for pools in survey.clouds):
            pause = self._request.pause
            cure = f", and {pause:g} s have passed" if pause else "; `pause` adds a wait after each machine"
            steps.append(item.warning(UNCHECKED + cure))
        reports = [survey.run.carry_out(steps, test=True)]
        for pools in survey.clouds:
            reports.append(pools.run.carry_out(list(pools.forecast(machine, candidate.wipes)), test=True))
        for pools in survey.clouds:
            if any(pools.to_follow(machine)):  # planning that changes the reading, so it gets one of its own
                fresh = _pools_of(self._site.sections[pools.run.root[0]], self._request)
                events = list(fresh.following(machine, survey.fleet.machines, test=True))
                reports.append(fresh.run.carry_out(events, test=True))
        return reports

    # The run.

    def apply(self, preview: Preview) -> Obj:
        """With errors in the preview no machine is wiped, but one that is wiped already is finished."""
        foreseen = preview.as_data(self._full)
        waiting = {it.hostname: it.wipes for it in preview.parts if not (it.wipes and foreseen["errors"])}
        unchecked = [it for it in foreseen["warnings"] if it["comment"].startswith(UNCHECKED)]
        remarks = preview.remarks.as_data(self._full)
        self._reports = [remarks | {"changes": [], "errors": [], "warnings": remarks["warnings"] + unchecked}]
        try:
            while waiting and not any(report["errors"] for report in self._reports):
                self._take_turn(waiting)
        except InfraError as error:
            run = preview.survey.run
            self._carry_out(run, [Failed(preview.survey.fleet.kind.collection.path, error)])
        errors: Obj = foreseen | {"changes": [], "warnings": [], "drift": []}
        return merged([*self._reports, errors], test=False) | {"reinstalled": self._reinstalled}

    def _take_turn(self, waiting: dict[str, bool]) -> None:
        """Takes its machines out of `waiting`, which says by hostname whether the preview showed a wipe."""
        survey = Survey(self._site, self._request)
        paths = {survey.fleet.items[name].path for name in waiting.keys() & survey.fleet.items.keys()}
        if not self._carry_out(survey.run, (it for it in survey.choice.remarks if it.path in paths)):
            return
        due = [
            it
            for it in survey.choice.candidates
            if it.hostname in waiting and waiting[it.hostname] >= it.wipes
        ]
        turn = next(survey.capacity(due).turns(due), [])
        for hostname in [it.hostname for it in turn] or list(waiting):
            del waiting[hostname]
        if turn and turn[0].wipes:
            if not self._take_out(survey, turn):
                return
            survey, turn = self._still_due(turn)
        if turn:
            # Any other only gets its traffic back, as when its reinstall was called off.
            installed = [it for it in turn if it.wipes or it.item.obj["status"] != Status.DEPLOYED]
            self._carry_out(survey.run, (it for each in turn for it in wiping(survey.fleet.kind, each)))
            self._reinstalled += [
                {"machine": it.hostname} for it in self._bring_back(turn) if it in installed
            ]

    def _take_out(self, survey: Survey, turn: list[Candidate]) -> bool:
        kind = survey.fleet.kind
        marks = (event for it in turn for event in marking(kind, it, it.item.obj, is_on=True))
        if not self._carry_out(survey.run, [in_turn([*tag_creation(kind), *marks])]):
            return False
        # Two runs can choose at the same moment. By now, at least one of them sees the other's tags.
        now = Survey(self._site, self._request)
        if objection := now.capacity(turn).objection({it.hostname for it in turn}):
            self._carry_out(survey.run, _unmarking(kind, turn))
            raise InfraError(f"{', '.join(it.hostname for it in turn)}: not taken out, because {objection}")
        return all(
            self._carry_out(pools.run, (event for it in turn for event in pools.draining(it.item.obj)))
            for pools in now.clouds
        )

    def _still_due(self, turn: list[Candidate]) -> tuple[Survey, list[Candidate]]:
        """The last look before the release. Much can change in the grace time, as by a second run."""
        survey, ids = Survey(self._site, self._request), {it.item.obj["system_id"] for it in turn}
        now = [it for it in survey.choice.candidates if it.item.obj["system_id"] in ids]
        hostnames = {it.hostname for it in now}
        objection = survey.capacity(now).objection(hostnames)
        if len(now) < len(turn):
            gone = sorted({it.hostname for it in turn} - hostnames)[0]
            hold = gone in survey.fleet.items and hold_on(survey.fleet.items[gone].obj)
            objection = f"{gone} changed meanwhile" + (f": {hold}" if hold else "")
        elif not all(is_reinstalling(it.item.obj) for it in now if it.wipes):
            objection = f"the tag `{REINSTALLING_TAG}` was taken off meanwhile"
        elif any(pools.still_serves(it.item.obj) for it in now if it.wipes for pools in survey.clouds):
            objection = "a member was added or restored meanwhile"
        if objection:
            names = ", ".join(it.hostname for it in turn)
            raise InfraError(f"{names}: drained but not released, because {objection}")
        return survey, now

    def _bring_back(self, turn: list[Candidate]) -> list[Candidate]:
        """Returns those that it finished. One that fails here keeps its tag and its drain."""
        survey = Survey(self._site, self._request)
        machines = survey.fleet.kind.reader.poll([it.item.obj["system_id"] for it in turn])
        failed = {error["resource"] for report in self._reports for error in report["errors"]}
        deployed: dict[Candidate, Obj] = {}
        for candidate in (it for it in turn if dotted(it.item.path) not in failed):
            machine = machines.get(candidate.item.obj["system_id"])
            if self._carry_out(survey.run, _check_deployed(candidate, machine)) and machine:
                deployed[candidate] = machine
        for candidate, machine in list(deployed.items()):
            others = [it for it in machines.values() if it is not machine]
            if not all(self._carry_out(it.run, it.following(machine, others)) for it in survey.read_clouds()):
                del deployed[candidate]
        if deployed and self._request.pause:
            pause = Pause(
                self._request.pause, f"{', '.join(it.hostname for it in deployed)} to start serving"
            )
            if not self._carry_out(survey.run, [Step(turn[0].item.path, then=lambda: iter([pause]))]):
                return []
        finished = []
        for candidate, machine in deployed.items():
            # A pool without a monitor gets the machine back last, once the others have seen it up.
            returns = product((True, False), survey.read_clouds())
            if all(self._carry_out(it.run, it.restoring(machine, monitored)) for monitored, it in returns):
                unmarking = marking(survey.fleet.kind, candidate, machine, is_on=False)
                finished += [candidate] if self._carry_out(survey.run, unmarking) else []
        return finished

    def _carry_out(self, run: Run, events: Iterable[Event]) -> bool:
        """Whether it all succeeded."""
        self._reports.append(report := run.carry_out(list(events), test=False).as_data(self._full))
        return bool(report["result"])


def _unmarking(kind: Machines, turn: list[Candidate]) -> Events:
    """Takes off the tags that this turn has put on."""
    for candidate in (it for it in turn if not is_reinstalling(it.item.obj)):
        yield from marking(kind, candidate, retagged(candidate.item.obj, REINSTALLING_TAG, True), is_on=False)


def _check_deployed(candidate: Candidate, machine: Obj | None) -> Events:
    """The life cycle leaves a machine alone, without an error, if it was put on hold or taken meanwhile."""
    if machine is None or machine["status"] != Status.DEPLOYED or hold_on(machine):
        why = "it was deleted" if machine is None else hold_on(machine) or f"it is {condition(machine)}"
        yield Failed(candidate.item.path, InfraError(f"its reinstall stops here, because {why}"))


def _disks(candidate: Candidate) -> list[str]:
    """Those that a release and deployment may overwrite."""
    disks = candidate.item.obj["physicalblockdevice_set"] if candidate.wipes else ()
    return sorted(disk["name"] for disk in disks)


def _has_pools(section: Section) -> bool:
    return bool(getattr(section.service.declared, "loadbalancers", None))


def _pools_of(section: Section, request: Request) -> Pools:
    """Imported late, as a site without Octavia may lack its libraries."""
    from saltinfra.infra.reinstall.pools import Pools

    return Pools(section.start(), request)
