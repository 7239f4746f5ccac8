"""The ext_pillar `maas_machine`, which gives each minion the facts of its own machine."""

from collections.abc import Mapping
from typing import Any

from saltinfra.boundary.ext_pillar import (
    NO_EARLIER_ANSWER,
    ExtPillar,
    Options,
    RegionCache,
    digest,
    is_master,
)
from saltinfra.boundary.salt_call import SaltCall
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.core.values import Seconds
from saltinfra.maas.machines.inventory import facts_called, facts_of_one, inventory

NAME = "maas_machine"


class MasterOptions(Options):
    timeout: Seconds = 30
    """Seconds until a render gives up on MAAS, which needs about 5 s to list 100 machines."""


def render(minion: str, pillar: Mapping[str, Any], config: Mapping[str, Any], given: Obj) -> Obj:
    options = MasterOptions if is_master(config) else Options
    return ExtPillar(NAME, NAME, options, _facts).render(minion, pillar, config, given)


def _facts(minion: str, call: SaltCall, options: Options) -> Obj | None:
    """The machine is found by the minion's id alone. A minion can set its grains to anything."""
    cache = RegionCache(NAME, call, options)
    # A master reads all machines once for all of its minions. Without a master, one machine is enough.
    for_all = is_master(call.dunders["__opts__"])
    key = "machines" if for_all else f"machine-{digest(minion)}"

    def read() -> dict[str, Obj]:
        return inventory(cache.maas()) if for_all else facts_of_one(cache.maas(), minion)

    def last_good() -> tuple[dict[str, Obj], float]:
        if entry := cache.entry(key, options.max_stale):
            return entry["value"], entry["at"]
        raise InfraError(NO_EARLIER_ANSWER)

    return facts_called(cache.answer(minion, lambda: cache.fresh(key, read), last_good), minion)
