"""AWS WAFv2: the whole account, or one object at a time."""

from typing import Any

from saltinfra.boundary.states import States

_waf = States("wafv2", globals())


def managed(name: str, **kwargs: Any) -> dict[str, Any]:
    """The account is as the `wafv2` pillar, or `tree`, declares. `only` limits it to some pillar paths.

    Example::

        firewall:
          wafv2.managed
    """
    return _waf.managed(name, kwargs)


@_waf.takes_keys_of("logging")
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


# The kinds' `_present` and `_absent` states come from `make reference`.
_waf.publish(with_regular=True)
