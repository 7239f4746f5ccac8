"""For an incident: add, remove and expire addresses, beside other writers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from netaddr import IPSet

from saltinfra.core import clock
from saltinfra.core.bundles import guarded
from saltinfra.core.call import Call
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Events, Note, Obj, Resource
from saltinfra.core.planning.item import Item
from saltinfra.core.reading import Reader
from saltinfra.waf.v2.blocks import TIME, Block, blocks_of, end_after, latest, new_tag, tags_of
from saltinfra.waf.v2.ip_set_contents import declared
from saltinfra.waf.v2.ip_set_spec import IpSet, misfit, stored
from saltinfra.waf.v2.ip_set_writer import IpSetWriter
from saltinfra.waf.v2.ip_sets import BLOCKS, DENIAL, TAGS, IpSets
from saltinfra.waf.v2.pillar_sets import PillarSet
from saltinfra.waf.v2.session import WafV2Session

ENDED = "ended, but still in force; run wafv2.expire_addresses"


def add_addresses(call: Call, name: Any, typed: Any, ttl: Any, reason: Any) -> Obj:
    if ttl is None and reason is not None:
        raise InfraError("a `reason` is kept only with a `ttl`; give both, or neither to block for good")
    addresses, end = _networks(typed), None if ttl is None else end_after(ttl)
    untimed = set(addresses)

    def plan(sets: IpSets, item: Item[IpSet]) -> Events:
        entry = PillarSet(call, sets, item)
        yield from entry.check_never_contains(addresses)
        if end:
            why = "" if reason is None else str(reason)
            yield from _block(sets, item, addresses, end, why, entry.addresses)
            if not isinstance(reason, str | None):  # Salt reads 12:30 as 750, and `no` as False
                yield item.warning(
                    f"the reason is kept as `{why}`; if that is not what you typed,"
                    " repeat the command with `--no-parse=reason`"
                )
            untimed.difference_update(addresses - _permanent(sets, item, addresses, entry.addresses))
        else:
            yield from _add_for_good(sets, item, addresses)

    return _edit(call, name, addresses, plan, lambda entry: entry.undoes_adding(untimed))


def remove_addresses(call: Call, name: Any, typed: Any) -> Obj:
    addresses = _networks(typed)

    def plan(sets: IpSets, item: Item[IpSet]) -> Events:
        def desired(item: Item[IpSet]) -> Obj:
            others = [block for block in sets.blocks(item) if block.network not in addresses]
            return _holding(stored(item.obj) - addresses, tags_of(others))

        yield from IpSetWriter(sets, desired).converge(item)
        if covered := IPSet(stored(item.obj) - addresses) & IPSet(addresses):
            yield item.warning(f"other networks in the set still cover {some(covered.iter_cidrs())}")

    return _edit(call, name, addresses, plan, lambda entry: entry.undoes_removing(addresses))


def expire_addresses(call: Call, name: Any) -> Obj:
    call.expect_no_more()

    def expire(sets: IpSets, item: Item[IpSet]) -> Events:
        item.live = sets.load(item.obj)
        spec = PillarSet(call, sets, item).spec()
        own = declared(sets.service, spec, item.obj["IPAddressVersion"]).addresses if spec else set()

        def desired(item: Item[IpSet]) -> Obj:
            ended = {network for network, block in latest(sets.blocks(item)).items() if block.has_ended}
            running = [block for block in sets.blocks(item) if block.network not in ended]
            return _holding(stored(item.obj) - (ended - own), tags_of(running))

        yield from IpSetWriter(sets, desired).converge(item)

    def plan(service: WafV2Session) -> Events:
        sets = service.kind(IpSets)
        for item, blocks in _sets_with_blocks(sets, None if name is None else call.name(name)):
            if any(block.has_ended for block in latest(blocks).values()):
                yield Resource(item.path, sets.noun)
                yield from guarded(item.path, expire(sets, item))

    return call.operations.act(plan, {}, call.test, {})


def list_blocks(service: WafV2Session, name: str | None) -> list[Obj]:
    """A tag whose address is not in the set is left from a call that was stopped, and blocks nothing."""
    sets, found = service.kind(IpSets), []
    for item, blocks in _sets_with_blocks(sets, name):
        held = stored(sets.load(item.obj))
        found += [
            {"ip_set": item.name, "address": block.network, "ends": f"{block.end:{TIME}}"}
            | {"seconds_left": max(0, round(block.end.timestamp() - clock.wall())), "reason": block.reason}
            | {"status": ENDED if block.has_ended else "running"}
            for block in latest(blocks).values()
            if block.network in held
        ]
    return sorted(found, key=lambda block: (block["ends"], block["ip_set"], block["address"]))


def _sets_with_blocks(sets: IpSets, name: str | None) -> list[tuple[Item[IpSet], list[Block]]]:
    objects = sets.collection.live if name is None else [sets.collection.find(name).obj]

    def read(obj: Obj) -> list[Block]:
        try:
            return blocks_of(sets.service, obj)
        except InfraError as error:
            if error.failure is not Failure.STALE:
                raise
            return []  # the set was deleted meanwhile

    pairs = zip(objects, sets.service.each(read, objects), strict=True)
    return [(sets.collection.stand_in(obj), blocks) for obj, blocks in pairs if blocks]


def _networks(typed: Any) -> set[str]:
    reader = Reader()
    given = reader.read(IpSet, {"addresses": typed}, ())
    if given is None:
        raise InfraError("; ".join(f"`addresses`: {failed.error}" for failed in reader.errors))
    return set(given.addresses)


def _edit(
    call: Call,
    name: Any,
    addresses: set[str],
    plan: Callable[[IpSets, Item[IpSet]], Events],
    undoing: Callable[[PillarSet], Iterator[Note]],
) -> Obj:
    """The pillar's sources are read only after the change, so that a slow one cannot delay a block."""
    call.expect_no_more()
    name, entries = call.name(name), []

    def edit(service: WafV2Session) -> Events:
        sets = service.kind(IpSets)
        item = sets.collection.stand_in(sets.load(sets.collection.find(name).obj))
        entries.append(PillarSet(call, sets, item))
        yield Resource(item.path, sets.noun)
        if why := misfit(addresses, item.obj["IPAddressVersion"]):
            raise InfraError(why)
        yield from plan(sets, item)

    def foresee(service: WafV2Session) -> Iterator[Note]:
        return undoing(entries[0])

    report = call.operations.act(edit, {}, call.test, {})
    if report["result"]:
        report["warnings"] += call.operations.act(foresee, {}, True, {})["warnings"]
    return report


def _block(
    sets: IpSets, item: Item[IpSet], addresses: set[str], end: datetime, reason: str, own: set[str]
) -> Events:
    """`own` are the addresses that the pillar declares. Each attempt writes new tags in place of the old."""

    def desired(item: Item[IpSet]) -> Obj:
        timed, before = addresses - _permanent(sets, item, addresses, own), latest(sets.blocks(item))
        if denial := item.obj[DENIAL]:
            raise denial
        tags = tags_of(block for block in sets.blocks(item) if block.network not in addresses)
        for network in sorted(timed):
            old = before.get(network)  # even if the set lacks it: another call may be about to add it
            tags |= new_tag(network, max(end, old.end) if old else end, reason or (old.reason if old else ""))
        return _holding(stored(item.obj) | addresses, tags)

    yield from IpSetWriter(sets, desired).converge(item)
    if staying := _permanent(sets, item, addresses, own):
        yield item.warning(
            f"{some(sorted(staying))} will not expire: it is declared, or was in the set before"
        )


def _permanent(sets: IpSets, item: Item[IpSet], addresses: set[str], own: set[str]) -> set[str]:
    blocked = latest(_settled_blocks(sets, item, addresses))
    return addresses & (own | (stored(item.obj) - blocked.keys()))


def _add_for_good(sets: IpSets, item: Item[IpSet], addresses: set[str]) -> Events:
    ended: dict[str, Block] = {}

    def desired(item: Item[IpSet]) -> Obj:
        blocks = _settled_blocks(sets, item, addresses)
        others = [block for block in blocks if block.network not in addresses]
        # A retry still counts the tags that it has removed, so that it rewrites the set after them.
        ended.update({block.key: block for block in blocks if block.network in addresses})
        item.live = item.obj | {
            BLOCKS: [*others, *ended.values()],
            TAGS: item.obj[TAGS] | tags_of(ended.values()),
        }
        return _holding(stored(item.obj) | addresses, tags_of(others))

    return iter(IpSetWriter(sets, desired).converge(item))


def _settled_blocks(sets: IpSets, item: Item[IpSet], addresses: set[str]) -> list[Block]:
    """An address without a tag is there for good, unless it expired just after the set was read."""
    for _ in range(int(Failure.CONFLICT.policy.repeats)):
        is_read, blocks = BLOCKS in item.obj, sets.blocks(item)
        if is_read or not addresses & stored(item.obj) - latest(blocks).keys():
            return blocks
        sets.service.forget()
        if (again := sets.load(item.obj))["LockToken"] == item.obj["LockToken"]:
            return blocks
        item.live = again
    raise InfraError("other writers keep changing the set; try again")


def _holding(addresses: set[str], blocks: dict[str, str]) -> Obj:
    return {"addresses": sorted(addresses), "blocks": blocks}


def managed_rule_groups(service: WafV2Session) -> list[Obj]:
    return service.client.pages("ListAvailableManagedRuleGroups", "ManagedRuleGroups", Scope=service.scope)
