from collections.abc import Iterator
from typing import Annotated

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Note, Obj
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.spec import KEY, Entry
from saltinfra.core.values import WordSet
from saltinfra.maas.maas_kind import MaasKind, trimmed
from saltinfra.maas.step_keys import PROVISIONING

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
NEVER_EMPTIED = ("distributions", "components")  # MAAS refuses an empty value for these
MAY_DISABLE = {
    "disabled_pockets": ("updates", "security", "backports"),
    "disabled_components": ("restricted", "universe", "multiverse"),
}


class PackageRepository(Entry):
    name: Annotated[str | None, KEY] = None
    """By default, the key."""
    url: str | None = None
    """A URL, or `ppa:OWNER/NAME`."""
    distributions: WordSet[str] = []
    """MAAS cannot empty it, so `[]` is drift. `replace: true` makes the repository anew from its entry."""
    components: WordSet[str] = []
    """As for `distributions`, MAAS cannot empty it. An Ubuntu archive takes `disabled_components` instead."""
    arches: WordSet[str] = MAIN_ARCHES
    key: str = ""
    """The public key that signs it."""
    enabled: bool = True
    disabled_pockets: WordSet[str] = []
    """Any of updates, security and backports."""
    disabled_components: WordSet[str] = []
    """For an Ubuntu archive: any of restricted, universe and multiverse."""
    disable_sources: bool = False
    """Leave out the `deb-src` lines."""


class PackageRepositories(MaasKind[PackageRepository]):
    """The package repositories that deployed machines use. `main_archive` and `ports_archive` can be
    changed, but not deleted or disabled.
    """

    noun = "package_repository"
    example = 'tools: {url: "http://packages.example.org/apt"}'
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
        return {key: value for key, value in values.items() if value or key not in NEVER_EMPTIED}

    def notes(self, item: Item[PackageRepository], change: Difference) -> Iterator[Note]:
        if item.live and (old := self._to_empty(item)) and not item.spec.absent:
            cure = "; `replace: true` deletes the repository and adds it anew"
            comment = f"MAAS cannot empty a repository's list{'' if self.is_builtin(item.live) else cure}"
            yield item.drift(comment, old, {key: [] for key in old})

    def needs_replacing(self, item: Item[PackageRepository]) -> bool:
        return bool(self._to_empty(item)) and not self.is_builtin(item.obj)

    def check(self, item: Item[PackageRepository], change: Difference) -> None:
        values, is_archive = change.values, item.live and self.is_builtin(item.live)
        if is_archive and (change.action == "delete" or values.get("enabled") is False):
            raise InfraError("is an Ubuntu archive, which MAAS neither deletes nor disables")
        if is_archive and values.get("components"):
            raise InfraError("is an Ubuntu archive, which takes `disabled_components`, not `components`")
        if not is_archive and values.get("disabled_components"):
            raise InfraError("is not an Ubuntu archive, so it takes `components`, not `disabled_components`")
        for key, choices in MAY_DISABLE.items():
            if not {*values.get(key, ())} <= {*choices}:
                raise InfraError(f"`{key}` takes only {', '.join(choices)}")

    def form(self, item: Item[PackageRepository], values: Obj) -> Obj:
        return {key: ",".join(value) if isinstance(value, list) else value for key, value in values.items()}

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        stock, held = ARCHIVES.get(obj["name"], {}), self.observe(obj)
        entry = super().exported(obj, with_name) | {key: held[key] for key in stock}
        return {k: v for k, v in entry.items() if k not in stock or not self.same(k, v, stock[k])}

    def _to_empty(self, item: Item[PackageRepository]) -> Obj:
        declared = item.spec.values()
        return {key: item.obj[key] for key in NEVER_EMPTIED if item.obj[key] and declared.get(key) == []}
