"""The machine as a kind: its own record, then its tags, then its life."""

import re
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Event, Events, Note, Obj, Step, in_order
from saltinfra.maas.machines.bmcs import power_type_of
from saltinfra.maas.machines.configuration import as_drift
from saltinfra.maas.machines.export import export_machines
from saltinfra.maas.machines.images import check_hardware
from saltinfra.maas.machines.life import NO_PROVISION, Life, Stage
from saltinfra.maas.machines.lookup import hold_on, macs_of
from saltinfra.maas.machines.moves import COMMISSION, Moves
from saltinfra.maas.machines.power import Power
from saltinfra.maas.machines.removal import groups_left, plan_removal
from saltinfra.maas.machines.roster import Roster
from saltinfra.maas.machines.spec import Machine
from saltinfra.maas.machines.status import Status, is_idle
from saltinfra.maas.machines.tags import plan_tags

HOSTNAME = re.compile("(?!-)[A-Za-z0-9-]{1,63}(?<!-)")
GROUPS = ("zone", "pool", "domain")
KEPT_IN_USE = ("name", "architecture")  # the installed system has these


class Machines(Roster):
    """Machines. A new one is enlisted and commissioned. Deleting one that is in use takes `force: true`."""

    example = 'web01: {pxe_interface_mac: "00:00:5e:00:53:01", power_type: manual, description: Front}'
    stage: Stage | None = None

    @cached_property
    def power(self) -> Power:
        return Power(self)

    def plan_item(self, item: Item[Machine]) -> Events:
        if item.error:
            raise item.error
        if item.live and item.path == self.service.must_be_new:
            raise InfraError(f"the machine exists already, with id {self.id_of(item.live)}")
        if item.spec.absent:
            yield from self.steps(item) if self.stage in (None, "enlist") else ()
        elif item.live is None and self.stage not in (None, "enlist"):
            yield Note("drift", item.path, "skipped, because it is not enlisted")
        else:
            yield from in_order([*self._replaced(item), *self._present(item)])

    def _replaced(self, item: Item[Machine]) -> Events:
        machine, may_enlist = item.live, self.service.declared.provision and self.stage in (None, "enlist")
        if not machine:
            return
        may_go = item.spec.replace and may_enlist and not _why_kept(machine)
        if may_go and self.lacking_macs(item):
            old, item.live = self.removal(machine), None
            old.path, self.power.replaced[item.path] = item.path, self.id_of(machine)
            yield from self.steps(old)
        else:
            self.check_macs(item)

    def _present(self, item: Item[Machine]) -> Events:
        life = Life(self, item, self.stage)
        if self.stage not in (None, "enlist"):
            return life.plan()
        record = self._record(item, life.moves)
        if item.live is None and not life.provisions:
            return as_drift(record, NO_PROVISION)
        if hold := item.live and hold_on(item.live):
            record = as_drift(record, hold)
        return iter(_all_or_every_reason(record, life.plan()))

    def _record(self, item: Item[Machine], moves: Moves) -> Events:
        if item.live and not is_idle(item.live):
            old, new = self.compared(item.live, self._wanted(item, KEPT_IN_USE))
            if new:
                yield Note("drift", item.path, f"kept, because it is {item.live['status_name']}", old, new)
        if item.live is None:
            yield from self._enlistment(item, moves)
            yield from plan_tags(self, item)
            return
        needs_idle = is_idle(item.live) and self.compared(item.live, self._wanted(item, KEPT_IN_USE))[1]
        writes = [*self.steps(item), *plan_tags(self, item)]
        yield from self.freshness.guarding(
            self.id_of(item.live), writes, _why_kept if needs_idle else hold_on
        )

    def _enlistment(self, item: Item[Machine], moves: Moves) -> Events:
        """One request enlists and commissions, so that no interruption can come between the two."""
        commissioning = moves.change(COMMISSION, None)

        def enlist() -> Events:
            change = self.difference(item)
            assert change
            self.check(item, change)
            step = self.step(item, change)
            step.changes.append(commissioning)
            step.again = again
            yield step

        def again() -> Events:
            self.reread(item)
            if item.live is None:
                yield from enlist()
            elif item.live["status"] == Status.NEW:
                yield moves.commission()

        return enlist()

    def steps(self, item: Item[Machine]) -> Events:
        if not item.spec.absent:
            return super().steps(item)
        return plan_removal(self, item) if item.live else iter(())

    def step(self, item: Item[Machine], change: Difference) -> Step:
        step = super().step(item, change)
        # MAAS knows only the architectures and kernels of its images.
        if item.live is None or change.values.keys() & {"architecture", "min_hwe_kernel"}:
            step.after += self.boots_after
        step.needs += self.power.vacated_by(item, change.values)
        return step

    def update(self, item: Item[Machine], values: Obj) -> Obj | None:
        detour = self.power.detour(item, values)
        if not detour:
            return super().update(item, values)
        parked, values = detour
        self.client.put(self.url_of(item.obj), parked)
        try:
            return super().update(item, values)
        except InfraError as error:
            left = "Its `power_type` is `manual` until a run succeeds, and its settings are kept"
            raise InfraError(f"{error}. {left}", error.failure, retry_after=error.retry_after) from None

    def replan(self, item: Item[Machine]) -> Events:
        self.reread(item)
        self.power.reread(item)
        left = list(self.steps(item))
        if item.live and (hold := hold_on(item.live)) and any(isinstance(event, Step) for event in left):
            raise InfraError(f"not tried again, because {hold}")
        yield from left

    def observe(self, obj: Obj) -> Obj:
        groups = {key: obj[key] and obj[key]["name"] for key in GROUPS}
        return super().observe(obj) | groups | {"name": obj["hostname"]}

    def desired(self, item: Item[Machine]) -> Obj:
        is_in_use = item.live and not is_idle(item.live)
        keys = ["name", *self.shapes]
        values = self._wanted(item, [key for key in keys if not (is_in_use and key in KEPT_IN_USE)])
        if not item.live:
            return {"architecture": item.spec.architecture, "power_type": power_type_of(item)} | values
        return values

    def _wanted(self, item: Item[Machine], keys: Iterable[str]) -> Obj:
        values = super().desired(item)
        hostname, _, domain = item.name.partition(".")
        if "name" in values:
            values["name"] = hostname
        if domain and not item.spec.existing:
            values.setdefault("domain", domain)
        if values.get("power_type", "") is None:
            values["power_type"] = "manual"
        wanted = {key: values[key] for key in keys if key in values}
        for key in wanted.keys() & GROUPS:
            if not (item.live and item.live[key]["name"] == wanted[key]):
                group = self._group(key, wanted[key])
                wanted[key] = self.service.domains.name_after(group) if key == "domain" else group.name
        return wanted

    def _group(self, key: str, name: str | None) -> Item[Any]:
        maas = self.service
        if key == "domain":
            if maas.tree.region.domain:
                name = name or maas.tree.region.domain.name
            default = (domain["id"] for domain in maas.domains.live if domain["is_default"])
            return maas.domains.find(name) if name else maas.domains.with_id(next(default))
        return (maas.zones if key == "zone" else maas.pools).find(name)

    def difference(self, item: Item[Machine]) -> Difference | None:
        change = super().difference(item)
        old, new, values = self.power.differences(item)
        if not values and not change:
            return None
        change = change or Difference(item.path, self.noun, "update", {}, {})
        change.old = None if change.old is None else change.old | old
        change.new, change.values = (change.new or {}) | new, change.values | values
        if change.action == "create":
            change.new["pxe_interface_mac"] = item.spec.pxe_interface_mac
        return change

    def check(self, item: Item[Machine], change: Difference) -> None:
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

    def reaches(self, item: Item[Machine], change: Difference) -> Iterable[str]:
        return self.power.reaches(item, change.values)

    def foreseen_failures(self) -> Events:
        return self.power.shared_in_pillar()

    def uses(self, item: Item[Machine], change: Difference) -> Iterable[Item[Any]]:
        return [self._group(key, change.values[key]) for key in GROUPS if key in change.values]

    def releases(self, item: Item[Machine], change: Difference) -> Iterable[Hashable]:
        return groups_left(item.obj)

    def form(self, item: Item[Machine], values: Obj) -> Obj:
        form = {"hostname" if key == "name" else key: value for key, value in values.items()}
        if any(key.startswith("power_parameters_") for key in form):
            form["power_type"] = power_type_of(item)
        if item.live is None:
            form |= {"mac_addresses": item.spec.pxe_interface_mac, "commission": True}
            form |= Moves(self, item).commission_options()
        return form

    def plan_undeclared(self) -> Events:
        """Only `prune` looks for undeclared machines, since that takes a listing of them all."""
        if self.prunes:
            yield from super().plan_undeclared()
            for machine in self._unclaimed:
                if reason := _why_kept(machine):
                    yield Note("drift", self.path_of(machine["hostname"]), f"not pruned, because {reason}")

    @cached_property
    def undeclared(self) -> list[Obj]:
        return [machine for machine in self._unclaimed if not _why_kept(machine)]

    @cached_property
    def _unclaimed(self) -> list[Obj]:
        claimed = {self.id_of(item.live) for item in self.paired if item.live}
        names = {self.identity_of(item) for item in self.paired}  # one that is replaced is claimed no more
        macs = {mac for item in self.paired if not item.spec.absent for mac in item.spec.pxe_interface_mac}
        unnamed = (m for m in self.live if self.id_of(m) not in claimed and m["hostname"] not in names)
        return [machine for machine in unnamed if macs.isdisjoint(macs_of(machine))]

    def export(self, objects: list[Obj] | None = None) -> Obj:
        machines = self.live if objects is None else objects
        return export_machines(self, machines, self.power.read(machines))


def _why_kept(machine: Obj) -> str | None:
    return hold_on(machine) or (None if is_idle(machine) else f"it is {machine['status_name']}")


def _all_or_every_reason(*plans: Events) -> list[Event]:
    events: list[Event] = []
    errors = []
    for plan in plans:
        try:
            events += plan
        except InfraError as error:
            if error.fatal:
                raise
            errors.append(error)
    if len(errors) > 1:
        is_missing = all(error.failure is Failure.MISSING for error in errors)
        raise InfraError("; ".join(map(str, errors)), Failure.MISSING if is_missing else Failure.REFUSED)
    if errors:
        raise errors[0]
    return events
