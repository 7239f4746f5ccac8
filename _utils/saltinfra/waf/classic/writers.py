"""A Classic object is created empty and then filled, edited in one call, and emptied before it is deleted."""

from collections.abc import Callable, Iterable
from typing import Any

from saltinfra.core.bundles import in_turn, retried
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Bundle, Change, Event, Events, Obj, Order, Step
from saltinfra.core.planning.compare import KEEP
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.planning.planner import Edit, ItemPlan, plan_change
from saltinfra.core.planning.writer import Writer
from saltinfra.waf.classic.associations import Associations
from saltinfra.waf.classic.classic_kind import ClassicKind, Contents
from saltinfra.waf.classic.elements import ListDifference, ids_in
from saltinfra.waf.display import brief

LANE = "account"  # an account has one change token at a time, so its writes take turns
# What AWS would answer if an insert could not take the place that a delete frees in the same call.
PLACE_TAKEN = ("WAFInvalidOperationException", "WAFInvalidParameterException")


class ClassicWriter(Writer[ClassicKind[Any]]):
    def item(self, plan: ItemPlan) -> Events:
        if plan.item.spec.absent:
            yield from self.own(plan)
            return
        (contents,) = plan.parts
        yield from self._with_contents(plan, contents)
        yield from self.children(plan)
        yield from contents.notes

    def repeatable(self, edit: Edit) -> Bundle:
        """A creation or a deletion. An update goes with the list's, in `_update`."""
        item = edit.item
        if edit.difference.action == "create":
            # If another run has created the object meanwhile, the step that fills it sees to the rest.
            return _in_the_lane(self, edit, lambda: [] if item.live else self.converge(item))
        self._record_dropped(item, ids_in(self.kind.raw(item.obj)))
        # Until a referrer's update has spread, emptying the object would change what that referrer matches.
        must_wait = not all(other.spec.absent for other in self.service.dropped_by[item.obj["id"]].values())
        return _in_the_lane(self, edit, lambda: self.converge(item), must_wait)

    def send(self, edit: Edit) -> None:
        if edit.difference.action == "delete":
            self._empty_and_delete(edit.item)
        else:
            super().send(edit)

    def read_again(self, item: Item[Any]) -> None:
        item.children.clear()  # so that an ACL's associations are listed again
        super().read_again(item)
        if item.live and item.selected:
            self.kind.references.remember(item.live["id"], item)

    def changes(self, item: Item[Any], own: Difference, contents: ListDifference) -> list[Change]:
        """What one update reports: a single change, with the list as one of its fields."""
        kind, old, new, shown = self.kind, own.old, own.new, None
        if contents.held or contents.wanted:
            key, before, after = kind.contents, kind.displayed(contents.held), kind.displayed(contents.wanted)
            shown = old | {key: brief(before, after, "removed")}, new | {key: brief(after, before, "added")}
            old, new = (
                old | {key: kind.declaration(contents.held)},
                new | {key: kind.declaration(contents.wanted)},
            )
        return [Change(item.path, kind.noun, "update", old, new, shown=shown)] if new else []

    def _with_contents(self, plan: ItemPlan, contents: ItemPlan) -> Events:
        """If the list cannot be built, the whole entry fails."""
        item = plan.item
        # This comes first so that, where a replacement fails, what the old object refers to waits for it.
        creation = None if item.live else Bundle(list(self.own(plan)))
        if contents.failure:
            raise contents.failure.error
        difference = ListDifference.of(_difference(contents))
        needs = [key for key in contents.edit.order.needs if key != item.path] if contents.edit else []
        if creation:
            yield creation
            # The list is planned again when its turn comes: the object may be another run's, and not empty.
            forecast = self.changes(item, KEEP, difference)
            fill = Step(item.path, forecast, then=lambda: self._what_is_left(item))
            yield Order(needs=[creation, *needs], gives=[item.path]).around([fill])
        elif plan.edit or contents.edit:
            update = self._update(item, _difference(plan), difference)
            again = retried(lambda: self._what_is_left(item), lambda: self.read_again(item), [update])
            yield Order(needs=needs, gives=[item.path]).around([again])

    def _what_is_left(self, item: Item[Any]) -> Events:
        return self._with_contents(self.replan(item), plan_change(self.kind.below(item, Contents), item))

    def _update(self, item: Item[Any], own: Difference, contents: ListDifference) -> Step:
        """One call, so that no web request meets a rule or an ACL with a part missing."""
        kind, obj, added, removed = self.kind, item.obj, contents.added, set(contents.removed)
        # A DELETE must repeat the element exactly as AWS spells it.
        deletes = [raw for raw in kind.raw(obj) if kind.element(raw) in removed] if removed else []
        targets = [element.target for element in added if element.target]
        self._record_dropped(item, ids_in(deletes) - {target.live["id"] for target in targets if target.live})

        def write() -> None:
            try:
                kind.update_list(obj, deletes, [element.for_aws() for element in added], own.values)
            except InfraError as error:
                if deletes and targets and error.code in PLACE_TAKEN:
                    error.args = (
                        f"{error} (the {kind.label} is as it was). AWS may not take a delete and an insert in"
                        " one call: declare a second rule in the new form, add it to the ACL at a free"
                        " priority, and remove the first in a later run",
                    )
                raise

        return Step(item.path, self.changes(item, own, contents), write, lane=LANE)

    def _record_dropped(self, item: Item[Any], ids: Iterable[str]) -> None:
        """The kinds that are planned later may then delete those objects, once this item's step is done."""
        for id in ids:
            self.service.dropped_by[id][item.obj["id"]] = item

    def _empty_and_delete(self, item: Item[Any]) -> None:
        self.kind.check_before_emptying(item)
        obj = item.obj
        if held := self.kind.raw(obj):
            self.kind.update_list(obj, held, [], {})
        try:
            self.kind.delete(item)
        except InfraError as error:
            # Each try empties it for a moment, so it is tried again only if this run has freed it.
            if error.failure is Failure.SETTLING and not self.service.dropped_by[obj["id"]]:
                error.failure = Failure.REFUSED
            if held:
                self._put_back(obj, held, error)
            raise

    def _put_back(self, obj: Obj, removed: list[Any], error: InfraError) -> None:
        """Fill the list again if AWS refused the deletion. After any other failure, the next read decides."""
        message = f"{error} (after {len(removed):,} of its {self.kind.contents} were removed)"
        if error.failure not in (Failure.REFUSED, Failure.SETTLING):
            error.args = (message,)
            return
        try:
            self.kind.update_list(obj, [], removed, {})
        except InfraError as second:
            error.args = (f"{message}. They could not be put back: {second}",)


class ActivatedRuleWriter(ClassicWriter):
    """For rule groups and web ACLs. The requests are the same, but each rule is reported by itself."""

    def changes(self, item: Item[Any], own: Difference, contents: ListDifference) -> list[Change]:
        changes = super().changes(item, own, ListDifference([], []))
        before = {rule.target: rule.for_pillar() for rule in contents.removed}
        after = {rule.target: rule.for_pillar() for rule in contents.added}
        for rule in after | before:
            old, new = before.get(rule), after.get(rule)
            action = "update" if old and new else "create" if new else "delete"
            if old and new:
                differing = [key for key in old | new if old.get(key) != new.get(key)]
                old, new = ({key: side.get(key) for key in differing} for side in (old, new))
            changes.append(Change((*item.path, "rules", rule.name), "activated_rule", action, old, new))
        return changes


class AssociationWriter(Writer[Associations]):
    def repeatable(self, edit: Edit) -> Bundle:
        """No traffic may meet an ACL before its rules have spread."""
        must_wait = edit.difference.action == "create"
        return _in_the_lane(self, edit, lambda: self.converge(edit.item), must_wait)


def _in_the_lane(
    writer: Writer[Any], edit: Edit, what_is_left: Callable[[], Iterable[Event]], must_wait: bool = False
) -> Bundle:
    """The edit's write. With `must_wait`, earlier changes spread first, while other writes go on."""
    wait = [Step(edit.item.path, then=writer.service.tokens.before_next_write)] if must_wait else []
    write = retried(what_is_left, lambda: writer.read_again(edit.item), writer.steps(edit))
    return edit.order.around([in_turn([*wait, Order(lane=LANE).around([write])])])


def _difference(plan: ItemPlan) -> Difference:
    return plan.edit.difference if plan.edit else KEEP
