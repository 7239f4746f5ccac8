import re
from collections.abc import Iterator
from math import inf
from typing import Annotated, Any

from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj, Order
from saltinfra.core.planning.item import Difference, Item, LeftAlone
from saltinfra.core.planning.kind import Kind
from saltinfra.core.spec import Entry, shapes
from saltinfra.octavia.admin.endpoint import Endpoint
from saltinfra.octavia.session import OctaviaSession
from saltinfra.octavia.step_keys import QUOTAS

Limit = Annotated[int, Field(ge=-1, le=2_000_000_000)]


class Quota(Entry):
    """The key is the project's id."""

    aliases = {"load_balancer": "loadbalancer", "health_monitor": "healthmonitor"}

    loadbalancer: Limit | None = None
    """How many the project may have. Here and below, -1 is no limit, and `null` the cloud's default."""
    listener: Limit | None = None
    pool: Limit | None = None
    member: Limit | None = None
    healthmonitor: Limit | None = None
    l7policy: Limit | None = None
    l7rule: Limit | None = None


class Quotas(Kind[OctaviaSession, Quota]):
    """The limits that projects have in place of the cloud's defaults. Only an admin can change them.

    A limit that equals the default counts as unset, and a project with no other has no object. Octavia 19
    stores the defaults in place of nulls whenever one project's quota is written, or even read by itself.
    """

    noun = "quota"
    example = "8f1c2b7e5d6a4c3b9e0f1a2b3c4d5e6f: {loadbalancer: 10, member: 200}"
    spec = Quota
    place = ("quotas",)
    endpoint = Endpoint("quotas", noun, role="load-balancer_quota_admin")
    id_field = "project_id"
    key_is_name = False
    is_exported_unasked = False

    def listing(self) -> list[Obj]:
        return [row for row in self.endpoint.listing(self) if self.exported(row)]

    @computed_once
    def _defaults(self) -> Obj:
        client = self.service.client
        return super().observe(client.get(f"quotas/{segment(client.keystone.project_id)}/default"))

    def observe(self, obj: Obj) -> Obj:
        held = super().observe(obj)
        return {key: None if self.same(key, None, limit) else limit for key, limit in held.items()}

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        return self._room(key, held) == self._room(key, wanted)

    def _room(self, key: str, limit: int | None) -> float:
        limit = self._defaults[key] if limit is None else limit
        return inf if limit is None or limit < 0 else limit

    def name_of(self, obj: Obj) -> str:
        return str(obj["project_id"])

    def check(self, item: Item[Quota], change: Difference) -> None:
        if change.action == "create" and not self.exported(change.values):
            raise LeftAlone
        self.endpoint.check(self, change)
        # Octavia takes any text for a project, so a name would be stored and limit nobody.
        is_own = item.name == self.service.client.keystone.project_id
        if not (item.live or is_own or re.fullmatch("[0-9a-f]{32}", item.name.replace("-", ""))):
            raise InfraError(f"`{item.name}` is not a project's id; `openstack project list` shows the ids")
        self._check_replacements(item, change.values or dict.fromkeys(change.old))

    def _check_replacements(self, item: Item[Quota], values: Obj) -> None:
        """Quotas are written first, and a lower one could refuse the successor of a deleted object."""
        held, own = item.live or {}, self.service.client.keystone.project_id
        lowered = [
            key for key, limit in values.items() if self._room(key, limit) < self._room(key, held.get(key))
        ]
        balancers = self.service.kind_called("loadbalancer").collection.entries or {}
        for name, entry in balancers.items() if lowered else ():
            if (entry.project_id or own) == held.get("project_id", item.name) and _may_replace(entry):
                raise InfraError(
                    f"`{lowered[0]}` is not lowered while the load balancer `{name}` has `replace`: Octavia"
                    " could delete an object and then refuse its successor; replace it first, and"
                    " lower the limit in a run without `replace`"
                )

    def order(self, item: Item[Quota], change: Difference) -> Iterator[Order]:
        yield Order(gives=[QUOTAS])

    def create(self, item: Item[Quota], values: Obj) -> Obj:
        self.service.client.put(f"quotas/{segment(item.name)}", {self.noun: values})
        return {"project_id": item.name} | values

    def update(self, item: Item[Quota], values: Obj) -> None:
        self.endpoint.update(self, item, values)

    def delete(self, item: Item[Quota]) -> None:
        self.endpoint.delete(self, item)


def _may_replace(entry: Any) -> bool:
    """Whether the entry, or one below it, has `replace`."""
    if isinstance(entry, dict | list):
        return any(map(_may_replace, entry.values() if isinstance(entry, dict) else entry))
    if not isinstance(entry, Entry) or entry.absent:
        return False
    return entry.replace or any(_may_replace(getattr(entry, key)) for key in shapes(type(entry)))
