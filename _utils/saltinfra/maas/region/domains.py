"""DNS domains, and which of them is the default."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item, released
from saltinfra.core.plan import Events, Obj, Path, Step, in_order
from saltinfra.core.spec import Entry
from saltinfra.core.words import some
from saltinfra.maas.region.dns import LABEL, DnsName, DnsNames, Ttl
from saltinfra.maas.region.kind import MOST_NAMED, PROVISIONING, RegionKind
from saltinfra.maas.region.members import check_emptied, staying

if TYPE_CHECKING:
    from saltinfra.maas.service import Maas

STOCK = "maas"  # the one domain of a new region


def plain_name(name: object) -> str:
    return str(name).strip().lower().removesuffix(".")


def domain_name(name: str) -> str:
    if not all(re.fullmatch("(?!-)[a-z0-9-]{1,63}(?<!-)", label) for label in plain_name(name).split(".")):
        raise ValueError("is not a domain name such as lab.example.org")
    return plain_name(name)


class Domain(Entry):
    ttl: Ttl | None = None
    """For records without their own. By default, the setting `default_dns_ttl`."""
    authoritative: bool = True
    records: dict[str, DnsName] = {}

    def problems(self) -> Iterator[tuple[Path, str]]:
        for name in self.records:
            if not LABEL.fullmatch(name):
                yield ("records", name), "should be one label such as `www`, `@`, `*` or `_ldap._tcp`"


class Default(Entry):
    """Written as `domain: NAME`."""

    name: Annotated[str, AfterValidator(domain_name)]

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.absent:
            yield ("absent",), "a region always has a default domain; name another"


class Domains(RegionKind[Domain]):
    """DNS domains."""

    noun = "domain"
    example = "lab.example.org: {ttl: 300}"
    spec = Domain
    place = ("region", "domains")
    endpoint = "domains/"
    children = (DnsNames,)

    def __init__(self, service: Maas, parent: Item[Any] | None = None) -> None:
        """Naming the default domain declares it."""
        super().__init__(service, parent)
        self._is_declared = self.entries is not None
        self._default = default = service.declared.region.domain and service.declared.region.domain.name
        if default:
            key = next((key for key in self._declared or () if plain_name(key) == default), default)
            implied = {key: Domain.model_construct()}
            self._declared = implied | (self._declared or {})
            if service.tree.region.domain:
                self.entries = implied | (self.entries or {})

    @property
    def prunes(self) -> bool:
        return self._is_declared and super().prunes

    @property
    def default(self) -> Item[Domain]:
        """Once this run is done."""
        if self.service.tree.region.domain:
            return self.find(self._default)
        return self.with_id(next(obj["id"] for obj in self.live if obj["is_default"]))

    def plan_undeclared(self) -> Events:
        return super().plan_undeclared() if self._is_declared else iter(())

    def identity(self, obj: Obj) -> str:
        return plain_name(obj["name"])

    def identity_of(self, item: Item[Domain]) -> str:
        return plain_name(item.name)

    def adopt(self, item: Item[Domain], unclaimed: Iterable[Obj]) -> Obj | None:
        """A default that is still called `maas`, and that the pillar does not use, takes the new name."""
        if self.identity_of(item) != self._default:
            return None
        return next((obj for obj in unclaimed if obj["is_default"] and obj["name"] == STOCK), None)

    def names_for(self, item: Item[Domain]) -> Iterable[str]:
        return [self.identity_of(item)]

    def find(self, reference: object) -> Item[Domain]:
        return super().find(plain_name(reference))

    def name_after(self, item: Item[Domain]) -> str:
        """As MAAS spells it once the item's own step is done."""
        is_renamed = item.selected and item.live and "name" in self.compared(item.live, self.desired(item))[1]
        return str(item.live["name"]) if item.live and not is_renamed else self.identity_of(item)

    def is_builtin(self, obj: Obj) -> bool:
        return obj["id"] == 0 or self._stays_default(obj)

    def desired(self, item: Item[Domain]) -> Obj:
        values = super().desired(item)
        return values | {"name": self.identity_of(item)} if "name" in values else values

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        return plain_name(held) == wanted if key == "name" else super().same(key, held, wanted)

    def reaches(self, item: Item[Domain], change: Difference) -> Iterable[str]:
        if "name" not in change.values:
            return
        if item.live:
            members = [*staying(self, item, "machine"), *staying(self, item, "device")]
            members += [obj["fqdn"] for obj in self.service.read(DnsNames.endpoint, domain=item.live["name"])]
            if members:
                yield f"the new name changes the FQDN of {some(members, MOST_NAMED)}"
        label, _, above = change.values["name"].partition(".")
        is_nested = any(obj["name"] == above for obj in self.live)
        if is_nested and self.service.read(DnsNames.endpoint, domain=above, name=label):
            yield f"MAAS moves the name `{label}` out of {above}, and it becomes this domain's `@`"

    def steps(self, item: Item[Domain]) -> Events:
        yield from self._deletion(item) if item.spec.absent and item.live else super().steps(item)

    def _deletion(self, item: Item[Domain]) -> Events:
        if self._stays_default(item.obj):
            raise InfraError("is the default domain, which MAAS does not delete; name another as `domain`")
        names = self.below(item, DnsNames)
        names.entries = None  # so that all of them are listed
        objects = names.listing()
        if kept := [obj["name"] for obj in objects if names.is_builtin(obj)]:
            raise InfraError(f"still holds {some(kept)}, of the address pool")
        if objects and not item.spec.prune:
            held = some(obj["name"] for obj in objects)
            cure = f"`{item.name}: {{absent: true, prune: true}}` deletes them with it"
            raise InfraError(f"the domain {item.name} still holds {held}; {cure}")
        check_emptied(self, item, ("machine", "device"))
        removals = [step for obj in objects for step in names.steps(names.removal(obj))]
        if first := next((step for step in removals if isinstance(step, Step)), None):
            first.needs.append(released(self.noun, item.obj["id"]))  # the records stay if a member does
        return in_order([*removals, *super().steps(item)])

    def export(self, objects: list[Obj] | None = None) -> Obj:
        """A first domain that is no longer the default is named, or it would be left out or renamed."""
        objects = self.live if objects is None else objects
        return {o["name"]: {} for o in objects if o["id"] == 0 and not o["is_default"]} | super().export(
            objects
        )

    def _stays_default(self, obj: Obj) -> bool:
        if not self.service.tree.region.domain:
            return bool(obj["is_default"])
        return self.identity_of(self.with_id(obj["id"])) == self._default


class DefaultDomain(RegionKind[Default]):
    """The domain that MAAS gives to new machines."""

    noun = "default_domain"
    example = "lab.example.org: {}"
    spec = Default
    place = ("region", "domain")
    endpoint = "domains/"
    is_single = True
    gives = (PROVISIONING,)

    @classmethod
    def locate(cls, service: Maas, name: str, arguments: Obj) -> tuple[str, Obj]:
        return name, arguments | {"name": name} if name else arguments

    def listing(self) -> list[Obj]:
        return [domain for domain in super().listing() if domain["is_default"]]

    def difference(self, item: Item[Default]) -> Difference | None:
        target = self.service.domains.find(item.spec.name)
        if target.live and target.live["id"] == item.obj["id"]:
            return None
        return Difference(
            item.path, self.noun, "update", {"name": item.obj["name"]}, {"name": item.spec.name}
        )

    def uses(self, item: Item[Default], change: Difference) -> Iterable[Item[Any]]:
        return [self.service.domains.find(item.spec.name)]

    def releases(self, item: Item[Default], change: Difference) -> Iterable[Hashable]:
        return [released("domain", item.obj["id"])]

    def update(self, item: Item[Default], values: Obj) -> None:
        self.client.post(self.url_of(self.service.domains.find(item.spec.name).obj), op="set_default")

    def export(self, objects: list[Obj] | None = None) -> Obj:
        names = [obj["name"] for obj in (self.live if objects is None else objects)]
        return {"": names[0]} if names and names != [STOCK] else {}
