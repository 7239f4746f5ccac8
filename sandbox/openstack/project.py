"""A user in a project: its settings for the code under test, and calls that bypass the tap."""

import json
import time
import uuid
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import yaml

from sandbox.server import Reply
from sandbox.tap import Tap

REGION = "RegionOne"


class ApiError(Exception):
    def __init__(self, request: str, reply: Reply) -> None:
        super().__init__(f"{request}: {reply.status} {reply.body.decode()}")
        self.status = reply.status


def send(method: str, url: str, body: Any = None, token: str | None = None) -> Reply:
    parts = urlsplit(url)
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    if token:
        headers["X-Auth-Token"] = token
    with closing(HTTPConnection(parts.netloc, timeout=240)) as connection:
        target = parts._replace(scheme="", netloc="").geturl()
        connection.request(method, target, None if body is None else json.dumps(body), headers)
        response = connection.getresponse()
        reply = Reply(response.status, response.read(), {k.lower(): v for k, v in response.getheaders()})
    if reply.status >= 400:
        raise ApiError(f"{method} {target}", reply)
    return reply


@dataclass(frozen=True)
class Urls:
    keystone: str
    octavia: str
    neutron: str
    barbican: str


@dataclass
class Project:
    """Paths are below `/v2/lbaas/`, and bodies are whole, as the API reference shows them."""

    id: str
    name: str  # of the user too
    user_id: str
    password: str = field(repr=False)
    tap: Tap = field(repr=False)
    tapped: Urls = field(repr=False)
    direct: Urls = field(repr=False)
    _token: str | None = field(default=None, repr=False)

    @property
    def settings(self) -> dict[str, Any]:
        auth = {
            "auth_url": f"{self.tapped.keystone}/v3",
            "username": self.name,
            "password": self.password,
            "project_name": self.name,
            "user_domain_name": "Default",
            "project_domain_name": "Default",
        }
        return {"auth": auth, "region_name": REGION}

    def application_credential(self) -> dict[str, Any]:
        """Settings that use a new application credential."""
        url = f"{self.direct.keystone}/v3/users/{self.user_id}/application_credentials"
        made = self._send("POST", url, {"application_credential": {"name": uuid.uuid4().hex}})
        auth = {
            "auth_url": f"{self.tapped.keystone}/v3",
            "application_credential_id": made["application_credential"]["id"],
            "application_credential_secret": made["application_credential"]["secret"],
        }
        return {"auth_type": "v3applicationcredential", "auth": auth, "region_name": REGION}

    def write_clouds_yaml(self, path: Path, name: str = "sandbox") -> None:
        path.write_text(yaml.safe_dump({"clouds": {name: self.settings}}))

    def get(self, path: str, /, **query: Any) -> Any:
        """The object, or the whole list whatever the page size, without its envelope."""
        is_list = path.count("/") % 2 == 0 and not path.endswith(("/status", "/stats"))
        found = self._lbaas("GET", path, None, {"limit": 0, **query} if is_list else query)
        return next(value for key, value in found.items() if not key.endswith("_links"))

    def post(self, path: str, body: Any) -> Any:
        """The new object, without its envelope."""
        return next(iter(self._lbaas("POST", path, body, {}).values()))

    def put(self, path: str, body: Any = None, /, **query: Any) -> Any:
        """The object without its envelope, or None if the reply is empty."""
        return next(iter(self._lbaas("PUT", path, body, query).values()), None)

    def delete(self, path: str, /, **query: Any) -> None:
        self._lbaas("DELETE", path, None, query)

    def secrets(self) -> list[dict[str, Any]]:
        """What the project has in Barbican, oldest first."""
        return list(self._send("GET", f"{self.direct.barbican}/v1/secrets?limit=100", None)["secrets"])

    def store_secret(self, name: str, text: str) -> str:
        """The new secret's reference."""
        secret = {"name": name, "payload": text, "payload_content_type": "text/plain"}
        return str(self._send("POST", f"{self.direct.barbican}/v1/secrets", secret)["secret_ref"])

    def settle(self, load_balancer_id: str, timeout: float = 120) -> str:
        """Wait until the load balancer is ACTIVE, in ERROR or DELETED, and say which."""
        deadline = time.monotonic() + timeout
        while True:
            control(self.direct.octavia, "await_jobs", seconds=0.5)
            status: str = control(self.direct.octavia, "provisioning_status", id=load_balancer_id)
            if not status.startswith("PENDING"):
                return status
            if time.monotonic() > deadline:
                raise TimeoutError(f"Load balancer {load_balancer_id} is still {status}")
            time.sleep(0.02)

    def _lbaas(self, method: str, path: str, body: Any, query: dict[str, Any]) -> Any:
        suffix = f"?{urlencode(query, doseq=True)}" if query else ""
        return self._send(method, f"{self.direct.octavia}/v2/lbaas/{path}{suffix}", body)

    def _send(self, method: str, url: str, body: Any) -> Any:
        try:
            reply = send(method, url, body, self._token or self._log_in())
        except ApiError as error:
            if error.status != 401:
                raise
            reply = send(method, url, body, self._log_in())
        return json.loads(reply.body or "{}") or {}

    def _log_in(self) -> str:
        user = {"id": self.user_id, "password": self.password}
        identity = {"methods": ["password"], "password": {"user": user}}
        body = {"auth": {"identity": identity, "scope": {"project": {"id": self.id}}}}
        reply = send("POST", f"{self.direct.keystone}/v3/auth/tokens?nocatalog", body)
        self._token = reply.headers["x-subject-token"]
        return self._token


def control(url: str, method: str, /, **arguments: Any) -> Any:
    """Call a method of the service that runs at `url`."""
    return json.loads(send("POST", f"{url}/sandbox/{method}", arguments).body)
