"""What sets, rule groups and web ACLs share: each has tags, and is replaced whole under a lock token."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar, TypeVar

from saltinfra.core.messages import some
from saltinfra.core.plan import Note, Obj, Order
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.planning.kind import Kind, Read
from saltinfra.waf.client import AwsClient
from saltinfra.waf.display import MOST_SHOWN, readable
from saltinfra.waf.ownership import exportable
from saltinfra.waf.quotas import over_quota
from saltinfra.waf.v2 import unknown_members
from saltinfra.waf.v2.fields import as_fields, declared_members, desired_fields, whole_request
from saltinfra.waf.v2.model import shape_named, with_visibility
from saltinfra.waf.v2.referring_rules import check_all_let_go, rules_referring_to
from saltinfra.waf.v2.rules import RuleKind
from saltinfra.waf.v2.schema import WafEntry
from saltinfra.waf.v2.session import WafV2Session
from saltinfra.waf.v2.tags import Tags, read_tags, tag_list

E = TypeVar("E", bound=WafEntry)


class WafV2Kind(Kind[WafV2Session, E]):
    structure: ClassVar[str]  # its name in botocore's model, and in the names of its calls
    rules_kind: ClassVar[type[RuleKind] | None] = None  # the child that is written within its request
    quota: ClassVar[int] = 100  # objects in one region and scope, unless AWS has raised it
    id_field = "Id"
    fixed = ("name",)
    parts = (Tags,)

    @property
    def client(self) -> AwsClient:
        return self.service.client

    # Reading and comparing.

    def listing(self) -> list[Obj]:
        key = f"{self.structure}s"
        return self.service.cached(
            key, lambda: self.client.pages(f"List{key}", key, Scope=self.service.scope)
        )

    def load(self, obj: Obj) -> Obj:
        def read() -> Obj:
            reply = self.client.call(f"Get{self.structure}", **self._address(obj))
            return unknown_members.object_in(self.structure, reply) | {"LockToken": reply["LockToken"]}

        return self.service.cached(obj["ARN"], read)

    def reads_after_listing(self, items: list[Item[E]]) -> list[Read]:
        return [partial(self.below(it, Tags).observe, it.obj) for it in items if it.spec.has("tags")]

    def name_of(self, obj: Obj) -> str:
        return str(obj["Name"])

    def members(self, item: Item[E]) -> Obj:
        """What the object should hold, in AWS's spelling. A member that is left out is unmanaged."""
        return declared_members(item)

    def observe(self, obj: Obj) -> Obj:
        return as_fields(self, self.structure, obj)

    def desired(self, item: Item[E]) -> Obj:
        return desired_fields(self, item, self.members(item))

    # What follows from a change.

    def check(self, item: Item[E], change: Difference) -> None:
        # With rules, what an update would erase depends on which of them go; `check_rules` knows that.
        if change.action == "update" and not self.rules_kind:
            unknown_members.check_none_lost(item.obj)
        if change.action == "delete":
            check_all_let_go(self.service, self.noun, item.obj)

    def notes(self, item: Item[E], change: Difference) -> Iterator[Note]:
        if change.action == "create" and (new := self.collection.additions)[-1:] == [item]:
            yield from over_quota(item, f"{self.label}s", len(self.collection.live) + len(new), self.quota)

    def order(self, item: Item[E], change: Difference) -> Iterator[Order]:
        if change.action == "delete":
            yield Order(needs=[rule.parent.path for rule in rules_referring_to(self.service, item.obj)])

    def describe(self, item: Item[E], change: Difference) -> tuple[Obj, Obj]:
        old, new = readable(change)
        if change.action == "create" and item.spec.tags:
            new |= {"tags": item.spec.tags}
        if change.action == "delete" and (rules := item.obj.get("Rules")):
            old |= {"rules": some((rule["Name"] for rule in rules), MOST_SHOWN)}
        return old, new

    def bound(self, item: Item[E], change: Difference) -> tuple[Obj, Obj]:
        """The report only names the rules that go with a web ACL or a rule group."""
        rules = item.obj.get("Rules") if change.action == "delete" else None
        return change.old | ({"rules": rules} if rules else {}), change.new

    # Writing.

    def request(self, verb: str, item: Item[E], values: Obj) -> Obj:
        """The members of a creation or an update. With rules, `values` has the whole list as `rules`."""
        structure = f"{verb}{self.structure}Request"
        request = {"Name": item.name, "Scope": self.service.scope}
        request |= whole_request(item, self.members(item), values, structure)
        if self.rules_kind:
            request["Rules"] = self.service.linked(values["rules"])
        return with_visibility(request) if "VisibilityConfig" in shape_named(structure).members else request

    def create(self, item: Item[E], values: Obj) -> Obj:
        request = self.request("Create", item, values)
        tags = {"Tags": tag_list(item.spec.tags)} if item.spec.tags else {}
        summary: Obj = self.client.call(f"Create{self.structure}", **request, **tags)["Summary"]
        return request | summary

    def update(self, item: Item[E], values: Obj) -> None:
        self.client.call(f"Update{self.structure}", **self.request("Update", item, values))

    def delete(self, item: Item[E]) -> None:
        self.client.call(
            f"Delete{self.structure}", **self._address(item.obj), LockToken=item.obj["LockToken"]
        )

    def export(self, globs: list[str] | None = None) -> Obj:
        objects = exportable(self, globs)
        entries = self.collection.as_entries(objects)
        tags = self.service.each(lambda obj: read_tags(self.client, obj["ARN"]), objects)
        for obj, held in zip(objects, tags, strict=True):
            if paths := self.load(obj).get(unknown_members.KEY):
                self.service.warn(
                    f"the {self.label} `{obj['Name']}` is exported without {unknown_members.described(paths)}"
                )
            if held:
                entries[obj["Name"]].setdefault("tags", held)
        return entries

    def _address(self, obj: Obj) -> Obj:
        return {"Name": obj["Name"], "Id": obj["Id"], "Scope": self.service.scope}
