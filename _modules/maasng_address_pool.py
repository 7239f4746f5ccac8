"""The address pool: the pillar's top-level `address_pool` and `cluster_networks`."""

from typing import Any

from saltinfra.boundary.functions import Functions
from saltinfra.boundary.signatures import publish

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def apply_address_pool(**kwargs: Any) -> Any:
    """Reserve, move and release addresses as the pool declares, and return what was done.

    CLI Example: salt-call maasng.apply_address_pool test=True
    """
    return _maas.delegate("maas.pool.sync.apply_pool", kwargs)


def sync_address_pool(**kwargs: Any) -> Any:
    """As `apply_address_pool`, but returns True, or fails with every host that could not be synced.

    CLI Example: salt-call maasng.sync_address_pool
    """
    return _maas.delegate("maas.legacy.addresses.sync_address_pool", kwargs)


def get_address_pool(**kwargs: Any) -> Any:
    """The addresses that the pool's hosts have now, by network and host.

    CLI Example: salt-call maasng.get_address_pool
    """
    return _maas.delegate("maas.pool.hosts.pool_addresses", kwargs)


publish(globals())
