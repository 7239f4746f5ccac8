from saltinfra.core.plan import Obj
from saltinfra.core.spec import Entry
from saltinfra.maas.kind import MaasKind

NO_SPACE = "undefined"


class Space(Entry):
    description: str = ""


class Spaces(MaasKind[Space]):
    noun = "space"
    spec = Space
    place = ("region", "spaces")
    endpoint = "spaces/"

    def listing(self) -> list[Obj]:
        return [space for space in super().listing() if space["name"] != NO_SPACE]

    def compared(self, obj: Obj, wanted: Obj) -> tuple[Obj, Obj]:
        # Before 3.3, MAAS does not return the description.
        return super().compared(obj, {key: value for key, value in wanted.items() if key in obj})
