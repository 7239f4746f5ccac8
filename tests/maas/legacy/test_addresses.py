import pytest
from salt.exceptions import CommandExecutionError

from sandbox import tap

APPS = "10.30.0.0/24"


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("192.0.2.1", 4),
        ("2001:DB8::1", 6),
        ("fe80::1%eth0", 6),
        *((text, None) for text in ["10.1", 10.1, 7, "", None, "192.0.2.256", "192.0.2.0/24", "192.0.2.1%a"]),
        *((f"fe80::1%{zone}", None) for zone in ["", "z" * 16]),
    ],
)
def test_validity(salt, text, version):
    assert [salt.call(f"maasng.is_valid_ipv{v}", text) for v in (4, 6)] == [version == 4, version == 6]


def test_reserving_is_safe_to_repeat_and_to_preview(region, pool_site, maas, simulated_clock):
    assert region.call("reserve_ipaddress", "db", APPS, "10.30.0.9", test=True)["ip"] == "10.30.0.9"
    assert pool_site.held == {}
    maas.tap.inject(tap.lose_reply, lambda request: request.is_write)
    first = region.call("reserve_ipaddress", "db", APPS)
    assert first == region.call("reserve_ipaddress", "db", APPS)
    assert first == region.call("reserve_ipaddress", "db", APPS, first["ip"])
    with pytest.raises(CommandExecutionError, match=r"db\.maas has 10\.30\.0\.2 "):
        region.call("reserve_ipaddress", "db", APPS, "10.30.0.9")
    with pytest.raises(CommandExecutionError, match=r"held by db\.maas"):
        region.call("reserve_ipaddress", "web", APPS, first["ip"])
    assert pool_site.held == {"db.maas": [first["ip"]]}


def test_releasing_is_safe_to_repeat_and_spares_machines(region, pool_site):
    pool_site.reserve("db", "10.30.0.9")
    pool_site.seed_machine("node1", "10.30.0.11")
    region.call("release_ipaddress", "10.30.0.9", test=True)
    assert list(pool_site.held) == ["db.maas"]
    assert [region.call("release_ipaddress", "10.30.0.9") for _ in range(2)] == ["", ""]
    assert pool_site.held == {}
    with pytest.raises(CommandExecutionError, match="is a machine's"):
        region.call("release_ipaddress", "10.30.0.11")


def test_listings_cope_with_what_has_no_owner_subnet_or_address(region, pool_site, maas):
    pool_site.seed_machine("node1", "10.30.0.11")
    maas.post("dnsresources/", fqdn="far.maas", ip_addresses="203.0.113.9")
    maas.post("dnsresourcerecords/", fqdn="note.maas", rrtype="TXT", rrdata="text")
    listed = {entry["ip"]: entry for entry in region.call("list_ipaddresses")}
    assert (listed["10.30.0.11"]["owner"], listed["203.0.113.9"]["subnet"]) == (None, None)
    names = [(entry["hostname"], entry["ip_addresses"]) for entry in region.call("list_dnsresources")]
    assert names == [("far", ["203.0.113.9"]), ("note", [])]


def test_releasing_a_name_s_last_address_keeps_its_other_records(region, maas, caplog):
    for name in "mail", "alias":
        maas.post("dnsresources/", fqdn=f"{name}.maas", ip_addresses="10.20.0.50")
    maas.post("dnsresourcerecords/", fqdn="mail.maas", rrtype="TXT", rrdata="kept")
    region.call("release_ipaddress", "10.20.0.50")
    assert [record["fqdn"] for record in maas.get("dnsresourcerecords/")] == ["mail.maas"]
    assert maas.get("ipaddresses/") == []
    assert "deletes the DNS name alias.maas" in caplog.text
