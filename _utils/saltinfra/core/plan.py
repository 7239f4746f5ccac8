"""What a planner yields: steps, and notes about what it leaves alone."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.secrets import HIDDEN as HIDDEN
from saltinfra.core.secrets import without_passwords
from saltinfra.core.wait import Pause, Wait
from saltinfra.core.words import UNKNOWN

Path = tuple[str, ...]  # of keys in the pillar
Obj = dict[str, Any]


def dotted(path: Path) -> str:
    return ":".join(map(without_passwords, path))


@dataclass
class Change:
    """One object's old and new fields, in the pillar's words. `action` is a verb: create, deploy, ..."""

    path: Path
    kind: str
    action: str
    old: Obj | None = None
    new: Obj | None = None


@dataclass
class Resource:
    """A top-level resource: all that happens at or below its path is reported together."""

    path: Path
    kind: str


@dataclass
class Note:
    """Something that the user should know, and that fails nothing."""

    topic: Literal["drift", "undeclared", "warnings"]
    path: Path
    comment: str
    old: Obj | None = None
    new: Obj | None = None


@dataclass
class Failed:
    """An entry that cannot be built. Steps that need any key it would have given are not attempted."""

    path: Path
    error: InfraError
    gives: Iterable[Hashable] = ()


@dataclass(eq=False)
class Step:
    """One write and the wait for it, or, without `write`, work that is deferred until its turn.

    A preview shows `changes` and runs nothing. A real run reports them once `write` has returned, so
    those of a deferred step are only its forecast: the steps that it yields report what was done.
    """

    path: Path
    changes: list[Change] = field(default_factory=list)
    write: Callable[[], object] | None = None
    # Runs next. It is parked, without a thread, at each Wait; a Change that it yields counts as made;
    # the steps that it yields start when it ends, and this step is done when they are.
    then: Callable[[], "Events"] | None = None
    # Reads the server again after a failed write, and yields what is still to do.
    again: Callable[[], "Events"] | None = None
    # A step gives itself and these keys. It waits for every step that gives a key it `needs`, and is
    # not attempted if one fails; `after` only orders. A key that nothing gives is no obstacle.
    gives: list[Hashable] = field(default_factory=list)
    needs: list[Hashable] = field(default_factory=list)
    after: list[Hashable] = field(default_factory=list)
    lane: Hashable = None  # steps of one lane run one at a time, waits included, in the plan's order
    timeout: float | None = None  # for a write that stays BUSY; by default the service's `wait_timeout`
    tries: int = 0  # failed writes that this step follows, and when the first one failed
    first_failure: float | None = None


Event = Step | Change | Resource | Note | Failed | Wait | Pause
Events = Iterator[Event]


def guarded(path: Path, events: Iterable[Event], gives: Iterable[Hashable] = ()) -> Events:
    """All of an entry's plan or, if planning it fails, none of its steps. `events` must not wait."""
    try:
        yield from list(events)
    except Exception as error:
        if isinstance(error, InfraError) and error.fatal:
            raise
        yield failure(path, InfraError.of(error), gives)


def failure(path: Path, error: InfraError, gives: Iterable[Hashable] = ()) -> Failed | Step:
    """A source that is short fails a real run only: a preview cannot see what earlier states will supply."""
    if error.failure is not Failure.TOO_FEW:
        return Failed(path, error, gives)
    forecast = Change(path, "source", "read", {"hosts": str(error)}, {"hosts": UNKNOWN})
    return Step(path, [forecast], then=lambda: iter([Failed(path, error)]), gives=list(gives))


def in_order(events: Iterable[Event]) -> Events:
    """Make each step need the one before it."""
    previous: list[Hashable] = []
    for event in events:
        if isinstance(event, Step):
            event.needs += previous
            previous = [event]
        yield event
