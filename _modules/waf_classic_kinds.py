"""The kinds of WAF Classic object, one at a time."""

from typing import Any

from saltinfra.boundary.functions import Functions

__virtualname__ = "waf_classic"
_waf = Functions("waf_classic", globals())


def __virtual__() -> str:
    return __virtualname__


def list_regex_pattern_sets(**kwargs: Any) -> list[dict[str, Any]]:
    """The regex pattern sets, each with its id, name and type.

    CLI Example: salt-call waf_classic.list_regex_pattern_sets
    """
    return _waf.list("regex_pattern_set", kwargs)


def get_regex_pattern_set(name: str, **kwargs: Any) -> dict[str, Any]:
    """One regex pattern set, by name or id, as AWS returns it.

    CLI Example: salt-call waf_classic.get_regex_pattern_set scanners
    """
    return _waf.get("regex_pattern_set", name, kwargs)


def create_regex_pattern_set(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a regex pattern set from the pillar's keys; it must not exist yet.

    CLI Example: salt-call waf_classic.create_regex_pattern_set scanners regex_strings='[sqlmap]'
    """
    return _waf.create("regex_pattern_set", name, kwargs)


def update_regex_pattern_set(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a regex pattern set.

    CLI Example: salt-call waf_classic.update_regex_pattern_set scanners regex_strings='[sqlmap, nikto]'
    """
    return _waf.update("regex_pattern_set", name, kwargs)


def delete_regex_pattern_set(name: str, **kwargs: Any) -> dict[str, Any]:
    """Empty and delete a regex pattern set, if it exists and nothing uses it.

    CLI Example: salt-call waf_classic.delete_regex_pattern_set scanners
    """
    return _waf.delete("regex_pattern_set", name, kwargs)


def list_conditions(**kwargs: Any) -> list[dict[str, Any]]:
    """The conditions, each with its id, name and type.

    CLI Example: salt-call waf_classic.list_conditions
    """
    return _waf.list("condition", kwargs)


def get_condition(name: str, **kwargs: Any) -> dict[str, Any]:
    """One condition, by name or id, as AWS returns it.

    CLI Example: salt-call waf_classic.get_condition bad-networks
    """
    return _waf.get("condition", name, kwargs)


def create_condition(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a condition from the pillar's keys; it must not exist yet.

    CLI Example: salt-call waf_classic.create_condition bad-networks type=ip
    """
    return _waf.create("condition", name, kwargs)


def update_condition(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a condition.

    CLI Example: salt-call waf_classic.update_condition bad-networks filters='[{ip_address: 192.0.2.7}]'
    """
    return _waf.update("condition", name, kwargs)


def delete_condition(name: str, **kwargs: Any) -> dict[str, Any]:
    """Empty and delete a condition, if it exists and nothing uses it.

    CLI Example: salt-call waf_classic.delete_condition bad-networks
    """
    return _waf.delete("condition", name, kwargs)


def list_rules(**kwargs: Any) -> list[dict[str, Any]]:
    """The rules, each with its id, name and type.

    CLI Example: salt-call waf_classic.list_rules
    """
    return _waf.list("rule", kwargs)


def get_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """One rule, by name or id, as AWS returns it.

    CLI Example: salt-call waf_classic.get_rule block-bad
    """
    return _waf.get("rule", name, kwargs)


def create_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a rule from the pillar's keys; it must not exist yet.

    CLI Example: salt-call waf_classic.create_rule block-bad conditions='[bad-networks]'
    """
    return _waf.create("rule", name, kwargs)


def update_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a rule.

    CLI Example:
    salt-call waf_classic.update_rule block-bad conditions='[{name: bad-networks, negated: true}]'
    """
    return _waf.update("rule", name, kwargs)


def delete_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Empty and delete a rule, if it exists and nothing uses it.

    CLI Example: salt-call waf_classic.delete_rule block-bad
    """
    return _waf.delete("rule", name, kwargs)


def list_rule_groups(**kwargs: Any) -> list[dict[str, Any]]:
    """The rule groups, each with its id, name and type.

    CLI Example: salt-call waf_classic.list_rule_groups
    """
    return _waf.list("rule_group", kwargs)


def get_rule_group(name: str, **kwargs: Any) -> dict[str, Any]:
    """One rule group, by name or id, as AWS returns it.

    CLI Example: salt-call waf_classic.get_rule_group hygiene
    """
    return _waf.get("rule_group", name, kwargs)


def create_rule_group(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a rule group from the pillar's keys; it must not exist yet.

    CLI Example: salt-call waf_classic.create_rule_group hygiene
    """
    return _waf.create("rule_group", name, kwargs)


def update_rule_group(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a rule group.

    CLI Example:
    salt-call waf_classic.update_rule_group hygiene rules='{block-bad: {priority: 1, action: block}}'
    """
    return _waf.update("rule_group", name, kwargs)


def delete_rule_group(name: str, **kwargs: Any) -> dict[str, Any]:
    """Empty and delete a rule group, if it exists and nothing uses it.

    CLI Example: salt-call waf_classic.delete_rule_group hygiene
    """
    return _waf.delete("rule_group", name, kwargs)


def list_web_acls(**kwargs: Any) -> list[dict[str, Any]]:
    """The web ACLs, each with its id, name and type.

    CLI Example: salt-call waf_classic.list_web_acls
    """
    return _waf.list("web_acl", kwargs)


def get_web_acl(name: str, **kwargs: Any) -> dict[str, Any]:
    """One web ACL, by name or id, as AWS returns it.

    CLI Example: salt-call waf_classic.get_web_acl site
    """
    return _waf.get("web_acl", name, kwargs)


def create_web_acl(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a web ACL from the pillar's keys; it must not exist yet.

    CLI Example: salt-call waf_classic.create_web_acl site default_action=allow
    """
    return _waf.create("web_acl", name, kwargs)


def update_web_acl(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a web ACL.

    CLI Example: salt-call waf_classic.update_web_acl site default_action=block
    """
    return _waf.update("web_acl", name, kwargs)


def delete_web_acl(name: str, **kwargs: Any) -> dict[str, Any]:
    """Empty and delete a web ACL, if it exists and nothing uses it.

    CLI Example: salt-call waf_classic.delete_web_acl site
    """
    return _waf.delete("web_acl", name, kwargs)


def list_associations(**kwargs: Any) -> list[dict[str, Any]]:
    """The resources that a regional web ACL protects.

    CLI Example: salt-call waf_classic.list_associations web_acl=site
    """
    return _waf.list("association", kwargs)


def get_association(name: str, **kwargs: Any) -> dict[str, Any]:
    """One association, by the resource's ARN.

    CLI Example:
    salt-call waf_classic.get_association arn:aws:apigateway:us-east-1::/restapis/a/stages/v1 web_acl=site
    """
    return _waf.get("association", name, kwargs)


def create_association(name: str, **kwargs: Any) -> dict[str, Any]:
    """Protect a resource with a regional web ACL. `replace=true` takes it from another.

    CLI Example:
    salt-call waf_classic.create_association arn:aws:apigateway:us-east-1::/restapis/a/stages/v1 web_acl=site
    """
    return _waf.create("association", name, kwargs)


def update_association(name: str, **kwargs: Any) -> dict[str, Any]:
    """Move a resource to this web ACL, from whichever protects it now.

    CLI Example:
    salt-call waf_classic.update_association arn:aws:apigateway:us-east-1::/restapis/a/stages/v1 web_acl=site
    """
    return _waf.apply_one("association", name, kwargs | {"replace": True})


def delete_association(name: str, **kwargs: Any) -> dict[str, Any]:
    """End the web ACL's protection of a resource.

    CLI Example:
    salt-call waf_classic.delete_association arn:aws:apigateway:us-east-1::/restapis/a/stages/v1 web_acl=site
    """
    return _waf.delete("association", name, kwargs)


_waf.publish()
