"""What only real Salt processes show: exit codes, requisites, logs, and a master's masked pillar."""

import pytest

from sandbox import tap
from sandbox.server import Reply, free_port

REGION = {
    "fabrics": {"dc": {"vlans": {30: {"name": "apps"}}}},
    "subnets": {"apps": {"cidr": "10.30.0.0/24", "fabric": "dc", "vlan": 30, "dns_servers": ["192.0.2.53"]}},
}
WITH_A_FOLLOWER = """
include: [maas]
follower:
  test.succeed_with_changes:
    - onchanges:
      - maasng: maas
"""


def by_id(result):
    return {key.split("_|-")[1]: state for key, state in result.data.items()}


def test_preview_apply_and_an_unchanged_run(minion, maas):
    minion.set_pillar({"maas": maas.settings | {"region": REGION}})
    minion.write_sls("site", WITH_A_FOLLOWER)
    preview = minion.call("state.apply", "site", test=True)
    assert (preview.code, by_id(preview)["maas"]["result"], maas.tap.writes) == (0, None, [])

    applied = minion.call("state.apply", "site")
    states = by_id(applied)
    assert (applied.code, len(maas.tap.writes)) == (0, 3)
    assert states["maas:region:fabrics:dc"]["changes"]["vlans:30"] == {
        "old": None,
        "new": {"vid": 30, "name": "apps"},
    }
    assert (
        states["maas:region:subnets:apps"]["changes"] == by_id(preview)["maas:region:subnets:apps"]["changes"]
    )
    assert states["follower"]["changes"]

    again = minion.call("state.apply", "site")
    assert (again.code, len(maas.tap.writes)) == (0, 3)
    assert not any(state["changes"] for state in again.data.values())


def test_bad_input_is_reported_whole_before_any_request(minion, maas):
    ranges = {n: {"type": "reserved", "start": f"10.2.0.{n}", "end": "10.2.0.50"} for n in (10, 20)}
    subnets = {
        "a": {"cidr": "10.1.0.0/24", "gateway_ip": "10.9.0.1"},
        "b": {"cidr": "10.2.0.0/24", "ipranges": ranges},
        "c": {"cidr": "10.3.0.0/24", "gateway": "10.3.0.1"},
    }
    minion.set_pillar({"maas": maas.settings | {"region": {"spaces": {"fine": {}}, "subnets": subnets}}})
    result = minion.call("state.apply", "maas")
    assert (result.code, maas.tap.requests) == (1, [])
    for words in (
        "a:gateway_ip: 10.9.0.1 is outside",
        "20: 10.2.0.20 to 10.2.0.50 overlaps",
        "mean `gateway_ip`",
    ):
        assert words in by_id(result)["maas"]["comment"]


@pytest.mark.parametrize("trouble", ["down", "proxy"])
def test_an_unusable_server_fails_without_a_traceback(minion, maas, trouble):
    page = Reply(502, b"<html><title>Bad Gateway</title></html>")
    maas.tap.inject(tap.answer(page), times=float("inf"))
    url = f"http://127.0.0.1:{free_port()}" if trouble == "down" else maas.url
    minion.set_pillar({"maas": {"url": url, "token": maas.token, "region": REGION}})
    for result in minion.call("state.apply", "maas"), minion.call("maasng.list_spaces"):
        output = result.stdout + result.stderr
        assert (result.code, "Traceback" in output) == (1, False)
        assert ("Connection refused" if trouble == "down" else "an HTML page (Bad Gateway)") in output


@pytest.mark.parametrize("secret", ["Canary7Right", "Canary7Wrong"])
def test_the_api_key_shows_in_no_log_or_result(minion, make_maas, secret):
    maas = make_maas(token="Canary7Consumer:Canary7Token:Canary7Right")
    minion.configure(maas={"url": maas.url, "token": f"Canary7Consumer:Canary7Token:{secret}"})
    minion.set_pillar({"maas": {"region": REGION}})
    for result in (
        minion.call(*call, log_level="debug") for call in (["maasng.apply"], ["maasng.list_spaces"])
    ):
        assert result.code == (secret == "Canary7Wrong")
        assert ("does not accept the API key" in result.stdout + result.stderr) == (secret == "Canary7Wrong")
        assert "GET /MAAS/api/2.0/" in result.stderr
        assert "Canary7" not in result.stdout + result.stderr


def test_a_run_that_does_not_use_the_suite_imports_none_of_its_libraries(minion):
    result = minion.call("sys.list_functions", "maasng", env={"PYTHONVERBOSE": "1"})
    assert "maasng.apply" in result.data
    assert "import 'saltinfra.boundary.functions'" in result.stderr
    for library in (
        "saltinfra.core.spec",
        "saltinfra.maas",
        "saltinfra.octavia",
        "saltinfra.waf",
        "oauthlib",
    ):
        assert f"import '{library}'" not in result.stderr
