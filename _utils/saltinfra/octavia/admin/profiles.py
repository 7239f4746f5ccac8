"""A profile holds a provider's settings, which only an admin sees. A flavor or a zone offers it to users."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator

from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.messages import did_you_mean, some
from saltinfra.core.plan import Obj, Order
from saltinfra.core.planning.item import Difference, E, Item
from saltinfra.core.planning.kind import Kind
from saltinfra.core.spec import Entry
from saltinfra.octavia.admin.endpoint import Endpoint
from saltinfra.octavia.admin.users import Users
from saltinfra.octavia.names import unless_hidden
from saltinfra.octavia.providers import AMPHORA
from saltinfra.octavia.session import OctaviaSession

LONGEST_DATA = 4096
TOPOLOGIES = ("SINGLE", "ACTIVE_STANDBY")


def mapping(value: Any) -> Obj:
    """Also as JSON text, which is how the `openstack` command takes it."""
    try:
        value = json.loads(value if isinstance(value, str) else json.dumps(value))
    except (ValueError, TypeError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise ValueError("should be a mapping of plain values, or a JSON object")
    if len(json.dumps(value)) > LONGEST_DATA:
        raise ValueError(f"can have at most {LONGEST_DATA} characters as JSON")
    return value


Data = Annotated[Obj, BeforeValidator(mapping)]


class Profile(Entry):
    aliases = {"provider": "provider_name"}

    provider_name: str | None = None
    """The driver, such as `amphora`. It cannot change while the profile is in use."""


class FlavorProfile(Profile):
    flavor_data: Data | None = None
    """The provider's settings, replaced whole. They cannot change while a flavor uses the profile."""


class AvailabilityZoneProfile(Profile):
    availability_zone_data: Data | None = None
    """The provider's settings, replaced whole. They cannot change while a zone uses the profile."""


class Profiles(Kind[OctaviaSession, E]):
    endpoint: ClassVar[Endpoint]
    data_key: ClassVar[str]
    used_by: ClassVar[str]  # a noun
    is_exported_unasked = False

    def listing(self) -> list[Obj]:
        return self.endpoint.listing(self)

    def observe(self, obj: Obj) -> Obj:
        return super().observe(obj) | {self.data_key: json.loads(obj[self.data_key])}

    def check(self, item: Item[E], change: Difference) -> None:
        self.endpoint.check(self, change)
        if change.action == "delete":
            self._users(item).check_gone("delete it")
        elif set(change.values) != {"name"}:
            if item.live:
                self._users(item).check_gone(f"change what it holds; declare a new {self.label} instead")
            for refusal in self._refusals(item, change.values):
                raise InfraError(refusal)

    def order(self, item: Item[E], change: Difference) -> Iterator[Order]:
        if item.live and set(change.values) != {"name"}:
            yield self._users(item).once_gone()

    def create(self, item: Item[E], values: Obj) -> Obj:
        return self.endpoint.create(self, self._body(values))

    def update(self, item: Item[E], values: Obj) -> None:
        self.endpoint.update(self, item, self._body(values))

    def delete(self, item: Item[E]) -> None:
        self.endpoint.delete(self, item)

    def _body(self, values: Obj) -> Obj:
        return {key: json.dumps(value) if key == self.data_key else value for key, value in values.items()}

    def _users(self, item: Item[E]) -> Users:
        offers = self.service.kind_called(self.used_by)
        return Users(self, item, offers, offers.collection.live)

    def _refusals(self, item: Item[E], values: Obj) -> Iterator[str]:
        after = (self.observe(item.live) if item.live else {}) | values
        provider, data = after["provider_name"], after[self.data_key]
        with unless_hidden():
            if provider not in (known := self._names("providers")):
                yield f"the cloud has no provider `{provider}`{_hint(provider, known)}"
            known = self._names(f"providers/{segment(provider)}/{self.used_by}_capabilities")
            for key in data:
                if key not in known:
                    yield f"the provider `{provider}` has no `{key}` in `{self.data_key}`{_hint(key, known)}"
        if provider in AMPHORA and data.get("loadbalancer_topology", "SINGLE") not in TOPOLOGIES:
            yield f"`loadbalancer_topology` should be {' or '.join(TOPOLOGIES)}"

    def _names(self, path: str) -> list[str]:
        return [obj["name"] for obj in self.service.cached(path, lambda: self.service.client.listing(path))]


def _hint(word: str, known: list[str]) -> str:
    return did_you_mean(word, known) or f"; it has {some(known, 20)}"


class FlavorProfiles(Profiles[FlavorProfile]):
    """A provider's settings for a flavor. Only an admin can read or change them."""

    noun = "flavor_profile"
    example = "pair: {provider_name: amphora, flavor_data: {loadbalancer_topology: ACTIVE_STANDBY}}"
    spec = FlavorProfile
    place = ("flavor_profiles",)
    endpoint = Endpoint("flavorprofiles", "flavorprofile", since=6)
    data_key = "flavor_data"
    required = ("provider_name", data_key)
    used_by = "flavor"


class AvailabilityZoneProfiles(Profiles[AvailabilityZoneProfile]):
    """A provider's settings for an availability zone. Only an admin can read or change them."""

    noun = "availability_zone_profile"
    example = "east: {provider_name: amphora, availability_zone_data: {compute_zone: nova-east}}"
    spec = AvailabilityZoneProfile
    place = ("availability_zone_profiles",)
    endpoint = Endpoint("availabilityzoneprofiles", noun, since=14)
    data_key = "availability_zone_data"
    required = ("provider_name", data_key)
    used_by = "availability_zone"
