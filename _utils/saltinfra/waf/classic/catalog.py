"""How every Classic kind is read: its objects, their lists, and what refers to what."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Protocol

from pydantic import AfterValidator

from saltinfra.core.collection import E
from saltinfra.core.kind import Item
from saltinfra.core.plan import Obj
from saltinfra.core.spec import FIXED
from saltinfra.waf.classic.api import Api
from saltinfra.waf.kind import WafKind

if TYPE_CHECKING:
    from saltinfra.waf.classic.service import WafClassic  # noqa: F401 (named in a string below)

RESERVED_METRIC = "All"


def _metric_name(value: str) -> str:
    if not re.fullmatch("[A-Za-z0-9]{1,128}", value):
        raise ValueError("should be 1 to 128 Latin letters and digits")
    if value == RESERVED_METRIC:
        raise ValueError("is a name that AWS keeps for itself")
    return value


def one_line(value: str) -> str:
    if not re.fullmatch(".+", value):
        raise ValueError("should be one line of text; YAML's `|` and `>` add a line break, and `>-` does not")
    return value


MetricName = Annotated[Annotated[str, AfterValidator(_metric_name)] | None, FIXED]


def default_metric_name(name: str) -> str:
    letters = re.sub("[^A-Za-z0-9]", "", name) or "unnamed"
    return f"{letters}Requests" if letters == RESERVED_METRIC else letters


class Member(Protocol):
    """An item of an object's list. Two that mean the same are equal."""

    @property
    def target(self) -> Item[Any] | None:
        """What it refers to."""

    def wire(self) -> Any: ...

    def shown(self) -> Any:
        """As the pillar would declare it."""


class Catalog(WafKind["WafClassic", E]):
    """An object here is AWS's, with `id`, `name` and `type` added."""

    apis: ClassVar[dict[str, Api]]  # by type
    contents: ClassVar[str]  # the pillar key of the list
    used_by: ClassVar[tuple[str, ...]] = ()  # the nouns of the kinds that can refer to this one

    # Hooks.

    @abstractmethod
    def member(self, obj: Obj, raw: Any) -> Member:
        """An item of the object's list."""

    def declaration(self, members: list[Member]) -> Any:
        """The list, as the pillar would declare it."""
        return [member.shown() for member in members]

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
