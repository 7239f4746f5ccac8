"""The simulator's WAF Classic, through real botocore."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore import xform_name
from botocore.exceptions import ClientError

FIELD = {"FieldToMatch": {"Type": "URI"}, "TextTransformation": "NONE"}
BYTES = FIELD | {"TargetString": b"\xff", "PositionalConstraint": "EXACTLY"}
BALANCER = "arn:aws:elasticloadbalancing:us-east-1:123456789012:loadbalancer/app/web/1"
METRIC = {"MetricName": "m"}
ACL = METRIC | {"DefaultAction": {"Type": "ALLOW"}}


class Classic:
    """Writes, each under a fresh token."""

    def __init__(self, client):
        self.client = client

    def write(self, operation, **params):
        token = self.client.get_change_token()["ChangeToken"]
        return getattr(self.client, xform_name(operation))(ChangeToken=token, **params)

    def create(self, kind, **params):
        member = kind.removeprefix("RateBased")
        return self.write(f"Create{kind}", Name="free text", **params)[member][f"{member}Id"]

    def update(self, kind, id_, member, insert=(), delete=()):
        updates = [{"Action": "DELETE", member: item} for item in delete]
        updates += [{"Action": "INSERT", member: item} for item in insert]
        self.write(f"Update{kind}", **{f"{kind}Id": id_}, Updates=updates)


@pytest.fixture
def waf(strict_aws):
    return Classic(strict_aws.client("waf-regional"))


def refused(code):
    return pytest.raises(ClientError, match=rf"\(WAF{code}Exception\)")


def activated(rule_id, priority=1, **members):
    return {"RuleId": rule_id, "Priority": priority, "Action": {"Type": "BLOCK"}} | members


def networks(*values):
    return [{"Type": "IPV6" if ":" in value else "IPV4", "Value": value} for value in values]


@pytest.mark.parametrize("service", ["waf", "waf-regional"])
def test_the_life_of_a_token(strict_aws, service):
    client, sim = strict_aws.client(service), strict_aws.sim
    sim.clock, sim.propagation_seconds = lambda: 0, 60
    token = client.get_change_token()["ChangeToken"]

    def status():
        return client.get_change_token_status(ChangeToken=token)["ChangeTokenStatus"]

    assert (client.get_change_token()["ChangeToken"], status()) == (token, "PROVISIONED")
    assert client.create_ip_set(Name="a", ChangeToken=token)["ChangeToken"] == token
    assert status() == "PENDING"
    with refused("StaleData"):
        client.create_ip_set(Name="b", ChangeToken=token)
    sim.clock = lambda: 60
    assert status() == "INSYNC"
    assert client.get_change_token()["ChangeToken"] != token


def test_one_of_many_writers_gets_a_shared_token(waf):
    token = waf.client.get_change_token()["ChangeToken"]
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(waf.client.create_ip_set, Name="a", ChangeToken=token) for _ in range(8)]
    assert sum(attempt.exception() is None for attempt in tries) == 1
    assert len(waf.client.list_ip_sets()["IPSets"]) == 1


def test_only_the_global_service_spans_regions(strict_aws):
    for service, seen_elsewhere in (("waf", 1), ("waf-regional", 0)):
        Classic(strict_aws.client(service)).create("IPSet")
        assert len(strict_aws.client(service, "eu-west-1").list_ip_sets()["IPSets"]) == seen_elsewhere


def test_each_condition_is_filled_used_emptied_and_deleted(waf):
    rule, patterns = waf.create("Rule", **METRIC), waf.create("RegexPatternSet")
    waf.update("RegexPatternSet", patterns, "RegexPatternString", ["a+"])
    for predicate_type, member, item in (
        ("IPMatch", "IPSetDescriptor", networks("192.0.2.0/24")[0]),
        ("ByteMatch", "ByteMatchTuple", BYTES),
        ("SqlInjectionMatch", "SqlInjectionMatchTuple", FIELD),
        ("XssMatch", "XssMatchTuple", FIELD),
        ("SizeConstraint", "SizeConstraint", FIELD | {"ComparisonOperator": "GT", "Size": 0}),
        ("GeoMatch", "GeoMatchConstraint", {"Type": "Country", "Value": "NL"}),
        ("RegexMatch", "RegexMatchTuple", FIELD | {"RegexPatternSetId": patterns}),
    ):
        kind = "IPSet" if predicate_type == "IPMatch" else f"{predicate_type}Set"
        id_ = waf.create(kind)
        key, predicate = {f"{kind}Id": id_}, {"Type": predicate_type, "DataId": id_, "Negated": False}
        waf.update(kind, id_, member, [item])
        assert getattr(waf.client, xform_name(f"Get{kind}"))(**key)[kind][f"{member}s"] == [item]
        with refused("InvalidOperation"):
            waf.update(kind, id_, member, [item])
        with refused("NonEmptyEntity"):
            waf.write(f"Delete{kind}", **key)
        waf.update(kind, id_, member, delete=[item])
        with refused("InvalidOperation"):
            waf.update(kind, id_, member, delete=[item])
        waf.update("Rule", rule, "Predicate", [predicate])
        with refused("ReferencedItem"):
            waf.write(f"Delete{kind}", **key)
        waf.update("Rule", rule, "Predicate", delete=[predicate])
        waf.write(f"Delete{kind}", **key)
        assert getattr(waf.client, xform_name(f"List{kind}s"))()[f"{kind}s"] == []


def test_addresses_and_limits(waf):
    ip_set, byte_set = waf.create("IPSet"), waf.create("ByteMatchSet")
    for bad in ("10.0.0.0/12", "2001:db8::/40", "192.0.2.1"):
        with refused("InvalidParameter"):
            waf.update("IPSet", ip_set, "IPSetDescriptor", networks("10.0.0.0/8", bad))
    with refused("LimitsExceeded"):
        many = networks(*(f"10.0.{n // 256}.{n % 256}/32" for n in range(1001)))
        waf.update("IPSet", ip_set, "IPSetDescriptor", many)
    waf.update("IPSet", ip_set, "IPSetDescriptor", networks("10.0.0.0/8", "2001:db8::/32"))
    stored = waf.client.get_ip_set(IPSetId=ip_set)["IPSet"]["IPSetDescriptors"]
    assert stored == networks("10.0.0.0/8", "2001:0db8" + ":0000" * 6 + "/32")
    for code, strings in (("InvalidParameter", ["x" * 51]), ("LimitsExceeded", "abcdefghijk")):
        with refused(code):
            waf.update(
                "ByteMatchSet", byte_set, "ByteMatchTuple", [BYTES | {"TargetString": s} for s in strings]
            )
    with refused("InvalidParameter"):
        waf.create("Rule", MetricName="a-b")


def test_rules_in_acls_and_groups(strict_aws, waf):
    rule, group, acl = (
        waf.create("Rule", **METRIC),
        waf.create("RuleGroup", **METRIC),
        waf.create("WebACL", **ACL),
    )
    rate = waf.create("RateBasedRule", **METRIC, RateKey="IP", RateLimit=100)
    waf.write("UpdateRateBasedRule", RuleId=rate, RateLimit=200, Updates=[])
    assert waf.client.get_rate_based_rule(RuleId=rate)["Rule"]["RateLimit"] == 200
    assert [found["RuleId"] for found in waf.client.list_rules()["Rules"]] == [rule]

    with refused("InvalidParameter"):
        waf.update("RuleGroup", group, "ActivatedRule", [activated(rate, Type="RATE_BASED")])
    waf.update("RuleGroup", group, "ActivatedRule", [activated(rule)])
    listed = waf.client.list_activated_rules_in_rule_group(RuleGroupId=group)
    assert listed["ActivatedRules"] == [activated(rule, Type="REGULAR")]

    overridden = {"RuleId": group, "Priority": 2, "Type": "GROUP", "OverrideAction": {"Type": "NONE"}}
    waf.update("WebACL", acl, "ActivatedRule", [activated(rule), overridden])
    for code, item in (
        ("NonexistentItem", activated(rate, 3)),
        ("InvalidParameter", activated(rate, 1, Type="RATE_BASED")),
        ("InvalidParameter", activated(group, 3, Type="GROUP")),
        ("InvalidOperation", activated(rule, 3)),
    ):
        with refused(code):
            waf.update("WebACL", acl, "ActivatedRule", [item])

    move = {"delete": [activated(rule)], "insert": [activated(rule, 5)]}
    strict_aws.sim.classic_updates_in_order = False
    with refused("InvalidOperation"):
        waf.update("WebACL", acl, "ActivatedRule", **move)
    strict_aws.sim.classic_updates_in_order = True
    waf.update("WebACL", acl, "ActivatedRule", **move)
    stored = waf.client.get_web_acl(WebACLId=acl)["WebACL"]["Rules"]
    assert stored == [overridden, activated(rule, 5, Type="REGULAR")]


def test_an_attached_acl_cannot_be_deleted(strict_aws, waf):
    everywhere = Classic(strict_aws.client("waf"))
    regional_acl, global_acl = waf.create("WebACL", **ACL), everywhere.create("WebACL", **ACL)
    waf.client.associate_web_acl(WebACLId=regional_acl, ResourceArn=BALANCER)
    strict_aws.sim.add_distribution(web_acl=global_acl)
    assert waf.client.list_resources_for_web_acl(WebACLId=regional_acl)["ResourceArns"] == [BALANCER]
    assert (
        waf.client.get_web_acl_for_resource(ResourceArn=BALANCER)["WebACLSummary"]["WebACLId"] == regional_acl
    )
    for api, acl in ((waf, regional_acl), (everywhere, global_acl)):
        with refused("ReferencedItem"):
            api.write("DeleteWebACL", WebACLId=acl)
    waf.client.disassociate_web_acl(ResourceArn=BALANCER)
    waf.write("DeleteWebACL", WebACLId=regional_acl)


def test_the_last_page_has_a_marker_and_an_empty_one_follows(waf):
    last = max(waf.create("WebACL", **ACL) for _ in range(3))
    assert waf.client.list_web_acls()["NextMarker"] == last
    following = waf.client.list_web_acls(NextMarker=last)
    assert (following["WebACLs"], following.get("NextMarker")) == ([], None)


def test_a_retired_service_refuses_only_new_acls(strict_aws, waf):
    acl = waf.create("WebACL", **ACL)
    strict_aws.sim.classic_retired = True
    with refused("BadRequest"):
        waf.create("WebACL", **ACL)
    waf.write("UpdateWebACL", WebACLId=acl, DefaultAction={"Type": "BLOCK"})
    assert waf.client.get_web_acl(WebACLId=acl)["WebACL"]["DefaultAction"] == {"Type": "BLOCK"}
