"""The keys under `maas:region` that this package manages."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from saltinfra.core.plan import Obj, Path
from saltinfra.core.reading import canonical
from saltinfra.core.spec import Spec, declared_twice
from saltinfra.maas.region.devices import Device
from saltinfra.maas.region.domains import Default, Domain, domain_name, plain_name
from saltinfra.maas.region.pools import Pool
from saltinfra.maas.region.repositories import ARCHIVES, PackageRepository
from saltinfra.maas.region.reserved_ips import ReservedIp
from saltinfra.maas.region.routes import StaticRoute
from saltinfra.maas.region.scripts import CommissioningScript
from saltinfra.maas.region.settings import Setting
from saltinfra.maas.region.snippets import DhcpSnippet
from saltinfra.maas.region.sshkeys import SshKey, label_of, labelled
from saltinfra.maas.region.tags import Tag
from saltinfra.maas.region.users import User
from saltinfra.maas.region.zones import Zone

Found = Iterator[tuple[Path, str]]


class RegionBasics(Spec):
    maas_config: dict[str, Setting] = {}
    """Any setting that `maas set-config` takes."""
    zones: dict[str, Zone] = {}
    pools: dict[str, Pool] = {}
    tags: dict[str, Tag] = {}
    domain: Default | None = None
    """The default domain."""
    domains: dict[str, Domain] = {}
    users: dict[str, User] = {}
    sshprefs: dict[str, SshKey] = {}
    """The public keys of the API key's user."""
    package_repositories: dict[str, PackageRepository] = {}
    commissioning_scripts: dict[str, CommissioningScript] = {}
    static_routes: dict[str, StaticRoute] = {}
    reserved_ips: dict[str, ReservedIp] = {}
    devices: dict[str, Device] = {}
    dhcp_snippets: dict[str, DhcpSnippet] = {}

    @classmethod
    def prepare(cls, raw: Obj, warn: Callable[[str, str], None]) -> Obj:
        """Spell the short forms out."""
        raw = dict(raw)
        for key, field in (("maas_config", "value"), ("commissioning_scripts", "file")):
            if isinstance(raw.get(key), dict):
                raw[key] = {name: _entry(field, value) for name, value in raw[key].items()}
        if "sshprefs" in raw:
            raw["sshprefs"] = labelled(raw["sshprefs"])
        if (default := raw.pop("domain", None)) not in (None, ""):
            raw["domain"] = _entry("name", default)
        return super().prepare(raw, warn)

    def problems(self) -> Found:
        yield from super().problems()
        for name, setting in self.maas_config.items():
            yield from ((("maas_config", name), misfit) for misfit in setting.misfits(name))
            archive = self.package_repositories.get(canonical(name)) if canonical(name) in ARCHIVES else None
            if archive and archive.url not in (None, setting.value):
                yield ("maas_config", name), f"differs from `package_repositories:{name}:url`; keep one"
        yield from self._bad_names()
        yield from self._repeats()

    def _bad_names(self) -> Found:
        for name, domain in self.domains.items():
            if self.domain and plain_name(name) == self.domain.name and domain.absent:
                yield ("domains", name), "is absent, and is also named as the default `domain`"
            try:
                domain_name(name)
            except ValueError as error:
                yield ("domains", name), str(error)
        for name in self.devices:
            if not re.fullmatch("(?!-)[a-z0-9-]{1,63}(?<!-)", plain_name(name).partition(".")[0]):
                yield ("devices", name), "is not a hostname, which has only letters, digits and inner hyphens"

    def _repeats(self) -> Found:
        by_key: dict[str, tuple[Any, Callable[[str, Any], Any]]] = {
            "maas_config": (self.maas_config, lambda name, _: canonical(name)),
            "domains": (self.domains, lambda name, _: plain_name(name)),
            "users": (self.users, lambda _, user: None if user.absent else user.email),
            "sshprefs": (self.sshprefs, lambda _, entry: label_of(entry.key)),
            "package_repositories": (self.package_repositories, lambda name, entry: entry.name or name),
            "static_routes": (self.static_routes, lambda _, route: route.summary()),
            "reserved_ips": (self.reserved_ips, lambda name, entry: entry.ip_as(name)),
            "devices": (self.devices, lambda name, _: plain_name(name).partition(".")[0]),
        }
        for key, (entries, identity) in by_key.items():
            yield from _twice((key,), {name: identity(name, entry) for name, entry in entries.items()})
        devices = {name: device for name, device in self.devices.items() if not device.absent}
        yield from declared_twice("devices", devices, lambda device: device.mac)
        yield from declared_twice("devices", devices, lambda d: d.interface and d.interface.ip_address)
        for name, domain in self.domains.items():
            yield from _twice(("domains", name, "records"), {key: key.lower() for key in domain.records})


def _entry(field: str, value: Any) -> Any:
    return value if isinstance(value, dict) else {field: value}


def _twice(path: Path, identities: Obj) -> Found:
    for (_, name), message in declared_twice("", identities, lambda identity: identity):
        yield (*path, name), message
