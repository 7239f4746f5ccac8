"""Live Classic objects as a `wafv2` pillar tree, with a list of all that does not carry over."""

import re
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import count
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean
from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Item
from saltinfra.waf.classic.activated_rules import Activation
from saltinfra.waf.classic.associations import Associations
from saltinfra.waf.classic.classic_kind import ClassicKind
from saltinfra.waf.classic.conditions import Conditions
from saltinfra.waf.classic.regex_sets import PatternSets
from saltinfra.waf.classic.rule_groups import RuleGroups
from saltinfra.waf.classic.rules import Rules
from saltinfra.waf.classic.session import ClassicSession
from saltinfra.waf.classic.statements import BODY_BYTES, NoEquivalent, filter_statement, joined
from saltinfra.waf.classic.web_acls import WebAcls
from saltinfra.waf.v2.model import RESERVED_METRICS
from saltinfra.waf.v2.tags import read_tags
from saltinfra.waf.values import family


def export_v2(service: ClassicSession, name: list[str] | str | None = None) -> Obj:
    translation, acls = Translation(service), service.kind(WebAcls)
    globs = [glob.strip() for glob in name.split(",")] if isinstance(name, str) else name
    for glob in globs or ():
        if not any(fnmatchcase(acl["name"], glob) for acl in acls.collection.live):
            hint = did_you_mean(glob, [acl["name"] for acl in acls.collection.live])
            raise InfraError(f"no web ACL matches `{glob}`{hint}")
    for acl in acls.collection.live:
        if globs is None or any(fnmatchcase(acl["name"], glob) for glob in globs):
            translation.web_acl(acl)
    if globs is None:
        translation.unused()
    regional = {"scope": "REGIONAL", "region": service.client.region}
    settings = regional if service.declared.regional else {"scope": "CLOUDFRONT"}
    tree = {collection: entries for collection, entries in translation.tree.items() if entries}
    return {"wafv2": settings | tree, "not_carried_over": list(translation.losses.values())}


class Names:
    """The new names in one v2 collection. An object keeps its name if v2 accepts it and it is free."""

    def __init__(self, objects: Iterable[Obj]) -> None:
        self._owners = {obj["name"]: obj["id"] for obj in objects}

    def of(self, obj: Obj, suffix: str = "") -> str:
        base = (re.sub(r"[^A-Za-z0-9_-]+", "-", obj["name"]) + suffix)[:128]
        base = base if base == obj["name"] else base.strip("-")[:120] or "unnamed"
        owner = obj["id"] + suffix
        names = (base if number == 1 else f"{base[:120]}-{number}" for number in count(1))
        return next(name for name in names if self._owners.setdefault(name, owner) == owner)


class Translation:
    """Each method adds what its object needs to `tree`, and returns what refers to it."""

    def __init__(self, service: ClassicSession) -> None:
        self._service = service
        self._patterns, self._conditions = service.kind(PatternSets), service.kind(Conditions)
        self._rules, self._groups = service.kind(Rules), service.kind(RuleGroups)
        self._acls = service.kind(WebAcls)
        rule_names = Names(
            [*self._rules.collection.live, *self._groups.collection.live]
        )  # which an ACL holds side by side
        self._names = {
            kind.noun: Names(kind.collection.live) for kind in (self._patterns, self._conditions, self._acls)
        }
        self._names |= {"rule": rule_names, "rule_group": rule_names}
        self._seen: set[str] = set()
        self.tree: Obj = {"ip_sets": {}, "regex_pattern_sets": {}, "rule_groups": {}, "web_acls": {}}
        self.losses: dict[tuple[str, str], Obj] = {}

    def web_acl(self, summary: Obj) -> None:
        acls = self._acls
        acl, name = acls.load(summary), self._name(acls, summary)
        entry = {"default_action": acls.observe(acl)["default_action"]}
        if entry["default_action"] == "count":
            self._lose(acls, acl, "its default action: v2 has no `count`, so give `default_action` yourself")
            entry = {}
        self.tree["web_acls"][name] = entry | self._metric(acls, acl, name) | self._rules_of(acls, acl)
        for resource in acls.below(acls.collection.stand_in(acl), Associations).everything():
            self._lose(acls, acl, f"its association with {resource}: declare it when the traffic should move")
        if arn := acl.get("WebACLArn"):
            client = self._service.client
            if tags := read_tags(client, arn):
                self.tree["web_acls"][name]["tags"] = tags
            if client.optional("GetLoggingConfiguration", ResourceArn=arn).get("LoggingConfiguration"):
                self._lose(acls, acl, "its logging: declare `logging` on the new ACL")

    def unused(self) -> None:
        """What no ACL uses. v2 holds sets and rule groups by themselves, but no rule or other condition."""
        for group in self._groups.collection.live:
            self._group(group)
        for kind in (self._rules, self._conditions, self._patterns):
            for obj in (obj for obj in kind.collection.live if obj["id"] not in self._seen):
                if obj["type"] == "ip":
                    with suppress(NoEquivalent):
                        self._condition(obj)
                elif kind is self._patterns:
                    self._pattern_set(obj)
                else:
                    self._lose(
                        kind, obj, "all of it: no rule that is carried over uses it, and v2 has it only there"
                    )

    def _rules_of(self, kind: ClassicKind[Any], obj: Obj) -> Obj:
        rules = {}
        for activation in sorted(kind.elements(obj), key=lambda activation: activation.priority):
            target_kind: ClassicKind[Any] = self._rules if activation.action else self._groups
            try:
                entry = self._rule(activation) if activation.action else self._group_reference(activation)
            except NoEquivalent as why:
                self._lose(kind, obj, f"its {target_kind.label} `{activation.target.name}`, which {why}")
                continue
            target = target_kind.load(activation.target.obj)
            name = self._name(target_kind, target)
            rules[name] = {"priority": activation.priority} | entry | self._metric(target_kind, target, name)
        return {"rules": rules}

    def _rule(self, activation: Activation) -> Obj:
        rule = self._loaded(self._rules, activation.target)
        statements = []
        for predicate in self._rules.elements(rule):
            try:
                statement = self._condition(self._loaded(self._conditions, predicate.target))
            except NoEquivalent as why:
                raise NoEquivalent(f"has the condition `{predicate.target.name}`, which {why}") from None
            statements.append({"not_statement": {"statement": statement}} if predicate.negated else statement)
        if rule["type"] == "rate_based":
            rate = {"limit": rule["RateLimit"], "aggregate_key_type": "IP", "evaluation_window_sec": 300}
            scope = {"scope_down_statement": joined("and", statements)} if statements else {}
            return {"action": activation.action, "statement": {"rate_based_statement": rate | scope}}
        if not statements:
            raise NoEquivalent("has no conditions")
        return {"action": activation.action, "statement": joined("and", statements)}

    def _group_reference(self, activation: Activation) -> Obj:
        if not self._groups.is_own(activation.target):
            raise NoEquivalent("is a Marketplace seller's or Firewall Manager's; subscribe to it in v2")
        name = self._group(activation.target.obj)
        excluded = [self._names["rule"].of(rule.obj) for rule in activation.excluded]
        counted = sorted(set(excluded) & self.tree["rule_groups"][name]["rules"].keys())
        overrides = [{"name": rule, "action_to_use": "count"} for rule in counted]
        reference = {"name": name} | ({"rule_action_overrides": overrides} if overrides else {})
        statement = {"rule_group_reference_statement": reference}
        return {"override_action": activation.override_action, "statement": statement}

    def _group(self, summary: Obj) -> str:
        group, name = self._groups.load(summary), self._name(self._groups, summary)
        self.tree["rule_groups"][name] = self._metric(self._groups, group, name) | self._rules_of(
            self._groups, group
        )
        return name

    def _condition(self, summary: Obj) -> Obj:
        condition = self._conditions.load(summary)
        matches = self._conditions.elements(condition)
        entries = [match.for_pillar() for match in matches]
        if not entries:
            self._lose(self._conditions, condition, "all of it: it has no filters")
            raise NoEquivalent("has no filters")
        if condition["type"] == "ip":
            return joined("or", self._ip_sets(condition, [entry["ip_address"] for entry in entries]))
        if condition["type"] == "geo":
            return {"geo_match_statement": {"country_codes": sorted(entry["country"] for entry in entries)}}
        if any(entry["field_to_match"] == "body" and "size" not in entry for entry in entries):
            limit = f"its limit of {BODY_BYTES:,} bytes of a body: v2 may inspect 16 KB or more"
            self._lose(self._conditions, condition, limit)
        sets = [
            self._pattern_set(self._loaded(self._patterns, match.target)) if match.target else None
            for match in matches
        ]
        statements = [filter_statement(condition["type"], *pair) for pair in zip(entries, sets, strict=True)]
        return joined("or", statements)

    def _ip_sets(self, condition: Obj, networks: list[str]) -> list[Obj]:
        families, references = sorted(set(map(family, networks))), []
        for version in families:
            name = self._name(self._conditions, condition, f"-{version.lower()}" if len(families) > 1 else "")
            self.tree["ip_sets"][name] = {"addresses": sorted(it for it in networks if family(it) == version)}
            references.append({"ip_set_reference_statement": {"name": name}})
        return references

    def _pattern_set(self, summary: Obj) -> str:
        name = self._name(self._patterns, summary)
        self.tree["regex_pattern_sets"][name] = {"patterns": self._patterns.raw(self._patterns.load(summary))}
        return name

    def _loaded(self, kind: ClassicKind[Any], item: Item[Any]) -> Obj:
        self._seen.add(item.obj["id"])
        return kind.load(item.obj)

    def _name(self, kind: ClassicKind[Any], obj: Obj, suffix: str = "") -> str:
        name = self._names[kind.noun].of(obj, suffix)
        if name != obj["name"]:
            self._lose(
                kind, obj, f"its name: v2 has {f'its {suffix[1:]} addresses' if suffix else 'it'} as `{name}`"
            )
        return name

    def _metric(self, kind: ClassicKind[Any], obj: Obj, name: str) -> Obj:
        metric = obj.get("MetricName", name)
        if metric in RESERVED_METRICS:
            self._lose(kind, obj, f"its metric name: v2 keeps `{metric}` for itself")
        return {} if metric in (name, *RESERVED_METRICS) else {"visibility_config": {"metric_name": metric}}

    def _lose(self, kind: ClassicKind[Any], obj: Obj, what: str) -> None:
        self.losses[obj["id"], what] = {"kind": kind.noun, "name": obj["name"], "id": obj["id"], "what": what}
