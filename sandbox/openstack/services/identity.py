"""Keystone on SQLite."""

import base64
import os
import threading
import uuid
from pathlib import Path
from typing import Any
from unittest import mock

from sandbox.openstack.project import REGION
from sandbox.openstack.services.serve import call_wsgi, serve, write_config
from sandbox.server import Reply, Request


class Keystone:
    def __init__(self, folder: Path) -> None:
        from keystone.common import provider_api
        from keystone.common.sql import upgrades
        from keystone.server.flask import core
        from oslo_config import cfg

        self.conf = cfg.CONF
        self.apis = provider_api.ProviderAPIs
        self.lock = threading.Lock()  # SQLite takes one writer at a time
        self.tokens: list[str] = []
        self.app = core.initialize_application(
            "public", upgrades.offline_sync_database_to_version, [_configure(folder)]
        )

    def respond(self, request: Request) -> Reply:
        with self.lock:
            reply = call_wsgi(self.app, request)
            if request.method == "POST" and "X-Subject-Token" in reply.headers:
                self.tokens.append(reply.headers["X-Subject-Token"])
            return reply

    def bootstrap(self, password: str, direct: dict[str, str], catalog: dict[str, str]) -> dict[str, str]:
        """Only the admin endpoints in `direct`, which the services use, bypass the tap."""
        from keystone.cmd import bootstrap

        with mock.patch.object(bootstrap.backends, "load_backends"):  # the application has loaded them
            setup = bootstrap.Bootstrapper()
        setup.admin_username = setup.project_name = setup.admin_role_name = "admin"
        setup.admin_password, setup.region_id = password, REGION
        setup.bootstrap()
        self.member_role = setup.member_role_id
        for kind, tapped in catalog.items():
            service = _create(self.apis.catalog_api.create_service, type=kind, name=kind)
            urls = {
                "public": tapped,
                "internal": tapped,
                "admin": direct.get(kind, tapped),
            }
            for interface, address in urls.items():
                endpoint = {
                    "service_id": service,
                    "region_id": REGION,
                    "interface": interface,
                    "url": address,
                }
                _create(self.apis.catalog_api.create_endpoint, **endpoint)
        return {"project": setup.project_id, "user": setup.admin_user_id}

    def add_project(self, name: str, password: str) -> dict[str, str]:
        with self.lock:
            project = _create(self.apis.resource_api.create_project, name=name, domain_id="default")
            user = {"name": name, "password": password, "domain_id": "default", "enabled": True}
            user_id = self.apis.identity_api.create_user(user)["id"]
            self.apis.assignment_api.add_role_to_user_and_project(user_id, project, self.member_role)
        return {"project": project, "user": user_id}

    def set_token_lifetime(self, seconds: int) -> None:
        self.conf.set_override("expiration", seconds, "token")

    def revoke_tokens(self) -> None:
        with self.lock:
            while self.tokens:
                token = self.tokens.pop()  # one that has expired is refused, which does no harm
                headers = {"x-auth-token": token, "x-subject-token": token}
                call_wsgi(self.app, Request("DELETE", "/v3/auth/tokens", headers))

    def reset(self) -> None:
        self.conf.clear_override("expiration", "token")
        self.tokens.clear()


def _create(create: Any, **fields: Any) -> str:
    id = uuid.uuid4().hex
    create(id, {"id": id, "enabled": True, **fields})
    return id


def _configure(folder: Path) -> str:
    keys = folder / "keys"
    keys.mkdir(mode=0o700)
    for name in "01":
        (keys / name).write_bytes(base64.urlsafe_b64encode(os.urandom(32)))
    sections: dict[str, dict[str, Any]] = {
        "DEFAULT": {"use_stderr": True},
        "database": {"connection": f"sqlite:///{folder}/keystone.db", "sqlite_synchronous": False},
        "cache": {"enabled": True, "backend": "dogpile.cache.memory"},
        "identity": {"password_hash_rounds": 4},
        "token": {"expiration": 24 * 3600},
        **{name: {"key_repository": keys} for name in ("fernet_tokens", "fernet_receipts", "credential")},
    }
    return write_config(folder / "keystone.conf", sections)


if __name__ == "__main__":
    serve(Keystone)
