"""The old formula's functions for SSH keys."""

from typing import Any

from saltinfra.boundary import legacy
from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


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
