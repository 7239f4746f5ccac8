"""Serves a WSGI application, and its controls below `/sandbox/`."""

import configparser
import gc
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

from sandbox.server import Reply, Request, Server


class Service(Protocol):
    def respond(self, request: Request) -> Reply: ...


def write_config(path: Path, sections: Mapping[str, Mapping[str, Any]]) -> str:
    config = configparser.ConfigParser(interpolation=None)
    config.read_dict(sections)
    with path.open("w") as file:
        config.write(file)
    return str(path)


def admin_auth(keystone: str, password: str) -> dict[str, str]:
    """The settings with which one service signs in, and finds the others without passing the tap."""
    return {
        "auth_type": "password",
        "auth_url": f"{keystone}/v3",
        "interface": "admin",
        "username": "admin",
        "password": password,
        "project_name": "admin",
        "user_domain_id": "default",
        "project_domain_id": "default",
    }


def call_wsgi(app: Any, request: Request, environ: Mapping[str, Any] | None = None) -> Reply:
    """The Host header is kept, so links in the reply lead back through the tap."""
    import webob

    call = webob.Request.blank(request.target, dict(environ or {}), method=request.method)
    call.headers.update(request.headers)
    if request.body:
        call.body = request.body
    response = call.get_response(app)
    headers = {name: value for name, value in response.headerlist if name.lower() != "content-length"}
    return Reply(response.status_code, response.body, headers)


def serve(load: Callable[..., Service]) -> None:
    """Listen first and load afterwards, so that one service can be given another's URL at once."""
    folder, parent = Path(sys.argv.pop()), os.getppid()
    loaded = threading.Event()

    def handle(request: Request) -> Reply:
        loaded.wait()
        if not request.path.startswith("/sandbox/"):
            return service.respond(request)
        try:
            return Reply.of_json(200, getattr(service, request.path.split("/")[2])(**request.json))
        except Exception:
            return Reply(500, traceback.format_exc().encode())

    (folder / "url.new").write_text(Server(handle).url)
    (folder / "url.new").rename(folder / "url")
    # Collecting garbage among the objects that loading leaves would take a large share of the time.
    gc.disable()
    service = load(folder, **json.loads((folder / "settings.json").read_text()))
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    loaded.set()
    while os.getppid() == parent:  # end with an owner that was killed
        time.sleep(1)
    os.killpg(os.getpid(), signal.SIGKILL)  # this process leads a group, which has its children too
