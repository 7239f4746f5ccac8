"""Sends every write that takes a change token. An account has one such token at a time."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from saltinfra.core import clock
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.link import Link
from saltinfra.core.plan import Obj
from saltinfra.waf.classic.api import Api
from saltinfra.waf.classic.tokens import ChangeTokens
from saltinfra.waf.client import AwsClient

MOST_UPDATES = 1000  # in one call
MOST_TRIES = 20
# What AWS answers when an object no longer holds what was read.
OUT_OF_DATE = ("WAFInvalidOperationException", "WAFNonEmptyEntityException")


class TokenClient:
    def __init__(self, client: AwsClient, tokens: ChangeTokens, link: Link) -> None:
        self._client = client
        self._tokens = tokens
        self._link = link

    def write(self, operation: str, members: Obj, check: Callable[[], None] = lambda: None) -> Obj:
        """`check` runs once the token is held. Any other write spends it, so what `check` sees stays true."""
        for tries in range(MOST_TRIES):
            token = self._client.call("GetChangeToken")["ChangeToken"]
            check()
            try:
                reply = self._client.call(operation, ChangeToken=token, **members)
            except InfraError as error:
                if error.code == "WAFStaleDataException":
                    self._link.sleep(clock.backoff(tries))
                    continue
                if error.failure.may_have_written:
                    self._keep_if_spent(token)
                if error.code in OUT_OF_DATE:
                    error.failure = Failure.CONFLICT
                raise
            self._tokens.used.append(token)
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

    def _keep_if_spent(self, token: str) -> None:
        with suppress(InfraError):  # the failure of the write is the one to report
            if self._tokens.status(token) != "PROVISIONED":
                self._tokens.used.append(token)
