"""One call's connection to Octavia, and the look-ups that all kinds share."""

from saltinfra.core.http import segment
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj
from saltinfra.core.service import Service
from saltinfra.octavia.client import OctaviaClient
from saltinfra.octavia.names import Names, is_id
from saltinfra.octavia.status import Statuses
from saltinfra.octavia.tree import OctaviaTree

FEW = 5  # up to so many load balancers are looked up one by one, in place of a list of the whole project


class OctaviaSession(Service[OctaviaTree]):
    reads_widely = False  # one list of each kind for the project, in place of one for each parent
    focus: str | None = None  # the one load balancer that a call without a tree is about

    @computed_once
    def client(self) -> OctaviaClient:
        return OctaviaClient(self.declared, self.context, self.secrets)

    @computed_once
    def names(self) -> Names:
        return Names(self.client)

    @computed_once
    def statuses(self) -> Statuses:
        return Statuses(self.client)

    def server(self) -> dict[str, str]:
        """Each region has an endpoint of its own."""
        return {"endpoint": self.client.root(), "project": self.client.keystone.project_id}

    def look_up(self, endpoint: str, reference: str, project: str | None = None) -> list[Obj]:
        """The object with this id, or else the project's objects with this name."""
        if is_id(reference) and (found := self.client.find(f"{endpoint}/{segment(reference)}")):
            return [found]
        project = project or self.client.keystone.project_id
        named = self.client.listing(endpoint, project_id=project, name=reference)
        return [obj for obj in named if obj["name"] == reference]
