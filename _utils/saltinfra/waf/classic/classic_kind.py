"""What all of Classic's kinds share: an object has a name, a few fields, and one list."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, ClassVar

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Note, Obj, Order
from saltinfra.core.planning.item import Difference, E, Item
from saltinfra.core.planning.kind import Kind, Part
from saltinfra.waf.classic.api import Api
from saltinfra.waf.classic.elements import Element, ListDifference, ids_in
from saltinfra.waf.classic.references import References
from saltinfra.waf.classic.session import ClassicSession
from saltinfra.waf.classic.values import default_metric_name
from saltinfra.waf.display import brief
from saltinfra.waf.ownership import check_unused, exportable, load_unless_gone
from saltinfra.waf.quotas import over_quota


class Contents(Part[ClassicSession]):
    """An object's list. Its kind says what the list should hold, and the planner compares the two."""

    noun = "contents"
    owner: ClassicKind[Any]

    def observe(self, obj: Obj) -> Obj:
        return {"contents": self.owner.elements(obj) if obj else []}

    def desired(self, item: Item[Any]) -> Obj:
        held = self.owner.elements(item.live) if item.live else []
        return {"contents": list(dict.fromkeys(self.owner.wanted(item, held)))}

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        return set(held) == set(wanted)

    def check(self, item: Item[Any], change: Difference) -> None:
        self.owner.check_list(item, ListDifference.of(change))

    def notes(self, item: Item[Any], change: Difference) -> Iterable[Note]:
        return self.owner.list_notes(item, ListDifference.of(change))

    def order(self, item: Item[Any], change: Difference) -> Iterator[Order]:
        yield Order(needs=[new.target.path for new in ListDifference.of(change).added if new.target])


class ClassicKind(Kind[ClassicSession, E]):
    """An object here is AWS's own, with `id`, `name` and `type` added."""

    apis: ClassVar[dict[str, Api]]  # by type
    contents: ClassVar[str]  # the pillar key of the list
    used_by: ClassVar[tuple[str, ...]] = ()  # the nouns of the kinds that can refer to this one
    fixed: ClassVar[tuple[str, ...]] = ("name",)
    parts = (Contents,)

    # What each kind says about its list.

    @abstractmethod
    def element(self, raw: Any) -> Element:
        """One element of the list, from AWS's spelling."""

    @abstractmethod
    def wanted(self, item: Item[E], held: list[Any]) -> Iterable[Element]:
        """All that the list should hold. That is `held` where the entry does not manage the list."""

    def check_list(self, item: Item[E], change: ListDifference) -> None:
        """Raise InfraError for a new list that AWS would refuse."""
        if change.added and len(change.wanted) > (most := self.apis[self.type_of(item)].most):
            raise InfraError(f"would hold {len(change.wanted):,} {self.contents}, and AWS allows {most:,}")

    def list_notes(self, item: Item[E], change: ListDifference) -> Iterable[Note]:
        return ()

    def declaration(self, elements: list[Any]) -> Any:
        """The list, as the pillar would declare it."""
        return [element.for_pillar() for element in elements]

    def displayed(self, elements: list[Any]) -> Any:
        """The list, as a report shows it."""
        return self.declaration(elements)

    # What each kind says about its objects.

    def type_of(self, item: Item[E]) -> str:
        """The item's key in `apis`, also before its object exists."""
        return str(item.live["type"]) if item.live else next(iter(self.apis))

    def members(self, values: Obj, is_new: bool) -> Obj:
        """The object's own fields, as a request to create or update it takes them."""
        return {}

    def with_references(self) -> list[Obj]:
        """The objects whose lists can refer to other objects."""
        return self.listing()

    def check_before_emptying(self, item: Item[E]) -> None:
        """A last look at the server, just before a deletion's first write."""

    # Reading.

    def listing(self) -> list[Obj]:
        return [obj for objects in self.service.each(self.of_type, self.apis) for obj in objects]

    def of_type(self, type_: str) -> list[Obj]:
        return self.service.cached(self.apis[type_], lambda: self._list(type_))

    def load(self, obj: Obj) -> Obj:
        return self.service.cached(obj["id"], lambda: self._with_common_keys(self.get(obj), obj["type"]))

    def get(self, obj: Obj) -> Obj:
        api = self.apis[obj["type"]]
        return dict(self.service.client.call(f"Get{api.name}", **self.address(obj))[api.member])

    def address(self, obj: Obj) -> Obj:
        return {self.apis[obj["type"]].id_member: obj["id"]}

    def raw(self, obj: Obj) -> list[Any]:
        """The object's list, in AWS's spelling."""
        return list(obj.get(self.apis[obj["type"]].contents, ()))

    def elements(self, obj: Obj) -> list[Any]:
        return [self.element(raw) for raw in self.raw(obj)]

    @computed_once
    def references(self) -> References[E]:
        return References(self.collection, next(iter(self.apis)))

    def referrers(self, obj: Obj) -> dict[str, str]:
        """What a message calls each object that refers to `obj`, by that object's id."""
        return self.service.cached((self.noun, "referrers"), self._all_referrers)[obj["id"]]

    # The planner's questions.

    def observe(self, obj: Obj) -> Obj:
        metric = {"metric_name": obj["MetricName"]} if "MetricName" in obj else {}
        return {"name": obj["name"], **metric}

    def desired(self, item: Item[E]) -> Obj:
        return self.desired_name(item) | item.spec.values(but=[self.contents])

    def check(self, item: Item[E], change: Difference) -> None:
        if change.action == "create" and not (re.fullmatch(r".{1,128}", item.name) and item.name.strip()):
            raise InfraError("a name should be one line of 1 to 128 characters")
        if change.action == "delete":
            leaving = self.service.dropped_by[item.obj["id"]]
            check_unused([name for id, name in self.referrers(item.obj).items() if id not in leaving])

    def notes(self, item: Item[E], change: Difference) -> Iterator[Note]:
        if change.action != "create":
            return
        type_ = self.type_of(item)
        new = self._additions_by_type[type_]
        if new[-1:] == [item] and (quota := self.apis[type_].quota):
            what = f"{self.label}s" + (f" of type `{type_}`" if len(self.apis) > 1 else "")
            yield from over_quota(item, what, len(self.of_type(type_)) + len(new), quota)

    def order(self, item: Item[E], change: Difference) -> Iterator[Order]:
        if change.action == "delete":
            yield Order(needs=[other.path for other in self.service.dropped_by[item.obj["id"]].values()])

    def describe(self, item: Item[E], change: Difference) -> tuple[Obj, Obj]:
        if change.action != "delete":
            return change.old, change.new
        held = brief(self.displayed(self.elements(item.obj)), [], "removed")
        return self.observe(item.obj) | {self.contents: held}, {}

    # The requests. `ClassicWriter` puts them in order.

    def create(self, item: Item[E], values: Obj) -> Obj:
        """AWS creates an object with an empty list, and lets several have the same name."""
        type_ = self.type_of(item)
        api, members = self.apis[type_], {"Name": item.name, **self.members(values, is_new=True)}
        if "metric_name" in self.shapes:
            members["MetricName"] = values.get("metric_name") or default_metric_name(item.name)

        def check_name_is_free() -> None:
            if any(obj["name"] == item.name for obj in self._list(type_)):
                raise InfraError(f"another run has created the {self.label}", Failure.CONFLICT)

        created = self.service.tokens.write(f"Create{api.name}", members, check_name_is_free)[api.member]
        self.references.remember(created[api.id_member], item)
        return self._with_common_keys(created, type_)

    def update_list(self, obj: Obj, deletes: list[Any], inserts: list[Any], values: Obj) -> None:
        """The elements are in AWS's spelling. `values` has those of the object's own fields that change."""
        api = self.apis[obj["type"]]
        members = self.address(obj) | self.members(self.observe(obj) | values, is_new=False)
        self.service.tokens.update(api, members, deletes, inserts, max(api.most - len(self.raw(obj)), 0))

    def delete(self, item: Item[E]) -> None:
        """AWS deletes only an object whose list is empty."""
        self.service.tokens.write(f"Delete{self.apis[item.obj['type']].name}", self.address(item.obj))

    # Export.

    def export(self, globs: list[str] | None = None) -> Obj:
        return self.collection.as_entries(exportable(self, globs))

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        if with_name:
            # For a deletion that `check` may yet refuse. Naming the elements would list other kinds first.
            return self.observe(obj) | {self.contents: self.raw(obj)}
        entry = super().exported(obj)
        if entry.get("metric_name") == default_metric_name(obj["name"]):
            del entry["metric_name"]
        if self._name_counts[obj["name"]] > 1:
            entry["id"] = obj["id"]
        elements = self.elements(obj)
        return entry | {self.contents: self.declaration(elements)} if elements else entry

    @computed_once
    def _additions_by_type(self) -> dict[str, list[Item[E]]]:
        items = self.collection.additions
        return {type_: [item for item in items if self.type_of(item) == type_] for type_ in self.apis}

    @computed_once
    def _name_counts(self) -> Counter[str]:
        return Counter(obj["name"] for obj in self.collection.live)

    def _list(self, type_: str) -> list[Obj]:
        api = self.apis[type_]
        summaries = self.service.client.pages(f"List{api.name}s", f"{api.member}s")
        return [self._with_common_keys(summary, type_) for summary in summaries]

    def _with_common_keys(self, body: Obj, type_: str) -> Obj:
        return {"id": body[self.apis[type_].id_member], "name": body.get("Name", ""), "type": type_} | body

    def _all_referrers(self) -> dict[str, dict[str, str]]:
        """AWS has no call for this, so it takes a read of every object that could refer to one of these."""
        found: dict[str, dict[str, str]] = defaultdict(dict)
        for kind in map(self.service.kind_called, self.used_by):
            assert isinstance(kind, ClassicKind)
            for obj in filter(
                None, self.service.each(partial(load_unless_gone, kind), kind.with_references())
            ):
                for id in ids_in(kind.raw(obj)):
                    found[id][obj["id"]] = f"the {kind.label} `{obj['name']}`"
        return found
