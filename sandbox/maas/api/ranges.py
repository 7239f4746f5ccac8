"""IP ranges and static routes."""

from sandbox.maas.addresses import infrastructure
from sandbox.maas.errors import Refusal, invalid
from sandbox.maas.forms import IP, REQUIRED, Errors, not_a_choice
from sandbox.maas.model import IpRange, StaticRoute, Subnet
from sandbox.maas.region import Region
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json


def _check_bounds(subnet: Subnet, start: IP, end: IP) -> None:
    network = subnet.network
    if start not in network and end not in network:
        raise _both_ends(f"IP addresses must be within subnet: {network}.")
    if start not in network:
        raise invalid("start_ip", f"Start IP address must be within subnet: {network}.")
    if end not in network:
        raise invalid("end_ip", f"End IP address must be within subnet: {network}.")
    if int(end) < int(start):
        raise invalid("end_ip", "End IP address must not be less than Start IP address.")
    if start == network.network_address:
        raise invalid("start_ip", "Reserved network address cannot be included in IP range.")
    if end.version == 4 and end == network.broadcast_address:
        raise invalid("end_ip", "Broadcast address cannot be included in IP range.")


def _check_room(region: Region, wanted: IpRange, replaces: IpRange | None) -> None:
    """A reserved range may cover addresses in use, and a dynamic one may not."""
    subnet, first, last = wanted.subnet, int(wanted.start_ip), int(wanted.end_ip)
    taken = [(int(r.start_ip), int(r.end_ip)) for r in subnet.ranges if r is not replaces]
    obstacle = "range"
    if wanted.type == "dynamic":
        if subnet.network.version == 6 and last - first < 255:
            raise _both_ends("IPv6 dynamic range must be at least 256 addresses in size.")
        taken += [span for span, _ in infrastructure(subnet)]
        taken += [(number, number) for number in region.addresses.used_in(subnet)]
        obstacle = "IP address or range"
    if any(start <= last and first <= end for start, end in taken):
        raise _both_ends(f"Requested {wanted.type} range conflicts with an existing {obstacle}.")


def _both_ends(message: str) -> Refusal:
    return Refusal(400, {"start_ip": [message], "end_ip": [message]})


def _own_range(call: Call, key: str) -> IpRange:
    ip_range = call.region.ranges.lookup(key)
    if not call.user.is_superuser and ip_range.user is not call.user:
        raise Refusal(403, "Unable to modify IP range. You don't own the IP range.")
    return ip_range


@route("POST", "ipranges/")
@route("PUT", "ipranges/{key}/")
def save_range(call: Call, key: str | None = None) -> Json:
    region, errors = call.region, Errors(call.form)
    old = _own_range(call, key) if key else None
    kind = errors.required("type", old.type if old else "")
    if kind not in ("", "dynamic", "reserved"):
        errors.add("type", not_a_choice(kind))
    if kind == "dynamic" and not call.user.is_superuser:
        raise Refusal(403, "Unable to create dynamic IP range. You don't have the required privileges.")
    start = errors.address("start_ip", old.start_ip if old else None, required=True)
    end = errors.address("end_ip", old.end_ip if old else None, required=True)
    implied = old.subnet if old else region.subnet_of(start) if start else None
    subnet = errors.choice("subnet", region.subnets.by_id, implied, required=True)
    wanted = IpRange(errors.checked(subnet), kind, errors.checked(start), errors.checked(end), call.user)
    _check_bounds(wanted.subnet, wanted.start_ip, wanted.end_ip)
    _check_room(region, wanted, old)
    if old:
        old.subnet.ranges.remove(old)
    saved = old or wanted
    comment = call.form.get("comment").strip() or saved.comment
    region.ranges.save(saved, subnet=subnet, type=kind, start_ip=start, end_ip=end, comment=comment)
    saved.subnet.ranges.append(saved)
    return saved.json()


@route("GET", "ipranges/")
def list_ranges(call: Call) -> list[Json]:
    return call.region.ranges.json()


@route("GET", "ipranges/{key}/")
def read_range(call: Call, key: str) -> Json:
    return call.region.ranges.lookup(key).json()


@route("DELETE", "ipranges/{key}/")
def delete_range(call: Call, key: str) -> None:
    ip_range = _own_range(call, key)
    ip_range.subnet.ranges.remove(ip_range)
    call.region.ranges.remove(ip_range)


@route("POST", "static-routes/", admin=True)
@route("PUT", "static-routes/{key}/", admin=True)
def save_route(call: Call, key: str | None = None) -> Json:
    region, errors = call.region, Errors(call.form)
    old = region.routes.lookup(key) if key else None
    source = errors.choice("source", region.find_subnet, old.source if old else None, required=True)
    target = errors.choice("destination", region.find_subnet, old.destination if old else None, required=True)
    gateway = errors.address("gateway_ip", old.gateway_ip if old else None, required=True)
    metric = errors.integer("metric", old.metric if old else 0, least=0)
    if metric is None and "metric" not in errors.messages:
        errors.add("metric", REQUIRED)
    if source and gateway and gateway not in source.network:
        errors.add("gateway_ip", f"Enter an IP address in {source.cidr}.")
        errors.add("__all__", "gateway_ip must be with in the source subnet.")
    elif source and source is target:
        errors.add("__all__", "source and destination cannot be the same subnet.")
    elif source and target and source.network.version != target.network.version:
        errors.add("__all__", "source and destination must be the same IP version.")
    wanted = StaticRoute(errors.checked(source), errors.checked(target), errors.checked(gateway))
    if any(r is not old and (r.destination, r.gateway_ip) == (target, gateway) for r in wanted.source.routes):
        raise invalid("__all__", "Static route with this Source, Destination and Gateway IP already exists.")
    if old:
        old.source.routes.remove(old)
    saved = region.routes.save(
        old or wanted, source=source, destination=target, gateway_ip=gateway, metric=metric
    )
    saved.source.routes.append(saved)
    return saved.json()


@route("GET", "static-routes/")
def list_routes(call: Call) -> list[Json]:
    return call.region.routes.json()


@route("GET", "static-routes/{key}/")
def read_route(call: Call, key: str) -> Json:
    return call.region.routes.lookup(key).json()


@route("DELETE", "static-routes/{key}/", admin=True)
def delete_route(call: Call, key: str) -> None:
    remove_route(call.region, call.region.routes.lookup(key))


def remove_route(region: Region, static_route: StaticRoute) -> None:
    static_route.source.routes.remove(static_route)
    region.routes.remove(static_route)
