"""Provisioning status. Any write locks a whole load balancer until its provider has finished."""

from collections.abc import Generator, Iterator
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.messages import some
from saltinfra.core.plan import Obj
from saltinfra.core.wait import Counted, Wait
from saltinfra.octavia.client import OctaviaClient

RIVALS_INTERVAL = 1.0  # writers that polled often would all see ACTIVE at once, and collide again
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
    """Neutron-LBaaS gives none to a child that its status tree omits."""
    return "DELETED" if obj is None else obj.get("provisioning_status", "ACTIVE")


def is_pending(obj: Obj | None) -> bool:
    return status_of(obj).startswith("PENDING")


BY_STATUS = Counted("load balancer", lambda _, balancer: status_of(balancer))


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
            counted=BY_STATUS,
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
                f"{f', as is {below}' if below else ''}; it takes no change until an admin fails it over"
                " with `octavia.failover`, but it can be deleted"
            )

    def tree(self, id: str) -> Obj:
        """The status tree. It omits L7 policies, and pools that no listener uses."""
        view = "status" if self._client.is_octavia else "statuses"
        tree: Obj = self._client.get(f"loadbalancers/{segment(id)}/{view}")["loadbalancer"]
        return tree

    def of_children(self, id: str) -> dict[str, Obj]:
        """The statuses in the tree, by id."""
        found, nodes = {}, [self.tree(id)]
        for node in nodes:
            found[node["id"]] = {key: value for key, value in node.items() if key.endswith("_status")}
            for held in filter(None, map(node.get, NOUNS)):
                nodes += held if isinstance(held, list) else [held]
        return found

    def in_error(self, balancer: Obj, has_policies: bool = True) -> list[str]:
        """Names each object in ERROR, for a message. What the status tree omits is read separately."""
        client, tree = self._client, self.tree(balancer["id"])
        if not client.is_octavia:  # where only the tree has the children's statuses
            return list(dict.fromkeys(_in_error(tree)))
        listeners = tree.get("listeners") or []
        shown = {pool["id"] for listener in listeners for pool in listener.get("pools") or ()}
        rest: Obj = {"pools": [], "l7policies": []}
        for url in (f"pools/{segment(pool['id'])}" for pool in balancer["pools"] if pool["id"] not in shown):
            if pool := client.find(url):
                monitor = pool.get("healthmonitor_id")
                pool["healthmonitor"] = monitor and client.find(f"healthmonitors/{segment(monitor)}")
                rest["pools"].append(pool | {"members": pool["members"] and client.listing(f"{url}/members")})
        for listener in listeners if has_policies else ():
            for policy in client.listing("l7policies", listener_id=listener["id"]):
                rules = policy["rules"] and client.listing(f"l7policies/{segment(policy['id'])}/rules")
                rest["l7policies"].append(policy | {"rules": rules})
        return list(dict.fromkeys([*_in_error(tree), *_in_error(rest)]))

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
