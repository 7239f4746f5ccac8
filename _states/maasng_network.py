"""MAAS spaces, fabrics, VLANs, subnets and IP ranges, one at a time."""

from typing import Any

from saltinfra.boundary.states import States
from saltinfra.core.arguments import given

__virtualname__ = "maasng"
_maas = States("maasng", globals())


def __virtual__() -> str:
    return __virtualname__


def space_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The space exists, with the given pillar keys.

    Example::

        internal:
          maasng.space_present:
            - description: Inside
    """
    return _maas.present("space", name, kwargs)


def space_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The space does not exist.

    Example::

        internal:
          maasng.space_absent
    """
    return _maas.absent("space", name, kwargs)


def fabric_present(name: str, description: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """The fabric exists, with the given pillar keys.

    If it does not, a `fabric-N` that holds the subnets which the pillar declares for it is renamed.

    Example::

        datacentre:
          maasng.fabric_present:
            - class_type: 10g
    """
    return _maas.run("apply_fabric", name, kwargs | given(description=description), name=name)


def fabric_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The fabric does not exist.

    Example::

        datacentre:
          maasng.fabric_absent
    """
    return _maas.absent("fabric", name, kwargs)


def vlan_present(name: str, vid: int | None = None, **kwargs: Any) -> dict[str, Any]:
    """The VLAN exists in `fabric`. `name` is its name, or, without `vid`, its VID.

    Example::

        apps:
          maasng.vlan_present:
            - fabric: datacentre
            - vid: 30
            - mtu: 9000
    """
    return _maas.present("vlan", name, kwargs | ({} if vid in (None, 0, "0") else {"name": name}), key=vid)


def vlan_absent(name: str, vid: int | None = None, **kwargs: Any) -> dict[str, Any]:
    """The VLAN does not exist in `fabric`. MAAS moves its subnets to the untagged VLAN.

    Example::

        apps:
          maasng.vlan_absent:
            - fabric: datacentre
            - vid: 30
    """
    return _maas.absent("vlan", name, kwargs, key=vid)


def subnet_present(
    cidr: str | None = None,
    name: str | None = None,
    fabric: str | None = None,
    gateway_ip: str | None = None,
    vlan: int | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The subnet exists, with the given pillar keys. For the named arguments, null means unmanaged.

    Example::

        apps:
          maasng.subnet_present:
            - cidr: 10.30.0.0/24
            - fabric: datacentre
            - vlan: 30
    """
    keys = given(cidr=cidr, fabric=fabric, gateway_ip=gateway_ip, vlan=vlan)
    return _maas.present("subnet", name or cidr, kwargs | keys)


def subnet_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The subnet does not exist.

    Example::

        10.30.0.0/24:
          maasng.subnet_absent
    """
    return _maas.absent("subnet", name, kwargs)


def iprange_present(
    name: str,
    type_range: str | None = None,
    start_ip: str | None = None,
    end_ip: str | None = None,
    subnet: str | None = None,
    comment: str | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The range exists; `name` is a label. Without `subnet`, it goes in the one that holds its start.

    Example::

        switches:
          maasng.iprange_present:
            - type: reserved
            - start: 10.30.0.240
            - end: 10.30.0.254
    """
    keys = given(type_range=type_range, start_ip=start_ip, end_ip=end_ip, subnet=subnet, comment=comment)
    return _maas.present("iprange", name, kwargs | keys)


def iprange_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The IP range does not exist.

    Example::

        switches:
          maasng.iprange_absent:
            - start: 10.30.0.240
            - end: 10.30.0.254
    """
    return _maas.absent("iprange", name, kwargs)
