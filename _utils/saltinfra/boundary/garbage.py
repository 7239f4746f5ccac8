"""Keeps Python's garbage collector from searching, again and again, objects that are no garbage.

A service's libraries and models double the number of objects in Salt's process, and they all last. With
Python's defaults, searching them would take over a third of the time that a small run adds to Salt's own.
"""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

OBJECTS_BETWEEN_SEARCHES = 50_000  # a few megabytes; Python's own number is 700 or 2,000


@contextmanager
def seldom_collected() -> Iterator[None]:
    """For the time of one call. Of calls that overlap, the first puts the process's own setting back."""
    _skip_search_at_exit()
    young, *older = gc.get_threshold()
    if not 0 < young < OBJECTS_BETWEEN_SEARCHES:
        yield
        return
    gc.set_threshold(OBJECTS_BETWEEN_SEARCHES, *older)
    try:
        yield
    finally:
        gc.set_threshold(young, *older)


@cache
def _skip_search_at_exit() -> None:
    """The memory goes back to the system anyway. Exit handlers still run, and logs are flushed."""
    atexit.register(gc.freeze)
