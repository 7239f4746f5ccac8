"""The short forms of whole collections, and the checks that compare one entry with another."""

import re
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from saltinfra.core.plan import Obj, Path
from saltinfra.core.planning.item import E
from saltinfra.core.reading import canonical
from saltinfra.core.sources import GROUP_TAG_PREFIX
from saltinfra.core.spec import BUILT_ON_USE, declared_twice
from saltinfra.maas.expansion.sheet import MachinesFrom
from saltinfra.maas.groups.machine_groups import MachineGroups
from saltinfra.maas.images.selections import Selections, release_in
from saltinfra.maas.images.sources import BootSources, as_url
from saltinfra.maas.images.uploads import BootResources, image_in
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.spec import Machine, machines_twice
from saltinfra.maas.network.old_formula import one_entry_per_fabric
from saltinfra.maas.network.subnets import Subnets, with_cidrs
from saltinfra.maas.region.devices import Devices
from saltinfra.maas.region.domains import Default, Domains, domain_name, plain_name
from saltinfra.maas.region.repositories import ARCHIVES, PackageRepositories
from saltinfra.maas.region.reserved_ips import ReservedIps
from saltinfra.maas.region.routes import StaticRoutes
from saltinfra.maas.region.settings import Settings
from saltinfra.maas.region.sshkeys import SshKeys, label_of, labelled
from saltinfra.maas.region.tags import Tags
from saltinfra.maas.region.users import Users
from saltinfra.maas.tree import MaasTree, Region

Found = Iterator[tuple[Path, str]]


class CheckedRegion(Region):
    domain: Default | None = None
    """The default domain."""
    machines: dict[str, Annotated[Machine, BUILT_ON_USE]] = {}
    # `maas/expansion` turns these two into `machines` before the tree is read. The reference lists them.
    machine_templates: dict[str, Annotated[Machine, BUILT_ON_USE]] = {}
    """Keys that machines share. A machine, or another template, takes them with `template`."""
    machines_from: Annotated[MachinesFrom, BUILT_ON_USE] | None = None
    """Machines from a spreadsheet."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Callable[[str, str], None]) -> Obj:
        """Spell the short forms out."""
        raw = dict(super().prepare(raw, warn))
        if isinstance(raw.get("fabrics"), dict):
            raw["fabrics"] = one_entry_per_fabric(raw["fabrics"], warn)
        if isinstance(raw.get("subnets"), dict):
            raw["subnets"] = with_cidrs(raw["subnets"])
        for key, field in (("maas_config", "value"), ("commissioning_scripts", "file")):
            if isinstance(raw.get(key), dict):
                raw[key] = {name: _entry(field, value) for name, value in raw[key].items()}
        if "sshprefs" in raw:
            raw["sshprefs"] = labelled(raw["sshprefs"])
        if (default := raw.pop("domain", None)) not in (None, ""):
            raw["domain"] = _entry("name", default)
        return raw

    def problems(self) -> Found:
        yield from super().problems()
        for name, setting in self._entries(Settings).items():
            yield from ((("maas_config", name), misfit) for misfit in setting.misfits(name))
            archive = self._entries(PackageRepositories).get(canonical(name))
            if canonical(name) in ARCHIVES and archive and archive.url not in (None, setting.value):
                yield ("maas_config", name), f"differs from `package_repositories:{name}:url`; keep one"
        yield from self._bad_names()
        yield from self._group_problems()
        yield from self._repeats()
        yield from self._image_problems()
        yield from declared_twice("subnets", self._entries(Subnets), lambda subnet: subnet.cidr)
        yield from machines_twice(self._entries(Machines))

    def _entries(self, kind: type[MaasKind[E]]) -> dict[str, E]:
        """The field that `with_collections` adds for the kind."""
        entries: dict[str, E] = getattr(self, kind.place[-1])
        return entries

    def _group_problems(self) -> Found:
        for name in self._entries(MachineGroups):
            if not re.fullmatch("[A-Za-z0-9_-]{1,245}", name):
                yield ("machine_groups", name), "is part of a tag, so it takes only letters, digits, - and _"
            tag = self._entries(Tags).get(GROUP_TAG_PREFIX + name)
            if tag and (tag.absent or tag.definition):
                yield (
                    ("tags", GROUP_TAG_PREFIX + name),
                    "marks a group's members: no `absent` or `definition`",
                )

    def _bad_names(self) -> Found:
        for name, domain in self._entries(Domains).items():
            if self.domain and plain_name(name) == self.domain.name and domain.absent:
                yield ("domains", name), "is absent, and is also named as the default `domain`"
            try:
                domain_name(name)
            except ValueError as error:
                yield ("domains", name), str(error)
        for name in self._entries(Devices):
            if not re.fullmatch("(?!-)[a-z0-9-]{1,63}(?<!-)", plain_name(name).partition(".")[0]):
                yield ("devices", name), "is not a hostname, which has only letters, digits and inner hyphens"

    def _repeats(self) -> Found:
        identities: dict[type[MaasKind[Any]], Callable[[str, Any], Any]] = {
            Settings: lambda name, _: canonical(name),
            Domains: lambda name, _: plain_name(name),
            Users: lambda _, user: None if user.absent else user.email,
            SshKeys: lambda _, entry: label_of(entry.key),
            PackageRepositories: lambda name, entry: entry.name or name,
            StaticRoutes: lambda _, route: route.summary(),
            ReservedIps: lambda name, entry: entry.ip_as(name),
            Devices: lambda name, _: plain_name(name).partition(".")[0],
        }
        for kind, identity in identities.items():
            entries = self._entries(kind).items()
            yield from _twice(kind.place[-1:], {name: identity(name, entry) for name, entry in entries})
        devices = {name: device for name, device in self._entries(Devices).items() if not device.absent}
        yield from declared_twice("devices", devices, lambda device: device.mac)
        yield from declared_twice("devices", devices, lambda d: d.interface and d.interface.ip_address)
        for name, domain in self._entries(Domains).items():
            yield from _twice(("domains", name, "records"), {key: key.lower() for key in domain.records})

    def _image_problems(self) -> Found:
        sources, images = self._entries(BootSources), self._entries(BootResources)
        urls = {key: as_url(source.url or key) for key, source in sources.items()}
        for key, url in urls.items():
            if not (url or sources[key].id):
                yield ("boot_sources", key, "url"), "is required, unless the key is the URL"
        identities: dict[str, dict[str, object]] = {
            "boot_sources": {key: url for key, url in urls.items() if url},
            "boot_sources_selections": {
                key: (urls.get(selection.url or "") or as_url(selection.url), release_in(key, selection))
                for key, selection in self._entries(Selections).items()
            },
            "boot_resources": {key: image_in(key, image) for key, image in images.items()},
        }
        for collection, by_key in identities.items():
            first: dict[object, str] = {}
            for key, identity in by_key.items():
                if first.setdefault(identity, key) != key:
                    yield (collection, key), f"is declared twice, here and as `{first[identity]}`; keep one"


class CheckedTree(MaasTree):
    region: CheckedRegion = CheckedRegion.model_construct()

    def problems(self) -> Found:
        yield from super().problems()
        if "machine_groups" in self.prune:
            yield ("prune",), "does not take `machine_groups`; `count: 0` with `force: true` empties a group"


def _entry(field: str, value: Any) -> Any:
    return value if isinstance(value, dict) else {field: value}


def _twice(path: Path, identities: Obj) -> Found:
    for (_, name), message in declared_twice("", identities, lambda identity: identity):
        yield (*path, name), message
