"""Every old function and state is there, with its arguments and the shape of its result."""

import inspect
import json

import pytest
from salt.exceptions import CommandExecutionError

from tests.maas.storage.helpers import SIX_DISKS

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
STABLE, MIRROR = "http://images.maas.io/ephemeral-v3/stable/", "http://mirror.example.org/images/"
KEYRING = "/usr/share/keyrings/ubuntu-cloudimage-keyring.gpg"

# The old defaults, by argument or by function and argument. The others were None or empty.
DEFAULTS = {
    "sort_by": "name",
    "list_racks.sort_by": "hostname",
    "list_vlans.sort_by": "vid",
    "action": "import",
    "expected": 200,
    "create_boot_source_selections.wait": True,
    "boot_sources_selections_present.wait": True,
    "vlan_present_in_fabric.description": "",
    **dict.fromkeys(["wait", "update", "delete_undefined_sources"], False),
    **dict.fromkeys(["ip", "vlan_id", "subnet_id", "keyring_file", "keyring_filename", "keyring_data"], ""),
    **{f"create_subnet.{name}": "" for name in ("cidr", "name", "fabric", "gateway_ip", "vlan")},
}
# Now None leaves an existing object alone, and only a new one gets the old default.
DEFAULTS |= dict.fromkeys(["mtu", "dhcp_on", "arches", "subarches", "labels"])


@pytest.fixture
def recorded(shared_data):
    return lambda name: json.loads((shared_data / f"maasng-{name}.json").read_text())


def arguments_of(function):
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return {stars.get(p.kind, "") + p.name: p for p in inspect.signature(function).parameters.values()}


@pytest.mark.parametrize(
    ("loader", "module", "count"),
    [("modules", "maasng", 73), ("modules", "maas", 16), ("states", "maasng", 13)],
)
def test_the_old_arguments_come_first_in_order_with_their_defaults(salt, recorded, loader, module, count):
    signatures = recorded("signatures")[loader][module]
    assert len(signatures) == count
    for name, old in signatures.items():
        ours = arguments_of(salt._loaders[loader][f"{module}.{name}"])
        assert ours.pop("**kwargs"), name
        if "*args" in ours:  # shown ahead of it for Salt 3006.9, and never filled from positional names
            del ours["profile"], ours["test"]
        old = {argument: is_optional for argument, is_optional in old if argument != "**kwargs"}
        assert list(ours)[: len(old)] == list(old), name
        for argument, parameter in ours.items():
            if argument not in old:
                assert parameter.default is not parameter.empty, (name, argument)
            elif old[argument] and argument != "*args":
                default = DEFAULTS.get(f"{name}.{argument}", DEFAULTS.get(argument))
                assert parameter.default == default, (name, argument)


def misfits(value, shape, where=""):
    """Where `value` departs from a recorded shape. Any field can be null, or have been so."""
    if isinstance(shape, str):
        is_nullable = where and (value is None or shape == "null")
        kind = {dict: "object", type(None): "null"}.get(type(value), type(value).__name__)
        return [] if is_nullable or kind in shape.split("|") else [f"{where}: {value!r} is no {shape}"]
    if type(value) is not type(shape):
        return [] if where and value is None else [f"{where}: {value!r} is no {type(shape).__name__}"]
    if isinstance(shape, list):
        pairs = [("[]", item, part) for item in value for part in shape]
    elif shape and (placeholder := next(iter(shape))).startswith("<"):
        if any(isinstance(key, int) != placeholder.endswith(":int>") for key in value):
            return [f"{where}: the keys {list(value)} are no {placeholder}"]
        pairs = [(key, item, shape[placeholder]) for key, item in value.items()]
    elif value.keys() != shape.keys():
        return [f"{where}: only one side has {sorted(value.keys() ^ shape.keys())}"]
    else:
        pairs = [(key, value[key], shape[key]) for key in shape]
    if shape and not pairs and not where:
        return ["it is empty, which shows nothing"]
    return [misfit for key, item, part in pairs for misfit in misfits(item, part, f"{where}/{key}")]


class Tour:
    """Calls functions, and compares each result with the usual shape or that of the named case."""

    def __init__(self, region, usual, other):
        self.region, self.shapes, self.seen, self.misfits = region, {}, set(), []
        self.shapes |= {(function, None): shape for function, shape in usual.items()}
        self.shapes |= {(f, case): shape for f, cases in other.items() for case, shape in cases.items()}

    def __call__(self, function, *arguments, case=None, now=None, **options):
        """`now` is today's shape, where it differs on purpose."""
        shape = self.shapes[function, case] if now is None else now
        self.seen.add((function, case))
        if str(shape).startswith("raises"):
            with pytest.raises(CommandExecutionError, match=r"^(?!.*unexpected)"):
                self.region.call(function, *arguments, **options)
            return None
        result = self.region.call(function, *arguments, **options)
        self.misfits += [f"{function} ({case}) {misfit}" for misfit in misfits(result, shape)]
        return result


def visit_networks(call):
    refused = call.shapes["create_subnet", "refused"]
    call("create_fabric", "dc")
    call("create_fabric", "dc", case="refused")
    call("create_fabric", "dc", "Main", None, True, case="update")
    call("create_vlan_in_fabric", "apps", "dc", 30, "Apps", None, case="no rack named", now={"new": "str"})
    call("create_vlan_in_fabric", "apps", "dc", 30, "Apps", None, case="create")
    call("create_vlan_in_fabric", "web", "dc", 30, "Apps", None, update=True)
    call("create_subnet", "10.30.0.0/24", "apps", "dc", "10.30.0.1", 30)
    call("create_subnet", "10.30.0.0/24", "apps", "dc", "10.30.0.2", 30, True, case="update")
    call("create_subnet", "10.30.0.0/25", case="refused")
    call("create_iprange", "reserved", "10.30.0.10", "10.30.0.20", "apps", "Kept")
    call("create_iprange", "dynamic", "10.30.0.15", "10.30.0.30", case="refused")
    call(
        "create_iprange", "dynamic", "10.30.0.40", "10.30.0.50", "no", case="unknown subnet name", now=refused
    )
    for function, known, unknown in [
        ("check_fabric", ["dc"], ["no"]),
        ("check_fabric_guess_with_cidr", ["dc", []], ["no", []]),
        ("check_subnet", ["10.30.0.0/24", "", "", ""], ["10.99.0.0/24", "", "", ""]),
        ("get_fabricid", ["dc"], ["no"]),
        ("get_subnet", ["apps"], ["no"]),
        ("get_subnetid", ["apps"], ["no"]),
        ("get_startip", ["10.30.0.10"], ["10.30.0.11"]),
        ("get_iprangeid", ["10.30.0.10"], ["10.30.0.11"]),
    ]:
        call(function, *known)
        call(function, *unknown, case="missing")
    call("check_vlan_in_fabric", "dc", 30)
    call("check_vlan_in_fabric", "dc", "30", case="vid as a string")
    call("list_vlans", "dc")
    call("list_vlans", "no", case="missing fabric")
    for function in ("list_fabric", "list_subnets", "list_ipranges"):
        call(function)


def visit_addresses(call, salt):
    call("is_valid_ipv4", "10.0.0.1")
    call("is_valid_ipv4", "10.1", case="10.1")
    call("is_valid_ipv6", "fe80::1%eth0")
    call("reserve_ipaddress", "printer", "apps")
    call("reserve_ipaddress", "vip", "apps", "10.30.0.99", case="given address")
    call("reserve_ipaddress", "rival", "apps", "10.30.0.99", case="in use")
    cases = {None: "auto", "value None": None, "address reserved under another name": "10.30.0.99"}
    for case, value in cases.items():
        networks = {"apps": {"cidr": "10.30.0.0/24"}}
        salt.pillar = {"cluster_networks": networks, "address_pool": {"apps": {"pool": {"cache": value}}}}
        call("sync_address_pool", case=case)
    call("list_dnsresources")
    call("list_ipaddresses")
    call("release_ipaddress", "10.30.0.99")
    call("release_ipaddress", "10.30.0.99", case="again", now="str")


def visit_storage(call):
    call("update_disk_layout", "web", "custom", case="custom")
    call("set_boot_disk", "web", "sda")
    call("create_partition", "web", "sdb", "10G", "ext4", "/srv")
    call("create_partition", "web", "sdb", "10G", case="no filesystem")
    call("create_partition", "web", "sdb", "90T", case="too large")
    call("create_raid", "web", "md0", 1, ["sdc", "sdd"])
    call("create_raid", "web", "md1", 1, ["sde", "sdz"], case="missing disk")
    call("create_raid", "web", "md1", 1, case="no members")
    call("create_volume_group", "web", "vg0", ["md0"])
    call("create_volume_group", "web", "vg1", ["sdb"], case="disk has a partition table")
    for volume in ("root", "log"):
        call("create_volume", "web", volume, "vg0", "10G")
    call("create_volume_filesystem", "web", "vg0-root", "ext4", "/")
    for function, name in {"get_blockdevice": "sdb", "get_raid": "md0", "get_volume_group": "vg0"}.items():
        call(function, "web", name)
        call(function, "web", "no", case="missing")
    for function in ("list_blockdevices", "list_raids", "list_volume_groups"):
        call(function, "web")
    call("list_blockdevices", "no", case="missing machine")
    call("get_volumes", "web", "vg0")
    partitions = call("list_partitions", "web", "sdb")
    call("get_partition", "web", "sdb", "sdb-part1", now=call.shapes["list_partitions", None]["<disk-partN>"])
    call("delete_volume", "web", "vg0-root", "vg0")
    call("delete_volume", "web", "log", "vg0", case="unprefixed name", now="bool")
    call("delete_volume_group", "web", "vg0")
    call("delete_raid", "web", "md0")
    call("delete_partition_by_id", "web", "sdb", partitions["sdb-part2"]["id"])
    call("delete_partition", "web", "sdb", "sdb-part1")
    call("update_disk_layout", "web", "lvm")
    call("drop_storage_schema", "web", test=True, case="test=True", now="null")
    call("drop_storage_schema", "web")


def visit_machines(call, maas):
    call("get_machine", "web")
    call("get_machine", "no", case="missing")
    call("list_machines")
    call("list_machines", "Broken", case="status_filter matches nothing")
    call("machine_power_state", "web")
    call("action_machine", "web", "mark_broken")
    maas.post("users/", username="ann", email="ann@example.org", password="x", is_superuser=0)
    maas.seed_machine("hers", "Deployed", owner="ann")
    call("action_machine", "hers", "mark_broken", case="mark_broken, not the owner")
    call("create_machine", "db", pxe_interface_mac="00:00:5e:00:53:02", now="object")  # these two were stubs
    call("update_machine", "db", description="Back", now="object")
    call("delete_machine", "db")
    call("delete_machine", "db", case="missing", now={"new": "str"})


def visit_images_and_keys(call, maas):
    call("create_boot_source", MIRROR, case="defaults")
    call("create_boot_source", MIRROR, KEYRING)
    call("create_boot_source", MIRROR, KEYRING, case="already there")
    call("create_boot_source", f"{MIRROR}more/", "", "a2V5", case="keyring_data", now={"new": "str"})
    call("get_boot_source")
    call("get_boot_source", MIRROR, case="with url")
    call("get_boot_source", f"{MIRROR}no/", case="missing")
    call("delete_boot_source", MIRROR)
    call("boot_sources_delete_all_others", [], case="empty list")
    call("boot_sources_delete_all_others", [STABLE])
    call("boot_sources_delete_all_others", [STABLE], case="nothing to delete")
    call("create_boot_source_selections", STABLE, "ubuntu", "focal")
    call("create_boot_source_selections", STABLE, "ubuntu", "focal", case="any selection exists")
    selections = call("get_boot_source_selections", STABLE)
    call("is_boot_source_selections_in", {"release": "focal"}, selections)
    call("is_boot_source_selections_in", {"release": "focal"}, [], case="empty list")
    call("boot_resources_import", wait=True)
    (rack,) = call("list_racks")
    call("get_rack", "no", case="missing")
    call("sync_bs_to_rack", rack, case="one rack", now=call.shapes["sync_bs_to_rack", None])
    for function in ("get_rack", "rack_list_boot_imgs", "is_rack_synced", "wait_for_sync_bs_to_rack"):
        call(function, rack)
    for function in ("boot_resources_is_importing", "sync_bs_to_rack"):
        call(function)
    call("sync_and_wait_bs_to_all_racks")
    call("wait_for_http_code", f"{maas.url}/api/2.0/version/")
    call("get_sshkey", KEY, case="missing")
    call("add_sshkey", KEY)
    call("add_sshkey", KEY, case="again", now={"new": "str"})
    call("get_sshkey", KEY)
    call("list_sshkeys")


def test_every_recorded_result_has_its_shape(fleet, slow_maas, salt, recorded):
    call = Tour(fleet, recorded("returns"), recorded("returns-other-cases"))
    slow_maas.seed_machine("web", disks=SIX_DISKS)
    visit_networks(call)
    visit_addresses(call, salt)
    visit_storage(call)
    visit_machines(call, slow_maas)
    visit_images_and_keys(call, slow_maas)
    assert call.misfits == []
    assert call.seen == call.shapes.keys()
