"""What the kinds of both APIs share."""

from saltinfra.core.collection import E, S
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Item, Kind
from saltinfra.core.plan import Events, Obj
from saltinfra.core.words import some

FIREWALL_MANAGER_PREFIX = "FMManagedWebACL"


class WafKind(Kind[S, E]):
    is_renamable = False

    @property
    def words(self) -> str:
        return super().words.replace("web acl", "web ACL")

    def plan_item(self, item: Item[E]) -> Events:
        """What went between the list and the read is as absent as it can be."""
        if not (item.spec.absent and item.error and item.error.failure is Failure.STALE):
            yield from super().plan_item(item)

    def load_unless_gone(self, obj: Obj) -> Obj | None:
        try:
            return self.load(obj)
        except InfraError as error:
            if error.failure is not Failure.STALE:
                raise
            return None

    def export(self, objects: list[Obj] | None = None) -> Obj:
        return super().export(self.own(objects))

    def own(self, objects: list[Obj] | None) -> list[Obj]:
        """Of `objects` or of all, those that neither Shield nor Firewall Manager keeps."""
        return [obj for obj in (self.live if objects is None else objects) if not self.is_builtin(obj)]


def check_unused(users: list[str]) -> None:
    if users:
        raise InfraError(f"cannot be deleted while it is used by {some(users, 20)}")
