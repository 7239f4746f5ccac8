"""Turns a `*_from` source into plain hosts, so that no service imports another."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

from netaddr import IPAddress, IPNetwork

from saltinfra.boundary.services import service_class
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.sources import Host, MineSource, Source
from saltinfra.core.values import address

if TYPE_CHECKING:
    from saltinfra.boundary.salt_call import SaltCall
    from saltinfra.maas.service import Maas


def read_source(call: "SaltCall", source: Source) -> list[Host]:
    if file := getattr(source, "file", None):
        return _feed(call, file)
    if source.mine:
        with _reading():
            return _one_each(_mined(call, source.mine), source.mine.subnet)
    with _reading(), _maas_of(call, source) as maas:
        from saltinfra.maas.deployed_addresses import deployed_machines, marked, network_of
        from saltinfra.maas.pool.hosts import pool_hosts

        if source.maas:
            session = cast("Maas", maas.operations.open())
            found, subnet = deployed_machines(session, source.maas), network_of(session, source.maas)
            hosts = _one_each({name: it["ip_addresses"] for name, it in found.items()}, subnet)
            return [marked(host, found[host.name]) for host in hosts]
        return pool_hosts(maas, str(source.address_pool))


def is_reinstalling(call: "SaltCall", source: Source, hostname: str) -> bool:
    if not source.maas:
        return False
    with _reading(), _maas_of(call, source) as maas:
        from saltinfra.maas.machines import lookup, status

        found = lookup.machines_by(cast("Maas", maas.operations.open()), "hostname", [hostname])
        return any(map(status.is_reinstalling, found))


@contextmanager
def _reading() -> Iterator[None]:
    """Whatever is wrong with the source, it fails only the resource that reads it."""
    try:
        yield
    except InfraError as error:
        raise InfraError(f"the source cannot be read: {error}") from None


@contextmanager
def _maas_of(call: "SaltCall", source: Source) -> Iterator["SaltCall"]:
    maas = type(call)("maas", service_class("maas"), call.dunders, {"profile": source.profile}, None)
    try:
        yield maas
    finally:
        call.operations.secrets.update(maas.operations.secrets)


def _feed(call: "SaltCall", file: str) -> list[Host]:
    from saltinfra.waf.feeds import MOST_BYTES, Feed

    try:
        return Feed(call.operations.read_file(file, MOST_BYTES))
    except InfraError as error:
        raise InfraError(f"stays as it is, because {file} {error}") from None


def _mined(call: "SaltCall", mine: MineSource) -> dict[str, list[str]]:
    found = {}
    for minion, value in call.dunders["__salt__"]["mine.get"](mine.tgt, mine.fun, mine.tgt_type).items():
        values: list[Any] = value if isinstance(value, list) else [value]
        try:
            found[minion] = [address(item) for item in values]
        except ValueError:
            raise InfraError(f"`{mine.fun}` of {minion} is not an address or a list of them") from None
    return found


def _one_each(addresses: Mapping[str, list[str]], subnet: str | None) -> list[Host]:
    """One address for each host. A host with none in `subnet` is left out; one with several is an error."""
    network = IPNetwork(subnet) if subnet else ()
    hosts = []
    for name, candidates in sorted(addresses.items()):
        fitting = [
            ip for ip in dict.fromkeys(map(address, candidates)) if not subnet or IPAddress(ip) in network
        ]
        if len(fitting) > 1:
            raise InfraError(f"{name} has the addresses {some(fitting)}; give a `subnet` that holds only one")
        hosts += [Host(name, ip) for ip in fitting]
    return hosts
