"""The client, against canned replies."""

import json

import pytest
import requests
import responses

from saltinfra.core.errors import Failure, InfraError
from saltinfra.octavia.client import OctaviaClient
from saltinfra.octavia.settings import OctaviaSettings

KEYSTONE, OCTAVIA = "https://keystone.example/v3", "https://octavia.example"
TOKENS, POOLS = f"{KEYSTONE}/auth/tokens", f"{OCTAVIA}/v2.0/lbaas/pools"
AUTH = {"auth_url": KEYSTONE, "user_id": "u", "password": "hunter22", "project_id": "p"}
PAGE = "<html><title>Bad Gateway</title></html>"

pytestmark = pytest.mark.usefixtures("simulated_clock")


def token(name="token-1"):
    endpoints = [
        {"interface": "public", "region_id": "one", "url": f"{OCTAVIA}/v2/"},
        {"interface": "internal", "region_id": "two", "url": "https://inside.example"},
    ]
    catalog = [{"type": "load-balancer", "endpoints": endpoints}]
    body = {"token": {"expires_at": "2999-01-01T00:00:00Z", "project": {"id": "p"}, "catalog": catalog}}
    return {"json": body, "headers": {"X-Subject-Token": name}, "status": 201}


@pytest.fixture
def server():
    with responses.RequestsMock(assert_all_requests_are_fired=False) as mock:
        mock.post(TOKENS, **token())
        yield mock


def client(context=None, **settings):
    return OctaviaClient(
        OctaviaSettings(**{"auth": AUTH} | settings), {} if context is None else context, set()
    )


def failure(call):
    with pytest.raises(InfraError) as caught:
        call()
    return caught.value


def test_a_request_carries_json_a_token_and_its_query_as_text(server):
    server.post(POOLS, json={"pool": {"id": "1"}})
    server.get(POOLS, json={"pools": []})
    octavia = client(request_timeout=7)
    assert octavia.post("pools", {"pool": {"name": "é"}}) == {"id": "1"}
    octavia.listing("pools", name="a&b=c/?#% é")
    _, post, get = (call.request for call in server.calls)
    assert (json.loads(post.body), post.headers["X-Auth-Token"]) == ({"pool": {"name": "é"}}, "token-1")
    assert (get.params, get.req_kwargs["timeout"]) == ({"name": "a&b=c/?#% é"}, (7, 7))


def test_each_page_keeps_the_filter_and_ignores_the_links_address(server):
    more = {"pools_links": [{"rel": "next", "href": "https://elsewhere.example/pools?marker=2"}]}
    server.get(POOLS, json={"pools": [{"id": "1"}, {"id": "2"}]} | more)
    server.get(POOLS, json={"pools": [{"id": "3"}, {"id": "4"}]} | more)
    server.get(POOLS, json={"pools": []})
    assert [pool["id"] for pool in client().listing("pools", name="x")] == ["1", "2", "3", "4"]
    assert [call.request.params for call in server.calls[2:]] == [{"name": "x", "marker": m} for m in "24"]


def test_a_server_that_ignores_the_marker_is_not_asked_forever(server):
    server.get(POOLS, json={"pools": [{"id": "1"}], "pools_links": [{"rel": "next"}]})
    assert "ignores `marker`" in str(failure(lambda: client().listing("pools")))


def test_a_list_starts_again_when_its_marker_has_been_deleted(server):
    server.get(POOLS, json={"pools": [{"id": "1"}], "pools_links": [{"rel": "next"}]})
    server.get(POOLS, status=400, json={"faultstring": "Supplied pagination marker '1' is not valid."})
    server.get(POOLS, json={"pools": [{"id": "2"}]})
    assert client().listing("pools") == [{"id": "2"}]


@pytest.mark.parametrize(
    ("status", "body", "words", "sort"),
    [
        (400, {"faultstring": "Invalid input"}, "Invalid input", Failure.REFUSED),
        (403, {"faultstring": "Quota has been met"}, "Quota has been met", Failure.REFUSED),
        (
            406,
            {"code": 406, "title": "No", "description": "Not acceptable"},
            "Not acceptable",
            Failure.REFUSED,
        ),
        (409, {"faultstring": "Pool 1 is immutable"}, "Pool 1 is immutable", Failure.BUSY),
        (409, {"NeutronError": {"message": "Invalid state PENDING"}}, "Invalid state PENDING", Failure.BUSY),
        (409, {"faultstring": "Another member"}, "Another member", Failure.STALE),
        (500, {"error": {"message": "Oops"}}, "Oops (req-1)", Failure.CRASHED),
        (501, {"faultstring": "Not supported"}, "Not supported (req-1)", Failure.REFUSED),
        (502, PAGE, "an HTML page (Bad Gateway) (req-1)", Failure.LOST),
    ],
)
def test_a_refused_write_gives_the_servers_reason_and_is_not_repeated(server, status, body, words, sort):
    text = body if isinstance(body, str) else json.dumps(body)
    server.post(POOLS, status=status, body=text, headers={"x-openstack-request-id": "req-1"})
    error = failure(lambda: client().post("pools", {}))
    assert (str(error), error.failure) == (f"POST /v2.0/lbaas/pools answered {status}: {words}", sort)
    assert len(server.calls) == 2


def test_a_read_is_retried_and_a_write_that_timed_out_is_not(server):
    server.get(POOLS, status=503)
    server.get(POOLS, body=requests.ReadTimeout())
    server.get(POOLS, json={"pools": []})
    server.post(POOLS, body=requests.ReadTimeout())
    octavia = client()
    assert octavia.listing("pools") == []
    assert failure(lambda: octavia.post("pools", {})).failure is Failure.LOST
    assert len(server.calls) == 5


def test_a_refused_token_is_renewed_once(server):
    server.post(TOKENS, **token("token-2"))
    server.post(POOLS, status=401, json={"error": {"message": "Requires authentication"}})
    error = failure(lambda: client().post("pools", {}))
    assert (error.fatal, "Requires authentication" in str(error)) == (True, True)
    assert [call.request.headers.get("X-Auth-Token") for call in server.calls] == [
        None,
        "token-1",
        None,
        "token-2",
    ]


def test_a_token_is_shared_by_the_calls_of_a_run_with_the_same_credentials(server):
    context = {}
    for auth in AUTH, AUTH, AUTH | {"project_id": "other"}:
        assert client(context, auth=auth).keystone.token == "token-1"
    assert len(server.calls) == 2


@pytest.mark.parametrize(
    ("reply", "words", "tries"),
    [
        ({"status": 401, "json": {"error": {"message": "hunter22?"}}}, "does not accept the credentials", 1),
        ({"status": 502, "body": PAGE, "content_type": "text/html"}, "502: an HTML page (Bad Gateway)", 4),
        ({"status": 200, "body": PAGE}, "is not a token", 4),
        ({"body": requests.ConnectionError("[Errno 111] Connection refused")}, "Connection refused", 4),
        ({"body": requests.exceptions.SSLError("self-signed")}, "`verify` can name a CA file", 1),
    ],
)
def test_a_failed_login_names_the_cause(server, reply, words, tries):
    server.replace("POST", TOKENS, **reply)
    error = failure(lambda: client().listing("pools"))
    assert (words in str(error), error.fatal, len(server.calls)) == (True, True, tries)


def test_the_endpoint_follows_region_interface_and_override(server):
    server.get("https://inside.example/v2.0/lbaas/pools", json={"pools": [{"id": "inside"}]})
    server.get("https://own.example/lb/v2.0/lbaas/pools", json={"pools": [{"id": "own"}]})
    assert client(region_name="two", interface="internal").listing("pools") == [{"id": "inside"}]
    assert client(endpoint_override="https://own.example/lb/v2.0").listing("pools") == [{"id": "own"}]
    assert "three" in str(failure(lambda: client(region_name="three").listing("pools")))


def test_a_field_that_the_server_lacks_names_the_version(server, salt):
    server.get(f"{OCTAVIA}/", json={"versions": [{"id": "v2.0"}, {"id": "v2.9"}, {"id": "v2.10"}]})
    server.get(f"{OCTAVIA}/v2.0/lbaas/loadbalancers", json={"loadbalancers": []})
    listener = {"protocol": "HTTP", "protocol_port": 80, "allowed_cidrs": ["192.0.2.0/24"]}
    tree = {"auth": AUTH, "loadbalancers": {"site": {"vip_port_id": "1", "listeners": {"http": listener}}}}
    (error,) = salt.call("octavia.plan", tree)["errors"]
    assert error["comment"] == "`allowed_cidrs` needs Octavia's API 2.12, and the server has 2.10"


def test_credentials_come_from_clouds_yaml_or_the_environment(server, tmp_path, monkeypatch, caplog):
    def login(**settings):
        octavia = OctaviaClient(OctaviaSettings(**settings), {}, secrets := set())
        assert octavia.keystone.token
        user = json.loads(server.calls[-1].request.body)["auth"]["identity"]["password"]["user"]
        assert user["password"] in secrets
        return user["password"], octavia.settings.verify

    assert "no credentials" in str(failure(login))
    clouds = tmp_path / "clouds.yaml"
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(clouds))
    clouds.write_text(json.dumps({"clouds": {"lab": {"auth": AUTH, "verify": False}}}))
    assert login(cloud="lab") == ("hunter22", False)
    assert login(cloud="lab", auth={"password": "from the pillar"}, verify=True) == ("from the pillar", True)
    assert "lba was not found" in str(failure(lambda: login(cloud="lba")))
    for key, value in (AUTH | {"password": "from the shell"}).items():
        monkeypatch.setenv(f"OS_{key.upper()}", value)
    assert login() == ("from the shell", True)
    assert login(cloud="lab") == ("hunter22", False)
    clouds.write_text("clouds:\n  password: hunter22: x")
    said = f"{failure(lambda: login(cloud='lab'))} {caplog.text}"
    assert "line 2" in said and "hunter22" not in said


def test_the_region_is_that_of_the_endpoint_however_it_was_chosen(server):
    for settings in {}, {"region_name": "one"}, {"endpoint_override": OCTAVIA}:
        assert client(**settings).region() == "one"
    assert client(interface="internal").region() == "two"
    assert client(endpoint_override="https://own.example/v2").region() == "https://own.example"


def test_clouds_yaml_can_place_each_service(server, tmp_path, monkeypatch):
    for host in "inside", "own", "octavia", "setting":
        server.get(f"https://{host}.example/v2.0/lbaas/pools", json={"pools": [{"id": host}]})
    server.get("https://neutron.example/v2.0/subnets", json={"subnets": [{"id": "neutron"}]})
    inside = {
        "interface": "public",
        "load_balancer_interface": "internal",
        "load_balancer_region_name": "two",
    }
    own = {
        "load_balancer_endpoint_override": "https://own.example/v2",
        "network_endpoint_override": "https://neutron.example",
    }
    clouds = {"inside": inside | {"auth": AUTH}, "own": own | {"auth": AUTH}}
    (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": clouds}))
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(tmp_path / "clouds.yaml"))

    def reached(path="pools", **settings):
        return client(**settings).listing(path)[0]["id"]

    assert (reached(cloud="inside"), reached(cloud="own")) == ("inside", "own")
    assert reached("/subnets", cloud="own") == "neutron"
    assert reached(cloud="inside", interface="public", region_name="one") == "octavia"
    assert reached(cloud="own", endpoint_override="https://setting.example") == "setting"


def test_one_domain_serves_the_user_and_the_project_that_name_none(server):
    auth = {"auth_url": KEYSTONE, "username": "u", "password": "hunter22", "project_name": "p"}
    assert client(auth=auth | {"domain_name": "lab", "user_domain_name": "staff"}).keystone.token
    sent = json.loads(server.calls[0].request.body)["auth"]
    assert sent["identity"]["password"]["user"]["domain"] == {"name": "staff"}
    assert sent["scope"] == {"project": {"name": "p", "domain": {"name": "lab"}}}
