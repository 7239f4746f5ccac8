"""Settings by name, for the execution functions."""

from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.core.reading import canonical
from saltinfra.maas.region.setting_values import SECRETS
from saltinfra.maas.region.settings import Settings
from saltinfra.maas.session import MaasSession


def list_settings(maas: MaasSession) -> Obj:
    settings = maas.kind(Settings)
    return settings.held(settings.collection.live)


def get_setting(maas: MaasSession, name: str) -> Any:
    settings = maas.kind(Settings)
    if canonical(name) in SECRETS:
        raise InfraError(f"`{name}` is a secret, which is never shown")
    return settings.load({"name": canonical(name)})["value"]
