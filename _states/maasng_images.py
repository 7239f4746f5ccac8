"""MAAS boot sources, selections and custom images, one at a time."""

from typing import Any

from saltinfra.boundary.states import States

__virtualname__ = "maasng"
_maas = States("maasng", globals())


def __virtual__() -> str:
    return __virtualname__


def boot_source_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """No boot source has this URL.

    Example::

        http://mirror.example.org/images/:
          maasng.boot_source_absent
    """
    return _maas.absent("boot_source", name, kwargs)


def boot_source_selection_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The release is selected, with the given pillar keys, and its images are imported.

    Example::

        noble:
          maasng.boot_source_selection_present:
            - arches: [amd64, arm64]
    """
    return _maas.present("boot_source_selection", name, kwargs)


def boot_source_selection_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The release is not selected.

    Example::

        focal:
          maasng.boot_source_selection_absent
    """
    return _maas.absent("boot_source_selection", name, kwargs)


def boot_resource_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """MAAS holds the file as a custom image.

    Example::

        appliance:
          maasng.boot_resource_present:
            - content: /srv/images/appliance.tgz
    """
    return _maas.present("boot_resource", name, kwargs)


def boot_resource_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The custom image does not exist.

    Example::

        appliance:
          maasng.boot_resource_absent
    """
    return _maas.absent("boot_resource", name, kwargs)
