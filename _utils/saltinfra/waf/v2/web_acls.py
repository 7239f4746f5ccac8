import re
from collections.abc import Iterator

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Events, Obj, Path
from saltinfra.waf.associations import Association, with_arns_as_keys
from saltinfra.waf.kind import FIREWALL_MANAGER_PREFIX
from saltinfra.waf.v2.associations import Associations
from saltinfra.waf.v2.entry import Warn, with_members
from saltinfra.waf.v2.holder import RuleHolder, RuleHolders
from saltinfra.waf.v2.logs import Logging, Logs
from saltinfra.waf.v2.rules import Rules

ARN = re.compile(r"arn:[\w-]+:[\w-]+:[\w-]*:\d*:\S+")


@with_members("CreateWebACLRequest", fixed=("ApplicationConfig",), read_as="WebACL")
class WebAcl(RuleHolder):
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


class WebAcls(RuleHolders[WebAcl]):
    """Web ACLs, each with its rules and the resources that it protects."""

    noun = "web_acl"
    title = "web ACL"
    example = "site: {default_action: allow}"
    spec = WebAcl
    place = ("web_acls",)
    structure = "WebACL"
    required = ("default_action",)
    rules_kind = Rules
    children = (Rules, Logs, Associations)
    most_rate_rules = 10

    def is_builtin(self, obj: Obj) -> bool:
        """A summary does not say, so the ACL is read if `prune` could delete it."""
        if self.name_of(obj).startswith(FIREWALL_MANAGER_PREFIX):
            return True
        return self.prunes and bool((self.load_unless_gone(obj) or {}).get("ManagedByFirewallManager"))

    def check(self, item: Item[WebAcl], change: Difference) -> None:
        super().check(item, change)
        if change.action == "delete" and item.obj.get("ManagedByFirewallManager"):
            raise InfraError("belongs to Firewall Manager, so this account cannot delete it")

    def steps(self, item: Item[WebAcl]) -> Events:
        if not (item.spec.absent and item.live):
            return super().steps(item)
        associations = Associations(self.service, item)
        try:
            attached = associations.everything()
        except InfraError as error:
            if error.fatal:
                raise
            attached = associations.declared_and_attached()  # AWS itself refuses if there are more
        return associations.before_deletion(attached, super().steps(item))

    def released_by(self, item: Item[WebAcl]) -> list[Path]:
        """No rule can refer to an ACL."""
        return []
