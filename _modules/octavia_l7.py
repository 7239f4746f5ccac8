"""L7 policies and rules, one at a time. A parent is given by name or id."""

from typing import Any

from saltinfra.boundary.functions import Functions

__virtualname__ = "octavia"
_octavia = Functions("octavia", globals())


def __virtual__() -> str:
    return __virtualname__


def list_l7policies(**kwargs: Any) -> list[dict[str, Any]]:
    """A listener's L7 policies, as the server returns them.

    CLI Example: salt-call octavia.list_l7policies listener=http
    """
    return _octavia.list("l7policy", kwargs)


def get_l7policy(name: str, **kwargs: Any) -> dict[str, Any]:
    """One L7 policy, as the server returns it.

    CLI Example: salt-call octavia.get_l7policy static listener=http
    """
    return _octavia.get("l7policy", name, kwargs)


def create_l7policy(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create an L7 policy from the pillar's keys; it must not exist yet.

    CLI Example: salt-call octavia.create_l7policy moved listener=http redirect_url=https://example.com/
    """
    return _octavia.create("l7policy", name, kwargs)


def update_l7policy(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of an L7 policy.

    CLI Example: salt-call octavia.update_l7policy moved listener=http position=1
    """
    return _octavia.update("l7policy", name, kwargs)


def delete_l7policy(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete an L7 policy, if it exists.

    CLI Example: salt-call octavia.delete_l7policy moved listener=http
    """
    return _octavia.delete("l7policy", name, kwargs)


def list_l7rules(**kwargs: Any) -> list[dict[str, Any]]:
    """A policy's L7 rules, as the server returns them.

    CLI Example: salt-call octavia.list_l7rules l7policy=static
    """
    return _octavia.list("l7rule", kwargs)


def get_l7rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """One L7 rule, as the server returns it. `name` is its id, or its content as reports show it.

    CLI Example: salt-call octavia.get_l7rule "PATH STARTS_WITH '/static/'" l7policy=static
    """
    return _octavia.get("l7rule", name, kwargs)


def create_l7rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create an L7 rule from the pillar's keys; it must not exist yet. `name` is a label.

    CLI Example: salt-call octavia.create_l7rule x l7policy=static type=PATH compare_type=REGEX value=x
    """
    return _octavia.create("l7rule", name, kwargs)


def update_l7rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of an L7 rule. It is found by its content or id.

    CLI Example: salt-call octavia.update_l7rule x l7policy=static type=PATH compare_type=REGEX value=x tags=a
    """
    return _octavia.update("l7rule", name, kwargs)


def delete_l7rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete an L7 rule, if it exists. It is found by its content or id.

    CLI Example: salt-call octavia.delete_l7rule x l7policy=static type=PATH compare_type=REGEX value=x
    """
    return _octavia.delete("l7rule", name, kwargs)


_octavia.publish()
