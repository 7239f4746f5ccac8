"""The resources that a web ACL protects, in either API. None is left bare on its way to another ACL."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Events, Obj, Path, Step
from saltinfra.core.spec import Entry
from saltinfra.core.words import some
from saltinfra.waf.kind import WafKind

# What Classic can protect, and v2 too.
CLASSIC_RESOURCE = re.compile(
    r"arn:[\w-]+:(elasticloadbalancing:[\w-]+:\d+:loadbalancer/app/|apigateway:[\w-]+::/restapis/)\S+"
)


class Association(Entry):
    """The key is the resource's ARN. `replace: true` takes the resource from another web ACL."""


def with_arns_as_keys(acl: Obj) -> Obj:
    """A list of ARNs stands for a mapping. One of nothing but empty items must not detach anything."""
    listed = acl.get("associations")
    if isinstance(listed, str):
        listed = re.split(r"[,\s]+", listed)
    if listed and isinstance(listed, list) and not any(isinstance(arn, dict | list) for arn in listed):
        return acl | {"associations": {arn: {} for arn in listed if arn} or None}
    return acl


def attachments(web_acls: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """The ARN of each resource that is to be protected, with the name of its ACL."""
    for name, acl in web_acls.items():
        if not acl.absent:
            yield from ((arn, name) for arn, entry in acl.associations.items() if not entry.absent)


def attached_twice(web_acls: Mapping[str, Any]) -> Iterator[tuple[Path, str]]:
    first: dict[str, str] = {}
    for arn, name in attachments(web_acls):
        if first.setdefault(arn, name) != name:
            path = ("web_acls", name, "associations", arn)
            yield path, f"is also declared for `{first[arn]}`, and a resource has one ACL"


class Protector(NamedTuple):
    id: str  # what `acl_id` would be
    name: str


class AssociationKind(WafKind[Any, Association]):
    noun = "association"
    spec = Association
    place = ("associations",)
    id_field = "ResourceArn"
    key_is_name = False
    parent: Item[Any]

    # Hooks.

    @property
    @abstractmethod
    def acl_id(self) -> str: ...

    @property
    @abstractmethod
    def is_regional(self) -> bool: ...

    @abstractmethod
    def protector(self, resource: str) -> Protector | None:
        """The ACL of this API that protects the resource."""

    @abstractmethod
    def other_protector(self, resource: str) -> str | None:
        """Words for an ACL that `protector` does not see, such as one of the other API."""

    @abstractmethod
    def attach(self, resource: str) -> None: ...

    @abstractmethod
    def detach(self, resource: str) -> None: ...

    # Planning.

    def name_of(self, obj: Obj) -> str:
        return self.id_of(obj)

    def observe(self, obj: Obj) -> Obj:
        return {"web_acl": self.parent.name}

    def desired(self, item: Item[Association]) -> Obj:
        return {"web_acl": self.parent.name}

    def steps(self, item: Item[Association]) -> Events:
        if not (item.spec.absent and item.live and self._taker(item.name)):
            yield from super().steps(item)

    def check(self, item: Item[Association], change: Difference) -> None:
        if change.action != "create":
            return
        region, own_region = item.name.split(":")[3], self.service.client.region
        if self.is_regional and region != own_region:
            raise InfraError(f"is in {region or 'no region'}, and the web ACL is in {own_region}")
        if held := self.protector(item.name):
            other = None if self.parent.live and held.id == self.acl_id else held.name
        else:
            # With `replace`, the run needs no right to use the other API.
            other = None if item.spec.replace else self.other_protector(item.name)
        if other and not item.spec.replace:
            raise InfraError(f"is protected by the web ACL `{other}`; `replace: true` takes it from that one")
        change.old = {"web_acl": other} if other else None

    def uses(self, item: Item[Association], change: Difference) -> Iterable[Item[Any]]:
        """No traffic meets the ACL before its rules are as declared."""
        return [self.parent]

    def before_deletion(self, attached: list[str], deletion: Events) -> Events:
        """The resources that the ACL's entry names are detached, or move, first; any other keeps the ACL."""
        takers = {arn: self._taker(arn) for arn in attached}
        self.check_protects_none(
            [arn for arn in attached if not (takers[arn] or arn in (self.entries or ()))]
        )
        for arn in attached:
            yield from self.steps(self.removal({self.id_field: arn}))
        for event in deletion:
            if isinstance(event, Step):
                event.needs += [(*(takers[arn] or self.parent.path), *self.place, arn) for arn in attached]
                event.needs += filter(None, takers.values())
            yield event

    def check_protects_none(self, attached: list[str]) -> None:
        if attached:
            raise InfraError(f"cannot be deleted while it protects {some(attached, 20)}; {self.cure}")

    @property
    def cure(self) -> str:
        return "an ACL with `absent: true` is detached from those that its `associations` name"

    def _taker(self, resource: str) -> Path | None:
        """The other ACL that the pillar gives the resource, and which then takes it in one call."""
        service = self.service
        declared, selected = service.cached(
            "attachments", lambda: [dict(attachments(it.web_acls)) for it in (service.declared, service.tree)]
        )
        if (name := declared.get(resource)) in (None, self.parent.name):
            return None
        if resource not in selected:
            raise InfraError(f"{resource} is to move to the web ACL `{name}`, which `only` leaves out")
        return (*service.root, "web_acls", name)

    # Writing. AWS's calls take no token, and minutes may have passed since the plan, so each looks again.

    def write(self, item: Item[Association], change: Difference) -> None:
        self.service.forget()
        self.check(item, change)
        super().write(item, change)

    def create(self, item: Item[Association], values: Obj) -> Obj:
        self.attach(item.name)
        return {self.id_field: item.name}

    update = create

    def delete(self, item: Item[Association]) -> None:
        held = self.protector(item.name)
        if held is None or held.id != self.acl_id:
            raise InfraError("is no longer protected by this web ACL", Failure.STALE)
        self.detach(item.name)

    def export(self, objects: list[Obj] | None = None) -> Obj:
        try:
            return super().export(objects)
        except InfraError as error:
            if error.fatal:
                raise
            self.service.warn(f"the associations of `{self.parent.name}` are left out: {error}")
            return {}
