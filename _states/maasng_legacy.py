"""The old formula's states for boot sources, VLANs and SSH keys, and those behind its SLS files."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from saltinfra.boundary import results
from saltinfra.boundary.states import States
from saltinfra.core.arguments import given
from saltinfra.core.messages import some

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


@_maas.takes_keys_of("boot_source")
def boot_source_present(
    url: str,
    keyring_file: str = "",
    keyring_data: str = "",
    delete_undefined_sources: bool = False,
    delete_undefined_sources_except_urls: Any = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The boot source exists. The state's name is a label.

    Example::

        the mirror:
          maasng.boot_source_present:
            - url: http://mirror.example.org/images/
            - keyring_file: /usr/share/keyrings/ubuntu-cloudimage-keyring.gpg
    """
    name = kwargs.pop("name", url)
    arguments = given(
        keyring_file=keyring_file,
        keyring_data=keyring_data,
        delete_others=delete_undefined_sources,
        except_urls=delete_undefined_sources_except_urls,
    )
    return _maas.run("apply_boot_source", name, kwargs, url=url, **arguments)


def boot_sources_selections_present(
    bs_url: str,
    os: str,
    release: str,
    arches: Any = None,
    subarches: Any = None,
    labels: Any = None,
    wait: bool = True,
    **kwargs: Any,
) -> dict[str, Any]:
    """The release is selected and, with `wait`, imported. In a new selection, a list that is left out is `*`.

    Example::

        focal:
          maasng.boot_sources_selections_present:
            - bs_url: http://images.maas.io/ephemeral-v3/stable/
            - os: ubuntu
            - release: focal
            - arches: amd64
    """
    name = kwargs.pop("name", bs_url)
    arguments = given(arches=arches, subarches=subarches, labels=labels, wait=wait)
    return _maas.run(
        "apply_boot_source_selections", name, kwargs, bs_url=bs_url, os=os, release=release, **arguments
    )


@_maas.takes_keys_of("vlan")
def vlan_present_in_fabric(
    name: str,
    fabric: str,
    vlan: int,
    primary_rack: str | None = None,
    description: str | None = "",
    dhcp_on: bool | None = None,
    mtu: int | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """The VLAN with the VID `vlan` exists in the fabric. An omitted or null argument is unmanaged.

    Example::

        apps:
          maasng.vlan_present_in_fabric:
            - fabric: datacentre
            - vlan: 30
            - mtu: 9000
    """
    keys = given(fabric=fabric, primary_rack=primary_rack, description=description, dhcp=dhcp_on, mtu=mtu)
    return _maas.present("vlan", name, kwargs | keys | {"name": name}, key=vlan)


def sshkey_present(name: str, sshkey: str, **kwargs: Any) -> dict[str, Any]:
    """The API key's user has the public key. `name` is a label.

    Example::

        an operator:
          maasng.sshkey_present:
            - sshkey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
    """
    return _maas.present("sshkey", name, kwargs | {"key": sshkey})


_maas.publish()
