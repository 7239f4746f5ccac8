"""AWS's documented call rates. An operation is held to its rate once AWS has throttled it.

Until then nothing waits, so a burst that AWS tolerates, or an emulator, goes at full speed.
"""

import re
import threading

from saltinfra.core import clock

# Seconds between two calls of one operation, in one account and region. The first match holds.
_SHARED = {"(Dis)?associateWebACL": 2.0, "GetWebACLForResource|ListResourcesForWebACL": 1.0}
_CLASSIC = _SHARED | {"GetChangeToken": 0.1, "List.*": 0.2}
INTERVALS = {"wafv2": _SHARED | {"(Get|List).*": 0.2}, "waf": _CLASSIC, "waf-regional": _CLASSIC}
OTHER_INTERVAL = 1.0
MARGIN = 1.1  # calls do not arrive as evenly as they are sent


class Pacer:
    """Spaces out the calls to one API in one region. All threads share it."""

    def __init__(self, api: str) -> None:
        self._intervals = INTERVALS.get(api, {})
        self._free: dict[str, float] = {}  # the next free turn of each operation that is paced
        self._lock = threading.Lock()

    def turn(self, operation: str, was_throttled: bool = False) -> float:
        """Takes the operation's next free turn, and returns the seconds until then."""
        if not (was_throttled or operation in self._free):
            return 0
        fitting = (it for name, it in self._intervals.items() if re.fullmatch(name, operation, re.IGNORECASE))
        interval = next(fitting, OTHER_INTERVAL) * MARGIN
        with self._lock:
            now = clock.now()
            turn = max(self._free.get(operation, now), now + interval * was_throttled)
            self._free[operation] = turn + interval
        return turn - now
