"""Temporary blocks. Each is a tag of its IP set, with the network and the end in its key.

Tags have no lock token, so a tag is never edited: each attempt writes its own. Two rules then keep a kill
or a second writer from losing a block or leaving its address behind for ever:

- The set is read before its tags, and is always rewritten with that read's token, even if it stays the same.
- An address gets its tag before it enters the set, and loses its last tag only after it has left.
"""

import re
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from math import ceil
from typing import Any
from urllib.parse import unquote

from saltinfra.core import clock
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.waf.v2.schema import BLOCK_PREFIX, LONGEST_TAG_VALUE, MOST_TAGS
from saltinfra.waf.v2.session import WafV2Session
from saltinfra.waf.v2.tags import read_tags

TIME = "%Y-%m-%dT%H:%M:%SZ"
KEY = re.compile(rf"{BLOCK_PREFIX}([\da-f.:]+/\d+)@(\d{{4}}-\d\d-\d\dT\d\d:\d\d:\d\d)Z\+\w+")
SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
LONGEST_DAYS = 366
SPARE_TAGS = 1  # a block is extended by writing its new tag beside the old one


@dataclass(frozen=True)
class Block:
    key: str
    network: str
    end: datetime
    value: str
    has_ended: bool  # when its tag was read

    @property
    def reason(self) -> str:
        return _printable(unquote(self.value.replace("=", "%")))

    def __str__(self) -> str:
        return f"{self.network} until {self.end:{TIME}}" + (f" ({self.reason})" if self.reason else "")


def blocks_in(tags: Mapping[str, str]) -> list[Block]:
    """The earliest end comes first."""
    blocks, now = [], clock.wall()
    for key, value in tags.items():
        if parts := KEY.fullmatch(key):
            end = datetime.fromisoformat(parts[2]).replace(tzinfo=timezone.utc)
            blocks.append(Block(key, parts[1], end, value, end.timestamp() <= now))
    return sorted(blocks, key=lambda block: (block.end, block.key))


def blocks_of(service: WafV2Session, ip_set: Obj) -> list[Block]:
    return blocks_in(read_tags(service.client, ip_set["ARN"]))


def latest(blocks: Iterable[Block]) -> dict[str, Block]:
    """By network, the block that counts. A network has several after a race or a kill."""
    return {block.network: block for block in blocks}


def tags_of(blocks: Iterable[Block]) -> dict[str, str]:
    return {block.key: block.value for block in blocks}


def new_tag(network: str, end: datetime, reason: str) -> dict[str, str]:
    return {f"{BLOCK_PREFIX}{network}@{end:{TIME}}+{secrets.token_hex(4)}": _as_tag_value(reason)}


def end_after(ttl: Any) -> datetime:
    text = str(ttl).strip()
    if not re.fullmatch(r"(\d{1,9} ?[dhms] ?){1,4}", text):
        raise InfraError("`ttl` should be a whole number and its unit, such as 90s, 15m, 2h, 7d or 1h30m")
    seconds = sum(int(count) * SECONDS[unit] for count, unit in re.findall(r"(\d+) ?(\w)", text))
    if not 0 < seconds <= LONGEST_DAYS * SECONDS["d"]:
        raise InfraError(f"`ttl` should be between 1s and {LONGEST_DAYS}d; leave it out to block for good")
    return datetime.fromtimestamp(ceil(clock.wall()) + seconds, timezone.utc)


def _as_tag_value(reason: str) -> str:
    """What a tag cannot hold is written as `=` and its bytes in hex. A long reason is cut."""

    def spelt(character: str) -> str:
        if (character.isalnum() and character <= "\uffff") or character in " _.:/+-@":
            return character
        return "".join(f"={byte:02X}" for byte in character.encode())

    pieces = [spelt(character) for character in _printable(reason)[: LONGEST_TAG_VALUE + 1]]
    cut = ""
    while sum(map(len, pieces)) + len(cut) > LONGEST_TAG_VALUE:
        pieces, cut = pieces[:-1], "..."
    return "".join(pieces) + cut


def _printable(text: str) -> str:
    return " ".join("".join(it if it.isprintable() else " " for it in text).split())


def check_room(held: Mapping[str, str], wanted: Mapping[str, str]) -> None:
    """`held` is all of the set's tags, and `wanted` the tags of its blocks after the write."""
    before = blocks_in(held)
    others = len(held) - len(before)
    fit = max(0, MOST_TAGS - SPARE_TAGS - others)
    grows = len(wanted) > len(before)
    if wanted.keys() - held.keys() and (len(held) >= MOST_TAGS or (grows and len(wanted) > fit)):
        ended = sum(block.has_ended for block in before)
        cure = f"{ended} have ended, which `wafv2.expire_addresses` clears away" if ended else ""
        raise InfraError(
            f"would have {len(wanted)} blocks with a `ttl`, and {fit} fit beside its {others} other tags;"
            f" {cure or 'block a wider network, use a second set, or leave `ttl` out'}"
        )
