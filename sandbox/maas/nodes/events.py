"""What happens to machines outside the API. A machine is named by hostname, MAC or system_id."""

from collections.abc import Sequence
from typing import Any

from sandbox.maas.errors import Refusal
from sandbox.maas.model import Tag, User
from sandbox.maas.nodes import lifecycle
from sandbox.maas.nodes.commissioning import discover
from sandbox.maas.nodes.fleet import Fleet
from sandbox.maas.nodes.hardware import Hardware
from sandbox.maas.nodes.images import find_image
from sandbox.maas.nodes.machine import Machine
from sandbox.maas.nodes.power import Power
from sandbox.maas.nodes.status import FAILURES, INSTALLED, LEAVING, RESCUE, Status
from sandbox.maas.simulator import Simulator, event
from sandbox.maas.store import Json

WORK_BEFORE = {failure: work for work, failure in FAILURES.items()}


class NodeEvents(Simulator):
    @event
    def machine(self, key: str) -> Machine:
        """The record itself, for what the API hides: `user_data`, `erased_with`, `power.parameters`."""
        fleet = self.region.part(Fleet)
        node = self.region.nodes.get(key) or fleet.named(key) or fleet.mac_holder(key.lower())
        if not isinstance(node, Machine):
            raise LookupError(f"no machine {key}")
        return node

    @event
    def seed_machine(
        self,
        /,
        hostname: str = "",
        status: str | int = "Ready",
        *,
        owner: str | None = None,
        power_type: str = "ipmi",
        power_parameters: Json | None = None,
        distro_series: str = "",
        reason: str = "timed out",
        locked: bool = False,
        zone: str = "default",
        pool: str = "default",
        tags: Sequence[str] = (),
        boot_method: str = "uefi",
        **hardware: Any,
    ) -> str:
        """A machine appears in any status, and goes on from there. Gives its system_id.

        `hardware` is the fields of Hardware: disks, nics, macs, uefi, cpu_count, memory, subnet.
        `reason` is that of a failed or Broken status. The admin owns it if someone has to.
        """
        region, fleet, wanted = self.region, self.region.part(Fleet), Status.named(status)
        found = Hardware(**{"uefi": boot_method == "uefi", **hardware})
        if fleet.named(hostname) or any(fleet.mac_holder(mac.lower()) for mac in found.macs):
            raise ValueError(f"the name or a MAC of {hostname} is taken")
        machine = fleet.add_machine(
            hostname,
            [],
            Power(),
            zone=region.zones.lookup(zone),
            pool=region.pools.lookup(pool),
            tags=[region.tags.named(name) or region.tags.add(Tag(name)) for name in tags],
            locked=locked,
        )
        fleet.set_power(
            machine, Power.with_defaults(power_type, power_parameters or _bmc(machine, power_type))
        )
        if WORK_BEFORE.get(wanted, wanted) in (Status.NEW, Status.COMMISSIONING):
            fleet.expected_hardware[machine.system_id] = found
            card = found.nic_list(machine.number, [])[0]
            fleet.add_interface(machine, card.name, card.mac)
        else:
            machine.hardware, machine.skipped = found, {"bmc_config"}
            lifecycle.queue_scripts(machine)
            machine.become(Status.COMMISSIONING)
            discover(machine)
            lifecycle.make_ready(machine)
        user = region.users.lookup(owner) if owner else region.admin
        try:
            _advance(machine, wanted, user, distro_series, reason)
        except Refusal as refusal:
            raise ValueError(f"{machine.hostname}: {refusal.args[1]}") from None
        if owner:
            machine.owner = user
        return machine.system_id

    @event
    def machine_enlists(self, /, *macs: str, **hardware: Any) -> str:
        """A machine network-boots: New, with a random name and no power type. Gives its system_id."""
        return self.seed_machine(status="New", power_type="", **{"macs": macs, **hardware})

    @event
    def expect_hardware(self, /, key: str, **hardware: Any) -> None:
        """What commissioning will find (see Hardware) in a machine that need not be enlisted yet."""
        self.region.part(Fleet).expected_hardware[self._alias(key)] = Hardware(**hardware)

    @event
    def fail_next(self, key: str, work: str, reason: str = "timed out", times: int = 1) -> None:
        """`work` is commission, test, deploy, erase, release, enter_rescue or exit_rescue.

        The machine need not be enlisted yet.
        """
        if work not in [known.name for known in lifecycle.WORK.values()]:
            raise ValueError(f"{work!r} is not work that a machine does")
        self.region.part(Fleet).planned_failures[self._alias(key), work].extend([reason] * times)

    @event
    def commissioning_finishes(self, /, hostname: str, fail: str = "", **hardware: Any) -> str:
        """And the tests after it, unless the script `fail` exits with 3. Gives the system_id."""
        machine = self._busy(hostname, Status.COMMISSIONING)
        if hardware:
            self.expect_hardware(hostname, **hardware)
        if fail:
            lifecycle.script_fails(machine, fail)
        while machine.status in FAILURES:
            lifecycle.end(machine)
        return machine.system_id

    @event
    def deployment_finishes(self, hostname: str) -> None:
        lifecycle.end(self._busy(hostname, Status.DEPLOYING))

    @event
    def installation_fails(self, hostname: str) -> None:
        """The installer reports a failure, and sends a log of three lines."""
        lifecycle.installer_fails(self._busy(hostname, Status.DEPLOYING))

    @event
    def erasing_finishes(self, hostname: str) -> None:
        lifecycle.end(self._busy(hostname, Status.DISK_ERASING))

    @event
    def rescue_entered(self, hostname: str) -> None:
        lifecycle.end(self._busy(hostname, Status.ENTERING_RESCUE_MODE))

    @event
    def operation_finishes(self, hostname: str) -> None:
        """Whatever the machine is doing ends now."""
        lifecycle.end(self._busy(hostname, *FAILURES))

    @event
    def operation_fails(self, hostname: str, reason: str = "timed out") -> None:
        lifecycle.fail(self._busy(hostname, *FAILURES), reason)

    def _busy(self, key: str, *statuses: Status) -> Machine:
        machine = self.machine(key)
        if machine.status not in statuses:
            raise ValueError(f"{key} is {machine.status.label}")
        return machine

    def _alias(self, key: str) -> str:
        """A machine that exists goes by its system_id, which no renaming changes."""
        try:
            return self.machine(key).system_id
        except LookupError:
            return key.lower() if ":" in key else key


def _bmc(machine: Machine, power_type: str) -> Json:
    address = f"198.19.{machine.number >> 8}.{machine.number & 255}"
    if power_type == "virsh":
        return {"power_address": f"qemu+ssh://{address}/system", "power_id": machine.hostname}
    account = {"power_address": address, "power_user": "bmc", "power_pass": "not-a-secret"}
    return account if power_type in ("ipmi", "redfish") else {}


def _advance(machine: Machine, wanted: Status, user: User, series: str, reason: str) -> None:
    """From New or Ready. One in rescue mode, or on its way out of use, was Deployed before."""
    stage = WORK_BEFORE.get(wanted, wanted)
    if stage in {Status.ALLOCATED} | INSTALLED | LEAVING | RESCUE:
        lifecycle.allocate(machine, user)
    if stage in INSTALLED | LEAVING | RESCUE:
        image = find_image(machine.region, machine.architecture, series)
        machine.osystem, machine.distro_series, machine.hwe_kernel = image.osystem, image.series, image.kernel
        lifecycle.deploy(machine, user)
        lifecycle.claim_addresses(machine)
        if stage != Status.DEPLOYING:
            lifecycle.WORK[Status.DEPLOYING].succeed(machine)
    if stage == Status.COMMISSIONING:
        machine.owner = user
        lifecycle.queue_scripts(machine)
    if stage == Status.TESTING:
        machine.owner, machine.testing.result = user, "Pending"
    if stage == Status.RELEASING and machine.power.is_remote:
        lifecycle.release(machine)
    elif stage in FAILURES:
        lifecycle.begin(machine, stage)
    else:
        machine.become(stage)
    if wanted != stage:
        lifecycle.fail(machine, reason)
    if wanted == Status.BROKEN:
        machine.error_description = reason
