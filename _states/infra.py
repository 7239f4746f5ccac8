"""The whole site at once: MAAS, its address pool, Octavia and AWS WAF, as far as the pillar declares them."""

from typing import Any

from saltinfra.boundary.states import States

_infra = States("infra", globals())


def managed(name: str, **kwargs: Any) -> dict[str, Any]:
    """Every service is as the pillar declares. It takes `only`, `profiles` and `plan`, as `infra.apply` does.

    Example::

        site:
          infra.managed
    """
    if "plan" in kwargs and kwargs["plan"] is None:
        kwargs["plan"] = ""  # left by Jinja that rendered to nothing; it must fail, not apply everything
    return _infra.managed(name, kwargs)


_infra.publish()
