"""What every Classic kind does: create an empty object, edit its list, and empty it before it is deleted."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Protocol

from pydantic import AfterValidator

from saltinfra.core.collection import E
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Item, Kind, released
from saltinfra.core.plan import Change, Events, Obj, Step, in_order
from saltinfra.core.spec import FIXED
from saltinfra.core.words import some
from saltinfra.waf.changes import brief
from saltinfra.waf.classic.api import Api
from saltinfra.waf.classic.writer import LANE

if TYPE_CHECKING:
    from saltinfra.waf.classic.service import WafClassic  # noqa: F401 (named in a string below)

PLACE_TAKEN = ("WAFInvalidOperationException", "WAFInvalidParameterException")


def _metric_name(value: str) -> str:
    if not re.fullmatch("[A-Za-z0-9]{1,128}", value):
        raise ValueError("should be 1 to 128 Latin letters and digits")
    return value


MetricName = Annotated[Annotated[str, AfterValidator(_metric_name)] | None, FIXED]


def default_metric_name(name: str) -> str:
    return re.sub("[^A-Za-z0-9]", "", name) or "unnamed"


class Member(Protocol):
    """An item of an object's list. Two that mean the same are equal."""

    @property
    def target(self) -> Item[Any] | None:
        """What it refers to."""

    @property
    def places(self) -> set[Hashable]:
        """What it cannot share with another member of the list."""

    def wire(self) -> Any: ...

    def shown(self) -> Any:
        """As the pillar would declare it."""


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


class Container(Kind["WafClassic", E]):
    """An object here is AWS's, with `id`, `name` and `type` added."""

    apis: ClassVar[dict[str, Api]]  # by type
    contents: ClassVar[str]  # the pillar key of the list
    used_by: ClassVar[tuple[str, ...]] = ()  # the nouns of the kinds that can refer to this one
    is_renamable = False

    # Hooks.

    @abstractmethod
    def member(self, obj: Obj, raw: Any) -> Member:
        """An item of the object's list."""

    @abstractmethod
    def wanted(self, item: Item[E], held: list[Member]) -> list[Member]:
        """All that the list should hold."""

    def type_of(self, item: Item[E]) -> str:
        """Known before the object exists."""
        return str(item.live["type"]) if item.live else next(iter(self.apis))

    def settings(self, values: Obj, is_new: bool) -> Obj:
        """The object's own fields, as a create or an update takes them."""
        return {}

    def described(self, item: Item[E], old: Obj, new: Obj, edit: Edit) -> list[Change]:
        """`old` and `new` are the object's own fields."""
        if edit.removed or edit.added:
            before, after = self.displayed(edit.held), self.displayed(edit.wanted)
            old = old | {self.contents: brief(before, after, "removed")}
            new = new | {self.contents: brief(after, before, "added")}
        return [Change(item.path, self.noun, "update", old, new)] if new else []

    def declaration(self, members: list[Member]) -> Any:
        """The list, as the pillar would declare it."""
        return [member.shown() for member in members]

    def displayed(self, members: list[Member]) -> Any:
        """The list, as a change shows it."""
        return self.declaration(members)

    # Reading.

    def listing(self) -> list[Obj]:
        pages = self.service.each(self.listed, self.apis)
        return [obj for page in pages for obj in page]

    def listed(self, type_: str) -> list[Obj]:
        return self.service.cached(self.apis[type_], lambda: self._list(type_))

    def _list(self, type_: str) -> list[Obj]:
        api = self.apis[type_]
        summaries = self.service.client.pages(f"List{api.name}s", f"{api.member}s")
        return [self._known(summary, type_) for summary in summaries]

    def _known(self, body: Obj, type_: str) -> Obj:
        return {"id": body[self.apis[type_].id_member], "name": body.get("Name", ""), "type": type_} | body

    def load(self, obj: Obj) -> Obj:
        return self.service.cached(obj["id"], lambda: self._known(self.get(obj), obj["type"]))

    def get(self, obj: Obj) -> Obj:
        api = self.apis[obj["type"]]
        return dict(self.service.client.call(f"Get{api.name}", **self.address(obj))[api.member])

    def address(self, obj: Obj) -> Obj:
        return {self.apis[obj["type"]].id_member: obj["id"]}

    def raw(self, obj: Obj) -> list[Any]:
        return list(obj.get(self.apis[obj["type"]].contents, ()))

    def members(self, obj: Obj) -> list[Member]:
        return [self.member(obj, raw) for raw in self.raw(obj)]

    def observe(self, obj: Obj) -> Obj:
        metric = {"metric_name": obj["MetricName"]} if "MetricName" in obj else {}
        return {"name": obj["name"], **metric}

    def desired(self, item: Item[E]) -> Obj:
        return {key: value for key, value in super().desired(item).items() if key != self.contents}

    # References. AWS holds ids; a member holds the item, which gets its id when it is created.

    def item_for(self, id: str) -> Item[E]:
        """Even for an object that no list shows, such as a Marketplace rule group."""
        if id not in self._items:
            unlisted = self.stand_in({"id": id, "name": id, "type": next(iter(self.apis))})
            self._items.setdefault(id, unlisted)
        return self._items[id]

    def lookup(self, reference: str) -> list[Item[E]]:
        """Like `find`, but whatever this run does to them."""
        return [self._items[reference]] if reference in self._items else self._references.get(reference, [])

    def find(self, reference: object) -> Item[E]:
        if str(reference) not in self._references and str(reference) in self._items:
            return self._items[str(reference)]
        item = super().find(reference)
        return self._items.get(item.obj["id"], item) if item.live else item

    @cached_property
    def _items(self) -> dict[str, Item[E]]:
        """By id. An undeclared object goes by its id where its name is not enough."""
        return {
            id: item if self._references[item.name] == [item] else replace(item, name=id)
            for id, item in self._everything.items()
        }

    def reread(self, item: Item[E]) -> None:
        super().reread(item)
        if item.live and item.selected:
            self._items[self.id_of(item.live)] = item

    def users(self, item: Item[E]) -> dict[str, str]:
        """Words for what refers to the object, by the user's id."""
        return self.service.cached((self.noun, "users"), self._index_users)[self.id_of(item.obj)]

    def _index_users(self) -> dict[str, dict[str, str]]:
        users: dict[str, dict[str, str]] = defaultdict(dict)
        for kind in map(self.service.named, self.used_by):
            for obj in filter(None, self.service.each(kind.load_unless_gone, kind.referring())):
                for id in kind.ids_in(kind.raw(obj)):
                    users[id][obj["id"]] = f"the {kind.words} `{obj['name']}`"
        return users

    def referring(self) -> list[Obj]:
        """The objects that can refer to others."""
        return self.listing()

    def ids_in(self, raws: Iterable[Any]) -> set[str]:
        keys = ("RuleId", "DataId", "RegexPatternSetId")
        return {raw[key] for raw in raws if isinstance(raw, dict) for key in keys if key in raw}

    def load_unless_gone(self, obj: Obj) -> Obj | None:
        try:
            return self.load(obj)
        except InfraError as error:
            if error.failure is not Failure.STALE:
                raise
            return None

    # Planning.

    def plan_item(self, item: Item[E]) -> Events:
        if not (item.spec.absent and item.error and item.error.failure is Failure.STALE):
            yield from super().plan_item(item)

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
        if not item.name.strip() or len(item.name) > 128:
            raise InfraError("a name should have 1 to 128 characters")
        step = self.step(item, change)
        step.again, step.lane = again, LANE
        return [step]

    def edit(self, item: Item[E]) -> Edit:
        own = self.difference(item) if item.live else None
        held, raws = (self.members(item.live), self.raw(item.live)) if item.live else ([], [])
        wanted, present = dict.fromkeys(self.wanted(item, held)), set(held)
        removed = [(member, raw) for member, raw in zip(held, raws, strict=True) if member not in wanted]
        added = [member for member in wanted if member not in present]
        if added and len(wanted) > (most := self.apis[self.type_of(item)].most):
            raise InfraError(f"would hold {len(wanted):,} {self.contents}, and AWS allows {most:,}")
        edit = Edit([], own.values if own else {}, held, list(wanted), removed, added)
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
        if users := [words for user, words in self.users(item).items() if user not in leaving]:
            raise InfraError(f"cannot be deleted, because it is used by {some(users, 20)}")
        held = brief(self.displayed(self.members(item.obj)), [], "removed")
        old = self.observe(item.obj) | {self.contents: held}
        step = Step(
            item.path,
            [Change(item.path, self.noun, "delete", old)],
            write=lambda: self.delete(item),
            again=lambda: self.replan(item),
            gives=[item.path, *self._let_go(item, self.ids_in(self.raw(item.obj)))],
            needs=[released("object", id)],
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
        """In one call if AWS takes it, so that no request meets a rule or an ACL with a part missing."""
        deletes, inserts = [raw for _, raw in edit.removed], [member.wire() for member in edit.added]
        try:
            self.send(obj, deletes, inserts, edit.values)
            return
        except InfraError as error:
            needed = {place for member in edit.added for place in member.places}
            in_the_way = [raw for member, raw in edit.removed if member.places & needed]
            if not (in_the_way and error.code in PLACE_TAKEN):
                raise
        self.send(obj, in_the_way, [], {})
        try:
            self.send(obj, [raw for raw in deletes if raw not in in_the_way], inserts, edit.values)
        except InfraError as error:
            self._put_back(obj, in_the_way, error)
            raise

    def delete(self, item: Item[E]) -> None:
        obj = item.obj
        if held := self.raw(obj):
            self.send(obj, held, [], {})
        try:
            self.service.writer.write(f"Delete{self.apis[obj['type']].name}", self.address(obj))
        except InfraError as error:
            self._put_back(obj, held, error)
            raise

    def send(self, obj: Obj, deletes: list[Any], inserts: list[Any], values: Obj) -> None:
        api = self.apis[obj["type"]]
        members = self.address(obj) | self.settings(self.observe(obj) | values, is_new=False)
        self.service.writer.update(api, members, deletes, inserts, max(api.most - len(self.raw(obj)), 0))

    def _put_back(self, obj: Obj, removed: list[Any], error: InfraError) -> None:
        """After a final refusal of the second of two writes. Any other failure is followed by a read."""
        if removed and error.failure is Failure.REFUSED:
            try:
                self.send(obj, [], removed, {})
            except InfraError as second:
                lost = f"{len(removed):,} of its {self.contents} were removed and could not be put back"
                raise InfraError(f"{error}. {lost}: {second}") from None

    # Exporting.

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        entry = super().exported(obj, with_name)
        if entry.get("metric_name") == default_metric_name(obj["name"]):
            del entry["metric_name"]
        if self._name_counts[obj["name"]] > 1:
            entry["id"] = obj["id"]
        members = self.members(obj)
        return entry | {self.contents: self.declaration(members)} if members else entry

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(obj["name"] for obj in self.live)
