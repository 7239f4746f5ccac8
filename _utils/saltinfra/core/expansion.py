"""A tree after a service has written its templates and files out as ordinary entries."""

from collections.abc import Callable
from dataclasses import dataclass, field

from saltinfra.core.plan import Failed, Obj, Path

# Takes a path or a `salt://` URL, and the most bytes that the file may have.
ReadFile = Callable[[str, int], bytes]
# Takes an error's path and message. Says where the key was written, or "" if the path says that already.
Origin = Callable[[Path, str], str]


def no_origin(path: Path, message: str) -> str:
    return ""


@dataclass(frozen=True)
class Expansion:
    tree: Obj
    errors: list[Failed] = field(default_factory=list)  # with any, `tree` must not be used
    secrets: set[str] = field(default_factory=set)
    origin: Origin = no_origin
    origin_of_bad_input: Origin = no_origin  # it also traces an entry that is refused as a whole
