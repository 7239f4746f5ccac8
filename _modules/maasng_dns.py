"""MAAS domains and DNS records."""

from typing import Any

from saltinfra.boundary.functions import Functions

__virtualname__ = "maasng"
_maas = Functions("maas", globals())


def __virtual__() -> str:
    return __virtualname__


def list_domains(**kwargs: Any) -> list[dict[str, Any]]:
    """The domains, as the server returns them.

    CLI Example: salt-call maasng.list_domains
    """
    return _maas.list("domain", kwargs)


def get_domain(name: str, **kwargs: Any) -> dict[str, Any]:
    """One domain, as the server returns it.

    CLI Example: salt-call maasng.get_domain lab.example.org
    """
    return _maas.get("domain", name, kwargs)


def create_domain(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a domain from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_domain lab.example.org
    """
    return _maas.create("domain", name, kwargs)


def update_domain(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a domain.

    CLI Example: salt-call maasng.update_domain lab.example.org ttl=300
    """
    return _maas.update("domain", name, kwargs)


def delete_domain(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a domain, if it exists.

    CLI Example: salt-call maasng.delete_domain lab.example.org
    """
    return _maas.delete("domain", name, kwargs)


def get_default_domain(**kwargs: Any) -> dict[str, Any]:
    """The default domain, as the server returns it.

    CLI Example: salt-call maasng.get_default_domain
    """
    return _maas.get("default_domain", "", kwargs)


def update_default_domain(name: str, **kwargs: Any) -> dict[str, Any]:
    """Make this the default domain, as `maas:region:domain` does.

    CLI Example: salt-call maasng.update_default_domain lab.example.org
    """
    return _maas.apply_one("default_domain", name, kwargs)


def list_dns_records(**kwargs: Any) -> list[dict[str, Any]]:
    """The names of `domain`, or of the default domain, as the server returns them.

    CLI Example: salt-call maasng.list_dns_records domain=lab.example.org
    """
    return _maas.list("dns_record", kwargs)


def get_dns_record(name: str, **kwargs: Any) -> dict[str, Any]:
    """One DNS name, as the server returns it.

    CLI Example: salt-call maasng.get_dns_record site.lab.example.org
    """
    return _maas.get("dns_record", name, kwargs)


def create_dns_record(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a DNS name from the pillar's keys; it must not exist yet.

    CLI Example: salt-call maasng.create_dns_record site.lab.example.org A=192.0.2.5
    """
    return _maas.create("dns_record", name, kwargs)


def update_dns_record(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a DNS name.

    CLI Example: salt-call maasng.update_dns_record site.lab.example.org A=192.0.2.6,192.0.2.7
    """
    return _maas.update("dns_record", name, kwargs)


def delete_dns_record(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a DNS name, if it exists.

    CLI Example: salt-call maasng.delete_dns_record site.lab.example.org
    """
    return _maas.delete("dns_record", name, kwargs)


_maas.publish()
