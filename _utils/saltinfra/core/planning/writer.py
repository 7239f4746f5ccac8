"""A writer turns the planner's changes into steps. This one, the default, sends one request for each."""

from collections.abc import Iterable
from typing import Any, Generic

from saltinfra.core.bundles import all_or_nothing, guarded, in_turn, retried
from saltinfra.core.plan import Bundle, Event, Events, Obj, Step
from saltinfra.core.planning.compare import Desired
from saltinfra.core.planning.duplicates import REMOVED_OWN, later_copies
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.kind import K, Kind
from saltinfra.core.planning.planner import (
    CollectionPlan,
    Edit,
    ItemPlan,
    key_of,
    plan_change,
    plan_collection,
)
from saltinfra.core.planning.read_ahead import read_ahead
from saltinfra.core.service import Service


def steps_for_all(service: Service[Any]) -> Events:
    read_ahead(service)
    for kind in service.kinds:
        yield from steps_for(service.kind(kind))


def steps_for(kind: Kind[Any, Any]) -> Events:
    """Plan a whole collection, and hand the plan to the kind's writer."""
    return writer_for(kind).collection(plan_collection(kind))


def writer_for(kind: K) -> "Writer[K]":
    """The writer that the service names for this kind, or for its base class."""
    writers = kind.service.writers
    writer: Writer[K] = next((writers[cls] for cls in type(kind).__mro__ if cls in writers), Writer)(kind)
    return writer


class Writer(Generic[K]):
    """A service's writers override a level: `collection`, `item`, `steps`, or `send` and `settle`."""

    def __init__(self, kind: K, desired: Desired | None = None) -> None:
        self.kind = kind
        self.service = kind.service
        self._desired = desired

    def collection(self, plan: CollectionPlan) -> Events:
        for entry in plan.items:
            yield from self.entry(entry)
        created = [each.item for each in plan.items if each.edit and each.edit.difference.action == "create"]
        if created and self.kind.allows_duplicates:
            after = [item.path for item in created]
            yield Step(
                self.kind.collection.path, then=lambda: self._look_for_duplicates(created), after=after
            )
        yield from plan.remarks

    def entry(self, plan: ItemPlan) -> Iterable[Event]:
        """The steps of `item`. If they cannot be made, that fails only this entry and what needs it."""
        events = iter([plan.failure]) if plan.failure else self.item(plan)
        if self.is_all_or_nothing(plan.item):
            return all_or_nothing(plan.item.path, events)
        return guarded(plan.item.path, events, gives=[key_of(self.kind, plan.item)])

    def is_all_or_nothing(self, item: Item[Any]) -> bool:
        """An object is deleted to be replaced only if all of the new one could be planned."""
        return item.predecessor is not None

    def item(self, plan: ItemPlan) -> Events:
        """The entry's own change, then its children and its parts.

        An override must be a generator, so that what it raises is caught in `entry`.
        """
        yield from self.own(plan)
        yield from self.children(plan)
        yield from self.parts(plan)

    def children(self, plan: ItemPlan) -> Events:
        for children in plan.children:
            yield from writer_for(children.kind).collection(children)

    def parts(self, plan: ItemPlan) -> Events:
        for part in plan.parts:
            yield from writer_for(part.kind).entry(part)

    def own(self, plan: ItemPlan) -> Events:
        """The entry's own change, after the deletions that have to come first."""
        yield from plan.notes
        first = [Bundle(list(writer_for(each.kind).own(each))) for each in plan.first]
        own = [self.repeatable(plan.edit)] if plan.edit else []
        yield from [in_turn([*first, *own])] if first else own

    def repeatable(self, edit: Edit) -> Bundle:
        """The edit's steps. After a failed write, the object is read and planned again."""

        def what_is_left() -> Events:
            plan = self.replan(edit.item)
            yield from plan.notes
            if plan.edit:
                yield plan.edit.order.around(self.steps(plan.edit))

        return retried(
            what_is_left, lambda: self.read_again(edit.item), [edit.order.around(self.steps(edit))]
        )

    def steps(self, edit: Edit) -> Events:
        yield Step(edit.item.path, [edit.change], lambda: self.send(edit), lambda: self.settle(edit))

    def send(self, edit: Edit) -> None:
        self.request(edit, edit.difference.values)

    def request(self, edit: Edit, values: Obj) -> None:
        item, action = edit.item, edit.difference.action
        if action == "create":
            item.live = self.kind.create(item, values)
        elif action == "delete":
            self.kind.delete(item)
        else:
            item.live = self.kind.update(item, values) or item.live

    def settle(self, edit: Edit) -> Events:
        """What follows the write: waits, and a look at what was written."""
        return iter(())

    def read_again(self, item: Item[Any]) -> Events | None:
        """Read the object afresh, before a failed write is planned again. It may yield waits."""
        (self.kind.owner if self.kind.owner and self.kind.is_part else self.kind).collection.reread(item)
        return None

    def replan(self, item: Item[Any]) -> ItemPlan:
        return plan_change(self.kind, item, self._desired)

    def converge(self, item: Item[Any]) -> list[Event]:
        """The steps for one object as it is now, outside the plan of its collection."""
        return list(self.own(self.replan(item)))

    def remove_duplicates(self, created: list[Item[Any]], oldest_first: list[Obj]) -> Events:
        """When two runs create the same object, the older is kept, and the other run deletes its own."""
        kind, collection = self.kind, self.kind.collection
        ours = {item: (kind.identity_of(item), item.obj[kind.id_field]) for item in created if item.live}
        for item, oldest in later_copies(ours, oldest_first, kind.identity, kind.id_field):
            copy, item.live = collection.removal(item.obj), oldest
            copy.path = collection.path_of(collection.id_of(copy.obj))
            yield item.warning(REMOVED_OWN)
            yield Bundle(self.converge(copy), is_repair=True)

    def _look_for_duplicates(self, created: list[Item[Any]]) -> Events:
        self.service.forget()
        return self.remove_duplicates(
            created, sorted(self.kind.listing(), key=lambda o: o[self.kind.id_field])
        )
