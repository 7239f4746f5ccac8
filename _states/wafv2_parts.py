"""WAFv2 rules, logging and associations, one at a time."""

from typing import Any

from saltinfra.boundary.states import States

__virtualname__ = "wafv2"
_waf = States("wafv2", globals())


def __virtual__() -> str:
    return __virtualname__


def rule_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The rule of `web_acl` exists, with the given pillar keys. Other rules are left alone.

    Example::

        polar:
          wafv2.rule_present:
            - web_acl: site
            - priority: 50
            - action: block
            - statement: {geo_match_statement: {country_codes: [AQ]}}
    """
    return _waf.present("rule", name, kwargs)


def rule_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The rule of `web_acl` does not exist.

    Example::

        polar:
          wafv2.rule_absent:
            - web_acl: site
    """
    return _waf.absent("rule", name, kwargs)


def group_rule_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The rule of `rule_group` exists, with the given pillar keys. Other rules are left alone.

    Example::

        polar:
          wafv2.group_rule_present:
            - rule_group: hygiene
            - priority: 50
            - action: block
            - statement: {geo_match_statement: {country_codes: [AQ]}}
    """
    return _waf.present("group_rule", name, kwargs)


def group_rule_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The rule of `rule_group` does not exist.

    Example::

        polar:
          wafv2.group_rule_absent:
            - rule_group: hygiene
    """
    return _waf.absent("group_rule", name, kwargs)


def logging_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The ACL `name`, or `web_acl`, logs as the given pillar keys say.

    Example::

        site:
          wafv2.logging_present:
            - destination: arn:aws:s3:::aws-waf-logs-site
    """
    return _waf.present("logging", name, {"web_acl": name} | kwargs)


def logging_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The ACL `name`, or `web_acl`, does not log.

    Example::

        site:
          wafv2.logging_absent
    """
    return _waf.absent("logging", name, {"web_acl": name} | kwargs)


def association_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """`web_acl` protects the resource with this ARN. `replace: true` takes it from another ACL.

    Example::

        arn:aws:appsync:us-east-1:123456789012:apis/shop:
          wafv2.association_present:
            - web_acl: site
    """
    return _waf.present("association", name, kwargs)


def association_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """`web_acl` does not protect the resource with this ARN.

    Example::

        arn:aws:appsync:us-east-1:123456789012:apis/shop:
          wafv2.association_absent:
            - web_acl: site
    """
    return _waf.absent("association", name, kwargs)
