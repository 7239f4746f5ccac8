"""WAFv2 sets, rule groups and web ACLs."""

from typing import Any

from saltinfra.boundary.functions import Functions

__virtualname__ = "wafv2"
_waf = Functions("wafv2", globals())


def __virtual__() -> str:
    return __virtualname__


def list_ip_sets(**kwargs: Any) -> list[dict[str, Any]]:
    """The IP sets, as AWS lists them.

    CLI Example: salt-call wafv2.list_ip_sets
    """
    return _waf.list("ip_set", kwargs)


def get_ip_set(name: str, **kwargs: Any) -> dict[str, Any]:
    """One IP set, as AWS returns it.

    CLI Example: salt-call wafv2.get_ip_set office
    """
    return _waf.get("ip_set", name, kwargs)


def create_ip_set(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create an IP set from the pillar's keys; it must not exist yet.

    CLI Example: salt-call wafv2.create_ip_set office addresses=192.0.2.0/24
    """
    return _waf.create("ip_set", name, kwargs)


def update_ip_set(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of an IP set.

    CLI Example: salt-call wafv2.update_ip_set office addresses=192.0.2.0/25
    """
    return _waf.update("ip_set", name, kwargs)


def delete_ip_set(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete an IP set, if it exists.

    CLI Example: salt-call wafv2.delete_ip_set office
    """
    return _waf.delete("ip_set", name, kwargs)


def list_regex_pattern_sets(**kwargs: Any) -> list[dict[str, Any]]:
    """The regex pattern sets, as AWS lists them.

    CLI Example: salt-call wafv2.list_regex_pattern_sets
    """
    return _waf.list("regex_pattern_set", kwargs)


def get_regex_pattern_set(name: str, **kwargs: Any) -> dict[str, Any]:
    """One regex pattern set, as AWS returns it.

    CLI Example: salt-call wafv2.get_regex_pattern_set scanners
    """
    return _waf.get("regex_pattern_set", name, kwargs)


def create_regex_pattern_set(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a regex pattern set from the pillar's keys; it must not exist yet.

    CLI Example: salt-call wafv2.create_regex_pattern_set scanners patterns='[sqlmap, nikto]'
    """
    return _waf.create("regex_pattern_set", name, kwargs)


def update_regex_pattern_set(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a regex pattern set.

    CLI Example: salt-call wafv2.update_regex_pattern_set scanners description=Scanners
    """
    return _waf.update("regex_pattern_set", name, kwargs)


def delete_regex_pattern_set(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a regex pattern set, if it exists.

    CLI Example: salt-call wafv2.delete_regex_pattern_set scanners
    """
    return _waf.delete("regex_pattern_set", name, kwargs)


def list_rule_groups(**kwargs: Any) -> list[dict[str, Any]]:
    """The rule groups, as AWS lists them.

    CLI Example: salt-call wafv2.list_rule_groups
    """
    return _waf.list("rule_group", kwargs)


def get_rule_group(name: str, **kwargs: Any) -> dict[str, Any]:
    """One rule group, as AWS returns it.

    CLI Example: salt-call wafv2.get_rule_group hygiene
    """
    return _waf.get("rule_group", name, kwargs)


def create_rule_group(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a rule group from the pillar's keys; it must not exist yet.

    CLI Example: salt-call wafv2.create_rule_group hygiene capacity=100
    """
    return _waf.create("rule_group", name, kwargs)


def update_rule_group(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a rule group.

    CLI Example: salt-call wafv2.update_rule_group hygiene description=Hygiene
    """
    return _waf.update("rule_group", name, kwargs)


def delete_rule_group(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a rule group, if it exists.

    CLI Example: salt-call wafv2.delete_rule_group hygiene
    """
    return _waf.delete("rule_group", name, kwargs)


def list_web_acls(**kwargs: Any) -> list[dict[str, Any]]:
    """The web ACLs, as AWS lists them.

    CLI Example: salt-call wafv2.list_web_acls
    """
    return _waf.list("web_acl", kwargs)


def get_web_acl(name: str, **kwargs: Any) -> dict[str, Any]:
    """One web ACL, as AWS returns it.

    CLI Example: salt-call wafv2.get_web_acl site
    """
    return _waf.get("web_acl", name, kwargs)


def create_web_acl(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a web ACL from the pillar's keys; it must not exist yet.

    CLI Example: salt-call wafv2.create_web_acl site default_action=allow
    """
    return _waf.create("web_acl", name, kwargs)


def update_web_acl(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a web ACL.

    CLI Example: salt-call wafv2.update_web_acl site default_action=block
    """
    return _waf.update("web_acl", name, kwargs)


def delete_web_acl(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a web ACL, if it exists.

    CLI Example: salt-call wafv2.delete_web_acl site
    """
    return _waf.delete("web_acl", name, kwargs)


_waf.publish()
