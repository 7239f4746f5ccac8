"""What all of Octavia's kinds share: fields, references, and writes that take turns on a load balancer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, TypeVar

from pydantic import Field

from saltinfra.core.collection import C
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import segment
from saltinfra.core.kind import Difference, Item, Kind
from saltinfra.core.plan import Events, Note, Obj, Step, dotted, in_order
from saltinfra.core.spec import FIXED, KEY, Entry
from saltinfra.core.values import SetOf
from saltinfra.octavia.all_or_nothing import all_or_nothing
from saltinfra.octavia.client import OctaviaClient
from saltinfra.octavia.drain_tag import drained_weight
from saltinfra.octavia.parents import with_parents
from saltinfra.octavia.providers import check_provider
from saltinfra.octavia.status import RIVALS_INTERVAL, status_of

if TYPE_CHECKING:
    from saltinfra.octavia.service import Octavia

OWN_TAG = "salt-"
TAGS_SINCE = 5

Text = Annotated[str, Field(max_length=255)]


class OctaviaEntry(Entry):
    aliases = {"tenant_id": "project_id"}

    admin_state_up: bool = True
    tags: SetOf[Text] = []
    """Tags on the server that start with `salt-` are kept."""
    project_id: Annotated[str | None, KEY, FIXED] = None
    """By default, the credentials' project. A child is always in its load balancer's."""


E = TypeVar("E", bound=OctaviaEntry)


class OctaviaKind(Kind["Octavia", E]):
    endpoint: ClassVar[str]
    envelope: ClassVar[str] = ""  # of a request's body, where it is not the noun
    parent_key: ClassVar[str] = ""  # in a POST and in a filter; none where the path names the parent
    refers_to: ClassVar[dict[str, str]] = {}  # fields that take a name or an id, and of what sort
    since: ClassVar[dict[str, int]] = {}  # fields, or `field: VALUE`, new in API 2.N; 0: not in Neutron
    blocks_parent: ClassVar[bool] = False  # Neutron-LBaaS does not delete it with its parent
    moved_by_others: ClassVar[tuple[str, ...]] = ()  # fields that a write to a neighbour changes
    owner: OctaviaKind[Any] | None = None  # the parent's collection

    # The tree.

    @property
    def client(self) -> OctaviaClient:
        return self.service.client

    def below(self, item: Item[E], kind: type[C]) -> C:
        children = super().below(item, kind)
        assert isinstance(children, OctaviaKind)
        children.owner = self
        return children

    @property
    def balancer(self) -> Item[Any]:
        """The load balancer that these children belong to."""
        assert self.parent and self.owner
        return self.owner.balancer if self.owner.parent else self.parent

    @property
    def provider(self) -> str | None:
        """None for a new load balancer that leaves it to the cloud."""
        balancer = self.balancer
        named = balancer.declared.provider or balancer.spec.provider
        provider: str | None = named or (balancer.live or {}).get("provider")
        return provider

    def may_replace(self, item: Item[Any]) -> bool:
        """Whether the item, or one above it, has `replace`."""
        return bool(item.spec.replace or (self.owner and self.parent and self.owner.may_replace(self.parent)))

    @classmethod
    def complete(cls, service: Octavia, name: str, arguments: Obj) -> tuple[str, Obj]:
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
            return self.service.cached(self.url, lambda: self.client.listing(self.url))
        query = {"project_id": self.balancer.obj["project_id"]}
        if not self.service.reads_widely:
            query[self.parent_key] = self.above["id"]

        def by_parent() -> dict[str | None, list[Obj]]:
            groups: dict[str | None, list[Obj]] = {}
            for obj in self.client.listing(self.url, **query):
                groups.setdefault(self.parent_id(obj), []).append(obj)
            return groups

        return self.service.cached((self.url, *query.values()), by_parent).get(self.above["id"], [])

    def fresh(self) -> list[Obj]:
        self.service.forget()
        return self.listing()

    def adopt(self, item: Item[E], unclaimed: Iterable[Obj]) -> Obj | None:
        """The key may be an id, as it is in the export of an object that has no name of its own."""
        return self._by_their_id.get(item.name)

    def stand_in(self, obj: Obj, **keys: Any) -> Item[E]:
        item = super().stand_in(obj, **keys)
        if self._name_counts[item.name] > 1:
            item.name, item.path = obj["id"], self.path_of(obj["id"])
        return item

    def is_old(self, item: Item[E]) -> bool:
        """Whether its object was there when the run began."""
        return item.live is not None and item.live["id"] in self._by_their_id

    def names_for(self, item: Item[E]) -> Iterable[str]:
        return (
            [self.name_of(item.live)]
            if item.live and item.name == item.live["id"] and self.name_of(item.live)
            else []
        )

    def name_of(self, obj: Obj) -> str:
        return obj["name"] or ""

    @cached_property
    def _by_their_id(self) -> dict[str, Obj]:
        return {obj["id"]: obj for obj in self.live}

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(map(self.name_of, self.live))

    # Fields. `observe` leaves references as ids, and `desired` as they were typed.

    def id_for(self, key: str, reference: str) -> str | None:
        """None while the object is still to be created."""
        return self.service.names.id_of(self.refers_to[key], reference)

    def name_for(self, key: str, id: str) -> str:
        return self.service.names.name_of(self.refers_to[key], id)

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        if key in self.refers_to and wanted is not None:
            return held is not None and held in (wanted, self.id_for(key, wanted))
        return super().same(key, held, wanted)

    def desired(self, item: Item[E]) -> Obj:
        values = super().desired(item)
        return values | ({"tags": list(dict.fromkeys(values["tags"]))} if "tags" in values else {})

    def compared(self, obj: Obj, wanted: Obj) -> tuple[Obj, Obj]:
        if "tags" in wanted:
            own = [tag for tag in obj.get("tags") or () if tag.startswith(OWN_TAG)]
            wanted = wanted | {"tags": list(dict.fromkeys(wanted["tags"] + own))}
        if wanted.get("name") == obj["id"]:
            wanted = {key: value for key, value in wanted.items() if key != "name"}
        return super().compared(obj, wanted)

    def difference(self, item: Item[E]) -> Difference | None:
        change = super().difference(item)
        if change and item.spec.absent and self.client.is_octavia:
            below = [dotted(child.path[len(item.path) :]) for child in self._descendants(item)]
            change.old = (change.old or {}) | ({"children": sorted(below)} if below else {})
        if status_of(item.live) != "ERROR" or item.spec.absent:
            return change
        # It holds the values of a write that the provider failed to carry out. Any write tries again.
        same_again = {"admin_state_up": item.obj["admin_state_up"]}
        change = change or Difference(item.path, self.noun, "update", values=same_again)
        change.old = (change.old or {}) | {"provisioning_status": "ERROR"}
        change.new = (change.new or {}) | {"provisioning_status": "ACTIVE"}
        return change

    def _descendants(self, item: Item[E]) -> Iterator[Item[Any]]:
        for kind in self.children:
            children = self.below(item, kind)
            assert isinstance(children, OctaviaKind)
            for child in map(children.stand_in, children.live):
                yield child
                yield from children._descendants(child)

    def check(self, item: Item[E], change: Difference) -> None:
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
                self.id_for(key, value)
                if change.action == "create" and self.may_replace(item):
                    self.service.names.require(self.refers_to[key], value)
        if self.parent:
            check_provider(self.provider, self.noun, change.values)
        for refusal in self.refusals(item, change.values) if change.values else ():
            raise InfraError(refusal)

    def refusals(self, item: Item[E], values: Obj) -> Iterator[str]:
        """Hook: why Octavia would refuse to write these values."""
        return iter(())

    def prerequisites(self, item: Item[E], change: Difference) -> list[Hashable]:
        """Hook: the keys that this write needs, besides those of the items that it `uses`."""
        return []

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        entry = super().exported(obj, with_name)
        entry.pop("project_id", None)
        if with_name:  # for the report of a deletion, which is not worth more requests
            return entry
        if tags := sorted(tag for tag in entry.pop("tags", ()) if not tag.startswith(OWN_TAG)):
            entry["tags"] = tags
        return entry | {key: self.name_for(key, entry[key]) for key in self.refers_to if key in entry}

    def body(self, item: Item[E], values: Obj) -> Obj:
        """Hook: the request's fields."""
        ids = {key: self.id_for(key, values[key]) for key in self.refers_to if values.get(key)}
        body = self.wire(values | ids)
        if "project_id" in body and not self.client.is_octavia:
            body["tenant_id"] = body.pop("project_id")
        return body

    def nested(self, item: Item[E]) -> Obj:
        """The new object with its children, as they go in their load balancer's POST."""
        change = self.difference(item)
        assert change
        body = self.body(item, change.values)
        if self.parent:
            body.pop("project_id", None)
        for kind in self.children:
            children = self.below(item, kind)
            assert isinstance(children, OctaviaKind)
            if bodies := [children.nested(child) for child in children.items if not child.spec.absent]:
                body[kind.place[-1]] = bodies[0] if kind.is_single else bodies
        return body

    # Writing.

    def write(self, item: Item[E], change: Difference) -> None:
        """Octavia has no conditional write, so the object is read again just before."""
        if item.live:
            held = self.client.find(self.url_of(item.live))
            if held is None or self._settings(held) != self._settings(item.live):
                raise InfraError(f"another client keeps changing the {self.words}", Failure.CONFLICT)
        super().write(item, change)

    def _settings(self, obj: Obj) -> Obj:
        return {
            key: sorted(map(repr, value)) if isinstance(value, list) else value
            for key, value in self.observe(obj).items()
            if key not in self.moved_by_others
        }

    def create(self, item: Item[E], values: Obj) -> Obj:
        parent = {self.parent_key: self.above["id"]} if self.parent_key else {}
        return self.client.post(self.url, {self.envelope or self.noun: parent | self.body(item, values)})

    def update(self, item: Item[E], values: Obj) -> None:
        self.client.put(self.url_of(item.obj), {self.envelope or self.noun: self.body(item, values)})

    def delete(self, item: Item[E]) -> None:
        self.client.delete(self.url_of(item.obj))

    def plan_item(self, item: Item[E]) -> Events:
        if not self.must_replace(item):
            yield from super().plan_item(item)
            return
        item.collections.clear()  # the children that were read ahead go with the old object
        yield from all_or_nothing(item.path, self.plan_replacement(item))

    def plan_replacement(self, item: Item[E]) -> Events:
        old = self.removal(item.obj)
        for each in old, *self._descendants(old):
            if drained_weight(each.obj) is not None:
                raise InfraError(
                    f"not replaced: the drained member `{each.name}` would come back in service;"
                    " restore it or delete it first"
                )
        yield from super().plan_item(item)

    def steps(self, item: Item[E]) -> Events:
        own = list(super().steps(item))
        if own and item.spec.absent and not self.client.is_octavia:
            own = list(in_order([*self._teardown(item), *own]))
        yield from own

    def _teardown(self, item: Item[E]) -> Events:
        for kind in reversed(self.children):
            children = self.below(item, kind)
            assert isinstance(children, OctaviaKind)
            for obj in children.live if children.blocks_parent else ():
                yield from children.steps(children.removal(obj))

    def step(self, item: Item[E], change: Difference) -> Step:
        step = super().step(item, change)
        lane = (self.balancer if self.parent else item).path
        return replace(step, lane=lane, needs=step.needs + self.prerequisites(item, change))

    def replan(self, item: Item[E]) -> Events:
        yield from self.await_turn()
        yield from super().replan(item)

    def await_turn(self) -> Events:
        yield from self.service.statuses.active(self.balancer.obj, RIVALS_INTERVAL)

    def settle(self, item: Item[E], change: Difference) -> Events:
        yield from self.service.statuses.active(self.balancer.obj)
        objects = self.fresh()
        self.confirm(item, change, {obj["id"]: obj for obj in objects})
        if change.action == "create":
            yield from self.yield_to_twin(item, objects)

    def confirm(self, item: Item[E], change: Difference, by_id: dict[str, Obj]) -> None:
        """A child's write can fail while its load balancer returns to ACTIVE."""
        found = by_id.get(item.live["id"]) if item.live else None
        what = f"the {self.words} {f'`{item.name}` ' if item.name else ''}"
        if found and status_of(found) == "ERROR":
            raise InfraError(
                f"{what}(id {found['id']}) is in ERROR: the provider failed to {change.action} it"
            )
        if found and change.action == "delete":
            raise InfraError(f"{what}(id {found['id']}) is still there after its deletion")
        if change.action != "delete":
            if found is None:
                raise InfraError(f"{what}was deleted meanwhile")
            item.live = found

    def yield_to_twin(self, item: Item[E], objects: list[Obj]) -> Events:
        """Where another run created the same object first, remove ours. The server lists the oldest first."""
        oldest = next((obj for obj in objects if self.identity(obj) == self.identity_of(item)), item.obj)
        if oldest["id"] != item.obj["id"]:
            ours, item.live = self.removal(item.obj), oldest
            ours.path = self.path_of(ours.obj["id"])
            yield Note("warnings", item.path, "another run created it first, so this run removed its own")
            yield from self.steps(ours)
