"""The manual's IAM policies allow the calls that the examples make, and no others."""

import json
import re
from fnmatch import fnmatchcase
from functools import partial

import pytest
import yaml

from saltinfra.core import clock
from sandbox.aws.clients import model
from sandbox.aws.simulator import CREDENTIAL
from sandbox.process import ROOT
from tests.fixtures.wafv2 import ALB, needs, site

PAGE = (ROOT / "docs/wafv2-permissions.md").read_text()
POLICIES = re.findall(r"(?ms)^```json\n(.*?)^```$", PAGE)
PLANNING, APPLYING = ({it["Sid"]: it for it in json.loads(text)["Statement"]} for text in POLICIES)
# Each row of the table: what it adds to planning, and to applying.
ROWS = {
    title: [set(re.findall("`(.+?)`", cell)) for cell in cells]
    for title, *cells in re.findall(r"(?m)^\| (.+?) \|(.*)\|(.*)\|$", PAGE)
}
READ = re.compile(r"[\w-]+:(Get|List|Describe|Check)")
# What AWS checks on behalf of a call, by its Service Authorization Reference and its guide to logging.
DEPENDENT = {
    "wafv2:GetWebACLForResource": "elasticloadbalancing:GetLoadBalancerWebACL",
    "wafv2:ListResourcesForWebACL": "elasticloadbalancing:DescribeWebACLAssociation",
    "wafv2:AssociateWebACL": "elasticloadbalancing:CreateWebACLAssociation elasticloadbalancing:SetWebACL",
    "wafv2:DisassociateWebACL": "elasticloadbalancing:DeleteWebACLAssociation elasticloadbalancing:SetWebACL",
    "wafv2:PutLoggingConfiguration": "logs:CreateLogDelivery s3:GetBucketPolicy s3:PutBucketPolicy",
    "wafv2:DeleteLoggingConfiguration": "logs:DeleteLogDelivery",
}


def actions(*statements):
    return {action for statement in statements for action in statement["Action"]}


def action_of(request):
    service = CREDENTIAL.search(request.headers["authorization"])[3]
    if service != "cloudfront":
        return f"{service}:{request.action or request.form['Action'][0]}"
    for operation in map(model(service).operation_model, model(service).operation_names):
        path = re.sub("{.*?}", "[^/]+", operation.http["requestUri"])
        if operation.http["method"] == request.method and re.fullmatch(path, request.path):
            return f"{service}:{operation.name}"
    raise AssertionError(f"{request} is not in the model")


def needed(requests):
    called = set(map(action_of, requests)) - {"sts:GetCallerIdentity"}  # which needs no permission
    return called | {other for action in called for other in DEPENDENT.get(action, "").split()}


def matches(name, patterns):
    return any(fnmatchcase(name, it) for it in ([patterns] if isinstance(patterns, str) else patterns))


def example(name):
    return yaml.safe_load((ROOT / f"examples/{name}.yaml").read_text())[name]


def absent(tree):
    collections = {key: entries for key, entries in tree.items() if isinstance(entries, dict)}
    return {key: {name: {"absent": True} for name in entries} for key, entries in collections.items()}


class Operator:
    """Uses one service, and keeps the requests of each kind of work apart."""

    def __init__(self, runs, folder):
        self.runs, self.file = runs, str(folder / "site.plan")
        self.planning, self.investigating, self.blocking, self.applying = [], [], [], []

    def run(self, work, function, *args, may_fail=False, **kwargs):
        self.runs.tap.requests.clear()
        result = self.runs.salt.call(function, *args, **kwargs)
        assert may_fail or not (isinstance(result, dict) and result.get("errors")), result
        work.extend(self.runs.tap.requests)

    def roll_out(self, tree):
        self.runs.salt.pillar = {self.runs.module: tree}
        self.run(self.planning, f"{self.runs.module}.plan")
        self.run(self.planning, "infra.plan", save=self.file)
        self.run(self.applying, "infra.apply", plan=self.file)
        assert self.runs.tap.writes
        self.run(self.planning, f"{self.runs.module}.export")


def build_and_change(operator):
    tree = example("wafv2")
    first_acl = re.search(r"(?ms)^```yaml\n(wafv2:\n.*?)^```$", (ROOT / "docs/wafv2.md").read_text())[1]
    acl = tree["web_acls"]["site"]
    acl |= {
        key: yaml.safe_load(first_acl)["wafv2"]["web_acls"]["site"][key]
        for key in ("logging", "associations")
    }
    operator.roll_out(tree)

    tree["ip_sets"]["office"]["addresses"] = ["192.0.2.0/25"]
    tree["regex_pattern_sets"]["scanners"]["patterns"] = ["(?i)nmap"]
    tree["rule_groups"]["hygiene"]["rules"]["no-scanners"]["action"] = "count"
    acl |= {"tags": {"owner": "web"}, "default_action": "block"}
    operator.roll_out(tree)
    return tree


def preview_mistakes(operator):
    """Managed groups are looked up only to check an override, or to explain a refusal."""
    common = {"vendor_name": "AWS", "name": "AWSManagedRulesCommonRuleSet"}
    override = {"name": "NoSuchRule", "action_to_use": "count"}
    for mistake in ({"name": "NoSuchGroup"}, {"version": "Version_0"}, {"rule_action_overrides": [override]}):
        typo = {"priority": 1, "statement": {"managed_rule_group_statement": common | mistake}}
        operator.run(operator.planning, "wafv2.plan", site(rules={"typo": typo}), may_fail=True)


def handle_an_incident(operator, monkeypatch):
    block, ask = (partial(operator.run, work) for work in (operator.blocking, operator.investigating))
    block("wafv2.add_addresses", "blocked", "203.0.113.7,203.0.113.8", ttl="2h", reason="login flood")
    ask("wafv2.list_blocks")
    ask("wafv2.why_blocked", "203.0.113.7")
    ask("wafv2.sampled_requests", "site", "blocked")
    ask("wafv2.list_managed_rule_groups")
    operator.run(operator.applying, "wafv2.update_rule", "blocked", web_acl="site", action="count")
    block("wafv2.remove_addresses", "blocked", "203.0.113.7")
    tomorrow = clock.wall() + 86_400
    monkeypatch.setattr(clock, "wall", lambda: tomorrow)
    operator.run(operator.planning, "wafv2.plan")
    block("wafv2.expire_addresses")
    assert operator.runs.held("IPSet", "blocked")["Addresses"] == []


def test_the_policies_allow_exactly_what_the_examples_call(strict_waf, tmp_path, monkeypatch):
    operator = Operator(strict_waf, tmp_path)
    tree = build_and_change(operator)
    preview_mistakes(operator)
    handle_an_incident(operator, monkeypatch)
    operator.roll_out(site(logging=None, associations={ALB: {"absent": True}}))
    operator.roll_out(absent(tree))

    to_plan, to_read = needed(operator.planning), actions(*PLANNING.values())
    assert to_plan == to_read - actions(PLANNING["Investigate"])
    assert needed(operator.investigating) - to_plan == actions(PLANNING["Investigate"])
    assert needed(operator.applying) - to_plan == actions(*APPLYING.values())
    to_block = re.search(r"(?s)only blocks addresses(.*?);", PAGE)[1]
    assert needed(operator.blocking) - to_plan == set(re.findall("`(.+?)`", to_block))
    for request in operator.planning + operator.investigating + operator.blocking + operator.applying:
        for statement in (PLANNING | APPLYING).values():
            if action_of(request) in statement["Action"]:
                named = re.findall(r'arn:aws:wafv2:[^"]+', request.body.decode())
                assert all(matches(arn, statement["Resource"]) for arn in named), request


def test_the_policies_follow_the_grammar_of_iam():
    validation = pytest.importorskip("moto.iam.policy_validation")
    for text in POLICIES:
        validation.IAMPolicyDocumentValidator(text).validate()  # raises if not


def test_planning_has_no_write():
    assert {statement["Effect"] for statement in (PLANNING | APPLYING).values()} == {"Allow"}
    planning = actions(*PLANNING.values()).union(*(reads for reads, _ in ROWS.values()))
    assert [action for action in planning if not READ.match(action)] == []


@needs("cloudfront", "DistributionTenant")
def test_the_rows_for_cloudfront_add_exactly_what_it_calls(strict_waf, tmp_path):
    strict_waf.configure(scope="CLOUDFRONT")
    operator, distribution = Operator(strict_waf, tmp_path), strict_waf.sim.add_distribution("E1")
    tenant = strict_waf.sim.add_tenant(strict_waf.sim.add_distribution("E2"))
    reads, writes = ROWS["CloudFront"]
    for resource in (distribution, tenant):
        operator.roll_out(site(associations=[resource]))
        operator.roll_out(site(absent=True, associations=[resource]))
        assert needed(operator.planning) - actions(*PLANNING.values()) == reads
        assert needed(operator.applying) - actions(*PLANNING.values(), *APPLYING.values()) - reads == writes
        reads, writes = reads | ROWS["CloudFront tenants"][0], writes | ROWS["CloudFront tenants"][1]


@pytest.mark.parametrize("row", ["[Classic](waf-classic.md), regional", "Classic, global"])
def test_the_rows_for_classic_add_what_it_calls(runs, strict_aws, one_session, tmp_path, row):
    operator = Operator(runs("waf_classic", "waf_classic", strict_aws), tmp_path)
    tree, is_regional = example("waf_classic"), row.endswith("regional")
    attached = {"associations": [ALB]} if is_regional else {}
    tree["web_acls"]["site"] |= attached
    operator.roll_out(tree | {"regional": is_regional})
    operator.run(operator.planning, "waf_classic.export_v2")
    operator.roll_out(
        absent(tree) | {"regional": is_regional, "web_acls": {"site": {"absent": True} | attached}}
    )

    reads, writes = ROWS[row]
    may_plan, called = reads | actions(*PLANNING.values()), needed(operator.planning + operator.applying)
    assert [it for it in needed(operator.planning) if not matches(it, may_plan)] == []
    assert [it for it in called if not matches(it, may_plan | writes)] == []
    assert [pattern for pattern in reads | writes if not any(matches(it, pattern) for it in called)] == []
