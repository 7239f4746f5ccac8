"""Pillar entries whose keys are the members of a structure in botocore's model."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, create_model

from saltinfra.core.plan import Obj, Path
from saltinfra.core.spec import FIXED, LOCAL, Entry, Problems, Spec, Wire
from saltinfra.waf.v2.model import Shape, members, shape_named, squashed
from saltinfra.waf.v2.to_aws import to_aws

S = TypeVar("S", bound=Spec)
Scope = Literal["REGIONAL", "CLOUDFRONT"]
Warn = Callable[[str, str], None]

AWS_TAG_PREFIX = "aws:"
BLOCK_PREFIX = "salt-block:"
MOST_TAGS = 50
LONGEST_TAG_VALUE = 256
TAG_TEXT = re.compile(r"[\w\s.:/=+@-]*")


def with_members(
    structure: str, *, but: tuple[str, ...] = (), fixed: tuple[str, ...] = (), read_as: str | None = None
) -> Callable[[type[S]], type[S]]:
    """Adds a key for each member that the class lacks; its value comes out in AWS's spelling.

    Members that only `read_as` has are set by AWS. They are ignored, so that AWS's answer can be pasted.
    """

    def extended(spec: type[S]) -> type[S]:
        own = {spec.aliases.get(key, key) for key in spec.model_fields} | spec.aliases.keys()
        fields: Obj = {}
        for name, key, shape in members(structure).values():
            if key not in own and name not in ("Name", *but):
                marks = [BeforeValidator(_reader(shape)), Wire(name), *([FIXED] if name in fixed else [])]
                fields[key] = Annotated[(Any, *marks)], Field(None, description=f"AWS's `{name}`.")
        model: type[S] = create_model(spec.__name__, __base__=spec, __module__=spec.__module__, **fields)
        keys = {key: key for key in model.model_fields} | spec.aliases
        model.aliases = spec.aliases | {squashed(typed): key for typed, key in keys.items() if "_" in typed}
        read = [member for member in members(read_as or structure).values() if member.key not in keys]
        model.foreign = frozenset(key for member in read for key in (member.key, squashed(member.key)))
        return model

    return extended


def _reader(shape: Shape) -> Callable[[Any], Any]:
    def as_in_aws(value: Any) -> Any:
        is_cleared = value in (None, "") and shape.type_name not in ("list", "map")
        return None if is_cleared else to_aws(shape, value)

    return as_in_aws


def by_name(collection: str, entries: Any) -> Any:
    """AWS's own JSON has the name inside each object, and lists where the pillar has mappings."""
    if not isinstance(entries, dict | list):
        return entries
    named: dict[Any, Any] = {}
    for key, entry in entries.items() if isinstance(entries, dict) else ((None, it) for it in entries):
        if isinstance(entry, dict):
            entry = _unpacked(entry)
            key = next((value for typed, value in entry.items() if squashed(typed) == "name"), key)
            entry = {typed: value for typed, value in entry.items() if squashed(typed) != "name"}
        if key is None or isinstance(key, dict | list):
            raise ValueError(f"each of `{collection}` needs a name, as its key or as `name`")
        if key in named:
            raise ValueError(f"`{key}` is declared twice in `{collection}`; keep one")
        named[key] = entry
    return named


def _unpacked(entry: Obj) -> Obj:
    """A pasted answer of AWS's loses its wrapper and its `Id`, which is valid in one account only.

    An entry with `absent` keeps the id, since there it can only limit what is deleted.
    """
    for structure in entry.keys() & {"WebACL", "RuleGroup", "IPSet", "RegexPatternSet"}:
        if isinstance(entry[structure], dict):
            beside = entry.keys() - {structure, "LockToken", "ApplicationIntegrationURL"}
            entry = entry[structure] | {key: entry[key] for key in beside}
    keys = set(map(squashed, entry))
    if "absent" in keys or not (("Id" in entry and "name" in keys) or "arn" in keys):
        return entry
    return {key: value for key, value in entry.items() if squashed(key) not in ("id", "locktoken")}


def name_problems(collection: str, entries: Mapping[str, Entry]) -> Iterator[tuple[Path, str]]:
    for name in entries:
        try:
            to_aws(shape_named("EntityName"), name)
        except Problems as problems:
            yield (collection, name), f"the name {problems}"


class WafEntry(Entry):
    """A set, a group or an ACL."""

    scope: Annotated[Scope | None, LOCAL] = None
    """If given, it must be the tree's."""
    tags: Annotated[dict[str, str], LOCAL] = {}
    """Replaced whole, except for AWS's own `aws:` tags and undeclared `salt-` ones."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Warn) -> Obj:
        return raw | {"tags": _own_tags(raw["tags"], warn)} if "tags" in raw else raw

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from _tag_problems(self.tags)


def _own_tags(typed: Any, warn: Warn) -> Any:
    tags = _as_mapping(typed)
    if not isinstance(tags, dict):
        return tags
    for prefix, whose in (AWS_TAG_PREFIX, "are AWS's own"), (BLOCK_PREFIX, "hold temporary blocks"):
        own = {key: value for key, value in tags.items() if not str(key).startswith(prefix)}
        if len(own) < len(tags):
            warn("tags", f"keys that start with `{prefix}` {whose}, and are left alone")
        tags = own
    return tags


def _as_mapping(tags: Any) -> Any:
    """AWS writes tags as a list of `Key` and `Value`."""
    if not (isinstance(tags, list) and all(isinstance(tag, dict) for tag in tags)):
        return tags
    pairs = [{squashed(key): value for key, value in tag.items()} for tag in tags]
    if any(pair.keys() != {"key", "value"} for pair in pairs):
        return tags
    return {str(pair["key"]): pair["value"] for pair in pairs}


def _tag_problems(tags: dict[str, str]) -> Iterator[tuple[Path, str]]:
    if len(tags) > MOST_TAGS:
        yield ("tags",), f"has {len(tags)} tags, and AWS allows {MOST_TAGS}"
    for key, value in tags.items():
        if len(key) > 128 or len(value) > LONGEST_TAG_VALUE:
            yield ("tags", key), "is too long: a key has at most 128 characters, and a value 256"
        elif not TAG_TEXT.fullmatch(key + value):
            yield ("tags", key), "should have only letters, digits, spaces or any of _.:/=+-@"
