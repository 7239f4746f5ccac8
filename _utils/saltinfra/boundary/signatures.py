"""Gives every execution function `profile` and `test` as named parameters, after its own.

Old-style `module.run` passes only the arguments that a function names. Were these two left in `**kwargs`,
it would drop them without a word, and write to the default server.
"""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Any

from saltinfra.boundary import libraries
from saltinfra.boundary.garbage import seldom_collected
from saltinfra.core.secrets import without_passwords

COMMON = ("profile", "test")
FUNCTION = "__function"  # a key of `**kwargs`: the name by which Salt knows the function
PARAMETERS = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None) for name in COMMON]


def published(key: str, name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """The function as Salt calls it. It also checks the service's libraries, and hides passwords in URLs."""
    declared = signature(function)
    *own, rest = declared.parameters.values()
    takes_names = bool(own) and own[-1].kind is Parameter.VAR_POSITIONAL
    # Salt 3006.9 does not see a parameter that follows `*args`.
    shown = [*PARAMETERS, *own, rest] if takes_names else [*own, *PARAMETERS, rest]
    # Salt reads the signature of the wrapped function, not that of the wrapper.
    function.__signature__ = declared.replace(parameters=shown)  # type: ignore[attr-defined]

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        libraries.require(key)  # before the function imports any of them
        given: tuple[Any, ...] = ()
        if not takes_names and len(args) <= len(own) + len(COMMON):
            args, given = args[: len(own)], args[len(own) :]
        elif takes_names and len(args) > 1 and isinstance(args[1], bool | None):
            # Old-style `module.run` passes `profile` and `test` first. A name is never a boolean or null.
            given, args = args[:2], args[2:]
        named = {word: value for word, value in zip(COMMON, given, strict=False) if value is not None}
        with seldom_collected():
            return without_passwords(function(*args, **named, **kwargs | {FUNCTION: name}))

    return call
