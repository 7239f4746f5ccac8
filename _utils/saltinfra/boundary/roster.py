"""The hosts of the salt-ssh roster `maas`."""

from collections.abc import Callable, Mapping
from typing import Any

from salt.exceptions import CommandExecutionError

from saltinfra.boundary.ext_pillar import maas_call
from saltinfra.core.errors import InfraError
from saltinfra.maas.machines.inventory import deployed_hosts


def hosts(config: Mapping[str, Any]) -> dict[str, str]:
    """Addresses by hostname. They are never cached, as an old address may be another machine's by now."""
    scrubbed: Callable[[str], str] = str
    try:
        operations = maas_call({}, config, config.get("maas_roster_profile")).operations
        scrubbed = operations.scrubbed
        found: dict[str, str] = operations.query(deployed_hosts, {})
    except Exception as error:
        raise CommandExecutionError(scrubbed(str(InfraError.of(error)))) from None
    return found
