"""`service_type: network`. No Neutron-LBaaS server was run: these replies are mocks.

They follow the LBaaS 2.0 part of the Networking API reference. Where that is silent (shared pools, L7) or
more lenient (a member's subnet), they follow the attributes that the service's extensions declare.
"""

import json
import re
import uuid
from urllib.parse import parse_qsl, urlsplit

import pytest
import responses
from salt.exceptions import CommandExecutionError

from sandbox.openstack import SUBNET_ID
from sandbox.server import Request
from sandbox.tap import Tap
from tests.fixtures.holdings.octavia import of_neutron_lbaas
from tests.octavia.trees import HTTP, MONITOR, POOL, member, path, site

URL, TENANT = "http://127.0.0.1:9696", "1a3e" * 8
CHANGEABLE = {
    "loadbalancer": {"name": "", "description": ""},
    "listener": {"name": "", "description": "", "connection_limit": -1, "default_pool_id": None},
    "pool": {"name": "", "description": "", "lb_algorithm": ..., "session_persistence": None},
    "member": {"name": "", "weight": 1},
    "healthmonitor": dict.fromkeys(["delay", "timeout", "max_retries"], ...)
    | {"name": "", "http_method": "GET", "url_path": "/", "expected_codes": "200"},
    "l7policy": {"name": "", "description": "", "action": ..., "position": 1}
    | {"redirect_pool_id": None, "redirect_url": None},
    "rule": {"type": ..., "compare_type": ..., "value": ..., "key": None, "invert": False},
}
FIXED = {
    "loadbalancer": {"vip_subnet_id": ..., "vip_address": "10.0.0.2", "provider": "haproxy"},
    "listener": {"loadbalancer_id": ..., "protocol": ..., "protocol_port": ...},
    "pool": {"loadbalancer_id": ..., "listener_id": None, "protocol": ...},
    "member": {"address": ..., "protocol_port": ..., "subnet_id": ...},
    "healthmonitor": {"pool_id": ..., "type": ...},
    "l7policy": {"listener_id": ...},
    "rule": {},
}  # `...` is required
PARENT = {
    "listener": "loadbalancer",
    "pool": "loadbalancer",
    "member": "pool",
    "healthmonitor": "pool",
    "l7policy": "listener",
    "rule": "l7policy",
}
GO_WITH_PARENT = ("member", "l7policy", "rule")


class RefusalError(Exception):
    pass


class Neutron:
    """A write keeps its load balancer PENDING until that has been read once. Lists come in pages of two."""

    def __init__(self):
        auth = {"auth_url": f"{URL}/v3", "user_id": "u", "password": "secret", "project_id": TENANT}
        self.settings = {"auth": auth, "service_type": "network"}
        self.tap, self.objects, self.statuses = Tap(), {}, {}
        self.pending, self.busy_status, self.failing = False, 409, None

    def all(self, noun, parent=None):
        return [o for o in self.objects.values() if o["noun"] == noun and parent in (None, o["parent"])]

    def named(self, noun):
        return {obj["name"]: obj for obj in self.all(noun)}

    def holdings(self):
        return of_neutron_lbaas(self.objects.values())

    @property
    def writes(self):
        words = [(r.method, [part for part in r.path.split("/") if "-" not in part]) for r in self.tap.writes]
        return [f"{method} {parts[-1]}" for method, parts in words]

    def __call__(self, sent):
        request = Request(sent.method, sent.path_url, {}, sent.body or b"")
        self.tap.requests.append(request)
        try:
            request.status, body = self._answer(request)
        except RefusalError as refusal:
            request.status, body = refusal.args[0], {"NeutronError": {"message": refusal.args[1]}}
        return request.status, {"Content-Type": "application/json"}, json.dumps(body) if body else ""

    def _answer(self, request):
        parts = request.path.removeprefix("/v2.0/lbaas/").split("/")
        if len(parts) > 1 and parts[1] not in self.objects:
            raise RefusalError(404, f"{parts[1]} could not be found")
        if parts[-1] == "statuses":
            return 200, {"statuses": {"loadbalancer": self._tree(self.objects[parts[1]])}}
        if parts[-1] == "stats" and parts[0] == "loadbalancers":
            return 200, {"stats": {"bytes_in": 7}}
        parent = parts[1] if len(parts) > 2 else None
        plural, id = [*parts[2 if parent else 0 :], None][:2]
        noun = plural.replace("ies", "y").removesuffix("s")
        if request.method == "GET":
            return 200, {noun: self._view(self.objects[id])} if id else self._page(
                request, plural, noun, parent
            )
        if self.pending:
            raise RefusalError(self.busy_status, "Invalid state PENDING_UPDATE of loadbalancer resource")
        if request.method == "DELETE":
            self._delete(self.objects[id])
            self.pending = noun != "loadbalancer"
            return 204, None
        obj = self._write(noun, id, parent, request.json[noun])
        reply = {noun: self._view(obj)}
        self.pending = True
        return 200 if id else 201, reply

    def _page(self, request, plural, noun, parent):
        query = dict(parse_qsl(urlsplit(request.target).query))
        found = self.all(noun, parent)
        if marker := query.pop("marker", None):
            found = found[found.index(self.objects[marker]) + 1 :]
        # A filter on anything but a column is ignored.
        found = [obj for obj in found if all(obj.get(key, value) == value for key, value in query.items())]
        links = [{"rel": "next", "href": URL}] if len(found) > 2 else []
        return {plural: [self._view(obj) for obj in found[:2]], f"{plural}_links": links}

    def _write(self, noun, id, parent, body):
        allowed = CHANGEABLE[noun] | {"admin_state_up": True}
        allowed |= {} if id else FIXED[noun] | {"tenant_id": TENANT}
        if unknown := body.keys() - allowed.keys():
            raise RefusalError(400, f"Unrecognized attribute(s) {unknown}")
        if None in (body.get("session_persistence") or {}).values():
            raise RefusalError(400, "Invalid input for session_persistence: 'None' is not a valid string")
        if id:
            obj = self.objects[id]
            obj.update(body)
        else:
            obj = allowed | body | {"id": str(uuid.uuid4()), "noun": noun}
            if lacking := [key for key, value in obj.items() if value is ...]:
                raise RefusalError(400, f"Required attribute {lacking} not specified")
            obj["parent"] = parent or obj.pop(f"{PARENT.get(noun)}_id", None)
            self.objects[obj["id"]] = obj
            if listener := obj.pop("listener_id", None):
                self.objects[listener]["default_pool_id"] = obj["id"]
        self.statuses[obj["id"]] = {"provisioning_status": "ERROR" if noun == self.failing else "ACTIVE"}
        return obj

    def _delete(self, obj):
        children = [child for child in self.objects.values() if child["parent"] == obj["id"]]
        users = [policy for policy in self.all("l7policy") if policy["redirect_pool_id"] == obj["id"]]
        for user in [child for child in children if child["noun"] not in GO_WITH_PARENT] + users:
            raise RefusalError(409, f"{user['noun']} {user['id']} is using this {obj['noun']}")
        for child in children:
            self._delete(child)
        del self.objects[obj["id"]]

    def _view(self, obj):
        """Only a load balancer shows its statuses."""
        view = {key: value for key, value in obj.items() if key not in ("noun", "parent")}
        if obj["noun"] == "loadbalancer":
            status, self.pending = "PENDING_UPDATE" if self.pending else "ACTIVE", False
            return view | {"provisioning_status": status, "operating_status": "ONLINE"}
        if obj["noun"] == "pool" and obj["session_persistence"]:
            view["session_persistence"] = {"cookie_name": None} | obj["session_persistence"]
        is_nested = obj["noun"] in ("member", "rule")
        return view if is_nested else view | {f"{PARENT[obj['noun']]}s": [{"id": obj["parent"]}]}

    def _tree(self, obj):
        def below(noun):
            return [self._tree(child) for child in self.all(noun, obj["id"])]

        node = {"id": obj["id"], "operating_status": "ONLINE"} | self.statuses[obj["id"]]
        if obj["noun"] == "loadbalancer":
            return node | {"name": obj["name"], "listeners": below("listener"), "pools": below("pool")}
        if obj["noun"] == "pool":
            return node | {
                "members": below("member"),
                "healthmonitor": next(iter(below("healthmonitor")), {}),
            }
        if obj["noun"] == "listener":
            return node | {"l7policies": below("l7policy")}
        return node | {"rules": below("rule")} if obj["noun"] == "l7policy" else node


@pytest.fixture
def neutron(simulated_clock):
    server = Neutron()
    catalog = [{"type": "network", "endpoints": [{"interface": "public", "url": URL}]}]
    token = {"methods": ["password"], "expires_at": "2999-01-01T00:00:00Z", "project": {"id": TENANT}}
    with responses.RequestsMock(assert_all_requests_are_fired=False) as mock:
        reply = {"token": token | {"catalog": catalog}}
        mock.post(f"{URL}/v3/auth/tokens", json=reply, headers={"X-Subject-Token": "token-1"})
        for method in ("GET", "POST", "PUT", "DELETE"):
            mock.add_callback(method, re.compile(f"{URL}/v2.0/lbaas/.*"), server)
        yield server


@pytest.fixture
def lbaas(runs, neutron):
    return runs("octavia", "octavia", neutron)


def whole(**web):
    members = {"m1": member(1), "m2": member(2, weight=5), "m3": member(3)}
    persistence = {"type": "APP_COOKIE", "cookie_name": "sid"}
    policies = {"files": {"redirect_pool": "files", "rules": [path("/static/")]}}
    return site(
        listeners={"http": HTTP | {"default_pool": "web", "l7policies": policies}},
        pools={
            "web": POOL
            | {"members": members, "healthmonitor": MONITOR, "session_persistence": persistence}
            | web,
            "files": POOL,
        },
    )


def test_a_tree_is_built_one_object_at_a_time_and_then_left_alone(lbaas, neutron):
    lbaas.converge(whole())
    kinds = ["loadbalancers", "listeners", "healthmonitors", "l7policies", "rules"] + ["pools"] * 2
    enabling = ["PUT l7policies", "PUT listeners"]
    assert sorted(neutron.writes) == [*sorted(f"POST {kind}" for kind in kinds + ["members"] * 3), *enabling]
    assert {request.status for request in neutron.tap.writes} == {200, 201}
    assert all(obj["admin_state_up"] for obj in neutron.objects.values())
    pools, members = neutron.named("pool"), neutron.named("member")
    assert neutron.named("listener")["http"]["default_pool_id"] == pools["web"]["id"]
    assert neutron.named("l7policy")["files"]["redirect_pool_id"] == pools["files"]["id"]
    assert {name: obj["weight"] for name, obj in members.items()} == {"m1": 1, "m2": 5, "m3": 1}
    assert {obj["subnet_id"] for obj in members.values()} == {SUBNET_ID}

    lbaas.unchanged(whole())
    # A list for each of five kinds, two pages of members, the rules, and the status tree.
    assert len(neutron.tap.requests) == 5 + 2 + 1 + 1
    assert neutron.tap.requests[0].query == {"tenant_id": [TENANT]}


def test_an_update_is_one_request_for_each_object(lbaas, neutron):
    lbaas.apply(whole())
    members = {"m1": member(1, weight=2), "m2": member(2, weight=3), "m4": member(4)}
    lbaas.converge(whole(members=members, prune=True, session_persistence={"type": "SOURCE_IP"}))
    assert sorted(neutron.writes) == ["DELETE members", "POST members", *["PUT members"] * 2, "PUT pools"]
    assert {name: obj["weight"] for name, obj in neutron.named("member").items()} == {
        "m1": 2,
        "m2": 3,
        "m4": 1,
    }
    assert neutron.named("pool")["web"]["session_persistence"] == {"type": "SOURCE_IP"}
    lbaas.converge(site(pools={"web": {"session_persistence": None}}))
    assert neutron.named("pool")["web"]["session_persistence"] is None


def test_a_cascade_is_one_deletion_after_another(lbaas, neutron):
    lbaas.apply(whole())
    assert "`cascade: true`" in lbaas.refused(site(absent=True))["octavia:loadbalancers:site"]
    lbaas.converge(site(absent=True, cascade=True))
    kinds = ["listeners", "healthmonitors", "pools", "pools", "loadbalancers"]
    assert neutron.writes == [f"DELETE {kind}" for kind in kinds]
    assert ([request.query for request in neutron.tap.writes], neutron.objects) == ([{}] * 5, {})


def test_a_pool_in_terraforms_words(lbaas, neutron):
    lbaas.apply(site(listeners={"http": HTTP}))
    listener = neutron.named("listener")["http"]
    keys = {"listener_id": listener["id"], "protocol": "HTTP", "tenant_id": TENANT, "lb_method": "SOURCE_IP"}
    keys["persistence"] = {"type": "HTTP_COOKIE"}
    assert lbaas.state("pool_present", "web", **keys)["result"] is True
    pool = neutron.named("pool")["web"]
    assert (pool["lb_algorithm"], pool["session_persistence"]) == ("SOURCE_IP", {"type": "HTTP_COOKIE"})
    assert listener["default_pool_id"] == pool["id"]
    again = lbaas.state("pool_present", "web", **keys)
    assert (again["result"], again["changes"], neutron.writes) == (True, {}, [])


@pytest.mark.parametrize("status", [409, 500])
def test_a_busy_balancer_is_waited_for(lbaas, neutron, monkeypatch, status):
    lbaas.apply(site(pools={"web": POOL}))
    answer = neutron._answer

    def rival_comes_first(request):
        neutron.pending |= neutron.tap.writes == [request]
        return answer(request)

    neutron.busy_status = status
    monkeypatch.setattr(neutron, "_answer", rival_comes_first)
    assert lbaas.call("create_member", "m1", pool="web", **member(1))["errors"] == []
    assert [request.status for request in neutron.tap.writes] == [status, 201]


def test_an_error_that_only_the_status_tree_shows_is_no_success(lbaas, neutron):
    tree = site(pools={"web": POOL | {"members": {"m1": member(1)}}})
    neutron.failing = "member"
    for write in ("POST members", "PUT members"):
        (error,) = lbaas.apply(tree)["errors"]
        assert ("is in ERROR" in error["comment"], neutron.writes[-1]) == (True, write)
    neutron.failing = None
    lbaas.converge(tree)
    assert neutron.writes == ["PUT members"]


@pytest.mark.parametrize(
    ("keys", "feature"),
    [
        ({"tags": ["x"]}, "tags"),
        ({"vip_qos_policy_id": "q"}, "vip_qos_policy_id"),
        ({"listeners": {"l": HTTP | {"allowed_cidrs": ["192.0.2.0/24"]}}}, "allowed_cidrs"),
        ({"listeners": {"l": HTTP | {"protocol": "UDP"}}}, "protocol: UDP"),
        ({"pools": {"web": POOL | {"protocol": "PROXY"}}}, "protocol: PROXY"),
        ({"pools": {"web": POOL | {"members": {"m": member(1, backup=True)}}}}, "backup"),
        ({"pools": {"web": POOL | {"members": {"m": member(1, monitor_port=81)}}}}, "monitor_port"),
        ({"pools": {"web": POOL | {"healthmonitor": MONITOR | {"type": "TLS-HELLO"}}}}, "type: TLS-HELLO"),
    ],
)
def test_a_field_that_only_octavia_has_fails_in_the_preview_too(lbaas, keys, feature):
    lbaas.apply(site(pools={"web": POOL} if "protocol" not in feature else {}))
    (message,) = lbaas.refused(site(**keys)).values()
    assert re.fullmatch(rf"`{feature}` needs Octavia's API 2\.\d+, and the server is Neutron-LBaaS", message)


def test_day_two_has_statuses_and_statistics_but_no_failover_or_drain(lbaas, neutron):
    lbaas.apply(whole())
    neutron.statuses[neutron.named("member")["m2"]["id"]]["operating_status"] = "OFFLINE"
    assert lbaas.call("status_tree", "site")["name"] == "site"
    assert lbaas.call("statistics", "site") == {"bytes_in": 7}
    assert lbaas.call("wait_healthy", "web", 2)["healthy"] == ["m1", "m3"]
    assert "`m2` is OFFLINE" in lbaas.call("wait_healthy", "web", 3)["errors"][0]["comment"]
    with pytest.raises(CommandExecutionError, match="Neutron-LBaaS has no statistics for one listener"):
        lbaas.call("statistics", "site", "http")
    for call in (("failover", "site"), ("drain_member", "m1", "web"), ("restore_member", "m1", "web")):
        (error,) = lbaas.call(*call)["errors"]
        assert (error["comment"].startswith("Neutron-LBaaS has no"), neutron.writes) == (True, [])
