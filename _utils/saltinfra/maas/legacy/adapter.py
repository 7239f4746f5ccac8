"""What the old formula's functions share. Each is a `function(call, *arguments)`."""

from collections.abc import Callable, Iterable
from typing import Any, cast

from saltinfra.core.call import Call
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import did_you_mean
from saltinfra.core.plan import Obj
from saltinfra.core.reading import canonical
from saltinfra.maas.service import Maas


def region(call: Call) -> Maas:
    """The service, for reading."""
    call.expect_no_more()
    return cast(Maas, call.operations.open())


def keyed(objects: Iterable[Obj], field: str) -> dict[Any, Obj]:
    """The objects by one of their fields, as the old functions listed them."""
    objects = list(objects)
    if objects and field not in objects[0]:
        raise InfraError(f"there is no field `{field}` to sort by{did_you_mean(field, objects[0])}")
    if any(isinstance(obj[field], dict | list) for obj in objects):
        raise InfraError(f"cannot sort by `{field}`, which is not a single value")
    return {obj[field]: obj for obj in objects}


def or_error(find: Callable[[], Any], error: Callable[[str], object] = str) -> Any:
    """What `find` returns. For a missing object, the old getters returned an `error` instead of raising."""
    try:
        return find()
    except InfraError as missing:
        if missing.failure is not Failure.MISSING:
            raise
        return {"error": error(str(missing))}


def keys_of(raw: Any) -> Obj:
    """A mapping from the unvalidated pillar, with its keys in their standard spelling."""
    return {canonical(key): value for key, value in raw.items()} if isinstance(raw, dict) else {}


def complaints(report: Obj) -> list[str]:
    return [f"{error['path']}: {error['comment']}" for error in report["errors"]]


def succeeded(report: Obj) -> Obj:
    """Raises if the report has errors, as most old functions did when MAAS refused."""
    if report["errors"]:
        raise InfraError("\n".join(complaints(report)))
    return report


def refusal(report: Obj, comment: str) -> Obj:
    """The result of the few old functions that returned a refusal instead of raising it."""
    return {"result": False, "comment": comment, "error": complaints(report)}


def outcome(report: Obj, subject: str, done: str) -> str:
    """The text under `new`, such as "Partition sda-part1 deleted"; true of a preview and a no-op as well."""
    if not succeeded(report)["changes"]:
        return f"{subject} needed no change"
    return f"{subject} would be {done}" if report["test"] else f"{subject} {done}"
