"""`update_rule` and `update_group_rule` beside the caller's pillar."""

import pytest

from tests.fixtures.wafv2 import rule, site, warnings

UNDOES = "the next highstate undoes `action`; make the same change to the rule in the pillar"
UNKNOWN = "it is not known whether a highstate undoes this"


@pytest.mark.parametrize(
    ("pillar", "words"),
    [
        (site(rules={"a": rule(1)}), UNDOES),
        (site(rules=[{"Name": "a"} | rule(1)]) | {"ip_sets": {"s": {"typo": 1}}}, UNDOES),
        (site(rules={"a": {"existing": True, "action": "block"}}), UNDOES),
        (site(rules={"a": {"absent": True}}), "deletes the rule; take `absent: true` out"),
        (site(rules={}, prune=True), "deletes the rule, by `prune`"),
        (site(absent=True), "deletes the web ACL; take"),
        ({"web_acls": {}, "prune": ["web_acls"]}, "deletes the web ACL, by `prune`"),
        (site(rules={"a": rule("first")}), UNKNOWN),
        ({"web_acls": [{"default_action": "allow"}]}, UNKNOWN),
        (site(description="*" * 10), UNKNOWN),
        (site(rules={"a": rule(7, action={"Count": {}})}), None),
        (site(rules={"a": {"existing": True, "priority": 1}}), None),
        (site(rules={}), None),
        ({"web_acls": {"other": {"typo": 1}}}, None),
        ({"ip_sets": {}, "prune": ["ip_sets"]}, None),
        ({}, None),
    ],
)
def test_the_change_is_made_and_warns_if_the_pillar_undoes_it(strict_waf, pillar, words):
    strict_waf.apply(site(rules={"a": rule(1)}))
    strict_waf.salt.pillar = {"wafv2": pillar}
    preview = strict_waf.call("update_rule", "a", web_acl="site", action="count", test=True)
    assert strict_waf.written == []
    report = strict_waf.call("update_rule", "a", web_acl="site", action="count")
    assert (report["result"], strict_waf.written) == (True, ["UpdateWebACL"])
    assert strict_waf.rules("site")["a"]["Action"] == {"Count": {}}
    assert report["warnings"] == preview["warnings"]
    assert words in warnings(report) if words else report["warnings"] == []


def test_a_group_rule_warns_of_a_key_that_its_entry_leaves_out(strict_waf):
    tree = {"rule_groups": {"g": {"capacity": 9, "rules": {"a": rule(1)}}}}
    strict_waf.apply(tree)
    strict_waf.salt.pillar = {"wafv2": tree}
    for group in ("g", strict_waf.held("RuleGroup", "g")["Id"]):
        report = strict_waf.call("update_group_rule", "a", rule_group=group, rule_labels=[{"name": "seen"}])
        assert "wafv2:rule_groups:g:rules:a: the next highstate undoes `rule_labels`;" in warnings(report)
    strict_waf.converge(tree)
    assert "RuleLabels" not in strict_waf.rules("g", "RuleGroup")["a"]
