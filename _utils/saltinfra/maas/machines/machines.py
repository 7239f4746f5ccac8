"""The machine as a kind: its own record in MAAS, with its power settings. `writer.py` adds the rest."""

import re
from collections.abc import Hashable, Iterable
from typing import Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Note, Obj, Order
from saltinfra.core.planning.compare import compared
from saltinfra.core.planning.item import Difference, Item, released
from saltinfra.core.planning.kind import Read
from saltinfra.maas.kept import kept_machine
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.machines import removal
from saltinfra.maas.machines.bmcs import power_type_of
from saltinfra.maas.machines.export import exported_machine
from saltinfra.maas.machines.identity import Identities
from saltinfra.maas.machines.images import check_hardware
from saltinfra.maas.machines.lookup import declared_machines, machines_by
from saltinfra.maas.machines.power import Power, commission_options, is_setting, power_form
from saltinfra.maas.machines.reader import MachineReader
from saltinfra.maas.machines.spec import Machine, hostname_in
from saltinfra.maas.machines.status import RELEASING, Status, group_tags, hold_on, is_idle, why_in_use
from saltinfra.maas.network.fabrics import Fabrics
from saltinfra.maas.network.subnets import Subnets
from saltinfra.maas.region.domains import DefaultDomain, Domains
from saltinfra.maas.region.pools import Pools
from saltinfra.maas.region.zones import Zones
from saltinfra.maas.session import MaasSession
from saltinfra.maas.step_keys import FIXED_ADDRESSES, IMAGES, PROVISIONING, networks_left

HOSTNAME = re.compile("(?!-)[A-Za-z0-9-]{1,63}(?<!-)")
MEMBERSHIPS = ("zone", "pool", "domain")  # the fields that name another object of the region
FIXED_WHILE_IN_USE = ("name", "architecture")  # the installed system has these


class Machines(MaasKind[Machine]):
    """Machines. A new one is enlisted and commissioned. Deleting one that is in use takes `force: true`."""

    noun = "machine"
    example = 'web01: {pxe_interface_mac: "00:00:5e:00:53:01", power_type: manual, description: Front}'
    spec = Machine
    place = ("region", "machines")
    endpoint = "machines/"
    id_field = "system_id"

    def __init__(self, service: MaasSession) -> None:
        super().__init__(service)
        # Only `prune` looks for undeclared machines, since that takes a listing of them all.
        self.collection.is_exhaustive = self.collection.prunes
        self.reader = MachineReader(service)
        self.identities = Identities(self.collection)
        self.power = Power(service, self.collection)
        self.reinstall_label = ""  # what its deployments record; see `again` of `infra.reinstall`
        self._members: dict[str, Obj] = {}  # of groups, by system id

    def add_members(
        self, tag: str, machines: Iterable[Obj], entry: Machine, selected: Machine | None = None
    ) -> None:
        """Declare a group's members, before any pairing. `selected` is what `only` leaves of `entry`."""
        collection = self.collection
        entries = collection.entries = collection.entries or {}
        for machine in machines:
            name, id = machine["hostname"], machine["system_id"]
            collection.declared[name] = entry.for_member(machine)
            entries[name] = (selected or entry).for_member(machine)
            self._members[id], self.reader.group_tags[id] = machine, tag

    # Which machine is this entry?

    def listing(self) -> list[Obj]:
        entries = self.collection.entries
        if entries is None or self.collection.prunes:
            found = super().listing()
        else:
            unread = {name: entry for name, entry in entries.items() if entry.id not in self._members}
            found = declared_machines(self.service, unread)
        return list(({machine["system_id"]: machine for machine in found} | self._members).values())

    def reads_after_listing(self, items: list[Item[Machine]]) -> Iterable[Read]:
        return self.power.reads_for(items)

    def name_of(self, obj: Obj) -> str:
        return str(obj["hostname"])

    def identity_of(self, item: Item[Machine]) -> str:
        return hostname_in(item.name)

    def adopt(self, item: Item[Machine], unclaimed: Iterable[Obj]) -> Obj | None:
        """A deletion goes by hostname alone, because the hardware may have been given a new one."""
        return None if item.declared.absent else self.identities.self_enlisted(item)

    def is_builtin(self, obj: Obj) -> bool:
        """A group's member is never pruned, nor a machine that an entry may mean but is not paired with."""
        is_in_doubt = not self.collection.entry_for(obj) and self.identities.is_mentioned(obj)
        return is_in_doubt or bool(group_tags(obj))

    # How do the two differ?

    def observe(self, obj: Obj) -> Obj:
        memberships = {key: obj[key] and obj[key]["name"] for key in MEMBERSHIPS}
        return super().observe(obj) | memberships | {"name": obj["hostname"]} | self.power.observe(obj)

    def desired(self, item: Item[Machine]) -> Obj:
        if item.live is None:
            defaults = {"architecture": item.spec.architecture, "power_type": power_type_of(item)}
            values = defaults | self._declared(item, ["name", *self.shapes]) | self.power.to_write(item)
            return values | {"pxe_interface_mac": item.spec.pxe_interface_mac}
        self.identities.check_macs(item)
        keys = [key for key in ("name", *self.shapes) if is_idle(item.live) or key not in FIXED_WHILE_IN_USE]
        return self._declared(item, keys) | self.power.to_write(item)

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        """`Power.to_write` has compared the power settings, and some must be sent though they are equal."""
        return not is_setting(key) and super().same(key, held, wanted)

    def needs_replacing(self, item: Item[Machine]) -> bool:
        may_go = self.service.declared.provision and not why_in_use(item.obj)
        return may_go and bool(self.identities.lacking_macs(item))

    # What follows from this change?

    def check(self, item: Item[Machine], change: Difference) -> None:
        if change.action == "delete":
            removal.check_removal(self.service, item)
            return
        if change.action == "create" and not item.spec.pxe_interface_mac and power_type_of(item) != "ipmi":
            raise InfraError(
                "the machine does not exist, and enlisting it takes `pxe_interface_mac` or IPMI settings"
            )
        problems = list(self.power.problems(item, change.values))
        if "name" in change.values and not HOSTNAME.fullmatch(change.values["name"]):
            problems.append("a hostname takes up to 63 letters, digits and inner hyphens")
        if problems:
            raise InfraError("; ".join(problems))
        is_only_drift = hold_on(item.live) if item.live else not self.service.declared.provision
        if not is_only_drift:
            check_hardware(self.service, change.values)

    def notes(self, item: Item[Machine], change: Difference) -> Iterable[Note]:
        if item.live is None:
            return
        if item.spec.absent:
            yield from map(item.warning, removal.deleted_with(self.service, item.live))
            return
        if not is_idle(item.live):
            kept = compared(self, item.live, self._declared(item, FIXED_WHILE_IN_USE))
            if kept.new:
                yield item.drift(f"kept, because it is {item.live['status_name']}", kept.old, kept.new)
        yield from map(item.warning, self.power.warnings(item, change.values))

    def order(self, item: Item[Machine], change: Difference) -> Iterable[Order]:
        machine, values = item.live, change.values
        if machine:  # a zone, pool or domain is deleted only once its machines have left it
            yield Order(gives=[released(key, machine[key]["id"]) for key in MEMBERSHIPS if machine[key]])
        if change.action == "delete":
            yield Order(gives=list(networks_left(item.obj)))
            return
        yield Order(needs=[self._find(key, values[key]).path for key in MEMBERSHIPS if key in values])
        yield Order(needs=self.power.vacated_by(item, values))
        # MAAS knows only the architectures and kernels of its images.
        if machine is None or values.keys() & {"architecture", "min_hwe_kernel"}:
            yield Order(after=self.boots_after)

    def describe(self, item: Item[Machine], change: Difference) -> tuple[Obj, Obj]:
        return (removal.summary_of(item.obj) if change.action == "delete" else change.old), change.new

    def midway(self, item: Item[Machine], change: Difference) -> dict[str, list[Any]]:
        if change.action == "delete" and item.spec.erasure and not is_idle(item.obj):
            return {"status": [status.label for status in (*RELEASING, Status.READY, Status.NEW)]}
        if change.action == "update" and self.power.detour(item, change.values):
            held = {key: [value] for key, value in self.power.observe(item.obj).items()}
            return held | {"power_type": ["manual", power_type_of(item)]}
        return {}

    @computed_once
    def boots_after(self) -> list[Hashable]:
        """The keys of the steps that a machine's commissioning and deployment wait for."""
        fabrics, subnets = self.service.kind(Fabrics).collection, self.service.kind(Subnets).collection
        keys: list[Hashable] = [IMAGES, PROVISIONING, FIXED_ADDRESSES]
        for name, fabric in (fabrics.entries or {}).items():
            keys += [("dhcp", (*fabrics.path_of(name), "vlans", vid)) for vid in fabric.vlans]
        for name, subnet in (subnets.entries or {}).items():  # they decide its addresses and resolvers
            if not subnet.absent:
                path = subnets.path_of(name)
                keys += [path, *((*path, "ipranges", key) for key in subnet.ipranges)]
        return keys

    # The requests.

    def form(self, item: Item[Machine], values: Obj) -> Obj:
        names = {"name": "hostname", "pxe_interface_mac": "mac_addresses"}
        form = {names.get(key, key): value for key, value in power_form(item, values).items()}
        if item.live is None:  # one request also commissions, so that no interruption can come in between
            form |= {"commission": True, **commission_options(item.spec)}
        return form

    def create(self, item: Item[Machine], values: Obj) -> Obj:
        return kept_machine(super().create(item, values))

    def update(self, item: Item[Machine], values: Obj) -> Obj:
        url, detour = self.url_of(item.obj), self.power.detour(item, values)
        if not detour:
            return kept_machine(self.client.put(url, self.form(item, values)))
        as_manual, values = detour
        self.client.put(url, as_manual)
        try:
            return kept_machine(self.client.put(url, self.form(item, values)))
        except InfraError as error:
            left = "Its `power_type` is `manual` until a run succeeds, and its settings are kept"
            raise InfraError(f"{error}. {left}", error.failure, retry_after=error.retry_after) from None

    def delete(self, item: Item[Machine]) -> None:
        was_idle = is_idle(item.obj)
        self.reader.reread(item)
        if item.live is None:
            return
        removal.check_still_removable(item, was_idle)
        super().delete(item)
        try:
            self.reader.reread(item)  # an empty reply proves nothing
        except InfraError as error:
            raise InfraError(f"the deletion could not be confirmed: {error}", Failure.LOST) from error
        if item.live:
            message = "MAAS still has it after its deletion; did a proxy answer in its place?"
            raise InfraError(message, Failure.LOST)

    def export(self, globs: list[str] | None = None) -> Obj:
        if globs is None or any(set(glob) & set("*?[") for glob in globs):
            machines = self.collection.matching(globs)
        else:
            machines = machines_by(self.service, "hostname", map(hostname_in, globs))
        power = self.power.read(machines)
        return {
            obj["hostname"]: exported_machine(
                self.service, obj, self.exported(obj), power.get(obj["system_id"], {})
            )
            for obj in sorted(machines, key=self.name_of)
        }

    def _declared(self, item: Item[Machine], keys: Iterable[str]) -> Obj:
        """Those of `keys` that the entry declares, spelt as MAAS spells them."""
        values = super().desired(item)
        hostname, _, domain = item.name.partition(".")
        if "name" in values:
            values["name"] = hostname
        if domain and not item.spec.existing:
            values.setdefault("domain", domain)
        if values.get("power_type", "") is None:
            values["power_type"] = "manual"
        wanted = {key: values[key] for key in keys if key in values}
        for key in wanted.keys() & MEMBERSHIPS:
            if not (item.live and item.live[key]["name"] == wanted[key]):
                found = self._find(key, wanted[key])
                wanted[key] = self.service.kind(Domains).name_after(found) if key == "domain" else found.name
        return wanted

    def _find(self, key: str, name: str | None) -> Item[Any]:
        """The zone, pool or domain. A domain of None is the default one, as this run leaves it."""
        maas = self.service
        if key != "domain":
            return (maas.kind(Zones) if key == "zone" else maas.kind(Pools)).collection.find(name)
        domains = maas.kind(Domains).collection
        declared = (maas.kind(DefaultDomain).collection.entries or {}).get("")
        if name := name or (declared.name if declared and not declared.absent else None):
            return maas.kind(Domains).find(name)
        return domains.with_id(next(domain["id"] for domain in domains.live if domain["is_default"]))
