"""Barbican on SQLite, behind Keystone's middleware and with its default policy."""

import base64
import os
import threading
from pathlib import Path
from typing import Any

from sandbox.openstack.services.serve import admin_auth, call_wsgi, serve, write_config
from sandbox.server import Reply, Request


class Barbican:
    """Few tests store a certificate, so Barbican itself is loaded only by the first request."""

    def __init__(self, folder: Path, keystone: str, password: str) -> None:
        self.lock = threading.Lock()  # SQLite takes one writer at a time
        self.pipelines = _configure(folder, keystone, password)
        self.app: Any = None
        os.environ["HOME"] = str(folder)  # Barbican looks for its settings there, on import

    def respond(self, request: Request) -> Reply:
        from paste.deploy import loadapp

        with self.lock:
            self.app = self.app or loadapp(f"config:{self.pipelines}")
            return call_wsgi(self.app, request)


def _configure(folder: Path, keystone: str, password: str) -> str:
    address = (folder / "url").read_text()
    settings: dict[str, dict[str, Any]] = {
        "DEFAULT": {"use_stderr": True, "db_auto_create": True, "host_href": address},
        "database": {"connection": f"sqlite:///{folder}/barbican.db", "sqlite_synchronous": False},
        "simple_crypto_plugin": {"kek": base64.urlsafe_b64encode(os.urandom(32)).decode()},
    }
    write_config(folder / "barbican.conf", settings)
    filters = {
        "context": "barbican.api.middleware.context:ContextMiddleware.factory",
        "microversion": "barbican.api.middleware.microversion:MicroversionMiddleware.factory",
    }
    pipelines: dict[str, dict[str, Any]] = {
        "composite:main": {"use": "egg:Paste#urlmap", "/": "versions", "/v1": "v1"},
        "pipeline:versions": {"pipeline": "microversion versionapp"},
        "pipeline:v1": {"pipeline": "authtoken context microversion apiapp"},
        "app:versionapp": {"paste.app_factory": "barbican.api.app:create_version_app"},
        "app:apiapp": {"paste.app_factory": "barbican.api.app:create_main_app"},
        "filter:authtoken": {
            "paste.filter_factory": "keystonemiddleware.auth_token:filter_factory",
            "www_authenticate_uri": f"{keystone}/v3",
            **admin_auth(keystone, password),
        },
        **{f"filter:{name}": {"paste.filter_factory": factory} for name, factory in filters.items()},
    }
    return write_config(folder / "paste.ini", pipelines)


if __name__ == "__main__":
    serve(Barbican)
