"""Commissioning, testing and release scripts."""

import base64
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import timedelta

import yaml

from sandbox.maas.errors import Refusal, invalid, text
from sandbox.maas.forms import Errors, split_list
from sandbox.maas.model import render
from sandbox.maas.region import BUILT_IN_SCRIPTS, Region
from sandbox.maas.revisions import Revision
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json, Row, Table
from sandbox.server import Reply

# The words for each number of a field.
_ENUMS = {
    "type": {0: "commissioning", 2: "testing test", 3: "release"},
    "hardware_type": {0: "node machine", 1: "cpu", 2: "memory", 3: "storage", 4: "network", 5: "gpu"},
    "parallel": {0: "disabled", 1: "instance", 2: "any"},
}
_PARALLEL_NAMES = ["Disabled", "Run along other instances of this script", "Run along any other script."]
_FLAGS = ("destructive", "may_reboot", "recommission", "apply_configured_networking")
_OVERRIDDEN = "May not override values defined in embedded YAML."
_BUILT_IN_COMMISSIONING = (
    "20-maas-01-install-lldpd 20-maas-02-dhcp-unconfigured-ifaces 30-maas-01-bmc-config "
    "20-maas-03-machine-resources 40-maas-01-machine-config-hints 50-maas-01-commissioning "
    "maas-support-info maas-lshw maas-list-modaliases maas-get-fruid-api-data maas-kernel-cmdline "
    "maas-serial-ports maas-capture-lldpd"
)
# With their hardware type and tags.
_BUILT_IN_TESTS = {
    "smartctl-validate": (3, "commissioning storage"),
    "smartctl-short": (3, "storage"),
    "memtester": (2, "memory"),
    "stress-ng-cpu-short": (1, "cpu"),
}


@dataclass(eq=False)
class Script(Row):
    name: str = ""
    title: str = ""
    description: str = ""
    type: int = 2
    hardware_type: int = 0
    parallel: int = 0
    timeout: timedelta = field(default_factory=timedelta)
    tags: list[str] = field(default_factory=list)
    for_hardware: list[str] = field(default_factory=list)
    destructive: bool = False
    may_reboot: bool = False
    recommission: bool = False
    apply_configured_networking: bool = False
    default: bool = False
    history: list[Revision] = field(default_factory=list)  # newest first

    def json(self, include_script: bool = False) -> Json:
        hardware = _word("hardware_type", self.hardware_type)
        return render(
            self,
            f"scripts/{self.name}",
            f"id name title description tags for_hardware default {' '.join([*_ENUMS, *_FLAGS])}",
            type_name=f"{_word('type', self.type).capitalize()} script",
            hardware_type_name=hardware.upper() if hardware.endswith("pu") else hardware.capitalize(),
            parallel_name=_PARALLEL_NAMES[self.parallel],
            timeout=str(self.timeout),
            results={},
            parameters={},
            packages={},
            history=[
                {"id": r.id, "comment": r.comment, "created": r.created}
                | ({"data": base64.b64encode(r.text.encode()).decode()} if include_script else {})
                for r in self.history
            ],
        )


def _word(field: str, number: int) -> str:
    return _ENUMS[field][number].split()[0]


def _number(field: str, value: str) -> int | None:
    return next((n for n, words in _ENUMS[field].items() if value.lower() in (str(n), *words.split())), None)


def _scripts(region: Region) -> Table[Script]:
    table = Table[Script]("Script")
    for number, name in enumerate(_BUILT_IN_COMMISSIONING.split(), 1):
        table.add(
            Script(name, type=0, tags=["node"], default=True, history=[Revision(number, "#!/bin/sh\n")])
        )
    for name, (hardware_type, tags) in _BUILT_IN_TESTS.items():
        history = [Revision(table.next_id, "#!/bin/sh\n")]
        table.add(Script(name, hardware_type=hardware_type, tags=tags.split(), default=True, history=history))
    table.next_id = BUILT_IN_SCRIPTS + 1
    return table


def script_choices(region: Region, type: str) -> set[str]:
    """The names and tags by which scripts of that type can be chosen."""
    of_type = (script for script in region.part(_scripts) if script.type == _number("type", type))
    return {word for script in of_type for word in (script.name, *script.tags)}


def commissioning_scripts(region: Region, chosen: Collection[str] = ()) -> list[str]:
    """Those that a commissioning runs. The built-in ones run whichever are chosen."""
    return [
        script.name
        for script in region.part(_scripts)
        if script.type == 0
        and (script.default or _is_among(script, chosen) if chosen else "noauto" not in script.tags)
    ]


def testing_scripts(region: Region, chosen: Collection[str] = ()) -> list[Script]:
    return [s for s in region.part(_scripts) if s.type == 2 and _is_among(s, chosen or ["commissioning"])]


def _is_among(script: Script, chosen: Collection[str]) -> bool:
    return not {script.name, *script.tags}.isdisjoint(chosen)


def _timeout(errors: Errors, current: timedelta) -> timedelta:
    """Seconds, or hours:minutes:seconds."""
    value = errors.form.get("timeout")
    if re.fullmatch(r"\d+(:\d+){0,2}", value):
        return timedelta(
            seconds=sum(int(n) * 60**place for place, n in enumerate(reversed(value.split(":"))))
        )
    if value:
        errors.add("timeout", "Enter a valid duration.")
    return current


def _embedded(errors: Errors, content: str) -> Json:
    """The texts in a script's metadata header, with which the form must agree."""
    parts = re.split(r"(?im)^.*(?:start|end) MAAS 1\.0 script metadata.*$", content)
    try:
        header = yaml.safe_load(re.sub("(?m)^.*?#", "", parts[1])) if parts[1:] else None
    except yaml.YAMLError as error:
        raise invalid("script", f"Invalid YAML: {error}") from None
    header = header if isinstance(header, dict) else {}
    form, kind = errors.form, str(header.get("script_type", ""))
    if kind and "type" in form and _number("type", kind) != _number("type", form.get("type")):
        errors.add("script_type", _OVERRIDDEN)
    texts = {key: header[key] for key in ("name", "title", "description") if key in header}
    for key in (key for key in texts if form.get(key, texts[key]) != texts[key]):
        errors.add(key, _OVERRIDDEN)
    return texts


@route("POST", "scripts/", admin=True)
@route("PUT", "scripts/{key}", admin=True)
def save_script(call: Call, key: str | None = None) -> Json:
    table, form, errors = call.region.part(_scripts), call.form, Errors(call.form)
    script = table.lookup(key) if key else Script()
    content = form.files["script"].decode() if "script" in form.files else form.get("script")
    if script.default and content:
        errors.add("script", "Not allowed to change on default scripts.")
    elif not content and not script.history:
        errors.add("script", "Must be given a value")
    elif content and not content.startswith("#!"):
        errors.add("script", "Must start with shebang.")
    values: Json = {"history": call.region.revised(script.history, content, form.get("comment") or None)}
    values |= {"name": errors.required("name", script.name), "timeout": _timeout(errors, script.timeout)}
    values |= _embedded(errors, content)
    if shlex.quote(name := form.get("name", "kept")) != name:
        errors.add("name", f"Name '{name}' contains disallowed characters, e.g. space or quotes.")
    if table.named(values["name"]) not in (None, script):
        errors.add("name", "Script with this Name already exists.")
    for name in filter(form.get, _ENUMS):
        values[name] = _number(name, form.get(name))
        if values[name] is None:
            errors.add(name, f"Must be one of: {', '.join(_word(name, n) for n in _ENUMS[name])}.")
    errors.check()
    values |= {name: form.get(name).strip() for name in ("title", "description") if name in form}
    values |= {name: split_list([form.get(name)]) for name in ("tags", "for_hardware") if name in form}
    table.save(script, **values, **{name: form.flag(name) for name in _FLAGS if name in form})
    if (hardware := _word("hardware_type", script.hardware_type)) not in script.tags:
        script.tags.append(hardware)
    return script.json()


@route("GET", "scripts/")
def list_scripts(call: Call) -> list[Json]:
    wanted = {name: _number(name, call.query.get(name)) for name in _ENUMS if name in call.query}
    return [
        script.json(call.query.switch("include_script"))
        for script in call.region.part(_scripts)
        if all(getattr(script, name) == number for name, number in wanted.items())
    ]


@route("GET", "scripts/{key}")
def read_script(call: Call, key: str) -> Json:
    return call.region.part(_scripts).lookup(key).json(call.query.switch("include_script"))


@route("GET", "scripts/{key}", "download")
def download_script(call: Call, key: str) -> Reply:
    return text(call.region.part(_scripts).lookup(key).history[0].text, content_type="application/binary")


@route("DELETE", "scripts/{key}", admin=True)
def delete_script(call: Call, key: str) -> None:
    table = call.region.part(_scripts)
    script = table.lookup(key)
    if script.default:
        raise Refusal(400, "Unable to delete default script")
    table.remove(script)
