"""The resources that a web ACL protects, in either API.

A resource that moves to another ACL is never detached first, since the new ACL takes it in one call.
"""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Obj, Order, Path
from saltinfra.core.planning.item import Difference, Item, LeftAlone
from saltinfra.core.planning.kind import Kind
from saltinfra.core.spec import Entry
from saltinfra.waf.session import WafSession

S = TypeVar("S", bound=WafSession[Any])

# The resources that both APIs can protect.
CLASSIC_RESOURCE = re.compile(
    r"arn:[\w-]+:(elasticloadbalancing:[\w-]+:\d+:loadbalancer/app/|apigateway:[\w-]+::/restapis/)\S+"
)


class Association(Entry):
    """The key is the resource's ARN. `replace: true` takes the resource from another web ACL."""


def with_arns_as_keys(acl: Obj) -> Obj:
    """A list of ARNs stands for a mapping. One with only empty items counts as omitted."""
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


class AttachedAcl(NamedTuple):
    id: str  # in the same form as `acl_id`
    name: str


class AssociationKind(Kind[S, Association]):
    noun = "association"
    spec = Association
    place = ("associations",)
    id_field = "ResourceArn"
    key_is_name = False
    is_read_ahead = False  # AWS allows one of these reads a second
    parent: Item[Any]
    owner: Kind[Any, Any]

    # What each API supplies.

    @property
    @abstractmethod
    def acl_id(self) -> str:
        """What the API's association calls take for the parent ACL."""

    @abstractmethod
    def resources(self) -> list[str]:
        """The ARNs of the ACL's resources that this call needs. For an ACL that is deleted, that is all."""

    @abstractmethod
    def attached_acl(self, resource: str) -> AttachedAcl | None:
        """The ACL of this API that protects the resource."""

    @abstractmethod
    def unseen_acl(self, resource: str) -> str | None:
        """How to name an ACL that protects it and that `attached_acl` misses, such as the other API's."""

    @abstractmethod
    def attach(self, resource: str) -> None: ...

    @abstractmethod
    def detach(self, resource: str) -> None: ...

    @property
    def how_to_detach(self) -> str:
        return "an ACL with `absent: true` is detached from those that its `associations` name"

    # The planner's questions.

    def listing(self) -> list[Obj]:
        return [{self.id_field: resource} for resource in self.resources()]

    def name_of(self, obj: Obj) -> str:
        return str(obj[self.id_field])

    def observe(self, obj: Obj) -> Obj:
        return {"web_acl": self.parent.name}

    def desired(self, item: Item[Association]) -> Obj:
        return {"web_acl": self.parent.name}

    def check(self, item: Item[Association], change: Difference) -> None:
        if change.action == "create":
            self._check_can_attach(item)
        elif self._next_acl(item.name):
            raise LeftAlone

    def order(self, item: Item[Association], change: Difference) -> Iterator[Order]:
        """No traffic meets the ACL before its rules are as declared."""
        if change.action == "create":
            yield Order(needs=[self.parent.path])

    def describe(self, item: Item[Association], change: Difference) -> tuple[Obj, Obj]:
        other = change.action == "create" and self._other_acl(item)
        return {"web_acl": other} if other else change.old, change.new

    @property
    def blocks_parent(self) -> bool:
        return True

    def export(self, globs: list[str] | None = None) -> Obj:
        try:
            return super().export(globs)
        except InfraError as error:
            if error.fatal:
                raise
            self.service.warn(f"the associations of `{self.parent.name}` are left out: {error}")
            return {}

    # For an ACL that is to be deleted.

    def check_all_leave(self) -> None:
        """Each of its resources must be named by its entry, or be declared for another ACL."""
        named, attached = self.collection.entries or {}, map(self.name_of, self.collection.live)
        self.check_protects_none([arn for arn in attached if not (self._next_acl(arn) or arn in named)])

    def check_protects_none(self, attached: list[str]) -> None:
        if attached:
            raise InfraError(
                f"cannot be deleted while it protects {some(attached, 20)}; {self.how_to_detach}"
            )

    def after_moves(self) -> Order:
        """The deletion waits until the other ACLs have taken their resources."""
        attached = map(self.name_of, self.collection.live)
        moves = {arn: acl for arn in attached if (acl := self._next_acl(arn))}
        return Order(needs=[*((*acl, *self.place, arn) for arn, acl in moves.items()), *moves.values()])

    # AWS's calls take no token, and minutes may have passed since the plan, so each write looks again.

    def create(self, item: Item[Association], values: Obj) -> Obj:
        self.service.forget()
        self._check_can_attach(item)
        self.attach(item.name)
        return {self.id_field: item.name}

    def delete(self, item: Item[Association]) -> None:
        self.service.forget()
        acl = self.attached_acl(item.name)
        if acl is None or acl.id != self.acl_id:
            raise InfraError("is no longer protected by this web ACL", Failure.STALE)
        self.detach(item.name)

    def _check_can_attach(self, item: Item[Association]) -> None:
        region, own_region = item.name.split(":")[3], self.service.client.region
        if self.service.is_regional and region != own_region:
            raise InfraError(f"is in {region or 'no region'}, and the web ACL is in {own_region}")
        if (other := self._other_acl(item)) and not item.spec.replace:
            raise InfraError(f"is protected by the web ACL `{other}`; `replace: true` takes it from that one")

    def _other_acl(self, item: Item[Association]) -> str | None:
        """The name of the ACL that would lose the resource."""

        def read() -> str | None:
            if acl := self.attached_acl(item.name):
                return None if self.parent.live and acl.id == self.acl_id else acl.name
            # With `replace`, the run needs no right to use the other API.
            return None if item.spec.replace else self.unseen_acl(item.name)

        return self.service.cached(("other ACL", item.path), read)

    def _next_acl(self, resource: str) -> Path | None:
        """The path of another ACL for which the pillar declares the resource."""
        acls = self.owner.collection
        declared, selected = self.service.cached(
            "attachments", lambda: [dict(attachments(each)) for each in (acls.declared, acls.entries or {})]
        )
        name = declared.get(resource)
        if name is None or name == self.parent.name:
            return None
        if resource not in selected:
            raise InfraError(f"{resource} is to move to the web ACL `{name}`, which `only` leaves out")
        return acls.path_of(name)
