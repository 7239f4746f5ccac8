"""MAAS boot sources, selections and custom images. Those with the old formula's names are in its files."""

from typing import Any

from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def list_boot_sources(**kwargs: Any) -> list[dict[str, Any]]:
    """The boot sources, as the server returns them.

    CLI Example: salt-call maasng.list_boot_sources
    """
    return _maas.list("boot_source", kwargs)


def update_boot_source(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the keyring of the boot source with this URL.

    CLI Example: salt-call maasng.update_boot_source http://images.maas.io/ephemeral-v3/stable/ \
        keyring_file=/usr/share/keyrings/ubuntu-cloudimage-keyring.gpg
    """
    return _maas.update("boot_source", name, kwargs)


def list_boot_source_selections(**kwargs: Any) -> list[dict[str, Any]]:
    """The selections of every boot source, each with its source's `url`.

    CLI Example: salt-call maasng.list_boot_source_selections
    """
    return _maas.list("boot_source_selection", kwargs)


def get_boot_source_selection(name: str, **kwargs: Any) -> dict[str, Any]:
    """One selection, by `RELEASE` or `OS/RELEASE`.

    CLI Example: salt-call maasng.get_boot_source_selection ubuntu/noble
    """
    return _maas.get("boot_source_selection", name, kwargs)


def create_boot_source_selection(name: str, **kwargs: Any) -> dict[str, Any]:
    """Select a release, which must not be selected yet, and import its images.

    CLI Example: salt-call maasng.create_boot_source_selection focal arches=amd64
    """
    return _maas.create("boot_source_selection", name, kwargs)


def update_boot_source_selection(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a selection, and import its images.

    CLI Example: salt-call maasng.update_boot_source_selection noble arches=amd64,arm64
    """
    return _maas.update("boot_source_selection", name, kwargs)


def delete_boot_source_selection(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a selection, if it exists.

    CLI Example: salt-call maasng.delete_boot_source_selection focal
    """
    return _maas.delete("boot_source_selection", name, kwargs)


def list_boot_resources(**kwargs: Any) -> list[dict[str, Any]]:
    """The custom images, as the server returns them.

    CLI Example: salt-call maasng.list_boot_resources
    """
    return _maas.list("boot_resource", kwargs)


def get_boot_resource(name: str, **kwargs: Any) -> dict[str, Any]:
    """One custom image, with its versions and digests.

    CLI Example: salt-call maasng.get_boot_resource appliance
    """
    return _maas.get("boot_resource", name, kwargs)


def create_boot_resource(name: str, **kwargs: Any) -> dict[str, Any]:
    """Upload a custom image; it must not exist yet.

    CLI Example: salt-call maasng.create_boot_resource appliance content=/srv/images/appliance.tgz
    """
    return _maas.create("boot_resource", name, kwargs)


def update_boot_resource(name: str, **kwargs: Any) -> dict[str, Any]:
    """Upload a custom image again, unless MAAS has the same content.

    CLI Example: salt-call maasng.update_boot_resource appliance content=/srv/images/appliance.tgz
    """
    return _maas.update("boot_resource", name, kwargs)


def delete_boot_resource(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a custom image, if it exists.

    CLI Example: salt-call maasng.delete_boot_resource appliance
    """
    return _maas.delete("boot_resource", name, kwargs)


def import_images(wait: bool = True, **kwargs: Any) -> dict[str, Any]:
    """Import the newest selected images. With `wait=False`, return once the import has started.

    CLI Example: salt-call maasng.import_images
    """
    from saltinfra.maas.images import actions

    return _maas.act(actions.import_images, kwargs, wait=wait)


def stop_image_import(wait: bool = True, **kwargs: Any) -> dict[str, Any]:
    """Stop the import of images, if one is running.

    CLI Example: salt-call maasng.stop_image_import
    """
    from saltinfra.maas.images import actions

    return _maas.act(actions.stop_import, kwargs, wait=wait)


def sync_racks(rack: str | None = None, wait: bool = True, **kwargs: Any) -> dict[str, Any]:
    """Have one rack, or all, copy the region's images. From MAAS 3.5 there is nothing to do.

    CLI Example: salt-call maasng.sync_racks
    """
    from saltinfra.maas.images import actions

    return _maas.act(actions.sync_racks, kwargs, rack=rack, wait=wait)


_maas.publish()
