"""What AWS refuses in a rule group or a web ACL as a whole, which no single rule shows."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Note, Obj
from saltinfra.core.planning.item import Item
from saltinfra.waf.quotas import over_quota
from saltinfra.waf.v2 import unknown_members
from saltinfra.waf.v2.model import REFERENCES, parts
from saltinfra.waf.v2.wafv2_kind import WafV2Kind

MOST_REFERENCES = 50


def _count(member: str) -> Callable[[Obj], int]:
    return lambda obj: sum(len(part.get(member) or ()) for _, part in parts({"": obj}))


def _body_sizes(obj: Obj) -> list[int]:
    return [len(body["Content"].encode()) for body in (obj.get("CustomResponseBodies") or {}).values()]


# Quotas that an account may have above the default, each with how to count it in a group or an ACL.
QUOTAS: dict[str, tuple[int, Callable[[Obj], int]]] = {
    "token domains": (10, _count("TokenDomains")),
    "custom request headers": (100, _count("InsertHeaders")),
    "custom response headers": (100, _count("ResponseHeaders")),
    "custom response bodies": (50, _count("CustomResponseBodies")),
    "bytes in one response body": (4 * 1024, lambda obj: max(_body_sizes(obj), default=0)),
    "bytes in all response bodies": (50 * 1024, lambda obj: sum(_body_sizes(obj))),
}


def check_rules(kind: WafV2Kind[Any], item: Item[Any], rules: list[Obj], most_rate_rules: int) -> list[Note]:
    """`rules` is the whole list to be sent, undeclared ones included. Returns the warnings about quotas."""
    live = item.live or {}
    deleted = {rule["Name"] for rule in live.get("Rules", ())} - {rule["Name"] for rule in rules}
    unknown_members.check_none_lost(live, deleted)
    whole: Obj = live | kind.members(item) | {"Rules": rules}
    taken: dict[int, str] = {}
    bodies = whole.get("CustomResponseBodies") or {}
    for rule in rules:
        if (first := taken.setdefault(rule["Priority"], rule["Name"])) != rule["Name"]:
            raise InfraError(
                f"the rules `{first}` and `{rule['Name']}` would both have priority {rule['Priority']}"
            )
        _check_bodies(f"the rule `{rule['Name']}`", rule, bodies)
    _check_bodies("`default_action`", whole.get("DefaultAction"), bodies)
    wanted, held = (Counter(name for name, _ in parts(it)) for it in (rules, live.get("Rules")))
    for words, statements, most in (
        ("rate-based statements", {"RateBasedStatement"}, most_rate_rules),
        ("references to sets and groups", REFERENCES, MOST_REFERENCES),
    ):
        # An object that is past a limit already shows that the account's quota is higher.
        count, before = (sum(counts[name] for name in statements) for counts in (wanted, held))
        if count > most >= before:
            raise InfraError(f"would hold {count} {words}, and AWS allows {most}")
    return [
        warning
        for what, (quota, counted) in QUOTAS.items()
        for warning in over_quota(item, what, counted(whole), quota, counted(live))
    ]


def _check_bodies(where: str, value: Obj | None, bodies: Obj) -> None:
    for _, part in parts(value):
        if (key := part.get("CustomResponseBodyKey")) and key not in bodies:
            raise InfraError(
                f"{where} answers with the body `{key}`, which is not in `custom_response_bodies`"
            )
