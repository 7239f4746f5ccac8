"""The documented call rates, per region and operation."""

import re

from sandbox.aws.wire import Call, Refusal

# Calls a second; the first match holds. The guides give no rate for other operations.
V2_RATES = {
    "AssociateWebACL|DisassociateWebACL": 0.5,
    "GetWebACLForResource|ListResourcesForWebACL": 1,
    "(Get|List).*": 5,
    "(Create|Put|Update).*": 1,
}
CLASSIC_RATES: dict[str, float] = {"GetChangeToken": 10, "List.*": 5, "(Get|Create|Update).*": 1}


class Throttle:
    """A token bucket for each operation, which holds one second's calls."""

    def __init__(self) -> None:
        self._buckets: dict[tuple[str, str, str], tuple[float, float]] = {}

    def admit(self, call: Call, now: float) -> None:
        name = call.operation.name
        rates = V2_RATES if call.service == "wafv2" else CLASSIC_RATES
        rate = next((rate for pattern, rate in rates.items() if re.fullmatch(pattern, name)), None)
        if rate is None:
            return
        key, size = (call.service, call.region, name), max(rate, 1)
        left, then = self._buckets.get(key, (size, now))
        left = min(size, left + abs(now - then) * rate)  # a test may have put in another clock
        if left < 1 - 1e-6:
            raise Refusal("ThrottlingException", "Rate exceeded")
        self._buckets[key] = left - 1, now
