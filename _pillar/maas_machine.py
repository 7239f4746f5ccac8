"""Adds `maas_machine`: the facts of the machine whose hostname or FQDN is the minion's id.

Example::

    ext_pillar:
      - maas_machine:
          on_error: stale
"""

from typing import TYPE_CHECKING, Any

from saltinfra.boundary import libraries

if TYPE_CHECKING:
    __opts__: dict[str, Any] = {}


def ext_pillar(minion_id: str, pillar: dict[str, Any], *plain: Any, **options: Any) -> dict[str, Any]:
    """Takes `on_error`, `timeout`, `cache_ttl`, `max_stale` and `profile`."""
    if any(plain):
        return {"_errors": ["maas_machine: the options should be a mapping (`key: value` lines)"]}
    libraries.require("maas")
    from saltinfra.boundary.machine_pillar import render

    return render(minion_id, pillar, __opts__, options)
