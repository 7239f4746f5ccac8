"""Regular and rate-based rules. They share one collection, since an ACL refers to both in the same way."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj, Path
from saltinfra.core.planning.item import Item
from saltinfra.core.spec import Entry, Spec
from saltinfra.waf.classic.api import CONDITIONS, RULES
from saltinfra.waf.classic.classic_kind import ClassicKind
from saltinfra.waf.classic.conditions import Conditions
from saltinfra.waf.classic.values import MetricName


class ConditionReference(Spec):
    name: str
    """The condition's name or id."""
    negated: bool = False
    """Match the requests that the condition does not match."""


class Rule(Entry):
    metric_name: MetricName = None
    """Default: the letters and digits of the name."""
    rate_limit: Annotated[int, Field(ge=100, le=2_000_000_000)] | None = None
    """Requests from one address in five minutes. Whether a rule has one is fixed when it is created."""
    conditions: Annotated[list[ConditionReference], Field(max_length=10)] = []
    """The rule matches if all of them do. The list is replaced whole."""

    @classmethod
    def prepare(cls, raw: Obj, warn: Any) -> Obj:
        """A bare name stands for `{name: NAME}`."""
        typed = raw.get("conditions")
        if isinstance(typed, str):
            typed = [name.strip() for name in typed.split(",")]
        if not isinstance(typed, list):
            return raw
        return raw | {
            "conditions": [{"name": it} if it and isinstance(it, str | int) else it for it in typed]
        }

    def problems(self) -> Iterator[tuple[Path, str]]:
        counts = Counter(name for name, _ in {(it.name, it.negated) for it in self.conditions})
        for name in sorted(name for name, count in counts.items() if count > 1):
            yield ("conditions",), f"has `{name}` both negated and not; keep one"


class Predicate(NamedTuple):
    target: Item[Any]
    negated: bool

    def for_aws(self) -> Obj:
        condition = self.target.obj
        type_ = CONDITIONS[condition["type"]].predicate
        return {"Type": type_, "DataId": condition["id"], "Negated": self.negated}

    def for_pillar(self) -> Obj:
        return {"name": self.target.name} | ({"negated": True} if self.negated else {})


class Rules(ClassicKind[Rule]):
    """Rules, which match the requests that meet all their conditions. Deleting one empties it first, and
    fails while anything uses it.
    """

    noun = "rule"
    example = "block-bad: {conditions: [bad-networks]}"
    spec = Rule
    place = ("rules",)
    apis = RULES
    contents = "conditions"
    used_by = ("rule_group", "web_acl")
    fixed = ("name", "type")

    def type_of(self, item: Item[Rule]) -> str:
        return str(item.live["type"]) if item.live else self._type_for(item.spec)

    def observe(self, obj: Obj) -> Obj:
        return super().observe(obj) | {"type": obj["type"], "rate_limit": obj.get("RateLimit")}

    def desired(self, item: Item[Rule]) -> Obj:
        declared_type = {"type": self._type_for(item.spec)} if item.spec.has("rate_limit") else {}
        return super().desired(item) | declared_type

    def members(self, values: Obj, is_new: bool) -> Obj:
        if not values.get("rate_limit"):
            return {}
        return {"RateLimit": values["rate_limit"]} | ({"RateKey": "IP"} if is_new else {})

    def element(self, raw: Obj) -> Predicate:
        return Predicate(self.service.kind(Conditions).references.with_id(raw["DataId"]), raw["Negated"])

    def wanted(self, item: Item[Rule], held: list[Predicate]) -> list[Predicate]:
        if not item.spec.has("conditions"):
            return held
        conditions = self.service.kind(Conditions).references
        wanted = [Predicate(conditions.find(it.name), it.negated) for it in item.spec.conditions]
        if len({predicate.target for predicate in wanted}) < len(set(wanted)):
            raise InfraError("has one condition both negated and not; keep one")
        return wanted

    @staticmethod
    def _type_for(spec: Rule) -> str:
        return "rate_based" if spec.rate_limit else "regular"
