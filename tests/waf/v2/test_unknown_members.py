"""An AWS that is newer than the installed botocore."""

import pytest

from tests.fixtures.wafv2 import BUCKET, rule, site

SITE = "wafv2:web_acls:site"


@pytest.fixture
def held(strict_waf):
    """The ACL as the simulator keeps it."""
    strict_waf.apply(site(rules={"a": rule(1), "theirs": rule(2)}, logging={"destination": BUCKET}))
    return strict_waf.sim.v2.entities[strict_waf.held("WebACL", "site")["ARN"]]


def test_an_update_that_would_erase_a_member_is_refused_by_its_name(strict_waf, held, caplog):
    held.body["FutureConfig"] = {"Mode": "ON"}
    strict_waf.unchanged(site(rules={"a": rule(1)}))
    assert (
        "would erase `FutureConfig`, which botocore" in strict_waf.refused(site(rules={"a": rule(3)}))[SITE]
    )
    strict_waf.call("export")
    assert "`site` is exported without `FutureConfig`" in caplog.text
    strict_waf.converge(site(tags={"team": "web"}))
    strict_waf.converge(site(absent=True))


def test_within_a_kept_rule_too_until_that_rule_goes(strict_waf, held):
    held.body["Rules"][1]["Statement"]["GeoMatchStatement"]["Future"] = {}
    message = strict_waf.refused(site(rules={"a": rule(3)}))[SITE]
    assert "`Rules.theirs.Statement.GeoMatchStatement.Future`" in message
    strict_waf.converge(site(rules={"a": rule(3), "theirs": {"absent": True}}))
    assert list(strict_waf.rules("site")) == ["a"]


def test_and_in_logging(strict_waf, held):
    held.logging["CUSTOMER"]["FutureFilter"] = ["x"]
    errors = strict_waf.refused(site(logging={"destination": f"{BUCKET}-2"}))
    assert "would erase `FutureFilter`" in errors[f"{SITE}:logging"]
