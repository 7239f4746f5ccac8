"""One load balancer in memory, behind the suite's client, which keeps each state that it passes through.

It routes requests as Octavia's HAProxy template does, or by position alone, as another provider may.
"""

import copy
import threading
from collections import Counter

from saltinfra.core.errors import Failure, InfraError

RANKS = {"REJECT": 0, "REDIRECT_TO_URL": 1, "REDIRECT_TO_POOL": 2}
COMMON = {"admin_state_up": True, "tags": [], "provisioning_status": "ACTIVE", "project_id": "project"}
TARGETS = {"redirect_pool_id": None, "redirect_url": None}
DEFAULTS = {"l7policies": TARGETS | {"name": ""}, "rules": {"invert": False, "key": None}}
REQUESTS = [
    {"HOST_NAME": host, "PATH": path, "HEADER": header}
    for host in ("x.example", "y.example", "z.example")
    for path in ("/", "/a", "/a/b", "/c")
    for header in ("on", "off")
]


def matches(rule, request):
    value = request[rule["type"]]
    is_match = (
        value.startswith(rule["value"]) if rule["compare_type"] == "STARTS_WITH" else value == rule["value"]
    )
    return is_match != rule["invert"]


def routes(state):
    """Where each of the requests goes."""
    is_haproxy = state["loadbalancers"][0]["provider"] == "amphora"
    tried = sorted(state["l7policies"], key=lambda it: RANKS[it["action"]] if is_haproxy else 0)

    def route(request):
        for policy in tried:
            rules = [it for it in state["rules"] if it["policy"] == policy["id"] and it["admin_state_up"]]
            if policy["admin_state_up"] and rules and all(matches(rule, request) for rule in rules):
                return policy["redirect_pool_id"] or policy["redirect_url"] or "rejected"
        return state["listeners"][0]["default_pool_id"]

    return list(map(route, REQUESTS))


class Model:
    def __init__(self):
        self._lock = threading.Lock()
        self.loses_replies = False  # to writes, which take effect all the same

    def reset(self, provider):
        below = COMMON | {"loadbalancer_id": "site", "protocol": "HTTP"}
        listener = {"id": "http", "name": "http", "protocol_port": 80, "default_pool_id": "one"}
        self.restore(
            {
                "loadbalancers": [COMMON | {"id": "site", "name": "site", "provider": provider}],
                "listeners": [below | listener],
                "pools": [below | {"id": it, "name": it, "members": [{"id": it}]} for it in ("one", "two")],
                "l7policies": [],
                "rules": [],
                "ids": Counter(),
            }
        )

    def restore(self, state):
        self.state, self.history = copy.deepcopy(state), []

    def request(self, method, path, body=None, query=None):
        with self._lock:
            reply = copy.deepcopy(self._answer(method, path.split("/"), *copy.deepcopy(body or {}).values()))
            if method != "GET":
                for position, policy in enumerate(self.state["l7policies"], 1):
                    policy["position"] = position
                self.history.append(copy.deepcopy(self.state))
                if self.loses_replies:
                    raise InfraError("no reply", Failure.LOST)
            return reply

    def _answer(self, method, parts, fields=None):
        owner = {"policy": parts[1]} if "rules" in parts else {}
        kind, *id = parts[2:] if owner else parts
        held = self.state[kind]
        if method == "GET" and not id:
            return {kind: [it for it in held if it.items() >= owner.items()]}
        if method == "POST":
            self.state["ids"][kind] += 1
            held.append(obj := COMMON | DEFAULTS[kind] | owner | {"id": f"{kind}-{self.state['ids'][kind]}"})
        elif not (obj := next((it for it in held if [it["id"]] == id), None)):
            raise InfraError("not found", Failure.STALE, status=404)
        if method == "DELETE":
            held.remove(obj)
        elif fields:
            obj |= (TARGETS if fields.keys() & {"action", *TARGETS} else {}) | fields
            if "position" in fields:
                held.remove(obj)
                held.insert(fields["position"] - 1, obj)
        return {"object": obj}
