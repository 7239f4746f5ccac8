import pytest
import yaml
from salt.exceptions import CommandExecutionError

from sandbox import tap
from sandbox.server import Reply

DEFAULT = "http://images.maas.io/ephemeral-v3/stable/"
MIRROR, OTHER = "http://mirror.example.org/images/", "http://other.example.org/images/"
KEYRING = "/usr/share/keyrings/ubuntu-cloudimage-keyring.gpg"
SLOW = {"catalogue": 2, "import_start": 10, "import": 60, "rack_sync": 20}


@pytest.fixture
def maas(make_maas, simulated_clock, request):
    return make_maas(getattr(request, "param", "3.7.3"), clock=simulated_clock, durations=SLOW)


def urls(maas):
    return sorted(source["url"] for source in maas.get("boot-sources/"))


def test_sources_are_created_found_and_deleted(region, maas):
    assert region.call("create_boot_source", MIRROR, KEYRING, wait=True) == {
        "new": f"Boot source {MIRROR} created"
    }
    assert region.call("create_boot_source", MIRROR)["result"] is None
    region.call("create_boot_source", OTHER, keyring_data="S0VZUklORw==")
    assert [*region.call("get_boot_source")] == [DEFAULT, MIRROR, OTHER]
    assert region.call("get_boot_source", OTHER[:-1])["keyring_data"] == "S0VZUklORw=="
    assert region.call("delete_boot_source", MIRROR) == {"new": f"Boot source {MIRROR} deleted"}
    assert (region.call("get_boot_source", MIRROR), urls(maas)) == ({}, [DEFAULT, OTHER])
    with pytest.raises(CommandExecutionError, match="takes `keyring_file` or `keyring_data`"):
        region.call("create_boot_source", MIRROR)


def test_deleting_all_others_reports_every_deletion(region, maas):
    for url in MIRROR, OTHER:
        maas.post("boot-sources/", url=url, keyring_filename=KEYRING)
    assert region.call("boot_sources_delete_all_others", [])["result"] is None
    report = region.call("boot_sources_delete_all_others", [MIRROR[:-1]])
    assert (report, urls(maas)) == (
        {"changes": {"new": f"Boot sources {DEFAULT}, {OTHER} deleted"}},
        [MIRROR],
    )
    assert region.call("boot_sources_delete_all_others", [MIRROR]) == {"changes": {}}


def test_a_second_release_is_added(region, maas):
    result = region.call("create_boot_source_selections", DEFAULT, "ubuntu", "focal", "amd64")
    assert (result["result"], result["changes"], result["new"]["labels"]) == (True, None, "*")
    assert maas.region.images.synced("ubuntu", "focal")
    again = region.call("create_boot_source_selections", DEFAULT, "ubuntu", "focal")
    assert (again["result"], "new" in again, maas.tap.writes) == (True, False, [])
    held = region.call("get_boot_source_selections", DEFAULT)
    assert region.call("is_boot_source_selections_in", {"release": "focal", "arches": "amd64"}, held) == 2
    assert region.call("is_boot_source_selections_in", {"release": "jammy", "arches": "amd64"}, held) is False
    refused = region.call("create_boot_source_selections", DEFAULT, "ubuntu", "warty")
    assert (refused["result"], "no available images" in refused["error"][0]) == (False, True)


def test_the_states_write_nothing_in_test_mode_and_then_converge(region, maas):
    maas.post("boot-sources/", url=OTHER, keyring_filename=KEYRING)
    others = {"delete_undefined_sources": True, "delete_undefined_sources_except_urls": [OTHER]}
    selection = {"os": "ubuntu", "release": "focal", "arches": "arm64", "subarches": '"*"', "labels": None}
    for state, keys in [
        ("boot_source_present", {"url": MIRROR, "keyring_file": KEYRING, "keyring_data": None, **others}),
        ("boot_sources_selections_present", {"bs_url": MIRROR, **selection}),
    ]:
        preview = region.state(state, name="label", test=True, **keys)
        assert (preview["result"], maas.tap.writes) == (None, [])
        applied = region.state(state, name="label", **keys)
        assert (applied["name"], applied["result"], applied["changes"]) == ("label", True, preview["changes"])
        assert region.state(state, name="label", **keys)["comment"] == "Already as declared."
    assert (urls(maas), len(maas.region.images.synced("ubuntu", "focal"))) == ([MIRROR, OTHER], 1)


def test_an_import_is_started_awaited_and_stopped(region, maas, simulated_clock):
    assert (region.call("boot_resources_import", test=True), maas.tap.writes) == (True, [])
    assert region.call("boot_resources_import", wait=True) is True
    assert simulated_clock() > SLOW["import_start"] + SLOW["import"]
    region.call("boot_resources_import")
    assert region.call("boot_resources_is_importing") is True
    assert region.call("boot_resources_is_importing", wait=True) is False
    region.call("boot_resources_import")
    region.call("boot_resources_import", "stop_import")
    assert region.call("boot_resources_is_importing") is False


def test_an_imports_timeout_is_not_lost(region, maas, simulated_clock):
    maas.durations["import"] = 10**6
    region.call("boot_resources_import")
    result = region.call("boot_resources_is_importing", wait=True)
    assert (result["result"], "timed out after 900 s" in result["comment"]) == (False, True)
    region.salt.config["maas"]["wait_timeout"] = 5
    with pytest.raises(CommandExecutionError, match="timed out"):
        region.call("boot_resources_import", wait=True)


def test_racks_are_listed_and_found(region):
    assert [*region.call("list_racks")] == ["rack1"]
    assert region.call("get_rack", "rack1") == region.call("list_racks", "system_id")["rack01"]
    assert "MAAS has rack1" in region.call("get_rack", "rack9")["error"]
    assert region.call("rack_list_boot_imgs", "rack1").keys() == {"connected", "images", "status"}


def test_from_3_5_rack_syncs_return_at_once(region, maas, simulated_clock):
    for function in "sync_bs_to_rack", "wait_for_sync_bs_to_rack":
        assert (region.call(function, "rack1")["result"], maas.tap.writes) == (True, [])
    assert (region.call("sync_and_wait_bs_to_all_racks"), simulated_clock()) == (True, 0)


@pytest.mark.parametrize("maas", ["3.4.2"], indirect=True)
def test_up_to_3_4_rack_syncs_are_awaited(region, maas):
    maas.add_image("focal")
    assert region.call("sync_bs_to_rack", "rack1")["result"] is True
    assert region.call("is_rack_synced", "rack1") is False
    assert region.call("wait_for_sync_bs_to_rack")["result"] is True
    assert region.call("is_rack_synced", "rack1") is True

    maas.add_image("focal", arch="arm64")
    maas.durations["rack_sync"], region.salt.config["maas"]["wait_timeout"] = 10**6, 5
    with pytest.raises(CommandExecutionError, match="last saw syncing"):
        region.call("sync_and_wait_bs_to_all_racks")
    assert region.call("wait_for_sync_bs_to_rack", "rack1")["result"] is False


def test_the_wait_for_a_status_sends_no_key(region, maas):
    url = f"{maas.url}/api/2.0/version/"
    maas.tap.inject(tap.hang_up)
    maas.tap.inject(tap.answer(Reply(502, b"")))
    assert region.call("wait_for_http_code", url)["result"] is True
    assert [request.status for request in maas.tap.requests] == [None, 502, 200]
    assert not any(name.lower() == "authorization" for r in maas.tap.requests for name in r.headers)
    result = region.call("wait_for_http_code", url, [418])
    assert (result["result"], "after 120 s" in result["comment"]) == (False, True)


@pytest.mark.parametrize("name", ["formula-readme", "mirantis-system", "opnfv-2020"])
def test_the_images_of_old_pillars_converge(region, maas, shared_data, name):
    old = yaml.safe_load((shared_data / "legacy-pillars" / f"{name}.yaml").read_text())["maas"]["region"]
    maas.offer_images("xenial", "bionic")
    region.converge({"region": {key: value for key, value in old.items() if key.startswith("boot_")}})
    (selection,) = old["boot_sources_selections"].values()
    assert urls(maas) == [selection["url"]]
    assert maas.region.images.synced("ubuntu", selection["release"])


def test_a_state_without_a_name_argument_runs_in_real_salt(minion, make_maas):
    maas = make_maas()
    minion.configure(maas=maas.settings)
    minion.write_sls(
        "images", f"label: {{maasng.boot_source_present: [url: '{MIRROR}', keyring_file: {KEYRING}]}}"
    )
    minion.call("state.apply", "images")
    assert urls(maas) == [DEFAULT, MIRROR]
