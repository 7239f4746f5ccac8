"""A domain's names, each with its addresses and other records."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Item, released
from saltinfra.core.plan import Change, Events, Note, Obj, Path, Step, in_order
from saltinfra.core.spec import UNORDERED, VERBATIM, Entry
from saltinfra.core.values import Address, SetOf, WordSet
from saltinfra.core.words import some
from saltinfra.maas.region.dns_writes import (
    ADDRESS_TYPES,
    RECORDS,
    Data,
    Rewrite,
    Write,
    addresses_of,
    data_of,
    spelt,
    ttls_of,
)
from saltinfra.maas.region.kind import FIXED_ADDRESSES, RegionKind
from saltinfra.maas.region.users import own_name

if TYPE_CHECKING:
    from saltinfra.maas.service import Maas

Ttl = Annotated[int, Field(ge=0, lt=2**31)]

LABEL = re.compile(r"@|\*|[\w-]{1,63}|_[\w-]+\._[\w-]+", re.ASCII)
MOST_VALUES = 500
MOVING = "salt-moving-"  # starts a second name for the address that a host of the pool is leaving
USER_RESERVED = 4  # an address's `alloc_type`

_FORMS = {
    "CNAME": (r"[\w.-]+", "www.example.org."),
    "MX": (r"\d+ [\w.-]+", "10 mail.example.org."),
    "NS": (r"[\w.-]+", "ns1.example.org."),
    "SRV": (r"(\d+ ){3}[\w.-]+", "0 5 389 ldap.example.org."),
    "SSHFP": (r"\d+ \d+ \S+", "4 2 123456789abcdef"),
    "TXT": (r"(?s).+", "v=spf1 -all"),
}


class DnsName(Entry):
    """The key is one label, `@`, `*` or `_service._protocol`. Each type takes one value or a list."""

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


class DnsNames(RegionKind[DnsName]):
    """A domain's names, each with its records. Without `domain`, a name is an FQDN or is in the default
    domain.
    """

    noun = "dns_record"
    title = "DNS name"
    example = "site: {A: [192.0.2.5]}"
    spec = DnsName
    place = ("records",)
    endpoint = "dnsresources/"

    @classmethod
    def locate(cls, service: Maas, name: str, arguments: Obj) -> tuple[str, Obj]:
        """Without `domain`, the name is an FQDN, or a label in the default domain."""
        if arguments.get("domain") is not None:
            return name, arguments
        fqdn, domains = name.lower().removesuffix("."), service.domains.live
        for domain in sorted((domain["name"].lower() for domain in domains), key=len, reverse=True):
            if f".{fqdn}".endswith(f".{domain}"):
                return fqdn.removesuffix(domain)[:-1] or "@", arguments | {"domain": domain}
        if fqdn and not LABEL.fullmatch(fqdn):
            raise InfraError(f"there is no domain that holds {name}", Failure.MISSING)
        return fqdn, arguments | {"domain": next(d["name"] for d in domains if d["is_default"])}

    def listing(self) -> list[Obj]:
        domain, entries = self.above["name"], self.entries or {}
        read, found = partial(self.service.read, self.endpoint, domain=domain), []
        if self.service.is_partial and len(entries) == 1 and not self.prunes:
            found = [obj for name, entry in entries.items() if not entry.id for obj in read(name=name)]
        return [obj | {"name": obj["fqdn"][: -len(domain) - 1] or "@"} for obj in found or read()]

    def identity(self, obj: Obj) -> str:
        return str(obj["name"].lower())

    def identity_of(self, item: Item[DnsName]) -> str:
        return item.name.lower()

    def is_builtin(self, obj: Obj) -> bool:
        """The address pool's hosts, and the marks of their moves."""
        if obj["fqdn"].startswith(MOVING):
            return True
        hosts = self.service.pool_names
        return obj["fqdn"].lower() in hosts or (self.above["is_default"] and self.identity(obj) in hosts)

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        ttls = ttls_of(obj)
        shared = {"ttl": ttls.pop()} if len(ttls) == 1 and None not in ttls else {}
        return shared | data_of(obj)

    def export(self, objects: list[Obj] | None = None) -> Obj:
        objects = self.live if objects is None else objects
        objects = [obj for obj in objects if data_of(obj) and not self.is_builtin(obj)]
        if mixed := [obj["fqdn"] for obj in objects if len(ttls_of(obj)) > 1]:
            self.service.warn(f"`ttl` is left out of {some(mixed)}, whose values have different ones")
        return super().export(objects)

    def plan_entries(self) -> Events:
        self._added: set[int] = set()
        events = list(super().plan_entries())
        yield from events
        if steps := [event for event in events if isinstance(event, Step)]:
            yield Step(self.path, then=self._drop_twins, after=list(steps))

    def steps(self, item: Item[DnsName]) -> Events:
        if item.live and self.identity(item.live) != self.identity_of(item) and not item.spec.absent:
            raise InfraError(f"id {item.live['id']} is {item.live['fqdn']}, and a name cannot be renamed")
        if not (item.live or item.spec.absent):
            if item.spec.existing:
                raise InfraError(f"there is no {self.words} `{item.name}`", Failure.MISSING)
            if not item.spec.data():
                raise InfraError("does not exist, and creating it takes a type, as in `A: 192.0.2.5`")
        if not (self.service.is_partial or (item.live and self.is_builtin(item.live))):
            for rrtype in sorted(self._wanted(item).keys() - item.spec.data().keys()):
                yield Note("undeclared", (*item.path, rrtype), f"{self.words} not in the pillar")
        exists, steps = item.live is not None, []
        for write in self._writes(item):
            action = "delete" if write.key == "delete" else "update" if exists else "create"
            change = Change(item.path, self.noun, action, write.old if exists else None, write.new or None)
            steps.append(self._step(item, write, change))
            exists = action != "delete"
        yield from in_order(steps)

    def _wanted(self, item: Item[DnsName]) -> Data:
        if item.spec.absent:
            return {}
        # A name without a type is what an empty Jinja loop leaves.
        is_spared = not item.spec.data() or (item.live and self.is_builtin(item.live))
        prunes = (self.prunes or item.spec.prune) and not is_spared
        data = ({} if prunes else data_of(item.live)) | item.spec.data()
        wanted = {rrtype: values for rrtype, values in data.items() if values}
        if "CNAME" in wanted and len(wanted) > 1:
            held = next(rrtype for rrtype in wanted if rrtype not in item.spec.data())
            raise InfraError(f"has a {held} record, and a CNAME must be alone; `{held}: []` deletes it")
        return wanted

    def _writes(self, item: Item[DnsName]) -> Iterator[Write]:
        obj, held, wanted = item.live, data_of(item.live), self._wanted(item)
        if obj and (item.spec.absent or (held and (not wanted or ("CNAME" in held) != ("CNAME" in wanted)))):
            yield Write("delete", self.exported(obj), {}, partial(self.client.delete, self.url_of(obj)))
            obj = None
        assert self.parent
        place = {"name": item.live["name"] if item.live else item.name.lower()}
        place["domain"] = self.service.domains.name_after(self.parent)
        ttl = {"ttl": item.spec.ttl} if item.spec.has("ttl") else {}
        yield from Rewrite(self.client, place, obj, wanted, ttl, self._may_release).writes()

    def _step(self, item: Item[DnsName], write: Write, change: Change) -> Step:
        def send() -> None:
            reply = write.send()
            if write.adds_record and reply:
                self._added.add(reply["id"])

        def again() -> Events:
            self.reread(item)
            for left in self._writes(item):
                if left.key == write.key:
                    yield self._step(item, left, change)

        assert self.parent
        return Step(
            item.path,
            [change],
            write=send,
            then=lambda: self._free(item, write.unlinks),
            again=again,
            gives=[
                item.path,
                *([FIXED_ADDRESSES] if write.key == "addresses" else []),
                *(released("named address", ip) for ip in write.unlinks),
            ],
            needs=[] if self.parent.spec.absent else [self.parent.path],
            lane="shared addresses" if write.unlinks else None,
        )

    def _may_release(self, address: Obj) -> bool:
        """A release takes the address from every name, so no other may have it or be about to."""
        return (
            address["alloc_type"] == USER_RESERVED
            and address["ip"] not in self._declared_ips
            and self._uses()[address["ip"]] <= 1
            and (address["owner"] or {}).get("username") == own_name(self.service)
        )

    def _free(self, item: Item[DnsName], unlinked: list[str]) -> Events:
        """Of names that give up a shared address in one run, the last releases it."""
        if ips := [ip for ip in unlinked if ip not in self._declared_ips]:
            self.service.forget()
        for ip in (ip for ip in ips if not self._uses()[ip]):
            is_reserved = any(
                a["ip"] == ip and a["alloc_type"] == USER_RESERVED for a in addresses_of(item.live)
            )
            if steps := list(self._release(item, ip)):
                yield from steps
            elif is_reserved:
                yield Note("warnings", item.path, f"{ip} is not this user's, so it was not released")

    def _release(self, item: Item[DnsName], ip: str) -> Events:
        if self.client.get("ipaddresses/", ip=ip):
            send = partial(self.client.post, "ipaddresses/", {"ip": ip}, op="release")
            yield Step(item.path, write=send, again=lambda: self._release(item, ip))

    def _uses(self) -> Counter[str]:
        def count() -> Counter[str]:
            return Counter(a["ip"] for obj in self.service.read(self.endpoint) for a in addresses_of(obj))

        return self.service.cached("names by address", count)

    @cached_property
    def _declared_ips(self) -> set[str]:
        domains = self.service.tree.region.domains.values()
        names = [name for domain in domains for name in domain.records.values() if not name.absent]
        return {ip for name in names for ip in (*name.a, *name.aaaa)}

    def _drop_twins(self) -> Events:
        """MAAS takes the same record twice. Where another run came first, remove ours."""
        if not self._added:
            return
        self.service.forget()
        for obj in self.listing():
            first: dict[tuple[str, str], int] = {}
            for record in sorted(obj["resource_records"], key=lambda record: record["id"]):
                oldest = first.setdefault((record["rrtype"], record["rrdata"]), record["id"])
                if oldest != record["id"] and record["id"] in self._added:
                    self.client.delete(f"{RECORDS}{record['id']}/")
                    comment = "another run created it first, so this run removed its own"
                    yield Note("warnings", self.path_of(obj["name"]), comment)
