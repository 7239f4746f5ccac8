"""Pillars as people type them. No server is asked."""

import pytest

from saltinfra.core.reading import Reader
from saltinfra.octavia.service import Octavia
from tests.octavia.trees import HTTP, MONITOR, POOL, example, member, members, path, site, web


def listener(**keys):
    return site(listeners={"http": HTTP | keys})


def policy(**keys):
    return listener(l7policies={"p": keys})


def read(tree):
    return Reader().read(Octavia.tree_spec, tree, ("octavia",)).loadbalancers


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        (listener(protocol="http", protocol_port="80"), listener()),
        (listener(allowed_cidrs="10.0.0.1, 10.0.0.1/32"), listener(allowed_cidrs=["10.0.0.1/32"])),
        (
            listener(insert_headers={"x-forwarded-for": True}),
            listener(insert_headers={"X-Forwarded-For": "true"}),
        ),
        (listener(tls_versions="tlsv1.2 TLSV1.3"), listener(tls_versions=["TLSv1.2", "TLSv1.3"])),
        (policy(redirect_pool_id="web"), policy(action="REDIRECT_TO_POOL", redirect_pool="web")),
        (web({"a": member(1, address="2001:DB8:0::1")}), web({"a": member(1, address="2001:db8::1")})),
        (
            web({}, healthmonitor={"type": "tls_hello", "expected_codes": [200, 204], "http_version": "1.1"}),
            web({}, healthmonitor={"type": "TLS-HELLO", "expected_codes": "200,204", "http_version": 1.1}),
        ),
        (site(pools={"web": {"protocol": "HTTP", "LB-Method": "round-robin"}}), site(pools={"web": POOL})),
    ],
)
def test_loose_spelling_reads_as_the_clean_one(typed, clean):
    assert read(typed) == read(clean)


@pytest.mark.parametrize(
    ("tree", "where", "words"),
    [
        (web({"a": member(1), "b": member(1)}), "members:b", "10.30.0.1:80 is declared twice"),
        (web({"a": member(1, address="::A"), "b": member(1, address="0::a")}), "members:b", "declared twice"),
        (web({"a": member(1, address="web1.example")}), "a:address", "is not an IP address"),
        (web({"a": member(1, wieght=2)}), "a:wieght", "did you mean `weight`"),
        (web({}, lb_method="SOURCE_IP"), "lb_method", "is given twice"),
        (web({}, session_persistence={"type": "APP_COOKIE"}), "cookie_name", "is required for APP_COOKIE"),
        (web({}, healthmonitor=MONITOR | {"expected_codes": "200,300-399"}), "expected_codes", "one range"),
        (web({}, members_from={"address_pool": "apps"}), "protocol_port", "is required"),
        (
            site(listeners={"a": HTTP, "b": HTTP | {"protocol": "TCP"}}),
            "listeners:b",
            "TCP port 80 is declared",
        ),
        (listener(allowed_cidrs=None), "allowed_cidrs", "write `[]`"),
        (listener(allowed_cidrs=["10.0.0.1/8"]), "allowed_cidrs:0", "has host bits set"),
        (
            listener(insert_headers={"X-Forward-For": True}),
            "insert_headers",
            "did you mean `X-Forwarded-For`",
        ),
        (listener(l7policies={"a": {"position": 1}, "b": {"position": 1}}), "l7policies:b", "position 1 is"),
        (policy(action="REJECT", redirect_url="https://example.com"), "redirect_url", "the action is REJECT"),
        (policy(rules=[path("/"), path("/")]), "rules:1", "declared twice"),
        (policy(rules=[None]), "l7policies:p", "write `[]`"),
        (policy(rules=[path("/") | {"type": "HEADER"}]), "rules:0:key", "is required for a HEADER rule"),
        (policy(rules=[path("*.css") | {"compare_type": "REGEX"}]), "0:value", "not a regular expression"),
        (policy(rules=[path("css") | {"type": "FILE_TYPE"}]), "0:compare_type", "EQUAL_TO or REGEX"),
        (web(members(1), prune=True, members_from=None), "members_from", "`prune` would delete"),
    ],
)
def test_bad_input_is_refused_with_its_path(salt, tree, where, words):
    (error,) = salt.call("octavia.validate", tree)["errors"]
    assert error["path"].endswith(where) and words in error["comment"]
    assert salt.call("octavia.apply", tree)["errors"] == [error]


def test_the_keys_of_the_formula_that_installs_octavia_are_left_alone(salt):
    tree = example() | {"api": {"enabled": True}, "manager": {"version": "yoga"}}
    assert salt.call("octavia.validate", tree) == {"result": True, "errors": [], "warnings": []}
