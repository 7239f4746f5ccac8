"""How every Classic kind is written: created empty, edited item by item, and emptied before deletion."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from saltinfra.core.collection import E
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Difference, Item, released
from saltinfra.core.plan import Change, Events, Obj, Step, in_order
from saltinfra.waf.changes import brief
from saltinfra.waf.classic.catalog import Catalog, Member, default_metric_name
from saltinfra.waf.classic.writer import LANE
from saltinfra.waf.kind import check_unused

# What AWS would answer if an insert could not take the place that a delete frees in the same call.
PLACE_TAKEN = ("WAFInvalidOperationException", "WAFInvalidParameterException")


@dataclass
class Edit:
    """One update of one object."""

    changes: list[Change]
    values: Obj  # the object's own fields that differ
    held: list[Member]
    wanted: list[Member]
    removed: list[tuple[Member, Any]]  # each also as AWS spells it, which a DELETE must repeat
    added: list[Member]

    @property
    def uses(self) -> list[Hashable]:
        return [member.target.path for member in self.added if member.target]


class Container(Catalog[E]):
    # Hooks.

    @abstractmethod
    def wanted(self, item: Item[E], held: list[Member]) -> list[Member]:
        """All that the list should hold."""

    def type_of(self, item: Item[E]) -> str:
        """Known before the object exists."""
        return str(item.live["type"]) if item.live else next(iter(self.apis))

    def settings(self, values: Obj, is_new: bool) -> Obj:
        """The object's own fields, as a create or an update takes them."""
        return {}

    def check_edit(self, item: Item[E], edit: Edit) -> None:
        """Raise InfraError for a new list that AWS would refuse."""
        if edit.added and len(edit.wanted) > (most := self.apis[self.type_of(item)].most):
            raise InfraError(f"would hold {len(edit.wanted):,} {self.contents}, and AWS allows {most:,}")

    def check(self, item: Item[E], change: Difference) -> None:
        """Of a creation."""
        if not re.fullmatch(r".{1,128}", item.name) or not item.name.strip():
            raise InfraError("a name should be one line of 1 to 128 characters")
        type_ = self.type_of(item)
        new = [other for other in self.newcomers if self.type_of(other) == type_]
        if new[-1:] == [item] and (quota := self.apis[type_].quota):
            what = f"{self.words}s" + (f" of type `{type_}`" if len(self.apis) > 1 else "")
            self.check_quota(item, what, len(self.listed(type_)) + len(new), 0, quota)

    def described(self, item: Item[E], old: Obj, new: Obj, edit: Edit) -> list[Change]:
        """`old` and `new` are the object's own fields."""
        if edit.removed or edit.added:
            before, after = self.displayed(edit.held), self.displayed(edit.wanted)
            old = old | {self.contents: brief(before, after, "removed")}
            new = new | {self.contents: brief(after, before, "added")}
        return [Change(item.path, self.noun, "update", old, new)] if new else []

    def displayed(self, members: list[Member]) -> Any:
        """The list, as a change shows it."""
        return self.declaration(members)

    # Planning.

    def steps(self, item: Item[E]) -> Events:
        if item.spec.absent:
            yield from self.deletion(item)
        elif item.live:
            yield from self.updating(item)
        else:
            (creation,), edit = self.creation(item), self.edit(item)
            yield creation
            # Deferred, since the object may by then be another run's, and not empty.
            needs = [creation, *edit.uses]
            yield Step(
                item.path, edit.changes, then=lambda: self.updating(item), gives=[item.path], needs=needs
            )

    def creation(self, item: Item[E]) -> list[Step]:
        def again() -> Events:
            self.reread(item)
            yield from self.creation(item)

        if item.live or not (change := self.difference(item)):
            return []
        self.check(item, change)
        step = self.step(item, change)
        step.again, step.lane = again, LANE
        return [step]

    def edit(self, item: Item[E]) -> Edit:
        own = self.difference(item) if item.live else None
        held, raws = (self.members(item.live), self.raw(item.live)) if item.live else ([], [])
        wanted, present = dict.fromkeys(self.wanted(item, held)), set(held)
        removed = [(member, raw) for member, raw in zip(held, raws, strict=True) if member not in wanted]
        added = [member for member in wanted if member not in present]
        edit = Edit([], own.values if own else {}, held, list(wanted), removed, added)
        if added or removed:
            self.check_edit(item, edit)
        edit.changes = self.described(item, (own and own.old) or {}, edit.values, edit)
        return edit

    def updating(self, item: Item[E]) -> Events:
        edit = self.edit(item)
        if edit.changes:
            kept = {m.target.live["id"] for m in edit.added if m.target and m.target.live}
            dropped = self.ids_in(raw for _, raw in edit.removed) - kept
            yield Step(
                item.path,
                edit.changes,
                write=lambda: self.rewrite(item.obj, edit),
                again=lambda: self.replan(item),
                gives=[item.path, *self._let_go(item, dropped)],
                needs=edit.uses,
                lane=LANE,
            )

    def deletion(self, item: Item[E]) -> Events:
        item.live = item.live and self.load_unless_gone(item.live)
        if item.live is None:
            return
        id, leaving = item.obj["id"], self.service.leaving[item.obj["id"]]
        check_unused([words for user, words in self.users(item).items() if user not in leaving])
        held = brief(self.displayed(self.members(item.obj)), [], "removed")
        old = self.observe(item.obj) | {self.contents: held}
        step = Step(
            item.path,
            [Change(item.path, self.noun, "delete", old)],
            write=lambda: self.delete(item),
            again=lambda: self.replan(item),
            gives=[item.path, *self._let_go(item, self.ids_in(self.raw(item.obj)))],
            needs=[released("object", id), *(user.path for user in leaving.values())],
            lane=LANE,
        )
        if all(user.spec.absent for user in leaving.values()):
            yield step
        else:
            # Until its user's change has spread, emptying the object would change what that user matches.
            spread = Step(item.path, then=self.service.tokens.before_next_write, needs=list(step.needs))
            yield from in_order([spread, step])

    def _let_go(self, user: Item[E], ids: set[str]) -> list[Hashable]:
        for id in ids:
            self.service.leaving[id][user.obj["id"]] = user
        return [released("object", id) for id in ids]

    # Writing.

    def create(self, item: Item[E], values: Obj) -> Obj:
        type_ = self.type_of(item)
        api, members = self.apis[type_], {"Name": item.name, **self.settings(values, is_new=True)}
        if "metric_name" in self.shapes:
            members["MetricName"] = values.get("metric_name") or default_metric_name(item.name)

        def has_no_twin() -> None:
            if any(obj["name"] == item.name for obj in self._list(type_)):
                raise InfraError(f"another run has created the {self.words}", Failure.CONFLICT)

        created = self.service.writer.write(f"Create{api.name}", members, has_no_twin)[api.member]
        self._items[created[api.id_member]] = item
        return self._known(created, type_)

    def update(self, item: Item[E], values: Obj) -> None:
        self.send(item.obj, [], [], values)

    def rewrite(self, obj: Obj, edit: Edit) -> None:
        """In one call, so that no request meets a rule or an ACL with a part missing."""
        deletes, inserts = [raw for _, raw in edit.removed], [member.wire() for member in edit.added]
        try:
            self.send(obj, deletes, inserts, edit.values)
        except InfraError as error:
            if deletes and edit.uses and error.code in PLACE_TAKEN:
                error.args = (
                    f"{error} (the {self.words} is as it was). AWS may not take a delete and an insert in"
                    " one call: declare a second rule in the new form, add it to the ACL at a free"
                    " priority, and remove the first in a later run",
                )
            raise

    def delete(self, item: Item[E]) -> None:
        obj = item.obj
        if held := self.raw(obj):
            self.send(obj, held, [], {})
        try:
            self.service.writer.write(f"Delete{self.apis[obj['type']].name}", self.address(obj))
        except InfraError as error:
            # Each try empties it for a moment, so it is tried again only if this run has freed it.
            if error.failure is Failure.SETTLING and not self.service.leaving[obj["id"]]:
                error.failure = Failure.REFUSED
            self._put_back(obj, held, error, now=error.failure in (Failure.REFUSED, Failure.SETTLING))
            raise

    def send(self, obj: Obj, deletes: list[Any], inserts: list[Any], values: Obj) -> None:
        api = self.apis[obj["type"]]
        members = self.address(obj) | self.settings(self.observe(obj) | values, is_new=False)
        self.service.writer.update(api, members, deletes, inserts, max(api.most - len(self.raw(obj)), 0))

    def _put_back(self, obj: Obj, removed: list[Any], error: InfraError, now: bool) -> None:
        """After a deletion has failed. Unless `now`, the read that follows settles it."""
        if not removed:
            return
        said = f"{error} (after {len(removed):,} of its {self.contents} were removed)"
        if not now:
            error.args = (said,)
            return
        try:
            self.send(obj, [], removed, {})
        except InfraError as second:
            error.args = (f"{said}. They could not be put back: {second}",)
