"""What a deployment records on its machine, as workload annotations. MAAS clears them at the release."""

from contextlib import suppress

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Item
from saltinfra.maas.machines.machines import Machines
from saltinfra.maas.machines.spec import Machine
from saltinfra.maas.machines.status import OUR_ANNOTATIONS, Status


def deploy_annotated(machines: Machines, item: Item[Machine], form: Obj, annotations: dict[str, str]) -> None:
    """Starts the deployment, after the machine has exactly these annotations of ours.

    Only a machine's owner can annotate it, so it is allocated first. A run that stops in between leaves it
    Allocated, and the next run goes on from there.
    """
    client, url, comment = machines.client, machines.url_of(item.obj), {"comment": form["comment"]}
    held = item.obj["workload_annotations"]
    # A machine that was marked broken and then fixed still has those of its last deployment.
    stale = dict.fromkeys((key for key in held if key.startswith(OUR_ANNOTATIONS)), "")
    differing = {key: text for key, text in (stale | annotations).items() if held.get(key, "") != text}
    allocates = bool(differing) and item.obj["status"] == Status.READY
    if allocates:
        client.post(machines.endpoint, {"system_id": item.obj["system_id"], **comment}, op="allocate")
    try:
        if differing:
            client.post(url, differing, op="set_workload_annotations")
        item.live = client.post(url, form, op="deploy")
    except InfraError as error:
        # MAAS changes storage only on a Ready machine, and that may be what it has refused.
        if allocates and error.failure is Failure.REFUSED:
            with suppress(InfraError):
                client.post(url, comment, op="release")
        raise
