"""How an entry differs from its object."""

from collections.abc import Callable, Iterable
from typing import Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Difference, E, Item
from saltinfra.core.planning.kind import Kind
from saltinfra.core.secrets import Secret
from saltinfra.core.spec import FIXED, SECRET, WRITE_ONLY, has_trait

# In place of the kind's `desired`, for a command such as a drain, which has no entry.
Desired = Callable[[Item[Any]], Obj]

KEEP = Difference("keep")


def difference(kind: Kind[Any, E], item: Item[E], desired: Desired | None = None) -> Difference:
    """Raises InfraError if no write can bring the object in line."""
    if item.spec.absent:
        return Difference("delete", kind.exported(item.live, with_name=True)) if item.live else KEEP
    wanted = (desired or kind.desired)(item)
    if cleared := [key for key in kind.required if key in wanted and wanted[key] is None]:
        raise InfraError(f"{_quoted(cleared)} cannot be empty; give a value, or leave the key out")
    if item.live or kind.is_part:
        change = compared(kind, item.live or {}, wanted) if wanted else KEEP
        _refuse_fixed(kind, change)
        return change
    if item.spec.existing:
        raise InfraError(f"there is no {kind.label} `{item.name}`", Failure.MISSING)
    if lacking := [key for key in kind.required if key not in wanted]:
        raise InfraError(f"the {kind.label} does not exist, and creating it takes {_quoted(lacking)}")
    values = {key: value for key, value in wanted.items() if value is not None}
    return Difference("create", {}, _sealed(kind, values), _unsealed(values))


def compared(kind: Kind[Any, Any], obj: Obj, wanted: Obj) -> Difference:
    """The update of those `wanted` fields that differ."""
    held = kind.observe(obj)
    plain_held, plain_wanted = _unsealed(held), _unsealed(wanted)
    values = {
        key: value
        for key, value in plain_wanted.items()
        if not has_trait(kind.spec, key, WRITE_ONLY) and not kind.same(key, plain_held.get(key), value)
    }
    old, new = (_sealed(kind, {key: side.get(key) for key in values}) for side in (held, wanted))
    return Difference("update", old, new, values) if values else KEEP


def must_replace(kind: Kind[Any, E], item: Item[E]) -> bool:
    """Whether this run deletes the item's object and creates it anew. False once that is planned."""
    if item.live is None or item.spec.absent or not item.spec.replace or kind.irreplaceable:
        return False
    return kind.needs_replacing(item) or bool(_fixed(kind, compared(kind, item.live, kind.desired(item))))


def _fixed(kind: Kind[Any, Any], change: Difference) -> list[str]:
    return [key for key in change.values if key in kind.fixed or has_trait(kind.spec, key, FIXED)]


def _refuse_fixed(kind: Kind[Any, Any], change: Difference) -> None:
    if keys := _fixed(kind, change):
        values = some(f"`{key}` is {change.old[key]!r}, not {change.new[key]!r}" for key in keys)
        cure = "`replace: true` deletes it and creates it anew"
        if kind.irreplaceable:
            cure = f"`replace` cannot help, since {kind.irreplaceable}"
        raise InfraError(f"{values}, and that is fixed when the {kind.label} is created; {cure}")


def _sealed(kind: Kind[Any, Any], values: Obj) -> Obj:
    """A kind's `observe` and `desired` may seal further values themselves."""
    secrets = {key: value for key, value in values.items() if value and has_trait(kind.spec, key, SECRET)}
    return values | {key: Secret(value) for key, value in _unsealed(secrets).items()}


def _unsealed(values: Obj) -> Obj:
    return {key: value.value if isinstance(value, Secret) else value for key, value in values.items()}


def _quoted(keys: Iterable[str]) -> str:
    return ", ".join(f"`{key}`" for key in keys)
