"""Pairs the entries of one pillar collection with the objects on the server, and resolves references."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, Generic

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import did_you_mean, plural, some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Failed, Obj, Path, dotted
from saltinfra.core.planning.item import E, Item, released
from saltinfra.core.spec import Spec

if TYPE_CHECKING:
    from saltinfra.core.planning.kind import Kind


class Collection(Generic[E]):
    """Each kind has one, as `collection`. Nothing is read until it is asked for."""

    def __init__(self, kind: Kind[Any, E]) -> None:
        self._kind, self._service, self._parent = kind, kind.service, kind.parent
        parent, service = kind.parent, kind.service
        self.path: Path = (*(parent.path if parent else service.root), *kind.place)
        # A kind may add to these two, or take from them, before anything is paired.
        self.declared = self._entries_in(parent.declared if parent else service.declared) or {}
        self.entries = self._entries_in(parent.spec if parent else service.tree)  # those that `only` selects
        if parent and not parent.selected:
            self.entries = None  # as where the pillar does not mention the collection
        # Whether an object that has no entry counts as undeclared, and so may be pruned.
        self.is_exhaustive = self.entries is not None
        self.superseded: list[Item[E]] = []  # deleted even without `prune`; see `supersede`
        # The paths of entries that a kind takes from within other resources. They are reported with those.
        self.declared_within: dict[str, Path] = {}
        self._claims: dict[str, Item[E]] = {}  # by the object's id

    # The objects and the entries.

    @computed_once
    def live(self) -> list[Obj]:
        """The server's objects, as they were when this run first looked."""
        if self._parent and self._parent.live is None:
            return list(self._kind.comes_with_parent)
        objects: list[Obj] = self._service.cached(self, self._kind.listing)  # it remembers a failure too
        return objects

    @computed_once
    def paired(self) -> list[Item[E]]:
        """Every entry. Those that `only` leaves out are paired too, so that no other adopts their objects."""
        selected = self.entries or {}
        items = [
            Item(name, self.path_of(name), selected.get(name, spec), spec, selected=name in selected)
            for name, spec in self.declared.items()
        ]
        unclaimed, by_identity = self._indexed(self.live)
        by_id = dict(unclaimed)
        for is_second_pass in (False, True):
            for item in sorted(items, key=lambda item: item.declared.id is None):
                if item.live or item.error or (is_second_pass and item.declared.id):
                    continue
                try:
                    if is_second_pass:
                        self._claim(item, self._kind.adopt(item, unclaimed.values()), unclaimed)
                    else:
                        self._claim(item, self._match(item, by_id, by_identity), unclaimed)
                except InfraError as error:
                    if error.fatal:
                        raise
                    item.error = error
        return items

    @computed_once
    def items(self) -> list[Item[E]]:
        """The entries to plan, in that order, each with its whole object."""
        items = [item for item in self.paired if item.selected]
        if self._kind.has_summaries:
            self._service.each(self.load, [item for item in items if item.live])
        return items

    @computed_once
    def undeclared(self) -> list[Obj]:
        kind = self._kind
        # An entry that is being replaced has let go of its object, which is declared all the same.
        claimed = {self.id_of(item.live) for item in [*self.paired, *self.superseded] if item.live}
        claimed |= self._claims.keys()
        doubtful = {kind.identity_of(item) for item in self.paired if item.error}
        unclaimed = [obj for obj in self.live if self.id_of(obj) not in claimed]
        return [obj for obj in unclaimed if kind.identity(obj) not in doubtful and not kind.is_builtin(obj)]

    @computed_once
    def remaining(self) -> list[Item[E]]:
        """Everything that exists once this run is done, declared or not."""
        items = dict.fromkeys([*self.paired, *self._everything.values()])
        return [item for item in items if (item.live or item.selected) and not self.goes(item)]

    @computed_once
    def additions(self) -> list[Item[E]]:
        """The entries that add an object to the server. One that replaces its object does not."""
        held = set(map(self._kind.name_of, self.live))
        return [item for item in self.items if not (item.live or item.spec.absent or item.name in held)]

    @property
    def prunes(self) -> bool:
        if not self.is_exhaustive:
            return False
        if self._parent:
            return bool(self._parent.spec.prune)
        return self.path[-1] in self._service.tree.prune and not self._service.is_partial

    def goes(self, item: Item[E]) -> bool:
        """Whether this run deletes the item."""
        if item.selected:
            return item.spec.absent
        is_undeclared = item.live is not None and not self.entry_for(item.live)
        return self.prunes and is_undeclared and not self._kind.is_builtin(item.obj)

    def entry_for(self, obj: Obj) -> Item[E] | None:
        return self._claims.get(self.id_of(obj)) if self.paired else None

    def is_claimed(self, obj: Obj) -> bool:
        """For `adopt`: whether an entry has been paired with the object so far."""
        return self.id_of(obj) in self._claims

    def grouped(self, key: Callable[[Obj], Hashable]) -> dict[Hashable, list[Obj]]:
        """The server's objects by `key`. A value that none has gives an empty list."""
        groups = defaultdict(list)
        for obj in self.live:
            groups[key(obj)].append(obj)
        return groups

    def id_of(self, obj: Obj) -> str:
        return str(obj[self._kind.id_field])

    def path_of(self, name: str) -> Path:
        return self.path if self._kind.is_single else self.declared_within.get(name, (*self.path, name))

    # References.

    def find(self, reference: object) -> Item[E]:
        """What a name or id refers to: an entry of this run, created yet or not, or a live object."""
        label = self._kind.label
        found = self._references.get(str(reference)) or self._references.get(self._respelt(reference))
        if not found:
            hint = did_you_mean(reference, self._references)
            where = f" in {dotted(self._parent.path)}" if self._parent else ""
            raise InfraError(f"there is no {label} `{reference}`{where}{hint}", Failure.MISSING)
        if len(found) > 1:
            raise self.ambiguous(reference, [self.id_of(i.live) if i.live else i.name for i in found])
        item = found[0]
        if item.error:
            raise item.error
        if self.goes(item) and item.selected:
            raise InfraError(f"refers to the {label} `{reference}`, which this run deletes")
        if self.goes(item):
            in_use = InfraError("not pruned, because the pillar refers to it; declare it")
            deletion = released(self._kind.noun, self.id_of(item.obj))
            self._service.objections.append(Failed(item.path, in_use, [deletion]))
            raise InfraError(f"refers to the {label} `{reference}`, which `prune` would delete")
        if item.live is None and not item.selected:
            message = f"the {label} `{reference}` does not exist yet, and `only` leaves it out"
            raise InfraError(f"{message}; add `{dotted(item.path)}` to `only`", Failure.MISSING)
        return item

    def candidates(self, reference: str) -> list[Item[E]]:
        """All that a name or id could refer to, whatever this run does to them."""
        return self._references.get(reference, [])

    def with_id(self, id: object) -> Item[E]:
        """The item of a listed object; its name is the one that it has after this run."""
        return self._everything[str(id)]

    def only_one(self, name: object, found: list[Obj]) -> Obj | None:
        """The object that `name` has found, if any. Several are an error."""
        if len(found) > 1:
            raise self.ambiguous(name, map(self.id_of, found))
        return next(iter(found), None)

    def ambiguous(self, name: object, ids: Iterable[str]) -> InfraError:
        return InfraError(
            f"`{name}` fits several of the {plural(self._kind.label)}, with ids {some(ids, 20)}; give an id"
        )

    # Items for objects that have no entry.

    def stand_in(self, obj: Obj, **keys: Any) -> Item[E]:
        """An item for `obj`, as if the pillar declared it by id with these keys."""
        spec = self._kind.spec.model_construct(id=self.id_of(obj), **keys)
        name = "" if self._kind.is_single else self._kind.name_of(obj) or self.id_of(obj)
        return Item(name, self.path_of(name), spec, spec, obj, selected=False)

    def removal(self, obj: Obj, successor: Item[E] | None = None) -> Item[E]:
        """An item that deletes `obj`."""
        item = self.stand_in(obj, absent=True)
        item.successor = successor
        return item

    def supersede(self, obj: Obj, successor: Item[E]) -> None:
        """Have the planner delete `obj`, once the entry that takes its place has been written."""
        self.superseded.append(self.removal(obj, successor))

    # Reading again.

    def load(self, item: Item[E]) -> None:
        """Swap the item's summary for the whole object. A failure is kept as the item's `error`."""
        try:
            item.live = self._kind.load(item.obj)
        except InfraError as error:
            if error.fatal:
                raise
            item.error = error

    def reread(self, item: Item[E]) -> None:
        """Look the item's object up afresh."""
        self._service.forget()
        by_id, by_identity = self._indexed(self._kind.listing())
        found = (item.live and by_id.get(self.id_of(item.live))) or self._match(item, by_id, by_identity)
        item.live = self._kind.load(found) if found else None

    # Export.

    def matching(self, globs: list[str] | None) -> list[Obj]:
        """The objects whose names match; without globs, all."""

        def matches(obj: Obj, glob: str) -> bool:
            return any(fnmatchcase(name, glob) for name in (self._kind.name_of(obj), obj.get("name") or ""))

        return [obj for obj in self.live if globs is None or any(matches(obj, glob) for glob in globs)]

    def as_entries(self, objects: list[Obj]) -> Obj:
        """The pillar that declares these objects and their children."""
        kind, entries = self._kind, dict[str, Obj]()
        for obj in self._service.each(kind.load, objects):
            item, entry = self.stand_in(obj), kind.exported(obj)
            for child in kind.children:
                if children := kind.below(item, child).export():
                    entry[child.place[-1]] = children[""] if child.is_single else children
            if item.name in entries:
                self._service.warn(
                    f"the {kind.label} `{item.name}` (id {self.id_of(obj)}) is left out: another has its name"
                )
            elif entry or not kind.is_builtin(obj):
                entries[item.name] = entry
        return entries

    def _entries_in(self, holder: Spec) -> dict[str, E] | None:
        if self._kind.is_part:
            return None
        value: Any = holder
        for key in self._kind.place:
            if value is None or not value.has(key):
                return None
            value = getattr(value, key)
        if self._kind.is_single:
            return {"": value or self._kind.spec.model_construct(absent=True)}
        return dict(value)

    def _claim(self, item: Item[E], obj: Obj | None, unclaimed: dict[str, Obj]) -> None:
        if obj is None:
            return
        id = self.id_of(obj)
        if (first := self._claims.setdefault(id, item)) is not item:
            raise InfraError(f"is the same {self._kind.label} as `{first.name}` (id {id}); keep one")
        item.live = obj
        unclaimed.pop(id, None)

    def _indexed(self, objects: list[Obj]) -> tuple[dict[str, Obj], dict[Hashable, list[Obj]]]:
        by_identity = defaultdict(list)
        for obj in objects:
            by_identity[self._kind.identity(obj)].append(obj)
        return {self.id_of(obj): obj for obj in objects}, by_identity

    def _match(
        self, item: Item[E], by_id: dict[str, Obj], by_identity: dict[Hashable, list[Obj]]
    ) -> Obj | None:
        id = item.declared.id
        if id is not None:
            if id not in by_id and self._kind.id_field == "name" and item.name in by_id:
                return by_id[item.name]  # the name is the id, so the old one went with the renaming
            if id not in by_id and not item.declared.absent:
                raise InfraError(f"there is no {self._kind.label} with id {id}", Failure.MISSING)
            return by_id.get(id)
        identity = self._kind.identity_of(item)
        found = self.only_one(identity, by_identity.get(identity, []))
        return found or (by_id.get(item.name) if item.declared.existing else None)

    def _respelt(self, reference: object) -> str:
        """A reference may be typed in any way that a key may: `cidr:10.0.0.0/24`, or `Example.org.`."""
        spec = self._kind.spec.model_construct()
        identity = self._kind.identity_of(Item(str(reference), self.path, spec, spec))
        return identity if isinstance(identity, str) else str(reference)

    @computed_once
    def _everything(self) -> dict[str, Item[E]]:
        return {self.id_of(obj): self.entry_for(obj) or self.stand_in(obj) for obj in self.live}

    @computed_once
    def _references(self) -> dict[str, list[Item[E]]]:
        """A pillar key wins over any other name, and a name over an id."""
        named = defaultdict(list)
        for item in dict.fromkeys([*self.paired, *self._everything.values()]):
            for name in {item.name, *self._kind.names_for(item)}:
                named[name].append(item)
        by_id = {id: [item] for id, item in self._everything.items()}
        return by_id | named | {item.name: [item] for item in self.paired}
