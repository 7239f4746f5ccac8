import re
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import Annotated

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Obj, Path
from saltinfra.core.spec import KEY, WRITE_ONLY, Entry
from saltinfra.core.words import some
from saltinfra.maas.network.kind import WORD, WORDS, NetworkKind
from saltinfra.maas.network.older import Warn, current_fabric
from saltinfra.maas.network.spaces import NO_SPACE
from saltinfra.maas.network.vlans import Vlan, Vlans

DISCOVERED = re.compile(r"fabric-\d+")  # as MAAS names the fabrics that it finds
DEFAULT_ID = 0
BARE_VLAN = (0, 1500, NO_SPACE, None)  # its VID, MTU, space and relay


class Fabric(Entry):
    name: Annotated[str | None, KEY] = None
    """By default, the key."""
    description: Annotated[str, WRITE_ONLY] = ""
    class_type: str | None = None
    """MAAS cannot clear one."""
    vlans: dict[str, Vlan] = {}
    """By VID."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Warn) -> Obj:
        return current_fabric(raw, warn)

    def problems(self) -> Iterator[tuple[Path, str]]:
        for vid in self.vlans:
            if not re.fullmatch("0|[1-9][0-9]{0,3}", vid) or int(vid) > 4094:
                yield ("vlans", vid), "the key should be a VID from 0 to 4094; the VLAN's name goes in `name`"


class Fabrics(NetworkKind[Fabric]):
    """Fabrics, each a set of connected VLANs."""

    noun = "fabric"
    example = "datacentre: {class_type: 10g}"
    spec = Fabric
    place = ("region", "fabrics")
    endpoint = "fabrics/"
    children = (Vlans,)
    spellings = {"name": WORD, "class_type": WORDS}
    unclearable = ("class_type",)

    def identity_of(self, item: Item[Fabric]) -> str:
        return item.declared.name or item.name

    def names_for(self, item: Item[Fabric]) -> Iterable[str]:
        return [self.identity_of(item)]

    def is_builtin(self, obj: Obj) -> bool:
        """An export leaves out the spare fabrics, so beside its subnets they do not count as undeclared."""
        knows_subnets = bool(self.service.declared.region.subnets)
        return obj["id"] == DEFAULT_ID or (knows_subnets and not self.prunes and self.is_spare(obj))

    def is_spare(self, obj: Obj) -> bool:
        """Whether it is as commissioning makes one for an interface that it cannot place."""
        if obj["id"] == DEFAULT_ID or not DISCOVERED.fullmatch(obj["name"]) or obj["class_type"]:
            return False
        is_bare = [(v["vid"], v["mtu"], v["space"], v["relay_vlan"]) for v in obj["vlans"]] == [BARE_VLAN]
        return is_bare and self.may_vanish(obj["id"])

    def may_vanish(self, id: int) -> bool:
        """MAAS deletes a fabric that has no subnet when its last interface moves to another."""
        return id != DEFAULT_ID and id not in self.service.subnets.fabrics_held

    @cached_property
    def written(self) -> list[Hashable]:
        """The keys of the steps that create or update fabrics, VLANs and subnets."""
        region = self.service.tree.region
        keys: list[Hashable] = [
            self.service.subnets.path_of(n) for n, s in region.subnets.items() if not s.absent
        ]
        for name, fabric in region.fabrics.items():
            vlans = [
                (*self.path_of(name), "vlans", vid) for vid, vlan in fabric.vlans.items() if not vlan.absent
            ]
            keys += [] if fabric.absent else [self.path_of(name), *vlans, *(("dhcp", path) for path in vlans)]
        return keys

    def difference(self, item: Item[Fabric]) -> Difference | None:
        """A `fabric-N` that MAAS has deleted is not missed, unless the entry asks something of it."""
        spec = item.spec
        asks = spec.class_type or spec.existing or spec.vlans or item.path == self.service.must_be_new
        is_gone = item.live is None and DISCOVERED.fullmatch(self.identity_of(item))
        return None if is_gone and not asks else super().difference(item)

    def find(self, reference: object) -> Item[Fabric]:
        item = super().find(reference)
        if item.live is None and DISCOVERED.fullmatch(self.identity_of(item)):
            message = (
                f"there is no fabric `{reference}`; MAAS deletes one that is left empty, so name another"
            )
            raise InfraError(message, Failure.MISSING)
        return item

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
        entries = super().export(
            [obj for obj in self.live if not self.is_spare(obj)] if objects is None else objects
        )
        if names := [name for name in entries if DISCOVERED.fullmatch(name) and name != "fabric-0"]:
            self.service.warn(f"only MAAS makes names like {some(names)}: for another region, rename them")
        return entries

    def check(self, item: Item[Fabric], change: Difference) -> None:
        super().check(item, change)
        if change.action != "delete":
            if DISCOVERED.fullmatch(change.values.get("name", "")):
                raise InfraError(
                    f"there is no `{change.values['name']}`, and MAAS keeps such names for itself;"
                    " choose another name"
                )
        elif item.obj["id"] == DEFAULT_ID:
            raise InfraError("MAAS does not delete its default fabric")
        elif staying := self.service.subnets.staying_on("fabric_id", item.obj["id"]):
            raise InfraError(f"still holds the subnets {some(staying)}; move or delete them first")
