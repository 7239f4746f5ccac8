"""Octavia checks a pool only while something uses it. A probe is an L7 policy that no request matches."""

import secrets
from collections.abc import Callable, Iterator
from typing import Any

from saltinfra.core.bundles import in_turn, retried
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Bundle, Change, Events, Obj, Path, Step
from saltinfra.core.planning.item import Item, released
from saltinfra.octavia.gate.marks import PROBE, is_probe
from saltinfra.octavia.l7policies import L7Policies
from saltinfra.octavia.listeners import Listeners
from saltinfra.octavia.status import status_of
from saltinfra.octavia.step_keys import cleared
from saltinfra.octavia.writers.one_at_a_time import OctaviaWriter

RULE = {"type": "HOST_NAME", "compare_type": "EQUAL_TO"}
SHOWN_HOST = "(random).invalid"  # the same in every report, so that a saved plan fits


class Probe:
    def __init__(self, policies: L7Policies, name: str, description: str | None = None) -> None:
        """Its description holds the host, and so tells it from the probe of any other run."""
        self._policies, self._client, self._name = policies, policies.client, name[:255]
        self._description = description or f"{PROBE}{secrets.token_hex(16)}.invalid"
        self._path: Path = policies.collection.path_of(self._name)
        self._held: Obj | None = None

    def creation(self, pool: Item[Any]) -> Bundle:
        """Without its rule the policy matches nothing, so it need not be disabled meanwhile."""
        fields = {"name": self._name, "action": "REDIRECT_TO_POOL"}

        def add_policy() -> None:
            ids = {"listener_id": self._policies.above["id"], "redirect_pool_id": pool.obj["id"]}
            body = fields | ids | {"description": self._description}
            self._held = self._client.post(self._policies.url, {"l7policy": body})

        def add_rule() -> None:
            host = self._description.removeprefix(PROBE)
            self._client.post(f"{self._url}/rules", {"rule": RULE | {"value": host}})

        def rules() -> list[Obj]:
            return self._client.listing(f"{self._url}/rules")

        policy = Change(self._path, "l7policy", "create", None, fields | {"redirect_pool": pool.name})
        rule = Change((*self._path, "rules", "0"), "l7rule", "create", None, RULE | {"value": SHOWN_HOST})
        steps = [self._write(policy, add_policy, self._find), self._write(rule, add_rule, rules)]
        return Bundle([in_turn(steps)], needs=[cleared(self._policies.balancer.path)])

    def removal(self) -> Step:
        """It does nothing if the probe was never made."""
        change = Change(self._path, "l7policy", "delete", {"name": self._name})

        def remove() -> Events:
            if self._find():
                yield self._write(change, lambda: self._client.delete(self._url), self._find)

        return Step(self._path, [change], then=remove)

    @property
    def _url(self) -> str:
        if self._held is None:
            raise InfraError("the probe policy was deleted meanwhile")
        return self._policies.url_of(self._held)

    def _find(self) -> list[Obj]:
        self._policies.service.forget()
        found = [obj for obj in self._policies.with_probes() if obj["description"] == self._description]
        self._held = next(iter(found), None)
        return found

    def _write(self, change: Change, write: Callable[[], None], find: Callable[[], list[Obj]]) -> Bundle:
        policies, is_creation = self._policies, change.action == "create"

        def settle() -> Events:
            yield from policies.service.statuses.active(policies.balancer.obj)
            found = find()
            if bool(found) != is_creation or any(status_of(obj) == "ERROR" for obj in found):
                raise InfraError(f"the provider failed to {change.action} the probe policy")

        def unless_done() -> list[Step]:
            return [] if bool(find()) == is_creation else [step]

        step = Step(change.path, [change], write, settle, lane=policies.balancer.path)
        return retried(unless_done, OctaviaWriter(policies).await_turn, [step])


def leftovers(listeners: Listeners, held: list[Obj]) -> Iterator[Bundle]:
    """The removal of the probes that a killed run left on these listeners."""
    for listener in (listeners.collection.stand_in(obj) for obj in held if obj.get("l7policies")):
        listener.path = listeners.collection.with_id(listener.obj["id"]).path
        policies = listeners.below(listener, L7Policies)
        for obj in filter(is_probe, policies.with_probes()):
            keys = [cleared(listeners.balancer.path), released("pool", obj["redirect_pool_id"])]
            yield Bundle([Probe(policies, obj["name"], obj["description"]).removal()], gives=keys)
