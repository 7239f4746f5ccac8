"""Reads machines again during a run: while waiting, after a failed write, and just before a first write."""

import itertools
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from saltinfra.core import clock
from saltinfra.core.errors import InfraError
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj
from saltinfra.core.planning.item import Item
from saltinfra.maas.machines.lookup import machines_by
from saltinfra.maas.machines.spec import Machine, hostname_in
from saltinfra.maas.machines.steps import Guard, Send
from saltinfra.maas.session import MaasSession

# A guard trusts a reading for this many seconds, and until this many other guards have had their turn.
LONGEST_AGE, BATCH = 5.0, 20

Objection = Callable[[Obj], str | None]  # says why the machine may not be written to, or None


@dataclass(frozen=True)
class _Reading:
    machine: Obj | None  # None if MAAS no longer has it
    serial: int  # requests overlap, and the one that started last counts
    time: float
    turn: int  # how many guards had had their turn by then


class MachineReader:
    def __init__(self, maas: MaasSession) -> None:
        self._maas = maas
        self.group_tags: dict[str, str] = {}  # by system id, the tag that a member must still have
        self._latest: dict[str, _Reading] = {}
        self._due: dict[str, None] = {}  # the system ids whose guard is still to run, in the plan's order
        self._serials, self._turn = itertools.count(), 0
        self._one_batch, self._recording = threading.Lock(), threading.Lock()

    def poll(self, ids: list[str]) -> dict[str, Obj]:
        """By system id. Every reading is recorded, or a guard could trust one that is older than its plan."""
        serial, turn = next(self._serials), self._turn
        found = {machine["system_id"]: machine for machine in machines_by(self._maas, "id", ids)}
        with self._recording:
            for id in ids:
                if id not in self._latest or self._latest[id].serial < serial:
                    self._latest[id] = _Reading(found.get(id), serial, clock.now(), turn)
        return found

    def reread(self, item: Item[Machine]) -> None:
        """Bring `item.live` up to date, without listing other machines."""
        if item.live:
            item.live = self.poll([id := item.live["system_id"]]).get(id)
        else:
            item.live = next(iter(machines_by(self._maas, "hostname", [hostname_in(item.name)])), None)

    def other_owner(self, machine: Obj) -> str | None:
        """The machine's owner, unless that is nobody or the API key's own user."""
        owner: str | None = machine["owner"]
        return owner if owner and owner != self._user else None

    def has_left_group(self, machine: Obj) -> str | None:
        """Says so if the machine was planned as a group's member, and has lost the group's tag since."""
        tag = self.group_tags.get(machine["system_id"])
        return f"it has lost the tag `{tag}`" if tag and tag not in machine["tag_names"] else None

    def guard(self, system_id: str, objection: Objection) -> Guard:
        """Before the first of the writes that it wraps, the guard takes a fresh look at the machine.

        If there is an objection by then, none of them is sent. The look is part of the write, because a step
        of its own could be followed by a long wait for a thread.
        """

        @cache
        def verdict() -> str | None:
            try:
                machine = self._recent(system_id)
            except InfraError as error:  # raised as it is, it would have the write repeated without a look
                return f"it could not be read again: {error}"
            if machine is None:
                return "it was deleted during the run"
            return objection(machine) or self.has_left_group(machine)

        @cache
        def join_queue() -> None:
            with self._recording:
                self._due[system_id] = None

        def guarded(send: Send) -> Send:
            def checked() -> object:
                if reason := verdict():
                    raise InfraError(f"not changed, because {reason}")
                return send()

            join_queue()
            return checked

        return guarded

    def _recent(self, system_id: str) -> Obj | None:
        """One request also reads the machines whose guards are next."""
        with self._one_batch:
            with self._recording:
                self._due.pop(system_id, None)
                others = list(itertools.islice(self._due, BATCH - 1))
            seen = self._latest.get(system_id)
            if not seen or clock.now() - seen.time > LONGEST_AGE or self._turn - seen.turn >= BATCH:
                self.poll([system_id, *others])
            self._turn += 1
            return self._latest[system_id].machine

    @computed_once
    def _user(self) -> str:
        return str(self._maas.client.get("users/", op="whoami")["username"])
