"""A DNS name takes one request for its addresses, and one for each of its other records."""

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import partial

from saltinfra.core.bundles import in_turn, retried, steps_in
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Bundle, Change, Events, Note, Obj, Step
from saltinfra.core.planning.duplicates import REMOVED_OWN, later_copies
from saltinfra.core.planning.item import Item, released
from saltinfra.core.planning.planner import CollectionPlan, Edit
from saltinfra.core.planning.writer import Writer
from saltinfra.maas.region.dns import DnsName, DnsNames
from saltinfra.maas.region.dns_requests import RECORDS, Rewrite, Write, addresses_of, data_of
from saltinfra.maas.region.domains import Domains
from saltinfra.maas.region.users import own_name
from saltinfra.maas.step_keys import FIXED_ADDRESSES

USER_RESERVED = 4  # an address's `alloc_type`


class DnsNameWriter(Writer[DnsNames]):
    def collection(self, plan: CollectionPlan) -> Events:
        events = list(super().collection(plan))
        yield from events
        if steps := steps_in(events):
            yield Step(self.kind.collection.path, then=self._remove_duplicate_records, after=[*steps])

    def repeatable(self, edit: Edit) -> Bundle:
        """Each request is repeated alone, since another order could leave the name without a value."""
        item, noun = edit.item, self.kind.noun
        exists, bundles = item.live is not None, []
        for write in self._writes(item):
            action = "delete" if write.key == "delete" else "update" if exists else "create"
            change = Change(item.path, noun, action, write.old if exists else None, write.new or None)
            what_is_left = partial(self._steps_left, item, write.key, change)
            step = self._step(item, write, change)
            bundles.append(retried(what_is_left, partial(self.read_again, item), [step]))
            exists = action != "delete"
        return edit.order.around([in_turn(bundles)])

    def _writes(self, item: Item[DnsName]) -> Iterator[Write]:
        kind = self.kind
        obj, held, wanted = item.live, data_of(item.live), kind.data_after(item)
        if obj and (item.spec.absent or (held and (not wanted or ("CNAME" in held) != ("CNAME" in wanted)))):
            yield Write("delete", kind.exported(obj), {}, partial(kind.client.delete, kind.url_of(obj)))
            obj = None
        assert kind.parent
        place = {"name": item.live["name"] if item.live else item.name.lower()}
        place["domain"] = kind.service.kind(Domains).name_after(kind.parent)
        ttl = {"ttl": item.spec.ttl} if item.spec.has("ttl") else {}
        yield from Rewrite(kind.client, place, obj, wanted, ttl, self._may_release).writes()

    def _steps_left(self, item: Item[DnsName], key: Hashable, change: Change) -> list[Step]:
        return [self._step(item, write, change) for write in self._writes(item) if write.key == key]

    def _step(self, item: Item[DnsName], write: Write, change: Change) -> Step:
        def send() -> None:
            reply = write.send()
            if write.adds_record and reply:
                self._added_records.add(reply["id"])

        return Step(
            item.path,
            [change],
            write=send,
            then=lambda: self._release_unused(item, write.unlinks),
            gives=[
                *([FIXED_ADDRESSES] if write.key == "addresses" else []),
                *(released("named address", ip) for ip in write.unlinks),
            ],
            lane="shared addresses" if write.unlinks else None,
        )

    def _may_release(self, address: Obj) -> bool:
        """A release takes the address from every name, so no other may have it or be about to."""
        return (
            address["alloc_type"] == USER_RESERVED
            and address["ip"] not in self._declared_ips()
            and self._names_by_address()[address["ip"]] <= 1
            and (address["owner"] or {}).get("username") == own_name(self.kind.service)
        )

    def _release_unused(self, item: Item[DnsName], unlinked: list[str]) -> Events:
        """When several names give up a shared address in one run, the last of them releases it."""
        if ips := [ip for ip in unlinked if ip not in self._declared_ips()]:
            self.service.forget()
        for ip in (ip for ip in ips if not self._names_by_address()[ip]):
            is_reserved = any(
                a["ip"] == ip and a["alloc_type"] == USER_RESERVED for a in addresses_of(item.live)
            )
            release = retried(partial(self._release, item, ip))
            if release.events:
                yield release
            elif is_reserved:
                yield item.warning(f"{ip} is not this user's, so it was not released")

    def _release(self, item: Item[DnsName], ip: str) -> Events:
        client = self.kind.client
        if client.get("ipaddresses/", ip=ip):
            yield Step(item.path, write=partial(client.post, "ipaddresses/", {"ip": ip}, op="release"))

    def _names_by_address(self) -> Counter[str]:
        def count() -> Counter[str]:
            names = self.kind.service.read(DnsNames.endpoint)
            return Counter(address["ip"] for obj in names for address in addresses_of(obj))

        return self.kind.service.cached("names by address", count)

    def _declared_ips(self) -> set[str]:
        return self.kind.service.kind(Domains).declared_ips

    @computed_once
    def _added_records(self) -> set[int]:
        return set()

    def _remove_duplicate_records(self) -> Events:
        """MAAS accepts the same record twice. Where another run added it first, this run deletes its own."""
        if not self._added_records:
            return
        self.service.forget()
        for obj in self.kind.listing():
            records = sorted(obj["resource_records"], key=lambda record: record["id"])
            ours = {r["id"]: (_content(r), r["id"]) for r in records if r["id"] in self._added_records}
            for id, _ in later_copies(ours, records, _content):
                self.kind.client.delete(f"{RECORDS}{id}/")
                yield Note("warnings", self.kind.collection.path_of(obj["name"]), REMOVED_OWN)


def _content(record: Obj) -> Hashable:
    return record["rrtype"], record["rrdata"]
