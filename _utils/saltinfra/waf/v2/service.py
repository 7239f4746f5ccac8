"""WAFv2's kinds, and the writer of each."""

from saltinfra.core.plan import Events
from saltinfra.core.planning.tree import with_collections
from saltinfra.core.planning.writer import steps_for_all
from saltinfra.waf.v2.ip_set_writer import IpSetWriter
from saltinfra.waf.v2.ip_sets import IpSets
from saltinfra.waf.v2.regex_sets import RegexSets
from saltinfra.waf.v2.rule_groups import RuleGroups
from saltinfra.waf.v2.session import WafV2Session
from saltinfra.waf.v2.tags import Tags
from saltinfra.waf.v2.tree import WafV2Settings, WafV2Tree
from saltinfra.waf.v2.web_acls import WebAcls
from saltinfra.waf.v2.writers import RuleListWriter, TagWriter


class WafV2(WafV2Session):
    kinds = (IpSets, RegexSets, RuleGroups, WebAcls)
    writers = {IpSets: IpSetWriter, RuleGroups: RuleListWriter, WebAcls: RuleListWriter, Tags: TagWriter}
    settings_spec = WafV2Settings
    tree_spec = with_collections(WafV2Tree, kinds)
    call_settings = ("wait_timeout",)

    def plan(self) -> Events:
        return steps_for_all(self)
