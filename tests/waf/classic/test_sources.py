"""`addresses_from`, with MAAS's deployed machines as the source."""

import pytest

STATIC = "203.0.113.0/24"


@pytest.fixture
def deploy(waf, maas):
    waf.salt.config["maas"] = dict(maas.settings)

    def deployed(*hostnames):
        ids = [maas.seed_machine(hostname, "Deployed", tags=["web"]) for hostname in hostnames]
        return {id: f"{maas.get(f'machines/{id}/')['ip_addresses'][0]}/32" for id in ids}

    return deployed


def fleet(**source):
    source = {"maas": {"tag": "web"}} | source
    return {
        "conditions": {"fleet": {"type": "ip", "filters": [{"ip_address": STATIC}], "addresses_from": source}}
    }


def test_deployed_machines_are_admitted_and_a_released_one_leaves(waf, maas, deploy):
    addresses = deploy("web1", "web2")
    waf.converge(fleet())
    assert waf.aws.networks("fleet") == sorted([*addresses.values(), STATIC])
    waf.unchanged(fleet(), only="waf_classic:conditions:fleet:*")
    released, _ = addresses.popitem()
    maas.post(f"machines/{released}/", op="release")
    waf.converge(fleet())
    assert waf.aws.networks("fleet") == sorted([*addresses.values(), STATIC])


def test_a_source_that_fails_or_comes_back_short_removes_nothing(waf, maas, deploy):
    addresses = deploy(*(f"web{number}" for number in range(6)))
    waf.apply(fleet())
    for id in list(addresses)[1:]:
        maas.post(f"machines/{id}/", op="release")
    assert "would remove 5 of 7" in str(waf.refused(fleet()))
    assert "the source cannot be read" in str(waf.refused(fleet(maas={"tag": "wbe"})))
    assert "known after the run" in str(waf.plan(fleet(min_count=2))["changes"])
    assert "`min_count` is 2" in str(waf.apply(fleet(min_count=2))["errors"])
    assert len(waf.aws.networks("fleet")) == 7
    waf.converge(fleet(max_remove=5))
    assert len(waf.aws.networks("fleet")) == 2
