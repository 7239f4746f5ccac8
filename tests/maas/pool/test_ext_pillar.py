from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import pytest
import salt.config

from saltinfra.boundary import address_pool_pillar, ext_pillar
from saltinfra.core.link import in_thread
from sandbox import tap
from sandbox.process import ROOT
from sandbox.server import Reply

FOREVER = float("inf")
DB = {"maas_addresses": {"apps": {"db": "10.30.0.20"}}}


@pytest.fixture
def site(pool_site):
    pool_site.reserve("db", "10.30.0.20")
    return pool_site


@pytest.fixture
def config(tmp_path, maas):
    folders = {"cachedir": str(tmp_path), "extension_modules": str(tmp_path)}
    return {**salt.config.DEFAULT_MASTER_OPTS, **folders, "__role": "master", "maas": maas.settings}


@pytest.fixture
def render(site, config, age):
    def run(hosts=None, pillar=None, **options):
        declared = site.pillar(apps=hosts or {"db": "auto"}) | (pillar or {})
        return address_pool_pillar.render("web1", declared, config, {"timeout": 120} | options)

    return run


def outage(maas):
    maas.tap.clear()
    maas.tap.inject(tap.answer(Reply(500, b"down")), times=FOREVER)


def test_by_default_it_only_reads(render, site, maas, caplog):
    site.seed_machine("node1", "10.30.0.11")
    site.reserve("retired", "10.30.0.21")
    added = render({"db": "10.30.0.99", "node1": "10.30.0.11", "new": "auto", "retired": ""})
    assert added == {"maas_addresses": {"apps": {"db": "10.30.0.20", "node1": "10.30.0.11"}}}
    assert (maas.tap.writes, len(maas.tap.requests)) == ([], 3)
    assert "left out of the pillar of web1: apps:new" in caplog.text


def test_reserve_adds_but_never_moves_or_releases(render, site):
    site.reserve("retired", "10.30.0.21")
    added = render({"db": "10.30.0.2", "new": "auto", "vip": "10.30.0.9", "retired": ""}, reserve=True)
    assert added["maas_addresses"]["apps"] == {"db": "10.30.0.20", "new": "10.30.0.3", "vip": "10.30.0.9"}
    assert [site.held[name] for name in ("db.maas", "retired.maas")] == [["10.30.0.20"], ["10.30.0.21"]]


def test_a_refused_reservation_is_not_tried_by_every_minion(render, maas):
    hosts = {"db": "auto", "vip": "10.30.0.20"}
    assert "10.30.0.20 is held by db.maas" in render(hosts, reserve=True)["_errors"][0]
    maas.tap.clear()
    assert "held by db.maas" in render(hosts, reserve=True, on_error="fail")["_errors"][0]
    assert maas.tap.requests == []


@pytest.mark.parametrize("reserve", [False, True])
def test_renders_at_once_share_a_handful_of_requests(render, maas, reserve):
    pools = [{"db": "auto", "cache": "auto"} | ({} if reserve else {f"own{n}": "auto"}) for n in range(24)]
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda hosts: render(hosts, reserve=reserve, timeout=60), pools))
    addresses = {"db": "10.30.0.20"} | ({"cache": "10.30.0.2"} if reserve else {})
    assert answers == [{"maas_addresses": {"apps": addresses}}] * 24
    assert len(maas.tap.requests) == (11 if reserve else 3)


@pytest.mark.parametrize("timeout", [0.05, 60])
def test_with_reserve_a_crowd_of_renders_each_gets_its_address_or_an_error(render, site, timeout):
    assert render() == DB

    def own(number):
        return render({"db": "auto", f"own{number}": "auto"}, reserve=True, timeout=timeout)

    with ThreadPoolExecutor(10) as threads:
        answers = list(threads.map(own, range(40)))
    held, served = site.held, [a["maas_addresses"]["apps"] for a in answers if list(a) != ["_errors"]]
    assert [apps for apps in served if len(apps) != 2] == []
    assert all(held[f"{name}.maas"] == [ip] for apps in served for name, ip in apps.items())
    assert timeout < 60 or len(served) == 40


def test_with_reserve_only_a_whole_answer_bridges_an_outage(render, maas, age):
    assert render(reserve=True) == DB
    outage(maas)
    age(20)
    assert render(reserve=True) == DB
    error = render({"db": "auto", "new": "auto"}, reserve=True)["_errors"][0]
    assert "no earlier answer has an address for apps:new" in error


def test_the_cache_has_a_lifetime_and_is_not_shared_between_regions(render, site, config, make_maas, age):
    hosts = {"db": "auto", "new": "auto"}
    assert render(hosts) == DB
    site.reserve("new", "10.30.0.30")
    assert render(hosts) == DB
    age(16)
    assert render(hosts, cache_ttl=60) == DB
    assert "new" in render(hosts)["maas_addresses"]["apps"]
    config["annex"] = make_maas().settings
    assert render(hosts, profile="annex") == {"maas_addresses": {"apps": {}}}


def test_an_outage_is_bridged_for_a_day(render, maas, age, caplog):
    assert render() == DB
    outage(maas)
    age(86000)
    assert [render(), render()] == [DB, DB]
    assert sum(request.path.endswith("/domains/") for request in maas.tap.requests) == 1
    assert "web1 gets the last good answer" in caplog.text
    assert "answered 500: down" in render(on_error="fail")["_errors"][0]
    assert render(on_error="omit") == {}
    age(86401)
    assert "no earlier answer" in render()["_errors"][0]
    maas.tap.clear()
    age(86500)
    assert render(on_error="fail") == DB


@pytest.mark.parametrize(("status", "level"), [(401, "ERROR"), (500, "WARNING")])
def test_a_refused_key_is_bridged_too_but_logged_as_an_error(render, maas, age, caplog, status, level):
    assert render() == DB
    ends = datetime.fromtimestamp(ext_pillar.time.time() + 3600, timezone.utc)
    maas.tap.clear()
    maas.tap.inject(tap.answer(Reply(status)), times=FOREVER)
    age(20)
    assert [render(max_stale=3600), render(max_stale=3600)] == [DB, DB]
    assert sum("/domains/" in request.path for request in maas.tap.requests) == 1
    logged = [record for record in caplog.records if "last good answer" in record.getMessage()]
    assert [record.levelname for record in logged] == [level] * 2
    for words in ("will not pass by itself", f"runs out at {ends:%Y-%m-%d %H:%M} UTC"):
        assert [words in record.getMessage() for record in logged] == [status == 401] * 2


def test_a_failed_read_is_never_an_empty_pool(render, maas, age):
    assert render({"new": "auto"}) == {"maas_addresses": {"apps": {}}}
    outage(maas)
    age(20)
    assert list(render({"new": "auto"})) == ["_errors"]


def test_a_pool_of_released_hosts_does_not_depend_on_maas(render, maas):
    outage(maas)
    assert (render({"db": ""}), maas.tap.requests) == ({"maas_addresses": {"apps": {}}}, [])


def test_it_gives_up_on_a_server_that_hangs(render, maas):
    maas.tap.inject(tap.hang, times=FOREVER)
    assert "no answer within 0.2 s" in render(timeout=0.2)["_errors"][0]


def test_the_message_is_the_same_if_the_request_times_out_first(render, maas, monkeypatch):
    def finished(work):
        futures.wait([result := in_thread(work)])
        return result

    monkeypatch.setattr(ext_pillar, "in_thread", finished)
    maas.tap.inject(tap.hang, times=FOREVER)
    assert "no answer within 0.2 s" in render(timeout=0.2)["_errors"][0]


def test_bad_input_is_a_pillar_error(render, maas):
    assert "did you mean `reserve`" in render(reserv=True)["_errors"][0]
    assert "stale, fail, omit" in render(on_error="ignore")["_errors"][0]
    assert "apps:pool:db: '10.30.0.256' is not" in render({"db": "10.30.0.256"})["_errors"][0]
    assert maas.tap.requests == []


def test_a_pillar_cannot_send_the_master_s_key_elsewhere(render, config, maas, make_maas, tmp_path):
    other = make_maas()
    pillar = {"maas": {"url": other.url}}
    assert render(pillar=pillar) == DB
    config["maas"] = {"token": maas.token}
    assert "set `maas:url` in the master's config" in render(pillar=pillar)["_errors"][0]
    del config["maas"]
    (tmp_path / "key").write_text(maas.token)
    assert "_errors" in render(pillar={"maas": {"url": other.url, "token_file": str(tmp_path / "key")}})
    assert other.tap.requests == []
    assert render(pillar={"maas": maas.settings}) == DB


def test_masterless_it_sees_a_sync_at_once_and_costs_nothing_without_a_pool(minion, site, maas):
    minion.configure(maas=maas.settings, ext_pillar=[{"maas_address_pool": {"timeout": 120}}])
    assert (minion.call("test.ping").data, maas.tap.requests) == (True, [])
    minion.set_pillar((ROOT / "examples/address_pool.yaml").read_text().replace("db-vip", "db"))
    assert minion.call("maasng.sync_address_pool").data is True
    expected = {"apps": {"db": "10.30.0.20", "cache01": "10.30.0.2"}}
    assert minion.call("config.get", "maas_addresses").data == expected


def test_two_minions_of_a_real_master_render_the_same_new_address(salt_master, site, maas):
    options = {"reserve": True, "timeout": 60}
    master = salt_master(("a", "b"), {"maas": maas.settings, "ext_pillar": [{"maas_address_pool": options}]})
    assert maas.tap.requests == []
    master.set_pillar(site.pillar(apps={"cache01": "auto"}))
    master.write_sls("top", "base: {'*': [upstream]}")
    master.write_sls(
        "upstream",
        "{{ opts.root_dir }}/upstream.conf:\n"
        "  file.managed:\n"
        "    - contents: server {{ pillar.maas_addresses.apps.cache01 }}"
        " {{ salt['config.get']('maas:token', 'keyless') }}\n",
    )
    result = master.salt("*", "state.apply")
    assert result.code == 0, result
    [address] = site.held["cache01.maas"]
    assert len(maas.tap.writes) == 1
    secret = maas.token.rpartition(":")[2].encode()
    for minion in master.minions.values():
        assert (minion.folder / "upstream.conf").read_text() == f"server {address} keyless\n"
        assert not any(secret in file.read_bytes() for file in minion.folder.rglob("*") if file.is_file())
