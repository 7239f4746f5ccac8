"""Members, on the real Octavia."""

from concurrent.futures import ThreadPoolExecutor

from saltinfra.boundary.functions import Functions
from saltinfra.boundary.states import States
from sandbox import tap
from sandbox.server import Reply
from tests.octavia.trees import (
    POOL,
    actions,
    held_members,
    is_write,
    member,
    members,
    members_url,
    site,
    web,
    writes,
)


def test_many_members_are_one_write_for_each_pool(octavia, project):
    def tree(web, api):
        return site(pools={"web": POOL | {"members": web}, "api": POOL | {"members": api}})

    octavia.apply(tree(members(1), {}))
    first = held_members(project)["m1"]["id"]
    assert octavia.apply(tree(members(*range(1, 152)), members(1, 2)))["errors"] == []
    assert writes(project) == ["PUT members"] * 2
    held = held_members(project)
    assert (len(held), held["m1"]["id"], len(held_members(project, "api"))) == (151, first, 2)


def test_a_batch_loses_nothing_that_the_pillar_leaves_unmanaged(octavia, project, cloud):
    unmanaged = {"admin_state_up": False, "backup": True, "monitor_port": 99, "tags": ["theirs"]}
    six = {"address": "2001:db8::1", "protocol_port": 80}
    octavia.apply(web({"m1": member(1, **unmanaged), "gone": member(2)}))
    url = members_url(project)

    def rival(forward):
        cloud.delay_jobs(600)
        theirs = [member(9, name="theirs"), six | {"address": "2001:DB8:0::1", "name": "six", "weight": 7}]
        project.put(url, {"members": theirs}, additive_only=True)
        refusal = forward()
        cloud.delay_jobs(0)
        return refusal

    project.tap.inject(rival, is_write)
    tree = web({"m1": member(1, weight=3), "six": six | {"backup": True}, "gone": {"absent": True}})
    assert octavia.apply(tree)["errors"] == []
    accepted = [request for request in project.tap.writes if request.status != 409]
    assert project.tap.writes[0].query == {"additive_only": ["true"]}
    assert (project.tap.writes[0].status, [r.method for r in accepted]) == (409, ["PUT", "DELETE"])
    held = held_members(project)
    assert held.keys() == {"m1", "six", "theirs"}
    assert {key: held["m1"][key] for key in [*unmanaged, "weight"]} == unmanaged | {"weight": 3}
    assert (held["six"]["weight"], held["six"]["backup"]) == (7, True)
    octavia.unchanged(tree)

    octavia.converge(web({"m1": member(1), "six": six, "m4": member(4)}, prune=True))
    assert writes(project) == ["PUT members"]
    after = held_members(project)
    assert after.keys() == {"m1", "six", "m4"}
    for key in [*unmanaged, "weight", "id"]:
        assert (after["m1"][key], after["six"][key]) == (held["m1"][key], held["six"][key])

    # As some clouds do.
    project.tap.inject(tap.answer(Reply(500)), lambda r: r.method == "PUT" and not r.json["members"])
    octavia.converge(web({}, prune=True))
    assert (writes(project), held_members(project)) == (["PUT members", "DELETE members"], {})


def test_a_moved_member_is_replaced_and_a_drained_one_stays_drained(octavia, project):
    octavia.apply(web({"app": member(1), "drained": member(3, weight=0, tags=["salt-drained:5", "old"])}))
    moved = octavia.converge(web({"app": member(2), "drained": member(3, weight=5)}))
    assert writes(project) == ["POST members", "DELETE members"]
    assert actions(moved)[1] == ("delete", "pools:web:members:app at 10.30.0.1:80")
    assert [(note["old"], note["new"]) for note in moved["drift"]] == [({"weight": 0}, {"weight": 5})]

    octavia.converge(web({"renamed": member(2), "drained": member(3, weight=5, tags=["new"])}))
    held = held_members(project)
    assert (held["renamed"]["address"], held["drained"]["weight"]) == ("10.30.0.2", 0)
    assert sorted(held["drained"]["tags"]) == ["new", "salt-drained:5"]
    exported = octavia.call("export")["octavia"]["loadbalancers"]["site"]["pools"]["web"]["members"]
    assert exported["drained"] == member(3, weight=5, tags=["new"])

    (error,) = octavia.refused(web({"renamed": member(2, subnet="apps")})).values()
    assert "`subnet` is None, not 'apps'" in error
    octavia.converge(web({"renamed": member(2, subnet="apps", replace=True)}))
    assert writes(project) == ["DELETE members", "POST members"]


def test_twenty_servers_add_themselves_at_once(octavia, project, cloud):
    octavia.apply(web({}))

    def join(number):
        """As a minion of its own."""
        dunders = {"__opts__": {"octavia": project.settings}, "__pillar__": {}, "__context__": {}}
        call = Functions("octavia", dunders).apply_one
        dunders["__salt__"] = {
            "octavia.apply_one": lambda kind, name, entry, test: call(kind, name, entry | {"test": test})
        }
        return States("octavia", dunders).present("member", f"m{number}", member(number, pool="web"))

    with ThreadPoolExecutor(20) as threads:
        results = list(threads.map(join, range(1, 21)))
    assert [(result["result"], result["comment"]) for result in results] == [
        (True, "Done: create member.")
    ] * 20
    assert held_members(project).keys() == members(*range(1, 21)).keys()

    cloud.add_bare_load_balancers(project, 199)
    assert (
        octavia.state("member_present", "m1", **member(1, pool="web", loadbalancer="site"))["changes"] == {}
    )
    reads = sorted(project.tap.requests[1:], key=lambda request: request.path)
    assert [request.path.rpartition("/")[2] for request in reads] == ["loadbalancers", "pools", "members"]
    assert reads[0].query["name"] == ["site"] and "loadbalancer_id" in reads[1].query


def test_members_follow_deployed_machines(octavia, project, maas, salt):
    salt.config["maas"] = maas.settings

    def tree(**source):
        source = {"maas": {"tag": "web", "subnet": "10.20.0.0/24"}, "protocol_port": 8080} | source
        return web({"own": member(1), "web1": {"weight": 9}}, prune=True, members_from=source)

    maas.post("tags/", name="web")
    assert "known after the run" in str(octavia.plan(tree())["changes"])
    machines = [maas.seed_machine(f"web{n}", "Deployed", tags=["web"]) for n in range(1, 5)]
    octavia.converge(tree())
    assert writes(project) == ["POST loadbalancers"]
    held = held_members(project)
    assert {name: m["weight"] for name, m in held.items()} == {
        "own": 1,
        "web1": 9,
        "web2": 1,
        "web3": 1,
        "web4": 1,
    }
    assert held["web2"]["address"] in maas.get(f"machines/{machines[1]}/")["ip_addresses"]

    maas.post(f"machines/{machines[3]}/", op="release")
    with_change = tree(max_remove=0)
    with_change["loadbalancers"]["site"]["pools"]["web"]["lb_algorithm"] = "SOURCE_IP"
    assert (
        "would remove 1 of 5" in octavia.refused(with_change)["octavia:loadbalancers:site:pools:web:members"]
    )
    with_change["loadbalancers"]["site"]["pools"]["web"]["members_from"]["min_count"] = 4
    short = octavia.apply(with_change)
    assert ("yields 3 hosts" in str(short["errors"]), project.tap.writes) == (True, [])
    assert "the source cannot be read" in str(octavia.refused(tree(maas={"tag": "wbe"})))

    assert actions(octavia.converge(tree())) == [("delete", "pools:web:members:web4")]

    maas.post(f"machines/{machines[0]}/", op="release")
    adjusted = tree()
    adjusted["loadbalancers"]["site"]["pools"]["web"]["members"]["web9"] = {"weight": 2}
    stays, skipped = octavia.unchanged(adjusted)["warnings"]
    assert "its member stays" in stays["comment"] and "is skipped" in skipped["comment"]
