"""What stands under the `wafv2` key."""

from collections.abc import Iterator

from saltinfra.core.plan import Obj, Path
from saltinfra.core.settings import Tree
from saltinfra.waf.associations import attached_twice, attachments
from saltinfra.waf.settings import AwsSettings
from saltinfra.waf.v2.entry import Scope, Warn, by_name, name_problems
from saltinfra.waf.v2.ip_sets import IpSet
from saltinfra.waf.v2.protected import scope_of
from saltinfra.waf.v2.regex_sets import RegexSet
from saltinfra.waf.v2.rule_groups import RuleGroup
from saltinfra.waf.v2.web_acls import WebAcl

COLLECTIONS = ("ip_sets", "regex_pattern_sets", "rule_groups", "web_acls")


class WafV2Settings(AwsSettings):
    scope: Scope = "REGIONAL"
    """With CLOUDFRONT, all calls go to us-east-1, whatever `region` says."""


class WafV2Tree(WafV2Settings, Tree):
    ip_sets: dict[str, IpSet] = {}
    regex_pattern_sets: dict[str, RegexSet] = {}
    rule_groups: dict[str, RuleGroup] = {}
    web_acls: dict[str, WebAcl] = {}

    @classmethod
    def prepare(cls, raw: Obj, warn: Warn) -> Obj:
        return super().prepare(raw | {key: by_name(key, raw[key]) for key in COLLECTIONS if key in raw}, warn)

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        cure = f"and this tree's `scope` is {self.scope}; a second scope takes a `profile`"
        for collection in COLLECTIONS:
            entries = getattr(self, collection)
            yield from name_problems(collection, entries)
            for name, entry in entries.items():
                if entry.scope not in (None, self.scope):
                    yield (collection, name, "scope"), f"is {entry.scope}, {cure}"
        yield from attached_twice(self.web_acls)
        for resource, name in attachments(self.web_acls):
            if scope_of(resource) != self.scope:
                path = ("web_acls", name, "associations", resource)
                yield path, f"takes a {scope_of(resource)} ACL, {cure}"
