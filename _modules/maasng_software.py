"""MAAS package repositories and commissioning scripts."""

from typing import Any

from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def list_package_repositories(**kwargs: Any) -> list[dict[str, Any]]:
    """The package repositories, as the server returns them.

    CLI Example: salt-call maasng.list_package_repositories
    """
    return _maas.list("package_repository", kwargs)


def get_package_repository(name: str, **kwargs: Any) -> dict[str, Any]:
    """One package repository, as the server returns it.

    CLI Example: salt-call maasng.get_package_repository tools
    """
    return _maas.get("package_repository", name, kwargs)


def create_package_repository(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a package repository from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_package_repository tools url=http://packages.example.org/apt
    """
    return _maas.create("package_repository", name, kwargs)


def update_package_repository(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a package repository.

    CLI Example: salt-call maasng.update_package_repository tools components=main
    """
    return _maas.update("package_repository", name, kwargs)


def delete_package_repository(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a package repository, if it exists.

    CLI Example: salt-call maasng.delete_package_repository tools
    """
    return _maas.delete("package_repository", name, kwargs)


def list_commissioning_scripts(**kwargs: Any) -> list[dict[str, Any]]:
    """The commissioning scripts, as the server returns them.

    CLI Example: salt-call maasng.list_commissioning_scripts
    """
    return _maas.list("commissioning_script", kwargs)


def get_commissioning_script(name: str, **kwargs: Any) -> dict[str, Any]:
    """One commissioning script, as the server returns it.

    CLI Example: salt-call maasng.get_commissioning_script 60-hello
    """
    return _maas.get("commissioning_script", name, kwargs)


def create_commissioning_script(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a commissioning script from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_commissioning_script 60-hello script='#!/bin/true'
    """
    return _maas.create("commissioning_script", name, kwargs)


def update_commissioning_script(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a commissioning script.

    CLI Example: salt-call maasng.update_commissioning_script 60-hello timeout=60
    """
    return _maas.update("commissioning_script", name, kwargs)


def delete_commissioning_script(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a commissioning script, if it exists.

    CLI Example: salt-call maasng.delete_commissioning_script 60-hello
    """
    return _maas.delete("commissioning_script", name, kwargs)


_maas.publish()
