"""For an incident: change a set beside other writers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from netaddr import IPSet

from saltinfra.core.call import Call
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Events, Note, Obj, Resource
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.writer import Writer
from saltinfra.core.reading import Reader, canonical
from saltinfra.waf.v2.ip_sets import IpSet, IpSets, misfit, stored
from saltinfra.waf.v2.schema import by_name
from saltinfra.waf.v2.session import WafV2Session


def edit_addresses(call: Call, name: Any, typed: Any, adds: bool) -> Obj:
    """The pillar is read only after the change, so that a mistake in it cannot delay a block."""
    call.expect_no_more()
    name, reader = call.name(name), Reader()
    given = reader.read(IpSet, {"addresses": typed}, ())
    if given is None:
        raise InfraError("; ".join(f"`addresses`: {failed.error}" for failed in reader.errors))
    arguments = {"name": name, "addresses": set(given.addresses), "adds": adds}
    report = call.operations.act(_edit, arguments, call.test, {})
    if report["result"]:
        tree = {canonical(key): value for key, value in call.tree.items()}
        sets = tree.get("ip_sets")
        with suppress(ValueError):
            sets = by_name("ip_sets", sets)
        if isinstance(sets, dict):
            own = {"ip_sets": {key: entry for key, entry in sets.items() if str(key) == name}}
            own |= {"prune": tree["prune"]} if "prune" in tree else {}
            report["warnings"] += _warnings(call.operations.act(_undone, arguments, True, own), name)
    return report


def _warnings(preview: Obj, name: str) -> list[Obj]:
    """An error in the pillar only means that the next highstate cannot be foreseen."""
    doubts = [
        error | {"comment": f"it is not known whether a highstate undoes this: {error['comment']}"}
        for error in preview["errors"]
    ]
    return doubts + [warning for warning in preview["warnings"] if warning["path"].endswith(f":{name}")]


def _edit(service: WafV2Session, name: str, addresses: set[str], adds: bool) -> Events:
    def desired(item: Item[IpSet]) -> Obj:
        """Worked out from what the set holds now, so that a lock conflict loses nobody's change."""
        held = stored(item.obj)
        return {"addresses": sorted(held | addresses if adds else held - addresses)}

    sets = service.kind(IpSets)
    item = sets.collection.stand_in(sets.load(sets.collection.find(name).obj))
    yield Resource(item.path, sets.noun)
    if why := misfit(addresses, item.obj["IPAddressVersion"]):
        raise InfraError(why)
    yield from Writer(sets, desired).converge(item)
    if not adds and (covered := IPSet(stored(item.obj) - addresses) & IPSet(addresses)):
        yield Note(
            "warnings", item.path, f"other networks in the set still cover {some(covered.iter_cidrs())}"
        )


def _undone(service: WafV2Session, name: str, addresses: set[str], adds: bool) -> Iterator[Note]:
    """A warning if the next highstate would undo the change."""
    sets = service.kind(IpSets)
    spec = (sets.collection.entries or {}).get(name)
    why = None
    if spec is None:
        if sets.collection.prunes:
            why = "deletes the set, by `prune`; declare it with `exclusive: false`"
    elif spec.absent:
        why = "deletes the set; take `absent: true` out of the pillar"
    elif not adds:
        if back := sorted(addresses & sets.declared_addresses(spec)):
            why = f"adds {some(back)} again; take that out of the set's `addresses` or `addresses_from`"
    elif spec.exclusive and (spec.has("addresses") or spec.addresses_from):
        lost = sorted(addresses - sets.declared_addresses(spec))
        cure = "add that to the set's `addresses`, or give the set `exclusive: false`"
        why = f"removes {some(lost)} again; {cure}" if lost else None
    if why:
        yield Note("warnings", sets.collection.path_of(name), f"the next highstate {why}")


def managed_rule_groups(service: WafV2Session) -> list[Obj]:
    return service.client.pages("ListAvailableManagedRuleGroups", "ManagedRuleGroups", Scope=service.scope)
