"""From one small tree to another, on the real Octavia. Each tree drawn is the start of the next pair."""

import random

from tests.octavia.trees import MONITOR, POOL, member, path, site

SEED, TREES = 7, 3


def draw(choose):
    def some(names):
        return [name for name in names if choose.random() < 0.6]

    def pool():
        ports = choose.sample(range(1, 4), 2)
        members = {name: member(ports.pop(), weight=choose.choice([1, 2])) for name in some("uv")}
        monitor = choose.choice([None, MONITOR, MONITOR | {"type": "TCP"}])
        entry = POOL | {"prune": True, "members": members}
        return entry | {"healthmonitor": monitor and monitor | {"replace": True}}

    def policy(position):
        target = choose.choice([{"action": "REJECT"}, *({"redirect_pool": name} for name in pools)])
        return target | {"position": position, "rules": [path(choose.choice(["/a", "/b"]))]}

    def listener(port):
        names = some(choose.sample("pq", 2))
        policies = {name: policy(at) for at, name in enumerate(names, 1)}
        entry = {"protocol": "HTTP", "protocol_port": port, "default_pool": choose.choice([None, *pools])}
        return entry | {"l7policies": policies, "prune": True, "replace": True}

    pools = {name: pool() for name in some("ab")}
    listeners = {
        name: listener(port) for name, port in zip(some("xy"), choose.sample([80, 81], 2), strict=False)
    }
    return site(prune=True, pools=pools, listeners=listeners)


def as_exported(value):
    """A tree without instructions, defaults and empty collections."""
    if not isinstance(value, dict):
        return value
    kept = {
        k: as_exported(v)
        for k, v in value.items()
        if k not in ("prune", "replace") and (k, v) != ("weight", 1)
    }
    implied = {"action": "REDIRECT_TO_POOL"} if "redirect_pool" in value else {}
    return {key: item for key, item in kept.items() if item} | implied


def test_each_tree_is_reached_from_the_last(octavia):
    choose = random.Random(SEED)
    for _ in range(TREES):
        tree = draw(choose)
        octavia.converge(tree)
        held, wanted = (
            octavia.call("export")["octavia"]["loadbalancers"]["site"],
            as_exported(tree["loadbalancers"]["site"]),
        )
        assert [held.get(key) for key in ("pools", "listeners")] == [
            wanted.get(key) for key in ("pools", "listeners")
        ]
