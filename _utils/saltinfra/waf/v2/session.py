"""One call's connection to WAFv2, and the look-ups that all kinds share."""

from collections import Counter
from itertools import count
from typing import Any

from saltinfra.core import clock
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import to_wait_longer
from saltinfra.core.plan import Obj
from saltinfra.core.planning.kind import Kind
from saltinfra.waf.session import WafSession
from saltinfra.waf.v2.model import REFERENCES
from saltinfra.waf.v2.tree import WafV2Tree


class WafV2Session(WafSession[WafV2Tree]):
    api = "wafv2"

    @property
    def scope(self) -> str:
        return self.declared.scope

    @property
    def is_regional(self) -> bool:
        return self.scope == "REGIONAL"

    def referred_by(self, statement: str) -> Kind[Any, Any]:
        """The kind of set or group that such a statement refers to."""
        return self.kind_called(REFERENCES[statement])

    def name_of_arn(self, statement: str, arn: str) -> str | None:
        """None for an object of another account, and for one that its name does not single out."""

        def names() -> dict[str, str]:
            summaries = self.referred_by(statement).listing()
            uses = Counter(summary["Name"] for summary in summaries)
            return {summary["ARN"]: summary["Name"] for summary in summaries if uses[summary["Name"]] == 1}

        return self.cached(("names", statement), names).get(arn)

    def linked(self, value: Any, member: str = "") -> Any:
        """A copy of rules, with the ARN in place of the name of each set or group that exists by now."""
        if isinstance(value, list):
            return [self.linked(item) for item in value]
        if not isinstance(value, dict):
            return value
        copy = {name: self.linked(inner, name) for name, inner in value.items()}
        if (
            member in REFERENCES
            and "Name" in copy
            and (obj := self.referred_by(member).collection.find(copy["Name"]).live)
        ):
            del copy["Name"]
            copy["ARN"] = obj["ARN"]
        return copy

    def ask(self, operation: str, /, **members: Any) -> Obj:
        """A read that is repeated while AWS answers that a new object is not available yet."""
        deadline = clock.now() + self.declared.wait_timeout
        tries = count()
        while True:
            try:
                return self.client.call(operation, **members)
            except InfraError as error:
                if error.code != "WAFUnavailableEntityException":
                    raise
                if clock.now() >= deadline:
                    waited = f"timed out after {self.declared.wait_timeout:g} s waiting for an answer"
                    raise InfraError(
                        f"{waited}: {error}".removesuffix(".") + to_wait_longer(), code="timeout"
                    ) from None
            self.link.sleep(clock.backoff(next(tries)))
