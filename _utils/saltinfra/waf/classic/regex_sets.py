"""Regex pattern sets. Most are declared inside a filter, and are deleted once no condition uses them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Note, Path
from saltinfra.core.planning.collection import Collection
from saltinfra.core.planning.item import Item
from saltinfra.core.spec import Entry
from saltinfra.waf.classic.api import PATTERN_SET
from saltinfra.waf.classic.classic_kind import ClassicKind
from saltinfra.waf.classic.elements import ListDifference
from saltinfra.waf.classic.filters import inline_sets, regex_patterns
from saltinfra.waf.classic.session import ClassicSession
from saltinfra.waf.classic.values import RegexStrings
from saltinfra.waf.quotas import over_quota

MOST_REGEX_CHARACTERS = 70  # by the guide; the model allows 512


class PatternSet(Entry):
    regex_strings: RegexStrings = []
    """Regular expressions, any of which may match. The list is replaced whole."""


class Pattern(NamedTuple):
    text: str
    target: None = None

    def for_aws(self) -> str:
        return self.text

    def for_pillar(self) -> str:
        return self.text


class PatternSets(ClassicKind[PatternSet]):
    """Sets of regular expressions, for conditions to match. Unlike those that a filter declares, they are
    kept when no condition uses them. Deleting one empties it first, and fails while anything uses it.
    """

    noun = "regex_pattern_set"
    example = "scanners: {regex_strings: [sqlmap, nikto]}"
    spec = PatternSet
    place = ("regex_pattern_sets",)
    apis = {"regex_pattern_set": PATTERN_SET}
    contents = "regex_strings"
    used_by = ("condition",)

    def __init__(self, service: ClassicSession) -> None:
        """A set that a filter declares becomes an entry, which is reported within that filter's condition."""
        super().__init__(service)
        sets, selected = self.collection, dict(self.collection.entries or {})
        for name, condition, strings in inline_sets(self._conditions.declared):
            is_selected = condition in (self._conditions.entries or {})
            if name not in sets.declared or (is_selected and name not in selected):
                sets.declared.setdefault(name, PatternSet(regex_strings=strings))
                sets.declared_within[name] = _within(self._conditions.path_of(condition), name)
                if is_selected:
                    selected[name] = sets.declared[name]
        sets.entries = selected or sets.entries

    def element(self, raw: str) -> Pattern:
        return Pattern(raw)

    def wanted(self, item: Item[PatternSet], held: list[Pattern]) -> list[Pattern]:
        return [Pattern(text) for text in item.spec.regex_strings] if item.spec.has("regex_strings") else held

    def check_list(self, item: Item[PatternSet], change: ListDifference) -> None:
        """AWS raises a set's limits on request, so `list_notes` only warns of them."""

    def list_notes(self, item: Item[PatternSet], change: ListDifference) -> Iterator[Note]:
        held, wanted = change
        yield from over_quota(item, "patterns in the set", len(wanted), PATTERN_SET.most, len(held))
        before, longest = (max((len(pattern.text) for pattern in side), default=0) for side in (held, wanted))
        yield from over_quota(item, "characters in one pattern", longest, MOST_REGEX_CHARACTERS, before)
        if (held or wanted) and item.live and item.name in self.collection.declared_within:
            declared = {condition.live["id"] for condition in self._conditions.paired if condition.live}
            if others := [name for id, name in self.referrers(item.live).items() if id not in declared]:
                yield item.warning(f"this also changes {some(others)}, which the pillar does not declare")

    def delete_abandoned(self) -> None:
        """Have the planner delete the undeclared sets that no condition uses once this run is done.

        It must be called after the conditions are planned.
        """
        sets = self.collection
        in_the_pillar = {pattern.name for _, pattern in regex_patterns(self._conditions.declared)}
        for id, condition in self._dropped().items():
            item = self.references.with_id(id)
            if sets.entry_for(item.obj) or sets.goes(item) or {item.obj["name"], id} & in_the_pillar:
                continue
            removal = sets.removal(item.obj)
            removal.path = _within(condition, item.name)
            try:
                if self.referrers(item.obj).keys() - self.service.dropped_by[id].keys():
                    continue
                sets.load(removal)
            except InfraError as error:
                removal.error = error
            sets.superseded.append(removal)
            sets.entries = sets.entries or {}  # the planner skips a collection that has None

    @property
    def _conditions(self) -> Collection[Any]:
        return self.service.kind_called("condition").collection

    def _dropped(self) -> dict[str, Path]:
        """The ids of the sets that a condition stops using, each with that condition's path."""
        found = {
            id: referrer.path
            for id, referrers in self.service.dropped_by.items()
            for referrer in referrers.values()
            if referrer.obj["type"] == "regex"
        }
        # A run that was cut short may have deleted the condition, and left its set.
        for name, condition, _ in inline_sets(self._conditions.entries or {}, absent=True):
            if len(items := self.references.candidates(name)) == 1 and items[0].live:
                found.setdefault(items[0].obj["id"], self._conditions.path_of(condition))
        return found


def _within(condition: Path, name: str) -> Path:
    return (*condition, "regex_pattern", name)
