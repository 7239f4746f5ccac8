"""Quotas that AWS raises on request. Only a write can tell whether it has, so exceeding one is a warning."""

from collections.abc import Iterator
from typing import Any

from saltinfra.core.plan import Note
from saltinfra.core.planning.item import Item


def over_quota(item: Item[Any], what: str, count: int, quota: int, held: int = 0) -> Iterator[Note]:
    """`held` is the count that AWS has accepted already, which shows that the quota is at least that."""
    if count > max(quota, held):
        yield item.warning(
            f"makes {count:,} {what}, and AWS's default quota is {quota:,};"
            " AWS refuses this unless the account's quota has been raised"
        )
