"""Rules. Each is planned by itself, and `RuleListWriter` sends them within their rule group or web ACL."""

from collections.abc import Iterator

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj, Order, Path
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.planning.kind import Kind
from saltinfra.core.spec import Entry, declared_twice
from saltinfra.waf.display import readable
from saltinfra.waf.ownership import SHIELD_PREFIX, exportable
from saltinfra.waf.v2.fields import as_fields, declared_members, desired_fields
from saltinfra.waf.v2.model import GROUP_STATEMENTS, parts, references, search_strings, with_visibility
from saltinfra.waf.v2.refusals import action_refusals
from saltinfra.waf.v2.schema import WafEntry, Warn, by_name, name_problems, with_members
from saltinfra.waf.v2.session import WafV2Session
from saltinfra.waf.values import base64_doubt, check_not_pasted


@with_members("Rule")
class Rule(Entry):
    """Replaced whole. With `existing: true`, it keeps the keys that are left out."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Warn) -> Obj:
        for typed in search_strings(raw):
            if doubt := base64_doubt(typed, "search_string_base64"):
                warn("statement", doubt)
        return raw

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.absent or self.existing:
            return
        values = self.values()
        if lacking := [key for key in ("priority", "statement") if values.get(key) is None]:
            yield from (((key,), "is required") for key in lacking)
        else:
            actions = {"Action": values.get("action"), "OverrideAction": values.get("override_action")}
            yield from action_refusals(actions | {"Statement": values["statement"]})


class EntryWithRules(WafEntry):
    rules: dict[str, Rule] = {}

    @classmethod
    def prepare(cls, raw: Obj, warn: Warn) -> Obj:
        return super().prepare(
            raw | {"rules": by_name("rules", raw["rules"])} if "rules" in raw else raw, warn
        )

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        yield from name_problems("rules", self.rules)
        yield from declared_twice("rules", self.rules, _priority)


def _priority(rule: Rule) -> str | None:
    priority = rule.values().get("priority")
    return None if rule.absent or priority is None else f"priority {priority}"


class RuleKind(Kind[WafV2Session, Rule]):
    example = "polar: {priority: 50, statement: {geo_match_statement: {country_codes: [AQ]}}, action: block}"
    spec = Rule
    place = ("rules",)
    id_field = "Name"
    required = ("priority", "statement")
    fixed = ("name",)

    def listing(self) -> list[Obj]:
        return list(self.above.get("Rules", ()))

    def name_of(self, obj: Obj) -> str:
        return str(obj["Name"])

    def is_builtin(self, obj: Obj) -> bool:
        return self.name_of(obj).startswith(SHIELD_PREFIX)

    def observe(self, obj: Obj) -> Obj:
        return as_fields(self, "Rule", obj)

    def desired(self, item: Item[Rule]) -> Obj:
        return desired_fields(self, item, self._members(item))

    def check(self, item: Item[Rule], change: Difference) -> None:
        if change.action != "update":
            return
        rule = self._members(item)
        check_not_pasted(list(search_strings(rule)), list(search_strings(item.obj)), "search_string_base64")
        if item.spec.existing:
            for (key,), why in action_refusals(rule):
                raise InfraError(f"`{key}`: {why}")

    def order(self, item: Item[Rule], change: Difference) -> Iterator[Order]:
        """The sets and the group that the rule refers to are written first."""
        for statement, reference in references(item.spec.values()) if change.action != "delete" else ():
            if name := reference.get("Name") or self.service.name_of_arn(statement, reference["ARN"]):
                yield Order(needs=[self.service.referred_by(statement).collection.find(name).path])

    def describe(self, item: Item[Rule], change: Difference) -> tuple[Obj, Obj]:
        return readable(change)

    def export(self, globs: list[str] | None = None) -> Obj:
        return self.collection.as_entries(exportable(self, globs))

    def body(self, item: Item[Rule]) -> Obj:
        """The rule as it goes into its parent's request."""
        rule = {name: value for name, value in self._members(item).items() if value not in (None, [])}
        if rule["Statement"].keys() & GROUP_STATEMENTS:
            rule.setdefault("OverrideAction", {"None": {}})
        return with_visibility({"Name": item.name} | rule)

    def _members(self, item: Item[Rule]) -> Obj:
        kept = (item.live or {}) if item.spec.existing else {}
        omitted = {shape.wire: kept.get(shape.wire) for shape in self.shapes.values() if shape.is_field}
        rule: Obj = self.service.linked(omitted | declared_members(item))
        _keep_machine_learning(rule, item.live)
        return rule


class AclRules(RuleKind):
    """A web ACL's rules. Writing one leaves the others alone."""

    noun = "rule"


class GroupRules(RuleKind):
    """A rule group's rules. Writing one leaves the others alone."""

    noun = "group_rule"


def _keep_machine_learning(rule: Obj, live: Obj | None) -> None:
    """AWS is not consistent about this member, so it is left as it is unless the pillar declares it."""
    held = dict(parts(live)).get("AWSManagedRulesBotControlRuleSet", {})
    if "EnableMachineLearning" in held:
        for name, part in parts(rule):
            if name == "AWSManagedRulesBotControlRuleSet" and part["InspectionLevel"] != "COMMON":
                part.setdefault("EnableMachineLearning", held["EnableMachineLearning"])
