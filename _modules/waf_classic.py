"""AWS WAF Classic: the whole account, one object at a time, and an export for WAFv2."""

from typing import Any

from saltinfra.boundary.functions import Functions

_waf = Functions("waf_classic", globals())


def plan(tree: dict[str, Any] | None = None, only: Any = None, **kwargs: Any) -> dict[str, Any]:
    """What `apply` would change, as data. `tree` is what stands under `waf_classic`; by default the pillar's.

    CLI Example: salt-call waf_classic.plan only='waf_classic:conditions:*'
    """
    return _waf.plan(tree, only, kwargs)


def apply(tree: dict[str, Any] | None = None, only: Any = None, **kwargs: Any) -> dict[str, Any]:
    """Bring the account to what the tree declares, and return what was done, with its `change_tokens`.

    CLI Example: salt-call waf_classic.apply wait=false
    """
    return _waf.apply(tree, only, kwargs)


def apply_one(kind: str, name: str, entry: dict[str, Any] | None = None, **kwargs: Any) -> dict[str, Any]:
    """Converge one resource, as the `KIND_present` and `KIND_absent` states do.

    CLI Example: salt-call waf_classic.apply_one web_acl site '{default_action: allow}'
    """
    return _waf.apply_one(kind, name, (entry or {}) | kwargs)


def validate(tree: dict[str, Any] | None = None, **kwargs: Any) -> dict[str, Any]:
    """Check the tree without asking AWS.

    CLI Example: salt-call waf_classic.validate
    """
    return _waf.validate(tree, kwargs)


def export(kind: Any = None, name: Any = None, **kwargs: Any) -> dict[str, Any]:
    """The account's Classic objects as a pillar tree. `kind` lists collections, and `name` globs.

    CLI Example: salt-call waf_classic.export kind=rules,web_acls --out=yaml
    """
    return _waf.export(kind, name, kwargs)


def export_v2(name: Any = None, **kwargs: Any) -> dict[str, Any]:
    """The Classic objects as a `wafv2` pillar tree, with a list of what is `not_carried_over`.

    `name` has globs for web ACLs, and limits the tree to those and to what they use.

    CLI Example: salt-call waf_classic.export_v2 --out=yaml
    """
    from saltinfra.waf.classic import translation

    return dict(_waf.query(translation.export_v2, kwargs, name=name))


def wait_for_change(tokens: Any, **kwargs: Any) -> dict[str, Any]:
    """Wait until the change tokens are INSYNC: one, or the list that a call with `wait=false` returned.

    CLI Example: salt-call waf_classic.wait_for_change 9d1b3f0e-5c1a-4f6e-8a57-2f6c0b7d4e11 wait_timeout=300
    """
    from saltinfra.waf.classic import service

    report = _waf.act(service.wait_for_change, kwargs | {"test": False}, tokens=tokens)
    return {key: report[key] for key in ("result", "errors", "change_tokens") if key in report}


def update_association(name: str, **kwargs: Any) -> dict[str, Any]:
    """Move a resource to this web ACL, from whichever protects it now.

    CLI Example:
    salt-call waf_classic.update_association arn:aws:apigateway:us-east-1::/restapis/a/stages/v1 web_acl=site
    """
    return _waf.apply_one("association", name, kwargs | {"replace": True})


# The kinds' `list_`, `get_`, `create_`, `update_` and `delete_` functions come from `make reference`.
_waf.publish(with_regular=True)
