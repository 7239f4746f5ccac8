"""The old formula's functions for DNS resources and IP addresses."""

from typing import Any

from saltinfra.boundary import legacy
from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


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
