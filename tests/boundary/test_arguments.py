"""An argument that is missing, empty, masked or misplaced never widens what a call does."""

import pytest
from salt.exceptions import CommandExecutionError
from salt.utils.args import get_function_argspec

MODULES = ("maas.", "maasng.", "octavia.", "wafv2.", "waf_classic.")
ZONE = {"region": {"zones": {"a": {}}}}


def test_every_function_names_profile_and_test(salt):
    names = salt.call("sys.list_functions", *(f"{module}*" for module in MODULES))
    assert len(names) > 200
    assert [n for n in names if get_function_argspec(salt.function(n)).args[-2:] != ["profile", "test"]] == []


def test_old_style_module_run_keeps_profile_and_test(minion, make_maas):
    default, second = make_maas(), make_maas()
    minion.configure(maas=default.settings, dc2=second.settings)
    machine = {"pxe_interface_mac": "00:00:5e:00:53:01", "power_type": "manual"}
    minion.set_pillar({"dc2": {"region": {"machines": {"web01": machine}}}})
    minion.write_sls(
        "old",
        """
previewed: {module.run: [{name: maasng.create_zone}, {m_name: a}, {profile: dc2}, {test: True}]}
written: {module.run: [{name: maasng.create_zone}, {m_name: b}, {profile: dc2}]}
as released: {module.run: [{name: maasng.create_zone}, {m_name: c}, {kwargs: {profile: dc2}}]}
with names: {module.run: [{name: maas.process_machines}, {args: [web01]}, {profile: dc2}, {test: True}]}
""",
    )
    result = minion.call("state.apply", "old")
    assert (result.code, default.tap.requests) == (0, []), result.stdout
    assert [write.form["name"] for write in second.tap.writes] == [["b"], ["c"]]


def test_positional_names_are_not_taken_for_profile_and_test(minion, maas):
    minion.configure(maas=maas.settings)
    for name in "abc":
        maas.seed_machine(name)
    assert [it["hostname"] for it in minion.call("maas.machines_status", "a", "b").data["machines"]] == [
        "a",
        "b",
    ]


def test_module_run_shows_why_a_function_failed(minion, maas):
    minion.configure(maas=maas.settings)
    minion.write_sls("new", "again: {module.run: [{maasng.redeploy_machine: [web01]}]}")
    (state,) = minion.call("state.apply", "new").data.values()
    assert "there is no machine" in state["comment"], state  # Salt 3006.9 itself calls it a success


def test_test_in_the_pillar_makes_a_function_preview(region, maas):
    region.salt.pillar = {"test": True}
    assert (region.apply(ZONE)["test"], maas.tap.writes) == (True, [])
    assert (region.apply(ZONE, test=False)["test"], len(maas.tap.writes)) == (False, 1)


@pytest.mark.parametrize("key", ["profile", "only", "tree"])
def test_a_state_warns_of_a_null_that_reaches_further(region, key):
    region.salt.pillar = {"maas": ZONE}
    assert f"Warning: `{key}` has no value" in region.state("managed", **{key: None})["comment"]


def test_an_empty_verify_is_an_error(salt):
    (error,) = salt.call("maasng.validate", {"verify": ""})["errors"]
    assert (error["path"], error["comment"][:8]) == ("maas:verify", "is empty")


@pytest.mark.parametrize("value", [None, ""])
@pytest.mark.parametrize(
    ("module", "key"), [("maasng", "token"), ("wafv2", "role_arn"), ("octavia", "cloud")]
)
def test_an_empty_setting_means_the_default_with_a_warning(salt, module, key, value):
    report = salt.call(f"{module}.validate", {key: value})
    assert (report["errors"], "the default is used" in report["warnings"][0]["comment"]) == ([], True)


@pytest.mark.parametrize(
    "call",
    [
        ("create_zone", ["a"], {"description": "**********"}),
        ("create_zone", ["**********"], {}),
        ("add_sshkey", ["**********"], {}),
        ("apply", [{"region": {"zones": {"a": {"description": "**********"}}}}], {}),
    ],
)
def test_a_masked_value_is_never_written(region, call):
    with pytest.raises(CommandExecutionError, match="how Salt 3008 masks"):
        region.call(call[0], *call[1], **call[2])
    assert region.tap.requests == []


@pytest.mark.parametrize("function", ["validate", "plan"])
def test_a_misspelt_top_level_key_is_pointed_out(region, function):
    region.salt.pillar = {"mass": ZONE}
    (warning,) = region.call(function)["warnings"]
    assert warning["comment"] == "nothing is declared, but the pillar has `mass`; did you mean `maas`?"


@pytest.mark.parametrize(
    ("module", "tree", "cure"),
    [
        ("maasng", {"subnets": {}}, "it belongs under `maas:region`"),
        ("maasng", {"region": {"url": "x"}}, "it belongs under `maas`"),
        (
            "maasng",
            {"region": {"subnets": {"a": {"cidr": "10.30.0.0/24", "gateway": "10.30.0.1"}}}},
            "unknown key; did you mean `gateway_ip`? If not, it belongs under `maas:region:machines:",
        ),
        ("maasng", {"region": {"zones": {1.1: {}}}}, "the name 1.1 should be text"),
        ("maasng", {"api_key": "a:b:c"}, "the API key goes under `token`"),
        ("maasng", {"url": "http://127.0.0.1/MAAS/r/machines"}, "did you mean http://127.0.0.1/MAAS?"),
        ("octavia", {"username": "x"}, "it belongs under `octavia:auth`"),
        (
            "octavia",
            {"loadbalancers": {"site": {"listeners": {"http": {"members": {}}}}}},
            "it belongs under `octavia:loadbalancers:site:pools:NAME`",
        ),
        ("wafv2", {"aws_access_key_id": "x"}, "keys come from the environment"),
        ("wafv2", {"ip_sets": {"a": {"addresses": ["203.0.113.7/2"]}}}, "is /2 the right prefix?"),
        ("wafv2", {"ip_sets": {"a": {"addresses": ["203.0.113.7/24"]}}}, "did you mean 203.0.113.0/24?"),
    ],
)
def test_a_slip_gets_its_cure(salt, module, tree, cure):
    (error,) = salt.call(f"{module}.validate", tree)["errors"]
    assert cure in error["comment"]


@pytest.mark.parametrize(
    "url",
    [
        "htp://u:Canary7@h/",
        "u:Canary7@h/x",
        "http:/u:Canary7@h",
        "a+b://u:Can/ary7@h",
        f"x://u:Canary7{'7' * 99}@h",
    ],
)
def test_the_error_for_a_malformed_url_hides_its_password(salt, url):
    report = salt.call("maasng.validate", {"url": url})
    assert (report["result"], "ary7" in str(report)) == (False, False)


def test_a_password_in_any_text_is_hidden_and_its_export_cannot_overwrite_it(region, maas):
    applied = region.apply(
        {"region": {"zones": {"a": {"description": "See git+ssh://me@corp:Canary7@host/x"}}}}
    )
    exported = region.call("export", "zones")
    assert "Canary7" not in str([applied, exported, region.call("list_zones")])
    region.unchanged(exported["maas"])
    with pytest.raises(CommandExecutionError, match="put the password back"):
        region.call("update_zone", "a", description=region.call("get_zone", "a")["description"])
    assert "Canary7" in maas.get("zones/a/")["description"]


def test_terse_output_names_each_resource(minion, maas):
    minion.configure(maas=maas.settings)
    minion.set_pillar({"maas": ZONE})
    result = minion.call("state.apply", "maas", "--out=highstate", "--state-output=terse")
    assert "Name: maas:region:zones:a" in result.stdout
