"""What AWS's command line prints, pasted into a pillar."""

import pytest

from tests.fixtures.wafv2 import byte_match, needs, rule, site, warnings

ELSEWHERE = "arn:aws:wafv2:us-east-1:111122223333:regional/webacl/site/0a1b"


def searching(**keys):
    return site(rules={"r": rule(1, {"not_statement": {"statement": byte_match(**keys)}})})


def searched(waf):
    return waf.rules("site")["r"]["Statement"]["NotStatement"]["Statement"]["ByteMatchStatement"][
        "SearchString"
    ]


def test_text_that_is_the_base64_of_text_is_warned_of(strict_waf):
    said = warnings(strict_waf.converge(searching(search_string="L2FkbWlu")))
    assert "site:rules:r:statement: 'L2FkbWlu' is searched for as it stands" in said
    assert "base64 of '/admin'" in said
    assert strict_waf.unchanged(searching(search_string_base64="TDJGa2JXbHU="))["warnings"] == []


@pytest.mark.parametrize("text", ["/admin", "POST", "HEAD", "test", "curl", "password", "wp-login", 1234])
def test_ordinary_text_is_not(salt, text):
    assert salt.call("wafv2.validate", searching(search_string=text))["warnings"] == []


@pytest.mark.parametrize(("pasted", "held"), [("L2FkbWlu", b"/admin"), ("/wA=", b"\xff\x00")])
def test_a_search_string_is_not_replaced_by_its_own_base64(strict_waf, pasted, held):
    strict_waf.apply(searching(search_string_base64=pasted))
    (message,) = strict_waf.refused(searching(search_string=pasted)).values()
    assert "would stop matching; move it to `search_string_base64`" in message
    assert searched(strict_waf) == held


def test_unless_it_is_spelt_out_in_base64(strict_waf):
    strict_waf.apply(searching(search_string="/admin"))
    strict_waf.converge(searching(search_string_base64="TDJGa2JXbHU="))
    assert searched(strict_waf) == b"L2FkbWlu"


@pytest.mark.parametrize("is_whole", [False, True])
def test_another_accounts_acl_is_found_by_its_name(strict_waf, is_whole):
    acl = {"Name": "site", "Id": "0a1b", "ARN": ELSEWHERE, "DefaultAction": {"Allow": {}}, "Capacity": 0}
    tree = {"web_acls": {"pasted": {"WebACL": acl, "LockToken": "2c3d"} if is_whole else acl}}
    strict_waf.converge(tree)
    acl["DefaultAction"] = {"Block": {}}
    strict_waf.converge(tree)
    assert strict_waf.held("WebACL", "site")["DefaultAction"] == {"Block": {}}


def test_an_id_still_narrows_a_deletion_and_a_typed_one_still_binds(strict_waf):
    strict_waf.apply(site())
    strict_waf.unchanged({"web_acls": {"site": {"Id": "0a1b", "ARN": ELSEWHERE, "absent": True}}})
    assert "with id 0a1b" in str(strict_waf.refused(site(id="0a1b")))
    assert "with id 0a1b" in str(strict_waf.refused(site(Id="0a1b")))


@needs("wafv2", "MonetizationConfig", "CurrencyMode")
def test_the_currency_mode_that_aws_fills_in_is_no_change(strict_waf):
    network = {"chain": "BASE", "wallet_address": "0" * 30, "prices": [{"amount": "1", "currency": "USDC"}]}
    config = {"crypto_config": {"payment_networks": [network]}}
    strict_waf.converge(site(monetization_config=config))
    assert strict_waf.held("WebACL", "site")["MonetizationConfig"]["CurrencyMode"] == "REAL"
    strict_waf.converge(site(monetization_config=config | {"currency_mode": "test"}))
    assert strict_waf.written == ["UpdateWebACL"]
