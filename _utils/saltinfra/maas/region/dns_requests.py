"""The requests that bring one DNS name to its declared values. A run can safely stop after any of them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest

from netaddr import IPAddress

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Obj
from saltinfra.maas.client import MaasClient

ADDRESS_TYPES = ("A", "AAAA")
RECORDS = "dnsresourcerecords/"

Data = dict[str, list[str]]  # by type; never an empty list


def spelt(rrtype: str, value: str) -> str:
    return value.strip() if rrtype == "TXT" else " ".join(value.lower().split())


def addresses_of(obj: Obj | None) -> list[Obj]:
    return [address for address in (obj or {}).get("ip_addresses") or () if address["ip"]]


def by_type(ips: list[str]) -> Data:
    families = {rrtype: [ip for ip in ips if (":" in ip) == (rrtype == "AAAA")] for rrtype in ADDRESS_TYPES}
    return {rrtype: sorted(found, key=IPAddress) for rrtype, found in families.items() if found}


def data_of(obj: Obj | None) -> Data:
    data = by_type([address["ip"] for address in addresses_of(obj)])
    for record in sorted((obj or {}).get("resource_records", ()), key=lambda record: record["id"]):
        data.setdefault(record["rrtype"], []).append(spelt(record["rrtype"], record["rrdata"]))
    return data


def ttls_of(obj: Obj) -> set[int | None]:
    ttls = {record["ttl"] for record in obj["resource_records"]}
    return ttls | {obj["address_ttl"]} if addresses_of(obj) else ttls


@dataclass
class Write:
    """One request, with the old and new values that the report shows for it."""

    key: Hashable  # identifies the request when the name is planned again after a failure
    old: Obj
    new: Obj
    send: Callable[[], Obj | None]
    adds_record: bool = False
    unlinks: list[str] = field(default_factory=list)


@dataclass
class Rewrite:
    """Works out the requests that take the name `obj` to the `wanted` values."""

    client: MaasClient
    place: Obj  # `name` and `domain`: an FQDN fails for wildcard and SRV names
    obj: Obj | None
    wanted: Data
    ttl: Obj  # `{"ttl": N}`, or empty if the pillar leaves it out
    may_release: Callable[[Obj], bool]

    def writes(self) -> Iterator[Write]:
        """Additions come first, since MAAS deletes a name when its last value is removed."""
        self._held = data_of(self.obj)
        ips = [ip for rrtype in ADDRESS_TYPES for ip in self.wanted.get(rrtype, ())]
        dropped = [address for address in addresses_of(self.obj) if address["ip"] not in ips]
        # An address that is only taken off the name stays reserved. Releasing it does both at once,
        # but with its last address MAAS would delete the name, and all its other records.
        released = [address["ip"] for address in dropped if ips and self.may_release(address)]
        yield from self._set_addresses(ips + released)
        extra = []
        for rrtype in sorted((self.wanted.keys() | self._held.keys()) - set(ADDRESS_TYPES)):
            for record, value in self._pairs(rrtype):
                if value is None:
                    extra.append(record)
                else:
                    yield from self._set_record(rrtype, record, value)
        for record in extra:
            send = partial(self.client.delete, f"{RECORDS}{record['id']}/")
            yield Write(record["id"], *self._swap(record["rrtype"], record["rrdata"], None), send)
        for ip in released:
            send = partial(self.client.post, "ipaddresses/", {"ip": ip}, op="release")
            yield Write(ip, *self._swap(next(iter(by_type([ip]))), ip, None), send)

    def _set_addresses(self, ips: list[str]) -> Iterator[Write]:
        after = by_type(ips)
        new: Obj = {t: after.get(t, []) for t in ADDRESS_TYPES if after.get(t) != self._held.get(t)}
        old: Obj = {rrtype: self._held.get(rrtype, []) for rrtype in new}
        form: Obj = {"ip_addresses": " ".join(ips)}  # always sent, or MAAS keeps only the last address
        held_ttl = self.obj and self.obj["address_ttl"]
        if ips and self.ttl and self.ttl["ttl"] != held_ttl:
            old["ttl"], new["ttl"], form["address_ttl"] = held_ttl, self.ttl["ttl"], self.ttl["ttl"]
        if not new:
            return
        self._held |= {rrtype: after.get(rrtype, []) for rrtype in ADDRESS_TYPES}
        if self.obj:
            send = partial(put_addresses, self.client, self.obj, form)
        else:
            send = partial(self.client.post, "dnsresources/", self.place | form)
        unlinks = [address["ip"] for address in addresses_of(self.obj) if address["ip"] not in ips]
        yield Write("addresses", old, new, send, unlinks=unlinks)

    def _pairs(self, rrtype: str) -> list[tuple[Obj, str | None]]:
        """Each record with the value that it is to have. One that is not wanted is reused if it can be."""
        holding = defaultdict(list)
        for record in sorted((self.obj or {}).get("resource_records", ()), key=lambda record: record["id"]):
            if record["rrtype"] == rrtype:
                holding[spelt(rrtype, record["rrdata"])].append(record)
        values = self.wanted.get(rrtype, [])
        missing = [value for value in values if value not in holding]
        kept = [(holding[value].pop(0), value) for value in values if value in holding]
        spare = [record for records in holding.values() for record in records]
        return [*kept, *((record or {}, value) for record, value in zip_longest(spare, missing))]

    def _set_record(self, rrtype: str, record: Obj, value: str) -> Iterator[Write]:
        is_right = record and spelt(rrtype, record["rrdata"]) == value
        old, new = ({}, {}) if is_right else self._swap(rrtype, record.get("rrdata"), value)
        if self.ttl and self.ttl["ttl"] != record.get("ttl"):
            old, new = old | {"ttl": record.get("ttl")}, new | self.ttl
        form = {"rrtype": rrtype, "rrdata": value, **self.ttl}
        if not record:
            send = partial(self.client.post, RECORDS, self.place | form)
            yield Write((rrtype, value), old, new, send, adds_record=True)
        elif new:
            send = partial(self.client.put, f"{RECORDS}{record['id']}/", form)
            yield Write((rrtype, value), old, new, send)

    def _swap(self, rrtype: str, going: str | None, coming: str | None) -> tuple[Obj, Obj]:
        """The type's values before and after one write."""
        before = self._held.get(rrtype, [])
        after = self._held[rrtype] = [*before, *filter(None, [coming])]
        if going:
            after.remove(spelt(rrtype, going))
        return {rrtype: before}, {rrtype: after}


def put_addresses(client: MaasClient, obj: Obj, form: Obj) -> Obj:
    """A PUT replaces all of a name's addresses, so it is sent only if they are still those of `obj`."""
    url = f"dnsresources/{obj['id']}/"
    planned_on, now = ({address["ip"] for address in addresses_of(name)} for name in (obj, client.get(url)))
    if now != planned_on:
        raise InfraError(f"the addresses of {obj['fqdn']} changed meanwhile", Failure.CONFLICT)
    updated: Obj = client.put(url, form)
    return updated


def names_losing(resources: list[Obj], ips: list[str]) -> Iterator[str]:
    """Warnings of what becomes of DNS names when these addresses are freed."""
    for obj in resources:
        held = [address["ip"] for address in addresses_of(obj)]
        if lost := [ip for ip in held if ip in ips]:
            if lost != held:
                yield f"MAAS takes {some(lost)} off the DNS name {obj['fqdn']}"
            else:
                records = some(sorted({record["rrtype"] for record in obj["resource_records"]}))
                along = f", and its {records} records" if records else ""
                yield f"MAAS deletes the DNS name {obj['fqdn']} with its last address{along}"
