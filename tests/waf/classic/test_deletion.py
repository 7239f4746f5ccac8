"""Nothing is emptied while something uses it."""

import pytest

from sandbox import tap

GONE = {"absent": True}
ALB = "arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/app/web/50dc6c495c0c9188"
APIS = ["IPSet", "ByteMatchSet", "RegexMatchSet", "RegexPatternSet", "Rule", "RateBasedRule", "WebACL"]


def regex(name, *strings):
    pattern = {"name": name} | ({"regex_strings": list(strings)} if strings else {})
    return {"type": "regex", "filters": [{"field_to_match": "uri", "regex_pattern": pattern}]}


@pytest.mark.parametrize("how", ["absent", "prune"])
def test_everything_goes_from_the_acl_down(waf, example, how):
    waf.apply(example)
    kinds = ["conditions", "rules", "web_acls"]
    tree = {kind: dict.fromkeys(example[kind] if how == "absent" else (), GONE) for kind in kinds}
    waf.converge(tree | ({"prune": kinds, "max_remove": "100%"} if how == "prune" else {}))
    assert {write.status for write in waf.tap.writes} == {200}
    assert [waf.aws.names(api) for api in APIS] == [[]] * 7


def test_an_object_in_use_is_refused_by_its_users_name(waf, example):
    waf.apply(
        example | {"rule_groups": {"g": {"rules": {"block-admin": {"priority": 1, "action": "block"}}}}}
    )
    tree = {
        "regex_pattern_sets": {"scanners": GONE},
        "conditions": {"admin-path": GONE},
        "rules": {"block-admin": GONE},
    }
    assert [error.partition("used by ")[2] for error in waf.refused(tree).values()] == [
        "the condition `scanners`",
        "the rule `block-admin`",
        "the rule group `g`, the web ACL `site`",
    ]


def test_a_user_that_lets_go_spreads_before_the_object_is_emptied(waf, example, simulated_clock):
    waf.apply(example)
    waf.sim.propagation_seconds, moments = 60, []
    waf.tap.inject(tap.before(lambda: moments.append(simulated_clock())), lambda r: r.is_write, times=3)
    waf.converge(
        {"conditions": {"bad-networks": GONE}, "rules": {"block-admin": {"conditions": ["admin-path"]}}}
    )
    assert waf.written() == ["UpdateRule", "UpdateIPSet", "DeleteIPSet"]
    assert moments[0] + 60 <= moments[1] == moments[2]


def test_an_object_that_gains_a_user_at_the_last_moment_is_filled_again(waf, example):
    waf.apply({"conditions": example["conditions"], "rules": {"late": {}}})
    predicate = {"Type": "IPMatch", "Negated": False, "DataId": waf.aws.id("IPSet", "bad-networks")}
    update = {"RuleId": waf.aws.id("Rule", "late"), "Updates": [{"Action": "INSERT", "Predicate": predicate}]}
    waf.tap.inject(tap.before(lambda: waf.aws.write("UpdateRule", **update)), lambda r: r.is_write)
    report = waf.apply({"conditions": {"bad-networks": GONE}})
    assert ("WAFReferencedItemException" in str(report["errors"]), report["changes"]) == (True, [])
    assert waf.aws.networks("bad-networks") == ["203.0.113.0/24"]
    assert waf.written().count("DeleteIPSet") == 1


def test_a_set_of_2500_is_emptied_in_three_updates(waf):
    filters = [{"ip_address": f"10.0.{number // 250}.{number % 250}"} for number in range(2500)]
    created = waf.apply({"conditions": {"large": {"type": "ip", "filters": filters}}})
    assert len(str(created["changes"])) < 2000
    assert len(waf.aws.networks("large")) == 2500
    waf.converge({"conditions": {"large": GONE}})
    assert waf.written() == ["UpdateIPSet"] * 3 + ["DeleteIPSet"]
    assert [len(write.json["Updates"]) for write in waf.tap.writes[:3]] == [1000, 1000, 500]
    assert len({write.json["ChangeToken"] for write in waf.tap.writes}) == 4


def test_a_large_change_inserts_first_as_far_as_there_is_room(waf, monkeypatch):
    monkeypatch.setattr("saltinfra.waf.classic.tokens.MOST_UPDATES", 8)
    waf.sim.quotas.classic_updates = 8

    def sizes(numbers):
        filters = [{"field_to_match": "uri", "comparison": "eq", "size": number} for number in numbers]
        return {"conditions": {"sizes": {"type": "size", "filters": filters}}}

    waf.apply(sizes(range(7)))
    waf.converge(sizes(range(10, 17)))
    actions = [update["Action"][0] for write in waf.tap.writes for update in write.json["Updates"]]
    assert "".join(actions) == "IIIDDDDDDDIIII"


def test_a_pattern_set_goes_with_its_last_user(waf):
    kept = {"regex_pattern_sets": {"kept": {"regex_strings": ["k"]}}}
    waf.converge(kept | {"conditions": {"a": regex("shared", "x"), "b": regex("shared"), "c": regex("kept")}})
    waf.converge(kept | {"conditions": {"a": GONE, "c": GONE}})
    assert waf.aws.names("RegexPatternSet") == ["kept", "shared"]
    waf.converge({"conditions": {"b": regex("next", "y")}})
    assert waf.aws.names("RegexPatternSet") == ["kept", "next"]
    waf.converge({"conditions": {"b": GONE, "heir": regex("next")}})
    assert waf.aws.get("RegexPatternSet", "next")["RegexPatternStrings"] == ["y"]


def test_a_pattern_set_that_outlived_its_absent_condition_goes_too(waf):
    waf.aws.create("RegexPatternSet", "left")
    waf.converge({"conditions": {"a": regex("left", "x") | GONE}})
    assert waf.aws.names("RegexPatternSet") == []


@pytest.mark.parametrize("moment", ["GetIPSet", "DeleteIPSet"])
def test_what_is_already_gone_counts_as_done(waf, moment):
    id = waf.aws.create("IPSet", "a")
    waf.tap.inject(tap.before(lambda: waf.aws.write("DeleteIPSet", IPSetId=id)), lambda r: r.action == moment)
    report = waf.apply({"conditions": {"a": GONE}})
    assert (report["errors"], report["changes"], waf.tap.unspent) == ([], [], 0)


def test_an_acl_that_protects_a_distribution_stays_whole(waf, example):
    waf.apply(example)
    distribution = waf.sim.add_distribution(web_acl=waf.aws.id("WebACL", "site"))
    errors = waf.refused({"web_acls": {"site": GONE}, "rules": {"block-admin": GONE}})
    assert distribution in errors["waf_classic:web_acls:site"]


def test_a_regional_acl_goes_only_with_its_associations(regional):
    allow = {"default_action": "allow"}
    regional.apply({"web_acls": {"old": allow | {"associations": [ALB]}}})
    assert ALB in regional.refused({"web_acls": {"old": GONE}})["waf_classic:web_acls:old"]
    regional.converge({"web_acls": {"old": GONE, "new": allow | {"associations": {ALB: {"replace": True}}}}})
    assert regional.written() == ["CreateWebACL", "AssociateWebACL", "DeleteWebACL"]
    regional.converge({"web_acls": {"new": GONE | {"associations": {ALB: GONE}}}})
    assert (regional.aws.names("WebACL"), regional.sim.associations) == ([], {})


def test_a_user_whose_replacement_cannot_be_planned_keeps_what_it_uses(waf):
    waf.apply(
        {"rules": {"r": {}}, "rule_groups": {"g": {"rules": {"r": {"priority": 1, "action": "block"}}}}}
    )
    group = {"replace": True, "metric_name": "New", "rules": {"typo": {"priority": 1}}}
    errors = waf.refused({"rule_groups": {"g": group}, "rules": {"r": GONE}})
    assert "not attempted" in errors["waf_classic:rules:r"]


def test_an_acl_is_never_replaced_since_aws_refuses_new_ones(waf):
    waf.apply({"web_acls": {"site": {"default_action": "allow"}}})
    site = {"replace": True, "metric_name": "New", "default_action": "allow"}
    assert "refuses new web ACLs" in str(waf.refused({"web_acls": {"site": site}}))


def test_firewall_managers_acl_is_neither_pruned_nor_exported(waf):
    waf.aws.create("WebACL", "FMManagedWebACL1f", MetricName="FM", DefaultAction={"Type": "ALLOW"})
    waf.unchanged({"web_acls": {}, "prune": ["web_acls"]})
    assert waf.call("export", kind="web_acls") == {"waf_classic": {}}


def test_an_absent_condition_does_not_take_its_namesake_of_another_type(waf):
    waf.aws.create("ByteMatchSet", "bad")
    assert "its `type` is byte, not ip" in str(waf.refused({"conditions": {"bad": {"type": "ip"} | GONE}}))


def test_a_resource_is_neither_left_bare_by_a_refused_move_nor_taken_back_from_v2(regional, strict_aws):
    allow = {"default_action": "allow"}
    old = {"web_acls": {"old": allow | {"associations": [ALB]}}}
    regional.apply({"web_acls": old["web_acls"] | {"new": allow}})
    regional.refused({"web_acls": {"old": {"associations": {ALB: GONE}}, "new": {"associations": [ALB]}}})
    visibility = {"SampledRequestsEnabled": True, "CloudWatchMetricsEnabled": True, "MetricName": "next"}
    v2 = strict_aws.client()
    acl = v2.create_web_acl(
        Name="next", Scope="REGIONAL", DefaultAction={"Allow": {}}, VisibilityConfig=visibility
    )
    v2.associate_web_acl(WebACLArn=acl["Summary"]["ARN"], ResourceArn=ALB)
    assert "protected by the web ACL `next (WAFv2)`" in str(regional.refused(old))


def test_rules_that_max_remove_spares_keep_their_condition_whole(waf):
    office = {"type": "ip", "filters": [{"ip_address": "192.0.2.1"}]}
    waf.apply({"conditions": {"c": office}, "rules": {"r": {"conditions": ["c"]}}})
    errors = waf.refused({"conditions": {"c": GONE}, "rules": {}, "prune": ["rules"], "max_remove": 0})
    assert "`max_remove` allows 0" in errors["waf_classic:rules"]
    assert "used by the rule `r`" in errors["waf_classic:conditions:c"]


def test_a_prune_that_max_remove_refuses_reads_none_of_the_objects(waf):
    waf.apply({"rules": {"a": {}, "b": {}}})
    errors = waf.refused({"rules": {}, "prune": ["rules"], "max_remove": 1})
    assert "would delete 2 of 2" in errors["waf_classic:rules"]
    assert set(map(repr, waf.tap.requests)) == {"<POST ListRules>", "<POST ListRateBasedRules>"}
