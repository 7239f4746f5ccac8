"""Subnets and their usage."""

from ipaddress import IPv4Network, IPv6Network, ip_network

from sandbox.maas.addresses import Span, gaps, hosts, infrastructure
from sandbox.maas.api.ranges import remove_route
from sandbox.maas.errors import Refusal, invalid
from sandbox.maas.forms import IP, Errors, not_a_choice, parse_ip, split_list
from sandbox.maas.model import Address, Alloc, Subnet, Vlan
from sandbox.maas.region import Region
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json

_FLAGS = ("allow_dns", "allow_proxy", "active_discovery", "managed")


def _subnet(call: Call, key: str) -> Subnet:
    subnets = call.region.subnets
    return subnets.found(call.region.find_subnet(key)) if {*":/."} & {*key} else subnets.lookup(key)


def _network(region: Region, errors: Errors, subnet: Subnet | None) -> IPv4Network | IPv6Network | None:
    if not (cidr := errors.required("cidr", subnet.cidr if subnet else "")):
        return None
    try:
        network = ip_network(cidr, strict=False)
    except ValueError:
        errors.add("cidr", "Required format: <network>/<prefixlen>.")
        return None
    overlapping = [s.network for s in region.subnets if s is not subnet and s.network.overlaps(network)]
    if overlapping and region.since("3.7"):
        errors.add("__all__", f"Subnet {network} would overlap with existing subnets.")
    for entry in region.reserved_ips:
        if entry.subnet is subnet and entry.ip not in network:
            errors.add(
                "cidr",
                f"The new subnet CIDR would exclude the reserved ip {entry.ip}. Please remove it first.",
            )
    if network in overlapping:
        errors.add("cidr", "Subnet with this Cidr already exists.")
    return network


def _placement(region: Region, errors: Errors, subnet: Subnet | None) -> Vlan | None:
    """`fabric` and `vid` place a new subnet, but only `vlan` moves one."""
    fabric = errors.choice("fabric", region.fabrics.by_id)
    vlan = errors.choice("vlan", region.vlans.by_id)
    vid = errors.integer("vid")
    if vlan and fabric and vlan.fabric is not fabric:
        errors.add(
            "vlan", f"VLAN {vlan.fabric.name}.{vlan.json()['name']} is not in fabric name={fabric.name}."
        )
    if vlan or subnet:
        return vlan or (subnet.vlan if subnet else None)
    parent = fabric or region.default_fabric
    vlan = parent.default_vlan if vid is None else parent.vlan(vid)
    if vlan is None:
        errors.add(
            "vid",
            f"No VLAN with vid {vid} in {f'fabric name={fabric.name}' if fabric else 'default fabric'}.",
        )
    return vlan


def address_list(errors: Errors, values: list[str], field: str) -> list[IP]:
    ips = [(item, parse_ip(item)) for item in split_list(values)]
    if bad := next((item for item, ip in ips if ip is None), None):
        errors.add(field, f"Invalid IP address: {bad}; provide a list of space-separated IP addresses")
    return [ip for _, ip in ips if ip]


@route("POST", "subnets/", admin=True)
@route("PUT", "subnets/{key*}/", admin=True)
def save_subnet(call: Call, key: str | None = None) -> Json:
    region, form, errors = call.region, call.form, Errors(call.form)
    subnet = _subnet(call, key) if key else None
    network = _network(region, errors, subnet)
    vlan = _placement(region, errors, subnet)
    gateway = errors.address("gateway_ip", subnet.gateway_ip if subnet else None)
    if (
        gateway
        and network
        and gateway not in network
        and not (gateway.version == 6 and gateway.is_link_local)
    ):
        errors.add("gateway_ip", "Gateway IP must be within CIDR range.")
    if form.get("space"):
        errors.add("space", "Spaces may no longer be set on subnets. Set the space on the underlying VLAN.")
    values: Json = {name: form.flag(name) for name in _FLAGS if name in form}
    if form.get("rdns_mode") in ("0", "1", "2"):
        values["rdns_mode"] = int(form.get("rdns_mode"))
    elif form.get("rdns_mode"):
        errors.add("rdns_mode", not_a_choice(form.get("rdns_mode")))
    if "dns_servers" in form:
        values["dns_servers"] = address_list(errors, form.all("dns_servers"), "__all__")
    if "disabled_boot_architectures" in form:
        values["disabled_boot_architectures"] = split_list(form.all("disabled_boot_architectures"))
    errors.check()
    subnet = subnet or Subnet(errors.checked(network), errors.checked(vlan))
    name = form.get("name", subnet.name).strip()
    if name != subnet.name and not all(c.isalnum() or c in ".: /_-" for c in name):
        raise invalid("name", "Enter a valid value.")
    if not name or name == subnet.cidr:  # named after its CIDR, as that was typed
        name = form.get("cidr", subnet.cidr)
    description = form.get("description", subnet.description).strip()
    region.subnets.save(
        subnet, network=network, vlan=vlan, gateway_ip=gateway, name=name, description=description, **values
    )
    return subnet.json() | {"gateway_ip": str(gateway or "")}


@route("GET", "subnets/")
def list_subnets(call: Call) -> list[Json]:
    return call.region.subnets.json()


@route("GET", "subnets/{key*}/")
def read_subnet(call: Call, key: str) -> Json:
    return _subnet(call, key).json()


@route("DELETE", "subnets/{key*}/", admin=True)
def delete_subnet(call: Call, key: str) -> None:
    region, subnet = call.region, _subnet(call, key)
    if subnet.vlan.dhcp_on and any(r.type == "dynamic" for r in subnet.ranges):
        raise Refusal(
            400,
            "Cannot delete a subnet that is actively servicing a dynamic IP range. "
            "(Delete the dynamic range or disable DHCP first.)",
        )
    held = region.addresses.used_in(subnet).values()
    if not call.query.switch("force") and any(
        address.nic and address.alloc_type not in (Alloc.DHCP, Alloc.DISCOVERED) for address in held
    ):
        raise Refusal(
            400,
            "Cannot delete a subnet that has IP addresses in use by nodes. "
            "(Use the 'force' parameter to override.)",
        )
    for ip_range in subnet.ranges:
        region.ranges.remove(ip_range)
    for static_route in region.routes:
        if subnet in (static_route.source, static_route.destination):
            remove_route(region, static_route)
    for address in region.addresses:
        if address.subnet is subnet:
            region.addresses.remove(address)
    region.reserved_ips.remove_where(lambda entry: entry.subnet is subnet)
    region.snippets.remove_where(lambda snippet: snippet.subnet is subnet)
    region.subnets.remove(subnet)


def _in_use(region: Region, subnet: Subnet) -> list[tuple[Span, set[str]]]:
    """Spans that overlap are joined, and so are neighbours with one purpose."""
    merged: list[tuple[Span, set[str]]] = []
    for (first, last), purpose in sorted(
        [
            *infrastructure(subnet),
            *(((int(r.start_ip), int(r.end_ip)), r.type) for r in subnet.ranges),
            *(((number, number), "assigned-ip") for number in region.addresses.used_in(subnet)),
        ]
    ):
        purposes = {purpose}
        if merged and first <= merged[-1][0][1] + (merged[-1][1] == purposes):
            (first, end), earlier = merged.pop()
            last, purposes = max(last, end), earlier | purposes
        merged.append(((first, last), purposes))
    return merged


def _unused(region: Region, subnet: Subnet) -> list[Span]:
    return list(gaps(hosts(subnet), (span for span, _ in _in_use(region, subnet))))


def _span_json(subnet: Subnet, span: Span) -> Json:
    start, end = (str(type(subnet.network.network_address)(number)) for number in span)
    return {"start": start, "end": end, "num_addresses": span[1] - span[0] + 1}


@route("GET", "subnets/{key*}/", "reserved_ip_ranges")
def reserved_ranges(call: Call, key: str) -> list[Json]:
    subnet = _subnet(call, key)
    return [_span_json(subnet, span) | {"purpose": sorted(why)} for span, why in _in_use(call.region, subnet)]


@route("GET", "subnets/{key*}/", "unreserved_ip_ranges")
def unreserved_ranges(call: Call, key: str) -> list[Json]:
    subnet = _subnet(call, key)
    return [_span_json(subnet, span) for span in _unused(call.region, subnet)]


@route("GET", "subnets/{key*}/", "statistics")
def statistics(call: Call, key: str) -> Json:
    subnet = _subnet(call, key)
    whole = _span_json(subnet, hosts(subnet))
    sizes = [last - first + 1 for first, last in _unused(call.region, subnet)]
    total = whole["num_addresses"]
    usage = (total - sum(sizes)) / total
    return {
        "num_available": sum(sizes),
        "largest_available": max(sizes, default=0),
        "num_unavailable": total - sum(sizes),
        "total_addresses": total,
        "usage": usage,
        "usage_string": f"{usage:.0%}",
        "available_string": f"{1 - usage:.0%}",
        "first_address": whole["start"],
        "last_address": whole["end"],
        "ip_version": subnet.network.version,
    }


def _usage_json(call: Call, address: Address) -> Json:
    when = f"{address.created:%a, %d %b. %Y %H:%M:%S}"
    shown: Json = {"ip": str(address.ip), "alloc_type": address.alloc_type, "created": when, "updated": when}
    owner = address.owner
    if address.nic and call.query.switch("with_summary", True):
        node = address.nic.node
        owner = owner or node.owner
        shown["node_summary"] = {
            **{name: getattr(node, name) for name in ("system_id", "node_type", "fqdn", "hostname")},
            "is_container": False,
            "via": address.nic.name,
        }
    if address.names and call.query.switch("with_summary", True):
        shown["dns_records"] = [{"id": n.id, "name": n.name, "domain": n.domain.name} for n in address.names]
    if owner and call.query.switch("with_username", True):
        shown["user"] = owner.name
    return shown


@route("GET", "subnets/{key*}/", "ip_addresses")
def used_addresses(call: Call, key: str) -> list[Json]:
    used = call.region.addresses.used_in(_subnet(call, key))
    return [_usage_json(call, used[number]) for number in sorted(used)]
