"""Regex pattern sets."""

from collections.abc import Iterator
from typing import Annotated

from saltinfra.core.plan import Note, Obj, Path
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.spec import VERBATIM, Problems, Wire
from saltinfra.core.values import SetOf
from saltinfra.waf.quotas import over_quota
from saltinfra.waf.v2.model import shape_named
from saltinfra.waf.v2.schema import WafEntry, Warn, with_members
from saltinfra.waf.v2.to_aws import to_aws
from saltinfra.waf.v2.wafv2_kind import WafV2Kind

MEMBER = "RegularExpressionList"
MOST_PATTERNS = 10


@with_members("CreateRegexPatternSetRequest", read_as="RegexPatternSet")
class RegexSet(WafEntry):
    aliases = {"regular_expression_list": "patterns"}

    patterns: Annotated[SetOf[str], VERBATIM, Wire(MEMBER)] = []
    """Regular expressions, any of which may match."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Warn) -> Obj:
        patterns = raw.get("patterns")
        if isinstance(patterns, list) and any(isinstance(pattern, dict) for pattern in patterns):
            raw = raw | {"patterns": [it.get("RegexString") for it in to_aws(shape_named(MEMBER), patterns)]}
        return super().prepare(raw, warn)

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        try:
            to_aws(shape_named(MEMBER), self.patterns)
        except Problems as problems:
            yield from ((("patterns", path[0]), why) for path, why in problems.found)


class RegexSets(WafV2Kind[RegexSet]):
    """Sets of regular expressions, for rules to match."""

    noun = "regex_pattern_set"
    example = "scanners: {patterns: [sqlmap, nikto]}"
    spec = RegexSet
    place = ("regex_pattern_sets",)
    structure = "RegexPatternSet"
    quota = 10

    def members(self, item: Item[RegexSet]) -> Obj:
        members = super().members(item)
        if item.live and not item.spec.has("patterns"):
            return members
        return members | {MEMBER: [{"RegexString": pattern} for pattern in item.spec.patterns]}

    def observe(self, obj: Obj) -> Obj:
        return super().observe(obj) | {"patterns": sorted(it["RegexString"] for it in obj.get(MEMBER, ()))}

    def notes(self, item: Item[RegexSet], change: Difference) -> Iterator[Note]:
        yield from super().notes(item, change)
        count, held = len(change.values.get("patterns", ())), len((item.live or {}).get(MEMBER, ()))
        yield from over_quota(item, "patterns in the set", count, MOST_PATTERNS, held)
