"""Every field, against the installed Octavia."""

from saltinfra.core.spec import FIXED, shapes
from saltinfra.octavia.pools import SessionPersistence
from saltinfra.octavia.service import Octavia
from saltinfra.octavia.tls import STOCK
from tests.octavia.trees import MONITOR, POOL, held_members, member, only, path, site, writes

PARENTS_AND_CHILDREN = {"loadbalancer_id", "listener_id", "pool_id", "default_pool", "listeners", "pools"}
PARENTS_AND_CHILDREN |= {"l7policies", "rules", "members", "healthmonitor"}


def test_our_fields_are_those_of_the_api(cloud):
    api = cloud.api_fields()
    assert shapes(SessionPersistence).keys() == api.pop("session_persistence")["POST"]
    for noun, verbs in api.items():
        kind = Octavia.lineage(noun)[-1]
        fields = {shape.wire: shape for shape in shapes(kind.spec).values() if shape.is_field}
        posted = verbs["POST"] - PARENTS_AND_CHILDREN - (kind.spec.aliases.keys() - fields.keys())
        name = {"name"} if kind.key_is_name else set()
        assert fields.keys() | name == posted, noun
        assert {key for key, shape in fields.items() if FIXED not in shape.traits} | name == verbs["PUT"] - {
            "tenant_id"
        }, noun


def ref(name):
    return f"https://keys.example/v1/secrets/{name}"


# By kind and field: what is set, what it changes to, and what the server holds once it is cleared.
COMMON = {"admin_state_up": (False, False, True), "tags": (["a"], ["b"], [])}
DESCRIBED = COMMON | {"description": ("one", "two", "")}
TLS = {
    "tls_ciphers": ("AES128-SHA", "AES256-SHA", STOCK["tls_ciphers"]),
    "tls_versions": (["TLSv1.2"], ["TLSv1.3"], STOCK["tls_versions"]),
    "alpn_protocols": (["h2", "http/1.1"], ["http/1.1", "h2"], STOCK["alpn_protocols"]),
}
ID_1, ID_2 = "aaaaaaaa-1111-4111-8111-111111111111", "bbbbbbbb-2222-4222-8222-222222222222"
UDP_ONLY = {"persistence_timeout": None, "persistence_granularity": None}
FIELDS = {
    "loadbalancers": DESCRIBED | {"vip_qos_policy_id": (ID_1, ID_2, None)},
    "listeners": DESCRIBED
    | TLS
    | {
        "connection_limit": (10, 20, -1),
        "allowed_cidrs": (["192.0.2.0/24"], ["198.51.100.7/32"], None),
        "insert_headers": ({"X-Forwarded-For": "true"}, {"X-Forwarded-Port": "false"}, {}),
        "timeout_client_data": (1, 2, 50000),
        "timeout_member_connect": (3, 4, 5000),
        "timeout_member_data": (5, 6, 50000),
        "timeout_tcp_inspect": (7, 8, 0),
        "sni_container_refs": ([ref("a"), ref("b")], [ref("b"), ref("c")], []),
        "client_authentication": ("OPTIONAL", "MANDATORY", "NONE"),
        "client_ca_tls_container_ref": (ref("ca1"), ref("ca2"), None),
        "client_crl_container_ref": (ref("crl1"), ref("crl2"), None),
        "hsts_max_age": (60, 0, None),
        "hsts_include_subdomains": (True, True, False),
        "hsts_preload": (True, False, False),
    },
    "pools": DESCRIBED
    | {
        "session_persistence": (
            {"type": "APP_COOKIE", "cookie_name": "sid"} | UDP_ONLY,
            {"type": "HTTP_COOKIE", "cookie_name": None} | UDP_ONLY,
            None,
        ),
        "tls_container_ref": (ref("client1"), ref("client2"), None),
        "ca_tls_container_ref": (ref("ca1"), ref("ca2"), None),
        "crl_container_ref": (ref("crl1"), ref("crl2"), None),
    }
    | TLS,
    "members": COMMON
    | {
        "weight": (0, 256, 1),
        "backup": (True, True, False),
        "monitor_address": ("10.0.0.8", "10.0.0.9", None),
        "monitor_port": (81, 82, None),
    },
    "healthmonitors": COMMON
    | {
        "name": ("one", "two", ""),
        "max_retries_down": (1, 2, 3),
        "http_method": ("HEAD", "POST", "GET"),
        "url_path": ("/a", "/b", "/"),
        "expected_codes": ("200,204", "200-299", "200"),
        "http_version": (1.1, 1.1, None),
        "domain_name": ("a.example", "b.example", None),
    },
    "l7policies": DESCRIBED | {"redirect_http_code": (301, 308, 302)},
    "rules": COMMON,
}


def declared(stage):
    def cleared(key, value):
        return [] if isinstance(value, list) else {} if key == "insert_headers" else None

    def values(collection):
        return {key: (*v[:2], cleared(key, v[0]))[stage] for key, v in FIELDS[collection].items()}

    policy = {"redirect_prefix": "https://example.com", "rules": [path("/") | values("rules")]}
    listener = {
        "protocol": "TERMINATED_HTTPS",
        "protocol_port": 443,
        "default_tls_container_ref": ref("main"),
    }
    listener |= {"l7policies": {"p": policy | values("l7policies")}}
    pool = POOL | {"tls_enabled": True, "healthmonitor": MONITOR | values("healthmonitors")}
    pool |= {"members": {"m": member(1, **values("members"))}}
    return site(
        listeners={"https": listener | values("listeners")},
        pools={"web": pool | values("pools")},
        **values("loadbalancers"),
    )


def test_each_field_is_set_changed_and_cleared(octavia, project):
    for stage in range(3):
        octavia.converge(declared(stage))
        held = {name: only(project, name) for name in FIELDS if name not in ("members", "rules")}
        held["members"] = held_members(project)["m"]
        held["rules"] = only(project, f"l7policies/{held['l7policies']['id']}/rules")
        held["listeners"]["sni_container_refs"].sort()
        for name, fields in FIELDS.items():
            assert {key: held[name][key] for key in fields} == {k: v[stage] for k, v in fields.items()}, name
    assert held["listeners"]["default_tls_container_ref"] == ref("main")


def test_security_groups_and_a_tls_pool_with_the_clouds_defaults(octavia, project):
    octavia.converge(site(vip_sg_ids=[ID_1], pools={"web": POOL | {"tls_enabled": True}}))
    assert writes(project) == ["POST loadbalancers", "POST pools"]
    assert only(project, "pools")["tls_versions"] == ["TLSv1.2", "TLSv1.3"]
    assert only(project, "loadbalancers")["vip_sg_ids"] == [ID_1]
    octavia.converge(site(vip_sg_ids=[], pools={"web": {"tls_enabled": None, "tls_versions": []}}))
    assert (only(project, "pools")["tls_enabled"], only(project, "loadbalancers")["vip_sg_ids"]) == (
        False,
        [],
    )
