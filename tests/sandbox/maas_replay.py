"""Sends a recording of a real MAAS to the simulator, and finds the answers that differ.

To see every difference: python -m tests.sandbox.maas_replay RECORDING.jsonl...
"""

import json
import re
import sys
import time
from contextlib import nullcontext
from itertools import groupby
from pathlib import Path
from urllib.parse import urlencode

from urllib3 import encode_multipart_formdata

from sandbox.maas import Maas
from sandbox.maas.nodes.hardware import DISKS
from sandbox.maas.nodes.power import Power
from sandbox.maas.oauth import sign
from sandbox.maas.simulator import decoded
from sandbox.server import Request

# Values that the server makes up. Each is paired with the simulator's when first seen, and must then stay so.
GENERATED = {
    "system_id": r"(?!rack\d\d)[a-z0-9]{6}",
    "uuid": r"[0-9a-f-]{36}",
    "hostname": r"[a-z]+-[a-z]+",
}
# Values that change with the time or the key.
BLANKED = [
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|\+00:00)?",
    r"\w{3}, \d\d \w{3}\.? \d{4} \d\d:\d\d:\d\d",
    r"^20\d{6}(?=$|\.)",  # an image's version
    r"(?<=given )\d+ and now \d+",
    r"(?<=Nonce already used: )\w+",
    r"(?<=signature base string: &)[^']+",
]
# Lists that MAAS builds from sets, or reads in no order.
UNORDERED = {"service_set", "purpose", "Allow", "bcaches", "cache_sets"}
# The simulator has no NUMA nodes, and observes no addresses on the wire.
IGNORED = {"numanode_set", "discovered"}
HEADERS = ("Retry-After", "Allow", "WWW-Authenticate")


class Replay:
    def __init__(self, recording=""):
        self.second_set = Path(recording).parent.name.endswith("-2")
        self.maas = Maas(manual=True)
        self.ours = {}  # the simulator's value for each generated one
        self.sent = ""
        self.reused_headers = {}

    def differences(self, lines):
        """What differs, by line number."""
        found = {}
        for concurrent, group in groupby(enumerate(lines, 1), lambda item: item[1].get("concurrent")):
            with self.maas.overlapping() if concurrent else nullcontext():
                found |= {number: problems for number, line in group if (problems := self.play(line))}
        return found

    def play(self, line):
        self.sent += json.dumps([line.get(key) for key in ("form", "json", "args")])
        recorded, simulated = self.event(line) if "event" in line else self.exchange(line)
        self.pair(recorded, simulated)
        return list(compare(normal(self.translated(recorded)), normal(simulated)))

    def event(self, line):
        """An event returns nothing, or a system_id alone or in a dict."""
        arguments = self.translated(line["args"])
        seeding = self.second_set and line["event"] == "seed_machine"
        result = (self.seed if seeding else getattr(self.maas, line["event"]))(**arguments)
        if line["result"] is None:
            return None, None
        return line["result"], {"system_id": result["system_id"] if isinstance(result, dict) else result}

    def seed(self, commissioned=False, **arguments):
        """The second set's machines were written into MAAS's database, most without commissioning."""
        if commissioned:
            disks = arguments.get("disks", DISKS)
            arguments["disks"] = [d if isinstance(d, dict) else [*d, None, f"/dev/{d[0]}"] for d in disks]
        machine = self.maas.machine(self.maas.seed_machine(**arguments))
        region = self.maas.region
        account = {"power_user": "admin", "power_pass": "not-a-secret"}
        machine.power = Power("ipmi", account | {"power_address": f"198.18.1.{machine.number + 1}"})
        for interface in machine.interfaces:
            interface.params = {}
        if commissioned:
            machine.log("Ready")
        else:
            for link in machine.links()[1:]:
                region.addresses.remove(link)
                region.addresses.next_id -= 1
        return machine.system_id

    def exchange(self, line):
        reply = self.maas(self.request(self.translated(line)))
        return (
            answer(line["status"], line["content_type"], line.get("headers", {}), line["body"]),
            answer(reply.status, reply.headers.get("Content-Type"), reply.headers, decoded(reply)),
        )

    def request(self, line):
        form = [tuple(pair) for pair in line["form"]]
        match line.get("encoding"):
            case "json":
                body, kind = json.dumps(line["json"]).encode(), "application/json"
            case "raw":
                body, kind = line["data"].encode(), "application/octet-stream"
            case encoding if encoding == "multipart" or line.get("files"):
                files = [(name, (name, content)) for name, content in dict(line.get("files", {})).items()]
                body, kind = encode_multipart_formdata(form + files)
            case _:
                body, kind = urlencode(form).encode(), "application/x-www-form-urlencoded"
        query = line.get("raw_query") or urlencode([tuple(pair) for pair in line["query"]])
        headers = {"content-type": kind, "authorization": self.authorization(line.get("auth", "admin"))}
        return Request(line["method"], f"{line['path']}?{query}", headers, body)

    def authorization(self, auth):
        key, now = self.maas.token, int(time.time())
        if auth == "none":
            return ""
        if auth == "user":
            return sign(self.maas.token_of("alice"))
        if auth.startswith("nonce-"):
            return self.reused_headers.setdefault(auth, sign(key))
        defects = {
            "admin": {},
            "unknown-consumer": {"consumer_key": "x" * 18},
            "unknown-token": {"token": "x" * 18},
            "wrong-secret": {"signature": "%26wrong"},
            "timestamp-400s-old": {"timestamp": str(now - 400)},
            "timestamp-200s-old": {"timestamp": str(now - 200)},
            "timestamp-1h-ahead": {"timestamp": str(now + 3600)},
            "no-nonce": {"nonce": None},
            "unescaped-ampersand-in-signature": {"signature": "&" + key.split(":")[2]},
        }
        return sign(key, **defects[auth])

    def pair(self, recorded, simulated, key=None):
        if isinstance(recorded, dict) and isinstance(simulated, dict):
            for name in recorded.keys() & simulated.keys():
                self.pair(recorded[name], simulated[name], name)
        elif isinstance(recorded, list) and isinstance(simulated, list):
            for items in zip(recorded, simulated, strict=False):
                self.pair(*items)
        elif (
            key in GENERATED
            and all(re.fullmatch(GENERATED[key], str(value)) for value in (recorded, simulated))
            and recorded not in self.sent
            and simulated not in self.ours.values()
        ):
            self.ours.setdefault(recorded, simulated)

    def translated(self, data):
        encoded = json.dumps(data)
        for recorded, simulated in self.ours.items():
            encoded = encoded.replace(recorded, simulated)
        return json.loads(encoded)


def answer(status, content_type, headers, body):
    kept = {name: headers[name].split(", ") for name in HEADERS if name in headers}
    return {"status": status, "type": (content_type or "").partition(";")[0], **kept, "body": body}


def normal(value, key=None):
    if isinstance(value, dict):
        if "results" in value and "system_id" in value:
            value = script_run(value)
        if value.get("label") == "stable":  # a synced image's files have made-up names and content
            made_up = dict.fromkeys(["filename", "filename_on_disk", "sha256"])
            value = value | {"files": {file["filetype"]: file | made_up for file in value["files"].values()}}
        return {normal(name): normal(item, name) for name, item in value.items() if name not in IGNORED}
    if isinstance(value, list):
        items = [normal(item) for item in value]
        return sorted(items, key=lambda item: json.dumps(item, sort_keys=True)) if key in UNORDERED else items
    if isinstance(value, str):
        value = re.sub("|".join(BLANKED), "*", value)
        return re.sub(
            r"'[^']*'(, '[^']*')+", lambda choices: ", ".join(sorted(choices[0].split(", "))), value
        )
    return value


def script_run(run):
    """What says which script failed and why. The simulator has no times, and no output of the others."""

    def script(result):
        disk = result["parameters"].get("storage", {}).get("value")
        kept = {key: result[key] for key in ("name", "status", "status_name", "exit_status")}
        output = result.get("output") if result["status_name"] == "Failed" else "output" in result
        return kept | {"disk": disk["name"] if isinstance(disk, dict) else None, "output": output}

    scripts = sorted(map(script, run["results"]), key=lambda result: result["name"])
    return {key: run[key] for key in ("id", "system_id", "type_name", "status_name")} | {"results": scripts}


def compare(recorded, simulated, where=""):
    if isinstance(recorded, dict) and isinstance(simulated, dict):
        for key in {**recorded, **simulated}:
            yield from compare(
                recorded.get(key, "(absent)"), simulated.get(key, "(absent)"), f"{where}.{key}"
            )
    elif isinstance(recorded, list) and isinstance(simulated, list) and len(recorded) == len(simulated):
        for index, items in enumerate(zip(recorded, simulated, strict=True)):
            yield from compare(*items, f"{where}[{index}]")
    elif recorded != simulated or type(recorded) is not type(simulated):
        yield f"{where}: MAAS {recorded!r:.300}, simulator {simulated!r:.300}"


def read(recording):
    return [json.loads(line) for line in Path(recording).read_text().splitlines()]


def report(lines, differences):
    return "\n".join(
        f"line {number} ({lines[number - 1]['note']})\n    " + "\n    ".join(problems[:5])
        for number, problems in differences.items()
    )


if __name__ == "__main__":
    for recording in sys.argv[1:]:
        lines = read(recording)
        differences = Replay(recording).differences(lines)
        print(f"{Path(recording).stem}: {len(lines) - len(differences)} of {len(lines)} lines match")
        print(report(lines, differences))
