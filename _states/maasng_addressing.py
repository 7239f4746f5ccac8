"""MAAS static routes, reserved IPs, devices and DHCP snippets, one at a time."""

from typing import Any

from saltinfra.boundary.states import States

__virtualname__ = "maasng"
_maas = States("maasng", globals())


def __virtual__() -> str:
    return __virtualname__


def static_route_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The static route exists, with the given pillar keys.

    Example::

        10.20.0.0/24 to 10.30.0.0/24 via 10.20.0.1:
          maasng.static_route_present:
            - source: 10.20.0.0/24
            - destination: 10.30.0.0/24
            - gateway_ip: 10.20.0.1
    """
    return _maas.present("static_route", name, kwargs)


def static_route_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The static route does not exist.

    Example::

        10.20.0.0/24 to 10.30.0.0/24 via 10.20.0.1:
          maasng.static_route_absent
    """
    return _maas.absent("static_route", name, kwargs)


def reserved_ip_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The reserved IP exists, with the given pillar keys.

    Example::

        10.20.0.45:
          maasng.reserved_ip_present:
            - mac: "00:00:5e:00:53:45"
    """
    return _maas.present("reserved_ip", name, kwargs)


def reserved_ip_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The reserved IP does not exist.

    Example::

        10.20.0.45:
          maasng.reserved_ip_absent
    """
    return _maas.absent("reserved_ip", name, kwargs)


def device_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The device exists, with the given pillar keys.

    Example::

        switch1:
          maasng.device_present:
            - mac: "00:00:5e:00:53:f0"
            - interface: {ip_address: 10.20.0.40}
    """
    return _maas.present("device", name, kwargs)


def device_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The device does not exist.

    Example::

        switch1:
          maasng.device_absent
    """
    return _maas.absent("device", name, kwargs)


def dhcp_snippet_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The DHCP snippet exists, with the given pillar keys.

    Example::

        lease-time:
          maasng.dhcp_snippet_present:
            - value: default-lease-time 600;
    """
    return _maas.present("dhcp_snippet", name, kwargs)


def dhcp_snippet_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The DHCP snippet does not exist.

    Example::

        lease-time:
          maasng.dhcp_snippet_absent
    """
    return _maas.absent("dhcp_snippet", name, kwargs)
