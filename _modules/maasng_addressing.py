"""MAAS static routes, reserved IPs, devices and DHCP snippets."""

from typing import Any

from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def list_static_routes(**kwargs: Any) -> list[dict[str, Any]]:
    """The static routes, as the server returns them.

    CLI Example: salt-call maasng.list_static_routes
    """
    return _maas.list("static_route", kwargs)


def get_static_route(name: str, **kwargs: Any) -> dict[str, Any]:
    """One static route, as the server returns it.

    CLI Example: salt-call maasng.get_static_route '10.20.0.0/24 to 10.30.0.0/24 via 10.20.0.1'
    """
    return _maas.get("static_route", name, kwargs)


def create_static_route(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a static route from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_static_route to-apps source=10.20.0.0/24 \
        destination=10.30.0.0/24 gateway_ip=10.20.0.1
    """
    return _maas.create("static_route", name, kwargs)


def update_static_route(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a static route.

    CLI Example: salt-call maasng.update_static_route '10.20.0.0/24 to 10.30.0.0/24 via 10.20.0.1' metric=10
    """
    return _maas.update("static_route", name, kwargs)


def delete_static_route(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a static route, if it exists.

    CLI Example: salt-call maasng.delete_static_route '10.20.0.0/24 to 10.30.0.0/24 via 10.20.0.1'
    """
    return _maas.delete("static_route", name, kwargs)


def list_reserved_ips(**kwargs: Any) -> list[dict[str, Any]]:
    """The reserved IPs, as the server returns them.

    CLI Example: salt-call maasng.list_reserved_ips
    """
    return _maas.list("reserved_ip", kwargs)


def get_reserved_ip(name: str, **kwargs: Any) -> dict[str, Any]:
    """One reserved IP, as the server returns it.

    CLI Example: salt-call maasng.get_reserved_ip 10.20.0.45
    """
    return _maas.get("reserved_ip", name, kwargs)


def create_reserved_ip(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a reserved IP from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_reserved_ip 10.20.0.45 mac=00:00:5e:00:53:45
    """
    return _maas.create("reserved_ip", name, kwargs)


def update_reserved_ip(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a reserved IP.

    CLI Example: salt-call maasng.update_reserved_ip 10.20.0.45 comment=Printer
    """
    return _maas.update("reserved_ip", name, kwargs)


def delete_reserved_ip(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a reserved IP, if it exists.

    CLI Example: salt-call maasng.delete_reserved_ip 10.20.0.45
    """
    return _maas.delete("reserved_ip", name, kwargs)


def list_devices(**kwargs: Any) -> list[dict[str, Any]]:
    """The devices, as the server returns them.

    CLI Example: salt-call maasng.list_devices
    """
    return _maas.list("device", kwargs)


def get_device(name: str, **kwargs: Any) -> dict[str, Any]:
    """One device, as the server returns it.

    CLI Example: salt-call maasng.get_device switch1
    """
    return _maas.get("device", name, kwargs)


def create_device(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a device from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_device switch1 mac=00:00:5e:00:53:f0
    """
    return _maas.create("device", name, kwargs)


def update_device(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a device.

    CLI Example: salt-call maasng.update_device switch1 interface='{ip_address: 10.20.0.40}'
    """
    return _maas.update("device", name, kwargs)


def delete_device(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a device, if it exists.

    CLI Example: salt-call maasng.delete_device switch1
    """
    return _maas.delete("device", name, kwargs)


def list_dhcp_snippets(**kwargs: Any) -> list[dict[str, Any]]:
    """The DHCP snippets, as the server returns them.

    CLI Example: salt-call maasng.list_dhcp_snippets
    """
    return _maas.list("dhcp_snippet", kwargs)


def get_dhcp_snippet(name: str, **kwargs: Any) -> dict[str, Any]:
    """One DHCP snippet, as the server returns it.

    CLI Example: salt-call maasng.get_dhcp_snippet lease-time
    """
    return _maas.get("dhcp_snippet", name, kwargs)


def create_dhcp_snippet(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a DHCP snippet from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_dhcp_snippet lease-time value='default-lease-time 600;'
    """
    return _maas.create("dhcp_snippet", name, kwargs)


def update_dhcp_snippet(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a DHCP snippet.

    CLI Example: salt-call maasng.update_dhcp_snippet lease-time enabled=false
    """
    return _maas.update("dhcp_snippet", name, kwargs)


def delete_dhcp_snippet(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a DHCP snippet, if it exists.

    CLI Example: salt-call maasng.delete_dhcp_snippet lease-time
    """
    return _maas.delete("dhcp_snippet", name, kwargs)


_maas.publish()
