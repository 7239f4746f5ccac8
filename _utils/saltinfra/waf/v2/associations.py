"""The resources that a WAFv2 web ACL protects."""

from collections.abc import Iterator

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Note
from saltinfra.core.planning.item import Difference, Item
from saltinfra.waf.associations import CLASSIC_RESOURCE, Association, AssociationKind, AttachedAcl
from saltinfra.waf.cloudfront import is_tenant
from saltinfra.waf.v2.protected import acl_of, inherited_acl, is_multi_tenant, protect, protected_by
from saltinfra.waf.v2.session import WafV2Session


class Associations(AssociationKind[WafV2Session]):
    """The resources that a web ACL protects, by ARN."""

    example = "arn:aws:appsync:us-east-1:123456789012:apis/shop: {}"

    @property
    def acl_id(self) -> str:
        return str(self.above["ARN"])

    def resources(self) -> list[str]:
        """A full list takes a slow call for each type of resource, so it is made only where it is needed."""
        entries = self.collection.entries
        if self.parent.spec.absent:
            try:
                return self._everything()
            except InfraError as error:
                if error.fatal:
                    raise
                return self._declared_and_attached()  # AWS itself refuses the deletion if there are more
        if entries is None:
            return self._everything()
        if self.collection.prunes:
            return self._everything(with_tenants=any(map(is_tenant, entries)))
        return self._declared_and_attached()

    def _everything(self, with_tenants: bool = True) -> list[str]:
        """A declared resource that no list shows is asked for by itself, since its type may have no list."""
        listed, unlisted = self.service.cached(
            ("protected by", self.acl_id, with_tenants),
            lambda: protected_by(self.service, self.acl_id, with_tenants),
        )
        if unlisted:
            unseen = f"resources of type {some(unlisted, 12)} cannot be listed"
            reason = next(iter(unlisted.values()))
            if self.collection.entries is None:
                self.service.warn(
                    f"{unseen}, so any that `{self.parent.name}` protects are left out: {reason}"
                )
            else:
                comment = f"{unseen}, so undeclared ones stay attached: {reason}"
                self.service.objections.append(Note("warnings", self.collection.path, comment))
        unknown = (
            resource
            for resource, entry in (self.collection.entries or {}).items()
            if resource not in listed and (unlisted or not entry.absent)
        )
        return [*listed, *filter(self._is_attached, unknown)]

    def _declared_and_attached(self) -> list[str]:
        return [resource for resource in self.collection.entries or () if self._is_attached(resource)]

    def _is_attached(self, resource: str) -> bool:
        try:
            return acl_of(self.service, resource) == self.acl_id
        except InfraError as error:
            if error.failure is Failure.MISSING:
                return False
            raise

    def attached_acl(self, resource: str) -> AttachedAcl | None:
        acl = acl_of(self.service, resource)
        return AttachedAcl(acl, _name(acl)) if acl else None

    def unseen_acl(self, resource: str) -> str | None:
        """Classic is being retired, and a role may have no right to it, so a refusal counts as no ACL."""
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

    def notes(self, item: Item[Association], change: Difference) -> Iterator[Note]:
        if change.action != "keep" and is_multi_tenant(self.service, item.name):
            fate = "lose" if change.action == "delete" else "get"
            yield item.warning(
                f"is a multi-tenant distribution, so tenants that inherit its web ACL {fate} this one too"
            )

    def attach(self, resource: str) -> None:
        protect(self.service, resource, self.acl_id)

    def detach(self, resource: str) -> None:
        protect(self.service, resource, None)


def _name(acl: str) -> str:
    """The name within a v2 ACL's ARN. For a Classic ACL on a distribution, all that is known is its id."""
    return acl.split("/")[-2] if "/" in acl else acl
