"""Flavors and availability zones: each offers a profile to all projects, under a name."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj, Order
from saltinfra.core.planning.collection import Collection
from saltinfra.core.planning.item import Difference, E, Item
from saltinfra.core.planning.kind import Kind
from saltinfra.core.spec import FIXED, Entry, Wire, api_names
from saltinfra.octavia.admin.endpoint import Endpoint
from saltinfra.octavia.admin.users import Users
from saltinfra.octavia.names import is_id, unless_hidden
from saltinfra.octavia.session import OctaviaSession


class Offer(Entry):
    description: str = ""
    enabled: bool = True
    """False keeps new load balancers from using it. Those that have it go on working."""


class Flavor(Offer):
    aliases = {"flavor_profile_id": "flavor_profile"}

    flavor_profile: Annotated[str | None, FIXED, Wire("flavor_profile_id")] = None
    """By name or id."""


class AvailabilityZone(Offer):
    aliases = {"availability_zone_profile_id": "availability_zone_profile"}

    availability_zone_profile: Annotated[str | None, FIXED, Wire("availability_zone_profile_id")] = None
    """By name or id."""


class Offers(Kind[OctaviaSession, E]):
    profile_key: ClassVar[str]  # also the profile's noun
    endpoint: ClassVar[Endpoint]
    is_exported_unasked = False

    def listing(self) -> list[Obj]:
        return self.endpoint.listing(self)

    @property
    def _profiles(self) -> Collection[Any]:
        return self.service.kind_called(self.profile_key).collection

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        if key != self.profile_key or held == wanted:
            return super().same(key, held, wanted)
        return bool(held == (self._profiles.find(wanted).live or {}).get("id"))

    def check(self, item: Item[E], change: Difference) -> None:
        self.endpoint.check(self, change)
        if change.action == "delete":
            self._users(item).check_gone("delete it; `enabled: false` stops new use")
        elif change.action == "create":
            self._profiles.find(change.values[self.profile_key])
        elif any(obj["name"] == change.values.get("name") for obj in self.collection.live):
            raise InfraError(f"another {self.label} is called `{item.name}`; rename or delete that one first")

    def _users(self, item: Item[E]) -> Users:
        """An admin's list covers every project."""
        service, id = self.service, self.collection.id_of(item.obj)
        balancers = service.kind_called("loadbalancer")
        query = {balancers.shapes[self.noun].wire: id}
        found = service.cached((self.noun, id), lambda: service.client.listing("loadbalancers", **query))
        return Users(self, item, balancers, found)

    def order(self, item: Item[E], change: Difference) -> Iterator[Order]:
        if change.action == "delete":
            yield self._users(item).once_gone()
        new = item.successor or item  # the old one goes only once its successor's profile is there
        if (item.successor or change.action == "create") and (name := getattr(new.spec, self.profile_key)):
            yield Order(needs=[self._profiles.find(name).path])

    def create(self, item: Item[E], values: Obj) -> Obj:
        return self.endpoint.create(self, self._body(values))

    def update(self, item: Item[E], values: Obj) -> None:
        self.endpoint.update(self, item, self._body(values))

    def delete(self, item: Item[E]) -> None:
        self.endpoint.delete(self, item)

    def _body(self, values: Obj) -> Obj:
        if self.profile_key in values:
            values = values | {self.profile_key: self._profiles.find(values[self.profile_key]).obj["id"]}
        return api_names(self.spec, values)

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        entry = super().exported(obj, with_name)
        id = entry[self.profile_key]
        with unless_hidden():
            name = next((profile["name"] for profile in self._profiles.live if profile["id"] == id), "")
            if name and not is_id(name) and sum(it["name"] == name for it in self._profiles.live) == 1:
                entry[self.profile_key] = name
        return entry

    # For a load balancer that names one.

    def declared(self, reference: str) -> Item[E] | None:
        """None, and no request, if the pillar leaves these objects alone."""
        collection = self.collection
        return _in_this_run(collection, reference) if collection.declared or collection.prunes else None

    def provider_of(self, item: Item[E]) -> str | None:
        """Once the run is done. None if the profile is hidden from these credentials."""
        with unless_hidden():
            held = self.observe(item.live) if item.live else {}
            if reference := getattr(item.spec, self.profile_key) or held.get(self.profile_key):
                profile = _in_this_run(self._profiles, reference)
                provider: str | None = profile.spec.provider_name or (profile.live or {}).get("provider_name")
                return provider
        return None


def _in_this_run(collection: Collection[E], reference: str) -> Item[E]:
    """An entry that `only` leaves out is not written, so only the server's values count."""
    item = collection.find(reference)
    return item if item.selected else collection.stand_in(item.obj)


class Flavors(Offers[Flavor]):
    """The sizes of load balancer that the whole cloud offers. Only an admin can change them."""

    noun = "flavor"
    example = "redundant: {flavor_profile: pair, description: Two amphorae}"
    spec = Flavor
    place = ("flavors",)
    endpoint = Endpoint("flavors", noun, since=6)
    profile_key = "flavor_profile"
    required = (profile_key,)


class AvailabilityZones(Offers[AvailabilityZone]):
    """The places for a load balancer that the whole cloud offers. Only an admin can change them."""

    noun = "availability_zone"
    example = "east: {availability_zone_profile: east, description: East hall}"
    spec = AvailabilityZone
    place = ("availability_zones",)
    endpoint = Endpoint("availabilityzones", noun, since=14)
    id_field = "name"
    fixed = ("name",)
    profile_key = "availability_zone_profile"
    required = (profile_key,)
