"""The pillar's top-level `address_pool`, and the `cluster_networks` that give its CIDRs."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from netaddr import IPAddress, IPNetwork
from pydantic import BeforeValidator

from saltinfra.core.call import Call
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean, some
from saltinfra.core.plan import Failed, Note, Obj, Path, dotted
from saltinfra.core.reading import Reader, canonical
from saltinfra.core.spec import Spec
from saltinfra.core.values import Network, address

ROOT = ("address_pool",)
SKIPPED = "external"
AUTO, RELEASED = "auto", ""

_WORD = re.compile(r"[^\W\d_][\w -]*")
_LABEL = re.compile(r"\w([\w-]{0,61}\w)?", re.ASCII)


def _wish(value: Any) -> str:
    """Only a word means "pick any": what has an address's dots, colons or leading digit must be one."""
    if value is None or (isinstance(value, str) and _WORD.fullmatch(value.strip())):
        return AUTO
    try:
        return RELEASED if value == "" else address(value)
    except ValueError:
        raise ValueError('is not an IP address; write one, or `auto` to pick any, or "" to release') from None


def dns_name(host: str) -> str:
    return host.strip().lower().removesuffix(".")


class PoolNetwork(Spec):
    pool: dict[str, Annotated[str, BeforeValidator(_wish)]] = {}
    """By host: an address, `auto`, or the empty text to release it."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Callable[[str, str], None]) -> Obj:
        if raw and "pool" not in raw:
            raise ValueError(f"has {some(raw)}, but no `pool`; the hosts go under that key")
        return raw


class ClusterNetwork(Spec):
    cidr: Network

    @classmethod
    def prepare(cls, raw: Obj, warn: Callable[[str, str], None]) -> Obj:
        """Its other keys are other formulas'."""
        return {key: value for key, value in raw.items() if key == "cidr"}


class PoolTree(Spec):
    address_pool: dict[str, PoolNetwork] = {}
    cluster_networks: dict[str, ClusterNetwork] = {}


@dataclass(frozen=True)
class PoolHost:
    path: Path
    network: str
    cidr: str
    name: str  # as the pillar has it
    wish: str  # an address, AUTO or RELEASED

    @property
    def fixed(self) -> str | None:
        return None if self.wish in (AUTO, RELEASED) else self.wish

    def fqdn(self, default_domain: str) -> str:
        name = dns_name(self.name)
        return name if "." in name else f"{name}.{default_domain}"


@dataclass
class Pool:
    networks: list[str] = field(default_factory=list)
    hosts: list[PoolHost] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)
    errors: list[Failed] = field(default_factory=list)

    def checked(self) -> "Pool":
        if self.errors:
            raise InfraError("\n".join(f"{dotted(failed.path)}: {failed.error}" for failed in self.errors))
        return self


def read_pool(call: Call) -> Pool:
    """The pool, with all that is wrong with it. No server is asked."""
    networks, cidrs = call.pillar("address_pool"), call.pillar("cluster_networks") or {}
    if networks is None:
        keys = [key for key in call.whole_pillar if key != "address_pool"]
        if near := [key for key in keys if canonical(key) == "address_pool"]:
            raise InfraError(f"the top-level key `{near[0]}` should be written `address_pool`")
        return Pool(warnings=[Note("warnings", ROOT, "the pillar declares no `address_pool`")])
    if isinstance(networks, dict):
        networks = {str(name): network for name, network in networks.items() if name != SKIPPED}
    used = cidrs
    if isinstance(networks, dict) and isinstance(cidrs, dict):
        used = {name: network for name, network in cidrs.items() if str(name) in networks}
    reader = Reader(ignore_unknown_keys=True)
    tree = reader.read(PoolTree, {"address_pool": networks, "cluster_networks": used}, ())
    pool = Pool(warnings=reader.warnings, errors=reader.errors)
    for network, entry in tree.address_pool.items() if tree else ():
        pool.networks.append(network)
        if tree and network in tree.cluster_networks:
            cidr = tree.cluster_networks[network].cidr
            pool.hosts += [
                PoolHost((*ROOT, network, "pool", name), network, cidr, name, wish)
                for name, wish in entry.pool.items()
            ]
        elif entry.pool:
            message = f"needs `cluster_networks:{network}:cidr`{did_you_mean(network, cidrs)}"
            pool.errors.append(Failed((*ROOT, network), InfraError(message)))
    pool.errors += [*_misfits(pool.hosts), *declared_twice(pool.hosts, lambda host: dns_name(host.name))]
    return pool


def declared_twice(hosts: list[PoolHost], name_of: Callable[[PoolHost], str]) -> Iterator[Failed]:
    first: dict[tuple[str, str], PoolHost] = {}
    for host in hosts:
        for claim in filter(None, (name_of(host), host.fixed)):
            other = first.setdefault((host.cidr, claim), host)
            if other is not host:
                message = f"{claim} is declared twice, here and as {dotted(other.path)}; keep one"
                yield Failed(host.path, InfraError(message))


def _misfits(hosts: list[PoolHost]) -> Iterator[Failed]:
    networks: Mapping[str, Any] = {cidr: IPNetwork(cidr) for cidr in {host.cidr for host in hosts}}
    for host in hosts:
        if problem := name_problem(host.name):
            yield Failed(host.path, InfraError(problem))
        if host.fixed and IPAddress(host.fixed) not in networks[host.cidr]:
            yield Failed(host.path, InfraError(f"{host.fixed} is outside {host.cidr}; correct one of them"))


def name_problem(host: str) -> str | None:
    if all(map(_LABEL.fullmatch, dns_name(host).split("."))):
        return None
    return f"{host!r} is not a DNS name: use ASCII letters, digits and inner hyphens, at most 63 to a label"
