"""Entries and objects are both held in AWS's spelling, and are compared and shown in the pillar's."""

from typing import Any

from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.kind import Kind
from saltinfra.core.spec import api_names
from saltinfra.waf.v2.from_aws import from_aws
from saltinfra.waf.v2.model import default_metric, shape_named
from saltinfra.waf.v2.session import WafV2Session


def declared_members(item: Item[Any]) -> Obj:
    """What the entry declares, in AWS's spelling. None clears a member."""
    return api_names(type(item.spec), item.spec.values())


def as_fields(kind: Kind[WafV2Session, Any], structure: str, obj: Obj) -> Obj:
    """The members of one of the model's structures, as the fields of the kind's pillar entry."""
    fields = {key: shape for key, shape in kind.shapes.items() if shape.is_field}
    members = {shape.wire: obj.get(shape.wire) for shape in fields.values()}
    visibility = members.get("VisibilityConfig")
    if visibility and visibility.get("MetricName") == default_metric(obj["Name"]):
        members["VisibilityConfig"] = visibility | {"MetricName": None}
    converted = from_aws(structure, members, kind.service.name_of_arn)
    values = {key: converted.get(key, shape.default) for key, shape in fields.items()}
    return {"name": obj["Name"]} | values if kind.key_is_name else values


def desired_fields(kind: Kind[WafV2Session, Any], item: Item[Any], members: Obj) -> Obj:
    """The fields that the entry manages. Its `members` are read as an object's are, so equal ones match."""
    fields = kind.observe(members | {"Name": item.name})
    managed = {key: fields[key] for key, shape in kind.shapes.items() if shape.wire in members}
    return kind.desired_name(item) | managed


def whole_request(item: Item[Any], members: Obj, differing: Obj, structure: str) -> Obj:
    """AWS replaces an object whole, so a request is the live object with the differing members as declared.

    `differing` has the pillar's keys. Only the members that `structure` has are returned.
    """
    names = api_names(type(item.spec), differing)
    merged = (item.live or {}) | {name: value for name, value in members.items() if name in names}
    accepted = shape_named(structure).members
    # AWS returns an empty Description and the like, but does not accept them.
    return {name: value for name, value in merged.items() if name in accepted and value not in (None, "", {})}
