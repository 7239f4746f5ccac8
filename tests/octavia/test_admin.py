"""Flavors, availability zones, their profiles and quotas. The cloud is shared, so each test has own names."""

import json
import secrets

import pytest

from sandbox import tap
from tests.octavia.trees import site

PAIR = {"loadbalancer_topology": "ACTIVE_STANDBY"}
SHARED = ["flavor_profiles", "flavors", "availability_zone_profiles", "availability_zones"]


@pytest.fixture
def admin(runs, cloud, project):
    return runs("octavia", "octavia", cloud.admin)


@pytest.fixture
def name():
    return f"n{secrets.token_hex(4)}"


def flavor(name, data=None, **keys):
    return {
        "flavor_profiles": {name: {"provider_name": "amphora", "flavor_data": data or {}}},
        "flavors": {name: {"flavor_profile": name, **keys}},
    }


def zone(name, **keys):
    profile = {"provider": "amphora", "availability_zone_data": '{"compute_zone": "nova"}'}
    return {
        "availability_zone_profiles": {name: profile},
        "availability_zones": {name: {"availability_zone_profile": name, **keys}},
    }


def absent(name, *collections):
    return {collection: {name: {"absent": True}} for collection in collections}


def written(runs):
    return [(request.method, request.path.split("/")[3].split("?")[0]) for request in runs.tap.writes]


def held(cloud, path, name):
    return [obj for obj in cloud.admin.get(path) if obj["name"] == name]


def test_one_run_makes_all_that_a_load_balancer_takes_and_one_deletes_it(admin, cloud, project, name):
    cloud.admin.put(f"quotas/{project.id}", {"quota": {"loadbalancer": 0}})
    balancer = site(project_id=project.id, flavor=name, availability_zone=name)
    admin.converge(flavor(name) | zone(name) | balancer | {"quotas": {project.id: {"loadbalancer": 1}}})
    (made,), (offered,) = project.get("loadbalancers"), held(cloud, "flavors", name)
    assert (made["flavor_id"], made["availability_zone"]) == (offered["id"], name)

    changed = flavor(name, description="Old", enabled=False) | zone(name, description="Old", enabled=False)
    admin.converge(changed | balancer)
    for path in "flavors", "availabilityzones":
        assert [(it["description"], it["enabled"]) for it in held(cloud, path, name)] == [("Old", False)]

    cloud.set_page_size(1)
    exported = admin.call("export", kind=SHARED, name=name)["octavia"]
    assert (list(exported), exported["flavors"]) == (SHARED, changed["flavors"])
    admin.unchanged(exported)

    errors = admin.refused(absent(name, *SHARED))
    for collection in "flavors", "availability_zones":
        user = f"in use by the load balancer `site` of project {project.id}"
        assert user in errors[f"octavia:{collection}:{name}"]
    (error,) = admin.refused(flavor(name, PAIR)).values()
    assert f"in use by the flavor `{name}`" in error

    admin.converge(absent(name, *SHARED) | site(project_id=project.id, absent=True))
    for path in "flavors", "flavorprofiles", "availabilityzones", "availabilityzoneprofiles":
        assert held(cloud, path, name) == []


def test_a_load_balancer_moves_to_a_new_flavor_before_the_old_one_goes(admin, cloud, project, name):
    new, keys = f"{name}-2", {"project_id": project.id, "replace": True}
    admin.converge(flavor(name) | site(flavor=name, **keys))

    # The flavor cannot be replaced under it, and it is not deleted for a flavor that cannot be had.
    moved = {"flavors": {name: {"flavor_profile": new, "replace": True}}} | site(flavor=name, **keys)
    admin.converge({"flavor_profiles": flavor(new)["flavor_profiles"]})
    (error,) = admin.refused(moved).values()
    assert "in use by the load balancer `site`" in error
    assert "disabled" in str(admin.plan(flavor(new, enabled=False) | site(flavor=new, **keys))["errors"])
    assert "not `ovn`" in str(admin.plan(flavor(new) | site(flavor=new, provider="ovn", **keys))["errors"])
    admin.refused(flavor(new, {"compute_flavour": "x"}) | site(flavor=new, **keys))

    tree = {key: entries | {name: {"absent": True}} for key, entries in flavor(new).items()}
    admin.converge(tree | site(flavor=new, **keys))
    assert written(admin) == [
        ("POST", "flavors"),
        ("DELETE", "loadbalancers"),
        ("POST", "loadbalancers"),
        ("DELETE", "flavors"),
        ("DELETE", "flavorprofiles"),
    ]
    assert project.get("loadbalancers")[0]["flavor_id"] == held(cloud, "flavors", new)[0]["id"]


def test_a_flavor_that_only_leaves_out_counts_as_it_is_on_the_server(admin, project, name):
    keys, only = {"project_id": project.id, "replace": True}, "octavia:loadbalancers"
    admin.converge(flavor(name, enabled=False) | site(**keys))
    errors = admin.refused(flavor(name, enabled=True) | site(flavor=name, **keys), only=only)
    assert "is disabled" in str(errors)

    admin.converge(flavor(name, enabled=True))
    tree = flavor(name) | site(flavor=name, provider="ovn", **keys)
    tree["flavor_profiles"][name]["provider_name"] = "ovn"
    assert "not `ovn`" in str(admin.refused(tree, only=only))


def test_what_is_unused_is_changed_replaced_and_pruned(admin, cloud, name):
    admin.converge({"flavor_profiles": flavor(name)["flavor_profiles"]} | zone(name))
    admin.converge(flavor(name, PAIR))  # the profile first, while no flavor has it
    assert json.loads(held(cloud, "flavorprofiles", name)[0]["flavor_data"]) == PAIR

    new = f"{name}-2"
    tree = zone(new) | {"availability_zones": {name: {"availability_zone_profile": new}}}
    assert "replace: true" in str(admin.plan(tree)["errors"])
    tree["availability_zones"][name]["replace"] = True
    tree["availability_zone_profiles"][name] = {"absent": True}
    admin.converge(tree)
    (profile,) = held(cloud, "availabilityzoneprofiles", new)
    assert held(cloud, "availabilityzones", name)[0]["availability_zone_profile_id"] == profile["id"]

    paths = {"flavors": "flavors", "flavor_profiles": "flavorprofiles"}
    others = {
        key: {it["id"]: {"existing": True} for it in cloud.admin.get(path) if it["name"] != name}
        for key, path in paths.items()
    }
    admin.unchanged({"prune": ["loadbalancers", *paths]})  # not declared, so not pruned
    admin.converge(others | {"prune": list(paths)})
    assert written(admin) == [("DELETE", "flavors"), ("DELETE", "flavorprofiles")]
    assert held(cloud, "flavorprofiles", name) == []


def test_no_write_is_repeated_when_its_reply_is_lost(admin, cloud, project, name, simulated_clock):
    making = flavor(name) | zone(name) | {"quotas": {project.id: {"pool": 1}}}
    for tree in making, absent(name, *SHARED) | absent(project.id, "quotas"):
        lose = tap.answer(None, after_write=True)
        cloud.tap.inject(lose, lambda request: request.method != "GET" and "/lbaas/" in request.path, times=5)
        report = admin.audited("apply", tree)
        assert (report["errors"], len(report["changes"]), len(admin.tap.writes)) == ([], 5, 5)
        admin.unchanged(tree)


def test_a_preview_refuses_what_the_provider_would(admin, name):
    for profile, said in [
        ({"provider_name": "amphorra", "flavor_data": {}}, "did you mean `amphora`"),
        ({"provider_name": "amphora", "flavor_data": {"compute_flavour": "x"}}, "`compute_flavor`"),
        ({"provider_name": "amphora", "flavor_data": {"loadbalancer_topology": "PAIR"}}, "ACTIVE_STANDBY"),
        ({"provider_name": "amphora", "flavor_data": "{no"}, "JSON object"),
        ({"provider_name": "amphora"}, "creating it takes `flavor_data`"),
    ]:
        (error,) = admin.refused({"flavor_profiles": {name: profile}}).values()
        assert said in error


def test_a_quota_is_set_and_goes_back_to_the_defaults(admin, cloud, project):
    def quota(**limits):
        return {"quotas": {project.id: limits}}

    def limits():
        found = cloud.admin.get(f"quotas/{project.id}")
        return found["loadbalancer"], found["healthmonitor"], found["member"]

    admin.unchanged(quota(member=None, pool=-1))
    admin.converge(quota(load_balancer=2, health_monitor=0, member="5"))
    assert limits() == (2, 0, 5)
    admin.converge(quota(member=None))
    assert limits() == (2, 0, -1)
    exported = admin.call("export", kind="quotas", name=project.id)
    assert exported == {"octavia": quota(loadbalancer=2, healthmonitor=0)}

    replacing = site(project_id=project.id, replace=True)
    assert "replace it first" in str(admin.plan(quota(loadbalancer=1) | replacing)["errors"])
    assert admin.plan(quota(loadbalancer=None) | replacing)["errors"] == []
    (error,) = admin.refused({"quotas": {project.name: {"pool": 1}}}).values()
    assert "not a project's id" in error

    admin.converge(quota(absent=True))
    assert limits() == (-1, -1, -1)


def test_a_member_reads_no_more_than_before_and_is_told_what_takes_an_admin(octavia, cloud, project, name):
    cloud.admin.put(f"flavors/{cloud.flavor(name)}", {"flavor": {"enabled": False}})
    octavia.unchanged({"loadbalancers": {}, "prune": ["loadbalancers"]})
    paths = [request.path for request in octavia.tap.requests]
    assert octavia.call("export") == {"octavia": {}}
    paths += [request.path for request in octavia.tap.requests]
    assert all("loadbalancers" in path for path in paths if "/lbaas/" in path)

    octavia.unchanged(octavia.call("export", kind="flavors", name=name)["octavia"])
    for tree, said in [
        ({"flavors": {name: {"enabled": True}}}, "only an admin may update flavors"),
        ({"flavor_profiles": {name: {}}}, "only an admin may read flavor profiles"),
        ({"quotas": {project.id: {"pool": 1}}}, "only an admin may create quotas"),
        (site(flavor=name), "is disabled"),
    ]:
        (error,) = octavia.refused(tree).values()
        assert said in error


def test_through_salt_call(minion, cloud, project, name):
    minion.configure(octavia=cloud.admin.settings)
    tree = flavor(name) | zone(name) | {"quotas": {project.id: {"pool": 3}}}
    minion.set_pillar(json.dumps({"octavia": tree | site(project_id=project.id, flavor=name)}))

    def changes(**options):
        result = minion.call("state.apply", "octavia", "--retcode-passthrough", **options)
        assert result.code == 0, result.stdout + result.stderr
        return {key.split("_|-")[1]: it["changes"] for key, it in result.data.items() if it["changes"]}

    preview = changes(test=True)
    assert f"octavia:flavors:{name}" in preview and project.tap.writes == []
    assert changes() == preview
    assert project.get("loadbalancers")[0]["flavor_id"] == held(cloud, "flavors", name)[0]["id"]
    assert changes() == {}
