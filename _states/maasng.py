"""Canonical MAAS: the whole region, or one object at a time."""

from typing import Any

from saltinfra.boundary.states import States
from saltinfra.core.arguments import given

_maas = States("maasng", globals())


def managed(name: str, **kwargs: Any) -> dict[str, Any]:
    """The region is as the `maas` pillar, or `tree`, declares. `only` limits it to some pillar paths.

    Example::

        region:
          maasng.managed
    """
    return _maas.managed(name, kwargs)


def address_pool_synced(name: str, **kwargs: Any) -> dict[str, Any]:
    """Each host of the pool has its address, and the released ones have none. `name` is a label.

    Example::

        addresses:
          maasng.address_pool_synced
    """
    return _maas.run("apply_address_pool", name, kwargs)


def machine_stage(name: str, stage: str, **kwargs: Any) -> dict[str, Any]:
    """One stage is done for the pillar's machines, or `machines`: enlist, interfaces, storage or deploy.

    Example::

        disks:
          maasng.machine_stage:
            - stage: storage
    """
    if kwargs.get("machines", []) is None:  # an empty Jinja loop leaves null, which would select all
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


@_maas.takes_keys_of("interface")
def interface_present(name: str, machine: str, **kwargs: Any) -> dict[str, Any]:
    """The interface exists, with the given pillar keys. On a machine that is not Ready, it is left alone.

    Example::

        bond0:
          maasng.interface_present:
            - machine: web01
            - type: bond
            - parents: [eth1, eth2]
    """
    return _maas.run("apply_interface", name, kwargs, name=name, machine=machine)


def interface_absent(name: str, machine: str, **kwargs: Any) -> dict[str, Any]:
    """The interface does not exist, nor any bond, VLAN interface or bridge that is built on it.

    Example::

        bond0:
          maasng.interface_absent:
            - machine: web01
    """
    return _maas.run("delete_interface", name, kwargs, name=name, machine=machine)


@_maas.takes_keys_of("fabric")
def fabric_present(name: str, description: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """The fabric exists, with the given pillar keys.

    If it does not, a `fabric-N` that holds the subnets which the pillar declares for it is renamed.

    Example::

        datacentre:
          maasng.fabric_present:
            - class_type: 10g
    """
    return _maas.run("apply_fabric", name, kwargs | given(description=description), name=name)


@_maas.takes_keys_of("vlan")
def vlan_present(name: str, vid: int | None = None, **kwargs: Any) -> dict[str, Any]:
    """The VLAN exists in `fabric`. `name` is its name, or, without `vid`, its VID.

    Example::

        apps:
          maasng.vlan_present:
            - fabric: datacentre
            - vid: 30
            - mtu: 9000
    """
    return _maas.present("vlan", name, kwargs | ({} if vid in (None, 0, "0") else {"name": name}), key=vid)


def vlan_absent(name: str, vid: int | None = None, **kwargs: Any) -> dict[str, Any]:
    """The VLAN does not exist in `fabric`. MAAS moves its subnets to the untagged VLAN.

    Example::

        apps:
          maasng.vlan_absent:
            - fabric: datacentre
            - vid: 30
    """
    return _maas.absent("vlan", name, kwargs, key=vid)


@_maas.takes_keys_of("subnet")
def subnet_present(
    cidr: str | None = None,
    name: str | None = None,
    fabric: str | None = None,
    gateway_ip: str | None = None,
    vlan: int | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The subnet exists, with the given pillar keys. For the named arguments, null means unmanaged.

    Example::

        apps:
          maasng.subnet_present:
            - cidr: 10.30.0.0/24
            - fabric: datacentre
            - vlan: 30
    """
    keys = given(cidr=cidr, fabric=fabric, gateway_ip=gateway_ip, vlan=vlan)
    return _maas.present("subnet", name or cidr, kwargs | keys)


@_maas.takes_keys_of("iprange")
def iprange_present(
    name: str,
    type_range: str | None = None,
    start_ip: str | None = None,
    end_ip: str | None = None,
    subnet: str | None = None,
    comment: str | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The range exists; `name` is a label. Without `subnet`, it goes in the one that holds its start.

    Example::

        switches:
          maasng.iprange_present:
            - type: reserved
            - start: 10.30.0.240
            - end: 10.30.0.254
    """
    keys = given(type_range=type_range, start_ip=start_ip, end_ip=end_ip, subnet=subnet, comment=comment)
    return _maas.present("iprange", name, kwargs | keys)


def setting_present(name: str, value: Any, **kwargs: Any) -> dict[str, Any]:
    """The setting has this value.

    Example::

        upstream_dns:
          maasng.setting_present:
            - value: [192.0.2.53]
    """
    return _maas.present("setting", name, kwargs | {"value": value})


def sshkey_absent(name: str, sshkey: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """The API key's user does not have the public key: `sshkey`, or else the name.

    Example::

        a former operator:
          maasng.sshkey_absent:
            - sshkey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
    """
    return _maas.absent("sshkey", name, kwargs, key=sshkey)


# The kinds' `_present` and `_absent` states come from `make reference`.
_maas.publish(with_regular=True)
