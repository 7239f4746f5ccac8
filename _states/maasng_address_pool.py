"""The address pool: the pillar's top-level `address_pool` and `cluster_networks`."""

from typing import Any

from saltinfra.boundary.states import States

__virtualname__ = "maasng"
_maas = States("maasng", globals())


def __virtual__() -> str:
    return __virtualname__


def address_pool_synced(name: str, **kwargs: Any) -> dict[str, Any]:
    """Each host of the pool has its address, and the released ones have none. `name` is a label.

    Example::

        addresses:
          maasng.address_pool_synced
    """
    return _maas.run("apply_address_pool", name, kwargs)
