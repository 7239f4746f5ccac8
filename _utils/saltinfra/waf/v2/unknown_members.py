"""Members of an answer that the installed botocore does not know. It drops them, so an update would too."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import botocore

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Obj
from saltinfra.waf.client import VERBATIM
from saltinfra.waf.v2.model import DEFAULTS, Shape, shape_named

KEY = "UnknownMembers"  # a list of paths, such as `Rules.RULE_NAME.Statement.NewMember`
# An update does not touch these. Emulators add the last three.
UNTOUCHED = {"RetrofittedByFirewallManager", "ApplicationConfig", "LockToken", "Scope", "Tags"}


def object_in(structure: str, reply: Obj) -> Obj:
    """The reply's object, with the paths of any unknown members under `KEY`."""
    paths = list(_unknown(shape_named(structure), json.loads(reply[VERBATIM])[structure], ""))
    return dict(reply[structure]) | ({KEY: paths} if paths else {})


def check_none_lost(obj: Obj, deleted_rules: Iterable[str] = ()) -> None:
    going = tuple(f"Rules.{name}." for name in deleted_rules)
    if lost := [path for path in obj.get(KEY, ()) if not path.startswith(going)]:
        raise InfraError(f"is not updated, since that would erase {described(lost)}")


def described(paths: list[str]) -> str:
    named = some(f"`{path}`" for path in paths)
    return f"{named}, which botocore {botocore.__version__} does not know; upgrade botocore"


def _unknown(shape: Shape, value: Any, path: str) -> Iterator[str]:
    if shape.type_name == "structure" and isinstance(value, dict):
        for name, inner in value.items():
            if name in shape.members:
                yield from _unknown(shape.members[name], inner, f"{path}{name}.")
            elif name not in UNTOUCHED and inner not in (
                None,
                "",
                [],
                DEFAULTS.get(shape.name, {}).get(name),
            ):
                yield f"{path}{name}"
    elif shape.type_name == "list":
        for index, inner in enumerate(value or ()):
            key = inner["Name"] if shape.member.name == "Rule" else index
            yield from _unknown(shape.member, inner, f"{path}{key}.")
    elif shape.type_name == "map":
        for key, inner in (value or {}).items():
            yield from _unknown(shape.value, inner, f"{path}{key}.")
