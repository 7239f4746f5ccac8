"""The example orchestration, on a real master with the real Octavia."""

import math

from sandbox.process import ROOT
from sandbox.server import Reply, Server
from sandbox.tap import before
from tests.octavia.trees import HTTP, MONITOR, POOL, member, members_url, named, settle, site

POOL_NAME = 'web: "{{ 1 }}" #é'
SERVICE = "no: [{{ x }}]=010"

# In place of Salt's own module: it restarts nothing, and tells the test.
SERVICE_MODULE = """
import json
from urllib.request import urlopen

def restart(name):
    return json.load(urlopen(__opts__["test_url"], json.dumps([__opts__["id"], name]).encode()))
"""


class Fleet:
    """The servers behind the pool, and the monitor that reports on them."""

    def __init__(self, cloud, project):
        self.cloud, self.project, self.url = cloud, project, members_url(project, POOL_NAME)
        self.restarts, self.crashing, self.down = [], set(), set()

    def weights(self):
        return {name: obj["weight"] for name, obj in named(self.project, self.url).items()}

    def restart(self, request):
        minion, service = request.json
        self.restarts.append((minion, service, self.weights()))
        self.down = self.down - {minion} | self.crashing & {minion}
        return Reply(200, b"true")

    def heartbeat(self):
        for name, obj in named(self.project, self.url).items():
            status = "ERROR" if name in self.down else "ONLINE" if obj["weight"] else "DRAINING"
            if obj["operating_status"] != status:
                self.cloud.set_status(obj["id"], operating=status)


def test_a_pool_is_restarted_one_minion_at_a_time(salt_master, octavia, cloud, project, tmp_path):
    members = {"web1": member(1, weight=5), "web2": member(2)}
    pool = POOL | {"members": members, "healthmonitor": MONITOR}
    octavia.apply(site(listeners={"http": HTTP | {"default_pool": POOL_NAME}}, pools={POOL_NAME: pool}))
    fleet = Fleet(cloud, project)
    project.tap.inject(before(fleet.heartbeat), lambda r: r.path.endswith("/members"), times=math.inf)
    (tmp_path / "modules").mkdir()
    (tmp_path / "modules" / "service.py").write_text(SERVICE_MODULE)

    with Server(fleet.restart) as server:
        minion_config = {"module_dirs": [str(tmp_path)], "test_url": server.url}
        master = salt_master(list(members), {"octavia": project.settings}, minion_config)
        master.write_sls("rolling_restart", (ROOT / "examples" / "rolling_restart.sls").read_text())

        def run(test=False, **keys):
            job = {"pool": POOL_NAME, "service": SERVICE, "grace": 0, "steady": 0} | keys
            project.tap.requests.clear()
            options = {"test": True} if test else {}
            return master.run(
                "state.orchestrate", "rolling_restart", pillar={"rolling_restart": job}, **options
            )

        preview = run(test=True, minions="web2, web1")
        assert (preview.code, project.tap.writes, fleet.restarts) == (0, [], []), preview
        assert "salt-drained:5" in preview.stdout

        fleet.crashing = {"web1"}
        stopped = run(timeout=1)
        assert stopped.code == 1
        assert "`web1`, which stays drained, to be up; last saw ERROR" in stopped.stdout, stopped
        assert fleet.restarts == [("web1", SERVICE, {"web1": 0, "web2": 1})]
        assert (len(project.tap.writes), fleet.weights()) == (1, {"web1": 0, "web2": 1})

        fleet.crashing, fleet.restarts = set(), []
        resumed = run(minions=["web1", "web2"], loadbalancer="site")
        assert resumed.code == 0, resumed
        assert fleet.restarts == [
            ("web1", SERVICE, {"web1": 0, "web2": 1}),
            ("web2", SERVICE, {"web1": 5, "web2": 0}),
        ]
        held = named(project, fleet.url)
        assert [(held[name]["weight"], held[name]["tags"]) for name in members] == [(5, []), (1, [])]

        project.post(fleet.url, {"member": member(3, name="web*")})  # which is no minion, and no glob
        settle(project)
        fleet.restarts = []
        for keys, message in [({}, "No minions responded"), ({"min_helthy": 2}, "unknown key `min_helthy`")]:
            refused = run(**keys)
            assert (refused.code, project.tap.writes, fleet.restarts) == (1, [], []), refused
            assert message in refused.stdout
