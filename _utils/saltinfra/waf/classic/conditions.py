"""Conditions: AWS's seven types of match set, which share one collection in the pillar."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj, Path, dotted
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.sources import Source
from saltinfra.core.spec import FIXED, LOCAL, Entry
from saltinfra.core.values import network
from saltinfra.waf.classic.api import CONDITIONS
from saltinfra.waf.classic.classic_kind import ClassicKind
from saltinfra.waf.classic.elements import ListDifference
from saltinfra.waf.classic.filters import Filter, Match
from saltinfra.waf.classic.regex_sets import PatternSets
from saltinfra.waf.values import check_not_pasted


class Condition(Entry):
    type: Annotated[Literal["ip", "byte", "sql", "xss", "size", "geo", "regex"] | None, FIXED] = None
    """What the filters inspect. `sql` and `xss` look for injection and cross-site scripting."""
    filters: list[Filter] = []
    """The condition matches if any of them does. The list is replaced whole."""
    addresses_from: Annotated[Source | None, LOCAL] = None
    """Type `ip`: hosts to add to `filters`."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.type:
            yield from self.misfits(self.type)

    def misfits(self, type_: str) -> Iterator[tuple[Path, str]]:
        if self.addresses_from and type_ != "ip":
            yield ("addresses_from",), "belongs only in a condition of type `ip`"
        if len(self.filters) > (most := CONDITIONS[type_].most):
            yield ("filters",), f"has {len(self.filters):,} items, and AWS allows {most:,} for type `{type_}`"
        for index, each in enumerate(self.filters):
            yield from ((("filters", str(index), *key), problem) for key, problem in each.misfits(type_))


class Conditions(ClassicKind[Condition]):
    """Conditions, each a set of filters of one type. Deleting one empties it first, and fails while anything
    uses it.
    """

    noun = "condition"
    example = "bad-networks: {type: ip, filters: [{ip_address: 203.0.113.0/24}]}"
    spec = Condition
    place = ("conditions",)
    required = ("type",)
    apis = CONDITIONS
    contents = "filters"
    used_by = ("rule",)

    def type_of(self, item: Item[Condition]) -> str:
        return str(item.live["type"] if item.live else item.spec.type)

    def observe(self, obj: Obj) -> Obj:
        return super().observe(obj) | {"type": obj["type"]}

    def with_references(self) -> list[Obj]:
        return self.of_type("regex")

    def element(self, raw: Obj) -> Match:
        id = raw.get("RegexPatternSetId")
        return Match.of(raw, self.service.kind(PatternSets).references.with_id(id) if id else None)

    def wanted(self, item: Item[Condition], held: list[Match]) -> list[Match]:
        if not item.spec.has("filters") and not item.spec.addresses_from:
            return held
        spec = item.declared  # `only` can select the source without the filters beside it
        if not spec.type and (misfits := list(spec.misfits(self.type_of(item)))):
            raise InfraError("; ".join(f"{dotted(path)} {problem}" for path, problem in misfits))
        wanted = [self._filter(each) for each in spec.filters]
        if source := spec.addresses_from:
            wanted += [Match.of_network(network(host.address)) for host in self.service.hosts(source)]
            kept = set(wanted)
            source.check_removals([m.for_pillar()["ip_address"] for m in held if m not in kept], len(held))
        return wanted

    def check_list(self, item: Item[Condition], change: ListDifference) -> None:
        super().check_list(item, change)
        if self.type_of(item) == "byte":
            wanted, held = (
                [it.for_aws()["TargetString"] for it in side] for side in (change.wanted, change.held)
            )
            check_not_pasted(wanted, held, "target_base64")

    def check(self, item: Item[Condition], change: Difference) -> None:
        # Conditions of different types may share a name, so the entry may mean another one.
        if change.action == "delete" and item.spec.type not in (None, item.obj["type"]):
            raise InfraError(f"is not deleted, since its `type` is {item.obj['type']}, not {item.spec.type}")
        super().check(item, change)

    def displayed(self, elements: list[Match]) -> list[Any]:
        """Networks and countries as plain texts, of which a long list is shortened."""
        entries = self.declaration(elements)
        texts = [entry.get("ip_address") or entry.get("country") for entry in entries]
        return sorted(texts) if all(texts) else list(entries)

    def _filter(self, spec: Filter) -> Match:
        if spec.country and spec.country not in self.service.countries:
            raise InfraError(f"AWS knows no country `{spec.country}`")
        pattern = spec.regex_pattern
        return spec.match(self.service.kind(PatternSets).references.find(pattern.name) if pattern else None)
