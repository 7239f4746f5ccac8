"""The tag that marks a drained member, and holds the weight to go back to."""

from saltinfra.core.plan import Obj

DRAINED = "salt-drained:"


def drained_weight(member: Obj) -> int | None:
    """The weight that a drained member had; None if it is not drained."""
    weights = [tag.removeprefix(DRAINED) for tag in member.get("tags") or () if tag.startswith(DRAINED)]
    return next((int(weight) for weight in weights if weight.isdecimal()), None)
