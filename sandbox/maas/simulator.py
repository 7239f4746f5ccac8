"""Serves a region: to HTTP requests, and to tests directly."""

import functools
import json
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import unquote, urlencode, urlsplit

from sandbox.maas import oauth
from sandbox.maas.errors import JSON, Refusal, text
from sandbox.maas.forms import parse_body, parse_urlencoded
from sandbox.maas.jobs import Jobs
from sandbox.maas.model import API, User
from sandbox.maas.region import Region, new_api_key
from sandbox.maas.routing import ADMINS_ONLY, Call, resolve, unrecognised
from sandbox.server import Reply, Request

P = ParamSpec("P")
T = TypeVar("T")
S = TypeVar("S", bound="Simulator")

MAX_TARGET = 15_000  # 12 kB passed and 16 kB did not


class Refused(Exception):
    """A direct call was not answered with success."""

    def __init__(self, request: Request, reply: Reply) -> None:
        super().__init__(f"{request!r}: {reply.status} {reply.body.decode()}")
        self.status = reply.status
        self.body = decoded(reply)


def decoded(reply: Reply) -> Any:
    is_json = reply.headers.get("Content-Type", "").startswith("application/json")
    return json.loads(reply.body) if is_json else reply.body.decode()


def event(method: Callable[Concatenate[S, P], T]) -> Callable[Concatenate[S, P], T]:
    """Run a method between requests, on a state that is up to date."""

    @functools.wraps(method)
    def between_requests(self: S, /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self.lock:
            self.region.jobs.run_due()
            return method(self, *args, **kwargs)

    return between_requests


class Simulator:
    def __init__(
        self,
        version: str = "3.7.3",
        *,
        token: str | None = None,
        clock: Callable[[], float] = time.monotonic,
        durations: Mapping[str, float] | None = None,
        manual: bool = False,
    ) -> None:
        self.token = token or new_api_key()
        self.region = Region(version, Jobs(clock, durations or {}, manual), self.token)
        self.durations = self.region.jobs.durations
        self.lock = threading.RLock()
        self._nonces: set[oauth.Nonce] = set()

    def __call__(self, request: Request) -> Reply:
        with self.lock:
            self.region.jobs.run_due()
            try:
                return self._answer(request)
            except Refusal as refusal:
                return refusal.reply

    def token_of(self, username: str) -> str:
        return self.region.users.lookup(username).api_key

    def get(self, path: str, /, **query: Any) -> Any:
        return self._direct("GET", path, query, {})

    def post(self, path: str, /, op: str | None = None, **form: Any) -> Any:
        return self._direct("POST", path, {"op": op}, form)

    def put(self, path: str, /, **form: Any) -> Any:
        return self._direct("PUT", path, {}, form)

    def delete(self, path: str, /, **query: Any) -> Any:
        return self._direct("DELETE", path, query, {})

    def _direct(self, method: str, path: str, query: dict[str, Any], form: dict[str, Any]) -> Any:
        """A request by the admin. Lists become repeated keys, and None is left out."""
        search, body = (
            urlencode({name: value for name, value in fields.items() if value is not None}, doseq=True)
            for fields in (query, form)
        )
        headers = {
            "authorization": oauth.sign(self.token),
            "content-type": "application/x-www-form-urlencoded",
        }
        request = Request(method, f"{API}{path.removeprefix(API)}?{search}", headers, body.encode())
        reply = self(request)
        if reply.status >= 400:
            raise Refused(request, reply)
        return None if reply.status == 204 else decoded(reply)

    def _answer(self, request: Request) -> Reply:
        if len(request.target) > MAX_TARGET:
            raise Refusal(400)
        query = parse_urlencoded(urlsplit(request.target).query)
        resource, arguments, op = resolve(self.region, unquote(request.path), query.get("op", None))
        open_routes = {key for key, route in resource.routes.items() if route.anonymous}
        signed = None
        if (request.method, op) not in open_routes:
            header = request.headers.get("authorization", "")
            signed = oauth.authenticate(header, self.region.users, self._nonces)
            if not signed and (open_routes or resource.pattern.pattern == "machines/"):
                raise unrecognised(request.method, op)  # machines enlist themselves without a key
            if not signed:
                raise Refusal(401, "Forbidden")
        user = signed[0] if signed else User("", "")
        route = resource.route(request.method, op)
        if route.admin and not user.is_superuser:
            raise Refusal(403, ADMINS_ONLY if route.admin is True else route.admin)
        call = Call(self.region, user, query, parse_body(request, route.json), request.body, op)
        result = route.answer(call, **arguments)
        if signed:  # a refusal rolls the nonce back with everything else
            self._nonces.add(signed[1])
        if isinstance(result, Reply):
            return result
        return text("", 204) if result is None else Reply.of_json(200, result, JSON)
