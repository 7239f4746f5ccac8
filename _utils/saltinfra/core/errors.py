"""The one error type, and the one table of what each sort of failure allows next."""

from enum import Enum
from math import inf
from typing import NamedTuple

IN_DOUBT = "it is not known whether that took effect"


class Policy(NamedTuple):
    """What may follow one sort of failure."""

    meaning: str  # it also keeps two failures with the same rules from being one member of the enum
    read_again: bool = False  # after a failed write, the step reads the server and plans what is left
    may_have_written: bool = False
    repeats: float = 0  # how often the request may be sent again
    seconds: float = inf  # and for how long; never longer than `wait_timeout`
    resend: bool = False  # the server did not act on it, so even a write is sent again as it is


class Failure(Enum):
    REFUSED = Policy("the server refused it, and would again")
    MISSING = Policy("something that the entry refers to does not exist")
    TOO_FEW = Policy("a source yields too few hosts, though an earlier state may be about to add some")
    STALE = Policy("the object appeared or vanished since it was read", read_again=True)
    CONFLICT = Policy("another writer came first", read_again=True, repeats=8)
    BUSY = Policy("the object is not ready for it yet", read_again=True, repeats=inf)
    SETTLING = Policy("an earlier change may not have spread yet", read_again=True, repeats=inf, seconds=60)
    THROTTLED = Policy("too many requests", read_again=True, repeats=inf, resend=True)
    UNSENT = Policy("no connection could be made", read_again=True, repeats=3, resend=True)
    CRASHED = Policy("it made the server fail, and would again", read_again=True, may_have_written=True)
    LOST = Policy("no usable reply came", read_again=True, may_have_written=True, repeats=3)

    @property
    def policy(self) -> Policy:
        return self.value

    @property
    def may_have_written(self) -> bool:
        return self.policy.may_have_written

    @property
    def is_passing(self) -> bool:
        """Whether the same request may succeed later."""
        return self.policy.repeats > 0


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
        self.status = status  # the HTTP status
        self.code = code  # the service's error code, where it has one
        self.retry_after = retry_after
        self.fatal = fatal  # no request can succeed (server down, wrong key), so planning stops

    @classmethod
    def of(cls, error: Exception) -> "InfraError":
        """`error` itself, or an InfraError that wraps an unexpected exception."""
        if isinstance(error, InfraError):
            return error
        unexpected = cls(f"unexpected {type(error).__name__}: {error} (`-l debug` shows where)")
        unexpected.__cause__ = error
        return unexpected
