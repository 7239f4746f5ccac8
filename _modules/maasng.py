"""Canonical MAAS. Every function takes `profile`, and those that write take `test`."""

from typing import Any

from saltinfra.boundary.functions import Functions

_maas = Functions("maas", globals())


def plan(tree: dict[str, Any] | None = None, only: Any = None, **kwargs: Any) -> dict[str, Any]:
    """What `apply` would change, as data. `tree` is what stands under `maas`; by default the pillar's.

    CLI Example: salt-call maasng.plan only='maas:region:subnets:*'
    """
    return _maas.plan(tree, only, kwargs)


def apply(tree: dict[str, Any] | None = None, only: Any = None, **kwargs: Any) -> dict[str, Any]:
    """Bring the region to what the tree declares, and return what was done.

    CLI Example: salt-call maasng.apply
    """
    return _maas.apply(tree, only, kwargs)


def apply_one(kind: str, name: str, entry: dict[str, Any] | None = None, **kwargs: Any) -> dict[str, Any]:
    """Converge one resource, as the `KIND_present` and `KIND_absent` states do.

    CLI Example: salt-call maasng.apply_one vlan 30 '{fabric: datacentre, mtu: 9000}'
    """
    return _maas.apply_one(kind, name, (entry or {}) | kwargs)


def validate(tree: dict[str, Any] | None = None, **kwargs: Any) -> Any:
    """Check the tree without asking any server; without `tree`, the pillar's, and its address pool.

    CLI Example: salt-call maasng.validate
    """
    if tree is None:
        from saltinfra.boundary import address_pool

        return _maas.delegate(address_pool.validate_with_pool, kwargs)
    return _maas.validate(tree, kwargs)


def export(kind: Any = None, name: Any = None, **kwargs: Any) -> dict[str, Any]:
    """The region as a pillar tree. `kind` lists collections, and `name` globs.

    CLI Example: salt-call maasng.export kind=fabrics,subnets --out=yaml
    """
    return _maas.export(kind, name, kwargs)


_maas.publish()
