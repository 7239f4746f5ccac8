"""Gives every execution function `profile` and `test` as named parameters, after its own.

Old-style `module.run` passes only the arguments that a function names. Were these two left in `**kwargs`,
it would drop them without a word, and write to the default server.
"""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, isfunction, signature
from typing import Any

from saltinfra.boundary import libraries
from saltinfra.core.secrets import without_passwords

COMMON = ("profile", "test")


def publish(key: str, loader_file: dict[str, Any]) -> None:
    """Call it at the end of a file in `_modules`, with that file's `globals()`."""
    for name, value in list(loader_file.items()):
        if isfunction(value) and value.__module__ == loader_file["__name__"] and not name.startswith("_"):
            loader_file[name] = _published(key, value)


def _published(key: str, function: Callable[..., Any]) -> Callable[..., Any]:
    *own, rest = signature(function).parameters.values()
    takes_names = bool(own) and own[-1].kind is Parameter.VAR_POSITIONAL
    common = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None) for name in COMMON]
    # Salt 3006.9 does not see a parameter that follows `*args`.
    shown = [*common, *own, rest] if takes_names else [*own, *common, rest]
    # Salt looks through the wrapper, at the function inside.
    function.__signature__ = signature(function).replace(parameters=shown)  # type: ignore[attr-defined]

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        libraries.require(key)  # before the function imports any of them
        given: tuple[Any, ...] = ()
        if not takes_names and len(args) <= len(own) + len(COMMON):
            args, given = args[: len(own)], args[len(own) :]
        elif takes_names and len(args) > 1 and isinstance(args[1], bool | None):
            given, args = args[:2], args[2:]  # from old-style `module.run`, as no name is a boolean
        named = {name: value for name, value in zip(COMMON, given, strict=False) if value is not None}
        return without_passwords(function(*args, **named, **kwargs))

    return call
