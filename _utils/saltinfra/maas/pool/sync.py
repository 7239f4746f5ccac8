"""Plans a sync of the pool: fixed addresses and releases first, then automatic ones, then a read-back."""

import math
from collections import defaultdict
from collections.abc import Container, Hashable

from netaddr import IPAddress

from saltinfra.core.bundles import guarded, steps_in
from saltinfra.core.call import Call
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import UNKNOWN, did_you_mean, some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Bundle, Event, Events, Note, Obj, Step, dotted
from saltinfra.maas.pool.holdings import (
    by_network,
    default_domain,
    dhcp_reservations,
    named_resources,
    node_addresses,
    used_in,
)
from saltinfra.maas.pool.spec import AUTO, RELEASED, ROOT, Pool, PoolHost, declared_twice, read_pool
from saltinfra.maas.pool.writes import Claim, Writes, describe_use, marks_among
from saltinfra.maas.region.dns_requests import addresses_of
from saltinfra.maas.region.users import own_name
from saltinfra.maas.session import MaasSession

FIRST_ROUND, RESERVING = "fixed addresses and releases", "reservations"  # keys that steps give


def apply_pool(call: Call) -> Obj:
    call.expect_no_more()
    pool = read_pool(call)
    report = run(call, pool, call.test)
    if any(error.get("missing") for error in report["errors"]):
        # For the state's preview, while an earlier state has yet to create the subnet.
        pending = {record["path"] for record in (*report["errors"], *report["changes"])}
        report["declared"] = {
            f"{dotted(host.path[1:])}:address": UNKNOWN if host.wish == AUTO else host.fixed
            for host in pool.hosts
            if dotted(host.path) in pending
        }
    return report


def run(call: Call, pool: Pool, test: bool, only_adds: bool = False, stop_at: float = math.inf) -> Obj:
    """The report of a sync. It starts no reservation once `clock.now()` has passed `stop_at`."""

    def plan(maas: MaasSession) -> Events:
        yield from pool.warnings
        yield from pool.errors
        if pool.hosts and not pool.errors:
            yield from Sync(maas, pool.hosts, only_adds, stop_at).plan()

    return call.operations.act(plan, {}, test, {}) | {"path": dotted(ROOT)}


class Sync:
    def __init__(
        self, maas: MaasSession, hosts: list[PoolHost], only_adds: bool = False, stop_at: float = math.inf
    ) -> None:
        self._maas, self._only_adds = maas, only_adds
        resources = named_resources(maas)
        self._default_domain = default_domain(maas)
        self._domains = {domain["name"].lower(): domain["name"] for domain in maas.read("domains/")}
        self._resources = defaultdict(list)
        for resource in resources:
            self._resources[resource["fqdn"].lower()].append(resource)
        networks = by_network(resources)
        self._claims = [Claim(host, self._spelling(host.fqdn(self._default_domain)), []) for host in hosts]
        self._marks = {} if only_adds else marks_among(resources)
        for claim in self._claims:
            claim.before = claim.among(networks)
        self._writes = Writes(maas, self._claims, stop_at)

    def plan(self, selected: Container[PoolHost] | None = None) -> Events:
        """Hosts that are not `selected` get no write, but their addresses still count as spoken for."""
        hosts = [claim.host for claim in self._claims]
        if twice := list(declared_twice(hosts, lambda host: host.fqdn(self._default_domain))):
            yield from twice
            return
        events: list[Event] = []
        for claim in (claim for claim in self._claims if selected is None or claim.host in selected):
            freed = [("freed", ip) for ip in self._surplus(claim)]
            events += guarded(claim.host.path, self._plan_host(claim), gives=freed)
        yield from events
        # With any step, `infra` reads the services that take hosts from the pool a second time.
        if steps_in(events) or any(claim.is_marked for claim in self._claims):
            yield Step(ROOT, then=self._writes.read_back, after=[FIRST_ROUND, RESERVING])

    def _plan_host(self, claim: Claim) -> Events:
        host, surplus = claim.host, self._surplus(claim)
        for ip in surplus:
            self._check_owner(claim, ip)
        kept = [ip for ip in claim.before if ip not in surplus]
        moves = host.fixed and host.fixed not in kept and not self._only_adds
        own = host.fixed if moves or host.fixed in kept else next(iter(kept), None)
        if extras := [ip for ip in kept if ip != own and host.wish != RELEASED]:
            advice = "which is left alone; `maasng.release_ipaddress` releases it"
            yield Note("warnings", host.path, f"also has {some(extras)} on this network, {advice}")
        leftovers = []
        for mark in self._marks.get(claim.mark, ()):
            if any(held["ip"] in surplus for held in addresses_of(mark)):  # it goes with that address
                claim.is_marked = True
                comment = f"an earlier move was interrupted; this sync removes its mark, {mark['fqdn']}"
                yield Note("warnings", host.path, comment)
            else:
                leftovers.append(Bundle([self._writes.remove_leftover(claim, mark)], gives=[FIRST_ROUND]))
        yield from leftovers
        reserving: list[Hashable] = []
        if host.wish != RELEASED and (moves or not kept) and not self._is_a_node(claim):
            self._check_name(claim)
            needs = self._check_address(claim, host.fixed) if host.fixed else []
            if surplus and not claim.is_marked:
                marking = Bundle(
                    [self._writes.mark(claim, surplus[0])], needs=[*needs, *leftovers], gives=[FIRST_ROUND]
                )
                yield marking
                needs = [*needs, marking]
            after, gives = ([], [FIRST_ROUND]) if host.fixed else ([FIRST_ROUND], [RESERVING])
            reservation = Bundle([self._writes.reserve(claim)], needs=needs, after=after, gives=gives)
            yield reservation
            reserving = [reservation]
        for index, ip in enumerate(surplus):
            shown_as = ("former_address" if host.fixed else "address") + (f"_{index + 1}" if index else "")
            release = self._writes.release(claim, ip, shown_as)
            yield Bundle([release], needs=reserving, gives=[FIRST_ROUND, ("freed", ip)])

    def _surplus(self, claim: Claim) -> list[str]:
        """The addresses to release. If a host that moves has several, only the one with its mark goes."""
        if self._only_adds or claim.host.wish == AUTO:
            return []
        marked = {held["ip"] for mark in self._marks.get(claim.mark, ()) for held in addresses_of(mark)}
        gives_up_all = claim.host.wish == RELEASED or len(claim.before) == 1
        return [ip for ip in claim.before if ip != claim.host.fixed and (gives_up_all or ip in marked)]

    def _is_a_node(self, claim: Claim) -> bool:
        """Whether a machine or device of the host's name has what the host needs."""
        used_in(self._maas, claim.host.cidr)  # raises if MAAS has no such subnet
        held = node_addresses(self._maas, claim.host.cidr).get(claim.fqdn.lower(), [])
        return claim.host.fixed in held if claim.host.fixed else bool(held)

    def _spelling(self, fqdn: str) -> str:
        """The name in the letter case that MAAS has for it. MAAS tells cases apart; DNS does not."""
        if fqdn in self._resources:
            return str(self._resources[fqdn][0]["fqdn"])
        label, _, domain = fqdn.partition(".")
        return str(self._domains.get(fqdn) or f"{label}.{self._domains.get(domain, domain)}")

    def _check_name(self, claim: Claim) -> None:
        fqdn = claim.fqdn.lower()
        domain = fqdn.partition(".")[2]
        if fqdn not in self._domains and domain not in self._domains:
            hint = did_you_mean(domain, self._domains)
            raise InfraError(f"MAAS has no domain `{domain}`{hint}", Failure.MISSING)
        if len(namesakes := self._resources.get(fqdn, [])) > 1:
            raise InfraError(
                f"MAAS has several DNS resources called {fqdn}, with ids {some(r['id'] for r in namesakes)},"
                " and reserves nothing more for that name; release the address of all but one"
            )

    def _check_owner(self, claim: Claim, ip: str) -> None:
        """MAAS lets a user release only their own reservations, even if the user is an admin."""
        for resource in self._resources[claim.fqdn.lower()]:
            for held in addresses_of(resource):
                if held["ip"] == ip and self._writes.is_only_for(claim, held):
                    owner, user = (held["owner"] or {}).get("username"), own_name(self._maas)
                    if owner != user:
                        whose = f"the MAAS user `{owner}`" if owner else "no known MAAS user"
                        raise InfraError(
                            f"{ip} was reserved by {whose}, so `{user}` cannot release it; use the owner's"
                            f" API key, or have an admin run `maas PROFILE ipaddresses release ip={ip}"
                            " force=true`"
                        )

    def _check_address(self, claim: Claim, ip: str) -> list[Hashable]:
        """Raises unless the address is free, or is freed by this sync; returns the keys to wait for."""
        if reservation := dhcp_reservations(self._maas).get(ip):
            raise InfraError(f"{ip} is held by a DHCP reservation for {reservation['mac_address']}")
        for iprange in self._closed_ranges.get(claim.host.cidr, ()):
            start, end = iprange["start_ip"], iprange["end_ip"]
            if IPAddress(start) <= IPAddress(ip) <= IPAddress(end):
                raise InfraError(
                    f"{ip} is in the {iprange['type']} range {start} to {end}, so MAAS refuses it"
                )
        use = used_in(self._maas, claim.host.cidr).get(ip)
        if use is None:
            return []
        names = self._writes.names_at.get(ip, set())
        held = f"{ip} is held by {describe_use(use, names)}"
        leaving = {other.fqdn.lower() for other in self._leaving.get(ip, ())}
        if "node_summary" in use or not names or names != leaving:
            raise InfraError(held)
        if claim in self._in_a_circle:
            raise InfraError(
                f"{held}, which waits for this host's address; move one to a spare address first"
            )
        return [("freed", ip)]

    @computed_once
    def _closed_ranges(self) -> dict[str, list[Obj]]:
        """By CIDR. In a subnet that MAAS does not manage, the reserved ranges are where it allocates."""
        ranges = defaultdict(list)
        for iprange in self._maas.read("ipranges/"):
            if iprange["type"] == "dynamic" or iprange["subnet"]["managed"]:
                ranges[iprange["subnet"]["cidr"]].append(iprange)
        return ranges

    @computed_once
    def _leaving(self) -> dict[str, list[Claim]]:
        """By address, the hosts that give it up."""
        leaving = defaultdict(list)
        for claim in self._claims:
            for ip in self._surplus(claim):
                leaving[ip].append(claim)
        return leaving

    @computed_once
    def _in_a_circle(self) -> set[Claim]:
        """Hosts that swap addresses: none can hold its new one before it gives up the old."""
        waits_for = {c: self._leaving[c.host.wish][0] for c in self._claims if c.host.wish in self._leaving}
        circling: set[Claim] = set()
        while waits_for:
            claim, following = waits_for.popitem()
            walk = [claim]
            while following in waits_for:
                walk.append(following)
                following = waits_for.pop(following)
            if following in walk:
                circling.update(walk[walk.index(following) :])
        return circling
