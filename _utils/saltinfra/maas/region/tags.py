from collections.abc import Iterator

from saltinfra.core.messages import some
from saltinfra.core.plan import Note, Obj
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.sources import GROUP_TAG_PREFIX
from saltinfra.core.spec import Entry
from saltinfra.maas.maas_kind import MOST_NAMED, MaasKind
from saltinfra.maas.machines.status import REBUILDING_TAG_PREFIX, REINSTALLING_TAG
from saltinfra.maas.region.node_groups import check_not_assigned

# MAAS puts the first two on machines by itself. Deleting the third would lift every hold.
NEVER_PRUNED = ("virtual", "pod-console-logging", "salt-hold", REINSTALLING_TAG)


def is_never_pruned(name: str) -> bool:
    return name in NEVER_PRUNED or name.startswith((REBUILDING_TAG_PREFIX, GROUP_TAG_PREFIX))


class Tag(Entry):
    comment: str = ""
    definition: str = ""
    """An XPath over a machine's hardware. MAAS then tags the machines that match, and no others."""
    kernel_opts: str = ""
    """Kernel options for the machines that have the tag."""


class Tags(MaasKind[Tag]):
    """Tags for machines."""

    noun = "tag"
    example = "web: {comment: Serves the site}"
    spec = Tag
    place = ("region", "tags")
    endpoint = "tags/"
    id_field = "name"

    def is_builtin(self, obj: Obj) -> bool:
        return is_never_pruned(obj["name"])

    def check(self, item: Item[Tag], change: Difference) -> None:
        if change.action == "delete":
            check_not_assigned(self, item, "tags")

    def notes(self, item: Item[Tag], change: Difference) -> Iterator[Note]:
        is_gone = change.action == "delete"
        if not (item.live and (is_gone or change.values.get("definition"))):
            return
        nodes = self.service.read(self.url_of(item.live), op="nodes")
        if names := sorted(node["hostname"] for node in nodes):
            which = "" if is_gone else " those that do not match the new definition, among"
            yield item.warning(f"MAAS takes the tag from{which} {some(names, MOST_NAMED)}")
