import re
from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj, Path
from saltinfra.core.planning.item import Difference, E, Item, LeftAlone
from saltinfra.core.spec import KEY, WRITE_ONLY, Entry
from saltinfra.maas.maas_kind import WORD, WORDS, MaasKind
from saltinfra.maas.network.old_formula import Warn, current_fabric
from saltinfra.maas.network.protocols import FabricLookup, subnets_of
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
    """Free text, such as `10g`. MAAS cannot clear one."""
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
    """Fabrics, each a set of connected VLANs."""

    noun = "fabric"
    example = "datacentre: {class_type: 10g}"
    spec = Fabric
    place = ("region", "fabrics")
    confirms_deletion = True
    endpoint = "fabrics/"
    children = (Vlans,)
    spellings = {"name": WORD, "class_type": WORDS}
    unclearable = ("class_type",)

    def identity_of(self, item: Item[Fabric]) -> str:
        return item.declared.name or item.name

    def names_for(self, item: Item[Fabric]) -> Iterable[str]:
        return [self.identity_of(item)]

    def is_builtin(self, obj: Obj) -> bool:
        """An export leaves out spare fabrics, so applying one must not report them as undeclared."""
        knows_subnets = bool(subnets_of(self.service).collection.declared)
        ignores_spare = knows_subnets and not self.collection.prunes
        return obj["id"] == DEFAULT_ID or (ignores_spare and self.is_spare(obj))

    def is_spare(self, obj: Obj) -> bool:
        """Whether it is an untouched `fabric-N`, which commissioning makes for an unconnected interface."""
        if obj["id"] == DEFAULT_ID or not DISCOVERED.fullmatch(obj["name"]) or obj["class_type"]:
            return False
        is_bare = [(v["vid"], v["mtu"], v["space"], v["relay_vlan"]) for v in obj["vlans"]] == [BARE_VLAN]
        return is_bare and self.may_vanish(obj["id"])

    def may_vanish(self, id: int) -> bool:
        """MAAS deletes a fabric that has no subnet when its last interface moves to another."""
        return id != DEFAULT_ID and not subnets_of(self.service).has_subnet_on(id)

    @computed_once
    def written(self) -> list[Hashable]:
        """The keys of the steps that create or update fabrics, VLANs and subnets."""
        subnets = subnets_of(self.service).collection
        keys: list[Hashable] = [subnets.path_of(name) for name in _present(subnets.entries)]
        for name, fabric in _present(self.collection.entries).items():
            path = self.collection.path_of(name)
            vlans = [(*path, "vlans", vid) for vid in _present(fabric.vlans)]
            keys += [path, *vlans, *(("dhcp", vlan) for vlan in vlans)]
        return keys

    def _has_vanished_harmlessly(self, item: Item[Fabric]) -> bool:
        """A `fabric-N` that MAAS has deleted is no error, unless the entry asks something of it."""
        spec = item.spec
        asks = spec.class_type or spec.existing or spec.vlans or item.path == self.service.must_be_new
        is_gone = item.live is None and DISCOVERED.fullmatch(self.identity_of(item))
        return bool(is_gone and not asks)

    def find(self, reference: object) -> Item[Fabric]:
        """Like `collection.find`, but a `fabric-N` must exist already, since only MAAS makes one."""
        item = self.collection.find(reference)
        if item.live is None and DISCOVERED.fullmatch(self.identity_of(item)):
            advice = "MAAS deletes one that is left empty, so name another"
            raise InfraError(f"there is no fabric `{reference}`; {advice}", Failure.MISSING)
        return item

    def vlans(self, fabric: Item[Fabric]) -> Vlans:
        return self.below(fabric, Vlans)

    def adopt(self, item: Item[Fabric], unclaimed: Iterable[Obj]) -> Obj | None:
        """A fabric that MAAS discovered is renamed if it holds this fabric's subnets, and no other's."""
        if item.declared.absent or item.declared.existing:
            return None
        own_names = {item.name, self.identity_of(item)}
        for fabric in unclaimed:
            claims = self._claims.get(fabric["name"])
            if claims and claims <= own_names and DISCOVERED.fullmatch(fabric["name"]):
                return fabric
        return None

    @computed_once
    def _claims(self) -> dict[str, set[str]]:
        """By the name of a live fabric: the fabrics that the pillar declares for its subnets."""
        collection = subnets_of(self.service).collection
        subnets = collection.paired if collection.declared else []
        placed = [item for item in subnets if item.declared.fabric and not item.declared.absent]
        wanted = {item.name: str(item.declared.fabric) for item in placed}
        claims = {name: {name} for name in [*wanted.values(), *self._named_elsewhere()]}
        for item in placed:
            if item.live:
                claims.setdefault(item.live["vlan"]["fabric"], set()).add(wanted[item.name])
        return claims

    def _named_elsewhere(self) -> Iterator[str]:
        """The fabrics that the pillar refers to, other than from subnets."""
        for fabric in self.collection.declared.values():
            relays = (vlan.relay_vlan for vlan in fabric.vlans.values() if vlan.relay_vlan)
            yield from (relay.rpartition(":")[0] for relay in relays)
        for machine in self.service.collection_of("machine").declared.values():
            yield from (interface.fabric for interface in machine.interfaces.values() if interface.fabric)

    def export(self, globs: list[str] | None = None) -> Obj:
        objects = self.collection.matching(globs)
        entries = self.entries_for([obj for obj in objects if globs or not self.is_spare(obj)])
        if names := [name for name in entries if DISCOVERED.fullmatch(name) and name != "fabric-0"]:
            self.service.warn(f"only MAAS makes names like {some(names)}: for another region, rename them")
        return entries

    def check(self, item: Item[Fabric], change: Difference) -> None:
        if self._has_vanished_harmlessly(item):
            raise LeftAlone
        super().check(item, change)
        if change.action != "delete":
            if DISCOVERED.fullmatch(change.values.get("name", "")):
                raise InfraError(
                    f"there is no `{change.values['name']}`, and MAAS keeps such names for itself;"
                    " choose another name"
                )
        elif item.obj["id"] == DEFAULT_ID:
            raise InfraError("MAAS does not delete its default fabric")
        elif staying := subnets_of(self.service).staying_on("fabric_id", item.obj["id"]):
            raise InfraError(f"still holds the subnets {some(staying)}; move or delete them first")


def _present(entries: dict[str, E] | None) -> dict[str, E]:
    return {name: entry for name, entry in (entries or {}).items() if not entry.absent}


if TYPE_CHECKING:
    _conforms: type[FabricLookup] = Fabrics  # has mypy check the protocol
