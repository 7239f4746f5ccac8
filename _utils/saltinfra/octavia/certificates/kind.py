"""An entry is paired with the newest secret of its name. To update it is to store a newer one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from saltinfra.core.errors import InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Events, Failed, Note, Obj
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.planning.kind import Kind
from saltinfra.octavia.certificates.barbican import LONGEST_NAME, Barbican
from saltinfra.octavia.certificates.spec import Certificate
from saltinfra.octavia.session import OctaviaSession

if TYPE_CHECKING:
    from saltinfra.octavia.certificates.contents import Contents


class Certificates(Kind[OctaviaSession, Certificate]):
    """Certificates for listeners and pools, stored in Barbican. A changed one is uploaded as a new version.
    An old version is deleted once no listener or pool uses it.
    """

    noun = "certificate"
    example = "shop: {certificate: /etc/ssl/shop/fullchain.pem, private_key: /etc/ssl/shop/privkey.pem}"
    spec = Certificate
    place = ("certificates",)
    key_is_name = False

    def __init__(self, service: OctaviaSession) -> None:
        super().__init__(service)
        self.outdated: list[tuple[Item[Certificate], Obj]] = []  # secrets that go unless they are in use
        self._contents: dict[str, Contents] = {}

    @computed_once
    def barbican(self) -> Barbican:
        return Barbican(self.service.client, self.service.context)

    def secrets(self) -> list[Obj]:
        """Every version of every certificate, oldest first."""
        return self.service.cached("secrets", self.barbican.secrets)

    def listing(self) -> list[Obj]:
        """The newest version of each certificate, which names the others that Barbican still holds."""
        versions: dict[str, list[Obj]] = {}
        for secret in self.secrets():
            versions.setdefault(secret["name"], []).append(secret)
        return [last | {"old_versions": [it["version"] for it in old]} for *old, last in versions.values()]

    def contents(self, name: str) -> Contents:
        from saltinfra.octavia.certificates.contents import Contents

        if name not in self._contents:
            self._contents[name] = Contents(self.collection.declared[name])
        return self._contents[name]

    def after_run(self, item: Item[Certificate]) -> Obj:
        """The `version` that the name stands for in this run, and whether that `has_key`."""
        if not (item.selected and item.spec.certificate):
            return item.obj
        contents = self.contents(item.name)
        return {"version": contents.version, "has_key": contents.has_key}

    def foreseen(self) -> Events:
        """What shows without a server."""
        for name, entry in (self.collection.entries or {}).items():
            path = self.collection.path_of(name)
            try:
                if entry.certificate and not entry.absent:
                    self.contents(name).check_dates()
                    yield from (Note("warnings", path, it) for it in self.contents(name).warnings())
            except InfraError as error:
                yield Failed(path, error)

    def observe(self, obj: Obj) -> Obj:
        return {"version": obj["version"]}

    def desired(self, item: Item[Certificate]) -> Obj:
        if not item.spec.certificate:
            return {}
        contents = self.contents(item.name)
        contents.check_dates()
        self.service.digests[item.path] = contents.version
        return {"version": contents.version}

    def check(self, item: Item[Certificate], change: Difference) -> None:
        if change.action == "create" and not change.values:
            raise InfraError("the certificate does not exist, and creating it takes `certificate`")
        if change.action == "create" and len(item.name) > LONGEST_NAME:
            raise InfraError(f"a certificate's name can have at most {LONGEST_NAME} characters")

    def notes(self, item: Item[Certificate], change: Difference) -> Iterator[Note]:
        if item.spec.certificate and not item.spec.absent:
            yield from map(item.warning, self.contents(item.name).warnings())

    def describe(self, item: Item[Certificate], change: Difference) -> tuple[Obj, Obj]:
        return change.old, change.new | (self.contents(item.name).facts if change.new else {})

    def create(self, item: Item[Certificate], values: Obj) -> Obj:
        contents = self.contents(item.name)
        return self.barbican.store(item.name, contents.version, contents.has_key, contents.payload)

    def update(self, item: Item[Certificate], values: Obj) -> Obj:
        return self.create(item, values)

    def delete(self, item: Item[Certificate]) -> None:
        self.barbican.delete(item.obj["id"])

    def export(self, globs: list[str] | None = None) -> Obj:
        """Keys are never read back. An exported listener or pool has the secret's reference."""
        return {}
