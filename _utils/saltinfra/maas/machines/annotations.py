"""What a deployment records on its machine, as workload annotations. MAAS clears them at the release."""

import json
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Item
from saltinfra.maas.kept import kept_machine
from saltinfra.maas.machines.lookup import read_machine
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.spec import Machine
from saltinfra.maas.machines.status import (
    OUR_ANNOTATIONS,
    REINSTALL_LABEL,
    REINSTALLED,
    REVISION,
    Status,
    is_reinstalling,
)
from saltinfra.maas.minions.keys import KeyPair, key_records

INSTALLED_FROM = {
    "distro_series",
    "hwe_kernel",
    "revision",
    "ephemeral_deploy",
    "enable_hw_sync",
    "interfaces",
    "disk_layout",
}


def declaration_digest(spec: Machine) -> str:
    """Of all that can make a machine due for a reinstall. None of that is secret."""
    declared = spec.model_dump(include=INSTALLED_FROM, exclude_unset=True, warnings=False)
    return sha256(json.dumps(declared, sort_keys=True, default=str).encode()).hexdigest()[:16]


def annotations_for(machines: Machines, item: Item[Machine]) -> dict[str, str]:
    """Those of the deployment that is about to start. An empty one is not written."""
    wiped_for = declaration_digest(item.spec) if is_reinstalling(item.obj) else ""
    return {
        REVISION: item.spec.revision or "",
        REINSTALLED: wiped_for,
        REINSTALL_LABEL: machines.reinstall_label,
    }


def deploy_annotated(
    machines: Machines, item: Item[Machine], form: Obj, annotations: dict[str, str], keys: KeyPair | None
) -> None:
    """Starts the deployment, with these annotations of ours, the record of the minion's key, and no others.

    Only a machine's owner can annotate it, so it is allocated first. A run that stops in between leaves it
    Allocated, and the next run goes on from there.
    """
    client, url, comment = machines.client, machines.url_of(item.obj), {"comment": form["comment"]}
    held, is_ready = item.obj["workload_annotations"], item.obj["status"] == Status.READY
    record = {keys.record_name: keys.public} if keys else {}
    if keys:
        form = form | {"comment": f"{form['comment']} ({keys.record_name})"}
    # A machine that was marked broken and then fixed still has those of its last deployment.
    stale = {key: "" for key in held if key.startswith(OUR_ANNOTATIONS)}
    if not is_ready:  # a key may be that of another run, which is about to deploy the machine with it
        stale = dict.fromkeys(stale.keys() - key_records(item.obj).keys(), "")
    differing = {
        key: text for key, text in (stale | annotations | record).items() if held.get(key, "") != text
    }

    def remove(names: Iterable[str]) -> None:
        """A record that stays does no harm, because the master checks which key the deployment named."""
        if emptied := dict.fromkeys(names, ""):
            with suppress(InfraError):
                client.post(url, emptied, op="set_workload_annotations")

    allocates = bool(differing) and is_ready
    if allocates:
        _allocate(machines, item, comment)
    try:
        if differing:
            client.post(url, differing, op="set_workload_annotations")
        item.live = kept_machine(client.post(url, form, op="deploy"))
    except InfraError as error:
        if not error.failure.may_have_written:
            remove(record)
        # MAAS changes storage only on a Ready machine, and that may be what it has refused.
        if allocates and error.failure is Failure.REFUSED and not _gave_back(machines, item, comment):
            error.args = (f"{error}; this run has allocated it, and the next goes on from there",)
        raise
    remove(key_records(item.obj).keys() - record.keys())


def _allocate(machines: Machines, item: Item[Machine], comment: Obj) -> None:
    try:
        machines.client.post(
            machines.endpoint, {"system_id": item.obj["system_id"], **comment}, op="allocate"
        )
    except InfraError as error:
        if error.failure is Failure.STALE:  # if another run of this user came first, both can go on
            error.failure = Failure.CONFLICT
        raise


def _gave_back(machines: Machines, item: Item[Machine], comment: Obj) -> bool:
    """Releases the machine, unless another run has deployed it by now. False if MAAS could not be asked."""
    try:
        if read_machine(machines.service, item.obj["system_id"])["status"] == Status.ALLOCATED:
            machines.client.post(machines.url_of(item.obj), comment, op="release")
    except InfraError:
        return False
    return True
