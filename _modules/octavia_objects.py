"""Octavia's objects, one at a time. A parent is given by name or id, and its ancestors only if need be."""

from typing import Any

from saltinfra.boundary.functions import Functions

__virtualname__ = "octavia"
_octavia = Functions("octavia", globals())


def __virtual__() -> str:
    return __virtualname__


def list_loadbalancers(**kwargs: Any) -> list[dict[str, Any]]:
    """The project's load balancers, as the server returns them.

    CLI Example: salt-call octavia.list_loadbalancers
    """
    return _octavia.list("loadbalancer", kwargs)


def get_loadbalancer(name: str, **kwargs: Any) -> dict[str, Any]:
    """One load balancer, as the server returns it.

    CLI Example: salt-call octavia.get_loadbalancer site
    """
    return _octavia.get("loadbalancer", name, kwargs)


def create_loadbalancer(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a load balancer from the pillar's keys; it must not exist yet.

    CLI Example: salt-call octavia.create_loadbalancer shop vip_subnet=apps
    """
    return _octavia.create("loadbalancer", name, kwargs)


def update_loadbalancer(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a load balancer.

    CLI Example: salt-call octavia.update_loadbalancer shop description=Shop
    """
    return _octavia.update("loadbalancer", name, kwargs)


def delete_loadbalancer(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a load balancer, if it exists.

    CLI Example: salt-call octavia.delete_loadbalancer shop cascade=true
    """
    return _octavia.delete("loadbalancer", name, kwargs)


def list_listeners(**kwargs: Any) -> list[dict[str, Any]]:
    """A load balancer's listeners, as the server returns them.

    CLI Example: salt-call octavia.list_listeners loadbalancer=site
    """
    return _octavia.list("listener", kwargs)


def get_listener(name: str, **kwargs: Any) -> dict[str, Any]:
    """One listener, as the server returns it.

    CLI Example: salt-call octavia.get_listener http loadbalancer=site
    """
    return _octavia.get("listener", name, kwargs)


def create_listener(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a listener from the pillar's keys; it must not exist yet.

    CLI Example: salt-call octavia.create_listener alt loadbalancer=site protocol=HTTP protocol_port=8080
    """
    return _octavia.create("listener", name, kwargs)


def update_listener(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a listener.

    CLI Example: salt-call octavia.update_listener alt loadbalancer=site connection_limit=1000
    """
    return _octavia.update("listener", name, kwargs)


def delete_listener(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a listener, if it exists.

    CLI Example: salt-call octavia.delete_listener alt loadbalancer=site
    """
    return _octavia.delete("listener", name, kwargs)


def list_pools(**kwargs: Any) -> list[dict[str, Any]]:
    """A load balancer's pools, as the server returns them.

    CLI Example: salt-call octavia.list_pools loadbalancer=site
    """
    return _octavia.list("pool", kwargs)


def get_pool(name: str, **kwargs: Any) -> dict[str, Any]:
    """One pool, as the server returns it.

    CLI Example: salt-call octavia.get_pool app loadbalancer=site
    """
    return _octavia.get("pool", name, kwargs)


def create_pool(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a pool from the pillar's keys; it must not exist yet.

    CLI Example: salt-call octavia.create_pool api loadbalancer=site protocol=HTTP lb_algorithm=ROUND_ROBIN
    """
    return _octavia.create("pool", name, kwargs)


def update_pool(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a pool.

    CLI Example: salt-call octavia.update_pool api loadbalancer=site lb_algorithm=SOURCE_IP
    """
    return _octavia.update("pool", name, kwargs)


def delete_pool(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a pool, if it exists.

    CLI Example: salt-call octavia.delete_pool api loadbalancer=site
    """
    return _octavia.delete("pool", name, kwargs)


def list_members(**kwargs: Any) -> list[dict[str, Any]]:
    """A pool's members, as the server returns them.

    CLI Example: salt-call octavia.list_members pool=app
    """
    return _octavia.list("member", kwargs)


def get_member(name: str, **kwargs: Any) -> dict[str, Any]:
    """One member, as the server returns it.

    CLI Example: salt-call octavia.get_member app1 pool=app
    """
    return _octavia.get("member", name, kwargs)


def create_member(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a member from the pillar's keys; it must not exist yet.

    CLI Example: salt-call octavia.create_member app3 pool=app address=10.30.0.33 protocol_port=8080
    """
    return _octavia.create("member", name, kwargs)


def update_member(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a member.

    CLI Example: salt-call octavia.update_member app3 pool=app weight=2
    """
    return _octavia.update("member", name, kwargs)


def delete_member(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a member, if it exists.

    CLI Example: salt-call octavia.delete_member app3 pool=app
    """
    return _octavia.delete("member", name, kwargs)


def list_healthmonitors(**kwargs: Any) -> list[dict[str, Any]]:
    """A pool's health monitors, as the server returns them.

    CLI Example: salt-call octavia.list_healthmonitors pool=app
    """
    return _octavia.list("healthmonitor", kwargs)


def get_healthmonitor(name: str, **kwargs: Any) -> dict[str, Any]:
    """One health monitor, as the server returns it. `name` is its pool, unless `pool` is given.

    CLI Example: salt-call octavia.get_healthmonitor app loadbalancer=site
    """
    return _octavia.get("healthmonitor", name, kwargs)


def create_healthmonitor(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a health monitor; there must be none yet. `name` is its pool, unless `pool` is given.

    CLI Example: salt-call octavia.create_healthmonitor static type=TCP delay=5 timeout=3 max_retries=3
    """
    return _octavia.create("healthmonitor", name, kwargs)


def update_healthmonitor(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a health monitor. `name` is its pool, unless `pool` is given.

    CLI Example: salt-call octavia.update_healthmonitor static loadbalancer=site delay=10
    """
    return _octavia.update("healthmonitor", name, kwargs)


def delete_healthmonitor(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a health monitor, if it exists. `name` is its pool, unless `pool` is given.

    CLI Example: salt-call octavia.delete_healthmonitor static loadbalancer=site
    """
    return _octavia.delete("healthmonitor", name, kwargs)


_octavia.publish()
