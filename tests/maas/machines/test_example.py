"""The example pillar, as it is written, through real `salt-call`."""

from sandbox.process import ROOT


def by_id(result):
    return {key.split("_|-")[1]: state for key, state in result.data.items()}


def test_one_highstate_goes_from_an_empty_region_to_a_deployed_machine(minion, maas):
    minion.configure(maas=maas.settings)
    minion.set_pillar((ROOT / "examples" / "maas.yaml").read_text())

    preview = minion.call("state.apply", "maas", test=True)
    assert (preview.code, maas.tap.writes) == (0, []), preview.stdout
    foreseen = by_id(preview)["maas:region:machines:web01"]
    assert foreseen["result"] is None
    assert foreseen["changes"]["status"] == {"old": None, "new": "Deployed"}

    applied = minion.call("state.apply", "maas")
    assert applied.code == 0, applied.stdout
    assert by_id(applied).keys() == by_id(preview).keys()
    assert by_id(applied)["maas:region:machines:web01"]["changes"]["status"] == foreseen["changes"]["status"]
    (machine,) = maas.get("machines/")
    assert (machine["status_name"], machine["distro_series"]) == ("Deployed", "noble")
    assert (machine["zone"]["name"], machine["pool"]["name"], machine["tag_names"]) == (
        "row-a",
        "web",
        ["web"],
    )
    assert maas.machine("web01").power.parameters["power_pass"] == "example"
    nics = {nic["name"]: nic for nic in machine["interface_set"]}
    assert sorted(nics["bond0"]["parents"]) == ["eth1", "eth2"]
    assert [link["ip_address"] for link in nics["bond0.30"]["links"]] == ["10.30.0.11"]
    devices = [part for disk in machine["blockdevice_set"] for part in (disk, *disk["partitions"])]
    mounts = {(device["filesystem"] or {}).get("mount_point") for device in devices}
    assert mounts - {None} == {"/", "/boot/efi", "/srv/www", "/var/log"}

    maas.tap.clear()
    again = minion.call("state.apply", "maas")
    assert (again.code, maas.tap.writes) == (0, [])
    assert not any(state["changes"] or "Differs" in state["comment"] for state in again.data.values())
