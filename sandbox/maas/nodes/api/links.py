"""An interface's links to subnets, and the default gateway."""

from sandbox.maas.errors import Refusal, invalid
from sandbox.maas.forms import IP, NO_SUCH_CHOICE, REQUIRED, Errors
from sandbox.maas.model import Subnet
from sandbox.maas.nodes.api.interfaces import INTERFACE, configurable, find
from sandbox.maas.nodes.fields import one_of, read_option
from sandbox.maas.nodes.interface import MODES, Interface, add_link, drop_links, keep_up, move, settle
from sandbox.maas.nodes.machine import Machine
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json


@route("POST", INTERFACE, "link_subnet")
def link_subnet(call: Call, system_id: str, key: str) -> Json:
    """Links are added; `force` replaces them, and may move the interface to the subnet's VLAN."""
    region, host = call.region, configurable(call, system_id, "link subnet")
    interface, errors, force = find(host, key), Errors(call.form), call.form.switch("force")
    if bond := interface.child("bond"):
        errors.add(
            "bond", f"Cannot link interface({interface.name}) when interface is in a bond({bond.name})."
        )
    subnet = _read_subnet(call, errors, interface, force)
    mode = errors.required("mode").lower()
    modes = MODES if isinstance(host, Machine) else ["static"]
    ip = errors.address("ip_address") if mode == "static" else None
    if mode in modes:
        _check_mode(errors, interface, mode, subnet, force)
    elif mode:
        errors.add("mode", one_of("mode", mode, modes))
    if ip and subnet:
        _check_address(errors, subnet, ip)
    is_gateway = call.form.flag("default_gateway")
    if is_gateway and mode not in ("auto", "static"):
        errors.add("default_gateway", f"Cannot use in mode '{mode}'.")
    elif is_gateway and subnet and not subnet.gateway_ip:
        reason = f"subnet {_describe(subnet)} doesn't provide a gateway IP address"
        errors.add("default_gateway", f"Cannot set as default gateway because {reason}.")
    errors.check()
    if ip and (holder := region.addresses.at(ip)) and not (force and holder.nic is interface):
        raise Refusal(404, "IP address is already in use.")
    if mode == "static" and subnet:
        ip = ip or region.addresses.next_free(subnet)

    if force:
        drop_links(region, interface)
    if subnet and (force or not interface.vlan):
        move(region, interface, subnet.vlan)
        settle(region, interface)
    link = add_link(region, interface, mode, subnet, ip)
    if is_gateway and subnet:
        host.gateway_links[subnet.network.version] = link
    return interface.json()


@route("POST", INTERFACE, "unlink_subnet")
def unlink_subnet(call: Call, system_id: str, key: str) -> Json:
    interface, errors = find(configurable(call, system_id, "unlink subnet"), key), Errors(call.form)
    links = {str(link.id): link for link in interface.links}
    errors.required("id")
    call.region.addresses.remove(errors.checked(links.get(read_option(errors, "id", links))))
    keep_up(call.region, interface)
    return interface.json()


@route("POST", INTERFACE, "set_default_gateway")
def set_default_gateway(call: Call, system_id: str, key: str) -> Json:
    host, errors = configurable(call, system_id, "set default gateway"), Errors(call.form)
    interface = find(host, key)
    usable = {
        str(link.id): (link, link.subnet)
        for link in interface.links
        if link.subnet and link.subnet.gateway_ip
    }
    if not usable:
        raise invalid("__all__", "This interface has no usable gateways.")
    link_id = read_option(errors, "link_id", usable)
    errors.check()
    chosen = [usable[link_id]] if link_id else list(usable.values())
    for version in (4, 6):
        if len({subnet.gateway_ip for _, subnet in chosen if subnet.network.version == version}) > 1:
            message = f"This field is required; Interface has more than one usable IPv{version} gateway."
            raise invalid("link_id", message)
    for link, subnet in reversed(chosen):  # the first of each family wins
        host.gateway_links[subnet.network.version] = link
    return interface.json()


def _read_subnet(call: Call, errors: Errors, interface: Interface, force: bool) -> Subnet | None:
    value = call.form.get("subnet")
    subnet = call.region.find_subnet(value) if value else None
    if subnet and (force or interface.vlan in (None, subnet.vlan)):
        return subnet
    if value:
        errors.add("subnet", f"None found with id={value}." if value.isdecimal() else NO_SUCH_CHOICE)
    return None


def _check_mode(errors: Errors, interface: Interface, mode: str, subnet: Subnet | None, force: bool) -> None:
    dhcp = next((link for link in interface.links if link.mode == "dhcp"), None)
    if mode in ("auto", "static") and not subnet:
        errors.add("subnet", REQUIRED)
    elif mode == "dhcp" and dhcp:  # even with force
        source = f" from '{_describe(dhcp.subnet)}'" if dhcp.subnet else ""
        errors.add("mode", f"Interface is already set to DHCP{source}.")
    elif mode == "link_up" and not force and any(link.mode != "link_up" for link in interface.links):
        errors.add(
            "mode",
            "Cannot configure interface to link up (with no IP address) while other links are already "
            "configured. Specify force=True to override this behavior and delete all links.",
        )


def _check_address(errors: Errors, subnet: Subnet, ip: IP) -> None:
    if ip not in subnet.network:
        errors.add("ip_address", f"IP address is not in the given subnet '{_describe(subnet)}'.")
    elif (span := subnet.range_at(ip)) and span.type == "dynamic":
        errors.add("ip_address", f"IP address is inside a dynamic range {span.start_ip} to {span.end_ip}.")


def _describe(subnet: Subnet) -> str:
    return f"{subnet.name}:{subnet.cidr}(vid={subnet.vlan.vid})"
