"""botocore's models and clients, from one session because each new one costs 0.15 s."""

import threading
from functools import cache
from typing import Any

import botocore.session
from botocore.config import Config

_lock = threading.Lock()  # a session is not thread-safe


@cache
def _session() -> Any:
    return botocore.session.Session()


@cache
def model(service: str) -> Any:
    with _lock:
        return _session().get_service_model(service)


def client(url: str, service: str = "wafv2", region: str = "us-east-1") -> Any:
    """A client of the server at `url`, with dummy keys and no retries."""
    with _lock:
        return _session().create_client(
            service,
            region_name=region,
            endpoint_url=url,
            aws_access_key_id="sandbox",
            aws_secret_access_key="sandbox",
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )
