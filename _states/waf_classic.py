"""AWS WAF Classic. Every state takes `profile`, `wait` and `wait_timeout`."""

from typing import Any

from saltinfra.boundary.states import States

_waf = States("waf_classic", globals())


def managed(name: str, **kwargs: Any) -> dict[str, Any]:
    """The account is as the `waf_classic` pillar, or `tree`, declares. `only` limits it to some pillar paths.

    Example::

        firewall:
          waf_classic.managed
    """
    return _waf.managed(name, kwargs)


def regex_pattern_set_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The regex pattern set exists, with the given pillar keys.

    Example::

        scanners:
          waf_classic.regex_pattern_set_present:
            - regex_strings: [sqlmap, nikto]
    """
    return _waf.present("regex_pattern_set", name, kwargs)


def regex_pattern_set_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The regex pattern set does not exist.

    Example::

        scanners:
          waf_classic.regex_pattern_set_absent
    """
    return _waf.absent("regex_pattern_set", name, kwargs)


def condition_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The condition exists, with the given pillar keys.

    Example::

        bad-networks:
          waf_classic.condition_present:
            - type: ip
            - filters: [{ip_address: 203.0.113.0/24}]
    """
    return _waf.present("condition", name, kwargs)


def condition_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The condition does not exist.

    Example::

        bad-networks:
          waf_classic.condition_absent
    """
    return _waf.absent("condition", name, kwargs)


def rule_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The rule exists, with the given pillar keys.

    Example::

        block-bad:
          waf_classic.rule_present:
            - conditions: [{name: bad-networks}]
    """
    return _waf.present("rule", name, kwargs)


def rule_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The rule does not exist.

    Example::

        block-bad:
          waf_classic.rule_absent
    """
    return _waf.absent("rule", name, kwargs)


def rule_group_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The rule group exists, with the given pillar keys.

    Example::

        hygiene:
          waf_classic.rule_group_present:
            - rules:
                block-bad: {priority: 1, action: block}
    """
    return _waf.present("rule_group", name, kwargs)


def rule_group_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The rule group does not exist.

    Example::

        hygiene:
          waf_classic.rule_group_absent
    """
    return _waf.absent("rule_group", name, kwargs)


def web_acl_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The web ACL exists, with the given pillar keys.

    Example::

        site:
          waf_classic.web_acl_present:
            - default_action: allow
            - rules:
                block-bad: {priority: 1, action: block}
    """
    return _waf.present("web_acl", name, kwargs)


def web_acl_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The web ACL does not exist.

    Example::

        site:
          waf_classic.web_acl_absent
    """
    return _waf.absent("web_acl", name, kwargs)


def association_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The web ACL protects the resource whose ARN is `name`.

    Example::

        arn:aws:apigateway:us-east-1::/restapis/a/stages/v1:
          waf_classic.association_present:
            - web_acl: site
    """
    return _waf.present("association", name, kwargs)


def association_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The web ACL does not protect the resource whose ARN is `name`.

    Example::

        arn:aws:apigateway:us-east-1::/restapis/a/stages/v1:
          waf_classic.association_absent:
            - web_acl: site
    """
    return _waf.absent("association", name, kwargs)
