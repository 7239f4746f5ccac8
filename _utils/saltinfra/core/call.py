"""One call of an execution function, for the functions that need more than one of the `Operations`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean
from saltinfra.core.once import computed_once
from saltinfra.core.operations import Operations
from saltinfra.core.plan import Obj
from saltinfra.core.reading import plain


class Call(ABC):
    operations: Operations
    arguments: Obj  # the keyword arguments that the function does not name
    test: bool
    whole_pillar: Mapping[Any, Any]  # as Salt holds it; `pillar` gives plain copies

    @computed_once
    @abstractmethod
    def tree(self) -> Obj:
        """The declared resources, as they were typed."""

    def pillar(self, key: str) -> Any:
        """What the pillar has under a top-level key."""
        return plain_copy(f"`{key}`", self.whole_pillar.get(key))

    def expect_no_more(self) -> None:
        """Refuse any argument that the function does not name."""
        if self.arguments:
            key = next(iter(self.arguments))
            raise InfraError(
                f"unknown argument `{key}`{did_you_mean(key, ['profile', 'test', 'tree', 'only'])}"
            )

    @staticmethod
    def name(value: Any) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int):
            raise InfraError(f"the name {value!r} should be text: quote it")
        return str(plain_copy("the call", value))

    @staticmethod
    def names(argument: str, value: Any) -> list[str] | None:
        """A list, which may be typed with commas."""
        if value is None:
            return None
        names = [str(name).strip() for name in (value if isinstance(value, list) else str(value).split(","))]
        if not any(names):
            raise InfraError(f"`{argument}` is empty; leave it out to mean everything")
        return [name for name in names if name]


def plain_copy(what: str, value: Any) -> Any:
    """`value` as plain data. An error names it as `what`."""
    try:
        return plain(value)
    except InfraError as error:
        raise InfraError(f"{what} {error}") from None
