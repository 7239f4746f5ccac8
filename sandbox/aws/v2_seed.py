"""WAFv2 state that the account's own calls cannot make: recordings, and what other AWS services add."""

import json
from base64 import b64encode

from sandbox.aws.account import ACCOUNT
from sandbox.aws.clients import model
from sandbox.aws.service import new_id
from sandbox.aws.v2 import ARN_SCOPES, KINDS, Locked, WafV2
from sandbox.aws.v2_capacity import SHIELD_GROUP
from sandbox.aws.v2_managed import ManagedGroup
from sandbox.aws.v2_rules import REFERENCES, named
from sandbox.aws.wire import Json, structures

SHIELD_ACCOUNT = "111122223333"


def load(v2: WafV2, recorded: Json, tags: dict[str, str]) -> Locked:
    body = json.loads(json.dumps(recorded, default=lambda blob: b64encode(blob).decode()))
    _, _, _, region, _, resource = body["ARN"].split(":", 5)
    arn_scope, arn_kind, *_ = resource.split("/")
    kind = {name.lower(): name for name in KINDS}[arn_kind]
    scope = {part: name for name, part in ARN_SCOPES.items()}[arn_scope]
    parts = list(structures(model("wafv2").shape_for(kind), body))
    references = {statement["ARN"] for statement in named(parts, *REFERENCES)}
    entity = Locked(
        kind=kind, arn=body["ARN"], region=region, scope=scope, body=body, references=references, tags=tags
    )
    v2.entities[entity.arn] = entity
    v2.foreign.pop(entity.arn, None)
    # All that it refers to existed where it was recorded, so an update may send it back.
    for arn in references - v2.entities.keys():
        v2.foreign.setdefault(arn, 0)
    for group in named(parts, "ManagedRuleGroupStatement"):
        offered = v2.managed_groups.setdefault((group["VendorName"], group["Name"]), ManagedGroup(0))
        if "Version" in group:
            offered.versions.setdefault(group["Version"], offered.rules)
    return entity


def add_shield_rule(v2: WafV2, acl: Locked) -> Json:
    name = f"ShieldMitigationRuleGroup_{ACCOUNT}_{acl.body['Id']}_{new_id()}"
    group = f"arn:aws:wafv2:{acl.region}:{SHIELD_ACCOUNT}:{ARN_SCOPES[acl.scope]}/rulegroup/{name}/{new_id()}"
    rule = _group_rule(name, 10_000_000) | {"Statement": {"RuleGroupReferenceStatement": {"ARN": group}}}
    v2.foreign[group] = SHIELD_GROUP
    _change(
        acl, Rules=[*acl.body.get("Rules", []), rule], Capacity=acl.body.get("Capacity", 0) + SHIELD_GROUP
    )
    return rule


def add_firewall_manager_groups(acl: Locked, managed: bool) -> None:
    def groups(name: str) -> list[Json]:
        statement = {"ManagedRuleGroupStatement": {"VendorName": "AWS", "Name": name}}
        return [_group_rule(f"FMManaged-{name}", 1) | {"FirewallManagerStatement": statement}]

    _change(
        acl,
        PreProcessFirewallManagerRuleGroups=groups("AWSManagedRulesAmazonIpReputationList"),
        PostProcessFirewallManagerRuleGroups=groups("AWSManagedRulesAnonymousIpList"),
        ManagedByFirewallManager=managed,
        RetrofittedByFirewallManager=not managed,
    )


def _group_rule(name: str, priority: int) -> Json:
    visibility = {"SampledRequestsEnabled": True, "CloudWatchMetricsEnabled": True, "MetricName": name}
    return {
        "Name": name,
        "Priority": priority,
        "OverrideAction": {"None": {}},
        "VisibilityConfig": visibility,
    }


def _change(acl: Locked, **members: object) -> None:
    acl.body |= members
    acl.lock_token = new_id()
