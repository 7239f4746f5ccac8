"""WAFv2: objects that are replaced whole under a lock token."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from ipaddress import ip_network

from sandbox.aws import v2_rules
from sandbox.aws.account import ACCOUNT, GLOBAL_REGION, Account
from sandbox.aws.addresses import V2_PREFIXES, stored_network
from sandbox.aws.service import Entity, Service, new_id, resource_type
from sandbox.aws.v2_capacity import own_cost
from sandbox.aws.v2_managed import Catalogue
from sandbox.aws.v2_rules import GROUP_STATEMENTS, REFERENCES, Parts, named
from sandbox.aws.wire import Call, Json, Refusal, check_limit, invalid, nonexistent, page, structures

# Each kind, and the quota on its number.
KINDS = {
    "IPSet": "ip_sets",
    "RegexPatternSet": "regex_pattern_sets",
    "RuleGroup": "rule_groups",
    "WebACL": "web_acls",
}
ARN_SCOPES = {"REGIONAL": "regional", "CLOUDFRONT": "global"}
NOT_STORED = ("Scope", "Tags", "LockToken")
REDACTABLE = {"UriPath", "QueryString", "SingleHeader", "Method"}


@dataclass(kw_only=True)
class Locked(Entity):
    scope: str
    lock_token: str = field(default_factory=new_id)
    samples: list[tuple[str, Json]] = field(default_factory=list)  # with the metric name of the rule
    # The addresses that a rate rule limits, by the ACL's rule for its group, if any, and its own name.
    limited: dict[tuple[str | None, str], list[str]] = field(default_factory=dict)

    @property
    def summary(self) -> Json:
        listed = {member: self.body.get(member, "") for member in ("Name", "Id", "Description", "ARN")}
        return listed | {"LockToken": self.lock_token}


def _statement(holder: Locked, rule_name: str, kind: str) -> Json:
    for rule in holder.body.get("Rules", ()):
        if rule["Name"] == rule_name and kind in rule["Statement"]:
            return dict(rule["Statement"][kind])
    raise nonexistent()


class WafV2(Service[Locked]):
    def __init__(self, account: Account) -> None:
        super().__init__(account)
        self.managed_groups = Catalogue()
        self.foreign: dict[str, int] = {}  # capacity by ARN, of objects that can be referred to but not read
        self._completers: dict[str, Callable[[Call, Json, Parts], Json]] = {
            "IPSet": self._complete_ip_set,
            "RegexPatternSet": self._complete_pattern_set,
            "RuleGroup": self._complete_group,
            "WebACL": self._complete_acl,
        }
        for kind in KINDS:
            self.operations |= {
                f"Create{kind}": partial(self._create, kind),
                f"Get{kind}": partial(self._get, kind),
                f"List{kind}s": partial(self._list, kind),
                f"Update{kind}": partial(self._update, kind),
                f"Delete{kind}": partial(self._delete, kind),
            }

    def answer(self, call: Call) -> Json:
        if call.params.get("Scope") == "CLOUDFRONT" and call.region != GLOBAL_REGION:
            raise invalid("The scope is not valid.", "SCOPE_VALUE", "CLOUDFRONT")
        return super().answer(call)

    def visible(self, call: Call, kind: str) -> list[Locked]:
        place = (kind, call.region, call.params["Scope"])
        return [it for it in self.entities.values() if (it.kind, it.region, it.scope) == place]

    # The five operations of each kind

    def _create(self, kind: str, call: Call) -> Json:
        name, scope, id_ = call.params["Name"], call.params["Scope"], new_id()
        siblings = self.visible(call, kind)
        if any(sibling.body["Name"] == name for sibling in siblings):
            raise Refusal(
                "WAFDuplicateItemException",
                "AWS WAF couldn’t perform the operation because some resource in your request "
                "is a duplicate of an existing one.",
            )
        check_limit(len(siblings) + 1, getattr(self.account.quotas, KINDS[kind]), f"{kind}s")
        arn = f"arn:aws:wafv2:{call.region}:{ACCOUNT}:{ARN_SCOPES[scope]}/{kind.lower()}/{name}/{id_}"
        entity = Locked(
            kind=kind, arn=arn, region=call.region, scope=scope, body={}, created=self.account.clock()
        )
        self.add_tags(entity, call.params.get("Tags", []))
        self._write(entity, call, {"Id": id_, "ARN": arn})
        self.entities[arn] = entity
        return {"Summary": entity.summary}

    def _get(self, kind: str, call: Call) -> Json:
        entity = self._addressed(kind, call)
        return {kind: entity.body, "LockToken": entity.lock_token}

    def _list(self, kind: str, call: Call) -> Json:
        return page({it.body["Name"]: it.summary for it in self.visible(call, kind)}, call.params, f"{kind}s")

    def _update(self, kind: str, call: Call) -> Json:
        entity = self._unlocked(kind, call)
        application = entity.body.get("ApplicationConfig")
        if call.params.get("ApplicationConfig", application) != application:
            raise invalid("Application attributes can't be changed.", "WEB_ACL", "ApplicationConfig")
        replaced = call.operation.input_shape.members.keys() - {"ApplicationConfig"}
        self._write(entity, call, {name: it for name, it in entity.body.items() if name not in replaced})
        return {"NextLockToken": entity.lock_token}

    def _delete(self, kind: str, call: Call) -> Json:
        entity = self._unlocked(kind, call)
        if entity.body.get("ManagedByFirewallManager"):
            raise Refusal("WAFInvalidOperationException", "Firewall Manager manages this web ACL.")
        if self.in_use(entity):
            raise Refusal(
                "WAFAssociatedItemException",
                "AWS WAF couldn’t perform the operation because your resource is being used by "
                "another resource or it’s associated with another resource.",
            )
        del self.entities[entity.arn]
        return {}

    def _addressed(self, kind: str, call: Call) -> Locked:
        if "ARN" in call.params:
            return self.find(call, call.params["ARN"], kind)
        if missing := {"Name", "Scope", "Id"} - call.params.keys():
            raise invalid("A required field is missing.", "RESOURCE_ARN", min(missing))
        for entity in self.visible(call, kind):
            if (entity.body["Name"], entity.body["Id"]) == (call.params["Name"], call.params["Id"]):
                return entity
        raise nonexistent()

    def _unlocked(self, kind: str, call: Call) -> Locked:
        entity = self._addressed(kind, call)
        if call.params["LockToken"] != entity.lock_token:
            raise Refusal(
                "WAFOptimisticLockException",
                "AWS WAF couldn’t save your changes because someone changed the resource "
                "after you started to edit it. Reapply your changes.",
            )
        return entity

    # What a write stores

    def _write(self, entity: Locked, call: Call, kept: Json) -> None:
        parts = self._accepted_parts(call)
        sent = {name: value for name, value in call.params.items() if name not in NOT_STORED}
        entity.body = self._completers[entity.kind](call, {"Description": ""} | kept | sent, parts)
        entity.references = {statement["ARN"] for statement in named(parts, *REFERENCES)}
        entity.lock_token = new_id()

    def _accepted_parts(self, call: Call) -> Parts:
        parts = list(structures(call.operation.input_shape, call.params))
        v2_rules.check(parts)
        for regex in named(parts, "Regex", "RegexMatchStatement"):
            check_limit(len(regex.get("RegexString", "")), self.account.quotas.regex_characters, "characters")
        v2_rules.rewrite(parts, self.account.fills_oversize_handling)
        return parts

    def _complete_ip_set(self, call: Call, body: Json, parts: Parts) -> Json:
        check_limit(len(body["Addresses"]), self.account.quotas.addresses, "addresses")
        networks = {stored_network(text, body["IPAddressVersion"], V2_PREFIXES) for text in body["Addresses"]}
        return body | {"Addresses": sorted(networks, reverse=True)}  # AWS keeps no order

    def _complete_pattern_set(self, call: Call, body: Json, parts: Parts) -> Json:
        check_limit(len(body["RegularExpressionList"]), self.account.quotas.patterns, "patterns")
        return body

    def _complete_group(self, call: Call, body: Json, parts: Parts) -> Json:
        if named(parts, *GROUP_STATEMENTS):
            raise invalid("A rule group can't hold a rule group.", "RULE_GROUP", body["Name"])
        check_limit(body["Capacity"], self.account.quotas.capacity, "capacity units")
        check_limit(self._capacity(call, parts), body["Capacity"], "capacity units")
        body = self._complete_rules("rulegroup", body, parts, self.account.quotas.rate_rules_per_group)
        labels = {
            "AvailableLabels": {body["LabelNamespace"] + label["Name"] for label in named(parts, "Label")},
            "ConsumedLabels": {statement["Key"] for statement in named(parts, "LabelMatchStatement")},
        }
        for member, names in labels.items():
            body.pop(member, None)
            if names:
                body[member] = [{"Name": name} for name in sorted(names)]
        return body

    def _complete_acl(self, call: Call, body: Json, parts: Parts) -> Json:
        quotas, capacity = self.account.quotas, self._capacity(call, parts)
        check_limit(capacity, quotas.capacity, "capacity units")
        check_limit(len(body.get("TokenDomains", ())), quotas.token_domains, "token domains")
        defaults = {
            "ManagedByFirewallManager": False,
            "RetrofittedByFirewallManager": False,
            "OnSourceDDoSProtectionConfig": {"ALBLowReputationMode": "ACTIVE_UNDER_DDOS"},
        }
        body = self._complete_rules("webacl", body, parts, quotas.rate_rules_per_acl)
        return defaults | body | {"Capacity": capacity}

    def _complete_rules(self, holder: str, body: Json, parts: Parts, rate_rule_limit: int) -> Json:
        check_limit(len(named(parts, "RateBasedStatement")), rate_rule_limit, "rate-based statements")
        check_limit(len(named(parts, *REFERENCES)), self.account.quotas.references, "references")
        for response in named(parts, "CustomResponse"):
            key = response.get("CustomResponseBodyKey")
            if key and key not in body.get("CustomResponseBodies", {}):
                raise invalid("The response body is not defined.", "CUSTOM_RESPONSE_BODY", key)
        return body | {
            "Rules": sorted(body.get("Rules", []), key=lambda rule: rule["Priority"]),
            "LabelNamespace": f"awswaf:{ACCOUNT}:{holder}:{body['Name']}:",
        }

    def _capacity(self, call: Call, parts: Parts) -> int:
        """What the rules cost, provided that all they refer to can be used."""
        total = 0
        for shape, statement in parts:
            total += own_cost(shape, statement)
            if shape in REFERENCES:
                total += self._referenced_capacity(call, REFERENCES[shape], statement)
            elif shape == "ManagedRuleGroupStatement":
                total += self.managed_groups.capacity(statement)
        return total

    def _referenced_capacity(self, call: Call, kind: str, statement: Json) -> int:
        if statement["ARN"] in self.foreign:
            return self.foreign[statement["ARN"]]
        target = self._available(self.find(call, statement["ARN"], kind))
        if target.scope != call.params["Scope"]:
            raise invalid("The ARN is in another scope.", "RESOURCE_ARN", target.arn)
        overridden = {override["Name"] for override in statement.get("RuleActionOverrides", ())}
        if unknown := overridden - {rule["Name"] for rule in target.body.get("Rules", ())}:
            raise invalid("The rule group has no such rule.", "RULE_GROUP_REFERENCE_STATEMENT", min(unknown))
        return int(target.body.get("Capacity", 0))

    def _available(self, entity: Locked) -> Locked:
        if self.account.within(self.account.unavailable_seconds, entity.created):
            raise Refusal(
                "WAFUnavailableEntityException",
                "AWS WAF couldn’t retrieve the resource that you requested. Retry your request.",
            )
        return entity

    # Other operations

    def check_capacity(self, call: Call) -> Json:
        return {"Capacity": self._capacity(call, self._accepted_parts(call))}

    def list_available_managed_rule_groups(self, call: Call) -> Json:
        groups = {
            f"{vendor}/{name}": {"VendorName": vendor, "Name": name, "Description": f"{group.capacity} WCUs"}
            for (vendor, name), group in self.managed_groups.items()
        }
        return page(groups, call.params, "ManagedRuleGroups")

    def list_available_managed_rule_group_versions(self, call: Call) -> Json:
        return self.managed_groups.list_versions(call.params)

    def describe_managed_rule_group(self, call: Call) -> Json:
        return self.managed_groups.describe(call.params)

    def get_sampled_requests(self, call: Call) -> Json:
        acl, window = self.find(call, call.params["WebAclArn"], "WebACL"), call.params["TimeWindow"]
        if acl.scope != call.params["Scope"]:
            raise nonexistent()
        samples = [
            sample
            for metric, sample in acl.samples
            if metric == call.params["RuleMetricName"]
            and window["StartTime"] <= sample["Timestamp"] <= window["EndTime"]
        ]
        return {
            "SampledRequests": samples[: call.params["MaxItems"]],
            "PopulationSize": len(samples),
            "TimeWindow": window,
        }

    def get_rate_based_statement_managed_keys(self, call: Call) -> Json:
        named_acl = {"Name": call.params["WebACLName"], "Id": call.params["WebACLId"]}
        holder = acl = self._addressed("WebACL", replace(call, params=call.params | named_acl))
        within, name = call.params.get("RuleGroupRuleName"), call.params["RuleName"]
        if within:
            holder = self.find(call, _statement(acl, within, "RuleGroupReferenceStatement")["ARN"])
        if _statement(holder, name, "RateBasedStatement")["AggregateKeyType"] not in ("IP", "FORWARDED_IP"):
            raise Refusal("WAFUnsupportedAggregateKeyTypeException", "The rule does not aggregate on an IP.")
        networks = [ip_network(address) for address in acl.limited.get((within, name), ())]
        return {
            f"ManagedKeysIPV{version}": {
                "IPAddressVersion": f"IPV{version}",
                "Addresses": [network.exploded for network in networks if network.version == version],
            }
            for version in (4, 6)
        }

    def put_logging_configuration(self, call: Call) -> Json:
        self._accepted_parts(call)
        return super().put_logging_configuration(call)

    def stored_logging(self, config: Json) -> Json:
        for redacted in config.get("RedactedFields", ()):
            if not redacted.keys() <= REDACTABLE:
                raise invalid("This field can't be redacted.", "FIELD_TO_MATCH", min(redacted))
        if "RedactedFields" in config:
            config["RedactedFields"].sort(key=str)  # AWS keeps no order
        return {"LogType": "WAF_LOGS", "LogScope": "CUSTOMER"} | config | {"ManagedByFirewallManager": False}

    def associate_web_acl(self, call: Call) -> Json:
        resource, acl = self.resource(call), self.find(call, call.params["WebACLArn"], "WebACL")
        is_global = resource_type(resource) in ("AMPLIFY", "AMPLIFY_GEN_3")
        if is_global != (acl.scope == "CLOUDFRONT"):
            raise invalid("The web ACL's scope does not suit the resource.", "RESOURCE_ARN", acl.arn)
        self.account.associations[resource] = self._available(acl).arn
        return {}

    def get_web_acl_for_resource(self, call: Call) -> Json:
        acl = self.associated_acl(call)
        return {"WebACL": self._available(acl).body} if acl else {}

    def list_resources_for_web_acl(self, call: Call) -> Json:
        return self.associated_resources(call, self.find(call, call.params["WebACLArn"], "WebACL"))
