"""Block lists, as they are published."""

import pytest

from saltinfra.waf import feeds
from tests.fixtures.wafv2 import warnings
from tests.waf.v2.test_sets import PATH, addresses, ip_set

MERGED = ["192.0.2.0/24", "203.0.113.6/31"]


@pytest.fixture
def feed(tmp_path):
    def tree(text, source=(), **keys):
        (tmp_path / "list.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
        return ip_set(addresses_from={"file": str(tmp_path / "list.txt"), **dict(source)}, **keys)

    return tree


@pytest.mark.parametrize(
    "text",
    [
        "; Last-Modified: <today>\n192.0.2.0/24 ; SBL1\n203.0.113.6/31 ; SBL2",
        "\ufeff# list\r\n\r\n 203.0.113.7#x\r\n203.0.113.6\r\n203.0.113.7\r\n192.0.2.9\r\n192.0.2.0/24\r\n",
        "192.0.2.0/25\t7\n2001:DB8::/32\t3\n192.0.2.128/25\t2\n203.0.113.6/31 2026-12-01 ssh",
        '"ip","seen"\n"192.0.2.0/24","2026-12-01"\n203.0.113.6/31,5,US\n',
        "Start\tEnd\tBits\n192.0.2.0\t192.0.2.255\t24\t900\n203.0.113.6 - 203.0.113.7\n",
        b"# caf\xe9\n192.0.2.0-192.0.2.255\r203.0.113.6 - bad bot\r203.0.113.7|x",
        "192.000.002.000  -  192.000.002.255 , 000 , bots\n,,\n203.0.113.6:8080\n203.000.113.007\t9",
        '"192.0.2.0\u2013192.0.2.255",x\n"",""\n203.0.113.6 to 203.0.113.7',
    ],
    ids=range(8),
)
def test_each_way_of_writing_a_list_gives_the_same_networks(strict_waf, feed, text):
    assert strict_waf.converge(feed(text))["warnings"] == []
    assert addresses(strict_waf) == MERGED


def test_a_set_takes_its_own_family(waf, feed):
    text = "192.0.2.1\n2001:db8::/33\n2001:db8:8000::/33"
    (change,) = waf.converge(feed(text, ip_address_version="IPV6"))["changes"]
    assert change["new"]["addresses"] == ["2001:db8::/32"]
    waf.unchanged(feed(text))
    assert "has no IPV6 addresses" in waf.refused(feed("192.0.2.1"))[PATH]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "has no addresses"),
        ("# nothing today\n", "has no addresses"),
        ("\n<!DOCTYPE html>\n<pre>\n192.0.2.1\n", "is an HTML or XML page"),
        ("Too many requests", "has no addresses"),
        (
            "Slow down.\nYour address:\n192.0.2.1\nTry later.",
            "is not a list of addresses in UTF-8, each at the start of a line; see line 2",
        ),
        ("192.0.2.1\n192.0.2.2\n192.0.2.3\n".encode("utf-16"), "in UTF-8"),
        ("192.0.2.1\n" * 101, "larger than the limit of 1,000 bytes"),
        ("0.0.0.0/0", "line 1"),
        ("192.0.2.1 192.0.2.9", "line 1"),
        ("192.0.2.0/24", "would remove 4 of 5"),
        ("192.0.2.0/24, 192.0.4.0/24", "line 1"),
        ("192.0.2.0 /24", "line 1"),
    ],
    ids=range(12),
)
def test_a_broken_download_changes_nothing(strict_waf, feed, monkeypatch, text, words):
    monkeypatch.setattr(feeds, "MOST_BYTES", 1000)
    strict_waf.apply(feed("\n".join(f"192.0.{n}.0/24" for n in range(2, 12, 2))))
    assert words in strict_waf.refused(feed(text))[PATH]


def test_a_missing_file_fails_only_its_set(strict_waf):
    tree = {"ip_sets": {"s": {"addresses_from": {"file": "/nowhere/list.txt"}}, "t": {}}}
    assert "/nowhere/list.txt is not a file" in strict_waf.errors(strict_waf.apply(tree))[PATH]
    assert strict_waf.names("IPSet") == ["t"]


def test_a_stray_line_and_an_overlap_are_left_out_with_a_warning(strict_waf, feed):
    tree = feed("192.0.2.0/24\n203.0.113.0/2", never_contains=["192.0.2.64/26"], addresses=["10.0.0.1"])
    said = warnings(strict_waf.converge(tree))
    assert "line 2 ('203.0.113.0/2')" in said
    assert "192.0.2.0/24 overlaps 192.0.2.64/26" in said
    assert addresses(strict_waf) == ["10.0.0.1/32", "192.0.2.0/26", "192.0.2.128/25"]


def test_merging_is_no_removal_and_blocks_stay_beside_a_feed(strict_waf, feed):
    strict_waf.apply(feed("192.0.2.0\n192.0.2.2\n192.0.2.4"))
    strict_waf.call("add_addresses", "s", "203.0.113.7", ttl="1d")
    strict_waf.converge(feed("192.0.2.0/24", {"max_remove": 0}))
    assert addresses(strict_waf) == ["192.0.2.0/24", "203.0.113.7/32"]


def test_more_networks_than_a_set_holds_is_an_error_with_the_count(strict_waf, feed):
    text = "\n".join(f"10.{n // 256}.{n % 256}.1" for n in range(10_001))
    assert "would hold 10,001 networks" in strict_waf.refused(feed(text))[PATH]
