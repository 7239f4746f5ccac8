"""Takes machines into a group while other runs may be doing the same.

MAAS lets any number of runs tag one machine. So a run tags, reads the group back, and withdraws from what it
may not keep, before any other write. Of two runs that tag one machine, at least one then sees both tags. That
one always withdraws, because the other may have read back earlier and gone on to deploy the machine.
"""

from collections.abc import Container, Iterable

from saltinfra.core import clock
from saltinfra.core.bundles import in_turn
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Bundle, Events, Note, Obj, Step
from saltinfra.core.planning.writer import steps_for
from saltinfra.core.sources import GROUP_TAG_PREFIX
from saltinfra.core.wait import Pause
from saltinfra.maas.groups.machine_groups import MachineGroups
from saltinfra.maas.groups.members import tagging
from saltinfra.maas.machines.stages import with_entries
from saltinfra.maas.machines.status import Status, group_tags, hold_on

MOST_ROUNDS = 6


class Claim:
    def __init__(
        self, groups: MachineGroups, name: str, members: list[Obj], planned: list[Obj], chosen: Container[str]
    ) -> None:
        """`planned` are the machines that the preview names, and `chosen` the ids of those of all groups."""
        self._groups, self._name, self._chosen = groups, name, chosen
        self._tag, self._path = GROUP_TAG_PREFIX + name, groups.collection.path_of(name)
        self._count = groups.declared(name).count
        self._known = {machine["system_id"] for machine in members}
        self._planned = {machine["system_id"] for machine in planned}
        self._tagged: list[str] = []  # the ids that this run has tagged, in that order
        self._ceded: set[str] = set()  # those that it takes again only if it has no other choice
        self._rounds, self._has_withdrawn = 0, False

    def settle(self) -> Events:
        """Reads the group, then withdraws or tags and reads it again, until it has its count."""
        members = self._groups.tagged(self._name)
        if unwanted := self._unwanted(members):
            yield from self._withdraw(unwanted)
        elif len(members) < self._count:
            yield from self._take(members)

    def converge(self) -> Events:
        """The ordinary steps for the machines that have joined, whichever run tagged them."""
        groups = self._groups
        members = groups.to_converge(self._name, groups.tagged(self._name))
        joined = [machine for machine in members if machine["system_id"] not in self._known]
        kind = with_entries(groups.service, {})
        kind.add_members(self._tag, joined, groups.declared(self._name).machine)
        return steps_for(kind)

    def _take(self, members: list[Obj]) -> Events:
        self._rounds += 1
        if self._rounds > MOST_ROUNDS:
            raise InfraError(f"has {len(members)} of {self._count} members: other runs kept taking the same")
        self._groups.service.forget()
        candidates = self._groups.candidates(self._name)
        candidates.leave_out("chosen for another group", self._is_for_another_group)
        if self._groups.machines.collection.prunes:
            candidates.leave_out("that `prune` deletes", lambda it: it["system_id"] not in self._planned)
        # Another run may have tagged since the members were read. Then more would only be a surplus.
        if _ids(self._groups.tagged(self._name)) != _ids(members):
            yield from self.settle()
            return
        is_short = len(members) + len(candidates.fitting) < self._count
        if is_short and self._has_withdrawn and self._rounds < MOST_ROUNDS:
            yield from self._after_a_pause()  # the other run may be about to withdraw too
            return
        picks = candidates.choose(members, self._rank)
        self._tagged += _ids(picks)
        picks.sort(key=lambda machine: machine["hostname"])
        step = tagging(self._groups.machines, self._path, picks, self._tag, is_on=True)
        yield in_turn([step, Step(self._path, then=self.settle)])

    def _unwanted(self, members: list[Obj]) -> list[Obj]:
        """Of the machines that this run has tagged, those that it may not keep."""
        by_id = {machine["system_id"]: machine for machine in members}
        ours = [by_id[id] for id in dict.fromkeys(reversed(self._tagged)) if id in by_id]
        lost = list(filter(self._is_lost, ours))
        # One that has an owner is being deployed by another run of this group, which tagged it too.
        spare = [machine for machine in ours if not (machine["owner"] or self._is_lost(machine))]
        return lost + spare[: max(0, len(members) - len(lost) - self._count)]

    def _is_lost(self, machine: Obj) -> bool:
        if len(group_tags(machine)) > 1 or self._groups.machines.reader.other_owner(machine):
            return True
        return not machine["owner"] and bool(machine["status"] != Status.READY or hold_on(machine))

    def _withdraw(self, machines: list[Obj]) -> Events:
        gone = set(_ids(machines))
        self._tagged = [id for id in self._tagged if id not in gone]
        # If both runs withdraw, the group whose name sorts first tries the same machines again.
        self._ceded |= {machine["system_id"] for machine in machines if group_tags(machine)[0] != self._tag}
        names = some((machine["hostname"] for machine in machines), 20)
        yield Note("warnings", self._path, f"let go of {names}, because another run or user came in between")
        step = tagging(self._groups.machines, self._path, machines, self._tag, is_on=False)
        self._has_withdrawn = True
        surplus = [machine["system_id"] for machine in machines if not self._is_lost(machine)]
        then = Step(self._path, then=lambda: self._after_a_pause(surplus))
        yield in_turn([Bundle([step], is_repair=True), then])

    def _after_a_pause(self, surplus: Iterable[str] = ()) -> Events:
        """Another run of the group may have begun to deploy a withdrawn surplus. That gets its tag back."""
        yield Pause(clock.backoff(self._rounds))
        kind = self._groups.machines
        owned = (it for it in kind.reader.poll(list(surplus)).values() if it["owner"] and not group_tags(it))
        if in_use := [machine for machine in owned if not kind.reader.other_owner(machine)]:
            step = tagging(kind, self._path, in_use, self._tag, is_on=True)
            yield in_turn([Bundle([step], is_repair=True), Step(self._path, then=self.settle)])
        else:
            yield from self.settle()

    def _is_for_another_group(self, machine: Obj) -> bool:
        return machine["system_id"] in self._chosen and machine["system_id"] not in self._planned

    def _rank(self, machine: Obj) -> int:
        id = machine["system_id"]
        return 2 if id in self._ceded else int(id not in self._planned)


def _ids(machines: list[Obj]) -> list[str]:
    return [machine["system_id"] for machine in machines]
