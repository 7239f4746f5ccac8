"""`converge` fails when the server changes more than the report says. Each server is made to overreach."""

import pytest

from sandbox.maas import Maas
from tests.fixtures.holdings.look import holdings
from tests.fixtures.holdings.naming import Audit
from tests.fixtures.wafv2 import rule, site
from tests.octavia import trees


def overreach(runs, act):
    """The next write also does `act`, behind the tap, as if the server did."""

    class Overreaching(list):
        def append(self, request):
            super().append(request)
            if request.is_write and acts:
                acts.pop()()

    acts, runs.tap.requests = [act], Overreaching()


def unreported(runs, tree, act):
    overreach(runs, act)
    with pytest.raises(AssertionError, match="Changed, but not reported") as failure:
        runs.converge(tree)
    return [line.strip() for line in str(failure.value).partition("\nassert")[0].splitlines()[1:]]


def records(**keys):
    return {"region": {"domains": {"maas": {"records": {"web": keys}}}}}


def change(path, kind, action="update", old=None, new=None):
    return {"path": f"maas:region:{path}", "kind": kind, "action": action, "old": old, "new": new}


def audit(maas, act, changes=(), warnings=()):
    before = holdings(maas)
    act()
    notes = [{"path": "maas:region:zones:a", "comment": comment} for comment in warnings]
    return Audit(before, holdings(maas), {"changes": changes, "warnings": notes})


def test_addresses_that_leave_a_name_with_its_ttl(region, maas):
    region.converge(records(A=["10.20.0.50", "10.20.0.51", "10.20.0.52"]))
    (name,) = maas.region.names
    before = holdings(maas)
    report = region.apply(records(ttl=120))
    assert Audit(before, holdings(maas), report).unreported == []
    for address in sorted(name.addresses, key=lambda it: it.ip)[:2]:
        maas.region.names.unlink(name, address)
    assert Audit(before, holdings(maas), report).unreported == [
        "dns_record web of domain maas: a went"
        " from ['10.20.0.50', '10.20.0.51', '10.20.0.52'] to ['10.20.0.52']"
    ]


def test_a_machine_that_moves_with_another(region, maas):
    def power(host, name):
        return {"power_type": "virsh", "power_address": f"qemu+ssh://{host}/system", "power_id": name}

    def set_power(name, host):
        (machine,) = maas.get("machines/", hostname=name)
        settings = {
            f"power_parameters_{key}": it for key, it in power(host, name).items() if key != "power_type"
        }
        maas.put(f"machines/{machine['system_id']}/", power_type="virsh", **settings)

    for name, host in ("vm1", "a"), ("vm2", "b"):
        maas.seed_machine(name)
        set_power(name, host)
    tree = {"region": {"machines": {"vm2": {"power_parameters": power("c", "vm2")}}}}
    assert unreported(region, tree, lambda: set_power("vm1", "d")) == [
        "machine vm1: power.parameters.power_address went from 'qemu+ssh://a/system' to 'qemu+ssh://d/system'"
    ]


@pytest.mark.parametrize(
    ("warning", "is_enough"), [("it moves web1 too", True), ("it moves web10 too", False), ("beware", False)]
)
def test_a_warning_counts_if_it_names_the_object(warning, is_enough):
    maas = Maas()
    path = f"machines/{maas.seed_machine('web1')}/"
    found = audit(maas, lambda: maas.put(path, description="moved"), warnings=[warning])
    assert found.unreported == ([] if is_enough else ["machine web1: description went from '' to 'moved'"])


def test_a_change_under_a_label_stands_for_one_object():
    maas = Maas()

    def add_two():
        for number in 30, 40:
            maas.post("subnets/", cidr=f"10.{number}.0.0/24")

    found = audit(maas, add_two, [change("subnets:apps", "subnet", "create", new={"cidr": "10.40.0.0/24"})])
    assert (found.unreported, found.unmade) == (["subnet 10.30.0.0/24 was created"], [])


def test_a_change_that_was_not_made():
    maas = Maas()
    made, *unmade = (
        change("zones:a", "zone", "create"),
        change("zones:b", "zone", "create"),
        change("zones:a", "zone", "delete"),
        change("zones:default", "zone", old={"description": ""}, new={"description": "x"}),
    )
    found = audit(maas, lambda: maas.post("zones/", name="a"), [made, *unmade])
    assert (found.unreported, found.unmade) == ([], unmade)


def test_a_rule_that_changes_with_another_object(waf):
    waf.converge(site(rules={"kept": rule(1)}))
    counting = [waf.rules("site")["kept"] | {"Action": {"Count": {}}}]
    tree = {"ip_sets": {"office": {"addresses": ["192.0.2.0/24"]}}}
    assert unreported(waf, tree, lambda: waf.edit("WebACL", "site", Rules=counting)) == [
        "rule kept of web_acl site: action went from {'Block': {}} to {'Count': {}}"
    ]


def test_a_member_that_changes_with_its_pool(runs, project):
    octavia = runs("octavia", "octavia", project)
    octavia.converge(trees.web(trees.members(1)))
    (pool,) = project.get("pools")

    def reweigh():
        project.put(f"pools/{pool['id']}/members/{pool['members'][0]['id']}", {"member": {"weight": 9}})
        project.settle(pool["loadbalancers"][0]["id"])

    assert unreported(octavia, trees.site(pools={"web": {"description": "new"}}), reweigh) == [
        "member m1 of pool web of loadbalancer site: weight went from 1 to 9"
    ]
