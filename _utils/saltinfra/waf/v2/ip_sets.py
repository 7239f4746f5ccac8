"""IP sets. Beside AWS's members, they are planned with the field `blocks`: the tags of temporary blocks."""

from collections.abc import Iterator

from netaddr import IPNetwork, IPSet

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Note, Obj
from saltinfra.core.planning.item import Difference, Item
from saltinfra.waf.v2.blocks import Block, blocks_in, check_room, latest, tags_of
from saltinfra.waf.v2.ip_set_contents import Contents, declared, with_what_stays
from saltinfra.waf.v2.ip_set_spec import IpSet, excess, stored
from saltinfra.waf.v2.session import WafV2Session
from saltinfra.waf.v2.tags import read_tags
from saltinfra.waf.v2.wafv2_kind import WafV2Kind
from saltinfra.waf.values import family

# Further keys of a set's object, once its tags were asked for. They go when the set is read again.
TAGS, BLOCKS, DENIAL = "tags read", "blocks read", "tags denied"


class IpSets(WafV2Kind[IpSet]):
    """Sets of addresses and networks, for rules to match."""

    noun = "ip_set"
    title = "IP set"
    example = "office: {addresses: [192.0.2.0/24]}"
    spec = IpSet
    place = ("ip_sets",)
    structure = "IPSet"

    def __init__(self, service: WafV2Session) -> None:
        super().__init__(service)
        self._had_blocks: set[str] = set()  # by ARN, so that a retry finds tags whose addresses have gone

    def blocks(self, item: Item[IpSet]) -> list[Block]:
        """A role that may not read tags sees no blocks, and can still change addresses."""
        if BLOCKS not in item.obj:
            try:
                tags, denial = read_tags(self.client, item.obj["ARN"]), None
            except InfraError as error:
                if error.code != "AccessDeniedException":
                    raise
                tags, denial = {}, error
            item.live = item.obj | {TAGS: tags, BLOCKS: blocks_in(tags), DENIAL: denial}
        blocks: list[Block] = item.obj[BLOCKS]
        if blocks:
            self._had_blocks.add(item.obj["ARN"])
        return blocks

    def _contents(self, item: Item[IpSet]) -> Contents | None:
        """None where the call leaves the addresses alone. Only undeclared ones cost a read of the tags."""
        spec, live = item.declared, item.live or {}  # `only` can select the source without the keys beside it
        is_whole = not spec.existing and item.spec.model_fields_set == spec.model_fields_set
        if not item.selected or (live and not (item.spec.has_addresses or is_whole)):
            return None
        version = live.get("IPAddressVersion")
        own = self.service.cached(
            ("declared", item.path, version), lambda: declared(self.service, spec, version)
        )
        if _version(item, own) == version and (
            stored(live) - own.addresses or live["ARN"] in self._had_blocks
        ):
            return with_what_stays(own, spec, stored(live), self.blocks(item))
        return own

    def members(self, item: Item[IpSet]) -> Obj:
        members = super().members(item)
        if contents := self._contents(item):
            members |= {"IPAddressVersion": _version(item, contents), "Addresses": sorted(contents.addresses)}
        return members

    def desired(self, item: Item[IpSet]) -> Obj:
        values, contents = super().desired(item), self._contents(item)
        if contents and item.live and item.live.get(BLOCKS):
            values["blocks"] = tags_of(contents.blocks)
        return values

    def observe(self, obj: Obj) -> Obj:
        blocks = {"blocks": tags_of(obj[BLOCKS])} if BLOCKS in obj else {}
        return super().observe(obj | {"Addresses": list(stored(obj))}) | blocks

    def check(self, item: Item[IpSet], change: Difference) -> None:
        super().check(item, change)
        if "blocks" in change.values:
            check_room(item.obj[TAGS], change.values["blocks"])
        if "addresses" in change.values:
            wanted = set(change.values["addresses"])
            if why := excess(wanted):
                raise InfraError(why)
            if item.live and (source := item.declared.addresses_from):
                held = stored(item.live) - latest(item.live.get(BLOCKS, ())).keys()
                removals = held - wanted
                if source.file:  # a network that is merged into a wider one has not gone
                    covered = IPSet([*wanted, *item.declared.never_contains])
                    removals = {address for address in removals if IPNetwork(address) not in covered}
                source.check_removals(sorted(removals), len(held))

    def notes(self, item: Item[IpSet], change: Difference) -> Iterator[Note]:
        yield from super().notes(item, change)
        if not item.spec.absent and (contents := self._contents(item)):
            yield from map(item.warning, contents.warnings)
        if change.action == "update" and (denial := item.obj.get(DENIAL)):
            yield item.warning(f"a temporary block is treated like any other address, because {denial}")

    def request(self, verb: str, item: Item[IpSet], values: Obj) -> Obj:
        """`add_addresses` and `remove_addresses` have no entry, so the addresses are taken from `values`."""
        addresses = {"Addresses": values["addresses"]} if "addresses" in values else {}
        return super().request(verb, item, values) | addresses

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        entry = super().exported(obj, with_name)
        if "addresses" in entry or obj["IPAddressVersion"] == "IPV4":
            del entry["ip_address_version"]
        return entry

    def export(self, globs: list[str] | None = None) -> Obj:
        """Without temporary blocks, which the pillar would make permanent."""
        entries = super().export(globs)
        for entry in entries.values():
            if blocks := blocks_in(entry.get("tags", {})):
                keys, networks = tags_of(blocks), latest(blocks)
                entry["addresses"] = [it for it in entry.get("addresses", ()) if it not in networks]
                if tags := {key: value for key, value in entry.pop("tags").items() if key not in keys}:
                    entry["tags"] = tags
                if not entry["addresses"] and family(blocks[0].network) == "IPV6":
                    entry["ip_address_version"] = "IPV6"
        return entries


def _version(item: Item[IpSet], contents: Contents) -> str:
    held = (item.live or {}).get("IPAddressVersion", "IPV4")
    return item.declared.ip_address_version or next(map(family, contents.addresses), str(held))
