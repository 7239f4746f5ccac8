import sys

import pytest
from salt.exceptions import CommandExecutionError

from saltinfra.boundary import libraries

SPACE = {"region": {"spaces": {"internal": {}}}}


def spaces(maas):
    return [space["name"] for space in maas.get("spaces/") if space["id"] > 0]


def test_settings_merge_key_by_key_and_the_config_wins(salt, maas):
    salt.pillar = {"maas": {"url": maas.url, "token": "not:this:one", **SPACE}}
    salt.config = {"maas.token": maas.token}
    assert salt.call("maasng.apply")["result"] is True
    assert spaces(maas) == ["internal"]


def test_a_profile_has_its_own_server_and_tree_and_inherits_nothing(salt, maas, make_maas, tmp_path):
    other = make_maas()
    keyless = {"url": other.url, "token_file": str(tmp_path / "none"), **SPACE}
    salt.pillar = {"maas": maas.settings, "lab": other.settings | SPACE, "keyless": keyless}
    assert "no `token` is set" in salt.state("maasng.managed", profile="keyless")["comment"]
    assert salt.call("maasng.apply", profile="lab")["changes"][0]["path"] == "lab:region:spaces:internal"
    assert "no profile `labb`" in salt.state("maasng.space_present", profile="labb")["comment"]
    assert (spaces(other), maas.tap.requests) == (["internal"], [])


@pytest.mark.parametrize(
    ("pillar", "message"),
    [
        ({"maas": {"ulr": "x"}}, "maas:ulr: unknown key; did you mean `url`"),
        ({"maas": {"verify": "/no/such/ca.pem"}}, "there is no file"),
        ({"maas": ["url"]}, "`maas` should be a mapping"),
        ({"MAAS": SPACE}, "`MAAS` should be written `maas`"),
        ({"_errors": ["Rendering SLS 'x' failed"]}, "the pillar failed to render"),
    ],
)
def test_doubtful_settings_stop_every_call(region, salt, maas, pillar, message):
    salt.pillar = pillar
    for function in ("managed", "space_present"):
        result = region.state(function)
        assert (result["result"], maas.tap.requests) == (False, [])
        assert message in result["comment"]


def test_a_single_resource_ignores_the_pillars_tree(region, salt, maas):
    salt.pillar = {"maas": {"prune": ["spaces"], "region": {"spaces": {}, "mistake": 1}}}
    maas.post("spaces/", name="other")
    assert region.state("space_present", "internal")["comment"] == "Done: create space."
    assert sorted(spaces(maas)) == ["internal", "other"]


def test_salts_own_test_option_stops_a_function_from_writing(region, salt, maas):
    salt.config["test"] = True
    assert len(region.apply(SPACE)["changes"]) == 1
    assert maas.tap.writes == []


@pytest.mark.parametrize("pillar", [{}, {"maas": {"region": {"enabled": False, "spaces": {"a": {}}}}}])
def test_nothing_declared_costs_no_request(region, salt, maas, pillar):
    salt.pillar = pillar
    result = region.state("managed")
    assert (result["result"], result["comment"], maas.tap.requests) == (True, "Nothing is declared.", [])


@pytest.mark.parametrize(
    ("prune", "message"), [(True, "must name the collections"), ("subnet", "did you mean `subnets`")]
)
def test_root_prune_names_collections(region, prune, message):
    assert message in "".join(region.refused(SPACE | {"prune": prune}).values())


def test_validate_needs_no_server(region, maas):
    assert region.call("validate", SPACE) == {"result": True, "errors": [], "warnings": []}
    assert region.call("validate", {"region": {"spaces": {"a": {"x": 1}}}})["result"] is False
    assert maas.tap.requests == []


@pytest.mark.parametrize(
    ("module", "library", "extra"),
    [
        ("octavia", "keystoneauth1", "openstack"),
        ("wafv2", "botocore", "aws"),
        ("waf_classic", "botocore", "aws"),
    ],
)
def test_a_missing_library_names_its_extra(salt, monkeypatch, module, library, extra):
    libraries.require.cache_clear()
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(CommandExecutionError, match=rf"needs {library}: install saltext-infra\[{extra}\]"):
        salt.call(f"{module}.plan")
