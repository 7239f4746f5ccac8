"""The MAAS API 2.0: OAuth 1 signing, form encoding and its three shapes of error."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlsplit

import requests
from requests_oauthlib import OAuth1

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import HttpClient, gist, quieten
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj
from saltinfra.maas.kept import kept_machine
from saltinfra.maas.settings import MaasSettings

Form = Mapping[str, Any]

# What MAAS says when another writer made the same thing since we looked.
DUPLICATE = re.compile("already (exists|in use|been added)|conflicts with an existing|must be unique")

# The successes that are not a JSON object or list, by `op`. Plain text is weak proof, so read back after it.
NO_CONTENT = {("ipaddresses", "release"), ("volume-group", "delete_logical_volume")}
PLAIN_TEXT = {"set_config", "set_boot_disk", "import", "stop_import", "import_boot_images", "download"}
ANY_JSON = {"get_config", "is_importing", "get_token"}


class MaasClient(HttpClient):
    def __init__(self, settings: MaasSettings, context: Obj, secrets: set[str]) -> None:
        super().__init__(settings, context)
        quieten("oauthlib", "requests_oauthlib")
        consumer, token, secret = _api_key(settings)
        secrets.update((consumer, token, secret))
        # The key is signed anew for each request: MAAS refuses a nonce that it has seen.
        self.session.auth = OAuth1(consumer, "", token, secret, signature_method="PLAINTEXT", decoding=None)
        self.base = re.sub(r"(/MAAS)?(/api/2\.0)?/*$", "", settings.url, count=1) + "/MAAS/api/2.0/"

    def get(self, path: str, /, **query: Any) -> Any:
        return self.request("GET", path, query)

    def machines(self, **query: Any) -> list[Obj]:
        """The machines that pass these filters, each with only the fields that `kept.py` names."""
        found: list[Obj] = self.request("GET", "machines/", query, keep=kept_machine)
        return found

    def post(self, path: str, form: Form | None = None, op: str | None = None, **options: Any) -> Any:
        return self.request("POST", path, {"op": op} if op else {}, data=encoded(form or {}), **options)

    def put(self, path: str, form: Form) -> Any:
        return self.request("PUT", path, {}, data=encoded(form))

    def delete(self, path: str, /, **query: Any) -> None:
        self.request("DELETE", path, query)

    def request(self, method: str, path: str, query: Form, **options: Any) -> Any:
        url = requests.Request(method, self.base + path, params=encoded(query)).prepare().url
        return self.send(method, str(url), **options)

    @computed_once
    def version(self) -> tuple[int, ...]:
        """Major and minor."""
        return tuple(map(int, re.findall(r"\d+", self.get("version/")["version"])[:2]))

    def confirms(self, reply: requests.Response, body: Any) -> bool:
        method, url = reply.request.method, urlsplit(str(reply.request.url))
        op, parts = parse_qs(url.query).get("op", [""])[0], url.path.split("/")
        if method == "DELETE" or any((part, op) in NO_CONTENT for part in parts):
            return reply.status_code == 204
        if op in PLAIN_TEXT or (method == "PUT" and "boot-resources" in parts):
            return op == "download" or not gist(reply.text).startswith("an HTML page")
        if op in ANY_JSON:
            return "json" in reply.headers.get("Content-Type", "") and (
                body is not None or "null" in reply.text
            )
        if isinstance(body, dict) and (method != "GET" or not op):
            return not body.keys().isdisjoint({"resource_uri", "id", "added", "capabilities"})
        return isinstance(body, dict | list)

    def reason(self, reply: requests.Response) -> str:
        if reply.status_code == 401:
            # The body can quote the right secret.
            if "Expired timestamp" in reply.text:
                return "this machine's clock is more than five minutes behind the region's"
            return "MAAS does not accept the API key; check `token`"
        if reply.status_code == 403 and not reply.text.strip():
            return "forbidden: the key is not an admin's, or the machine is locked or another user's"
        try:
            fields = reply.json()
        except requests.JSONDecodeError:
            fields = None
        if not isinstance(fields, dict):
            return gist(reply.text)
        texts = {
            key: " ".join(map(str, said)) if isinstance(said, list) else said for key, said in fields.items()
        }
        return gist(
            " ".join(str(text) if key == "__all__" else f"{key}: {text}" for key, text in texts.items())
        )

    def failure(self, reply: requests.Response) -> Failure:
        status, may_retry = reply.status_code, "Retry-After" in reply.headers
        # A 409 is a machine's changed status, or a transaction that MAAS has itself tried ten times.
        if status == 409 or (status == 400 and DUPLICATE.search(reply.text)):
            return Failure.STALE
        if (
            status == 503
            and not may_retry
            and not reply.text.lstrip().startswith("<")
            and reply.request.method != "GET"
        ):
            return Failure.CRASHED  # an exhausted subnet or an unreachable BMC
        return super().failure(reply)


def encoded(form: Form) -> list[tuple[str, str]]:
    """Lists as repeated keys, None as the empty value that clears, booleans as words (`0` reads as true)."""
    return [
        (key, "" if item is None else str(item).lower() if isinstance(item, bool) else str(item))
        for key, value in form.items()
        for item in (value if isinstance(value, list) else [value])
    ]


def _api_key(settings: MaasSettings) -> list[str]:
    key, source = settings.token, "`token`"
    if not key:
        source = f"the last line of {settings.token_file}"
        try:
            key = Path(settings.token_file).read_text(encoding="utf-8-sig").strip().rpartition("\n")[2]
        except OSError as error:
            message = f"no `token` is set, and {settings.token_file} cannot be read: {error.strerror}"
            raise InfraError(message, fatal=True) from None
    if not re.fullmatch(r"[!-9;-~]+(:[!-9;-~]+){2}", key.strip()):
        raise InfraError(
            f"{source} is not a MAAS API key, which looks like consumer:token:secret", fatal=True
        )
    return key.strip().split(":")
