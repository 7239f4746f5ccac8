from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Obj
from saltinfra.core.spec import Entry
from saltinfra.maas.region.kind import RegionKind
from saltinfra.maas.region.members import check_unnamed


class Zone(Entry):
    description: str = ""


class Zones(RegionKind[Zone]):
    noun = "zone"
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
            check_unnamed(self, item, "zone")
