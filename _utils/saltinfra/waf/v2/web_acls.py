import re
from collections.abc import Iterator

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Events, Obj, Path
from saltinfra.core.words import some
from saltinfra.waf.v2.associations import ARN, Association, Associations
from saltinfra.waf.v2.entry import Warn, with_members
from saltinfra.waf.v2.holder import RuleHolder, RuleHolders
from saltinfra.waf.v2.logs import Logging, Logs
from saltinfra.waf.v2.rules import Rules


@with_members("CreateWebACLRequest", fixed=("ApplicationConfig",), read_as="WebACL")
class WebAcl(RuleHolder):
    aliases = {"logging_configuration": "logging"}

    logging: Logging | None = None
    """`null` turns logging off."""
    associations: dict[str, Association] = {}
    """The resources that it protects, by ARN; a list of ARNs will do."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Warn) -> Obj:
        listed = raw.get("associations")
        if isinstance(listed, str):
            listed = re.split(r"[,\s]+", listed)
        if listed and isinstance(listed, list) and not any(isinstance(arn, dict | list) for arn in listed):
            # Nothing but empty items is what an empty loop leaves, which must not detach anything.
            raw = raw | {"associations": {arn: {} for arn in listed if arn} or None}
        return super().prepare(raw, warn)

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        for resource in self.associations:
            if not ARN.fullmatch(resource):
                yield ("associations", resource), "should be the ARN of the resource to protect"


class WebAcls(RuleHolders[WebAcl]):
    noun = "web_acl"
    spec = WebAcl
    place = ("web_acls",)
    structure = "WebACL"
    required = ("default_action",)
    rules_kind = Rules
    children = (Rules, Logs, Associations)
    most_rate_rules = 10

    def is_builtin(self, obj: Obj) -> bool:
        """A summary does not say, so the ACL is read if `prune` could delete it."""
        if self.name_of(obj).startswith("FMManagedWebACL"):
            return True
        return self.prunes and bool(self.load(obj).get("ManagedByFirewallManager"))

    def check(self, item: Item[WebAcl], change: Difference) -> None:
        super().check(item, change)
        if change.action == "delete" and item.obj.get("ManagedByFirewallManager"):
            raise InfraError("belongs to Firewall Manager, so this account cannot delete it")

    def steps(self, item: Item[WebAcl]) -> Events:
        if item.spec.absent and item.live and item.spec.associations:
            associations = Associations(self.service, item)
            for resource in associations.declared_and_attached():
                yield from associations.steps(associations.removal({"ResourceArn": resource}))
        yield from super().steps(item)

    def released_by(self, item: Item[WebAcl]) -> list[Path]:
        """The associations that the entry names go with the ACL; any other keeps it."""
        associations = Associations(self.service, item)
        try:
            attached = associations.everything()
        except InfraError as error:
            if error.fatal:
                raise
            attached = associations.declared_and_attached()  # AWS itself refuses if there are more
        moving = self.service.attachments
        if lasting := [arn for arn in attached if arn not in moving and arn not in item.spec.associations]:
            raise InfraError(
                f"cannot be deleted while it protects {some(lasting, 20)};"
                " to detach those too, name them under its `associations`"
            )
        new_acls = {arn: moving[arn] for arn in attached if arn in moving}
        paths = [(*new_acls.get(arn, item.path), *Associations.place, arn) for arn in attached]
        return [*paths, *new_acls.values()]
