"""The old formula's functions for machines, boot sources, racks and SSH keys, and for its SLS files."""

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


def apply_region(**kwargs: Any) -> dict[str, Any]:
    """Like `apply`, for all of the pillar but its machines.

    CLI Example: salt-call maasng.apply_region
    """
    return _maas.act(legacy.pipeline.plan_region, kwargs, with_tree=True)


def assign_machine_addresses(machines: Any = None, **kwargs: Any) -> dict[str, Any]:
    """Do what `maas.process_assign_machines_ip` does, and return a report.

    CLI Example: salt-call maasng.assign_machine_addresses
    """
    return _maas.act(legacy.pipeline.plan_addresses, kwargs, with_tree=True, machines=machines)


def await_machine_status(**kwargs: Any) -> Any:
    """Do what `maas.wait_for_machine_status` does, and return a report.

    CLI Example: salt-call maasng.await_machine_status req_status='Ready|Deployed'
    """
    return _maas.delegate(legacy.pipeline.await_status, kwargs)


def get_boot_source(url: str | None = None, **kwargs: Any) -> Any:
    """The boot sources by URL; or the one with `url`, or `{}`.

    CLI Example: salt-call maasng.get_boot_source
    """
    return _maas.delegate(legacy.images.get_boot_source, kwargs, url)


def create_boot_source(
    url: str, keyring_filename: str = "", keyring_data: str = "", wait: bool = False, **kwargs: Any
) -> Any:
    """Add a boot source, or correct its keyring. `wait` waits for any running import to end.

    CLI Example: salt-call maasng.create_boot_source http://mirror.example.org/images/ \
        /usr/share/keyrings/ubuntu-cloudimage-keyring.gpg
    """
    return _maas.delegate(legacy.images.create_boot_source, kwargs, url, keyring_filename, keyring_data, wait)


@_maas.takes_keys_of("boot_source")
def apply_boot_source(url: str, delete_others: bool = False, except_urls: Any = None, **kwargs: Any) -> Any:
    """Do what the state `boot_source_present` does, and return a report.

    CLI Example: salt-call maasng.apply_boot_source http://mirror.example.org/images/ \
        keyring_file=/usr/share/keyrings/ubuntu-cloudimage-keyring.gpg
    """
    return _maas.delegate(legacy.images.apply_boot_source, kwargs, url, delete_others, except_urls)


def delete_boot_source(url: str, bs_id: int | None = None, **kwargs: Any) -> Any:
    """Delete a boot source and its selections, if it exists.

    CLI Example: salt-call maasng.delete_boot_source http://mirror.example.org/images/
    """
    return _maas.delegate(legacy.images.delete_boot_source, kwargs, url, bs_id)


def boot_sources_delete_all_others(except_urls: Any = None, **kwargs: Any) -> Any:
    """Delete every boot source but these. An empty list deletes nothing.

    CLI Example: salt-call maasng.boot_sources_delete_all_others http://images.maas.io/ephemeral-v3/stable/
    """
    return _maas.delegate(legacy.images.delete_other_sources, kwargs, except_urls)


def get_boot_source_selections(bs_url: str, **kwargs: Any) -> Any:
    """A boot source's selections, as the server returns them.

    CLI Example: salt-call maasng.get_boot_source_selections http://images.maas.io/ephemeral-v3/stable/
    """
    return _maas.delegate(legacy.images.get_boot_source_selections, kwargs, bs_url)


def is_boot_source_selections_in(dict1: dict[str, Any], list1: list[dict[str, Any]], **kwargs: Any) -> Any:
    """The id of the selection in `list1` that has the values of `dict1`, or False.

    CLI Example: salt-call maasng.is_boot_source_selections_in '{release: noble}' '[{id: 1, release: noble}]'
    """
    return _maas.delegate(legacy.images.is_boot_source_selections_in, kwargs, dict1, list1)


def create_boot_source_selections(
    bs_url: str,
    os: str,
    release: str,
    arches: Any = None,
    subarches: Any = None,
    labels: Any = None,
    wait: bool = True,
    **kwargs: Any,
) -> Any:
    """Select a release and, with `wait`, import it. In a new selection, a list that is left out is `*`.

    CLI Example: salt-call maasng.create_boot_source_selections \
        http://images.maas.io/ephemeral-v3/stable/ ubuntu focal amd64
    """
    return _maas.delegate(
        legacy.images.create_selection, kwargs, bs_url, os, release, [arches, subarches, labels], wait
    )


def apply_boot_source_selections(
    bs_url: str,
    os: str,
    release: str,
    arches: Any = None,
    subarches: Any = None,
    labels: Any = None,
    wait: bool = True,
    **kwargs: Any,
) -> Any:
    """Do what the state `boot_sources_selections_present` does, and return a report.

    CLI Example: salt-call maasng.apply_boot_source_selections \
        http://images.maas.io/ephemeral-v3/stable/ ubuntu focal amd64
    """
    return _maas.delegate(
        legacy.images.apply_selection, kwargs, bs_url, os, release, [arches, subarches, labels], wait
    )


def boot_resources_import(action: str = "import", wait: bool = False, **kwargs: Any) -> Any:
    """Start an import, or end one with `action=stop_import`. Returns True, or fails.

    CLI Example: salt-call maasng.boot_resources_import wait=True
    """
    return _maas.delegate(legacy.images.boot_resources_import, kwargs, action, wait)


def boot_resources_is_importing(wait: bool = False, **kwargs: Any) -> Any:
    """Whether an import is running. With `wait`: False once it ends, or `{result, comment}` on a timeout.

    CLI Example: salt-call maasng.boot_resources_is_importing
    """
    return _maas.delegate(legacy.images.boot_resources_is_importing, kwargs, wait)


def list_racks(sort_by: str = "hostname", **kwargs: Any) -> Any:
    """The rack controllers, by one of their fields.

    CLI Example: salt-call maasng.list_racks
    """
    return _maas.delegate(legacy.images.list_racks, kwargs, sort_by)


def get_rack(hostname: str, **kwargs: Any) -> Any:
    """One rack controller, or `{"error": text}`.

    CLI Example: salt-call maasng.get_rack rack1
    """
    return _maas.delegate(legacy.images.get_rack, kwargs, hostname)


def rack_list_boot_imgs(hostname: str, **kwargs: Any) -> Any:
    """A rack's images and status, as the server returns them.

    CLI Example: salt-call maasng.rack_list_boot_imgs rack1
    """
    return _maas.delegate(legacy.images.rack_list_boot_imgs, kwargs, hostname)


def is_rack_synced(hostname: str, **kwargs: Any) -> Any:
    """Whether a rack has the region's images.

    CLI Example: salt-call maasng.is_rack_synced rack1
    """
    return _maas.delegate(legacy.images.is_rack_synced, kwargs, hostname)


def sync_bs_to_rack(hostname: str | None = None, **kwargs: Any) -> Any:
    """Have one rack, or all, start to copy the region's images.

    CLI Example: salt-call maasng.sync_bs_to_rack
    """
    return _maas.delegate(legacy.images.sync_bs_to_rack, kwargs, hostname)


def wait_for_sync_bs_to_rack(hostname: str | None = None, **kwargs: Any) -> Any:
    """Wait until one rack, or all, have the region's images.

    CLI Example: salt-call maasng.wait_for_sync_bs_to_rack
    """
    return _maas.delegate(legacy.images.wait_for_sync_bs_to_rack, kwargs, hostname)


def sync_and_wait_bs_to_all_racks(**kwargs: Any) -> Any:
    """Have all racks copy the region's images, and wait. Returns True, or fails.

    CLI Example: salt-call maasng.sync_and_wait_bs_to_all_racks
    """
    return _maas.delegate(legacy.images.sync_and_wait_bs_to_all_racks, kwargs)


def wait_for_http_code(url: str | None = None, expected: Any = 200, **kwargs: Any) -> Any:
    """Wait until a URL, by default the region's, answers with one of the `expected` statuses.

    CLI Example: salt-call maasng.wait_for_http_code expected='[200, 404]'
    """
    return _maas.delegate(legacy.images.wait_for_http_code, kwargs, url, expected)


def list_sshkeys(**kwargs: Any) -> Any:
    """The public keys of the API key's user, by their text.

    CLI Example: salt-call maasng.list_sshkeys
    """
    return _maas.delegate(legacy.sshkeys.list_sshkeys, kwargs)


def get_sshkey(sshkey: str, **kwargs: Any) -> Any:
    """One public key, whatever its comment, or `{"error": text}`.

    CLI Example: salt-call maasng.get_sshkey \
        'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f'
    """
    return _maas.delegate(legacy.sshkeys.get_sshkey, kwargs, sshkey)


def add_sshkey(sshkey: str, **kwargs: Any) -> Any:
    """Add a public key to the API key's user, unless it is there.

    CLI Example: salt-call maasng.add_sshkey \
        'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f'
    """
    return _maas.delegate(legacy.sshkeys.add_sshkey, kwargs, sshkey)


_maas.publish()
