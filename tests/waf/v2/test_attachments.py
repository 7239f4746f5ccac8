"""An ACL's logging, and the resources that it protects."""

from tests.fixtures.wafv2 import ALB, BUCKET, from_set, on, refusal, rule, site, warnings

OTHER_ALB = ALB.replace("/site/", "/shop/")
SITE = "wafv2:web_acls:site"


def acls(**entries):
    return {"web_acls": {name: {"default_action": "allow"} | keys for name, keys in entries.items()}}


def protector(waf, resource=ALB):
    return waf.direct("GetWebACLForResource", ResourceArn=resource).get("WebACL", {}).get("Name")


def logged(waf):
    return waf.direct("ListLoggingConfigurations", Scope="REGIONAL")["LoggingConfigurations"]


def test_logging_is_set_changed_in_part_and_turned_off(waf):
    redacted = ["query_string", {"single_header": {"name": "Authorization"}}]
    waf.converge(site(logging={"destination": BUCKET, "redacted_fields": redacted}))
    assert waf.state("logging_present", "site", destination=f"{BUCKET}-2")["changes"] == {
        "log_destination_configs": {"old": [BUCKET], "new": [f"{BUCKET}-2"]}
    }
    (held,) = logged(waf)
    assert (held["LogDestinationConfigs"], len(held["RedactedFields"])) == ([f"{BUCKET}-2"], 2)
    assert waf.call("get_logging", "site") == held
    waf.converge(site(logging=None))
    assert logged(waf) == []
    assert waf.state("logging_absent", "site")["comment"] == "Already as declared."


def test_a_resource_is_attached_and_detached(waf):
    waf.converge(site(associations=[ALB]))
    assert protector(waf) == "site"
    assert [bool(waf.state("association_absent", ALB, web_acl="site")["changes"]) for _ in "12"] == [
        True,
        False,
    ]
    assert protector(waf) is None
    assert waf.state("association_present", ALB, web_acl="site")["comment"] == "Done: create association."
    assert protector(waf) == "site"


def test_a_resource_moves_only_with_replace_and_is_never_unprotected(strict_waf):
    strict_waf.apply(acls(old={"associations": [ALB]}, site={}))
    leaving = {"prune": True, "associations": []}
    errors = strict_waf.refused(acls(old=leaving, site={"associations": [ALB]}))
    assert "protected by the web ACL `old`; `replace: true`" in errors[f"{SITE}:associations:{ALB}"]
    taking = {"associations": {ALB: {"replace": True}}, "rules": {"a": rule(1)}}
    strict_waf.converge(acls(old={"absent": True}, site=taking))
    assert strict_waf.written == ["UpdateWebACL", "AssociateWebACL", "DeleteWebACL"]
    assert protector(strict_waf) == "site"


def test_prune_detaches_undeclared_resources_of_any_type(strict_waf):
    api = "arn:aws:appsync:us-east-1:123456789012:apis/shop"
    strict_waf.apply(site(associations=[ALB, api]))
    strict_waf.unchanged(site(associations=[ALB]))
    assert not any(map(on("ListResourcesForWebACL"), strict_waf.tap.requests))
    strict_waf.unchanged(site(associations=[None], prune=True))
    strict_waf.converge(site(associations=[ALB], prune=True))
    assert strict_waf.call("list_associations", web_acl="site") == [{"ResourceArn": ALB}]


def test_an_acl_goes_only_with_the_resources_that_its_entry_names(strict_waf):
    strict_waf.apply(site(associations=[ALB, OTHER_ALB]))
    assert (
        f"while it protects {OTHER_ALB};" in strict_waf.refused(site(absent=True, associations=[ALB]))[SITE]
    )
    strict_waf.converge(site(absent=True, associations=[ALB, OTHER_ALB]))
    assert strict_waf.written == ["DisassociateWebACL", "DisassociateWebACL", "DeleteWebACL"]


def test_a_new_acl_is_attached_once_aws_has_it_within_the_time_limit(strict_waf, simulated_clock):
    strict_waf.sim.clock, strict_waf.sim.unavailable_seconds = simulated_clock, 360
    report = strict_waf.apply(site(associations=[ALB]), wait_timeout=60)
    (message,) = strict_waf.errors(report).values()
    assert "timed out after 60 s waiting to be accepted: AssociateWebACL" in message
    assert message.endswith("To wait longer, raise `wait_timeout`")
    assert [change["kind"] for change in report["changes"]] == ["web_acl"]
    assert strict_waf.apply(site(associations=[ALB]))["errors"] == []
    assert (protector(strict_waf), 360 <= simulated_clock() < 380) == ("site", True)


def test_a_type_that_cannot_be_listed_is_a_warning_and_its_declared_resources_still_converge(
    strict_waf, caplog
):
    waf, api = strict_waf, "arn:aws:appsync:us-east-1:123456789012:apis/shop"
    waf.apply(site(associations=[ALB, OTHER_ALB, api]))
    waf.tap.inject(refusal("AccessDeniedException"), lambda r: b'"APPSYNC"' in r.body, times=float("inf"))
    report = waf.converge(site(prune=True, associations=[ALB, api]))
    assert "type APPSYNC cannot be listed, so undeclared ones stay attached" in warnings(report)
    assert waf.sim.associations.keys() == {ALB, api}
    assert waf.call("export")["wafv2"]["web_acls"]["site"]["associations"] == {ALB: {}}
    assert "type APPSYNC cannot be listed" in caplog.text
    waf.converge(site(prune=True, associations={ALB: {}, api: {"absent": True}}))
    assert waf.sim.associations.keys() == {ALB}


def test_a_rule_that_cannot_be_built_holds_back_the_whole_acl(strict_waf):
    strict_waf.apply(site())
    rest = {"logging": {"destination": BUCKET}, "associations": [ALB], "tags": {"team": "web"}}
    errors = strict_waf.refused(site(rules={"a": rule(1), "b": rule(2, from_set("nowhere"))}, **rest))
    assert list(errors) == [f"{SITE}:rules:b"]


def test_a_resource_that_cannot_be_attached_holds_back_no_rule(strict_waf):
    strict_waf.apply(acls(old={"associations": [ALB]}, site={}))
    report = strict_waf.apply(site(rules={"a": rule(1)}, associations=[ALB]))
    assert list(strict_waf.errors(report)) == [f"{SITE}:associations:{ALB}"]
    assert (list(strict_waf.rules("site")), protector(strict_waf)) == (["a"], "old")
