"""A web ACL's rules in the order that AWS tries them, and what an address alone says about each.

A match is True, False, or None where it depends on more than the address or on something that was not read.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from saltinfra.core.plan import Obj

Match = bool | None
GROUP_DECIDES = ""  # in place of the action of a group whose rules cannot be seen


class Rule(NamedTuple):
    """One rule as one web ACL uses it."""

    name: str
    statement: Obj
    action: str  # after the ACL's overrides, in lower case
    own_action: str
    within: str = ""  # the ACL's rule that refers to this one's group

    @property
    def label(self) -> str:
        return f"{self.within}/{self.name}" if self.within else self.name

    @property
    def rate(self) -> Obj:
        return dict(self.statement.get("RateBasedStatement", {}))

    @property
    def headers(self) -> list[str]:
        """Those from which it takes a forwarded address."""
        names = {use.header for use in set_uses(self.statement) if use.header}
        if self.rate.get("AggregateKeyType") == "FORWARDED_IP":
            names.add(self.rate["ForwardedIPConfig"]["HeaderName"])
        return sorted(names)

    @property
    def may_allow(self) -> bool:
        if self.action != GROUP_DECIDES:
            return self.action == "allow"
        managed = self.statement.get("ManagedRuleGroupStatement")
        # Another vendor's group may hold rules that allow.
        return managed is None or managed["VendorName"] != "AWS" or "allow" in _overrides(managed).values()


class SetUse(NamedTuple):
    arn: str
    is_negated: bool
    header: str | None  # where the address is taken from, if not from the connection


def own_rules(acl: Obj) -> list[Obj]:
    """The ACL's rules between those that Firewall Manager has put before and after them."""
    lists = ("PreProcessFirewallManagerRuleGroups", "Rules", "PostProcessFirewallManagerRuleGroups")
    return [
        {"Statement": rule.get("FirewallManagerStatement", {})} | rule
        for key in lists
        for rule in sorted(acl.get(key, ()), key=lambda rule: rule["Priority"])
    ]


def rules_in_turn(acl: Obj, groups: Mapping[str, Obj]) -> Iterator[Rule]:
    """A rule that refers to one of `groups`, which go by ARN, is replaced with that group's rules."""
    for rule in own_rules(acl):
        only_counts = "Count" in rule.get("OverrideAction", {})
        reference = rule["Statement"].get("RuleGroupReferenceStatement", {})
        if reference.get("ARN") not in groups:
            own = action_in(rule.get("Action", {}))
            yield Rule(rule["Name"], rule["Statement"], "count" if only_counts else own, own)
            continue
        overrides = _overrides(reference)
        for inner in own_rules(groups[reference["ARN"]]):
            own = action_in(inner["Action"])
            action = "count" if only_counts else overrides.get(inner["Name"], own)
            yield Rule(inner["Name"], inner["Statement"], action, own, rule["Name"])


def action_in(union: Obj) -> str:
    return next(iter(union), GROUP_DECIDES).lower()


def _overrides(reference: Obj) -> dict[str, str]:
    excluded = {rule["Name"]: "count" for rule in reference.get("ExcludedRules", ())}
    return excluded | {
        it["Name"]: action_in(it["ActionToUse"]) for it in reference.get("RuleActionOverrides", ())
    }


def set_uses(statement: Obj, is_negated: bool = False) -> Iterator[SetUse]:
    for kind, body in statement.items():
        if kind == "IPSetReferenceStatement":
            yield SetUse(body["ARN"], is_negated, body.get("IPSetForwardedIPConfig", {}).get("HeaderName"))
        for inner in _nested(body):
            yield from set_uses(inner, is_negated != (kind == "NotStatement"))


def matches(
    statement: Obj, in_set: Mapping[str, bool], is_limited: Match = None, is_forwarded: bool = False
) -> Match:
    """`in_set` goes by ARN.

    The address is the connection's, and the headers are unknown. With `is_forwarded` it is the headers',
    and the connection, which is a proxy's, is unknown.
    """
    kind = next(iter(statement), "")  # empty if botocore does not know it
    body = statement.get(kind, {})
    inner = [matches(nested, in_set, is_forwarded=is_forwarded) for nested in _nested(body)]
    if kind == "IPSetReferenceStatement":
        return in_set.get(body["ARN"]) if ("IPSetForwardedIPConfig" in body) == is_forwarded else None
    if kind == "NotStatement":
        return _not(inner[0])
    if kind == "AndStatement":
        return _all(inner)
    if kind == "OrStatement":
        return _not(_all(map(_not, inner)))
    counts_the_address = body.get("AggregateKeyType") == ("FORWARDED_IP" if is_forwarded else "IP")
    return _all([is_limited if counts_the_address else None, *inner])  # within any scope-down


def _nested(body: Obj) -> list[Obj]:
    single = [body[key] for key in ("Statement", "ScopeDownStatement") if key in body]
    return [*single, *body.get("Statements", ())]


def _not(match: Match) -> Match:
    return None if match is None else not match


def _all(each: Iterable[Match]) -> Match:
    found = set(each)
    return False if False in found else None if None in found else True
