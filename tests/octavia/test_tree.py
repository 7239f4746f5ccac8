"""Whole trees, on the real Octavia."""

from sandbox import tap
from sandbox.openstack import NETWORK_ID, SUBNET_ID
from sandbox.server import Reply
from tests.octavia.trees import (
    HTTP,
    MONITOR,
    POOL,
    actions,
    example,
    held_members,
    members,
    members_url,
    named,
    only,
    path,
    settle,
    site,
    writes,
)


def test_the_example_is_one_request_then_drift_and_one_part_are_converged(octavia, project):
    octavia.converge(example())
    assert writes(project) == ["POST loadbalancers"]
    pools, listener, policy = named(project, "pools"), only(project, "listeners"), only(project, "l7policies")
    assert only(project, "loadbalancers")["tags"] == ["salt"]
    assert listener["default_pool_id"] == pools["app"]["id"]
    assert sorted(listener["allowed_cidrs"]) == ["192.0.2.0/24", "198.51.100.0/24"]
    assert policy["redirect_pool_id"] == pools["static"]["id"]
    assert only(project, f"l7policies/{policy['id']}/rules")["value"] == "/static/"
    assert pools["app"]["session_persistence"]["cookie_name"] == "sid"
    assert only(project, "healthmonitors")["url_path"] == "/health"
    assert {name: m["weight"] for name, m in held_members(project, "app").items()} == {"app1": 1, "app2": 5}

    octavia.unchanged(example())
    # A token, a list for each of five kinds, one of members for each pool, and one of rules.
    assert len(project.tap.requests) == 1 + 5 + 2 + 1

    project.put(f"listeners/{listener['id']}", {"listener": {"default_pool_id": None, "description": "kept"}})
    settle(project)
    repaired = octavia.converge(example())
    assert [(change["old"], change["new"]) for change in repaired["changes"]] == [
        ({"default_pool": None}, {"default_pool": "app"})
    ]
    assert project.tap.writes[0].json == {"listener": {"default_pool_id": pools["app"]["id"]}}

    tree, part = example(), "octavia:loadbalancers:site:pools:app:members:app2"
    app = tree["loadbalancers"]["site"]["pools"]["app"]
    app["lb_algorithm"], app["members"]["app2"]["weight"] = "SOURCE_IP", 6
    assert actions(octavia.converge(tree, only=part)) == [("update", "pools:app:members:app2")]
    octavia.unchanged(tree, only=part)
    read = [request.path.rpartition("/")[2] for request in project.tap.requests]
    assert read == ["tokens", "loadbalancers", "pools", "members"]


def test_an_export_changes_nothing_and_rebuilds_the_tree(octavia, project, cloud, runs):
    odd = "{{ x }} a/b?c&d=%é"
    tree = example()
    balancer = tree["loadbalancers"]["site"]
    balancer["pools"][odd] = balancer["pools"]["010"] = POOL
    octavia.apply({"loadbalancers": {odd: balancer | {"tags": ["no", "salt-own"]}}})
    url = members_url(project, "static")
    twins = [
        {"address": f"10.0.9.{n}", "protocol_port": 80, "name": name}
        for n, name in enumerate(["", "x", "x"], 1)
    ]
    project.put(url, {"members": twins}, additive_only=True)
    project.settle(only(project, "loadbalancers")["id"])

    exported = octavia.call("export")["octavia"]
    entry = exported["loadbalancers"][odd]
    assert (entry["vip_subnet"], entry["tags"]) == ("apps", ["no"])
    assert entry["listeners"]["http"]["l7policies"]["static"] == {
        "position": 1,
        "action": "REDIRECT_TO_POOL",
        "redirect_pool": "static",
        "rules": [path("/static/")],
    }
    assert (entry["pools"][odd], len(entry["pools"]["static"]["members"])) == (POOL, 4)
    assert octavia.unchanged(exported)["undeclared"] == []
    assert octavia.unchanged(exported, only="octavia:loadbalancers:*")["undeclared"] == []
    assert octavia.call("export", name="other*") == {"octavia": {}}

    elsewhere = runs("octavia", "octavia", cloud.new_project())
    elsewhere.converge(exported)
    assert elsewhere.call("export")["octavia"] == exported


def test_five_trees_cost_few_requests(octavia, project, simulated_clock):
    pool = POOL | {"healthmonitor": MONITOR, "members": members(*range(1, 21))}
    entry = {"vip_subnet_id": SUBNET_ID, "listeners": {"http": HTTP | {"default_pool": "web"}}}
    tree = {"loadbalancers": {f"lb{n}": entry | {"pools": {"web": pool}} for n in range(5)}}
    assert octavia.apply(tree)["errors"] == []
    assert len(project.tap.requests) <= 45
    assert writes(project) == ["POST loadbalancers"] * 5
    assert [len(pool["members"]) for pool in project.get("pools")] == [20] * 5
    octavia.unchanged(tree)
    assert len(project.tap.requests) == 10


def test_deletions_come_in_order_and_a_load_balancers_takes_cascade(octavia, project):
    policy = {"redirect_pool": "b", "rules": [path("/b")]}
    pools = {"a": POOL | {"healthmonitor": MONITOR}, "b": POOL}
    octavia.apply(
        site(listeners={"old": HTTP | {"default_pool": "a", "l7policies": {"p": policy}}}, pools=pools)
    )

    (error,) = octavia.refused(site(pools={"b": {"absent": True}})).values()
    assert "the L7 policy `p` redirects to it" in error
    (error,) = octavia.refused(site(listeners={"new": HTTP})).values()
    assert "TCP port 80 is taken by the listener `old`" in error
    kept = octavia.unchanged(site(listeners={}, pools={"a": {}}))["undeclared"]
    assert [note["path"].split(":")[-1] for note in kept] == ["b", "old"]

    octavia.converge(site(prune=True, listeners={"new": HTTP}, pools={"a": {"healthmonitor": None}}))
    assert writes(project) == ["DELETE healthmonitors", "DELETE listeners", "DELETE pools", "POST listeners"]
    assert (list(named(project, "pools")), list(named(project, "listeners"))) == (["a"], ["new"])

    (error,) = octavia.refused(site(absent=True)).values()
    assert "still has the listener `new`, the pool `a`; `cascade: true` also deletes what it has" in error
    octavia.converge(site(absent=True, cascade=True))
    assert project.get("loadbalancers") == project.get("pools") == []


def test_a_replaced_pool_is_attached_again(octavia, project):
    def tree(pool, policy):
        policies = {"p": {"redirect_pool": "web", "rules": [path("/")]} | policy}
        listener = HTTP | {"default_pool": "web", "l7policies": policies}
        return site(listeners={"http": listener}, pools={"web": POOL | {"members": members(1)} | pool})

    octavia.apply(tree({}, {}))
    errors = octavia.errors(octavia.plan(tree({"protocol": "PROXY"}, {})))
    assert "`protocol` is 'HTTP', not 'PROXY'" in errors["octavia:loadbalancers:site:pools:web"]
    errors = octavia.refused(tree({"protocol": "PROXY", "replace": True}, {}))
    assert "give the policy `replace: true` too" in errors["octavia:loadbalancers:site:pools:web"]

    octavia.refused(tree({"protocol": "PROXY", "replace": True, "members": {"m": {}}}, {"replace": True}))

    octavia.converge(tree({"protocol": "PROXY", "replace": True}, {"replace": True}))
    pool, policy = only(project, "pools"), only(project, "l7policies")
    assert (pool["protocol"], len(pool["members"]), len(policy["rules"])) == ("PROXY", 1, 1)
    assert only(project, "listeners")["default_pool_id"] == policy["redirect_pool_id"] == pool["id"]


def test_the_next_run_attaches_a_pool_whose_replacement_stopped_half_way(octavia, project):
    octavia.apply(site(listeners={"http": HTTP | {"default_pool": "web"}}, pools={"web": POOL}))
    replaced = site(pools={"web": POOL | {"protocol": "PROXY", "replace": True}})
    octavia.tap.inject(tap.answer(Reply(403)), lambda r: r.method == "POST" and r.path.endswith("/pools"))
    assert octavia.apply(replaced)["result"] is False
    assert (project.get("pools"), only(project, "listeners")["default_pool_id"]) == ([], None)
    octavia.converge(replaced)
    listener = only(project, "listeners")
    assert (listener["default_pool_id"], listener["tags"]) == (only(project, "pools")["id"], [])

    octavia.converge(site(pools={"web": POOL | {"replace": True}}))
    listener = only(project, "listeners")
    assert (listener["default_pool_id"], listener["tags"]) == (only(project, "pools")["id"], [])


def test_a_flavor_that_the_server_chose_is_left_alone_and_another_takes_replace(octavia, project, cloud):
    small, large = cloud.flavor("small"), cloud.flavor("large")
    body = {"name": "site", "vip_subnet_id": SUBNET_ID, "flavor_id": small}
    old = project.post("loadbalancers", {"loadbalancer": body})
    settle(project)
    octavia.unchanged(site())
    octavia.unchanged(site(flavor="small", vip_network="apps-net"))
    (error,) = octavia.refused(site(flavor="large")).values()
    assert "`flavor`" in error and "replace: true" in error

    unbuildable = octavia.refused(site(flavor="large", replace=True, pools={"web": {"protocol": "HTTP"}}))
    assert "left as it is" in unbuildable["octavia:loadbalancers:site"]

    replaced = octavia.converge(site(flavor="large", replace=True, pools={"web": POOL}))
    assert f"its VIP, now {old['vip_address']}, may change" in replaced["warnings"][0]["comment"]
    assert (writes(project), replaced["undeclared"]) == (["DELETE loadbalancers", "POST loadbalancers"], [])
    assert (only(project, "loadbalancers")["flavor_id"], only(project, "pools")["name"]) == (large, "web")


def test_names_of_subnets_and_zones_and_a_floating_ip(octavia, project, cloud):
    six = cloud.neutron.add_subnet("six", "2001:db8::/64")
    first = cloud.neutron.add_floating_ip("203.0.113.7")
    second = cloud.neutron.add_floating_ip("203.0.113.8", cloud.neutron.add_port()["id"])
    vips = [{"subnet": "six", "ip_address": "2001:DB8:0::9"}]
    keys = {
        "vip_subnet": "apps",
        "availability_zone": cloud.availability_zone("east"),
        "additional_vips": vips,
    }

    def tree(**more):
        return {"loadbalancers": {"site": keys | more}}

    for typo in {"vip_subnet": "aps"}, {"availability_zone": "west"}, {"flavor": "huge"}:
        assert "there is no" in octavia.errors(octavia.plan(tree(**typo)))["octavia:loadbalancers:site"]
    octavia.converge(tree(floating_ip="203.0.113.7"))
    held = only(project, "loadbalancers")
    assert (held["vip_network_id"], held["availability_zone"]) == (NETWORK_ID, "east")
    assert [(vip["subnet_id"], vip["ip_address"]) for vip in held["additional_vips"]] == [
        (six["id"], "2001:db8::9")
    ]
    assert first["port_id"] == held["vip_port_id"]
    exported = octavia.call("export")["octavia"]
    assert exported["loadbalancers"]["site"]["floating_ip"] == "203.0.113.7"
    octavia.unchanged(exported)

    (error,) = octavia.refused(tree(floating_ip="203.0.113.8")).values()
    assert "is attached to the port" in error
    octavia.converge(tree(floating_ip="203.0.113.8", replace=True))
    assert (first["port_id"], second["port_id"]) == (None, held["vip_port_id"])
    octavia.converge(tree(floating_ip=None))
    assert second["port_id"] is None

    cloud.neutron.add_subnet("apps", "10.9.0.0/24")
    (error,) = octavia.refused(tree()).values()
    assert "`apps` fits several subnets" in error


def test_an_admin_sees_only_the_project_that_it_names(project, cloud, runs):
    cloud.add_bare_load_balancers(project, 1)
    admin = runs("octavia", "octavia", cloud.admin)
    assert admin.call("list_loadbalancers") == []
    assert admin.unchanged({"prune": ["loadbalancers"], "loadbalancers": {"bare-0": {"absent": True}}})
    theirs = admin.plan({"loadbalancers": {"bare-0": {"tenant_id": project.id, "description": "theirs"}}})
    assert actions(theirs) == [("update", "bare-0")]


def test_a_root_prune_is_limited_and_sees_every_page(octavia, project, cloud):
    cloud.add_bare_load_balancers(project, 5)
    cloud.add_bare_load_balancers(cloud.new_project(), 2)
    cloud.set_page_size(2)
    tree = {"prune": ["loadbalancers"], "loadbalancers": {"bare-4": {}}}
    assert "would delete 4 of 5" in octavia.refused(tree)["octavia:loadbalancers"]
    assert sorted(actions(octavia.plan(tree | {"max_remove": 4}))) == [
        ("delete", f"bare-{n}") for n in range(4)
    ]
    assert octavia.plan(tree, only="octavia:loadbalancers:bare-4")["changes"] == []


def test_one_name_for_two_load_balancers_is_an_error_that_an_id_settles(octavia, project, cloud):
    cloud.add_bare_load_balancers(project, 1)
    cloud.add_bare_load_balancers(project, 1)
    ids = [balancer["id"] for balancer in project.get("loadbalancers")]
    (error,) = octavia.refused({"loadbalancers": {"bare-0": {}}}).values()
    assert all(id in error for id in ids)
    renamed = octavia.plan({"loadbalancers": {"site": {"id": ids[1]}}})
    assert [change["new"] for change in renamed["changes"]] == [{"name": "site"}]
