"""The address pool: the pillar's top-level `address_pool` and `cluster_networks`."""

from typing import Any

from saltinfra.boundary import legacy
from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def apply_address_pool(**kwargs: Any) -> Any:
    """Reserve, move and release addresses as the pool declares, and return what was done.

    CLI Example: salt-call maasng.apply_address_pool test=True
    """
    from saltinfra.maas.pool import sync

    return _maas.delegate(sync.apply_pool, kwargs)


def sync_address_pool(**kwargs: Any) -> Any:
    """As `apply_address_pool`, but returns True, or fails with every host that could not be synced.

    CLI Example: salt-call maasng.sync_address_pool
    """
    return _maas.delegate(legacy.addresses.sync_address_pool, kwargs)


def get_address_pool(**kwargs: Any) -> Any:
    """The addresses that the pool's hosts have now, by network and host.

    CLI Example: salt-call maasng.get_address_pool
    """
    from saltinfra.maas.pool import hosts

    return _maas.delegate(hosts.pool_addresses, kwargs)


_maas.publish()
