"""The operations that change a machine's status or power.

MAAS renders its answer before it talks to a BMC or claims addresses, so most answers here are made early.
"""

import re

from sandbox.maas.api.scripts import script_choices
from sandbox.maas.errors import JSON, Refusal, invalid
from sandbox.maas.forms import Errors, not_a_choice
from sandbox.maas.model import Alloc
from sandbox.maas.nodes import lifecycle, status
from sandbox.maas.nodes.fleet import may_use, to_change, to_read
from sandbox.maas.nodes.images import find_image
from sandbox.maas.nodes.machine import Machine
from sandbox.maas.nodes.scripts import ScriptRun
from sandbox.maas.nodes.status import Status
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json
from sandbox.server import Reply

MACHINE = "machines/{system_id}/"
# What is aborted, and the status that this leaves.
ABORTS = {
    Status.COMMISSIONING: ("commissioning", Status.NEW),
    Status.TESTING: ("testing", Status.READY),
    Status.DEPLOYING: ("deployment", Status.ALLOCATED),
    Status.DISK_ERASING: ("disk erasing", Status.FAILED_DISK_ERASING),
}


@route("POST", MACHINE, "commission")
def commission(call: Call, system_id: str) -> Json:
    machine = to_change(call, system_id, Machine, admin=True)
    if machine.status not in status.CAN_COMMISSION:
        raise invalid("__all__", "Commission is not available because of the current state of the node.")
    return start_commissioning(call, machine)


def _chosen_scripts(call: Call, errors: Errors, type: str) -> list[str]:
    """Of a repeated key, only the last value counts."""
    field = f"{type}_scripts"
    words = call.form.get(field).split(",") if field in call.form else []
    choices = script_choices(call.region, type) | ({"none"} if type == "testing" else set())
    if unknown := [word for word in words if word not in choices]:
        errors.add(field, not_a_choice(unknown[0]))
    return words


def start_commissioning(call: Call, machine: Machine) -> Json:
    errors = Errors(call.form)
    scripts, tests = _chosen_scripts(call, errors, "commissioning"), _chosen_scripts(call, errors, "testing")
    errors.check()
    _require_power_type(machine)
    skipped = {part for part in ("bmc_config", "networking", "storage") if call.form.flag(f"skip_{part}")}
    lifecycle.commission(machine, call.user, skipped, scripts, tests)
    return _shown_then_switched(machine, "on")


@route("POST", MACHINE, "deploy")
def deploy(call: Call, system_id: str) -> Json:
    machine, form = to_change(call, system_id, Machine), call.form
    if form.get("enable_hw_sync", "true").lower() not in ("true", "false", "1", "0"):
        raise Refusal(400, "Invalid enable_hw_sync: Value should be 'true' or 'false'")
    if form.switch("install_rackd"):
        raise Refusal(400, "Deploying a machine as a rackd has been disabled and it's not supported anymore.")
    if machine.status == Status.READY and machine.owner not in (None, call.user):
        raise Refusal(409, "Can't allocate a machine belonging to another user.")
    if machine.status not in (Status.READY, Status.ALLOCATED):
        raise Refusal(409, f"Can't deploy a machine that is in the '{machine.status.label}' state")
    return _start_deployment(call, machine, form.get("distro_series"), form.get("hwe_kernel"))


def _start_deployment(call: Call, machine: Machine, series: str, kernel: str) -> Json:
    image = find_image(call.region, machine.architecture, series, kernel)
    in_memory = call.form.switch("ephemeral_deploy") or not machine.storage.disks
    _require_address_family(machine)
    if (
        not in_memory
        and image.osystem in ("ubuntu", "centos", "rhel")
        and not machine.storage.mounted_at("/")
    ):
        raise invalid("storage", "Mount the root '/' filesystem to be able to deploy this node.")
    if machine.power.is_remote and not call.region.connected:
        call.region.next_id("scriptset")  # the installation's, made and rolled back
        raise Refusal(500, f"Error determining BMC task queue for machine {machine.system_id}")
    if machine.status == Status.READY:
        lifecycle.allocate(machine, call.user, call.form.get("comment"))
    machine.osystem, machine.distro_series, machine.hwe_kernel = image.osystem, image.series, image.kernel
    machine.min_hwe_kernel = machine.min_hwe_kernel or ""
    machine.ephemeral_deploy, machine.user_data = in_memory, call.form.get("user_data", None)
    machine.enable_hw_sync = call.form.switch("enable_hw_sync")
    machine.enable_kernel_crash_dump = _gets_crash_dumps(call, machine)
    lifecycle.deploy(machine, call.user, call.form.get("comment"))
    shown = machine.json()
    try:
        lifecycle.claim_addresses(machine)
    except Refusal:
        lifecycle.free_addresses(machine)
        machine.become(Status.ALLOCATED)
        raise
    return shown


def _gets_crash_dumps(call: Call, machine: Machine) -> bool:
    """A small machine goes without, silently."""
    option, hardware = "enable_kernel_crash_dump", machine.hardware
    is_wanted = (
        call.form.get(option).lower() != "false" if option in call.form else call.region.config.get(option)
    )
    return bool(is_wanted and hardware and hardware.cpu_count >= 4 and hardware.memory >= 6144)


def _require_address_family(machine: Machine) -> None:
    """It has to be able to reach the rack that boots it."""
    vlan = machine.boot_interface and machine.boot_interface.vlan
    if not vlan or not vlan.primary_rack:
        return
    rack_links = [link for nic in vlan.primary_rack.nics() for link in nic.links]
    families = {link.subnet.network.version for link in rack_links if link.subnet}
    if not any(
        link.subnet.network.version in families if link.subnet else link.alloc_type == Alloc.DHCP
        for link in machine.links()
    ):
        raise invalid("network", "Node has no address family in common with the server")


@route("POST", MACHINE, "release")
def release(call: Call, system_id: str) -> Json:
    if not call.form.lists and call.region.since("3.6") and not call.region.since("3.7"):
        raise Refusal(400)  # as its users report; there is no recording of 3.6
    machine = to_change(call, system_id, Machine)
    if machine.status in (Status.READY, Status.RELEASING):
        return machine.json()
    if machine.status not in status.CAN_RELEASE:
        raise Refusal(409, f"Machine cannot be released in its current state ('{machine.status.label}').")
    options = {option for option in ("quick_erase", "secure_erase") if call.form.flag(option)}
    erasing = options or call.form.flag("erase") or call.region.config.get("enable_disk_erasing_on_release")
    if erasing or machine.power_state == "on":
        lifecycle.require_bmc(machine)
    machine.log_request(call.user, "erasing disk" if erasing else "releasing node", call.form.get("comment"))
    if erasing:
        lifecycle.erase(machine, options)
        return _shown_then_switched(machine, "on")
    lifecycle.release(machine)
    return machine.json()


@route("POST", MACHINE, "abort")
def abort(call: Call, system_id: str) -> Json:
    machine = to_change(call, system_id, Machine)
    if machine.status not in ABORTS:
        raise Refusal(
            409, f"Cannot abort in current state: node {system_id} is in state {machine.status.label}."
        )
    lifecycle.require_bmc(machine)
    work, afterwards = ABORTS[machine.status]
    machine.log_request(call.user, f"aborting {work}", call.form.get("comment"))
    machine.log(f"Aborted {work}")
    if afterwards in (Status.NEW, Status.READY):
        machine.owner = None
    shown = _shown_then_switched(machine, "off")
    lifecycle.end_scripts(machine, "Unknown")
    machine.become(afterwards)
    return shown


@route("POST", MACHINE, "lock")
def lock(call: Call, system_id: str) -> Json:
    machine = _lockable(call, system_id)
    if machine.locked:
        raise Refusal(409, "Machine is already locked")
    if machine.status not in (Status.DEPLOYED, Status.DEPLOYING):
        raise Refusal(409, "Can't lock, node is not deployed or deploying")
    machine.log_request(call.user, "locking node", call.form.get("comment"))
    machine.locked = True
    return machine.json()


@route("POST", MACHINE, "unlock")
def unlock(call: Call, system_id: str) -> Json:
    machine = _lockable(call, system_id)
    if not machine.locked:
        raise Refusal(409, "Machine is not locked")
    machine.log_request(call.user, "unlocking node", call.form.get("comment"))
    machine.locked = False
    return machine.json()


def _lockable(call: Call, system_id: str) -> Machine:
    machine = to_read(call, system_id, Machine)
    if not may_use(call, machine):
        raise Refusal(403)
    return machine


@route("POST", MACHINE, "mark_broken")
def mark_broken(call: Call, system_id: str) -> Json:
    machine = to_change(call, system_id, Machine)
    if machine.owner is not call.user:
        raise Refusal(403)
    comment = call.form.get("comment") or call.form.get("error_description")
    machine.log_request(call.user, "marking node broken", comment)
    if machine.status in status.CAN_RELEASE:
        lifecycle.release(machine)
    machine.become(Status.BROKEN)
    machine.error_description = comment
    shown = _shown_then_switched(machine, "off")
    lifecycle.free_addresses(machine)
    return shown


@route("POST", MACHINE, "mark_fixed")
def mark_fixed(call: Call, system_id: str) -> Json:
    machine = to_change(call, system_id, Machine, admin=True)
    if machine.status != Status.BROKEN:
        raise Refusal(409, "Can't mark a non-broken node as 'Ready'.")
    machine.log_request(call.user, "marking node fixed", call.form.get("comment"))
    is_installed = machine.resting_status == Status.DEPLOYED
    machine.become(Status.DEPLOYED if is_installed else Status.READY)
    if not is_installed:
        machine.owner = None  # its annotations stay
    machine.error_description, machine.installation = "", ScriptRun()
    return machine.json()


@route("POST", MACHINE, "override_failed_testing")
def override_failed_testing(call: Call, system_id: str) -> Json:
    machine = to_change(call, system_id, Machine, admin=True)
    if machine.status != Status.FAILED_TESTING:
        raise Refusal(409, "Unable to override node status. Node is not in 'Failed testing' status.")
    machine.error_description = ""
    lifecycle.make_ready(machine)
    return machine.json()


@route("POST", MACHINE, "rescue_mode")
def rescue_mode(call: Call, system_id: str) -> Json:
    machine = to_change(call, system_id, Machine, admin=True)
    _require_power_type(machine)
    _start_rescue_step(call, machine, Status.ENTERING_RESCUE_MODE, status.CAN_ENTER_RESCUE)
    machine.owner = call.user
    return machine.json()


@route("POST", MACHINE, "exit_rescue_mode")
def exit_rescue_mode(call: Call, system_id: str) -> Json:
    machine = to_change(call, system_id, Machine, admin=True)
    _start_rescue_step(call, machine, Status.EXITING_RESCUE_MODE, status.CAN_EXIT_RESCUE)
    return machine.json()


def _start_rescue_step(call: Call, machine: Machine, step: Status, allowed: set[Status]) -> None:
    if machine.status not in allowed | {step}:
        raise Refusal(409, f"Invalid transition: {machine.status.label} -> {step.label}.")
    lifecycle.require_bmc(machine)
    machine.log_request(call.user, step.label.lower())
    lifecycle.begin(machine, step)
    machine.log(step.label)


@route("POST", MACHINE, "power_on")
def power_on(call: Call, system_id: str) -> Json:
    """On an Allocated machine this is a deployment."""
    machine = to_change(call, system_id, Machine)
    if machine.owner is None:
        raise Refusal(409, "Can't start node: it hasn't been allocated.")
    if machine.status == Status.ALLOCATED:
        return _start_deployment(call, machine, machine.distro_series, machine.hwe_kernel or "")
    lifecycle.require_bmc(machine)
    machine.log_request(call.user, "powering up node", call.form.get("comment"))
    return _shown_then_switched(machine, "on")


@route("POST", MACHINE, "power_off")
def power_off(call: Call, system_id: str) -> Json | Reply:
    """The answer is null if MAAS has no way to do it."""
    machine = to_change(call, system_id, Machine)
    lifecycle.require_bmc(machine)
    machine.log_request(call.user, "powering down node", call.form.get("comment"))
    return _shown_then_switched(machine, "off") if machine.power.is_remote else Reply.of_json(200, None, JSON)


@route("GET", MACHINE, "query_power_state")
def query_power_state(call: Call, system_id: str) -> Json:
    machine = to_read(call, system_id, Machine)
    lifecycle.require_bmc(machine)
    if machine.power_state == "unknown":
        lifecycle.switch(machine, "off")
    return {"state": machine.power_state if machine.power.is_remote else "unknown"}


@route("POST", MACHINE, "set_workload_annotations")
@route("POST", MACHINE, "set_owner_data")
def set_workload_annotations(call: Call, system_id: str) -> Json:
    machine = to_change(call, system_id, Machine)
    if machine.owner is not call.user:
        raise Refusal(409, "Cannot set workload annotation: it hasn't been acquired.")
    if not all(re.fullmatch(r"[\w.-]+", key) for key in call.form.lists):
        raise Refusal(500, "Invalid character in key name")
    if longer := [len(key) for key in call.form.lists if len(key) > 255]:
        raise invalid("key", f"Ensure this value has at most 255 characters (it has {longer[0]}).")
    given = {key: call.form.get(key) for key in call.form.lists if key != "op"}
    if any("\0" in value for value in given.values()):
        raise Refusal(500, "A string literal cannot contain NUL (0x00) characters.")
    merged = machine.annotations | given
    machine.annotations = {key: value for key, value in merged.items() if value}
    return machine.json()


def _require_power_type(machine: Machine) -> None:
    if not machine.power.type:
        raise Refusal(500, "Unconfigured power type. Please configure the power type and try again.")


def _shown_then_switched(machine: Machine, state: str) -> Json:
    shown = machine.json()
    lifecycle.switch(machine, state)
    return shown
