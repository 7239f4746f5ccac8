"""Provisioning status. Any write locks a whole load balancer until its provider has finished."""

from collections.abc import Generator, Iterator
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.plan import Obj
from saltinfra.core.wait import Wait
from saltinfra.core.words import some
from saltinfra.octavia.client import OctaviaClient

NOUNS = {
    "listeners": "listener",
    "pools": "pool",
    "members": "member",
    "health_monitor": "health monitor",
    "healthmonitor": "health monitor",
    "l7policies": "L7 policy",
    "rules": "L7 rule",
}


def status_of(obj: Obj | None) -> str:
    """Neutron-LBaaS gives children none."""
    return "DELETED" if obj is None else obj.get("provisioning_status", "ACTIVE")


def is_pending(obj: Obj | None) -> bool:
    return status_of(obj).startswith("PENDING")


class Statuses:
    def __init__(self, client: OctaviaClient) -> None:
        self._client = client

    def idle(self, balancer: Obj, interval: float = 0.2) -> Generator[Wait, None, Obj | None]:
        """Wait until the load balancer is not PENDING. Returns it, or None if it is gone."""
        wait = Wait(
            f"the load balancer `{balancer['name']}` (id {balancer['id']})",
            self._poll,
            balancer["id"],
            done=lambda seen: not is_pending(seen),
            status=status_of,
            shortest_interval=interval,
        )
        yield wait
        seen: Obj | None = wait.seen
        return seen

    def active(self, balancer: Obj, interval: float = 0.2) -> Generator[Wait, None, Obj]:
        """Like `idle`, and anything but ACTIVE is an error."""
        seen = yield from self.idle(balancer, interval)
        if seen is None:
            raise InfraError(f"the load balancer `{balancer['name']}` was deleted meanwhile")
        self.refuse_error(seen)
        return seen

    def refuse_error(self, balancer: Obj) -> None:
        if status_of(balancer) == "ERROR":
            below = some(self.in_error(balancer), 20)
            raise InfraError(
                f"the load balancer `{balancer['name']}` (id {balancer['id']}) is in ERROR"
                f"{f', as is {below}' if below else ''}; it takes no change until an admin fails it over,"
                " and can only be deleted"
            )

    def tree(self, id: str) -> Obj:
        """The status tree. It omits pools that no listener uses."""
        view = "status" if self._client.is_octavia else "statuses"
        tree: Obj = self._client.get(f"loadbalancers/{segment(id)}/{view}")["loadbalancer"]
        return tree

    def in_error(self, balancer: Obj) -> list[str]:
        return list(dict.fromkeys(_in_error(self.tree(balancer["id"]))))

    def _poll(self, ids: list[str]) -> dict[str, Obj | None]:
        listed: dict[str, Obj] = {}
        if len(ids) > 1:
            project = self._client.keystone.project_id
            listed = {obj["id"]: obj for obj in self._client.listing("loadbalancers", project_id=project)}
        return {id: listed.get(id) or self._client.find(f"loadbalancers/{segment(id)}") for id in ids}


def _in_error(obj: Obj) -> Iterator[str]:
    for key, noun in NOUNS.items():
        held: Any = obj.get(key) or []
        for child in held if isinstance(held, list) else [held]:
            if status_of(child) == "ERROR":
                yield f"the {noun} `{child.get('name') or child['id']}`"
            yield from _in_error(child)
