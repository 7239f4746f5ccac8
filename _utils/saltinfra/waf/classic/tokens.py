"""The change tokens of one run, and the wait until they are INSYNC."""

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Events, Note
from saltinfra.core.wait import Wait
from saltinfra.waf.classic.tree import ClassicTree
from saltinfra.waf.session import WafSession

Batch = tuple[str, ...]


class ChangeTokens:
    def __init__(self, service: WafSession[ClassicTree]) -> None:
        self._service = service
        self._in_sync: set[str] = set()
        self.used: list[str] = []

    def status(self, token: str) -> str:
        return str(self._service.client.call("GetChangeTokenStatus", ChangeToken=token)["ChangeTokenStatus"])

    def wait(self) -> Events:
        """One wait for all the tokens so far."""
        if pending := tuple(token for token in self.used if token not in self._in_sync):
            what = f"change token{'s' * (len(pending) > 1)} {some(pending, 3)} to be INSYNC"
            yield Wait(what, self._poll, pending, lambda seen: seen == "INSYNC")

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
