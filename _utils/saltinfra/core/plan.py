"""What the applier runs and the report lists: steps, their changes, notes and failures. All are frozen."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.secrets import without_passwords
from saltinfra.core.wait import Pause, Wait

Path = tuple[str, ...]  # of keys in the pillar
Obj = dict[str, Any]


def prefixes(path: Path) -> Iterator[Path]:
    """The path itself, and then each path above it."""
    return (path[:length] for length in range(len(path), 0, -1))


def dotted(path: Path) -> str:
    return ":".join(map(without_passwords, path))


@dataclass(frozen=True)
class Change:
    """One object's old and new fields, in full and in the pillar's words. `action` is any verb."""

    path: Path
    kind: str
    action: str
    old: Obj | None = None
    new: Obj | None = None
    # Old and new as the report shows them, where that differs: with names for ids, or long lists cut short.
    shown: tuple[Obj | None, Obj | None] | None = field(default=None, kw_only=True)
    # In a forecast: the changes at or below this path are known only after the run.
    covers: Path | None = field(default=None, kw_only=True)
    # In a forecast: the MACs of the interfaces that exist already, whose deletion it does not cover.
    spares: Sequence[str] = field(default=(), kw_only=True)
    # It takes from a machine what commissioning would not have put there.
    undoes_configuration: bool = field(default=False, kw_only=True)
    # By field, other values that a run which stopped part way may have left. UNKNOWN stands for any.
    midway: Mapping[str, Sequence[Any]] = field(default_factory=dict, kw_only=True)

    @property
    def displayed(self) -> tuple[Obj | None, Obj | None]:
        return self.shown or (self.old, self.new)


class Shortened(dict[str, Any]):
    """Stands for a long list in a change's `shown`. A report in full has `whole` instead."""

    def __init__(self, summary: Obj, whole: list[Any]) -> None:
        super().__init__(summary)
        self.whole = whole


@dataclass(frozen=True)
class Outcome:
    """The write was made and reported, but its wait ended otherwise, so the report shows `instead`."""

    change: Change
    instead: Change


@dataclass(frozen=True)
class Resource:
    """A top-level resource: all that happens at or below its path is reported together."""

    path: Path
    kind: str


@dataclass(frozen=True)
class Note:
    """Something that the user should know, and that fails nothing."""

    topic: Literal["drift", "undeclared", "warnings"]
    path: Path
    comment: str
    old: Obj | None = None
    new: Obj | None = None


@dataclass(frozen=True)
class Failed:
    """An entry that cannot be built. Steps that need any key it would have given are not attempted."""

    path: Path
    error: InfraError
    gives: Iterable[Hashable] = ()

    @classmethod
    def of(cls, path: Path, error: Exception, gives: Iterable[Hashable] = ()) -> "Failed":
        """Raises an error after which no request can succeed, so that all planning stops."""
        if isinstance(error, InfraError) and error.fatal:
            raise error
        return cls(path, InfraError.of(error), gives)

    @property
    def is_short_source(self) -> bool:
        """It fails a real run only: a preview cannot see the hosts that earlier states will supply."""
        return self.error.failure is Failure.TOO_FEW


@dataclass(frozen=True, eq=False, kw_only=True)
class Order:
    """When a step may run. Keys are any hashable values, most often an entry's path.

    A step gives itself and its `gives`. It waits for every step that gives a key that it `needs`, and is not
    attempted if one of those fails; `after` only waits. A key that nothing gives is no obstacle.
    """

    needs: Sequence[Hashable] = ()
    after: Sequence[Hashable] = ()
    gives: Sequence[Hashable] = ()
    lane: Hashable = None  # steps of one lane run one at a time, waits included, in the plan's order
    timeout: float | None = None  # for a write that stays BUSY; by default the service's `wait_timeout`
    # It only puts right what this run did itself, so a saved plan need not have it.
    is_repair: bool = False

    @staticmethod
    def joined(orders: Sequence["Order"]) -> "Order":
        """The keys of all of them, with the last lane and the last timeout that any of them has."""
        return Order(
            needs=[key for order in orders for key in order.needs],
            after=[key for order in orders for key in order.after],
            gives=[key for order in orders for key in order.gives],
            lane=next((order.lane for order in reversed(orders) if order.lane is not None), None),
            timeout=next((order.timeout for order in reversed(orders) if order.timeout), None),
            is_repair=any(order.is_repair for order in orders),
        )

    def __add__(self, other: "Order") -> "Order":
        return Order.joined([self, other])

    def around(self, events: Iterable["Event"]) -> "Bundle":
        return Bundle(list(events), **vars(Order.joined([self])))


@dataclass(frozen=True)
class Retry:
    """How to find what is left of a step whose write failed. `bundles.retried` makes one."""

    plan: Callable[[], Iterable["Event"]]
    read_again: Callable[[], "Events | None"]
    planned: frozenset[Hashable]  # the identities of the steps that the plan had so far
    left_to_others: frozenset[Hashable] = frozenset()  # those that are not to be taken from it a second time
    failures: int = 0
    turns: int = 0  # how often a failed write gave way to another sort, as a creation does to an update
    first_failure: float | None = None


@dataclass(frozen=True, eq=False)
class Bundle(Order):
    """Events that share an order. Each step in it has the bundle's keys and lane as well as its own.

    The bundle is a key too, given by all that is in it. A failure in it fails the keys that it gives.
    """

    events: Sequence["Event"]
    in_turn: bool = False
    retry: Retry | None = None


@dataclass(frozen=True, eq=False)
class Step(Order):
    """One write and the wait for it, or, without `write`, work that is planned when its turn comes.

    A preview shows `changes` and runs nothing. A real run reports them once `write` has returned. So the
    changes of a step without a write are only a forecast: the steps that it yields report what was done.
    """

    path: Path
    changes: Sequence[Change] = ()
    write: Callable[[], object] | None = None
    # Runs next, and holds no thread while a Wait that it yields is pending. A Change that it yields counts as
    # made. The steps that it yields start when it ends, and this step is done when they are.
    then: Callable[[], "Events"] | None = None
    label: Hashable = None  # tells it from a step with the same changes, when their plan is made again

    @property
    def identity(self) -> Hashable:
        return self.path, self.label or tuple((change.path, change.action) for change in self.changes)


Event = Step | Bundle | Change | Outcome | Resource | Note | Failed | Wait | Pause
Events = Iterator[Event]
