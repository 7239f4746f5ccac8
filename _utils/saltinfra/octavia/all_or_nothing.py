"""Plans that must not be carried out in part: a replacement, a swap, and a pool that follows a source."""

from collections.abc import Hashable
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Kind
from saltinfra.core.plan import Events, Failed, Path, Step, dotted, guarded


def goes_ahead(path: Path) -> Hashable:
    """The key for a step elsewhere that is only worth taking if this plan is carried out."""
    return "goes ahead", path


def all_or_nothing(path: Path, plan: Events) -> Events:
    """An entry's plan, with no write unless all its parts could be planned and its sources suffice."""
    events = list(guarded(path, plan))
    if failures := [event for event in events if isinstance(event, Failed)]:
        own = [failure.error for failure in failures if failure.path == path]
        error = own[0] if own else InfraError(f"left as it is, because {dotted(failures[0].path)} failed")
        yield from (failure for failure in failures if failure.path != path)
        yield Failed(path, error, [path, goes_ahead(path)])
        return
    steps = [event for event in events if isinstance(event, Step)]
    short_sources = [step for step in steps if not step.write]
    for step in steps:
        if step.write:
            step.needs += short_sources
        else:
            step.gives.append(goes_ahead(path))
    yield from events


def filled(path: Path) -> Hashable:
    """The key for a step that needs the collection at `path` to have all of its new objects."""
    return "filled", path


def additions_first(kind: Kind[Any, Any], plan: Events) -> Events:
    """A collection's plan, in which nothing is pruned until everything that takes its place is there."""
    declared = {item.path for item in kind.items}
    new = {item.path for item in kind.items if not (item.live or item.spec.absent)}
    for event in plan:
        if isinstance(event, Step | Failed) and event.path in new:
            event.gives = [*event.gives, filled(kind.path)]
        elif isinstance(event, Step) and event.path not in declared:
            event.needs.append(filled(kind.path))
        yield event
