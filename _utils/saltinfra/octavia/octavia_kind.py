"""What all of Octavia's kinds share: their fields, their references, and the request for one object."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj, Order, dotted
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.planning.kind import K, Kind
from saltinfra.core.spec import FIXED, KEY, Entry, api_names
from saltinfra.core.values import SetOf
from saltinfra.octavia.certificates.references import References
from saltinfra.octavia.client import OctaviaClient
from saltinfra.octavia.drain_tag import drained_weight
from saltinfra.octavia.parents import with_parents
from saltinfra.octavia.providers import AMPHORA, check_provider
from saltinfra.octavia.session import OctaviaSession
from saltinfra.octavia.status import status_of
from saltinfra.octavia.step_keys import QUOTAS
from saltinfra.octavia.tls import BY_NAME, CERTIFICATE_KEYS

OWN_TAG = "salt-"
TAGS_SINCE = 5

Text = Annotated[str, Field(max_length=255)]


class OctaviaEntry(Entry):
    aliases = {"tenant_id": "project_id"}

    admin_state_up: bool = True
    """False disables it without deleting it."""
    tags: SetOf[Text] = []
    """Tags on the server that start with `salt-` are kept."""
    project_id: Annotated[str | None, KEY, FIXED] = None
    """By default, the credentials' project. A child is always in its load balancer's."""


E = TypeVar("E", bound=OctaviaEntry)


def after_run(item: Item[Any], key: str) -> Any:
    """A plain field's value once the run is done. A certificate that is given by name is that name."""
    key = BY_NAME[key] if key in BY_NAME and item.spec.has(BY_NAME[key]) else key
    return getattr(item.spec, key) if item.spec.has(key) else (item.live or {}).get(key)


def repairing(item: Item[Any], values: Obj) -> Obj:
    """An object in ERROR holds the values of a write that the provider failed. Any write tries again."""
    return values | {"provisioning_status": "ACTIVE"} if status_of(item.live) == "ERROR" else values


class OctaviaKind(Kind[OctaviaSession, E]):
    endpoint: ClassVar[str]
    envelope: ClassVar[str] = ""  # of a request's body, where it is not the noun
    parent_key: ClassVar[str] = ""  # in a POST and in a filter; none where the path names the parent
    refers_to: ClassVar[dict[str, str]] = {}  # fields that take a name or an id, and of what sort
    since: ClassVar[dict[str, int]] = {}  # fields, or `field: VALUE`, new in API 2.N; 0: not in Neutron
    pool_key: ClassVar[str] = ""  # the one of those fields that names a pool of the same load balancer
    blocks_neutron_parent: ClassVar[bool] = False  # Neutron-LBaaS does not delete it with its parent
    moved_by_others: ClassVar[tuple[str, ...]] = ()  # fields that a write to a neighbour changes
    owner: OctaviaKind[Any] | None

    # The tree.

    @property
    def client(self) -> OctaviaClient:
        return self.service.client

    @property
    def certificates(self) -> References:
        return References(self.service)

    @property
    def blocks_parent(self) -> bool:
        return self.blocks_neutron_parent and not self.client.is_octavia

    @property
    def balancer(self) -> Item[Any]:
        """The load balancer that these children belong to."""
        assert self.parent and self.owner
        return self.owner.balancer if self.owner.parent else self.parent

    def of_balancer(self, kind: type[K]) -> K:
        """The listeners or the pools of the same load balancer."""
        assert self.owner
        return self.owner.of_balancer(kind) if self.owner.parent else self.owner.below(self.balancer, kind)

    @property
    def pools(self) -> Kind[Any, Any]:
        return self.of_balancer(self.service.lineage("pool")[-1])

    @property
    def provider(self) -> str | None:
        """None for a new load balancer that leaves it to the cloud."""
        balancer = self.balancer
        named = balancer.declared.provider or balancer.spec.provider
        provider: str | None = named or (balancer.live or {}).get("provider") or self.kept_provider(balancer)
        return provider

    def kept_provider(self, balancer: Item[Any]) -> str | None:
        """A replacement keeps its provider, since no API tells which one is the cloud's default."""
        old = balancer.predecessor
        is_kept = old and self.client.is_octavia and old.obj["provider"] not in AMPHORA
        return old.obj["provider"] if old and is_kept else None

    def may_replace(self, item: Item[Any]) -> bool:
        """Whether the item, or one above it, has `replace`."""
        return bool(item.spec.replace or (self.owner and self.parent and self.owner.may_replace(self.parent)))

    @classmethod
    def locate(cls, service: OctaviaSession, name: str, arguments: Obj) -> tuple[str, Obj]:
        return name, with_parents(service, cls.noun, name, arguments)

    # Reading.

    @property
    def url(self) -> str:
        return self.endpoint.format(parent=segment(self.above["id"])) if self.parent else self.endpoint

    def url_of(self, obj: Obj) -> str:
        return f"{self.url}/{segment(obj['id'])}"

    @classmethod
    def parent_id(cls, obj: Obj) -> str | None:
        """A reply lists the parent in place of the id that was sent."""
        listed = obj.get(cls.parent_key.replace("_id", "s")) or [{}]
        id: str | None = obj.get(cls.parent_key) or listed[0].get("id")
        return id

    def listing(self) -> list[Obj]:
        objects = self._listed()
        if self.client.is_octavia or not objects:
            return objects
        # Neutron-LBaaS shows a child's statuses only in the status tree.
        id = self.balancer.obj["id"]
        statuses = self.service.cached(("statuses", id), lambda: self.service.statuses.of_children(id))
        return [obj | statuses.get(obj["id"], {}) for obj in objects]

    def _listed(self) -> list[Obj]:
        """From one list for the whole project, where the run needs most of it."""
        if not self.parent_key:
            return self.listed_below(self.service, self.above["id"])
        narrowed = {} if self.service.reads_widely else {self.parent_key: self.above["id"]}
        groups = self.by_parent(self.service, self.balancer.obj["project_id"], **narrowed)
        return groups.get(self.above["id"], [])

    @classmethod
    def listed_below(cls, service: OctaviaSession, parent_id: str) -> list[Obj]:
        """For a kind whose path names the parent."""
        url = cls.endpoint.format(parent=segment(parent_id))
        return service.cached(url, lambda: service.client.listing(url))

    @classmethod
    def by_parent(cls, service: OctaviaSession, project: str, **query: str) -> dict[str | None, list[Obj]]:
        """For the other kinds: the project's objects, by their parent's id."""

        def read() -> dict[str | None, list[Obj]]:
            groups: dict[str | None, list[Obj]] = {}
            for obj in service.client.listing(cls.endpoint, project_id=project, **query):
                groups.setdefault(cls.parent_id(obj), []).append(obj)
            return groups

        return service.cached((cls.endpoint, project, *query.values()), read)

    def fresh(self) -> list[Obj]:
        self.service.forget()
        return self.listing()

    def reread(self, item: Item[E]) -> None:
        self.collection.reread(item)

    # Names. Octavia allows an object to have none, and two objects to have the same.

    def identity(self, obj: Obj) -> Hashable:
        return "" if self.is_single else obj["name"] or ""

    def name_of(self, obj: Obj) -> str:
        return str(obj["name"] if obj["name"] and self._name_counts[obj["name"]] < 2 else obj["id"])

    def adopt(self, item: Item[E], unclaimed: Iterable[Obj]) -> Obj | None:
        """The key may be an id, as it is in the export of an object that has no name of its own."""
        return self._by_id.get(item.name)

    def names_for(self, item: Item[E]) -> Iterable[str]:
        held = item.live or {}
        return [held["name"]] if item.name == held.get("id") and held.get("name") else []

    def is_old(self, item: Item[E]) -> bool:
        """Whether its object was there when the run began."""
        return item.live is not None and item.live["id"] in self._by_id

    @computed_once
    def _by_id(self) -> dict[str, Obj]:
        return {obj["id"]: obj for obj in self.collection.live}

    @computed_once
    def _name_counts(self) -> Counter[str]:
        return Counter(obj["name"] for obj in self.collection.live)

    # Fields. `observe` leaves references as ids, and `desired` as they were typed.

    def id_for(self, key: str, reference: str) -> str | None:
        """None while the object is still to be created."""
        if key == self.pool_key:
            return (self.pools.collection.find(reference).live or {}).get("id")
        return self.service.names.id_of(self.refers_to[key], reference)

    def name_for(self, key: str, id: str) -> str:
        if key != self.pool_key:
            return self.service.names.name_of(self.refers_to[key], id)
        pool = self.held_pool({f"{key}_id": id})
        return id if pool is None else pool.name if pool.live else f"{pool.name} (replaced)"

    def held_pool(self, obj: Obj) -> Item[Any] | None:
        """The pool that a listener or an L7 policy uses now."""
        id = obj.get(f"{self.pool_key}_id")
        try:
            return self.pools.collection.with_id(id) if id else None
        except KeyError:  # created between the two lists
            return None

    def observe(self, obj: Obj) -> Obj:
        return super().observe(obj) | ({"provisioning_status": "ERROR"} if status_of(obj) == "ERROR" else {})

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        if key in CERTIFICATE_KEYS and wanted:
            return self.certificates.same(key, held, wanted)
        if key in self.refers_to and wanted is not None:
            return held is not None and held in (wanted, self.id_for(key, wanted))
        return super().same(key, held, wanted)

    def desired(self, item: Item[E]) -> Obj:
        values, held = super().desired(item), item.live or {}
        if "tags" in values:
            own = [tag for tag in held.get("tags") or () if tag.startswith(OWN_TAG)]
            values["tags"] = list(dict.fromkeys(values["tags"] + own))
        if held and values.get("name") == held["id"]:
            del values["name"]
        return repairing(item, values)

    def describe(self, item: Item[E], change: Difference) -> tuple[Obj, Obj]:
        old, new = self.certificates.with_versions(change)
        if change.action == "update" and old.get(self.pool_key):
            old[self.pool_key] = self.name_for(self.pool_key, old[self.pool_key])
        if change.action == "delete" and self.client.is_octavia:
            below = [dotted(child.path[len(item.path) :]) for child in self._descendants(item)]
            old |= {"children": sorted(below)} if below else {}
        return old, new

    def bound(self, item: Item[E], change: Difference) -> tuple[Obj, Obj]:
        return self.certificates.with_versions(change)

    def order(self, item: Item[E], change: Difference) -> Iterator[Order]:
        yield Order(lane=(self.balancer if self.parent else item).path, after=[QUOTAS])
        yield Order(needs=self.certificates.needed(item, change))

    def _descendants(self, item: Item[E]) -> Iterator[Item[Any]]:
        for kind in self.children:
            children = self.below(item, kind)
            assert isinstance(children, OctaviaKind)
            for child in map(children.collection.stand_in, children.collection.live):
                yield child
                yield from children._descendants(child)

    def check(self, item: Item[E], change: Difference) -> None:
        for each in [item, *self._descendants(item)] if item.is_replaced else ():
            if drained_weight(each.obj) is not None:
                raise InfraError(
                    f"not replaced: the drained member `{each.name}` would come back in service;"
                    " restore it or delete it first"
                )
        if len(change.values.get("name", "")) > 255:
            raise InfraError("a name can have at most 255 characters")
        since = {"tags": TAGS_SINCE} | self.since
        for key, value in change.values.items():
            for feature in since.keys() & {key, f"{key}: {value}"}:
                if not self.client.has_version(since[feature]):
                    server = (
                        f"has 2.{self.client.minor_version}" if self.client.is_octavia else "is Neutron-LBaaS"
                    )
                    raise InfraError(
                        f"`{feature}` needs Octavia's API 2.{since[feature]}, and the server {server}"
                    )
            if key in self.refers_to and value is not None:
                id = self.id_for(key, value)
                if id and change.action == "create" and self.may_replace(item):
                    self.service.names.require(self.refers_to[key], id)
        if self.parent:
            check_provider(self.provider, self.noun, change.values)
        for refusal in self.refusals(item, change.values) if change.values else ():
            raise InfraError(refusal)

    def refusals(self, item: Item[E], values: Obj) -> Iterator[str]:
        """Why Octavia would refuse to write these values."""
        return iter(())

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        entry = super().exported(obj, with_name)
        for key in "project_id", "provisioning_status", *CERTIFICATE_KEYS:
            entry.pop(key, None)
        if with_name:  # for the report of a deletion, which is not worth more requests
            return entry
        if tags := sorted(tag for tag in entry.pop("tags", ()) if not tag.startswith(OWN_TAG)):
            entry["tags"] = tags
        return entry | {key: self.name_for(key, entry[key]) for key in self.refers_to if key in entry}

    # Requests.

    def body(self, item: Item[E], values: Obj) -> Obj:
        """The request's fields."""
        ids = {key: self.id_for(key, values[key]) for key in self.refers_to if values.get(key)}
        body = api_names(self.spec, values | ids | self.certificates.refs(values))
        if body.pop("provisioning_status", None) and not body:
            body["admin_state_up"] = item.obj["admin_state_up"]
        if "project_id" in body and not self.client.is_octavia:
            body["tenant_id"] = body.pop("project_id")
        return body

    def create(self, item: Item[E], values: Obj) -> Obj:
        parent = {self.parent_key: self.above["id"]} if self.parent_key else {}
        return self.client.post(self.url, {self.envelope or self.noun: parent | self.body(item, values)})

    def update(self, item: Item[E], values: Obj) -> None:
        self.client.put(self.url_of(item.obj), {self.envelope or self.noun: self.body(item, values)})

    def delete(self, item: Item[E]) -> None:
        self.client.delete(self.url_of(item.obj))
