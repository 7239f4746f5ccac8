"""Addresses that users reserve (`ipaddresses`), and DHCP reservations by MAC (`reservedips`)."""

import re
from collections.abc import Iterable

from sandbox.maas.api.dns import split_fqdn
from sandbox.maas.errors import Refusal, invalid
from sandbox.maas.forms import BAD_ADDRESS, IP, Errors, parse_ip
from sandbox.maas.model import Address, Alloc, DnsResource, ReservedIp, Subnet
from sandbox.maas.region import Region
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json


def _ip(value: str, field: str) -> IP:
    if ip := parse_ip(value):
        return ip
    raise invalid(field, BAD_ADDRESS)


def _choose(call: Call) -> tuple[Subnet, IP]:
    region, form = call.region, call.form
    if given := form.get("ip") or form.get("ip_address"):
        ip = _ip(given, "ip_address")
        if not (subnet := region.subnet_of(ip)):
            raise Refusal(400, f"No known subnet for IP address: {ip}.")
        if (ip_range := subnet.range_at(ip)) and ip_range.type == "dynamic":
            raise Refusal(
                403,
                f"IP address {ip} belongs to an existing dynamic range. To reserve this IP address, "
                "a MAC address is required. (Create a device instead.)",
            )
        region.addresses.check_usable(subnet, ip)
        return subnet, ip
    if not form.get("subnet"):
        raise Refusal(400, "Must supply either the 'subnet' or the 'ip' parameter.")
    if not (subnet := region.find_subnet(form.get("subnet"))):
        raise Refusal(400, f"Unable to identify subnet: {form.get('subnet')}.")
    return subnet, region.addresses.next_free(subnet)


def _name_for(region: Region, hostname: str) -> DnsResource:
    label, domain = split_fqdn(region, hostname)
    horizon = region.names.snapshot or region.names.next_id
    found = [name for name in region.names.labelled(label, domain) if name.id < horizon]
    if len(found) > 1:
        raise Refusal(500, f"get() returned more than one DNSResource -- it returned {len(found)}!")
    return found[0] if found else region.names.add(DnsResource(label, domain))


@route("POST", "ipaddresses/", "reserve")
def reserve(call: Call) -> Json:
    region = call.region
    subnet, ip = _choose(call)
    if call.form.get("mac"):
        raise Refusal(
            500,
            "create_forward_many_to_many_manager.<locals>.ManyRelatedManager.__call__() "
            "missing 1 required keyword-only argument: 'manager'",
        )
    name = _name_for(region, call.form.get("hostname")) if call.form.get("hostname") else None
    address = region.addresses.add(Address(Alloc.USER_RESERVED, subnet, ip, call.user))
    if name:
        region.names.link(name, address)
    return address.json()


@route("POST", "ipaddresses/", "release")
def release(call: Call) -> None:
    ip, force = _ip(call.form.require("ip"), "ip"), call.form.switch("force")
    if force and not call.user.is_superuser:
        raise Refusal(403, "Force-releasing an IP address requires admin privileges.")
    address = call.region.addresses.at(ip)
    if force and not address:
        raise Refusal(400, f"IP address {ip} does not exist.")
    if not address or not (force or (address.alloc_type, address.owner) == (Alloc.USER_RESERVED, call.user)):
        raise Refusal(
            400,
            f"IP address {ip} does not exist, is not the correct type of address, "
            "or does not belong to the requesting user.\n"
            "If you are sure you want to release this address, use force=true as a MAAS administrator.",
        )
    call.region.addresses.remove(address)


@route("GET", "ipaddresses/")
def list_addresses(call: Call) -> list[Json]:
    """A bare `all` lists everyone's reservations, and `all=true` the addresses of nodes too."""
    query, addresses = call.query, call.region.addresses
    if "all" in query and not call.user.is_superuser:
        raise Refusal(403, "Listing all IP addresses requires admin privileges.")
    if "owner" in query and not call.user.is_superuser:
        raise Refusal(403, "Listing another user's IP addresses requires admin privileges.")
    found: Iterable[Address] = addresses
    if "ip" in query:
        found = filter(None, [addresses.at(_ip(query.get("ip"), "ip"))])
    if "owner" in query or "all" not in query:
        owner = query.get("owner", call.user.name)
        found = (address for address in found if address.owner and address.owner.name == owner)
    if not query.switch("all"):
        found = (address for address in found if address.alloc_type is Alloc.USER_RESERVED)
    return [address.json() for address in found if address.ip]


def _mac(errors: Errors, current: str = "") -> str:
    mac = errors.form.get("mac_address", current).strip()
    if not mac:
        errors.add("mac_address", "This field cannot be blank.")
    elif not re.fullmatch(r"([0-9a-f]{2}[:-]){5}[0-9a-f]{2}", mac, re.IGNORECASE):
        errors.add("mac_address", f"'{mac}' is not a valid MAC address.")
    return mac.lower().replace("-", ":")


@route("POST", "reservedips/", admin=True, since="3.6")
def create_reserved_ip(call: Call) -> Json:
    region, errors = call.region, Errors(call.form)
    mac, subnet = _mac(errors), errors.choice("subnet", region.subnets.by_id)
    ip = errors.checked(errors.address("ip", required=True))
    if not (subnet := subnet or region.subnet_of(ip)):
        raise invalid("subnet", f"There is no subnet for {ip}. Create the subnet and try again.")
    if ip not in subnet.network:
        raise invalid("ip", "The provided IP address is not part of the subnet.")
    if (r := subnet.range_at(ip)) and r.type == "dynamic":
        raise invalid(
            "ip", f"The reserved IP {ip} must be outside the dynamic range {r.start_ip} - {r.end_ip}."
        )
    if (used := region.addresses.at(ip)) and not (used.nic and used.nic.mac == mac):
        raise invalid("ip", f"The ip {ip} is already in use by another machine.")
    if region.reserved_ips.holds(ip):
        raise invalid("ip", "Reserved IP with this IP address already exists.")
    if region.reserved_ips.holds((subnet, mac)):
        raise invalid("__all__", "Reserved IP with this MAC address and Subnet already exists.")
    return region.reserved_ips.add(ReservedIp(subnet, ip, mac, call.form.get("comment").strip())).json()


@route("GET", "reservedips/", since="3.6")
def list_reserved_ips(call: Call) -> list[Json]:
    return call.region.reserved_ips.json()


@route("GET", "reservedips/{key}/", since="3.6")
def read_reserved_ip(call: Call, key: str) -> Json:
    return call.region.reserved_ips.numbered(key).json()


@route("PUT", "reservedips/{key}/", admin=True, since="3.6")
def update_reserved_ip(call: Call, key: str) -> Json:
    region, errors = call.region, Errors(call.form)
    entry = region.reserved_ips.numbered(key)
    subnet = errors.choice("subnet", region.subnets.by_id, entry.subnet)
    wanted = subnet, errors.address("ip", entry.ip), _mac(errors, entry.mac_address)
    errors.check()
    if wanted != (entry.subnet, entry.ip, entry.mac_address):
        raise invalid(
            "__all__",
            "The ip, mac_address and the subnet of a reserved IP are immutable. "
            "Delete the entry and recreate it.",
        )
    return region.reserved_ips.save(entry, comment=call.form.get("comment", entry.comment).strip()).json()


@route("DELETE", "reservedips/{key}/", admin=True, since="3.6")
def delete_reserved_ip(call: Call, key: str) -> None:
    call.region.reserved_ips.remove(call.region.reserved_ips.numbered(key))
