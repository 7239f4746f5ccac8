"""The records of machines and devices, and their JSON."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from typing import ClassVar

from sandbox.maas.errors import Refusal
from sandbox.maas.model import API, Address, Alloc, Nic, Node, User
from sandbox.maas.nodes.eventlog import LEVELS, Event
from sandbox.maas.nodes.hardware import Hardware
from sandbox.maas.nodes.interface import Interface
from sandbox.maas.nodes.power import Power
from sandbox.maas.nodes.scripts import RESULTS, ScriptRun
from sandbox.maas.nodes.status import FAILURES, HELD, RESCUE, Status
from sandbox.maas.nodes.storage import Storage
from sandbox.maas.nodes.storage_json import StorageView
from sandbox.maas.region import Region
from sandbox.maas.store import Json

DEPLOY_OPTIONS = ("ephemeral_deploy", "enable_hw_sync", "enable_kernel_crash_dump")
_HARDWARE_INFO = {
    "system": "vendor product family version sku serial",
    "cpu": "model",
    "mainboard": "vendor product serial version firmware_vendor firmware_date firmware_version",
    "chassis": "vendor type serial version",
}
# What the simulator does not model reads as it does on a plain physical machine.
_UNMODELLED: Json = {
    **dict.fromkeys(["hardware_uuid", "last_sync", "next_sync", "sync_interval", "swap_size"]),
    "virtualmachine_id": None,
    **dict.fromkeys(["disable_ipv4", "is_dpu"], False),
    "cpu_speed": 0,
    "special_filesystems": [],
    "numanode_set": [{"index": 0, "memory": 0, "cores": [], "hugepages_set": []}],
    "hardware_info": {
        f"{part}_{name}": "Unknown" for part, names in _HARDWARE_INFO.items() for name in names.split()
    },
}


@dataclass(eq=False, kw_only=True, repr=False)
class Host(Node):
    """A machine or a device."""

    region: Region
    number: int  # in order of creation
    interfaces: list[Interface] = field(default_factory=list)
    gateway_links: dict[int, Address] = field(default_factory=dict)  # by IP version
    annotations: dict[str, str] = field(default_factory=dict)
    locked: bool = False

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.hostname}>"

    def nics(self) -> Sequence[Nic]:
        return self.interfaces

    def links(self) -> list[Address]:
        return [link for interface in self.interfaces for link in interface.links]

    def json(self) -> Json:
        kind = type(self).__name__
        return {
            "system_id": self.system_id,
            "hostname": self.hostname,
            "fqdn": self.fqdn,
            "description": self.description,
            "domain": self.domain.json(),
            "zone": self.zone.json(),
            "owner": self.owner and self.owner.name,
            "tag_names": self.tag_names,
            "node_type": self.node_type,
            "node_type_name": kind,
            "interface_set": [interface.json() for interface in self.interfaces],
            "ip_addresses": [str(link.ip) for link in self.links() if link.ip],
            "workload_annotations": self.annotations,
            "owner_data": self.annotations,
            "address_ttl": None,
            "parent": None,
            "resource_uri": f"{API}{kind.lower()}s/{self.system_id}/",
        }


class Device(Host):
    node_type: ClassVar[int] = 1


@dataclass(eq=False, kw_only=True, repr=False)
class Machine(Host):
    storage: Storage
    architecture: str = "amd64/generic"
    status: Status = Status.NEW
    resting_status: Status = Status.NEW  # the last one before this that was neither work nor rescue
    error_description: str = ""
    power: Power = field(default_factory=Power)
    power_state: str = "unknown"
    hardware: Hardware | None = None  # once commissioning has seen it
    pxe_interface: Interface | None = None
    commissioning: ScriptRun = field(default_factory=ScriptRun)
    testing: ScriptRun = field(default_factory=ScriptRun)
    skipped: set[str] = field(default_factory=set)  # by commissioning: bmc_config, networking, storage
    installation: ScriptRun = field(default_factory=ScriptRun)
    osystem: str = ""
    distro_series: str = ""
    hwe_kernel: str | None = None
    min_hwe_kernel: str | None = None
    ephemeral_deploy: bool = False
    enable_hw_sync: bool = False
    enable_kernel_crash_dump: bool = False
    vm_host: str = ""  # the name of the VM host that composed it
    user_data: str | None = None  # as it was sent
    erased_with: set[str] | None = None  # the last erasure's options: quick_erase, secure_erase
    netboot: bool = True
    events: list[Event] = field(default_factory=list)
    headline: Event | None = None  # the newest event above DEBUG

    @property
    def boot_interface(self) -> Interface | None:
        if self.pxe_interface in self.interfaces:
            return self.pxe_interface
        return next(iter(self.interfaces), None)

    @property
    def storage_view(self) -> StorageView:
        return StorageView(self.system_id, self.storage)

    @contextmanager
    def changing_storage(self) -> Iterator[Storage]:
        """A refusal undoes everything, as MAAS's transaction does."""
        before = deepcopy(self.storage)
        try:
            yield self.storage
        except Refusal:
            self.storage = before
            raise

    def become(self, status: Status) -> None:
        if status == self.status:
            return
        self.log("Node changed status", "DEBUG", f"From '{self.status.label}' to '{status.label}'")
        if self.status not in FAILURES and self.status not in RESCUE:
            self.resting_status = self.status
        self.status = status
        self.storage.lent = status in HELD
        self.region.jobs.cancel(self)

    def log(
        self,
        type: str,
        level: str = "INFO",
        description: str = "",
        username: str = "unknown",
        action: str = "",
    ) -> None:
        self.events.append(
            Event(self.region.next_id("event"), self, type, level, description, username, action)
        )
        if LEVELS[level] >= LEVELS["INFO"]:
            self.headline = self.events[-1]

    def log_request(self, user: User, doing: str, comment: str = "") -> None:
        self.log(f"User {doing}", "DEBUG", f"({user.name})" + (f" - {comment}" if comment else ""), user.name)

    def json(self) -> Json:
        hardware, boot_interface = self.hardware, self.boot_interface
        shown = super().json() | _UNMODELLED | self.storage_view.machine_fields() | self._script_results()
        shown |= {
            "architecture": self.architecture,
            "pool": self.pool and self.pool.json(),
            "status": self.status.value,
            "status_name": self.status.label,
            "status_message": self.headline and self.headline.message,
            "status_action": self.headline and self.headline.action,
            "locked": self.locked,
            "power_type": self.power.type,
            "power_state": self.power_state,
            "cpu_count": hardware.cpu_count if hardware else 0,
            "memory": hardware.memory if hardware else 0,
            "bios_boot_method": hardware and ("uefi" if hardware.uefi else "pxe"),
            "boot_interface": boot_interface and boot_interface.json(),
            "default_gateways": {f"ipv{version}": self._gateway(version) for version in (4, 6)},
            "osystem": self.osystem,
            "distro_series": self.distro_series,
            "hwe_kernel": self.hwe_kernel,
            "min_hwe_kernel": self.min_hwe_kernel,
            **{option: getattr(self, option) for option in DEPLOY_OPTIONS},
            "pod": {"id": 1, "name": self.vm_host} if self.vm_host else None,
            "netboot": self.netboot,
        }
        if self.region.since("3.5"):
            shown["error_description"] = self.error_description
        return shown

    def _script_results(self) -> Json:
        results = {f"{part}_test": "Unknown" for part in ("cpu", "memory", "network", "interface", "other")}
        results["commissioning"] = self.commissioning.result
        results["testing"] = results["storage_test"] = self.testing.result.replace("Aborted", "Unknown")
        return {
            **{f"{name}_status": RESULTS[result] for name, result in results.items()},
            **{f"{name}_status_name": result for name, result in results.items()},
            "current_commissioning_result_id": self.commissioning.id,
            "current_testing_result_id": self.testing.id,
            "current_installation_result_id": self.installation.id,
        }

    def _gateway(self, version: int) -> Json:
        """That of the chosen link; else DHCP VLANs go first, then bonds and bridges, then static links."""
        ranked = []
        for interface in self.interfaces:
            rank = {"physical": 1 if interface is self.boot_interface else 2, "vlan": 3}.get(
                interface.type, 0
            )
            for link in interface.links:
                subnet = link.subnet
                if not subnet or not subnet.gateway_ip or subnet.network.version != version:
                    continue
                if link is self.gateway_links.get(version):
                    return {"gateway_ip": str(subnet.gateway_ip), "link_id": link.id}
                if link.alloc_type != Alloc.DHCP:
                    order = (not subnet.vlan.dhcp_on, rank, link.alloc_type == Alloc.AUTO, interface.id)
                    ranked.append((order, str(subnet.gateway_ip)))
        return {"gateway_ip": min(ranked)[1] if ranked else None, "link_id": None}
