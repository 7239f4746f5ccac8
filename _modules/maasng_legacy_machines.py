"""The old formula's machine functions."""

from typing import Any

from saltinfra.boundary import legacy
from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def list_machines(status_filter: Any = None, **kwargs: Any) -> Any:
    """All machines, or those with one of the statuses, by hostname.

    CLI Example: salt-call maasng.list_machines status_filter=Ready,Deployed
    """
    return _maas.delegate(legacy.machines.list_machines, kwargs, status_filter)


def get_machine(hostname: str, **kwargs: Any) -> Any:
    """One machine, as the server returns it; if there is none, `{"error": {0: text}}`.

    CLI Example: salt-call maasng.get_machine web01
    """
    return _maas.delegate(legacy.machines.get_machine, kwargs, hostname)


def create_machine(hostname: str = "", **kwargs: Any) -> dict[str, Any]:
    """Enlist and commission a machine from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_machine web02 pxe_interface_mac=00:00:5e:00:53:02 power_type=manual
    """
    return _maas.create("machine", hostname, kwargs)


def update_machine(hostname: str = "", **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a machine.

    CLI Example: salt-call maasng.update_machine web01 description=Front
    """
    return _maas.update("machine", hostname, kwargs)


def delete_machine(hostname: str, **kwargs: Any) -> Any:
    """Delete a machine, if it exists. One that is in use takes `force=True`.

    CLI Example: salt-call maasng.delete_machine web02
    """
    return _maas.delegate(legacy.machines.delete_machine, kwargs, hostname)


def machine_power_state(hostname: str, **kwargs: Any) -> Any:
    """Ask a machine's BMC whether it is on.

    CLI Example: salt-call maasng.machine_power_state web01
    """
    from saltinfra.maas.machines import actions

    return _maas.query(actions.power_state, kwargs, name=hostname)


def action_machine(hostname: str, action: str, comment: str | None = None, **kwargs: Any) -> Any:
    """Start one of MAAS's operations on a machine, such as deploy, release or mark_broken.

    CLI Example: salt-call maasng.action_machine web01 power_off
    """
    return _maas.delegate(legacy.machines.action_machine, kwargs, hostname, action, comment)


_maas.publish()
