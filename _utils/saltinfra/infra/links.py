"""What MAAS's pending changes mean for a `members_from` or `addresses_from` source that reads it."""

from saltinfra.core.plan import Change
from saltinfra.core.sources import Host, Source

POOL = "address_pool"
# What can make a machine enter or leave a `maas` source, or change its name there.
MACHINE_ACTIONS = {"deploy", "release", "delete", "tag", "untag"}
MACHINE_FIELDS = {"name", "pool", "zone"}


def supplier(source: Source) -> str | None:
    """The pillar key that supplies the source's hosts. A site has only the default MAAS's address pool."""
    if source.maas:
        return source.profile or "maas"
    return POOL if source.address_pool and source.profile in (None, "maas") else None


def changes_hosts(change: Change, source: Source) -> bool:
    """Whether this change of the source's supplier may change its hosts."""
    if source.address_pool:
        return change.path[1] == source.address_pool
    if creates_filter(change, source):
        return True
    fields = (change.new or {}).keys() if change.action == "update" else set()
    return change.kind == "machine" and bool(change.action in MACHINE_ACTIONS or fields & MACHINE_FIELDS)


def creates_filter(change: Change, source: Source) -> bool:
    """Whether it creates the source's tag, pool or zone. Until then MAAS refuses to list such machines."""
    if not source.maas or change.kind not in ("tag", "pool", "zone"):
        return False
    is_new = change.action == "create" or "name" in (change.new or {})  # or it is renamed
    return is_new and change.path[-1] == getattr(source.maas, change.kind)


def staying(hosts: list[Host], source: Source, changes: list[Change]) -> list[Host]:
    """The hosts that the source still has after those changes. What it gains is known only after the run."""
    if source.address_pool:
        releases = (change for change in changes if change.action == "release")
        gone = {Host(change.path[-1], ip) for change in releases for ip in (change.old or {}).values()}
        return [host for host in hosts if host not in gone]
    names = {_hostname(it) for it in changes if it.kind == "machine" and _takes_out(it, source)}
    return [host for host in hosts if host.name.lower() not in names]


def _takes_out(change: Change, source: Source) -> bool:
    assert source.maas
    old, new, tag = change.old or {}, change.new or {}, source.maas.tag
    moves = any(getattr(source.maas, key) not in (None, new[key]) for key in new.keys() & {"pool", "zone"})
    loses_tag = "tags" in new and tag in old.get("tags", ()) and tag not in new["tags"]
    return change.action in ("release", "delete") or moves or loses_tag


def _hostname(change: Change) -> str:
    return str((change.old or {}).get("name") or change.path[-1]).partition(".")[0].lower()
