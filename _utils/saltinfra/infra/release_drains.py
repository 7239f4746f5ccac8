"""Drains the members of the machines that a plan releases or deletes.

The drains join MAAS's plan, below their machines. Their tag has Octavia's plan delete the members.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Bundle, Event, Events, Failed, Obj, Path
from saltinfra.core.sources import OutOfService
from saltinfra.infra.machine_members import PoolMember, drain_steps, members_of
from saltinfra.octavia.drain_tag import FOR_RELEASE, drained_by, drained_weight
from saltinfra.octavia.members import Members
from saltinfra.octavia.pool_health import Health
from saltinfra.octavia.service import Octavia


class ReleaseDrains:
    def __init__(self, octavia: Octavia, maas_key: str, leaving: dict[OutOfService, Path]) -> None:
        self._octavia, self._maas_key, self._leaving = octavia, maas_key, leaving
        self.member_ids: set[str] = set()  # of those that will be drained for a release
        self.events: list[Event] = []
        try:
            self.events += list(self._plan())
        except InfraError as error:
            unknown = InfraError(f"stays, because its members in `{octavia.root[0]}` cannot be read: {error}")
            self.events += [Failed(path, unknown, [key]) for key, path in leaving.items()]

    def _plan(self) -> Events:
        found = {key: list(self._members(key, path)) for key, path in self._leaving.items()}
        by_pool = defaultdict(set)
        for members, item in (each for own in found.values() for each in own):
            by_pool[members].add(item.obj["id"])
        shortages = {members: _shortage(members, ids) for members, ids in by_pool.items()}
        for key, own in found.items():
            if refused := [Failed(item.path, why) for members, item in own if (why := shortages[members])]:
                yield Bundle(refused, gives=[key])
                continue
            for each in own:
                member = each.item.obj
                min_healthy = _fewest_healthy(each.members, [member])
                steps = drain_steps([each], FOR_RELEASE, min_healthy, self._octavia.declared.drain_grace)
                yield Bundle(list(steps), gives=[key])
                if drained_weight(member) is None or drained_by(member) == FOR_RELEASE:
                    self.member_ids.add(member["id"])

    def _members(self, key: OutOfService, path: Path) -> Iterator[PoolMember]:
        for members, item in members_of(self._octavia, key.machine, self._maas_key):
            assert members.parent
            if not members.balancer.declared.absent:
                names = (members.balancer.name, members.parent.name, item.name)
                profile = () if self._octavia.root == ("octavia",) else self._octavia.root
                item.path = (*path, "members", "/".join((*profile, *names)))
                yield PoolMember(members, item)


def _fewest_healthy(members: Members, leaving: Iterable[Obj]) -> int:
    """A pool that serves keeps its `min_healthy`, or else one member, unless its source may be empty."""
    assert members.parent
    source, gate = members.parent.declared.members_from, members.parent.declared.min_healthy
    if (source and not (source.min_count or gate)) or members.above.get("listeners") == []:
        return 0
    return (gate or 1) if Health(members).healthy(list(leaving)) else 0


def _shortage(members: Members, leaving: set[str]) -> InfraError | None:
    """The drains run side by side, so they are counted together, before the first."""
    health, held = Health(members), members.listing()
    staying = [obj for obj in held if obj["id"] not in leaving]
    if len(health.healthy(staying)) >= _fewest_healthy(members, (it for it in held if it["id"] in leaving)):
        return None
    return InfraError(
        f"not drained: this run's releases would leave the pool with {health.summary(staying)}. Add other"
        " members first; to let it go dark, drain this one with `octavia.drain_member` and `min_healthy=0`"
    )
