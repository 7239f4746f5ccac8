"""Barbican's API v1, for the secrets that the suite has stored. It never reads a payload."""

import hashlib
import re
from base64 import b64encode
from typing import Any
from urllib.parse import urlencode

import requests

from saltinfra.core.errors import InfraError
from saltinfra.core.http import HttpClient, gist, segment
from saltinfra.core.plan import Obj
from saltinfra.core.secrets import HIDDEN
from saltinfra.octavia.client import OctaviaClient

# A secret's name says that it is ours, whether it has a key, of which entry it is which version, and for
# which region. Regions may share a Barbican, and a run cannot see whether another region uses a secret.
OURS = re.compile(
    r"salt-(?P<sort>certificate|ca):(?P<name>.+):(?P<region>[0-9a-f]{8}):(?P<version>[0-9a-f]{16})", re.DOTALL
)
LONGEST_NAME = 200  # Barbican takes 255 characters
PAGE = 100


def secret_id(ref: str) -> str:
    """Octavia, too, goes by the end of a reference, whatever its host."""
    return ref.rstrip("/").rpartition("/")[2].lower()


class Barbican(HttpClient):
    def __init__(self, octavia: OctaviaClient, context: Obj) -> None:
        super().__init__(octavia.settings, context)
        self.session, self._keystone = octavia.session, octavia.keystone
        self._region = hashlib.sha256(octavia.region().encode()).hexdigest()[:8]

    def secrets(self) -> list[Obj]:
        """Those of this region, oldest first."""
        listed: list[Obj] = []
        while True:
            query = {"name": "salt-%", "sort": "created:asc", "limit": PAGE, "offset": len(listed)}
            page = self._request("GET", f"?{urlencode(query)}")
            listed += page["secrets"]
            if not page["secrets"] or len(listed) >= page["total"]:
                named = {it["secret_ref"]: OURS.fullmatch(it["name"] or "") for it in listed}
                return [_secret(ref, it) for ref, it in named.items() if it and it["region"] == self._region]

    def store(self, name: str, version: str, has_key: bool, payload: bytes) -> Obj:
        """It gets no `expiration`: once a secret is gone, Octavia can no longer change its listener."""
        whole_name = f"salt-{'certificate' if has_key else 'ca'}:{name}:{self._region}:{version}"
        body = {
            "name": whole_name,
            "secret_type": "opaque",
            "payload": b64encode(payload).decode(),
            "payload_content_type": "application/octet-stream",
            "payload_content_encoding": "base64",
        }
        parts = OURS.fullmatch(whole_name)
        assert parts
        return _secret(self._request("POST", "", body)["secret_ref"], parts)

    def delete(self, id: str) -> None:
        self._request("DELETE", f"/{segment(id)}")

    def confirms(self, reply: requests.Response, body: Any) -> bool:
        if reply.request.method == "DELETE":
            return reply.status_code == 204
        expected = {"secrets", "total"} if reply.request.method == "GET" else {"secret_ref"}
        return isinstance(body, dict) and expected <= body.keys()

    def reason(self, reply: requests.Response) -> str:
        """A refusal may quote the payload."""
        try:
            said = str(reply.json()["description"])
        except (ValueError, LookupError, TypeError):
            said = reply.text
        return gist(re.sub(r"[A-Za-z0-9+/\\=%]{40,}", HIDDEN, said))

    def _request(self, method: str, rest: str, body: Obj | None = None) -> Any:
        root = re.sub(r"(/v1)?/*$", "", self._keystone.endpoint("key-manager"), count=1)
        url = f"{root}/v1/secrets{rest}"
        try:
            return self._keystone.with_token(
                lambda headers: self.send(method, url, json=body, headers=headers)
            )
        except InfraError as error:
            error.fatal = False  # what needs no certificate goes on without Barbican
            raise


def _secret(ref: str, name: re.Match[str]) -> Obj:
    own = {"name": name["name"], "version": name["version"], "has_key": name["sort"] == "certificate"}
    return {"id": secret_id(ref), "secret_ref": ref} | own
