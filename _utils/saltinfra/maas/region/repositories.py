from typing import Annotated

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Obj
from saltinfra.core.spec import KEY, Entry
from saltinfra.core.values import WordSet
from saltinfra.maas.kind import trimmed
from saltinfra.maas.region.kind import PROVISIONING, RegionKind, url_password

MAIN_ARCHES = ["amd64", "i386"]
ARCHIVES: dict[str, Obj] = {
    "main_archive": {
        "url": "http://archive.ubuntu.com/ubuntu",
        "arches": MAIN_ARCHES,
        "disable_sources": True,
    },
    "ports_archive": {
        "url": "http://ports.ubuntu.com/ubuntu-ports",
        "arches": ["armhf", "arm64", "ppc64el", "s390x"],
        "disable_sources": True,
    },
}


class PackageRepository(Entry):
    name: Annotated[str | None, KEY] = None
    """By default, the key."""
    url: str | None = None
    """A URL, or `ppa:OWNER/NAME`."""
    distributions: WordSet[str] = []
    components: WordSet[str] = []
    arches: WordSet[str] = MAIN_ARCHES
    key: str = ""
    """The public key that signs it."""
    enabled: bool = True
    disabled_pockets: WordSet[str] = []
    disabled_components: WordSet[str] = []
    disable_sources: bool = False


class PackageRepositories(RegionKind[PackageRepository]):
    noun = "package_repository"
    spec = PackageRepository
    place = ("region", "package_repositories")
    endpoint = "package-repositories/"
    required = ("url",)
    gives = (PROVISIONING,)

    def identity_of(self, item: Item[PackageRepository]) -> str:
        return item.declared.name or item.name

    def is_builtin(self, obj: Obj) -> bool:
        return obj["name"] in ARCHIVES

    def desired(self, item: Item[PackageRepository]) -> Obj:
        values = {k: trimmed(v) if isinstance(v, str) else v for k, v in super().desired(item).items()}
        if "arches" in values:  # MAAS fills in an empty list
            values["arches"] = [arch.lower() for arch in values["arches"]] or MAIN_ARCHES
        return values

    def check(self, item: Item[PackageRepository], change: Difference) -> None:
        if change.action == "delete" and self.is_builtin(item.obj):
            raise InfraError(
                "is an Ubuntu archive, which MAAS does not delete; `enabled: false` turns it off"
            )

    def form(self, item: Item[PackageRepository], values: Obj) -> Obj:
        return {key: ",".join(value) if isinstance(value, list) else value for key, value in values.items()}

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        stock, held = ARCHIVES.get(obj["name"], {}), self.observe(obj)
        entry = super().exported(obj, with_name) | {key: held[key] for key in stock}
        if url_password(held["url"]) and not with_name:
            self.service.warn(f"the URL of the {self.words} `{obj['name']}` is left out: it holds a password")
            del entry["url"]
        return {k: v for k, v in entry.items() if k not in stock or not self.same(k, v, stock[k])}
