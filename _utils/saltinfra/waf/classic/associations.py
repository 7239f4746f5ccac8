"""The load balancers and API Gateway stages that a regional web ACL protects."""

from saltinfra.waf.associations import AssociationKind, AttachedAcl
from saltinfra.waf.classic.session import ClassicSession
from saltinfra.waf.cloudfront import distributions


class Associations(AssociationKind[ClassicSession]):
    """The resources that a regional web ACL protects, by ARN."""

    example = "arn:aws:apigateway:us-east-1::/restapis/a/stages/v1: {}"

    @property
    def acl_id(self) -> str:
        return str(self.above["id"])

    @property
    def how_to_detach(self) -> str:
        return super().how_to_detach if self.service.is_regional else "give those another ACL first"

    def resources(self) -> list[str]:
        return self.everything() if self.service.is_regional or self.parent.spec.absent else []

    def everything(self) -> list[str]:
        """For a global ACL these are distributions, which are not managed here but keep it from deletion."""
        return self.service.cached(("protected by", self.acl_id), self._protected)

    def _protected(self) -> list[str]:
        if not self.service.is_regional:
            return distributions(self.service.cloudfront, self.acl_id)
        replies = (
            self.service.client.call("ListResourcesForWebACL", WebACLId=self.acl_id, ResourceType=type_)
            for type_ in ("APPLICATION_LOAD_BALANCER", "API_GATEWAY")
        )
        return [resource for reply in replies for resource in reply.get("ResourceArns", ())]

    def attached_acl(self, resource: str) -> AttachedAcl | None:
        acl = self.service.client.optional("GetWebACLForResource", ResourceArn=resource).get("WebACLSummary")
        return AttachedAcl(acl["WebACLId"], acl["Name"]) if acl else None

    def unseen_acl(self, resource: str) -> str | None:
        """Taking a resource back from v2 would undo a migration, so it is an error if v2 does not answer."""
        acl = (
            self.service.connect("wafv2").optional("GetWebACLForResource", ResourceArn=resource).get("WebACL")
        )
        return f"{acl['Name']} (WAFv2)" if acl else None

    def attach(self, resource: str) -> None:
        self.service.client.call("AssociateWebACL", WebACLId=self.acl_id, ResourceArn=resource)

    def detach(self, resource: str) -> None:
        self.service.client.call("DisassociateWebACL", ResourceArn=resource)
