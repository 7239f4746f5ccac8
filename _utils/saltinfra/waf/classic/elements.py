"""Every Classic object holds one list: of filters, patterns, predicates or activated rules."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from saltinfra.core.planning.item import Difference, Item


class Element(Protocol):
    """One element of such a list. Two that mean the same are equal."""

    @property
    def target(self) -> Item[Any] | None:
        """The object that it refers to."""

    def for_aws(self) -> Any: ...

    def for_pillar(self) -> Any: ...


class ListDifference(NamedTuple):
    held: list[Any]
    wanted: list[Any]

    @classmethod
    def of(cls, change: Difference) -> "ListDifference":
        """From the planner's comparison of `Contents`. Both lists are empty if nothing differs."""
        return cls(change.old.get("contents", []), change.values.get("contents", []))

    @property
    def added(self) -> list[Any]:
        return _without(self.wanted, self.held)

    @property
    def removed(self) -> list[Any]:
        return _without(self.held, self.wanted)


def ids_in(elements_in_aws: Iterable[Any]) -> set[str]:
    """The ids of the objects that these elements refer to."""
    keys = ("RuleId", "DataId", "RegexPatternSetId")
    return {raw[key] for raw in elements_in_aws if isinstance(raw, dict) for key in keys if key in raw}


def _without(elements: list[Element], others: list[Element]) -> list[Element]:
    excluded = set(others)
    return [element for element in elements if element not in excluded]
