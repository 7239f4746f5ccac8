"""The load balancers and API Gateway stages that a regional web ACL protects."""

from typing import TYPE_CHECKING, Any

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item, Kind, released
from saltinfra.core.plan import Events, Obj, Path, Step, in_order
from saltinfra.core.spec import Entry
from saltinfra.waf.classic.writer import LANE

if TYPE_CHECKING:
    from saltinfra.waf.classic.service import WafClassic  # noqa: F401 (named in a string below)

RESOURCE_ARN = (
    r"arn:[\w-]+:(elasticloadbalancing:[\w-]+:\d+:loadbalancer/app/|apigateway:[\w-]+::/restapis/)\S+"
)


class Association(Entry):
    """The key is the resource's ARN. `replace: true` takes the resource from another web ACL."""


class Associations(Kind["WafClassic", Association]):
    noun = "association"
    spec = Association
    place = ("associations",)
    key_is_name = False

    def listing(self) -> list[Obj]:
        if not self.service.declared.regional:
            return []
        return self.service.cached((self.noun, self.above["id"]), self._protected)

    def _protected(self) -> list[Obj]:
        return [
            {"id": arn, "name": arn}
            for type_ in ("APPLICATION_LOAD_BALANCER", "API_GATEWAY")
            for arn in self.service.client.call(
                "ListResourcesForWebACL", WebACLId=self.above["id"], ResourceType=type_
            ).get("ResourceArns", ())
        ]

    def taker(self, arn: str) -> Path | None:
        """The other web ACL to which this run moves the resource."""
        for name, acl in self.service.tree.web_acls.items():
            path, entry = (*self.service.root, "web_acls", name), acl.associations.get(arn)
            if entry and not (entry.absent or acl.absent) and path != self.path[:-1]:
                return path
        return None

    def steps(self, item: Item[Association]) -> Events:
        change = self.difference(item)
        if change is None or (change.action == "delete" and self.taker(item.name)):
            return
        self.check(item, change)
        step = self.step(item, change)
        step.lane = LANE
        if change.action == "delete":
            step.gives.append(released("object", self.above["id"]))
            yield step
        else:
            # No traffic may meet the ACL before its rules have spread.
            spread = Step(item.path, then=self.service.tokens.before_next_write, needs=[self.path[:-1]])
            yield from in_order([spread, step])

    def check(self, item: Item[Association], change: Difference) -> None:
        assert self.parent
        if change.action == "create":
            if (region := item.name.split(":")[3]) != self.service.client.region:
                raise InfraError(f"is in {region}, and the web ACL is in {self.service.client.region}")
            change.new = {"web_acl": self.parent.name}
            if other := self._protector(item):
                if not item.spec.replace:
                    raise InfraError(
                        f"is protected by the web ACL `{other}`; `replace: true` takes it from that one"
                    )
                change.old = {"web_acl": other}
        else:
            change.old = {"web_acl": self.parent.name}

    def _protector(self, item: Item[Association]) -> str | None:
        """Classic does not see v2's ACLs, and would undo a migration. `replace` needs no right to ask v2."""
        reply = self.service.client.call("GetWebACLForResource", ResourceArn=item.name)
        if acl := reply.get("WebACLSummary"):
            return str(acl["Name"])
        if item.spec.replace:
            return None
        acl = self.service.connect("wafv2").call("GetWebACLForResource", ResourceArn=item.name).get("WebACL")
        return f"{acl['Name']} (WAFv2)" if acl else None

    def create(self, item: Item[Association], values: Obj) -> Obj:
        self.service.client.call("AssociateWebACL", WebACLId=self.above["id"], ResourceArn=item.name)
        return {"id": item.name, "name": item.name}

    def update(self, item: Item[Association], values: Obj) -> Any:
        raise InfraError("an association has no fields to change")

    def delete(self, item: Item[Association]) -> None:
        self.service.client.call("DisassociateWebACL", ResourceArn=item.name)
