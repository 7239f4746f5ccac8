"""The simulated machines, where no recording reaches: the passing of time, and what tests arrange."""

import pytest

from sandbox.maas import Maas, Refused
from sandbox.maas.nodes.status import Status

MAC = "00:00:5e:00:53:01"
IPMI = {
    "power_type": "ipmi",
    "power_parameters_power_address": "198.51.100.11",
    "power_parameters_power_user": "admin",
    "power_parameters_power_pass": "declared",
}


class TimedMaas(Maas):
    """All work takes ten seconds of a clock that the test moves."""

    def __init__(self):
        self.now = 0
        super().__init__(clock=lambda: self.now, durations={"default": 10})

    def enlist(self, **form):
        form = {"hostname": "web01", "architecture": "amd64", "mac_addresses": MAC, **IPMI, **form}
        return self.post("machines/", **form)["resource_uri"]

    def statuses(self, path, count):
        """Its status now, and at every ten seconds."""
        seen = []
        for _ in range(count):
            seen.append(self.get(path)["status_name"])
            self.now += 10
        return seen


@pytest.fixture
def maas():
    return TimedMaas()


def test_a_whole_life_takes_simulated_time(maas):
    path = maas.enlist()
    assert maas.statuses(path, 3) == ["Commissioning", "Testing", "Ready"]
    maas.post(path, "deploy", user_data="eDogMQ==")
    assert maas.statuses(path, 2) == ["Deploying", "Deployed"]
    assert (maas.machine("web01").user_data, maas.get(path)["ip_addresses"]) == ("eDogMQ==", ["10.20.0.3"])
    maas.post(path, "rescue_mode")
    assert maas.statuses(path, 2) == ["Entering rescue mode", "Rescue mode"]
    maas.post(path, "exit_rescue_mode")
    assert maas.statuses(path, 2) == ["Exiting rescue mode", "Deployed"]
    maas.post(path, "release", erase=True)
    assert maas.statuses(path, 3) == ["Disk erasing", "Releasing", "Ready"]
    assert maas.get(path)["ip_addresses"] == []


def test_aborted_work_never_finishes(maas):
    path = f"machines/{maas.seed_machine('web01', 'Deploying')}/"
    maas.post(path, "abort")
    assert maas.statuses(path, 3) == ["Allocated"] * 3


def test_planned_failures_run_out(maas):
    maas.fail_next("web01", "commission", "no DHCP lease", times=2)
    path = maas.enlist(commission=False)
    for outcome in ("Failed commissioning", "Failed commissioning", "Testing"):
        maas.post(path, "commission")
        assert maas.statuses(path, 2) == ["Commissioning", outcome]
    errors = maas.get("events/", op="query", hostname="web01", level="ERROR")["events"]
    assert [event["description"] for event in errors] == ["no DHCP lease"] * 2


@pytest.mark.parametrize(("skip", "user"), [(True, "admin"), (False, "maas")])
def test_commissioning_replaces_the_bmc_account_unless_skipped(maas, skip, user):
    path = maas.enlist(skip_bmc_config=skip)
    maas.commissioning_finishes("web01")
    power = maas.get(path, op="power_parameters")
    assert (power["power_user"], power["power_pass"] == "declared") == (user, skip)


def test_commissioning_finds_the_expected_hardware(maas):
    disks = [{"name": "nvme0n1", "size": 10**12, "serial": "S1", "id_path": "/dev/disk/by-id/nvme-S1"}]
    maas.expect_hardware(MAC.upper(), disks=disks, nics=["eno1", "eno2"], uefi=False)
    path = maas.enlist()
    maas.now += 20
    machine = maas.get(path)
    [disk] = machine["blockdevice_set"]
    assert {key: disk[key] for key in disks[0]} == disks[0]
    assert [partition["path"] for partition in disk["partitions"]] == ["/dev/disk/by-dname/nvme0n1-part2"]
    assert [nic["name"] for nic in machine["interface_set"]] == ["eno1", "eno2"]
    assert machine["boot_interface"]["mac_address"] == MAC


def test_a_machine_that_enlisted_itself_can_be_adopted(maas):
    system_id = maas.machine_enlists(MAC, nics=2)
    [found] = maas.get("machines/", mac_address=MAC)
    assert (found["system_id"], found["status_name"], found["power_type"]) == (system_id, "New", "")
    maas.put(found["resource_uri"], hostname="web01", **IPMI)
    maas.post(found["resource_uri"], "commission")
    maas.now += 20
    [adopted] = maas.get("machines/", hostname="web01", status="ready")
    assert len(adopted["interface_set"]) == 2
    assert maas.get("machines/", hostname=found["hostname"]) == []


@pytest.mark.parametrize("power_type", ["ipmi", "virsh", "redfish", "manual"])
def test_any_status_can_be_seeded(maas, power_type):
    for status in Status:
        system_id = maas.seed_machine(status=status.label, power_type=power_type)
        assert maas.get(f"machines/{system_id}/")["status"] == status
    maas.now += 100
    assert maas.get("machines/", status=["commissioning", "testing", "deploying", "releasing"]) == []


def test_an_unknown_power_type_is_refused(maas):
    with pytest.raises(Refused, match="nova is not one of the available choices"):
        maas.enlist(power_type="nova")
    assert maas.get("machines/") == []


def test_a_refused_layout_leaves_the_old_one(maas):
    path = f"machines/{maas.seed_machine(disks=[('sda', 10**11), ('sdb', 10**10)])}/"
    before = maas.get(path)["blockdevice_set"]
    with pytest.raises(Refused, match="not enough free space"):
        maas.post(path, "set_storage_layout", storage_layout="flat", root_device=2, root_size="50G")
    assert maas.get(path)["blockdevice_set"] == before
