"""AWS WAFv2. Every state takes `profile`."""

from typing import Any

from saltinfra.boundary.states import States

_waf = States("wafv2", globals())


def managed(name: str, **kwargs: Any) -> dict[str, Any]:
    """The account is as the `wafv2` pillar, or `tree`, declares. `only` limits it to some pillar paths.

    Example::

        firewall:
          wafv2.managed
    """
    return _waf.managed(name, kwargs)
