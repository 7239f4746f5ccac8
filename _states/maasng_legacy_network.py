"""The old formula's VLAN state. Its fabric, subnet and range states share their names with today's."""

from typing import Any

from saltinfra.boundary.states import States
from saltinfra.core.arguments import given

__virtualname__ = "maasng"
_maas = States("maasng", globals())


def __virtual__() -> str:
    return __virtualname__


def vlan_present_in_fabric(
    name: str,
    fabric: str,
    vlan: int,
    primary_rack: str | None = None,
    description: str | None = "",
    dhcp_on: bool | None = None,
    mtu: int | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The VLAN with the VID `vlan` exists in the fabric. An omitted or null argument is unmanaged.

    Example::

        apps:
          maasng.vlan_present_in_fabric:
            - fabric: datacentre
            - vlan: 30
            - mtu: 9000
    """
    keys = given(fabric=fabric, primary_rack=primary_rack, description=description, dhcp=dhcp_on, mtu=mtu)
    return _maas.present("vlan", name, kwargs | keys | {"name": name}, key=vlan)
