"""Links to subnets. A new one is made before the old one goes, so a refused address costs nothing."""

from collections.abc import Hashable, Iterator

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Bundle, Change, Note, Obj, Path
from saltinfra.maas.interfaces.model import Link, Nic, naming_interface
from saltinfra.maas.interfaces.networks import Networks
from saltinfra.maas.interfaces.spec import Interface
from saltinfra.maas.interfaces.writes import InterfaceRequests


def declared_links(
    networks: Networks, interfaces: dict[str, Interface], path: Path
) -> tuple[dict[str, list[Link]], list[Note]]:
    """The links of each interface that declares any, by its key, and warnings about unused gateways."""
    links: dict[str, list[Link]] = {}
    asked, lacking = [], []
    for key, spec in interfaces.items():
        if not spec.absent and spec.declared_links is not None:
            links[key] = []
            for entry in spec.declared_links:
                try:
                    with naming_interface(key):
                        link = Link(entry.link_mode, networks.subnet(entry.subnet, entry.ip), entry.ip)
                except InfraError as error:
                    if error.failure is not Failure.MISSING:
                        raise
                    lacking.append(str(error))
                    continue
                if link.has_address or link.subnet:  # a bare `link_up` is what MAAS leaves by itself
                    links[key].append(link)
                if entry.default_gateway or entry.gateway:
                    asked.append((key, entry, link))
    if lacking:
        raise InfraError("; ".join(lacking), Failure.MISSING)
    notes = []
    routers: dict[bool, str] = {}  # by whether it is for IPv6
    for key, entry, link in sorted(asked, key=lambda asked: not asked[1].default_gateway):
        gateway = link.subnet and link.subnet.gateway
        if not link.subnet or link.mode not in ("auto", "static"):
            obstacle = f"the link's mode is `{link.mode}`"
        elif not gateway:
            obstacle = f"the subnet {link.subnet.cidr} has no `gateway_ip`"
        elif link.is_ipv6 in routers:
            obstacle = f"`{routers[link.is_ipv6]}` has the default gateway for this IP version"
        else:
            link.is_gateway, routers[link.is_ipv6] = True, key
            if entry.gateway in (None, gateway):
                continue
            obstacle = ""
        if obstacle and entry.default_gateway:
            raise InfraError(f"interface `{key}`: cannot be the default gateway, because {obstacle}")
        why = obstacle or f"MAAS routes through the subnet's `gateway_ip`, {gateway}"
        notes.append(Note("warnings", (*path, key), f"the gateway {entry.gateway} is not used: {why}"))
    return links, notes


class Relinking:
    """The steps for the links.

    `nics` are the interfaces as the earlier steps leave them, and `wanted` has the links of some of them.
    """

    def __init__(
        self, networks: Networks, writes: InterfaceRequests, nics: list[Nic], wanted: dict[Nic, list[Link]]
    ):
        self.networks, self.writes, self.nics, self.wanted = networks, writes, nics, wanted
        self.kept = {link: held for nic, links in wanted.items() for link, held in _matched(links, nic.links)}
        staying = set(self.kept.values())
        self.stale = {
            nic: [link for link in nic.links if link.has_address and link not in staying] for nic in wanted
        }
        # Replacing links in one request counts as an edit, which would drop a bridge member's.
        self.may_force = not any(
            link.has_address for nic in nics if nic.master for link in [*nic.links, *wanted.get(nic, ())]
        )

    def steps(self) -> Iterator[Bundle]:
        addresses = self._addresses()
        for nic, links in self.wanted.items():
            modes = {link.mode for link in links if link not in self.kept}
            for old in list(self.stale[nic]):
                if old.ip in addresses or "link_up" in modes or (old.mode == "dhcp" and "dhcp" in modes):
                    yield self._unlink(nic, old)
        for nic, links in self.wanted.items():
            for index, link in enumerate(links):
                path = (*self.writes.path, nic.key, "links", str(index))
                if link not in self.kept:
                    with naming_interface(nic.key):
                        step = self._link(nic, link, path)
                    yield step
                elif link.is_gateway and not self.kept[link].is_gateway:
                    yield self._make_gateway(nic, self.kept[link], path)
            yield from (self._unlink(nic, old) for old in list(self.stale[nic]))

    def _addresses(self) -> dict[str, Nic]:
        """The fixed addresses that the machine ends up with."""
        holders: dict[str, Nic] = {}
        for nic in self.nics:
            for ip in filter(None, (link.ip for link in self.wanted.get(nic, nic.links))):
                if ip in holders:
                    raise InfraError(
                        f"{ip} would be on both `{holders[ip].key}` and `{nic.key}`;"
                        " give one of them another address, or `links: []`"
                    )
                holders[ip] = nic
        return holders

    def _link(self, nic: Nic, link: Link, path: Path) -> Bundle:
        subnet = link.subnet
        awaited: list[Hashable] = []
        if subnet and link.ip:
            self.networks.check_not_dynamic(subnet, link.ip)
            if self.writes.may_be_sent:
                awaited = self.networks.awaited_for(subnet, link.ip, self.writes.hostname)
        is_forced = self.may_force and len(self.wanted[nic]) == len(self.stale[nic]) == 1
        replaced = self.stale[nic].pop().fields() if is_forced else None
        action, loses_ip = "update" if is_forced else "create", "ip" in (replaced or ())
        change = Change(path, "link", action, replaced, link.fields(), undoes_configuration=loses_ip)
        if is_forced:
            nic.links = []
        nic.links.append(link)
        alike = sum(map(link.is_met_by, nic.links))

        def write() -> None:
            form: Obj = {"mode": link.mode, "subnet": subnet and subnet.id(), "ip_address": link.ip}
            form |= {"default_gateway": link.is_gateway, "force": is_forced}
            self.writes.post(nic, "link_subnet", {key: value for key, value in form.items() if value})

        def is_done(now: Nic | None) -> bool:
            return bool(now and sum(map(link.is_met_by, now.links)) >= alike)

        if not (subnet and subnet.item):
            return self.writes.step(nic, [change], write, is_done)
        needs = [*subnet.vlan.needs, subnet.item.path]
        ranges = [(*subnet.item.path, "ipranges", name) for name in subnet.item.spec.ipranges]
        return self.writes.step(nic, [change], write, is_done, needs, after=[*ranges, *awaited])

    def _unlink(self, nic: Nic, link: Link) -> Bundle:
        self.stale[nic].remove(link)
        nic.links.remove(link)
        return self.writes.step(
            nic,
            self.writes.losses([(nic, link)]),
            lambda: self.writes.post(nic, "unlink_subnet", {"id": link.id}),
            lambda now: not now or all(other.id != link.id for other in now.links),
        )

    def _make_gateway(self, nic: Nic, link: Link, path: Path) -> Bundle:
        assert link.subnet
        return self.writes.step(
            nic,
            [Change(path, "link", "update", {"default_gateway": False}, {"default_gateway": True})],
            lambda: self.writes.post(nic, "set_default_gateway", {"link_id": link.id}),
            lambda now: bool(now and any(other.is_gateway and other.id == link.id for other in now.links)),
            needs=[self.networks.subnets.find(link.subnet.cidr).path],  # for its `gateway_ip`
        )


def _matched(wanted: list[Link], held: list[Link]) -> Iterator[tuple[Link, Link]]:
    """Pairs wanted links with held ones. Fixed addresses choose first; a gateway prefers the present one."""
    free = sorted(held, key=lambda link: not link.is_gateway)
    for link in sorted(wanted, key=lambda link: (link.ip is None, not link.is_gateway)):
        if found := next(filter(link.is_met_by, free), None):
            free.remove(found)
            yield link, found
