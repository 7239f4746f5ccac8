"""The old formula's pipeline calls. Each converges one part of `maas:region`, and raises on an error.

The `process_` functions return the names that were created (`success`) and those that were there (`updated`).
"""

from typing import Any

from saltinfra.boundary import legacy
from saltinfra.boundary.functions import Functions

_maas = Functions("maas", globals())


def process_fabrics(**kwargs: Any) -> Any:
    """Converge `fabrics`, without their VLANs.

    CLI Example: salt-call maas.process_fabrics
    """
    return _maas.delegate(legacy.pipeline.process_fabrics, kwargs)


def process_subnets(**kwargs: Any) -> Any:
    """Converge `subnets`, and the fabrics' VLANs.

    CLI Example: salt-call maas.process_subnets
    """
    return _maas.delegate(legacy.pipeline.process_subnets, kwargs)


def process_devices(*args: Any, **kwargs: Any) -> Any:
    """Converge `devices`, or those named, with commas between.

    CLI Example: salt-call maas.process_devices
    """
    return _maas.delegate(legacy.pipeline.process, kwargs, "devices", args)


def process_dhcp_snippets(**kwargs: Any) -> Any:
    """Converge `dhcp_snippets`.

    CLI Example: salt-call maas.process_dhcp_snippets
    """
    return _maas.delegate(legacy.pipeline.process, kwargs, "dhcp_snippets")


def process_package_repositories(**kwargs: Any) -> Any:
    """Converge `package_repositories`.

    CLI Example: salt-call maas.process_package_repositories
    """
    return _maas.delegate(legacy.pipeline.process, kwargs, "package_repositories")


def process_boot_sources(**kwargs: Any) -> Any:
    """Converge `boot_sources`.

    CLI Example: salt-call maas.process_boot_sources
    """
    return _maas.delegate(legacy.pipeline.process, kwargs, "boot_sources")


def process_boot_resources(**kwargs: Any) -> Any:
    """Converge `boot_resources`.

    CLI Example: salt-call maas.process_boot_resources
    """
    return _maas.delegate(legacy.pipeline.process, kwargs, "boot_resources")


def process_maas_config(**kwargs: Any) -> Any:
    """Converge `maas_config`.

    CLI Example: salt-call maas.process_maas_config
    """
    return _maas.delegate(legacy.pipeline.process, kwargs, "maas_config")


def process_commissioning_scripts(**kwargs: Any) -> Any:
    """Converge `commissioning_scripts`.

    CLI Example: salt-call maas.process_commissioning_scripts
    """
    return _maas.delegate(legacy.pipeline.process, kwargs, "commissioning_scripts")


def process_sshprefs(**kwargs: Any) -> Any:
    """Converge `sshprefs`.

    CLI Example: salt-call maas.process_sshprefs
    """
    return _maas.delegate(legacy.pipeline.process, kwargs, "sshprefs")


def process_domain(**kwargs: Any) -> Any:
    """Converge `domain`.

    CLI Example: salt-call maas.process_domain
    """
    return _maas.delegate(legacy.pipeline.process, kwargs, "domain")


def process_tags(**kwargs: Any) -> Any:
    """Converge `tags`.

    CLI Example: salt-call maas.process_tags
    """
    return _maas.delegate(legacy.pipeline.process, kwargs, "tags")


def process_machines(*args: Any, **kwargs: Any) -> Any:
    """Enlist or update `machines`, or those named, with commas between. Commissioning is not awaited.

    CLI Example: salt-call maas.process_machines
    """
    return _maas.delegate(legacy.pipeline.process_machines, kwargs, args)


def process_assign_machines_ip(*args: Any, **kwargs: Any) -> Any:
    """Configure the interfaces of `machines`, or of those named. Each must be Ready or deployed already.

    CLI Example: salt-call maas.process_assign_machines_ip
    """
    return _maas.delegate(legacy.pipeline.assign_addresses, kwargs, args)


def deploy_machines(*args: Any, **kwargs: Any) -> Any:
    """Start to deploy `machines`, or those named. One that is not Ready is skipped.

    CLI Example: salt-call maas.deploy_machines
    """
    return _maas.delegate(legacy.pipeline.deploy_machines, kwargs, args)


def machines_status(*args: Any, **kwargs: Any) -> Any:
    """The status of all of MAAS's machines, or of those named, and a count for each status.

    CLI Example: salt-call maas.machines_status
    """
    return _maas.delegate(legacy.pipeline.machines_status, kwargs, args)


def wait_for_machine_status(**kwargs: Any) -> Any:
    """Wait until the pillar's machines, or `machines`, have `req_status`: Ready, or such as `Ready|Deployed`.

    Takes `ignore_machines`, and `timeout` and `attempts`, by default those under `maas:region:timeout`.
    Returns True. A preview does not wait, and returns None if it would have to.

    CLI Example: salt-call maas.wait_for_machine_status req_status='Ready|Deployed'
    """
    return _maas.delegate(legacy.pipeline.wait_for_machine_status, kwargs)


_maas.publish()
