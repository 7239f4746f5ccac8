"""The order in which a listener's policies change, so that each request is routed the old way or the new.

First the new policies come into force, beginning with the one that is tried first. Then targets and the
default pool switch. Then the old policies go, beginning with the one that is tried last. So whichever
policy a request meets first is its first match among all the old ones, or among all the new ones.

A policy that changes in several ways has to be there in both forms meanwhile. A stand-in holds the old one.
"""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product
from typing import NamedTuple

# HAProxy tries every REJECT first and every pool last, whatever their positions.
HAPROXY_RANKS = {"REJECT": 0, "REDIRECT_TO_URL": 1, "REDIRECT_PREFIX": 1, "REDIRECT_TO_POOL": 2}
LITERAL = re.compile(r"[\w./-]+")  # a value in which HAProxy reads nothing as a quote or a comment


class Rule(NamedTuple):
    type: str
    compare_type: str
    key: str | None
    value: str
    invert: bool


class Form(NamedTuple):
    """A policy that is in force: it is enabled, and has these enabled rules."""

    rules: frozenset[Rule]
    action: str
    rank: int  # policies are tried by rank, and then by position
    position: int


class Role(Enum):
    ARRIVES = auto()  # it comes into force, or matches more
    SWITCHES = auto()  # it sends the same requests elsewhere
    LEAVES = auto()  # it goes out of force, or matches less
    HANDS_OVER = auto()  # it arrives in its new form, and its stand-in leaves
    ALONE = auto()  # nothing else changes for its requests: it gains rules, is updated, and loses rules


@dataclass(frozen=True)
class Passage:
    """One policy before and after the run. A form is None while the policy is not in force."""

    key: Hashable
    old: Form | None
    new: Form | None
    is_retargeted: bool = False
    is_moved: bool = False
    is_rewritten: bool = False  # a rule's content is updated in place, and that is not the only write

    @property
    def forms(self) -> list[Form]:
        return [form for form in (self.old, self.new) if form]


def roles(passages: Sequence[Passage], default_switches: bool) -> dict[Hashable, Role]:
    """The role of each policy whose change can affect a request."""
    changing = {it: role for it in passages if (role := _role(it, passages))}

    def is_alone(passage: Passage) -> bool:
        others = [form for other in changing if other is not passage for form in other.forms]
        meets_others = any(may_overlap(own.rules, it.rules) for own, it in product(passage.forms, others))
        return not (default_switches or meets_others or passage.is_rewritten)

    return {
        it.key: Role.ALONE if role is Role.HANDS_OVER and is_alone(it) else role
        for it, role in changing.items()
    }


def _role(passage: Passage, everyone: Sequence[Passage]) -> Role | None:
    old, new = passage.old, passage.new
    if old is None:
        return Role.ARRIVES if new else None
    if passage.is_rewritten:
        return Role.HANDS_OVER
    # Others wait for a move in order to find their own place, so a move cannot wait for its turn.
    if new is None:
        return Role.HANDS_OVER if passage.is_moved else Role.LEAVES
    if passage.is_retargeted:
        is_in_place = (old.rules, old.rank) == (new.rules, new.rank) and not passage.is_moved
        return Role.SWITCHES if is_in_place else Role.HANDS_OVER
    if passage.is_moved and _has_rivals(passage, everyone):
        return Role.HANDS_OVER
    if old.rules == new.rules:
        return None
    return (
        Role.ARRIVES if new.rules < old.rules else Role.LEAVES if new.rules > old.rules else Role.HANDS_OVER
    )


def _has_rivals(passage: Passage, everyone: Sequence[Passage]) -> bool:
    """Whether the policy's position can decide where a request goes."""
    others = [form for other in everyone if other is not passage for form in other.forms]
    return any(
        own.rank == it.rank and {own.action, it.action} != {"REJECT"} and may_overlap(own.rules, it.rules)
        for own, it in product(passage.forms, others)
    )


def arrivals(passages: Sequence[Passage], role_of: dict[Hashable, Role]) -> list[Hashable]:
    turns = (Role.ARRIVES, Role.HANDS_OVER)
    return _as_tried({it.key: it.new for it in passages if it.new and role_of.get(it.key) in turns})


def departures(passages: Sequence[Passage], role_of: dict[Hashable, Role]) -> list[Hashable]:
    turns = (Role.LEAVES, Role.HANDS_OVER)
    return _as_tried({it.key: it.old for it in passages if it.old and role_of.get(it.key) in turns})[::-1]


def _as_tried(forms: dict[Hashable, Form]) -> list[Hashable]:
    return sorted(forms, key=lambda key: (forms[key].rank, forms[key].position))


def may_overlap(first: frozenset[Rule], second: frozenset[Rule]) -> bool:
    """False only where it is plain that no request matches both sets of rules."""
    return not any(_exclude_each_other(*pair) for pair in product(first, second))


def _exclude_each_other(one: Rule, other: Rule) -> bool:
    if one.invert or other.invert:
        return one == other._replace(invert=not other.invert)
    if one.type != other.type or not all(LITERAL.fullmatch(rule.value) for rule in (one, other)):
        return False
    comparisons = {one.compare_type, other.compare_type}
    if one.type == "HOST_NAME" and comparisons == {"EQUAL_TO"}:
        return one.value.lower() != other.value.lower()
    if one.type == "PATH" and comparisons <= {"EQUAL_TO", "STARTS_WITH"}:
        return not (_takes(one, other.value) or _takes(other, one.value))
    return False


def _takes(rule: Rule, path: str) -> bool:
    return path.startswith(rule.value) if rule.compare_type == "STARTS_WITH" else path == rule.value
