"""One request about one interface, as a step that reads the machine before it is ever sent again."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence

from saltinfra.core.http import segment
from saltinfra.core.plan import Bundle, Change, Obj, Path, Step
from saltinfra.maas.interfaces.model import Link, Nic, observe
from saltinfra.maas.interfaces.networks import Networks
from saltinfra.maas.machines.lookup import read_machine
from saltinfra.maas.machines.status import INSTALLED
from saltinfra.maas.machines.steps import Guard, Send, until_done
from saltinfra.maas.session import MaasSession


class InterfaceRequests:
    def __init__(
        self, maas: MaasSession, machine: Obj, path: Path, guard: Guard, picks: Sequence[Change] = ()
    ) -> None:
        """`picks` say which NICs each `match` took, and are reported with the first write."""
        self.maas, self.system_id, self.path = maas, machine["system_id"], path
        self._guard = guard
        self.hostname: str = machine["hostname"]
        self.may_be_sent = machine["status"] not in INSTALLED  # otherwise the steps only serve to show drift
        self._picks = picks
        self.endpoint = f"nodes/{segment(self.system_id)}/interfaces/"

    def url_of(self, nic: Nic) -> str:
        return f"{self.endpoint}{nic.id}/"

    def post(self, nic: Nic, op: str, form: Obj) -> None:
        self.maas.client.post(self.url_of(nic), form, op)

    def losses(self, lost: Iterable[tuple[Nic, Link]]) -> list[Change]:
        return [
            Change(
                (*self.path, nic.key, "links", f"id {link.id}"),
                "link",
                "delete",
                link.fields(),
                undoes_configuration=bool(link.ip),
            )
            for nic, link in lost
        ]

    def step(
        self,
        nic: Nic,
        changes: list[Change],
        send: Send,
        is_done: Callable[[Nic | None], bool],
        needs: Iterable[Hashable] = (),
        after: Iterable[Hashable] = (),
    ) -> Bundle:
        """After a failed request, `is_done` is given the interface as MAAS then has it."""

        def is_done_by_now() -> bool:
            nics = observe(Networks(self.maas), read_machine(self.maas, self.system_id))
            now = next((n for n in nics if (n.id == nic.id if nic.id else n.name == nic.name)), None)
            if (done := is_done(now)) and now:
                nic.id = now.id  # the reply that would have told a new interface's id was lost
            return done

        lane = "machine", self.system_id
        picks, self._picks = self._picks, ()
        step = Step(
            changes[0].path, [*picks, *changes], self._guard(send), needs=[*needs], after=[*after], lane=lane
        )
        return until_done(step, is_done_by_now)
