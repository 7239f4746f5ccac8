"""Distributions and their tenants, which are attached through CloudFront's API."""

import pytest

from sandbox import tap
from sandbox.aws.wire import Refusal
from sandbox.aws.xml_reply import xml_refusal
from sandbox.server import Request
from tests.fixtures.wafv2 import Firewall, needs, site

needs_tenants = needs("cloudfront", "DistributionTenant")


@pytest.fixture
def edge(strict_waf):
    strict_waf.configure(scope="CLOUDFRONT")
    return strict_waf


@pytest.fixture(params=["every right", "only UpdateDistribution"])
def role(request, edge):
    if request.param != "every right":
        denial = tap.answer(xml_refusal(Refusal("AccessDenied", "No.", 403)))
        edge.tap.inject(denial, lambda it: it.path.endswith("associate-web-acl"), times=float("inf"))


def puts(waf):
    return [request.path.partition("31/")[2] for request in waf.tap.requests if request.method == "PUT"]


def test_a_distribution_is_attached_beside_another_writer_and_keeps_its_settings(edge, role):
    cloudfront, distribution = edge.aws.client("cloudfront"), edge.sim.add_distribution("E1")

    def config():
        return cloudfront.get_distribution_config(Id="E1")

    def comment():
        changed = config()["DistributionConfig"] | {"Comment": "Theirs: é & <b>"}
        cloudfront.update_distribution(Id="E1", IfMatch=config()["ETag"], DistributionConfig=changed)

    before = config()["DistributionConfig"] | {"Comment": "Theirs: é & <b>"}
    edge.tap.inject(tap.before(comment), lambda request: request.method == "PUT")
    edge.converge(site(associations=[distribution]))
    assert [request.status for request in edge.tap.writes if request.status != 403] == [200, 412, 200]
    assert config()["DistributionConfig"] == before | {"WebACLId": edge.held("WebACL", "site")["ARN"]}
    assert edge.call("export")["wafv2"]["web_acls"]["site"]["associations"] == {distribution: {}}
    (message,) = edge.refused(site(associations=[f"{distribution}X"])).values()
    assert message == "there is no such distribution"
    edge.converge(site(prune=True, associations={}))
    assert config()["DistributionConfig"] == before


def test_a_setting_that_botocore_does_not_know_survives(edge, role):
    distribution = edge.sim.add_distribution("E1", FutureSetting={"Mode": "strict"})
    edge.converge(site(associations=[distribution]))
    (read, *_) = (request for request in edge.tap.requests if request.method == "GET")
    held = edge.sim(Request("GET", read.target, read.headers)).body.decode()
    assert "<FutureSetting><Mode>strict</Mode></FutureSetting>" in held
    assert edge.held("WebACL", "site")["ARN"] in held


@needs_tenants
def test_the_call_that_touches_only_the_acl_is_preferred(edge):
    edge.converge(site(associations=[edge.sim.add_distribution("E1")]))
    assert puts(edge) == ["distribution/E1/associate-web-acl"]


@needs_tenants
def test_a_tenant_has_its_own_calls(edge):
    tenant = edge.sim.add_tenant(edge.sim.add_distribution("E1"))
    edge.converge(site(associations=[tenant]))
    assert puts(edge) == [f"{tenant.rpartition(':')[2]}/associate-web-acl"]
    assert edge.sim.associations == {tenant: edge.held("WebACL", "site")["ARN"]}
    edge.unchanged(site(associations=[tenant], prune=True))
    assert edge.call("export")["wafv2"]["web_acls"]["site"]["associations"] == {tenant: {}}
    assert "no such distribution tenant" in str(edge.refused(site(associations=[f"{tenant}X"])))
    assert f"while it protects {tenant}" in str(edge.refused(site(absent=True)))
    edge.converge(site(absent=True, associations=[tenant]))
    assert (edge.sim.associations, edge.names("WebACL")) == ({}, [])


@needs_tenants
def test_a_tenant_leaves_its_distributions_acl_only_with_replace(edge):
    distribution = edge.sim.add_distribution("E1")
    tenant = edge.sim.add_tenant(distribution)
    edge.apply({"web_acls": {name: {"default_action": "allow"} for name in ("shared", "site")}})
    edge.apply({"web_acls": {"shared": {"associations": [distribution]}}})
    assert "`shared (its distribution's)`; `replace: true`" in str(edge.refused(site(associations=[tenant])))
    edge.converge(site(associations={tenant: {"replace": True}}))
    assert edge.sim.associations[tenant] == edge.held("WebACL", "site")["ARN"]


def test_a_preview_says_that_tenants_inherit_the_change(edge):
    plain = edge.sim.add_distribution("E1")
    shared = edge.sim.add_distribution("E2", ConnectionMode="tenant-only")
    for tree, words in [
        (site(associations=[plain, shared]), "get this one too"),
        (site(associations={}, prune=True), "lose this one too"),
    ]:
        (warning,) = edge.plan(tree)["warnings"]
        assert warning["path"].endswith(shared)
        assert words in warning["comment"]
        edge.converge(tree)
        assert edge.unchanged(tree)["warnings"] == []


def test_moto_agrees_about_a_distribution(salt, moto_aws, one_session):
    waf, cloudfront = Firewall(salt, moto_aws), moto_aws.client("cloudfront")
    waf.configure(scope="CLOUDFRONT")
    origin = {"Id": "o", "DomainName": "b.s3.amazonaws.com", "S3OriginConfig": {"OriginAccessIdentity": ""}}
    config = {
        "CallerReference": "a",
        "Comment": "Shop",
        "Enabled": True,
        "Origins": {"Quantity": 1, "Items": [origin]},
    }
    config["DefaultCacheBehavior"] = {"TargetOriginId": "o", "ViewerProtocolPolicy": "https-only"}
    made = cloudfront.create_distribution(DistributionConfig=config)["Distribution"]
    assert waf.apply(site(associations=[made["ARN"]]))["errors"] == []
    held = cloudfront.get_distribution_config(Id=made["Id"])["DistributionConfig"]
    assert (held["WebACLId"], held["Comment"]) == (waf.held("WebACL", "site")["ARN"], "Shop")
