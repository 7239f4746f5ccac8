"""One request about one interface, as a step that reads the machine before it is ever sent again."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from saltinfra.core.http import segment
from saltinfra.core.plan import Change, Events, Obj, Path, Step
from saltinfra.maas.interfaces.model import Link, Nic, observe
from saltinfra.maas.interfaces.networks import Networks
from saltinfra.maas.machines.lookup import read_machine
from saltinfra.maas.machines.status import INSTALLED

if TYPE_CHECKING:
    from saltinfra.maas.service import Maas


class Writes:
    def __init__(self, maas: Maas, machine: Obj, path: Path) -> None:
        self.maas, self.system_id, self.path = maas, machine["system_id"], path
        self.hostname: str = machine["hostname"]
        self.may_be_sent = machine["status"] not in INSTALLED  # otherwise the steps only serve to show drift
        self.endpoint = f"nodes/{segment(self.system_id)}/interfaces/"

    def url_of(self, nic: Nic) -> str:
        return f"{self.endpoint}{nic.id}/"

    def post(self, nic: Nic, op: str, form: Obj) -> None:
        self.maas.client.post(self.url_of(nic), form, op)

    def losses(self, lost: Iterable[tuple[Nic, Link]]) -> list[Change]:
        return [
            Change((*self.path, nic.key, "links", f"id {link.id}"), "link", "delete", link.fields())
            for nic, link in lost
        ]

    def step(
        self,
        nic: Nic,
        changes: list[Change],
        write: Callable[[], object],
        is_done: Callable[[Nic | None], bool],
    ) -> Step:
        """`is_done` is given the interface as MAAS then has it. One that was just created gets its id."""

        def again() -> Events:
            nics = observe(Networks(self.maas), read_machine(self.maas, self.system_id))
            now = next((n for n in nics if (n.id == nic.id if nic.id else n.name == nic.name)), None)
            if not is_done(now):
                yield self.step(nic, changes, write, is_done)
            elif now:
                nic.id = now.id

        return Step(changes[0].path, changes, write, again=again, lane=("machine", self.system_id))
