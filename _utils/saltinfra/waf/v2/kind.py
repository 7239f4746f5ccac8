"""What the kinds share: comparing through the model, and objects that are replaced whole under a token."""

from typing import TYPE_CHECKING, ClassVar, TypeVar

from saltinfra.core.collection import E
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Events, Obj, Path, Step
from saltinfra.waf.changes import readable
from saltinfra.waf.client import AwsClient
from saltinfra.waf.kind import WafKind
from saltinfra.waf.v2 import unknown
from saltinfra.waf.v2.entry import WafEntry
from saltinfra.waf.v2.from_aws import from_aws
from saltinfra.waf.v2.model import default_metric, shape_named, with_visibility
from saltinfra.waf.v2.tags import read_tags, tag_list, tag_steps
from saltinfra.waf.v2.users import released_by

if TYPE_CHECKING:
    from saltinfra.waf.v2.service import WafV2  # noqa: F401 (named in a string below)

W = TypeVar("W", bound=WafEntry)


class ModelKind(WafKind["WafV2", E]):
    """Both sides are held in AWS's spelling, and compared and shown in the pillar's."""

    structure: ClassVar[str]  # in the model

    @property
    def client(self) -> AwsClient:
        return self.service.client

    def members(self, item: Item[E]) -> Obj:
        """Hook: what the entry declares, in AWS's spelling. None clears a member."""
        return self.wire(item.spec.values())

    def name_of(self, obj: Obj) -> str:
        return str(obj["Name"])

    def observe(self, obj: Obj) -> Obj:
        return self.spelt(obj)

    def spelt(self, obj: Obj) -> Obj:
        """Hook: AWS's members, of an object or of an entry, as the pillar's keys."""
        fields = {key: shape for key, shape in self.shapes.items() if shape.is_field}
        own = {shape.wire: obj.get(shape.wire) for shape in fields.values()}
        visibility = own.get("VisibilityConfig")
        if visibility and visibility.get("MetricName") == default_metric(obj["Name"]):
            own["VisibilityConfig"] = visibility | {"MetricName": None}
        said = from_aws(self.structure, own, self.service.name_of_arn)
        values = {key: said.get(key, shape.default) for key, shape in fields.items()}
        return {"name": obj["Name"]} | values if self.key_is_name else values

    def desired(self, item: Item[E]) -> Obj:
        members = self.members(item)
        said = self.spelt(members | {"Name": item.name})
        values = {key: said[key] for key, shape in self.shapes.items() if shape.wire in members}
        return {key: value for key, value in super().desired(item).items() if key == "name"} | values

    def difference(self, item: Item[E]) -> Difference | None:
        change = super().difference(item)
        return change and readable(change)

    def check(self, item: Item[E], change: Difference) -> None:
        if change.action == "update":
            before, after = item.obj.get("Rules", ()), change.values.get("rules", ())
            unknown.check_none_lost(item.obj, {it["Name"] for it in before} - {it["Name"] for it in after})

    def overlaid(self, item: Item[E], values: Obj, structure: str) -> Obj:
        """The live object with the differing members as declared: all of it that `structure` can carry."""
        differing = self.wire(values)
        merged = (item.live or {}) | {
            name: it for name, it in self.members(item).items() if name in differing
        }
        # AWS returns an empty Description and the like, but does not accept them.
        carried = shape_named(structure).members
        return {name: it for name, it in merged.items() if name in carried and it not in (None, "", {})}


class LockedKind(ModelKind[W]):
    id_field = "Id"
    quota: ClassVar[int] = 100  # objects in one region and scope, unless AWS has raised it

    def listing(self) -> list[Obj]:
        key = f"{self.structure}s"
        return self.service.cached(
            key, lambda: self.client.pages(f"List{key}", key, Scope=self.service.scope)
        )

    def load(self, obj: Obj) -> Obj:
        def read() -> Obj:
            reply = self.client.call(f"Get{self.structure}", **self.address(obj))
            return unknown.noted(self.structure, reply) | {"LockToken": reply["LockToken"]}

        return self.service.cached(obj["ARN"], read)

    def address(self, obj: Obj) -> Obj:
        return {"Name": obj["Name"], "Id": obj["Id"], "Scope": self.service.scope}

    def check(self, item: Item[W], change: Difference) -> None:
        super().check(item, change)
        if change.action == "create" and self.newcomers[-1:] == [item]:
            self.check_quota(item, f"{self.words}s", len(self.live) + len(self.newcomers), 0, self.quota)

    def request(self, verb: str, item: Item[W], values: Obj) -> Obj:
        """Hook: the members of a creation or an update."""
        structure = f"{verb}{self.structure}Request"
        request = {"Name": item.name, "Scope": self.service.scope} | self.overlaid(item, values, structure)
        return with_visibility(request) if "VisibilityConfig" in shape_named(structure).members else request

    def create(self, item: Item[W], values: Obj) -> Obj:
        request = self.request("Create", item, values)
        tags = {"Tags": tag_list(item.spec.tags)} if item.spec.tags else {}
        summary: Obj = self.client.call(f"Create{self.structure}", **request, **tags)["Summary"]
        return request | summary

    def update(self, item: Item[W], values: Obj) -> None:
        self.client.call(f"Update{self.structure}", **self.request("Update", item, values))

    def delete(self, item: Item[W]) -> None:
        self.client.call(f"Delete{self.structure}", **self.address(item.obj), LockToken=item.obj["LockToken"])

    def difference(self, item: Item[W]) -> Difference | None:
        if item.spec.absent and item.live:
            item.live = self.load_unless_gone(item.live)  # of one that is pruned, only the summary is read
        change = super().difference(item)
        if change and change.action == "create" and item.spec.tags:
            change.new = {**(change.new or {}), "tags": item.spec.tags}
        return change

    def step(self, item: Item[W], change: Difference) -> Step:
        step = super().step(item, change)
        if change.action == "delete":
            step.needs += self.released_by(item)
        return step

    def released_by(self, item: Item[W]) -> list[Path]:
        """Hook: the paths whose changes end the object's use. Raises InfraError if a use lasts."""
        return released_by(self, item.obj)

    def plan_item(self, item: Item[W]) -> Events:
        yield from super().plan_item(item)
        if item.live and item.spec.has("tags") and not item.spec.absent:
            yield from tag_steps(self.client, item.path, self.noun, item.live["ARN"], item.spec.tags)

    def export(self, objects: list[Obj] | None = None) -> Obj:
        own = self.own(objects)
        entries = super().export(own)
        tags = self.service.each(lambda obj: read_tags(self.client, obj["ARN"]), own)
        for obj, held in zip(own, tags, strict=True):
            if paths := self.load(obj).get(unknown.KEY):
                self.service.warn(
                    f"the {self.words} `{obj['Name']}` is exported without {unknown.described(paths)}"
                )
            if held:
                entries[obj["Name"]].setdefault("tags", held)
        return entries
