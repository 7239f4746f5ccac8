"""Running load balancers: health, statistics, failover and draining. Objects are given by name or id."""

from typing import Any

from saltinfra.boundary.functions import Functions

__virtualname__ = "octavia"
_octavia = Functions("octavia", globals())


def __virtual__() -> str:
    return __virtualname__


def status_tree(name: str, **kwargs: Any) -> Any:
    """The provisioning and operating status of a load balancer, its listeners, and all that they use.

    CLI Example: salt-call octavia.status_tree site
    """
    from saltinfra.octavia import health

    return _octavia.query(health.status_tree, kwargs, name=name)


def statistics(name: str, listener: str | None = None, **kwargs: Any) -> Any:
    """The counts of bytes, connections and errors of a load balancer, or of one of its listeners.

    CLI Example: salt-call octavia.statistics site listener=http
    """
    from saltinfra.octavia import health

    return _octavia.query(health.statistics, kwargs, name=name, listener=listener)


def failover(name: str, timeout: float | None = None, **kwargs: Any) -> dict[str, Any]:
    """Have the provider rebuild a load balancer, and wait until it is ACTIVE. It takes an admin.

    CLI Example: salt-call octavia.failover site test=True
    """
    from saltinfra.octavia import health

    return _octavia.act(health.failover, kwargs, name=name, timeout=timeout)


def wait_healthy(
    name: str,
    min_healthy: int = 1,
    loadbalancer: str | None = None,
    timeout: float | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """Wait until at least `min_healthy` members of a pool are healthy. `healthy` in the result names them.

    CLI Example: salt-call octavia.wait_healthy app min_healthy=2 timeout=120
    """
    from saltinfra.octavia import health

    options = {"min_healthy": min_healthy, "loadbalancer": loadbalancer, "timeout": timeout}
    return _octavia.act(health.wait_healthy, kwargs | options, name=name)


def drain_member(
    name: str,
    pool: str,
    loadbalancer: str | None = None,
    min_healthy: int = 1,
    grace: float = 30,
    **kwargs: Any,
) -> dict[str, Any]:
    """Set a member's weight to 0 and wait `grace` seconds, if `min_healthy` others are healthy.

    CLI Example: salt-call octavia.drain_member app1 pool=app grace=60
    """
    from saltinfra.octavia import drain

    options = {"pool": pool, "loadbalancer": loadbalancer, "min_healthy": min_healthy, "grace": grace}
    return _octavia.act(drain.drain, kwargs | options, name=name)


def restore_member(
    name: str,
    pool: str,
    loadbalancer: str | None = None,
    steady: float | None = None,
    timeout: float | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """Give a drained member its weight once it has been up for `steady` seconds; wait until it is healthy.

    CLI Example: salt-call octavia.restore_member app1 pool=app
    """
    from saltinfra.octavia import drain

    options = {"pool": pool, "loadbalancer": loadbalancer, "steady": steady, "timeout": timeout}
    return _octavia.act(drain.restore, kwargs | options, name=name)


_octavia.publish()
