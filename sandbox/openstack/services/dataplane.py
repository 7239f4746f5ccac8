"""Runs a real HAProxy, with Octavia's own configuration, for each load balancer whose VIP is on loopback.

Any other load balancer stays with the no-op driver. HAProxy's checks reach Octavia as an amphora's would.
"""

import re
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from octavia.amphorae.backends.utils.haproxy_query import HAProxyQuery
from octavia.amphorae.drivers.health.heartbeat_udp import UpdateHealthDb
from octavia.amphorae.drivers.noop_driver.driver import NoopManager
from octavia.common.jinja.haproxy.combined_listeners.jinja_cfg import JinjaTemplater
from oslo_config import cfg

from sandbox.openstack.services.tls_files import write_tls_files
from sandbox.traffic import HAPROXY

HEARTBEAT = 0.5  # seconds; an amphora's default is 10
MOST_CONNECTIONS = 200  # Octavia's 50,000 would exceed the limit on open files
ONLY_FOR_AN_AMPHORA = re.compile(r"(?m)^ +(daemon|user nobody|log \S+ local\d.*|log global|log-format .*)\n")


class Haproxy:
    def __init__(self, folder: Path, balancer: Any, socket: Path) -> None:
        self._folder, self._socket, self._amphora = folder / balancer.id, socket, balancer.amphorae[0]
        self._query = HAProxyQuery(str(socket))
        self._process: subprocess.Popen[bytes] | None = None
        self._folder.mkdir(exist_ok=True)

    def serve(self, listeners: list[Any]) -> None:
        """Returns once a process with this configuration takes the connections."""
        assert HAPROXY, "haproxy is not installed"
        config = self._folder / "haproxy.cfg"
        config.write_text(self._rendered(listeners))
        subprocess.run([HAPROXY, "-c", "-q", "-f", config], check=True)
        before = self._worker()
        if self._process:
            self._query.save_state(str(self._folder / "servers-state"))
            self._process.send_signal(signal.SIGUSR2)
        else:
            self._process = subprocess.Popen([HAPROXY, "-W", "-db", "-f", config])
        deadline = time.monotonic() + 60
        while self._worker() in (None, before):
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("HAProxy did not load its configuration")
            time.sleep(0.02)

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()

    def report_health(self) -> None:
        frontends = self._query.show_stat(object_type=1)
        listeners = {row["pxname"]: {"status": row["status"]} for row in frontends}
        health = {"id": self._amphora.id, "ver": 3, "recv_time": time.time(), "listeners": listeners}
        UpdateHealthDb().update_health(health | {"pools": self._query.get_pool_status()}, "127.0.0.1")

    def _rendered(self, listeners: list[Any]) -> str:
        members = (member for listener in listeners for pool in listener.pools for member in pool.members)
        for address in {it for member in members for it in (member.ip_address, member.monitor_address) if it}:
            if not ip_address(address).is_loopback:
                raise RuntimeError(f"The sandbox sends traffic only to loopback, and not to {address}")
        templater = JinjaTemplater(
            str(self._folder.parent), str(self._folder.parent), connection_logging=False
        )
        files = write_tls_files(self._folder, listeners)
        text = templater.build_config(self._amphora, listeners, files, ["2", "6"], {}, str(self._socket))
        return re.sub(
            r"\b(maxconn|fullconn) \d{4,}", rf"\1 {MOST_CONNECTIONS}", ONLY_FOR_AN_AMPHORA.sub("", text)
        )

    def _worker(self) -> str | None:
        with suppress(Exception):  # Octavia's query raises a bare Exception
            return str(self._query.show_info()["Pid"])
        return None


class DataPlane:
    def __init__(self, folder: Path, database_lock: threading.Lock) -> None:
        self._folder, self._lock = folder / "haproxy", database_lock
        self._running: dict[str, Haproxy] = {}  # by load balancer id
        self._started = 0
        self._folder.mkdir()
        cfg.CONF.set_override("base_cert_dir", str(self._folder), "haproxy_amphora")
        NoopManager.update = lambda _, balancer: self._serve(balancer, balancer.listeners)
        NoopManager.delete = lambda _, gone: self._serve(
            gone.load_balancer, [it for it in gone.load_balancer.listeners if it.id != gone.id]
        )
        threading.Thread(target=self._beat, daemon=True).start()

    def stop_all(self) -> None:
        with self._lock:
            while self._running:
                self._running.popitem()[1].stop()

    def _serve(self, balancer: Any, listeners: list[Any]) -> None:
        if not ip_address(balancer.vip.ip_address).is_loopback:
            return
        serving = [it for it in listeners if it.enabled and it.provisioning_status != "PENDING_DELETE"]
        if serving and balancer.enabled:
            if balancer.id not in self._running:
                self._started += 1  # a socket's path must be short, so it is not named by the id
                socket = self._folder / f"{self._started}.sock"
                self._running[balancer.id] = Haproxy(self._folder, balancer, socket)
            self._running[balancer.id].serve(listeners)
        elif balancer.id in self._running:
            self._running.pop(balancer.id).stop()
            shutil.rmtree(self._folder / balancer.id)

    def _beat(self) -> None:
        while True:
            time.sleep(HEARTBEAT)
            with self._lock:
                for haproxy in self._running.values():
                    with suppress(Exception):  # a heartbeat may be lost
                        haproxy.report_health()
