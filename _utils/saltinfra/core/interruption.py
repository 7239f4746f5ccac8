"""SIGINT and SIGTERM: no further request starts, and the run ends soon with a true report."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

from saltinfra.core import clock
from saltinfra.core.errors import InfraError

GLANCE = 0.1  # seconds between two looks at whether a signal has come
GRACE = 1.0  # seconds for which a write that is under way may still be answered


class Interruption:
    """One for each Salt job. The handler only records the signal; code that sends or sleeps checks it."""

    def __init__(self) -> None:
        self.signal: signal.Signals | None = None
        self._since = 0.0

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Python gives signals to the main thread alone, so a job in another thread cannot watch."""
        is_main = threading.current_thread() is threading.main_thread()
        before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if is_main}
        watched = {number: old for number, old in before.items() if old not in (None, signal.SIG_IGN)}
        for number in watched:
            signal.signal(number, self._note)
        try:
            yield
        finally:
            for number, old in watched.items():
                signal.signal(number, old)

    def _note(self, number: int, _frame: Any) -> None:
        if self.signal is None:
            self._since, self.signal = monotonic(), signal.Signals(number)

    def pass_on(self) -> None:
        """Give the signal to Salt's own handler, which would exit with 0 as if all were done."""
        assert self.signal
        try:
            signal.raise_signal(self.signal)
        except SystemExit:
            raise SystemExit(128 + self.signal) from None

    @property
    def is_grace_over(self) -> bool:
        return self.signal is not None and monotonic() - self._since >= GRACE

    def error(self, when: str) -> InfraError:
        assert self.signal
        return InfraError(f"interrupted by {self.signal.name} {when}", code="interrupted", fatal=True)

    def sleep(self, seconds: float) -> None:
        """Ends early on a signal."""
        end = clock.now() + seconds
        while self.signal is None and (left := end - clock.now()) > 0:
            clock.sleep(min(left, 2 * GLANCE))
