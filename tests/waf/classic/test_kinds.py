"""Each kind converges, is exported, and can be handled one at a time."""

import json
from collections import Counter

import pytest

from sandbox import tap
from sandbox.server import Reply

URI = {"field_to_match": "uri"}
ALB = "arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/app/web/50dc6c495c0c9188"
STAGE = "arn:aws:apigateway:us-east-1::/restapis/a1/stages/prod"


def ip(*networks):
    return {"type": "ip", "filters": [{"ip_address": network} for network in networks]}


def everything():
    agent = {"field_to_match": "Header", "header": "User-Agent", "transformation": "LOWERCASE"}
    pattern = {"name": "bots", "regex_strings": ["a{1,3}", "bot"]}
    conditions = {
        "nets": ip("192.0.2.7", "2001:DB8::/32"),
        "bytes": {
            "type": "byte",
            "filters": [
                agent | {"position": "contains", "target_string": "é"},
                {"field_to_match": "body", "position": "exactly", "target_base64": "//4="},
            ],
        },
        "sql": {"type": "sql", "filters": [{"field_to_match": "single_query_arg", "query_arg": "Id"}]},
        "xss": {"type": "xss", "filters": [{"field_to_match": "all_query_args"}]},
        "size": {"type": "size", "filters": [URI | {"comparison": "GT", "size": "0"}]},
        "Страны / {{ x }}": {"type": "geo", "filters": [{"country": False}, {"country": "se"}]},
        "regex": {"type": "regex", "filters": [agent | {"regex_pattern": pattern}]},
    }
    return {
        "conditions": conditions,
        "rules": {
            "all": {"conditions": list(conditions), "metric_name": "Everything"},
            "010": {"conditions": [{"name": "nets", "negated": "yes"}]},
            "rate": {"rate_limit": "2000", "conditions": "sql, xss"},
        },
        "rule_groups": {"group": {"rules": {"all": {"priority": 1, "action": "block"}}}},
        "web_acls": {
            "site": {
                "default_action": "block",
                "rules": {
                    "group": {"priority": 0, "override_action": "count", "excluded_rules": ["all"]},
                    "010": {"priority": 5, "action": "allow"},
                    "rate": {"priority": 9, "action": "block"},
                },
            }
        },
    }


@pytest.mark.parametrize("is_regional", [False, True])
def test_the_example_works_as_written(connect, example, is_regional):
    waf = connect(is_regional)
    report = waf.converge(example)
    assert waf.aws.networks("bad-networks") == ["203.0.113.0/24"]
    assert waf.aws.get("ByteMatchSet", "admin-path")["ByteMatchTuples"] == [
        {
            "FieldToMatch": {"Type": "URI"},
            "TargetString": b"/admin",
            "TextTransformation": "LOWERCASE",
            "PositionalConstraint": "STARTS_WITH",
        }
    ]
    assert waf.aws.get("RegexPatternSet", "scanners")["RegexPatternStrings"] == ["sqlmap", "nikto"]
    rate = waf.aws.get("RateBasedRule", "slow-scanners")
    assert (rate["RateLimit"], rate["MetricName"]) == (100, "slowscanners")
    scanners = waf.aws.id("RegexMatchSet", "scanners")
    assert rate["MatchPredicates"] == [{"Negated": False, "Type": "RegexMatch", "DataId": scanners}]
    assert waf.aws.priorities("site") == {"block-admin": 1, "slow-scanners": 2}
    assert report["change_tokens"] == [write.json["ChangeToken"] for write in waf.tap.writes]
    assert len(set(report["change_tokens"])) == 14
    assert len(report["resources"]) == 6


def test_an_unchanged_run_is_one_list_per_kind_and_one_read_per_object(waf, example):
    waf.apply(example)
    waf.unchanged(example)
    reads = Counter(request.action for request in waf.tap.requests if "NextMarker" not in request.json)
    assert set(reads.values()) == {1}
    assert Counter(action[:3] for action in reads) == {"Lis": 11, "Get": 7}


def test_every_type_is_built_and_an_export_builds_the_same_elsewhere(connect):
    waf = connect()
    waf.converge(everything())
    assert [it["TargetString"] for it in waf.aws.get("ByteMatchSet", "bytes")["ByteMatchTuples"]] == [
        "é".encode(),
        b"\xff\xfe",
    ]
    assert len(waf.aws.get("Rule", "all")["Predicates"]) == 7
    assert waf.aws.get("WebACL", "site")["Rules"][0] == {
        "Priority": 0,
        "RuleId": waf.aws.id("RuleGroup", "group"),
        "Type": "GROUP",
        "OverrideAction": {"Type": "COUNT"},
        "ExcludedRules": [{"RuleId": waf.aws.id("Rule", "all")}],
    }
    exported = waf.call("export")["waf_classic"]
    assert exported["rules"]["010"] == {"conditions": [{"name": "nets", "negated": True}]}
    assert exported["rules"]["all"]["metric_name"] == "Everything"
    assert exported["web_acls"] == everything()["web_acls"]
    waf.unchanged(exported)
    assert waf.call("export", "rules", "r*") == {
        "waf_classic": {"rules": {"rate": exported["rules"]["rate"]}}
    }

    elsewhere = connect(regional=True)
    assert elsewhere.apply(exported)["result"]
    assert elsewhere.call("export")["waf_classic"] == exported


def test_drift_is_repaired_and_an_omitted_key_is_left_alone(waf, example):
    waf.apply(example)
    waf.aws.add_networks(waf.aws.id("IPSet", "bad-networks"), "192.0.2.0/24")
    waf.aws.write(
        "UpdateRateBasedRule", RuleId=waf.aws.id("RateBasedRule", "slow-scanners"), RateLimit=500, Updates=[]
    )
    waf.aws.write("UpdateWebACL", WebACLId=waf.aws.id("WebACL", "site"), DefaultAction={"Type": "BLOCK"})
    waf.unchanged(
        {"conditions": {"bad-networks": {}}, "rules": {"slow-scanners": {}}, "web_acls": {"site": {}}}
    )
    changes = waf.converge(example)["changes"]
    assert waf.written() == ["UpdateIPSet", "UpdateRateBasedRule", "UpdateWebACL"]
    assert [change["new"] for change in changes[1:]] == [{"rate_limit": 100}, {"default_action": "allow"}]
    assert waf.aws.networks("bad-networks") == ["203.0.113.0/24"]
    assert len(waf.aws.get("RateBasedRule", "slow-scanners")["MatchPredicates"]) == 1


def test_the_long_form_of_an_ipv6_network_is_no_change(waf):
    waf.aws.add_networks(waf.aws.create("IPSet", "six"), "2001:db8::/32")
    assert waf.aws.networks("six") == ["2001:0db8:0000:0000:0000:0000:0000:0000/32"]
    waf.unchanged({"conditions": {"six": ip("2001:db8::/32")}})


def swapped(example):
    rules = example["web_acls"]["site"]["rules"]
    rules["block-admin"]["priority"], rules["slow-scanners"]["priority"] = 2, 1
    example["rules"]["block-admin"]["conditions"][0]["negated"] = True
    return example


def test_priorities_and_negations_change_in_one_call_each(waf, example):
    waf.apply(example)
    change = waf.converge(swapped(example))["changes"][1]
    assert change["path"] == "waf_classic:web_acls:site:rules:block-admin"
    assert (change["old"], change["new"]) == ({"priority": 1}, {"priority": 2})
    assert waf.written() == ["UpdateRule", "UpdateWebACL"]
    assert waf.aws.priorities("site") == {"block-admin": 2, "slow-scanners": 1}


def test_nothing_is_taken_out_where_aws_refuses_the_one_call(waf, example):
    waf.apply(example)
    before = waf.aws.get("WebACL", "site"), waf.aws.get("Rule", "block-admin")
    waf.sim.classic_updates_in_order = False
    report = waf.apply(swapped(example))
    assert (report["result"], report["changes"]) == (False, [])
    assert {write.status for write in waf.tap.writes} == {400}
    assert (waf.aws.get("WebACL", "site"), waf.aws.get("Rule", "block-admin")) == before
    assert "declare a second rule in the new form" in waf.errors(report)["waf_classic:rules:block-admin"]


def test_a_rule_moves_by_way_of_a_second_one_where_aws_refuses_the_one_call(waf, example):
    waf.apply(example)
    waf.sim.classic_updates_in_order = False
    rules = example["web_acls"]["site"]["rules"]
    moved = rules["block-admin"] | {"priority": 7}
    report = waf.apply({"web_acls": {"site": {"rules": {"block-admin": moved}}}})
    assert "at a free priority" in waf.errors(report)["waf_classic:web_acls:site"]
    example["rules"]["second"], rules["second"] = example["rules"]["block-admin"], moved
    waf.converge(example)
    rules["block-admin"] = {"absent": True}
    waf.converge(example)
    assert waf.aws.priorities("site") == {"second": 7, "slow-scanners": 2}


def test_a_move_whose_reply_is_lost_ends_as_one_update(waf, example):
    waf.apply(example)
    example["web_acls"]["site"]["rules"]["block-admin"]["priority"] = 7
    waf.tap.inject(tap.lose_reply, lambda request: request.is_write)
    assert [change["action"] for change in waf.apply(example)["changes"]] == ["update"]
    assert (waf.aws.priorities("site"), waf.tap.unspent) == ({"block-admin": 7, "slow-scanners": 2}, 0)


def test_an_acls_undeclared_rules_stay_until_pruned_or_absent(waf, example):
    waf.apply(example)
    site = {"rules": {"block-admin": {"priority": 1, "action": "block"}}}
    tree = {"web_acls": {"site": site}}
    assert [note["path"] for note in waf.unchanged(tree)["undeclared"]] == [
        "waf_classic:web_acls:site:rules:slow-scanners"
    ]
    site["rules"]["block-admin"]["priority"] = 2
    assert "priority 2 is taken by `slow-scanners`" in waf.refused(tree)["waf_classic:web_acls:site"]
    waf.unchanged({"web_acls": {"site": {"prune": True, "rules": None}}})
    waf.converge({"web_acls": {"site": site | {"prune": True}}})
    assert waf.aws.priorities("site") == {"block-admin": 2}
    waf.converge(
        {"web_acls": {"site": {"rules": {"block-admin": {"absent": True}, "never": {"absent": True}}}}}
    )
    assert waf.aws.priorities("site") == {}


def test_what_aws_would_refuse_fails_in_the_preview_and_leaves_the_acl_whole(waf):
    waf.apply(everything())
    for rule, entry, words in [
        ("group", {"action": "block"}, "rules:group: is a rule group, which takes `override_action`"),
        ("all", {}, "rules:all: is a rule, which takes `action`"),
        ("rat", {"action": "block"}, "there is no rule `rat`; did you mean `rate`?"),
    ]:
        site = {"default_action": "allow", "rules": {rule: {"priority": 3} | entry}}
        assert words in waf.refused({"web_acls": {"site": site}})["waf_classic:web_acls:site"]
    errors = waf.refused(
        {
            "conditions": {"nets": {"type": "geo"}, "sql": {"filters": [{"country": "SE"}]}, "new": {}}
            | {"mars": {"type": "geo", "filters": [{"country": "ZZ"}]}},
            "rules": {"rate": {"rate_limit": None}, "all": {"metric_name": "Other"}},
            "rule_groups": {"more": {"rules": {"rate": {"priority": 1, "action": "block"}}}},
        }
    )
    expected = [
        "is fixed",
        "does not belong",
        "takes `type`",
        "no country `ZZ`",
        "is fixed",
        "is fixed",
        "rate-based",
    ]
    assert [words in error for words, error in zip(expected, errors.values(), strict=True)] == [True] * 7


def test_a_group_without_an_action_gets_the_override_none(waf):
    waf.converge(
        {
            "rule_groups": {"g": {}},
            "web_acls": {"a": {"default_action": "allow", "rules": {"g": {"priority": 1}}}},
        }
    )
    assert waf.aws.get("WebACL", "a")["Rules"][0]["OverrideAction"] == {"Type": "NONE"}


def test_replace_rebuilds_an_object_unless_it_is_in_use(waf, example):
    waf.apply(example | {"conditions": example["conditions"] | {"spare": ip("192.0.2.1")}})
    geo = {"type": "geo", "replace": True, "filters": [{"country": "SE"}]}
    assert "used by the rule `block-admin`" in str(waf.refused({"conditions": {"bad-networks": geo}}))
    waf.converge({"conditions": {"spare": geo}})
    assert (waf.aws.names("IPSet"), waf.aws.names("GeoMatchSet")) == (["bad-networks"], ["spare"])


def test_bad_input_is_found_whole_without_a_server(waf):
    byte = URI | {"position": "contains"}
    regex = [
        {"type": "regex", "filters": [URI | {"regex_pattern": {"name": "p", "regex_strings": [it]}}]}
        for it in "ab"
    ]
    twice = {name: {"priority": 1, "action": "block"} for name in "ab"}
    tree = {
        "conditions": {
            "a": ip("192.0.2.66/29", "0.0.0.0/0", "10.0.0.0/12"),
            "b": {"type": "byte", "filters": [byte | {"target_string": "x" * 51}]},
            "c": {"type": "byte", "filters": [byte | {"field_to_match": "header", "size": 1}]},
            "d": {"type": "geo", "filters": None},
        },
        "rules": {"r": {"rate_limit": 10, "metric_name": "a-b"}},
        "web_acls": {"w": {"rules": twice}, "x": {"associations": ["web"]}},
    }
    errors = waf.errors(waf.call("validate", tree))
    for path, words in {
        "conditions:a:filters:0:ip_address": "did you mean 192.0.2.64/29?",
        "conditions:a:filters:1:ip_address": "it takes /8, and /16 to /32",
        "conditions:a:filters:2:ip_address": "it takes /8, and /16 to /32",
        "conditions:b:filters:0:target_string": "has 51 bytes",
        "conditions:c:filters:0:header": "is required",
        "conditions:c:filters:0:target_string": "is required",
        "conditions:c:filters:0:size": "does not belong",
        "conditions:d:filters": "write `[]`",
        "rules:r:rate_limit": "100",
        "rules:r:metric_name": "letters and digits",
        "web_acls:w:rules:b": "priority 1 is declared twice",
        "web_acls:x:associations:web": "is not the ARN",
    }.items():
        assert words in errors.pop(f"waf_classic:{path}")
    assert (errors, waf.tap.requests) == ({}, [])
    between = {"conditions": dict(zip("ef", regex, strict=True)), "web_acls": {"w": {"associations": [ALB]}}}
    first, second = waf.errors(waf.call("validate", between)).values()
    assert "other patterns in the condition `e`" in first
    assert "regional: true" in second


def test_a_shared_name_is_refused_and_an_id_settles_it(waf):
    first, second = (waf.aws.create("IPSet", "twin") for _ in range(2))
    for tree in {"conditions": {"twin": ip()}}, {"rules": {"r": {"conditions": ["twin"]}}}:
        (error,) = waf.refused(tree).values()
        assert first in error
        assert second in error
    waf.converge(
        {"conditions": {"twin": ip("192.0.2.1") | {"id": first}}, "rules": {"r": {"conditions": [second]}}}
    )
    assert waf.aws.get("Rule", "r")["Predicates"][0]["DataId"] == second
    waf.unchanged(waf.call("export")["waf_classic"])


def test_only_reads_and_writes_its_part(waf, example):
    example["prune"] = ["conditions"]
    waf.aws.create("IPSet", "stranger")
    waf.converge(example, only="waf_classic:conditions:scanners")
    assert sorted(waf.written()) == [
        f"{verb}Regex{it}Set" for verb in ("Create", "Update") for it in ("Match", "Pattern")
    ]
    assert not [
        r for r in waf.tap.requests if "Rule" in r.action or "ACL" in r.action or r.action == "GetIPSet"
    ]
    waf.apply(example)
    for rule in example["web_acls"]["site"]["rules"].values():
        rule["priority"] += 10
    waf.converge(example, only="*:site:rules:block-admin")
    assert waf.aws.priorities("site") == {"block-admin": 11, "slow-scanners": 2}


def test_functions_and_states_for_one_resource(regional):
    waf, entries = (
        regional,
        {
            "regex_pattern_set": {"regex_strings": ["a"]},
            "condition": {"type": "regex", "filters": [URI | {"regex_pattern": {"name": "x"}}]},
            "rule": {"conditions": ["x"]},
            "rule_group": {"rules": {"x": {"priority": 1, "action": "block"}}},
            "web_acl": {"default_action": "allow", "rules": {"x": {"priority": 1}}},
        },
    )
    for kind, entry in entries.items():
        assert not waf.call(f"update_{kind}", "x", **entry)["result"]
        assert waf.state(f"{kind}_present", "x", test=True, **entry)["result"] is None
        assert waf.call(f"create_{kind}", "x", **entry)["change_tokens"]
        assert "exists already" in str(waf.call(f"create_{kind}", "x", **entry)["errors"])
        assert waf.state(f"{kind}_present", "x", **entry)["comment"] == "Already as declared."
        assert [it["id"] for it in waf.call(f"list_{kind}s")] == [waf.call(f"get_{kind}", "x")["id"]]
    assert waf.call("create_association", ALB, web_acl="x")["result"]
    assert waf.call("list_associations", web_acl="x") == [waf.call("get_association", ALB, web_acl="x")]
    assert waf.state("association_absent", ALB, web_acl="x")["changes"]
    for kind in reversed(entries):
        assert waf.state(f"{kind}_absent", "x")["result"]
        assert waf.call(f"delete_{kind}", "x")["changes"] == waf.call(f"list_{kind}s") == []


def test_associations_are_made_moved_and_pruned(regional):
    waf, allow = regional, {"default_action": "allow"}
    waf.converge({"web_acls": {"old": allow | {"associations": [ALB, STAGE]}, "new": allow}})
    assert waf.call("export")["waf_classic"]["web_acls"]["old"]["associations"] == {ALB: {}, STAGE: {}}
    waf.unchanged({"web_acls": {"old": allow}})
    assert "ListResourcesForWebACL" not in [request.action for request in waf.tap.requests]
    assert "protected by the web ACL `old`" in str(
        waf.refused({"web_acls": {"new": {"associations": [ALB]}}})
    )
    waf.converge(
        {
            "web_acls": {
                "old": {"associations": {}, "prune": True},
                "new": {"associations": {ALB: {"replace": True}}},
            }
        }
    )
    assert waf.sim.associations == {ALB: waf.aws.get("WebACL", "new")["WebACLArn"]}
    assert sorted(waf.written()) == ["AssociateWebACL", "DisassociateWebACL"]


def test_a_new_acl_spreads_before_it_is_associated_and_may_be_unavailable(regional, simulated_clock):
    regional.sim.propagation_seconds, seen = 60, []
    busy = Reply.of_json(400, {"__type": "WAFUnavailableEntityException", "message": "Not yet."})
    regional.tap.inject(
        lambda forward: seen.append(simulated_clock()) or (busy if len(seen) < 4 else forward()),
        lambda request: request.action == "AssociateWebACL",
        times=4,
    )
    regional.converge({"web_acls": {"site": {"default_action": "block", "associations": [ALB]}}})
    assert seen[0] >= 60
    assert list(regional.sim.associations) == [ALB]


def test_the_refusal_of_new_acls_points_to_the_translation(waf, example):
    waf.sim.classic_retired = True
    error = waf.errors(waf.apply(example))["waf_classic:web_acls:site"]
    assert "no longer accepts new web ACLs" in error
    assert "waf_classic.export_v2" in error
    assert waf.aws.names("Rule") == ["block-admin"]


def answer_with(waf, action, *replies):
    for reply in replies:
        waf.tap.inject(tap.answer(Reply.of_json(200, reply)), lambda request: request.action == action)


@pytest.mark.parametrize("count", [0, 1, 100, 101])
def test_listing_ends_and_finds_the_last_object(waf, count):
    ids = sorted(waf.aws.create("XssMatchSet", f"set-{number}") for number in range(count))
    assert [it["id"] for it in waf.call("list_conditions")] == ids


def test_a_marketplace_group_is_named_and_kept(waf):
    group, acl = (
        {"RuleGroupId": "seller-1", "Name": "Bots", "MetricName": "Bots"},
        {"default_action": "allow"},
    )
    waf.apply({"web_acls": {"site": acl}})
    answer_with(waf, "ListSubscribedRuleGroups", {"RuleGroups": [group]})
    answer_with(waf, "UpdateWebACL", {"ChangeToken": "t"})
    tree = {
        "wait": False,
        "web_acls": {"site": acl | {"rules": {"Bots": {"priority": 1, "excluded_rules": ["r-1"]}}}},
    }
    assert waf.apply(tree)["result"]
    sent = waf.tap.writes[0].json["Updates"][0]["ActivatedRule"]
    assert (sent["RuleId"], sent["Type"], sent["ExcludedRules"]) == ("seller-1", "GROUP", [{"RuleId": "r-1"}])
    held = {"WebACL": waf.aws.get("WebACL", "site") | {"Rules": [sent]}}
    answer_with(waf, "GetWebACL", held, held, held)
    answer_with(waf, "ListSubscribedRuleGroups", {"RuleGroups": [group]})
    waf.unchanged(tree)
    waf.unchanged(waf.call("export")["waf_classic"])


def test_recordings_of_real_aws_show_no_change(connect, shared_data):
    def recorded(name):
        return json.loads((shared_data / "waf-recordings" / "cloud-custodian" / f"{name}.json").read_text())[
            "data"
        ]

    waf = connect(regional=True)
    listed, got = (
        recorded(f"test_appelb_waf_value/waf-regional.{it}_1") for it in ("ListWebACLs", "GetWebACL")
    )
    answer_with(waf, "ListWebACLs", *[listed, {"WebACLs": []}] * 2)
    answer_with(waf, "GetWebACL", got, got)
    answer_with(waf, "ListResourcesForWebACL", {}, {})
    rules = {got["WebACL"]["Rules"][0]["RuleId"]: {"priority": 1, "action": "block"}}
    declared = {"web_acls": {"cfbpjxvoqbw": {"default_action": "allow", "rules": rules}}}
    assert waf.call("export") == {"waf_classic": declared}
    waf.unchanged(declared)

    waf = connect()
    answer_with(
        waf, "ListWebACLs", *(recorded(f"test_distribution_waf/waf.ListWebACLs_{page}") for page in (1, 2))
    )
    assert [acl["name"] for acl in waf.call("list_web_acls")] == ["test"]
    assert (len(waf.tap.requests), waf.tap.unspent) == (2, 0)
