"""The tags of disks and partitions. Commissioning gives a disk some, and the pillar gives the rest."""

import re
from collections.abc import Iterable

from saltinfra.core.plan import Obj
from saltinfra.maas.storage.model import DISK, PARTITION, Piece
from saltinfra.maas.storage.spec import DiskLayout

FROM_COMMISSIONING = re.compile(r"ssd|rotary|sata|removable|\d+rpm")


def own_tags(piece: Piece) -> list[str]:
    """Its tags, without those that commissioning gives."""
    return sorted(tag for tag in piece.tags if piece.kind != DISK or not FROM_COMMISSIONING.fullmatch(tag))


def tag_fields(piece: Piece) -> Obj:
    """The key that would declare its tags in the pillar, if it has any."""
    tags = own_tags(piece) if piece.kind in (DISK, PARTITION) else []
    return {"tags": tags} if tags else {}


def tags_for(piece: Piece, declared: Iterable[str], layout: DiskLayout) -> frozenset[str]:
    """The tags that it is to have. A disk keeps any that a `match` asks for, or the next run would differ."""
    matches = layout.matches.values() if piece.kind == DISK else ()
    asked = {tag.lower() for match in matches for tag in match.tags}
    return piece.tags.difference(tag for tag in own_tags(piece) if tag.lower() not in asked).union(declared)
