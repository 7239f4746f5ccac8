"""What a preview says of rules that AWS would refuse, and of quotas."""

import pytest

from tests.fixtures.wafv2 import from_set, on, refusal, rule, site, warnings

SITE = "wafv2:web_acls:site"
BAD_INPUTS = "AWSManagedRulesKnownBadInputsRuleSet"


def managed(priority, name, **keys):
    statement = {"managed_rule_group_statement": {"vendor_name": "AWS", "name": name} | keys}
    return {"priority": priority, "statement": statement}


@pytest.mark.parametrize("keys", [{}, {"scope_down_statement": from_set("new")}])
def test_a_managed_group_that_aws_lacks_fails_and_names_its_rule(strict_waf, keys):
    rules = {"fine": rule(1), "inputs": managed(2, f"AWS-{BAD_INPUTS}", **keys)}
    tree = {"ip_sets": {"new": {}}} | site(rules=rules)
    for report in (strict_waf.plan(tree), strict_waf.apply(tree)):
        message = strict_waf.errors(report)[SITE]
        assert "AWS refuses the rule `inputs`" in message
        assert f"did you mean `{BAD_INPUTS}`?" in message
    assert strict_waf.names("WebACL") == []


@pytest.mark.parametrize("capacity", [{}, {"capacity": 10}])
def test_a_reference_to_nothing_names_its_rule_in_a_group(strict_waf, capacity):
    gone = {"ip_set_reference_statement": {"arn": "arn:aws:wafv2:us-east-1:111122223333:regional/ipset/s/1"}}
    tree = {"rule_groups": {"g": {"rules": {"a": rule(1), "b": rule(2, gone)}} | capacity}}
    assert "AWS refuses the rule `b`" in strict_waf.refused(tree)["wafv2:rule_groups:g"]


def test_an_override_may_name_a_rule_that_this_run_adds_to_its_group(strict_waf):
    strict_waf.apply({"rule_groups": {"g": {"capacity": 10}}})
    reference = {"name": "g", "rule_action_overrides": [{"name": "new", "action_to_use": "count"}]}
    using = site(rules={"r": {"priority": 1, "statement": {"rule_group_reference_statement": reference}}})
    assert "AWS refuses the rule `r`" in strict_waf.refused(using)[SITE]
    strict_waf.converge({"rule_groups": {"g": {"rules": {"new": rule(1)}}}} | using)


def test_a_role_that_may_not_price_rules_still_writes_them(strict_waf):
    strict_waf.tap.inject(refusal("AccessDeniedException"), on("CheckCapacity"), times=float("inf"))
    strict_waf.converge(site(rules={"a": rule(1)}))
    assert list(strict_waf.rules("site")) == ["a"]


@pytest.mark.parametrize(
    ("quota", "tree", "words"),
    [
        (
            "patterns",
            {"regex_pattern_sets": {"p": {"patterns": list("abcdefghijk")}}},
            "11 patterns in the set",
        ),
        (
            "regex_pattern_sets",
            {"regex_pattern_sets": {f"p{n}": {} for n in range(11)}},
            "11 regex pattern sets",
        ),
        ("token_domains", site(token_domains=[f"{n}.example" for n in range(11)]), "11 token domains"),
    ],
)
def test_a_quota_that_aws_can_raise_only_warns(strict_waf, quota, tree, words):
    assert warnings(strict_waf.plan(tree)).count(f"makes {words}, and AWS's default quota is 10") == 1
    assert "WAFLimitsExceededException" in str(strict_waf.apply(tree)["errors"])
    setattr(strict_waf.sim.quotas, quota, 20)
    strict_waf.converge(tree)
    assert strict_waf.unchanged(tree)["warnings"] == []
