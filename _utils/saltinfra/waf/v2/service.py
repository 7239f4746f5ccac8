from collections import Counter
from functools import cached_property
from itertools import count
from typing import Any

from saltinfra.core import clock
from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.core.service import Service
from saltinfra.waf.client import GLOBAL_REGION, AwsClient
from saltinfra.waf.v2.holder import RuleHolders
from saltinfra.waf.v2.ip_sets import IpSets
from saltinfra.waf.v2.kind import LockedKind
from saltinfra.waf.v2.model import REFERENCES
from saltinfra.waf.v2.regex_sets import RegexSets
from saltinfra.waf.v2.rule_groups import RuleGroups
from saltinfra.waf.v2.tree import WafV2Settings, WafV2Tree
from saltinfra.waf.v2.web_acls import WebAcls

REFERRED: dict[str, type[LockedKind[Any]]] = {
    "IPSetReferenceStatement": IpSets,
    "RegexPatternSetReferenceStatement": RegexSets,
    "RuleGroupReferenceStatement": RuleGroups,
}


class WafV2(Service[WafV2Tree]):
    settings_spec = WafV2Settings
    tree_spec = WafV2Tree
    kinds = (IpSets, RegexSets, RuleGroups, WebAcls)
    call_settings = ("wait_timeout",)

    @property
    def scope(self) -> str:
        return self.declared.scope

    @cached_property
    def client(self) -> AwsClient:
        return self.connect("wafv2")

    @cached_property
    def cloudfront(self) -> AwsClient:
        return self.connect("cloudfront")

    def connect(self, api: str) -> AwsClient:
        region = GLOBAL_REGION if self.scope == "CLOUDFRONT" else None
        return AwsClient(api, self.declared, self.context, self.secrets, region)

    @property
    def holders(self) -> tuple[RuleHolders[Any], ...]:
        return self.kind(RuleGroups), self.kind(WebAcls)

    def referred_by(self, statement: str) -> LockedKind[Any]:
        return self.kind(REFERRED[statement])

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
            and (obj := self.referred_by(member).find(copy["Name"]).live)
        ):
            del copy["Name"]
            copy["ARN"] = obj["ARN"]
        return copy

    def ask(self, operation: str, /, **members: Any) -> Obj:
        """A read that AWS puts off while an object that it concerns is new."""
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
                    raise InfraError(f"{waited}: {error}", code="timeout") from None
            self.link.sleep(clock.backoff(next(tries)))
