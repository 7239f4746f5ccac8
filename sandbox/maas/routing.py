"""From a method, a path and an `op` to the function that answers."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sandbox.maas.errors import HTML, Refusal
from sandbox.maas.forms import Fields
from sandbox.maas.model import API, User
from sandbox.maas.region import Region

F = TypeVar("F", bound=Callable[..., Any])

ADMINS_ONLY = "This method is reserved for admin users."


@dataclass
class Call:
    region: Region
    user: User
    query: Fields
    form: Fields
    body: bytes
    op: str | None = None


@dataclass
class Route:
    answer: Callable[..., Any]
    admin: bool | str
    anonymous: bool
    json: bool


@dataclass
class Resource:
    """One path, with its routes by method and op."""

    pattern: re.Pattern[str]
    since: str
    routes: dict[tuple[str, str | None], Route] = field(default_factory=dict)

    def route(self, method: str, op: str | None) -> Route:
        methods = dict.fromkeys(method for method, _ in self.routes)
        if method not in methods:
            raise Refusal(405, "", {"Allow": ", ".join(methods)}, HTML)
        if (method, op) not in self.routes:
            raise unrecognised(method, op)
        return self.routes[method, op]


_resources: dict[str, dict[str, Resource]] = {}  # by the path's first segment, then by the path


def route(
    method: str,
    path: str,
    op: str | None = None,
    *,
    admin: bool | str = False,
    anonymous: bool = False,
    json: bool = False,
    since: str = "0",
) -> Callable[[F], F]:
    """Register an endpoint; decorators can be stacked.

    `{name}` in the path is one segment and `{name*}` any number; each becomes a keyword argument.
    `admin` refuses other users, with that text if it is one. `json` reads JSON bodies, which most
    endpoints drop. `since` is the first version that has the path.
    """
    pattern = re.sub(r"\{(\w+)\*\}", r"(?P<\1>.+?)", re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", path))
    siblings = _resources.setdefault(path.partition("/")[0], {})
    resource = siblings.setdefault(re.sub(r"\{\w+", "{", path), Resource(re.compile(pattern), since))
    if resource.pattern.pattern != pattern or (method, op) in resource.routes:
        raise ValueError(f"{method} {path} (op {op}) clashes with another route")

    def register(answer: F) -> F:
        resource.routes[method, op] = Route(answer, admin, anonymous, json)
        return answer

    return register


def resolve(region: Region, path: str, op: str | None) -> tuple[Resource, dict[str, str], str | None]:
    """The resource at `path`, the arguments in the path, and the op, which may be the path's suffix."""
    candidates = [(re.sub("/+", "/", path).removeprefix(API), op)]
    stem, found, suffix = candidates[0][0].rpartition("op-")
    if found and suffix.isidentifier() and region.since("3.3"):
        candidates.insert(0, (stem, suffix))
    for relative, wanted in candidates:
        for resource in _resources.get(relative.partition("/")[0], {}).values():
            match = resource.pattern.fullmatch(relative)
            if match and region.since(resource.since):
                return resource, match.groupdict(), wanted
    raise Refusal(404, f"Unknown API endpoint: {path}.")


def unrecognised(method: str, op: str | None) -> Refusal:
    return Refusal(400, f"Unrecognised signature: method={method} op={op}")
