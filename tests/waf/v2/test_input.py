"""A pillar as people type it, and what is refused without asking AWS."""

import pytest

from saltinfra.waf.v2.from_aws import from_aws
from saltinfra.waf.v2.model import UNIONS, shape_named
from saltinfra.waf.v2.to_aws import to_aws
from tests.fixtures.wafv2 import ALB, BUCKET, byte_match, from_set, needs, rule, site

GEO = rule(0)["statement"]
GROUP = {"rule_group_reference_statement": {"name": "g"}}
RATE = {"limit": 100, "aggregate_key_type": "IP"}
PLAIN = [{"priority": 0, "type": "NONE"}]
ARGUMENTS = {"AllQueryArguments": {}}
RULE = "web_acls:site:rules:r"


def ip_set(**keys):
    return {"ip_sets": {"s": keys}}


def with_rule(statement=None, **keys):
    return site(rules={"r": rule(1, statement, **keys)})


def regex_match(text):
    return {
        "regex_match_statement": {
            "regex_string": text,
            "field_to_match": "body",
            "text_transformations": PLAIN,
        }
    }


def geo_match(codes):
    return {"geo_match_statement": {"country_codes": codes}}


REFUSED = [
    (ip_set(addresses=["192.0.2.66/29"]), "ip_sets:s:addresses:0", "did you mean 192.0.2.64/29"),
    (ip_set(addresses=["0.0.0.0/0"]), "ip_sets:s:addresses:0", "0.0.0.0/1 and 128.0.0.0/1"),
    (ip_set(addresses=["192.0.2.1", "2001:db8::1"]), "ip_sets:s:addresses", "a set holds one family"),
    (ip_set(addresses=["192.0.2.1"], ip_address_version="ipv6"), "ip_sets:s:addresses", "an IPV6 set"),
    (ip_set(addresses=None), "ip_sets:s:addresses", "write `[]`"),
    (
        ip_set(addresses=[f"10.0.{n // 256}.{n % 256}" for n in range(10_001)]),
        "ip_sets:s:addresses",
        "10,001",
    ),
    (ip_set(description="Bob's (old)"), "ip_sets:s:description", "letters, digits, inner spaces"),
    (ip_set(tags={"a": "b&c"}), "ip_sets:s:tags:a", "only letters"),
    (ip_set(scope="CLOUDFRONT"), "ip_sets:s:scope", "takes a `profile`"),
    ({"ip_sets": {"a b/c?": {}}}, "ip_sets:a b/c?", "only letters, digits"),
    (
        {"regex_pattern_sets": {"p": {"patterns": ["x" * 200, "x" * 201]}}},
        "regex_pattern_sets:p:patterns:1",
        "at most 200 in a regex; split it",
    ),
    (
        {"rule_groups": {"h": {"rules": {"r": rule(1, GROUP, action=None)}}}},
        "rule_groups:h:rules:r:statement",
        "cannot hold",
    ),
    (with_rule(GROUP), f"{RULE}:action", "takes `override_action`"),
    (with_rule(override_action="count"), f"{RULE}:override_action", "only for a rule that refers to a group"),
    (with_rule(action=None), f"{RULE}:action", "is required"),
    (with_rule(action="blok"), f"{RULE}:action:blok", "did you mean `block`"),
    (with_rule(priority=True), f"{RULE}:priority", "whole number"),
    (with_rule(priority=None), f"{RULE}:priority", "is required"),
    (with_rule(GEO | from_set("s")), f"{RULE}:statement", "exactly one of"),
    (
        with_rule({"ip_set_reference_statement": {}}),
        f"{RULE}:statement:ip_set_reference_statement",
        "`name` or `arn`",
    ),
    (
        with_rule({"or_statement": {"statements": [GEO]}}),
        f"{RULE}:statement:or_statement:statements",
        "at least two",
    ),
    (
        with_rule({"not_statement": {"statement": {"rate_based_statement": RATE}}}),
        f"{RULE}:statement:not_statement",
        "cannot stand inside",
    ),
    (with_rule({"rate_based_statement": RATE | {"limit": 5}}), "limit", "5 should be at least 10"),
    (with_rule({"geo_match_statement": {"country_codes": None}}), "country_codes", "has no items"),
    (with_rule({"geo_match_statement": None}), "country_codes", "is required"),
    (with_rule(geo_match(["UK"])), "country_codes:0", "country code of ISO 3166; did you mean `GB`?"),
    (with_rule(geo_match(shape_named("CountryCode").enum[:51])), "country_codes", "at most 50; join"),
    (with_rule(regex_match("x" * 201)), "regex_string", "has 201 characters"),
    (with_rule(regex_match("^/admin\n")), "regex_string", "should be one line"),
    (with_rule(rule_labels=["a:b:c:d:e:f:g"]), "rule_labels:0", "at most 5 namespaces"),
    (
        with_rule(byte_match(text_transformations=[{"priority": n, "type": "NONE"} for n in range(11)])),
        "text_transformations",
        "at most 10",
    ),
    (
        with_rule({"rate_based_statement": RATE | {"scope_down_statment": GEO}})
        | {"ignore_unknown_keys": True},
        "scope_down_statment",
        "did you mean `scope_down_statement`",
    ),
    (with_rule(byte_match(search_string="é" * 101)), "search_string", "has 202 bytes"),
    (with_rule(byte_match(search_string=1.10)), "search_string", "quote it"),
    (with_rule(byte_match(SearchString="y")), "search_string", "given twice"),
    (with_rule(byte_match(text_transformations=PLAIN * 2)), "text_transformations", "used twice"),
    (with_rule(byte_match(positional_constraint="starts")), "constraint", "did you mean `STARTS_WITH`"),
    (site(rules={"q": rule(1), "r": rule(1)}), RULE, "priority 1 is declared twice"),
    (site(rules=[rule(1, name="r"), rule(2, Name="r")]), "web_acls:site", "`r` is declared twice"),
    (site(token_domains=None), "token_domains", "write `[]`"),
    (site(default_acton="block"), "default_acton", "did you mean `default_action`"),
    (site(logging={"destination": "arn:aws:s3:::my-own-logs"}), "destination_configs", "aws-waf-logs-"),
    (
        site(logging={"destination": BUCKET, "redacted_fields": "body"}),
        "redacted_fields",
        "cannot be redacted",
    ),
    (site(associations=["my-balancer"]), "associations:my-balancer", "should be the ARN"),
    (site(associations=["arn:aws:cloudfront::1:distribution/E1"]), "E1", "takes a CLOUDFRONT ACL"),
    ({"web_acls": {name: {"associations": ALB} for name in "ab"}}, ALB, "also declared for `a`"),
]


@pytest.mark.parametrize(("tree", "path", "words"), REFUSED, ids=[words for _, _, words in REFUSED])
def test_bad_input_is_refused_with_its_path_and_cause(salt, tree, path, words):
    (error,) = salt.call("wafv2.validate", tree)["errors"]
    assert error["path"].endswith(path)
    assert words in error["comment"]


@needs("wafv2", "RateBasedStatement", "EvaluationWindowSec")
def test_a_rate_window_is_one_of_four(salt):
    tree = with_rule({"rate_based_statement": RATE | {"evaluation_window_sec": 90}})
    (error,) = salt.call("wafv2.validate", tree)["errors"]
    assert "one of 60, 120, 300, 600" in error["comment"]


def test_all_errors_come_at_once_and_before_any_request(strict_waf):
    tree = ip_set(addresses=["nonsense"]) | with_rule(byte_match(size=1, field_to_match="uri"), priority=-1)
    assert (len(strict_waf.refused(tree)), strict_waf.tap.requests) == (4, [])


def test_other_spellings_are_the_same_acl(strict_waf):
    countries = {"geo_match_statement": {"country_codes": ["NO", "SE"]}}
    header = byte_match(search_string="404", field_to_match={"single_header": {"name": "x-code"}})
    strict_waf.apply(with_rule({"and_statement": {"statements": [countries, header]}}))
    typed_header = {
        "SearchString": 404,
        "field-to-match": {"SingleHeader": "X-Code"},
        "PositionalConstraint": "exactly",
        "text_transformations": {"Priority": "0", "Type": "none"},
    }
    for codes in (["se", False], "SE, no"):
        statements = [
            {"GeoMatchStatement": {"CountryCodes": codes}},
            None,
            {"ByteMatchStatement": typed_header},
        ]
        pasted = {"Name": "r", "Priority": "1", "Action": {"Block": None}}
        pasted["Statement"] = {"AndStatement": {"Statements": statements}}
        pasted["VisibilityConfig"] = {"SampledRequestsEnabled": "yes", "MetricName": "r"}
        strict_waf.unchanged({"web_acls": {"site": {"DefaultAction": "ALLOW", "Rules": [pasted]}}})


def sample(shape):
    """The fullest value that fits a shape of the model."""
    if shape.type_name == "structure":
        names = list(shape.members)
        if shape.name in UNIONS:
            names = ["GeoMatchStatement"] if shape.name == "Statement" else names[:1]
        if "PreParseTextTransformations" in names:
            return {name: sample(shape.members[name]) for name in names} | {"FieldToMatch": ARGUMENTS}
        return {name: sample(shape.members[name]) for name in names}
    if shape.type_name == "list":
        return [sample(shape.member)] * (2 if shape.member.name == "Statement" else 1)
    if shape.type_name == "string":
        fitting = {"LabelNamespace": "a:", "ResourceArn": ALB}.get(shape.name, "abc")
        return (
            shape.enum[-1]
            if shape.enum
            else "arn:aws:iam::123456789012:role/r"
            if "Role" in shape.name
            else fitting
        )
    return {"blob": b"\xff\x00", "boolean": True}.get(
        shape.type_name, min(600, shape.metadata.get("max", 600))
    )


@pytest.mark.parametrize("name", shape_named("Statement").members)
def test_every_statement_of_the_model_survives_the_trip_through_the_pillars_spelling(name):
    statement = shape_named("Statement")
    wire = {name: sample(statement.members[name])}
    assert to_aws(statement, wire) == wire
    said = from_aws("Statement", wire, lambda statement, arn: None)
    assert from_aws("Statement", to_aws(statement, said), lambda statement, arn: None) == said
    assert len(said[next(iter(said))]) == len(wire[name])
