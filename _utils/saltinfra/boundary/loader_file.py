"""What the files in `_modules` and `_states` share: finding their functions, and completing their help."""

import re
from collections.abc import Callable, Iterator
from inspect import cleandoc, isfunction
from typing import Any, TypeVar

from saltinfra.boundary.generated import KINDS, SETTINGS

F = TypeVar("F", bound=Callable[..., Any])

PROFILE = """\
  profile (text): Another key of the pillar or the minion's config, for a second server or account.
"""
TEST = """\
  test (true or false): Show what would change, and write nothing. By default, Salt's own option.
"""
_EXAMPLE = re.compile(r"^(CLI )?Example:", re.MULTILINE)


class LoaderFile:
    def __init__(self, module: str, dunders: dict[str, Any]) -> None:
        """`dunders` is the loader file's `globals()`."""
        self._module = module
        self._dunders = dunders
        # Each of Salt's loaders runs the file again in the same module, which has the last run's functions.
        self._from_earlier_run = set(filter(isfunction, dunders.values()))

    def takes_keys_of(self, noun: str) -> Callable[[F], F]:
        """Decorates a function that takes a kind's pillar keys, so that its help lists them."""

        def mark(function: F) -> F:
            vars(function)["keys_section"] = KINDS[self._module][noun].keys_section()
            return function

        return mark

    @property
    def _common_arguments(self) -> str:
        profile = "" if self._module == "infra" else PROFILE  # it takes several, as `profiles`
        return profile + TEST + SETTINGS.get(self._module, "")

    def _written_by_hand(self) -> Iterator[tuple[str, Callable[..., Any]]]:
        for name, value in list(self._dunders.items()):
            is_own = isfunction(value) and value.__module__ == self._dunders["__name__"]
            if is_own and name[0] != "_" and value not in self._from_earlier_run:
                yield name, value

    def _complete_help(self, function: Callable[..., Any]) -> None:
        """Put the common arguments, and any keys, before the docstring's example."""
        sections = [f"Also takes:\n{self._common_arguments}", vars(function).get("keys_section")]
        added = "".join(f"{section}\n" for section in sections if section)
        function.__doc__ = _EXAMPLE.sub(
            lambda found: added + found[0], cleandoc(function.__doc__ or ""), count=1
        )
