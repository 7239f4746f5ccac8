"""`maas_config`. MAAS has no list of its settings: each takes a request to read and one to write."""

from collections.abc import Iterator
from typing import Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import did_you_mean, some
from saltinfra.core.plan import Obj, Order
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.reading import canonical
from saltinfra.core.secrets import Secret, url_password
from saltinfra.core.spec import Entry
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.region.setting_values import DEFAULTS, SECRETS, as_held, typed
from saltinfra.maas.session import MaasSession
from saltinfra.maas.step_keys import IMAGES, PROVISIONING

# MAAS checks these against the images that it has, and each against the settings named here.
NAMES_AN_IMAGE = {
    "default_osystem": (),
    "default_distro_series": ("default_osystem",),
    "commissioning_distro_series": (),
    "default_min_hwe_kernel": ("commissioning_distro_series",),
}


class Setting(Entry):
    """Written as `NAME: VALUE`. `null`, or `absent: true`, puts the default back."""

    value: Any = None

    def misfits(self, name: str) -> Iterator[str]:
        try:
            if self.has("value") or self.absent:
                self.wanted(canonical(name), DEFAULTS.get(canonical(name)))
            else:
                yield "has no value"
        except ValueError as error:
            yield str(error)

    def wanted(self, name: str, example: Any) -> Any:
        if name not in DEFAULTS and (self.absent or self.value is None):
            raise ValueError("has no default that is known here; give the value")
        return typed(name, DEFAULTS[name] if self.absent else self.value, example)


class Settings(MaasKind[Setting]):
    """The region's settings: any that `maas set-config` takes. Deleting one puts its default back."""

    noun = "setting"
    example = "upstream_dns: {value: [192.0.2.53]}"
    spec = Setting
    place = ("region", "maas_config")
    id_field = "name"

    def __init__(self, service: MaasSession) -> None:
        """A setting cannot be deleted, so an absent one is planned as an update to its default."""
        super().__init__(service)
        entries = self.collection.entries or {}
        for name in [name for name, entry in entries.items() if entry.absent]:
            entries[name] = Setting.model_construct(value=DEFAULTS[canonical(name)])

    @classmethod
    def locate(cls, service: MaasSession, name: str, arguments: Obj) -> tuple[str, Obj]:
        if canonical(name) in SECRETS and arguments.get("value"):
            service.secrets.add(str(arguments["value"]))
        return super().locate(service, name, arguments)

    def listing(self) -> list[Obj]:
        """Any declared name is tried, so that a newer MAAS's settings work too."""
        names = dict.fromkeys([*DEFAULTS, *map(canonical, self.collection.declared)])
        return [{"name": name} for name in names]

    def load(self, obj: Obj) -> Obj:
        name = obj["name"]
        try:
            value = self.client.get("maas/", op="get_config", name=name)
        except InfraError as error:
            if error.status != 400:
                raise
            hint = "" if name in DEFAULTS else did_you_mean(name, DEFAULTS)
            raise InfraError(f"{self.maas_version} has no setting `{name}`{hint}", code="unknown") from None
        return {"name": name, "value": as_held(name, value)}

    def identity_of(self, item: Item[Setting]) -> str:
        return canonical(item.name)

    def is_builtin(self, obj: Obj) -> bool:
        return True

    def observe(self, obj: Obj) -> Obj:
        return _sealed(obj["name"], obj["value"])

    def desired(self, item: Item[Setting]) -> Obj:
        name = item.obj["name"]
        try:
            wanted = item.spec.wanted(name, DEFAULTS.get(name, item.obj["value"]))
        except ValueError as error:
            raise InfraError(str(error)) from None
        if wanted and name in SECRETS:
            self.service.secrets.add(wanted)
        return _sealed(name, wanted)

    def order(self, item: Item[Setting], change: Difference) -> Iterator[Order]:
        name = item.obj["name"]
        yield Order(gives=[PROVISIONING, (self.noun, name)])
        if name in NAMES_AN_IMAGE:
            yield Order(after=[IMAGES, *((self.noun, other) for other in NAMES_AN_IMAGE[name])])

    def update(self, item: Item[Setting], values: Obj) -> None:
        """The reply is only "OK", which anything between here and MAAS could say."""
        self.client.post("maas/", {"name": item.obj["name"], **values}, op="set_config")
        if self.load(item.obj)["value"] == item.obj["value"]:
            message = "the write was answered, but MAAS holds the old value"
            raise InfraError(f"{message}; did a proxy answer, or does MAAS respell it?", Failure.LOST)

    def held(self, objects: list[Obj]) -> Obj:
        """The values by name, without secrets, and without the settings that this MAAS lacks."""

        def read(obj: Obj) -> Obj | None:
            try:
                return self.load(obj)
            except InfraError as error:
                if error.code != "unknown":
                    raise
                return None

        loaded = filter(None, self.service.each(read, [obj for obj in objects if obj["name"] not in SECRETS]))
        return {obj["name"]: obj["value"] for obj in loaded}

    def export(self, globs: list[str] | None = None) -> Obj:
        held = self.held(self.collection.matching(globs))
        if hidden := [name for name, value in held.items() if url_password(value)]:
            self.service.warn(f"`maas_config` leaves out what holds a URL with a password: {some(hidden)}")
        return {name: value for name, value in held.items() if value != DEFAULTS[name] and name not in hidden}


def list_settings(maas: MaasSession) -> Obj:
    settings = maas.kind(Settings)
    return settings.held(settings.collection.live)


def get_setting(maas: MaasSession, name: str) -> Any:
    settings = maas.kind(Settings)
    if canonical(name) in SECRETS:
        raise InfraError(f"`{name}` is a secret, which is never shown")
    return settings.load({"name": canonical(name)})["value"]


def _sealed(name: str, value: Any) -> Obj:
    return {"value": Secret(value) if value and name in SECRETS else value}
