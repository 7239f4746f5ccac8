"""The simulator's answers against recordings of real AWS."""

import json
from base64 import b64decode

import pytest
from botocore import xform_name

from tests.fixtures.wafv2 import needs

ALWAYS_FALSE = {"ManagedByFirewallManager": False, "RetrofittedByFirewallManager": False}


@pytest.fixture
def recorded(shared_data):
    def read(pattern):
        files = sorted((shared_data / "waf-recordings").glob(pattern))
        assert files
        return [json.loads(file.read_text(), object_hook=blobs(pattern)) for file in files]

    return read


def blobs(pattern):
    """Search strings as bytes. CloudFormation has them as text, and adds empty lists of its own."""

    def convert(value):
        if "SearchString" in value:
            text = value["SearchString"]
            value["SearchString"] = text.encode() if pattern.startswith("cdk") else b64decode(text)
        return {
            name: it
            for name, it in value.items()
            if name != "SearchStringBase64" and (it != [] or name == "Rules")
        }

    return convert


def without(value, *names):
    return {name: member for name, member in value.items() if name not in names}


def call(client, operation, **params):
    return without(getattr(client, xform_name(operation))(**params), "ResponseMetadata")


def load_acl(sim, arn):
    *_, name, id_ = arn.split("/")
    sim.load({"ARN": arn, "Name": name, "Id": id_})


@pytest.mark.parametrize("kind", ["IPSet", "RegexPatternSet", "RuleGroup", "WebACL"])
@needs("wafv2", "WebACL", "OnSourceDDoSProtectionConfig")
def test_a_declaration_reads_back_as_it_did_on_aws(strict_aws, recorded, kind):
    for pair in recorded(f"cdk-real-drift/*__{kind}.*"):
        declared, live = pair["declared"], pair["liveRaw"]
        if kind == "RegexPatternSet":
            for side in (declared, live):
                side["RegularExpressionList"] = [{"RegexString": it} for it in side["RegularExpressionList"]]
        made = call(strict_aws.client(), f"Create{kind}", **declared | {"Name": live["Name"]})["Summary"]
        got = call(strict_aws.client(), f"Get{kind}", Name=made["Name"], Id=made["Id"], Scope=live["Scope"])
        assert got[kind]["ARN"] == live["Arn"].replace(live["Id"], made["Id"])
        assert without(got[kind], "ARN", "Id", *ALWAYS_FALSE) == without(live, "Arn", "Id", "Scope", "Tags")


@needs("wafv2", "LoggingConfiguration", "LogScope")
def test_logging_and_associations_read_back_as_they_did_on_aws(strict_aws, recorded):
    waf = strict_aws.client()
    (pair,) = recorded("cdk-real-drift/*LoggingConfiguration*")
    load_acl(strict_aws.sim, pair["declared"]["ResourceArn"])
    stored = waf.put_logging_configuration(LoggingConfiguration=pair["declared"])["LoggingConfiguration"]
    assert without(stored, "LogType", "LogScope") == pair["liveRaw"]
    waf.delete_logging_configuration(ResourceArn=stored["ResourceArn"])

    (listed,) = recorded("cloud-custodian/*/wafv2.ListLoggingConfigurations_1.json")
    sent = without(listed["data"]["LoggingConfigurations"][0], "LogType", "LogScope", *ALWAYS_FALSE)
    load_acl(strict_aws.sim, sent["ResourceArn"])
    waf.put_logging_configuration(LoggingConfiguration=sent)
    assert call(waf, "ListLoggingConfigurations", Scope="REGIONAL") == without(
        listed["data"], "ResponseMetadata"
    )

    (pair,) = recorded("cdk-real-drift/*Association*")
    load_acl(strict_aws.sim, pair["declared"]["WebACLArn"])
    waf.associate_web_acl(**pair["declared"])
    attached = waf.get_web_acl_for_resource(ResourceArn=pair["liveRaw"]["ResourceArn"])
    assert attached["WebACL"]["ARN"] == pair["liveRaw"]["WebACLArn"]


@needs("wafv2", "WebACL", "OnSourceDDoSProtectionConfig")
def test_a_loaded_object_reads_as_recorded_and_survives_being_sent_back(strict_aws, recorded):
    waf = strict_aws.client()
    for kind in ("RuleGroup", "WebACL"):
        writable = waf.meta.service_model.operation_model(f"Update{kind}").input_shape.members
        for answer in recorded(f"cloud-custodian/*/wafv2.Get{kind}_*"):
            body = answer["data"][kind]
            arn = strict_aws.sim.load(body)
            got = call(waf, f"Get{kind}", ARN=arn)
            assert got[kind] == body
            sent = {name: value for name, value in body.items() if name in writable and value != ""}
            scope = "CLOUDFRONT" if ":global/" in arn else "REGIONAL"
            call(waf, f"Update{kind}", **sent, Scope=scope, LockToken=got["LockToken"])
            again = call(waf, f"Get{kind}", ARN=arn)[kind]
            assert again["Capacity"] == body["Capacity"]
            # The oldest recording is from before AWS had windows and DDoS settings to fill in.
            if kind == "RuleGroup" or "OnSourceDDoSProtectionConfig" in body:
                assert again == body


def test_lists_match_in_order_and_marker(strict_aws, recorded):
    (listed,) = recorded("cloud-custodian/test_wafv2_customer_rule_groups/wafv2.ListWebACLs_1.json")
    summaries = [without(summary, "LockToken") for summary in listed["data"]["WebACLs"]]
    for summary in reversed(summaries):
        strict_aws.sim.load(summary)
    got = strict_aws.client().list_web_acls(Scope="REGIONAL")
    assert [without(summary, "LockToken") for summary in got["WebACLs"]] == summaries
    assert got["NextMarker"] == listed["data"]["NextMarker"]

    (tagged,) = recorded("cloud-custodian/*/wafv2.ListTagsForResource_1.json")
    info = tagged["data"]["TagInfoForResource"]
    strict_aws.sim.load({"ARN": info["ResourceARN"]}, {tag["Key"]: tag["Value"] for tag in info["TagList"]})
    got = call(strict_aws.client(), "ListTagsForResource", ResourceARN=info["ResourceARN"])
    assert got == without(tagged["data"], "ResponseMetadata")


def test_a_classic_acl_reads_as_recorded(strict_aws, recorded):
    (answer,) = recorded("cloud-custodian/*/waf-regional.GetWebACL_1.json")
    live, waf = answer["data"]["WebACL"], strict_aws.client("waf-regional")

    def write(operation, **params):
        return call(waf, operation, **call(waf, "GetChangeToken"), **params)

    rule_id = write("CreateRule", Name="r", MetricName="r")["Rule"]["RuleId"]
    acl_id = write("CreateWebACL", **without(live, "WebACLId", "WebACLArn", "Rules"))["WebACL"]["WebACLId"]
    rule = live["Rules"][0] | {"RuleId": rule_id}
    write(
        "UpdateWebACL",
        WebACLId=acl_id,
        Updates=[{"Action": "INSERT", "ActivatedRule": without(rule, "Type")}],
    )
    arn = live["WebACLArn"].replace(live["WebACLId"], acl_id)
    assert waf.get_web_acl(WebACLId=acl_id)["WebACL"] == live | {
        "WebACLId": acl_id,
        "WebACLArn": arn,
        "Rules": [rule],
    }
