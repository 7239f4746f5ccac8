"""What the caller's pillar says of one IP set. A mistake in it must not keep an attacker unblocked."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from saltinfra.core.call import Call
from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Note, Obj, dotted
from saltinfra.core.planning.item import Item
from saltinfra.core.reading import Reader, canonical
from saltinfra.waf.v2.ip_set_contents import declared
from saltinfra.waf.v2.ip_set_spec import IpSet
from saltinfra.waf.v2.ip_sets import IpSets
from saltinfra.waf.v2.model import squashed
from saltinfra.waf.v2.never_contains import NeverContains
from saltinfra.waf.v2.schema import by_name

WILL_UNDO = "the next highstate"
MAY_UNDO = "it is not known whether a highstate undoes this"


def part_about(tree: Obj, collection: str, name: str | None) -> Obj:
    """The pillar's `prune` and one entry, or with None all entries. Mistakes in the rest do not matter."""
    part = {canonical(key): value for key, value in tree.items() if canonical(key) in (collection, "prune")}
    try:
        entries = by_name(collection, part.get(collection))
    except ValueError as error:
        raise InfraError(str(error)) from None
    if isinstance(entries, dict):
        part[collection] = {key: entry for key, entry in entries.items() if name in (None, str(key))}
    return part


class PillarSet:
    def __init__(self, call: Call, sets: IpSets, item: Item[IpSet]) -> None:
        self._call, self._service, self._item = call, sets.service, item

    def spec(self, only: str | None = None) -> IpSet | None:
        """The entry, or `only` one key of it; None if there is none. A mistake in it raises InfraError."""
        typed = self._typed()
        if typed is None:
            return None
        if only and isinstance(typed, dict):
            typed = {key: value for key, value in typed.items() if squashed(key) == squashed(only)}
        reader = Reader(self._service.declared.ignore_unknown_keys)
        if spec := reader.read(IpSet, typed, self._item.path):
            return spec
        raise InfraError("; ".join(f"{dotted(failed.path)}: {failed.error}" for failed in reader.errors))

    @property
    def addresses(self) -> set[str]:
        with suppress(InfraError):
            if spec := self.spec("addresses"):
                return set(spec.addresses)
        return set()

    def check_never_contains(self, addresses: set[str]) -> Iterator[Note]:
        try:
            why_not = "the pillar does not declare this set" if self._typed() is None else None
        except InfraError as error:
            why_not = str(error)
        if why_not:
            yield self._item.warning(f"nothing was checked against `never_contains`: {why_not}")
        elif (spec := self.spec("never_contains")) and (
            why := NeverContains(spec.never_contains).objection(addresses)
        ):
            raise InfraError(f"not added: {why}")

    def undoes_adding(self, untimed: set[str]) -> Iterator[Note]:
        def removal(spec: IpSet) -> str | None:
            if untimed and spec.exclusive and spec.has_addresses and (lost := untimed - self._declared(spec)):
                cure = "add that to the set's `addresses`, or give the set `exclusive: false`"
                return f"removes {some(sorted(lost))} again; {cure}"
            return None

        return self._undoing(removal)

    def undoes_removing(self, addresses: set[str]) -> Iterator[Note]:
        def addition(spec: IpSet) -> str | None:
            if back := sorted(addresses & self._declared(spec)):
                return f"adds {some(back)} again; take that out of the set's `addresses` or `addresses_from`"
            return None

        return self._undoing(addition)

    def _undoing(self, effect_of: Callable[[IpSet], str | None]) -> Iterator[Note]:
        try:
            spec = self.spec()
            if spec is None:
                pruned = self._call.names("prune", self._tree().get("prune") or None) or ()
                is_pruned = "ip_sets" in self._tree() and "ip_sets" in pruned
                why = "deletes the set, by `prune`; declare it with `exclusive: false`" if is_pruned else None
            else:
                why = (
                    "deletes the set; take `absent: true` out of the pillar"
                    if spec.absent
                    else effect_of(spec)
                )
        except InfraError as error:
            yield self._item.warning(f"{MAY_UNDO}: {error}")
        else:
            yield from [self._item.warning(f"{WILL_UNDO} {why}")] if why else ()

    def _declared(self, spec: IpSet) -> set[str]:
        return declared(self._service, spec, self._item.obj["IPAddressVersion"]).addresses

    def _tree(self) -> Obj:
        return part_about(self._call.tree, "ip_sets", self._item.name)

    def _typed(self) -> Any:
        sets = self._tree().get("ip_sets")
        return next((entry or {} for entry in sets.values()), None) if isinstance(sets, dict) else None
