"""What a preview says of overrides, and of managed groups that AWS does not offer."""

from math import inf

import pytest

from tests.fixtures.wafv2 import on, refusal, rule, site, warnings

SITE = "wafv2:web_acls:site"
COMMON = "AWSManagedRulesCommonRuleSet"


def counted(*names):
    return {"rule_action_overrides": [{"name": name, "action_to_use": "count"} for name in names]}


def excluded(*names):
    return {"excluded_rules": [{"name": name} for name in names]}


def managed(priority=1, **keys):
    group = {"vendor_name": "AWS", "name": COMMON} | keys
    return {"priority": priority, "statement": {"managed_rule_group_statement": group}}


def using(priority=1, **keys):
    statement = {"rule_group_reference_statement": {"name": "g"} | keys}
    return site(rules={"r": {"priority": priority, "statement": statement}})


def group(**rules):
    return {"rule_groups": {"g": {"capacity": 9, "rules": rules}}}


def look_ups(waf):
    return [request.action for request in waf.tap.requests if "Managed" in request.action]


@pytest.mark.parametrize("override", [counted, excluded])
def test_an_override_that_aws_ignores_warns_and_is_applied(strict_waf, override):
    rules = {"r": managed(**override("SizeRestrictions_Body", "NoUserAgent_HEADER"))}
    tree = site(rules=rules | {"fine": managed(2, **override("SizeRestrictions_BODY"))})
    assert warnings(strict_waf.plan(tree)) == (
        f"{SITE}:rules:r: AWS will ignore an override: `{COMMON}` has no rule `SizeRestrictions_Body`;"
        " did you mean `SizeRestrictions_BODY`?"
    )
    assert look_ups(strict_waf) == ["DescribeManagedRuleGroup"]
    strict_waf.converge(tree)
    assert "SizeRestrictions_Body" in str(strict_waf.rules("site")["r"])
    assert (strict_waf.unchanged(tree)["warnings"], look_ups(strict_waf)) == ([], [])
    assert (strict_waf.converge(site(rules={"other": rule(3)}))["warnings"], look_ups(strict_waf)) == ([], [])


def test_an_override_is_checked_against_its_version(strict_waf):
    strict_waf.sim.v2.managed_groups["AWS", COMMON].versions["Version_1.1"].append("New")
    rules = {"a": managed(1, version="Version_1.1", **counted("New")), "b": managed(2, **counted("New"))}
    assert [it["path"] for it in strict_waf.plan(site(rules=rules))["warnings"]] == [f"{SITE}:rules:b"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"vendor_name": "Amazon"}, "no managed groups from `Amazon`; did you mean `AWS`?"),
        ({"vendor_name": "Seller", "name": "Bots"}, "a seller takes a subscription"),
        ({"name": "AWSManagedRulesCommonRules"}, f"did you mean `{COMMON}`?"),
        ({"version": "1.1"}, "did you mean `Version_1.1`?"),
        ({"version": "Version_1.0"}, "offers no version `Version_1.0`, only Version_1.1"),
        ({"name": "AWSManagedRulesAnonymousIpList", "version": "Version_1.1"}, "leave `version` out"),
    ],
)
def test_what_aws_does_not_offer_fails_or_else_warns(strict_waf, keys, words):
    strict_waf.sim.v2.managed_groups["AWS", COMMON].expired.add("Version_1.0")
    tree = site(rules={"r": managed(**keys)})
    assert words in strict_waf.refused(tree)[SITE]
    strict_waf.tap.inject(refusal("AccessDeniedException"), on("CheckCapacity"), times=inf)
    preview = strict_waf.plan(tree)
    assert preview["result"] and words in warnings(preview)


@pytest.mark.parametrize(
    "code", ["AccessDeniedException", "WAFInternalErrorException", "ThrottlingException"]
)
def test_a_look_up_that_fails_only_warns(strict_waf, simulated_clock, code):
    strict_waf.tap.inject(refusal(code), on("DescribeManagedRuleGroup"), times=inf)
    rules = {f"r{n}": managed(n, **counted("Any")) for n in range(2)}
    report = strict_waf.apply(site(rules=rules), wait_timeout=5)
    assert warnings(report).count(f"was not checked against the managed group `{COMMON}`") == 2
    assert (report["result"], list(strict_waf.rules("site"))) == (True, ["r0", "r1"])


def test_a_right_override_applies_on_either_server(waf):
    waf.converge(site(rules={"r": managed(**counted("SizeRestrictions_BODY"))}))
    assert look_ups(waf) == ["DescribeManagedRuleGroup"]
    assert "SizeRestrictions_BODY" in str(waf.rules("site"))


def test_an_override_must_name_a_rule_that_our_group_has_after_the_run(strict_waf):
    typo = using(**counted("Polar"))
    preview = strict_waf.plan(group(polar=rule(1)) | typo)
    assert "has no rule `Polar`; did you mean `polar`?" in strict_waf.errors(preview)[SITE]
    strict_waf.apply(group(polar=rule(1)))
    assert "did you mean `polar`?" in strict_waf.refused(typo)[SITE]
    right = using(**counted("polar"))
    assert (
        "no rule `polar`" in strict_waf.errors(strict_waf.plan(group(polar={"absent": True}) | right))[SITE]
    )
    assert strict_waf.plan(group(polar={"absent": True}) | right, only=SITE)["result"]
    assert strict_waf.converge(group(other=rule(2)) | right)["warnings"] == []


def test_what_aws_may_accept_for_our_group_only_warns(strict_waf):
    report = strict_waf.converge(group(polar=rule(1)) | using(**excluded("Polar")))
    assert "did you mean `polar`?" in warnings(report)
    strict_waf.apply(using(**counted("polar")))
    preview = strict_waf.plan(group(polar={"absent": True}) | using(2, **counted("polar")))
    assert preview["result"] and "has no rule `polar`" in warnings(preview)


def test_a_group_that_cannot_be_read_only_warns(strict_waf):
    strict_waf.apply(group(polar=rule(1)))
    strict_waf.tap.inject(refusal("AccessDeniedException"), on("GetRuleGroup"), times=inf)
    assert "its overrides were not checked" in warnings(strict_waf.apply(using(**counted("polar"))))
    assert list(strict_waf.rules("site")) == ["r"]
