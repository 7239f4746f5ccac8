"""What the steps for a machine, its interfaces and its storage have in common."""

from collections.abc import Callable, Iterable

from saltinfra.core.bundles import placed, retried
from saltinfra.core.plan import Bundle, Event, Events, Note, Step

NO_PROVISION = "`provision` is false"
PICK = "pick"  # the action of a change that only says which devices a `match` took

Send = Callable[[], object]
# Wraps a write in a check that may refuse it. `MachineReader.guard` makes one.
Guard = Callable[[Send], Send]


def unguarded(send: Send) -> Send:
    return send


def until_done(step: Step, is_done: Callable[[], bool]) -> Bundle:
    """After a failed write, `is_done` asks MAAS, and the step is repeated only if it is still needed."""
    return retried(lambda: [] if is_done() else [step], planned=[step])


def as_drift(events: Iterable[Event], reason: str) -> Events:
    """`events`, with each step replaced by notes about what it would have changed."""
    for event, _, _ in placed(events):
        if not isinstance(event, Step):
            yield event
            continue
        for change in (change for change in event.changes if change.action != PICK):
            comment = f"no {change.action} of the {change.kind.replace('_', ' ')}, because {reason}"
            yield Note("drift", change.path, comment, *change.displayed)
