"""All waiting goes through `clock.now` and `clock.sleep`, so that tests can simulate time."""

import random
from time import monotonic as now
from time import sleep
from time import time as wall

__all__ = ["backoff", "now", "sleep", "wall"]

LONGEST_ASKED = 30  # seconds of a `Retry-After` that are honoured


def backoff(tries: int, asked: float = 0) -> float:
    """Seconds to pause after `tries` failures; jittered, so that rival writers drift apart."""
    return max(min(asked, LONGEST_ASKED), min(0.1 * 2.0 ** min(tries, 10), 10) * random.uniform(0.5, 1))
