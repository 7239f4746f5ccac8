"""What stands under the `waf_classic` key."""

from collections.abc import Iterator

from saltinfra.core.plan import Path
from saltinfra.core.settings import Tree
from saltinfra.core.values import Seconds
from saltinfra.waf.associations import attached_twice
from saltinfra.waf.classic.acls import WebAcl
from saltinfra.waf.classic.conditions import Condition
from saltinfra.waf.classic.filters import RegexPattern
from saltinfra.waf.classic.groups import RuleGroup
from saltinfra.waf.classic.patterns import PatternSet
from saltinfra.waf.classic.rules import Rule
from saltinfra.waf.settings import AwsSettings


class ClassicSettings(AwsSettings):
    regional: bool = False
    """Use the API of `region`, for load balancers and API Gateway, and not the global one for CloudFront."""
    wait: bool = True
    """Wait until every change token is INSYNC. When false, return the tokens at once."""
    wait_timeout: Seconds = 1200
    """Seconds to wait for changes to spread."""


class ClassicTree(ClassicSettings, Tree):
    regex_pattern_sets: dict[str, PatternSet] = {}
    """Sets that are kept even when no condition uses them."""
    conditions: dict[str, Condition] = {}
    rules: dict[str, Rule] = {}
    rule_groups: dict[str, RuleGroup] = {}
    web_acls: dict[str, WebAcl] = {}

    def inline_patterns(self, absent: bool = False) -> Iterator[tuple[str, str, list[str]]]:
        """The pattern sets that filters declare: the set's name, the condition's, and the patterns."""
        for condition, pattern in self._patterns(absent):
            if pattern.regex_strings is not None:
                yield pattern.name, condition, pattern.regex_strings

    def pattern_names(self) -> set[str]:
        return {pattern.name for _, pattern in self._patterns(absent=False)}

    def _patterns(self, absent: bool) -> Iterator[tuple[str, RegexPattern]]:
        for name, condition in self.conditions.items():
            if condition.absent == absent:
                yield from ((name, each.regex_pattern) for each in condition.filters if each.regex_pattern)

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        sets = {
            name: ("regex_pattern_sets", set(it.regex_strings))
            for name, it in self.regex_pattern_sets.items()
        }
        for name, condition, strings in self.inline_patterns():
            where, first = sets.setdefault(name, (f"the condition `{condition}`", set(strings)))
            if first != set(strings):
                yield ("conditions", condition), f"the pattern set `{name}` has other patterns in {where}"
        yield from attached_twice(self.web_acls)
        for name, acl in self.web_acls.items():
            if acl.associations and not self.regional:
                yield ("web_acls", name, "associations"), "only a regional ACL has them; set `regional: true`"
