"""Makes a kind's regular functions and states, such as `create_zone` and `zone_present`, and their help.

`make reference` works them out from the kinds' declarations and writes them to `generated.py`.
"""

from collections.abc import Callable, Mapping
from textwrap import indent
from types import FunctionType
from typing import Any, NamedTuple


class Regular(NamedTuple):
    verb: str  # the method of `Functions` or `States` that does the work
    summary: str
    example: str  # a function's arguments as they are typed, or a state's SLS


class KindHelp(NamedTuple):
    about: str = ""
    argument: str = "name"  # the execution functions' first one
    argument_default: str | None = None  # None: it is required
    argument_help: str = ""
    parents: str = ""
    keys: str = ""
    deletion_keys: str = ""
    functions: Mapping[str, Regular] = {}
    states: Mapping[str, Regular] = {}

    def keys_section(self) -> str:
        return (
            "Keys, as in the pillar. One that is left out is unmanaged. A fixed one cannot change without\n"
            f"`replace: true`. Nested keys are described in docs/reference.\n{self.keys}"
        )

    def description(self, regular: Regular, argument: str, common: str) -> str:
        """The help, up to its example. `common` describes the arguments that every call takes."""
        own = "" if regular.verb == "list" else f"  {argument}: {self.argument_help}\n"
        sections = [f"{regular.summary}\n", f"{self.about}\n", f"Arguments:\n{own}{self.parents}{common}"]
        if regular.verb in ("create", "update", "present") and self.keys:
            sections.append(self.keys_section())
        elif regular.verb in ("delete", "absent") and self.deletion_keys:
            sections.append(f"Optional keys, as in the pillar:\n{self.deletion_keys}")
        return "\n".join(section for section in sections if section.strip())


def functions(
    module: str, kinds: Mapping[str, KindHelp], runner: object, loader_file: dict[str, Any], common: str
) -> dict[str, FunctionType]:
    """By name. `runner` is the loader file's `Functions`."""
    made = {}
    for noun, kind in kinds.items():
        for name, regular in kind.functions.items():
            argument = None if regular.verb == "list" else kind.argument
            function = made[name] = _function(
                name, getattr(runner, regular.verb), noun, argument, loader_file
            )
            if argument and kind.argument_default is not None:
                function.__defaults__ = (kind.argument_default,)
            example = f"CLI Example: salt-call {module}.{name} {regular.example}".rstrip()
            function.__doc__ = f"{kind.description(regular, kind.argument, common)}\n{example}"
    return made


def states(
    kinds: Mapping[str, KindHelp], runner: object, loader_file: dict[str, Any], common: str
) -> dict[str, FunctionType]:
    """By name. `runner` is the loader file's `States`."""
    made = {}
    for noun, kind in kinds.items():
        for name, regular in kind.states.items():
            state = made[name] = _function(name, getattr(runner, regular.verb), noun, "name", loader_file)
            example = f"Example::\n\n{indent(regular.example, '    ')}"
            state.__doc__ = f"{kind.description(regular, 'name', common)}\n{example}"
    return made


def _function(
    name: str, method: Callable[..., Any], noun: str, argument: str | None, loader_file: dict[str, Any]
) -> FunctionType:
    """As if the loader file had `def NAME(ARGUMENT, **kwargs): return method(noun, ARGUMENT, kwargs)`."""

    def for_all(**kwargs: Any) -> Any:
        return method(noun, kwargs)

    def for_one(first: Any, **kwargs: Any) -> Any:
        return method(noun, first, kwargs)

    template: Callable[..., Any] = for_one if argument else for_all
    code = template.__code__.replace(co_varnames=(argument, "kwargs") if argument else ("kwargs",))
    # Salt loads only functions that belong to the loader file, and reads that file's docstring from them.
    function = FunctionType(code, loader_file, name, None, template.__closure__)
    function.__qualname__ = name
    return function
