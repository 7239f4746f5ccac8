from functools import cached_property
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Item
from saltinfra.core.plan import Obj
from saltinfra.waf.classic.activations import Activation, RuleHolder, RuleHolders
from saltinfra.waf.classic.api import RULE_GROUP
from saltinfra.waf.classic.rules import Rules


class RuleGroup(RuleHolder):
    pass


class RuleGroups(RuleHolders[RuleGroup]):
    """Groups of rules that several web ACLs can use. Deleting one empties it first, and fails while anything
    uses it.
    """

    noun = "rule_group"
    example = "hygiene: {rules: {block-bad: {priority: 1, action: block}}}"
    spec = RuleGroup
    place = ("rule_groups",)
    apis = {"group": RULE_GROUP}
    used_by = ("web_acl",)

    def get(self, obj: Obj) -> Obj:
        rules = self.service.client.pages(
            "ListActivatedRulesInRuleGroup", "ActivatedRules", **self.address(obj)
        )
        return super().get(obj) | {"ActivatedRules": rules}

    def activation(self, reference: str, spec: Any) -> Activation:
        activation = super().activation(reference, spec)
        if self.service.kind(Rules).type_of(activation.target) != "regular":
            raise InfraError("a rule group cannot hold a rate-based rule")
        return activation

    def is_own(self, item: Item[RuleGroup]) -> bool:
        """As against a Marketplace seller's or Firewall Manager's, which cannot be read."""
        return item.live is None or "RuleGroupId" in item.live

    def find(self, reference: object) -> Item[RuleGroup]:
        """A Marketplace group too; those are listed only when nothing else fits."""
        if not self.lookup(str(reference)) and (id := self._subscribed.get(str(reference))):
            return self.item_for(id)
        return super().find(reference)

    @cached_property
    def _subscribed(self) -> dict[str, str]:
        groups = self.service.client.pages("ListSubscribedRuleGroups", "RuleGroups")
        return {group[key]: group["RuleGroupId"] for group in groups for key in ("Name", "RuleGroupId")}
