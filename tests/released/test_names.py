"""Released functions, states, pillar keys, SLS names and make targets are all still there."""

import inspect
import re
import subprocess

import pytest

from sandbox.process import ROOT
from tests.released import snapshot

ENTRY_KEYS = "id absent prune replace existing"


def signatures(file):
    """Each name, with its released arguments."""
    for line in snapshot.lines(file):
        head, names = line.split("): ")
        module, arguments = head.split("(", 1)
        released = inspect.getfullargspec(eval(f"lambda {arguments}: None"))
        yield from ((f"{module}.{name}", released) for name in names.split())


def with_defaults(names, defaults):
    names, defaults = names or [], [f"={value!r}" for value in defaults or []]
    return [
        name + end for name, end in zip(names, [""] * (len(names) - len(defaults)) + defaults, strict=True)
    ]


@pytest.mark.parametrize(
    ("file", "argspec"), [("functions.txt", "sys.argspec"), ("states.txt", "sys.state_argspec")]
)
def test_released_arguments_come_first_in_order_with_their_defaults(salt, file, argspec):
    shown = salt.call(argspec, "*")
    for name, released in signatures(file):
        assert name in shown
        old = with_defaults(released.args, released.defaults)
        new = with_defaults(shown[name]["args"], shown[name]["defaults"])
        assert new[: len(old)] == old, name
        assert all("=" in added for added in new[len(old) :]), name
        assert shown[name]["varargs"] or not released.varargs, name
        assert shown[name]["kwargs"] or not released.varkw, name


def test_every_released_function_has_the_shape_of_its_result_recorded():
    called = {line.split()[0] for key in snapshot.PILLAR_KEYS.values() for line in snapshot.calls(key)}
    assert dict(signatures("functions.txt")).keys() - called == set()


def test_every_released_state_answers_in_salts_form(salt):
    """The profile does not exist, so no state asks a server. Results with changes are in `returns/`."""
    for name, released in signatures("states.txt"):
        required = released.args[: len(released.args) - len(released.defaults or ())]
        result = salt.state(name, test=True, profile="none", **dict.fromkeys(required, "x"))
        assert result.keys() >= {"name", "result", "changes", "comment"}, name


@pytest.mark.parametrize(("module", "top"), snapshot.PILLAR_KEYS.items())
def test_released_pillar_keys_are_known(salt, module, top):
    """A made-up key goes beside them, which shows that `validate` has looked at that place."""
    for line in snapshot.lines("pillar_keys.txt"):
        path, keys = line.replace("+", ENTRY_KEYS).split(" = ")
        first, *steps = path.split(":")
        if first != top:
            continue
        tree = {key: "NAME" if key == "name" else None for key in [*keys.split(), "made_up"]}
        for step in reversed(steps):
            tree = [tree] if step == "0" else {step: tree}
        report = salt.call(f"{module}.validate", tree)
        remarks = report["errors"] + report["warnings"]
        unknown = [remark["path"] for remark in remarks if "unknown key" in remark["comment"]]
        assert unknown == [f"{path}:made_up"], remarks


def test_the_old_formulas_power_keys_get_maass_names(region, maas):
    nova = ["os_tenantname", "os_username", "os_password", "os_authurl", "nova_id"]
    power = {"power_type": "ipmi", "power_address": "198.51.100.1", "power_password": "hunter22"}
    machine = {"interface": {"mac": "00:00:5e:00:53:01"}, "power_parameters": power}
    region.apply({"region": {"machines": {"web01": machine}}})
    assert maas.machine("web01").power.parameters["power_pass"] == "hunter22"
    # The simulator has no nova driver, so those names show in the refusal.
    power |= {f"power_{key}": "text" for key in nova}
    (error,) = region.plan({"region": {"machines": {"web01": machine}}})["errors"]
    assert set(re.findall(r"has no setting `(\w+)`", error["comment"])) == set(nova)


def test_released_sls_names_keep_their_state_ids(minion):
    released = snapshot.data("names.yaml")["sls"]
    shown = minion.call("state.show_sls", ",".join(released))
    assert shown.code == 0, shown
    assert {(state["__sls__"], id) for id, state in shown.data.items()} >= released.items()


def test_released_make_targets_are_there():
    rules = subprocess.run(["make", "-pq", "clean"], cwd=ROOT, capture_output=True, text=True).stdout
    targets = {line.partition(":")[0] for line in rules.splitlines()}
    assert set(snapshot.data("names.yaml")["make"]) - targets == set()
