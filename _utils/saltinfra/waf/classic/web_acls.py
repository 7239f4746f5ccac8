"""Web ACLs."""

from collections.abc import Iterator
from typing import Any, Literal

from saltinfra.core.errors import InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Note, Obj, Order, Path
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.values import SetOf
from saltinfra.waf.associations import CLASSIC_RESOURCE, Association, with_arns_as_keys
from saltinfra.waf.classic.activated_rules import (
    ActivatedRule,
    Activation,
    EntryWithRules,
    RuleList,
    as_entries,
)
from saltinfra.waf.classic.api import WEB_ACL
from saltinfra.waf.classic.associations import Associations
from saltinfra.waf.classic.classic_kind import ClassicKind
from saltinfra.waf.classic.elements import ListDifference
from saltinfra.waf.classic.rule_groups import RuleGroups
from saltinfra.waf.classic.rules import Rules
from saltinfra.waf.ownership import FIREWALL_MANAGER_PREFIX

RETIRED = (
    "AWS is retiring WAF Classic and refuses new web ACLs. Declare this one under `wafv2`;"
    " `waf_classic.export_v2` translates what Classic holds"
)


class AclRule(ActivatedRule):
    """The key is the name of a rule, with `action`, or of a rule group, without."""

    override_action: Literal["none", "count"] | None = None
    """For a rule group: `count` only counts what its rules would do. Default: `none`."""
    excluded_rules: SetOf[str] = []
    """For a rule group: those of its rules that only count."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        if self.action and (self.override_action or self.excluded_rules):
            yield (
                ("action",),
                "is for a rule, but `override_action` and `excluded_rules` are for a rule group",
            )


class WebAcl(EntryWithRules):
    default_action: Literal["allow", "block", "count"] | None = None
    """What happens to a request that no rule allows or blocks."""
    rules: dict[str, AclRule] = {}  # type: ignore[assignment]
    associations: dict[str, Association] = {}
    """By the ARN of an application load balancer or an API Gateway stage. It takes `regional: true`."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Any) -> Obj:
        return with_arns_as_keys(raw)

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        for arn in self.associations:
            if not CLASSIC_RESOURCE.fullmatch(arn):
                yield ("associations", arn), "is not the ARN of an application load balancer or an API stage"


class WebAcls(ClassicKind[WebAcl]):
    """Web ACLs, each with its rules. Deleting one empties it first, and fails while anything uses it."""

    noun = "web_acl"
    title = "web ACL"
    example = "site: {default_action: allow}"
    spec = WebAcl
    place = ("web_acls",)
    required = ("default_action",)
    children = (Associations,)
    apis = {"web_acl": WEB_ACL}
    contents = "rules"
    irreplaceable = RETIRED  # the old ACL would be gone by the time that AWS refused the new one

    def is_builtin(self, obj: Obj) -> bool:
        return self.name_of(obj).startswith(FIREWALL_MANAGER_PREFIX)

    def observe(self, obj: Obj) -> Obj:
        return super().observe(obj) | {"default_action": obj["DefaultAction"]["Type"].lower()}

    def members(self, values: Obj, is_new: bool) -> Obj:
        action = values.get("default_action")
        return {"DefaultAction": {"Type": action.upper()}} if action else {}

    def element(self, raw: Obj) -> Activation:
        if raw.get("Type") != "GROUP":
            return self._list_of_rules.held_rule(raw)
        rules = self.service.kind(Rules).references
        excluded = frozenset(rules.with_id(rule["RuleId"]) for rule in raw.get("ExcludedRules", ()))
        override = raw.get("OverrideAction", {}).get("Type", "NONE").lower()
        group = self.service.kind(RuleGroups).references.with_id(raw["RuleId"])
        return Activation(group, raw["Priority"], None, override, excluded)

    def wanted(self, item: Item[WebAcl], held: list[Activation]) -> list[Activation]:
        return self._list_of_rules.wanted(item.spec, held)

    def list_notes(self, item: Item[WebAcl], change: ListDifference) -> Iterator[Note]:
        return self._list_of_rules.undeclared_notes(self, item)

    def declaration(self, elements: list[Activation]) -> Obj:
        return as_entries(elements)

    def check(self, item: Item[WebAcl], change: Difference) -> None:
        if change.action == "delete":
            self.below(item, Associations).check_all_leave()
        super().check(item, change)

    def order(self, item: Item[WebAcl], change: Difference) -> Iterator[Order]:
        if change.action == "delete":
            yield self.below(item, Associations).after_moves()

    def create(self, item: Item[WebAcl], values: Obj) -> Obj:
        try:
            return super().create(item, values)
        except InfraError as error:
            if error.code != "WAFBadRequestException":
                raise
            raise InfraError(f"{error} ({RETIRED})") from None

    def check_before_emptying(self, item: Item[WebAcl]) -> None:
        """Emptying an ACL that has gained a resource since the plan would open or close that site."""
        self.service.forget()
        associations = self.below(item, Associations)
        associations.check_protects_none(associations.everything())

    @computed_once
    def _list_of_rules(self) -> RuleList:
        return RuleList(self.service.kind(Rules), self._activation)

    def _activation(self, reference: str, spec: AclRule) -> Activation:
        rules, groups = self.service.kind(Rules).references, self.service.kind(RuleGroups)
        if spec.action:
            if not rules.candidates(reference) and groups.references.candidates(reference):
                raise InfraError("is a rule group, which takes `override_action` and not `action`")
            return self._list_of_rules.declared_rule(reference, spec)
        if not groups.references.candidates(reference) and rules.candidates(reference):
            raise InfraError("is a rule, which takes `action`: allow, block or count")
        group = groups.own_or_subscribed(reference)
        excluded = frozenset(map(rules.find if groups.is_own(group) else rules.with_id, spec.excluded_rules))
        assert spec.priority is not None
        return Activation(group, spec.priority, None, spec.override_action or "none", excluded)
