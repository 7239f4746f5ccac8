"""MAAS domains and DNS records, one at a time."""

from typing import Any

from saltinfra.boundary.states import States

__virtualname__ = "maasng"
_maas = States("maasng", globals())


def __virtual__() -> str:
    return __virtualname__


def domain_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The domain exists, with the given pillar keys.

    Example::

        lab.example.org:
          maasng.domain_present:
            - ttl: 300
    """
    return _maas.present("domain", name, kwargs)


def domain_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The domain does not exist.

    Example::

        lab.example.org:
          maasng.domain_absent
    """
    return _maas.absent("domain", name, kwargs)


def default_domain_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """This is the default domain.

    Example::

        lab.example.org:
          maasng.default_domain_present
    """
    return _maas.present("default_domain", name, kwargs)


def dns_record_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The DNS name exists, with the given pillar keys.

    Example::

        site.lab.example.org:
          maasng.dns_record_present:
            - A: [192.0.2.5]
    """
    return _maas.present("dns_record", name, kwargs)


def dns_record_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The DNS name does not exist.

    Example::

        site.lab.example.org:
          maasng.dns_record_absent
    """
    return _maas.absent("dns_record", name, kwargs)
