"""Ways to combine steps without changing them: in turn, all or nothing, and planned again after a failure."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Bundle, Change, Event, Events, Failed, Order, Path, Retry, Step, dotted


class Placed(NamedTuple):
    """An event, with all that the bundles around it say about it."""

    event: Event
    order: Order
    retry: Retry | None


_UNORDERED = Order()


def placed(
    events: Iterable[Event], order: Order = _UNORDERED, retry: Retry | None = None
) -> Iterator[Placed]:
    """Every event that is in `events` or in a bundle among them, in the plan's order."""
    for event in events:
        if isinstance(event, Bundle):
            yield from _opened(event, _within(order, event), _nearest(event.retry, retry))
        elif isinstance(event, Step):
            if not (retry and event.identity in retry.left_to_others):
                yield Placed(event, _within(order, event), retry)
        elif isinstance(event, Failed):
            yield Placed(event, order + Order(gives=list(event.gives)), retry)
        else:
            yield Placed(event, order, retry)


def _within(outer: Order, event: Step | Bundle) -> Order:
    """A step or a bundle is itself a key, which it gives."""
    return Order.joined([outer, event, Order(gives=[event])])


def _opened(bundle: Bundle, order: Order, retry: Retry | None) -> Iterator[Placed]:
    turn = order
    for part in bundle.events:
        inside = list(placed([part], turn, retry))
        yield from inside
        if bundle.in_turn and any(isinstance(each.event, Step) for each in inside):
            turn = order + Order(needs=[part])


def _nearest(inner: Retry | None, outer: Retry | None) -> Retry | None:
    """The inner retry says how to plan again, and the outer one's count of failures carries over."""
    if inner and outer:
        return replace(outer, plan=inner.plan, read_again=inner.read_again, planned=inner.planned)
    return inner or outer


def steps_in(events: Iterable[Event]) -> list[Step]:
    return [each.event for each in placed(events) if isinstance(each.event, Step)]


def changes_in(events: Iterable[Event]) -> list[Change]:
    return [change for step in steps_in(events) for change in step.changes]


def remarks_in(events: Iterable[Event]) -> list[Event]:
    """Everything but the steps. A failure still stops whatever needs the bundles that it was in."""
    return [
        Failed(event.path, event.error, order.gives) if isinstance(event, Failed) else event
        for event, order, _ in placed(events)
        if not isinstance(event, Step)
    ]


def failures_in(events: Iterable[Event]) -> list[Failed]:
    return [event for event in remarks_in(events) if isinstance(event, Failed)]


def in_turn(events: Iterable[Event]) -> Bundle:
    """Each step or bundle waits for the one before it, and is not attempted if that one fails."""
    return Bundle(list(events), in_turn=True)


def retried(
    plan: Callable[[], Iterable[Event]],
    read_again: Callable[[], Events | None] = lambda: None,
    planned: Iterable[Event] | None = None,
) -> Bundle:
    """The steps of `plan()`, or `planned` where the caller has them already.

    When a write fails in a way that the table in `errors` lets it repeat, `read_again` runs (it may yield
    waits), then `plan` again, and what is left of that one step is carried out.
    """
    events = list(plan() if planned is None else planned)
    identities = [step.identity for step in steps_in(events)]
    assert len(set(identities)) == len(identities), "steps with the same changes each need a `label`"
    return Bundle(events, retry=Retry(plan, read_again, frozenset(identities)))


def guarded(path: Path, events: Iterable[Event], gives: Iterable[Hashable] = ()) -> list[Event]:
    """All of `events` or, if making them raises, only that failure. `events` must not wait."""
    try:
        return list(events)
    except Exception as error:
        return [Failed.of(path, error, gives)]


def goes_ahead(path: Path) -> Hashable:
    """The key for a step elsewhere that is only worth taking if the all-or-nothing plan at `path` is."""
    return "goes ahead", path


def all_or_nothing(path: Path, plan: Iterable[Event], says_why: bool = True) -> Events:
    """`plan`, with none of its writes if any part of it could not be planned or its source is short.

    With `says_why`, the entry at `path` gets an error of its own that points to the part that failed.
    """
    events, keys = guarded(path, plan), [path, goes_ahead(path)]
    failures = failures_in(events)
    if final := [failure for failure in failures if not failure.is_short_source]:
        yield Bundle(final, gives=keys)
        if says_why and all(failure.path != path for failure in final):
            yield Failed(path, InfraError(f"left as it is, because {dotted(final[0].path)} failed"))
    else:
        yield Bundle(failures, gives=[goes_ahead(path)])
        yield Bundle(events, needs=[goes_ahead(path)])
