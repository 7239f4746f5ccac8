"""What Octavia or its provider would refuse fails in the preview. `ovn` is the sandbox's stand-in."""

import pytest
from salt.exceptions import CommandExecutionError

from saltinfra.octavia.client import OctaviaClient
from sandbox import tap
from sandbox.openstack import ApiError
from sandbox.server import Reply
from tests.octavia.trees import (
    HTTP,
    MONITOR,
    POOL,
    held_members,
    member,
    members,
    named,
    only,
    path,
    site,
    web,
    writes,
)

TCP = {"protocol": "TCP", "protocol_port": 22}
OVN_POOL = {"protocol": "TCP", "lb_algorithm": "SOURCE_IP_PORT"}
NO_SUCH_ID = "99999999-9999-4999-8999-999999999999"
REF = "https://keys.example/v1/secrets/a"


def rule(type, value, key=None, compare_type="EQUAL_TO"):
    return {"type": type, "compare_type": compare_type, "value": value} | ({"key": key} if key else {})


def test_the_preview_refuses_what_the_server_refuses(octavia, project):
    listeners = {"http": HTTP | {"l7policies": {"p": {"action": "REJECT"}}}, "tcp": TCP}
    octavia.apply(site(listeners=listeners, pools={"web": POOL, "udp": POOL | {"protocol": "UDP"}}))
    held = {name: obj["id"] for kind in ("listeners", "pools") for name, obj in named(project, kind).items()}
    rules = f"l7policies/{only(project, 'l7policies')['id']}/rules"
    owner = {"loadbalancer_id": only(project, "loadbalancers")["id"]}

    def as_rule(*arguments):
        entry = rule(*arguments)
        return site(listeners={"http": {"l7policies": {"p": {"rules": [entry]}}}}), rules, {"rule": entry}

    def as_listener(**keys):
        entry = HTTP | {"protocol_port": 81} | keys
        return site(listeners={"new": entry}), "listeners", {"listener": entry | owner}

    def as_pool(**keys):
        return site(pools={"new": POOL | keys}), "pools", {"pool": POOL | keys | owner}

    def as_monitor(pool, **keys):
        body = {"healthmonitor": MONITOR | keys | {"pool_id": held[pool]}}
        return site(pools={pool: {"healthmonitor": MONITOR | keys}}), "healthmonitors", body

    def as_policy(listener, **keys):
        body = {"l7policy": keys | {"listener_id": held[listener]}}
        return site(listeners={listener: {"l7policies": {"new": keys}}}), "l7policies", body

    for (tree, url, body), words in [
        (as_rule("HEADER", "Bad Bot", "User-Agent", "CONTAINS"), "put double quotes inside"),
        (as_rule("HEADER", "a", "User Agent"), "letters, digits"),
        (as_rule("PATH", "/é"), "ASCII"),
        (as_rule("PATH", ""), "refuses ''"),
        (as_rule("PATH", "a\nb", None, "REGEX"), "one line"),
        (as_rule("COOKIE", "a;b", "sid"), "semicolons"),
        (as_rule("SSL_CONN_HAS_CERT", "False"), "`invert: true`"),
        (as_rule("SSL_CONN_HAS_CERT", "True", "key"), "means nothing"),
        (as_rule("SSL_VERIFY_RESULT", "ok"), "a number"),
        (as_rule("SSL_VERIFY_RESULT", "0", None, "CONTAINS"), "should be EQUAL_TO"),
        (as_rule("SSL_DN_FIELD", "a", "1st"), "such as CN"),
        (as_listener(protocol="TCP", insert_headers={"X-Forwarded-For": "true"}), "only for HTTP and"),
        (as_listener(insert_headers={"X-SSL-Issuer": "true"}), "only on a TERMINATED_HTTPS"),
        (as_listener(default_tls_container_ref=REF), "only for TERMINATED_HTTPS"),
        (as_listener(client_authentication="MANDATORY"), "takes `client_ca_tls_container_ref`"),
        (as_listener(hsts_preload=True), "takes `hsts_max_age`"),
        (as_listener(hsts_max_age=5), "only for TERMINATED_HTTPS"),
        (as_listener(tls_ciphers="AES128-SHA, AES256-SHA"), "put colons"),
        (as_listener(allowed_cidrs=["2001:db8::/64"]), "no VIP of that IP version"),
        (as_pool(lb_algorithm="SOURCE_IP_PORT"), "the provider `amphora` has no"),
        (as_pool(protocol="UDP", session_persistence={"type": "HTTP_COOKIE"}), "is SOURCE_IP"),
        (as_pool(session_persistence={"type": "SOURCE_IP", "persistence_timeout": 5}), "only for UDP"),
        (as_pool(session_persistence={"type": "APP_COOKIE", "cookie_name": "a=b"}), "cannot hold '='"),
        (as_pool(crl_container_ref=REF), "takes `ca_tls_container_ref`"),
        (as_monitor("udp", type="PING"), "the monitor of a UDP pool"),
        (as_monitor("web", type="UDP-CONNECT"), "only for UDP and SCTP"),
        (as_monitor("web", url_path="/a b"), "%20"),
        (as_monitor("web", http_version=1.1, domain_name="a.example:80"), "without a scheme or port"),
        (as_policy("tcp", action="REJECT"), "a TCP listener cannot have L7 policies"),
        (as_policy("http", action="REDIRECT_TO_URL", redirect_url="https://a.example/a b"), "%20"),
    ]:
        (error,) = octavia.plan(tree)["errors"]
        assert words in error["comment"]
        with pytest.raises(ApiError, match=r": (400|501) "):
            project.post(url, body)

    taken = [rule("HEADER", '"Bad Bot"', "User-Agent"), rule("COOKIE", "a=b,c", "sid"), path("/a\\b;c")]
    octavia.converge(site(listeners={"http": {"tags": ["a", "a"], "l7policies": {"p": {"rules": taken}}}}))


def test_a_load_balancer_is_not_deleted_for_a_successor_that_would_be_refused(octavia, project, cloud):
    octavia.apply(site())
    ovn = {"provider": "ovn", "replace": True}
    far = OVN_POOL | {"members": members(1)}
    for keys, words in [
        (ovn | {"listeners": {"http": HTTP}}, "has no `protocol` HTTP; it takes TCP, UDP, SCTP"),
        (ovn | {"listeners": {"tcp": TCP | {"allowed_cidrs": ["192.0.2.0/24"]}}}, "has no `allowed_cidrs`"),
        (ovn | {"listeners": {"tcp": TCP | {"l7policies": {"p": {"action": "REJECT"}}}}}, "no L7 policies"),
        (ovn | {"pools": {"web": POOL | {"protocol": "TCP"}}}, "has no `lb_algorithm` ROUND_ROBIN"),
        (ovn | {"pools": {"web": OVN_POOL | {"healthmonitor": MONITOR}}}, "has no `type` HTTP"),
        (ovn | {"pools": {"web": far}}, "outside the VIP's subnet, 10.0.0.0/16"),
        (ovn | {"provider": "ovm"}, "no provider `ovm`; did you mean `ovn`?"),
        ({"replace": True, "vip_subnet_id": NO_SUCH_ID}, "there is no subnet"),
        ({"replace": True, "flavor": NO_SUCH_ID}, "there is no flavor"),
        ({"replace": True, "vip_address": "10.9.0.1"}, "is outside `vip_subnet`"),
    ]:
        assert words in str(octavia.refused(site(**keys)))

    cloud.neutron.add_floating_ip("203.0.113.7", only(project, "loadbalancers")["vip_port_id"])
    assert "would lose its floating IP, 203.0.113.7" in str(octavia.refused(site(**ovn)))
    (warning,) = octavia.plan(site(absent=True))["warnings"]
    assert "detaches the floating IP 203.0.113.7" in warning["comment"]
    octavia.converge(site(**ovn, floating_ip="203.0.113.7"))


def test_a_replacement_keeps_a_provider_that_the_pillar_leaves_out(octavia, project):
    octavia.apply(site(provider="ovn"))
    moved = {"replace": True, "vip_address": "10.0.0.77"}
    assert "has no `protocol` HTTP" in str(octavia.refused(site(**moved, listeners={"http": HTTP})))
    octavia.converge(site(**moved))
    held = only(project, "loadbalancers")
    assert (held["provider"], held["vip_address"]) == ("ovn", "10.0.0.77")


def test_a_load_balancer_goes_where_neutron_lists_no_floating_ips(octavia, project):
    def answer(status):
        refusal = tap.answer(Reply.of_json(status, {"NeutronError": {"message": "No."}}))
        octavia.tap.clear()
        octavia.tap.inject(refusal, lambda request: request.path.endswith("/floatingips"), times=float("inf"))

    octavia.apply(site())
    answer(404)  # a cloud without routers
    octavia.converge(site(replace=True, vip_address="10.0.0.77"))
    answer(500)
    assert "/floatingips" in str(octavia.plan(site(replace=True, vip_address="10.0.0.78"))["errors"])
    (warning,) = octavia.converge(site(absent=True))["warnings"]
    assert "its floating IP, if it has one" in warning["comment"]


def test_members_of_an_ovn_pool_converge_and_are_drained_by_disabling(octavia, project, cloud):
    cloud.neutron.add_subnet("far", "10.30.0.0/24")

    def tree(*numbers):
        entries = {f"m{number}": member(number, subnet="far") for number in numbers}
        near = {"near": {"address": "10.0.0.9", "protocol_port": 80}}
        return site(provider="ovn", pools={"web": OVN_POOL | {"prune": True, "members": entries | near}})

    octavia.converge(tree(1, 2))
    assert writes(project) == ["POST loadbalancers", "POST pools", "PUT members"]
    octavia.converge(tree(1, 3))
    assert (writes(project), held_members(project).keys()) == (["PUT members"], {"m1", "m3", "near"})

    (error,) = octavia.call("failover", "site")["errors"]
    assert ("no failover" in error["comment"], project.tap.writes) == (True, [])

    assert octavia.call("drain_member", "m1", "web", min_healthy=0, grace=0)["errors"] == []
    assert held_members(project)["m1"]["admin_state_up"] is False
    cloud.set_status(held_members(project)["m1"]["id"], operating="NO_MONITOR")
    restored = octavia.call("restore_member", "m1", "web")
    assert (restored["errors"], "before any check" in restored["warnings"][0]["comment"]) == ([], True)
    assert (held_members(project)["m1"]["admin_state_up"], held_members(project)["m1"]["tags"]) == (True, [])


def test_a_server_that_may_refuse_nested_cidrs_gets_the_tree_piece_by_piece(octavia, project, monkeypatch):
    monkeypatch.setattr(OctaviaClient, "minor_version", 28)
    octavia.converge(site(listeners={"http": HTTP | {"allowed_cidrs": ["192.0.2.0/24"]}}))
    assert writes(project) == ["POST loadbalancers", "POST listeners"]
    assert only(project, "listeners")["allowed_cidrs"] == ["192.0.2.0/24"]


def test_an_empty_name_does_not_find_an_object_without_a_name(octavia, project):
    octavia.apply(web({}))
    project.put(f"pools/{only(project, 'pools')['id']}", {"pool": {"name": ""}})
    project.settle(only(project, "loadbalancers")["id"])
    with pytest.raises(CommandExecutionError, match="`pool` is empty"):
        octavia.call("create_member", "m", **member(1, pool=""))
    assert project.tap.writes == []
    assert "`pool` is empty" in octavia.call("wait_healthy", "", 0)["errors"][0]["comment"]
