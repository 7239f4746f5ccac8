"""MAAS machines, one at a time or one stage at a time."""

from typing import Any

from saltinfra.boundary.states import States

__virtualname__ = "maasng"
_maas = States("maasng", globals())


def __virtual__() -> str:
    return __virtualname__


def machine_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The machine is as the given pillar keys declare.

    Example::

        web01:
          maasng.machine_present:
            - pxe_interface_mac: "00:00:5e:00:53:01"
            - power_type: manual
            - status: ready
    """
    return _maas.present("machine", name, kwargs)


def machine_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The machine does not exist. One that is in use takes `force: true`.

    Example::

        web02:
          maasng.machine_absent
    """
    return _maas.absent("machine", name, kwargs)


def machine_stage(name: str, stage: str, **kwargs: Any) -> dict[str, Any]:
    """One stage is done for the pillar's machines, or `machines`: enlist, interfaces, storage or deploy.

    Example::

        disks:
          maasng.machine_stage:
            - stage: storage
    """
    if kwargs.get("machines", []) is None:  # what an empty Jinja loop leaves must not select them all
        kwargs["machines"] = []
    return _maas.managed(name, kwargs | {"stage": stage}, "apply_machine_stage")


def machines_reached(name: str, status: Any = "Ready", **kwargs: Any) -> dict[str, Any]:
    """The pillar's machines, or `machines`, have one of the statuses. See `maasng.wait_for_machines`.

    Example::

        settled:
          maasng.machines_reached:
            - status: [Ready, Deployed]
    """
    return _maas.run("wait_for_machines", name, kwargs, status=status)
