from typing import TYPE_CHECKING

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Obj
from saltinfra.waf.associations import CLASSIC_RESOURCE, AssociationKind, Protector
from saltinfra.waf.v2.protected import acl_of, protect, protected_by

if TYPE_CHECKING:
    from saltinfra.waf.v2.service import WafV2


class Associations(AssociationKind):
    service: "WafV2"

    @property
    def acl_id(self) -> str:
        return str(self.above["ARN"])

    @property
    def is_regional(self) -> bool:
        return self.service.scope == "REGIONAL"

    def listing(self) -> list[Obj]:
        """A full list takes a slow call for each type of resource, so it is made only where it is needed."""
        needs_all = self.entries is None or self.prunes
        resources = self.everything() if needs_all else self.declared_and_attached()
        return [{self.id_field: resource} for resource in resources]

    def everything(self) -> list[str]:
        return self.service.cached(
            ("protected by", self.acl_id), lambda: protected_by(self.service, self.acl_id)
        )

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
        return Protector(acl, acl.split("/")[-2] if "/" in acl else acl) if acl else None

    def other_protector(self, resource: str) -> str | None:
        """Classic is being retired, and a role may have no right to it, so no answer counts as none."""
        if not CLASSIC_RESOURCE.fullmatch(resource):
            return None
        try:
            reply = self.service.connect("waf-regional").call("GetWebACLForResource", ResourceArn=resource)
        except InfraError:
            return None
        return f"{acl['Name']} (Classic)" if (acl := reply.get("WebACLSummary")) else None

    def attach(self, resource: str) -> None:
        protect(self.service, resource, self.acl_id)

    def detach(self, resource: str) -> None:
        protect(self.service, resource, None)
