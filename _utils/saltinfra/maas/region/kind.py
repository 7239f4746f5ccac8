"""What the region's kinds share."""

from collections.abc import Hashable
from typing import ClassVar

from saltinfra.core.collection import E
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Step
from saltinfra.maas.kind import MaasKind

# Given by every step that changes how machines are enlisted, commissioned or deployed.
PROVISIONING = "provisioning defaults"
# Given by every step that takes a declared address, so that MAAS picks none of those for another.
FIXED_ADDRESSES = "fixed addresses of the region"
MOST_NAMED = 100  # of the other objects that a change reaches


class RegionKind(MaasKind[E]):
    gives: ClassVar[tuple[Hashable, ...]] = ()  # further keys for each of its steps

    @property
    def maas_version(self) -> str:
        return f"MAAS {'.'.join(map(str, self.client.version))}"

    def step(self, item: Item[E], change: Difference) -> Step:
        step = super().step(item, change)
        step.gives += self.gives
        return step
