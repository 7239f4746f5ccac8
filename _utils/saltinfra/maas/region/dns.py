"""A domain's names, each with its addresses and other records."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Note, Obj, Order, Path
from saltinfra.core.planning.item import Difference, Item, released
from saltinfra.core.spec import UNORDERED, VERBATIM, Entry
from saltinfra.core.values import Address, SetOf, WordSet
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.region.dns_requests import ADDRESS_TYPES, Data, data_of, spelt, ttls_of
from saltinfra.maas.session import MaasSession

Ttl = Annotated[int, Field(ge=0, lt=2**31)]

LABEL = re.compile(r"@|\*|[\w-]{1,63}|_[\w-]+\._[\w-]+", re.ASCII)
MOST_VALUES = 500
MOVING = "salt-moving-"  # prefix of the name that keeps a pool host's old address while the host moves

_FORMS = {
    "CNAME": (r"[\w.-]+", "www.example.org."),
    "MX": (r"\d+ [\w.-]+", "10 mail.example.org."),
    "NS": (r"[\w.-]+", "ns1.example.org."),
    "SRV": (r"(\d+ ){3}[\w.-]+", "0 5 389 ldap.example.org."),
    "SSHFP": (r"\d+ \d+ \S+", "4 2 123456789abcdef"),
    "TXT": (r"(?s).+", "v=spf1 -all"),
}


class DnsName(Entry):
    """The key is one label, `@`, `*` or `_service._protocol`. Each type takes one value or up to 500."""

    ttl: Ttl | None = None
    """For all of the name's values."""
    a: WordSet[Address] = []
    aaaa: WordSet[Address] = []
    cname: SetOf[str] = []
    mx: SetOf[str] = []
    ns: SetOf[str] = []
    srv: SetOf[str] = []
    sshfp: SetOf[str] = []
    txt: Annotated[list[str], UNORDERED, VERBATIM] = []

    def data(self) -> dict[str, list[str]]:
        """The declared types, empty ones included."""
        declared = {key.upper(): values for key, values in self.values().items() if key != "ttl"}
        return {t: list(dict.fromkeys(spelt(t, value) for value in values)) for t, values in declared.items()}

    def problems(self) -> Iterator[tuple[Path, str]]:
        data = self.data()
        for rrtype, values in data.items():
            if len(values) > MOST_VALUES:
                yield (rrtype,), f"has {len(values)} values, and the limit is {MOST_VALUES}"
            for value in values:
                if rrtype in _FORMS and not re.fullmatch(_FORMS[rrtype][0], value):
                    yield (rrtype,), f"{value!r} should look like {_FORMS[rrtype][1]!r}"
                elif rrtype in ADDRESS_TYPES and (":" in value) != (rrtype == "AAAA"):
                    yield (rrtype,), f"{value} belongs under {'AAAA' if rrtype == 'A' else 'A'}"
        if self.cname and sum(map(len, data.values())) > 1:
            yield ("CNAME",), "must be the only value of its name"


class DnsNames(MaasKind[DnsName]):
    """A domain's names, each with its records. Without `domain`, a name is an FQDN or is in the default
    domain.
    """

    noun = "dns_record"
    title = "DNS name"
    example = "site: {A: [192.0.2.5]}"
    spec = DnsName
    place = ("records",)
    endpoint = "dnsresources/"
    parent: Item[Any]

    @classmethod
    def locate(cls, service: MaasSession, name: str, arguments: Obj) -> tuple[str, Obj]:
        """Without `domain`, the name is an FQDN, or a label in the default domain."""
        if arguments.get("domain") is not None:
            return name, arguments
        fqdn, domains = name.lower().removesuffix("."), service.read("domains/")
        for domain in sorted((domain["name"].lower() for domain in domains), key=len, reverse=True):
            if f".{fqdn}".endswith(f".{domain}"):
                return fqdn.removesuffix(domain)[:-1] or "@", arguments | {"domain": domain}
        if fqdn and not LABEL.fullmatch(fqdn):
            raise InfraError(f"there is no domain that holds {name}", Failure.MISSING)
        return fqdn, arguments | {"domain": next(d["name"] for d in domains if d["is_default"])}

    def listing(self) -> list[Obj]:
        domain, entries = self.above["name"], self.collection.entries or {}
        read, found = partial(self.service.read, self.endpoint, domain=domain), []
        needs_all = self.collection.prunes or self.parent.spec.absent
        if self.service.is_partial and len(entries) == 1 and not needs_all:
            found = [obj for name, entry in entries.items() if not entry.id for obj in read(name=name)]
        return [obj | {"name": obj["fqdn"][: -len(domain) - 1] or "@"} for obj in found or read()]

    def identity(self, obj: Obj) -> str:
        return str(obj["name"].lower())

    def identity_of(self, item: Item[DnsName]) -> str:
        return item.name.lower()

    def is_builtin(self, obj: Obj) -> bool:
        """The address pool's hosts, and the names that it adds while it moves one."""
        if obj["fqdn"].startswith(MOVING):
            return True
        hosts = self.service.pool_names
        return obj["fqdn"].lower() in hosts or (self.above["is_default"] and self.identity(obj) in hosts)

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        ttls = ttls_of(obj)
        shared = {"ttl": ttls.pop()} if len(ttls) == 1 and None not in ttls else {}
        return shared | data_of(obj)

    def export(self, globs: list[str] | None = None) -> Obj:
        objects = [obj for obj in self.collection.matching(globs) if not self.is_builtin(obj)]
        objects = list(filter(data_of, objects))
        if mixed := [obj["fqdn"] for obj in objects if len(ttls_of(obj)) > 1]:
            self.service.warn(f"`ttl` is left out of {some(mixed)}, whose values have different ones")
        return self.entries_for(objects)

    def observe(self, obj: Obj) -> Obj:
        """`ttl` is a list, since each record has its own."""
        return {"ttl": list(ttls_of(obj)), **data_of(obj)}

    def desired(self, item: Item[DnsName]) -> Obj:
        if item.live and self.identity(item.live) != self.identity_of(item):
            raise InfraError(f"id {item.live['id']} is {item.live['fqdn']}, and a name cannot be renamed")
        emptied: Obj = {rrtype: [] for rrtype in data_of(item.live)}
        return emptied | self.data_after(item) | ({"ttl": [item.spec.ttl]} if item.spec.has("ttl") else {})

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        return Counter(held) == Counter(wanted)

    def check(self, item: Item[DnsName], change: Difference) -> None:
        if change.action == "create" and not item.spec.data():
            raise InfraError("does not exist, and creating it takes a type, as in `A: 192.0.2.5`")

    def notes(self, item: Item[DnsName], change: Difference) -> Iterator[Note]:
        if not (self.service.is_partial or (item.live and self.is_builtin(item.live))):
            for rrtype in sorted(self.data_after(item).keys() - item.spec.data().keys()):
                yield Note("undeclared", (*item.path, rrtype), f"{self.label} not in the pillar")

    def order(self, item: Item[DnsName], change: Difference) -> Iterator[Order]:
        if self.parent.spec.absent:  # the names stay if a machine or device fails to leave the domain
            yield Order(needs=[released("domain", self.above["id"])])
        else:
            yield Order(needs=[self.parent.path])

    @property
    def blocks_parent(self) -> bool:
        return True

    def data_after(self, item: Item[DnsName]) -> Data:
        """The name's values, by type, once this run is done."""
        if item.spec.absent:
            return {}
        # An entry without any type may come from an empty Jinja loop, so it prunes nothing.
        is_spared = not item.spec.data() or (item.live and self.is_builtin(item.live))
        prunes = (self.collection.prunes or item.spec.prune) and not is_spared
        data = ({} if prunes else data_of(item.live)) | item.spec.data()
        wanted = {rrtype: values for rrtype, values in data.items() if values}
        if "CNAME" in wanted and len(wanted) > 1:
            held = next(rrtype for rrtype in wanted if rrtype not in item.spec.data())
            raise InfraError(f"has a {held} record, and a CNAME must be alone; `{held}: []` deletes it")
        return wanted
