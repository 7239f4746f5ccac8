import re
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Literal

from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj, Order, Path
from saltinfra.core.planning.item import Difference, Item
from saltinfra.octavia.l7_turns import Rule
from saltinfra.octavia.octavia_kind import OctaviaEntry, OctaviaKind, Text, after_run
from saltinfra.octavia.step_keys import disabled

KEYED = ("HEADER", "COOKIE", "SSL_DN_FIELD")

_TOKEN = r"[A-Za-z0-9!#$%&'*+,.^_`|~-]+", "letters, digits and !#$%&'*+,-.^_`|~"
_TEXT = (
    r'[!-~]+|"[\t -~]*"',
    """ASCII without spaces; for spaces, put double quotes inside the value, as in '"Bad Bot"'""",
)
# By the rule's type: what Octavia takes, as a pattern and in words.
KEYS = {
    "HEADER": _TOKEN,
    "COOKIE": _TOKEN,
    "SSL_DN_FIELD": ("[A-Za-z][A-Za-z0-9-]*", "a field's name, such as CN"),
}
VALUES = dict.fromkeys(["HOST_NAME", "PATH", "FILE_TYPE", "HEADER"], _TEXT) | {
    "COOKIE": (r'(?:(?![";\\])[!-~])+', "ASCII without spaces, double quotes, semicolons or backslashes"),
    "SSL_CONN_HAS_CERT": ("(?i:true)", "'True'; `invert: true` matches clients without a certificate"),
    "SSL_VERIFY_RESULT": (r"\d+", "a number, 0 for success"),
}
ONE_LINE = r"[^\r\n]+", "one line of text"
COMPARISONS = {"FILE_TYPE": ("EQUAL_TO", "REGEX")} | dict.fromkeys(
    ["SSL_CONN_HAS_CERT", "SSL_VERIFY_RESULT"], ("EQUAL_TO",)
)


def _content(rule: Obj) -> str:
    subject = f"{rule['type']} {rule['key']!r}" if rule.get("key") else rule["type"]
    return f"{subject} {'not ' if rule['invert'] else ''}{rule['compare_type']} {rule['value']!r}"


def rule_of(fields: Obj) -> Rule:
    return Rule(
        fields["type"],
        fields["compare_type"],
        fields.get("key") or None,
        fields["value"],
        bool(fields["invert"]),
    )


class L7Rule(OctaviaEntry):
    type: (
        Literal[
            "HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE",
            "SSL_CONN_HAS_CERT", "SSL_VERIFY_RESULT", "SSL_DN_FIELD",
        ]
        | None
    ) = None  # fmt: skip
    """The part of the request to look at."""
    compare_type: Literal["EQUAL_TO", "STARTS_WITH", "ENDS_WITH", "CONTAINS", "REGEX"] | None = None
    """How that part is compared with `value`."""
    key: Text | None = None
    """The name of the header, cookie or certificate field."""
    value: Text | None = None
    """The text or regular expression to compare with."""
    invert: bool = False
    """Match the requests for which the comparison fails."""

    @property
    def content(self) -> str:
        return _content(vars(self))

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.type in KEYED and not (self.key or self.id or self.existing):
            yield ("key",), f"is required for a {self.type} rule"
        if self.type in COMPARISONS and self.compare_type not in (None, *COMPARISONS[self.type]):
            yield ("compare_type",), f"should be {' or '.join(COMPARISONS[self.type])} in a {self.type} rule"
        if self.key and self.type in ("SSL_CONN_HAS_CERT", "SSL_VERIFY_RESULT"):
            yield ("key",), f"means nothing in a {self.type} rule"
        is_literal = self.compare_type not in (None, "REGEX")
        forms = {"key": KEYS, "value": VALUES if is_literal else {}}
        for key, by_type in forms.items() if not self.absent else ():
            text, (pattern, words) = getattr(self, key), by_type.get(self.type or "", ONE_LINE)
            if (text or (key == "value" and text == "")) and not re.fullmatch(pattern, text):
                yield (key,), f"Octavia refuses {text!r} here; it takes {words}"
        if self.compare_type == "REGEX":
            try:
                re.compile(self.value or "")  # as Octavia checks it
            except (re.error, OverflowError) as error:
                yield ("value",), f"{self.value!r} is not a regular expression: {error}"


class L7Rules(OctaviaKind[L7Rule]):
    """An L7 policy's rules. A rule has no name: it is found by its content or id, and its key is a label.
    `get_l7rule` takes the id, or the content as reports show it.
    """

    noun = "l7rule"
    title = "L7 rule"
    example = "PATH STARTS_WITH '/old/': {type: PATH, compare_type: STARTS_WITH, value: /old/, tags: [old]}"
    envelope = "rule"
    spec = L7Rule
    place = ("rules",)
    endpoint = "l7policies/{parent}/rules"
    required = ("type", "compare_type", "value")
    key_is_name = False

    def listing(self) -> list[Obj]:
        """Identical rules can coexist. The first enabled one is the declared one; the rest are numbered."""
        seen: Counter[str] = Counter()
        rules = []
        for rule in sorted(super().listing(), key=lambda rule: not rule["admin_state_up"]):
            rules.append(rule | ({"copy": seen[_content(rule)]} if seen[_content(rule)] else {}))
            seen[_content(rule)] += 1
        return rules

    def name_of(self, obj: Obj) -> str:
        return _content(obj) + (f" (copy {obj['copy']})" if "copy" in obj else "")

    identity = name_of

    def identity_of(self, item: Item[L7Rule]) -> Hashable:
        return item.declared.content

    @property
    def in_force(self) -> frozenset[Rule]:
        return frozenset(rule_of(rule) for rule in self.collection.live if rule["admin_state_up"])

    @property
    def in_force_after_run(self) -> frozenset[Rule]:
        enabled = [it for it in self.collection.remaining if after_run(it, "admin_state_up") is not False]
        return frozenset(rule_of({key: after_run(it, key) for key in Rule._fields}) for it in enabled)

    @computed_once
    def narrowing(self) -> list[Hashable]:
        """The paths of the rules that are in force after the run. A request has to match them all."""
        return [it.path for it in self.collection.items if it.spec.admin_state_up and not it.spec.absent]

    def order(self, item: Item[L7Rule], change: Difference) -> Iterator[Order]:
        """A rule goes only once the new rules, and the policy's new action, are there."""
        assert self.parent
        is_widening = change.action == "delete" or change.values.get("admin_state_up") is False
        first = [*self.narrowing, self.parent.path] if is_widening and self.is_old(item) else []
        yield from super().order(item, change)
        yield Order(needs=[disabled(self.parent.path), *first])

    def export(self, globs: list[str] | None = None) -> Obj:
        for copy in (rule for rule in self.collection.live if "copy" in rule):
            self.service.warn(
                f"the L7 rule {_content(copy)} (id {copy['id']}) repeats another and is left out;"
                " applying the export deletes it, and the policy matches the same requests"
            )
        return self.collection.as_entries([rule for rule in self.collection.live if "copy" not in rule])
