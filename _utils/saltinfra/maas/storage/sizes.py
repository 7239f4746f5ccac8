"""Sizes as people write them, and MAAS's arithmetic."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Annotated, Any

from pydantic import BeforeValidator

MIB = 2**20
ALIGNMENT = 4 * MIB
RAID_SUPERBLOCK = 131_072
REST = "rest"

_SIZE = re.compile(r"(\d{1,20}(?:\.\d{0,20})?|\.\d{1,20}) *(?:(%)|([kmgtp])(i?)b?|(b)|)", re.I | re.A)


def _parsed(text: str) -> tuple[Fraction, str]:
    """The number, and its unit: `%`, `B`, `G`, `GiB`, ... or nothing."""
    match = _SIZE.fullmatch(text)
    if not match:
        raise ValueError("is not a size such as 100G, 1.5TiB, 25% or rest")
    number, percent, prefix, binary, byte = match.groups("")
    return Fraction(number), percent + (prefix + byte).upper() + ("iB" if binary else "")


def size(value: Any) -> str:
    text = str(value).strip()
    if text.lower() == REST:
        return REST
    number, unit = _parsed(text)
    if not unit:
        raise ValueError("has no unit; write G for 10^9 bytes, GiB for 2^30, or B for bytes")
    if unit == "%" and not 0 < number <= 100:
        raise ValueError("should be more than 0% and at most 100%")
    if unit != "%" and in_bytes(text, 0) < ALIGNMENT:
        raise ValueError("is less than 4MiB, the smallest size that MAAS allows")
    return REST if unit == "%" and number == 100 else text


def _old_size(value: Any) -> str:
    with suppress(ValueError):
        if not _parsed(str(value).strip())[1]:
            value = f"{str(value).strip()}GiB"
    return size(value)


def span(text: str) -> range:
    """The sizes in bytes that `<600G`, `>=1T`, `>400G <600G` or `400G-600G` allows."""
    if ends := re.fullmatch(r"([^<>-]+?)(?:-|\.\.)([^<>-]+?([a-z]+))", text, re.I):
        unit = "" if ends[1].strip()[-1:].isalpha() else ends[3]  # as in 400-600G
        text = f">={ends[1]}{unit} <={ends[2]}"
    first, *bounds = re.split(r"([<>]=?)", text)
    if first.strip() or not bounds:
        raise ValueError(
            'should be a bound or a range, such as "<600G" or 400G-600G, since no disk has a round size'
        )
    low, high = 0, 2**128
    for sign, written in zip(bounds[::2], bounds[1::2], strict=True):
        try:
            number, unit = _parsed(written.strip(" ,"))
        except ValueError:
            unit = ""
        if unit in ("", "%"):
            raise ValueError("needs a number and a unit in each bound: G for 10^9 bytes, or GiB for 2^30")
        count = _exact(number, unit)
        if sign[0] == ">":
            low = max(low, count + (sign == ">"))
        else:
            high = min(high, count + (sign == "<="))
    if low >= high:
        raise ValueError("allows no size at all; are its ends the wrong way round?")
    return range(low, high)


def bound_or_range(value: Any) -> str:
    text = str(value).strip()
    span(text if len(text) <= 100 else "")
    return text


Span = Annotated[str, BeforeValidator(bound_or_range)]
Size = Annotated[str, BeforeValidator(size)]
OldSize = Annotated[str, BeforeValidator(_old_size)]  # a bare number counts GiB


def aligned(count: int) -> int:
    return count // ALIGNMENT * ALIGNMENT


def in_bytes(text: str, usable: int) -> int:
    """What MAAS makes of a size other than `rest`, on a parent with `usable` bytes."""
    number, unit = _parsed(text)
    if unit == "%":
        return aligned(int(usable * number / 100))
    return aligned(_exact(number, unit))


def _exact(number: Fraction, unit: str) -> int:
    return int(number * (1024 if "i" in unit else 1000) ** "BKMGTP".index(unit[0]))


def as_text(count: int) -> str:
    """A short size that MAAS rounds to the same bytes as `count`."""
    count = aligned(count)
    spellings = [f"{math.ceil(count / 10**12)}T", f"{math.ceil(count / 10**9)}G"]
    if count % (128 * MIB) == 0:
        spellings.append(f"{count // MIB}MiB" if count % 2**30 else f"{count // 2**30}GiB")
    if count >= 10**9:
        spellings += [f"{math.ceil(count / 10 ** (9 - n)) / 10**n:.{n}f}G" for n in (1, 2, 3)]
    spellings.append(f"{math.ceil(count / 10**6)}M")
    return next(text for text in spellings if in_bytes(text, 0) == count)


def room_for_partitions(device_size: int, has_bios_partition: bool) -> int:
    return max(0, aligned(device_size - (6 if has_bios_partition else 5) * MIB))


def volume_group_size(members: Sequence[int]) -> int:
    return max(0, aligned(sum(members)) - len(members) * ALIGNMENT)


def raid_size(level: int, members: Sequence[int], spares: Sequence[int], stripes_evenly: bool) -> int:
    """No more of a member is used than of the smallest, spares included.

    That holds for RAID 0 only with `stripes_evenly`, as before MAAS 3.1.
    """
    count = len(members)
    if level == 0 and not stripes_evenly:
        return sum(members) - count * RAID_SUPERBLOCK
    halves = {0: 2 * count, 1: 2, 5: 2 * (count - 1), 6: 2 * (count - 2), 10: count}[level]
    return min(*members, *spares) * halves // 2 - RAID_SUPERBLOCK
