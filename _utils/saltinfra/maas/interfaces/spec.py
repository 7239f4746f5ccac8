"""What stands under a machine's `interfaces`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from saltinfra.core.plan import Obj, Path
from saltinfra.core.reading import canonical
from saltinfra.core.spec import KEY, LOCAL, Entry, Spec
from saltinfra.core.values import Address, Mac, WordSet
from saltinfra.maas.matching import NOT_ABSENT, Match

Count = Annotated[int, Field(ge=0)]
BondMode = Literal[
    "balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb"
]

LINK_KEYS = ("subnet", "mode", "ip", "gateway", "default_gateway")


class Link(Spec):
    aliases = {"ip_address": "ip"}

    subnet: str | None = None
    """Its pillar key, name or CIDR. By default, the subnet that holds `ip`."""
    mode: Literal["static", "auto", "dhcp", "link_up", "unconfigured"] | None = None
    """By default `static` with an `ip`, else `auto`. `unconfigured` is `link_up`: up, with no address."""
    ip: Address | None = None
    """For `static`. Without it, MAAS picks an address, which then stays."""
    default_gateway: bool = False
    """Make this subnet's gateway the machine's default route, for its IP version."""
    gateway: Address | None = None
    """Like `default_gateway: true`. MAAS uses the subnet's `gateway_ip`; any other gets a warning."""

    @property
    def link_mode(self) -> str:
        """The mode in MAAS's words."""
        return "link_up" if self.mode == "unconfigured" else self.mode or ("static" if self.ip else "auto")

    def problems(self) -> Iterator[tuple[Path, str]]:
        mode = self.link_mode
        if self.ip and mode != "static":
            yield ("ip",), f"{self.ip} does nothing in mode `{self.mode}`; write `mode: static`, or remove it"
        if self.default_gateway and mode not in ("auto", "static"):
            yield ("default_gateway",), f"takes mode `static` or `auto`, not `{self.mode}`"


def speed(value: Any) -> int:
    """In Mbit/s, as MAAS counts."""
    units = r"(?:([mg])(?:b|be|bps|b/s|bit|bit/s)?)?"
    found = re.fullmatch(rf"([0-9]{{1,9}}(?:\.[0-9]{{1,3}})?) ?{units}", canonical(value))
    if not found:
        raise ValueError("should be a speed such as 10G, or a number of Mbit/s")
    return round(float(found[1]) * (1000 if found[2] == "g" else 1))


def boolean_or_any(value: Any) -> bool | str:
    text = canonical(value)
    if text not in ("any", "true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("should be true, false or `any`")
    return text if text == "any" else text in ("true", "yes", "on", "1")


class NicMatch(Match):
    """A NIC has to meet all the keys that are given."""

    pxe: bool | None = None
    """Whether it is the one that the machine boots from."""
    min_speed: Annotated[int, BeforeValidator(speed)] | None = None
    """Such as `10G`; a bare number counts Mbit/s. It is the link's speed, or without a link the NIC's."""
    vendor: Annotated[str, Field(max_length=255)] | None = None
    """Text or a glob that occurs in its vendor's name, in any letter case."""
    connected: Annotated[bool | Literal["any"], BeforeValidator(boolean_or_any)] = True
    """Whether it has a cable. `any` takes both."""


class Interface(Entry, Link):
    """A link's keys may stand here, for an interface that has only one."""

    aliases = {"mac_address": "mac", "parent": "parents", "vid": "vlan", **Link.aliases}

    type: Literal["physical", "bond", "vlan", "bridge"] | None = None
    """Needed to create one. `eth` means `physical`."""
    mac: Annotated[Mac | None, KEY] = None
    """Finds a physical interface. For a bond or bridge, its own address: by default its first parent's."""
    match: Annotated[NicMatch | None, KEY, LOCAL] = None
    """Picks physical interfaces by what they are, unless `mac` or `id` is given. The key is then a label."""
    name: Annotated[str | None, KEY] = None
    """By default the key, unless `mac` or `match` finds the interface: then only `name` renames it."""
    parents: WordSet[str] = []
    """Their keys here, or their names in MAAS."""
    fabric: str | None = None
    """By default that of the linked subnets, or of the parents."""
    vlan: Count | None = None
    """A VID. By default that of the linked subnets, or of the parents. Above 4094, a VLAN's id in MAAS."""
    mtu: Annotated[int, Field(ge=552, le=65535)] | None = None
    """By default, the VLAN's."""
    tags: WordSet[str] = []
    accept_ra: bool | None = None
    """Accept IPv6 router advertisements. Once set, it cannot be unset."""
    links: list[Link] = []
    """All of its links; `[]` leaves it up, with no address."""
    bond_mode: BondMode = "balance-rr"
    bond_miimon: Count = 100
    """Milliseconds between checks of the members' links."""
    bond_downdelay: Count = 0
    """Milliseconds before a member whose link failed is taken out."""
    bond_updelay: Count = 0
    """Milliseconds before a member whose link returned is used again."""
    bond_num_grat_arp: Count = 1
    """How many gratuitous ARPs announce a failover."""
    bond_lacp_rate: Literal["fast", "slow"] = "fast"
    bond_xmit_hash_policy: Literal["layer2", "layer2+3", "layer3+4", "encap2+3", "encap3+4"] = "layer2"
    bridge_type: Literal["standard", "ovs"] = "standard"
    bridge_stp: bool = False
    """Run the spanning tree protocol."""
    bridge_fd: Count = 15
    """The forward delay, in seconds."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Callable[[str, str], None]) -> Obj:
        if raw.get("gateway") and not any(raw.get(key) for key in ("subnet", "mode", "ip", "links")):
            warn("gateway", "does nothing without a link; give its `subnet` or `ip` beside it")
        return raw | {"type": "physical"} if canonical(raw.get("type")) in ("eth", "ethernet") else raw

    @property
    def effective_match(self) -> NicMatch | None:
        return None if self.mac or self.id else self.match

    @property
    def declared_links(self) -> list[Link] | None:
        """None if the links are unmanaged."""
        if self.has("links"):
            return self.links
        return [self] if self.subnet or self.mode or self.ip else None

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        if self.has("links"):
            for key in (key for key in LINK_KEYS if getattr(self, key)):
                yield (key,), "cannot stand beside `links`; move it into one of them"
        yield from self._link_problems()
        yield from self._type_problems()
        yield from self._match_problems()

    def _match_problems(self) -> Iterator[tuple[Path, str]]:
        if not (match := self.effective_match):
            return
        if self.absent:
            yield ("match",), NOT_ABSENT
        if self.parents or self.type not in (None, "physical"):
            yield (
                ("match",),
                "picks physical interfaces; give it an entry of its own, and name that in `parents`",
            )
        links = self.declared_links or []
        single = {
            "name": self.name,
            "ip": any(link.ip for link in links),
            "default_gateway": any(link.default_gateway or link.gateway for link in links),
        }
        for key in (key for key, is_given in single.items() if is_given and match.count != 1):
            yield ("match", "count"), f"several interfaces cannot share one `{key}`; give each its own label"

    def _link_problems(self) -> Iterator[tuple[Path, str]]:
        links = self.declared_links or []
        for index, link in enumerate(links):
            if link.link_mode in ("auto", "static") and not (link.subnet or link.ip):
                where = ("links", str(index)) if self.has("links") else ()
                yield (*where, "subnet"), f"is required in mode `{link.link_mode}`"
        if self.default_gateway and self.declared_links is None:
            yield ("default_gateway",), "belongs to a link; give its `subnet` or `ip` beside it"
        modes = Counter(link.link_mode for link in links)
        if modes["link_up"] and len(links) > 1:
            yield ("links",), "`link_up` means no address, so it cannot stand beside another link"
        if modes["dhcp"] > 1:
            yield ("links",), "MAAS allows one `dhcp` link on an interface"

    def _type_problems(self) -> Iterator[tuple[Path, str]]:
        for key in sorted(self.model_fields_set):
            owner = key.partition("_")[0]
            if owner in ("bond", "bridge") and self.type not in (None, owner):
                yield (key,), f"is for a {owner}, and this interface's `type` is {self.type}"
        if self.has("parents"):
            if self.type == "physical":
                yield ("parents",), "a physical interface has none; is its `type` bond, vlan or bridge?"
            elif self.type in ("vlan", "bridge") and len(self.parents) != 1:
                yield ("parents",), f"a {self.type} interface has exactly one, not {len(self.parents)}"
            elif not self.parents:
                yield ("parents",), "should name at least one interface"
        if self.type == "vlan" and self.vlan == 0:
            yield ("vlan",), "a VLAN interface takes a tagged VLAN; the untagged one is its parent's"
        if self.type == "vlan" and self.mac:
            yield ("mac",), "a VLAN interface has its parent's address; remove it"


def from_old_schema(raw: Obj) -> Obj:
    """A machine's entry, with its older `interface` block as one of `interfaces`, under the key `interface`.

    The block's MAC is the machine's PXE MAC. A block with nothing else declares no interface.
    """
    block = raw.get("interface")
    if block is not None and not isinstance(block, dict):
        raise ValueError("`interface` should be a mapping with the keys mac, subnet, ip and gateway")
    entry = {key: value for key, value in raw.items() if key != "interface"}
    block = {canonical(key): value for key, value in (block or {}).items() if value not in (None, "")}
    if "mac" in block:
        entry["pxe_interface_mac"] = block["mac"]
    if block.keys() <= {"mac"}:
        return entry
    macs = entry.get("pxe_interface_mac")
    if not macs:
        raise ValueError("`interface` needs a `mac`, to say which interface it configures")
    if entry.get("interfaces") is None:  # the block does not declare the collection
        entry.pop("prune", None)
    others = entry.get("interfaces") or {}
    if isinstance(others, dict):
        mac = macs[0] if isinstance(macs, list) else macs
        entry["interfaces"] = {"interface": block | {"mac": mac}} | others
    return entry
