"""Every Classic write spends a change token. This sends those writes, and waits until the tokens are INSYNC.

An account has one unspent token at a time.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from saltinfra.core import clock
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Events, Note, Obj
from saltinfra.core.wait import Counted, Wait
from saltinfra.waf.classic.api import Api
from saltinfra.waf.classic.tree import ClassicTree
from saltinfra.waf.session import WafSession

MOST_UPDATES = 1000  # in one call
MOST_TRIES = 20
# What AWS answers when an object no longer holds what was read.
OUT_OF_DATE = ("WAFInvalidOperationException", "WAFNonEmptyEntityException")

Batch = tuple[str, ...]  # the tokens that one step waits for


class ChangeTokens:
    def __init__(self, service: WafSession[ClassicTree]) -> None:
        self._service = service
        self._in_sync: set[str] = set()
        self.used: list[str] = []

    def write(self, operation: str, members: Obj, check: Callable[[], None] = lambda: None) -> Obj:
        """`check` runs once the token is held. Any other write spends it, so what `check` sees stays true."""
        for tries in range(MOST_TRIES):
            token = self._service.client.call("GetChangeToken")["ChangeToken"]
            check()
            try:
                reply = self._service.client.call(operation, ChangeToken=token, **members)
            except InfraError as error:
                if error.code == "WAFStaleDataException":
                    self._service.link.sleep(clock.backoff(tries))
                    continue
                if error.failure.may_have_written:
                    self._keep_if_spent(token)
                if error.code in OUT_OF_DATE:
                    error.failure = Failure.CONFLICT
                raise
            self.used.append(token)
            return reply
        raise InfraError(
            f"{operation} answered WAFStaleDataException {MOST_TRIES} times:"
            " another writer keeps spending the account's change tokens"
        )

    def update(self, api: Api, members: Obj, deletes: list[Any], inserts: list[Any], room: int = 0) -> None:
        """`room` is how many more elements the object can hold."""
        going = [{"Action": "DELETE", api.element: item} for item in deletes]
        coming = [{"Action": "INSERT", api.element: item} for item in inserts]
        # Between two calls, it is better to match both the old and the new than neither.
        early = room if len(going) + len(coming) > MOST_UPDATES else 0
        updates = coming[:early] + going + coming[early:]
        for start in range(0, max(len(updates), 1), MOST_UPDATES):
            try:
                self.write(f"Update{api.name}", members | {"Updates": updates[start : start + MOST_UPDATES]})
            except InfraError as error:
                if start:
                    error.args = (f"{error} (after {start:,} of {len(updates):,} updates were made)",)
                raise

    def status(self, token: str) -> str:
        return str(self._service.client.call("GetChangeTokenStatus", ChangeToken=token)["ChangeTokenStatus"])

    def wait(self) -> Events:
        """One wait for all the tokens so far."""
        if pending := tuple(token for token in self.used if token not in self._in_sync):
            what = f"change token{'s' * (len(pending) > 1)} {some(pending, 3)} to be INSYNC"
            counted = Counted("change token", self._last_status, pending)
            yield Wait(what, self._poll, pending, lambda seen: seen == "INSYNC", counted=counted)

    def before_next_write(self) -> Events:
        return self.wait() if self._service.declared.wait else iter(())

    def at_the_end(self) -> Events:
        if self._service.declared.wait:
            try:
                yield from self.wait()
            except InfraError as error:
                raise InfraError(
                    f"the changes are made, but not yet in sync: {error}."
                    " `waf_classic.wait_for_change` goes on waiting"
                ) from None
        elif self.used:
            comment = f"not waiting for the changes to spread; their tokens are {', '.join(self.used)}"
            yield Note("warnings", self._service.root, comment)

    def _last_status(self, token: str, _seen: str) -> str:
        return "INSYNC" if token in self._in_sync else "PENDING"

    def _keep_if_spent(self, token: str) -> None:
        with suppress(InfraError):  # the failure of the write is the one to report
            if self.status(token) != "PROVISIONED":
                self.used.append(token)

    def _poll(self, batches: list[Batch]) -> dict[Batch, str]:
        """AWS allows one such call a second, so a round ends at the oldest token that is not in sync."""
        seen: dict[str, str] = {}

        def first_pending(batch: Batch) -> str:
            for token in (token for token in batch if token not in self._in_sync):
                seen[token] = seen.get(token) or self.status(token)
                if seen[token] != "INSYNC":
                    return f"{token} {seen[token]}"
                self._in_sync.add(token)
            return "INSYNC"

        return {batch: first_pending(batch) for batch in batches}
