"""The whole site at once: MAAS, its address pool, Octavia and AWS WAF, as far as the pillar declares them."""

from typing import Any

from saltinfra.boundary.site import SiteFunctions

__outputter__ = dict.fromkeys(["validate", "plan", "apply", "reinstall", "show"], "plan")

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
      fail_on: `drift`, `undeclared` or both. Exit 2 on those, and on any change that is still to be made.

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


def reinstall(
    group: str | None = None,
    machines: Any = None,
    again: str | None = None,
    max_unavailable: int | None = None,
    grace: float | None = None,
    pause: float | None = None,
    min_healthy: int | None = None,
    steady: float | None = None,
    timeout: float | None = None,
    region: str | None = None,
    profiles: dict[str, str] | None = None,
    save: str | bool = False,
    plan: str | bool = False,
    full: bool = False,
    detailed_exitcode: bool = False,
    fail_on: Any = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """Wipe and deploy the outdated machines in turn, each drained from its pools meanwhile.

    Run it with `test=True` first. After a failure or a kill, the same command goes on.

    Arguments:
      group: One of `machine_groups`. Takes the members whose recorded `revision` or release differs.
      machines: Hostnames, in place of `group`. Also takes those with no recorded revision or another layout.
      again: Any label, beside `machines`. Also takes those that are up to date, each once for that label.
      max_unavailable: How many may be out at once, counting those that are down already. Default: 1.
      grace: Seconds for a drained member's connections to end. Default: 30.
      pause: Seconds between a machine's deployment and its return. Default: 0.
      min_healthy: How many healthy members each pool must keep. Default: the pool's own, or 1.
      steady: Seconds for which a member must be up before it returns. Default: as for the pool's gate.
      timeout: Seconds to wait for a member to come up. Default: the pool's `healthy_timeout`.
      region: The pillar key of the machines' MAAS, if that is one of `profiles`.
      profiles: Further pillar keys, each with its service, as in `{cloud2: octavia}`.
      save: A file to save the preview in. Nothing is written to any server.
      plan: Such a file. It gives the arguments, and no machine is wiped that it does not list.

    CLI Example: salt-call infra.reinstall group=web test=True
    """
    which = {"group": group, "machines": machines, "again": again, "region": region}
    limits = {"max_unavailable": max_unavailable, "min_healthy": min_healthy}
    times = {"grace": grace, "pause": pause, "steady": steady, "timeout": timeout}
    options = {"full": full, "detailed_exitcode": detailed_exitcode, "fail_on": fail_on}
    return _infra.reinstall(which | limits | times, profiles, save, plan, options, kwargs)


def show(file: str, full: bool = False, **kwargs: Any) -> dict[str, Any]:
    """Print a saved plan. It asks no server, and needs no pillar.

    CLI Example: salt-call infra.show site.plan
    """
    return _infra.show(file, full, kwargs)


_infra.publish()
