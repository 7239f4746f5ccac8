"""The one planner. A kind of resource is a declaration, plus hooks for its oddities."""

from __future__ import annotations

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar

from saltinfra.core.collection import Collection, E, Item, S, released
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import HIDDEN, Change, Events, Note, Obj, Resource, Step, guarded, in_order
from saltinfra.core.settings import removal_limit
from saltinfra.core.spec import FIXED, SECRET, UNORDERED, WRITE_ONLY, Shape, Trait, shapes
from saltinfra.core.words import some

__all__ = ["Difference", "Item", "Kind", "released"]


@dataclass
class Difference(Change):
    """A change, and the values to write for it, secrets included."""

    values: Obj = field(default_factory=dict, repr=False)


class Kind(Collection[S, E]):
    children: ClassVar[tuple[type[Kind[Any, Any]], ...]] = ()
    required: ClassVar[tuple[str, ...]] = ()  # to create one; these cannot be cleared either
    key_is_name: ClassVar[bool] = True  # otherwise the key is a label, or some other identity
    is_renamable: ClassVar[bool] = True
    allows_twins: ClassVar[bool] = False  # the server lets two runs create the same thing twice

    # Hooks. `values` and `observe` speak the pillar's words; `wire` gives the API's.

    @abstractmethod
    def create(self, item: Item[E], values: Obj) -> Obj:
        """Returns the new object."""

    @abstractmethod
    def update(self, item: Item[E], values: Obj) -> Obj | None:
        """`values` has only what differs. Returns the object, if the server does."""

    @abstractmethod
    def delete(self, item: Item[E]) -> None: ...

    def observe(self, obj: Obj) -> Obj:
        """The object's fields, as the pillar would declare them."""
        fields = {key: shape for key, shape in self.shapes.items() if shape.is_field}
        values = {
            key: s.default if obj.get(s.wire) in (None, "") else obj[s.wire] for key, s in fields.items()
        }
        return values | {"name": obj.get("name", self.name_of(obj))} if self.key_is_name else values

    def desired(self, item: Item[E]) -> Obj:
        """The declared fields, spelt as `observe` spells them."""
        is_reference = item.spec.existing and not item.spec.id  # its key may be an id, or another name
        return ({"name": item.name} if self.key_is_name and not is_reference else {}) | item.spec.values()

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        if self.has_trait(key, UNORDERED):
            return sorted(map(repr, held or ())) == sorted(map(repr, wanted))
        return bool(held == wanted)

    def check(self, item: Item[E], change: Difference) -> None:
        """Raise InfraError for what the server would refuse, so that a preview shows it too."""

    def reaches(self, item: Item[E], change: Difference) -> Iterable[str]:
        """A warning for each way in which the server carries this change beyond its object."""
        return ()

    def drift(self, item: Item[E]) -> Iterable[tuple[str, Obj, Obj]]:
        """Why, old and new, where the object differs in a way that the server cannot change."""
        return ()

    def foreseen_failures(self) -> Events:
        """For `validate`: entries that will fail alone in a plan, as far as that shows without a server."""
        return iter(())

    def uses(self, item: Item[E], change: Difference) -> Iterable[Item[Any]]:
        """The items, from `find`, that must be written before this change."""
        return ()

    def releases(self, item: Item[E], change: Difference) -> Iterable[Hashable]:
        """`released(...)` for each object that this update or deletion stops using."""
        return ()

    def settle(self, item: Item[E], change: Difference) -> Events:
        """What follows the write: waits, and a look at what was written."""
        return iter(())

    def age(self, obj: Obj) -> Any:
        """Of twins, the lowest stays."""
        return obj[self.id_field]

    @classmethod
    def locate(cls, service: S, name: str, arguments: Obj) -> tuple[str, Obj]:
        """For a call on one resource: fill in the parents that its arguments leave to be looked up."""
        return name, arguments

    # Planning.

    def plan(self) -> Events:
        if self.entries is not None:
            paths = [self.path_of(name) for name in self.entries]
            if not self.parent:
                yield from (Resource(path, self.noun) for path in paths)
            yield from guarded(self.path, self.plan_entries(), gives=paths)

    def plan_entries(self) -> Events:
        created = [item for item in self.items if not (item.live or item.spec.absent or item.error)]
        for item in self.items:
            yield from guarded(item.path, self.plan_item(item), gives=[item.path])
        if created and self.allows_twins:
            yield Step(self.path, then=lambda: self.drop_twins(created), after=[i.path for i in created])
        yield from guarded(self.path, self.plan_undeclared())

    def plan_item(self, item: Item[E]) -> Events:
        if item.error:
            raise item.error
        if item.live and item.path == self.service.must_be_new:
            raise InfraError(f"the {self.words} exists already, with id {self.id_of(item.live)}")
        if self.must_replace(item):
            old, item.live = self.removal(item.obj), None
            old.path, item.spec = item.path, item.spec.model_copy(update={"existing": False})
            yield from in_order([*self.steps(old), *self.steps(item)])
        else:
            yield from self.steps(item)
        if not item.spec.absent:
            for kind in self.children:
                yield from self.below(item, kind).plan()

    def plan_undeclared(self) -> Events:
        removals = [self.removal(obj) for obj in self.undeclared]
        if not self.prunes:
            if not (self.parent.spec.existing if self.parent else self.service.is_partial):
                yield from (
                    Note("undeclared", item.path, f"{self.words} not in the pillar") for item in removals
                )
            return
        if removals and any(item.error for item in self.items):
            raise InfraError("not pruned, because it is not clear which objects the pillar declares")
        if not self.parent:
            total = sum(not self.is_builtin(obj) for obj in self.live)
            limit = removal_limit(self.service.tree.max_remove, total)
            if len(removals) > limit:
                raise InfraError(
                    f"`prune` would delete {len(removals)} of {total}, and `max_remove` allows {limit}:"
                    f" {some((item.name for item in removals), 200)}"
                )
            yield from (Resource(item.path, self.noun) for item in removals)
        for item in removals:  # `map` is lazy, so that `steps` fails inside the guard
            yield from guarded(item.path, chain.from_iterable(map(self.steps, [item])), gives=[item.path])

    def steps(self, item: Item[E]) -> Events:
        """The writes for the item's own fields."""
        if item.live and not item.spec.absent:
            yield from (Note("drift", item.path, *found) for found in self.drift(item))
        if change := self.difference(item):
            self.check(item, change)
            yield from (Note("warnings", item.path, warning) for warning in self.reaches(item, change))
            yield self.step(item, change)

    def step(self, item: Item[E], change: Difference) -> Step:
        needs: list[Hashable] = [self.parent.path] if self.parent and self.parent.live is None else []
        if change.action == "delete":
            needs.append(released(self.noun, self.id_of(item.obj)))
        else:
            needs += [used.path for used in self.uses(item, change)]
        return Step(
            item.path,
            [change],
            write=lambda: self.write(item, change),
            then=lambda: self.settle(item, change),
            again=lambda: self.replan(item),
            gives=[item.path, *(self.releases(item, change) if item.live else ())],
            needs=needs,
        )

    def write(self, item: Item[E], change: Difference) -> None:
        if change.action == "create":
            item.live = self.create(item, change.values)
        elif change.action == "delete":
            self.delete(item)
        else:
            item.live = self.update(item, change.values) or item.live

    def replan(self, item: Item[E]) -> Events:
        self.reread(item)
        yield from self.steps(item)

    def difference(self, item: Item[E]) -> Difference | None:
        if item.spec.absent:
            old = item.live and self.shown(self.exported(item.live, with_name=True))
            return Difference(item.path, self.noun, "delete", old) if item.live else None
        wanted = self.desired(item)
        if cleared := [key for key in self.required if key in wanted and wanted[key] is None]:
            raise InfraError(f"{_keys(cleared)} cannot be empty; give a value, or leave the key out")
        if item.live is None:
            if item.spec.existing:
                raise InfraError(f"there is no {self.words} `{item.name}`", Failure.MISSING)
            if lacking := [key for key in self.required if key not in wanted]:
                raise InfraError(f"the {self.words} does not exist, and creating it takes {_keys(lacking)}")
            values = {key: value for key, value in wanted.items() if value is not None}
            return Difference(item.path, self.noun, "create", None, self.shown(values), values)
        old, values = self.compared(item.live, wanted)
        if fixed := self.fixed(values):
            before_and_after = (f"`{key}` is {old[key]!r}, not {self.shown(values)[key]!r}" for key in fixed)
            raise InfraError(
                f"{some(before_and_after)}, and that is fixed when the {self.words} is created;"
                " `replace: true` deletes it and creates it anew"
            )
        return Difference(item.path, self.noun, "update", old, self.shown(values), values) if values else None

    def compared(self, obj: Obj, wanted: Obj) -> tuple[Obj, Obj]:
        """The old values, fit to show, and the new values of the fields that differ."""
        held = self.observe(obj)
        values = {
            key: value
            for key, value in wanted.items()
            if not self.has_trait(key, WRITE_ONLY) and not self.same(key, held.get(key), value)
        }
        return self.shown({key: held.get(key) for key in values}), values

    def fixed(self, keys: Iterable[str]) -> list[str]:
        return [
            key for key in keys if self.has_trait(key, FIXED) or (key == "name" and not self.is_renamable)
        ]

    def must_replace(self, item: Item[E]) -> bool:
        if item.live is None or item.spec.absent or not item.spec.replace:
            return False
        return bool(self.fixed(self.compared(item.live, self.desired(item))[1]))

    def removal(self, obj: Obj) -> Item[E]:
        return self.stand_in(obj, absent=True)

    def drop_twins(self, created: list[Item[E]]) -> Events:
        """Where another run created the same object first, remove ours."""
        self.service.forget()
        twins = defaultdict(list)
        for obj in self.listing():
            twins[self.identity(obj)].append(obj)
        for item in (item for item in created if item.live):
            oldest = min(twins[self.identity(item.obj)], key=self.age, default=item.obj)
            if self.id_of(oldest) != self.id_of(item.obj):
                self.delete(replace(item))
                item.live = oldest
                yield Note("warnings", item.path, "another run created it first, so this run removed its own")

    # Exporting.

    def export(self, objects: list[Obj] | None = None) -> Obj:
        """Entries by key, for `objects` or the whole collection."""
        objects = self.live if objects is None else objects
        entries: Obj = {}
        for obj in self.service.each(self.load, objects):
            item = self.stand_in(obj)
            entry = self.exported(obj)
            for kind in self.children:
                if children := self.below(item, kind).export():
                    entry[kind.place[-1]] = children[""] if kind.is_single else children
            if item.name in entries:
                self.service.warn(
                    f"the {self.words} `{item.name}` (id {self.id_of(obj)}) is left out: another has its name"
                )
            elif entry or not self.is_builtin(obj):
                entries[item.name] = entry
        return entries

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        """The object's entry, without defaults and secrets."""
        return {
            key: value
            for key, value in self.observe(obj).items()
            if (
                with_name
                if key not in self.shapes or (key == "name" and self.key_is_name)
                else value != self.shapes[key].default and not self.has_trait(key, SECRET)
            )
        }

    # For kinds to call.

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        return shapes(self.spec)

    def has_trait(self, key: str, trait: Trait) -> bool:
        return key in self.shapes and trait in self.shapes[key].traits

    def shown(self, values: Obj) -> Obj:
        return {
            key: HIDDEN if value and self.has_trait(key, SECRET) else value for key, value in values.items()
        }

    def wire(self, values: Obj) -> Obj:
        return {self.shapes[key].wire if key in self.shapes else key: value for key, value in values.items()}


def _keys(keys: Iterable[str]) -> str:
    return ", ".join(f"`{key}`" for key in keys)
