import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Annotated

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Obj, Path
from saltinfra.core.spec import KEY, WRITE_ONLY, Entry
from saltinfra.core.words import some
from saltinfra.maas.kind import MaasKind
from saltinfra.maas.network.older import Warn, current_fabric
from saltinfra.maas.network.vlans import Vlan, Vlans

DISCOVERED = re.compile(r"fabric-\d+")  # as MAAS names the fabrics that it finds


class Fabric(Entry):
    name: Annotated[str | None, KEY] = None
    """By default, the key."""
    description: Annotated[str, WRITE_ONLY] = ""
    class_type: str | None = None
    vlans: dict[str, Vlan] = {}
    """By VID."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Warn) -> Obj:
        return current_fabric(raw, warn)

    def problems(self) -> Iterator[tuple[Path, str]]:
        for vid in self.vlans:
            if not re.fullmatch("0|[1-9][0-9]{0,3}", vid) or int(vid) > 4094:
                yield ("vlans", vid), "the key should be a VID from 0 to 4094; the VLAN's name goes in `name`"


class Fabrics(MaasKind[Fabric]):
    noun = "fabric"
    spec = Fabric
    place = ("region", "fabrics")
    endpoint = "fabrics/"
    children = (Vlans,)

    def identity_of(self, item: Item[Fabric]) -> str:
        return item.declared.name or item.name

    def names_for(self, item: Item[Fabric]) -> Iterable[str]:
        return [self.identity_of(item)]

    def is_builtin(self, obj: Obj) -> bool:
        return bool(obj["id"] == 0)

    def vlans(self, fabric: Item[Fabric]) -> Vlans:
        return self.below(fabric, Vlans)

    def adopt(self, item: Item[Fabric], unclaimed: Iterable[Obj]) -> Obj | None:
        """A fabric that MAAS discovered is renamed if it holds this fabric's subnets, and no other's."""
        if item.declared.absent or item.declared.existing:
            return None
        own_names = {item.name, self.identity_of(item)}
        for fabric in unclaimed:
            claims = (
                self._claims.get(fabric["name"], set()) if DISCOVERED.fullmatch(fabric["name"]) else set()
            )
            if claims and claims <= own_names:
                return fabric
        return None

    @cached_property
    def _claims(self) -> dict[str, set[str]]:
        """By the name of a live fabric: the fabrics that the pillar declares for its subnets."""
        subnets = self.service.subnets.paired if self.service.declared.region.subnets else []
        placed = [item for item in subnets if item.declared.fabric and not item.declared.absent]
        wanted = {item.name: str(item.declared.fabric) for item in placed}
        claims = {name: {name} for name in [*wanted.values(), *self.service.fabrics_named_elsewhere()]}
        for item in placed:
            if item.live:
                claims.setdefault(item.live["vlan"]["fabric"], set()).add(wanted[item.name])
        return claims

    def export(self, objects: list[Obj] | None = None) -> Obj:
        entries = super().export(objects)
        if names := [name for name in entries if DISCOVERED.fullmatch(name) and name != "fabric-0"]:
            self.service.warn(f"only MAAS makes names like {some(names)}: for another region, rename them")
        return entries

    def check(self, item: Item[Fabric], change: Difference) -> None:
        if change.action != "delete":
            if DISCOVERED.fullmatch(change.values.get("name", "")):
                raise InfraError(
                    f"there is no `{change.values['name']}`, and MAAS keeps such names for itself"
                )
        elif self.is_builtin(item.obj):
            raise InfraError("MAAS does not delete its default fabric")
        elif staying := self.service.subnets.staying_on("fabric_id", item.obj["id"]):
            raise InfraError(f"still holds the subnets {some(staying)}; move or delete them first")
