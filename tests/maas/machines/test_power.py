"""Power settings: what MAAS would refuse, what it carries over, and who else they reach."""

import pytest

from sandbox import tap
from sandbox.server import Reply

PATH = "maas:region:machines:"
HOST_1, HOST_2 = (f"qemu+ssh://u@198.51.100.{number}/system" for number in (1, 2))


def power(kind=None, **settings):
    return {"power_parameters": settings} | ({"power_type": kind} if kind else {})


def warnings(report):
    return "\n".join(warning["comment"] for warning in report["warnings"])


@pytest.fixture
def held(slow_maas):
    return lambda name: slow_maas.machine(name).power.parameters


@pytest.fixture
def vm(slow_maas):
    def seed(name, address=HOST_1, status="Deployed", **keys):
        settings = {"power_address": address, "power_id": name, "power_pass": "hunter22"}
        return slow_maas.seed_machine(name, status, power_type="virsh", power_parameters=settings, **keys)

    return seed


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"power_type": "impi"}, "did you mean `ipmi`"),
        (power(power_adress="198.51.100.1"), "did you mean `power_address`"),
        (power(power_driver="LAN_3"), "it takes LAN, LAN_2_0"),
        (power(power_address=None), "needs `power_address`"),
        (power("virsh", power_address=HOST_1), "needs `power_id`"),
    ],
)
def test_a_slip_fails_the_preview(fleet, yard, slow_maas, entry, words):
    slow_maas.seed_machine("web")
    assert words in fleet.refused(yard.tree(web=entry))[PATH + "web"]


def test_a_machine_moves_to_another_hypervisor_alone(fleet, yard, vm, held):
    vm("vm1"), vm("vm2")
    before = held("vm1")
    assert (
        "add `power_type: virsh`" in fleet.refused(yard.tree(vm2=power(power_address=HOST_2)))[PATH + "vm2"]
    )
    fleet.converge(yard.tree(vm2=power("virsh", power_address=HOST_2)))
    assert held("vm1") == before
    assert held("vm2") == {"power_address": HOST_2, "power_id": "vm2", "power_pass": "hunter22"}


def test_machines_swap_hypervisors_and_join_others(fleet, yard, vm, held):
    vm("vm1"), vm("vm2", HOST_2), vm("vm3", HOST_2)
    fleet.converge(
        yard.tree(vm1=power("virsh", power_address=HOST_2), vm2=power("virsh", power_address=HOST_1))
    )
    assert [held(name)["power_address"] for name in ("vm1", "vm2", "vm3")] == [HOST_2, HOST_1, HOST_2]


def test_a_machine_with_its_own_record_moves_in_one_write(fleet, yard, vm):
    vm("vm1")
    fleet.converge(yard.tree(vm1=power(power_address=HOST_2)))
    assert yard.ops() == ["PUT"]


def test_a_move_that_stops_halfway_loses_no_setting(fleet, yard, slow_maas, vm, held):
    vm("vm1"), vm("vm2")
    tree = yard.tree(vm2=power("virsh", power_address=HOST_2))
    fleet.tap.inject(tap.answer(Reply(400, b"no")), lambda request: request.is_write, skip=1)
    assert "`manual` until a run succeeds" in fleet.errors(fleet.apply(tree))[PATH + "vm2"]
    fleet.converge(tree)
    assert slow_maas.machine("vm2").power.type == "virsh"
    assert held("vm2") == {"power_address": HOST_2, "power_id": "vm2", "power_pass": "hunter22"}


def test_a_shared_password_names_the_others_that_get_it(fleet, yard, vm, held):
    vm("vm1"), vm("vm2"), vm("far", HOST_2)
    tree = yard.tree(vm2=power(power_pass="hunter33"))
    assert "`power_pass` also applies to `vm1`, because" in warnings(fleet.plan(tree))
    assert fleet.apply(tree)["errors"] == []
    assert [held(name)["power_pass"] for name in ("vm1", "vm2", "far")] == [
        "hunter33",
        "hunter33",
        "hunter22",
    ]


def test_a_password_that_cannot_be_shared_is_refused(fleet, yard, vm):
    vm("vm1"), vm("vm2"), vm("held", HOST_2, locked=True), vm("vm4", HOST_2)
    errors = fleet.refused(yard.tree(vm1=power(power_pass="hunter22"), vm2=power(power_pass="hunter33")))
    assert "`vm1` has another" in errors[PATH + "vm2"]
    assert "`held` shares" in fleet.refused(yard.tree(vm4=power(power_pass="hunter33")))[PATH + "vm4"]
    new = yard.entry() | power("virsh", power_address=HOST_1, power_id="new", power_pass="hunter33")
    assert "has another" in fleet.refused(yard.tree(new=new))[PATH + "new"]


def test_a_vm_hosts_machine_keeps_its_settings_and_warns_of_its_deletion(fleet, yard, slow_maas, vm):
    slow_maas.machine(vm("vm1", status="Ready")).vm_host = "kvm1"
    assert (
        "VM host `kvm1`" in fleet.refused(yard.tree(vm1=power("virsh", power_address=HOST_2)))[PATH + "vm1"]
    )
    assert "destroys the virtual machine" in warnings(fleet.plan(yard.tree(vm1={"absent": True})))


@pytest.mark.parametrize(("declared", "password"), [({}, "not-a-secret"), ({"power_pass": None}, "")])
def test_another_driver_gets_the_old_password_only_with_a_warning(
    fleet, yard, slow_maas, held, declared, password
):
    slow_maas.seed_machine("web")
    report = fleet.converge(yard.tree(web=power("virsh", power_address=HOST_1, power_id="web", **declared)))
    assert held("web")["power_pass"] == password
    assert ("carries its `power_pass` over" in warnings(report)) == bool(password)
    assert report["changes"][0]["old"]["power_parameters:power_pass"] == "(hidden)"
    assert "not-a-secret" not in str(report)


def test_ipmi_addresses_are_passed_on_in_order_but_not_swapped(fleet, yard, slow_maas, held):
    for name in ("a", "b"):
        slow_maas.seed_machine(name)
    first, second = (held(name)["power_address"] for name in ("a", "b"))
    errors = fleet.refused(yard.tree(a=power(power_address=second), b=power(power_address=first)))
    assert ["unused `power_address`" in error for error in errors.values()] == [True, True]
    fleet.converge(
        yard.tree({"concurrency": 1}, a=power(power_address=second), b=power(power_address="198.51.100.9"))
    )
    assert (yard.ops(), held("a")["power_address"]) == (["PUT", "PUT"], second)


def test_only_the_machines_in_a_circle_of_addresses_are_refused(fleet, yard, slow_maas):
    for number, name in enumerate("abcde", 1):
        slow_maas.seed_machine(name, power_parameters={"power_address": f"198.51.100.{number}"})
    moves = {"d": 5, "e": 9, "a": 2, "b": 3, "c": 1}
    tree = yard.tree(**{name: power(power_address=f"198.51.100.{to}") for name, to in moves.items()})
    errors = fleet.errors(fleet.plan(tree))
    assert {path[-1]: "swaps BMC addresses" in error for path, error in errors.items()} == dict.fromkeys(
        "abc", True
    )


@pytest.mark.parametrize("has_defaults", [True, False])
def test_an_empty_list_of_workarounds_is_written_once(fleet, yard, slow_maas, held, has_defaults):
    slow_maas.seed_machine("web")
    if not has_defaults:
        del held("web")["workaround_flags"]
    fleet.converge(yard.tree(web=power(workaround_flags=[])))
    assert held("web")["workaround_flags"] == [""]
    exported = fleet.call("export", kind="machines")["maas"]
    assert exported["region"]["machines"]["web"]["power_parameters"]["workaround_flags"] == []
    fleet.unchanged(exported)


def test_ipmi_enlists_without_a_mac(fleet, yard):
    fleet.converge(yard.tree(web=power("ipmi", power_address="198.51.100.1")))
    assert (yard.statuses(), len(yard["web"]["interface_set"])) == ({"web": "Ready"}, 4)


def test_a_password_in_a_virsh_address_is_never_shown_and_the_export_applies(fleet, yard, vm, held):
    old, new = (f"qemu+ssh://u:{word}@198.51.100.1/system" for word in ("swordfish1", "swordfish2"))
    vm("vm1", old)
    report = fleet.converge(yard.tree(vm1=power(power_address=new)))
    exported = fleet.call("export", kind="machines")["maas"]
    assert "swordfish" not in str([report, exported])
    fleet.unchanged(exported)
    assert held("vm1")["power_address"] == new


@pytest.mark.parametrize(
    "shared",
    [
        {"interfaces": {"eth0": {"ip": "10.20.0.9"}}},
        {"interfaces": {"eth0": {"links": [{"ip": "10.20.0.9"}]}}},
        {"interfaces": {"eth1": {"mac": "00:00:5E:00:53:99"}}},
        power(power_address="198.51.100.9"),
        power("virsh", power_address=HOST_1, power_id="vm"),
    ],
)
def test_what_two_new_machines_cannot_share_is_found_without_a_server(fleet, yard, shared):
    tree = yard.tree(a=yard.entry(1, **shared), b=yard.entry(2, **shared))
    errors = fleet.errors(fleet.call("validate", tree))
    assert ("`a`" in errors[PATH + "b"], fleet.tap.requests) == (True, [])
    assert fleet.errors(fleet.plan(tree)) == errors


def test_empty_settings_of_another_power_type_are_ignored(fleet, yard, vm, held):
    vm("vm1")
    blanks = {"power_user": None, "workaround_flags": []}
    new = yard.entry()
    new["power_parameters"] |= {"power_id": None}
    fleet.converge(yard.tree(vm1=power("virsh", power_address=HOST_2, **blanks), new=new))
    assert held("vm1") == {"power_address": HOST_2, "power_id": "vm1", "power_pass": "hunter22"}
    assert "power_id" not in held("new")


def test_all_machines_of_a_hypervisor_move_together_without_naming_the_power_type(fleet, yard, vm, held):
    vm("vm1"), vm("vm2")
    fleet.converge(yard.tree(vm1=power(power_address=HOST_2), vm2=power(power_address=HOST_2)))
    assert [held(name)["power_address"] for name in ("vm1", "vm2")] == [HOST_2, HOST_2]
