import re

import pytest
import requests
import responses

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import segment
from saltinfra.maas.client import MaasClient
from saltinfra.maas.settings import MaasSettings
from sandbox import tap

API = "http://127.0.0.1:1/MAAS/api/2.0/"
PROXY_PAGE = "<html><head><title>502 Bad Gateway</title></head><body>nginx</body></html>"

pytestmark = pytest.mark.usefixtures("simulated_clock")


def client(**settings):
    return MaasClient(
        MaasSettings(**{"url": "http://127.0.0.1:1/MAAS", "token": "c:t:s3cret"} | settings), {}, set()
    )


@pytest.fixture
def http():
    with responses.RequestsMock() as mock:
        yield mock


@pytest.mark.parametrize("tail", ["", "/", "/MAAS/", "/MAAS/api/2.0/"])
def test_the_url_as_people_type_it(tail):
    assert client(url=f"http://127.0.0.1:1{tail}").base == API


def test_requests_are_signed_forms(http):
    http.post(re.compile(".*"), body="OK")
    form = {"on": True, "off": False, "clear": None, "macs": ["a", "b"], "none": [], "text": "é&x=1"}
    assert client().post(f"zones/{segment('a/b?c%')}/", form, op="set_config") == "OK"
    request = http.calls[0].request
    assert request.url == f"{API}zones/a%2Fb%3Fc%25/?op=set_config"
    assert request.body == "on=true&off=false&clear=&macs=a&macs=b&text=%C3%A9%26x%3D1"
    assert 'oauth_signature="%26s3cret"' in request.headers["Authorization"]


def test_a_read_is_retried_with_a_fresh_nonce_when_the_server_asks(http, simulated_clock):
    http.get(API + "fabrics/", status=503, headers={"Retry-After": "10"})
    http.get(API + "fabrics/", body=requests.ConnectionError())
    http.get(API + "fabrics/", json=[1])
    assert client().get("fabrics/") == [1]
    assert len({call.request.headers["Authorization"] for call in http.calls}) == 3
    assert simulated_clock() >= 10


@pytest.mark.parametrize(
    ("reply", "failure", "reason"),
    [
        (
            {"status": 400, "json": {"mtu": ["Too small."], "__all__": ["No."]}},
            "REFUSED",
            "400: mtu: Too small. No.",
        ),
        ({"status": 400, "json": {"name": ["It already exists."]}}, "STALE", "name: It already exists."),
        ({"status": 400, "body": "Plain\ntext"}, "REFUSED", "400: Plain text"),
        ({"status": 400}, "REFUSED", "400: Bad Request"),
        (
            {"status": 401, "body": "Expected &right-secret"},
            "REFUSED",
            "does not accept the API key; check `token`",
        ),
        ({"status": 401, "body": "Expired timestamp: 1"}, "REFUSED", "behind the region's"),
        ({"status": 403}, "REFUSED", "locked or another user's"),
        (
            {"status": 409, "body": "<html><h1>Conflict</h1>", "headers": {"Retry-After": "5"}},
            "STALE",
            "(Conflict)",
        ),
        ({"status": 500, "body": "oops"}, "CRASHED", "500: oops"),
        ({"status": 502, "body": PROXY_PAGE}, "LOST", "502: an HTML page (502 Bad Gateway)"),
        ({"status": 503, "body": "No more IPs"}, "CRASHED", "No more IPs"),
        ({"status": 503, "body": "No rack", "headers": {"Retry-After": "10"}}, "LOST", "No rack"),
        ({"status": 200, "body": PROXY_PAGE}, "LOST", "or http://127.0.0.1:1 is not the API"),
        ({"status": 301, "headers": {"Location": "https://127.0.0.1:2/"}}, "REFUSED", "correct the URL"),
        ({"body": requests.ReadTimeout()}, "LOST", "in 120 s"),
        ({"body": requests.exceptions.SSLError("self-signed")}, "REFUSED", "`verify` can name a CA file"),
    ],
)
def test_a_write_is_sent_once_and_its_failure_explained(http, reply, failure, reason):
    http.post(API + "fabrics/", **reply)
    with pytest.raises(InfraError) as raised:
        client().post("fabrics/")
    assert str(raised.value).endswith(reason)
    assert (raised.value.failure, len(http.calls)) == (Failure[failure], 1)


def test_a_server_that_hangs_is_given_up_on(maas):
    maas.tap.inject(tap.hang, times=float("inf"))
    with pytest.raises(InfraError, match=r"got no reply from \S+ in 0.05 s"):
        client(**maas.settings, request_timeout=0.05).get("fabrics/")


def test_the_key_is_the_last_line_of_a_file(maas, tmp_path):
    file = tmp_path / "key"
    settings = {"url": maas.url, "token": None, "token_file": str(file)}
    with pytest.raises(InfraError, match="no `token` is set"):
        client(**settings)
    file.write_bytes(b"not a key\n")
    with pytest.raises(InfraError, match="consumer:token:secret"):
        client(**settings)
    file.write_bytes(f"a warning\r\n{maas.token}\r\n\r\n".encode())
    assert client(**settings).get("users/", op="whoami")["username"] == "admin"
