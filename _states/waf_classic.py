"""AWS WAF Classic: the whole account, or one object at a time."""

from typing import Any

from saltinfra.boundary.states import States

_waf = States("waf_classic", globals())


def managed(name: str, **kwargs: Any) -> dict[str, Any]:
    """The account is as the `waf_classic` pillar, or `tree`, declares. `only` limits it to some pillar paths.

    Example::

        firewall:
          waf_classic.managed
    """
    return _waf.managed(name, kwargs)


# The kinds' `_present` and `_absent` states come from `make reference`.
_waf.publish(with_regular=True)
