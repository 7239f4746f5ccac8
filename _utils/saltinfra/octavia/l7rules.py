import re
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Literal

from saltinfra.core.kind import Item
from saltinfra.core.plan import Events, Obj, Path
from saltinfra.octavia.all_or_nothing import additions_first
from saltinfra.octavia.kind import OctaviaEntry, OctaviaKind, Text

KEYED = ("HEADER", "COOKIE", "SSL_DN_FIELD")


def _content(rule: Obj) -> str:
    subject = f"{rule['type']} {rule['key']!r}" if rule.get("key") else rule["type"]
    return f"{subject} {'not ' if rule['invert'] else ''}{rule['compare_type']} {rule['value']!r}"


class L7Rule(OctaviaEntry):
    type: (
        Literal[
            "HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE",
            "SSL_CONN_HAS_CERT", "SSL_VERIFY_RESULT", "SSL_DN_FIELD",
        ]
        | None
    ) = None  # fmt: skip
    compare_type: Literal["EQUAL_TO", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "REGEX"] | None = None
    key: Text | None = None
    """The name of the header, cookie or certificate field."""
    value: Text | None = None
    invert: bool = False

    @property
    def content(self) -> str:
        return _content(vars(self))

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.type in KEYED and not (self.key or self.id or self.existing):
            yield ("key",), f"is required for a {self.type} rule"
        if self.type == "FILE_TYPE" and self.compare_type not in (None, "EQUAL_TO", "REGEX"):
            yield ("compare_type",), "should be EQUAL_TO or REGEX in a FILE_TYPE rule"
        if self.compare_type == "REGEX":
            try:
                re.compile(self.value or "")  # as Octavia checks it
            except (re.error, OverflowError) as error:
                yield ("value",), f"{self.value!r} is not a regular expression: {error}"


class L7Rules(OctaviaKind[L7Rule]):
    """A rule has no name: it is found by its content, and its key is a label."""

    noun = "l7rule"
    envelope = "rule"
    spec = L7Rule
    place = ("rules",)
    endpoint = "l7policies/{parent}/rules"
    required = ("type", "compare_type", "value")
    key_is_name = False

    def listing(self) -> list[Obj]:
        """Identical rules can coexist. The first is the declared one, and the rest are numbered."""
        seen: Counter[str] = Counter()
        rules = []
        for rule in super().listing():
            rules.append(rule | ({"copy": seen[_content(rule)]} if seen[_content(rule)] else {}))
            seen[_content(rule)] += 1
        return rules

    def name_of(self, obj: Obj) -> str:
        return _content(obj) + (f" (copy {obj['copy']})" if "copy" in obj else "")

    def identity_of(self, item: Item[L7Rule]) -> Hashable:
        return item.declared.content

    def plan_entries(self) -> Events:
        yield from additions_first(self, super().plan_entries())

    def export(self, objects: list[Obj] | None = None) -> Obj:
        return super().export([rule for rule in self.live if "copy" not in rule])
