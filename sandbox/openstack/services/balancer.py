"""Octavia's API and its real worker in one process, on SQLite, the no-op drivers and our data plane."""

import datetime
import functools
import importlib
import threading
from pathlib import Path
from typing import Any

from sandbox.openstack.services.serve import admin_auth, call_wsgi, serve, write_config
from sandbox.server import Reply, Request

API_TYPES = {
    "loadbalancer": "load_balancer.LoadBalancer",
    "listener": "listener.Listener",
    "pool": "pool.Pool",
    "session_persistence": "pool.SessionPersistence",
    "member": "member.Member",
    "healthmonitor": "health_monitor.HealthMonitor",
    "l7policy": "l7policy.L7Policy",
    "l7rule": "l7rule.L7Rule",
}


class TokenCache(dict[str, Any]):
    """Takes memcached's place for the middleware, which checks a cached token's expiry itself."""

    def set(self, key: str, value: Any, **_: Any) -> None:
        self[key] = value

    def __bool__(self) -> bool:
        """The middleware ignores a cache that is false, as an empty dict is."""
        return True


class Octavia:
    def __init__(self, folder: Path, keystone: str, neutron: str, barbican: str, password: str) -> None:
        import pecan.util
        from octavia.api import app
        from oslo_config import cfg

        from sandbox.openstack.services import database, drivers, ovn

        self.conf = cfg.CONF
        self.lock = threading.Lock()  # in place of the row locks that SQLite lacks
        self.tokens = TokenCache()
        self.database = database
        drivers.install(folder, neutron, barbican)
        ovn.install()
        database.load_by_ids()
        # pecan would define a class for each step of each request's routing.
        pecan.util._getargspec = functools.lru_cache(1000)(pecan.util._getargspec)
        self.app = app.setup_app(argv=["octavia", "--config-file", _configure(folder, keystone, password)])
        database.create()

        # The worker reads its settings on import.
        from sandbox.openstack.services.dataplane import DataPlane
        from sandbox.openstack.services.worker import Worker

        self.dataplane = DataPlane(folder, self.lock)
        self.worker = Worker(self.lock)

    def respond(self, request: Request) -> Reply:
        environ = {"sandbox.tokens": self.tokens}
        if request.method == "GET":
            return call_wsgi(self.app, request, environ)
        with self.lock:
            return call_wsgi(self.app, request, environ)

    def reset(self) -> None:
        self.worker.set_delay(0)
        if not self.worker.await_jobs(120):
            raise TimeoutError("The worker has not finished its jobs")
        self.worker.failures = 0
        self.dataplane.stop_all()
        self.conf.clear_override("pagination_max_limit", "api_settings")

    def await_jobs(self, seconds: float) -> None:
        self.worker.await_jobs(seconds)

    def delay_jobs(self, seconds: float) -> None:
        self.worker.set_delay(seconds)

    def fail_next(self, count: int) -> None:
        self.worker.failures = count

    def set_page_size(self, limit: int) -> None:
        self.conf.set_override("pagination_max_limit", str(limit), "api_settings")

    def forget_tokens(self) -> None:
        self.tokens.clear()

    def provisioning_status(self, id: str) -> str:
        return self.database.provisioning_status(id)

    def set_status(self, id: str, provisioning: str | None, operating: str | None) -> None:
        with self.lock:
            self.database.set_status(id, provisioning, operating)

    def add_bare_load_balancers(self, project_id: str, count: int) -> None:
        with self.lock:
            self.database.add_bare_load_balancers(project_id, count)

    def api_fields(self) -> dict[str, dict[str, list[str]]]:
        from wsme.types import list_attributes

        def fields(dotted: str) -> list[str]:
            module, name = dotted.split(".")
            api_type = getattr(importlib.import_module(f"octavia.api.v2.types.{module}"), name)
            return [attribute.name for attribute in list_attributes(api_type)]

        return {
            kind: {verb: fields(stem + verb) for verb in ("POST", "PUT")} for kind, stem in API_TYPES.items()
        }


def _write_authority(path: Path) -> None:
    """A throwaway certificate and its key, with which the worker signs for its make-believe amphorae."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=sandbox")
    now = datetime.datetime.now(datetime.timezone.utc)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1)
    builder = builder.not_valid_before(now).not_valid_after(now + datetime.timedelta(days=365))
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + secret)


def _configure(folder: Path, keystone: str, password: str) -> str:
    authority = folder / "authority.pem"
    _write_authority(authority)
    kinds = ("amphora", "compute", "network", "image", "volume")
    sections: dict[str, dict[str, Any]] = {
        "DEFAULT": {"host": "sandbox", "transport_url": "fake://", "use_stderr": True},
        "oslo_messaging": {"topic": "sandbox"},
        "database": {"connection": f"sqlite:///{folder}/octavia.db", "sqlite_synchronous": False},
        "api_settings": {
            "auth_strategy": "keystone",
            "enabled_provider_drivers": "amphora:Real,ovn:Stand-in",
        },
        "keystone_authtoken": {
            **admin_auth(keystone, password),
            "www_authenticate_uri": f"{keystone}/v3",
            "cache": "sandbox.tokens",
        },
        "service_auth": admin_auth(keystone, password),
        "controller_worker": {
            **{f"{kind}_driver": f"{kind}_noop_driver" for kind in kinds},
            "event_notifications": False,
            "client_ca": authority,
            "amp_active_wait_sec": 0,
        },
        "certificates": {
            "cert_manager": "noop_cert_manager",
            "endpoint_type": "admin",
            "ca_certificate": authority,
            "ca_private_key": authority,
        },
        # Parallel tasks would lock each other out of SQLite.
        "task_flow": {"engine": "serial"},
        # Under the lock, a job never starts before the API's commit, so it need not wait for one.
        "haproxy_amphora": {"api_db_commit_retry_attempts": 1},
    }
    return write_config(folder / "octavia.conf", sections)


if __name__ == "__main__":
    serve(Octavia)
