"""Decides which machines go next, so that no more than `max_unavailable` are ever out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.infra.reinstall.fleet import Candidate
from saltinfra.infra.reinstall.request import Request


@dataclass(frozen=True)
class Seat:
    """A member of a pool that is in use."""

    pool: str
    server: str  # its machine's hostname, or else its address
    down: str | None  # why it does not serve, as in "is drained in `web`"
    stays_down: bool  # reinstalling its machine does not bring it back
    is_backup: bool
    min_healthy: int  # of its pool


class Capacity:
    def __init__(self, request: Request, machines_out: Iterable[tuple[str, str]], seats: list[Seat]) -> None:
        """`seats` are all those of the pools that the machines to reinstall are in."""
        self._request = request
        self._out = {seat.server: seat.down for seat in seats if seat.down} | dict(machines_out)
        self._lasting = {seat.server: seat.down for seat in seats if seat.down and seat.stays_down}
        self._serving: dict[str, set[str]] = {seat.pool: set() for seat in seats}  # backups do not count
        self._seats: dict[str, list[Seat]] = defaultdict(list)
        for seat in seats:
            self._seats[seat.server].append(seat)
            if not (seat.down or seat.is_backup):
                self._serving[seat.pool].add(seat.server)

    def turns(self, candidates: list[Candidate]) -> Iterator[list[Candidate]]:
        """Each on the assumption that those before it came back. Raises at the first that cannot be taken."""
        # These have lost their old system already, so they go on whatever else is down.
        turn = [it for it in candidates if not it.wipes]
        waiting = sorted((it for it in candidates if it.wipes), key=lambda it: it.hostname not in self._out)
        while turn or waiting:
            turn = turn or self._next_turn(waiting)
            yield turn
            for candidate in turn:
                self._bring_back(candidate.hostname)
            turn, waiting = [], [it for it in waiting if it not in turn]

    def objection(self, hostnames: set[str]) -> str | None:
        """Why these machines cannot be out together now, or None."""
        most = self._request.max_unavailable
        if (count := len(self._out.keys() | hostnames)) > most:
            others = some(f"{name} {why}" for name, why in self._out.items() if name not in hostnames)
            return f"{count} would be out, and `max_unavailable` is {most}: {others}"
        pools = {seat.pool: seat.min_healthy for name in hostnames for seat in self._seats[name]}
        for pool, fewest in sorted(pools.items()):
            if (left := len(self._serving[pool] - hostnames)) < fewest:
                return f"{pool} would be left with {left} healthy members, and `min_healthy` is {fewest}"
        return None

    def _next_turn(self, waiting: list[Candidate]) -> list[Candidate]:
        turn: dict[str, Candidate] = {}
        for candidate in waiting:
            # One that is to stay drained goes alone: its drain would be lost in a swap of addresses.
            goes_alone = candidate.hostname in self._lasting
            if (turn and goes_alone) or self.objection({*turn, candidate.hostname}):
                continue
            turn[candidate.hostname] = candidate
            if goes_alone or len(turn) == self._request.max_unavailable:
                break
        if not turn:
            first = waiting[0].hostname
            raise InfraError(f"{first} cannot be taken out, because {self.objection({first})}")
        return list(turn.values())

    def _bring_back(self, hostname: str) -> None:
        self._out.pop(hostname, None)
        if hostname in self._lasting:
            self._out[hostname] = self._lasting[hostname]
        for seat in self._seats[hostname]:
            if not (seat.stays_down or seat.is_backup):
                self._serving[seat.pool].add(hostname)
