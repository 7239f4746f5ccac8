"""Whatever happens to the pillar or the server between plan and apply, every write was in the saved plan.

The judge is the server. It is looked at after each write, and may gain or lose only what it does when the
same file is applied undisturbed. That run is in turn audited against the plan's report.
"""

import copy
import math
import random
import re
from collections import Counter
from contextlib import suppress
from functools import cache

import pytest
from salt.exceptions import CommandExecutionError

from saltinfra.infra import coverage
from tests.fixtures.holdings.naming import Audit
from tests.sweep.faults import sort_of

pytestmark = pytest.mark.slow

MEDDLED = [
    *("moved_hosts", "replaced", "storage", "rebuilt_interface", "power_driver", "cascades"),
    *("wafv2", "wafv2_replaced", "waf_classic"),
]
WORDS = {"allow": "block", "block": "count", "count": "block", "ext4": "xfs", "xfs": "ext4", "AQ": "BV"}


def places(tree):
    """Each value at any depth, as its container and its key."""
    for key in tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from places(tree[key])


def altered(value, draw):
    """Another value of the same sort, which is most often still valid."""
    if isinstance(value, list):
        return [*value, altered(value[-1], draw)] if value else value
    if isinstance(value, dict):
        last = next(reversed(value), None)
        twin = {altered(last, draw): copy.deepcopy(value[last])} if last else {}
        return value | draw.choice([twin, twin, {"description": "meddled"}, {"absent": True}])
    if isinstance(value, int):
        return not value if isinstance(value, bool) else value + 1
    if network := re.fullmatch(r"(\d+\.\d+\.)(\d+)(\.\d+/\d+)", value):
        return f"{network[1]}{int(network[2]) + 1}{network[3]}"
    raised = re.sub(r"\d+(?=\D*$)", lambda number: str(int(number[0]) + 3).zfill(len(number[0])), value)
    return WORDS.get(value) or (raised if raised != value else f"{value}x")


def edited(pillar, draw):
    """A copy with one value altered or left out."""
    pillar = copy.deepcopy(pillar)
    holder, key = draw.choice([place for section in pillar.values() for place in places(section)])
    if draw.random() < 0.3:
        del holder[key]
    else:
        holder[key] = altered(holder[key], draw)
    return pillar


def facts(held):
    """Each object, each of its values, and each item of its lists."""
    found = set()
    for key, it in held.items():
        found.add(title := held.title(key))
        for name, value in it.fields.items():
            items = value if isinstance(value, list) else [value]
            found |= {
                f"{title}: {name} has {held.spelt_out(item)}" for item in items if item not in (None, "")
            }
    return found


def watched_apply(stage, pillar):
    """The report, and all that the server received, gained and lost."""
    effects = set()

    def watch(forward):
        before, reply, after = facts(stage.look()), forward(), facts(stage.look())
        # The plan names the VLANs that go with a fabric, and does not show their fields.
        lost = {
            it for it in before - after if not (it.startswith("vlan ") and it.partition(": ")[0] not in after)
        }
        lost |= {it for it in before - after if ": " not in it}
        effects.update({f"gained {it}" for it in after - before}, {f"lost {it}" for it in lost})
        return reply

    stage.tap.clear()
    stage.tap.inject(watch, when=lambda request: request.is_write, times=math.inf)
    try:
        report = stage.apply(pillar, concurrency=1)
    except CommandExecutionError as error:
        report = {"errors": [str(error)]}
    # A rule goes in the request that creates its group, or in an update if someone else has created that.
    sorts = (str(sort_of(request)).replace("Create", "Update") for request in stage.tap.writes)
    return report, effects | {f"received {sort}" for sort in sorts}


@cache
def reviewed(stage):
    stage.reset()
    before, plan = stage.look(), stage.save_plan()
    report, effects = watched_apply(stage, stage.after)
    assert report["errors"] == []
    assert Audit(before, stage.look(), plan).unreported == []
    return effects


def trials(stage, count):
    """For each seed, how the apply ended, and what it did beyond the plan."""
    allowed = reviewed(stage)
    for seed in range(count):
        draw = random.Random(f"{stage.name} {seed}")
        stage.reset()
        # Another operator applies a pillar of their own, or ours is edited, or both.
        rival = draw.choice([stage.before, stage.before, stage.after, None])
        with suppress(CommandExecutionError):  # the edit may leave nothing declared
            if rival:
                stage.apply_unreviewed(edited(rival, draw))
        pillar = edited(stage.after, draw) if not rival or draw.random() < 0.2 else stage.after
        report, effects = watched_apply(stage, pillar)
        is_refused = "nothing was written, because" in report.get("comment", "")
        assert not (is_refused and stage.tap.writes)
        yield seed, "refused" if is_refused else "wrote" if effects else "idle", sorted(effects - allowed)


@pytest.mark.parametrize("scenario", MEDDLED)
def test_every_write_was_in_the_saved_plan(stage, pytestconfig):
    results = list(trials(stage, 150 if pytestconfig.getoption("whole_sweep") else 12))
    endings = Counter(ending for _, ending, _ in results)
    print(f"{stage.name}: {dict(endings)}")
    assert not (beyond := {seed: effects for seed, _, effects in results if effects}), str(beyond)
    assert endings["refused"] and endings["wrote"]


@pytest.mark.parametrize("scenario", ["wafv2"])
@pytest.mark.parametrize(
    ("owner", "name", "loosened"),
    [
        (coverage.Coverage, "objection", lambda *_, **__: None),
        (coverage, "_is_rest_of", lambda saved, *_, **__: bool(saved)),
    ],
    ids=["any change", "any values"],
)
def test_the_judge_notices_when_too_much_is_covered(stage, monkeypatch, owner, name, loosened):
    monkeypatch.setattr(owner, name, loosened)
    assert any(effects for _, _, effects in trials(stage, 150))
