"""AWS WAFv2: the whole account, one object at a time, and help during an incident."""

from typing import Any

from saltinfra.boundary.functions import Functions

_waf = Functions("wafv2", globals())


def plan(tree: dict[str, Any] | None = None, only: Any = None, **kwargs: Any) -> dict[str, Any]:
    """What `apply` would change, as data. `tree` is what stands under `wafv2`; by default the pillar's.

    CLI Example: salt-call wafv2.plan only='wafv2:ip_sets:*'
    """
    return _waf.plan(tree, only, kwargs)


def apply(tree: dict[str, Any] | None = None, only: Any = None, **kwargs: Any) -> dict[str, Any]:
    """Bring the account to what the tree declares, and return what was done.

    CLI Example: salt-call wafv2.apply
    """
    return _waf.apply(tree, only, kwargs)


def apply_one(kind: str, name: str, entry: dict[str, Any] | None = None, **kwargs: Any) -> dict[str, Any]:
    """Converge one resource, as the `KIND_present` and `KIND_absent` states do.

    CLI Example: salt-call wafv2.apply_one ip_set office '{addresses: [192.0.2.0/24]}'
    """
    return _waf.apply_one(kind, name, (entry or {}) | kwargs)


def validate(tree: dict[str, Any] | None = None, **kwargs: Any) -> dict[str, Any]:
    """Check the tree without asking any server.

    CLI Example: salt-call wafv2.validate
    """
    return _waf.validate(tree, kwargs)


def export(kind: Any = None, name: Any = None, **kwargs: Any) -> dict[str, Any]:
    """The account, in one scope and region, as a pillar tree. `kind` lists collections, and `name` globs.

    CLI Example: salt-call wafv2.export kind=ip_sets,web_acls --out=yaml
    """
    return _waf.export(kind, name, kwargs)


def add_addresses(
    name: str, addresses: Any, ttl: Any = None, reason: Any = None, **kwargs: Any
) -> dict[str, Any]:
    """Add addresses to an IP set, keeping others' concurrent changes. Warns if a highstate would undo it.

    With `ttl`, such as 90s, 15m, 2h or 7d, highstates keep them until then, and the `reason` is recorded.

    CLI Example: salt-call wafv2.add_addresses blocked 203.0.113.7,203.0.113.64/26 ttl=2h reason="login flood"
    """
    from saltinfra.waf.v2 import incidents

    return _waf.delegate(incidents.add_addresses, kwargs, name, addresses, ttl, reason)


def remove_addresses(name: str, addresses: Any, **kwargs: Any) -> dict[str, Any]:
    """Remove addresses from an IP set, keeping concurrent changes. Warns if a highstate would undo it.

    CLI Example: salt-call wafv2.remove_addresses blocked 203.0.113.7
    """
    from saltinfra.waf.v2 import incidents

    return _waf.delegate(incidents.remove_addresses, kwargs, name, addresses)


def expire_addresses(name: str | None = None, **kwargs: Any) -> dict[str, Any]:
    """Remove the addresses whose `ttl` is over, from one IP set or all. AWS has no timer, so schedule it.

    CLI Example: salt-call wafv2.expire_addresses
    """
    from saltinfra.waf.v2 import incidents

    return _waf.delegate(incidents.expire_addresses, kwargs, name)


def list_blocks(name: str | None = None, **kwargs: Any) -> Any:
    """The addresses that were added with a `ttl` and are still in their set, with each one's end and reason.

    CLI Example: salt-call wafv2.list_blocks blocked
    """
    from saltinfra.waf.v2 import incidents

    return _waf.query(incidents.list_blocks, kwargs, name=name)


def sampled_requests(
    web_acl: str, rule: str | None = None, minutes: int = 60, limit: int = 100, **kwargs: Any
) -> Any:
    """Requests that a rule matched in the last `minutes`; without `rule`, those of the ACL's own metric.

    CLI Example: salt-call wafv2.sampled_requests site blocked minutes=15
    """
    from saltinfra.waf.v2 import samples

    return _waf.query(
        samples.sampled_requests, kwargs, web_acl=web_acl, rule=rule, minutes=minutes, limit=limit
    )


def why_blocked(address: str, web_acl: str | None = None, minutes: int = 180, **kwargs: Any) -> Any:
    """What each web ACL does with an address, and the sets, rules and sampled requests that show why.

    CLI Example: salt-call wafv2.why_blocked 203.0.113.7
    """
    from saltinfra.waf.v2.why_blocked import why_blocked as explain

    return _waf.query(explain, kwargs, address=address, web_acl=web_acl, minutes=minutes)


def list_managed_rule_groups(**kwargs: Any) -> Any:
    """The managed rule groups that an ACL can use.

    CLI Example: salt-call wafv2.list_managed_rule_groups
    """
    from saltinfra.waf.v2 import incidents

    return _waf.query(incidents.managed_rule_groups, kwargs)


@_waf.takes_keys_of("rule")
def update_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a rule in the web ACL `web_acl`. Warns if a highstate would undo it.

    CLI Example: salt-call wafv2.update_rule polar web_acl=site action=block
    """
    from saltinfra.waf.v2 import rule_updates

    return _waf.delegate(rule_updates.update_rule, kwargs, "rule", name)


@_waf.takes_keys_of("group_rule")
def update_group_rule(name: str, **kwargs: Any) -> dict[str, Any]:
    """Change the given keys of a rule in the rule group `rule_group`. Warns if a highstate would undo it.

    CLI Example: salt-call wafv2.update_group_rule polar rule_group=hygiene action=block
    """
    from saltinfra.waf.v2 import rule_updates

    return _waf.delegate(rule_updates.update_rule, kwargs, "group_rule", name)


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


@_waf.takes_keys_of("logging")
def create_logging(web_acl: str, **kwargs: Any) -> dict[str, Any]:
    """Turn the ACL's logging on, with the pillar's keys; it must be off.

    CLI Example: salt-call wafv2.create_logging site destination=arn:aws:s3:::aws-waf-logs-site
    """
    return _waf.create("logging", "", kwargs | {"web_acl": web_acl})


@_waf.takes_keys_of("logging")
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


def update_association(name: str, **kwargs: Any) -> dict[str, Any]:
    """Protect the resource with this ARN with `web_acl`, in place of any other ACL.

    CLI Example: salt-call wafv2.update_association arn:aws:appsync:us-east-1:123456789012:apis/shop \
        web_acl=site
    """
    return _waf.apply_one("association", name, {"replace": True} | kwargs)


# The kinds' `list_`, `get_`, `create_`, `update_` and `delete_` functions come from `make reference`.
_waf.publish(with_regular=True)
