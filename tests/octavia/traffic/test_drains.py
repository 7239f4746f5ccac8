"""Drains under ten clients, with applications that really stop and start."""

import math

from sandbox.process import ROOT
from sandbox.server import Reply, Server
from sandbox.tap import before
from sandbox.traffic import APP_PORT

COOKIES = {"type": "HTTP_COOKIE"}
POOL_NAME = 'web: "{{ 1 }}" #é'
SERVICE = "no: [{{ x }}]=010"

# The applications are threads of the test and no services of the system, so the minions ask the test.
SERVICE_MODULE = """
import json
from urllib.request import urlopen

def restart(name):
    return json.load(urlopen(__opts__["test_url"], json.dumps([__opts__["id"], name]).encode()))
"""


def stop(shop, clients, name):
    """The round of requests is the grace time, at any speed of this machine. It returns who answered."""
    answered = {answer.by for answer in clients.await_round()}
    shop.apps[name].stop()
    return answered


def test_a_pool_with_cookies_is_restarted_one_minion_at_a_time(salt_master, octavia, shop, project, tmp_path):
    pool = shop.pool("web1", "web2", monitored=True, session_persistence=COOKIES)
    pool["members"]["web1"]["weight"] = 2
    assert octavia.apply(shop.tree({POOL_NAME: pool}))["errors"] == []
    shop.await_statuses(POOL_NAME, web1="ONLINE", web2="ONLINE")
    (tmp_path / "modules").mkdir()
    (tmp_path / "modules" / "service.py").write_text(SERVICE_MODULE)
    restarts, crashing = [], set()

    def restart(request):
        minion, service = request.json
        restarts.append((minion, service, stop(shop, clients, minion)))
        if minion not in crashing:
            shop.apps[minion].start()
        return Reply(200, b"true")

    def held():
        return {name: (it["weight"], it["admin_state_up"]) for name, it in shop.members(POOL_NAME).items()}

    def run(test=False, **keys):
        job = {"pool": POOL_NAME, "service": SERVICE, "grace": 0, "steady": 0} | keys
        project.tap.requests.clear()
        restarts.clear()
        options = {"test": True} if test else {}
        return master.run("state.orchestrate", "rolling_restart", pillar={"rolling_restart": job}, **options)

    with Server(restart) as server:
        minion_config = {"module_dirs": [str(tmp_path)], "test_url": server.url}
        master = salt_master(["web1", "web2"], {"octavia": project.settings}, minion_config)
        master.write_sls("rolling_restart", (ROOT / "examples" / "rolling_restart.sls").read_text())
        preview = run(test=True, minions="web2, web1")
        assert (preview.code, project.tap.writes, restarts) == (0, [], []), preview
        assert "salt-drained:2" in preview.stdout

        with shop.clients() as clients:
            assert {answer.by for answer in clients.await_round()} == {"web1", "web2"}
            crashing.add("web1")
            stopped = run(timeout=3)
            assert (stopped.code, "`web1`, which stays drained, to be up" in stopped.stdout) == (1, True), (
                stopped
            )
            assert restarts == [("web1", SERVICE, {"web2"})]
            assert held() == {"web1": (0, False), "web2": (1, True)}

            crashing.clear()
            resumed = run(minions=["web1", "web2"], loadbalancer="shop")
            assert resumed.code == 0, resumed
            assert restarts == [("web1", SERVICE, {"web2"}), ("web2", SERVICE, {"web1"})]
        assert clients.failed == []
        assert held() == {"web1": (2, True), "web2": (1, True)}
        assert [it["tags"] for it in shop.members(POOL_NAME).values()] == [[], []]

        pool["members"]["web*"] = shop.app("stranger").member  # which is no minion, and no glob
        assert octavia.apply(shop.tree({POOL_NAME: pool}))["errors"] == []
        for keys, message in [({}, "No minions responded"), ({"min_helthy": 2}, "unknown key `min_helthy`")]:
            refused = run(**keys)
            assert (refused.code, project.tap.writes, restarts) == (1, [], []), refused
            assert message in refused.stdout


def test_a_group_shrinks_under_its_clients(salt, maas, shop, project):
    maas.post("subnets/", name="apps", cidr=shop.network)
    names = {}
    for name in "abc":
        id = maas.seed_machine(name, "Deployed", tags=["salt-group-web"], subnet="apps")
        names[id] = shop.app(name, maas.get(f"machines/{id}/")["ip_addresses"][0]).name
    source = {"maas": {"group": "web"}, "protocol_port": APP_PORT}
    pool = shop.pool(monitored=True, session_persistence=COOKIES, members_from=source)
    salt.config = {"maas": dict(maas.settings), "octavia": project.settings | {"drain_grace": 0}}

    def apply(count):
        group = {"count": count, "force": True, "machine": {"status": "deployed"}}
        salt.pillar = {
            "maas": {"region": {"machine_groups": {"web": group}}},
            "octavia": shop.tree({"web": pool}),
        }
        assert salt.call("infra.apply")["errors"] == []

    def powers_off(id, name):
        def is_release(request):
            return request.is_write and id in request.path

        maas.tap.inject(before(lambda: stop(shop, clients, name)), is_release, times=math.inf)

    apply(3)
    shop.await_statuses("web", a="ONLINE", b="ONLINE", c="ONLINE")
    for id, name in names.items():
        powers_off(id, name)
    with shop.clients() as clients:
        assert {answer.by for answer in clients.await_round()} == {"a", "b", "c"}
        apply(1)
        assert {answer.by for answer in clients.await_round()} == {"a"}
    assert (clients.failed, list(shop.members("web"))) == ([], ["a"])
    assert [maas.machine(name).status.label for name in "abc"] == ["Deployed", "Ready", "Ready"]
