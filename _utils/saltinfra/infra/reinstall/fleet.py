"""Reads from MAAS which machines are to be reinstalled, and how far each has got.

Two marks tell that. The tag `salt-reinstalling` is on a machine from before its drain until after its return.
An annotation, written with the new deployment, says which declaration it was wiped for.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import did_you_mean
from saltinfra.core.plan import Failed, Note, Obj
from saltinfra.core.planning.item import Item
from saltinfra.core.sources import GROUP_TAG_PREFIX
from saltinfra.infra.reinstall.request import Request
from saltinfra.maas.groups.machine_groups import MachineGroups
from saltinfra.maas.machines.annotations import declaration_digest
from saltinfra.maas.machines.configuration import Configuration
from saltinfra.maas.machines.life_cycle import outdated
from saltinfra.maas.machines.lookup import is_called, machines_by
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.spec import Machine, hostname_in
from saltinfra.maas.machines.stages import only_machines
from saltinfra.maas.machines.status import (
    REINSTALL_LABEL,
    REINSTALLED,
    REINSTALLING_TAG,
    Status,
    condition,
    group_tags,
    hold_on,
    is_idle,
    is_reinstalling,
    revision_of,
)
from saltinfra.maas.session import MaasSession

HALF_WAY = "an earlier run left it half way"
UP_TO_DATE = "is up to date; a new `revision`, or a new label in `again=`, has it reinstalled"


@dataclass(frozen=True, eq=False)
class Candidate:
    """A machine that the command takes."""

    item: Item[Machine]
    why: str
    wipes: bool  # it still has its old system

    @property
    def hostname(self) -> str:
        return str(self.item.obj["hostname"])


@dataclass
class Choice:
    candidates: list[Candidate] = field(default_factory=list)
    remarks: list[Note | Failed] = field(default_factory=list)  # on the machines that are not taken


class Fleet:
    """One reading of the machines that were asked for, and of the other members of their groups."""

    def __init__(self, maas: MaasSession, request: Request) -> None:
        self._request = request
        groups, named = maas.kind(MachineGroups), _named(maas, request.machines)
        tags = {tag.removeprefix(GROUP_TAG_PREFIX) for machine in named for tag in group_tags(machine)}
        names = [request.group] if request.group else sorted(tags & groups.collection.declared.keys())
        templates = {name: groups.declared(name).machine for name in names}
        members = {name: groups.members(name) for name in names}
        everyone = {it["hostname"]: it for machines in (named, *members.values()) for it in machines}
        governed = {name: list(filter(groups.is_governed, members[name])) for name in names}
        by_template = {it["hostname"] for machines in governed.values() for it in machines}
        self.kind: Machines = only_machines(maas, sorted(everyone.keys() - by_template))
        self.kind.reinstall_label = request.again or ""
        for name in names:
            self.kind.add_members(GROUP_TAG_PREFIX + name, governed[name], templates[name])
        self.items: dict[str, Item[Machine]] = {}
        for item in sorted(self.kind.collection.items, key=lambda item: item.name):
            if item.error:
                raise item.error
            self.items[item.obj["hostname"]] = item
        self._asked = {machine["hostname"] for machine in named} or set(self.items)

    @property
    def machines(self) -> list[Obj]:
        return [item.obj for item in self.items.values()]

    def out(self) -> Iterator[tuple[str, str]]:
        """The hostnames of those that should be serving and are not, each with the reason."""
        for hostname, item in self.items.items():
            machine = item.obj
            if is_reinstalling(machine):
                yield hostname, f"is tagged `{REINSTALLING_TAG}`"
            elif machine["status"] != Status.DEPLOYED and (
                item.spec.status == "deployed" or not is_idle(machine)
            ):
                yield hostname, f"is {machine['status_name']}"

    def choose(self, is_left_drained: Callable[[Obj], bool]) -> Choice:
        choice = Choice()
        for item in (item for hostname, item in self.items.items() if hostname in self._asked):
            try:
                verdict = self._judge(item, is_reinstalling(item.obj) or is_left_drained(item.obj))
            except InfraError as error:
                verdict = Failed.of(item.path, error)
            if isinstance(verdict, Candidate):
                choice.candidates.append(verdict)
            elif verdict:
                choice.remarks.append(verdict)
        return choice

    def _judge(self, item: Item[Machine], has_begun: bool) -> Candidate | Note | Failed | None:
        machine, is_named = item.obj, bool(self._request.machines)
        if item.spec.existing and is_named:
            hint = did_you_mean(item.name, self.kind.identities.named)
            raise InfraError(f"the pillar does not say what to install on it{hint}", Failure.MISSING)
        if obstacle := self._obstacle(item, has_begun):
            where = ", and stays half way through its reinstall" * has_begun
            return item.drift(f"skipped{where}, because {obstacle}")
        self.kind.identities.check_macs(item)
        item.spec = item.spec.model_copy(update={"status": "deployed"})
        is_deployed, label = machine["status"] == Status.DEPLOYED, self._request.again
        if is_deployed and label and machine["workload_annotations"].get(REINSTALL_LABEL) != label:
            return Candidate(
                item, _outdated(item) or f"it has not been reinstalled for `{label}`", wipes=True
            )
        if is_deployed and not _was_wiped_for(item):
            if why := _outdated(item):
                return Candidate(item, why, wipes=True)
            if doubt := self._doubt(item):
                if is_named:
                    return Candidate(item, doubt, wipes=True)
                if not has_begun:
                    return item.drift(f"skipped, because {doubt}; name it in `machines=` to reinstall it")
        if has_begun:
            return Candidate(item, HALF_WAY, wipes=False)
        if why := _outdated(item):
            return item.drift(f"skipped, because it was reinstalled as it is declared, although {why}")
        return item.warning(UP_TO_DATE) if is_named else None

    def _obstacle(self, item: Item[Machine], has_begun: bool) -> str | None:
        machine, spec = item.obj, item.spec
        if hold := hold_on(machine):
            return hold
        if spec.existing:
            return "it is in two groups, or its entry has another name"
        if spec.absent or spec.status == "ready":
            return "the pillar does not have it deployed"
        if owner := self.kind.reader.other_owner(machine):
            return f"it belongs to {owner}"
        if machine["status"] != Status.DEPLOYED and not (has_begun and is_reinstalling(machine)):
            return f"it is {condition(machine)}"
        return None

    def _doubt(self, item: Item[Machine]) -> str | None:
        """A reason that is enough only for a machine that is named."""
        if parts := Configuration(self.kind, item, None).differing():
            return f"it does not have the pillar's {' and '.join(parts)}"
        is_known = REINSTALLED in item.obj["workload_annotations"] and not item.spec.revision
        return None if revision_of(item.obj) or is_known else "it has no recorded revision"


def _named(maas: MaasSession, names: list[str]) -> list[Obj]:
    found = {it["hostname"]: it for it in machines_by(maas, "hostname", map(hostname_in, names))}
    for name in names:
        if not (hostname_in(name) in found and is_called(found[hostname_in(name)], name)):
            hint = did_you_mean(name, maas.kind(Machines).identities.named)
            raise InfraError(f"there is no machine `{name}`{hint}", Failure.MISSING)
    return [found[hostname_in(name)] for name in names]


def _was_wiped_for(item: Item[Machine]) -> bool:
    """Whatever still differs then, a second wipe would leave it the same."""
    return bool(item.obj["workload_annotations"].get(REINSTALLED) == declaration_digest(item.spec))


def _outdated(item: Item[Machine]) -> str:
    held = outdated(item.obj, item.spec)
    return ", ".join(f"its {key} is {held[key]} instead of {getattr(item.spec, key)}" for key in held)
