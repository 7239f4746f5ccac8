"""What the WAF services ask of CloudFront, whose distributions and tenants are attached by its own API."""

from typing import NamedTuple
from xml.etree.ElementTree import SubElement, fromstring, tostring

import botocore

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Obj
from saltinfra.waf.client import VERBATIM, AwsClient


class Target(NamedTuple):
    """A distribution or a tenant as it was read. A write fails if it has changed since."""

    id: str
    acl: str | None  # a v2 ARN or a Classic id
    reply: Obj
    inherits_from: str | None = None  # the distribution whose ACL applies to a tenant


def is_tenant(resource: str) -> bool:
    return ":distribution-tenant/" in resource


def has_tenants(target: Target) -> bool:
    """Whether it is a multi-tenant distribution. Older botocore drops the member that says so."""
    config = target.reply.get(VERBATIM)
    return config is not None and fromstring(config).findtext("{*}ConnectionMode") == "tenant-only"


def knows_tenants(cloudfront: AwsClient) -> bool:
    return "GetDistributionTenant" in cloudfront.model.operation_names


def distributions(cloudfront: AwsClient, acl: str) -> list[str]:
    """The ARNs of the distributions that an ACL protects. `acl` is a v2 ARN or a Classic id."""
    found: list[str] = []
    marker: Obj = {}
    while True:
        page = cloudfront.call("ListDistributionsByWebACLId", WebACLId=acl, **marker)["DistributionList"]
        found += [distribution["ARN"] for distribution in page.get("Items", ())]
        if not page["IsTruncated"]:
            return found
        marker = {"Marker": page["NextMarker"]}


def tenants(cloudfront: AwsClient, acl: str) -> list[str]:
    """The ARNs of the tenants that have this ACL as their own, and not from their distribution."""
    _check_knows_tenants(cloudfront)
    found: list[str] = []
    marker: Obj = {}
    while True:
        page = cloudfront.call("ListDistributionTenantsByCustomization", WebACLArn=acl, **marker)
        found += [tenant["Arn"] for tenant in page.get("DistributionTenantList", ())]
        if not page.get("NextMarker"):
            return found
        marker = {"Marker": page["NextMarker"]}


def read(cloudfront: AwsClient, resource: str) -> Target:
    id = resource.rpartition("/")[2]
    try:
        if not is_tenant(resource):
            reply = cloudfront.call("GetDistributionConfig", Id=id)
            return Target(id, reply["DistributionConfig"].get("WebACLId") or None, reply)
        _check_knows_tenants(cloudfront)
        reply = cloudfront.call("GetDistributionTenant", Identifier=id)
    except InfraError as error:
        if error.code not in ("NoSuchDistribution", "EntityNotFound"):
            raise
        what = "distribution tenant" if is_tenant(resource) else "distribution"
        raise InfraError(f"there is no such {what}", Failure.MISSING) from None
    tenant = reply["DistributionTenant"]
    own = tenant.get("Customizations", {}).get("WebAcl")
    if own is None:
        return Target(id, None, reply, inherits_from=tenant["DistributionId"])
    return Target(id, own.get("Arn") if own["Action"] == "override" else None, reply)


def protect(cloudfront: AwsClient, target: Target, acl: str | None) -> None:
    """Put `acl` in the place of any other; None leaves the target without one of its own."""
    kind = "DistributionTenant" if "DistributionTenant" in target.reply else "Distribution"
    operation = f"{'Associate' if acl else 'Disassociate'}{kind}WebACL"
    address = {"Id": target.id, "IfMatch": target.reply["ETag"]}
    if operation in cloudfront.model.operation_names:
        try:
            cloudfront.call(operation, **address, **({"WebACLArn": acl} if acl else {}))
            return
        except InfraError as error:
            # A role may have only the right to the older call, and an emulator only that call.
            if kind != "Distribution" or not (error.code == "AccessDenied" or _is_unknown_call(error)):
                raise
    config, xml = target.reply["DistributionConfig"], _with_acl(target.reply[VERBATIM], acl or "")
    cloudfront.call("UpdateDistribution", **address, DistributionConfig=config, **{VERBATIM: xml})


def _is_unknown_call(error: InfraError) -> bool:
    """Falling back is safe: if the first call took effect all the same, the ETag fails the second."""
    return error.status == 501 or (error.status in (404, 500) and not error.code)


def _with_acl(config: bytes, acl: str) -> bytes:
    """The whole configuration goes back as it came, since botocore would drop what it does not know."""
    root = fromstring(config)
    namespace = root.tag.rpartition("}")[0].lstrip("{")
    field = root.find("{*}WebACLId")
    if field is None:
        field = SubElement(root, root.tag.replace("DistributionConfig", "WebACLId"))
    field.text = acl
    return tostring(root, encoding="unicode", default_namespace=namespace or None).encode()


def _check_knows_tenants(cloudfront: AwsClient) -> None:
    if not knows_tenants(cloudfront):
        raise InfraError(f"botocore {botocore.__version__} does not know distribution tenants; upgrade it")
