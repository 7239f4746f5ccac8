import base64
import copy
import hashlib
import logging

import pytest

from saltinfra.maas.images import transfer
from sandbox import tap
from sandbox.maas.model import RegionAndRack
from sandbox.server import Reply

DEFAULT = "http://images.maas.io/ephemeral-v3/stable/"  # the simulator's own source, with noble selected
MIRROR = "http://mirror.example.org/images/"
KEYRING = "/usr/share/keyrings/ubuntu-cloudimage-keyring.gpg"
KEYRING_DATA = base64.b64encode(b"\x99\x01\xff keyring").decode()
SLOW = {"catalogue": 2, "import_start": 100, "import": 120, "rack_sync": 20}
SELECTIONS = "maas:region:boot_sources_selections"
CONTENT = bytes(range(250)) * 14


@pytest.fixture
def maas(make_maas, simulated_clock):
    return make_maas(clock=simulated_clock, durations=SLOW)


@pytest.fixture
def image(tmp_path, monkeypatch):
    """A file of three and a half chunks."""
    monkeypatch.setattr(transfer, "CHUNK", 1000)
    (tmp_path / "image.tgz").write_bytes(CONTENT)
    return tmp_path / "image.tgz"


def selecting(prune=(), **selections):
    return {"region": {"boot_sources_selections": selections}, "prune": list(prune)}


def mirrored(url=MIRROR, **selection):
    region = {
        "boot_sources_delete_all_others": True,
        "boot_sources": {"mirror": {"url": url, "keyring_file": KEYRING}},
        "boot_sources_selections": {"focal": {"url": url, "arches": "amd64", **selection}},
    }
    return {"region": region}


def custom(file, **keys):
    return {"region": {"boot_resources": {"custom/appliance": {"content": str(file), **keys}}}}


def selected(maas):
    return {
        (source["url"], selection["release"]): selection["arches"]
        for source in maas.get("boot-sources/")
        for selection in maas.get(f"boot-sources/{source['id']}/selections/")
    }


def images(maas):
    return {(image.name, image.architecture.partition("/")[0]) for image in maas.region.images.usable()}


def uploaded(maas):
    (listed,) = maas.get("boot-resources/", type="uploaded")
    versions = maas.get(f"boot-resources/{listed['id']}/")["sets"].values()
    return [file["sha256"] for version in versions for file in version["files"].values() if file["complete"]]


def is_import(request):
    return request.target.endswith("?op=import")


def is_chunk(request):
    return "/upload/" in request.target


def test_the_default_selection_is_updated_and_another_is_added(region, maas):
    noble = {"url": DEFAULT, "os": "ubuntu", "release": "noble", "arches": ["amd64", "arm64"]}
    report = region.converge(selecting(lts=noble))
    assert [change["action"] for change in report["changes"]] == ["update", "import"]
    assert ("ubuntu/noble", "arm64") in images(maas)
    region.converge(selecting(lts=noble, jammy={"arches": "AMD64", "subarches": '"*"'}))
    assert selected(maas) == {(DEFAULT, "noble"): ["amd64", "arm64"], (DEFAULT, "jammy"): ["amd64"]}
    assert maas.get("boot-sources/1/selections/2/")["subarches"] == ["*"]


def test_a_mirror_replaces_the_default_source_in_one_run(region, maas):
    region.converge(mirrored())
    assert selected(maas) == {(MIRROR, "focal"): ["amd64"]}
    assert ("ubuntu/focal", "amd64") in images(maas)
    assert [request.method for request in maas.tap.writes[-2:]] == ["DELETE", "POST"]
    region.unchanged(mirrored(MIRROR.rstrip("/")))


def test_the_old_source_stays_when_the_mirror_does_not_work(region, maas, simulated_clock):
    report = region.apply(mirrored("http://unreachable.example.org/"))
    assert "can the region reach the boot source?" in region.errors(report)[f"{SELECTIONS}:focal"]
    assert (selected(maas), simulated_clock() < 90) == ({(DEFAULT, "noble"): ["amd64"]}, True)
    assert not any(map(is_import, maas.tap.requests))


def test_the_older_key_never_deletes_every_source(region):
    region.unchanged({"region": {"boot_sources_delete_all_others": True, "boot_sources": {}}})


def test_one_mistyped_release_stops_no_other(region, maas):
    report = region.apply(selecting(fokal={}, focal={}))
    assert [*region.errors(report)] == [f"{SELECTIONS}:fokal"]
    assert {("ubuntu/focal", "amd64"), ("ubuntu/focal", "arm64")} <= images(maas)


def test_a_selection_whose_images_never_came_is_imported(region, maas):
    region.converge(selecting(focal={"download": False}))
    assert not any(map(is_import, maas.tap.requests))
    assert [change["action"] for change in region.converge(selecting(focal={}))["changes"]] == ["import"]
    assert ("ubuntu/focal", "amd64") in images(maas)


def test_an_image_that_is_half_downloaded_does_not_count(region, maas):
    (noble,) = maas.region.images.synced("ubuntu", "noble")
    next(iter(noble.sets.values()))[0].received = 1
    assert [change["action"] for change in region.plan(selecting(noble={}))["changes"]] == ["import"]


def test_an_import_that_runs_already_is_not_taken_for_ours(region, maas, simulated_clock):
    maas.durations["import_start"] = 0
    maas.post("boot-resources/", op="import")
    region.converge(selecting(focal={}))
    assert simulated_clock() > 2 * SLOW["import"]


def test_an_import_too_short_to_be_seen_ends_with_a_warning(region, maas):
    maas.durations.update({"import_start": 0, "import": 0})
    assert region.converge(selecting(focal={}))["warnings"] == []
    assert "no import was seen in 30 s" in region.call("import_images")["warnings"][0]["comment"]


@pytest.mark.parametrize(
    ("durations", "reason"),
    [({"import_start": 10**6}, "has not started it in 300 s"), ({"import": 10**6}, "last saw it running")],
)
def test_an_import_that_hangs_fails(region, maas, durations, reason):
    maas.durations.update(durations)
    assert (
        reason
        in region.errors(region.apply(selecting(focal={}) | {"wait_timeout": 400}))[
            f"{SELECTIONS}:focal:images"
        ]
    )


def test_an_import_that_brings_nothing_fails(region, maas):
    maas.tap.inject(tap.before(lambda: maas.offer_images("focal", arches=["amd64"])), is_import)
    report = region.apply(selecting(focal={"arches": ["amd64", "arm64"]}))
    assert "ended without ubuntu/focal for arm64;" in report["errors"][0]["comment"]


@pytest.mark.parametrize("skip", range(4))
def test_a_lost_reply_at_any_write_converges(region, maas, skip):
    maas.durations["catalogue"] = 0
    preview = region.plan(mirrored())
    maas.tap.inject(tap.lose_reply, lambda request: request.is_write, skip=skip)
    report = region.apply(mirrored())
    assert (report["errors"], report["changes"], maas.tap.unspent) == ([], preview["changes"], 0)
    region.unchanged(mirrored())


def test_settings_and_machines_wait_for_their_images(region, maas):
    maas.seed_machine("web01")
    tree = selecting(focal={}, noble={"absent": True})
    tree["region"] |= {
        "maas_config": {"commissioning_distro_series": "focal"},
        "machines": {"web01": {"status": "deployed", "distro_series": "focal"}},
    }
    region.converge(tree)
    assert (maas.machine("web01").distro_series, [*selected(maas)]) == ("focal", [(DEFAULT, "focal")])


def test_the_commissioning_release_is_neither_pruned_nor_deleted(region, maas):
    region.converge(selecting(focal={"download": False}))
    region.converge(selecting(prune=["boot_sources_selections"]))
    assert [*selected(maas)] == [(DEFAULT, "noble")]
    assert "commissions with" in region.refused(selecting(noble={"absent": True}))[f"{SELECTIONS}:noble"]


def test_with_two_sources_only_a_new_selection_needs_its_url(region, maas):
    maas.post("boot-sources/", url=MIRROR, keyring_filename=KEYRING)
    assert "needs the `url`" in region.refused(selecting(focal={}))[f"{SELECTIONS}:focal"]
    region.converge(selecting(noble={"arches": "*", "download": False}))
    assert selected(maas) == {(DEFAULT, "noble"): ["*"]}


def test_keyring_data_is_sent_as_a_file(region, maas):
    def source(**keyring):
        return {"region": {"boot_sources": {DEFAULT: keyring}}}

    region.converge(source(keyring_data=f"{KEYRING_DATA[:4]}\n{KEYRING_DATA[4:]}\n"))
    (held,) = maas.get("boot-sources/")
    assert (held["keyring_filename"], held["keyring_data"]) == ("", KEYRING_DATA)
    assert "cannot exchange" in "".join(region.refused(source(keyring_file=KEYRING)).values())


def test_bad_input_is_refused_with_no_server(region, maas):
    for declared, reason in [
        ({"boot_sources": {"a": {"keyring_file": KEYRING}}}, "is required, unless the key is the URL"),
        ({"boot_sources": {MIRROR: {"keyring_data": "-----BEGIN PGP"}}}, "in base64"),
        ({"boot_sources": {MIRROR: {"keyring_data": KEYRING_DATA, "keyring_file": "x"}}}, "keep one"),
        ({"boot_sources": {MIRROR: {}, "b": {"url": MIRROR[:-1]}}}, "declared twice"),
        ({"boot_sources_selections": {"noble": {}, "ubuntu/noble": {}}}, "declared twice"),
        ({"boot_resources": {"x": {}, "custom/x": {"architecture": "amd64"}}}, "declared twice"),
        ({"boot_resources": {"x": {"filetype": "qcow2"}}}, "should be one of tgz"),
    ]:
        assert reason in region.call("validate", {"region": declared})["errors"][0]["comment"]
        assert maas.tap.requests == []


def test_only_reads_no_more_than_it_needs(region, maas):
    region.plan(mirrored(), only="maas:region:boot_sources:mirror")
    assert [request.target for request in maas.tap.requests] == ["/MAAS/api/2.0/boot-sources/"]


def test_an_export_builds_the_same_elsewhere(runs, region, maas, make_maas, simulated_clock, image, caplog):
    tree = custom(image)
    tree["region"] |= {
        "boot_sources": {"mirror": {"url": MIRROR, "keyring_data": KEYRING_DATA}},
        "boot_sources_selections": {
            "a": {"url": "mirror", "release": "noble", "labels": "stable"},
            "b": {"url": DEFAULT, "release": "noble", "arches": "*"},
        },
    }
    region.converge(tree)
    kinds = "boot_sources,boot_sources_selections,boot_resources"
    exported = region.call("export", kind=kinds)["maas"]
    assert "custom images appliance elsewhere, give each its `content`" in caplog.text
    region.unchanged(exported | {"prune": ["boot_resources"]})
    other = make_maas(clock=simulated_clock)
    elsewhere = runs("maasng", "maas", other)
    assert "takes `content`" in elsewhere.plan(exported)["errors"][0]["comment"]
    with_file = copy.deepcopy(exported)
    with_file["region"]["boot_resources"]["appliance"]["content"] = str(image)
    elsewhere.converge(with_file)
    assert (selected(other), elsewhere.call("export", kind=kinds)["maas"]) == (selected(maas), exported)


def test_up_to_3_4_an_import_waits_for_the_racks_that_are_up(runs, make_maas, simulated_clock):
    maas = make_maas("3.4.2", clock=simulated_clock, durations=SLOW)
    maas.second_rack()
    runs("maasng", "maas", maas).converge(selecting(focal={}))
    assert maas.get("rackcontrollers/rack01/", op="list_boot_images")["status"] == "synced"


def test_a_custom_image_is_uploaded_in_chunks_and_only_when_it_differs(region, maas, image, caplog):
    with caplog.at_level(logging.INFO):
        region.converge(custom(image, title="Appliance", filetype="ddraw"))
    assert [len(request.body) for request in maas.tap.writes if is_chunk(request)] == [1000, 1000, 1000, 500]
    assert "uploading appliance: 57%" in caplog.text
    assert uploaded(maas) == [hashlib.sha256(CONTENT).hexdigest()]
    assert region.unchanged(custom(image, title="Other"))["drift"][0]["old"] == {"title": "Appliance"}
    region.unchanged(custom("/gone", sha256=uploaded(maas)[0].upper()))

    image.write_bytes(b"newer")
    region.converge(custom(image))
    assert uploaded(maas) == [hashlib.sha256(b"newer").hexdigest()]
    assert region.call("get_boot_resource", "custom/appliance")["title"] == "Appliance"


def test_a_wrong_file_never_empties_the_previous_version(region, image, tmp_path):
    region.converge(custom(image))
    (tmp_path / "empty").touch()
    for tree, reason in [
        (custom(tmp_path / "gone"), "No such file"),
        (custom(tmp_path / "empty"), "is empty"),
        (custom(image, sha256="0" * 64), "not the declared `sha256`"),
        ({"region": {"boot_resources": {"other": {}}}}, "takes `content`"),
    ]:
        assert reason in "".join(region.refused(tree).values())


@pytest.mark.parametrize("skip", [0, 2, 4], ids=["announcement", "second chunk", "last chunk"])
def test_an_upload_goes_on_after_a_lost_reply(region, maas, image, skip):
    maas.tap.inject(tap.lose_reply, lambda request: request.is_write, skip=skip)
    report = region.apply(custom(image))
    assert (report["errors"], len(report["changes"]), len(maas.tap.writes)) == ([], 1, 5)
    assert uploaded(maas) == [hashlib.sha256(CONTENT).hexdigest()]


def test_the_next_run_resumes_an_upload(region, maas, image):
    maas.tap.inject(tap.answer(Reply(400, b"disk full")), is_chunk, skip=2)
    assert "cannot be deployed until" in region.apply(custom(image))["errors"][0]["comment"]
    region.converge(custom(image))
    assert (len(maas.tap.writes), uploaded(maas)) == (2, [hashlib.sha256(CONTENT).hexdigest()])


@pytest.mark.parametrize("version", ["3.4.2", "3.7.3"])
@pytest.mark.parametrize("is_spoilt", [False, True])
def test_an_interrupted_upload_recovers_whatever_it_left(
    runs, make_maas, simulated_clock, image, version, is_spoilt
):
    maas = make_maas(version, clock=simulated_clock)
    region, tree = runs("maasng", "maas", maas), custom(image, base_image="ubuntu/jammy")
    maas.tap.inject(tap.answer(Reply(400, b"stopped")), is_chunk, skip=2)
    assert region.apply(tree)["changes"] == []
    if is_spoilt:
        list(maas.region.images.files)[-1].append(bytes(1000))
    region.converge(tree)
    assert uploaded(maas) == [hashlib.sha256(CONTENT).hexdigest()]
    assert sum(map(is_chunk, maas.tap.writes)) == (5 if is_spoilt else 2)
    assert region.unchanged(tree)["drift"] == []


def test_an_upload_resumes_in_the_right_place_with_two_region_controllers(region, maas, image):
    maas.second_rack()
    maas.region.racks[-1].__class__ = RegionAndRack
    maas.tap.inject(tap.answer(Reply(400, b"stopped")), is_chunk, skip=2)
    region.apply(custom(image))
    region.converge(custom(image))
    assert (len(maas.tap.writes), uploaded(maas)) == (2, [hashlib.sha256(CONTENT).hexdigest()])


def test_a_chunk_that_only_a_proxy_answered_is_sent_again(region, maas, image):
    maas.tap.inject(tap.answer(Reply(200, b"OK")), is_chunk, skip=1)
    assert region.apply(custom(image))["errors"] == []
    assert (sum(map(is_chunk, maas.tap.writes)), uploaded(maas)) == (5, [hashlib.sha256(CONTENT).hexdigest()])


@pytest.mark.parametrize("filetype", ["txz", "ddtgz", "ddtxz", "ddgz"])
def test_new_content_keeps_the_image_s_filetype_and_base(region, maas, image, filetype):
    region.converge(custom(image, filetype=filetype, base_image="ubuntu/jammy"))
    image.write_bytes(b"newer")
    (drift,) = region.converge(custom(image, base_image="ubuntu/focal"))["drift"]
    assert (maas.tap.writes[0].form["filetype"], drift["old"]) == ([filetype], {"base_image": "ubuntu/jammy"})


@pytest.mark.parametrize("is_new", [False, True])
def test_a_run_that_stopped_before_its_import_leaves_the_next_one_a_sign(region, maas, is_new):
    if is_new:  # the release's older image outlived its selection
        maas.region.images.selections.remove_where(lambda selection: True)
    tree, maas.durations["import_start"] = selecting(noble={"arches": "*"}), 1
    maas.tap.inject(tap.answer(Reply(400, b"stopped")), is_import)
    assert region.apply(tree)["errors"]
    assert ("ubuntu/noble", "arm64") not in images(maas)
    (exported,) = region.call("export", kind="boot_sources_selections")["maas"]["region"][
        "boot_sources_selections"
    ].values()
    assert [change["action"] for change in region.converge(tree)["changes"]] == ["import"]
    assert ("ubuntu/noble", "arm64") in images(maas)
    assert maas.get("boot-sources/1/selections/")[0]["labels"] == exported["labels"] == ["*"]


def test_an_import_that_only_a_proxy_answered_is_not_reported(region, maas):
    maas.tap.inject(tap.answer(Reply(200, b"OK")), is_import, times=float("inf"))
    report = region.call("import_images")
    assert (report["changes"], "proxy" in report["errors"][0]["comment"]) == ([], True)


def test_a_source_takes_the_keys_of_maas_3_8_only_there(runs, region, make_maas, simulated_clock):
    keys = {"name": "Mirror", "priority": 0, "enabled": False, "skip_keyring_verification": True}
    tree = {"region": {"boot_sources": {MIRROR: keys}, "boot_sources_selections": {"focal": {"url": MIRROR}}}}
    assert "needs MAAS 3.8 or later, and this is MAAS 3.7" in "".join(region.refused(tree).values())
    maas = make_maas("3.8.0", clock=simulated_clock)
    newer = runs("maasng", "maas", maas)
    assert [change["action"] for change in newer.converge(tree)["changes"]] == ["create", "create"]
    assert keys.items() <= maas.get("boot-sources/")[-1].items()
    exported = newer.call("export", kind="boot_sources")["maas"]
    assert exported["region"]["boot_sources"][MIRROR.rstrip("/")] == keys
    newer.unchanged(exported)
    keys["enabled"] = True
    assert [change["action"] for change in newer.converge(tree)["changes"]] == ["update", "import"]


def test_deleting_a_source_names_its_selections(region):
    (warning,) = region.plan(mirrored())["warnings"]
    assert warning["comment"].endswith("ubuntu/noble")


def test_each_kind_has_its_states(region, maas, image):
    for kind, name, keys in [
        ("boot_source_selection", "focal", {"arches": ["arm64"]}),
        ("boot_resource", "appliance", {"content": str(image), "architecture": "arm64"}),
        ("boot_source", MIRROR, {"url": MIRROR, "keyring_file": KEYRING}),
    ]:
        count = len(region.call(f"list_{kind}s"))
        for state, arguments, total in ("present", keys, count + 1), ("absent", {}, count):
            results = [region.state(f"{kind}_{state}", name=name, **arguments) for _ in range(2)]
            assert [(r["result"], bool(r["changes"])) for r in results] == [(True, True), (True, False)]
            assert len(region.call(f"list_{kind}s")) == total


def test_the_older_key_deletes_nothing_under_only_or_with_no_source_to_keep(region, maas):
    declared = mirrored(download=False)
    region.converge(declared, only="maas:*")
    declared["region"] |= {"boot_sources": {MIRROR: {"absent": True}}, "boot_sources_selections": {}}
    region.converge(declared)
    assert [source["url"] for source in maas.get("boot-sources/")] == [DEFAULT]


def test_a_mistyped_source_does_not_have_its_selection_pruned(region):
    region.converge(selecting(focal={"download": False}))
    errors = region.refused(selecting(["boot_sources_selections"], focal={"url": "mirrror"}))
    assert "not pruned" in errors[SELECTIONS]


def test_a_url_that_is_a_pillar_key_keeps_its_password_out_of_paths_and_logs(region, maas, caplog):
    url = "http://me:canary@mirror.example.org/images/"
    tree = {"region": {"boot_sources": {url: {"keyring_file": KEYRING}}}}
    with caplog.at_level(logging.DEBUG):
        said = [
            region.plan({"region": {"boot_sources": {url: {}}}}),
            region.call("validate", {"region": {"boot_sources": {url: {"keyrnig": 1}}}}),
            region.state("managed", "maas", tree=tree),
            region.call("create_boot_source", url, "/other.gpg"),
            region.call("get_boot_source", url),
            region.call("list_boot_sources"),
        ]
    assert [source["url"] for source in maas.get("boot-sources/")] == [DEFAULT, url]
    assert said[0]["errors"][0]["path"] == f"maas:region:boot_sources:{url.replace('canary', '(hidden)')}"
    assert "canary" not in repr(said) + caplog.text
    region.unchanged(region.call("export", kind="boot_sources,boot_sources_selections")["maas"])


def test_the_password_in_a_mirror_s_url_is_never_shown(region, maas):
    url = "http://me:canary@mirror.example.org/images/"
    said = [
        region.call("create_boot_source", url, KEYRING),
        region.converge(selecting(focal={"url": url, "download": False})),
        region.plan({"region": {"boot_sources": {}}}),
        region.call("export", kind="boot_sources,boot_sources_selections"),
        region.state("boot_source_present", name="mirror", url=url, keyring_file="/other.gpg"),
    ]
    assert [source["url"] for source in maas.get("boot-sources/")] == [DEFAULT, url]
    said.append(region.call("delete_boot_source", url))
    assert len(maas.get("boot-sources/")) == 1
    assert "canary" not in repr(said)
