from saltinfra.core.plan import Obj
from saltinfra.core.spec import Entry
from saltinfra.maas.network.kind import WORD, NetworkKind, Spelling

NO_SPACE = "undefined"


class Space(Entry):
    description: str = ""


class Spaces(NetworkKind[Space]):
    """Spaces, which group VLANs that can reach each other."""

    noun = "space"
    example = "internal: {description: Inside}"
    spec = Space
    place = ("region", "spaces")
    endpoint = "spaces/"
    spellings = {
        "name": Spelling(
            rf"(?!{NO_SPACE}$|space-\d+$){WORD.pattern}", f"{WORD.words}, but not `{NO_SPACE}` or `space-N`"
        )
    }

    def listing(self) -> list[Obj]:
        return [space for space in super().listing() if space["name"] != NO_SPACE]

    def compared(self, obj: Obj, wanted: Obj) -> tuple[Obj, Obj]:
        # Before 3.3, MAAS does not return the description.
        return super().compared(obj, {key: value for key, value in wanted.items() if key in obj})
