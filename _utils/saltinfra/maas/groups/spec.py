"""The schema of a machine group's entry in the pillar."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from saltinfra.core.plan import Path
from saltinfra.core.settings import MaxRemove
from saltinfra.core.sources import GROUP_TAG_PREFIX
from saltinfra.core.spec import Entry, Spec
from saltinfra.core.values import WordSet
from saltinfra.maas.machines.spec import Lowered, Machine, unique_values
from saltinfra.maas.storage.sizes import REST, size

ONE_MACHINE_ONLY = "belongs to one machine, so the members of a group cannot share it"


def _amount(value: Any) -> str:
    text = str(value).strip()
    if text.lower() == REST or text.endswith("%"):
        raise ValueError("should be an amount, such as 16GiB")
    return size(text)


class Constraints(Spec):
    """What a machine must have to be taken. A member stays even if it no longer fits."""

    min_cpus: Annotated[int, Field(ge=0)] | None = None
    """Threads, as MAAS counts them."""
    min_memory: Annotated[str, BeforeValidator(_amount)] | None = None
    """With a unit, such as `16GiB`. MAAS may report a little less than is fitted."""
    tags: WordSet[str] = []
    """It has all of these."""
    not_tags: WordSet[str] = []
    """It has none of these."""
    zone: str | None = None
    pool: str | None = None
    """Its resource pool."""
    architecture: Lowered | None = None
    """Such as `amd64` or `arm64/generic`."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        """An undefined Jinja variable leaves a key empty, and deploying overwrites a machine's disks."""
        for key in ("zone", "pool", "architecture"):
            if self.has(key) and not getattr(self, key):
                yield (key,), "has no value, so any machine could be taken; give it one, or leave it out"


class MachineGroup(Entry):
    """Members keep their hostnames, and carry the tag `salt-group-NAME`."""

    count: Annotated[int, Field(ge=0)]
    """How many members it has. A lower count is drift until `force` is true."""
    match: Constraints = Constraints.model_construct()
    spread: Literal["zone", "pool"] | None = None
    """Keep the members even over zones or pools, as far as the candidates allow."""
    template: str | None = None
    """One of `machine_templates`, which every member is given."""
    machine: Machine = Machine.model_construct()
    """Keys for every member, merged over the template."""
    force: bool = False
    """Release the members above `count`, and take them out of the group."""
    max_remove: MaxRemove | None = None
    """The most members that may leave in one run. Default: the root's `max_remove`, or else half, or 2."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.absent:
            yield ("absent",), "does not apply to a group; `count: 0` with `force: true` empties it"
        for key in filter(vars(self).get, ("id", "prune", "replace", "existing")):
            yield (key,), "does not apply to a group"
        machine = self.machine
        for key in filter(vars(machine).get, ("id", "absent", "replace", "pxe_interface_mac")):
            yield ("machine", key), ONE_MACHINE_ONLY
        if machine.power.get("power_address"):
            yield ("machine", "power_parameters", "power_address"), ONE_MACHINE_ONLY
        for value in unique_values(machine):
            if value not in machine.pxe_interface_mac:
                yield ("machine", "interfaces"), f"{value} {ONE_MACHINE_ONLY}"
        if any(tag.startswith(GROUP_TAG_PREFIX) for tag in machine.tags):
            yield ("machine", "tags"), f"must not have a `{GROUP_TAG_PREFIX}` tag; the group sets its own"
        if self.spread and machine.has(self.spread):
            yield ("machine", self.spread), f"puts every member in one {self.spread}, which undoes `spread`"

    def mentions(self, key: str, name: str) -> bool:
        """Whether it names this zone or tag, for its members or to choose them. `key` is as in a machine."""
        values = [getattr(it, key) for it in (self.machine, self.match) if it.has(key)]
        values += [self.match.not_tags] * (key == "tags")
        return any(name in (value if isinstance(value, list) else [value]) for value in values)
