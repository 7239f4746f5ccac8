from collections.abc import Iterator

from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.messages import some
from saltinfra.core.plan import Note, Obj
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.spec import Entry
from saltinfra.maas.maas_kind import MOST_NAMED, MaasKind
from saltinfra.maas.region.node_groups import check_not_assigned, staying


class Zone(Entry):
    description: str = ""


class Zones(MaasKind[Zone]):
    """Availability zones, which group machines and devices."""

    noun = "zone"
    example = "row-a: {description: First row}"
    spec = Zone
    place = ("region", "zones")
    endpoint = "zones/"

    def url_of(self, obj: Obj) -> str:
        return f"{self.endpoint}{segment(obj['name'])}/"

    def is_builtin(self, obj: Obj) -> bool:
        return bool(obj["name"] == "default")

    def check(self, item: Item[Zone], change: Difference) -> None:
        if change.action == "delete":
            if self.is_builtin(item.obj):
                raise InfraError("is the default zone, which MAAS does not delete")
            check_not_assigned(self, item, "zone")

    def notes(self, item: Item[Zone], change: Difference) -> Iterator[Note]:
        for noun in ("machine", "device") if change.action == "delete" else ():
            if names := staying(self, item, noun):
                yield item.warning(f"MAAS moves its {noun}s to the default zone: {some(names, MOST_NAMED)}")
