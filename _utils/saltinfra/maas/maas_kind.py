"""A kind of MAAS object that has a list to POST to and a path of its own."""

from typing import Any, ClassVar

from saltinfra.core.http import segment
from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import E, Item
from saltinfra.core.planning.kind import Kind
from saltinfra.core.secrets import url_passwords
from saltinfra.core.spec import api_names
from saltinfra.maas.client import MaasClient
from saltinfra.maas.session import MaasSession


def trimmed(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


class MaasKind(Kind[MaasSession, E]):
    endpoint: ClassVar[str]

    @property
    def client(self) -> MaasClient:
        return self.service.client

    def url_of(self, obj: Obj) -> str:
        return f"{self.endpoint}{segment(self.collection.id_of(obj))}/"

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        """MAAS trims most texts, and a YAML block ends with a line break."""
        if isinstance(held, str) and isinstance(wanted, str):
            return trimmed(held) == trimmed(wanted)
        return super().same(key, held, wanted)

    def form(self, item: Item[E], values: Obj) -> Obj:
        """The request's fields."""
        return api_names(self.spec, values)

    def listing(self) -> list[Obj]:
        return self.service.read(self.endpoint)

    def export(self, globs: list[str] | None = None) -> Obj:
        """Results hide the password in a URL, and applying the rest would overwrite the real one."""
        entries = super().export(globs)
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
        self.client.delete(self.url_of(item.obj))
