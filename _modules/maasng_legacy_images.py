"""The old formula's functions for boot sources, imports and racks."""

from typing import Any

from saltinfra.boundary import legacy
from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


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


def apply_boot_source(url: str, delete_others: bool = False, except_urls: Any = None, **kwargs: Any) -> Any:
    """What `boot_source_present` does, as a report. It takes the pillar's keys.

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
    """What `boot_sources_selections_present` does, as a report.

    CLI Example: salt-call maasng.apply_boot_source_selections \
        http://images.maas.io/ephemeral-v3/stable/ ubuntu focal amd64
    """
    return _maas.delegate(
        legacy.images.apply_selection, kwargs, bs_url, os, release, [arches, subarches, labels], wait
    )


def boot_resources_import(action: str = "import", wait: bool = False, **kwargs: Any) -> Any:
    """Start an import, or end one with `stop_import`. True, or an error.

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
    """Have all racks copy the region's images, and wait. True, or an error.

    CLI Example: salt-call maasng.sync_and_wait_bs_to_all_racks
    """
    return _maas.delegate(legacy.images.sync_and_wait_bs_to_all_racks, kwargs)


def wait_for_http_code(url: str | None = None, expected: Any = 200, **kwargs: Any) -> Any:
    """Wait until a URL, by default the region's, answers with one of the `expected` statuses.

    CLI Example: salt-call maasng.wait_for_http_code expected='[200, 404]'
    """
    return _maas.delegate(legacy.images.wait_for_http_code, kwargs, url, expected)


_maas.publish()
