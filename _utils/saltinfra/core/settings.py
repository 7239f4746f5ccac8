"""The keys that every service has."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path as File
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from saltinfra.core.plan import Path
from saltinfra.core.spec import LOCAL, Spec, shapes
from saltinfra.core.values import Seconds

_WORDS = {
    "true": True,
    "yes": True,
    "on": True,
    "1": True,
    "false": False,
    "no": False,
    "off": False,
    "0": False,
}


def _verify(value: Any) -> bool | str:
    return _WORDS.get(str(value).strip().lower(), str(value))


def _count_or_share(value: Any) -> str:
    text = str(value).replace(" ", "")
    if not re.fullmatch(r"\d+%?", text):
        raise ValueError("should be a count, such as 10, or a share, such as 25%")
    return text


MaxRemove = Annotated[str, BeforeValidator(_count_or_share)]


def removal_limit(max_remove: str | None, total: int) -> int:
    """How many of `total` objects may go in one run."""
    if max_remove is None:
        return max(2, total // 2)
    return total * int(max_remove[:-1]) // 100 if max_remove.endswith("%") else int(max_remove)


class Settings(Spec):
    verify: Annotated[bool | str, BeforeValidator(_verify)] = True
    """Check the server's certificate; or the path of a CA file to check it against."""
    request_timeout: Seconds = 120
    """Seconds to wait for one reply."""
    wait_timeout: Seconds = 600
    """Seconds to wait for one piece of asynchronous work."""
    concurrency: Annotated[int, Field(ge=1, le=64)] = 4
    """Requests under way at once."""
    ignore_unknown_keys: bool = False
    """Warn of unknown keys instead of refusing the tree."""

    @classmethod
    def prepare(cls, raw: dict[str, Any], warn: Callable[[str, str], None]) -> dict[str, Any]:
        """Warn of a setting that Jinja left empty, since its default may be another server or account."""
        for key, shape in shapes(cls).items():
            value = raw.get(key, "not given")
            if (shape.type is str and value in (None, "")) or (key == "verify" and value is None):
                warn(key, "has no value, so the default is used; if you mean that, leave the key out")
        return super().prepare(raw, warn)

    def problems(self) -> Iterator[tuple[Path, str]]:
        if isinstance(self.verify, str) and not self.verify.strip():
            yield ("verify",), "is empty; give true, false or a CA file, or leave the key out"
        elif isinstance(self.verify, str) and not File(self.verify).exists():
            yield ("verify",), f"should be true, false or a CA file, and there is no file {self.verify!r}"


class Tree(Spec):
    """What stands under a service's key, beside its settings."""

    prune: Annotated[list[str], LOCAL] = []
    """Top-level collections whose undeclared objects are deleted."""
    max_remove: Annotated[MaxRemove | None, LOCAL] = None
    """The most that `prune` may delete from one collection: a count or a percentage. Default: half, or 2."""

    @classmethod
    def prepare(cls, raw: dict[str, Any], warn: Any) -> dict[str, Any]:
        if raw.get("prune") is True:
            raise ValueError("`prune` must name the collections here, as in `prune: [NAME, ...]`")
        return {key: value for key, value in raw.items() if (key, value) != ("prune", False)}
