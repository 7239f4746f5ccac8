"""What the kinds of both APIs share."""

from functools import cached_property

from saltinfra.core.collection import E, S
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Item, Kind
from saltinfra.core.plan import Events, Note, Obj, Path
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

    @cached_property
    def newcomers(self) -> list[Item[E]]:
        """The entries that this run adds to the account. One that it replaces is none."""
        held = set(map(self.name_of, self.live))
        return [item for item in self.items if not (item.live or item.spec.absent or item.name in held)]

    def caution(self, path: Path, comment: str) -> None:
        """A warning in the report, from any hook that runs while planning."""
        self.service.objections.append(Note("warnings", path, comment))

    def check_quota(self, item: Item[E], what: str, count: int, held: int, quota: int) -> None:
        """For a quota that AWS can raise, which only the write can tell. `held` shows that it has."""
        if count > max(quota, held):
            self.caution(
                item.path,
                f"makes {count:,} {what}, and AWS's default quota is {quota:,};"
                " AWS refuses this unless the account's quota has been raised",
            )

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
