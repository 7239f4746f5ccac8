"""moto's server: an independent, lenient emulator of WAFv2."""

import socket
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from sandbox.process import running
from sandbox.server import free_port


@contextmanager
def moto(folder: Path) -> Iterator[str]:
    """Run moto on a free loopback port, with its log in `folder`, and yield its URL."""
    port = free_port()

    def listening() -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    folder.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
    # moto needs the botocore that was installed with it, even if the path puts an older one first.
    with running(command, folder / "moto.log", listening, env={"PYTHONPATH": ""}):
        yield f"http://127.0.0.1:{port}"


def reset_moto(url: str) -> None:
    """Make the moto at `url` forget everything."""
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request("POST", "/moto-api/reset")
        status = connection.getresponse().status
    if status != 200:
        raise RuntimeError(f"moto answered {status} to a reset")
