"""Regex pattern sets. Most are declared inside a condition's filter, and go with their last user."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import AfterValidator, Field

from saltinfra.core.kind import Item
from saltinfra.core.plan import Events, Obj, Path, Resource, guarded
from saltinfra.core.spec import UNORDERED, VERBATIM, Entry
from saltinfra.core.words import some
from saltinfra.waf.classic.api import PATTERN_SET
from saltinfra.waf.classic.catalog import Member, one_line
from saltinfra.waf.classic.container import Container, Edit

if TYPE_CHECKING:
    from saltinfra.waf.classic.service import WafClassic

RegexStrings = Annotated[
    list[Annotated[str, Field(max_length=512), AfterValidator(one_line)]], UNORDERED, VERBATIM
]
MOST_REGEX_CHARACTERS = 70  # by the guide; the model allows 512


class PatternSet(Entry):
    regex_strings: RegexStrings = []


class Pattern(NamedTuple):
    text: str
    target: None = None

    def wire(self) -> str:
        return self.text

    def shown(self) -> str:
        return self.text


class PatternSets(Container[PatternSet]):
    """Sets of regular expressions, for conditions to match. Deleting one empties it first, and fails while
    anything uses it.
    """

    noun = "regex_pattern_set"
    example = "scanners: {regex_strings: [sqlmap, nikto]}"
    spec = PatternSet
    place = ("regex_pattern_sets",)
    apis = {"regex_pattern_set": PATTERN_SET}
    contents = "regex_strings"
    used_by = ("condition",)

    def __init__(self, service: WafClassic) -> None:
        super().__init__(service)
        self._is_declared = self.entries is not None
        self._paths: dict[str, Path] = {}
        declared, selected = dict(self._declared or {}), dict(self.entries or {})
        for name, condition, strings in service.declared.inline_patterns():
            is_selected = condition in service.tree.conditions
            if name not in declared or (is_selected and name not in selected):
                declared.setdefault(name, PatternSet(regex_strings=strings))
                self._paths[name] = self._within((*service.root, "conditions", condition), name)
                if is_selected:
                    selected[name] = declared[name]
        self._declared = declared
        self.entries = selected if selected or self._is_declared else None

    def path_of(self, name: str) -> Path:
        return self._paths.get(name) or super().path_of(name)

    @property
    def prunes(self) -> bool:
        return self._is_declared and super().prunes

    def member(self, obj: Obj, raw: str) -> Member:
        return Pattern(raw)

    def wanted(self, item: Item[PatternSet], held: list[Member]) -> list[Member]:
        return [Pattern(text) for text in item.spec.regex_strings] if item.spec.has("regex_strings") else held

    def check_edit(self, item: Item[PatternSet], edit: Edit) -> None:
        self.check_quota(item, "patterns in the set", len(edit.wanted), len(edit.held), PATTERN_SET.most)
        longest, before = (
            max((len(it.shown()) for it in side), default=0) for side in (edit.wanted, edit.held)
        )
        self.check_quota(item, "characters in one pattern", longest, before, MOST_REGEX_CHARACTERS)
        if item.live and item.path in self._paths.values():
            declared = {it.live["id"] for it in self.service.named("condition").paired if it.live}
            if others := [words for id, words in self.users(item).items() if id not in declared]:
                self.caution(
                    item.path, f"this also changes {some(others)}, which the pillar does not declare"
                )

    def plan(self) -> Events:
        inline = set(self._paths.values())
        yield from (e for e in super().plan() if not (isinstance(e, Resource) and e.path in inline))
        for id, condition in self._abandoned().items():
            item = self.item_for(id)
            if not (item in self.paired or self.goes(item)):
                removal = self.removal(item.obj)
                removal.path = self._within(condition, item.name)
                yield from guarded(removal.path, self._deletion_if_unused(removal))

    def plan_undeclared(self) -> Events:
        return super().plan_undeclared() if self._is_declared else iter(())

    def _abandoned(self) -> dict[str, Path]:
        """The sets that a condition stops using, each with that condition's path."""
        users = ((id, user) for id, users in self.service.leaving.items() for user in users.values())
        found = {id: user.path for id, user in users if user.obj["type"] == "regex"}
        # A run that was cut short may have deleted the condition, and left its set.
        for name, condition, _ in self.service.tree.inline_patterns(absent=True):
            if len(items := self.lookup(name)) == 1 and items[0].live:
                found.setdefault(items[0].obj["id"], (*self.service.root, "conditions", condition))
        return found

    def _deletion_if_unused(self, item: Item[PatternSet]) -> Events:
        is_wanted = {item.name, item.obj["id"]} & self.service.declared.pattern_names()
        if not is_wanted and self.users(item).keys() <= self.service.leaving[item.obj["id"]].keys():
            yield from self.deletion(item)

    @staticmethod
    def _within(condition: Path, name: str) -> Path:
        return (*condition, "regex_pattern", name)
