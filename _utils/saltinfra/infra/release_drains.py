"""Drains the members of the machines that a plan releases or deletes.

The drains join MAAS's plan, below their machines. Their tag has Octavia's plan delete the members.
A member that the pillar keeps is restored, in Octavia's plan, once its machine is Deployed and stays so.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from saltinfra.core.bundles import steps_in
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Bundle, Event, Events, Failed, Obj, Path
from saltinfra.core.sources import MachineSource, OutOfService
from saltinfra.core.values import address
from saltinfra.infra.machine_members import PoolMember, drain_steps, members_of, restore_steps
from saltinfra.maas.deployed_addresses import deployed_machines
from saltinfra.maas.machines.status import is_reinstalling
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


def back_in_service(octavia: Any, maas: Any, maas_plan: list[Event]) -> set[str]:
    """The ids of the members to restore. One that is known to be down would only make each run wait."""
    keys = (key for step in steps_in(maas_plan) for key in step.needs)
    leaving = {key.system_id for key in keys if isinstance(key, OutOfService)}
    staying = {
        address(ip)
        for machine in deployed_machines(maas, MachineSource()).values()
        if not (machine["system_id"] in leaving or is_reinstalling(machine))
        for ip in machine["ip_addresses"]
    }
    return {
        id
        for id, (_, item) in octavia.kept_after_release.items()
        if address(item.obj["address"]) in staying and item.obj["operating_status"] != "ERROR"
    }


def restores(octavia: Any) -> Events:
    for id, (members, item) in octavia.kept_after_release.items():
        if id in octavia.returning:
            yield from restore_steps([PoolMember(members, replace(item, selected=False))], FOR_RELEASE)


def _fewest_healthy(members: Members, leaving: Iterable[Obj]) -> int:
    """A pool that serves keeps its `min_healthy`, or else one member, unless its source may be empty."""
    assert members.parent
    source, gate = members.parent.declared.members_from, members.parent.declared.min_healthy
    if (source and not (source.min_count or gate)) or members.above.get("listeners") == []:
        return 0
    # A backup does not count as healthy, but it may be the only member that still serves.
    health = Health(members)
    return 0 if all(map(health.why_unhealthy, leaving)) else gate or 1


def _shortage(members: Members, leaving: set[str]) -> InfraError | None:
    """The drains run side by side, so they are counted together, before the first."""
    health, held = Health(members), members.listing()
    staying = [obj for obj in held if obj["id"] not in leaving]
    fewest = _fewest_healthy(members, (obj for obj in held if obj["id"] in leaving))
    if len(health.healthy(staying)) >= fewest:
        return None
    return InfraError(
        f"not drained: this run's releases would leave the pool with {health.summary(staying)}, and it"
        f" needs {fewest}. Add other members first, or drain this one with `octavia.drain_member` and"
        " `min_healthy=0`"
    )
