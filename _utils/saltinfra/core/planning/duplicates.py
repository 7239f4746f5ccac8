"""Some servers let two runs create the same object at once. Each run then keeps the oldest."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

from saltinfra.core.plan import Obj

REMOVED_OWN = "another run created it first, so this run removed its own"

T = TypeVar("T")


def later_copies(
    ours: Mapping[T, tuple[Hashable, object]],
    oldest_first: Iterable[Obj],
    identity: Callable[[Obj], Hashable],
    id_field: str = "id",
) -> Iterator[tuple[T, Obj]]:
    """Each of `ours` that has an older copy, with that copy. `ours` gives the identity and id of each."""
    oldest: dict[Hashable, Obj] = {}
    for obj in oldest_first:
        oldest.setdefault(identity(obj), obj)
    for created, (what, id) in ours.items():
        if what in oldest and oldest[what][id_field] != id:
            yield created, oldest[what]
