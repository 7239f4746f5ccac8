"""Pairs the entries of one pillar collection with the objects on the server."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Failed, Obj, Path, dotted
from saltinfra.core.planning.item import E as E
from saltinfra.core.planning.item import Item as Item
from saltinfra.core.planning.item import released as released
from saltinfra.core.spec import Spec
from saltinfra.core.words import did_you_mean, some

if TYPE_CHECKING:
    from saltinfra.core.service import Service

S = TypeVar("S", bound="Service[Any]")
C = TypeVar("C", bound="Collection[Any, Any]")


class Collection(ABC, Generic[S, E]):
    """The first paragraph of a kind's docstring is for users: it goes into Salt's help and the reference."""

    noun: ClassVar[str]  # as in `create_NOUN`
    title: ClassVar[str] = ""  # what the help calls one object, if not the noun: "load balancer"
    example: ClassVar[str] = ""  # for the help, one pillar entry as YAML; `update_NOUN` shows its last key
    spec: type[E]
    place: ClassVar[Path]  # of the collection, from its parent's entry or the service's root
    is_single: ClassVar[bool] = False  # `place` holds one entry, not a mapping of them
    id_field: ClassVar[str] = "id"

    def __init__(self, service: S, parent: Item[Any] | None = None) -> None:
        self.service = service
        self.parent = parent
        self.path: Path = (*(parent.path if parent else service.root), *self.place)
        self._declared = self._entries(parent.declared if parent else service.declared)
        self.entries = self._entries(parent.spec if parent else service.tree)  # None: not declared
        if parent and not parent.selected:  # `only` leaves its children out with it
            self.entries = None
        self._by_id: dict[str, Item[E]] = {}

    # Hooks.

    @abstractmethod
    def listing(self) -> list[Obj]:
        """The server's objects. Not called while the parent does not exist."""

    def matching(self, globs: list[str]) -> list[Obj]:
        """The objects to export by name, for a server that can find them without listing all."""
        return [obj for obj in self.live if any(fnmatchcase(self.name_of(obj), glob) for glob in globs)]

    def load(self, obj: Obj) -> Obj:
        """The whole object, where a listing holds summaries. Called in threads."""
        return obj

    def name_of(self, obj: Obj) -> str:
        """The key under which the pillar would declare `obj`."""
        return str(obj["name"])

    def identity(self, obj: Obj) -> Hashable:
        return "" if self.is_single else self.name_of(obj)

    def identity_of(self, item: Item[E]) -> Hashable:
        return item.name

    def adopt(self, item: Item[E], unclaimed: Iterable[Obj]) -> Obj | None:
        """A second chance for an entry whose identity finds nothing."""
        return None

    def names_for(self, item: Item[E]) -> Iterable[str]:
        """What a reference may call the item, besides its key and its id."""
        return ()

    def is_builtin(self, obj: Obj) -> bool:
        """Whether the service or another manager owns it, so that it is never pruned or called undeclared."""
        return False

    # For kinds to call.

    @property
    def collection(self: C) -> C:
        return self

    @property
    def declared(self) -> dict[str, E]:
        return self._declared or {}

    @property
    def label(self) -> str:
        return self.words

    @property
    def above(self) -> Obj:
        """The parent's object."""
        assert self.parent
        return self.parent.obj

    @property
    def words(self) -> str:
        return self.noun.replace("_", " ")

    @property
    def prunes(self) -> bool:
        if self.entries is None:
            return False
        if self.parent:
            return bool(self.parent.spec.prune)
        return self.place[-1] in self.service.tree.prune and not self.service.is_partial

    def id_of(self, obj: Obj) -> str:
        return str(obj[self.id_field])

    def below(self, item: Item[E], kind: type[C]) -> C:
        """The item's children of one kind."""
        found: C = item.children.get(kind) or item.children.setdefault(kind, kind(self.service, item))
        return found

    @cached_property
    def live(self) -> list[Obj]:
        return [] if self.parent and self.parent.live is None else self.listing()

    @cached_property
    def items(self) -> list[Item[E]]:
        """The entries to plan, each with its whole object."""
        items = [item for item in self.paired if item.selected]
        if type(self).load is not Collection.load:
            self.service.each(self._load, [item for item in items if item.live])
        return items

    @cached_property
    def undeclared(self) -> list[Obj]:
        # An entry that is being replaced has let go of its object, which is declared all the same.
        claimed = {self.id_of(item.live) for item in self.paired if item.live} | self._by_id.keys()
        doubtful = {self.identity_of(item) for item in self.paired if item.error}
        unclaimed = [obj for obj in self.live if self.id_of(obj) not in claimed]
        return [obj for obj in unclaimed if self.identity(obj) not in doubtful and not self.is_builtin(obj)]

    @cached_property
    def remaining(self) -> list[Item[E]]:
        """Everything that exists once this run is done, declared or not."""
        items = dict.fromkeys([*self.paired, *self._everything.values()])
        return [item for item in items if (item.live or item.selected) and not self.goes(item)]

    def goes(self, item: Item[E]) -> bool:
        """Whether this run deletes the item."""
        if item.selected:
            return item.spec.absent
        is_undeclared = item.live is not None and self.id_of(item.live) not in self._by_id
        return self.prunes and is_undeclared and not self.is_builtin(item.obj)

    def find(self, reference: object) -> Item[E]:
        """What a name or id refers to: an entry of this run, created yet or not, or a live object."""
        found = self._references.get(str(reference), [])
        if not found:
            hint = did_you_mean(reference, self._references)
            where = f" in {dotted(self.parent.path)}" if self.parent else ""
            raise InfraError(f"there is no {self.words} `{reference}`{where}{hint}", Failure.MISSING)
        if len(found) > 1:
            raise self.ambiguous(reference, [self.id_of(i.live) if i.live else i.name for i in found])
        item = found[0]
        if item.error:
            raise item.error
        if self.goes(item) and item.selected:
            raise InfraError(f"refers to the {self.words} `{reference}`, which this run deletes")
        if self.goes(item):
            in_use = InfraError("not pruned, because the pillar refers to it; declare it")
            self.service.objections.append(
                Failed(item.path, in_use, [released(self.noun, self.id_of(item.obj))])
            )
            raise InfraError(f"refers to the {self.words} `{reference}`, which `prune` would delete")
        if item.live is None and not item.selected:
            message = f"the {self.words} `{reference}` does not exist yet, and `only` leaves it out"
            raise InfraError(message, Failure.MISSING)
        return item

    def with_id(self, id: object) -> Item[E]:
        """The item of a listed object; its name is the one that it has after this run."""
        return self._everything[str(id)]

    def reread(self, item: Item[E]) -> None:
        """Look the item's object up afresh."""
        self.service.forget()
        objects = self.listing()
        known = item.live and next((o for o in objects if self.id_of(o) == self.id_of(item.live)), None)
        found = known or self._match(item, *self._indexed(objects))
        item.live = self.load(found) if found else None

    def stand_in(self, obj: Obj, **keys: Any) -> Item[E]:
        """An item for an object that the pillar does not declare."""
        spec = self.spec.model_construct(id=self.id_of(obj), **keys)
        name = "" if self.is_single else self.name_of(obj) or self.id_of(obj)
        return Item(name, self.path_of(name), spec, spec, obj, selected=False)

    def path_of(self, name: str) -> Path:
        return self.path if self.is_single else (*self.path, name)

    def _entries(self, holder: Spec) -> dict[str, E] | None:
        value: Any = holder
        for key in self.place:
            if value is None or not value.has(key):
                return None
            value = getattr(value, key)
        if self.is_single:
            return {"": value or self.spec.model_construct(absent=True)}
        return dict(value)

    @cached_property
    def paired(self) -> list[Item[E]]:
        """Entries that `only` leaves out are paired too, so that nothing else adopts their objects."""
        selected = self.entries or {}
        items = [
            Item(name, self.path_of(name), selected.get(name, spec), spec, selected=name in selected)
            for name, spec in (self._declared or {}).items()
        ]
        unclaimed, by_identity = self._indexed(self.live)
        by_id = dict(unclaimed)
        for is_second_pass in (False, True):
            for item in sorted(items, key=lambda item: item.declared.id is None):
                if item.live or item.error or (is_second_pass and item.declared.id):
                    continue
                try:
                    if is_second_pass:
                        self._claim(item, self.adopt(item, unclaimed.values()), unclaimed)
                    else:
                        self._claim(item, self._match(item, by_id, by_identity), unclaimed)
                except InfraError as error:
                    if error.fatal:
                        raise
                    item.error = error
        return items

    def _claim(self, item: Item[E], obj: Obj | None, unclaimed: dict[str, Obj]) -> None:
        if obj is None:
            return
        first = self._by_id.setdefault(self.id_of(obj), item)
        if first is not item:
            raise InfraError(f"is the same {self.words} as `{first.name}` (id {self.id_of(obj)}); keep one")
        item.live = obj
        unclaimed.pop(self.id_of(obj), None)

    def _indexed(self, objects: list[Obj]) -> tuple[dict[str, Obj], dict[Hashable, list[Obj]]]:
        by_identity = defaultdict(list)
        for obj in objects:
            by_identity[self.identity(obj)].append(obj)
        return {self.id_of(obj): obj for obj in objects}, by_identity

    def _match(
        self, item: Item[E], by_id: dict[str, Obj], by_identity: dict[Hashable, list[Obj]]
    ) -> Obj | None:
        id = item.declared.id
        if id is not None:
            if id not in by_id and not item.declared.absent:
                raise InfraError(f"there is no {self.words} with id {id}", Failure.MISSING)
            return by_id.get(id)
        found = by_identity.get(self.identity_of(item), [])
        if len(found) > 1:
            raise self.ambiguous(self.identity_of(item), map(self.id_of, found))
        if found or not item.declared.existing:
            return next(iter(found), None)
        return by_id.get(item.name)

    def _load(self, item: Item[E]) -> None:
        try:
            item.live = self.load(item.obj)
        except InfraError as error:
            if error.fatal:
                raise
            item.error = error

    def ambiguous(self, name: object, ids: Iterable[str]) -> InfraError:
        return InfraError(f"`{name}` fits several of the {self.words}s, with ids {some(ids, 20)}; give an id")

    @cached_property
    def _everything(self) -> dict[str, Item[E]]:
        claimed = self._by_id if self.paired else {}
        return {self.id_of(obj): claimed.get(self.id_of(obj)) or self.stand_in(obj) for obj in self.live}

    @cached_property
    def _references(self) -> dict[str, list[Item[E]]]:
        """A pillar key wins over any other name, and a name over an id."""
        named = defaultdict(list)
        for item in dict.fromkeys([*self.paired, *self._everything.values()]):
            for name in {item.name, *self.names_for(item)}:
                named[name].append(item)
        by_id = {id: [item] for id, item in self._everything.items()}
        return by_id | named | {item.name: [item] for item in self.paired}
