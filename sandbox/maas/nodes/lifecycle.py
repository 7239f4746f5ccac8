"""How a machine moves from status to status. The endpoints decide whether it may."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from sandbox.maas.api.scripts import commissioning_scripts, testing_scripts
from sandbox.maas.errors import Refusal
from sandbox.maas.model import Alloc, User
from sandbox.maas.nodes.commissioning import discover, forget_configuration
from sandbox.maas.nodes.fleet import Fleet, aliases
from sandbox.maas.nodes.machine import Machine
from sandbox.maas.nodes.scripts import ScriptResult, ScriptRun
from sandbox.maas.nodes.status import FAILURES, Status

BMC_SCRIPT, DISK_TEST, INSTALL_LOG = "30-maas-01-bmc-config", "smartctl-validate", "/tmp/install.log"

# Power


def require_bmc(machine: Machine) -> None:
    if not machine.power.is_remote or machine.region.connected:
        return
    vlan = machine.boot_interface and machine.boot_interface.vlan
    if vlan and vlan.primary_rack:
        message = f"Unable to connect to any rack controller {vlan.primary_rack.system_id}"
        raise Refusal(503, f"{message}; no connections available.", {"Retry-After": "10"})
    raise Refusal(503, f"No rack controllers can access the BMC of node {machine.hostname}")


def switch(machine: Machine, state: str) -> None:
    if machine.power.is_remote:
        machine.power_state = state


# Work that ends by itself


def begin(machine: Machine, status: Status) -> None:
    machine.become(status)
    machine.region.jobs.start(machine, WORK[status].name, lambda: end(machine), status == Status.RELEASING)


def end(machine: Machine) -> None:
    """Finish the present work, unless a test has planned its failure."""
    work = WORK[machine.status]
    planned = machine.region.part(Fleet).planned_failures
    for alias in aliases(machine):
        if reasons := planned.get((alias, work.name)):
            fail(machine, reasons.popleft())
            return
    work.succeed(machine)


def fail(machine: Machine, reason: str) -> None:
    machine.log("Marking node failed", "ERROR", reason, action="mark_failed")
    end_scripts(machine, "Failed")
    machine.error_description = reason
    machine.become(FAILURES[machine.status])


def end_scripts(machine: Machine, result: str) -> None:
    machine.commissioning.end(result)
    machine.testing.end(result)
    machine.installation.end(result)


# Commissioning


def _new_run(machine: Machine, scripts: Iterable[tuple[str, str]]) -> ScriptRun:
    """`scripts` are names, each with its disk if it has one."""
    results = [ScriptResult(machine.region.next_id("scriptresult"), *script) for script in scripts]
    return ScriptRun(machine.region.next_id("scriptset"), "Pending", results)


def queue_scripts(machine: Machine, scripts: Sequence[str] = (), tests: Sequence[str] = ()) -> None:
    """`scripts` and `tests` are the names and tags that were asked for, if any."""
    names = commissioning_scripts(machine.region, scripts)
    machine.commissioning = _new_run(machine, ((name, "") for name in names))
    for script in machine.commissioning.scripts:
        if script.name == BMC_SCRIPT and "bmc_config" in machine.skipped:
            script.status, script.exit_status = "Skipped", 0
    disks = [disk.name for disk in machine.hardware.disk_list()] if machine.hardware else [""]
    chosen = testing_scripts(machine.region, tests)
    runs = ((test.name, disk) for test in chosen for disk in (disks if "storage" in test.tags else [""]))
    testing = _new_run(machine, runs)
    if "none" not in tests:
        machine.testing = testing


def script_fails(machine: Machine, name: str) -> None:
    """No error is recorded on the machine: only the script's result says why."""
    if name == DISK_TEST:
        _commissioned(machine)
    run = machine.testing if name == DISK_TEST else machine.commissioning
    run.fail(name, 3, f"{name}: checking\nerror: the check failed\n")
    machine.testing.end("Aborted")
    machine.log("Script", "INFO", f"{name} failed")
    if machine.status == Status.COMMISSIONING:
        discover(machine)
        machine.owner = None
    machine.become(FAILURES[machine.status])
    machine.log(machine.status.label)


def commission(machine: Machine, user: User, skipped: set[str], scripts: list[str], tests: list[str]) -> None:
    """If the BMC is out of reach the status is restored, but not the owner, storage or links."""
    old_status = machine.status
    machine.log_request(user, "starting node commissioning")
    machine.log("Commissioning")
    machine.owner, machine.skipped = user, skipped
    queue_scripts(machine, scripts, tests)
    forget_configuration(machine)
    begin(machine, Status.COMMISSIONING)
    try:
        require_bmc(machine)
    except Refusal:
        reason = (
            f"({user.name}) - Aborting COMMISSIONING and reverting to {old_status.name}. "
            "Unable to power control the node. Please check power credentials."
        )
        machine.log("Failed to query node's BMC", "WARNING", reason, user.name)
        end_scripts(machine, "Unknown")
        if "bmc_config" in skipped:  # the skipped script is the only one with a result
            machine.commissioning.result = "Passed"
        machine.become(old_status)
        raise


def _commissioned(machine: Machine) -> None:
    discover(machine)
    machine.commissioning.end("Passed")
    if machine.testing.result == "Pending":
        begin(machine, Status.TESTING)
    else:
        make_ready(machine)


def make_ready(machine: Machine) -> None:
    end_scripts(machine, "Passed")
    machine.owner = None
    switch(machine, "off")
    machine.become(Status.READY)


# Deployment


def allocate(machine: Machine, user: User, comment: str = "") -> None:
    machine.log_request(user, "acquiring node", comment)
    machine.storage.lend_filesystems()
    machine.owner = user
    machine.become(Status.ALLOCATED)


def deploy(machine: Machine, user: User, comment: str = "") -> None:
    machine.log_request(user, "starting deployment", comment)
    machine.installation = ScriptRun() if machine.ephemeral_deploy else _new_run(machine, [(INSTALL_LOG, "")])
    begin(machine, Status.DEPLOYING)
    machine.log("Deploying")


def claim_addresses(machine: Machine) -> None:
    addresses = machine.region.addresses
    for link in machine.links():
        if link.alloc_type == Alloc.AUTO and link.subnet and not link.ip:
            addresses.assign(link, addresses.next_free(link.subnet), link.subnet)
            addresses.take_id()  # MAAS finds the address through a row of its own


def free_addresses(machine: Machine) -> None:
    for link in machine.links():
        if link.alloc_type == Alloc.AUTO:
            machine.region.addresses.assign(link, None, link.subnet)


def installer_fails(machine: Machine) -> None:
    log = (
        "curtin: Installation started.\nAn error occured handling 'sda': OSError - no such disk\n"
        "curtin: Installation failed with exception\n"
    )
    machine.installation.fail(INSTALL_LOG, 1, log)
    switch(machine, "on")
    fail(machine, "Installation failed (refer to the installation log for more information).")


def _deployed(machine: Machine) -> None:
    machine.installation.end("Passed")
    machine.netboot = machine.ephemeral_deploy
    switch(machine, "on")
    machine.become(Status.DEPLOYED)
    machine.log("Deployed")


# Release


def erase(machine: Machine, options: set[str]) -> None:
    machine.erased_with = options
    machine.region.next_id("scriptset")
    begin(machine, Status.DISK_ERASING)


def release(machine: Machine) -> None:
    """Releasing lasts until the machine is off, so one that is not known to be on is Ready at once."""
    begin(machine, Status.RELEASING)
    machine.log("Releasing")
    machine.osystem, machine.distro_series, machine.hwe_kernel, machine.netboot = "", "", None, True
    machine.enable_hw_sync = False
    machine.storage.drop_lent_filesystems()
    if machine.power_state != "on" or not machine.power.is_remote:
        _released(machine)


def _released(machine: Machine) -> None:
    switch(machine, "off")
    free_addresses(machine)
    machine.owner, machine.annotations = None, {}
    machine.become(Status.READY if machine.commissioning.result == "Passed" else Status.NEW)
    machine.log("Released")


# Rescue


def _rescued(machine: Machine) -> None:
    switch(machine, "on")
    machine.become(Status.RESCUE_MODE)


def _left_rescue(machine: Machine) -> None:
    if machine.resting_status != Status.DEPLOYED:
        machine.owner = None
        switch(machine, "off")
    machine.become(machine.resting_status)
    machine.log("Exited rescue mode")


@dataclass
class Work:
    name: str  # in `durations` and `fail_next`
    succeed: Callable[[Machine], None]


WORK = {
    Status.COMMISSIONING: Work("commission", _commissioned),
    Status.TESTING: Work("test", make_ready),
    Status.DEPLOYING: Work("deploy", _deployed),
    Status.DISK_ERASING: Work("erase", release),
    Status.RELEASING: Work("release", _released),
    Status.ENTERING_RESCUE_MODE: Work("enter_rescue", _rescued),
    Status.EXITING_RESCUE_MODE: Work("exit_rescue", _left_rescue),
}
