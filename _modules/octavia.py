"""OpenStack Octavia. Every function takes `profile`, and those that write take `test`."""

from typing import Any

from saltinfra.boundary.functions import Functions

_octavia = Functions("octavia", globals())


def plan(tree: dict[str, Any] | None = None, only: Any = None, **kwargs: Any) -> dict[str, Any]:
    """What `apply` would change, as data. `tree` is what stands under `octavia`; by default the pillar's.

    CLI Example: salt-call octavia.plan only='octavia:loadbalancers:site'
    """
    return _octavia.plan(tree, only, kwargs)


def apply(tree: dict[str, Any] | None = None, only: Any = None, **kwargs: Any) -> dict[str, Any]:
    """Bring the project's load balancers to what the tree declares, and return what was done.

    CLI Example: salt-call octavia.apply
    """
    return _octavia.apply(tree, only, kwargs)


def apply_one(kind: str, name: str, entry: dict[str, Any] | None = None, **kwargs: Any) -> dict[str, Any]:
    """Converge one resource, as the `KIND_present` and `KIND_absent` states do.

    CLI Example: salt-call octavia.apply_one member app1 '{pool: app, weight: 2}'
    """
    return _octavia.apply_one(kind, name, (entry or {}) | kwargs)


def validate(tree: dict[str, Any] | None = None, **kwargs: Any) -> dict[str, Any]:
    """Check the tree without asking any server.

    CLI Example: salt-call octavia.validate
    """
    return _octavia.validate(tree, kwargs)


def export(kind: Any = None, name: Any = None, **kwargs: Any) -> dict[str, Any]:
    """The project's load balancers as a pillar tree. `name` lists globs.

    CLI Example: salt-call octavia.export name=site --out=yaml
    """
    return _octavia.export(kind, name, kwargs)


_octavia.publish()
