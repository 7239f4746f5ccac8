"""The resources that an ACL protects, through WAF's own calls or CloudFront's."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.waf import cloudfront
from saltinfra.waf.v2.model import shape_named
from saltinfra.waf.v2.session import WafV2Session


class Protected(NamedTuple):
    resources: list[str]
    unlisted: dict[str, InfraError]  # for each type of resource that AWS refused to list, its answer


def is_in_cloudfront(resource: str) -> bool:
    return resource.split(":")[2] == "cloudfront"


def acl_of(service: WafV2Session, resource: str) -> str | None:
    """The ARN of the ACL that protects the resource. For a distribution with a Classic ACL, its id."""
    if is_in_cloudfront(resource):
        return _target(service, resource).acl

    def read() -> str | None:
        try:
            acl: Obj = service.ask("GetWebACLForResource", ResourceArn=resource).get("WebACL", {})
        except InfraError as error:
            if error.code == "WAFNonexistentItemException":
                return None
            raise
        return acl.get("ARN")

    return service.cached(("acl of", resource), read)


def inherited_acl(service: WafV2Session, tenant: str) -> str | None:
    """A tenant without an ACL of its own has its distribution's."""
    parent = _target(service, tenant).inherits_from
    return parent and acl_of(service, f"{tenant.rpartition(':')[0]}:distribution/{parent}")


def is_multi_tenant(service: WafV2Session, resource: str) -> bool:
    return is_in_cloudfront(resource) and cloudfront.has_tenants(_target(service, resource))


def protect(service: WafV2Session, resource: str, acl: str | None) -> None:
    """Put `acl` in the place of any other; None leaves the resource without one."""
    if is_in_cloudfront(resource):
        cloudfront.protect(service.cloudfront, _target(service, resource), acl)
    elif acl:
        service.client.call("AssociateWebACL", WebACLArn=acl, ResourceArn=resource)
    else:
        service.client.call("DisassociateWebACL", ResourceArn=resource)


def protected_by(service: WafV2Session, acl: str, with_tenants: bool) -> Protected:
    """One call for each type of resource. Each type takes a right of its own, which a role may lack."""

    def of_type(kind: str) -> list[str]:
        reply = service.client.call("ListResourcesForWebACL", WebACLArn=acl, ResourceType=kind)
        return list(reply.get("ResourceArns", ()))

    is_global = not service.is_regional
    lists: dict[str, Callable[[], list[str]]] = {
        kind: partial(of_type, kind)
        for kind in shape_named("ResourceType").enum
        if kind.startswith("AMPLIFY") == is_global
    }
    if is_global:
        lists["DISTRIBUTION"] = partial(cloudfront.distributions, service.cloudfront, acl)
        if with_tenants and cloudfront.knows_tenants(service.cloudfront):
            lists["DISTRIBUTION_TENANT"] = partial(cloudfront.tenants, service.cloudfront, acl)
    found = Protected([], {})
    for kind, listing in lists.items():
        try:
            found.resources.extend(listing())
        except InfraError as error:
            # A region that lacks a type calls it an invalid parameter.
            if not error.code.startswith(("AccessDenied", "WAFInvalidParameter")):
                raise
            found.unlisted[kind] = error
    return found


def _target(service: WafV2Session, resource: str) -> cloudfront.Target:
    return service.cached(resource, lambda: cloudfront.read(service.cloudfront, resource))
