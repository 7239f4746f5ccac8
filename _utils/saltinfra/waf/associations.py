"""How the pillar declares the resources that a web ACL protects, in either API."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from saltinfra.core.plan import Obj, Path
from saltinfra.core.spec import Entry

# What Classic can protect, and v2 too.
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
