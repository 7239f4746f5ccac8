from collections.abc import Iterator
from typing import TYPE_CHECKING

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Obj
from saltinfra.core.words import some
from saltinfra.waf.associations import CLASSIC_RESOURCE, Association, AssociationKind, Protector
from saltinfra.waf.cloudfront import is_tenant
from saltinfra.waf.v2.protected import acl_of, inherited_acl, passes_acl_on, protect, protected_by

if TYPE_CHECKING:
    from saltinfra.waf.v2.service import WafV2


class Associations(AssociationKind):
    """The resources that a web ACL protects, by ARN."""

    example = "arn:aws:appsync:us-east-1:123456789012:apis/shop: {}"
    service: "WafV2"

    @property
    def acl_id(self) -> str:
        return str(self.above["ARN"])

    @property
    def is_regional(self) -> bool:
        return self.service.scope == "REGIONAL"

    def listing(self) -> list[Obj]:
        """A full list takes a slow call for each type of resource, so it is made only where it is needed."""
        if self.entries is None:
            resources = self.everything()
        elif self.prunes:
            resources = self.everything(with_tenants=any(map(is_tenant, self.entries)))
        else:
            resources = self.declared_and_attached()
        return [{self.id_field: resource} for resource in resources]

    def everything(self, with_tenants: bool = True) -> list[str]:
        """A declared resource is asked for by itself where no list shows it: its type may be in none."""
        listed, unlisted = self.service.cached(
            ("protected by", self.acl_id, with_tenants),
            lambda: protected_by(self.service, self.acl_id, with_tenants),
        )
        if unlisted:
            unseen = f"resources of type {some(unlisted, 12)} cannot be listed"
            reason = next(iter(unlisted.values()))
            if self.entries is None:
                self.service.warn(
                    f"{unseen}, so any that `{self.parent.name}` protects are left out: {reason}"
                )
            else:
                self.caution(self.path, f"{unseen}, so undeclared ones stay attached: {reason}")
        unknown = (
            resource
            for resource, entry in (self.entries or {}).items()
            if resource not in listed and (unlisted or not entry.absent)
        )
        return [*listed, *filter(self._is_attached, unknown)]

    def declared_and_attached(self) -> list[str]:
        return [resource for resource in self.entries or () if self._is_attached(resource)]

    def _is_attached(self, resource: str) -> bool:
        try:
            return acl_of(self.service, resource) == self.acl_id
        except InfraError as error:
            if error.failure is Failure.MISSING:
                return False
            raise

    def protector(self, resource: str) -> Protector | None:
        acl = acl_of(self.service, resource)
        return Protector(acl, _name(acl)) if acl else None

    def other_protector(self, resource: str) -> str | None:
        """Classic is being retired, and a role may have no right to it, so a refusal counts as none."""
        if is_tenant(resource):
            acl = inherited_acl(self.service, resource)
            is_other = acl and not (self.parent.live and acl == self.acl_id)
            return f"{_name(acl)} (its distribution's)" if acl and is_other else None
        if not CLASSIC_RESOURCE.fullmatch(resource):
            return None
        try:
            reply = self.service.connect("waf-regional").call("GetWebACLForResource", ResourceArn=resource)
        except InfraError as error:
            if error.failure is Failure.LOST:
                doubt = "Classic does not say whether it protects this; `replace: true` attaches it anyway"
                error.args = (f"{doubt}. {error}",)
                raise
            return None
        return f"{held['Name']} (Classic)" if (held := reply.get("WebACLSummary")) else None

    def reaches(self, item: Item[Association], change: Difference) -> Iterator[str]:
        if passes_acl_on(self.service, item.name):
            fate = "lose" if change.action == "delete" else "get"
            yield f"is a multi-tenant distribution, so tenants that inherit its web ACL {fate} this one too"

    def attach(self, resource: str) -> None:
        protect(self.service, resource, self.acl_id)

    def detach(self, resource: str) -> None:
        protect(self.service, resource, None)


def _name(acl: str) -> str:
    """Within a v2 ARN. A Classic ACL on a distribution goes by its id."""
    return acl.split("/")[-2] if "/" in acl else acl
