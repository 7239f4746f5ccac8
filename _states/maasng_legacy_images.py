"""The old formula's states for boot sources and their selections."""

from typing import Any

from saltinfra.boundary.states import States
from saltinfra.core.arguments import given

__virtualname__ = "maasng"
_maas = States("maasng", globals())


def __virtual__() -> str:
    return __virtualname__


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
