"""What MAAS's pending changes mean for a `members_from` or `addresses_from` source that reads it."""

from saltinfra.core.messages import UNKNOWN
from saltinfra.core.plan import Change
from saltinfra.core.sources import Host, Source, is_subnet_name

POOL = "address_pool"
# What can make a machine enter or leave a `maas` source, or change its name there.
MACHINE_ACTIONS = {"deploy", "release", "delete", "tag", "untag"}
MACHINE_FIELDS = {"name", "pool", "zone"}


def supplier(source: Source) -> str | None:
    """The pillar key that supplies the source's hosts. A site has only the default MAAS's address pool."""
    if source.maas:
        return source.profile or "maas"
    return POOL if source.address_pool and source.profile in (None, "maas") else None


class Outlook:
    """What will become of one source's hosts."""

    def __init__(self, source: Source, hosts_now: list[Host], pending: list[Change]) -> None:
        """`pending` are all the changes of the source's supplier."""
        self._source, self.hosts_now = source, hosts_now
        self.changes = [change for change in pending if _may_change_hosts(change, source)]

    @property
    def is_too_early(self) -> bool:
        """Whether its tag, pool, zone or named subnet is yet to be created. Until then it cannot be read."""
        return any(_creates_filter(change, self._source) for change in self.changes)

    @property
    def certain_hosts(self) -> list[Host]:
        """Those that stay. If they are too few, the fixed addresses that take the others' place count too."""
        staying = self._staying()
        if len(staying) >= self._source.min_count or not self._loses_hosts():
            return staying
        reserved = (
            Host(it.path[-1], (it.new or {})["address"]) for it in self.changes if it.action == "reserve"
        )
        return [*staying, *(host for host in reserved if host.address != UNKNOWN)]

    @property
    def is_short(self) -> bool:
        return len(self.certain_hosts) < self._source.min_count

    @property
    def may_grow(self) -> bool:
        return any(change.action not in ("release", "delete", "untag") for change in self.changes)

    @property
    def keeps_too_few(self) -> bool:
        return self._loses_hosts() and self.is_short and not self.may_grow

    def _loses_hosts(self) -> bool:
        """The pool's hosts never include one that the pillar releases, so there the changes have to tell."""
        if self._source.address_pool:
            return any(change.action == "release" for change in self.changes)
        return self._staying() != self.hosts_now

    def _staying(self) -> list[Host]:
        if self._source.address_pool:
            releases = (change for change in self.changes if change.action == "release")
            gone = {Host(change.path[-1], ip) for change in releases for ip in (change.old or {}).values()}
            return [host for host in self.hosts_now if host not in gone]
        names = {
            _hostname(it) for it in self.changes if it.kind == "machine" and _takes_out(it, self._source)
        }
        return [host for host in self.hosts_now if host.name.lower() not in names]


def _may_change_hosts(change: Change, source: Source) -> bool:
    if source.address_pool:
        return change.path[1] == source.address_pool
    if change.kind != "machine":
        return _creates_filter(change, source)
    fields = (change.new or {}).keys() if change.action == "update" else set()
    return bool(change.action in MACHINE_ACTIONS or fields & MACHINE_FIELDS)


def _creates_filter(change: Change, source: Source) -> bool:
    if source.maas and change.kind == "subnet":
        return is_subnet_name(source.maas.subnet) and (change.new or {}).get("name") == source.maas.subnet
    if not source.maas or change.kind not in ("tag", "pool", "zone"):
        return False
    is_new = change.action == "create" or "name" in (change.new or {})  # or it is renamed
    names = source.maas.tags if change.kind == "tag" else [getattr(source.maas, change.kind)]
    return is_new and change.path[-1] in names


def _takes_out(change: Change, source: Source) -> bool:
    assert source.maas
    old, new, tags = change.old or {}, change.new or {}, source.maas.tags
    moves = any(getattr(source.maas, key) not in (None, new[key]) for key in new.keys() & {"pool", "zone"})
    loses_tag = "tags" in new and any(tag in old.get("tags", ()) and tag not in new["tags"] for tag in tags)
    return change.action in ("release", "delete") or moves or loses_tag


def _hostname(change: Change) -> str:
    return str((change.old or {}).get("name") or change.path[-1]).partition(".")[0].lower()
