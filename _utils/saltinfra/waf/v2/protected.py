"""The resources that an ACL protects. A CloudFront distribution is reached through CloudFront's own API."""

from __future__ import annotations

from typing import TYPE_CHECKING

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Obj
from saltinfra.waf.cloudfront import distributions
from saltinfra.waf.v2.model import shape_named

if TYPE_CHECKING:
    from saltinfra.waf.v2.service import WafV2


def is_distribution(resource: str) -> bool:
    return resource.split(":")[2] == "cloudfront"


def scope_of(resource: str) -> str:
    return "CLOUDFRONT" if resource.split(":")[2].startswith(("cloudfront", "amplify")) else "REGIONAL"


def acl_of(service: WafV2, resource: str) -> str | None:
    """The ARN of the ACL that protects it; of a Classic ACL on a distribution, the id."""

    def read() -> str | None:
        try:
            if is_distribution(resource):
                return _distribution(service, resource)["DistributionConfig"].get("WebACLId") or None
            acl: Obj = service.ask("GetWebACLForResource", ResourceArn=resource).get("WebACL", {})
            return acl.get("ARN")
        except InfraError as error:
            if error.code == "NoSuchDistribution":
                raise InfraError("there is no such distribution", Failure.MISSING) from None
            if error.code == "WAFNonexistentItemException":
                return None
            raise

    return service.cached(("acl of", resource), read)


def protect(service: WafV2, resource: str, acl: str | None) -> None:
    """Put `acl` in the place of any other; None leaves the resource without one."""
    if is_distribution(resource):
        held = _distribution(service, resource)
        service.cloudfront.call(
            "UpdateDistribution",
            Id=resource.rpartition("/")[2],
            IfMatch=held["ETag"],
            DistributionConfig=held["DistributionConfig"] | {"WebACLId": acl or ""},
        )
    elif acl:
        service.client.call("AssociateWebACL", WebACLArn=acl, ResourceArn=resource)
    else:
        service.client.call("DisassociateWebACL", ResourceArn=resource)


def protected_by(service: WafV2, acl: str) -> list[str]:
    """One call for each type of resource."""
    is_global = service.scope == "CLOUDFRONT"
    found = distributions(service.cloudfront, acl) if is_global else []
    for kind in shape_named("ResourceType").enum:
        if kind.startswith("AMPLIFY") == is_global:
            reply = service.client.call("ListResourcesForWebACL", WebACLArn=acl, ResourceType=kind)
            found += reply.get("ResourceArns", [])
    return found


def _distribution(service: WafV2, resource: str) -> Obj:
    """Its ETag makes a write fail if the distribution has changed since the plan read it."""
    id = resource.rpartition("/")[2]
    return service.cached(resource, lambda: service.cloudfront.call("GetDistributionConfig", Id=id))
