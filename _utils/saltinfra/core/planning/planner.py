"""The one planner. It asks a kind questions, and decides what changes. It writes nothing."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Change, Event, Failed, Note, Order, Resource
from saltinfra.core.planning.compare import KEEP, Desired, difference, must_replace
from saltinfra.core.planning.item import Difference, E, Item, LeftAlone, released
from saltinfra.core.planning.kind import Kind
from saltinfra.core.settings import removal_limit


@dataclass(frozen=True, eq=False)
class Edit:
    """One object's change, complete: what to write, what to report, and what it waits for."""

    item: Item[Any]
    difference: Difference
    change: Change
    order: Order


@dataclass(frozen=True, eq=False)
class ItemPlan:
    """All that happens to one entry and below it. With a `failure`, nothing does."""

    kind: Kind[Any, Any]
    item: Item[Any]
    edit: Edit | None = None
    notes: Sequence[Note] = ()
    first: Sequence[ItemPlan] = ()  # deletions that precede the edit: the old object, or blocking children
    parts: Sequence[ItemPlan] = ()
    children: Sequence[CollectionPlan] = ()
    failure: Failed | None = None


@dataclass(frozen=True, eq=False)
class CollectionPlan:
    kind: Kind[Any, Any]
    items: Sequence[ItemPlan] = ()  # the entries, then the objects that are deleted without having one
    remarks: Sequence[Event] = ()  # resources, notes and failures of the collection itself


def plan_collection(kind: Kind[Any, Any]) -> CollectionPlan:
    collection = kind.collection
    if collection.entries is None:
        return CollectionPlan(kind)
    paths = [collection.path_of(name) for name in collection.entries]
    own_paths = [
        collection.path_of(name) for name in collection.entries if name not in collection.declared_within
    ]
    remarks: list[Event] = [] if kind.parent else [Resource(path, kind.noun) for path in own_paths]
    try:
        remarks += kind.before_planning()
        items = [plan_item(kind, item) for item in collection.items]
    except Exception as error:
        return CollectionPlan(kind, (), [*remarks, Failed.of(collection.path, error, paths)])
    removals: list[ItemPlan] = []
    try:
        if collection.prunes:
            removals = _plan_pruning(kind)
        else:
            remarks += list(_undeclared_notes(kind))
    except Exception as error:
        remarks.append(Failed.of(collection.path, error))
    if not kind.parent:
        remarks += [Resource(plan.item.path, kind.noun) for plan in removals if plan.edit or plan.failure]
    superseded = [plan_item(kind, item) for item in collection.superseded]
    return CollectionPlan(kind, [*items, *removals, *superseded], remarks)


def plan_item(kind: Kind[Any, E], item: Item[E]) -> ItemPlan:
    """The entry with its parts and children. A failure is part of the plan, and stops no other entry."""
    return _or_its_failure(_plan_whole_item, kind, item)


def plan_change(kind: Kind[Any, E], item: Item[E], desired: Desired | None = None) -> ItemPlan:
    """The object's own fields alone, which is also what is planned again after a failed write. It raises."""
    change = difference(kind, item, desired)
    if change is KEEP:
        return ItemPlan(kind, item, notes=list(kind.notes(item, change)))
    try:
        kind.check(item, change)
    except LeftAlone as decision:
        return ItemPlan(kind, item, notes=decision.notes)
    notes, edit = list(kind.notes(item, change)), _edit(kind, item, change)
    return ItemPlan(kind, item, edit, notes, _blocking_children(kind, item) if item.spec.absent else ())


def edits_in(plan: ItemPlan) -> Iterator[Edit]:
    """The entry's own edit, and those of all below it."""
    yield from filter(None, [plan.edit])
    yield from (edit for children in plan.children for each in children.items for edit in edits_in(each))


def key_of(kind: Kind[Any, Any], item: Item[Any]) -> Hashable:
    """The key that the item's writes give. A part shares its path with its parent, so it adds its noun."""
    return (kind.noun, item.path) if kind.is_part else item.path


def _plan_whole_item(kind: Kind[Any, E], item: Item[E]) -> ItemPlan:
    if item.error and item.spec.absent and item.error.failure is Failure.STALE:
        return ItemPlan(kind, item)  # it went between the listing and the read
    if item.error:
        raise item.error
    if item.live and item.path == kind.service.must_be_new:
        raise InfraError(f"the {kind.label} exists already, with id {kind.collection.id_of(item.live)}")
    if item.spec.absent:
        return plan_change(kind, item)
    first = [plan_change(kind, _let_go(kind, item))] if must_replace(kind, item) else []
    own = plan_change(kind, item)
    children = [plan_collection(kind.below(item, child)) for child in kind.children]
    parts = [_or_its_failure(plan_change, kind.below(item, part), item) for part in kind.parts]
    return ItemPlan(kind, item, own.edit, own.notes, first, parts, children)


def _or_its_failure(
    plan: Callable[[Kind[Any, E], Item[E]], ItemPlan], kind: Kind[Any, E], item: Item[E]
) -> ItemPlan:
    try:
        return plan(kind, item)
    except Exception as error:
        return ItemPlan(kind, item, failure=Failed.of(item.path, error, [key_of(kind, item)]))


def _let_go(kind: Kind[Any, E], item: Item[E]) -> Item[E]:
    """Unpair the entry, so that it is planned as new. Returns an item that deletes its old object."""
    old = item.predecessor = kind.collection.removal(item.obj, successor=item)
    old.path, item.live, item.spec = item.path, None, item.spec.model_copy(update={"existing": False})
    item.children.clear()  # any that were read ahead go with the old object
    return old


def _edit(kind: Kind[Any, E], item: Item[E], change: Difference) -> Edit:
    needs: list[Hashable] = []
    if kind.parent and (kind.parent.live is None or kind.is_part):
        needs.append(kind.parent.path)
    if change.action == "delete":
        needs.append(released(kind.noun, kind.collection.id_of(item.obj)))
    if item.successor and not item.is_replaced:
        needs.append(item.successor.path)
    order = Order.joined([Order(needs=needs, gives=[key_of(kind, item)]), *kind.order(item, change)])
    old, new = kind.describe(item, change)
    has_old, has_new = change.action != "create" or old, change.action != "delete"
    reported = Change(
        item.path,
        kind.noun,
        kind.verbs.get(change.action, change.action),
        *kind.bound(item, change),
        shown=(old if has_old else None, new if has_new else None),
        midway=kind.midway(item, change),
    )
    return Edit(item, change, reported, order)


def _blocking_children(kind: Kind[Any, E], item: Item[E]) -> list[ItemPlan]:
    below = [kind.below(item, child) for child in reversed(kind.children)]
    return [
        plan_change(child, child.collection.removal(obj))
        for child in below
        if child.blocks_parent
        for obj in child.collection.live
    ]


def _undeclared_notes(kind: Kind[Any, Any]) -> Iterator[Note]:
    is_partial = kind.parent.spec.existing if kind.parent else kind.service.is_partial
    for obj in kind.collection.undeclared if kind.collection.is_exhaustive and not is_partial else ():
        yield Note("undeclared", kind.collection.stand_in(obj).path, f"{kind.label} not in the pillar")


def _plan_pruning(kind: Kind[Any, Any]) -> list[ItemPlan]:
    collection = kind.collection
    removals = [collection.removal(obj) for obj in collection.undeclared]
    if kind.has_summaries:
        _check_can_prune(kind, removals)  # so that a prune that is refused does not read every object first
        kind.service.each(collection.load, removals)
    plans = [plan_item(kind, item) for item in removals]
    _check_can_prune(kind, [plan.item for plan in plans if plan.edit or plan.failure])
    return plans


def _check_can_prune(kind: Kind[Any, Any], going: list[Item[Any]]) -> None:
    if going and any(item.error for item in kind.collection.items):
        raise InfraError("not pruned, because it is not clear which objects the pillar declares")
    if not kind.parent:
        total = sum(not kind.is_builtin(obj) for obj in kind.collection.live)
        if len(going) > (limit := removal_limit(kind.service.tree.max_remove, total)):
            raise InfraError(
                f"`prune` would delete {len(going)} of {total}, and `max_remove` allows {limit}:"
                f" {some((item.name for item in going), 200)}"
            )
