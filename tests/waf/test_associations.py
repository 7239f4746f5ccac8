"""What holds for the associations of both APIs."""

import pytest

from sandbox import tap
from tests.fixtures.wafv2 import ALB, on

ALLOW = {"default_action": "allow"}
TAKING = ALLOW | {"associations": {ALB: {"replace": True}}}


@pytest.fixture
def apis(runs, strict_aws, simulated_clock, one_session):
    both = {key: runs(key, key, strict_aws) for key in ("wafv2", "waf_classic")}
    both["waf_classic"].salt.config["waf_classic"]["regional"] = True
    return both


@pytest.fixture(params=["wafv2", "waf_classic"])
def api(request, apis):
    return apis[request.param]


@pytest.mark.parametrize(
    "old", [{"prune": True, "associations": {}}, {"absent": True, "associations": [ALB]}]
)
def test_only_does_not_bare_a_resource_that_is_to_move(api, old):
    api.apply({"web_acls": {"old": TAKING, "new": ALLOW}})
    errors = api.refused({"web_acls": {"old": old, "new": TAKING}}, only="*:old")
    assert "is to move to the web ACL `new`, which `only` leaves out" in str(errors)


@pytest.mark.parametrize("site", [ALLOW | {"associations": [ALB]}, {"prune": True, "associations": {}}])
def test_a_resource_that_another_acl_took_since_the_plan_is_left_to_it(api, strict_aws, site):
    api.apply({"web_acls": {"site": TAKING if "prune" in site else ALLOW, "theirs": ALLOW}})
    theirs = api.call("get_web_acl", "theirs")
    arn, associations = theirs.get("ARN") or theirs["WebACLArn"], strict_aws.sim.associations
    api.tap.inject(tap.before(lambda: associations.update({ALB: arn})), on("UpdateWebACL"))
    tree = {"web_acls": {"site": site | {"default_action": "block"}}, "concurrency": 1}
    report = api.apply(tree)
    assert [change["kind"] for change in report["changes"]] == ["web_acl"]
    assert (associations, report["result"]) == ({ALB: arn}, "prune" in site)


def test_v2_takes_a_resource_from_classic_only_with_replace(apis, strict_aws):
    apis["waf_classic"].apply({"web_acls": {"old": TAKING}})
    apis["wafv2"].apply({"web_acls": {"new": ALLOW}})
    errors = apis["wafv2"].refused({"web_acls": {"new": ALLOW | {"associations": [ALB]}}})
    assert "protected by the web ACL `old (Classic)`; `replace: true`" in str(errors)
    apis["wafv2"].converge({"web_acls": {"new": TAKING}})
    assert ":wafv2:" in strict_aws.sim.associations[ALB]
