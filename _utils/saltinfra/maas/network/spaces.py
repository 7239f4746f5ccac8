from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Item
from saltinfra.core.spec import Entry
from saltinfra.maas.maas_kind import WORD, MaasKind, Spelling

NO_SPACE = "undefined"


class Space(Entry):
    description: str = ""


class Spaces(MaasKind[Space]):
    """Spaces, which group VLANs that can reach each other."""

    noun = "space"
    example = "internal: {description: Inside}"
    spec = Space
    place = ("region", "spaces")
    confirms_deletion = True
    endpoint = "spaces/"
    spellings = {
        "name": Spelling(
            rf"(?!{NO_SPACE}$|space-\d+$){WORD.pattern}",
            f"{WORD.description}, but not `{NO_SPACE}` or `space-N`",
        )
    }

    def listing(self) -> list[Obj]:
        return [space for space in super().listing() if space["name"] != NO_SPACE]

    def desired(self, item: Item[Space]) -> Obj:
        """Before 3.3, MAAS does not return the description, so it cannot be compared."""
        values = super().desired(item)
        return {key: value for key, value in values.items() if item.live is None or key in item.live}
