"""What `prune` and `absent` must not take with them."""

import pytest

AT = "maas:region:"
APPS = "10.30.0.0/24"
MAC = "00:00:5e:00:53:f0"


def tree(prune=(), **region):
    return {"region": region, "prune": list(prune)}


@pytest.fixture
def site(region):
    fabrics = {"dc": {"vlans": {30: {"space": "inside"}}}, "fabric-0": {}}
    subnets = {"apps": {"cidr": APPS, "fabric": "dc", "vlan": 30}}
    devices = {"switch": {"mac": MAC, "zone": "a", "interface": {"subnet": "apps"}}}
    region.apply(
        tree(spaces={"inside": {}}, zones={"a": {}}, fabrics=fabrics, subnets=subnets, devices=devices)
    )


@pytest.mark.parametrize(
    ("spared", "declared"),
    [
        ("spaces:inside", tree(["spaces"], spaces={}, fabrics={"dc": {"vlans": {30: {"space": "inside"}}}})),
        ("zones:a", tree(["zones"], zones={}, devices={"switch": {"zone": "a"}})),
        (
            "subnets:apps",
            tree(
                ["subnets"], subnets={"10.20.0.0/24": {}}, devices={"switch": {"interface": {"subnet": APPS}}}
            ),
        ),
        ("fabrics:dc:vlans:30", tree(fabrics={"dc": {"prune": True, "vlans": {}}})),
        (
            "fabrics:dc:vlans:30",
            tree(fabrics={"dc": {"vlans": {30: {"absent": True}}}}, subnets={"apps": {"vlan": 30}}),
        ),
    ],
)
def test_what_is_still_in_use_stays(region, site, spared, declared):
    assert AT + spared in region.refused(declared)


@pytest.mark.parametrize("status", ["Ready", "Deployed"])
def test_a_zone_tag_or_subnet_that_the_pillar_gives_a_machine_stays(region, maas, site, status):
    maas.post("tags/", name="web")
    maas.seed_machine("web01", status, zone="a", tags=["web"], macs=["00:00:5e:00:53:01"])
    links = {"eth0": {"mac": "00:00:5e:00:53:01", "links": [{"subnet": "apps", "mode": "auto"}]}}
    machines = {"web01": {"zone": "a", "tags": ["web"], "interfaces": links}}
    kinds = {"zones": {}, "tags": {}, "subnets": {"10.20.0.0/24": {}}}
    errors = region.refused(tree(kinds, machines=machines, **kinds))
    assert errors.keys() >= {f"{AT}zones:a", f"{AT}tags:web", f"{AT}subnets:apps"}


def test_an_absent_entry_keeps_nothing_from_being_pruned(region, site):
    region.apply(tree(devices={"switch": {"absent": True}}))
    routes = {"old": {"source": "10.20.0.0/24", "destination": "apps", "absent": True}}
    report = region.converge(tree(["subnets"], subnets={"10.20.0.0/24": {}}, static_routes=routes))
    assert [change["path"] for change in report["changes"]] == [f"{AT}subnets:apps"]


def test_deleting_a_vlan_says_where_its_subnets_go(region, site):
    subnets, nics = region.converge(tree(fabrics={"dc": {"vlans": {30: {"absent": True}}}}))["warnings"]
    assert f"{APPS} to the untagged VLAN" in subnets["comment"]
    assert "eth0 of switch" in nics["comment"]


def test_a_pool_or_domain_goes_only_once_its_members_have_left(region, maas):
    groups = {"pools": {"old": {}}, "domains": {"old.org": {"records": {"www": {"TXT": "kept"}}}}}
    maas.seed_machine("web01")
    members = {"machines": {"web01.old.org": {"pool": "old"}}, "devices": {"switch.old.org": {"mac": MAC}}}
    region.converge(tree(**groups, **members))
    gone = {"pools": {"old": {"absent": True}}, "domains": {"old.org": {"absent": True, "prune": True}}}
    assert ["machines web01" in error for error in region.refused(tree(**gone)).values()] == [True, True]
    region.converge(tree(pools=gone["pools"], machines={"web01.maas": {"pool": "default"}}))
    assert "devices switch" in region.refused(tree(**gone))[f"{AT}domains:old.org"]
    region.converge(tree(**gone, devices={"switch": {"domain": "maas"}}))
    assert [len(maas.get(path)) for path in ("resourcepools/", "domains/", "dnsresources/")] == [1, 1, 0]


@pytest.mark.parametrize("entry", [None, {"prune": True}])
def test_a_dns_name_left_by_an_empty_loop_keeps_its_records(region, maas, entry):
    maas.post("dnsresources/", fqdn="www.maas", ip_addresses="10.20.0.5")
    region.unchanged(tree(domains={"maas": {"prune": True, "records": {"www": entry}}}))
