"""Octavia's objects, one at a time. A parent is given by name or id, and its ancestors only if need be."""

from typing import Any

from saltinfra.boundary.states import States

__virtualname__ = "octavia"
_octavia = States("octavia", globals())


def __virtual__() -> str:
    return __virtualname__


def loadbalancer_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The load balancer exists, with the given pillar keys.

    Example::

        shop:
          octavia.loadbalancer_present:
            - vip_subnet: apps
    """
    return _octavia.present("loadbalancer", name, kwargs)


def loadbalancer_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The load balancer does not exist.

    Example::

        shop:
          octavia.loadbalancer_absent:
            - cascade: true
    """
    return _octavia.absent("loadbalancer", name, kwargs)


def listener_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The listener exists, with the given pillar keys.

    Example::

        alt:
          octavia.listener_present:
            - loadbalancer: site
            - protocol: HTTP
            - protocol_port: 8080
    """
    return _octavia.present("listener", name, kwargs)


def listener_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The listener does not exist.

    Example::

        alt:
          octavia.listener_absent:
            - loadbalancer: site
    """
    return _octavia.absent("listener", name, kwargs)


def pool_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The pool exists, with the given pillar keys.

    Example::

        api:
          octavia.pool_present:
            - loadbalancer: site
            - protocol: HTTP
            - lb_algorithm: ROUND_ROBIN
    """
    return _octavia.present("pool", name, kwargs)


def pool_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The pool does not exist.

    Example::

        api:
          octavia.pool_absent:
            - loadbalancer: site
    """
    return _octavia.absent("pool", name, kwargs)


def member_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The member exists, with the given pillar keys.

    Example::

        app3:
          octavia.member_present:
            - pool: app
            - address: 10.30.0.33
            - protocol_port: 8080
    """
    return _octavia.present("member", name, kwargs)


def member_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The member does not exist.

    Example::

        app3:
          octavia.member_absent:
            - pool: app
    """
    return _octavia.absent("member", name, kwargs)


def healthmonitor_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The health monitor exists, with the given pillar keys. `name` is its pool, unless `pool` is given.

    Example::

        static:
          octavia.healthmonitor_present:
            - loadbalancer: site
            - type: TCP
            - delay: 5
            - timeout: 3
            - max_retries: 3
    """
    return _octavia.present("healthmonitor", name, kwargs)


def healthmonitor_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The health monitor does not exist. `name` is its pool, unless `pool` is given.

    Example::

        static:
          octavia.healthmonitor_absent:
            - loadbalancer: site
    """
    return _octavia.absent("healthmonitor", name, kwargs)


def l7policy_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The L7 policy exists, with the given pillar keys.

    Example::

        moved:
          octavia.l7policy_present:
            - listener: http
            - redirect_url: https://example.com/
    """
    return _octavia.present("l7policy", name, kwargs)


def l7policy_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The L7 policy does not exist.

    Example::

        moved:
          octavia.l7policy_absent:
            - listener: http
    """
    return _octavia.absent("l7policy", name, kwargs)


def l7rule_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The L7 rule exists, with the given pillar keys. It is found by its content or id.

    Example::

        styles:
          octavia.l7rule_present:
            - l7policy: static
            - type: FILE_TYPE
            - compare_type: EQUAL_TO
            - value: css
    """
    return _octavia.present("l7rule", name, kwargs)


def l7rule_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The L7 rule does not exist. It is found by its content or id.

    Example::

        styles:
          octavia.l7rule_absent:
            - l7policy: static
            - type: FILE_TYPE
            - compare_type: EQUAL_TO
            - value: css
    """
    return _octavia.absent("l7rule", name, kwargs)
