"""A salt-ssh roster of the Deployed machines in MAAS, by hostname. The settings are the master's `maas`.

Example::

    salt-ssh --roster=maas 'web*' test.ping
"""

from typing import TYPE_CHECKING, Any

from salt.exceptions import CommandExecutionError, SaltClientError

from saltinfra.boundary import libraries

if TYPE_CHECKING:
    __opts__: dict[str, Any] = {}
    __utils__: dict[str, Any] = {}


def targets(tgt: Any, tgt_type: str = "glob", **kwargs: Any) -> Any:
    """The machines that the target matches, each with `roster_defaults` and its address as `host`."""
    try:
        libraries.require("maas")
        from saltinfra.boundary.roster import hosts

        found = hosts(__opts__)
    except CommandExecutionError as error:
        # salt-ssh prints this one and exits. After an error that it only logs, it would carry on.
        raise SaltClientError(f"the roster `maas`: {error}") from None
    return __utils__["roster_matcher.targets"](found, tgt, tgt_type, "ipv4")
