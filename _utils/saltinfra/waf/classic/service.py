from collections import defaultdict
from functools import cached_property
from typing import Any

from saltinfra.core.kind import Item
from saltinfra.core.plan import Events, Note, Step
from saltinfra.core.service import Service
from saltinfra.waf.classic.acls import WebAcls
from saltinfra.waf.classic.conditions import Conditions
from saltinfra.waf.classic.container import Container
from saltinfra.waf.classic.groups import RuleGroups
from saltinfra.waf.classic.patterns import PatternSets
from saltinfra.waf.classic.rules import Rules
from saltinfra.waf.classic.tokens import Tokens
from saltinfra.waf.classic.tree import ClassicSettings, ClassicTree
from saltinfra.waf.classic.writer import Writer
from saltinfra.waf.client import GLOBAL_REGION, AwsClient


class WafClassic(Service[ClassicTree]):
    settings_spec = ClassicSettings
    tree_spec = ClassicTree
    kinds = (PatternSets, Conditions, Rules, RuleGroups, WebAcls)
    call_settings = ("wait", "wait_timeout")

    @cached_property
    def client(self) -> AwsClient:
        return self.connect("waf-regional" if self.declared.regional else "waf")

    @cached_property
    def cloudfront(self) -> AwsClient:
        return self.connect("cloudfront")

    def connect(self, api: str) -> AwsClient:
        region = None if self.declared.regional else GLOBAL_REGION
        return AwsClient(api, self.declared, self.context, self.secrets, region)

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens(self)

    @cached_property
    def writer(self) -> Writer:
        return Writer(self.client, self.tokens, self.link)

    @cached_property
    def countries(self) -> set[str]:
        return set(self.client.model.shape_for("GeoMatchConstraintValue").enum)

    @cached_property
    def leaving(self) -> dict[str, dict[str, Item[Any]]]:
        """By an object's id, the users that the plan so far makes let go of it, by theirs."""
        return defaultdict(dict)

    def named(self, noun: str) -> Container[Any]:
        kind = self.kind(self.lineage(noun)[0])
        assert isinstance(kind, Container)
        return kind

    def plan(self) -> Events:
        self.outputs["change_tokens"] = self.tokens.used
        # From the ACLs down, so that a deletion knows which of its users let go.
        plans = [list(self.named(kind.noun).plan()) for kind in reversed(self.kinds)]
        events = [event for plan in reversed(plans) for event in plan]
        yield from events
        yield Step(self.root, then=self.tokens.at_the_end, after=[e for e in events if isinstance(e, Step)])


def wait_for_change(service: WafClassic, tokens: list[str] | str) -> Events:
    typed = tokens.split(",") if isinstance(tokens, str) else tokens
    service.tokens.used += dict.fromkeys(token.strip() for token in typed if token.strip())
    if not service.tokens.used:
        yield Note("warnings", service.root, "`tokens` is empty, so there is nothing to wait for")
    service.outputs["change_tokens"] = service.tokens.used
    yield Step(service.root, then=service.tokens.wait)
