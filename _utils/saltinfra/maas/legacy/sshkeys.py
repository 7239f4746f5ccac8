"""The old functions for SSH keys."""

from saltinfra.core.call import Call
from saltinfra.core.plan import Obj
from saltinfra.maas.legacy.adapter import keyed, outcome, region
from saltinfra.maas.region.sshkeys import SshKeys, label_of, type_and_body


def list_sshkeys(call: Call) -> Obj:
    return keyed(region(call).read(SshKeys.endpoint), "key")


def get_sshkey(call: Call, sshkey: str) -> Obj:
    keys, wanted = list_sshkeys(call), type_and_body(sshkey)
    alike = (obj for text, obj in keys.items() if wanted and type_and_body(text) == wanted)
    return keys.get(str(sshkey)) or next(alike, {"error": "MAAS does not have this SSH key"})


def add_sshkey(call: Call, sshkey: str) -> Obj:
    call.expect_no_more()
    label = label_of(sshkey) or "key"
    report = call.operations.converge_one(SshKeys.noun, label, {"key": sshkey}, call.test)
    return {"new": outcome(report, f"SSH key {label}", "added")}
