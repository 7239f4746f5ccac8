"""An ACL's logging, which is an object of its own, without a lock token."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from saltinfra.core.plan import Obj, Path
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.planning.kind import Kind
from saltinfra.core.spec import LOCAL, Entry
from saltinfra.waf.display import readable
from saltinfra.waf.v2 import unknown_members
from saltinfra.waf.v2.fields import as_fields, declared_members, desired_fields, whole_request
from saltinfra.waf.v2.model import snake
from saltinfra.waf.v2.schema import with_members
from saltinfra.waf.v2.session import WafV2Session

STRUCTURE = "LoggingConfiguration"
DESTINATION = re.compile(r"arn:[\w-]+:(s3:::|[\w-]+:[\w-]+:\d+:(log-group:|deliverystream/))aws-waf-logs-.*")
REDACTABLE = ("UriPath", "QueryString", "SingleHeader", "Method")


@with_members(STRUCTURE, but=("ResourceArn", "ManagedByFirewallManager"))
class Logging(Entry):
    aliases = {"destination": "log_destination_configs"}

    log_type: Annotated[Literal["WAF_LOGS"], LOCAL] = "WAF_LOGS"
    log_scope: Annotated[Literal["CUSTOMER"], LOCAL] = "CUSTOMER"
    """The other scopes belong to other AWS services, and are left alone."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        values = self.values()
        destinations = values.get("log_destination_configs", [])
        if len(destinations) > 1 or not all(map(DESTINATION.fullmatch, destinations)):
            why = "should be the ARN of one bucket, log group or delivery stream named `aws-waf-logs-...`"
            yield ("log_destination_configs",), why
        for field in values.get("redacted_fields", ()):
            for name in field.keys() - REDACTABLE:
                known = ", ".join(map(snake, REDACTABLE))
                yield ("redacted_fields",), f"`{snake(name)}` cannot be redacted; only {known} can"


class Logs(Kind[WafV2Session, Logging]):
    """Where a web ACL sends its logs. Deleting this turns logging off."""

    noun = "logging"
    title = "logging configuration"
    example = 'site: {destination: "arn:aws:s3:::aws-waf-logs-site"}'
    spec = Logging
    place = ("logging",)
    id_field = "ResourceArn"
    is_single = True
    key_is_name = False
    required = ("log_destination_configs",)

    def listing(self) -> list[Obj]:
        reply = self.service.client.optional("GetLoggingConfiguration", ResourceArn=self.above["ARN"])
        return [unknown_members.object_in(STRUCTURE, reply)] if reply.get(STRUCTURE) else []

    def observe(self, obj: Obj) -> Obj:
        return as_fields(self, STRUCTURE, obj)

    def desired(self, item: Item[Logging]) -> Obj:
        return desired_fields(self, item, declared_members(item))

    def check(self, item: Item[Logging], change: Difference) -> None:
        if change.action == "update":
            unknown_members.check_none_lost(item.obj)

    def describe(self, item: Item[Logging], change: Difference) -> tuple[Obj, Obj]:
        return readable(change)

    def create(self, item: Item[Logging], values: Obj) -> Obj:
        config = whole_request(item, declared_members(item), values, STRUCTURE)
        config["ResourceArn"] = self.above["ARN"]
        self.service.client.call("PutLoggingConfiguration", LoggingConfiguration=config)
        return config

    update = create

    def delete(self, item: Item[Logging]) -> None:
        self.service.client.call("DeleteLoggingConfiguration", ResourceArn=self.above["ARN"])
