"""The order of a listener's L7 policies, and the moves that lead to it."""

from collections.abc import Mapping, Set
from typing import TypeVar

T = TypeVar("T")


def arranged(held: list[T], positions: Mapping[T, int]) -> list[T]:
    """Policies without a position keep their order, and fill the places that the others leave."""
    order = [policy for policy in held if policy not in positions]
    for policy in sorted(positions, key=positions.__getitem__):
        order.insert(min(positions[policy] - 1, len(order)), policy)
    return order


def moves(held: list[T], wanted: list[T], movable: Set[T], new: Set[T]) -> dict[T, T | None]:
    """Each policy to move, and the one to put it just after; None means first."""
    order, unplaced = list(held), set(movable)
    found = {}
    for previous, policy in zip([None, *wanted], wanted, strict=False):
        if policy not in unplaced:
            continue
        unplaced.remove(policy)
        before = (order[at] for at in reversed(range(order.index(policy))) if order[at] not in unplaced)
        if policy in new or next(before, None) != previous:
            order.remove(policy)
            order.insert(0 if previous is None else order.index(previous) + 1, policy)
            found[policy] = previous
    return found
