"""What else in an account has a claim on an object: another AWS service, or the objects that use it."""

from typing import Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Obj
from saltinfra.core.planning.kind import Kind

FIREWALL_MANAGER_PREFIX = "FMManagedWebACL"
SHIELD_PREFIX = "ShieldMitigationRuleGroup_"


def exportable(kind: Kind[Any, Any], globs: list[str] | None) -> list[Obj]:
    """The objects whose names match, apart from those that Shield or Firewall Manager owns."""
    return [obj for obj in kind.collection.matching(globs) if not kind.is_builtin(obj)]


def load_unless_gone(kind: Kind[Any, Any], obj: Obj) -> Obj | None:
    """For reading objects that are not ours, which their owner may delete after they were listed."""
    try:
        return kind.load(obj)
    except InfraError as error:
        if error.failure is not Failure.STALE:
            raise
        return None


def check_unused(used_by: list[str]) -> None:
    if used_by:
        raise InfraError(f"cannot be deleted while it is used by {some(used_by, 20)}")
