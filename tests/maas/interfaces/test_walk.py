"""From any valid layout of interfaces to any other, and through an export to another region."""

from random import Random

import pytest

SEEDS = (0, 12, 17)  # in the last two, a bond gains a member with another MTU
MACS = [f"00:00:5e:00:53:0{number}" for number in range(1, 5)]
FABRICS = {"fabric-0": 1, "dc": 2}
NETWORKS = {
    "fabrics": {name: {"vlans": {30: {}, 40: {}}} for name in FABRICS},
    "subnets": {
        f"10.{number}.{vid}.0/24": {"fabric": name, "vlan": vid, "gateway_ip": f"10.{number}.{vid}.1"}
        for name, number in FABRICS.items()
        for vid in (0, 30, 40)
    },
}


def drawn(random):
    """Every interface says its VLAN and its links, so that the server can be checked against it."""
    layout, hosts = {}, random.sample(range(100, 130), 30)
    names = {type: [f"{type}{n}" for n in reversed(range(12))] for type in ("bond", "vlan", "bridge")}

    def add(type, parents, fabric, vid, **keys):
        name = names[type].pop()
        layout[name] = {"type": type, "parents": parents, "fabric": fabric, "vlan": vid, "links": [], **keys}
        return name

    def finish(name):
        fabric, vid = layout[name]["fabric"], layout[name]["vlan"]
        if random.random() < 0.3:
            name = add("bridge", [name], fabric, vid, bridge_stp=random.random() < 0.5)
        prefix = f"10.{FABRICS[fabric]}.{vid}"
        choices = [{"mode": "dhcp"}, {"mode": "auto"}, {"mode": "static", "ip": f"{prefix}.{hosts.pop()}"}]
        chosen = random.sample(choices, random.randrange(3))
        layout[name]["links"] = [link | {"subnet": f"{prefix}.0/24"} for link in chosen]
        layout[name]["tags"] = random.sample("abc", random.randrange(4))

    free = list(zip(random.sample([f"eth{n}" for n in range(5)], 4), MACS, strict=True))
    random.shuffle(free)
    while free:
        fabric, members = random.choice([*FABRICS]), [free.pop() for _ in free[: random.randint(1, 2)]]
        for name, mac in members:
            layout[name] = {"mac": mac, "name": name, "fabric": fabric, "vlan": 0, "links": []}
        base = members[0][0]
        if len(members) > 1:
            base = add(
                "bond", sorted(name for name, _ in members), fabric, 0, mtu=random.choice([1500, 9000])
            )
        for vid in random.sample([30, 40], random.randrange(3)):
            finish(add("vlan", [base], fabric, vid))
        finish(base)
    return dict(random.sample([*layout.items()], len(layout)))


def check(maas, layout):
    held = {nic["name"]: nic for nic in maas.get("machines/")[0]["interface_set"]}
    assert held.keys() == layout.keys()
    for name, entry in layout.items():
        nic = held[name]
        links = [
            {"mode": link["mode"], "subnet": link["subnet"]["cidr"]}
            | ({"ip": link["ip_address"]} if "ip_address" in link else {})
            for link in nic["links"]
            if link["mode"] != "link_up"
        ]
        seen = nic | (nic["params"] or {}) | {"mac": nic["mac_address"]}
        seen |= {"fabric": nic["vlan"]["fabric"], "vlan": nic["vlan"]["vid"]}
        assert sorted(links, key=lambda link: link["mode"]) == sorted(
            entry["links"], key=lambda link: link["mode"]
        )
        assert sorted(nic["tags"]) == sorted(entry.get("tags", nic["tags"]))
        assert all(seen[key] == entry[key] for key in entry.keys() - {"links", "tags"}), name


def tree(interfaces):
    return {"region": NETWORKS | {"machines": {"web01": {"interfaces": interfaces, "prune": True}}}}


@pytest.mark.parametrize("seed", SEEDS)
def test_any_layout_leads_to_any_other_and_survives_an_export(runs, make_maas, seed):
    random, (first, second) = Random(seed), (make_maas(), make_maas())
    for maas in first, second:
        maas.seed_machine("web01", macs=MACS, disks=[("sda", 10**11)])
    region = runs("maasng", "maas", first)
    for _ in range(3):
        layout = drawn(random)
        region.converge(tree(layout))
        check(first, layout)

    def exported(region):
        return region.call("export", kind="machines")["maas"]["region"]["machines"]["web01"]["interfaces"]

    interfaces = exported(region)
    region.unchanged(tree(interfaces))
    region = runs("maasng", "maas", second)
    region.converge(tree(interfaces))
    check(second, layout)
    assert exported(region) == interfaces
