"""Reports in, lines out."""

import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from saltinfra.boundary.plan_output.render import render
from sandbox.process import ROOT

MACHINES = "maas:region:machines"


def change(path, kind, action, old=None, new=None):
    return {"path": path, "kind": kind, "action": action, "old": old, "new": new}


def report(*changes, **more):
    resources = {}
    for each in changes:
        parts = each["path"].split(":")
        path = ":".join(parts[: 4 if parts[1] == "region" else 3])
        resources.setdefault(path, "machine" if path.startswith(MACHINES) else each["kind"])
    empty = {topic: [] for topic in ("drift", "undeclared", "warnings", "errors")}
    return {"result": True, "test": True, "changes": list(changes), "resources": resources} | empty | more


def shown(returned):
    return [line.text for line in render({"local": returned})]


def update(old, new, **more):
    return shown(report(change("maas:region:subnets:apps", "subnet", "update", old, new), **more))[1:-2]


def machine(name, **values):
    return change(f"{MACHINES}:{name}", "machine", "create", None, {"name": name, **values})


@pytest.mark.parametrize("name", ["salt-probe-green", "salt-stand-in-1-abcdef"])
def test_clearing_away_a_temporary_policy_is_no_loss(name):
    def policy(name, action, old, new=None):
        return change(f"octavia:loadbalancers:a:listeners:b:l7policies:{name}", "l7policy", action, old, new)

    cleared = policy(name, "delete", {"name": name})
    left_and_made_again = cleared, policy(name, "create", None, {"name": name}), cleared
    lines = shown(report(*left_and_made_again))
    assert ("Deletes, replaces or wipes:" in lines, lines[-1]) == (False, "1 to create, 2 to clear away")
    assert (
        shown(report(cleared, policy("salt", "delete", {"name": "salt"})))[-1]
        == "1 to delete, 1 to clear away"
    )


def test_the_summary_of_an_apply_is_in_the_past_tense():
    changes = machine("a"), change(f"{MACHINES}:b", "machine", "delete", {"name": "b"})
    assert shown(report(*changes))[-1] == "1 to delete, 1 to create"
    assert shown(report(*changes, test=False, done_already=2)) == [
        "Deleted, replaced or wiped:",
        "- machine b",
        "",
        "+ machine a",
        "",
        "1 deleted, 1 created, 2 saved writes done already",
    ]
    assert (shown(report()), shown(report(test=False))) == (["Nothing to change"], ["Nothing was changed"])


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        (["a", "b"], ["a", "c"], "[- b, + c, 1 kept]"),
        (["a", "b"], ["b", "a"], "[a, b] -> [b, a]"),
        (["a"], ["b", "a"], "[+ b, 1 kept], now [b, a]"),
        (["a", "a"], ["a"], "[- a, 1 kept]"),
        ("1", 1, '"1" -> 1'),
        (1, True, "1 -> true"),
        (None, "", '(none) -> ""'),
        ("a -> b", "c", '"a -> b" -> c'),
        ("500G", "238464MiB", "500 GB -> 250.048 GB"),
    ],
)
def test_a_changed_value(old, new, text):
    assert update({"size": old}, {"size": new}) == [f"    size: {text}"]


def test_only_the_part_of_a_mapping_or_a_script_that_changes():
    assert update({"a": {"b": 1, "c": 2}}, {"a": {"b": 1, "c": 3}}) == ["    a:c: 2 -> 3"]
    scripts = {"script": "one\ntwo\nthree\n"}, {"script": "one\n2\nthree\n"}
    assert update(*scripts) == ["    script, from line 2:", r'        - "two\n"', r'        + "2\n"']
    assert len(update(*scripts, full=True)) == 7


@pytest.mark.parametrize(
    ("action", "old", "new", "summary"),
    [
        ("delete", {"size": "1G"}, None, "1 to delete"),
        ("release", {"status": "Deployed"}, {"status": "Ready"}, "1 to release"),
        ("release", {"status": "Deployed"}, {"status": "Ready", "erase": True}, "1 to wipe"),
        ("unformat", {"type": "xfs"}, {"type": None}, "1 to wipe"),
        ("format", {"type": "xfs"}, {"type": "ext4"}, "1 to wipe"),
        ("format", {"label": None}, {"label": "data"}, "1 to wipe"),
        ("detach", {"floating_ip": "192.0.2.1"}, {"floating_ip": None}, "1 to detach"),
        ("create", {"web_acl": "old"}, {"web_acl": "new"}, "1 to replace"),
    ],
)
def test_what_destroys_comes_first_and_is_never_folded(action, old, new, summary):
    losses = [change(f"{MACHINES}:m{n}", "machine", action, old, new) for n in range(5)]
    lines = shown(report(machine("first"), *losses))
    assert lines[0] == "Deletes, replaces or wipes:"
    assert [re.match(r"(?:-|!|-/\+) machine (\w+)", line)[1] for line in lines[1:6]] == [
        f"m{n}" for n in range(5)
    ]
    assert lines[6:] == ["", "+ machine first", "", f"5{summary[1:]}, 1 to create"]


def test_a_loss_that_a_rack_shares_is_stated_once_and_names_every_machine():
    def loss(name, size="1G"):
        path = f"{MACHINES}:{name}:disk_layout:disk:sda:partition_schema:part1"
        return change(path, "partition", "delete", {"size": size})

    rack = [f"m{n}" for n in range(40)]
    _, heading, *named, odd, _, summary = shown(report(*map(loss, rack), loss("odd", "2G")))
    assert heading == "- partition sda/part1 of each of 40 machines {size: 1 GB}"
    assert (re.findall(r"m\d+", " ".join(named)), len(named)) == (rack, 2)
    assert (odd, summary) == ("- partition sda/part1 of machine odd {size: 2 GB}", "41 to delete")


def test_deploying_and_formatting_a_blank_disk_destroy_nothing():
    deploy = change(f"{MACHINES}:a", "machine", "deploy", {"status": "Ready"}, {"status": "Deployed"})
    disk = change(
        f"{MACHINES}:a:disk_layout:disk:sdb", "disk", "format", {"fs_type": None}, {"fs_type": "xfs"}
    )
    assert shown(report(deploy, disk))[:3] == [
        "~ machine a: deploy",
        "    status: Ready -> Deployed",
        "    ~ disk sdb {fs_type: (none) -> xfs}",
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_a_deletion_and_a_creation_are_one_replacement(order):
    path = f"{MACHINES}:a:disk_layout:disk:sda:partition_schema:part1"
    pair = [
        change(path, "partition", "delete", {"size": "1G", "label": "x"}),
        change(path, "partition", "create", None, {"size": "2G"}),
    ]
    assert shown(report(*pair[::order]))[1:] == [
        "-/+ partition sda/part1 of machine a {size: 1 GB -> 2 GB, label: was x}",
        "",
        "1 to replace",
    ]


def test_the_odd_machine_stands_out_and_full_folds_nothing():
    rack = [
        machine(f"m{n}", zone="b" if n == 3 else "a", bmc=f"10.0.0.{n}", note="x" * 110) for n in range(8)
    ]
    lines = shown(report(*rack))
    assert lines[:2] == ["+ 8 machines (1 with exceptions)", "    zone: a,"]
    assert [line for line in lines if "except " in line] == ["    m3    10.0.0.3  except zone: b"]
    assert sum(line.startswith("+ machine m") for line in shown(report(*rack, full=True))) == 8


def read_back(lines):
    """Each machine's values, as a reader would work them out from the lines."""
    found = {}
    for block in re.split(r"^\+ ", "\n".join(lines[:-2]), flags=re.M)[1:]:
        head, *rest = re.split(r"^ +(?=names?\b|m\d+ except)", block, maxsplit=1, flags=re.M)
        shared = dict(re.findall(r"(k\d): (v\d)", head))
        if not rest:
            found[head.split()[1]] = shared
            continue
        rows = rest[0].splitlines()
        columns = rows[0].split()[1:] if rows[0].startswith("name ") else []
        for row in rows:
            cells, _, exceptions = row.partition("except")
            own = dict(zip(columns, cells.split()[1:], strict=False))
            for name in re.findall(r"\bm\d+", cells):
                found[name] = shared | own | dict(re.findall(r"(k\d): (v\d)", exceptions))
    return found


VALUE = st.sampled_from(["v0"] * 6 + ["v1", "v2"])


@given(st.lists(st.fixed_dictionaries({"k0": VALUE, "k1": VALUE}, optional={"k2": VALUE}), max_size=30))
def test_folding_hides_no_value(values):
    rack = {f"m{n}": own for n, own in enumerate(values)}
    assert read_back(shown(report(*(machine(name, **own) for name, own in rack.items())))) == rack


def test_a_profile_is_named():
    zones = [change(f"{key}:region:zones:a", "zone", "create", None, {}) for key in ("maas", "dc2")]
    assert shown(report(*zones))[:3] == ["+ zone a in maas", "", "+ zone a in dc2"]
    assert shown(report(zones[1]))[0] == "+ zone a in dc2"


def test_remarks_have_their_own_parts():
    def notes(comment, count, within="", **more):
        return [{"path": f"{MACHINES}:m{n}{within}", "comment": comment, **more} for n in range(count)]

    returned = report(
        drift=notes("it is Deployed", 3, ":interfaces:eth0", old={"mtu": 1500}, new={"mtu": 9000}),
        undeclared=notes("machine not in the pillar", 12),
        warnings=notes("slow", 1),
        errors=notes("one\ntwo", 1),
        resources={f"{MACHINES}:m{n}": "machine" for n in range(3)},
    )
    assert [line for line in shown(returned) if line] == [
        "Differs from the pillar, and is left alone:",
        "    maas:region:machines:*:interfaces:eth0: it is Deployed {mtu: 1500 -> 9000}",
        "        where * is m0, m1, m2",
        "Undeclared, and kept: maas machine m0, m1, m2, m3, m4, m5, m6, m7, m8, m9, and 2 more (full=True shows all)",  # noqa: E501
        "Warning: maas:region:machines:m0: slow",
        "Error:",
        "    maas:region:machines:m0: one",
        "        | two",
        "The plan is incomplete: 1 error",
    ]
    assert "m10, m11" in "".join(shown(returned | {"full": True}))


def test_like_errors_of_bad_input_have_a_star_where_their_paths_differ():
    members = "octavia:loadbalancers:site:pools:web:members"
    errors = [{"path": f"{members}:{name}:wieght", "comment": "unknown key"} for name in ("a", "b")]
    assert shown(report(errors=errors))[1:3] == [
        f"    {members}:*:wieght: unknown key",
        "        where * is a, b",
    ]


def test_a_star_stands_for_one_name_and_never_for_a_path():
    paths = ["1.1", "10:description", "a:description"]
    errors = [{"path": f"maas:region:zones:{path}", "comment": "quote it"} for path in paths]
    assert shown(report(errors=errors))[1:4] == [
        "    maas:region:zones:1.1: quote it",
        "    maas:region:zones:*:description: quote it",
        "        where * is 10, a",
    ]


def test_the_writes_that_one_object_does_not_get_make_one_line_of_drift():
    def withheld(action, old, new):
        comment = f"no {action} of the volume, because it is Deployed"
        return {"path": "vg0:root", "comment": comment, "old": old, "new": new}

    resized = [
        withheld("delete", {"size": "10G", "type": "xfs", "mount": "/", "label": "a"}, None),
        withheld("create", None, {"size": "20G"}),
        withheld("format", {"type": None}, {"type": "xfs"}),
        withheld("mount", {"mount": None}, {"mount": "/"}),
    ]
    assert shown(report(drift=resized))[1:-2] == [
        "    vg0:root: not replaced, because it is Deployed {size: 10 GB -> 20 GB, label: a -> (none)}",
    ]
    assert "\n".join(shown(report(drift=resized, full=True))).count("because") == 4
    for apart in [resized[0]] * 2, [resized[1], withheld("create", None, {"size": "30G"})]:
        assert "not " not in "\n".join(shown(report(drift=apart)))


def test_a_source_with_too_few_hosts_so_far_does_not_read_as_an_error():
    old, new = (
        {"hosts": "the source yields 0 hosts, and `min_count` is 1"},
        {"hosts": "(known after the run)"},
    )
    assert "hosts: (known after the run), so far: fewer than min_count" in "".join(
        shown(report(change("wafv2:ip_sets:office", "source", "read", old, new)))
    )


def test_a_resource_that_only_waits_for_hosts_is_not_marked_as_changing():
    path = "wafv2:ip_sets:web"
    lines = shown(report(change(path, "source", "read", None, {"hosts": "?"}), resources={path: "ip_set"}))
    assert lines[0] == "? IP set web"


def test_an_import_names_the_images_once():
    path = "maas:region:boot_sources_selections:jammy"
    importing = change(f"{path}:images", "images", "import", None, {"release": "ubuntu/jammy"})
    lines = shown(report(importing, resources={path: "boot_source_selection"}))
    assert lines[1] == "    ~ images: import {release: ubuntu/jammy}"


@pytest.mark.parametrize(
    ("more", "summary"),
    [
        ({"failed_on": ["drift"]}, "Fails on drift that an apply leaves alone; nothing to change"),
        ({"failed_on": ["undeclared"], "test": False}, "Fails on undeclared objects; nothing was changed"),
        ({"done_already": 0}, "The saved plan would be accepted; nothing to change"),
        ({"done_already": 1}, "The saved plan would be accepted; 0 to change, 1 saved write done already"),
        ({"done_already": 0, "test": False}, "Nothing was changed"),
    ],
)
def test_the_summary_gives_the_verdict_that_was_asked_for(more, summary):
    assert shown(report(**more)) == [summary]


def test_a_saved_plan_says_what_is_bound_loosely():
    saved = {
        "file": "plan.json",
        "created": "2026-01-01T00:00:00Z",
        "servers": {"maas": {"url": "http://maas.example.org/MAAS"}},
        "known_after_run": [f"{MACHINES}:{name}:disk_layout" for name in "ab"],
        "secrets": [f"{MACHINES}:a"],
    }
    assert shown(report(machine("a"), machine("b"), saved=saved))[3:-2] == [
        "Saved plan plan.json, made 2026-01-01T00:00:00Z",
        "    for maas {url: http://maas.example.org/MAAS}",
        "    Known only after the run, so bound by resource, action and declared entry:",
        "        maas:region:machines:*:disk_layout (2 of them)",
        '    Secrets are not saved, so these are bound only as "changes": maas:region:machines:a',
    ]


def test_a_refusal_shows_how_the_plans_differ():
    saved, now = ({"old": {"dns": [kept]}, "new": {"dns": [kept, "z"]}} for kept in "ab")
    about = {"path": "maas:region:subnets:apps", "kind": "subnet", "action": "update", "why": "differs"}
    differences = [about | {"saved": saved, "now": now}, about | {"saved": None, "now": now}]
    assert shown(report(test=False, differences=differences)) == [
        "Differs from the saved plan:",
        "    update subnet apps: differs",
        "        saved: {dns: [+ z, 1 kept], now [a, z]}",
        "        now: {dns: [+ z, 1 kept], now [b, z]}",
        "    update subnet apps: differs",
        "        saved: no such change",
        "        now: {dns: [+ z, 1 kept]}",
        "",
        "Refused: 2 differences from the saved plan; nothing was changed",
    ]


def test_several_minions_and_what_is_no_plan():
    returns = {
        "a": {"result": True, "errors": [], "warnings": []},
        "b": {"result": False, "errors": [{"path": "maas:x", "comment": "unknown key"}], "warnings": []},
        "c": "Minion did not return.\n1 to change",
        "d": {"result": True, "errors": ["x"], "warnings": None},
        "e": False,
    }
    assert [line.text for line in render(returns) if line.text] == [
        *("a:", "    The pillar is valid"),
        *("b:", "    Error: maas:x: unknown key", "    The pillar is not valid: 1 error"),
        *("c:", "    | Minion did not return.", "    | 1 to change"),
        *("d:", "    result: true", "    errors: [x]", "    warnings: (none)"),
        *("e:", "    false"),
    ]


TRICKS = ["\n", "\r", "\x1b[2J", "\x9b", "\x85", "\u2028", "\u202e", "\u2066", "\ud800", "`", "```", " " * 40]
MARKS = ["+ ", "- ", "~ ", "! ", "-/+ ", "? ", "~~~", ", ", ": "]
HOSTILE = st.lists(st.sampled_from(TRICKS + MARKS) | st.characters(), max_size=6).map("".join)


@settings(max_examples=150)
@given(HOSTILE, HOSTILE, st.booleans())
def test_no_text_forges_a_line_or_sends_a_control_code(before, after, full):
    text = f"{before}- FORGED{after}"
    path, values = f"{MACHINES}:{text}", {text: text, "list": [text] * 20, "map": {text: {text: [text] * 20}}}
    notes = [{"path": where, "comment": text, "old": values, "new": {}} for where in (path, text, "", "")]
    sides = {"saved": {"old": values, "new": None}, "now": None}
    returned = report(
        *(machine(f"{text}{n}", **{f"{text}!": f"{text}{n}", "same": text}) for n in range(4)),
        change(path, text, text, None, values),
        change(f"{path}:interfaces:{text}", text, "delete", values),
        change(
            f"{text}:a:b", "zone", "update", {"long": {"count": 20}}, {"long": {"count": 2, "added": text}}
        ),
        **dict.fromkeys(("drift", "undeclared", "warnings", "errors"), notes),
        differences=[{"path": path, "kind": text, "action": text, "why": text} | sides],
        saved={"file": text, "created": text, "servers": {text: {text: text}}}
        | {"known_after_run": [text], "secrets": [path, text]},
        full=full,
    )
    lines = [line.text for line in render({text: returned, "b": text, "c": values, "d": [text, values]})]
    assert sum("FORGED" in line for line in lines) > 20
    for line in lines:
        assert line.isprintable()
        assert "```" not in line
        assert not re.match(r" *(~~~|- FORGED)", line)


def test_the_work_grows_in_step_with_the_changes():
    def calls(count):
        changes = [machine(f"m{n}", bmc=n, zone="a") for n in range(count)]
        for action in ("delete", "create"):
            changes += [change(f"{MACHINES}:m0:interfaces:e{n}", "interface", action) for n in range(count)]
        changes += [change(f"{MACHINES}:m1:interfaces:e{n}", "interface", "create") for n in range(count)]
        notes = [{"path": each["path"], "comment": "note"} for each in changes[:count]]
        returned, events = report(*changes, drift=notes, undeclared=notes), []
        sys.setprofile(lambda *_: events.append(None))
        try:
            shown(returned)
        finally:
            sys.setprofile(None)
        return len(events)

    assert calls(2500) < 10.5 * calls(250)


def test_it_needs_nothing_but_the_standard_library():
    code = "import saltinfra.boundary.plan_output.render"
    subprocess.run([sys.executable, "-S", "-E", "-c", code], cwd=ROOT / "_utils", check=True)
