"""An ACL's logging, which is an object of its own, without a lock token."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Item
from saltinfra.core.plan import Obj, Path
from saltinfra.core.spec import LOCAL, Entry
from saltinfra.waf.v2 import unknown
from saltinfra.waf.v2.entry import with_members
from saltinfra.waf.v2.kind import ModelKind
from saltinfra.waf.v2.model import snake

DESTINATION = re.compile(r"arn:[\w-]+:(s3:::|[\w-]+:[\w-]+:\d+:(log-group:|deliverystream/))aws-waf-logs-.*")
REDACTABLE = ("UriPath", "QueryString", "SingleHeader", "Method")


@with_members("LoggingConfiguration", but=("ResourceArn", "ManagedByFirewallManager"))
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


class Logs(ModelKind[Logging]):
    """Where a web ACL sends its logs. Deleting this turns logging off."""

    noun = "logging"
    title = "logging configuration"
    example = 'site: {destination: "arn:aws:s3:::aws-waf-logs-site"}'
    spec = Logging
    place = ("logging",)
    structure = "LoggingConfiguration"
    id_field = "ResourceArn"
    is_single = True
    key_is_name = False
    required = ("log_destination_configs",)

    def listing(self) -> list[Obj]:
        try:
            reply = self.client.call("GetLoggingConfiguration", ResourceArn=self.above["ARN"])
        except InfraError as error:
            if error.code != "WAFNonexistentItemException":
                raise
            return []
        return [unknown.noted(self.structure, reply)] if reply.get(self.structure) else []

    def create(self, item: Item[Logging], values: Obj) -> Obj:
        config = self.overlaid(item, values, self.structure) | {"ResourceArn": self.above["ARN"]}
        self.client.call("PutLoggingConfiguration", LoggingConfiguration=config)
        return config

    update = create

    def delete(self, item: Item[Logging]) -> None:
        self.client.call("DeleteLoggingConfiguration", ResourceArn=self.above["ARN"])
