"""`wafv2.why_blocked`."""

import time

import pytest
from salt.exceptions import CommandExecutionError

from saltinfra.waf.v2.matching import GROUP_DECIDES, Rule
from sandbox.process import ROOT
from tests.fixtures.wafv2 import byte_match, from_set, on, refusal, rule, site

IP = "203.0.113.7"
SETS = {"ip_sets": {"bad": {"addresses": ["203.0.113.0/24"]}, "office": {"addresses": ["192.0.2.0/24"]}}}
BAD, OFFICE = from_set("bad"), from_set("office")
HEADER = {"header_name": "X-Real-IP", "fallback_behavior": "NO_MATCH"}
FORWARDED = {
    "ip_set_reference_statement": {
        "name": "bad",
        "ip_set_forwarded_ip_config": HEADER | {"position": "FIRST"},
    }
}
ALLOWED, BLOCKED = "site: allowed by default", "site: BLOCKED by the rule a"
MAYBE = f"{ALLOWED}, unless stopped first by a"
NO_RULE = "No rule singles out this address."


def negated(statement):
    return {"not_statement": {"statement": statement}}


def joined(how, *statements):
    return {f"{how}_statement": {"statements": list(statements)}}


def rate(**keys):
    return {"rate_based_statement": {"limit": 100, "aggregate_key_type": "IP"} | keys}


def managed(**keys):
    statement = {"vendor_name": "AWS", "name": "AWSManagedRulesCommonRuleSet"} | keys
    return {"priority": 9, "statement": {"managed_rule_group_statement": statement}}


def with_group(rules, overrides=None, **keys):
    statement = {"rule_group_reference_statement": {"name": "shared"} | (overrides or {})}
    group = {"rule_groups": {"shared": {"capacity": 100, "rules": rules}}}
    return SETS | group | site(rules={"g": {"priority": 1, "statement": statement} | keys})


@pytest.fixture
def ask(strict_waf):
    def ask(tree=None, address=IP, **keys):
        if tree:
            assert strict_waf.apply(tree)["errors"] == []
        answer = strict_waf.call("why_blocked", address, **keys)
        assert strict_waf.written == []
        return answer

    return ask


def acl_arn(waf):
    return waf.held("WebACL", "site")["ARN"]


@pytest.mark.parametrize(
    ("entry", "verdict", "line"),
    [
        (rule(1, BAD), BLOCKED, "(block) matches: it is in the set bad"),
        (rule(1, OFFICE), ALLOWED, None),
        (rule(1, BAD, action="count"), ALLOWED, "(count) matches: it is in the set bad"),
        (rule(1, BAD, action="captcha"), MAYBE, "(captcha) matches: it is in the set bad"),
        (rule(1, negated(OFFICE)), BLOCKED, "(block) matches: it is not in the set office"),
        (rule(1, negated(BAD)), ALLOWED, "(block) does not match: it is in the set bad"),
        (rule(1, joined("and", BAD, byte_match())), MAYBE, "(block) may match: it is in the set bad"),
        (rule(1, joined("and", OFFICE, byte_match())), ALLOWED, None),
        (rule(1, joined("or", OFFICE, BAD, byte_match())), BLOCKED, "(block) matches: it is in the set bad"),
        (rule(1, FORWARDED), MAYBE, "(block) matches if X-Real-IP names it: it is in the set bad"),
        (rule(1, joined("or", BAD, FORWARDED)), BLOCKED, "(block) matches: it is in the set bad"),
        (
            rule(1, negated(FORWARDED)),
            MAYBE,
            "(block) does not match if X-Real-IP names it: it is in the set bad",
        ),
        (
            rule(1, joined("and", OFFICE, FORWARDED)),
            MAYBE,
            "(block) may match if X-Real-IP names it: it is in the set bad",
        ),
        (
            managed(scope_down_statement=negated(OFFICE)),
            MAYBE,
            "(rule group) may match: it is not in the set office",
        ),
        (
            managed(scope_down_statement=negated(BAD)),
            ALLOWED,
            "(rule group) does not match: it is in the set bad",
        ),
    ],
)
def test_what_a_statement_makes_of_the_address(ask, entry, verdict, line):
    answer = ask(SETS | site(rules={"a": entry}))
    assert (answer["answer"], answer["rules"]) == ([verdict], [f"site/a {line}" if line else NO_RULE])


def test_an_allow_list_that_lacks_it_and_one_that_comes_first(ask):
    rules = {"staff": rule(1, OFFICE, action="allow"), "path": rule(2, byte_match(), action="allow")}
    rules["late"] = rule(3, negated(BAD))
    answer = ask(SETS | site(default_action="block", rules=rules))
    assert answer["answer"] == ["site: BLOCKED by default, unless allowed first by path"]
    assert answer["rules"][0] == "site/staff (allow) does not match: it is not in the set office"
    answer = ask(address="192.0.2.9")
    assert answer["answer"] == ["site: allowed by the rule staff"]
    assert answer["rules"][1].endswith("never reached, as staff comes first")


@pytest.mark.parametrize(
    ("overrides", "keys", "action", "verdict"),
    [
        ({}, {}, "block", "site: BLOCKED by the rule g/a"),
        ({}, {"override_action": "count"}, "count, overriding block", ALLOWED),
        ({"excluded_rules": [{"name": "a"}]}, {}, "count, overriding block", ALLOWED),
        (
            {"rule_action_overrides": [{"name": "a", "action_to_use": {"allow": {}}}]},
            {},
            "allow, overriding block",
            "site: allowed by the rule g/a",
        ),
    ],
)
def test_the_action_of_a_rule_in_a_group_is_the_one_after_overrides(ask, overrides, keys, action, verdict):
    answer = ask(with_group({"a": rule(1, BAD)}, overrides, **keys))
    assert answer["answer"] == [verdict]
    assert answer["rules"] == [f"site/g/a ({action}) matches: it is in the set bad"]


@pytest.mark.parametrize("address", [IP, "2001:db8::7"])
def test_rate_rules(ask, strict_waf, address):
    keyed = rate(aggregate_key_type="CUSTOM_KEYS", custom_keys=[{"ip": {}}, {"http_method": {}}])
    rules = {"keyed": rule(1, keyed), "idle": rule(2, rate()), "a": rule(4, rate())}
    rules["staff"] = rule(3, rate(scope_down_statement=OFFICE))
    assert ask(with_group(rules), address)["answer"] == [f"{ALLOWED}, unless stopped first by g/keyed"]
    strict_waf.sim.limit_address(acl_arn(strict_waf), "a", address, within="g")
    strict_waf.sim.limit_address(acl_arn(strict_waf), "idle", "203.0.113.70", within="g")
    answer = ask(address=address)
    assert answer["answer"] == ["site: BLOCKED by the rule g/a"]
    assert answer["rules"] == ["site/g/a (block) matches: it is now over the limit of 100 requests in 300 s"]
    assert answer["unknown"][0].endswith("by address alone: site/g/keyed.")
    asked = filter(on("GetRateBasedStatementManagedKeys"), strict_waf.tap.requests)
    assert {request.json["RuleName"] for request in asked} == {"idle", "a"}


def test_a_rate_rule_for_requests_that_come_through_a_proxy(ask, strict_waf):
    proxied = rate(aggregate_key_type="FORWARDED_IP", forwarded_ip_config=HEADER, scope_down_statement=OFFICE)
    ask(SETS | site(rules={"a": rule(1, proxied)}))
    strict_waf.sim.limit_address(acl_arn(strict_waf), "a", IP)
    answer = ask()
    assert answer["answer"] == [MAYBE]
    assert answer["rules"][0].startswith("site/a (block) may match if X-Real-IP names it: it is now over")
    assert answer["unknown"][0].endswith("others see the proxy's: site/a.")


@pytest.mark.parametrize(("vendor", "may_allow"), [("AWS", False), ("Example", True)])
def test_the_managed_group_of_another_vendor_may_allow(vendor, may_allow):
    statement = {"ManagedRuleGroupStatement": {"VendorName": vendor, "Name": "Rules"}}
    assert Rule("a", statement, GROUP_DECIDES, GROUP_DECIDES).may_allow == may_allow


def test_samples_are_summed_up_by_rule_and_cannot_steer_the_terminal(ask, strict_waf):
    quiet = rule(1, visibility_config={"sampled_requests_enabled": False})
    ask(site(rules={"quiet": quiet, "aws": managed()}))
    now, arn = int(time.time()), acl_arn(strict_waf)

    def sample(metric, age, request, **members):
        request = {"ClientIP": IP, "Method": "GET", "URI": "/"} | request
        strict_waf.sim.add_sampled_request(arn, metric, Request=request, Timestamp=now - age, **members)

    inner = {"RuleNameWithinRuleGroup": "AWS#AWSManagedRulesCommonRuleSet#NoUserAgent_HEADER"}
    sample("aws", 90, {}, **inner)
    sample("aws", 60, {"URI": "/\x1b[2J?token=secret"}, **inner)
    sample("aws", 4 * 3600, {}, **inner)
    proxied = {"ClientIP": "10.0.0.1", "Headers": [{"Name": "X-Forwarded-For", "Value": f"unknown, {IP}"}]}
    sample("site", 5, proxied, Action="ALLOW")
    for _ in range(500):
        sample("site", 5, {"ClientIP": "203.0.113.70"}, Action="ALLOW")
    answer = ask()
    blocked, allowed = answer["samples"]
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(now - 60))
    assert blocked == rf"2 x BLOCK by site/aws/NoUserAgent_HEADER, last at {when} UTC: GET /\x1b[2J"
    assert allowed.startswith("1 x ALLOW by site/(default) (named in x-forwarded-for)")
    for words in ("own lists of addresses: site/aws", "off for site/quiet", "CLOUDFRONT"):
        assert words in "\n".join(answer["unknown"])
    assert "sampled for site/(default) (500 of 501)" in "\n".join(answer["unknown"])


@pytest.mark.parametrize(
    ("call", "verdict"),
    [
        *(
            (call, "site: BLOCKED by the rule g/a")
            for call in (
                "ListIPSets",
                "ListTagsForResource",
                "GetSampledRequests",
                "GetRateBasedStatementManagedKeys",
            )
        ),
        ("GetIPSet", f"{ALLOWED}, unless stopped first by g/a"),
        ("GetRuleGroup", f"{ALLOWED}, unless stopped first by g"),
        *((call, "No web ACL was read; see `unknown`.") for call in ("ListWebACLs", "GetWebACL")),
    ],
)
def test_a_denied_call_leaves_only_a_gap(ask, strict_waf, call, verdict):
    ask(with_group({"a": rule(1, BAD), "r": rule(2, rate())}))
    strict_waf.tap.inject(refusal("AccessDeniedException"), on(call), times=float("inf"))
    answer = ask()
    assert answer["answer"] == [verdict]
    assert answer["unknown"][0].endswith(f"{call} answered AccessDeniedException.")
    assert ("with no end" in answer["ip_sets"][0]) == (call not in ("ListTagsForResource", "GetIPSet"))


@pytest.mark.parametrize(
    ("call", "section", "none", "things"),
    [
        (
            "GetSampledRequests",
            "samples",
            "No sample of the last 180 minutes is from this address.",
            "samples",
        ),
        ("GetIPSet", "ip_sets", "No IP set holds 198.51.100.1.", "IP sets"),
        ("GetWebACL", "rules", NO_RULE, "rules"),
    ],
)
def test_finding_nothing_is_told_from_reading_nothing(ask, strict_waf, call, section, none, things):
    acl = site(rules={"a": rule(1, BAD)})["web_acls"]["site"]
    assert ask(SETS | {"web_acls": {"a": acl, "b": acl}}, "198.51.100.1")[section] == [none]
    strict_waf.tap.inject(refusal("AccessDeniedException"), on(call))
    assert ask(address="198.51.100.1")[section] == [
        f"{none} But some {things} could not be read; see `unknown`."
    ]
    strict_waf.tap.inject(refusal("AccessDeniedException"), on(call), times=float("inf"))
    assert ask(address="198.51.100.1")[section] == [f"The {things} could not be read; see `unknown`."]


def test_many_denials_take_one_line(ask, strict_waf):
    ask(site(rules={f"r{number}": rule(number) for number in range(70)}))
    strict_waf.tap.inject(refusal("AccessDeniedException"), on("GetSampledRequests"), times=float("inf"))
    (gap,) = [line for line in ask()["unknown"] if line.startswith("Could not")]
    assert "and 66 more" in gap


def test_the_groups_of_firewall_manager_and_shield_take_their_turn(ask, strict_waf):
    ask(site())
    strict_waf.sim.add_firewall_manager_groups(acl_arn(strict_waf))
    shield = strict_waf.sim.add_shield_rule(acl_arn(strict_waf))["Name"]
    answer = ask()
    first, last = (
        "FMManaged-AWSManagedRulesAmazonIpReputationList",
        "FMManaged-AWSManagedRulesAnonymousIpList",
    )
    assert answer["answer"] == [f"{ALLOWED}, unless stopped first by {first}, {shield}, {last}"]
    assert answer["unknown"][0].startswith(f"Could not read the rule group {shield}")


def test_addresses_as_people_paste_them_and_bad_input(ask, strict_waf):
    ask({"ip_sets": SETS["ip_sets"] | {"six": {"addresses": ["2001:db8::/32"]}}} | site())
    unused = ", with no end; no web ACL that was read uses this set"
    for typed in (f" {IP}/32", f"::ffff:{IP}"):
        assert ask(address=typed)["ip_sets"] == [f"bad holds 203.0.113.0/24{unused}"]
    assert ask(address="2001:DB8:0::7")["ip_sets"] == [f"six holds 2001:db8::/32{unused}"]
    for typed in ("203.0.113.0/24", "shop.example", "", None, 7):
        with pytest.raises(CommandExecutionError, match="address"):
            ask(address=typed)
    with pytest.raises(CommandExecutionError, match="did you mean `site`"):
        ask(web_acl="sight")
    strict_waf.tap.inject(refusal("UnrecognizedClientException"), on("ListWebACLs"))
    with pytest.raises(CommandExecutionError, match="does not accept the credentials"):
        ask()


def test_the_other_scope_and_one_acl(ask, strict_waf):
    acls = {name: {"default_action": "block"} for name in ("a", "b")}
    assert strict_waf.apply({"scope": "CLOUDFRONT", "web_acls": acls})["result"]
    assert ask()["answer"] == ["No web ACL was read; see `unknown`."]
    assert ask()["samples"] == ["There are no samples to read; see `unknown`."]
    strict_waf.configure(scope="CLOUDFRONT")
    assert ask(web_acl="b")["answer"] == ["b: BLOCKED by default"]


def test_a_block_is_shown_with_its_end_and_reason(ask, strict_waf, monkeypatch):
    ask(SETS | site(rules={"a": rule(1, BAD)}))
    monkeypatch.setattr("saltinfra.core.clock.wall", lambda: 1_800_000_000)
    assert strict_waf.call("add_addresses", "bad", IP, ttl="2h", reason="scraping, again")["result"]
    block = f"bad holds {IP}/32 until 2027-01-15 10:00:00 UTC (scraping, again)"
    assert ask()["ip_sets"] == ["bad holds 203.0.113.0/24, with no end", block]
    monkeypatch.setattr("saltinfra.core.clock.wall", lambda: 1_800_007_201)
    answer = ask()
    assert answer["ip_sets"][1] == f"{block}; that has passed, so run wafv2.expire_addresses"
    assert answer["answer"] == [BLOCKED]


def test_what_salt_call_prints(minion, strict_waf):
    minion.configure(wafv2=strict_waf.aws.settings)
    minion.set_pillar((ROOT / "examples" / "wafv2.yaml").read_text())
    assert minion.call("wafv2.apply").code == 0
    assert strict_waf.call("add_addresses", "blocked", IP, ttl="2h", reason="credential stuffing")["result"]
    request = {"ClientIP": IP, "Method": "POST", "URI": "/login"}
    for metric, age in (("slow-logins", 400), ("slow-logins", 300), ("blocked", 20)):
        strict_waf.sim.add_sampled_request(
            acl_arn(strict_waf), metric, Request=request, Timestamp=time.time() - age
        )
    strict_waf.sim.limit_address(acl_arn(strict_waf), "slow-logins", IP)
    printed = minion.printed("wafv2.why_blocked", IP)
    lines = [line.strip() for line in printed.stdout.splitlines()]
    assert (printed.code, lines[2:4]) == (0, ["answer:", "- site: BLOCKED by the rule blocked"])
    assert "(credential stuffing)" in lines[5]
    assert len(lines) < 20
