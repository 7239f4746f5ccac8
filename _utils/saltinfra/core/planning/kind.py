"""A kind of object on a server: a declaration, and answers to the planner's questions.

A kind never builds a step, retries or reads the test flag. Every hook but `listing` is optional.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from saltinfra.core.plan import Note, Obj, Order, Path
from saltinfra.core.planning.collection import Collection
from saltinfra.core.planning.item import Difference, E, Item
from saltinfra.core.spec import SECRET, UNORDERED, Entry, has_trait, shapes

if TYPE_CHECKING:
    from saltinfra.core.service import Service

S = TypeVar("S", bound="Service[Any]")
K = TypeVar("K", bound="Kind[Any, Any]")
Read = Callable[[], object]  # it keeps what it reads where the planner will look, as `Service.cached` does


class Kind(ABC, Generic[S, E]):
    """One instance stands for one collection: all subnets, or the members of one pool.

    The first paragraph of a subclass's docstring is for users: it goes into Salt's help and the reference.
    """

    noun: ClassVar[str]  # as in `create_NOUN`
    label: ClassVar[str]  # what messages call one; by default the title, or the noun with spaces
    title: ClassVar[str] = ""  # what the help calls one object, if not the noun: "load balancer"
    example: ClassVar[str] = ""  # for the help, one pillar entry as YAML; `update_NOUN` shows its last key
    spec: type[E]
    place: ClassVar[Path]  # of the collection, from its parent's entry or the service's root
    is_single: ClassVar[bool] = False  # `place` holds one entry, not a mapping of them
    children: ClassVar[tuple[type[Kind[Any, Any]], ...]] = ()
    parts: ClassVar[tuple[type[Part[Any]], ...]] = ()
    id_field: ClassVar[str] = "id"
    key_is_name: ClassVar[bool] = True  # otherwise the key is a label, or some other identity
    required: ClassVar[tuple[str, ...]] = ()  # to create one; these cannot be cleared either
    fixed: ClassVar[tuple[str, ...]] = ()  # cannot be updated, like the keys that the spec marks FIXED
    irreplaceable: ClassVar[str] = ""  # why `replace: true` cannot help with those, where it cannot
    verbs: ClassVar[dict[str, str]] = {}  # what the report calls `create`, `update` or `delete` instead
    allows_duplicates: ClassVar[bool] = False  # the server lets two runs create the same thing twice
    comes_with_parent: ClassVar[tuple[Obj, ...]] = ()  # the objects that a new parent starts out with
    is_exported_unasked: ClassVar[bool] = True  # otherwise only when `export` is given its name
    is_read_ahead: ClassVar[bool] = True  # otherwise it is listed only when the planner gets to it
    is_part: ClassVar[bool] = False
    has_summaries: ClassVar[bool]  # whether it overrides `load`
    has_further_reads: ClassVar[bool]  # whether it overrides `reads_after_listing`

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.has_summaries = cls.load is not Kind.load
        cls.has_further_reads = cls.reads_after_listing is not Kind.reads_after_listing
        if "noun" in vars(cls) and "label" not in vars(cls):
            cls.label = vars(cls).get("title") or cls.noun.replace("_", " ")

    def __init__(self, service: S, parent: Item[Any] | None = None, owner: Kind[Any, Any] | None = None):
        self.service = service
        self.parent = parent
        self.owner = owner  # the parent's kind
        self.shapes = shapes(self.spec)
        self.collection: Collection[E] = Collection(self)

    def below(self, item: Item[E], kind: type[K]) -> K:
        """One of the item's `children` or `parts`."""
        found: K = item.children.get(kind) or item.children.setdefault(kind, kind(self.service, item, self))
        return found

    @property
    def above(self) -> Obj:
        """The parent's object."""
        assert self.parent
        return self.parent.obj

    # What is there?

    @abstractmethod
    def listing(self) -> list[Obj]:
        """The server's objects. It is called in threads, and not while the parent does not exist."""

    def load(self, obj: Obj) -> Obj:
        """The whole object, where the listing holds summaries. It is called in threads."""
        return obj

    def reads_with_listing(self) -> Iterable[Read]:
        """What else the entries take to plan, as far as it can be asked for without the listing."""
        return ()

    def reads_after_listing(self, items: list[Item[E]]) -> Iterable[Read]:
        """The same for reads that need the objects. `items` are those that exist and are to stay."""
        return ()

    def before_planning(self) -> Iterable[Note]:
        """Turn a convenience such as `members_from` into ordinary entries."""
        return ()

    # Which object is this entry?

    def name_of(self, obj: Obj) -> str:
        """The key under which the pillar would declare `obj`."""
        return str(obj["name"])

    def identity(self, obj: Obj) -> Hashable:
        """An object belongs to the entry whose `identity_of` equals this."""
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

    # How do the two differ?

    def observe(self, obj: Obj) -> Obj:
        """The object's fields, as the pillar would declare them."""
        fields = {key: shape for key, shape in self.shapes.items() if shape.is_field}
        values = {
            key: s.default if obj.get(s.wire) in (None, "") else obj[s.wire] for key, s in fields.items()
        }
        if self.key_is_name:
            values["name"] = obj["name"] if "name" in obj else self.name_of(obj)
        return values

    def desired(self, item: Item[E]) -> Obj:
        """The declared fields, spelt as `observe` spells them."""
        return self.desired_name(item) | item.spec.values()

    def desired_name(self, item: Item[E]) -> Obj:
        """The part of `desired` that comes from the entry's key."""
        is_reference = item.spec.existing and not item.spec.id  # its key may be an id, or another name
        return {"name": item.name} if self.key_is_name and not is_reference else {}

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        if has_trait(self.spec, key, UNORDERED):
            return sorted(map(repr, held or ())) == sorted(map(repr, wanted))
        return bool(held == wanted)

    def needs_replacing(self, item: Item[E]) -> bool:
        """For an entry with `replace: true`: whether there is a reason other than a fixed field."""
        return False

    # What follows from this change?

    def check(self, item: Item[E], change: Difference) -> None:
        """Raise InfraError for what the server would refuse, so that a preview shows it too."""
        return

    def notes(self, item: Item[E], change: Difference) -> Iterable[Note]:
        """Warnings and drift. It is also asked where nothing is to be written, with the action `keep`."""
        return ()

    def order(self, item: Item[E], change: Difference) -> Iterable[Order]:
        """What the write has to wait for, and what may wait for it. Its parent is seen to already."""
        return ()

    def describe(self, item: Item[E], change: Difference) -> tuple[Obj, Obj]:
        """The old and the new values as the report shows them."""
        return change.old, change.new

    def bound(self, item: Item[E], change: Difference) -> tuple[Obj, Obj]:
        """The old and the new values as a saved plan binds them, with all else that the write affects."""
        return change.old, change.new

    def midway(self, item: Item[E], change: Difference) -> dict[str, list[Any]]:
        """By field, the other values that the object may hold if a run stops part way through the change."""
        return {}

    @property
    def blocks_parent(self) -> bool:
        """Whether these objects have to be deleted, one by one, before their parent is."""
        return False

    # The requests for one object. A writer of its own may do without them.

    def create(self, item: Item[E], values: Obj) -> Obj:
        """Returns the new object."""
        raise NotImplementedError(f"{self.noun} has no request to create one")

    def update(self, item: Item[E], values: Obj) -> Obj | None:
        """`values` has only what differs. Returns the object, if the server does."""
        raise NotImplementedError(f"{self.noun} has no request to update one")

    def delete(self, item: Item[E]) -> None:
        raise NotImplementedError(f"{self.noun} has no request to delete one")

    # Beside planning: export, and calls on one object.

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        """The object's entry, without defaults and secrets. A deletion reports it `with_name`."""
        return {
            key: value
            for key, value in self.observe(obj).items()
            if (
                with_name
                if key not in self.shapes or (key == "name" and self.key_is_name)
                else value != self.shapes[key].default and not has_trait(self.spec, key, SECRET)
            )
        }

    def export(self, globs: list[str] | None = None) -> Obj:
        """The entries, by key, of the objects whose names match, or of all."""
        return self.collection.as_entries(self.collection.matching(globs))

    @classmethod
    def locate(cls, service: S, name: str, arguments: Obj) -> tuple[str, Obj]:
        """For a call on one object: fill in the parents that its arguments leave to be looked up."""
        return name, arguments


class Part(Kind[S, Any]):
    """Some keys of another kind's entry that take requests of their own, such as a VLAN's DHCP.

    Its hooks get that kind's item, and `observe` gets `{}` while the object does not exist. Its change is
    always an update, which follows the object's own, and gives the key `(noun, path)`.
    """

    is_part = True
    spec = Entry
    place = ()
    key_is_name = False

    def listing(self) -> list[Obj]:
        return []
