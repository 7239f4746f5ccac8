"""Accepts the keys of minions that were deployed with `salt_minion`. See docs/maas-minions.md."""

from typing import TYPE_CHECKING, Any

from saltinfra.boundary import libraries

if TYPE_CHECKING:
    __opts__: dict[str, Any] = {}


def accept_minions(id: Any = None, pub: Any = None, test: Any = False) -> dict[str, Any]:
    """Accept each pending or denied key that MAAS vouches for, and say why the others are refused.

    The key must be the one recorded on the machine whose hostname is the minion's id, and that machine must
    be Deploying or Deployed. The master's config names its owner and the ids, under `maas_minions`.
    An accepted key replaces any earlier key of that id.

    id
        Look at this minion alone.
    pub
        The key that it presented, in place of those that the master holds. The reactor passes it.
    test
        Only say what would be accepted.

    CLI Example::

        salt-run maasng.accept_minions test=True
        salt-run maasng.accept_minions web01
    """
    libraries.require("maas")
    from saltinfra.boundary.minion_keys import accept

    result = accept(__opts__, id, pub, test)
    return result if result["result"] else result | {"retcode": 1}  # salt-run exits with that
