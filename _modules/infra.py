"""The whole site at once: MAAS, its address pool, Octavia and AWS WAF, as far as the pillar declares them."""

from typing import Any

from saltinfra.boundary.site import SiteFunctions

__outputter__ = dict.fromkeys(["validate", "plan", "apply", "show"], "plan")

_infra = SiteFunctions(globals())


def validate(profiles: dict[str, str] | None = None, **kwargs: Any) -> dict[str, Any]:
    """Check everything that the pillar declares, without asking any server.

    `profiles` adds further pillar keys, each with its service, for other regions or accounts.

    CLI Example: salt-call infra.validate profiles='{dc2: maas}'
    """
    return _infra.validate_site(profiles, kwargs)


def plan(
    only: Any = None,
    profiles: dict[str, str] | None = None,
    save: str | None = None,
    full: bool = False,
    detailed_exitcode: bool = False,
    fail_on: Any = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """Show what `apply` would change, and write to no server.

    Arguments:
      only: Globs over pillar paths, such as `maas:region:subnets:*`. The rest is left out.
      profiles: Further pillar keys, each with its service, as in `{dc2: maas}`.
      save: A file on the minion to save the plan in, for `infra.apply plan=FILE`.
      full: Fold nothing, and show long lists whole.
      detailed_exitcode: With `--retcode-passthrough`, exit 0 without changes, 2 with some, 1 on errors.
      fail_on: `drift`, `undeclared` or both. Those then exit 2 as well.

    CLI Example: salt-call infra.plan save=site.plan
    """
    options = {"full": full, "detailed_exitcode": detailed_exitcode, "fail_on": fail_on}
    return _infra.plan_site(only, profiles, save, options, kwargs)


def apply(
    only: Any = None,
    profiles: dict[str, str] | None = None,
    plan: str | bool = False,
    full: bool = False,
    detailed_exitcode: bool = False,
    fail_on: Any = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """Bring every service to what the pillar declares, and return what was done.

    Bad input in any service stops all of them before the first write. With `plan`, a file that
    `infra.plan save=FILE` made, nothing is written unless every change is in that file, and the file
    gives `only` and `profiles`. The other arguments are those of `infra.plan`.

    CLI Example: salt-call infra.apply plan=site.plan
    """
    options = {"full": full, "detailed_exitcode": detailed_exitcode, "fail_on": fail_on}
    return _infra.apply_site(only, profiles, plan, options, kwargs)


def show(file: str, full: bool = False, **kwargs: Any) -> dict[str, Any]:
    """Print a saved plan. It asks no server, and needs no pillar.

    CLI Example: salt-call infra.show site.plan
    """
    return _infra.show(file, full, kwargs)


_infra.publish()
