"""Whole trees: the example, export, `only`, `validate`, and what a run costs."""

import copy

import pytest
import yaml

from sandbox.process import ROOT
from tests.fixtures.wafv2 import ALB, BUCKET, Firewall, from_set, on, rule, site

KINDS = ("IPSet", "RegexPatternSet", "RuleGroup", "WebACL")


@pytest.fixture
def example():
    return yaml.safe_load((ROOT / "examples" / "wafv2.yaml").read_text())["wafv2"]


@pytest.mark.parametrize("scope", ["REGIONAL", "CLOUDFRONT"])
def test_the_example_converges_and_is_taken_down_in_order(waf, example, scope):
    waf.configure(scope=scope, region="us-east-1" if scope == "REGIONAL" else "eu-west-1")
    waf.converge(example)
    office = waf.held("IPSet", "office")
    assert sorted(office["Addresses"]) == ["192.0.2.0/24", "198.51.100.7/32"]
    rules = waf.rules("site")
    assert list(rules) == ["blocked", "allow-office", "hygiene", "aws-common", "slow-logins"]
    assert rules["allow-office"]["Statement"] == {"IPSetReferenceStatement": {"ARN": office["ARN"]}}
    assert rules["hygiene"]["OverrideAction"] == {"None": {}}
    assert rules["aws-common"]["OverrideAction"] == {"Count": {}}
    login = rules["slow-logins"]["Statement"]["RateBasedStatement"]["ScopeDownStatement"]
    assert login["ByteMatchStatement"]["SearchString"] == b"/login"
    scanners = waf.rules("hygiene", "RuleGroup")["no-scanners"]["Statement"]
    patterns = waf.held("RegexPatternSet", "scanners")
    assert scanners["RegexPatternSetReferenceStatement"]["ARN"] == patterns["ARN"]
    assert waf.tags("WebACL", "site") == {"team": "web"}

    gone = {key: {name: {"absent": True} for name in entries} for key, entries in example.items()}
    assert waf.converge(gone)["changes"][-1]["old"]["rules"] == ", ".join(rules)
    assert [waf.names(kind) for kind in KINDS] == [[], [], [], []]
    order = waf.written.index
    assert order("DeleteWebACL") == 0
    assert order("DeleteRuleGroup") < order("DeleteRegexPatternSet")


def test_drift_in_each_kind_is_repaired(waf, example):
    waf.apply(example)
    before = {kind: waf.held(kind, name) for kind, name in [("RuleGroup", "hygiene"), ("WebACL", "site")]}
    waf.edit("IPSet", "office", Addresses=["203.0.113.0/24"])
    waf.edit("RegexPatternSet", "scanners", RegularExpressionList=[{"RegexString": "x"}])
    waf.edit("RuleGroup", "hygiene", Rules=[before["RuleGroup"]["Rules"][0] | {"Action": {"Count": {}}}])
    waf.edit("WebACL", "site", DefaultAction={"Block": {}}, Rules=before["WebACL"]["Rules"][1:])
    waf.converge(example)
    assert sorted(waf.written) == [f"Update{kind}" for kind in KINDS]
    assert len(waf.held("IPSet", "office")["Addresses"]) == 2
    assert len(waf.held("RegexPatternSet", "scanners")["RegularExpressionList"]) == 2
    for kind, held in before.items():
        assert waf.held(kind, held["Name"]) | {"LockToken": ""} == held | {"LockToken": ""}


def test_ten_sets_and_two_acls_take_one_request_each_and_two_lists(waf):
    sets = {f"s{n}": {"addresses": [f"10.{n}.{m}.0/24" for m in range(100)]} for n in range(10)}
    acl = {"default_action": "allow", "rules": {f"r{n}": rule(n, from_set(f"s{n}")) for n in range(10)}}
    tree = {"ip_sets": sets, "web_acls": {"a": acl, "b": acl}}
    assert waf.apply(tree)["errors"] == []
    assert (len(waf.tap.requests), len(waf.tap.writes)) == (14, 12)
    waf.unchanged(tree)
    assert len(waf.tap.requests) == (16 if waf.sim else 14)  # AWS ends each list with an empty page


def test_an_export_changes_nothing_here_and_builds_the_same_elsewhere(salt, moto_aws, strict_waf, example):
    acl = example["web_acls"]["site"]
    acl |= {"logging": {"destination": BUCKET}, "associations": [ALB]}
    binary = {"search_string_base64": "/wA=", "field_to_match": "body", "positional_constraint": "EXACTLY"}
    binary["text_transformations"] = [{"priority": 0, "type": "NONE"}]
    acl["rules"] |= {"no": rule(1, {"byte_match_statement": binary})}
    example["ip_sets"] |= {"010": {"ip_address_version": "IPV6"}}
    strict_waf.apply(example)
    strict_waf.sim.add_shield_rule(strict_waf.held("WebACL", "site")["ARN"])
    exported = yaml.safe_load(yaml.safe_dump(strict_waf.call("export")))["wafv2"]
    assert exported["ip_sets"] == {
        "010": {"ip_address_version": "IPV6"},
        "blocked": {},
        "office": {"addresses": ["192.0.2.0/24", "198.51.100.7/32"]},
    }
    rules = exported["web_acls"]["site"]["rules"]
    assert rules.keys() == acl["rules"].keys()
    assert (rules["no"], rules["blocked"], rules["hygiene"]) == (
        acl["rules"]["no"],
        acl["rules"]["blocked"],
        acl["rules"]["hygiene"],
    )
    assert {key: it for key, it in exported["web_acls"]["site"].items() if key != "rules"} == {
        "default_action": "allow",
        "tags": {"team": "web"},
        "logging": {"log_destination_configs": [BUCKET]},
        "associations": {ALB: {}},
    }
    strict_waf.unchanged(exported)
    assert strict_waf.call("export", "ip_sets", "off*") == {
        "wafv2": {"ip_sets": {"office": exported["ip_sets"]["office"]}}
    }

    del exported["web_acls"]["site"]["associations"]  # moto cannot list them
    elsewhere = Firewall(salt, moto_aws)
    assert elsewhere.apply(exported)["errors"] == []
    assert elsewhere.call("export")["wafv2"] == exported


def test_associations_that_cannot_be_listed_are_left_out_with_a_warning(
    salt, moto_aws, quick_botocore, caplog
):
    waf = Firewall(salt, moto_aws)
    waf.apply({"web_acls": {name: {"default_action": "allow"} for name in "ab"}})
    assert waf.call("export")["wafv2"]["web_acls"] == {name: {"default_action": "allow"} for name in "ab"}
    assert "the associations of `a` are left out" in caplog.text
    assert "the associations of `b` are left out" in caplog.text
    assert sum(map(on("ListResourcesForWebACL"), waf.tap.requests)) == 2


def test_only_reads_and_writes_no_more_than_its_part(strict_waf, example):
    strict_waf.apply(example)
    changed = copy.deepcopy(example)
    changed["ip_sets"]["office"]["addresses"] = ["203.0.113.0/24"]
    changed["web_acls"]["site"]["default_action"] = "block"
    for declared in changed["web_acls"]["site"]["rules"].values():
        declared |= {"action": "count"} if "action" in declared else {}
    strict_waf.converge(changed, only="wafv2:web_acls:site:rules:blocked")
    assert strict_waf.asked == {"ListWebACLs", "GetWebACL", "ListIPSets", "CheckCapacity", "UpdateWebACL"}
    rules = strict_waf.rules("site")
    assert (rules["blocked"]["Action"], rules["allow-office"]["Action"]) == ({"Count": {}}, {"Allow": {}})
    assert strict_waf.held("WebACL", "site")["DefaultAction"] == {"Allow": {}}
    strict_waf.converge(changed, only="wafv2:ip_sets:office")
    assert strict_waf.asked == {"ListIPSets", "GetIPSet", "ListTagsForResource", "UpdateIPSet"}  # for blocks
    assert len(strict_waf.tap.requests) == 5


def test_validate_needs_no_region_or_server(salt, example):
    assert salt.call("wafv2.validate", example) == {"result": True, "errors": [], "warnings": []}


def test_a_root_prune_deletes_within_its_limit_and_spares_firewall_managers_acl(strict_waf):
    acls = {name: {"default_action": "allow"} for name in ("site", "old", "theirs")}
    acls["old"] |= {"rules": {"r": rule(1, from_set("s1"))}}
    strict_waf.apply({"ip_sets": {f"s{n}": {} for n in range(4)}, "web_acls": acls})
    strict_waf.sim.add_firewall_manager_groups(strict_waf.held("WebACL", "theirs")["ARN"])
    errors = strict_waf.refused({"prune": ["ip_sets"], "ip_sets": {}})
    assert "would delete 4 of 4" in errors["wafv2:ip_sets"]
    errors = strict_waf.refused({"web_acls": {"theirs": {"absent": True}}})
    assert "Firewall Manager" in errors["wafv2:web_acls:theirs"]
    strict_waf.converge(site() | {"prune": ["ip_sets", "web_acls"], "ip_sets": {"s2": {}, "s3": {}}})
    assert (strict_waf.names("IPSet"), strict_waf.names("WebACL")) == (["s2", "s3"], ["site", "theirs"])
