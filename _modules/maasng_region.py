"""MAAS settings, zones, resource pools, tags, users and SSH keys."""

from typing import Any

from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def list_settings(**kwargs: Any) -> Any:
    """The settings by name, without those that hold a secret.

    CLI Example: salt-call maasng.list_settings
    """
    from saltinfra.maas.region import setting_queries

    return _maas.query(setting_queries.list_settings, kwargs)


def get_setting(name: str, **kwargs: Any) -> Any:
    """One setting's value.

    CLI Example: salt-call maasng.get_setting upstream_dns
    """
    from saltinfra.maas.region import setting_queries

    return _maas.query(setting_queries.get_setting, kwargs, name=name)


def update_setting(name: str, value: Any, **kwargs: Any) -> dict[str, Any]:
    """Change one setting.

    CLI Example: salt-call maasng.update_setting upstream_dns 192.0.2.53
    """
    return _maas.update("setting", name, kwargs | {"value": value})


def delete_setting(name: str, **kwargs: Any) -> dict[str, Any]:
    """Put a setting's default back.

    CLI Example: salt-call maasng.delete_setting upstream_dns
    """
    return _maas.delete("setting", name, kwargs)


def list_zones(**kwargs: Any) -> list[dict[str, Any]]:
    """The zones, as the server returns them.

    CLI Example: salt-call maasng.list_zones
    """
    return _maas.list("zone", kwargs)


def get_zone(name: str, **kwargs: Any) -> dict[str, Any]:
    """One zone, as the server returns it.

    CLI Example: salt-call maasng.get_zone row-a
    """
    return _maas.get("zone", name, kwargs)


def create_zone(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a zone from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_zone row-a
    """
    return _maas.create("zone", name, kwargs)


def update_zone(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a zone.

    CLI Example: salt-call maasng.update_zone row-a description=First
    """
    return _maas.update("zone", name, kwargs)


def delete_zone(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a zone, if it exists.

    CLI Example: salt-call maasng.delete_zone row-a
    """
    return _maas.delete("zone", name, kwargs)


def list_pools(**kwargs: Any) -> list[dict[str, Any]]:
    """The pools, as the server returns them.

    CLI Example: salt-call maasng.list_pools
    """
    return _maas.list("pool", kwargs)


def get_pool(name: str, **kwargs: Any) -> dict[str, Any]:
    """One resource pool, as the server returns it.

    CLI Example: salt-call maasng.get_pool web
    """
    return _maas.get("pool", name, kwargs)


def create_pool(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a resource pool from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_pool web
    """
    return _maas.create("pool", name, kwargs)


def update_pool(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a resource pool.

    CLI Example: salt-call maasng.update_pool web description=Web
    """
    return _maas.update("pool", name, kwargs)


def delete_pool(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a resource pool, if it exists.

    CLI Example: salt-call maasng.delete_pool web
    """
    return _maas.delete("pool", name, kwargs)


def list_tags(**kwargs: Any) -> list[dict[str, Any]]:
    """The tags, as the server returns them.

    CLI Example: salt-call maasng.list_tags
    """
    return _maas.list("tag", kwargs)


def get_tag(name: str, **kwargs: Any) -> dict[str, Any]:
    """One tag, as the server returns it.

    CLI Example: salt-call maasng.get_tag web
    """
    return _maas.get("tag", name, kwargs)


def create_tag(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a tag from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_tag web
    """
    return _maas.create("tag", name, kwargs)


def update_tag(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a tag.

    CLI Example: salt-call maasng.update_tag web kernel_opts=quiet
    """
    return _maas.update("tag", name, kwargs)


def delete_tag(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a tag, if it exists.

    CLI Example: salt-call maasng.delete_tag web
    """
    return _maas.delete("tag", name, kwargs)


def list_users(**kwargs: Any) -> list[dict[str, Any]]:
    """The users, as the server returns them.

    CLI Example: salt-call maasng.list_users
    """
    return _maas.list("user", kwargs)


def get_user(name: str, **kwargs: Any) -> dict[str, Any]:
    """One user, as the server returns it.

    CLI Example: salt-call maasng.get_user bob
    """
    return _maas.get("user", name, kwargs)


def create_user(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a user from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_user bob email=bob@example.org password=example
    """
    return _maas.create("user", name, kwargs)


def update_user(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a user. MAAS cannot edit one, so this takes `replace`.

    CLI Example: salt-call maasng.update_user bob email=rob@example.org password=example replace=true
    """
    return _maas.update("user", name, kwargs)


def delete_user(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a user, if it exists.

    CLI Example: salt-call maasng.delete_user bob
    """
    return _maas.delete("user", name, kwargs)


def create_sshkey(name: str, **kwargs: Any) -> dict[str, Any]:
    """Add a public key to the API key's user; it must not be there yet.

    CLI Example: salt-call maasng.create_sshkey \
        'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f'
    """
    return _maas.create("sshkey", name, kwargs)


def delete_sshkey(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a public key, whatever its comment, if it is there.

    CLI Example: salt-call maasng.delete_sshkey \
        'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f'
    """
    return _maas.delete("sshkey", name, kwargs)


_maas.publish()
