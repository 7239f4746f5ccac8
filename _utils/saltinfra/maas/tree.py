"""What stands under the `maas` key."""

from collections.abc import Callable, Iterator

from saltinfra.core.plan import Obj, Path
from saltinfra.core.settings import Tree
from saltinfra.core.spec import declared_twice
from saltinfra.maas.images.spec import RegionImages
from saltinfra.maas.machines.spec import Machine, Timeouts, machines_twice
from saltinfra.maas.network.fabrics import Fabric
from saltinfra.maas.network.older import one_entry_per_fabric
from saltinfra.maas.network.spaces import Space
from saltinfra.maas.network.subnets import Subnet, with_cidrs
from saltinfra.maas.region.spec import RegionBasics
from saltinfra.maas.settings import MaasSettings


class Region(RegionImages, RegionBasics):
    # These install or configure the MAAS host, which is another formula's job.
    foreign = frozenset(
        {"admin", "bind", "database", "enable_iframe", "ntp", "salt_master_ip", "services", "theme"}
        | {"token", "upstream_proxy", "user"}
    )

    enabled: bool = True
    """When false, nothing in the region is managed."""
    spaces: dict[str, Space] = {}
    fabrics: dict[str, Fabric] = {}
    subnets: dict[str, Subnet] = {}
    machines: dict[str, Machine] = {}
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
        if isinstance(raw.get("fabrics"), dict):
            raw = raw | {"fabrics": one_entry_per_fabric(raw["fabrics"], warn)}
        if isinstance(raw.get("subnets"), dict):
            raw = raw | {"subnets": with_cidrs(raw["subnets"])}
        return super().prepare(raw, warn)

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        yield from declared_twice("subnets", self.subnets, lambda subnet: subnet.cidr)
        yield from machines_twice(self.machines)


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
