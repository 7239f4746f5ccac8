"""MAAS spaces, fabrics, VLANs, subnets and IP ranges. Those with the old formula's names are in its files."""

from typing import Any

from saltinfra.boundary import legacy
from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def list_spaces(**kwargs: Any) -> list[dict[str, Any]]:
    """The spaces, as the server returns them.

    CLI Example: salt-call maasng.list_spaces
    """
    return _maas.list("space", kwargs)


def get_space(name: str, **kwargs: Any) -> dict[str, Any]:
    """One space, as the server returns it.

    CLI Example: salt-call maasng.get_space internal
    """
    return _maas.get("space", name, kwargs)


def create_space(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a space from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_space internal
    """
    return _maas.create("space", name, kwargs)


def update_space(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a space.

    CLI Example: salt-call maasng.update_space internal description=Inside
    """
    return _maas.update("space", name, kwargs)


def delete_space(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a space, if it exists.

    CLI Example: salt-call maasng.delete_space internal
    """
    return _maas.delete("space", name, kwargs)


def list_fabrics(**kwargs: Any) -> list[dict[str, Any]]:
    """The fabrics, as the server returns them.

    CLI Example: salt-call maasng.list_fabrics
    """
    return _maas.list("fabric", kwargs)


def get_fabric(name: str, **kwargs: Any) -> dict[str, Any]:
    """One fabric, as the server returns it.

    CLI Example: salt-call maasng.get_fabric datacentre
    """
    return _maas.get("fabric", name, kwargs)


def apply_fabric(name: str, **kwargs: Any) -> Any:
    """Converge one fabric. A `fabric-N` that holds the subnets which the pillar gives it is renamed.

    CLI Example: salt-call maasng.apply_fabric datacentre
    """
    return _maas.delegate(legacy.network.apply_fabric, kwargs, name)


def update_fabric(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a fabric.

    CLI Example: salt-call maasng.update_fabric datacentre class_type=10g
    """
    return _maas.update("fabric", name, kwargs)


def delete_fabric(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a fabric, if it exists.

    CLI Example: salt-call maasng.delete_fabric datacentre
    """
    return _maas.delete("fabric", name, kwargs)


def get_vlan(vid: int, **kwargs: Any) -> dict[str, Any]:
    """One VLAN, as the server returns it.

    CLI Example: salt-call maasng.get_vlan 30 fabric=datacentre
    """
    return _maas.get("vlan", vid, kwargs)


def create_vlan(vid: int, **kwargs: Any) -> dict[str, Any]:
    """Create a VLAN from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_vlan 30 fabric=datacentre name=apps
    """
    return _maas.create("vlan", vid, kwargs)


def update_vlan(vid: int, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a VLAN.

    CLI Example: salt-call maasng.update_vlan 30 fabric=datacentre mtu=9000
    """
    return _maas.update("vlan", vid, kwargs)


def delete_vlan(vid: int, **kwargs: Any) -> dict[str, Any]:
    """Delete a VLAN, if it exists.

    CLI Example: salt-call maasng.delete_vlan 30 fabric=datacentre
    """
    return _maas.delete("vlan", vid, kwargs)


def update_subnet(subnet: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a subnet.

    CLI Example: salt-call maasng.update_subnet 10.30.0.0/24 gateway_ip=10.30.0.1
    """
    return _maas.update("subnet", subnet, kwargs)


def delete_subnet(subnet: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a subnet, if it exists.

    CLI Example: salt-call maasng.delete_subnet 10.30.0.0/24
    """
    return _maas.delete("subnet", subnet, kwargs)


def get_iprange(start_ip: str, **kwargs: Any) -> dict[str, Any]:
    """One IP range, as the server returns it.

    CLI Example: salt-call maasng.get_iprange 10.30.0.240
    """
    return _maas.get("iprange", start_ip, kwargs)


def update_iprange(start_ip: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of an IP range.

    CLI Example: salt-call maasng.update_iprange 10.30.0.240 end=10.30.0.250
    """
    return _maas.update("iprange", start_ip, kwargs)


def delete_iprange(start_ip: str, **kwargs: Any) -> dict[str, Any]:
    """Delete an IP range, if it exists.

    CLI Example: salt-call maasng.delete_iprange 10.30.0.240
    """
    return _maas.delete("iprange", start_ip, kwargs)


_maas.publish()
