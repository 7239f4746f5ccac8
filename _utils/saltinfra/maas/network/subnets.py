from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Any, Literal

from netaddr import IPAddress, IPNetwork
from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj, Order, Path
from saltinfra.core.planning.item import Difference, Item, released
from saltinfra.core.planning.kind import Read
from saltinfra.core.reading import canonical
from saltinfra.core.spec import KEY, Entry
from saltinfra.core.values import Address, Network, Words, network
from saltinfra.maas.maas_kind import MaasKind, Spelling
from saltinfra.maas.network.fabrics import Fabric, Fabrics
from saltinfra.maas.network.ipranges import IpRange, IpRanges, overlap
from saltinfra.maas.network.old_formula import Warn, current_subnet
from saltinfra.maas.network.protocols import SubnetLookup
from saltinfra.maas.network.vlans import Vlan
from saltinfra.maas.step_keys import moved_off


class Subnet(Entry):
    cidr: Annotated[Network | None, KEY] = None
    """May be left out where the key is the CIDR, or the name of a subnet that exists."""
    name: str | None = None
    """By default, the key."""
    description: str = ""
    fabric: str | None = None
    vlan: Annotated[int, Field(ge=0, le=4094)] | None = None
    """A VID. Without it, a subnet that changes fabric goes to the untagged VLAN."""
    gateway_ip: Address | None = None
    dns_servers: Words[Address] = []
    managed: bool = True
    """When false, MAAS gives out addresses only from the reserved ranges."""
    allow_dns: bool = True
    """Let its hosts use MAAS as their DNS resolver."""
    allow_proxy: bool = True
    """Let its hosts use MAAS's HTTP proxy."""
    rdns_mode: Literal[0, 1, 2] = 2
    """Reverse DNS: 0 off, 1 on, 2 on with RFC 2317 glue."""
    ipranges: dict[str, IpRange] = {}
    """The keys are labels."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Warn) -> Obj:
        return current_subnet(raw, warn)

    def problems(self) -> Iterator[tuple[Path, str]]:
        ranges = {name: iprange for name, iprange in self.ipranges.items() if not iprange.absent}
        if self.cidr:
            if self.gateway_ip and not _may_route(self.gateway_ip, self.cidr):
                yield ("gateway_ip",), f"{self.gateway_ip} is outside {self.cidr}; correct one of them"
            for name, iprange in ranges.items():
                yield from ((("ipranges", name, key), misfit) for key, misfit in iprange.misfits(self.cidr))
        bounds = sorted(
            (IPAddress(r.start), IPAddress(r.end), n) for n, r in ranges.items() if r.start and r.end
        )
        for lower, (start, end, name) in pairwise(bounds):
            if overlap(lower[:2], (start, end)):
                yield ("ipranges", name), f"{start} to {end} overlaps `{lower[2]}`, which ends at {lower[1]}"


def with_cidrs(subnets: Obj) -> Obj:
    """Spell out the CIDR that a key gives, so that it is checked with the rest of the tree."""

    def spelt_out(key: Any, entry: Any) -> Any:
        is_implied = isinstance(entry, dict) and "cidr" not in map(canonical, entry) and as_cidr(key)
        return entry | {"cidr": key} if is_implied else entry

    return {key: spelt_out(key, {} if entry is None else entry) for key, entry in subnets.items()}


def _may_route(gateway: str, cidr: str) -> bool:
    ip, subnet = IPAddress(gateway), IPNetwork(cidr)
    return bool(ip in subnet or (ip.version == subnet.version == 6 and ip.is_link_local()))


def as_cidr(reference: object) -> str | None:
    """The CIDR that a reference to a subnet spells, if it spells one."""
    with suppress(ValueError):
        return network(str(reference).removeprefix("cidr:")) if "/" in str(reference) else None
    return None


def cleared(path: Path) -> Hashable:
    """The key that a subnet's update needs. No step gives it; `SideEffects` fails it to stop the update."""
    return "cleared", path


class Subnets(MaasKind[Subnet]):
    """Subnets. Each is found by its CIDR. Other entries refer to one by key, name, CIDR or `cidr:CIDR`."""

    noun = "subnet"
    example = "10.30.0.0/24: {gateway_ip: 10.30.0.1}"
    spec = Subnet
    place = ("region", "subnets")
    confirms_deletion = True
    endpoint = "subnets/"
    children = (IpRanges,)
    required = ("cidr",)
    spellings = {"name": Spelling(r"[.: \w/-]{1,255}", "up to 255 letters, digits, spaces and `.:/_-`")}

    def reads_with_listing(self) -> Iterator[Read]:
        if any(
            entry.has("ipranges") and not entry.absent for entry in (self.collection.entries or {}).values()
        ):
            yield partial(self.service.read, IpRanges.endpoint)

    def name_of(self, obj: Obj) -> str:
        return str(obj["name"] if self._name_counts.get(obj["name"]) == 1 else obj["cidr"])

    def identity(self, obj: Obj) -> str:
        return str(obj["cidr"])

    def identity_of(self, item: Item[Subnet]) -> str | None:
        return item.declared.cidr or as_cidr(item.name)

    def is_builtin(self, obj: Obj) -> bool:
        """A subnet with hosts of the address pool is never pruned, as that would release their addresses."""
        return self.collection.prunes and obj["cidr"] in self._pool_cidrs

    def adopt(self, item: Item[Subnet], unclaimed: Iterable[Obj]) -> Obj | None:
        """Without a CIDR, a subnet is sought by name."""
        found = [] if self.identity_of(item) else [obj for obj in unclaimed if obj["name"] == item.name]
        return self.collection.only_one(item.name, found)

    def names_for(self, item: Item[Subnet]) -> Iterable[str]:
        live = item.live or {}
        return filter(None, [self.identity_of(item), live.get("cidr"), item.declared.name, live.get("name")])

    def find(self, reference: object) -> Item[Subnet]:
        """By pillar key, name, CIDR or `cidr:CIDR`. An error names a CIDR in its plain spelling."""
        return self.collection.find(as_cidr(reference) or reference)

    def cidr_of(self, item: Item[Subnet]) -> str:
        return self.identity_of(item) or item.obj["cidr"]

    def vlan_of(self, item: Item[Subnet]) -> tuple[Item[Fabric], Item[Vlan]]:
        """Where the subnet is once this run is done."""
        fabrics, spec = self.service.kind(Fabrics), item.spec if item.selected else Subnet.model_construct()
        now = item.live["vlan"] if item.live else {"fabric_id": min(self._fabric_ids), "vid": 0}
        fabric = fabrics.find(spec.fabric) if spec.fabric else fabrics.collection.with_id(now["fabric_id"])
        default_vid = now["vid"] if fabric.live and fabric.live["id"] == now["fabric_id"] else 0
        return fabric, fabrics.vlans(fabric).collection.find(default_vid if spec.vlan is None else spec.vlan)

    def staying_on(self, field: str, id: int) -> list[str]:
        """The CIDRs that stay on a VLAN (`field` is "id") or on a fabric ("fabric_id") after this run."""
        held = [item for item in self.collection.remaining if item.live and item.live["vlan"][field] == id]
        return [item.obj["cidr"] for item in held if not self._leaves(item, field, id)]

    def dynamic_ranges_on(self, vlan: Item[Vlan]) -> Iterator[Path]:
        """The paths of the dynamic ranges that the VLAN has after this run, and of their subnets."""
        for subnet in self._by_vlan.get(vlan.path, ()):
            for iprange in self.below(subnet, IpRanges).collection.remaining:
                declared_type = iprange.spec.type if iprange.selected else None
                if (declared_type or (iprange.live or {}).get("type")) == "dynamic":
                    yield from (subnet.path, iprange.path)

    def observe(self, obj: Obj) -> Obj:
        fabrics, vlan = self.service.kind(Fabrics), obj["vlan"]
        fabric = vlan["fabric"]
        if vlan["fabric_id"] in self._fabric_ids:  # one that this run has created is not listed
            fabric = fabrics.identity_of(fabrics.collection.with_id(vlan["fabric_id"]))
        return super().observe(obj) | {"fabric": fabric, "vlan": vlan["vid"]}

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        return super().exported(obj, with_name or self.name_of(obj) != obj["name"])

    def desired(self, item: Item[Subnet]) -> Obj:
        values = {key: value for key, value in super().desired(item).items() if key not in ("fabric", "vlan")}
        if cidr := self.identity_of(item):
            values["cidr"] = cidr
        if not item.spec.name and (as_cidr(item.name) or item.spec.has("name")):
            values.pop("name", None)  # a key that is a CIDR identifies the subnet, and does not rename it
        if cidr and item.live and item.live["name"] == item.live["cidr"] != cidr:
            values.setdefault("name", cidr)  # MAAS renames one that is called after its CIDR
        if item.spec.fabric or item.spec.vlan is not None:
            fabric, vlan = self.vlan_of(item)
            values |= {"fabric": self.service.kind(Fabrics).identity_of(fabric), "vlan": int(vlan.name)}
        return values

    def check(self, item: Item[Subnet], change: Difference) -> None:
        super().check(item, change)
        if change.action == "delete":
            ranges = self.below(item, IpRanges).collection.live
            if self.serves_dhcp(self.present_vlan(item)) and any(obj["type"] == "dynamic" for obj in ranges):
                raise InfraError(
                    "serves DHCP; set `dhcp: false` on its VLAN, or delete its dynamic range first"
                )
            return
        gateway, cidr = ((item.live or {}) | change.values).get("gateway_ip"), self.cidr_of(item)
        if gateway and not _may_route(gateway, cidr):
            raise InfraError(
                f"the gateway {gateway} is outside {cidr}; declare another `gateway_ip`, or null"
            )
        staying = (each for each in self._in_the_way(item, change) if not self.collection.goes(each))
        other = next((each.obj["cidr"] for each in staying), None) or self._new_within_new.get(cidr)
        if other and self.client.version >= (3, 7):
            raise InfraError(f"{cidr} overlaps {other}, which MAAS refuses")

    def order(self, item: Item[Subnet], change: Difference) -> Iterator[Order]:
        if change.action == "delete":
            yield Order(needs=[("dhcp", self.present_vlan(item).path)])
            # While it is there, MAAS does not delete the fabric when its last interface leaves.
            if not self.makes_way(item.obj["id"]):
                yield Order(after=[moved_off(item.obj["vlan"]["fabric_id"])])
        else:
            going = [other for other in self._in_the_way(item, change) if self.collection.goes(other)]
            yield Order(needs=[cleared(item.path), *(("vacated", other.obj["id"]) for other in going)])
        if change.values.keys() & {"fabric", "vlan"}:
            yield Order(needs=[used.path for used in self.vlan_of(item)])
        if item.live:
            vlan = item.live["vlan"]
            left = [released("vlan", vlan["id"]), released("fabric", vlan["fabric_id"])]
            yield Order(gives=[*left, ("vacated", item.live["id"])])

    def form(self, item: Item[Subnet], values: Obj) -> Obj:
        form = {key: value for key, value in values.items() if key != "fabric"}
        if "dns_servers" in values:
            form["dns_servers"] = " ".join(values["dns_servers"])
        if values.keys() & {"fabric", "vlan"}:  # only the VLAN's id moves a subnet
            fabric, vlan = self.vlan_of(item)
            form["vlan"] = self.service.kind(Fabrics).vlans(fabric).database_id(vlan)
        return form

    def _leaves(self, item: Item[Subnet], field: str, id: int) -> bool:
        if not (item.selected and (item.spec.fabric or item.spec.vlan is not None)):
            return False
        try:
            return (self.vlan_of(item)[1].live or {}).get(field) != id
        except InfraError as error:
            message = f"still holds the subnet {item.obj['cidr']}, whose entry fails: {error}"
            raise InfraError(message, fatal=error.fatal) from None

    def present_vlan(self, item: Item[Subnet]) -> Item[Vlan]:
        fabrics, vlan = self.service.kind(Fabrics), item.obj["vlan"]
        return fabrics.vlans(fabrics.collection.with_id(vlan["fabric_id"])).collection.with_id(vlan["id"])

    def serves_dhcp(self, vlan: Item[Vlan]) -> bool:
        """Whether the VLAN has DHCP on once this run is done."""
        return bool(vlan.spec.dhcp if vlan.selected and vlan.spec.has("dhcp") else vlan.obj["dhcp_on"])

    def makes_way(self, id: int) -> bool:
        """Whether a new subnet overlaps this one, which must then be deleted before any link can move."""
        return id in self._making_way

    @computed_once
    def _making_way(self) -> set[int]:
        cidrs = ((item, self.identity_of(item)) for item in self.collection.items if not item.spec.absent)
        new = [(item, cidr) for item, cidr in cidrs if cidr and cidr != (item.live or {}).get("cidr")]
        overlapped = (other for item, cidr in new for other in self._overlapping(item, cidr))
        return {other.obj["id"] for other in overlapped if self.collection.goes(other)}

    def has_subnet_on(self, fabric_id: int) -> bool:
        """Whether the fabric has a subnet at the time when this run moves interfaces."""
        return fabric_id in self._fabrics_with_subnets

    @computed_once
    def _fabrics_with_subnets(self) -> set[int]:
        present = (item for item in self.collection.items if not item.spec.absent)
        placed = {item: item.spec.fabric for item in present if item.spec.fabric}
        unmoved = (obj for obj in self.collection.live if self.collection.with_id(obj["id"]) not in placed)
        ids = {obj["vlan"]["fabric_id"] for obj in unmoved if not self.makes_way(obj["id"])}
        for fabric in set(placed.values()):
            with self.service.tentatively():
                ids.add(self.service.kind(Fabrics).find(fabric).obj["id"])
        return ids

    def _in_the_way(self, item: Item[Subnet], change: Difference) -> list[Item[Subnet]]:
        return self._overlapping(item, change.values["cidr"]) if "cidr" in change.values else []

    def _overlapping(self, item: Item[Subnet], cidr: str) -> list[Item[Subnet]]:
        version, first, last = _span(cidr)
        spans = self._spans.items()
        ids = [id for id, (v, start, end) in spans if v == version and start <= last and first <= end]
        return [other for other in map(self.collection.with_id, ids) if other is not item]

    @computed_once
    def _new_within_new(self) -> dict[str, str]:
        """Maps each new CIDR that lies within another new one to that outer CIDR."""
        new = map(self.identity_of, (it for it in self.collection.items if not (it.live or it.spec.absent)))
        within: dict[str, str] = {}
        outer = None
        for inner in sorted(map(IPNetwork, filter(None, new))):
            if outer is not None and inner in outer:
                within[str(inner)] = str(outer)
            else:
                outer = inner
        return within

    @computed_once
    def _pool_cidrs(self) -> set[str]:
        hosts = self.service.pool_names
        return {
            held["subnet"]["cidr"]
            for name in (self.service.read("dnsresources/") if hosts else ())
            if not hosts.isdisjoint([name["fqdn"].lower(), name["fqdn"].lower().partition(".")[0]])
            for held in name["ip_addresses"] or ()
            if held["subnet"]
        }

    @computed_once
    def _fabric_ids(self) -> set[int]:
        return {fabric["id"] for fabric in self.service.kind(Fabrics).collection.live}

    @computed_once
    def _spans(self) -> dict[int, tuple[int, int, int]]:
        return {obj["id"]: _span(obj["cidr"]) for obj in self.collection.live}

    @computed_once
    def _name_counts(self) -> dict[str, int]:
        return Counter(obj["name"] for obj in self.collection.live)

    @computed_once
    def _by_vlan(self) -> dict[Path, list[Item[Subnet]]]:
        grouped: dict[Path, list[Item[Subnet]]] = {}
        for item in self.collection.remaining:
            with suppress(InfraError):  # it fails under its own name
                grouped.setdefault(self.vlan_of(item)[1].path, []).append(item)
        return grouped


def _span(cidr: str) -> tuple[int, int, int]:
    parsed = IPNetwork(cidr)
    return parsed.version, parsed.first, parsed.last


if TYPE_CHECKING:
    _conforms: type[SubnetLookup] = Subnets  # has mypy check the protocol
