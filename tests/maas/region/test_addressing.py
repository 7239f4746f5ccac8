"""Static routes, reserved IPs, devices and DHCP snippets."""

import pytest

from saltinfra.maas.region.routes import StaticRoutes
from sandbox import tap

AT = "maas:region:"
PXE = "10.20.0.0/24"  # the simulator's own subnet
MAC, OTHER_MAC = "00:00:5e:00:53:01", "00:00:5e:00:53:02"
APPS = {"apps": {"cidr": "10.30.0.0/24"}}


def tree(prune=(), **region):
    return {"region": region} | ({"prune": list(prune)} if prune else {})


def route(prune=(), **keys):
    keys = {"source": PXE, "destination": "apps", "gateway_ip": "10.20.0.1"} | keys
    return tree(prune, subnets=APPS, static_routes={"r": keys})


def device(name="sw", mac=MAC, prune=(), **keys):
    return tree(prune, devices={name: {"mac": mac, **keys}})


def test_a_route_keeps_its_id_when_its_gateway_changes(region, maas):
    region.converge(route())
    region.converge(route(gateway_ip="10.20.0.9", metric=5))
    assert [(r["id"], r["gateway_ip"], r["metric"]) for r in maas.get("static-routes/")] == [
        (1, "10.20.0.9", 5)
    ]


def test_changed_routes_are_paired_without_comparing_each_with_every_other(region, maas, monkeypatch):
    cidrs, comparisons = [f"10.40.{n}.0/24" for n in range(8)], []

    class Counted(dict):
        def __eq__(self, other):
            comparisons.append(other)
            return super().__eq__(other)

    def routes(gateway, destinations):
        entries = {to: {"source": PXE, "destination": to, "gateway_ip": gateway} for to in destinations}
        return tree(subnets={cidr: {} for cidr in cidrs}, static_routes=entries)

    region.converge(routes("10.20.0.1", cidrs))
    ids, listing = {r["id"] for r in maas.get("static-routes/")}, StaticRoutes.listing
    monkeypatch.setattr(StaticRoutes, "listing", lambda kind: list(map(Counted, listing(kind))))
    region.converge(routes("10.20.0.9", reversed(cidrs)))
    assert {r["id"]: r["gateway_ip"] for r in maas.get("static-routes/")} == dict.fromkeys(ids, "10.20.0.9")
    assert len(comparisons) <= len(cidrs)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"destination": "aps", "prune": ["static_routes"]}, "did you mean `apps`"),
        ({"gateway_ip": "10.30.0.1"}, "outside the source"),
        ({"destination": PXE}, "different subnets"),
    ],
)
def test_a_wrong_route_fails_and_the_right_one_stays(region, keys, message):
    region.converge(route())
    assert message in region.refused(route(**keys))[f"{AT}static_routes:r"]


def test_a_reservation_moves_only_with_replace_or_prune(region, maas):
    region.converge(tree(reserved_ips={"10.20.0.45": {"mac": MAC}}))
    moved = {"ip": "10.20.0.46", "mac": MAC}
    assert "`replace: true`" in region.refused(tree(reserved_ips={"p": moved}))[f"{AT}reserved_ips:p"]
    region.converge(tree(reserved_ips={"p": moved | {"replace": True}}))
    region.converge(tree(["reserved_ips"], reserved_ips={"10.20.0.47": {"mac": MAC, "comment": "c"}}))
    assert [(r["ip"], r["comment"]) for r in maas.get("reservedips/")] == [("10.20.0.47", "c")]


def test_a_fixed_address_needs_a_subnet_and_no_dynamic_range(region, maas):
    maas.post("ipranges/", type="dynamic", start_ip="10.20.0.100", end_ip="10.20.0.150")
    wanted = {"10.20.0.120": {"mac": MAC}, "192.0.2.1": {"mac": OTHER_MAC}}
    assert list(region.refused(tree(reserved_ips=wanted)).values()) == [
        "10.20.0.120 is inside the dynamic range 10.20.0.100 to 10.20.0.150",
        "there is no subnet that holds 192.0.2.1",
    ]
    smaller = {PXE: {"ipranges": {"pool": {"type": "dynamic", "start": "10.20.0.100", "end": "10.20.0.110"}}}}
    maas.tap.inject(tap.delay(0.1), lambda request: request.method == "PUT")
    region.converge(tree(subnets=smaller, reserved_ips={"10.20.0.120": {"mac": MAC}}))


def test_reserved_ips_on_an_older_maas_name_the_version(runs, make_maas):
    old = runs("maasng", "maas", make_maas("3.5.4"))
    assert old.refused(tree(reserved_ips={"10.20.0.45": {"mac": MAC}})) == {
        f"{AT}reserved_ips:10.20.0.45": "reserved IPs need MAAS 3.6 or later, and this is MAAS 3.5"
    }
    assert old.call("export", kind="reserved_ips") == {"maas": {}}


def test_a_changed_mac_or_address_never_deletes_the_device(region, maas):
    region.converge(device(interface={"subnet": f"cidr:{PXE}", "ip_address": "10.20.0.40", "mode": "STATIC"}))
    (before,) = maas.get("devices/")
    region.converge(
        tree(subnets=APPS, devices={"sw": {"mac": OTHER_MAC, "interface": {"ip_address": "10.30.0.4"}}})
    )
    (after,) = maas.get("devices/")
    assert (after["system_id"], after["ip_addresses"]) == (before["system_id"], ["10.30.0.4"])
    assert after["interface_set"][0]["mac_address"] == OTHER_MAC
    region.converge(device(mac=OTHER_MAC, interface=None))
    assert maas.get("devices/")[0]["ip_addresses"] == []


def test_an_address_that_maas_picked_stays_when_a_new_one_is_refused(region, maas):
    region.converge(device(interface={"subnet": PXE}))
    picked = maas.get("devices/")[0]["ip_addresses"]
    maas.post("ipaddresses/", op="reserve", ip="10.20.0.40")
    report = region.apply(device(interface={"ip_address": "10.20.0.40"}))
    assert "already in use" in region.errors(report)[f"{AT}devices:sw:interface"]
    assert maas.get("devices/")[0]["ip_addresses"] == picked != []


@pytest.mark.parametrize("options", [{}, {"only": f"{AT}devices:new"}])
def test_a_mac_alone_neither_renames_nor_prunes_a_device(region, maas, options):
    region.converge(device("old"))
    system_id = maas.get("devices/")[0]["system_id"]
    errors = region.refused(device("new", prune=["devices"]), **options)
    assert f"`old`, not `new`; `id: {system_id}` renames" in errors[f"{AT}devices:new"]
    region.converge(device("new", id=system_id), **options)
    assert maas.get(f"devices/{system_id}/")["hostname"] == "new"


def test_a_device_leaves_a_domain_before_it_is_deleted(region, maas):
    region.converge(tree(domains={"a.org": {}}, devices={"SW.a.org": {"mac": MAC}}))
    assert maas.get("devices/")[0]["fqdn"] == "sw.a.org"
    region.converge(tree(domains={"a.org": {"absent": True}}, devices={"sw": {"domain": None}}))
    assert maas.get("devices/")[0]["fqdn"] == "sw.maas"


def test_a_snippet_keeps_its_text_through_every_change_of_scope(region, maas):
    region.converge(tree(dhcp_snippets={"s": {"value": "option foo;"}}))
    for keys, subnet, node in [
        ({"subnet": PXE}, PXE, None),
        ({"node": "rack1"}, None, "rack1"),
        ({"description": "d", "subnet": None}, None, "rack1"),
        ({"node": None}, None, None),
    ]:
        region.converge(tree(dhcp_snippets={"s": keys}))
        held = maas.get("dhcp-snippets/s/")
        assert held["value"] == "option foo;"
        assert ((held["subnet"] or {}).get("cidr"), (held["node"] or {}).get("hostname")) == (subnet, node)


def test_a_snippet_that_another_run_made_first_is_not_doubled(region, maas):
    theirs = tap.before(lambda: maas.post("dhcp-snippets/", name="s", value="x;"))
    maas.tap.inject(theirs, lambda request: request.is_write)
    region.apply(tree(dhcp_snippets={"s": {"value": "x;"}}))
    assert [snippet["id"] for snippet in maas.get("dhcp-snippets/")] == [1]


def test_a_snippet_waits_for_its_node_and_fails_without_one(region):
    snippets = {"s": {"value": "x;", "node": "sw"}}
    assert (
        "no machine, device or rack" in region.refused(tree(dhcp_snippets=snippets))[f"{AT}dhcp_snippets:s"]
    )
    region.converge(tree(dhcp_snippets=snippets, devices={"sw": {"mac": MAC}}))


def test_maas_picks_an_address_only_after_the_declared_ones_are_held(region, maas):
    first_free = maas.post("ipaddresses/", op="reserve", subnet=PXE)["ip"]
    maas.post("ipaddresses/", op="release", ip=first_free)
    devices = {
        "any": {"mac": MAC, "interface": {"subnet": PXE}},
        "fixed": {"mac": OTHER_MAC, "interface": {"ip_address": first_free}},
    }
    region.converge(tree(devices=devices) | {"concurrency": 1})
    assert maas.get("devices/", hostname="fixed")[0]["ip_addresses"] == [first_free]


def test_a_lost_reply_to_one_of_a_devices_two_updates_repeats_neither(region, maas, simulated_clock):
    region.converge(device())
    maas.tap.inject(tap.lose_reply, lambda request: request.is_write)
    region.converge(device(mac=OTHER_MAC, description="d"))
    assert [list(write.form) for write in maas.tap.writes] == [["mac_address"], ["description"]]


def addressed(**lasts):
    return {
        name: {"mac": f"00:00:5e:00:53:{ord(name):x}", "interface": {"ip": f"10.20.0.{last}"}}
        for name, last in lasts.items()
    }


def test_devices_pass_addresses_along_a_chain_but_cannot_swap_them(region, maas):
    region.converge(tree(devices=addressed(a=40, b=41)))
    errors = region.refused(tree(devices=addressed(a=41, b=40)))
    assert "held by the device `b`" in errors[f"{AT}devices:a:interface"]
    assert "to a spare address first" in errors[f"{AT}devices:b:interface"]
    assert (
        "held by the device `b`" in region.refused(tree(devices=addressed(a=41)))[f"{AT}devices:a:interface"]
    )
    region.converge(tree(devices=addressed(a=41, b=42)))
    assert sorted(d["ip_addresses"] for d in maas.get("devices/")) == [["10.20.0.41"], ["10.20.0.42"]]


def test_a_default_gateway_needs_a_subnet_that_has_one(region, maas):
    region.converge(tree(subnets=APPS, devices={"sw": {"mac": MAC}}))
    devices = {"sw": {"interface": {"ip": "10.30.0.4", "default_gateway": True}}}
    assert (
        "10.30.0.0/24 has no `gateway_ip`"
        in region.refused(tree(devices=devices))[f"{AT}devices:sw:interface"]
    )
    region.converge(tree(devices=devices, subnets={"10.30.0.0/24": {"gateway_ip": "10.30.0.1"}}))
    assert maas.get("devices/")[0]["ip_addresses"] == ["10.30.0.4"]


def test_the_preview_names_what_goes_with_a_device_or_its_address(region, maas):
    region.converge(tree(devices=addressed(a=40), dhcp_snippets={"s": {"value": "x;", "node": "a"}}))
    maas.post("dnsresources/", fqdn="alias.maas", ip_addresses="10.20.0.40")
    maas.post("dnsresourcerecords/", fqdn="alias.maas", rrtype="TXT", rrdata="a")
    name = "MAAS deletes the DNS name alias.maas with its last address, and its TXT records"
    assert [note["comment"] for note in region.plan(tree(devices=addressed(a=41)))["warnings"]] == [name]
    gone = region.plan(tree(devices={"a": {"absent": True}}))
    assert [note["comment"] for note in gone["warnings"]] == [
        name,
        "MAAS deletes its DHCP snippets with it: s",
    ]


def test_a_name_that_follows_its_device_keeps_its_other_records(region, maas):
    region.converge(tree(devices=addressed(a=40)))
    maas.post("dnsresources/", fqdn="alias.maas", ip_addresses="10.20.0.40")
    maas.post("dnsresourcerecords/", fqdn="alias.maas", rrtype="TXT", rrdata="kept")
    maas.tap.inject(tap.delay(0.1), lambda request: request.method == "PUT")
    region.converge(
        tree(devices=addressed(a=41), domains={"maas": {"records": {"alias": {"A": "10.20.0.9"}}}})
    )
    assert [record["rrdata"] for record in maas.get("dnsresourcerecords/")] == ["kept"]


def test_a_snippet_for_a_commissioned_machine_fails_with_the_cause(region, maas):
    maas.seed_machine("n1")
    site = tree(dhcp_snippets={"s": {"value": "a;", "node": "n1"}})
    assert "has been commissioned" in region.plan(site)["warnings"][0]["comment"]
    error = region.errors(region.apply(site))[f"{AT}dhcp_snippets:s"]
    assert ("has been commissioned" in error, "`reserved_ips`" in error) == (True, True)


def test_a_snippet_that_maas_cannot_show_stops_no_other_and_no_export(region, maas, caplog):
    new = {
        "architecture": "amd64/generic",
        "mac_addresses": MAC,
        "power_type": "manual",
        "commission": "false",
    }
    system_id = maas.post("machines/", hostname="n1", **new)["system_id"]
    snippets = {"bad": {"value": "a;", "node": "n1"}, "good": {"value": "b;"}}
    region.converge(tree(dhcp_snippets=snippets))
    maas.post(f"machines/{system_id}/", op="commission")

    report = region.apply(tree(dhcp_snippets=snippets | {"good": {"value": "c;"}}))
    assert "`absent: true` deletes it" in region.errors(report).pop(f"{AT}dhcp_snippets:bad")
    assert maas.get("dhcp-snippets/good/")["value"] == "c;"
    assert "cannot be listed" in "".join(region.refused(tree(["dhcp_snippets"], dhcp_snippets={})).values())
    assert list(region.call("export", kind="dhcp_snippets,subnets")["maas"]["region"]) == ["subnets"]
    assert "`dhcp_snippets` is left out" in caplog.text
    assert region.call("delete_dhcp_snippet", "bad")["errors"] == []
    assert [snippet["name"] for snippet in maas.get("dhcp-snippets/")] == ["good"]


def test_an_empty_scope_is_refused_only_where_it_would_make_a_snippet_global(region, maas):
    maas.post("dhcp-snippets/", name="everywhere", value="x;")
    working = {"everywhere": {"value": "y;", "node": ""}, "pxe": {"value": "x;", "subnet": PXE, "node": ""}}
    region.converge(tree(dhcp_snippets=working))
    errors = region.refused(tree(dhcp_snippets={"pxe": {"subnet": ""}, "new": {"value": "x;", "node": ""}}))
    assert "`subnet` is empty" in errors[f"{AT}dhcp_snippets:pxe"]
    assert "`node` is empty" in errors[f"{AT}dhcp_snippets:new"]
