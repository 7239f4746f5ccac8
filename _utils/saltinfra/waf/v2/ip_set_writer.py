"""Writes an IP set and the tags of its blocks, in the order that `blocks.py` explains."""

from collections.abc import Sequence
from dataclasses import replace

from saltinfra.core.bundles import in_turn, retried
from saltinfra.core.plan import Change, Events, Obj, Step
from saltinfra.core.planning.planner import Edit
from saltinfra.core.planning.writer import Writer
from saltinfra.waf.v2.blocks import Block, blocks_in, latest, tags_of
from saltinfra.waf.v2.ip_set_spec import stored
from saltinfra.waf.v2.ip_sets import TAGS, IpSets
from saltinfra.waf.v2.schema import MOST_TAGS
from saltinfra.waf.v2.tags import tag_list


class IpSetWriter(Writer[IpSets]):
    def steps(self, edit: Edit) -> Events:
        item, change = edit.item, edit.difference
        if "blocks" not in change.values:
            yield from super().steps(edit)
            return
        held, wanted, arn = change.old["blocks"], change.values["blocks"], item.obj["ARN"]
        addresses = set(change.values.get("addresses", stored(item.obj)))
        coming = [block for block in blocks_in(wanted) if block.key not in held]
        going = [block for block in blocks_in(held) if block.key not in wanted]
        replaced = [block for block in going if block.network in addresses]  # extended, or made permanent
        ended = [block for block in going if block.network not in addresses]

        def reported(old: Sequence[Block], new: Sequence[Block] = ()) -> list[Change]:
            sides = ({"blocks": list(map(str, blocks))} for blocks in (old, new))
            return (
                [Change(item.path, self.kind.noun, "tag" if new else "untag", *sides)] if old or new else []
            )

        def rewrite() -> None:
            self._retag(arn, MOST_TAGS - len(item.obj[TAGS]), replaced, coming)
            self.send(edit)

        # One step, so that a retry reads the set again before it writes new tags.
        changes = [*_without_blocks(edit.change), *reported(replaced, coming)]
        first = Step(item.path, changes, rewrite, label="rewrite")
        last = Step(item.path, reported(ended), lambda: self._untag(arn, ended), label=tuple(tags_of(ended)))
        yield in_turn([first, retried(lambda: [last])] if ended else [first])

    def _retag(self, arn: str, room: int, replaced: list[Block], coming: list[Block]) -> None:
        """Where there is little room, blocks are extended a few at a time, before any is added."""
        extended = latest(replaced).keys() & latest(coming).keys()
        coming = sorted(coming, key=lambda block: block.network not in extended)
        self._untag(arn, permanent := [block for block in replaced if block.network not in extended])
        room += len(permanent)
        while coming:
            turn, coming = latest(coming[:room]), coming[room:]
            self.service.client.call("TagResource", ResourceARN=arn, Tags=tag_list(tags_of(turn.values())))
            self._untag(arn, older := [block for block in replaced if block.network in turn])
            room += len(older) - len(turn)

    def _untag(self, arn: str, blocks: list[Block]) -> None:
        if blocks:
            self.service.client.call("UntagResource", ResourceARN=arn, TagKeys=list(tags_of(blocks)))


def _without_blocks(change: Change) -> list[Change]:
    def others(values: Obj | None) -> Obj:
        return {key: value for key, value in (values or {}).items() if key.partition(":")[0] != "blocks"}

    old, new, shown_old, shown_new = map(others, (change.old, change.new, *change.displayed))
    return [replace(change, old=old, new=new, shown=(shown_old, shown_new))] if new else []
