import re
from collections.abc import Iterable
from typing import Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Events, Obj
from saltinfra.core.spec import Entry
from saltinfra.waf.v2.kind import ModelKind
from saltinfra.waf.v2.protected import acl_of, protect, protected_by

ARN = re.compile(r"arn:[\w-]+:[\w-]+:[\w-]*:\d*:\S+")


class Association(Entry):
    """The key is the resource's ARN. `replace: true` takes the resource from another ACL."""


class Associations(ModelKind[Association]):
    noun = "association"
    spec = Association
    place = ("associations",)
    id_field = "ResourceArn"
    key_is_name = False

    def name_of(self, obj: Obj) -> str:
        return self.id_of(obj)

    def observe(self, obj: Obj) -> Obj:
        return {"resource": self.id_of(obj)}

    def desired(self, item: Item[Association]) -> Obj:
        return {"resource": item.name}

    def listing(self) -> list[Obj]:
        """A full list takes a slow call for each type of resource, so it is made only where it is needed."""
        needs_all = self.entries is None or self.prunes
        resources = self.everything() if needs_all else self.declared_and_attached()
        return [{"ResourceArn": resource} for resource in resources]

    def everything(self) -> list[str]:
        acl = self.above["ARN"]
        return self.service.cached(("protected by", acl), lambda: protected_by(self.service, acl))

    def declared_and_attached(self) -> list[str]:
        return [resource for resource in self.entries or () if self._is_attached(resource)]

    def _is_attached(self, resource: str) -> bool:
        try:
            return bool(acl_of(self.service, resource) == self.above["ARN"])
        except InfraError as error:
            if error.failure is Failure.MISSING:
                return False
            raise

    def steps(self, item: Item[Association]) -> Events:
        # A resource that moves to another ACL is not detached first, so it is never unprotected.
        if not (item.spec.absent and item.name in self.service.attachments):
            yield from super().steps(item)

    def check(self, item: Item[Association], change: Difference) -> None:
        if change.action != "create":
            return
        region = item.name.split(":")[3]
        if self.service.scope == "REGIONAL" and region != self.client.region:
            raise InfraError(f"is in {region or 'no region'}, and the ACL is in {self.client.region}")
        if other := acl_of(self.service, item.name):
            name = other.split("/")[-2] if "/" in other else other
            if not item.spec.replace:
                raise InfraError(f"is protected by the ACL `{name}`; `replace: true` takes it from that one")
            assert self.parent
            change.old, change.new = {"web_acl": name}, {"web_acl": self.parent.name}

    def uses(self, item: Item[Association], change: Difference) -> Iterable[Item[Any]]:
        """No traffic meets the ACL before its rules are as declared."""
        return [self.parent] if self.parent else []

    def create(self, item: Item[Association], values: Obj) -> Obj:
        protect(self.service, item.name, self.above["ARN"])
        return {"ResourceArn": item.name}

    update = create

    def delete(self, item: Item[Association]) -> None:
        protect(self.service, item.name, None)

    def export(self, objects: list[Obj] | None = None) -> Obj:
        try:
            return super().export(objects)
        except InfraError as error:
            if error.fatal:
                raise
            self.service.warn(f"the associations of `{self.above['Name']}` are left out: {error}")
            return {}
