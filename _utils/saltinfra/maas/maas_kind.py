"""A kind of MAAS object that has a list to POST to and a path of its own."""

import re
from collections.abc import Hashable, Iterable
from typing import Any, ClassVar, NamedTuple

from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.plan import Note, Obj, Order
from saltinfra.core.planning.item import Difference, E, Item
from saltinfra.core.planning.kind import Kind
from saltinfra.core.secrets import url_passwords
from saltinfra.core.spec import api_names
from saltinfra.maas.client import MaasClient
from saltinfra.maas.deletion import delete_surely
from saltinfra.maas.session import MaasSession

MOST_NAMED = 100  # of the other objects that a warning says a change affects


class Spelling(NamedTuple):
    """The characters that MAAS accepts in a name."""

    pattern: str
    description: str  # of the pattern, for the error message


WORD = Spelling(r"[\w-]{1,256}", "up to 256 letters, digits, hyphens and underscores")
WORDS = Spelling(r"\w[ \w-]{0,255}", "up to 256 letters, digits, underscores, and inner spaces and hyphens")


def trimmed(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


class MaasKind(Kind[MaasSession, E]):
    endpoint: ClassVar[str]
    spellings: ClassVar[dict[str, Spelling]] = {}  # what MAAS accepts in a text, by key
    unclearable: ClassVar[tuple[str, ...]] = ()  # MAAS ignores an empty value for these
    gives: ClassVar[tuple[Hashable, ...]] = ()  # further keys that each of its steps gives
    confirms_deletion: ClassVar[bool] = False  # read back after a DELETE, and accept one that is gone already

    @property
    def client(self) -> MaasClient:
        return self.service.client

    @property
    def maas_version(self) -> str:
        return f"MAAS {'.'.join(map(str, self.client.version))}"

    def url_of(self, obj: Obj) -> str:
        return f"{self.endpoint}{segment(self.collection.id_of(obj))}/"

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        """MAAS trims most texts, and a YAML block ends with a line break."""
        if key in self.unclearable and not wanted:
            return True
        if isinstance(held, str) and isinstance(wanted, str):
            return trimmed(held) == trimmed(wanted)
        return super().same(key, held, wanted)

    def fields_after(self, item: Item[E], values: Obj) -> Obj:
        """The object's fields once `values` are written."""
        return (self.observe(item.live) if item.live else {}) | values

    def check(self, item: Item[E], change: Difference) -> None:
        for key, spelling in self.spellings.items():
            if (text := change.values.get(key)) and not re.fullmatch(spelling.pattern, text.strip()):
                raise InfraError(f"MAAS refuses the {key} `{text}`; it takes {spelling.description}")

    def notes(self, item: Item[E], change: Difference) -> Iterable[Note]:
        for key in self.unclearable if item.live and not item.spec.absent else ():
            declared = item.spec.values()
            if item.obj[key] and not declared.get(key, True):
                yield item.drift(f"MAAS cannot clear its `{key}`", {key: item.obj[key]}, {key: declared[key]})

    def order(self, item: Item[E], change: Difference) -> Iterable[Order]:
        return [Order(gives=self.gives)]

    def form(self, item: Item[E], values: Obj) -> Obj:
        """The request's fields."""
        return api_names(self.spec, values)

    def listing(self) -> list[Obj]:
        return self.service.read(self.endpoint)

    def export(self, globs: list[str] | None = None) -> Obj:
        return self.entries_for(self.collection.matching(globs))

    def entries_for(self, objects: list[Obj]) -> Obj:
        """Results hide the password in a URL, and applying the rest would overwrite the real one."""
        entries = self.collection.as_entries(objects)
        for name, entry in entries.items():
            for key in [key for key, value in entry.items() if any(url_passwords(value))]:
                what = f"`{key}` of the {self.label} `{name}`"
                self.service.warn(f"{what} is left out: it holds a URL with a password")
                del entry[key]
        return entries

    def create(self, item: Item[E], values: Obj) -> Obj:
        created: Obj = self.client.post(self.endpoint, self.form(item, values))
        return created

    def update(self, item: Item[E], values: Obj) -> Obj | None:
        updated: Obj = self.client.put(self.url_of(item.obj), self.form(item, values))
        return updated

    def delete(self, item: Item[E]) -> None:
        if self.confirms_deletion:
            delete_surely(self.client, self.url_of(item.obj))
        else:
            self.client.delete(self.url_of(item.obj))
