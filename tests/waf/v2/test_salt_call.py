"""What only real Salt shows: the SLS file, exit codes, the mine, and the debug log."""

import pytest

from sandbox import tap
from sandbox.process import ROOT
from sandbox.server import Reply

CANARIES = {"AWS_SECRET_ACCESS_KEY": "Canary7Secret", "AWS_SESSION_TOKEN": "Canary7Token"}


def test_the_example_is_previewed_and_applied_by_the_sls_file(minion, strict_waf):
    minion.configure(wafv2=strict_waf.aws.settings)
    minion.set_pillar((ROOT / "examples" / "wafv2.yaml").read_text())
    preview = minion.call("state.apply", "wafv2", test=True)
    assert (preview.code, strict_waf.tap.writes) == (0, [])
    applied = minion.call("state.apply", "wafv2")
    assert (applied.code, len(strict_waf.rules("site"))) == (0, 5)
    assert [state["changes"] for state in applied.data.values()] == [
        s["changes"] for s in preview.data.values()
    ]
    assert any("wafv2:web_acls:site" in key for key in applied.data)


def test_the_mine_supplies_addresses(minion, strict_waf):
    minion.configure(
        wafv2=strict_waf.aws.settings, mine_functions={"ip": [{"mine_function": "test.echo"}, "192.0.2.9"]}
    )
    minion.set_pillar({"wafv2": {"ip_sets": {"s": {"addresses_from": {"mine": {"tgt": "*", "fun": "ip"}}}}}})
    minion.write_sls("site", "mine:\n  module.run:\n    - mine.update: []\nfirewall:\n  wafv2.managed\n")
    assert minion.call("state.apply", "site").code == 0
    assert strict_waf.held("IPSet", "s")["Addresses"] == ["192.0.2.9/32"]


@pytest.mark.parametrize("is_refused", [False, True])
def test_the_keys_show_in_no_log_or_result(minion, strict_aws, is_refused):
    if is_refused:
        quoting = {"__type": "InvalidSignatureException", "message": "x-amz-security-token:Canary7Token"}
        strict_aws.tap.inject(tap.answer(Reply.of_json(403, quoting)), lambda request: bool(request.action))
    minion.configure(wafv2=strict_aws.settings | {"role_arn": "arn:aws:iam::123456789012:role/waf"})
    minion.set_pillar({"wafv2": {"ip_sets": {"s": {}}}})
    result = minion.call("wafv2.apply", log_level="debug", env=CANARIES)
    output = result.stdout + result.stderr
    assert strict_aws.tap.requests[0].headers["x-amz-security-token"] == "Canary7Token"
    assert (result.code, "does not accept the credentials" in output) == (is_refused, is_refused)
    assert "ListIPSets" in result.stderr
    for word in ("Canary7", "sandbox-role-", "Signature=", "Traceback"):
        assert word not in output
