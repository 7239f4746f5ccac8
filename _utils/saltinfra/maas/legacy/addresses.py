"""The old functions for DNS resources and IP addresses."""

import logging
from contextlib import suppress
from typing import Any

from netaddr import IPAddress, IPNetwork

from saltinfra.core.bundles import retried
from saltinfra.core.call import Call
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import UNKNOWN
from saltinfra.core.plan import Change, Events, Obj, Step
from saltinfra.core.values import address
from saltinfra.maas.legacy.adapter import region, succeeded
from saltinfra.maas.network.subnets import Subnets
from saltinfra.maas.pool import sync
from saltinfra.maas.pool.holdings import default_domain, node_addresses, used_in
from saltinfra.maas.pool.hosts import look_up, read_names
from saltinfra.maas.pool.spec import AUTO, Pool, PoolHost, name_problem
from saltinfra.maas.pool.writes import release_address
from saltinfra.maas.region.dns_requests import addresses_of, names_losing, put_addresses
from saltinfra.maas.service import Maas

log = logging.getLogger(__name__)


def is_valid(call: Call, text: Any, version: int) -> bool:
    """An IPv6 address may carry a `%zone`."""
    bare, percent, zone = str(text).partition("%")
    if percent and not (version == 6 and 1 <= len(zone) <= 15):
        return False
    with suppress(ValueError):
        return bool(IPAddress(address(bare if percent else text)).version == version)
    return False


def list_dnsresources(call: Call) -> list[Obj]:
    return [
        {
            "id": resource["id"],
            "fqdn": resource["fqdn"],
            "hostname": resource["fqdn"].partition(".")[0],
            "ip_addresses": [held["ip"] for held in resource["ip_addresses"] or () if held["ip"]],
        }
        for resource in region(call).read("dnsresources/")
    ]


def list_ipaddresses(call: Call) -> list[Obj]:
    def picked(obj: Obj | None, *keys: str) -> Obj | None:
        return obj and {key: obj[key] for key in keys}

    return [
        {key: held[key] for key in ("ip", "created", "alloc_type", "alloc_type_name")}
        | {"owner": picked(held["owner"], "username"), "subnet": picked(held["subnet"], "id", "cidr", "name")}
        for held in region(call).read("ipaddresses/", all=True)
    ]


def reserve_ipaddress(call: Call, hostname: Any, subnet: Any, ip: Any) -> Obj:
    """A pool of one host, which only adds."""
    maas, name, fixed = region(call), call.name(hostname), _address(ip) if ip else None
    if problem := name_problem(name):
        raise InfraError(problem)
    cidr = _cidr_holding(maas, fixed) if fixed else maas.kind(Subnets).find(subnet).obj["cidr"]
    host = PoolHost((name,), cidr, cidr, name, fixed or AUTO)
    succeeded(sync.run(call, Pool(hosts=[host]), call.test, only_adds=True))
    held = look_up([host], read_names(maas), lambda cidr: node_addresses(maas, cidr))[host]
    if fixed and held not in (None, fixed):
        raise InfraError(
            f"{host.fqdn(default_domain(maas))} has {held} in {cidr} already; release that first"
        )
    created = _created(maas, cidr, held) if held else UNKNOWN
    return {"created": created, "type": "DNS", "hostname": name, "ip": held or fixed or UNKNOWN}


def release_ipaddress(call: Call, ipaddress: Any) -> str:
    call.expect_no_more()
    ip = _address(ipaddress)

    def plan(maas: Maas) -> Events:
        if maas.client.get("ipaddresses/", ip=ip):
            names = maas.client.get("dnsresources/")
            # MAAS would delete these with their last address, and their other records too.
            kept = [n for n in names if n["resource_records"] and [a["ip"] for a in addresses_of(n)] == [ip]]
            for warning in names_losing([name for name in names if name not in kept], [ip]):
                log.warning("%s: %s", ip, warning)

            def release() -> None:
                for name in kept:
                    put_addresses(maas.client, name, {"ip_addresses": ""})
                release_address(maas, ip)

            change = Change((ip,), "address", "release", {"address": ip})
            yield Step((ip,), [change], write=release)
        elif maas.client.get("ipaddresses/", ip=ip, all=True):
            raise InfraError(f"{ip} is a machine's, or another user's, so it is not released")

    succeeded(call.operations.act(lambda maas: [retried(lambda: plan(maas))], {}, call.test, {}))
    return ""


def sync_address_pool(call: Call) -> bool:
    """Its result has no room for changes and warnings, so they go to the log."""
    report = sync.apply_pool(call)
    for warning in report["warnings"]:
        log.warning("%s: %s", warning["path"], warning["comment"])
    for change in report["changes"] if call.test else ():
        log.warning("%s: would %s, from %s to %s", *map(change.get, ("path", "action", "old", "new")))
    return bool(succeeded(report))


def _address(value: Any) -> str:
    try:
        return address(value)
    except ValueError as error:
        raise InfraError(f"{value!r} {error}") from None


def _cidr_holding(maas: Maas, ip: str) -> str:
    """As in MAAS, a given address decides the subnet."""
    fitting = [
        IPNetwork(s["cidr"])
        for s in maas.kind(Subnets).collection.live
        if IPAddress(ip) in IPNetwork(s["cidr"])
    ]
    if not fitting:
        raise InfraError(f"there is no subnet that holds {ip}")
    return str(min(fitting, key=lambda network: network.size))


def _created(maas: Maas, cidr: str, ip: str) -> str:
    named = (held for resource in maas.read("dnsresources/") for held in resource["ip_addresses"] or ())
    return str(
        (next((held for held in named if held["ip"] == ip), None) or used_in(maas, cidr)[ip])["created"]
    )
