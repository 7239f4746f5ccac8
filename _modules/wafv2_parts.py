"""WAFv2 rules, logging and associations."""

from typing import Any

from saltinfra.boundary.functions import Functions

__virtualname__ = "wafv2"
_waf = Functions("wafv2", globals())


def __virtual__() -> str:
    return __virtualname__


def list_rules(**kwargs: Any) -> list[dict[str, Any]]:
    """The rules of `web_acl`, as AWS lists them.

    CLI Example: salt-call wafv2.list_rules web_acl=site
    """
    return _waf.list("rule", kwargs)


def get_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """One rule of `web_acl`, as AWS returns it.

    CLI Example: salt-call wafv2.get_rule polar web_acl=site
    """
    return _waf.get("rule", name, kwargs)


def create_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a rule of `web_acl` from the pillar's keys; it must not exist yet.

    CLI Example: salt-call wafv2.create_rule polar web_acl=site priority=50 action=block \
        statement='{geo_match_statement: {country_codes: [AQ]}}'
    """
    return _waf.create("rule", name, kwargs)


def update_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a rule of `web_acl`.

    CLI Example: salt-call wafv2.update_rule polar web_acl=site action=count
    """
    return _waf.update("rule", name, kwargs)


def delete_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a rule of `web_acl`, if it exists.

    CLI Example: salt-call wafv2.delete_rule polar web_acl=site
    """
    return _waf.delete("rule", name, kwargs)


def list_group_rules(**kwargs: Any) -> list[dict[str, Any]]:
    """The rules of `rule_group`, as AWS lists them.

    CLI Example: salt-call wafv2.list_group_rules rule_group=hygiene
    """
    return _waf.list("group_rule", kwargs)


def get_group_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """One rule of `rule_group`, as AWS returns it.

    CLI Example: salt-call wafv2.get_group_rule polar rule_group=hygiene
    """
    return _waf.get("group_rule", name, kwargs)


def create_group_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Create a rule of `rule_group` from the pillar's keys; it must not exist yet.

    CLI Example: salt-call wafv2.create_group_rule polar rule_group=hygiene priority=50 action=block \
        statement='{geo_match_statement: {country_codes: [AQ]}}'
    """
    return _waf.create("group_rule", name, kwargs)


def update_group_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a rule of `rule_group`.

    CLI Example: salt-call wafv2.update_group_rule polar rule_group=hygiene action=count
    """
    return _waf.update("group_rule", name, kwargs)


def delete_group_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Delete a rule of `rule_group`, if it exists.

    CLI Example: salt-call wafv2.delete_group_rule polar rule_group=hygiene
    """
    return _waf.delete("group_rule", name, kwargs)


def list_logging(web_acl: str, **kwargs: Any) -> list[dict[str, Any]]:
    """The ACL's logging configuration in a list, which is empty if logging is off.

    CLI Example: salt-call wafv2.list_logging site
    """
    return _waf.list("logging", kwargs | {"web_acl": web_acl})


def get_logging(web_acl: str, **kwargs: Any) -> dict[str, Any]:
    """The ACL's logging configuration, as AWS returns it.

    CLI Example: salt-call wafv2.get_logging site
    """
    return _waf.get("logging", "", kwargs | {"web_acl": web_acl})


def create_logging(web_acl: str, **kwargs: Any) -> dict[str, Any]:
    """Turn the ACL's logging on, with the pillar's keys; it must be off.

    CLI Example: salt-call wafv2.create_logging site destination=arn:aws:s3:::aws-waf-logs-site
    """
    return _waf.create("logging", "", kwargs | {"web_acl": web_acl})


def update_logging(web_acl: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of the ACL's logging.

    CLI Example: salt-call wafv2.update_logging site redacted_fields=query_string
    """
    return _waf.update("logging", "", kwargs | {"web_acl": web_acl})


def delete_logging(web_acl: str, **kwargs: Any) -> dict[str, Any]:
    """Turn the ACL's logging off.

    CLI Example: salt-call wafv2.delete_logging site
    """
    return _waf.delete("logging", "", kwargs | {"web_acl": web_acl})


def list_associations(**kwargs: Any) -> list[dict[str, Any]]:
    """The resources that `web_acl` protects.

    CLI Example: salt-call wafv2.list_associations web_acl=site
    """
    return _waf.list("association", kwargs)


def get_association(name: str, **kwargs: Any) -> dict[str, Any]:
    """The association of the resource with this ARN; an error unless `web_acl` protects it.

    CLI Example: salt-call wafv2.get_association arn:aws:appsync:us-east-1:123456789012:apis/shop \
        web_acl=site
    """
    return _waf.get("association", name, kwargs)


def create_association(name: str, **kwargs: Any) -> dict[str, Any]:
    """Protect the resource with this ARN, which has no ACL yet, with `web_acl`.

    CLI Example: salt-call wafv2.create_association arn:aws:appsync:us-east-1:123456789012:apis/shop \
        web_acl=site
    """
    return _waf.create("association", name, kwargs)


def update_association(name: str, **kwargs: Any) -> dict[str, Any]:
    """Protect the resource with this ARN with `web_acl`, in place of any other ACL.

    CLI Example: salt-call wafv2.update_association arn:aws:appsync:us-east-1:123456789012:apis/shop \
        web_acl=site
    """
    return _waf.apply_one("association", name, {"replace": True} | kwargs)


def delete_association(name: str, **kwargs: Any) -> dict[str, Any]:
    """Detach the resource with this ARN, if `web_acl` protects it.

    CLI Example: salt-call wafv2.delete_association arn:aws:appsync:us-east-1:123456789012:apis/shop \
        web_acl=site
    """
    return _waf.delete("association", name, kwargs)


_waf.publish()
