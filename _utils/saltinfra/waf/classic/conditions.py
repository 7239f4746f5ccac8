from collections.abc import Iterator
from typing import Annotated, Any, Literal

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Item
from saltinfra.core.plan import Events, Obj, Path, dotted
from saltinfra.core.sources import Source
from saltinfra.core.spec import FIXED, LOCAL, Entry
from saltinfra.core.values import network
from saltinfra.waf.classic.api import CONDITIONS
from saltinfra.waf.classic.catalog import Member
from saltinfra.waf.classic.container import Container, Edit
from saltinfra.waf.classic.filters import Filter, Match
from saltinfra.waf.classic.patterns import PatternSets
from saltinfra.waf.values import check_not_pasted


class Condition(Entry):
    type: Annotated[Literal["ip", "byte", "sql", "xss", "size", "geo", "regex"] | None, FIXED] = None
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


class Conditions(Container[Condition]):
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

    def referring(self) -> list[Obj]:
        return self.listed("regex")

    def member(self, obj: Obj, raw: Obj) -> Member:
        id = raw.get("RegexPatternSetId")
        return Match.of(raw, self.service.kind(PatternSets).item_for(id) if id else None)

    def wanted(self, item: Item[Condition], held: list[Member]) -> list[Member]:
        if not item.spec.has("filters") and not item.spec.addresses_from:
            return held
        spec = item.declared  # `only` can select the source without the filters beside it
        if not spec.type and (misfits := list(spec.misfits(self.type_of(item)))):
            raise InfraError("; ".join(f"{dotted(path)} {problem}" for path, problem in misfits))
        wanted: list[Member] = [self._filter(each) for each in spec.filters]
        if source := spec.addresses_from:
            wanted += [Match.of_network(network(host.address)) for host in self.service.hosts(source)]
            kept = set(wanted)
            source.check_removals([m.shown()["ip_address"] for m in held if m not in kept], len(held))
        return wanted

    def check_edit(self, item: Item[Condition], edit: Edit) -> None:
        super().check_edit(item, edit)
        if self.type_of(item) == "byte":
            wanted, held = ([it.wire()["TargetString"] for it in side] for side in (edit.wanted, edit.held))
            check_not_pasted(wanted, held, "target_base64")

    def deletion(self, item: Item[Condition]) -> Events:
        """Each type has its own names in AWS, so the entry may mean another condition."""
        if item.live and item.spec.type not in (None, item.live["type"]):
            raise InfraError(f"is not deleted, since its `type` is {item.live['type']}, not {item.spec.type}")
        return super().deletion(item)

    def displayed(self, members: list[Member]) -> list[Any]:
        """Networks and countries as plain texts, of which a long list is shortened."""
        entries = self.declaration(members)
        texts = [entry.get("ip_address") or entry.get("country") for entry in entries]
        return sorted(texts) if all(texts) else list(entries)

    def _filter(self, spec: Filter) -> Match:
        if spec.country and spec.country not in self.service.countries:
            raise InfraError(f"AWS knows no country `{spec.country}`")
        pattern = spec.regex_pattern
        return spec.match(self.service.kind(PatternSets).find(pattern.name) if pattern else None)
