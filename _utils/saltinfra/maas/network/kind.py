"""What spaces, fabrics, VLANs, subnets and ranges share."""

import re
from typing import Any, ClassVar, NamedTuple

from saltinfra.core.collection import E
from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Events, Note
from saltinfra.maas.kind import MaasKind


class Spelling(NamedTuple):
    pattern: str
    words: str


WORD = Spelling(r"[\w-]{1,256}", "up to 256 letters, digits, hyphens and underscores")
WORDS = Spelling(r"\w[ \w-]{0,255}", "up to 256 letters, digits, underscores, and inner spaces and hyphens")


class NetworkKind(MaasKind[E]):
    spellings: ClassVar[dict[str, Spelling]] = {}  # what MAAS accepts in a text, by key
    unclearable: ClassVar[tuple[str, ...]] = ()  # MAAS ignores an empty value for these

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        return (key in self.unclearable and not wanted) or super().same(key, held, wanted)

    def steps(self, item: Item[E]) -> Events:
        declared = item.spec.values()
        for key in self.unclearable:
            if item.live and item.live[key] and not declared.get(key, True):
                comment = f"MAAS cannot clear the {key} of this {self.words}"
                yield Note("drift", item.path, comment, {key: item.live[key]}, {key: declared[key]})
        yield from super().steps(item)

    def check(self, item: Item[E], change: Difference) -> None:
        for key, spelling in self.spellings.items():
            if (text := change.values.get(key)) and not re.fullmatch(spelling.pattern, text.strip()):
                raise InfraError(f"MAAS refuses the {key} `{text}`; it takes {spelling.words}")

    def delete(self, item: Item[E]) -> None:
        """MAAS may have been first: it deletes a fabric, with its VLANs, when its last interface leaves."""
        try:
            super().delete(item)
        except InfraError as error:
            if error.status != 404 or self._is_listed(item):
                raise

    def _is_listed(self, item: Item[E]) -> bool:
        self.service.forget()
        return any(obj["id"] == item.obj["id"] for obj in self.listing())
