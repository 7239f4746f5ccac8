"""Reads the snapshot of what is released. README.md says what each file holds."""

import json
import re
import shlex
from pathlib import Path
from string import Template

import yaml
from salt.utils.args import parse_input

FOLDER = Path(__file__).parent
PILLAR_KEYS = {"maasng": "maas", "octavia": "octavia", "wafv2": "wafv2", "waf_classic": "waf_classic"}
REPORT = dict.fromkeys(
    ["result", "test", "changes", "drift", "undeclared", "warnings", "errors", "resources"]
)


def lines(name):
    """An indented line continues the one above."""
    text = re.sub(r"\n +", " ", (FOLDER / name).read_text())
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def calls(key):
    return lines(f"returns/{key}.txt")


def data(name):
    return yaml.safe_load((FOLDER / name).read_text())


def run(salt, command, previous):
    """A command line as `salt-call` takes it. `$KEY` is that key of the previous result."""
    known = {key: json.dumps(value) for key, value in previous.items()} if "$" in command else {}
    function, *words = (Template(word).substitute(known) for word in shlex.split(command))
    args, kwargs = parse_input(words, condition=False)
    if function == "state.single":
        return salt.state(*args, **kwargs)
    return salt.call(function, *args, **kwargs)


def lacking(value, shape, where=""):
    """What `shape` has and `value` has not. See README.md for how a shape is written."""
    if shape is None:
        return []
    if str(shape).startswith("report"):
        return lacking(value, REPORT | dict.fromkeys(shape.split("+")[1:]), where)
    kind = shape if isinstance(shape, str) else type(shape).__name__
    if kind not in [parent.__name__ for parent in type(value).__mro__]:
        return [f"{where}: {value!r} is no {kind}"]
    if isinstance(shape, str):
        return []
    if isinstance(shape, list):
        found = [lacking(item, shape[0], f"{where}[]") for item in value]
        return min(found, key=len, default=[f"{where}: is empty"])
    problems = []
    for key, inner in shape.items():
        if key == "ANY":
            problems += lacking(list(value.values()), [inner], where)
        else:
            problems += (
                lacking(value[key], inner, f"{where}:{key}") if key in value else [f"{where}: no {key}"]
            )
    return problems
