import pytest
import yaml

from sandbox.process import ROOT


@pytest.fixture
def example():
    return yaml.safe_load((ROOT / "examples" / "wafv2.yaml").read_text())["wafv2"]


@pytest.mark.parametrize("scope", ["REGIONAL", "CLOUDFRONT"])
def test_the_example_converges(waf, example, scope):
    waf.configure(scope=scope)
    waf.converge(example)
    office = waf.held("IPSet", "office")
    assert sorted(office["Addresses"]) == ["192.0.2.0/24", "198.51.100.7/32"]
    rules = waf.rules("site")
    assert list(rules) == ["blocked", "allow-office", "hygiene", "aws-common", "slow-logins"]
    assert rules["allow-office"]["Statement"] == {"IPSetReferenceStatement": {"ARN": office["ARN"]}}
    assert rules["hygiene"]["OverrideAction"] == {"None": {}}
    assert rules["aws-common"]["OverrideAction"] == {"Count": {}}
    login = rules["slow-logins"]["Statement"]["RateBasedStatement"]["ScopeDownStatement"]
    assert login["ByteMatchStatement"]["SearchString"] == b"/login"
    scanners = waf.rules("hygiene", "RuleGroup")["no-scanners"]["Statement"]
    assert (
        scanners["RegexPatternSetReferenceStatement"]["ARN"] == waf.held("RegexPatternSet", "scanners")["ARN"]
    )
    assert waf.tags("WebACL", "site") == {"team": "web"}
