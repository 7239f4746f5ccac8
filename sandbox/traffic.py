"""Applications behind a load balancer, and clients in front of it that count what fails. All on loopback."""

import itertools
import os
import secrets
import shutil
import socket
import ssl
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address
from typing import Any, NamedTuple

HAPROXY = shutil.which("haproxy", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")
APP_PORT, VIP_PORT = 18080, 18000  # above 1023, so that no root is needed
WORK = 0.2  # seconds for each request, so that some are always under way
HEALTH_PATH = "/health"  # answered at once
LONGEST = 900  # seconds, after which clients stop by themselves


def loopback_network() -> str:
    """A /24 that no other run is likely to use, such as `127.31.8.0/24`."""
    return f"127.{1 + secrets.randbelow(254)}.{secrets.randbelow(256)}.0/24"


class App:
    """An HTTP server that answers with its name. Stopping it cuts the requests that are under way."""

    def __init__(self, name: str, address: str, port: int = APP_PORT) -> None:
        assert ip_address(address).is_loopback
        self.name, self.address, self.port = name, address, port
        self._server: ThreadingHTTPServer | None = None
        self._connections: set[socket.socket] = set()

    @property
    def member(self) -> dict[str, Any]:
        """Its entry under a pool's `members`."""
        return {"address": self.address, "protocol_port": self.port}

    @property
    def is_running(self) -> bool:
        return self._server is not None

    def start(self) -> "App":
        app = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                app._connections.add(self.connection)
                time.sleep(0 if self.path == HEALTH_PATH else WORK)
                self.send_response(200)
                self.send_header("Content-Length", str(len(app.name)))
                self.end_headers()
                self.wfile.write(app.name.encode())
                app._connections.discard(self.connection)

            def log_message(self, *_: Any) -> None:
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

            def server_bind(self) -> None:
                """Without the look-up of its own name that HTTPServer makes."""
                self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                self.socket.bind(self.server_address)

            def handle_error(self, *_: Any) -> None:
                """A connection that was cut is the client's to count."""

        if not self._server:
            self._server = Server((self.address, self.port), Handler)
            threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def stop(self) -> None:
        server, self._server = self._server, None
        if server:
            server.shutdown()
            server.server_close()
        while self._connections:
            with suppress(OSError, KeyError):
                self._connections.pop().shutdown(socket.SHUT_RDWR)


class Answer(NamedTuple):
    path: str
    status: int  # 0 if no whole answer came
    by: str  # the application's name, or a redirect's target, or the error

    @property
    def has_failed(self) -> bool:
        return not 200 <= self.status < 500


class TlsConnection(HTTPConnection):
    """For `Clients`. It verifies that the server is `name`, and adds its certificate to `shown`, as DER."""

    def __init__(self, *address: Any, context: ssl.SSLContext, name: str, shown: list[Any], **options: Any):
        super().__init__(*address, **options)
        self._context, self._name, self._shown = context, name, shown

    def connect(self) -> None:
        super().connect()
        self.sock = self._context.wrap_socket(self.sock, server_hostname=self._name)
        self._shown.append(self.sock.getpeercert(binary_form=True))


class Clients:
    """Within `with`, each client asks for the paths in turn, on a new connection, and keeps its cookie."""

    def __init__(
        self,
        address: str,
        paths: Sequence[str] = ("/",),
        count: int = 10,
        connect: Callable[..., HTTPConnection] = HTTPConnection,
        port: int = VIP_PORT,
    ) -> None:
        assert ip_address(address).is_loopback
        self.answers: list[Answer] = []
        self._connect, self._paths = partial(connect, address, port, timeout=60), paths
        self._threads = [threading.Thread(target=self._ask, args=[n], daemon=True) for n in range(count)]
        self._rounds, self._done = [0] * count, threading.Event()

    def __enter__(self) -> "Clients":
        for thread in self._threads:
            thread.start()
        self.await_round()
        return self

    def __exit__(self, *_: object) -> None:
        self.await_round()
        self._done.set()
        for thread in self._threads:
            thread.join()

    @property
    def failed(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.has_failed]

    def await_round(self) -> Counter[Answer]:
        """Lets the requests that are under way end. Returns the answers to a further one for each path."""
        self._await_more(1)
        start = len(self.answers)
        self._await_more(len(self._paths))
        return Counter(self.answers[start:])

    def _await_more(self, count: int) -> None:
        for number, before in enumerate(list(self._rounds)):
            while self._rounds[number] < before + count and self._threads[number].is_alive():
                time.sleep(0.02)

    def _ask(self, number: int) -> None:
        deadline, cookie = time.monotonic() + LONGEST, dict[str, str]()
        for path in itertools.islice(itertools.cycle(self._paths), number, None):
            if self._done.is_set() or time.monotonic() > deadline:
                return
            try:
                with closing(self._connect()) as connection:
                    connection.request("GET", path, headers=cookie)
                    reply = connection.getresponse()
                    body = reply.read().decode()
                if given := reply.getheader("Set-Cookie"):
                    cookie = {"Cookie": given.partition(";")[0]}
                answer = Answer(
                    path, reply.status, body if reply.status == 200 else reply.getheader("Location", "")
                )
            except (OSError, HTTPException) as error:
                answer = Answer(path, 0, repr(error))
            self.answers.append(answer)
            self._rounds[number] += 1
            if answer.status != 200:  # those come back at once
                time.sleep(WORK / 4)
