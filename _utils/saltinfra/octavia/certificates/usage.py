"""Which listeners and pools use a secret. Barbican does not know, and would delete it from under them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from saltinfra.core.plan import Change, Obj, Path, Step
from saltinfra.octavia.certificates.barbican import secret_id
from saltinfra.octavia.certificates.references import listed
from saltinfra.octavia.listeners import Listeners
from saltinfra.octavia.loadbalancers import LoadBalancers
from saltinfra.octavia.pools import Pools
from saltinfra.octavia.session import OctaviaSession
from saltinfra.octavia.tls import BY_NAME, REF_KEYS


class Use(NamedTuple):
    kind: type[Listeners | Pools]
    obj: Obj
    key: str

    def __str__(self) -> str:
        return f"the {self.kind.noun} `{self.obj['name']}` (id {self.obj['id']})"


def uses(service: OctaviaSession) -> dict[str, list[Use]]:
    """By the secret's id. With no project given, Octavia lists the user's own, or all of them to an admin."""
    found = defaultdict(list)
    kinds: tuple[type[Listeners | Pools], ...] = (Listeners, Pools)
    for kind in kinds:
        for obj in service.client.listing(kind.endpoint):
            for key, id in _secrets_in(obj):
                found[id].append(Use(kind, obj, key))
    return found


class Outlook:
    """What the planned steps do to the uses that exist now."""

    def __init__(self, service: OctaviaSession, steps: list[Step]) -> None:
        self._service, self._balancers = service, service.kind(LoadBalancers)
        self._changes: dict[Path, list[tuple[Step, Change]]] = defaultdict(list)
        self._joining: dict[str, list[str]] = defaultdict(list)  # those that get it as a `*_ref`
        for step in steps:
            for change in step.changes:
                self._changes[change.path].append((step, change))
                for _, id in _secrets_in(change.new or {}):
                    self._joining[id].append(f"the {change.kind} `{change.path[-1]}`")

    def of(self, secret: Obj) -> tuple[list[str], list[Step]]:
        """Who uses the secret after the run, and the steps by which the others let go of it."""
        staying, releasing = list(self._joining[secret["id"]]), []
        for use in self._service.cached("uses", lambda: uses(self._service))[secret["id"]]:
            steps = list(self._ending(use))
            releasing += steps
            staying += [] if steps else [str(use)]
        return list(dict.fromkeys(staying)), releasing

    def _ending(self, use: Use) -> Iterator[Step]:
        for path in self._paths(use):
            for step, change in self._changes[path]:
                if change.action == "delete" or {use.key, BY_NAME.get(use.key)} & (change.new or {}).keys():
                    yield step

    def _paths(self, use: Use) -> Iterator[Path]:
        """Of the load balancer and of the user itself, as far as this run knows them."""
        if not self._changes or self._balancers.collection.entries is None:
            return
        for balancer in self._balancers.collection.candidates(str(use.kind.parent_id(use.obj))):
            if balancer.predecessor or self._balancers.collection.goes(balancer):
                yield balancer.path
            elif kind := balancer.children.get(use.kind):
                found: list[Any] = kind.collection.candidates(use.obj["id"])
                yield from (item.path for item in found)


def _secrets_in(fields: Obj) -> Iterator[tuple[str, str]]:
    return ((key, secret_id(ref)) for key in REF_KEYS for ref in listed(fields.get(key)))
