"""Canonical MAAS. Every state takes `profile`."""

from typing import Any

from saltinfra.boundary.states import States

_maas = States("maasng", globals())


def managed(name: str, **kwargs: Any) -> dict[str, Any]:
    """The region is as the `maas` pillar, or `tree`, declares. `only` limits it to some pillar paths.

    Example::

        region:
          maasng.managed
    """
    return _maas.managed(name, kwargs)
