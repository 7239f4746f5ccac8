"""The simulator's WAFv2, CloudFront and STS, through real botocore."""

import time

import botocore.session
import pytest
from botocore.exceptions import ClientError

import sandbox.aws
from tests.fixtures.wafv2 import needs

SEEN = {"SampledRequestsEnabled": True, "CloudWatchMetricsEnabled": True, "MetricName": "m"}
PLAIN = [{"Priority": 0, "Type": "NONE"}]
GEO = {"GeoMatchStatement": {"CountryCodes": ["NL"]}}
RATE = {"RateBasedStatement": {"Limit": 100, "AggregateKeyType": "IP"}}
COMMON = {"ManagedRuleGroupStatement": {"VendorName": "AWS", "Name": "AWSManagedRulesCommonRuleSet"}}
OVERRIDE = {"OverrideAction": {"None": {}}}
BALANCER = "arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/app/web/1"
STAGE = "arn:aws:apigateway:us-east-1::/restapis/a/stages/prod"
BUCKET = "arn:aws:s3:::aws-waf-logs-a"
ACL = {"DefaultAction": {"Allow": {}}, "VisibilityConfig": SEEN}
INVALID, LIMIT, MISSING = (
    f"WAF{name}Exception" for name in ("InvalidParameter", "LimitsExceeded", "NonexistentItem")
)


@pytest.fixture
def waf(strict_aws):
    return strict_aws.client()


def refused(code):
    return pytest.raises(ClientError, match=rf"\({code}\)")


def rule(statement, priority=1, action=None):
    named = {"Name": f"r{priority}", "Priority": priority, "VisibilityConfig": SEEN}
    return named | {"Statement": statement} | ({"Action": {"Block": {}}} if action is None else action)


def match(kind="ByteMatch", field=None, steps=PLAIN, **members):
    if kind == "ByteMatch":
        members = {"SearchString": b"\xff", "PositionalConstraint": "EXACTLY"} | members
    return {
        f"{kind}Statement": {"FieldToMatch": field or {"UriPath": {}}, "TextTransformations": steps} | members
    }


def uses(ip_set):
    return {"IPSetReferenceStatement": {"ARN": ip_set["ARN"]}}


def make_set(waf, **members):
    base = {"Name": "s", "Scope": "REGIONAL", "IPAddressVersion": "IPV4", "Addresses": []}
    return waf.create_ip_set(**base | members)["Summary"]


def make_acl(waf, **members):
    return waf.create_web_acl(**{"Name": "a", "Scope": "REGIONAL"} | ACL | members)["Summary"]


def make_group(waf, **members):
    base = {"Name": "g", "Scope": "REGIONAL", "Capacity": 50, "VisibilityConfig": SEEN}
    return waf.create_rule_group(**base | members)["Summary"]


def key(summary, scope="REGIONAL"):
    return {"Name": summary["Name"], "Id": summary["Id"], "Scope": scope}


def locked(summary, scope="REGIONAL"):
    return key(summary, scope) | {"LockToken": summary["LockToken"]}


def test_both_servers_check_lock_tokens_and_are_tapped(aws):
    waf = aws.client()
    made = make_set(sandbox.aws.client(aws.settings["endpoint_url"]))
    waf.update_ip_set(**locked(made), Addresses=["192.0.2.0/24"])
    with refused("WAFOptimisticLockException"):
        waf.update_ip_set(**locked(made), Addresses=[])
    with refused("WAFOptimisticLockException"):
        waf.delete_ip_set(**locked(made))
    assert waf.get_ip_set(**key(made))["IPSet"]["Addresses"] == ["192.0.2.0/24"]
    assert [request.action for request in aws.tap.requests] == ["CreateIPSet"]


def test_bad_sets_are_refused(waf):
    for address in ("192.0.2.1", "192.0.2.66/29", "0.0.0.0/0", "2001:db8::/32", "192.0.2.0/33", "1.2.3/24"):
        with refused(INVALID):
            make_set(waf, Addresses=[address])
    for members in (
        {"Name": "a b"},
        {"Name": "é"},
        {"Name": "a" * 129},
        {"Description": "ab"},
        {"Description": "a (b)"},
        {"IPAddressVersion": "ipv4"},
        {"Tags": [{"Key": "a*", "Value": ""}]},
    ):
        with refused("ValidationException"):
            make_set(waf, **members)
    with refused(LIMIT):
        make_set(waf, Addresses=[f"10.0.{n // 256}.{n % 256}/32" for n in range(10_001)])
    with refused(LIMIT):
        waf.create_regex_pattern_set(
            Name="p", Scope="REGIONAL", RegularExpressionList=[{"RegexString": f"{n}"} for n in range(11)]
        )
    assert waf.list_ip_sets(Scope="REGIONAL")["IPSets"] == []


def test_ipv6_comes_back_expanded(waf):
    made = make_set(waf, IPAddressVersion="IPV6", Addresses=["2001:DB8::/32"])
    assert waf.get_ip_set(**key(made))["IPSet"]["Addresses"] == ["2001:0db8" + ":0000" * 6 + "/32"]


@needs("wafv2", "RateBasedStatement", "EvaluationWindowSec")
def test_bad_rules_are_refused(waf):
    own, elsewhere = make_set(waf), make_set(waf, Scope="CLOUDFRONT")
    unknown_body = {"Block": {"CustomResponse": {"ResponseCode": 403, "CustomResponseBodyKey": "x"}}}
    for code, rules in (
        (INVALID, [rule(GEO), rule(GEO) | {"Name": "other"}]),
        (INVALID, [rule(GEO), rule(GEO) | {"Priority": 2}]),
        (INVALID, [rule(COMMON)]),
        (INVALID, [rule(COMMON, action={})]),
        (INVALID, [rule(GEO, action=OVERRIDE)]),
        (INVALID, [rule(GEO, action={"Action": unknown_body})]),
        (INVALID, [rule(GEO | RATE)]),
        (INVALID, [rule({"NotStatement": {"Statement": RATE}})]),
        (INVALID, [rule({"OrStatement": {"Statements": [GEO, COMMON]}})]),
        (INVALID, [rule({"AndStatement": {"Statements": [GEO]}})]),
        (INVALID, [rule({"RateBasedStatement": {"Limit": 100, "AggregateKeyType": "CONSTANT"}})]),
        (INVALID, [rule(match(SearchString=b"x" * 201))]),
        (INVALID, [rule(match(steps=PLAIN * 2))]),
        (INVALID, [rule(uses(elsewhere))]),
        (MISSING, [rule(uses({"ARN": own["ARN"] + "0"}))]),
        (MISSING, [rule({"RuleGroupReferenceStatement": {"ARN": own["ARN"]}}, action=OVERRIDE)]),
        (LIMIT, [rule(RATE, n) for n in range(11)]),
        (LIMIT, [rule(uses(own), n) for n in range(51)]),
        (LIMIT, [rule(COMMON, n, OVERRIDE) for n in range(8)]),
    ):
        with refused(code):
            make_acl(waf, Rules=rules)
    for code, rules in (
        (INVALID, [rule(COMMON, action=OVERRIDE)]),
        (LIMIT, [rule(RATE, n) for n in range(5)]),
        (LIMIT, [rule(GEO, n) for n in range(51)]),
    ):
        with refused(code):
            make_group(waf, Rules=rules)
    assert waf.list_web_acls(Scope="REGIONAL")["WebACLs"] == []


def test_capacity(waf):
    lower = [{"Priority": 0, "Type": "LOWERCASE"}]
    json_body = {"JsonBody": {"MatchPattern": {"All": {}}, "MatchScope": "ALL"}}
    group = {"RuleGroupReferenceStatement": {"ARN": make_group(waf)["ARN"]}}
    for cost, checked in (
        (20, rule(match(PositionalConstraint="CONTAINS_WORD", steps=lower))),
        (40, rule(match("SqliMatch", {"AllQueryArguments": {}}, SensitivityLevel="HIGH"))),
        (80, rule(match("XssMatch", json_body))),
        (50, rule(group, action=OVERRIDE)),
    ):
        assert waf.check_capacity(Scope="REGIONAL", Rules=[checked])["Capacity"] == cost


def test_names_quotas_regions_and_scopes(strict_aws, waf):
    made, ireland = make_set(waf), strict_aws.client(region="eu-west-1")
    with refused("WAFDuplicateItemException"):
        make_set(waf)
    strict_aws.sim.quotas.ip_sets = 1
    with refused(LIMIT):
        make_set(waf, Name="t")
    assert ":us-east-1:123456789012:global/ipset/s/" in make_set(waf, Scope="CLOUDFRONT")["ARN"]
    assert ":eu-west-1:" in make_set(ireland)["ARN"]
    with refused(MISSING):
        ireland.get_ip_set(**key(made))
    with refused(INVALID):
        ireland.list_ip_sets(Scope="CLOUDFRONT")


@needs("wafv2", "WebACL", "ApplicationConfig")
def test_an_update_replaces_all_but_the_application_config(strict_aws, waf):
    application = {"Attributes": [{"Name": "a", "Values": ["b"]}]}
    made = make_acl(
        waf, Rules=[rule(GEO)], Description="old", TokenDomains=["a.example"], ApplicationConfig=application
    )
    with refused(INVALID):
        waf.update_web_acl(**locked(made), **ACL, ApplicationConfig={"Attributes": [{"Name": "c"}]})
    waf.update_web_acl(**locked(made), **ACL)
    acl = waf.get_web_acl(**key(made))["WebACL"]
    assert (acl["Rules"], acl["Description"], acl["Capacity"]) == ([], "", 0)
    assert (acl["ApplicationConfig"], acl.get("TokenDomains")) == (application, None)


def test_defaults_from_the_model(strict_aws, waf):
    strict_aws.sim.fills_oversize_handling = True
    made = make_group(waf, Rules=[rule(match("SqliMatch", {"Body": {}})) | {"RuleLabels": [{"Name": "x"}]}])
    group = waf.get_rule_group(ARN=made["ARN"])["RuleGroup"]
    filled = match("SqliMatch", {"Body": {"OversizeHandling": "CONTINUE"}}, SensitivityLevel="LOW")
    assert group["Rules"][0]["Statement"] == filled
    assert group["AvailableLabels"] == [{"Name": "awswaf:123456789012:rulegroup:g:x"}]


def test_what_is_in_use_cannot_be_deleted(waf):
    ip_set = make_set(waf)
    group = make_group(waf, Rules=[rule(uses(ip_set))])
    acl = make_acl(waf, Rules=[rule({"RuleGroupReferenceStatement": {"ARN": group["ARN"]}}, 1, OVERRIDE)])
    waf.associate_web_acl(WebACLArn=acl["ARN"], ResourceArn=BALANCER)
    chain = [(waf.delete_web_acl, acl), (waf.delete_rule_group, group), (waf.delete_ip_set, ip_set)]
    for delete, made in chain:
        with refused("WAFAssociatedItemException"):
            delete(**locked(made))
    waf.disassociate_web_acl(ResourceArn=BALANCER)
    for delete, made in chain:
        delete(**locked(made))
    assert waf.list_ip_sets(Scope="REGIONAL")["IPSets"] == []


def test_every_page_with_items_has_a_marker(waf):
    for name in "cab":
        make_set(waf, Name=name)
    pages = [
        waf.list_ip_sets(Scope="REGIONAL", Limit=2, **it) for it in ({}, *({"NextMarker": m} for m in "bc"))
    ]
    seen = [([found["Name"] for found in page["IPSets"]], page.get("NextMarker")) for page in pages]
    assert seen == [(["a", "b"], "b"), (["c"], "c"), ([], None)]


def test_tags(waf):
    arn = make_set(waf, Tags=[{"Key": "a", "Value": "1"}, {"Key": "b", "Value": "2"}])["ARN"]
    assert waf.list_tags_for_resource(ResourceARN=arn, Limit=1)["NextMarker"] == "a"
    with refused(LIMIT):
        waf.tag_resource(ResourceARN=arn, Tags=[{"Key": f"{n}", "Value": ""} for n in range(49)])
    waf.tag_resource(ResourceARN=arn, Tags=[{"Key": "a", "Value": "größer 3"}])
    waf.untag_resource(ResourceARN=arn, TagKeys=["b"])
    listed = waf.list_tags_for_resource(ResourceARN=arn)
    assert listed["TagInfoForResource"]["TagList"] == [{"Key": "a", "Value": "größer 3"}]


def test_logging_is_checked_and_replaced_whole(waf):
    arn = make_acl(waf)["ARN"]
    config = {"ResourceArn": arn, "LogDestinationConfigs": [BUCKET]}
    for code, members in (
        (INVALID, {"LogDestinationConfigs": ["arn:aws:s3:::plain-logs"]}),
        (LIMIT, {"LogDestinationConfigs": [BUCKET, BUCKET + "b"]}),
        (INVALID, {"RedactedFields": [{"Body": {}}]}),
    ):
        with refused(code):
            waf.put_logging_configuration(LoggingConfiguration=config | members)
    waf.put_logging_configuration(LoggingConfiguration=config | {"RedactedFields": [{"Method": {}}]})
    waf.put_logging_configuration(LoggingConfiguration=config)
    assert "RedactedFields" not in waf.get_logging_configuration(ResourceArn=arn)["LoggingConfiguration"]
    waf.delete_logging_configuration(ResourceArn=arn)
    with refused(MISSING):
        waf.get_logging_configuration(ResourceArn=arn)


def test_associations_move_and_are_listed_by_type(strict_aws, waf):
    old, new = make_acl(waf)["ARN"], make_acl(waf, Name="b")["ARN"]
    assert "WebACL" not in waf.get_web_acl_for_resource(ResourceArn=STAGE)
    for acl, resource in ((old, BALANCER), (new, BALANCER), (new, STAGE)):
        waf.associate_web_acl(WebACLArn=acl, ResourceArn=resource)
    assert waf.list_resources_for_web_acl(WebACLArn=old)["ResourceArns"] == []
    assert waf.list_resources_for_web_acl(WebACLArn=new)["ResourceArns"] == [BALANCER]
    assert waf.list_resources_for_web_acl(WebACLArn=new, ResourceType="API_GATEWAY")["ResourceArns"] == [
        STAGE
    ]
    assert waf.get_web_acl_for_resource(ResourceArn=STAGE)["WebACL"]["ARN"] == new
    for acl, resource in (
        (new, strict_aws.sim.add_distribution()),
        (new, BALANCER.replace("us-east-1", "eu-west-1")),
        (make_acl(waf, Scope="CLOUDFRONT")["ARN"], BALANCER),
    ):
        with refused(INVALID):
            waf.associate_web_acl(WebACLArn=acl, ResourceArn=resource)


def test_new_objects_are_unavailable_for_a_while(strict_aws, waf):
    strict_aws.sim.clock, strict_aws.sim.unavailable_seconds = lambda: 0, 360
    acl, rules = make_acl(waf), [rule(uses(make_set(waf)))]
    calls = (
        lambda: waf.associate_web_acl(WebACLArn=acl["ARN"], ResourceArn=BALANCER),
        lambda: waf.update_web_acl(**locked(acl), **ACL, Rules=rules),
        lambda: waf.check_capacity(Scope="REGIONAL", Rules=rules),
    )
    strict_aws.sim.clock = lambda: 359
    for call in calls:
        with refused("WAFUnavailableEntityException"):
            call()
    strict_aws.sim.clock = lambda: 360
    for call in calls:
        call()
    assert waf.get_web_acl_for_resource(ResourceArn=BALANCER)["WebACL"]["Rules"] == rules


def test_throttling(strict_aws, waf):
    strict_aws.sim.clock, strict_aws.sim.throttling = lambda: 0, True
    make_set(waf)
    for _ in range(5):
        waf.list_ip_sets(Scope="REGIONAL")
    with refused("ThrottlingException"):
        waf.list_ip_sets(Scope="REGIONAL")
    with refused("ThrottlingException"):
        make_set(waf, Name="t")
    strict_aws.sim.clock = lambda: 1
    make_set(waf, Name="t")
    assert len(waf.list_ip_sets(Scope="REGIONAL")["IPSets"]) == 2


def test_shield_and_firewall_manager(strict_aws, waf):
    made = make_acl(waf)
    shield = strict_aws.sim.add_shield_rule(made["ARN"])
    strict_aws.sim.add_firewall_manager_groups(made["ARN"])
    before = waf.get_web_acl(**key(made))
    assert before["LockToken"] != made["LockToken"]
    assert (before["WebACL"]["Rules"], shield["Priority"]) == ([shield], 10_000_000)
    updated = waf.update_web_acl(**key(made), **ACL, Rules=[shield], LockToken=before["LockToken"])
    assert waf.get_web_acl(**key(made))["WebACL"] == before["WebACL"]
    with refused("WAFInvalidOperationException"):
        waf.delete_web_acl(**key(made), LockToken=updated["NextLockToken"])


def test_samples_and_managed_groups(strict_aws, waf):
    arn, now = make_acl(waf)["ARN"], time.time()
    for metric, age in (("m", 10), ("m", 20), ("m", 900), ("other", 10)):
        strict_aws.sim.add_sampled_request(arn, metric, Timestamp=now - age)
    window = {"StartTime": now - 60, "EndTime": now}
    got = waf.get_sampled_requests(
        WebAclArn=arn, RuleMetricName="m", Scope="REGIONAL", TimeWindow=window, MaxItems=1
    )
    assert (len(got["SampledRequests"]), got["PopulationSize"]) == (1, 2)
    groups = waf.list_available_managed_rule_groups(Scope="REGIONAL")["ManagedRuleGroups"]
    assert "AWSManagedRulesCommonRuleSet" in [group["Name"] for group in groups]


def test_cloudfront_attaches_global_acls_under_an_etag(strict_aws, waf):
    cloudfront, acl = strict_aws.client("cloudfront"), make_acl(waf, Scope="CLOUDFRONT")
    strict_aws.sim.add_distribution("E1")
    strict_aws.sim.add_distribution("E2", acl["ARN"])
    read = cloudfront.get_distribution_config(Id="E1")

    def attach(arn):
        config = read["DistributionConfig"] | {"WebACLId": arn}
        return cloudfront.update_distribution(Id="E1", IfMatch=read["ETag"], DistributionConfig=config)

    with refused("InvalidWebACLId"):
        attach(make_acl(waf)["ARN"])
    attach(acl["ARN"])
    with refused("PreconditionFailed"):
        attach("")
    stored = cloudfront.get_distribution_config(Id="E1")["DistributionConfig"]
    assert stored == read["DistributionConfig"] | {"WebACLId": acl["ARN"]}
    first = cloudfront.list_distributions_by_web_acl_id(WebACLId=acl["ARN"], MaxItems="1")["DistributionList"]
    rest = cloudfront.list_distributions_by_web_acl_id(WebACLId=acl["ARN"], Marker=first["NextMarker"])
    assert [item["Id"] for item in first["Items"] + rest["DistributionList"]["Items"]] == ["E1", "E2"]
    with refused("WAFAssociatedItemException"):
        waf.delete_web_acl(**locked(acl, "CLOUDFRONT"))
    with refused("NoSuchDistribution"):
        cloudfront.get_distribution_config(Id="E3")


def test_an_assumed_role_knows_who_it_is(strict_aws):
    role = "arn:aws:iam::123456789012:role/waf"
    keys = strict_aws.client("sts").assume_role(RoleArn=role, RoleSessionName="salt")["Credentials"]
    sts = botocore.session.Session().create_client(
        "sts",
        "us-east-1",
        endpoint_url=strict_aws.settings["endpoint_url"],
        aws_access_key_id=keys["AccessKeyId"],
        aws_secret_access_key=keys["SecretAccessKey"],
    )
    assert sts.get_caller_identity()["Arn"] == "arn:aws:sts::123456789012:assumed-role/waf/salt"
