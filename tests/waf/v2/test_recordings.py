"""Objects recorded on real AWS show no change, declared as they read or as they were first declared."""

import json
from base64 import b64decode

import pytest

from tests.fixtures.wafv2 import needs

COLLECTIONS = {
    "IPSet": "ip_sets",
    "RegexPatternSet": "regex_pattern_sets",
    "RuleGroup": "rule_groups",
    "WebACL": "web_acls",
}


@pytest.fixture
def recordings(shared_data):
    return lambda pattern: sorted((shared_data / "waf-recordings").glob(pattern))


def as_botocore_parses(value):
    if "SearchString" in value:
        value["SearchString"] = b64decode(value.pop("SearchStringBase64", value["SearchString"]))
    return value


def assert_unchanged(waf, kind, body, declarations, tags=None):
    arn = waf.sim.load(body, tags)
    waf.configure(scope="CLOUDFRONT" if ":global/" in arn else "REGIONAL", region=arn.split(":")[3])
    exported = waf.call("export", COLLECTIONS[kind], body["Name"])["wafv2"][COLLECTIONS[kind]]
    for entries in (exported, *({body["Name"]: declared} for declared in declarations)):
        report = waf.unchanged({COLLECTIONS[kind]: entries})
        assert not [note for note in report["undeclared"] if note["resource"]]
    del waf.sim.v2.entities[arn]


@needs("wafv2", "WebACL", "OnSourceDDoSProtectionConfig")
def test_recorded_answers(strict_waf, recordings):
    found = [
        (kind, file) for kind in COLLECTIONS for file in recordings(f"cloud-custodian/*/wafv2.Get{kind}_*")
    ]
    assert len(found) == 6
    for kind, file in found:
        body = json.loads(file.read_text(), object_hook=as_botocore_parses)["data"][kind]
        assert_unchanged(strict_waf, kind, body, [body])


@needs("wafv2", "WebACL", "OnSourceDDoSProtectionConfig")
def test_recorded_pairs_of_declaration_and_answer(strict_waf, recordings):
    found = [(kind, file) for kind in COLLECTIONS for file in recordings(f"cdk-real-drift/*__{kind}.*")]
    assert len(found) == 14
    for kind, file in found:
        pair = json.loads(file.read_text())
        body = json.loads(json.dumps(pair["liveRaw"]), object_hook=as_botocore_parses)
        body["ARN"] = body.pop("Arn")
        if kind == "RegexPatternSet":
            body["RegularExpressionList"] = [{"RegexString": it} for it in body["RegularExpressionList"]]
        tags = {tag["Key"]: tag["Value"] for tag in body.pop("Tags")}
        assert_unchanged(strict_waf, kind, body, [pair["declared"], pair["liveRaw"]], tags)


def test_recorded_logging(strict_waf, recordings):
    (file,) = recordings("cdk-real-drift/*LoggingConfiguration*")
    pair = json.loads(file.read_text())
    strict_waf.apply({"web_acls": {"site": {"default_action": "allow"}}})
    arn = strict_waf.held("WebACL", "site")["ARN"]
    strict_waf.direct("PutLoggingConfiguration", LoggingConfiguration=pair["liveRaw"] | {"ResourceArn": arn})
    for declared in pair.values():
        strict_waf.unchanged({"web_acls": {"site": {"logging": declared}}})
