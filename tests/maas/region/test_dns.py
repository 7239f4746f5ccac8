import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sandbox import tap

AT = "maas:region:domains:"


def zone(records, **keys):
    return {"region": {"domains": {"maas": {"records": records, **keys}}}}


def held(maas):
    return {
        name["fqdn"]: sorted(
            [a["ip"] for a in name["ip_addresses"]] + [r["rrdata"] for r in name["resource_records"]]
        )
        for name in maas.get("dnsresources/")
    }


def reserved(maas):
    return sorted(address["ip"] for address in maas.get("ipaddresses/"))


def domains(maas):
    return {domain["name"]: domain["is_default"] for domain in maas.get("domains/")}


def test_every_type_and_shape_of_name(region, maas):
    region.converge(
        zone(
            {
                "@": {"mx": ["10  Mail.example.org.", "20 mx2"], "TXT": "v=spf1, -all", "ttl": "60"},
                "*": {"A": "192.0.2.1, 192.0.2.1", "AAAA": "2001:DB8:0::1"},
                "_ldap._tcp": {"SRV": "0 5 389 www"},
                "WWW": {"CNAME": "site.example.org."},
            }
        )
    )
    assert held(maas) == {
        "maas": ["10 mail.example.org.", "20 mx2", "v=spf1, -all"],
        "*.maas": ["192.0.2.1", "2001:db8::1"],
        "_ldap._tcp.maas": ["0 5 389 www"],
        "www.maas": ["site.example.org."],
    }
    assert {record["ttl"] for record in maas.get("dnsresourcerecords/", name="@")} == {60}


@pytest.mark.parametrize("ttl", [120, None])
def test_a_new_ttl_alone_keeps_every_address(region, maas, ttl):
    addresses = ["10.20.0.5", "10.20.0.6", "2001:db8::1"]
    maas.post("dnsresources/", fqdn="web.maas", ip_addresses=" ".join(addresses), address_ttl=60)
    report = region.converge(zone({"web": {"ttl": ttl}}))
    assert [change["new"] for change in report["changes"]] == [{"ttl": ttl}]
    assert held(maas) == {"web.maas": addresses}
    region.call("update_dns_record", "web.maas", ttl=300)
    assert (held(maas), maas.get("dnsresources/1/")["address_ttl"]) == ({"web.maas": addresses}, 300)


def test_a_new_ttl_keeps_an_address_that_was_added_since_the_plan(region, maas, simulated_clock):
    maas.post("dnsresources/", fqdn="web.maas", ip_addresses="10.20.0.5")
    rival = tap.before(lambda: maas.put("dnsresources/1/", ip_addresses="10.20.0.5 10.20.0.6"))
    maas.tap.inject(rival, when=lambda request: request.path.endswith("/dnsresources/1/"))
    assert region.apply(zone({"web": {"ttl": 60}}))["errors"] == []
    assert (held(maas), maas.get("dnsresources/1/")["address_ttl"]) == (
        {"web.maas": ["10.20.0.5", "10.20.0.6"]},
        60,
    )


def test_a_dropped_address_is_released_after_the_new_one_is_held(region, maas):
    region.converge(zone({"www": {"A": "10.20.0.50"}}))
    result = region.state("dns_record_present", "www", A="10.20.0.51")
    assert result["changes"] == {"A": {"old": ["10.20.0.50"], "new": ["10.20.0.51"]}}
    assert [(write.method, write.action) for write in maas.tap.writes] == [("PUT", ""), ("POST", "release")]
    assert (held(maas), reserved(maas)) == ({"www.maas": ["10.20.0.51"]}, ["10.20.0.51"])


@pytest.mark.parametrize("fault", [None, tap.hang_up, tap.lose_reply])
def test_a_name_keeps_its_other_records_when_its_last_address_goes(region, maas, simulated_clock, fault):
    region.converge(zone({"www": {"A": "10.20.0.50", "MX": "10 mail"}}))
    if fault:
        maas.tap.inject(fault, lambda request: request.action == "release")
    region.converge(zone({"www": {"A": []}}))
    assert (held(maas), reserved(maas)) == ({"www.maas": ["10 mail"]}, [])


def test_a_domain_that_prune_cannot_delete_is_named_and_holds_up_no_other(region, maas):
    region.converge({"region": {"domains": {"a.org": {"records": {"www": {"TXT": "a"}}}, "b.org": {}}}})
    report = region.apply({"prune": ["domains"], "region": {"domains": {}}})
    assert "the domain a.org still holds www" in region.errors(report)[f"{AT}a.org"]
    assert list(domains(maas)) == ["maas", "a.org"]


def test_a_new_domain_warns_of_the_name_that_it_takes_from_its_parent(region, maas):
    region.converge(zone({"lab": {"TXT": "a"}}))
    report = region.converge({"region": {"domains": {"lab.maas": {}}}})
    assert "moves the name `lab` out of maas" in report["warnings"][0]["comment"]
    assert [name["fqdn"] for name in maas.get("dnsresources/", domain="lab.maas")] == ["lab.maas"]


def test_an_address_that_another_name_or_a_device_has_is_not_released(region, maas):
    devices = {"sw": {"mac": "00:00:5e:00:53:01", "interface": {"ip_address": "10.20.0.60"}}}
    region.converge({"region": {"devices": devices}})
    maas.post("dnsresources/", fqdn="theirs.maas", ip_addresses="10.20.0.50")
    region.converge(zone({"www": {"A": ["10.20.0.50", "10.20.0.60"]}}))
    region.converge(zone({"www": {"A": "10.20.0.51"}}))
    assert held(maas) == {"theirs.maas": ["10.20.0.50"], "www.maas": ["10.20.0.51"]}
    assert maas.get("devices/")[0]["ip_addresses"] == ["10.20.0.60"]


def test_another_users_address_stays_reserved_with_a_warning(region, maas):
    maas.post("users/", username="bob", email="bob@example.org", password="example", is_superuser=1)
    maas.post("dnsresources/", fqdn="www.maas", ip_addresses="10.20.0.50")
    region.salt.config["maas"] = maas.settings | {"token": maas.token_of("bob")}
    report = region.converge(zone({"www": {"A": "10.20.0.51"}}))
    assert "10.20.0.50 is not this user's" in report["warnings"][0]["comment"]
    assert (held(maas), reserved(maas)) == ({"www.maas": ["10.20.0.51"]}, ["10.20.0.50"])


def test_an_omitted_type_stays_unless_pruned(region, maas):
    region.converge(zone({"www": {"A": "192.0.2.1", "TXT": "a"}}))
    assert region.unchanged(zone({"www": {"TXT": "a"}}))["undeclared"][0]["path"] == f"{AT}maas:records:www:A"
    assert "`A: []` deletes it" in region.refused(zone({"www": {"CNAME": "x"}}))[f"{AT}maas:records:www"]
    region.converge(zone({"www": {"CNAME": "x"}}, prune=True))
    assert (held(maas), reserved(maas)) == ({"www.maas": ["x"]}, [])
    region.converge(zone({"www": {"CNAME": "y"}}))
    assert [write.method for write in maas.tap.writes] == ["PUT"]


def test_a_refused_write_leaves_the_earlier_ones_in_the_report(region, maas):
    report = region.apply(zone({"www": {"A": "192.0.2.1", "MX": "9999999 mail"}}))
    assert [change["new"] for change in report["changes"]] == [{"A": ["192.0.2.1"]}]
    assert "Invalid MX" in region.errors(report)[f"{AT}maas:records:www"]


def test_the_address_pools_names_are_not_pruned_or_exported(region, maas, salt):
    salt.pillar = {"address_pool": {"pxe": {"pool": {"vip": "auto", "db.maas": "auto"}}}}
    for number, name in enumerate(["VIP", "db", "stray"], 50):
        maas.post("ipaddresses/", op="reserve", ip=f"10.20.0.{number}", hostname=name)
    region.converge(zone({"db": {"TXT": "a"}}, prune=True))
    assert held(maas) == {"VIP.maas": ["10.20.0.50"], "db.maas": ["10.20.0.51", "a"]}
    assert region.call("export", kind="domains") == {"maas": {}}


def test_a_record_that_another_run_made_first_is_not_doubled(region, maas):
    theirs = tap.before(lambda: maas.post("dnsresourcerecords/", fqdn="t.maas", rrtype="TXT", rrdata="a"))
    maas.tap.inject(theirs, lambda request: request.is_write)
    assert "another run" in region.apply(zone({"t": {"TXT": "a"}}))["warnings"][0]["comment"]
    assert [record["id"] for record in maas.get("dnsresourcerecords/")] == [1]


def test_a_domain_with_records_goes_only_with_prune(region, maas):
    region.converge({"region": {"domains": {"A.org.": {"records": {"www": {"A": "192.0.2.1"}}}}}})
    assert (
        "still holds www"
        in region.refused({"region": {"domains": {"a.org": {"absent": True}}}})[f"{AT}a.org"]
    )
    region.converge({"region": {"domains": {"a.org": {"absent": True, "prune": True}}}})
    assert (domains(maas), reserved(maas)) == ({"maas": True}, [])


@pytest.mark.parametrize(
    ("there", "declared", "after"),
    [
        (["other.org"], {}, {"lab.org": True, "other.org": False}),
        ([], {"lab.org": {"records": {"www": {"TXT": "a"}}}}, {"lab.org": True}),
        ([], {"maas": {}}, {"maas": False, "lab.org": True}),
        (["lab.org"], {}, {"maas": False, "lab.org": True}),
    ],
)
def test_the_default_domain_renames_only_an_unused_stock_one(region, maas, there, declared, after):
    for name in there:
        maas.post("domains/", name=name)
    region.converge({"region": {"domain": "Lab.org", "domains": declared}})
    assert domains(maas) == after


def test_the_old_default_is_pruned_in_the_run_that_replaces_it(region, maas):
    region.converge({"region": {"domain": "a.org", "domains": {"maas": {}}}})
    region.converge({"prune": ["domains"], "region": {"domain": "b.org"}})
    assert domains(maas) == {"maas": False, "a.org": False, "b.org": True}
    region.converge({"prune": ["domains"], "region": {"domain": "c.org", "domains": {}}})
    assert domains(maas) == {"maas": False, "c.org": True}


def some_of(*values):
    return st.lists(st.sampled_from(values), unique=True)


NAME = st.fixed_dictionaries({"CNAME": st.sampled_from([["x"], ["y"]])}) | st.fixed_dictionaries(
    {"A": some_of("10.20.0.50", "10.20.0.51", "192.0.2.1"), "TXT": some_of("a", "b", "c")},
    optional={"ttl": st.sampled_from([None, 0, 60]), "AAAA": some_of("2001:db8::1")},
)


@settings(max_examples=25)
@given(st.fixed_dictionaries({"one": NAME, "two": NAME}))
def test_any_records_lead_to_any_others_and_leave_no_address_behind(region, maas, records):
    """Each example starts from the last one's records."""
    region.converge(zone(records, prune=True))
    values = {
        f"{name}.maas": sorted(value for key, values in entry.items() if key != "ttl" for value in values)
        for name, entry in records.items()
    }
    assert held(maas) == {name: found for name, found in values.items() if found}
    assert reserved(maas) == sorted({value for found in values.values() for value in found if len(value) > 1})
