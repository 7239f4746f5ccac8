from collections.abc import Iterator
from typing import Any, Literal

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Item
from saltinfra.core.plan import Events, Obj, Path
from saltinfra.core.values import SetOf
from saltinfra.waf.associations import CLASSIC_RESOURCE, Association, with_arns_as_keys
from saltinfra.waf.classic.activations import ActivatedRule, Activation, RuleHolder, RuleHolders
from saltinfra.waf.classic.api import WEB_ACL
from saltinfra.waf.classic.associations import Associations
from saltinfra.waf.classic.groups import RuleGroups
from saltinfra.waf.classic.rules import Rules
from saltinfra.waf.kind import FIREWALL_MANAGER_PREFIX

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


class WebAcl(RuleHolder):
    default_action: Literal["allow", "block", "count"] | None = None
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


class WebAcls(RuleHolders[WebAcl]):
    """Web ACLs, each with its rules. Deleting one empties it first, and fails while anything uses it."""

    noun = "web_acl"
    title = "web ACL"
    example = "site: {default_action: allow}"
    spec = WebAcl
    place = ("web_acls",)
    required = ("default_action",)
    children = (Associations,)
    apis = {"web_acl": WEB_ACL}

    def is_builtin(self, obj: Obj) -> bool:
        return self.name_of(obj).startswith(FIREWALL_MANAGER_PREFIX)

    def observe(self, obj: Obj) -> Obj:
        return super().observe(obj) | {"default_action": obj["DefaultAction"]["Type"].lower()}

    def settings(self, values: Obj, is_new: bool) -> Obj:
        action = values.get("default_action")
        return {"DefaultAction": {"Type": action.upper()}} if action else {}

    def member(self, obj: Obj, raw: Obj) -> Activation:
        if raw.get("Type") != "GROUP":
            return super().member(obj, raw)
        excluded = frozenset(
            self.service.kind(Rules).item_for(it["RuleId"]) for it in raw.get("ExcludedRules", ())
        )
        override = raw.get("OverrideAction", {}).get("Type", "NONE").lower()
        group = self.service.kind(RuleGroups).item_for(raw["RuleId"])
        return Activation(group, raw["Priority"], None, override, excluded)

    def activation(self, reference: str, spec: Any) -> Activation:
        rules, groups = self.service.kind(Rules), self.service.kind(RuleGroups)
        if spec.action:
            if not rules.lookup(reference) and groups.lookup(reference):
                raise InfraError("is a rule group, which takes `override_action` and not `action`")
            return super().activation(reference, spec)
        if not groups.lookup(reference) and rules.lookup(reference):
            raise InfraError("is a rule, which takes `action`: allow, block or count")
        group = groups.find(reference)
        excluded = frozenset(map(rules.find if groups.is_own(group) else rules.item_for, spec.excluded_rules))
        return Activation(group, spec.priority, None, spec.override_action or "none", excluded)

    def create(self, item: Item[WebAcl], values: Obj) -> Obj:
        try:
            return super().create(item, values)
        except InfraError as error:
            if error.code != "WAFBadRequestException":
                raise
            raise InfraError(f"{error} ({RETIRED})") from None

    def must_replace(self, item: Item[WebAcl]) -> bool:
        """Never: the old ACL would be gone by the time that AWS refused the new one."""
        if item.live and not item.spec.absent:
            old, values = self.compared(item.live, self.desired(item))
            for key in self.fixed(values):
                raise InfraError(
                    f"`{key}` is {old[key]!r}, not {values[key]!r}, and that is fixed when the web ACL is"
                    f" created; `replace` cannot help, since {RETIRED}"
                )
        return False

    def deletion(self, item: Item[WebAcl]) -> Events:
        if item.live:
            associations = self.below(item, Associations)
            yield from associations.before_deletion(associations.everything(), super().deletion(item))

    def delete(self, item: Item[WebAcl]) -> None:
        """Looks again, since emptying an ACL that protects something would open or close that site."""
        self.service.forget()
        associations = self.below(item, Associations)
        associations.check_protects_none(associations.everything())
        super().delete(item)
