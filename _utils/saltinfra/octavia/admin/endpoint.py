"""The requests for one cloud-wide kind. None involves a load balancer, so a write takes effect at once."""

from dataclasses import dataclass
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.planning.kind import Kind
from saltinfra.octavia.session import OctaviaSession

AdminKind = Kind[OctaviaSession, Any]


@dataclass(frozen=True)
class Endpoint:
    path: str
    envelope: str  # of a request's body
    since: int = 0  # the N of API 2.N
    role: str = ""  # one that may write here without being an admin

    def listing(self, kind: AdminKind) -> list[Obj]:
        client = kind.service.client
        if not client.is_octavia:
            raise InfraError(f"{kind.label}s are managed only in Octavia, and the server is Neutron-LBaaS")
        if not client.has_version(self.since):
            needs = f"{kind.label}s need Octavia's API 2.{self.since}"
            raise InfraError(f"{needs}, and the server has 2.{client.minor_version}")
        try:
            return client.unpaged(self.path)
        except InfraError as error:
            if error.status != 403:
                raise
            raise InfraError(f"only an admin may read {kind.label}s: {error}", status=403) from None

    def check(self, kind: AdminKind, change: Difference) -> None:
        """Raise for what Octavia refuses of any of these kinds."""
        if self.role not in kind.service.client.keystone.roles and not _is_admin(kind.service):
            raise InfraError(f"only an admin may {change.action} {kind.label}s")
        for key in ("name", "description"):
            if len(change.values.get(key, "")) > 255:
                raise InfraError(f"a {key} can have at most 255 characters")

    def create(self, kind: AdminKind, body: Obj) -> Obj:
        return kind.service.client.post(self.path, {self.envelope: body})

    def update(self, kind: AdminKind, item: Item[Any], body: Obj) -> None:
        kind.service.client.put(self._url(kind, item), {self.envelope: body})

    def delete(self, kind: AdminKind, item: Item[Any]) -> None:
        kind.service.client.delete(self._url(kind, item))

    def _url(self, kind: AdminKind, item: Item[Any]) -> str:
        return f"{self.path}/{segment(kind.collection.id_of(item.obj))}"


def _is_admin(service: OctaviaSession) -> bool:
    """Octavia's policy has one rule for these writes and for reading profiles, so a read tells."""
    try:
        service.cached("admin", lambda: service.client.request("GET", "flavorprofiles"))
    except InfraError as error:
        if error.status not in (403, 404):
            raise
        return error.status == 404  # an API without flavors cannot tell, so the write is tried
    return True
