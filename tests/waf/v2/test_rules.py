"""Rules, and the groups and ACLs that hold them."""

import pytest
from salt.exceptions import CommandExecutionError

from sandbox import tap
from sandbox.aws.clients import model
from tests.fixtures.wafv2 import from_set, needs, on, rule, site

SITE = "wafv2:web_acls:site"
PRICE = {"Amount": "1", "Currency": "USDC"}
OPTIONAL = {
    "Description": "The shop",
    "DataProtectionConfig": {"DataProtections": [{"Field": {"FieldType": "BODY"}, "Action": "HASH"}]},
    "CustomResponseBodies": {"Go_Away": {"ContentType": "TEXT_PLAIN", "Content": "No.\n"}},
    "CaptchaConfig": {"ImmunityTimeProperty": {"ImmunityTime": 60}},
    "ChallengeConfig": {"ImmunityTimeProperty": {"ImmunityTime": 600}},
    "TokenDomains": ["b.example", "a.example"],
    "AssociationConfig": {"RequestBody": {"CLOUDFRONT": {"DefaultSizeInspectionLimit": "KB_32"}}},
    "OnSourceDDoSProtectionConfig": {"ALBLowReputationMode": "ALWAYS_ON"},
    "ApplicationConfig": {"Attributes": [{"Name": "kind", "Values": ["shop"]}]},
    "MonetizationConfig": {
        "CryptoConfig": {
            "PaymentNetworks": [{"Chain": "BASE", "WalletAddress": "0" * 30, "Prices": [PRICE]}]
        },
        "CurrencyMode": "TEST",
    },
    "AnalyticsConfig": {"Mode": "DISABLED"},
}


def rate(**keys):
    return {"rate_based_statement": {"limit": 100, "aggregate_key_type": "ip"} | keys}


def group(**keys):
    return {"rule_groups": {"g": keys}}


def using_the_group():
    return site(rules={"r": {"priority": 1, "statement": {"rule_group_reference_statement": {"name": "g"}}}})


def test_shields_rule_is_neither_changed_nor_pruned(strict_waf):
    strict_waf.apply(site(rules={"a": rule(1)}))
    shield = strict_waf.sim.add_shield_rule(strict_waf.held("WebACL", "site")["ARN"])
    assert strict_waf.unchanged(site(prune=True, rules={"a": rule(1)}))["undeclared"] == []
    strict_waf.converge(site(prune=True, rules={"a": rule(1, action="count")}))
    assert strict_waf.rules("site")[shield["Name"]] == shield


def test_every_optional_member_survives_a_change_to_one_rule(strict_waf):
    request = model("wafv2").shape_for("UpdateWebACLRequest")
    optional = {name: OPTIONAL[name] for name in OPTIONAL if name in request.members}
    strict_waf.converge(site(rules={"a": rule(1)}, **optional))
    strict_waf.converge({"web_acls": {"site": {"rules": {"a": rule(2)}}}})
    held = strict_waf.held("WebACL", "site")
    assert {name: held[name] for name in optional} == optional
    assert held["Rules"][0]["Priority"] == 2


def test_null_and_empty_clear_members(strict_waf):
    keys = ("Description", "CaptchaConfig", "TokenDomains", "CustomResponseBodies")
    strict_waf.apply(site(**{key: OPTIONAL[key] for key in keys}))
    strict_waf.converge(
        site(description=None, captcha_config=None, token_domains=[], custom_response_bodies={})
    )
    held = strict_waf.held("WebACL", "site")
    assert not any(held.get(key) for key in keys)


@needs("wafv2", "RateBasedStatement", "EvaluationWindowSec")
def test_a_window_that_aws_fills_in_is_no_change_and_another_names_its_path(strict_waf):
    strict_waf.converge(site(rules={"slow": rule(1, rate())}))
    assert strict_waf.rules("site")["slow"]["Statement"]["RateBasedStatement"]["EvaluationWindowSec"] == 300
    strict_waf.unchanged(site(rules={"slow": rule(1, rate(evaluation_window_sec=300))}))
    result = strict_waf.state(
        "web_acl_present", "site", rules={"slow": rule(1, rate(evaluation_window_sec=60))}
    )
    path = "rules:slow:statement:rate_based_statement:evaluation_window_sec"
    assert (result["changes"], strict_waf.written) == ({path: {"old": None, "new": 60}}, ["UpdateWebACL"])


def test_undeclared_rules_stay_until_pruned_and_all_edits_are_one_write(waf):
    waf.apply(site(rules={"a": rule(1), "b": rule(2), "theirs": rule(3, rule_labels=["seen"])}))
    theirs = waf.rules("site")["theirs"]
    report = waf.converge(site(rules={"a": rule(2), "b": rule(1), "c": rule(4)}))
    assert (waf.written, waf.rules("site")["theirs"]) == (["UpdateWebACL"], theirs)
    assert [note["path"] for note in report["undeclared"]] == [f"{SITE}:rules:theirs"]
    assert "`theirs` and `d` would both have priority 3" in waf.refused(site(rules={"d": rule(3)}))[SITE]
    waf.converge(site(prune=True, rules={"d": rule(3)}))
    assert list(waf.rules("site")) == ["d"]


def test_an_empty_loop_removes_no_rule_but_an_empty_mapping_does(strict_waf):
    strict_waf.apply(site(rules={"a": rule(1)}))
    assert strict_waf.unchanged(site(prune=True, rules=None))["warnings"]
    strict_waf.converge(site(prune=True, rules={}))
    assert strict_waf.rules("site") == {}


def test_a_rule_that_another_writer_adds_meanwhile_survives(waf):
    waf.apply(site(rules={"a": rule(1)}))
    a = waf.rules("site")["a"]
    rival = tap.before(lambda: waf.edit("WebACL", "site", Rules=[a, a | {"Name": "theirs", "Priority": 9}]))
    waf.tap.inject(rival, on("UpdateWebACL"))
    report = waf.apply(site(rules={"b": rule(2)}))
    assert [change["path"] for change in report["changes"]] == [f"{SITE}:rules:b"]
    assert list(waf.rules("site")) == ["a", "b", "theirs"]


def test_a_lost_reply_is_followed_by_a_read_and_no_second_write(strict_waf, simulated_clock):
    tree = {"ip_sets": {"s": {}}} | site(rules={"a": rule(1, from_set("s"))})
    preview = strict_waf.plan(tree)
    strict_waf.tap.inject(tap.lose_reply, lambda request: request.is_write, times=2)
    report = strict_waf.apply(tree)
    assert (report["errors"], report["changes"]) == ([], preview["changes"])
    assert strict_waf.written == ["CreateIPSet", "CreateWebACL"]


def test_what_aws_would_refuse_in_the_whole_acl_shows_in_a_preview(strict_waf):
    answer = {"block": {"custom_response": {"response_code": 403, "custom_response_body_key": "gone"}}}
    assert (
        "`a` answers with the body `gone`"
        in strict_waf.refused(site(rules={"a": rule(1, action=answer)}))[SITE]
    )
    rules = {f"r{n}": rule(n, rate()) for n in range(11)}
    assert "11 rate-based statements, and AWS allows 10" in strict_waf.refused(site(rules=rules))[SITE]
    assert "`default_action`" in strict_waf.refused({"web_acls": {"site": {}}})[SITE]
    errors = strict_waf.refused(site(rules={"a": rule(1), "b": rule(2, from_set("nowhere"))}))
    assert list(errors) == [f"{SITE}:rules:b"]


def test_a_groups_capacity_is_fixed(waf):
    waf.apply(group(capacity=50) | using_the_group())
    (message,) = waf.refused(group(capacity=100) | using_the_group()).values()
    assert "`capacity` is 50, not 100, and that is fixed" in message
    (message,) = waf.refused(group(capacity=100, replace=True) | using_the_group()).values()
    assert "used by the rule `r` of the web ACL `site`" in message
    waf.converge(group(capacity=100, replace=True) | site(rules={"r": rule(1)}))
    assert waf.written == ["UpdateWebACL", "DeleteRuleGroup", "CreateRuleGroup"]
    assert waf.held("RuleGroup", "g")["Capacity"] == 100


def test_rules_past_a_capacity_show_in_a_preview(strict_waf):
    strict_waf.apply(group(capacity=2, rules={"a": rule(1), "b": rule(2)}))
    errors = strict_waf.refused(group(rules={"c": rule(3)}))
    assert errors == {"wafv2:rule_groups:g": "the rules need 3 capacity units, and the rule group has 2"}
    common = {"managed_rule_group_statement": {"vendor_name": "AWS", "name": "AWSManagedRulesCommonRuleSet"}}
    rules = {f"r{n}": rule(n, common, action=None) for n in range(8)}
    assert "need 5600 capacity units" in strict_waf.refused(site(rules=rules))[SITE]


def test_a_group_is_not_deleted_for_a_replacement_that_cannot_be_built(strict_waf):
    strict_waf.apply(group(capacity=2))
    errors = strict_waf.refused(group(capacity=3, replace=True, rules={"a": rule(1, from_set("nowhere"))}))
    assert list(errors) == ["wafv2:rule_groups:g:rules:a"]


def test_an_omitted_capacity_is_asked_for_once_the_sets_exist(strict_waf, simulated_clock):
    strict_waf.sim.clock, strict_waf.sim.unavailable_seconds = simulated_clock, 5
    groups = {
        "g": {"rules": {"a": rule(1, from_set("s")), "b": rule(2)}},
        "h": {"rules": {"a": rule(1, rate())}},
    }
    report = strict_waf.converge({"ip_sets": {"s": {}}, "rule_groups": groups})
    shown = [change["new"]["capacity"] for change in report["changes"] if change["kind"] == "rule_group"]
    assert shown == ["(known after the run)", 2]
    assert [strict_waf.held("RuleGroup", name)["Capacity"] for name in groups] == [2, 2]


def test_machine_learning_is_compared_only_where_declared(strict_waf):
    def bots(priority, level, **keys):
        config = {"aws_managed_rules_bot_control_rule_set": {"inspection_level": level} | keys}
        statement = {"vendor_name": "AWS", "name": "AWSManagedRulesBotControlRuleSet"}
        statement["managed_rule_group_configs"] = [config]
        return site(
            rules={"b": {"priority": priority, "statement": {"managed_rule_group_statement": statement}}}
        )

    strict_waf.apply(bots(1, "common"))
    strict_waf.unchanged(bots(1, "common", enable_machine_learning=False))
    strict_waf.converge(bots(1, "targeted", enable_machine_learning=False))
    (change,) = strict_waf.converge(bots(2, "targeted"))["changes"]
    assert change["new"] == {"priority": 2}
    assert "'EnableMachineLearning': False" in str(strict_waf.rules("site"))


@pytest.mark.parametrize(
    ("noun", "holder", "kind"), [("rule", "web_acl", "WebACL"), ("group_rule", "rule_group", "RuleGroup")]
)
def test_one_rule_is_managed_beside_the_others(strict_waf, noun, holder, kind):
    waf, where = strict_waf, {holder: "site"}
    waf.apply(
        site(rules={"a": rule(1)}) | {"rule_groups": {"site": {"capacity": 9, "rules": {"a": rule(1)}}}}
    )
    preview = waf.state(f"{noun}_present", "b", test=True, **where, **rule(2))
    assert (preview["result"], waf.tap.writes) == (None, [])
    assert waf.state(f"{noun}_present", "b", **where, **rule(2))["changes"] == preview["changes"]
    assert "exists already" in waf.call(f"create_{noun}", "b", **where, **rule(2))["errors"][0]["comment"]
    assert not waf.call(f"update_{noun}", "b", **where, override_action="count")["result"]
    assert waf.call(f"update_{noun}", "b", **where, action="count")["changes"][0]["new"] == {
        "action": "count"
    }
    held = waf.rules("site", kind)["b"]
    assert (held["Action"], held["Priority"]) == ({"Count": {}}, 2)
    assert waf.call(f"get_{noun}", "b", **where) == held
    assert [bool(waf.state(f"{noun}_absent", "b", **where)["changes"]) for _ in "12"] == [True, False]
    assert [it["Name"] for it in waf.call(f"list_{noun}s", **where)] == ["a"]


def test_sampled_requests_and_managed_groups(strict_waf):
    quiet = {"sampled_requests_enabled": False}
    rules = {"a": rule(1, visibility_config={"metric_name": "m"}), "b": rule(2, visibility_config=quiet)}
    strict_waf.apply(site(rules=rules))
    for metric, action in (("m", "BLOCK"), ("site", "ALLOW")):
        strict_waf.sim.add_sampled_request(strict_waf.held("WebACL", "site")["ARN"], metric, Action=action)
    (sample,) = strict_waf.call("sampled_requests", "site", "a", minutes="5")["SampledRequests"]
    assert (sample["Action"], sample["Timestamp"][-6:]) == ("BLOCK", "+00:00")
    assert strict_waf.call("sampled_requests", "site")["SampledRequests"][0]["Action"] == "ALLOW"
    with pytest.raises(CommandExecutionError, match="keeps no samples"):
        strict_waf.call("sampled_requests", "site", "b")
    assert "AWSManagedRulesCommonRuleSet" in [
        it["Name"] for it in strict_waf.call("list_managed_rule_groups")
    ]
