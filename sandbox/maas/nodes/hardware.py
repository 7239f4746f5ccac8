"""What is physically in a machine, for commissioning to find."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

DISKS = (("sda", 500107862016), ("sdb", 500107862016), ("sdc", 1000204886016), ("sdd", 1000204886016))


@dataclass(frozen=True)
class Disk:
    name: str
    size: int
    serial: str | None = None  # by default, HOSTNAME-NAME
    id_path: str | None = None
    model: str = "DISK"
    tags: Sequence[str] = ("ssd",)
    block_size: int = 512


@dataclass(frozen=True)
class Card:
    """A network interface."""

    name: str
    mac: str = ""  # by default, made up
    link_speed: int = 10000
    link_connected: bool = True
    vendor: str = "Acme"
    product: str = "NIC"


@dataclass(frozen=True)
class Hardware:
    disks: Sequence[Sequence[Any] | Mapping[str, Any]] = DISKS  # a Disk's fields, in order or by name
    nics: int | Sequence[str | Mapping[str, Any]] = 4  # how many (eth0...), their names, or a Card's fields
    macs: Sequence[str] = ()  # of the first NICs; the others are made up
    uefi: bool = True
    cpu_count: int = 8
    memory: int = 16384
    subnet: str = "1"  # where it boots, by id, name or CIDR

    def disk_list(self) -> list[Disk]:
        return [Disk(**disk) if isinstance(disk, Mapping) else Disk(*disk) for disk in self.disks]

    def nic_list(self, number: int, enlisted: Sequence[str]) -> list[Card]:
        """Including those that the machine was enlisted with."""
        listed = () if isinstance(self.nics, int) else self.nics
        cards = [Card(nic) if isinstance(nic, str) else Card(**nic) for nic in listed]
        declared, own = [mac.lower() for mac in self.macs], {card.mac for card in cards}
        macs = [mac for mac in enlisted if mac not in declared and mac not in own] + declared
        count = max(self.nics if isinstance(self.nics, int) else len(cards), len(macs))
        cards += [Card(f"eth{index}") for index in range(len(cards), count)]
        macs += [made_up_mac(number, index) for index in range(len(macs), count)]
        return [replace(card, mac=card.mac or mac) for card, mac in zip(cards, macs, strict=True)]


def made_up_mac(number: int, index: int) -> str:
    return f"52:54:01:{number >> 8:02x}:{number & 255:02x}:{index:02x}"
