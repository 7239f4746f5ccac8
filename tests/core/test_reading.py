from typing import Annotated, Literal

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import dotted
from saltinfra.core.reading import Reader, plain
from saltinfra.core.spec import SECRET, Entry
from saltinfra.core.values import Address, Mac, Network, Port, SetOf, Words


class Child(Entry):
    port: Port = 80


class Sample(Entry):
    aliases = {"lb_method": "algorithm"}

    algorithm: Literal["ROUND_ROBIN", "SOURCE_IP"] | None = None
    port: Port = 80
    text: str = ""
    up: bool = True
    ip: Address | None = None
    mac: Mac | None = None
    cidr: Network | None = None
    tags: SetOf[str] = []
    servers: Words[Address] = []
    password: Annotated[str | None, SECRET] = None
    children: dict[str, Child] = {}


def read(text, **options):
    reader = Reader(**options)
    spec = reader.read(Sample, yaml.safe_load(text), ("top",))
    return spec, {dotted(failed.path): str(failed.error) for failed in reader.errors}, reader.warnings


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("LB-Method: round-robin", {"algorithm": "ROUND_ROBIN"}),
        ("{port: '8080', text: 200, up: 'No '}", {"port": 8080, "text": "200", "up": False}),
        ("text: 2026-01-02", {"text": "2026-01-02"}),
        ("{port: null, ip: null}", {"port": 80, "ip": None}),
        ("ip: 2001:0DB8:0000::0001", {"ip": "2001:db8::1"}),
        ("ip: 2001:0:0:0:0:0:0:1", {"ip": "2001::1"}),
        ("mac: 00-00-5E-00-53-01", {"mac": "00:00:5e:00:53:01"}),
        ("mac: 525400123456", {"mac": "52:54:00:12:34:56"}),
        ("cidr: ' 192.0.2.7'", {"cidr": "192.0.2.7/32"}),
        ("tags: a b, c,a b", {"tags": ["a b", "c"]}),
        ("tags: [a, null, 5]", {"tags": ["a", "5"]}),
        ("servers: 192.0.2.1 192.0.2.2,", {"servers": ["192.0.2.1", "192.0.2.2"]}),
    ],
)
def test_input_as_people_type_it(typed, values):
    assert read(typed)[0].values() == values


@given(st.integers(10, 99), st.lists(st.integers(0, 59), min_size=5, max_size=5))
def test_the_number_that_yaml_makes_of_a_mac(first, rest):
    mac = ":".join(f"{group:02}" for group in (first, *rest))
    assert isinstance(yaml.safe_load(mac), int)
    assert read(f"mac: {mac}")[0].mac == mac


@pytest.mark.parametrize(
    ("typed", "path", "cure"),
    [
        ("prot: 80", "prot", "did you mean `port`"),
        ("algorithm: roundrobin", "algorithm", "did you mean `ROUND_ROBIN`"),
        ("{algorithm: SOURCE_IP, lb_method: ROUND_ROBIN}", "lb_method", "given twice"),
        ("port: 70000", "port", "70000 should be less than or equal to 65535"),
        ("port: yes", "port", "should be a number"),
        ("text: 20.10", "text", "quote it"),
        ("ip: 10.1", "ip", "is not an IP address"),
        ("ip: 192.0.2.010", "ip", "is not an IP address"),
        ("cidr: 192.0.2.66/29", "cidr", "did you mean 192.0.2.64/29"),
        ("mac: 12", "mac", "is not a MAC address"),
        ("tags:", "tags", "write `[]`"),
        ("tags: [null]", "tags", "write `[]`"),
        ("tags: ''", "tags", "write `[]`"),
        ("children: [a]", "children", "should be a mapping"),
        ("children: {no: {}}", "children:False", "quote it"),
        ("children: {1: {}, '1': {}}", "children:1", "declared twice"),
    ],
)
def test_bad_input_names_the_place_and_the_cure(typed, path, cure):
    spec, errors, _ = read(typed)
    assert (spec, list(errors)) == (None, [f"top:{path}"])
    assert cure in errors[f"top:{path}"]


def test_all_errors_come_at_once_and_show_no_secret():
    _, errors, _ = read("{password: 4711.5, pasword: hunter2, port: x, children: {a: {port: 0}, b: hunter2}}")
    assert len(errors) == 5
    assert "4711" not in str(errors)
    assert "hunter2" not in str(errors)


def test_an_empty_loop_leaves_a_collection_unmanaged_and_a_bare_name_is_an_entry():
    spec, _, [warning] = read("children:")
    assert (spec.has("children"), warning.path) == (False, ("top", "children"))
    assert read("children: {a: }")[0].children["a"].values() == {}


def test_unknown_keys_can_be_warnings():
    spec, errors, [warning] = read("{prot: 1, port: 2}", ignore_unknown_keys=True)
    assert (spec.values(), errors, warning.path) == ({"port": 2}, {}, ("top", "prot"))


def test_input_past_the_limits_is_refused():
    bomb, circle = ["x"], {}
    for _ in range(12):
        bomb = [bomb] * 10
    circle["again"] = circle
    with pytest.raises(InfraError, match="more than 1,200,000 values"):
        plain(bomb)
    with pytest.raises(InfraError, match="more than 64 levels"):
        plain(circle)
