"""States for maintenance. Each takes the arguments of the execution function that it names."""

from typing import Any

from saltinfra.boundary.states import States

__virtualname__ = "octavia"
_octavia = States("octavia", globals())


def __virtual__() -> str:
    return __virtualname__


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
