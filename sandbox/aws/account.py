"""What the simulated services share: the settings that a test may change, and who uses which ACL."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

ACCOUNT = "123456789012"
GLOBAL_REGION = "us-east-1"


@dataclass(slots=True)
class Quotas:
    """AWS's default quotas. The first four count per region and scope."""

    web_acls: int = 100
    rule_groups: int = 100
    ip_sets: int = 100
    regex_pattern_sets: int = 10
    addresses: int = 10_000
    patterns: int = 10
    regex_characters: int = 200
    capacity: int = 5_000
    references: int = 50
    rate_rules_per_acl: int = 10
    rate_rules_per_group: int = 4
    token_domains: int = 10
    tags: int = 50
    classic_updates: int = 1_000
    classic_rules: int = 10
    classic_conditions: int = 10
    classic_filters: int = 10
    classic_geo_filters: int = 50
    classic_regex_filters: int = 1


@dataclass(slots=True, eq=False)
class Account:
    clock: Callable[[], float] = time.monotonic
    propagation_seconds: float = 0  # how long a used change token stays PENDING
    unavailable_seconds: float = 0  # how long a new WAFv2 object cannot be referred to or associated
    throttling: bool = False  # refuse calls above the documented rates
    classic_retired: bool = False  # refuse new Classic web ACLs
    # Whether a Classic INSERT may take the place that a DELETE frees in the same call. Terraform's AWS
    # provider relies on it, but no document or recording shows it, so the tests try both answers.
    classic_updates_in_order: bool = True
    # Recorded answers leave OversizeHandling out when it was not sent, though the model gives it a default.
    fills_oversize_handling: bool = False
    quotas: Quotas = field(default_factory=Quotas)
    # The ACL's ARN for each protected resource's ARN, whichever API attached it.
    associations: dict[str, str] = field(default_factory=dict)

    def within(self, seconds: float, since: float) -> bool:
        """Whether less than `seconds` has passed. A moment ahead of the clock is from an earlier clock."""
        return 0 <= self.clock() - since < seconds
