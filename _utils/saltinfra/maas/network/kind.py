"""What spaces, fabrics, VLANs, subnets and ranges share."""

import re
from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

from saltinfra.core.collection import E
from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Obj
from saltinfra.maas.deletion import delete_surely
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

    def drift(self, item: Item[E]) -> Iterable[tuple[str, Obj, Obj]]:
        declared = item.spec.values()
        for key in self.unclearable:
            if item.obj[key] and not declared.get(key, True):
                yield f"MAAS cannot clear its `{key}`", {key: item.obj[key]}, {key: declared[key]}

    def check(self, item: Item[E], change: Difference) -> None:
        for key, spelling in self.spellings.items():
            if (text := change.values.get(key)) and not re.fullmatch(spelling.pattern, text.strip()):
                raise InfraError(f"MAAS refuses the {key} `{text}`; it takes {spelling.words}")

    def delete(self, item: Item[E]) -> None:
        """MAAS may have been first: it deletes a fabric, with its VLANs, when its last interface leaves."""
        delete_surely(self.client, self.url_of(item.obj))
