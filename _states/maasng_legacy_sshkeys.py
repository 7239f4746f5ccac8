"""The old formula's state for SSH keys."""

from typing import Any

from saltinfra.boundary.states import States

__virtualname__ = "maasng"
_maas = States("maasng", globals())


def __virtual__() -> str:
    return __virtualname__


def sshkey_present(name: str, sshkey: str, **kwargs: Any) -> dict[str, Any]:
    """The API key's user has the public key. `name` is a label.

    Example::

        an operator:
          maasng.sshkey_present:
            - sshkey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
    """
    return _maas.present("sshkey", name, kwargs | {"key": sshkey})
