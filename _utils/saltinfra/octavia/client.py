"""Octavia's API v2, and the Networking API, which also serves Neutron-LBaaS: tokens, pages and errors."""

import re
from typing import Any
from urllib.parse import urlencode, urlsplit

import requests

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import HttpClient, gist
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj
from saltinfra.octavia.keystone import Keystone
from saltinfra.octavia.settings import OctaviaSettings

BUSY = re.compile("is immutable|Invalid state")  # any other 409 is about what exists, and waiting cures none


class OctaviaClient(HttpClient):
    """Paths are below `/v2.0/lbaas/`; one that starts with a slash is the Networking API's, below `/v2.0`."""

    def __init__(self, settings: OctaviaSettings, context: Obj, secrets: set[str]) -> None:
        super().__init__(settings, context)
        self.keystone = Keystone(settings, self.session, context, secrets)
        self.settings = settings.model_copy(update={"verify": self.keystone.verify})
        self.is_octavia = settings.service_type == "load-balancer"
        self._service_type = settings.service_type
        self._roots: dict[str, str] = {}
        if settings.endpoint_override:
            self._roots[settings.service_type] = settings.endpoint_override

    def get(self, path: str) -> Obj:
        """The object, without its envelope."""
        return _opened(self.request("GET", path))

    def find(self, path: str) -> Obj | None:
        """Like `get`; None if there is no such object."""
        try:
            found = self.get(path)
        except InfraError as error:
            if error.status != 404:
                raise
            return None
        return None if found.get("provisioning_status") == "DELETED" else found

    def listing(self, path: str, /, **query: Any) -> list[Obj]:
        """All pages. The server's `next` link drops the filters, so it only shows that there is more."""
        key = _list_key(path)
        if "project_id" in query and not self.is_octavia:
            query["tenant_id"] = query.pop("project_id")
        for _ in range(3):
            try:
                return self._pages(path, key, query)
            except InfraError as error:
                if error.status != 400 or "pagination marker" not in str(error):
                    raise
        raise InfraError(f"the list of {key} kept changing while it was read", Failure.CONFLICT)

    def unpaged(self, path: str) -> list[Obj]:
        """A whole list in one reply. Octavia cannot page zones or quotas, since they have no id."""
        objects: list[Obj] = self.request("GET", path, query={"limit": 0})[_list_key(path)]
        return objects

    def _pages(self, path: str, key: str, query: Obj) -> list[Obj]:
        found: dict[str, Obj] = {}
        marker: Obj = {}
        while True:
            page = self.request("GET", path, query=query | marker)
            known = len(found)
            found |= {obj.get("id") or obj["name"]: _with_project(obj) for obj in page[key]}
            if not page[key] or all(link["rel"] != "next" for link in page.get(f"{key}_links") or ()):
                return [obj for obj in found.values() if obj.get("provisioning_status") != "DELETED"]
            if len(found) == known:
                raise InfraError(f"the list of {key} cannot be read to its end: the server ignores `marker`")
            marker = {"marker": next(reversed(found))}

    def post(self, path: str, body: Obj) -> Obj:
        return _opened(self.request("POST", path, body))

    def put(self, path: str, body: Obj | None = None, /, **query: Any) -> None:
        self.request("PUT", path, body, query)

    def delete(self, path: str, /, **query: Any) -> None:
        self.request("DELETE", path, query=query)

    def request(self, method: str, path: str, body: Obj | None = None, query: Obj | None = None) -> Any:
        base = self.root("network") + "/v2.0" if path[0] == "/" else self.root() + "/v2.0/lbaas/"
        url = base + path + (f"?{urlencode(query)}" if query else "")
        return self.keystone.with_token(lambda headers: self.send(method, url, json=body, headers=headers))

    @computed_once
    def minor_version(self) -> int | None:
        """The N of API 2.N; None where a proxy hides the list of versions."""
        if not self.is_octavia:
            return 0
        try:
            page = self.send("GET", self.root() + "/")
        except InfraError:
            return None
        return max(map(int, re.findall(r"'v2\.(\d+)'", str(page))), default=None)

    def has_version(self, minor: int) -> bool:
        if minor == 0:
            return self.is_octavia
        return self.minor_version is None or self.minor_version >= minor

    def confirms(self, reply: requests.Response, body: Any) -> bool:
        method, last = reply.request.method, urlsplit(str(reply.request.url)).path.rpartition("/")[2]
        if method == "DELETE":
            return reply.status_code == (202 if "/lbaas/quotas/" in str(reply.request.url) else 204)
        if method == "PUT" and last in ("members", "failover"):
            return reply.status_code == 202
        if not isinstance(body, dict):
            return False
        if method == "GET" and (_list_key(last) in body or last in ("", "status", "statuses", "stats")):
            return True
        if body.keys() & {"availability_zone", "quota"}:  # these have no id
            return True
        return any(isinstance(inner, dict) and "id" in inner for inner in body.values())

    def reason(self, reply: requests.Response) -> str:
        try:
            body = reply.json()
        except requests.JSONDecodeError:
            body = None
        said = body.get("error") or body.get("NeutronError") or body if isinstance(body, dict) else reply.text
        if isinstance(said, dict):
            said = said.get("faultstring") or said.get("message") or said.get("description") or reply.text
        request_id = reply.headers.get("x-openstack-request-id")
        return gist(str(said)) + (f" ({request_id})" if request_id and reply.status_code >= 500 else "")

    def failure(self, reply: requests.Response) -> Failure:
        if reply.status_code == 409:
            return Failure.BUSY if BUSY.search(reply.text) else Failure.STALE
        if reply.status_code == 500 and not self.is_octavia and BUSY.search(reply.text):
            return Failure.BUSY  # as older releases of Neutron-LBaaS put it
        # 501 is an option that the provider lacks.
        return Failure.REFUSED if reply.status_code == 501 else super().failure(reply)

    def root(self, service_type: str | None = None) -> str:
        service_type = service_type or self._service_type
        if service_type not in self._roots:
            self._roots[service_type] = self.keystone.endpoint(service_type)
        return _without_version(self._roots[service_type])

    def region(self) -> str:
        """The region of the endpoint in use, or the endpoint itself if the catalog gives it none."""
        regions = self.keystone.regions(self._service_type)
        return {_without_version(url): name for url, name in regions.items()}.get(self.root()) or self.root()


def _without_version(url: str) -> str:
    return re.sub(r"(/v2(\.0)?)?/*$", "", url, count=1)


def _list_key(path: str) -> str:
    last = path.rpartition("/")[2]
    return last.replace("availabilityzone", "availability_zone").replace("zoneprofiles", "zone_profiles")


def _opened(reply: Obj) -> Obj:
    return _with_project(next(iter(reply.values())))


def _with_project(obj: Obj) -> Obj:
    """Older Neutron has only the old name."""
    return {"project_id": obj["tenant_id"]} | obj if "tenant_id" in obj else obj
