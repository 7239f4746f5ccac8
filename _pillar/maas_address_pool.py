"""Adds `maas_addresses: {network: {host: address}}`, for the `address_pool` of the pillar so far.

Example::

    ext_pillar:
      - maas_address_pool:
          reserve: true
"""

from typing import TYPE_CHECKING, Any

from saltinfra.boundary import libraries

if TYPE_CHECKING:
    __opts__: dict[str, Any] = {}


def ext_pillar(minion_id: str, pillar: dict[str, Any], *plain: Any, **options: Any) -> dict[str, Any]:
    """Takes `reserve`, `on_error`, `timeout`, `cache_ttl`, `max_stale` and `profile`."""
    if not pillar.get("address_pool"):
        return {}
    if any(plain):
        return {"_errors": ["maas_address_pool: the options should be a mapping (`key: value` lines)"]}
    libraries.require("maas")
    from saltinfra.boundary.address_pool_pillar import render

    return render(minion_id, pillar, __opts__, options)
