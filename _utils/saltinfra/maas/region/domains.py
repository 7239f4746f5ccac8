"""DNS domains, and which of them is the default."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from pydantic import AfterValidator

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Note, Obj, Order, Path
from saltinfra.core.planning.compare import compared
from saltinfra.core.planning.item import Difference, Item, released
from saltinfra.core.spec import Entry
from saltinfra.maas.maas_kind import MOST_NAMED, MaasKind
from saltinfra.maas.region.dns import LABEL, DnsName, DnsNames, Ttl
from saltinfra.maas.region.node_groups import check_emptied, staying
from saltinfra.maas.session import MaasSession
from saltinfra.maas.step_keys import PROVISIONING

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
    """Whether MAAS's DNS server is the authority for the domain."""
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


class Domains(MaasKind[Domain]):
    """DNS domains."""

    noun = "domain"
    example = "lab.example.org: {ttl: 300}"
    spec = Domain
    place = ("region", "domains")
    endpoint = "domains/"
    children = (DnsNames,)

    def __init__(self, service: MaasSession) -> None:
        """The domain that `domain:` names as the default counts as declared, even without an entry."""
        super().__init__(service)
        collection, default = self.collection, service.kind(DefaultDomain).collection
        self._default = default.declared[""].name if default.declared else None
        self._sets_default = default.entries is not None  # not where `only` leaves it out
        if self._default:
            spellings = (key for key in collection.declared if plain_name(key) == self._default)
            implied = {next(spellings, self._default): Domain.model_construct()}
            collection.declared = implied | collection.declared
            if self._sets_default:
                collection.entries = implied | (collection.entries or {})

    @property
    def default(self) -> Item[Domain]:
        """The default domain once this run is done."""
        if self._sets_default:
            return self.collection.find(self._default)
        return self.collection.with_id(next(obj["id"] for obj in self.collection.live if obj["is_default"]))

    @computed_once
    def declared_ips(self) -> set[str]:
        """The addresses that this run gives to a name, in any domain."""
        domains = (self.collection.entries or {}).values()
        names = [name for domain in domains for name in domain.records.values() if not name.absent]
        return {ip for name in names for ip in (*name.a, *name.aaaa)}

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
        return self.collection.find(plain_name(reference))

    def name_after(self, item: Item[Domain]) -> str:
        """The name as MAAS spells it once the item's own step is done."""
        if not item.live or (item.selected and "name" in compared(self, item.obj, self.desired(item)).values):
            return self.identity_of(item)
        return str(item.live["name"])

    def is_builtin(self, obj: Obj) -> bool:
        return obj["id"] == 0 or self._stays_default(obj)

    def desired(self, item: Item[Domain]) -> Obj:
        values = super().desired(item)
        return values | {"name": self.identity_of(item)} if "name" in values else values

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        return plain_name(held) == wanted if key == "name" else super().same(key, held, wanted)

    def notes(self, item: Item[Domain], change: Difference) -> Iterator[Note]:
        if "name" not in change.values:
            return
        if item.live:
            members = [*staying(self, item, "machine"), *staying(self, item, "device")]
            members += [obj["fqdn"] for obj in self.service.read(DnsNames.endpoint, domain=item.live["name"])]
            if members:
                yield item.warning(f"the new name changes the FQDN of {some(members, MOST_NAMED)}")
        label, _, above = change.values["name"].partition(".")
        is_nested = any(obj["name"] == above for obj in self.collection.live)
        if is_nested and self.service.read(DnsNames.endpoint, domain=above, name=label):
            yield item.warning(
                f"MAAS moves the name `{label}` out of {above}, and it becomes this domain's `@`"
            )

    def check(self, item: Item[Domain], change: Difference) -> None:
        if change.action != "delete":
            return
        if self._stays_default(item.obj):
            raise InfraError("is the default domain, which MAAS does not delete; name another as `domain`")
        names = self.below(item, DnsNames)
        objects = names.listing()
        if kept := [obj["name"] for obj in objects if names.is_builtin(obj)]:
            raise InfraError(f"still holds {some(kept)}, of the address pool")
        if objects and not item.spec.prune:
            held = some(obj["name"] for obj in objects)
            cure = f"`{item.name}: {{absent: true, prune: true}}` deletes them with it"
            raise InfraError(f"the domain {item.name} still holds {held}; {cure}")
        check_emptied(self, item, ("machine", "device"))

    def export(self, globs: list[str] | None = None) -> Obj:
        """Domain 0 gets an entry if it is not the default. Without one, the export could rename it."""
        objects = self.collection.matching(globs)
        first: Obj = {obj["name"]: {} for obj in objects if obj["id"] == 0 and not obj["is_default"]}
        return first | self.entries_for(objects)

    def _stays_default(self, obj: Obj) -> bool:
        if not self._sets_default:
            return bool(obj["is_default"])
        return self.identity_of(self.collection.with_id(obj["id"])) == self._default


class DefaultDomain(MaasKind[Default]):
    """The domain that MAAS gives to new machines."""

    noun = "default_domain"
    example = "lab.example.org: {}"
    spec = Default
    place = ("region", "domain")
    endpoint = "domains/"
    is_single = True

    @classmethod
    def locate(cls, service: MaasSession, name: str, arguments: Obj) -> tuple[str, Obj]:
        return name, arguments | {"name": name} if name else arguments

    def listing(self) -> list[Obj]:
        return [domain for domain in super().listing() if domain["is_default"]]

    def desired(self, item: Item[Default]) -> Obj:
        target = self.service.kind(Domains).find(item.spec.name)
        return {} if target.live and target.live["id"] == item.obj["id"] else {"name": item.spec.name}

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        """`desired` has compared the ids, since this run may pass a name from one domain to another."""
        return False

    def order(self, item: Item[Default], change: Difference) -> Iterator[Order]:
        target = self.service.kind(Domains).find(item.spec.name)
        yield Order(needs=[target.path], gives=[PROVISIONING, released("domain", item.obj["id"])])

    def update(self, item: Item[Default], values: Obj) -> None:
        self.client.post(self.url_of(self.service.kind(Domains).find(item.spec.name).obj), op="set_default")

    def export(self, globs: list[str] | None = None) -> Obj:
        names = [obj["name"] for obj in self.collection.matching(globs)]
        return {"": names[0]} if names and names != [STOCK] else {}
