from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.spec import Entry
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.region.node_groups import check_emptied


class Pool(Entry):
    description: str = ""


class Pools(MaasKind[Pool]):
    """Resource pools, which group machines."""

    noun = "pool"
    title = "resource pool"
    example = "web: {description: Web tier}"
    spec = Pool
    place = ("region", "pools")
    endpoint = "resourcepools/"

    def url_of(self, obj: Obj) -> str:
        return f"resourcepool/{obj['id']}/"

    def is_builtin(self, obj: Obj) -> bool:
        return bool(obj["id"] == 0)

    def check(self, item: Item[Pool], change: Difference) -> None:
        if change.action == "delete":
            if self.is_builtin(item.obj):
                raise InfraError("is the default pool, which MAAS does not delete")
            check_emptied(self, item, ("machine",))

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        is_stock = self.is_builtin(obj) and (obj["name"], obj["description"]) == ("default", "Default pool")
        return {} if is_stock else super().exported(obj, with_name)
