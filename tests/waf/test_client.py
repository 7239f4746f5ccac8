"""The AWS client, through real botocore: paging, retries, each shape of error, and signing in."""

import re

import pytest

from saltinfra.core.errors import Failure, InfraError
from saltinfra.waf.client import AwsClient
from saltinfra.waf.settings import AwsSettings
from sandbox import tap
from sandbox.server import Reply, free_port

pytestmark = pytest.mark.usefixtures("quick_botocore", "simulated_clock")

FOREVER = float("inf")
PAGE = b"<html><title>Bad Gateway</title></html>"


@pytest.fixture
def connect(strict_aws):
    def client(context=None, secrets=None, **settings):
        settings = AwsSettings(**strict_aws.settings | settings)
        return AwsClient(
            "wafv2", settings, {} if context is None else context, set() if secrets is None else secrets
        )

    return client


def refusal(code, status=400):
    return tap.answer(Reply.of_json(status, {"__type": code, "message": "Because."}))


def listed(client):
    return client.pages("ListIPSets", "IPSets", Scope="REGIONAL")


def create(client, name="s", **members):
    return client.call(
        "CreateIPSet", Name=name, Scope="REGIONAL", IPAddressVersion="IPV4", Addresses=[], **members
    )


def failure_of(function, *arguments, **keys):
    with pytest.raises(InfraError) as raised:
        function(*arguments, **keys)
    return raised.value


@pytest.mark.parametrize(("count", "requests"), [(0, 1), (1, 2), (100, 2), (101, 3)])
def test_a_listing_ends_and_finds_the_last_object(strict_aws, connect, count, requests):
    names = [f"s{n:03}" for n in range(count)]
    for name in names:
        arn = f"arn:aws:wafv2:us-east-1:123456789012:regional/ipset/{name}/1"
        strict_aws.sim.load({"ARN": arn, "Name": name, "Id": "1"})
    assert [summary["Name"] for summary in listed(connect())] == names
    assert len(strict_aws.tap.requests) == requests


def test_a_tag_list_ends_on_its_empty_marker(strict_aws, connect):
    client, tags = connect(), [{"Key": "a", "Value": "b"}]
    arn = create(client, Tags=tags)["Summary"]["ARN"]
    assert client.pages("ListTagsForResource", "TagInfoForResource.TagList", ResourceARN=arn) == tags
    assert len(strict_aws.tap.requests) == 2


@pytest.mark.parametrize("fault", [tap.hang_up, tap.cut_short, tap.answer(Reply(503, PAGE))])
def test_a_read_is_repeated_and_a_write_is_not(strict_aws, connect, fault):
    client = connect()
    strict_aws.tap.inject(fault, times=2)
    assert listed(client) == []
    strict_aws.tap.inject(fault)
    assert failure_of(create, client).failure is Failure.LOST
    assert (len(strict_aws.tap.requests), len(strict_aws.tap.writes)) == (4, 1)


def test_a_throttled_write_is_repeated_within_a_bound(strict_aws, connect, simulated_clock):
    client = connect()
    strict_aws.tap.inject(refusal("ThrottlingException"), times=5)
    assert create(client)["Summary"]["Name"] == "s"
    strict_aws.tap.clear()
    strict_aws.tap.inject(refusal("ThrottlingException"), times=FOREVER)
    assert "because it stays throttled" in str(failure_of(create, client, "t"))
    assert 600 < simulated_clock() < 620


def test_a_write_that_succeeds_is_sent_once(strict_aws, connect):
    create(connect())
    assert [request.action for request in strict_aws.tap.requests] == ["CreateIPSet"]


@pytest.mark.parametrize("body", [b"OK", b"", b"{}", b'{"status": "ok"}'])
def test_a_proxys_200_confirms_no_write(strict_aws, connect, body):
    client = connect()
    made = create(client)["Summary"]
    strict_aws.tap.inject(tap.answer(Reply(200, body)), times=FOREVER)
    keys = {key: made[key] for key in ("Name", "Id", "LockToken")}
    deletion = failure_of(client.call, "DeleteIPSet", Scope="REGIONAL", **keys)
    for error in (deletion, failure_of(create, client, "t")):
        assert (error.failure, "a proxy may have answered" in str(error)) == (Failure.LOST, True)


@pytest.mark.parametrize(
    ("fault", "failure", "is_fatal", "words"),
    [
        (refusal("WAFInvalidParameterException"), Failure.REFUSED, False, "ParameterException: Because."),
        (refusal("AccessDeniedException"), Failure.REFUSED, False, "Because. (docs/wafv2-permissions.md"),
        (refusal("WAFOptimisticLockException"), Failure.CONFLICT, False, "ListIPSets answered WAFOptimistic"),
        (refusal("WAFUnavailableEntityException"), Failure.BUSY, False, "Because."),
        (refusal("WAFNonexistentItemException"), Failure.STALE, False, "Because."),
        (refusal("WAFInternalErrorException", 500), Failure.LOST, False, "Because."),
        (refusal("UnrecognizedClientException"), Failure.REFUSED, True, "does not accept the credentials"),
        (tap.answer(Reply(502, PAGE)), Failure.LOST, False, "502: an HTML page (Bad Gateway)"),
        (tap.answer(Reply(200, PAGE)), Failure.LOST, False, "200 with an HTML page"),
        (tap.answer(Reply(200, b"")), Failure.LOST, False, "200 with nothing"),
    ],
)
def test_an_error_names_the_request_and_the_reason(strict_aws, connect, fault, failure, is_fatal, words):
    strict_aws.tap.inject(fault, times=FOREVER)
    error = failure_of(listed, connect())
    assert (error.failure, error.fatal) == (failure, is_fatal)
    assert words in str(error)


def test_a_slow_server_times_out(strict_aws, connect):
    strict_aws.tap.inject(tap.hang)
    message = str(failure_of(create, connect(request_timeout=0.05)))
    assert re.match(r"CreateIPSet got no reply from \S+ in 0.05 s", message)


def test_what_stops_every_request_is_fatal(connect, monkeypatch):
    down = failure_of(listed, connect(endpoint_url=f"http://127.0.0.1:{free_port()}"))
    assert (down.fatal, "cannot reach AWS" in str(down)) == (True, True)
    assert "give `region`" in str(failure_of(connect, region=None))
    assert "(nowhere) could not be found" in str(failure_of(connect, aws_profile="nowhere"))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "found no AWS credentials" in str(failure_of(listed, connect()))


def test_a_role_is_assumed_once_for_a_salt_run_and_its_keys_are_secrets(strict_aws, connect):
    context, secrets = {}, set()
    for _ in range(2):
        listed(connect(context, secrets, role_arn="arn:aws:iam::123456789012:role/waf"))
    assumption, *calls = strict_aws.tap.requests
    assert (assumption.form["Action"], len(calls)) == (["AssumeRole"], 2)
    assert all(call.headers["x-amz-security-token"] in secrets for call in calls)
