"""OpenStack Octavia. Every state takes `profile`."""

from typing import Any

from saltinfra.boundary.states import States

_octavia = States("octavia", globals())


def managed(name: str, **kwargs: Any) -> dict[str, Any]:
    """The load balancers are as the `octavia` pillar, or `tree`, declares. `only` limits it to some paths.

    Example::

        load balancers:
          octavia.managed
    """
    return _octavia.managed(name, kwargs)
