"""A relay in front of any sandbox server, which keeps each request and injects faults."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from http.client import HTTPConnection
from urllib.parse import urlsplit

from sandbox.server import Handler, Reply, Request, Server

Forward = Callable[[], Reply | None]
Fault = Callable[[Forward], Reply | None]

HOP_HEADERS = {"connection", "content-length", "transfer-encoding", "keep-alive"}


def delay(seconds: float) -> Fault:
    return before(lambda: time.sleep(seconds))


def before(act: Callable[[], object]) -> Fault:
    """Let another client act just before the request reaches the server."""

    def fault(forward: Forward) -> Reply | None:
        act()
        return forward()

    return fault


def answer(reply: Reply | None, *, after_write: bool = False) -> Fault:
    """Answer in the server's place; with `after_write`, the server has done the work all the same."""

    def fault(forward: Forward) -> Reply | None:
        if after_write:
            forward()
        return reply

    return fault


hang_up = answer(None)
lose_reply = answer(None, after_write=True)
proxy_ok = answer(Reply(200, b"OK", {"Content-Type": "text/plain"}))


def hang(forward: Forward) -> None:
    """The connection stays open and silent for longer than any test lasts."""
    time.sleep(3600)


def trickle(forward: Forward) -> Reply | None:
    """The server does the work, and its reply comes a byte at a time, for ten seconds."""
    reply = forward()
    return reply and replace(reply, slow_bytes=500)


def cut_short(forward: Forward) -> Reply | None:
    reply = forward()
    return replace(reply, sent_bytes=len(reply.body) // 2) if reply and reply.body else None


@dataclass
class _Rule:
    fault: Fault
    when: Callable[[Request], bool]
    skip: int
    times: float


class Tap(ExitStack):
    """One record of requests, over as many servers as it fronts."""

    def __init__(self) -> None:
        super().__init__()
        self.requests: list[Request] = []
        self._rules: list[_Rule] = []
        self._lock = threading.Lock()

    def front(self, upstream: str | Handler) -> str:
        """The URL at which clients reach `upstream`: a server's URL, or a simulator in this process."""
        handler = _relay_to(upstream) if isinstance(upstream, str) else upstream
        return self.enter_context(Server(lambda request: self._serve(request, handler))).url

    @property
    def writes(self) -> list[Request]:
        return [request for request in self.requests if request.is_write]

    @property
    def unspent(self) -> int:
        """How many injected faults have met no request yet."""
        return sum(0 < rule.times < float("inf") for rule in self._rules)

    def inject(
        self, fault: Fault, when: Callable[[Request], bool] = lambda _: True, skip: int = 0, times: float = 1
    ) -> None:
        """Apply `fault` to the requests that `when` picks, after `skip` of them; `times` may be infinite."""
        self._rules.append(_Rule(fault, when, skip, times))

    def clear(self) -> None:
        """Forget the requests so far, and all faults."""
        with self._lock:
            self.requests, self._rules = [], []

    def _serve(self, request: Request, handler: Handler) -> Reply | None:
        fault = self._record(request)
        reply = fault(lambda: handler(request)) if fault else handler(request)
        request.status = reply.status if reply else None
        return reply

    def _record(self, request: Request) -> Fault | None:
        with self._lock:
            kept = request if len(request.body) < 2**20 else replace(request, body=b"")  # uploads
            self.requests.append(kept)
            for rule in self._rules:
                if rule.times > 0 and rule.when(request):
                    rule.skip -= 1
                    if rule.skip < 0:
                        rule.times -= 1
                        return rule.fault
        return None


def _relay_to(url: str) -> Handler:
    def relay(request: Request) -> Reply:
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=120)) as connection:
            connection.request(request.method, request.target, request.body or None, request.headers)
            reply = connection.getresponse()
            headers = {name: value for name, value in reply.getheaders() if name.lower() not in HOP_HEADERS}
            return Reply(reply.status, reply.read(), headers)

    return relay
