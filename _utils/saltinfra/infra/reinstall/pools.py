"""Octavia's share of a reinstall: each machine's members are drained, moved to its new address, restored."""

from collections.abc import Iterator
from dataclasses import replace

from saltinfra.core.bundles import changes_in, guarded, in_turn
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Event, Events, Failed, Note, Obj, Resource, dotted
from saltinfra.core.planning.planner import plan_item
from saltinfra.core.run import Run
from saltinfra.core.sources import reinstall_of
from saltinfra.core.values import address
from saltinfra.infra.links import supplier
from saltinfra.infra.machine_members import (
    PoolMember,
    declared_pools,
    delete_steps,
    drain_steps,
    members_of,
    restore_steps,
)
from saltinfra.infra.reinstall.request import Request
from saltinfra.infra.reinstall.turns import Seat
from saltinfra.maas.machines.status import Status
from saltinfra.octavia.drain_tag import (
    drained_by,
    drained_weight,
    is_drained_for_reinstall,
    is_enabled_in_service,
)
from saltinfra.octavia.members import Members
from saltinfra.octavia.pool_health import Health
from saltinfra.octavia.pools import Pool
from saltinfra.octavia.service import Octavia
from saltinfra.octavia.writers.member_batch import MemberWriter


class Pools:
    """One reading of the declared pools of one cloud. `run` carries out the steps that it plans."""

    def __init__(self, run: Run, request: Request) -> None:
        assert isinstance(run.service, Octavia)
        self.run, self._octavia, self._request = run, run.service, request
        self._pools = list(declared_pools(self._octavia))
        self._found: dict[str, list[PoolMember]] = {}

    def members_of(self, machine: Obj) -> list[PoolMember]:
        """With those that its reinstall has drained, which it may no longer have the address of."""
        if machine["system_id"] not in self._found:
            found = members_of(self._octavia, machine, self._request.region)
            known = {it.item.obj["id"] for it in found}
            self._found[machine["system_id"]] = found + [
                PoolMember(members, members.collection.stand_in(obj))
                for members in self._pools
                for obj in members.collection.live
                if drained_by(obj) == reinstall_of(machine) and obj["id"] not in known
            ]
        return self._found[machine["system_id"]]

    def has_drained(self, machine: Obj) -> bool:
        return any(drained_by(it.item.obj) == reinstall_of(machine) for it in self.members_of(machine))

    def is_checked(self, machine: Obj) -> bool:
        """Whether a monitor tells when the machine serves again."""
        return any(map(_is_monitored, self.members_of(machine)))

    def still_serves(self, machine: Obj) -> bool:
        return any(it.item.obj["weight"] for it in self.members_of(machine))

    def seats(self, machines: list[Obj], taken: list[Obj]) -> Iterator[Seat]:
        """Those of the pools that have any of the machines in `taken`."""
        hostnames = {it.item.obj["id"]: m["hostname"] for m in machines for it in self.members_of(m)}
        for members in dict.fromkeys(it.members for machine in taken for it in self.members_of(machine)):
            health, pool = Health(members), dotted(members.collection.path[:-1])
            for obj in members.collection.live if _is_in_use(members) else ():
                is_drained = drained_weight(obj) is not None
                why = "drained" if is_drained else health.why_unhealthy(obj)
                is_idled = not is_drained_for_reinstall(obj) if is_drained else not obj["weight"]
                yield Seat(
                    pool,
                    hostnames.get(obj["id"]) or obj["address"],
                    why and f"is {why} in the pool `{members.above['name']}`",
                    stays_down=is_idled or not is_enabled_in_service(obj),
                    is_backup=bool(obj.get("backup")),
                    min_healthy=self._min_healthy(members),
                )

    def draining(self, machine: Obj) -> Events:
        found, grace = self.members_of(machine), self._request.grace
        yield from _resources(found)
        for member in found:
            yield from drain_steps([member], reinstall_of(machine), self._min_healthy(member.members), grace)

    def restoring(self, machine: Obj, monitored: bool) -> Events:
        """Only at the addresses that it has now, since another machine may have got an old one."""
        found = [it for it in self.members_of(machine) if _is_at(machine, it)]
        yield from self._restoring(machine, [it for it in found if _is_monitored(it) == monitored])

    def forecast(self, machine: Obj, wipes: bool) -> Events:
        """For a preview: the drain, and the return of the members as the drain leaves them."""
        found = self.members_of(machine)
        yield from _resources(found)
        for member in found:
            drain = list(drain_steps([member] if wipes else [], reinstall_of(machine), 0, 0))
            yield from drain
            drained = {key: it for change in changes_in(drain) for key, it in (change.new or {}).items()}
            item = replace(member.item, live=member.item.obj | drained)
            yield from self._restoring(machine, [PoolMember(member.members, item)])
            if wipes and _may_move(machine, member) and not self._is_sourced(member.members, item.obj):
                yield item.warning(
                    f"MAAS may give {machine['hostname']} another address, which this member cannot follow;"
                    " declare a static link, or take the members from `members_from`"
                )

    def to_follow(self, machine: Obj) -> Iterator[Members]:
        """The pools that have it at another address, or may lack it after a swap of addresses."""
        for members in self._pools if machine["status"] == Status.DEPLOYED else ():
            held = [it for it in self.members_of(machine) if it.members is members]
            is_named = any(it.item.obj["name"] == machine["hostname"] for it in held)
            if not all(_is_at(machine, it) for it in held) or (
                self._may_yield(members, machine) and not is_named
            ):
                yield members

    def following(self, machine: Obj, others: list[Obj], test: bool = False) -> Events:
        """Gives it a drained member at its new address. `others` are being reinstalled along with it."""
        for members in self.to_follow(machine):
            path = members.collection.path
            if events := guarded(path, self._following(members, machine, others, test)):
                yield Resource(path[:3], "loadbalancer")
                yield in_turn(events)

    def _following(self, members: Members, machine: Obj, others: list[Obj], test: bool) -> Events:
        collection, addresses = members.collection, _addresses([machine])
        stale = [it for it in self.members_of(machine) if it.members is members and not _is_at(machine, it)]
        collection.is_exhaustive = False  # so that nothing is pruned
        self._octavia.growing_sources = [members.source] if members.source else []
        list(members.before_planning())
        if why := members.kept_out.get(machine["hostname"]):
            path = collection.path_of(machine["hostname"])
            # A preview cannot tell whether the run will have finished the other machine by then.
            yield Note("warnings", path, why) if test else Failed(path, InfraError(why))
            return
        own = [it for it in collection.items if it.spec.address in addresses and not it.spec.absent]
        due = [it for it in own if it.live is None or it.live["name"] != it.name]
        members.starts_drained |= {it.name: reinstall_of(machine) for it in due}
        replaced = [it for it in collection.superseded if it.successor in own]
        for item in (*due, *replaced):
            yield in_turn(MemberWriter(members).entry(plan_item(members, item)))
        settled, elsewhere = {it.obj["id"] for it in replaced}, _addresses(others)
        for member in stale:
            obj = member.item.obj
            if (
                obj["id"] in settled
                or address(obj["address"]) in elsewhere
                or not is_drained_for_reinstall(obj)
            ):
                continue
            if self._is_sourced(members, obj) or (own and not collection.entry_for(obj)):
                yield in_turn(delete_steps([member]))
            else:
                now = ", ".join(sorted(addresses)) or "no address"
                message = (
                    f"stays drained, because it is at {obj['address']} and {machine['hostname']} now has"
                    f" {now}; declare the member at its new address, and run again"
                )
                yield Failed(member.item.path, InfraError(message))

    def _restoring(self, machine: Obj, found: list[PoolMember]) -> Events:
        yield from _resources(found)
        for member in found:
            by = drained_by(member.item.obj) if is_drained_for_reinstall(member.item.obj) else None
            request, pool = self._request, _declared(member.members)
            steady = pool.steady if request.steady is None else request.steady
            timeout = request.timeout or pool.healthy_timeout
            yield from restore_steps([member], by or reinstall_of(machine), steady, timeout)

    def _min_healthy(self, members: Members) -> int:
        """The command's argument comes before the pool's gate."""
        if not _is_in_use(members):
            return 0
        given = self._request.min_healthy
        return (_declared(members).min_healthy or 1) if given is None else given

    def _may_yield(self, members: Members, machine: Obj) -> bool:
        source = members.source and members.source.maas
        return bool(source and self._is_sourced(members) and {*source.tags} <= {*machine["tag_names"]})

    def _is_sourced(self, members: Members, obj: Obj | None = None) -> bool:
        """Whether the pool takes its members from these machines, and does not declare this one's address."""
        source, entry = members.source, obj and _declared(members).members.get(obj["name"])
        is_from_here = source and source.maas and supplier(source) == self._request.region
        return bool(is_from_here and not (entry and entry.address))


def _declared(members: Members) -> Pool:
    assert members.parent
    pool: Pool = members.parent.declared
    return pool


def _is_in_use(members: Members) -> bool:
    return members.above.get("listeners") != []


def _is_monitored(member: PoolMember) -> bool:
    return _is_in_use(member.members) and Health(member.members).monitor is not None


def _addresses(machines: list[Obj]) -> set[str]:
    return {address(ip) for machine in machines for ip in machine["ip_addresses"]}


def _is_at(machine: Obj, member: PoolMember) -> bool:
    return address(member.item.obj["address"]) in _addresses([machine])


def _may_move(machine: Obj, member: PoolMember) -> bool:
    links = (link for nic in machine["interface_set"] for link in nic["links"] if link["mode"] == "static")
    return address(member.item.obj["address"]) not in (link.get("ip_address") for link in links)


def _resources(found: list[PoolMember]) -> list[Event]:
    return [Resource(it.members.balancer.path, "loadbalancer") for it in found]
