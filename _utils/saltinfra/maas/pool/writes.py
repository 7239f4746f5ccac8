"""The pool's requests. Neither a lost reply nor two syncs at once leave a host two addresses."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from netaddr import iter_iprange

from saltinfra.core import clock
from saltinfra.core.bundles import in_turn, retried
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import UNKNOWN, some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Bundle, Change, Events, Failed, Note, Obj, Outcome, Step
from saltinfra.maas.pool.holdings import USER_RESERVED, by_network, dhcp_reservations, used_in
from saltinfra.maas.pool.spec import PoolHost
from saltinfra.maas.region.dns import MOVING
from saltinfra.maas.region.dns_requests import addresses_of
from saltinfra.maas.session import MaasSession


@dataclass(eq=False)
class Claim:
    """One host on one network, through one sync."""

    host: PoolHost
    fqdn: str  # as MAAS spells it
    before: list[str]  # its addresses when the sync began, oldest first
    mine: list[str] = field(default_factory=list)  # those that this sync reserved
    unanswered: int = 0  # reservations that were sent, and have not been seen since
    address: str | None = None  # the one that it got, once that is known
    is_marked: bool = False  # an address that this sync is to release has the mark

    @property
    def mark(self) -> str:
        """The label of a second DNS name, which the host's old address has while the host moves.

        MAAS deletes that name when the address is released.
        Nothing else tells a later sync which of two addresses an interrupted move was to release.
        """
        return MOVING + hashlib.sha256(f"{self.fqdn.lower()} {self.host.cidr}".encode()).hexdigest()[:12]

    def reservation(self, address: str) -> Change:
        old = {"address": next(iter(self.before), None)}
        return Change(self.host.path, "address", "reserve", old, {"address": address})

    @computed_once
    def planned(self) -> Change:
        return self.reservation(self.host.fixed or UNKNOWN)

    def among(self, networks: dict[str, dict[str, list[str]]]) -> list[str]:
        """The host's addresses in what `by_network` returned."""
        return networks.get(self.host.cidr, {}).get(self.fqdn.lower(), [])


class Writes:
    def __init__(self, maas: MaasSession, claims: list[Claim], stop_at: float) -> None:
        self._maas, self._claims, self._stop_at = maas, claims, stop_at
        self._to_free: set[str] = set()  # addresses that were first taken off their name
        self._picking = threading.Lock()

    @computed_once
    def names_at(self) -> dict[str, set[str]]:
        """By address, the names that had it when the sync began."""
        names = defaultdict(set)
        for resource in self._maas.read("dnsresources/"):
            for held in () if resource["fqdn"].startswith(MOVING) else addresses_of(resource):
                names[held["ip"]].add(resource["fqdn"].lower())
        return dict(names)

    def mark(self, claim: Claim, ip: str) -> Bundle:
        def write() -> None:
            claim.is_marked = True
            domain = next(d["id"] for d in self._maas.read("domains/") if d.get("is_default", d["id"] == 0))
            try:
                self._maas.client.post(
                    "dnsresources/", {"name": claim.mark, "domain": domain, "ip_addresses": ip}
                )
            except InfraError as error:
                if error.status != 403:  # any user may reserve addresses, but only an admin may name them
                    raise

        step = Step(claim.host.path, write=write, lane=claim.fqdn)
        return retried(lambda: [] if self._marks_of(claim) else [step], planned=[step])

    def remove_leftover(self, claim: Claim, mark: Obj) -> Bundle:
        """Deletes the mark of an earlier move, which this sync does not finish."""
        return self._unmark(
            claim, mark, Change(claim.host.path, "move_mark", "delete", {"mark": mark["fqdn"]})
        )

    def _unmark(self, claim: Claim, mark: Obj, *changes: Change) -> Bundle:
        step = Step(
            claim.host.path, changes, partial(self._maas.client.delete, f"dnsresources/{mark['id']}/")
        )
        return retried(lambda: [step for m in self._marks_of(claim) if m["id"] == mark["id"]], planned=[step])

    def _marks_of(self, claim: Claim) -> list[Obj]:
        marks: list[Obj] = self._maas.client.get("dnsresources/", name=claim.mark)
        return marks

    def reserve(self, claim: Claim) -> Bundle:
        """The lane matters: two reservations of one new name at once make two DNS resources."""
        step = Step(claim.host.path, [claim.planned], lambda: self._reserve(claim), lane=claim.fqdn)
        return retried(lambda: self._unless_reserved(claim, step), planned=[step])

    def release(self, claim: Claim, ip: str, shown_as: str | None) -> Bundle:
        path = claim.host.path

        def free() -> Events:
            if ip in self._to_free and self._maas.client.get("ipaddresses/", ip=ip):
                yield Step(path, write=lambda: release_address(self._maas, ip))

        def unless_released() -> list[Step]:
            return [step] if ip in claim.among(by_network(self._resources(claim))) else []

        changes = [Change(path, "address", "release", {shown_as: ip}, {shown_as: None})] if shown_as else []
        write = partial(self._release, claim, ip)
        step = Step(path, changes, write, lambda: iter([retried(free)]), lane=claim.fqdn, label=ip)
        return retried(unless_released, planned=[step])

    def read_back(self) -> Events:
        """The last step of a sync. It also puts the addresses that MAAS picked into the report."""
        try:
            yield from self._tidy_up()
        finally:
            yield from (Outcome(it.planned, it.reservation(it.address)) for it in self._claims if it.address)

    def _tidy_up(self) -> Events:
        if written := [claim for claim in self._claims if claim.mine or claim.unanswered or claim.is_marked]:
            resources = self._maas.client.get("dnsresources/")
            networks, marks = by_network(resources), marks_among(resources)
            for claim in written:
                held = claim.among(networks)
                yield from self._keep_oldest(claim, held)
                for mark in marks.get(claim.mark, ()):
                    leaving = {address["ip"] for address in addresses_of(mark)} - {claim.host.fixed}
                    if not (claim.host.fixed in held and leaving.intersection(held)):
                        yield self._unmark(claim, mark)

    def _keep_oldest(self, claim: Claim, held: list[str]) -> Events:
        """Of the addresses that appeared during this sync, the one created first wins."""
        host, new = claim.host, [ip for ip in held if ip not in claim.before]
        if not new or not (claim.mine or claim.unanswered):
            return
        winner, *losers = new
        claim.address = winner
        late = [ip for ip in reversed(losers) if ip not in claim.mine][: claim.unanswered]
        for ip in losers:
            if ip not in (*claim.mine, *late):
                yield Note(
                    "warnings", host.path, f"another writer reserved {ip} for it as well, after {winner}"
                )
                continue
            yield self.release(claim, ip, None)
            lost = f"{winner} was reserved for it first, so this sync gives up {ip}"
            if host.fixed:
                yield Failed(host.path, InfraError(f"{lost}; the next sync moves it"))
            else:
                yield Note("warnings", host.path, lost)

    def _resources(self, claim: Claim) -> list[Obj]:
        resources: list[Obj] = self._maas.client.get("dnsresources/", fqdn=claim.fqdn)
        return resources

    def _reserve(self, claim: Claim) -> None:
        if clock.now() > self._stop_at:
            raise InfraError("not reserved: the time is up")
        if claim.host.fixed:
            self._post(claim, ip=claim.host.fixed)
        elif not self._kept_free[claim.host.cidr]:
            self._post(claim, subnet=f"cidr:{claim.host.cidr}")
        else:
            self._reserve_any_other(claim)

    def _reserve_any_other(self, claim: Claim) -> None:
        """Picks a free address, because MAAS might pick one of those in `_kept_free`."""
        cidr = claim.host.cidr
        free = self._maas.cached(("free", cidr), lambda: self._free(cidr))
        while True:
            with self._picking:
                ip = next(free, None)
            if ip is None:
                raise InfraError(f"there is no free address in {cidr}")
            try:
                return self._post(claim, ip=ip)
            except InfraError as error:
                if "already in use" not in str(error):
                    raise

    def _free(self, cidr: str) -> Iterator[str]:
        gaps = self._maas.client.get(f"subnets/cidr:{cidr}/", op="unreserved_ip_ranges")
        ips = (str(ip) for gap in gaps for ip in iter_iprange(gap["start"], gap["end"]))
        return (ip for ip in ips if ip not in self._kept_free[cidr])

    @computed_once
    def _kept_free(self) -> dict[str, set[str]]:
        """By CIDR: DHCP reservations, and the fixed addresses that could not be reserved this time."""
        kept = defaultdict(set)
        for ip, reservation in dhcp_reservations(self._maas).items():
            kept[reservation["subnet"]["cidr"]].add(ip)
        for claim in self._claims:
            if claim.host.fixed and claim.host.fixed not in (*claim.before, *claim.mine):
                kept[claim.host.cidr].add(claim.host.fixed)
        return kept

    def _post(self, claim: Claim, **where: str) -> None:
        try:
            reserved = self._maas.client.post("ipaddresses/", where | {"hostname": claim.fqdn}, op="reserve")
        except InfraError as error:
            if "more than one DNSResource" in str(error):
                error.failure = Failure.CONFLICT  # until the sync that lost on another network gives way
            claim.unanswered += error.failure.may_have_written and not claim.host.fixed
            raise
        claim.mine.append(reserved["ip"])
        claim.address = reserved["ip"]

    def _unless_reserved(self, claim: Claim, step: Step) -> Events:
        """What is left to do after a reservation has failed, or its reply was lost."""
        host, resources = claim.host, self._resources(claim)
        networks = by_network(resources)
        new = [ip for ip in claim.among(networks) if ip not in claim.before]
        if host.fixed in new or (new and not host.fixed):
            claim.address = host.fixed or new[-1]
            if claim.unanswered:  # MAAS does not say whose it is, and ours was sent last
                claim.unanswered -= 1
                claim.mine.append(new[-1])
            return
        if host.fixed:
            self._name_new_holder(host.fixed, host.cidr)
        namesakes = self._by_name[claim.fqdn] if len(resources) > 1 else []
        giving_way = [
            event for other in namesakes for event in self._keep_oldest(other, other.among(networks))
        ]
        yield in_turn([*giving_way, step])

    def _name_new_holder(self, ip: str, cidr: str) -> None:
        """Raises if the address was taken during the sync, and says by whom. All hosts share one read."""

        def read() -> tuple[dict[str, Obj], dict[str, set[str]]]:
            now = MaasSession(self._maas.root, self._maas.declared, self._maas.context)
            return used_in(now, cidr), Writes(now, [], 0).names_at

        used, names_at = self._maas.cached(("after a refusal", cidr), read)
        if ip in used and ip not in used_in(self._maas, cidr):
            raise InfraError(f"{ip} is held by {describe_use(used[ip], names_at.get(ip, set()))}")

    @computed_once
    def _by_name(self) -> dict[str, list[Claim]]:
        claims = defaultdict(list)
        for claim in self._claims:
            claims[claim.fqdn].append(claim)
        return claims

    def is_only_for(self, claim: Claim, held: Obj) -> bool:
        """Whether the address is reserved for this host alone. Any other is only taken off its name."""
        is_shared = self.names_at.get(held["ip"], set()) - {claim.fqdn.lower()}
        return held["alloc_type"] == USER_RESERVED and not is_shared

    def _release(self, claim: Claim, ip: str) -> None:
        """MAAS releases by address alone, so look first that it has not passed to another name."""
        for resource in self._resources(claim):
            held = {entry["ip"]: entry for entry in resource["ip_addresses"] or () if entry["ip"]}
            if ip in held:
                is_own = self.is_only_for(claim, held.pop(ip))
                if is_own and (held or not resource["resource_records"]):
                    return release_address(self._maas, ip)
                if is_own:
                    self._to_free.add(ip)
                return self._detach(resource, list(held))
        raise InfraError(f"{claim.fqdn} no longer has {ip}", Failure.STALE)

    def _detach(self, resource: Obj, staying: list[str]) -> None:
        """Takes an address off this one name.

        A release would also take it from other names or a machine, or delete this name's records.
        """
        url = f"dnsresources/{resource['id']}/"
        if staying or resource["resource_records"]:
            self._maas.client.put(url, {"ip_addresses": " ".join(staying)})
        else:
            self._maas.client.delete(url)


def marks_among(resources: list[Obj]) -> dict[str, list[Obj]]:
    """The DNS resources that mark a move, by their label."""
    marks = defaultdict(list)
    for resource in resources:
        if resource["fqdn"].startswith(MOVING):
            marks[resource["fqdn"].partition(".")[0]].append(resource)
    return marks


def release_address(maas: MaasSession, ip: str) -> None:
    try:
        maas.client.post("ipaddresses/", {"ip": ip}, op="release")
    except InfraError as error:
        if error.status == 400:  # another user's, or released just now
            error.failure = Failure.STALE
        raise


def describe_use(use: Obj, names: set[str]) -> str:
    if node := use.get("node_summary"):
        return f"{node['fqdn']} (system id {node['system_id']})"
    return some(sorted(names)) or f"a reservation without a name, of the user {use.get('user', '(unknown)')}"
