"""The address that each host of the pool has now."""

from collections.abc import Callable, Iterable
from typing import cast

from saltinfra.core.call import Call
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import did_you_mean
from saltinfra.core.plan import Obj
from saltinfra.core.sources import Host
from saltinfra.maas.pool.holdings import (
    Addresses,
    by_network,
    default_domain,
    named_resources,
    node_addresses,
)
from saltinfra.maas.pool.spec import RELEASED, SKIPPED, Pool, PoolHost, read_pool
from saltinfra.maas.session import MaasSession

Found = dict[PoolHost, str | None]  # None: not reserved yet


def read_names(maas: MaasSession) -> Obj:
    """Plain data that serves any pool in the region, so that it can be cached."""
    resources = named_resources(maas)
    return {"domain": default_domain(maas), "networks": by_network(resources)}


def look_up(hosts: Iterable[PoolHost], names: Obj, nodes_in: Callable[[str], Addresses]) -> Found:
    """`nodes_in(cidr)` is asked only for a host that its reservations do not settle."""
    found: Found = {}
    for host in (host for host in hosts if host.wish != RELEASED):
        fqdn = host.fqdn(names["domain"])
        held: list[str] = names["networks"].get(host.cidr, {}).get(fqdn, [])
        if host.fixed:
            is_held = host.fixed in held or host.fixed in nodes_in(host.cidr).get(fqdn, ())
            found[host] = host.fixed if is_held else next(iter(held), None)
        else:
            found[host] = next(iter(held or nodes_in(host.cidr).get(fqdn, [])), None)
    return found


def as_pillar(pool: Pool, found: Found) -> dict[str, dict[str, str]]:
    addresses: dict[str, dict[str, str]] = {network: {} for network in pool.networks}
    for host, ip in found.items():
        if ip:
            addresses[host.network][host.name] = ip
    return addresses


def pool_addresses(call: Call) -> dict[str, dict[str, str]]:
    call.expect_no_more()
    pool = read_pool(call).checked()
    return as_pillar(pool, _ask(call, pool.hosts))


def pool_hosts(call: Call, network: str) -> list[Host]:
    """For `members_from` and `addresses_from`."""
    pool = read_pool(call).checked()
    if network not in pool.networks:
        hint = "; that name is always skipped" if network == SKIPPED else did_you_mean(network, pool.networks)
        raise InfraError(f"`address_pool` has no network `{network}`{hint}")
    found = _ask(call, [host for host in pool.hosts if host.network == network])
    return [Host(host.name, ip) for host, ip in found.items() if ip]


def _ask(call: Call, hosts: list[PoolHost]) -> Found:
    if not hosts:
        return {}
    maas = cast(MaasSession, call.operations.open())
    return look_up(hosts, read_names(maas), lambda cidr: node_addresses(maas, cidr))
