"""Web ACLs."""

import re
from collections.abc import Iterator
from typing import ClassVar

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj, Order, Path
from saltinfra.core.planning.item import Difference, Item
from saltinfra.waf.associations import Association, with_arns_as_keys
from saltinfra.waf.ownership import FIREWALL_MANAGER_PREFIX, load_unless_gone
from saltinfra.waf.v2.associations import Associations
from saltinfra.waf.v2.logs import Logging, Logs
from saltinfra.waf.v2.model import MOST_CAPACITY
from saltinfra.waf.v2.rules import AclRules, EntryWithRules
from saltinfra.waf.v2.schema import Warn, with_members
from saltinfra.waf.v2.wafv2_kind import WafV2Kind

ARN = re.compile(r"arn:[\w-]+:[\w-]+:[\w-]*:\d*:\S+")


@with_members("CreateWebACLRequest", fixed=("ApplicationConfig",), read_as="WebACL")
class WebAcl(EntryWithRules):
    aliases = {"logging_configuration": "logging"}

    logging: Logging | None = None
    """`null` turns logging off."""
    associations: dict[str, Association] = {}
    """The resources that it protects, by ARN; a list of ARNs will do."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Warn) -> Obj:
        return super().prepare(with_arns_as_keys(raw), warn)

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        for resource in self.associations:
            if not ARN.fullmatch(resource):
                yield ("associations", resource), "should be the ARN of the resource to protect"


class WebAcls(WafV2Kind[WebAcl]):
    """Web ACLs, each with its rules and the resources that it protects."""

    noun = "web_acl"
    title = "web ACL"
    example = "site: {default_action: allow}"
    spec = WebAcl
    place = ("web_acls",)
    structure = "WebACL"
    required = ("default_action",)
    rules_kind: ClassVar[type[AclRules]] = AclRules
    children = (AclRules, Logs, Associations)
    most_rate_rules = 10

    def is_builtin(self, obj: Obj) -> bool:
        """A listing does not show Firewall Manager's mark, so the ACL is read if `prune` could delete it."""
        if self.name_of(obj).startswith(FIREWALL_MANAGER_PREFIX):
            return True
        whole = load_unless_gone(self, obj) if self.collection.prunes else None
        return bool(whole and whole.get("ManagedByFirewallManager"))

    def most_capacity(self, item: Item[WebAcl]) -> int:
        return MOST_CAPACITY

    def check(self, item: Item[WebAcl], change: Difference) -> None:
        """No rule can refer to an ACL. What keeps one from being deleted is its resources."""
        if change.action == "delete":
            self.below(item, Associations).check_all_leave()
            if item.obj.get("ManagedByFirewallManager"):
                raise InfraError("belongs to Firewall Manager, so this account cannot delete it")

    def order(self, item: Item[WebAcl], change: Difference) -> Iterator[Order]:
        if change.action == "delete":
            yield self.below(item, Associations).after_moves()
