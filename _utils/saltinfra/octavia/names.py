"""Subnets, networks, flavors and zones: what a tree refers to by name or id, without declaring it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import segment
from saltinfra.core.messages import some
from saltinfra.core.plan import Obj
from saltinfra.octavia.client import OctaviaClient

PATHS = {"subnet": "/subnets", "network": "/networks", "flavor": "flavors", "zone": "availabilityzones"}


def is_id(reference: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", reference, re.IGNORECASE))


@contextmanager
def unless_hidden() -> Iterator[None]:
    """For a read that the run can do without, if policy forbids it or the cloud lacks that API."""
    try:
        yield
    except InfraError as error:
        if error.status not in (403, 404) and error.code != "no endpoint":
            raise


class Names:
    """Each is looked up once in a call. An id is taken as it is."""

    def __init__(self, client: OctaviaClient) -> None:
        self._client = client
        self._paths = PATHS | ({} if client.is_octavia else {"flavor": "/flavors"})
        self._ids: dict[tuple[str, str], list[str]] = {}
        self._names: dict[str, str] = {}
        self._objects: dict[str, Obj | None] = {}
        self._listed: dict[str, Obj] = {}

    def id_of(self, sort: str, reference: str) -> str:
        if is_id(reference):
            return reference.lower()
        ids = self._called(sort, reference)
        if not ids:
            raise InfraError(f"there is no {sort} `{reference}`", Failure.MISSING)
        if len(ids) > 1:
            raise InfraError(f"`{reference}` fits several {sort}s, with ids {some(ids, 20)}; give an id")
        return ids[0]

    def require(self, sort: str, reference: str) -> None:
        """Look an id up too, for a write that deletes before Octavia gets to check it."""
        if sort in self._paths and sort != "zone":
            self._details(sort, reference)

    def is_disabled(self, sort: str, reference: str) -> bool:
        """As far as the look-ups so far have shown."""
        id = self.id_of(sort, reference)
        return (self._objects.get(id) or self._listed.get(id, {})).get("enabled") is False

    def cidr(self, subnet: str) -> str | None:
        return self._details("subnet", subnet).get("cidr")

    def _details(self, sort: str, reference: str) -> Obj:
        """Empty where the cloud does not show it."""
        id = self.id_of(sort, reference)
        if id not in self._objects:
            with unless_hidden():
                self._objects[id] = self._client.find(f"{self._paths[sort]}/{segment(id)}")
        found = self._objects.setdefault(id, {})
        if found is None:
            raise InfraError(f"there is no {sort} `{reference}`", Failure.MISSING)
        return found

    def name_of(self, sort: str, id: str) -> str:
        """The id itself, unless the object has a name that finds it alone."""
        if is_id(id) and id not in self._names:
            name = None
            with unless_hidden():
                name = (self._client.find(f"{self._paths[sort]}/{segment(id)}") or {}).get("name")
            self._names[id] = name if name and self._called(sort, name) == [id] else id
        return self._names.get(id, id)

    def _called(self, sort: str, name: str) -> list[str]:
        """The ids with this name. An admin sees every project's, so this project's own are preferred."""
        if (sort, name) not in self._ids:
            found = [obj for obj in self._client.listing(self._paths[sort], name=name) if obj["name"] == name]
            self._listed |= {obj.get("id", name): obj for obj in found}
            own = [obj for obj in found if obj.get("project_id") == self._client.keystone.project_id]
            self._ids[sort, name] = [obj.get("id", name) for obj in own or found]
        return self._ids[sort, name]
