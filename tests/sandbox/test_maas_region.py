"""What the recordings cannot show of the simulated region: time, versions, size and real HTTP."""

import hashlib
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address

import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st
from requests_oauthlib import OAuth1

from sandbox.maas import Maas, Refused
from sandbox.maas.oauth import sign
from sandbox.server import Request
from sandbox.tap import before
from tests.sandbox.maas_replay import Replay

KEYRING = {"keyring_filename": "/keyring.gpg"}


class Clock:
    now = 0

    def __call__(self):
        return self.now


def call(maas, method, path, **options):
    consumer, token, secret = maas.settings["token"].split(":")
    auth = OAuth1(consumer, "", token, secret, signature_method="PLAINTEXT")
    return requests.request(method, f"{maas.url}/api/2.0/{path}", auth=auth, timeout=120, **options)


def refusal(act, *args, **fields):
    with pytest.raises(Refused) as caught:
        act(*args, **fields)
    return caught.value


def image_names(maas):
    return [resource["name"] for resource in maas.get("boot-resources/")]


def test_a_real_client_is_served_and_tapped_but_direct_calls_are_not(maas):
    files = {"keyring_data": b"\0\r\n--\xff"}
    assert call(maas, "POST", "boot-sources/", data={"url": "http://mirror.test/"}, files=files).ok
    assert maas.get("boot-sources/2/")["keyring_data"] == "AA0KLS3/"
    assert [request.status for request in maas.tap.requests] == [201]


def test_the_replay_notices_a_wrong_status_value_or_type():
    line = {"method": "GET", "path": "/MAAS/api/2.0/zones/default/", "query": [], "form": [], "status": 200}
    line |= {"content_type": "application/json", "body": Maas().get("zones/default/")}
    wrong = [{"status": 201}, {"body": line["body"] | {"id": True}}, {"body": line["body"] | {"more": None}}]
    assert list(Replay().differences([line, *(line | change for change in wrong)])) == [2, 3, 4]


def test_an_import_looks_idle_at_first_and_then_brings_the_selected_images():
    clock = Clock()
    maas = Maas(clock=clock, durations={"import_start": 2, "import": 60})
    maas.offer_images("bionic")
    maas.post("boot-sources/1/selections/", os="ubuntu", release="bionic", arches=["amd64"])
    maas.post("boot-resources/", op="import")
    seen = []
    for clock.now in 1, 30, 61, 62:
        seen.append((maas.get("boot-resources/", op="is_importing"), "ubuntu/bionic" in image_names(maas)))
    assert seen == [(False, False), (True, False), (True, False), (False, True)]


def test_a_new_source_offers_nothing_until_its_catalogue_is_read():
    clock = Clock()
    maas = Maas(clock=clock)
    path = maas.post("boot-sources/", url="http://mirror.test/", **KEYRING)["resource_uri"] + "selections/"
    assert refusal(maas.post, path, os="ubuntu", release="jammy").status == 400
    clock.now = 1
    assert maas.post(path, os="ubuntu", release="jammy")["release"] == "jammy"


def test_racks_sync_images_up_to_3_4():
    maas = Maas("3.4.2", manual=True)
    steps = [
        lambda: None,
        lambda: maas.add_image("focal"),
        lambda: maas.post("rackcontrollers/rack01/", op="import_boot_images"),
        maas.rack_sync_finishes,
        lambda: maas.post("boot-resources/", op="import"),
        lambda: maas.rack_connection(up=False),
    ]
    seen = []
    for step in steps:
        step()
        seen.append(maas.get("rackcontrollers/rack01/", op="list_boot_images")["status"])
    assert seen == ["synced", "out-of-sync", "syncing", "synced", "region-importing", "unknown"]


def test_older_versions_lack_what_came_later():
    maas = Maas("3.2.11")
    assert refusal(maas.get, "reservedips/").status == 404
    assert refusal(maas.get, "users/op-whoami").status == 404
    assert "description" not in maas.post("spaces/", name="inside", description="d")
    assert maas.post("subnets/", cidr="10.20.0.0/16")["cidr"] == "10.20.0.0/16"
    assert Maas("2.9.2").get("version/")["subversion"]


def test_3_8_trims_source_urls_and_deletes_images_with_their_selection():
    maas = Maas("3.8.0")
    assert maas.post("boot-sources/", url="http://mirror.test/", **KEYRING)["url"] == "http://mirror.test"
    maas.delete("boot-sources/1/selections/1/")
    assert image_names(maas) == ["ubuntu/jammy"]


def test_a_rival_can_reserve_the_same_name_at_the_same_moment(maas):
    form = {"subnet": "10.20.0.0/24", "hostname": "vip"}
    maas.tap.inject(before(lambda: maas.post("ipaddresses/", op="reserve", **form)))
    with maas.overlapping():
        assert call(maas, "POST", "ipaddresses/?op=reserve", data=form).ok
    assert [name["fqdn"] for name in maas.get("dnsresources/")] == ["vip.maas", "vip.maas"]


def test_parallel_reservations_get_distinct_addresses(maas):
    def reserve(_):
        return call(maas, "POST", "ipaddresses/?op=reserve", data={"subnet": 1}).json()["ip"]

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(reserve, range(40)))) == 40


@given(st.lists(st.none() | st.integers(0, 15), max_size=30))
def test_the_next_address_is_always_the_first_of_the_smallest_gap(steps):
    """None reserves the next address; a number reserves that host, or releases it if it is held."""
    maas, held = Maas(), set()
    subnet = maas.post("subnets/", cidr="10.9.0.0/28", gateway_ip="10.9.0.6")["id"]
    for host in steps:
        if host is not None:
            maas.post("ipaddresses/", op="release" if host in held else "reserve", ip=f"10.9.0.{host}")
            held ^= {host}
        elif free := maas.get(f"subnets/{subnet}/", op="unreserved_ip_ranges"):
            ip = maas.post("ipaddresses/", op="reserve", subnet=subnet)["ip"]
            assert ip == min(free, key=lambda gap: gap["num_addresses"])["start"]
            held.add(int(ip_address(ip)) % 16)
        else:
            assert refusal(maas.post, "ipaddresses/", op="reserve", subnet=subnet).status == 503


def test_an_upload_is_not_kept_in_memory():
    maas, chunk, count = Maas(), bytes(2**20), 64
    digest = hashlib.sha256(chunk * count).hexdigest()
    image = maas.post(
        "boot-resources/", name="big", architecture="amd64/generic", sha256=digest, size=count << 20
    )
    (version,) = image["sets"]
    target = image["sets"][version]["files"]["root.tgz"]["upload_uri"]
    tracemalloc.start()
    for _ in range(count):
        maas(Request("PUT", target, {"authorization": sign(maas.token)}, bytes(len(chunk))))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert maas.get(image["resource_uri"])["sets"][version]["complete"]
    assert peak < 4 * len(chunk)
