from collections.abc import Iterable
from functools import cached_property
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.kind import Item
from saltinfra.core.plan import Events, Obj
from saltinfra.core.service import Service
from saltinfra.octavia.client import OctaviaClient
from saltinfra.octavia.kind import OctaviaKind
from saltinfra.octavia.listeners import Listeners
from saltinfra.octavia.loadbalancers import FEW, LoadBalancers
from saltinfra.octavia.names import Names, is_id
from saltinfra.octavia.pools import Pools
from saltinfra.octavia.settings import OctaviaSettings
from saltinfra.octavia.status import Statuses
from saltinfra.octavia.tree import OctaviaTree


class Octavia(Service[OctaviaTree]):
    settings_spec = OctaviaSettings
    tree_spec = OctaviaTree
    kinds = (LoadBalancers,)
    reads_widely = False  # one list of each kind for the project, in place of one for each parent
    focus: str | None = None  # the one load balancer that a call without a tree is about

    @cached_property
    def client(self) -> OctaviaClient:
        return OctaviaClient(self.declared, self.context, self.secrets)

    @cached_property
    def names(self) -> Names:
        return Names(self.client)

    @cached_property
    def statuses(self) -> Statuses:
        return Statuses(self.client)

    def pools(self, balancer: Item[Any]) -> Pools:
        return self.kind(LoadBalancers).below(balancer, Pools)

    def listeners(self, balancer: Item[Any]) -> Listeners:
        return self.kind(LoadBalancers).below(balancer, Listeners)

    def plan(self) -> Events:
        self.reads_widely = not self.is_partial or len(self.tree.loadbalancers) > FEW
        yield from super().plan()
        self.reads_widely = False

    def look_up(self, endpoint: str, reference: str, project: str | None = None) -> list[Obj]:
        """The object with this id, or else the project's objects with this name."""
        if is_id(reference) and (found := self.client.find(f"{endpoint}/{segment(reference)}")):
            return [found]
        project = project or self.client.keystone.project_id
        named = self.client.listing(endpoint, project_id=project, name=reference)
        return [obj for obj in named if obj["name"] == reference]

    def read_ahead(self, balancers: list[Item[Any]]) -> None:
        """Fetch the lists that planning will need, a level at a time and side by side."""
        level: list[tuple[OctaviaKind[Any], Iterable[Item[Any]]]] = [(self.kind(LoadBalancers), balancers)]
        while level:
            below: list[Any] = [
                owner.below(item, kind)
                for owner, items in level
                for item in items
                for kind in owner.children
                if item.live and not item.spec.absent
            ]
            read = filter(None, self.each(_read, [kind for kind in below if kind.entries is not None]))
            level = [
                (kind, [item for item in kind.paired if item.selected]) for kind in read if kind.children
            ]


def _read(kind: OctaviaKind[Any]) -> OctaviaKind[Any] | None:
    try:
        kind.listing()
    except InfraError as error:
        if error.fatal:
            raise
        return None  # planning meets it again, and reports it in its place
    return kind
