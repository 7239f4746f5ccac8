"""The interfaces of MAAS machines. On a machine that is not Ready, a difference is only reported."""

from typing import Any

from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def list_interfaces(machine: str, **kwargs: Any) -> Any:
    """A machine's interfaces, as the server returns them.

    CLI Example: salt-call maasng.list_interfaces web01
    """
    from saltinfra.maas.interfaces import single

    return _maas.query(single.list_interfaces, kwargs, machine=machine)


def get_interface(name: str, machine: str, **kwargs: Any) -> Any:
    """One interface, as the server returns it.

    CLI Example: salt-call maasng.get_interface eth0 machine=web01
    """
    from saltinfra.maas.interfaces import single

    return _maas.query(single.get_interface, kwargs, name=name, machine=machine)


def apply_interface(name: str, machine: str, **kwargs: Any) -> dict[str, Any]:
    """Create an interface from the pillar's keys, or change what differs.

    CLI Example: salt-call maasng.apply_interface eth1 machine=web01 mtu=1400
    """
    from saltinfra.maas.interfaces import single

    return _maas.act(single.converge, kwargs, name=name, machine=machine)


def create_interface(name: str, machine: str, **kwargs: Any) -> dict[str, Any]:
    """Create a bond, VLAN interface or bridge from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_interface bond0 machine=web01 type=bond parents=eth1,eth2
    """
    return apply_interface(name, machine, **kwargs | {"must_be_new": True})


def update_interface(name: str, machine: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of an interface.

    CLI Example: salt-call maasng.update_interface eth0 machine=web01 tags=uplink
    """
    return apply_interface(name, machine, **kwargs | {"existing": True})


def delete_interface(name: str, machine: str, **kwargs: Any) -> dict[str, Any]:
    """Delete an interface, if it exists, and what sits on it.

    CLI Example: salt-call maasng.delete_interface bond0 machine=web01
    """
    return apply_interface(name, machine, **kwargs | {"absent": True})


_maas.publish()
