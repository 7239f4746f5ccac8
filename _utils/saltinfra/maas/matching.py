"""Gives each label with a `match` its own disks or NICs. It knows neither: callers say what fits how well."""

import math
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

from pydantic import BeforeValidator

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.reading import canonical
from saltinfra.core.spec import Spec

MAX_COUNT = 1024
NOT_ABSENT = "cannot stand beside `absent: true`, since each run would pick another device to remove"
_TIER = 2**40  # more than any one part of a cost adds up to

D = TypeVar("D")


def number_or_all(value: Any) -> int | str:
    text = canonical(value)
    if text != "all" and not (text.isdecimal() and len(text) < 9 and 1 <= int(text) <= MAX_COUNT):
        raise ValueError(f"should be `all`, or a number from 1 to {MAX_COUNT}")
    return text if text == "all" else int(text)


class Match(Spec):
    count: Annotated[int | Literal["all"], BeforeValidator(number_or_all)] = 1
    """How many devices the label stands for. `all` is every one that no other label takes, at least one."""

    @property
    def fewest(self) -> int:
        return 1 if self.count == "all" else self.count

    def keys_for(self, label: str, found: int) -> list[str]:
        """The keys of the ordinary entries that the label becomes."""
        return [label] if self.count == 1 else [f"{label}#{number}" for number in range(1, found + 1)]


class Fit(NamedTuple):
    """How a device suits a label whose `match` it meets. Each field outweighs all that follow it."""

    is_unusable: bool = False  # the label's layout could not be built on it
    marks: int = 0  # what it has that can only be the label's, such as a mount point or a place in a bond
    losses: int = 0  # what it has that the label's layout would destroy
    likenesses: int = 0  # what else it has that the label declares, such as a partition's size

    @property
    def cost(self) -> int:
        return ((self.is_unusable * _TIER - self.marks) * _TIER + self.losses) * _TIER - self.likenesses


def has_text(value: str | None, pattern: str | None) -> bool:
    """Whether the glob occurs anywhere in `value`, in any letter case."""
    return not pattern or fnmatchcase((value or "").lower(), f"*{pattern.strip().lower()}*")


def assign(
    matches: Mapping[str, Match],
    devices: Sequence[D],
    fit: Callable[[str, D], Fit | None],
    noun: str,
    describe: Callable[[D], str],
) -> dict[str, list[D]]:
    """Distinct devices for each label, at the least total cost. `fit` is None for one that does not match.

    Among equal choices the earlier of `devices` are taken, so their order must not depend on their names.
    """
    labels = sorted(matches)
    costs = {
        label: {at: found.cost for at, it in enumerate(devices) if (found := fit(label, it)) is not None}
        for label in labels
    }
    # A device that no label needs goes to the label with `count: all` that it suits best.
    heirs = {
        at: min(takers)
        for at in range(len(devices))
        if (
            takers := [(costs[it][at], it) for it in labels if matches[it].count == "all" and at in costs[it]]
        )
    }

    def row(rank: int, label: str) -> dict[int, int]:
        """What each device costs beyond leaving it to `all`. Then it counts to leave it, then its place."""
        return {
            at: ((cost - heirs.get(at, (0, ""))[0]) * _TIER + (at in heirs)) * _TIER
            + at * (len(labels) - rank)
            for at, cost in costs[label].items()
        }

    rows = {label: row(rank, label) for rank, label in enumerate(labels)}
    slots = [label for label in labels for _ in range(min(matches[label].fewest, len(devices) + 1))]
    holders, stuck = _cheapest([rows[label] for label in slots])
    if stuck:
        short = sorted({slots[slot] for slot in stuck})
        free = len({at for label in short for at in costs[label]})
        raise InfraError(
            f"too few {noun}s for {some((f'`{label}`' for label in short), 24)}:"
            f" {sum(matches[label].fewest for label in short)} needed, {free} matching and free;"
            f" MAAS sees {some(map(describe, devices), 48) or 'none'}"
        )
    owners = {at: label for at, (_, label) in heirs.items()} | {at: slots[it] for at, it in holders.items()}
    return {label: [it for at, it in enumerate(devices) if owners.get(at) == label] for label in matches}


def _cheapest(rows: Sequence[Mapping[int, int]]) -> tuple[dict[int, int], list[int]]:
    """The Hungarian method. Each row has the costs of the columns that it may take.

    Returns the row of each column that is taken and, if not all rows get one, those that compete for too few.
    """
    holders: dict[int, int] = {}
    row_price = [0] * len(rows)
    column_price = dict.fromkeys((column for row in rows for column in row), 0)
    for new in range(len(rows)):
        # Search for the cheapest chain of exchanges that ends at a free column. -1 stands for its start.
        holders[-1], column = new, -1
        reached: dict[int, None] = {}
        slack: dict[int, int] = {}
        previous: dict[int, int] = {}
        while column in holders:
            reached[column], row = None, holders[column]
            for other, cost in rows[row].items():
                reduced = cost - row_price[row] - column_price[other]
                if other not in reached and reduced < slack.get(other, math.inf):
                    slack[other], previous[other] = reduced, column
            if not slack:
                return {}, [holders[each] for each in reached]
            step, column = min((value, other) for other, value in slack.items())
            for each in reached:
                row_price[holders[each]] += step
                column_price[each] = column_price.get(each, 0) - step
            slack = {other: value - step for other, value in slack.items() if other != column}
        while column != -1:
            holders[column] = holders[previous[column]]
            column = previous[column]
        del holders[-1]
    return holders, []
