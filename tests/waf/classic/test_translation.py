"""`export_v2` keeps the meaning, and lists what it cannot keep."""

from base64 import b64encode
from ipaddress import ip_address
from random import Random

import pytest
from salt.exceptions import CommandExecutionError

from sandbox import tap
from sandbox.server import Reply
from tests.waf.classic.evaluators import POSITIONS, TRANSFORMATIONS, ClassicFirewall, V2Firewall

ALB = "arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/app/web/50dc6c495c0c9188"
TYPES = ["ip", "geo", "byte", "size", "sql", "xss", "regex", "byte", "size"]
FIELDS = ["uri", "query_string", "method", "body", "header", "single_query_arg", "all_query_args"]
NETWORKS = ["10.0.0.0/8", "10.1.0.0/16", "192.0.2.7", "2001:db8::/32", "2001:db8:1::/48"]
ADDRESSES = ["10.1.2.3", "10.9.0.1", "192.0.2.7", "192.0.2.8", "2001:db8:1::1", "2001:db8:2::1", "::2"]
COMPARISONS = ["eq", "ne", "le", "lt", "ge", "gt"]
COUNTRIES = ["NO", "SE", "US"]
TARGETS = [b"admin", b"a b", b"\xff"]
PIECES = [
    *TARGETS,
    b"ADMIN",
    b"%61dmin",
    b"ad^min",
    b"a  b",
    b"/",
    b"' or ",
    b"' OR ",
    b"<script",
    b"&lt;script",
]


def random_filter(random, type_):
    if type_ in ("ip", "geo"):
        return (
            {"ip_address": random.choice(NETWORKS)}
            if type_ == "ip"
            else {"country": random.choice(COUNTRIES)}
        )
    field = random.choice(FIELDS)
    entry = {"field_to_match": field, "transformation": random.choice(list(TRANSFORMATIONS))}
    if key := {"header": "header", "single_query_arg": "query_arg"}.get(field):
        entry[key] = random.choice("AB")
    if type_ == "byte":
        target = b64encode(random.choice(TARGETS)).decode()
        entry |= {"position": random.choice(list(POSITIONS)), "target_base64": target}
    elif type_ == "size":
        entry |= {
            "comparison": random.choice(COMPARISONS),
            "size": random.choice([0, 5]),
        }
    elif type_ == "regex":
        entry["regex_pattern"] = {"name": random.choice(["p q", "p/q"])}
    return entry


def random_tree(random):
    """Its names need cleaning, and clash once they are clean."""

    def some(names, fewest, most):
        return random.sample(sorted(names), random.randint(fewest, most))

    def named(count):
        return [f"n{' /-'[number % 3]}{number // 3}" for number in range(count)]

    def activated(names):
        priorities = random.sample(range(20), len(names))
        actions = random.choices(["allow", "block", "count"], k=len(names))
        return {n: {"priority": p, "action": a} for n, p, a in zip(names, priorities, actions, strict=True)}

    conditions, rules, acls = {}, {}, {}
    for name, type_ in zip(named(18), TYPES * 2, strict=True):
        count = 1 if type_ == "regex" else random.randint(1, 3)
        conditions[name] = {"type": type_, "filters": [random_filter(random, type_) for _ in range(count)]}
    for number, name in enumerate(named(18)):
        is_rated = number >= 15
        used = some(conditions, 0, 2) if is_rated else {name, *some(conditions, 0, 2)}
        rules[name] = {"conditions": [{"name": it, "negated": random.random() < 0.4} for it in sorted(used)]}
        rules[name] |= {"rate_limit": random.choice([100, 200])} if is_rated else {}
    groups = {f"g {number}": {"rules": activated(some(named(15), 2, 4))} for number in range(2)}
    for number in range(8):
        held = activated(some(rules, 2, 6) + some(groups, 0, 2))
        for name in sorted(held.keys() & groups.keys()):
            held[name] |= {"action": None, "override_action": random.choice(["none", "none", "count"])}
            held[name]["excluded_rules"] = some(groups[name]["rules"], 0, 2)
        acls[f"acl-{number}"] = {"default_action": random.choice(["allow", "block"]), "rules": held}
    # Every comparison of a body's size with the limit of inspection, where the two APIs differ most.
    for comparison in COMPARISONS:
        size = {"field_to_match": "body", "comparison": comparison, "size": 8192}
        conditions[comparison] = {"type": "size", "filters": [size]}
        rules[comparison] = {"conditions": [comparison]}
    counted = {name: {"priority": n, "action": "count"} for n, name in enumerate(COMPARISONS)}
    acls["bodies"] = {"default_action": "allow", "rules": counted}
    patterns = {"p q": {"regex_strings": ["^a", "min$"]}, "p/q": {"regex_strings": ["[A-Z]{2,}"]}}
    tree = {"conditions": conditions, "rules": rules, "rule_groups": groups, "web_acls": acls}
    return tree | {"regex_pattern_sets": patterns, "wait": False}


def random_request(random):
    def text():
        return b"".join(random.choices(PIECES, k=random.randint(0, 3)))

    def fields():
        return {name: text() for name in "ab" if random.random() < 0.8}

    origin = {"ip": ip_address(random.choice(ADDRESSES)), "country": random.choice(COUNTRIES)}
    body = text() + b"x" * random.choice([0] * 8 + [8192, 9000]) + text()
    parts = {"uri": text(), "query": text(), "method": text(), "headers": fields(), "args": fields()}
    return origin | parts | {"body": body, "rate": random.choice([1, 100, 101, 201])}


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "server"), [(2, "strict"), pytest.param(3, "moto", marks=pytest.mark.moto)])
def test_random_acls_and_their_translations_give_the_same_verdicts(connect, runs, request, seed, server):
    random, waf = Random(seed), connect(regional=server == "moto")
    assert waf.apply(random_tree(random))["errors"] == []
    tree = waf.call("export_v2")["wafv2"]
    if server == "moto":  # which has no CheckCapacity
        tree["rule_groups"] = {name: it | {"capacity": 1000} for name, it in tree["rule_groups"].items()}
    aws = request.getfixturevalue(f"{server}_aws")
    v2 = runs("wafv2", "wafv2", aws)
    assert v2.apply(tree)["errors"] == []
    v2.unchanged(tree)

    classic, translated = ClassicFirewall(waf.aws), V2Firewall(aws.client(), tree["scope"])
    requests, outcomes = [random_request(random) for _ in range(200)], set()
    for acl in waf.aws.summaries("WebACL"):
        for each in requests:
            verdict = classic.verdict(acl["WebACLId"], each)
            assert translated.verdict(acl["Name"], each) == verdict
            outcomes.add((acl["Name"], str(verdict)))
    assert len(outcomes) >= 24  # so the requests do reach different rules


def test_the_example_is_translated_whole(waf, example):
    waf.apply(example)
    exported = waf.call("export_v2")
    assert (exported["not_carried_over"], waf.tap.writes) == ([], [])
    tree = exported["wafv2"]
    assert (tree["scope"], tree["ip_sets"]) == (
        "CLOUDFRONT",
        {"bad-networks": {"addresses": ["203.0.113.0/24"]}},
    )
    assert tree["web_acls"]["site"]["rules"]["slow-scanners"] == {
        "priority": 2,
        "action": "count",
        "visibility_config": {"metric_name": "slowscanners"},
        "statement": {
            "rate_based_statement": {
                "limit": 100,
                "aggregate_key_type": "IP",
                "evaluation_window_sec": 300,
                "scope_down_statement": {
                    "regex_pattern_set_reference_statement": {
                        "name": "scanners",
                        "field_to_match": {"single_header": {"name": "user-agent"}},
                        "text_transformations": [{"priority": 0, "type": "NONE"}],
                    }
                },
            }
        },
    }


def test_all_that_does_not_carry_over_is_listed(regional):
    waf, body = regional, {"field_to_match": "body"}
    conditions = {
        "empty": {"type": "ip"},
        "huge": {"type": "size", "filters": [body | {"comparison": "gt", "size": 10**6}]},
        "long": {"type": "xss", "filters": [{"field_to_match": "header", "header": "x" * 65}]},
        "posted": {"type": "sql", "filters": [body]},
    }
    rules = {name: {"conditions": [name]} for name in conditions} | {"bare": {}}
    site = {"rules": {name: {"priority": n, "action": "block"} for n, name in enumerate(rules)}}
    site |= {"default_action": "count", "associations": [ALB]}
    conditions["my office"] = {"type": "ip", "filters": [{"ip_address": "192.0.2.1"}]}
    assert waf.apply({"conditions": conditions, "rules": rules | {"idle": {}}, "web_acls": {"site": site}})[
        "result"
    ]
    acl = waf.aws.get("WebACL", "site") | {"MetricName": "All"}
    stream = "arn:aws:firehose:us-east-1:123456789012:deliverystream/aws-waf-logs-site"
    logging = {"ResourceArn": acl["WebACLArn"], "LogDestinationConfigs": [stream]}
    waf.aws.call("PutLoggingConfiguration", LoggingConfiguration=logging)
    waf.aws.call("TagResource", ResourceARN=acl["WebACLArn"], Tags=[{"Key": "team", "Value": "web"}])
    acl["Rules"].append(
        {"Priority": 9, "RuleId": "seller-1", "Type": "GROUP", "OverrideAction": {"Type": "NONE"}}
    )
    waf.tap.inject(tap.answer(Reply.of_json(200, {"WebACL": acl})), lambda it: it.action == "GetWebACL")

    exported = waf.call("export_v2")
    expected = [
        "site: its default action",
        "site: its metric name",
        "empty: all of it: it has no filters",
        "site: its rule `empty`, which has the condition `empty`, which has no filters",
        "site: its rule `huge`, which has the condition `huge`, which compares a body with 1,000,000 bytes",
        "site: its rule `long`, which has the condition `long`, which names a field of 65 characters",
        "posted: its limit of 8,192 bytes",
        "site: its rule `bare`, which has no conditions",
        "site: its rule group `seller-1`, which is a Marketplace",
        f"site: its association with {ALB}",
        "site: its logging",
        "idle: all of it",
        "my office: its name: v2 has it as `my-office`",
    ]
    listed = [f"{it['name']}: {it['what']}" for it in exported["not_carried_over"]]
    assert [said[: len(start)] for said, start in zip(listed, expected, strict=True)] == expected
    site = exported["wafv2"]["web_acls"]["site"]
    assert (list(site), list(site["rules"]), site["tags"]) == (["rules", "tags"], ["posted"], {"team": "web"})
    assert list(exported["wafv2"]["ip_sets"]) == ["my-office"]
    assert list(waf.call("export_v2", "s*")["wafv2"]) == ["scope", "region", "web_acls"]
    with pytest.raises(CommandExecutionError, match="did you mean `site`"):
        waf.call("export_v2", "sit")
