"""The states behind the old formula's SLS files."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from saltinfra.boundary import results
from saltinfra.boundary.states import States
from saltinfra.core.words import some

__virtualname__ = "maasng"
_maas, _pipeline = States("maasng", globals()), States("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def region_managed(name: str, **kwargs: Any) -> dict[str, Any]:
    """Like `managed`, for all of the pillar but its machines.

    Example::

        region:
          maasng.region_managed
    """
    return _maas.managed(name, kwargs, "apply_region")


def machine_addresses_assigned(name: str, **kwargs: Any) -> dict[str, Any]:
    """The pillar's machines, or `machines`, have their interfaces. Each must be Ready or deployed already.

    Example::

        addresses:
          maasng.machine_addresses_assigned
    """
    return _maas.managed(name, kwargs, "assign_machine_addresses")


def machine_status_awaited(name: str, req_status: Any = "Ready", **kwargs: Any) -> dict[str, Any]:
    """The machines have the status. Takes the arguments of `maas.wait_for_machine_status`.

    Example::

        settled:
          maasng.machine_status_awaited:
            - req_status: Ready|Deployed
    """
    report = _maas.report("await_machine_status", kwargs | {"req_status": req_status})
    result = results.of_one(name, report)
    if not result["result"]:
        return result
    lines = _by_status(report["machines"].items()) or ["There is no machine to wait for."]
    has_news = report["changes"] or report["warnings"]
    return result | {"comment": "\n".join([*lines, result["comment"]] if has_news else lines)}


def machine_status_shown(name: str, **kwargs: Any) -> dict[str, Any]:
    """Changes nothing, and lists all of MAAS's machines by status.

    Example::

        status:
          maasng.machine_status_shown
    """
    status = _pipeline.report("machines_status", kwargs)
    if "errors" in status:
        return results.of_one(name, status)
    lines = _by_status((machine["hostname"], machine["status"]) for machine in status["machines"])
    return {
        "name": name,
        "result": True,
        "changes": {},
        "comment": "\n".join(lines) or "There is no machine.",
    }


def _by_status(machines: Iterable[tuple[str, str]]) -> list[str]:
    groups = defaultdict(list)
    for hostname, status in machines:
        groups[status].append(hostname)
    return [
        f"{status} ({len(names)}): {some(names, results.MOST_IN_FULL)}" for status, names in groups.items()
    ]
