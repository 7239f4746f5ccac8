"""What stands under the `maas` key, beside the collections of the kinds in `registry`."""

from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from saltinfra.core.plan import Obj
from saltinfra.core.settings import Tree
from saltinfra.core.spec import LOCAL, Spec
from saltinfra.core.values import Seconds
from saltinfra.maas.settings import MaasSettings

Attempts = Annotated[int, Field(ge=1, le=20)]


class Timeouts(Spec):
    ready: Seconds | None = None
    """Seconds to wait for a commissioning or release. By default, `wait_timeout`."""
    deployed: Seconds | None = None
    """Seconds to wait for a deployment. By default, `wait_timeout`."""
    attempts: Attempts = 1
    """For the machines that do not set their own."""


class Region(Spec):
    # These install or configure the MAAS host, which is another formula's job.
    foreign = frozenset(
        {"admin", "bind", "database", "enable_iframe", "ntp", "salt_master_ip", "services", "theme"}
        | {"token", "upstream_proxy", "user"}
    )

    enabled: bool = True
    """When false, nothing in the region is managed."""
    boot_sources_delete_all_others: Annotated[bool, LOCAL] = False
    """Like `prune: [boot_sources]`, unless no source is declared."""
    timeout: Timeouts = Timeouts.model_construct()
    """For the machines."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Callable[[str, str], None]) -> Obj:
        if "opnfv_arches" in raw:
            warn(
                "opnfv_arches",
                "does nothing; `arches` in `boot_sources_selections` chooses the architectures",
            )
            raw = {key: value for key, value in raw.items() if key != "opnfv_arches"}
        return super().prepare(raw, warn)


class MaasTree(MaasSettings, Tree):
    foreign = frozenset({"cluster", "salt_master_ip"})

    region: Region = Region.model_construct()

    @classmethod
    def prepare(cls, raw: Obj, warn: Callable[[str, str], None]) -> Obj:
        """`prune` and `max_remove` may stand beside the collections that they govern."""
        region = raw.get("region")
        if isinstance(region, dict):
            lifted = {key: region[key] for key in ("prune", "max_remove") if key in region}
            raw = (
                raw | lifted | {"region": {key: value for key, value in region.items() if key not in lifted}}
            )
        return super().prepare(
            {key: value for key, value in raw.items() if (key, value) != ("region", None)}, warn
        )
