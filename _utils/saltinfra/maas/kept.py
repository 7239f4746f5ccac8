"""What a run keeps of a machine. MAAS's reply is many times larger, and a site has thousands.

To use another field, add it here. Until then, asking for it raises `NotKept`, even with `get` or `in`.
"""

import hashlib
import json
import sys
from functools import lru_cache
from typing import Any, ClassVar

from saltinfra.core.plan import Obj


class NotKept(Exception):
    """A fault in this code. It is no KeyError, so that nothing takes it for a field that MAAS left out."""


class Kept(dict[str, Any]):
    """Those of an object's `fields` that MAAS sent."""

    __slots__ = ()
    fields: ClassVar[dict[str, type["Kept"] | None]]  # each with what is kept of it, or None for all

    @classmethod
    def of(cls, value: Any) -> Any:
        """`value` is an object, a list of them, or None."""
        if isinstance(value, list):
            return [cls.of(item) for item in value]
        return cls._of_object(value) if isinstance(value, dict) else value

    @classmethod
    def _of_object(cls, value: Obj) -> "Kept":
        kept = cls()
        for key, part in cls.fields.items():
            if key in value:
                held = value[key]
                # Most texts are the same on every machine, and one copy serves them all.
                kept[key] = part.of(held) if part else sys.intern(held) if type(held) is str else held
        return kept

    def __missing__(self, key: str) -> Any:
        raise KeyError(self._declared(key))

    def __contains__(self, key: Any) -> bool:
        return super().__contains__(self._declared(key))

    def get(self, key: str, default: Any = None) -> Any:
        return super().get(self._declared(key), default)

    def __or__(self, other: Any) -> Any:
        return type(self)({**self, **other})

    def _declared(self, key: str) -> str:
        if key not in self.fields:
            raise NotKept(f"`{key}` is not kept of MAAS's reply; add it to {__name__}")
        return key


class Shared(Kept):
    """A flat object that many machines have, such as a VLAN. Equal ones are one, so never change it."""

    __slots__ = ()

    @classmethod
    def _of_object(cls, value: Obj) -> Kept:
        return _one_copy(cls, tuple([(key, value[key]) for key in cls.fields if key in value]))


@lru_cache(maxsize=4096)
def _one_copy(cls: type[Kept], items: tuple[tuple[str, Any], ...]) -> Kept:
    return cls(items)


def _shared(fields: str) -> type[Kept]:
    return type("Shared", (Shared,), {"__slots__": (), "fields": dict.fromkeys(fields.split())})


def _only(whole: str, **parts: type[Kept]) -> type[Kept]:
    fields = dict.fromkeys(whole.split()) | parts
    return type("Kept", (Kept,), {"__slots__": (), "fields": fields})


NAMED = _shared("id name")
VLAN = _shared("id vid fabric fabric_id")
LINK = _only("id mode ip_address", subnet=_only("id cidr gateway_ip", vlan=VLAN))
INTERFACE = _only(
    "id name type mac_address parents tags params vendor link_connected link_speed interface_speed",
    vlan=VLAN,
    links=LINK,
)
FILESYSTEM = _shared("fstype label mount_point mount_options")
# The same code reads block devices and partitions, so either may be asked for the other's fields.
HOLDER = "id type size tags used_for model serial id_path device_id"
PARTITION = _only(f"{HOLDER} path bootable", filesystem=FILESYSTEM)
BLOCK_DEVICE = _only(f"{HOLDER} name", filesystem=FILESYSTEM, partitions=PARTITION)
ID = _only("id")
MACHINE = _only(
    """
    system_id hostname fqdn node_type description owner locked tag_names workload_annotations
    status status_name status_message error_description commissioning_status_name
    current_commissioning_result_id current_testing_result_id current_installation_result_id
    architecture cpu_count memory bios_boot_method power_type power_state ip_addresses
    osystem distro_series hwe_kernel min_hwe_kernel enable_hw_sync ephemeral_deploy enable_kernel_crash_dump
    """
    " name"  # a machine has none, but the planner asks every object for it
    " storage_digest",  # our own; see `kept_machine`
    zone=NAMED,
    pool=NAMED,
    pod=NAMED,
    domain=_shared("id name is_default"),
    hardware_info=_only("system_serial"),
    interface_set=INTERFACE,
    boot_interface=_only("id name mac_address"),
    default_gateways=_only("", ipv4=_shared("link_id"), ipv6=_shared("link_id")),
    blockdevice_set=BLOCK_DEVICE,
    physicalblockdevice_set=_shared("name"),
    boot_disk=_shared("name"),
    raids=ID,
    volume_groups=ID,
    bcaches=ID,
    cache_sets=ID,
)


def kept_machine(reply: Obj) -> Obj:
    """Its `storage_digest` changes with any field of a block device, kept or not, such as a UUID."""
    devices = sorted(reply.get("blockdevice_set", ()), key=lambda device: device["id"])
    machine: Obj = MACHINE.of(reply)
    machine["storage_digest"] = hashlib.sha256(json.dumps(devices, sort_keys=True).encode()).digest()
    return machine
