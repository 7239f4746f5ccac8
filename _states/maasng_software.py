"""MAAS package repositories and commissioning scripts, one at a time."""

from typing import Any

from saltinfra.boundary.states import States

__virtualname__ = "maasng"
_maas = States("maasng", globals())


def __virtual__() -> str:
    return __virtualname__


def package_repository_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The package repository exists, with the given pillar keys.

    Example::

        tools:
          maasng.package_repository_present:
            - url: http://packages.example.org/apt
    """
    return _maas.present("package_repository", name, kwargs)


def package_repository_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The package repository does not exist.

    Example::

        tools:
          maasng.package_repository_absent
    """
    return _maas.absent("package_repository", name, kwargs)


def commissioning_script_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The commissioning script exists, with the given pillar keys.

    Example::

        60-hello:
          maasng.commissioning_script_present:
            - script: "#!/bin/true"
    """
    return _maas.present("commissioning_script", name, kwargs)


def commissioning_script_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The commissioning script does not exist.

    Example::

        60-hello:
          maasng.commissioning_script_absent
    """
    return _maas.absent("commissioning_script", name, kwargs)
