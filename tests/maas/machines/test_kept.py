"""A run keeps only a part of each machine, and the functions that return machines still return all."""

import json
import tracemalloc

import pytest

from saltinfra.core.errors import Failure, InfraError
from saltinfra.maas.client import MaasClient
from saltinfra.maas.kept import NotKept, kept_machine
from saltinfra.maas.settings import MaasSettings
from sandbox import tap
from sandbox.server import Reply


def client_of(maas):
    return MaasClient(MaasSettings(**maas.settings), {}, set())


def lists_machines(request):
    return request.path.endswith("/machines/") and not request.action


@pytest.fixture
def reply(slow_maas, yard):
    slow_maas.seed_machine("web", "Deployed")
    return yard["web"]


@pytest.mark.parametrize(
    "ask",
    [
        lambda machine: machine["swap_size"],
        lambda machine: machine.get("swap_size"),
        lambda machine: "swap_size" in machine,
        lambda machine: (machine | {"locked": False}).get("swap_size"),
        lambda machine: machine["boot_interface"].get("links"),
        lambda machine: machine["interface_set"][0]["links"][0]["subnet"].get("managed"),
    ],
)
def test_asking_for_a_dropped_field_fails(reply, ask):
    ask(reply)
    with pytest.raises(NotKept, match="is not kept"):
        ask(kept_machine(reply))


def test_a_field_that_an_older_maas_lacks_is_only_missing(reply):
    del reply["error_description"]
    assert kept_machine(reply).get("error_description", "none") == "none"


def test_released_functions_return_every_field(fleet, reply):
    assert fleet.call("list_machines") == {"web": reply}
    assert fleet.call("get_machine", "web") == reply
    assert fleet.call("list_interfaces", "web") == reply["interface_set"]


def test_a_change_of_storage_that_shows_only_in_a_dropped_field_stops_the_write(fleet, yard, slow_maas):
    system_id = slow_maas.seed_machine("web")
    disk = next(disk for disk in yard["web"]["blockdevice_set"] if disk["name"] == "sdc")
    path = f"nodes/{system_id}/blockdevices/{disk['id']}/"
    slow_maas.post(path, op="format", fstype="ext4")

    def format_again():
        slow_maas.post(path, op="unformat")
        slow_maas.post(path, op="format", fstype="ext4")

    planned_on = kept_machine(yard["web"])["blockdevice_set"]
    fleet.tap.inject(tap.before(format_again), lists_machines, skip=1)
    report = fleet.apply(yard.tree(web={"disk_layout": yard.layout()}))
    assert kept_machine(yard["web"])["blockdevice_set"] == planned_on
    assert ("its storage was changed" in report["errors"][0]["comment"], yard.ops()) == (True, [])


def test_a_long_listing_takes_less_memory_than_its_text(slow_maas, reply):
    body = json.dumps([reply] * 500, indent=4).encode()
    slow_maas.tap.inject(tap.answer(Reply(200, body)))
    client = client_of(slow_maas)
    tracemalloc.start()
    try:
        machines = client.machines()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert machines == [kept_machine(reply)] * 500
    assert peak < len(body) * 0.75


def test_a_listing_that_is_cut_short_is_read_again(slow_maas, reply):
    slow_maas.tap.inject(tap.cut_short)
    assert client_of(slow_maas).machines() == [kept_machine(reply)]
    assert len(slow_maas.tap.requests) == 2


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        (b"", "nothing"),
        (b"<html><title>Sign in</title></html>", r"an HTML page \(Sign in\)"),
        (b'{"password": "hunter22"}', "other JSON"),
        (b'[{"password": "hunter22"', "broken JSON"),
    ],
)
def test_another_reply_is_not_taken_for_a_listing(slow_maas, body, shown):
    slow_maas.tap.inject(tap.answer(Reply(200, body)), times=float("inf"))
    with pytest.raises(InfraError, match=f"answered 200 with {shown}, which is not the API's") as raised:
        client_of(slow_maas).machines()
    assert raised.value.failure is Failure.LOST


def test_every_machine_that_a_real_maas_sent_can_be_kept(shared_data):
    files = shared_data.glob("maas-recordings*/*.jsonl")
    bodies = [json.loads(line).get("body") for file in files for line in file.read_text().splitlines()]
    objects = [obj for body in bodies for obj in (body if isinstance(body, list) else [body])]
    machines = [obj for obj in objects if isinstance(obj, dict) and obj.get("node_type") == 0]
    assert len(machines) > 100
    for machine in machines:
        kept = kept_machine(machine)
        assert kept.fields.keys() - kept.keys() == {"name"}
