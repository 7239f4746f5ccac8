"""What an IP set is to hold: its entry's addresses, its source's, running blocks, and what others added."""

from collections.abc import Sequence
from typing import NamedTuple

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.values import network
from saltinfra.waf.feeds import AddressSource, Feed
from saltinfra.waf.v2.blocks import Block, latest
from saltinfra.waf.v2.ip_set_spec import IpSet, misfit
from saltinfra.waf.v2.never_contains import NeverContains
from saltinfra.waf.v2.session import WafV2Session
from saltinfra.waf.values import family


class Contents(NamedTuple):
    addresses: set[str]
    warnings: Sequence[str] = ()
    blocks: Sequence[Block] = ()


def declared(service: WafV2Session, spec: IpSet, held_version: str | None) -> Contents:
    """The entry's addresses, with those of its source."""
    source, addresses = spec.addresses_from, set(spec.addresses)
    if source is None:
        return Contents(addresses)
    hosts, never = service.hosts(source), NeverContains(spec.never_contains)
    if isinstance(hosts, Feed):
        implied = next(map(family, addresses), held_version)
        version = spec.ip_address_version or implied
        listed = _from_feed(hosts, source, version, never)
        return listed._replace(addresses=addresses | listed.addresses)
    hosts = [host for host in hosts if spec.ip_address_version in (None, family(host.address))]
    addresses |= {network(host.address) for host in service.enough_hosts(source, hosts)}
    if why := misfit(addresses, None):
        raise InfraError(f"`addresses_from` {why}, and pick each one's with `ip_address_version`")
    if why := never.objection(addresses):
        raise InfraError(f"from `addresses_from`, {why}")
    return Contents(addresses)


def with_what_stays(own: Contents, spec: IpSet, held: set[str], blocks: Sequence[Block]) -> Contents:
    """`own`, with those of the set's other addresses that the entry leaves in it."""
    never = NeverContains(spec.never_contains)
    running = {block.network for block in blocks if not block.has_ended}
    is_exclusive = spec.exclusive and spec.has_addresses
    permanent = set() if is_exclusive else held - own.addresses - latest(blocks).keys()
    why = never.objection(permanent | running)
    running -= never.overlaps(running).keys()
    return Contents(
        own.addresses | never.cut_from(permanent) | (running & held),
        [*own.warnings, f"{why}, so that is taken out"] if why else own.warnings,
        [block for block in blocks if block.network in running],
    )


def _from_feed(feed: Feed, source: AddressSource, version: str | None, never: NeverContains) -> Contents:
    """Its networks of the set's family. A new set takes IPv4 if the feed has any."""
    version = version or min(family(host.address) for host in feed)
    hosts = [host for host in feed if family(host.address) == version]
    if not hosts:
        raise InfraError(f"stays as it is, because {source.file} has no {version} addresses")
    networks, warnings = {host.address for host in source.enough(hosts)}, []
    if feed.unreadable:
        warnings.append(f"{source.file} has no usable address on {some(feed.unreadable, 3)}")
    if why := never.objection(networks):
        warnings.append(f"in {source.file}, {why}, so that part is left out")
    return Contents(never.cut_from(networks), warnings)
