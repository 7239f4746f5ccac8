"""The old formula's functions for fabrics, VLANs, subnets, IP ranges and addresses.

An argument that is null or empty is unmanaged.
"""

from typing import Any

from saltinfra.boundary import legacy
from saltinfra.boundary.functions import Functions
from saltinfra.core.arguments import given

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def list_fabric(**kwargs: Any) -> Any:
    """The fabrics, by name.

    CLI Example: salt-call maasng.list_fabric
    """
    return _maas.delegate(legacy.network.list_fabrics, kwargs)


def get_fabricid(fabric: str, **kwargs: Any) -> Any:
    """The fabric's id, or `{error: text}`.

    CLI Example: salt-call maasng.get_fabricid datacentre
    """
    return _maas.delegate(legacy.network.get_fabric, kwargs, fabric, "id")


def check_fabric(name: str, **kwargs: Any) -> Any:
    """`update` if the fabric exists, else `not_exist`.

    CLI Example: salt-call maasng.check_fabric datacentre
    """
    return _maas.delegate(legacy.network.check_fabric, kwargs, name)


def check_fabric_guess_with_cidr(name: str, cidrs: Any, **kwargs: Any) -> Any:
    """`{update: id}` of the fabric that holds one of `cidrs`, or has the name; else `{not_exist: null}`.

    CLI Example: salt-call maasng.check_fabric_guess_with_cidr datacentre 10.30.0.0/24
    """
    return _maas.delegate(legacy.network.guess_fabric, kwargs, name, cidrs)


@_maas.takes_keys_of("fabric")
def create_fabric(
    name: str,
    description: str | None = None,
    fabric_id: int | None = None,
    update: bool = False,
    **kwargs: Any,
) -> Any:
    """Create a fabric; or, with `update`, change it. With `fabric_id` too, that fabric is renamed.

    CLI Example: salt-call maasng.create_fabric annex
    """
    keys = given(description=description, id=fabric_id if update else None)
    return _maas.delegate(legacy.network.save_fabric, kwargs, name, keys, update)


def list_vlans(fabric: str, sort_by: str = "vid", **kwargs: Any) -> Any:
    """The fabric's VLANs, keyed by the field `sort_by`.

    CLI Example: salt-call maasng.list_vlans datacentre
    """
    return _maas.delegate(legacy.network.list_vlans, kwargs, fabric, sort_by)


def check_vlan_in_fabric(fabric: str, vlan: int, **kwargs: Any) -> Any:
    """`update` if the fabric has a VLAN with that VID, else `not_exist`.

    CLI Example: salt-call maasng.check_vlan_in_fabric datacentre 30
    """
    return _maas.delegate(legacy.network.check_vlan, kwargs, fabric, vlan)


@_maas.takes_keys_of("vlan")
def create_vlan_in_fabric(
    name: str,
    fabric: str,
    vlan: int,
    description: str | None,
    primary_rack: str | None,
    mtu: int | None = None,
    dhcp_on: bool | None = None,
    update: bool = False,
    vlan_id: Any = "",
    **kwargs: Any,
) -> Any:
    """Create a VLAN; or, with `update`, change it. `vlan` is its VID; `vlan_id` is ignored.

    CLI Example: salt-call maasng.create_vlan_in_fabric storage datacentre 40 Storage null mtu=9000
    """
    keys = given(
        name=name, fabric=fabric, description=description, primary_rack=primary_rack, mtu=mtu, dhcp=dhcp_on
    )
    return _maas.delegate(legacy.network.save_vlan, kwargs, vlan, keys, update)


def list_subnets(sort_by: str = "name", **kwargs: Any) -> Any:
    """The subnets, keyed by the field `sort_by`. Subnets that share a name are keyed by their CIDRs.

    CLI Example: salt-call maasng.list_subnets sort_by=cidr
    """
    return _maas.delegate(legacy.network.list_subnets, kwargs, sort_by)


def get_subnet(subnet: str, **kwargs: Any) -> Any:
    """The subnet with this name, CIDR or id, or `{error: text}`.

    CLI Example: salt-call maasng.get_subnet 10.30.0.0/24
    """
    return _maas.delegate(legacy.network.get_subnet, kwargs, subnet, None)


def get_subnetid(subnet: str, **kwargs: Any) -> Any:
    """The subnet's id, or `{error: text}`.

    CLI Example: salt-call maasng.get_subnetid 10.30.0.0/24
    """
    return _maas.delegate(legacy.network.get_subnet, kwargs, subnet, "id")


def check_subnet(cidr: str, name: Any, fabric: Any, gateway_ip: Any, **kwargs: Any) -> Any:
    """`update` if a subnet has this CIDR, else `not_exist`. The other arguments do nothing.

    CLI Example: salt-call maasng.check_subnet 10.30.0.0/24 apps datacentre 10.30.0.1
    """
    return _maas.delegate(legacy.network.check_subnet, kwargs, cidr)


@_maas.takes_keys_of("subnet")
def create_subnet(
    cidr: str = "",
    name: str = "",
    fabric: str = "",
    gateway_ip: str = "",
    vlan: Any = "",
    update: bool = False,
    subnet_id: Any = "",
    **kwargs: Any,
) -> Any:
    """Create a subnet; or, with `update`, change it. `vlan` is a VID. Takes the pillar's other keys too.

    CLI Example: salt-call maasng.create_subnet 10.40.0.0/24 storage datacentre 10.40.0.1
    """
    keys = given(
        cidr=cidr,
        name=name,
        fabric=fabric,
        gateway_ip=gateway_ip,
        vlan=vlan,
        id=subnet_id if update else None,
    )
    return _maas.delegate(legacy.network.save_subnet, kwargs, keys, update)


def list_ipranges(**kwargs: Any) -> Any:
    """The IP ranges, by start address.

    CLI Example: salt-call maasng.list_ipranges
    """
    return _maas.delegate(legacy.network.list_ipranges, kwargs)


def get_startip(start_ip: str, **kwargs: Any) -> Any:
    """The IP range that starts at this address, or `{error: text}`.

    CLI Example: salt-call maasng.get_startip 10.30.0.240
    """
    return _maas.delegate(legacy.network.get_iprange, kwargs, start_ip, None)


def get_iprangeid(start_ip: str, **kwargs: Any) -> Any:
    """The id of the IP range that starts at this address, or `{error: text}`.

    CLI Example: salt-call maasng.get_iprangeid 10.30.0.240
    """
    return _maas.delegate(legacy.network.get_iprange, kwargs, start_ip, "id")


def create_iprange(
    type_range: str,
    start_ip: str,
    end_ip: str,
    subnet: str | None = None,
    comment: str | None = None,
    **kwargs: Any,
) -> Any:
    """Create an IP range, unless it exists. Without `subnet`, it goes in the one that holds its start.

    CLI Example: salt-call maasng.create_iprange reserved 10.30.0.200 10.30.0.209
    """
    keys = given(type_range=type_range, start_ip=start_ip, end_ip=end_ip, subnet=subnet, comment=comment)
    return _maas.delegate(legacy.network.save_iprange, kwargs, keys)


def is_valid_ipv4(address: Any, **kwargs: Any) -> Any:
    """Whether this is an IPv4 address, with all four parts.

    CLI Example: salt-call maasng.is_valid_ipv4 192.0.2.1
    """
    return _maas.delegate(legacy.addresses.is_valid, kwargs, address, 4)


def is_valid_ipv6(address: Any, **kwargs: Any) -> Any:
    """Whether this is an IPv6 address. It may carry a `%zone`.

    CLI Example: salt-call maasng.is_valid_ipv6 fe80::1%eth0
    """
    return _maas.delegate(legacy.addresses.is_valid, kwargs, address, 6)


def list_dnsresources(**kwargs: Any) -> Any:
    """The DNS names, each with its addresses.

    CLI Example: salt-call maasng.list_dnsresources
    """
    return _maas.delegate(legacy.addresses.list_dnsresources, kwargs)


def list_ipaddresses(**kwargs: Any) -> Any:
    """All addresses, those of machines included. `owner` and `subnet` can be null.

    CLI Example: salt-call maasng.list_ipaddresses
    """
    return _maas.delegate(legacy.addresses.list_ipaddresses, kwargs)


def reserve_ipaddress(hostname: str, subnet: str, ip: str = "", **kwargs: Any) -> Any:
    """Reserve `ip`, or any free address of the subnet, for a name that has none there yet.

    CLI Example: salt-call maasng.reserve_ipaddress printer 10.30.0.0/24 10.30.0.77
    """
    return _maas.delegate(legacy.addresses.reserve_ipaddress, kwargs, hostname, subnet, ip)


def release_ipaddress(ipaddress: str, **kwargs: Any) -> Any:
    """Release an address that this user reserved, if it still is. MAAS drops it from all its names.

    CLI Example: salt-call maasng.release_ipaddress 10.30.0.77
    """
    return _maas.delegate(legacy.addresses.release_ipaddress, kwargs, ipaddress)


_maas.publish()
