"""What the planner and a kind talk about: an entry with its object, and how the two differ."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Note, Obj, Path, dotted
from saltinfra.core.spec import Entry

E = TypeVar("E", bound=Entry)


@dataclass(eq=False, repr=False)
class Item(Generic[E]):
    """One entry of the pillar and its object on the server. Either may be missing."""

    name: str
    path: Path  # also the key that the item's steps give
    spec: E  # the part of the entry that `only` selects
    declared: E  # the whole entry
    live: Obj | None = None  # filled in when the object is created, for later steps to use
    selected: bool = True  # false if `only` leaves the entry out, or the pillar has none
    error: InfraError | None = None  # why its object could not be found or read
    predecessor: Item[E] | None = None  # with `replace`: the old object, which is deleted first
    successor: Item[E] | None = None  # for an object that is deleted: the entry that takes its place
    children: dict[type, Any] = field(default_factory=dict)  # the kinds below it, as far as they were used

    @property
    def obj(self) -> Obj:
        """`live`, for code that runs once the object exists."""
        if self.live is None:
            raise InfraError(f"{dotted(self.path)} does not exist", Failure.MISSING)
        return self.live

    @property
    def is_replaced(self) -> bool:
        """Whether this is the deletion of an object that `replace: true` then creates anew."""
        return self.successor is not None and self.successor.predecessor is self

    def warning(self, comment: str) -> Note:
        return Note("warnings", self.path, comment)

    def drift(self, comment: str, old: Obj | None = None, new: Obj | None = None) -> Note:
        """It differs from the pillar, and is left alone."""
        return Note("drift", self.path, comment, old, new)


@dataclass(frozen=True)
class Difference:
    """What it takes to bring one object in line with its entry. Fields are in the pillar's words."""

    action: Literal["create", "update", "delete", "keep"]
    old: Obj = field(default_factory=dict)  # what the server holds of those fields; to delete, of all
    new: Obj = field(default_factory=dict)  # the fields to write, with each secret as a `Secret`
    values: Obj = field(default_factory=dict, repr=False)  # the same with plain secrets, for the request


class LeftAlone(Exception):
    """Raised by a kind's `check` to drop a change without an error. The notes, if any, say why."""

    def __init__(self, *notes: Note) -> None:
        super().__init__()
        self.notes = notes


def released(noun: str, id: object) -> Hashable:
    """The key that deleting an object needs. Every step that stops using the object gives it."""
    return "released", noun, str(id)
