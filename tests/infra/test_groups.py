"""A machine group as the source of a set, in one run and in a saved plan."""

import pytest
import yaml

MACHINES = "maas:region:machines"


def pillar(count, template=(), **keys):
    region = {
        "machine_templates": {"web": {"status": "deployed", **dict(template)}},
        "machine_groups": {"web": {"count": count, "template": "web", **keys}},
    }
    return {
        "maas": {"region": region},
        "wafv2": {"ip_sets": {"web": {"addresses_from": {"maas": {"group": "web"}}}}},
    }


def addresses(maas, *hostnames):
    return sorted(f"{it['ip_addresses'][0]}/32" for it in maas.get("machines/", hostname=hostnames))


@pytest.fixture(autouse=True)
def machines(maas):
    for name in "b", "c", "d":
        maas.seed_machine(name)
    maas.seed_machine("other", "Deployed")


def test_one_apply_deploys_the_group_and_fills_the_set(site, maas):
    site.converge(pillar(2))
    assert site.addresses("web") == addresses(maas, "b", "c")
    assert (site.converge(pillar(2))["changes"], site.writes) == ([], [])


@pytest.mark.openstack
def test_the_shared_example_fills_its_pool_in_one_apply(salt, maas, project, shared_data):
    maas.seed_machine("e")
    salt.config = {"maas": dict(maas.settings), "octavia": dict(project.settings)}
    salt.pillar = yaml.safe_load((shared_data.parent / "examples/group.yaml").read_text())
    assert salt.call("infra.apply")["errors"] == []
    members = salt.call("octavia.list_members", loadbalancer="shop", pool="web")
    assert sorted(f"{it['address']}/32" for it in members) == addresses(maas, *"bcde")
    assert salt.call("infra.apply")["changes"] == []


def test_saved_plans_grow_and_shrink_it(site, maas):
    for count, members in (2, "b c"), (3, "b c d"), (1, "b"):
        site.save(pillar(count, force=True))
        assert site.apply_saved()["errors"] == []
        assert site.addresses("web") == addresses(maas, *members.split())
        assert (site.apply_saved()["errors"], site.writes) == ([], [])


def test_a_saved_plan_takes_only_the_machines_that_it_names(site, maas):
    site.save(pillar(1))
    maas.seed_machine("a")
    assert site.refused()[f"{MACHINES}:a"] == "is not in the saved plan"


def test_a_saved_release_is_not_called_done_once_force_is_gone(site):
    site.converge(pillar(2))
    site.save(pillar(1, force=True))
    assert "neither done nor pending" in site.refused(pillar(1))[f"{MACHINES}:c"]


def test_a_source_whose_group_has_no_value_is_refused(site):
    tree = pillar(1)
    tree["wafv2"]["ip_sets"]["web"]["addresses_from"]["maas"]["group"] = None
    assert "every deployed machine" in site.call("apply", tree)["comment"]
