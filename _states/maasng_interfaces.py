"""The interfaces of MAAS machines, one at a time."""

from typing import Any

from saltinfra.boundary.states import States

__virtualname__ = "maasng"
_maas = States("maasng", globals())


def __virtual__() -> str:
    return __virtualname__


def interface_present(name: str, machine: str, **kwargs: Any) -> dict[str, Any]:
    """The interface exists, with the given pillar keys. On a machine that is not Ready, it is left alone.

    Example::

        bond0:
          maasng.interface_present:
            - machine: web01
            - type: bond
            - parents: [eth1, eth2]
    """
    return _maas.run("apply_interface", name, kwargs, name=name, machine=machine)


def interface_absent(name: str, machine: str, **kwargs: Any) -> dict[str, Any]:
    """Neither the interface exists, nor what sat on it.

    Example::

        bond0:
          maasng.interface_absent:
            - machine: web01
    """
    return _maas.run("delete_interface", name, kwargs, name=name, machine=machine)
