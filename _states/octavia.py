"""OpenStack Octavia: the whole project, one object at a time, and the draining of members."""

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


def member_drained(name: str, pool: str, **kwargs: Any) -> dict[str, Any]:
    """The member takes no new connections, and its grace time is over. See `drain_member`.

    Example::

        app1:
          octavia.member_drained:
            - pool: app
            - min_healthy: 1
            - grace: 60
    """
    return _octavia.run("drain_member", name, kwargs, name=name, pool=pool)


def member_restored(name: str, pool: str, **kwargs: Any) -> dict[str, Any]:
    """The member is not drained, and is healthy. See `restore_member`.

    Example::

        app1:
          octavia.member_restored:
            - pool: app
            - timeout: 300
    """
    return _octavia.run("restore_member", name, kwargs, name=name, pool=pool)


def pool_healthy(name: str, **kwargs: Any) -> dict[str, Any]:
    """At least `min_healthy` members of the pool are healthy, now or in time. See `wait_healthy`.

    Example::

        app:
          octavia.pool_healthy:
            - min_healthy: 2
    """
    return _octavia.run("wait_healthy", name, kwargs, name=name)


# The kinds' `_present` and `_absent` states come from `make reference`.
_octavia.publish(with_regular=True)
