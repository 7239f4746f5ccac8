"""Rules. They are planned one by one, and written together with the group or ACL that holds them."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Events, Obj, Path
from saltinfra.core.spec import Entry
from saltinfra.waf.v2.entry import Warn, with_members
from saltinfra.waf.v2.kind import ModelKind
from saltinfra.waf.v2.model import GROUP_STATEMENTS, parts, references, search_strings, with_visibility
from saltinfra.waf.v2.refusals import action_refusals
from saltinfra.waf.values import base64_doubt, check_not_pasted

SHIELD_PREFIX = "ShieldMitigationRuleGroup_"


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


class Rules(ModelKind[Rule]):
    """A web ACL's rules. Writing one leaves the others alone.

    `create`, `update` and `delete` change only `draft`.
    """

    noun = "rule"
    example = "polar: {priority: 50, statement: {geo_match_statement: {country_codes: [AQ]}}, action: block}"
    spec = Rule
    place = ("rules",)
    structure = "Rule"
    id_field = "Name"
    required = ("priority", "statement")

    def listing(self) -> list[Obj]:
        return list(self.above.get("Rules", ()))

    def is_builtin(self, obj: Obj) -> bool:
        return self.name_of(obj).startswith(SHIELD_PREFIX)

    def plan(self) -> Events:
        """Nothing, since the holder has made `edits` part of its own step."""
        return iter(())

    def edits(self) -> Events:
        return super().plan()

    @cached_property
    def draft(self) -> dict[str, Obj]:
        """By name. A rule that is not edited goes back exactly as it came."""
        return {rule["Name"]: rule for rule in self.live}

    def members(self, item: Item[Rule]) -> Obj:
        kept = (item.live or {}) if item.spec.existing else {}
        omitted = {shape.wire: kept.get(shape.wire) for shape in self.shapes.values() if shape.is_field}
        rule: Obj = self.service.linked(omitted | super().members(item))
        _keep_machine_learning(rule, item.live)
        return rule

    def check(self, item: Item[Rule], change: Difference) -> None:
        if change.action != "update":
            return
        rule = self.members(item)
        check_not_pasted(list(search_strings(rule)), list(search_strings(item.obj)), "search_string_base64")
        if item.spec.existing:
            for (key,), why in action_refusals(rule):
                raise InfraError(f"`{key}`: {why}")

    def uses(self, item: Item[Rule], change: Difference) -> Iterable[Item[Any]]:
        for statement, reference in references(item.spec.values()):
            if name := reference.get("Name") or self.service.name_of_arn(statement, reference["ARN"]):
                yield self.service.referred_by(statement).find(name)

    def create(self, item: Item[Rule], values: Obj) -> Obj:
        rule = {name: value for name, value in self.members(item).items() if value not in (None, [])}
        if rule["Statement"].keys() & GROUP_STATEMENTS:
            rule.setdefault("OverrideAction", {"None": {}})
        self.draft[item.name] = with_visibility({"Name": item.name} | rule)
        return self.draft[item.name]

    update = create

    def delete(self, item: Item[Rule]) -> None:
        del self.draft[item.obj["Name"]]


class GroupRules(Rules):
    """A rule group's rules. Writing one leaves the others alone."""

    noun = "group_rule"


def _keep_machine_learning(rule: Obj, live: Obj | None) -> None:
    """AWS is not consistent about this member, so it is left as it is unless the pillar declares it."""
    held = dict(parts(live)).get("AWSManagedRulesBotControlRuleSet", {})
    if "EnableMachineLearning" in held:
        for name, part in parts(rule):
            if name == "AWSManagedRulesBotControlRuleSet" and part["InspectionLevel"] != "COMMON":
                part.setdefault("EnableMachineLearning", held["EnableMachineLearning"])
