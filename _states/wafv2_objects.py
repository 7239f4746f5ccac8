"""WAFv2 sets, rule groups and web ACLs, one at a time."""

from typing import Any

from saltinfra.boundary.states import States

__virtualname__ = "wafv2"
_waf = States("wafv2", globals())


def __virtual__() -> str:
    return __virtualname__


def ip_set_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The IP set exists, with the given pillar keys.

    Example::

        office:
          wafv2.ip_set_present:
            - addresses: [192.0.2.0/24]
    """
    return _waf.present("ip_set", name, kwargs)


def ip_set_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The IP set does not exist.

    Example::

        office:
          wafv2.ip_set_absent
    """
    return _waf.absent("ip_set", name, kwargs)


def regex_pattern_set_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The regex pattern set exists, with the given pillar keys.

    Example::

        scanners:
          wafv2.regex_pattern_set_present:
            - patterns: [sqlmap, nikto]
    """
    return _waf.present("regex_pattern_set", name, kwargs)


def regex_pattern_set_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The regex pattern set does not exist.

    Example::

        scanners:
          wafv2.regex_pattern_set_absent
    """
    return _waf.absent("regex_pattern_set", name, kwargs)


def rule_group_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The rule group exists, with the given pillar keys.

    Example::

        hygiene:
          wafv2.rule_group_present:
            - capacity: 100
    """
    return _waf.present("rule_group", name, kwargs)


def rule_group_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The rule group does not exist.

    Example::

        hygiene:
          wafv2.rule_group_absent
    """
    return _waf.absent("rule_group", name, kwargs)


def web_acl_present(name: str, **kwargs: Any) -> dict[str, Any]:
    """The web ACL exists, with the given pillar keys.

    Example::

        site:
          wafv2.web_acl_present:
            - default_action: allow
    """
    return _waf.present("web_acl", name, kwargs)


def web_acl_absent(name: str, **kwargs: Any) -> dict[str, Any]:
    """The web ACL does not exist.

    Example::

        site:
          wafv2.web_acl_absent
    """
    return _waf.absent("web_acl", name, kwargs)
