"""Makes the reads that a plan will need, each as soon as the replies that it depends on have come.

The planner asks for one thing at a time, which on a real network would cost a round trip each. After this it
finds the answers, and the failures too, which it reports in their place.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.planning.kind import Kind, Read
from saltinfra.core.service import Service

Task = Callable[[], Iterable["Task"]]  # it reads, and returns the tasks that were waiting for that


def read_ahead(service: Service[Any]) -> None:
    """Raises only an error after which no request can succeed. No read is under way when it ends."""
    threads, done = ThreadPoolExecutor(service.settings.concurrency), SimpleQueue[Future[list[Task]]]()
    errors: list[InfraError] = []

    def attempt(task: Task) -> list[Task]:
        try:
            return [] if errors else list(task())
        except Exception as error:
            if isinstance(error, InfraError) and error.fatal:
                errors.append(error)
            return []

    def start(tasks: list[Task]) -> int:
        for task in tasks:
            threads.submit(attempt, task).add_done_callback(done.put)
        return len(tasks)

    with threads:
        # The last kinds have the longest chains, so they go first.
        unfinished = start([task for kind in reversed(service.kinds) for task in _tasks(service.kind(kind))])
        while unfinished:
            unfinished += start(done.get().result()) - 1
    if errors:
        raise errors[0]


def _tasks(kind: Kind[Any, Any]) -> Iterator[Task]:
    if kind.is_read_ahead and kind.collection.entries is not None:
        yield partial(_collection, kind)
        yield from (partial(_last, read) for read in kind.reads_with_listing())


def _collection(kind: Kind[Any, Any]) -> Iterator[Task]:
    # The other kinds are not paired here, since `before_planning` may still add entries to them.
    if not (kind.collection.live and (kind.has_summaries or kind.children or kind.has_further_reads)):
        return
    kept = [item for item in kind.collection.items if item.live and not (item.error or item.spec.absent)]
    yield from (partial(_last, read) for read in kind.reads_after_listing(kept))
    yield from (task for item in kept for child in kind.children for task in _tasks(kind.below(item, child)))


def _last(read: Read) -> Iterable[Task]:
    read()
    return ()
