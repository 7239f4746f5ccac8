"""Octavia's worker, with a delay before each job and failures on demand."""

import functools
import threading
import time
from collections.abc import Callable
from typing import Any

import oslo_messaging
from octavia.amphorae.drivers.noop_driver.driver import NoopManager
from octavia.common import constants, rpc
from octavia.controller.queue.v2.endpoints import Endpoints
from oslo_config import cfg
from oslo_messaging._drivers.impl_fake import FakeExchange

Call = Callable[..., Any]


class Worker:
    def __init__(self, database_lock: threading.Lock) -> None:
        self.failures = 0
        self._database_lock = database_lock
        self._changed = threading.Condition()
        self._delay = 0.0
        self._jobs = 0
        FakeExchange.deliver_message = self._counted(FakeExchange.deliver_message)
        for name in ("update", "delete", "post_vip_plug"):
            setattr(NoopManager, name, self._fallible(getattr(NoopManager, name)))
        endpoints = Endpoints()
        for name, member in vars(Endpoints).items():
            if not name.startswith("_") and name != "target" and callable(member):
                setattr(endpoints, name, self._job(getattr(endpoints, name)))
        target = oslo_messaging.Target(topic=constants.TOPIC_AMPHORA_V2, server=cfg.CONF.host)
        self._server = rpc.get_server(target, [endpoints])
        self._server.start()

    def set_delay(self, seconds: float) -> None:
        with self._changed:
            self._delay = seconds
            self._changed.notify_all()

    def await_jobs(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._jobs, seconds)

    def _add_jobs(self, count: int) -> None:
        with self._changed:
            self._jobs += count
            self._changed.notify_all()

    def _counted(self, deliver: Call) -> Call:
        def counted(*args: Any, **kwargs: Any) -> None:
            self._add_jobs(1)
            deliver(*args, **kwargs)

        return counted

    def _job(self, run: Call) -> Call:
        @functools.wraps(run)
        def job(*args: Any, **kwargs: Any) -> None:
            start = time.monotonic()
            try:
                with self._changed:
                    while (left := start + self._delay - time.monotonic()) > 0:
                        self._changed.wait(min(left, 60))
                with self._database_lock:
                    run(*args, **kwargs)
            finally:
                self._add_jobs(-1)

        return job

    def _fallible(self, operation: Call) -> Call:
        def fallible(*args: Any, **kwargs: Any) -> Any:
            if self.failures > 0:
                self.failures -= 1
                raise RuntimeError("The sandbox was told to fail this operation")
            return operation(*args, **kwargs)

        return fallible
