"""The Octavia members that stand for a MAAS machine, and the steps that take them out and bring them back."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from saltinfra.core.bundles import guarded
from saltinfra.core.plan import Events, Obj
from saltinfra.core.planning.item import Item
from saltinfra.core.values import address
from saltinfra.octavia.drain import plan_drain, plan_restore
from saltinfra.octavia.loadbalancers import LoadBalancers
from saltinfra.octavia.members import Member, Members
from saltinfra.octavia.pools import Pools
from saltinfra.octavia.service import Octavia
from saltinfra.octavia.writers.member_batch import MemberWriter


class PoolMember(NamedTuple):
    members: Members  # of its pool
    item: Item[Member]  # `item.obj` is the member as it was last read


def declared_pools(octavia: Octavia) -> Iterator[Members]:
    """The members of each pool that the pillar declares and the server has, whatever `only` selects."""
    balancers = octavia.kind(LoadBalancers)
    for balancer in _existing(balancers.collection.paired):
        pools = balancers.below(balancer, Pools)
        yield from (pools.below(pool, Members) for pool in _existing(pools.collection.paired))


def members_of(octavia: Octavia, machine: Obj, maas_key: str = "maas") -> list[PoolMember]:
    """`maas_key` is the pillar key of the machine's MAAS. To read the members anew, `octavia.forget()`."""
    addresses = set(map(address, machine["ip_addresses"]))
    return [
        PoolMember(members, members.collection.stand_in(obj))
        for members in declared_pools(octavia)
        for obj in members.listing()
        if address(obj["address"]) in addresses or _is_named_after(machine, maas_key, members, obj)
    ]


def drain_steps(found: Iterable[PoolMember], by: str, min_healthy: int, grace: float) -> Events:
    """The members are drained side by side. One that is drained already remains its drainer's."""
    for members, item in found:
        yield from guarded(item.path, plan_drain(members, item, min_healthy, grace, by))


def restore_steps(
    found: Iterable[PoolMember], by: str, steady: float | None = None, timeout: float | None = None
) -> Events:
    """A member that someone else drained stays drained, with a warning."""
    for members, item in found:
        yield from guarded(item.path, plan_restore(members, item, steady, timeout, by))


def delete_steps(found: Iterable[PoolMember]) -> Events:
    """Drained or not, as if the pillar declared them `absent`."""
    for members, item in found:
        removal = members.collection.removal(item.obj)
        removal.selected = True
        yield from MemberWriter(members).converge(removal)


def _existing(items: Iterable[Item[Any]]) -> Iterator[Item[Any]]:
    for item in items:
        if item.error:  # it may have members, and there is no telling which
            raise item.error
        if item.live:
            yield item


def _is_named_after(machine: Obj, maas_key: str, members: Members, obj: Obj) -> bool:
    """A source names its members after their hosts, so one is found even if its machine has no address."""
    assert members.parent
    source, entry = members.parent.declared.members_from, members.parent.declared.members.get(obj["name"])
    if (
        source is None
        or (entry and entry.address)
        or (source.maas and (source.profile or "maas") != maas_key)
    ):
        return False
    return obj["name"] in (machine["hostname"], machine["fqdn"])
