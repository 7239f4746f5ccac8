"""Short names for the paths of a report: `subnet apps` for `maas:region:subnets:apps`."""

from collections import defaultdict
from typing import NamedTuple

from saltinfra.boundary.plan_output.text import word

USUAL_KEYS = {"maas", "address_pool", "octavia", "wafv2", "waf_classic"}
# Pillar keys that the name of a child follows. The child's kind says as much, so they are left out.
_COLLECTIONS = {
    *("associations", "disk", "interfaces", "ipranges", "l7policies", "links", "listeners", "members"),
    *("partition_schema", "pools", "records", "regex_pattern", "rules", "selections", "vlans", "volume"),
}
_SINGLE_CHILDREN = {"disk_layout", "healthmonitor", "logging", "dhcp", "images"}
_NOUNS = {
    "dhcp": "DHCP",
    "dhcp_snippet": "DHCP snippet",
    "dns_record": "DNS record",
    "floating_ip": "floating IP",
    "group_rule": "rule",
    "healthmonitor": "health monitor",
    "ip_set": "IP set",
    "iprange": "IP range",
    "l7policy": "L7 policy",
    "l7rule": "L7 rule",
    "loadbalancer": "load balancer",
    "raid": "RAID",
    "reserved_ip": "reserved IP",
    "sshkey": "SSH key",
    "vlan": "VLAN",
    "web_acl": "web ACL",
}


class Place(NamedTuple):
    """A path in three parts, such as `maas:region:machines`, `web01` and `interfaces:eth0`."""

    collection: str
    name: str
    within: str
    resource_kind: str  # empty if the report lists no resource for the path

    @property
    def pillar_key(self) -> str:
        return self.collection.partition(":")[0]

    @property
    def pattern(self) -> str:
        """The path with a star for the resource's name."""
        return ":".join(filter(None, [self.collection, "*", self.within]))

    @property
    def child(self) -> str:
        """`sda/part1` for `disk_layout:disk:sda:partition_schema:part1`."""
        names: list[list[str]] = [[]]
        is_name = False
        for part in self.within.split(":"):
            if not is_name and part in _COLLECTIONS:
                names.append([])
                is_name = True
            elif is_name or part not in _SINGLE_CHILDREN:
                names[-1].append(part)
                is_name = False
        return "/".join(filter(None, map(":".join, names)))


def noun(kind: str) -> str:
    return _NOUNS.get(kind) or word(kind.replace("_", " "))


def titled(kind: str, name: str) -> str:
    if kind in ("address", "move_mark"):  # of the address pool, at `NETWORK:pool:HOST`
        name = name.replace(":pool:", "/", 1)
    return f"{noun(kind)} {word(name)}" if name else noun(kind)


class Names:
    def __init__(self, resources: dict[str, str]) -> None:
        self._resources = resources
        self._keys_by_kind = defaultdict(set)
        for path, kind in resources.items():
            self._keys_by_kind[kind].add(path.partition(":")[0])

    def place(self, path: str) -> Place:
        resource = path
        while resource and resource not in self._resources:
            resource = resource.rpartition(":")[0]
        parts = (resource or path).split(":")  # a name may have colons of its own
        depth = 1 if parts[0] == "address_pool" else 3 if parts[1:2] == ["region"] else 2
        within = path[len(resource) + 1 :] if resource else ""
        return Place(
            ":".join(parts[:depth]), ":".join(parts[depth:]), within, self._resources.get(resource, "")
        )

    def where(self, place: Place) -> str:
        """Names the pillar key for a profile, and for a kind that several keys have."""
        is_clear = place.pillar_key in USUAL_KEYS and len(self._keys_by_kind[place.resource_kind]) < 2
        return "" if is_clear or not place.pillar_key else f" in {word(place.pillar_key)}"

    def in_full(self, place: Place, kind: str) -> str:
        """Such as `partition sda/part1 of machine web01`."""
        if place.resource_kind and (place.within or kind != place.resource_kind):
            owner = titled(place.resource_kind, place.name)
            return f"{titled(kind, place.child)} of {owner}{self.where(place)}"
        return titled(kind, place.name) + self.where(place)
