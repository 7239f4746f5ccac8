import pytest
import yaml
from salt.exceptions import CommandExecutionError

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
RANGES = {"pool": {"type": "dynamic", "start": "10.20.0.100", "end": "10.20.0.150"}}
REGION = {
    "maas_config": {"maas_name": "lab"},
    "domain": "lab.example.org",
    "tags": {"web": {}},
    "sshprefs": [KEY],
    "package_repositories": {"r": {"url": "ppa:a/b", "disabled_pockets": "backports"}},
    "commissioning_scripts": {"60-a": {"script": "#!/bin/true"}},
    "fabrics": {
        "fabric-0": {"vlans": {0: {"dhcp": True, "primary_rack": "rack01"}}},
        "dc": {"vlans": {30: {}}},
    },
    "subnets": {
        "10.20.0.0/24": {"ipranges": RANGES},
        "apps": {"cidr": "10.30.0.0/24", "fabric": "dc", "vlan": 30},
    },
    "dhcp_snippets": {"s": {"value": "x;", "subnet": "apps"}},
    "devices": {name: {"mac": f"00:00:5e:00:53:0{name}"} for name in "abc"},
}


@pytest.fixture
def old(runs, maas, salt):
    salt.pillar = {"maas": {"region": REGION}}
    return runs("maas", "maas", maas)


def test_each_stage_does_its_own_part(old, region, maas):
    created = {}
    for key in REGION:
        first = old.call(f"process_{key}")
        created[key] = first["success"]
        assert maas.tap.writes
        again = old.call(f"process_{key}")
        assert (again["success"], again["errors"], maas.tap.writes) == ([], {}, [])
        assert sorted(again["updated"]) == sorted(first["success"] + first["updated"]) != []
    assert (created["fabrics"], created["subnets"], created["domain"]) == (["dc"], ["apps"], [])
    assert maas.get("package-repositories/r/")["disabled_pockets"] == ["backports"]
    region.unchanged({"region": REGION})


def test_devices_by_name_and_a_part_that_is_not_declared(old, maas):
    assert old.call("process_devices", "a, c") == {"success": ["a", "c"], "updated": [], "errors": {}}
    assert sorted(device["hostname"] for device in maas.get("devices/")) == ["a", "c"]
    assert old.call("process_boot_resources") == {"success": [], "updated": [], "errors": {}}
    assert maas.tap.requests == []


def test_boot_sources_and_custom_images(runs, make_maas, salt, simulated_clock, tmp_path):
    maas = make_maas(clock=simulated_clock)
    (image := tmp_path / "image.tgz").write_bytes(b"image")
    source = {"url": "http://images.example.org/daily/", "keyring_file": "/usr/share/keyrings/images.gpg"}
    custom = {"title": "Own", "architecture": "amd64/generic", "filetype": "tgz", "content": str(image)}
    salt.pillar = {
        "maas": {"region": {"boot_sources": {"mirror": source}, "boot_resources": {"own": custom}}}
    }
    old = runs("maas", "maas", maas)
    assert old.call("process_boot_sources")["success"] == ["mirror"]
    assert "own" not in [resource["name"] for resource in maas.get("boot-resources/")]
    assert old.call("process_boot_resources")["success"] == ["own"]
    assert old.call("process_boot_resources") == {"success": [], "updated": ["own"], "errors": {}}


def test_something_that_exists_already_does_not_hide_an_error(old, maas, salt):
    maas.post("tags/", name="there")
    salt.pillar = {"maas": {"region": {"tags": {"there": {}, "not valid": {}}}}}
    with pytest.raises(CommandExecutionError, match=r"tags:not valid: .* Enter a valid value"):
        old.call("process_tags")


@pytest.mark.parametrize("name", ["formula-readme", "mirantis-system", "opnfv-2017", "opnfv-2020"])
def test_the_old_pillars_region_keys_converge(region, maas, shared_data, tmp_path, name):
    text = (shared_data / "legacy-pillars" / f"{name}.yaml").read_text().replace("ssh-rsa EXAMPLEKEY", KEY)
    keys = REGION.keys() - {"fabrics", "subnets"}
    declared = {key: value for key, value in yaml.safe_load(text)["maas"]["region"].items() if key in keys}
    (script := tmp_path / "script").write_text("#!/bin/sh\n")
    declared["commissioning_scripts"] = dict.fromkeys(declared.get("commissioning_scripts", ()), str(script))
    maas.post("subnets/", name="subnet1", cidr="198.51.100.0/24")
    for release in ("xenial", "bionic"):
        maas.add_image(release)
    region.converge({"region": declared})
    assert maas.get("maas/", op="get_config", name="dnssec_validation") == "no"
