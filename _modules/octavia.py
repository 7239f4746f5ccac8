"""OpenStack Octavia: the whole project, one object at a time, health and draining.

Objects are given by name or id.
"""

from typing import Any

from saltinfra.boundary.functions import Functions

_octavia = Functions("octavia", globals())


def plan(tree: dict[str, Any] | None = None, only: Any = None, **kwargs: Any) -> dict[str, Any]:
    """What `apply` would change, as data. `tree` is what stands under `octavia`; by default the pillar's.

    CLI Example: salt-call octavia.plan only='octavia:loadbalancers:site'
    """
    return _octavia.plan(tree, only, kwargs)


def apply(tree: dict[str, Any] | None = None, only: Any = None, **kwargs: Any) -> dict[str, Any]:
    """Bring the project's load balancers to what the tree declares, and return what was done.

    CLI Example: salt-call octavia.apply
    """
    return _octavia.apply(tree, only, kwargs)


def apply_one(kind: str, name: str, entry: dict[str, Any] | None = None, **kwargs: Any) -> dict[str, Any]:
    """Converge one resource, as the `KIND_present` and `KIND_absent` states do.

    CLI Example: salt-call octavia.apply_one member app1 '{pool: app, weight: 2}'
    """
    return _octavia.apply_one(kind, name, (entry or {}) | kwargs)


def validate(tree: dict[str, Any] | None = None, **kwargs: Any) -> dict[str, Any]:
    """Check the tree without asking any server.

    CLI Example: salt-call octavia.validate
    """
    return _octavia.validate(tree, kwargs)


def export(kind: Any = None, name: Any = None, **kwargs: Any) -> dict[str, Any]:
    """The project's load balancers as a pillar tree. `name` lists globs.

    What the whole cloud shares is exported only if `kind` lists it, as in `kind=flavors,flavor_profiles`.

    CLI Example: salt-call octavia.export name=site --out=yaml
    """
    return _octavia.export(kind, name, kwargs)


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
    """Have the provider rebuild a load balancer, and wait until it is ACTIVE. Only an admin may.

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
    """Take a member out of service and wait `grace` seconds, if `min_healthy` others are healthy.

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


# The kinds' `list_`, `get_`, `create_`, `update_` and `delete_` functions come from `make reference`.
_octavia.publish(with_regular=True)
