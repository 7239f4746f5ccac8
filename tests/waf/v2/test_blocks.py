"""Addresses that are blocked for a time, and networks that must never be."""

import pytest
from salt.exceptions import CommandExecutionError

from saltinfra.core import clock
from tests.fixtures.wafv2 import on, refusal, warnings
from tests.waf.v2.test_sets import PATH, A, B, C, addresses, ip_set

NOON = 1798804800  # 2027-01-01 12:00 UTC
OFFICE = "198.51.100.0/24"


@pytest.fixture(autouse=True)
def time(simulated_clock, monkeypatch):
    monkeypatch.setattr(clock, "wall", lambda: NOON + round(simulated_clock()))
    return simulated_clock


def declare(waf, **keys):
    tree = ip_set(**keys)
    waf.salt.pillar = {"wafv2": tree}
    assert waf.apply(tree)["errors"] == []
    return tree


def block(waf, typed, ttl, **more):
    report = waf.audited("add_addresses", "s", typed, ttl=ttl, **more)
    assert report["errors"] == []
    return report


def running(waf):
    return {it["address"]: (it["seconds_left"], it["reason"]) for it in waf.call("list_blocks")}


@pytest.mark.parametrize("keys", [{"addresses": [A]}, {"addresses": [A], "exclusive": False}])
def test_a_highstate_keeps_a_block_to_the_second_and_then_removes_it(waf, time, keys):
    tree = declare(waf, tags={"team": "web"}, **keys)
    preview = waf.call("add_addresses", "s", B, ttl="2h", reason="login flood", test=True)
    assert waf.tap.writes == []
    done = block(waf, B, "2h", reason="login flood")
    assert (done["changes"], done["warnings"]) == (preview["changes"], [])
    assert done["changes"][1]["new"]["blocks"] == [f"{B} until 2027-01-01T14:00:00Z (login flood)"]
    assert waf.written == ["TagResource", "UpdateIPSet"]

    time.sleep(7199)
    assert (waf.unchanged(tree)["drift"], running(waf)) == ([], {B: (1, "login flood")})
    assert waf.call("export")["wafv2"] == ip_set(addresses=[A], tags={"team": "web"})
    time.sleep(1)
    waf.converge(tree)
    assert waf.written == ["UpdateIPSet", "UntagResource"]
    assert (addresses(waf), waf.tags("IPSet", "s")) == ([A], {"team": "web"})


def test_a_block_that_has_ended_is_listed_as_still_in_force(waf, time):
    declare(waf, addresses=[])
    block(waf, A, "1m")
    block(waf, B, "2m")
    time.sleep(60)
    assert [(it["address"], it["status"]) for it in waf.call("list_blocks")] == [
        (A, "ended, but still in force; run wafv2.expire_addresses"),
        (B, "running"),
    ]


def test_only_undeclared_addresses_cost_a_read_of_the_tags(strict_waf):
    tree = declare(strict_waf, addresses=[A], never_contains=[OFFICE])
    strict_waf.unchanged(tree)
    assert strict_waf.asked == {"ListIPSets", "GetIPSet"}


def test_expiry_spares_what_is_declared_or_was_there_before(waf, time):
    declare(waf, addresses=[], exclusive=False)
    waf.call("add_addresses", "s", A)
    assert f"{A} will not expire" in warnings(block(waf, [A, B, C], "1m"))
    waf.salt.pillar = {"wafv2": ip_set(addresses=[B], exclusive=False)}
    assert waf.call("expire_addresses")["changes"] == []
    time.sleep(60)
    assert waf.call("expire_addresses", test=True)["changes"] == waf.audited("expire_addresses")["changes"]
    assert (addresses(waf), waf.tags("IPSet", "s")) == ([A, B], {})
    assert (waf.call("expire_addresses", "s")["changes"], waf.tap.writes) == ([], [])


def test_nothing_expires_while_it_is_unknown_what_the_pillar_declares(strict_waf, time):
    declare(strict_waf)
    block(strict_waf, A, "1s")
    time.sleep(1)
    strict_waf.salt.pillar = {"wafv2": ip_set(addresses=[A, "nonsense"])}
    assert "nonsense" in strict_waf.errors(strict_waf.call("expire_addresses"))[PATH]
    strict_waf.call("update_ip_set", "s", description="No word of addresses")
    assert addresses(strict_waf) == [A]
    strict_waf.converge(ip_set())
    assert addresses(strict_waf) == []


def test_a_block_is_extended_made_permanent_or_ended(waf, time):
    declare(waf, addresses=[], exclusive=False)
    block(waf, [A, B, C], "1h30m", reason="first")
    block(waf, A, "1d", reason="second")
    block(waf, B, "1s")
    assert running(waf) == {A: (86400, "second"), B: (5400, "first"), C: (5400, "first")}
    waf.audited("add_addresses", "s", B)
    assert waf.written == ["UntagResource", "UpdateIPSet"]
    waf.audited("remove_addresses", "s", C)
    assert waf.written == ["UpdateIPSet", "UntagResource"]
    assert (addresses(waf), list(running(waf)), len(waf.tags("IPSet", "s"))) == ([A, B], [A], 1)


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ('SQLi "a=1; --", 100% sure (ticket #42)', 'SQLi "a=1; --", 100% sure (ticket #42)'),
        ("Angriff über\n\x1b中国 🔥", "Angriff über 中国 🔥"),
        (404, "404"),
        ("x" * 256, "x" * 256),
        ("x" * 9999, "x" * 253 + "..."),
        ("🔥" * 30, "🔥" * 21 + "..."),
    ],
    ids=range(6),
)
def test_any_reason_fits_in_a_tag(strict_waf, typed, kept):
    declare(strict_waf, ip_address_version="IPV6")
    widest = "2001:db8:ffff:ffff:ffff:ffff:ffff:ffff/128"
    block(strict_waf, widest, "5m", reason=typed)
    assert running(strict_waf) == {widest: (300, kept)}
    assert strict_waf.call("export")["wafv2"] == ip_set(addresses=[], ip_address_version="IPV6")


def test_a_reason_that_salt_did_not_leave_as_text_is_kept_with_a_warning(strict_waf):
    declare(strict_waf)
    assert "--no-parse=reason" in warnings(block(strict_waf, A, "5m", reason=False))
    assert running(strict_waf) == {A: (300, "False")}


def test_a_short_block_keeps_the_end_of_one_whose_address_is_still_to_come(strict_waf):
    declare(strict_waf)
    strict_waf.tap.inject(refusal("AccessDeniedException"), on("UpdateIPSet"))
    assert strict_waf.call("add_addresses", "s", A, ttl="1d")["errors"]
    block(strict_waf, A, "1s")
    assert running(strict_waf) == {A: (86400, "")}


def test_a_full_set_gives_the_tags_of_addresses_now_declared_to_new_blocks(strict_waf):
    declare(strict_waf)
    many = [f"10.0.0.{n}/32" for n in range(49)]
    block(strict_waf, many, "1m")
    declare(strict_waf, addresses=many[:2])
    block(strict_waf, [*many[:2], A, B], "1m")
    assert running(strict_waf).keys() == {*many[2:], A, B}


def test_more_blocks_than_fit_are_refused_and_a_full_set_still_extends(strict_waf, time):
    declare(strict_waf, tags={"team": "web"})
    many = [f"10.0.0.{n}/32" for n in range(48)]
    block(strict_waf, many, "1m")
    refused = strict_waf.call("add_addresses", "s", A, ttl="1m")
    assert "49 blocks with a `ttl`, and 48 fit beside its 1 other" in str(refused["errors"])
    assert strict_waf.tap.writes == []
    assert "51 tags" in strict_waf.refused(ip_set(tags={"a": "", "b": "", "c": ""}))[PATH]
    block(strict_waf, many[:3], "1h")
    time.sleep(60)
    assert "45 have ended" in str(strict_waf.call("add_addresses", "s", A, ttl="1m")["errors"])
    strict_waf.call("expire_addresses")
    assert addresses(strict_waf) == many[:3]


@pytest.mark.parametrize("arguments", [{"ttl": it} for it in (90, "0s", "1.5h", "-1h", "1M", "367d")] + [{}])
def test_a_doubtful_ttl_blocks_nothing(strict_waf, arguments):
    with pytest.raises(CommandExecutionError, match="`ttl`"):
        strict_waf.call("add_addresses", "s", A, reason="why", **arguments)
    assert strict_waf.tap.requests == []


def test_a_role_that_cannot_read_tags_works_as_before_but_sets_no_timer(strict_waf):
    tree = declare(strict_waf, addresses=[A])
    strict_waf.tap.inject(refusal("AccessDeniedException"), on("ListTagsForResource"), times=float("inf"))
    assert "AccessDenied" in str(strict_waf.call("add_addresses", "s", B, ttl="1h")["errors"])
    assert strict_waf.call("add_addresses", "s", B)["errors"] == []
    assert "treated like any other address" in warnings(strict_waf.apply(tree))
    assert addresses(strict_waf) == [A]


@pytest.mark.parametrize("typed", ["198.51.100.7/32", OFFICE, "198.0.0.0/8"])
def test_an_overlap_with_never_contains_is_refused_with_both_named(strict_waf, typed):
    never = {"never_contains": ["2001:db8::/32", "10.0.0.0/8", OFFICE, "198.51.100.128/25"]}
    declare(strict_waf, addresses=["198.51.101.0/24", "9.255.255.255"], **never)
    both = f"{typed} overlaps {OFFICE}"
    assert both in strict_waf.refused(ip_set(addresses=[typed], **never))[f"{PATH}:addresses"]
    strict_waf.salt.pillar = {"wafv2": ip_set(addresses=["a mistake elsewhere"], **never)}
    for name in "s", strict_waf.held("IPSet", "s")["Id"]:
        assert both in str(strict_waf.call("add_addresses", name, [A, typed], ttl="1h")["errors"])
        assert strict_waf.tap.writes == []
    strict_waf.salt.pillar = {"wafv2": ip_set(never_contains=["198.51.100.1/24"])}
    assert "host bits" in str(strict_waf.call("add_addresses", "s", typed)["errors"])
    assert strict_waf.tap.writes == []


def test_a_host_of_a_source_is_refused_too(strict_waf, maas):
    strict_waf.salt.config |= {"maas": maas.settings}
    maas.seed_machine("web1", "Deployed")
    tree = ip_set(addresses_from={"maas": {}}, never_contains=["0.0.0.0/0"])
    assert "/32 overlaps 0.0.0.0/0" in strict_waf.refused(tree)[PATH]


def test_a_highstate_takes_out_an_overlap_that_got_in_unchecked(strict_waf):
    strict_waf.apply(ip_set())
    assert "nothing was checked" in warnings(block(strict_waf, [A, "198.51.100.7"], "1h"))
    strict_waf.call("add_addresses", "s", "198.51.100.0/23")
    report = strict_waf.converge(ip_set(exclusive=False, never_contains=[OFFICE]))
    assert f"198.51.100.7/32 overlaps {OFFICE}" in warnings(report)
    assert (addresses(strict_waf), list(running(strict_waf))) == ([A, "198.51.101.0/24"], [A])
