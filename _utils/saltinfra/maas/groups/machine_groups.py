"""The machine group as a kind. MAAS holds only its tag, so `plan.py` plans it instead of the planner."""

from collections.abc import Iterable

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import did_you_mean
from saltinfra.core.plan import Obj
from saltinfra.core.sources import GROUP_TAG_PREFIX
from saltinfra.maas.groups.choosing import Candidates, is_vacant, leaving_order
from saltinfra.maas.groups.spec import MachineGroup
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.machines.identity import Identities
from saltinfra.maas.machines.lookup import machines_by
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.spec import Machine, hostname_in
from saltinfra.maas.machines.status import (
    BEING_REINSTALLED,
    INSTALLED,
    RELEASABLE,
    group_tags,
    hold_on,
    is_reinstalling,
)
from saltinfra.maas.session import MaasSession


class MachineGroups(MaasKind[MachineGroup]):
    """Any few Ready machines that fit, which then get the same template."""

    noun = "machine_group"
    example = "web: {count: 2}"
    spec = MachineGroup
    place = ("region", "machine_groups")
    endpoint = "tags/"
    id_field = "name"

    def __init__(self, service: MaasSession) -> None:
        super().__init__(service)
        self.machines = service.kind(Machines)
        # Made before any member is added to the machines' collection.
        self._named = Identities(self.machines.collection)

    def listing(self) -> list[Obj]:
        return [tag for tag in super().listing() if tag["name"].startswith(GROUP_TAG_PREFIX)]

    def name_of(self, obj: Obj) -> str:
        return str(obj["name"]).removeprefix(GROUP_TAG_PREFIX)

    def export(self, globs: list[str] | None = None) -> Obj:
        """MAAS does not hold how the members were chosen. They are exported as machines, by name."""
        names = [self.name_of(tag) for tag in self.collection.matching(globs) if not tag["definition"]]
        return {
            name: {"count": count} for name in sorted(names) if name and (count := len(self.tagged(name)))
        }

    def declared(self, name: str) -> MachineGroup:
        groups = self.collection.declared
        if name not in groups:
            message = f"the pillar declares no machine group `{name}`{did_you_mean(name, groups)}"
            raise InfraError(message, Failure.MISSING)
        return groups[name]

    def members(self, name: str) -> list[Obj]:
        """As `tagged`, for a group whose tag may not exist."""
        tag = next((tag for tag in self.collection.live if self.name_of(tag) == name), None)
        if tag and tag["definition"]:
            raise InfraError(f"the tag `{tag['name']}` has a definition, so MAAS would choose the members")
        return self.tagged(name) if tag else []

    def tagged(self, name: str) -> list[Obj]:
        """The machines that carry the group's tag now, by hostname."""
        machines = self.client.machines(tags=GROUP_TAG_PREFIX + name)
        return sorted(machines, key=lambda machine: machine["hostname"])

    def candidates(self, name: str) -> Candidates:
        """As MAAS last listed them; `service.forget` has them read again."""
        ready = self.service.read("machines/", status="ready")
        others = [machine for machine in ready if GROUP_TAG_PREFIX + name not in machine["tag_names"]]
        return Candidates(self.declared(name), others, [("declared by name", self.is_named)])

    def is_named(self, machine: Obj) -> bool:
        """Whether it has an entry of its own under `machines`."""
        return self._named.is_mentioned(machine)

    def is_governed(self, machine: Obj) -> bool:
        """Whether a member gets its group's template: it has no entry of its own, and no second group."""
        return len(group_tags(machine)) == 1 and not self.is_named(machine)

    def why_kept(self, machine: Obj) -> str | None:
        """Why a lower `count` cannot take this member out of its group, or None."""
        if hold := hold_on(machine):
            return hold
        if is_reinstalling(machine):
            return BEING_REINSTALLED
        if not self.is_governed(machine):
            return "it is declared by name" if self.is_named(machine) else "it is in two groups"
        if owner := self.machines.reader.other_owner(machine):
            return f"it belongs to {owner}"
        is_releasable = is_vacant(machine) or machine["status"] in RELEASABLE
        return None if is_releasable else f"it is {machine['status_name']}"

    def surplus(self, name: str, members: list[Obj]) -> list[Obj]:
        """The members above `count` that can leave, in the order in which they do.

        No member leaves in place of one that is kept but does no work for the group. A stray tag would
        otherwise release a deployed machine.
        """
        group = self.declared(name)
        if len(members) <= group.count:
            return []
        counted = [it for it in members if not self.why_kept(it) or self._goes_on_working(it)]
        order = leaving_order(group, counted, lambda machine: not self.why_kept(machine))
        return order[: max(0, len(counted) - group.count)]

    def _goes_on_working(self, machine: Obj) -> bool:
        """Whether it is deployed for this group alone, and no entry of its own asks for an end to that."""
        is_ours = len(group_tags(machine)) == 1 and not self.machines.reader.other_owner(machine)
        is_ending = any(
            entry.absent or entry.status == "ready"
            for key, entry in self._named.named.items()
            if machine["hostname"] == hostname_in(key) or machine["system_id"] == entry.id
        )
        return machine["status"] in INSTALLED and is_ours and not is_ending

    def to_converge(self, name: str, members: list[Obj]) -> list[Obj]:
        """Those that a run gives the template. It does not deploy a member that is above `count`."""
        idle = {machine["system_id"] for machine in self.surplus(name, members) if is_vacant(machine)}
        return [it for it in members if self.is_governed(it) and it["system_id"] not in idle]

    def member_entries(self) -> dict[str, Machine]:
        """By hostname, the entries of every declared group's members."""
        return {
            machine["hostname"]: group.machine.for_member(machine)
            for name, group in self.collection.declared.items()
            for machine in self.to_converge(name, self.members(name))
        }

    def entries_of(self, hostnames: Iterable[str]) -> dict[str, Machine]:
        """The entries of those of the machines that are members. Without groups, it sends no request."""
        groups = {GROUP_TAG_PREFIX + name: group for name, group in self.collection.declared.items()}
        return {
            machine["hostname"]: group.machine.for_member(machine)
            for machine in machines_by(self.service, "hostname", hostnames if groups else ())
            if self.is_governed(machine) and (group := groups.get(group_tags(machine)[0]))
        }
