from collections.abc import Hashable, Iterable, Iterator
from typing import Annotated

from netaddr import IPAddress, IPNetwork
from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj, Order
from saltinfra.core.planning.item import Difference, Item, released
from saltinfra.core.spec import KEY, Entry
from saltinfra.core.values import Address
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.network.subnets import Subnets
from saltinfra.maas.region.subnet_references import cidr_if_known, cidr_of
from saltinfra.maas.step_keys import FIXED_ADDRESSES

ENDS = ("source", "destination")


class StaticRoute(Entry):
    """The key is a label."""

    source: Annotated[str | None, KEY] = None
    """The subnet whose machines get the route."""
    destination: Annotated[str | None, KEY] = None
    """A subnet that MAAS knows."""
    gateway_ip: Annotated[Address | None, KEY] = None
    """If exactly one undeclared route joins the same subnets, that route gets this gateway."""
    metric: Annotated[int, Field(ge=0)] = 0

    def summary(self) -> str | None:
        return self.gateway_ip and f"{self.source} to {self.destination} via {self.gateway_ip}"


class StaticRoutes(MaasKind[StaticRoute]):
    """Static routes between subnets. MAAS gives a route no name, so one that exists is called `SOURCE to
    DESTINATION via GATEWAY`.
    """

    noun = "static_route"
    example = (
        "10.20.0.0/24 to 10.30.0.0/24 via 10.20.0.1:"
        " {source: 10.20.0.0/24, destination: 10.30.0.0/24, gateway_ip: 10.20.0.1, metric: 10}"
    )
    spec = StaticRoute
    place = ("region", "static_routes")
    endpoint = "static-routes/"
    required = (*ENDS, "gateway_ip")
    key_is_name = False

    def name_of(self, obj: Obj) -> str:
        return "{} to {} via {}".format(*self.identity(obj))

    def identity(self, obj: Obj) -> tuple[str, ...]:
        return obj["source"]["cidr"], obj["destination"]["cidr"], obj["gateway_ip"]

    def identity_of(self, item: Item[StaticRoute]) -> tuple[str | None, ...]:
        ends = (cidr_if_known(self.service, getattr(item.declared, end)) for end in ENDS)
        return *ends, item.declared.gateway_ip

    def adopt(self, item: Item[StaticRoute], unclaimed: Iterable[Obj]) -> Obj | None:
        """If exactly one undeclared route joins the same subnets, its gateway is changed."""
        spec = item.declared
        if not (spec.source and spec.destination):
            return next((obj for obj in unclaimed if item.name in (self.name_of(obj), str(obj["id"]))), None)
        if spec.absent and spec.gateway_ip:
            return None
        if not spec.absent:
            self.desired(item)  # a mistyped subnet fails here, so that its route is not pruned
        same_ends = self._by_ends[self.identity_of(item)[:2]]
        found = [obj for obj in same_ends if not self.collection.is_claimed(obj)]
        if len(found) > 1 and not spec.gateway_ip:
            raise self.collection.ambiguous(item.name, map(self.collection.id_of, found))
        return found[0] if len(found) == 1 else None

    def observe(self, obj: Obj) -> Obj:
        return super().observe(obj) | {end: obj[end]["cidr"] for end in ENDS}

    def desired(self, item: Item[StaticRoute]) -> Obj:
        values = super().desired(item)
        return values | {end: cidr_of(self.service, values[end]) for end in ENDS if end in values}

    def check(self, item: Item[StaticRoute], change: Difference) -> None:
        after = self.fields_after(item, change.values)
        source, destination = (IPNetwork(after[end]) for end in ENDS)
        if IPAddress(after["gateway_ip"]) not in source and change.action != "delete":
            raise InfraError(f"the gateway {after['gateway_ip']} is outside the source, {source}")
        if source == destination or source.version != destination.version:
            raise InfraError(f"{source} and {destination} should be different subnets of one IP version")

    def order(self, item: Item[StaticRoute], change: Difference) -> Iterator[Order]:
        subnets = self.service.kind(Subnets)
        yield Order(needs=[subnets.find(change.values[end]).path for end in ENDS if end in change.values])
        yield Order(gives=[FIXED_ADDRESSES])  # so that MAAS gives no node the gateway's address
        if item.live:
            yield Order(gives=[released("subnet", item.live[end]["id"]) for end in ENDS])

    def form(self, item: Item[StaticRoute], values: Obj) -> Obj:
        subnets = self.service.kind(Subnets)
        return values | {end: subnets.find(values[end]).obj["id"] for end in ENDS if end in values}

    @computed_once
    def _by_ends(self) -> dict[Hashable, list[Obj]]:
        return self.collection.grouped(lambda obj: self.identity(obj)[:2])
