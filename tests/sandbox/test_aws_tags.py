"""The simulator holds to AWS's limits on tags, whether they come with a new object or later."""

import pytest

from tests.sandbox.test_aws import INVALID, LIMIT, make_set, refused

MODEL = "ValidationException"
STACK = {"aws:cloudformation:stack-name": "site"}


def numbered(count):
    return {f"k{number}": "" for number in range(count)}


def tag_list(tags):
    return [{"Key": key, "Value": value} for key, value in tags.items()]


def held(aws):
    return [entity.tags for entity in aws.sim.v2.entities.values()]


@pytest.mark.parametrize("on_create", [True, False])
def test_a_call_past_a_limit_stores_nothing_and_one_at_every_limit_stores_all(strict_aws, on_create):
    waf = strict_aws.client()
    arn = None if on_create else make_set(waf)["ARN"]
    before = held(strict_aws)

    def tag(tags):
        if on_create:
            return make_set(waf, Tags=tag_list(tags))
        return waf.tag_resource(ResourceARN=arn, Tags=tag_list(tags))

    past = [(LIMIT, numbered(50)), (MODEL, {"k" * 129: ""}), (MODEL, {"k": "v" * 257})]
    past += [(INVALID, {"aws:k": ""}), (INVALID, {"AWS:k": ""})]
    for sign in ",;#*?!'\"()<>%&|\\\t\n€🔥\u0301":
        past += [(MODEL, {f"k{sign}": ""}), (MODEL, {"k": f"v{sign}"})]
    for code, tags in past:
        with refused(code):
            tag({"good": ""} | tags)
        assert held(strict_aws) == before

    most = numbered(47) | {"é" * 128: "語" * 256, "a Z9_.:/=+-@": "a Z9_.:/=+-@", "not-aws:k": ""}
    tag(most)
    assert held(strict_aws) == [most]


def test_a_full_object_takes_new_values_but_no_new_key_and_keeps_the_tags_of_aws(strict_aws):
    waf, arn = strict_aws.client(), "arn:aws:wafv2:us-east-1:123456789012:regional/ipset/s/1"
    strict_aws.sim.load({"ARN": arn}, STACK)
    waf.tag_resource(ResourceARN=arn, Tags=tag_list(numbered(50)))
    waf.tag_resource(ResourceARN=arn, Tags=tag_list({"k0": "new"}))
    with refused(LIMIT):
        waf.tag_resource(ResourceARN=arn, Tags=tag_list({"k0": "newer", "k50": ""}))
    with refused(INVALID):
        waf.untag_resource(ResourceARN=arn, TagKeys=["k1", *STACK])
    assert held(strict_aws) == [STACK | numbered(50) | {"k0": "new"}]
