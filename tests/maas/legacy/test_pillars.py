"""Other people's pillars for the old formula, mistakes included, through real `salt-call`."""

import re

import pytest
import yaml

from tests.fixtures.machines import Yard
from tests.maas.storage.helpers import mounts, summary

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
LAN = "192.0.2.0/24"


def disks(prefix="sd"):
    return [(prefix + letter, 2 * 10**12) for letter in "abcdef"]


class Site:
    """Supplies what a pillar's author had: releases, a script file, a real SSH key."""

    def __init__(self, file, minion, maas, region):
        self.minion, self.maas, self.region = minion, maas, region
        (script := minion.folder / "script").write_text("#!/bin/sh\n")
        text = re.sub(
            r"/etc/maas/files/\S+", str(script), file.read_text().replace("ssh-rsa EXAMPLEKEY", KEY)
        )
        self.tree = yaml.safe_load(text)["maas"]
        self.machines = self.tree["region"].get("machines", {})
        minion.configure(maas=maas.settings)
        minion.set_pillar(text)
        maas.offer_images("xenial", "bionic")

    def apply(self, sls="maas", code=0):
        """The results by pillar path, from `region` down."""
        self.maas.tap.clear()
        result = self.minion.call("state.apply", sls)
        assert result.code == code, result.stdout + result.stderr
        return {key.split("_|-")[1].removeprefix("maas:region:"): state for key, state in result.data.items()}

    def failures(self):
        """After them, a second run has the same failures and changes nothing."""
        states = self.apply(code=1)
        failed = {path: s["comment"] for path, s in states.items() if s["result"] is False and path != "maas"}
        again = self.region.apply(self.tree)
        assert again["changes"] == []
        assert {error["resource"].removeprefix("maas:region:") for error in again["errors"]} == failed.keys()
        return failed

    def converge(self):
        states = self.apply()
        self.region.unchanged(self.tree)
        return states

    def setting(self, name):
        return self.maas.get("maas/", op="get_config", name=name)


@pytest.fixture
def site(shared_data, minion, maas, region):
    return lambda name: Site(shared_data / "legacy-pillars" / f"{name}.yaml", minion, maas, region)


def test_mirantis_system(site, maas):
    old = site("mirantis-system")
    old.converge()
    assert [source["url"] for source in maas.get("boot-sources/")] == [
        "http://mirror.example.org/update/maas-ephemeral-v3/"
    ]
    assert (old.setting("maas_name"), old.setting("default_distro_series")) == ("mas01", "xenial")


def test_mirantis_qa_lvm(site, maas):
    old = site("mirantis-qa-lvm")
    maas.post("subnets/", cidr=LAN, gateway_ip="192.0.2.1")
    for hostname, entry in old.machines.items():
        maas.expect_hardware(hostname, disks=disks(), macs=[n["mac"] for n in entry["interfaces"].values()])
    old.converge()
    for hostname, entry in old.machines.items():
        machine, nics = Yard(maas)[hostname], entry["interfaces"]
        assert (machine["status_name"], machine["ip_addresses"]) == ("Ready", [nics["one1"]["ip"]])
        assert [nic["name"] for nic in machine["interface_set"]] == [nic["name"] for nic in nics.values()]
        assert mounts(maas, hostname)["/"] == "vgroot-root"


def test_opnfv_2017(site, maas):
    old = site("opnfv-2017")
    maas.add_image("xenial")
    states = old.converge()
    assert "vlans: does nothing" in states["subnets:opnfv_maas_pxe"]["comment"]
    assert [(r["type"], r["start_ip"]) for r in maas.get("ipranges/")] == [("dynamic", "192.0.2.5")]
    machines = {machine["fqdn"]: machine["status_name"] for machine in maas.get("machines/")}
    assert machines == {"kvm01.lab.example.org": "Ready", "cmp001.lab.example.org": "Ready"}
    assert maas.machine("kvm01").power.parameters["power_pass"] == "example-password"


def test_opnfv_2020_goes_through_the_pipeline_one_stage_at_a_time(site, maas):
    old, yard = site("opnfv-2020"), Yard(maas)
    maas.rename_rack("mas01")
    maas.post("subnets/", cidr=LAN)
    maas.fail_next("kvm01", "deploy")  # its `timeout:attempts` covers this

    assert "Warning: vlans:0" in old.apply("maas.region")["fabrics:pxe_admin"]["comment"]
    vlan = maas.get(f"subnets/cidr:{LAN}/")["vlan"]
    assert (vlan["fabric"], vlan["dhcp_on"], yard.statuses()) == ("pxe_admin", True, {})
    old.apply("maas.machines")
    assert yard.ops() == ["POST", "POST"]
    old.apply("maas.machines.wait_for_ready,maas.machines.assign_ip")
    assert (yard.ops(), yard.statuses()) == ([], {"kvm01": "Ready", "cmp001": "Ready"})
    old.apply("maas.machines.storage")
    assert (mounts(maas, "cmp001")["/"], yard["cmp001"]["status_name"]) == ("vgroot-lvroot", "Ready")
    old.apply("maas.machines.deploy")
    assert yard.ops() == ["deploy", "deploy"]
    old.apply("maas.machines.wait_for_deployed")
    assert yard.ops() == ["release", "deploy"]
    systems = {(m["status_name"], m["distro_series"], m["hwe_kernel"]) for m in maas.get("machines/")}
    assert systems == {("Deployed", "bionic", "ga-18.04")}

    stages = ("wait_for_ready_or_deployed", "assign_ip", "storage", "deploy", "wait_for_deployed", "status")
    again = old.apply(",".join(["maas.region", "maas.machines", *(f"maas.machines.{s}" for s in stages)]))
    assert (yard.ops(), [path for path, state in again.items() if state["changes"]]) == ([], [])
    assert old.region.unchanged(old.tree)["drift"] == []


def test_formula_storage(site, maas):
    old = site("formula-storage")
    for hostname, entry in old.machines.items():
        maas.seed_machine(hostname, disks=disks("vd" if "vda" in str(entry) else "sd"))
    before = summary(maas, "server3")
    [(path, comment)] = old.failures().items()
    assert (path, "RAID 10" in comment, summary(maas, "server3")) == ("machines:server3", True, before)
    roots = [mounts(maas, hostname)["/"] for hostname in old.machines if hostname != "server3"]
    assert roots == ["vg1-root", "vda-part2", "vgssd-root", "vg0-root"]


def test_formula_readme(site, maas):
    old = site("formula-readme")
    maas.rename_rack("cfg01")
    failed = old.failures()
    causes = {
        "subnets:subnet1": ["150"],
        "fabrics:deploy_network": ["dynamic range"],
        "dhcp_snippets:test-snippet": ["subnet1"],
        "devices:machine1-ipmi": ["no subnet `198.51.100.0/24`"],
        "machines:machine1_new_schema": ["150", "no subnet `subnet2`"],
        "machines:machine1_old_schema": ["150", "two machines cannot share"],
        "machines:virsh_example": ["no subnet `deploy_network`"],
    }
    assert failed.keys() == causes.keys()
    assert [(path, failed[path]) for path in causes if not all(w in failed[path] for w in causes[path])] == []
    assert "merged" in old.region.plan(old.tree)["warnings"][0]["comment"]
    assert sorted(fabric["name"] for fabric in maas.get("fabrics/")) == ["deploy_network", "fabric-0", "tf2"]
    assert "Saltstack" in [repository["name"] for repository in maas.get("package-repositories/")]
    assert [key["key"] for key in maas.get("account/prefs/sshkeys/")] == [f"{KEY} operator@example.org"]
    assert (old.setting("maas_name"), old.setting("default_distro_series")) == ("cfg01", "xenial")


def test_personal_nova_lab(site, maas):
    old = site("personal-nova-lab")
    maas.post("subnets/", cidr=LAN, name="deploy_network")
    [(path, comment)] = old.failures().items()
    assert (path, "nova" in comment, "no `power_type`" in comment) == ("machines:cmp001", True, True)
    assert [(m["hostname"], m["ip_addresses"]) for m in maas.get("machines/")] == [("cmp1", ["192.0.2.16"])]
    assert sorted(snippet["name"] for snippet in maas.get("dhcp-snippets/")) == ["ctl01-snippet", "node1"]
