"""MAAS settings, zones, resource pools, tags, users and SSH keys, one at a time."""

from typing import Any

from saltinfra.boundary.states import States

__virtualname__ = "maasng"
_maas = States("maasng", globals())


def __virtual__() -> str:
    return __virtualname__


def setting_present(name: str, value: Any, **kwargs: Any) -> dict[str, Any]:
    """The setting has this value.

    Example::

        upstream_dns:
          maasng.setting_present:
            - value: [192.0.2.53]
    """
    return _maas.present("setting", name, kwargs | {"value": value})


def setting_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The setting has its default value.

    Example::

        upstream_dns:
          maasng.setting_absent
    """
    return _maas.absent("setting", name, kwargs)


def zone_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The zone exists, with the given pillar keys.

    Example::

        row-a:
          maasng.zone_present:
            - description: First row
    """
    return _maas.present("zone", name, kwargs)


def zone_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The zone does not exist.

    Example::

        row-a:
          maasng.zone_absent
    """
    return _maas.absent("zone", name, kwargs)


def pool_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The resource pool exists, with the given pillar keys.

    Example::

        web:
          maasng.pool_present:
            - description: Web tier
    """
    return _maas.present("pool", name, kwargs)


def pool_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The resource pool does not exist.

    Example::

        web:
          maasng.pool_absent
    """
    return _maas.absent("pool", name, kwargs)


def tag_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The tag exists, with the given pillar keys.

    Example::

        web:
          maasng.tag_present:
            - comment: Serves the site
    """
    return _maas.present("tag", name, kwargs)


def tag_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The tag does not exist.

    Example::

        web:
          maasng.tag_absent
    """
    return _maas.absent("tag", name, kwargs)


def user_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The user exists, with the given pillar keys.

    Example::

        bob:
          maasng.user_present:
            - email: bob@example.org
            - password: example
    """
    return _maas.present("user", name, kwargs)


def user_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The user does not exist.

    Example::

        bob:
          maasng.user_absent
    """
    return _maas.absent("user", name, kwargs)


def sshkey_absent(name: str, sshkey: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """The API key's user does not have the public key: `sshkey`, or else the name.

    Example::

        a former operator:
          maasng.sshkey_absent:
            - sshkey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
    """
    return _maas.absent("sshkey", name, kwargs, key=sshkey)
