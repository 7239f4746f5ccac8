"""The tags that mark a drained member, and hold what it goes back to. They change in one write with it."""

from collections.abc import Iterable

from saltinfra.core.plan import Obj
from saltinfra.core.sources import REINSTALL

DRAINED = "salt-drained:"  # the weight follows
DRAINED_BY = "salt-drained-by:"  # the command follows; an operator's own drain has no such tag
DISABLED = "salt-drained-disabled"  # only the drain keeps it disabled, so it is enabled when it is restored
FOR_RELEASE = "release"  # the command whose members are deleted once the pillar no longer has them


def _values(member: Obj, prefix: str) -> list[str]:
    return [tag.removeprefix(prefix) for tag in member.get("tags") or () if tag.startswith(prefix)]


def drained_weight(member: Obj) -> int | None:
    """The weight that a drained member had; None if it is not drained."""
    return next((int(weight) for weight in _values(member, DRAINED) if weight.isdecimal()), None)


def drained_by(member: Obj) -> str | None:
    """The command that drained it, such as `reinstall`; None if an operator did, or it is not drained."""
    return None if drained_weight(member) is None else next(iter(_values(member, DRAINED_BY)), None)


def is_disabled_by_drain(member: Obj) -> bool:
    """It stays true while the member is being restored, and is enabled at weight 0."""
    return drained_weight(member) is not None and DISABLED in member["tags"]


def is_enabled_in_service(member: Obj) -> bool:
    return bool(member["admin_state_up"]) or is_disabled_by_drain(member)


def is_drained_for_reinstall(member: Obj) -> bool:
    return (drained_by(member) or "").startswith(REINSTALL)


def outlasts_reinstall(member: Obj) -> bool:
    """Whether it is drained, and still takes no traffic once its machine is back."""
    is_restored = is_drained_for_reinstall(member) and is_enabled_in_service(member)
    return drained_weight(member) is not None and not is_restored


def drain_tags(weight: int, by: str | None, disables: bool) -> list[str]:
    return [f"{DRAINED}{weight}", *([DRAINED_BY + by] if by else []), *([DISABLED] if disables else [])]


def other_tags(tags: Iterable[str] | None) -> list[str]:
    return [tag for tag in tags or () if not tag.startswith((DRAINED, DRAINED_BY, DISABLED))]
