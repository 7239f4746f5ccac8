"""Four machines are reinstalled behind real HAProxy, while ten clients count what fails."""

from sandbox.traffic import APP_PORT, App
from tests.fixtures.traffic import MONITOR
from tests.infra.reinstall.conftest import Farm


def test_no_request_fails(salt, maas, project, shop):
    farm = Farm(salt, maas).build(4, network=shop.network.removesuffix(".0/24"))
    farm.template["revision"] = "1"
    for name in farm.names:
        shop.app(name, farm.yard[name]["ip_addresses"][0])
    source = {"maas": {"group": "web"}, "protocol_port": APP_PORT}
    monitor = MONITOR | {"max_retries_down": 10}  # so that a busy host marks no member as down
    farm.pillar["octavia"] = shop.tree({"web": shop.pool(healthmonitor=monitor, members_from=source)})
    salt.config["octavia"] = project.settings
    farm.converge()
    shop.await_statuses("web", **dict.fromkeys(farm.names, "ONLINE"))

    def stops(forward):
        shop.apps.pop(farm.hostname_in(maas.tap.writes[-1])).stop()
        return forward()

    def boots(forward):
        name, reply = farm.hostname_in(maas.tap.writes[-1]), forward()
        shop.apps[name] = App(f"new {name}", farm.yard[name]["ip_addresses"][0]).start()
        return reply

    def drained(forward):
        """The grace time, without a timer: the requests that are under way end."""
        clients.await_round()
        return stops(forward)

    farm.template["revision"] = "2"
    with shop.clients() as clients:
        farm.on("release", drained, times=4)
        farm.on("deploy", boots, times=4)
        farm.finish(grace=0, steady=0)
    assert clients.failed == []
    assert farm.releases == dict.fromkeys(farm.names, 1)
    assert {it.by for it in clients.answers} >= {f"new {name}" for name in farm.names}
    print(f"{len(clients.answers)} requests")
