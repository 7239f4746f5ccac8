"""What the gate leaves on the server while it waits, so that the next run can finish or undo it."""

from saltinfra.core.plan import Obj

WAITING = "salt-waiting:"  # a member's tag; the weight that it is to get follows
PROBE = "Salt has a pool checked through this policy, which matches only the host "  # a description


def awaited_weight(member: Obj | None) -> int | None:
    """The weight that a member gets once the gate opens; None if it is not waiting."""
    tags = (member or {}).get("tags") or ()
    weights = [tag.removeprefix(WAITING) for tag in tags if tag.startswith(WAITING)]
    return next((int(weight) for weight in weights if weight.isdecimal()), None)


def is_probe(policy: Obj) -> bool:
    return str(policy.get("description")).startswith(PROBE)
