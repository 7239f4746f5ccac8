"""Plans the machines together with their groups: who joins, who leaves, and who gets a template."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from saltinfra.core.bundles import changes_in, failures_in, guarded, in_turn, placed, remarks_in
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean, some
from saltinfra.core.plan import Bundle, Event, Events, Failed, Note, Obj, Path, Resource, Step
from saltinfra.core.planning.planner import plan_collection
from saltinfra.core.planning.writer import writer_for
from saltinfra.core.settings import removal_limit
from saltinfra.core.sources import GROUP_TAG_PREFIX
from saltinfra.maas.groups.choosing import Wish, share_out
from saltinfra.maas.groups.claim import Claim
from saltinfra.maas.groups.machine_groups import MachineGroups
from saltinfra.maas.groups.members import retagged, tag_change, tagging
from saltinfra.maas.groups.spec import MachineGroup
from saltinfra.maas.maas_kind import MOST_NAMED
from saltinfra.maas.machines.status import FAILED, Status, group_tags, is_idle, why_in_use
from saltinfra.maas.machines.steps import NO_PROVISION, as_drift
from saltinfra.maas.machines.transitions import RELEASE, TransitionSteps
from saltinfra.maas.region.tags import Tag, Tags
from saltinfra.maas.session import MaasSession


@dataclass(eq=False)
class _Group:
    name: str
    path: Path
    spec: MachineGroup  # the whole entry
    selected: MachineGroup  # the part that `only` selects; with `existing`, nobody joins or leaves
    members: list[Obj] | None = None  # None if they could not be read
    joining: list[Obj] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

    @property
    def tag(self) -> str:
        return GROUP_TAG_PREFIX + self.name

    @property
    def lacking(self) -> int:
        return 0 if self.members is None or self.selected.existing else self.spec.count - len(self.members)


class GroupPlan:
    """Making one adds the members to the machines' entries, so it comes before any kind is planned."""

    def __init__(self, maas: MaasSession) -> None:
        self._maas, self._kind = maas, maas.kind(MachineGroups)
        self._machines, collection = self._kind.machines, self._kind.collection
        self._groups = [
            _Group(name, collection.path_of(name), collection.declared[name], selected)
            for name, selected in (collection.entries or {}).items()
        ]
        self._chosen: set[str] = set()  # the ids of the machines that join any group
        self._withdrawn: dict[str, set[str]] = defaultdict(set)  # by id, the group tags that a machine loses
        maas.each(self._read_ahead, self._groups)
        for group in self._groups:
            group.events += guarded(group.path, self._read(group))
        wishes = self._wishes()
        self._set_aside = share_out(wishes)
        turns = {name: turn for turn, name in enumerate(wishes)}
        growing = (group for group in self._groups if group.lacking > 0)
        for group in sorted(growing, key=lambda it: turns.get(it.name, 0)):
            group.events += guarded(group.path, self._choose(group))
        for group in self._groups:
            group.events += guarded(group.path, self._add_members(group))
            group.events += guarded(group.path, self._spare_candidates(group))

    def events(self) -> Events:
        """The steps of the groups, and of all machines."""
        plan, writer = plan_collection(self._machines), writer_for(self._machines)
        by_name = {each.item.name: each for each in plan.items}
        items = plan.items
        for group in self._groups:
            yield Resource(group.path, self._kind.noun)
            yield from group.events
            plans = [by_name.pop(name) for name in _hostnames(group.joining) if name in by_name]
            planned = [event for each in plans for event in writer.entry(each)]
            if plans:
                yield from self._joining(group, planned)
            if failures_in(planned) and self._machines.collection.prunes:
                yield self._not_pruned(group)
                items = [it for it in items if it.item.selected or it.item.is_replaced]
        joining = {name for group in self._groups for name in _hostnames(group.joining)}
        yield from writer.collection(replace(plan, items=[it for it in items if it.item.name not in joining]))

    # Who is a member?

    def _tagged(self, group: _Group) -> list[Obj]:
        return self._maas.cached(("members", group.name), lambda: self._kind.members(group.name))

    def _read_ahead(self, group: _Group) -> None:
        with suppress(Exception):  # `_read` reports it
            self._tagged(group)

    def _read(self, group: _Group) -> Events:
        members = []
        for machine in self._tagged(group):
            for tag in self._withdrawn[machine["system_id"]]:
                machine = retagged(machine, tag, is_on=False)
            is_shared, path = len(group_tags(machine)) > 1, self._path_of(machine)
            if is_shared and not (why_in_use(machine) or group.selected.existing):
                # A run stopped before it could withdraw.
                self._withdrawn[machine["system_id"]].add(group.tag)
                yield Resource(path, "machine")
                yield Bundle([self._untagging(group, machine)], gives=[group.path])
                continue
            members.append(machine)
            if is_shared:
                tags = " and ".join(f"`{tag}`" for tag in group_tags(machine))
                message = f"{machine['hostname']} has the tags {tags}; take the wrong one off in MAAS"
                yield Failed(group.path, InfraError(message))
        group.members = members

    def _wishes(self) -> dict[str, Wish]:
        """Of the groups that lack members. Those with `spread` come first, then those with few candidates."""
        wishes = {}
        for group in (it for it in self._groups if it.lacking > 0):
            with suppress(InfraError):  # `_choose` reports it
                fitting = self._kind.candidates(group.name).fitting
                wishes[group.name] = Wish(group.spec, group.members or [], fitting)
        return dict(sorted(wishes.items(), key=lambda it: (not it[1].group.spread, len(it[1].fitting))))

    def _choose(self, group: _Group) -> Events:
        candidates = self._kind.candidates(group.name)
        others = {id: name for id, name in self._set_aside.items() if name != group.name}
        candidates.leave_out("chosen for another group", lambda it: it["system_id"] in others)
        # It chooses afresh, because giving machines up to other groups may have undone its spread.
        picks = sorted(candidates.choose(group.members or []), key=lambda machine: machine["hostname"])
        self._set_aside = others | {machine["system_id"]: group.name for machine in picks}
        self._chosen.update(machine["system_id"] for machine in picks)
        if not self._maas.declared.provision:
            yield self._count_drift(group, f"does not take {_listed(picks)}, because {NO_PROVISION}")
            return
        group.joining = picks
        tags = self._maas.kind(Tags).collection
        known = [tag["name"] for tag in tags.live]
        if group.tag not in known:
            tags.entries = {group.tag: tags.declared.setdefault(group.tag, Tag())} | (tags.entries or {})
        for name in (name for name in group.spec.match.not_tags if name not in known):
            hint = did_you_mean(name, known)
            yield Note("warnings", group.path, f"MAAS has no tag `{name}`, so it leaves no machine out{hint}")

    def _add_members(self, group: _Group) -> Events:
        kind, members = self._kind, group.members or []
        leaving: list[Obj] = []
        if group.lacking < 0:
            yield from guarded(group.path, self._shrink(group, leaving))
        gone = set(_hostnames(leaving))
        staying = [machine for machine in members if machine["hostname"] not in gone]
        entries = [it for it in kind.to_converge(group.name, members) if it["hostname"] not in gone]
        entries += [retagged(machine, group.tag, is_on=True) for machine in group.joining]
        if entries:
            self._machines.add_members(group.tag, entries, group.spec.machine, group.selected.machine)
        for machine in (*staying, *group.joining):
            if not kind.is_named(machine):
                self._maas.declared_by[self._path_of(machine)] = (*group.path, "machine")
        if failed := [it for it in staying if it["status"] in FAILED | {Status.BROKEN}]:
            names = some((f"{it['hostname']} ({it['status_name']})" for it in failed), MOST_NAMED)
            yield Note("warnings", group.path, f"failed members count, and are not replaced: {names}")
        if group.spec.machine.model_fields_set and (named := list(filter(kind.is_named, staying))):
            comment = f"members that are declared by name do not get the group's template: {_listed(named)}"
            yield Note("warnings", group.path, comment)

    def _spare_candidates(self, group: _Group) -> Events:
        """`prune` would delete the Ready machines that the group is still waiting to take."""
        collection = self._machines.collection
        if collection.prunes and (group.members is None or group.lacking > len(group.joining)):
            collection.is_exhaustive = False
            yield self._not_pruned(group)

    def _not_pruned(self, group: _Group) -> Note:
        comment = f"not pruned while the group `{group.name}` lacks members"
        return Note("warnings", self._machines.collection.path, comment)

    # Joining.

    def _joining(self, group: _Group, planned: list[Event]) -> Events:
        """`planned` only serves as the forecast, since a race with another run may change who joins."""
        yield from remarks_in(planned)
        if failures_in(planned):
            yield Failed(
                group.path, InfraError("takes no machine, because one that it chose cannot be planned")
            )
            return
        claim = Claim(self._kind, group.name, group.members or [], group.joining, self._chosen)
        tags = [tag_change(self._machines, machine, group.tag, is_on=True) for machine in group.joining]
        orders = [each.order for each in placed(planned)]
        tag_path = self._maas.kind(Tags).collection.path_of(group.tag)
        converging = Step(
            group.path,
            changes_in(planned),
            then=claim.converge,
            needs=_keys(order.needs for order in orders),
            after=_keys(order.after for order in orders),
            gives=_keys(order.gives for order in orders),
        )
        yield in_turn([Step(group.path, tags, then=claim.settle, needs=[tag_path, group.path]), converging])

    # Leaving.

    def _shrink(self, group: _Group, leaving: list[Obj]) -> Events:
        """Adds the members that this run takes out to `leaving`."""
        members = group.members or []
        surplus = self._kind.surplus(group.name, members)
        if len(surplus) < -group.lacking:
            reasons = ((it["hostname"], self._kind.why_kept(it)) for it in members)
            kept = some((f"{name} ({reason})" for name, reason in reasons if reason), MOST_NAMED)
            yield self._count_drift(group, f"cannot come down to its count; it does not release {kept}")
        if not surplus:
            return
        if not group.spec.force:
            yield self._count_drift(group, f"keeps its members; `force: true` releases {_listed(surplus)}")
            return
        limit = removal_limit(group.spec.max_remove or self._maas.declared.max_remove, len(members))
        if len(surplus) > limit:
            raise InfraError(
                f"`count` would release {len(surplus)} of {len(members)} members, and `max_remove` allows"
                f" {limit}: {_listed(surplus)}"
            )
        for machine in surplus:
            steps = in_turn(self._leaving(group, machine))
            yield Resource(self._path_of(machine), "machine")
            yield from [steps] if self._maas.declared.provision else as_drift([steps], NO_PROVISION)
        leaving += surplus

    def _leaving(self, group: _Group, machine: Obj) -> Events:
        """The tag goes last, so that a run which stops leaves no deployed machine outside its group."""
        self._machines.reader.group_tags[machine["system_id"]] = group.tag
        if not is_idle(machine):
            item = self._machines.collection.stand_in(machine, **group.spec.machine.erasure)
            transitions = TransitionSteps(self._machines, item)
            if machine["status"] not in RELEASE.busy:
                yield transitions.release()
            yield transitions.follow(RELEASE)
        yield self._untagging(group, machine)

    def _untagging(self, group: _Group, machine: Obj) -> Bundle:
        def check() -> None:
            for now in self._machines.reader.poll([machine["system_id"]]).values():
                if group.tag in now["tag_names"] and (reason := why_in_use(now)):
                    raise InfraError(f"stays in the group `{group.name}`, because {reason}")

        return tagging(self._machines, self._path_of(machine), [machine], group.tag, False, check)

    def _count_drift(self, group: _Group, comment: str) -> Note:
        return Note(
            "drift", group.path, comment, {"count": len(group.members or ())}, {"count": group.spec.count}
        )

    def _path_of(self, machine: Obj) -> Path:
        return self._machines.collection.path_of(machine["hostname"])


def _hostnames(machines: list[Obj]) -> list[str]:
    return [machine["hostname"] for machine in machines]


def _listed(machines: list[Obj]) -> str:
    return some(_hostnames(machines), MOST_NAMED)


def _keys(lists: Iterable[Iterable[Hashable]]) -> list[Hashable]:
    """The keys that steps outside the plan can know."""
    return list(dict.fromkeys(key for keys in lists for key in keys if not isinstance(key, Step | Bundle)))
