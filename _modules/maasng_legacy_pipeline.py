"""What the old formula's SLS files do, as reports."""

from typing import Any

from saltinfra.boundary import legacy
from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def apply_region(**kwargs: Any) -> dict[str, Any]:
    """Like `apply`, for all of the pillar but its machines.

    CLI Example: salt-call maasng.apply_region
    """
    return _maas.act(legacy.pipeline_stages.plan_region, kwargs, with_tree=True)


def assign_machine_addresses(machines: Any = None, **kwargs: Any) -> dict[str, Any]:
    """What `maas.process_assign_machines_ip` does, as a report.

    CLI Example: salt-call maasng.assign_machine_addresses
    """
    return _maas.act(legacy.pipeline_stages.plan_addresses, kwargs, with_tree=True, machines=machines)


def await_machine_status(**kwargs: Any) -> Any:
    """What `maas.wait_for_machine_status` does, as a report.

    CLI Example: salt-call maasng.await_machine_status req_status='Ready|Deployed'
    """
    return _maas.delegate(legacy.pipeline_stages.await_status, kwargs)


_maas.publish()
