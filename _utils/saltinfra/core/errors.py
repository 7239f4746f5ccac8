"""The one error type, and what each sort of failure allows next."""

import math
from enum import Enum


class Failure(Enum):
    """Whether a failed write may have happened all the same, and how often it may be sent again.

    After any but the first three, the step reads the server again before it does anything else.
    """

    REFUSED = "final", False, 0
    MISSING = "something that the entry refers to does not exist", False, 0
    TOO_FEW = "a source came back short, which an earlier state may be about to cure", False, 0
    STALE = "the object appeared or vanished since it was read", False, 0
    CONFLICT = "another writer came first", False, 8
    BUSY = "not yet; repeated until the wait's time is up", False, math.inf
    CRASHED = "the server broke off, and would again", True, 0
    LOST = "no usable reply came", True, 3

    def __init__(self, meaning: str, may_have_written: bool, repeats: float) -> None:
        self.may_have_written = may_have_written
        self.repeats = repeats

    @property
    def is_passing(self) -> bool:
        return self.repeats > 0


class InfraError(Exception):
    """A failure whose message is fit to show to the user as it is."""

    def __init__(
        self,
        message: str,
        failure: Failure = Failure.REFUSED,
        *,
        status: int | None = None,
        code: str = "",
        retry_after: float = 0,
        fatal: bool = False,
    ) -> None:
        super().__init__(message)
        self.failure = failure
        self.status = status  # HTTP's
        self.code = code  # the service's own, where it has them
        self.retry_after = retry_after
        self.fatal = fatal  # no request can succeed (server down, wrong key), so planning stops

    @classmethod
    def of(cls, error: Exception) -> "InfraError":
        """`error` itself, or a stand-in for an exception that nothing foresaw."""
        if isinstance(error, InfraError):
            return error
        unexpected = cls(f"unexpected {type(error).__name__}: {error} (`-l debug` shows where)")
        unexpected.__cause__ = error
        return unexpected
