"""A threaded loopback HTTP server around one function, shared by the relay and the simulators."""

import json
import socket
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]  # names in lower case
    body: bytes = b""
    status: int | None = None  # what the client was told, once it has been

    @property
    def path(self) -> str:
        return urlsplit(self.target).path

    @property
    def query(self) -> dict[str, list[str]]:
        return parse_qs(urlsplit(self.target).query, keep_blank_values=True)

    @property
    def form(self) -> dict[str, list[str]]:
        return parse_qs(self.body.decode(), keep_blank_values=True)

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def action(self) -> str:
        """The AWS operation or the MAAS `op`, if there is one."""
        return self.headers.get("x-amz-target", "").rpartition(".")[2] or self.query.get("op", [""])[0]

    @property
    def is_write(self) -> bool:
        if "x-amz-target" in self.headers:
            return not self.action.startswith(("Get", "List", "Check", "Describe"))
        if self.body.startswith(b"Action=GetCallerIdentity"):  # STS names its operation in a form
            return False
        return self.method not in ("GET", "HEAD") and not self.path.endswith(
            ("/auth/tokens", "-by-customization")
        )

    def __repr__(self) -> str:
        return f"<{self.method} {self.action if 'x-amz-target' in self.headers else self.target}>"


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)
    sent_bytes: int | None = None  # hang up after this much of the body
    slow_bytes: int = 0  # a header of this length comes first, 50 bytes a second

    @classmethod
    def of_json(cls, status: int, data: Any, content_type: str = "application/json") -> "Reply":
        return cls(status, json.dumps(data).encode(), {"Content-Type": content_type})


Handler = Callable[[Request], Reply | None]  # None hangs up without an answer


class _Connection(BaseHTTPRequestHandler):
    server: "Server"
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            raise ConnectionError("the client left before it had sent its request")
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.handler(Request(self.command, self.path, headers, body))
        if reply is None or reply.sent_bytes is not None:
            self.close_connection = True
        if reply is None:
            return
        self.send_response_only(reply.status)
        if reply.slow_bytes:
            self.flush_headers()
            for byte in b"X-Slow: " + b"x" * reply.slow_bytes + b"\r\n":
                self.wfile.write(bytes([byte]))
                time.sleep(0.02)
        for name, value in {**reply.headers, "Content-Length": str(len(reply.body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body[: reply.sent_bytes])

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:  # the client timed out or was killed
            return

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: a tap keeps the requests."""


class Server(ThreadingHTTPServer):
    """Serves `handler` on a free loopback port until it is closed."""

    request_queue_size = 256
    block_on_close = False

    def __init__(self, handler: Handler) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.handler = handler
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._is_closing = False
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def _accept(self) -> None:
        """Unlike `serve_forever`, this does not poll for the end: `server_close` wakes it."""
        while not self._is_closing:
            self.handle_request()

    def server_bind(self) -> None:
        # HTTPServer would look its own name up in DNS.
        self.socket.bind(self.server_address)
        self.server_name, self.server_port = self.socket.getsockname()

    def server_close(self) -> None:
        if not self._is_closing:
            self._is_closing = True
            socket.create_connection(("127.0.0.1", self.server_port)).close()
            self._accepting.join()
        super().server_close()


def free_port() -> int:
    """A port on which nothing listens, and which the system gives to nobody else for about a minute.

    A closed connection keeps it in TIME_WAIT. A server that sets SO_REUSEADDR can bind it all the same.
    """
    with socket.create_server(("127.0.0.1", 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return int(probe.getsockname()[1])
