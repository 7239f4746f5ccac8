"""A cached property that threads can share."""

from collections.abc import Callable
from threading import RLock
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class computed_once(Generic[T]):
    """Like `functools.cached_property`, which from Python 3.12 lets two threads each compute a value."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:  # looked up on the class
            return self  # type: ignore[return-value]
        name, attributes = self._compute.__name__, vars(instance)
        with attributes.setdefault(f"{name} lock", RLock()):
            if name not in attributes:
                attributes[name] = self._compute(instance)
        value: T = attributes[name]
        return value
