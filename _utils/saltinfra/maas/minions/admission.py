"""Decides whether MAAS vouches for the key that a minion presents to the master."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from saltinfra.core.plan import Obj, Path
from saltinfra.core.spec import Spec
from saltinfra.core.values import Words
from saltinfra.maas.machines.lookup import machines_by
from saltinfra.maas.machines.status import INSTALLED
from saltinfra.maas.minions.keys import key_records, same_key
from saltinfra.maas.session import MaasSession

DEPLOYMENT_EVENT = "User starting deployment"


class Refused(Exception):
    """Says why a minion's key is not accepted."""


class Admission(Spec):
    """What the master's config has under `maas_minions`."""

    owner: str
    """The MAAS user who deploys the minions. Any user can allocate a free machine and record a key on it."""
    allow: Words[str]
    """The ids that may be accepted, as globs."""
    profile: str | None = None
    """The key of the master's config that has the region's settings, in place of `maas`."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if not self.owner.strip():
            yield ("owner",), "is empty; name the MAAS user who deploys the minions"

    def check_id(self, id: str) -> None:
        """Anyone can present a key under any id, so this comes before the id is used for anything."""
        if not re.fullmatch("[A-Za-z0-9-]{1,63}", id):
            raise Refused("its id is not a hostname without a domain")
        if not any(fnmatchcase(id, pattern) for pattern in self.allow):
            raise Refused("its id is not in `maas_minions:allow`")

    def vouched_key(self, maas: MaasSession, id: str, presented: Collection[str]) -> str:
        """The key that the machine was deployed with, if it is among those presented."""
        machine = next((it for it in machines_by(maas, "hostname", [id]) if it["hostname"] == id), None)
        if machine is None:
            raise Refused("MAAS shows no machine with that hostname")
        if machine["status"] not in INSTALLED:
            raise Refused(f"the machine is {machine['status_name']}, not Deploying or Deployed")
        if machine["owner"] != self.owner:
            raise Refused(f"the machine belongs to {machine['owner']}, not to {self.owner}")
        if not (records := key_records(machine)):
            raise Refused("the machine has no record of a key; was it deployed with `salt_minion`?")
        matching = [name for name, key in records.items() if any(same_key(key, it) for it in presented)]
        if not matching:
            raise Refused("its key is not the one recorded on the machine")
        comment = _comment_of_deployment(maas, machine)
        for name in matching:
            if len(records) == 1 if comment is None else name in comment:
                return records[name]
        raise Refused("its key is recorded on the machine, but not for the present deployment")


def _comment_of_deployment(maas: MaasSession, machine: Obj) -> str | None:
    """That of the owner's latest deployment, or None if the event log no longer has it."""
    query = {"id": machine["system_id"], "owner": machine["owner"], "level": "DEBUG", "limit": 1000}
    newest_first = maas.client.get("events/", op="query", **query)["events"]
    return next((event["description"] for event in newest_first if event["type"] == DEPLOYMENT_EVENT), None)
