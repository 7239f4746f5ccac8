"""The load balancers and API Gateway stages that a regional web ACL protects."""

from typing import TYPE_CHECKING

from saltinfra.core.kind import Item
from saltinfra.core.plan import Events, Obj, Step, in_order
from saltinfra.waf.associations import Association, AssociationKind, Protector
from saltinfra.waf.classic.writer import LANE
from saltinfra.waf.cloudfront import distributions

if TYPE_CHECKING:
    from saltinfra.waf.classic.service import WafClassic


class Associations(AssociationKind):
    """The resources that a regional web ACL protects, by ARN."""

    example = "arn:aws:apigateway:us-east-1::/restapis/a/stages/v1: {}"
    service: "WafClassic"

    @property
    def acl_id(self) -> str:
        return str(self.above["id"])

    @property
    def is_regional(self) -> bool:
        return self.service.declared.regional

    @property
    def cure(self) -> str:
        return super().cure if self.is_regional else "give those another ACL first"

    def listing(self) -> list[Obj]:
        return [{self.id_field: resource} for resource in self.everything()] if self.is_regional else []

    def everything(self) -> list[str]:
        """With the distributions of a global ACL, which are not managed here."""
        return self.service.cached(("protected by", self.acl_id), self._protected)

    def _protected(self) -> list[str]:
        if not self.is_regional:
            return distributions(self.service.cloudfront, self.acl_id)
        replies = (
            self.service.client.call("ListResourcesForWebACL", WebACLId=self.acl_id, ResourceType=type_)
            for type_ in ("APPLICATION_LOAD_BALANCER", "API_GATEWAY")
        )
        return [resource for reply in replies for resource in reply.get("ResourceArns", ())]

    def steps(self, item: Item[Association]) -> Events:
        for step in super().steps(item):
            assert isinstance(step, Step)
            step.lane = LANE
            # No traffic may meet the ACL before its rules have spread.
            spread = Step(item.path, then=self.service.tokens.before_next_write, needs=[self.parent.path])
            yield from in_order([step] if item.spec.absent else [spread, step])

    def protector(self, resource: str) -> Protector | None:
        acl = self.service.client.optional("GetWebACLForResource", "WebACLSummary", ResourceArn=resource)
        return Protector(acl["WebACLId"], acl["Name"]) if acl else None

    def other_protector(self, resource: str) -> str | None:
        """Taking a resource back from v2 would undo a migration, so no answer is an error."""
        acl = self.service.connect("wafv2").optional("GetWebACLForResource", "WebACL", ResourceArn=resource)
        return f"{acl['Name']} (WAFv2)" if acl else None

    def attach(self, resource: str) -> None:
        self.service.client.call("AssociateWebACL", WebACLId=self.acl_id, ResourceArn=resource)

    def detach(self, resource: str) -> None:
        self.service.client.call("DisassociateWebACL", ResourceArn=resource)
