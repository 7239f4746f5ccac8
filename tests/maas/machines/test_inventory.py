"""`maasng.inventory`, and the ext_pillar and the roster that are built on it."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from salt.config import DEFAULT_MASTER_OPTS

from saltinfra.boundary import machine_pillar
from sandbox import tap
from sandbox.server import Reply

BMC = {"power_address": "198.51.100.1", "power_user": "admin", "power_pass": "hunter22"}


@pytest.fixture
def region(maas):
    maas.post("zones/", name="east")
    maas.seed_machine("web1", "Deployed", zone="east", tags=["web", "salt-group-front"], power_parameters=BMC)
    maas.seed_machine("db1", "Deployed")
    maas.seed_machine("spare", "New", power_type="manual")
    return maas


@pytest.fixture
def inventory(salt, maas):
    salt.config["maas"] = maas.settings
    return lambda: salt.call("maasng.inventory")


@pytest.fixture
def config(tmp_path, region):
    folders = {"cachedir": str(tmp_path), "extension_modules": str(tmp_path)}
    return {**DEFAULT_MASTER_OPTS, **folders, "__role": "master", "maas": region.settings}


@pytest.fixture
def render(config, age):
    def run(minion, pillar=None, **options):
        return machine_pillar.render(minion, pillar or {}, config, {"timeout": 120} | options)

    return run


def outage(maas):
    maas.tap.clear()
    maas.tap.inject(tap.answer(Reply(500, b"down")), times=float("inf"))


def held(maas, hostname):
    return maas.get("machines/", hostname=hostname)[0]


def test_the_inventory_has_every_machine_for_two_requests(region, inventory):
    found, web1 = inventory(), held(region, "web1")
    assert list(found) == ["db1", "spare", "web1"]
    assert found["web1"] == {
        "hostname": "web1",
        "fqdn": "web1.maas",
        "system_id": web1["system_id"],
        "status": "Deployed",
        "zone": "east",
        "pool": "default",
        "tags": ["salt-group-front", "web"],
        "group": "front",
        "serial": None,
        "address": web1["ip_addresses"][0],
        "ip_addresses": web1["ip_addresses"],
        "bmc_address": "198.51.100.1",
    }
    assert [found["spare"][key] for key in ("group", "address", "bmc_address")] == [None] * 3
    assert [request.method for request in region.tap.requests] == ["GET", "GET"]


def test_a_machine_with_two_group_tags_is_in_neither_group(maas, inventory):
    maas.seed_machine("both", tags=["salt-group-a", "salt-group-b"])
    assert inventory()["both"]["group"] is None


def test_a_serial_is_given_without_escape_codes(region, inventory):
    machine = held(region, "web1")
    machine["hardware_info"]["system_serial"] = "CZ12\x1b[2J"
    region.tap.inject(tap.answer(Reply(200, json.dumps([machine]).encode())))
    assert inventory()["web1"]["serial"] == r"CZ12\x1b[2J"


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("qemu+ssh://root:hunter22@198.51.100.9/system", "qemu+ssh://198.51.100.9/system"),
        ("https://me@example.org:1/hun@ter22@[2001:db8::9]:8443", "https://[2001:db8::9]:8443"),
        ("root:hunter22@198.51.100.9", "198.51.100.9"),
        ("https://198.51.100.9/?password=hunter22", "https://198.51.100.9/"),
        ("https://198.51.100.9/?password=a@hunter22", None),
    ],
)
def test_a_bmc_address_has_no_password(maas, inventory, address, shown):
    maas.seed_machine("vm", power_type="virsh", power_parameters={"power_address": address, "power_id": "vm"})
    assert inventory()["vm"]["bmc_address"] == shown


def test_the_address_is_that_of_the_bridge_on_the_boot_interface(maas, inventory):
    nics = f"nodes/{maas.seed_machine('host', nics=2)}/interfaces/"
    boot, other = maas.get(nics)
    subnet = maas.post("subnets/", cidr="10.30.0.0/24")["id"]
    bridge = maas.post(nics, op="create_bridge", name="br0", parent=boot["id"])
    for nic, ip in ((other, "10.30.0.5"), (bridge, "10.30.0.6")):
        maas.post(f"{nics}{nic['id']}/", op="link_subnet", mode="STATIC", subnet=subnet, ip_address=ip)
    facts = inventory()["host"]
    assert (facts["address"], facts["ip_addresses"]) == ("10.30.0.6", ["10.30.0.5", "10.30.0.6"])


def test_a_key_that_is_not_an_admins_gets_no_bmc_addresses(region, inventory, salt, caplog):
    region.seed_machine("hers", "Deployed", owner="alice")
    salt.config["maas"] = region.settings | {"token": region.token_of("alice")}
    assert {name: facts["bmc_address"] for name, facts in inventory().items()} == {
        "hers": None,
        "spare": None,
    }
    assert "not an admin's" in caplog.text


def test_200_renders_cost_two_requests_and_each_has_only_its_own_facts(render, region):
    ids = {f"node{number}": region.seed_machine(f"node{number}", "New") for number in range(200)}
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda name: render(name, cache_ttl=600, timeout=300), ids))
    assert [answer["maas_machine"]["system_id"] for answer in answers] == list(ids.values())
    assert {json.dumps(answer).count("node") for answer in answers} == {2}  # its hostname and its FQDN
    assert len(region.tap.requests) == 2


@pytest.mark.parametrize("role", ["master", "minion"])
def test_a_minions_id_is_the_hostname_or_the_fqdn(render, config, region, role):
    config["__role"] = role
    region.seed_machine("WEB1")
    for id, hostname in {"web1": "web1", "web1.maas": "web1", "web1.MAAS": "web1", "WEB1": "WEB1"}.items():
        assert render(id)["maas_machine"]["hostname"] == hostname
    for id in ("web1.example.org", "web1.", "web", "Web1", "web*", ".maas", "x&hostname=web1"):
        assert render(id) == {}


def test_the_cache_has_a_lifetime_and_no_password(render, region, age, tmp_path):
    assert render("new") == {}
    region.seed_machine("new")
    assert render("new") == {}
    age(16)
    assert render("new")["maas_machine"]["status"] == "Ready"
    stored = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert b"198.51.100.1" in stored
    assert b"hunter22" not in stored


@pytest.mark.parametrize("role", ["master", "minion"])
def test_on_error_decides_what_an_outage_does(render, config, region, age, role, caplog):
    config["__role"] = role
    good = render("web1")
    assert render("laptop") == {}
    outage(region)
    age(20)
    assert (render("web1"), render("laptop")) == (good, {})
    assert "web1 gets the last good answer" in caplog.text
    assert "answered 500: down" in render("web1", on_error="fail")["_errors"][0]
    assert render("web1", on_error="omit") == {}
    age(86401)
    assert "no earlier answer" in render("web1")["_errors"][0]


def test_bad_options_are_a_pillar_error(render, region):
    assert "reserve" in render("web1", reserve=True)["_errors"][0]
    assert "there is no profile `dc2`" in render("web1", profile="dc2")["_errors"][0]
    assert region.tap.requests == []


def test_a_minion_cannot_send_the_masters_key_elsewhere(render, config, make_maas):
    other = make_maas()
    assert render("web1", {"maas": {"url": other.url}})["maas_machine"]["zone"] == "east"
    config |= {
        "__master_opts__": dict(config),
        "maas.url": other.url,
    }  # as salt-ssh merges a target's options
    assert render("web1")["maas_machine"]["zone"] == "east"
    assert other.tap.requests == []


def test_without_a_master_it_reads_only_its_own_machine(minion, region):
    minion.configure(id="web1", maas=region.settings, ext_pillar=[{"maas_machine": {"timeout": 120}}])
    assert minion.call("config.get", "maas_machine").data["bmc_address"] == "198.51.100.1"
    asked = {request.target.partition("?")[2] for request in region.tap.requests}
    assert asked == {"hostname=web1", f"op=power_parameters&id={held(region, 'web1')['system_id']}"}


def test_a_real_master_goes_by_the_id_whatever_the_grains_say(salt_master, region):
    options = {"maas": region.settings, "ext_pillar": [{"maas_machine": {"cache_ttl": 600, "timeout": 120}}]}
    master = salt_master(("web1", "laptop"), options)
    laptop = master.minions["laptop"]
    claims = {"id": "db1", "host": "db1", "fqdn": "db1.maas", "nodename": "db1"}
    laptop.configure(grains=laptop.options["grains"] | claims)
    assert laptop.call("config.get", "maas_machine", "nothing").data == "nothing"
    master.write_sls(
        "facts",
        "{{ opts.root_dir }}/facts:\n  file.managed:\n"
        "    - contents: {{ pillar.maas_machine.group }} in {{ pillar.maas_machine.zone }}\n",
    )
    assert (result := master.salt("web1", "state.apply", "facts")).code == 0, result
    assert (master.minions["web1"].folder / "facts").read_text() == "front in east\n"
    assert len(region.tap.requests) == 2
    for minion in master.minions.values():
        files = b"".join(file.read_bytes() for file in minion.folder.rglob("*") if file.is_file())
        for secret in (region.token.rpartition(":")[2], "hunter22", held(region, "db1")["system_id"]):
            assert secret.encode() not in files


def test_the_roster_has_the_deployed_machines_that_the_target_matches(ssh_master, region):
    region.seed_machine("ready")
    dhcp = region.seed_machine("dhcp")
    (nic, *_) = region.get(f"nodes/{dhcp}/interfaces/")
    region.post(f"nodes/{dhcp}/interfaces/{nic['id']}/", op="link_subnet", mode="DHCP", force=True)
    region.machine("dhcp").status = region.machine("web1").status
    master = ssh_master(
        dc2=region.settings,
        maas_roster_profile="dc2",
        roster_defaults={"user": "ubuntu"},
        ssh_list_nodegroups={"data": ["db1"]},
    )
    found = master.targets(
        ("*", "glob"), ("w.b", "pcre"), (["db1", "ready"], "list"), ("data", "nodegroup"), ("x*", "glob")
    )
    assert [sorted(each) for each in found.data] == [["db1", "dhcp", "web1"], ["web1"], ["db1"], ["db1"], []]
    assert found.data[0]["web1"] == {"host": held(region, "web1")["ip_addresses"][0], "user": "ubuntu"}
    assert found.data[0]["dhcp"]["host"] == "dhcp.maas"
    assert not any("power_parameters" in request.target for request in region.tap.requests)


def test_an_outage_is_an_error_and_not_an_empty_roster(ssh_master, region):
    outage(region)
    found = ssh_master(maas=region.settings).targets(("*", "glob"))
    assert (found.code, found.data) == (1, None)
    assert "the roster `maas`: GET /MAAS/api/2.0/machines/?status=deployed answered 500" in found.stderr
    assert "Traceback" not in found.stderr
