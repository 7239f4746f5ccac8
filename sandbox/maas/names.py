"""DNS names, with their addresses and records."""

from collections import defaultdict

from sandbox.maas.model import Address, DnsRecord, DnsResource, Domain
from sandbox.maas.store import Table


class Names(Table[DnsResource]):
    """Indexed by label. Keeps each domain's count of records."""

    def __init__(self) -> None:
        super().__init__("DNSResource")
        self.records = Table[DnsRecord]("DNSData")
        # While requests overlap, the first id that none of their transactions can see.
        self.snapshot: int | None = None
        self._by_label: dict[str, list[DnsResource]] = defaultdict(list)

    def labelled(self, label: str, domain: Domain | None = None) -> list[DnsResource]:
        return [name for name in self._by_label.get(label, []) if domain in (None, name.domain)]

    def add(self, row: DnsResource) -> DnsResource:
        self._by_label[row.name].append(row)
        return super().add(row)

    def rename(self, name: DnsResource, label: str, domain: Domain) -> None:
        self._by_label[name.name].remove(name)
        self._by_label[label].append(name)
        count = len(name.addresses) + len(name.records)
        name.domain.resource_record_count -= count
        domain.resource_record_count += count
        name.name, name.domain = label, domain

    def remove(self, row: DnsResource) -> None:
        for address in list(row.addresses):
            self.unlink(row, address)
        for record in list(row.records):
            self.remove_record(record)
        self._by_label[row.name].remove(row)
        super().remove(row)

    def remove_if_empty(self, name: DnsResource) -> None:
        if not name.addresses and not name.records:
            self.remove(name)

    def link(self, name: DnsResource, address: Address) -> None:
        if name not in address.names:
            name.addresses.append(address)
            address.names.append(name)
            name.domain.resource_record_count += 1

    def unlink(self, name: DnsResource, address: Address) -> None:
        name.addresses.remove(address)
        address.names.remove(name)
        name.domain.resource_record_count -= 1

    def add_record(self, record: DnsRecord) -> DnsRecord:
        record.resource.records.append(record)
        record.resource.domain.resource_record_count += 1
        return self.records.add(record)

    def remove_record(self, record: DnsRecord) -> None:
        record.resource.records.remove(record)
        record.resource.domain.resource_record_count -= 1
        self.records.remove(record)
