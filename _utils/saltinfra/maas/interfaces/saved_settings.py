"""Saves the settings of an interface that is being rebuilt, where the pillar does not declare them.

Between the deletion and the creation, MAAS has them nowhere else. So they are kept as JSON in the comment of
a tag on the machine, where the next run finds them if this one stops. The tag goes when the work is done.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator

from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.plan import Bundle, Change, Obj, Path, Step
from saltinfra.core.reading import Reader
from saltinfra.maas.deletion import delete_surely
from saltinfra.maas.interfaces.model import MASTER_TYPES, Link, Nic, without_defaults
from saltinfra.maas.interfaces.networks import Vlan
from saltinfra.maas.interfaces.spec import Interface
from saltinfra.maas.machines.lookup import read_machine
from saltinfra.maas.machines.status import REBUILDING_TAG_PREFIX
from saltinfra.maas.machines.steps import Guard, until_done
from saltinfra.maas.session import MaasSession


class SavedSettings:
    def __init__(self, maas: MaasSession, machine: Obj, path: Path, guard: Guard) -> None:
        self._maas, self._system_id, self._path = maas, machine["system_id"], path
        self._guard = guard
        self.tag = f"{REBUILDING_TAG_PREFIX}{self._system_id}"
        self._url = f"tags/{segment(self.tag)}/"
        self._others = sorted(set(machine["tag_names"]) - {self.tag})
        self._is_on = self.tag in machine["tag_names"]
        self.entries: dict[str, Obj] = self._read() if self._is_on else {}  # by the interfaces' names

    def filled_in(self, declared: dict[str, Interface]) -> dict[str, Interface]:
        """The declared interfaces, with the saved settings filled in where their entries say nothing."""
        return {
            key: self._filled(spec, self.entries.get(spec.name or key, {})) for key, spec in declared.items()
        }

    def unclaimed(self, declared: dict[str, Interface]) -> list[str]:
        """The names of the interfaces that have saved settings but no entry."""
        return sorted(self.entries.keys() - {spec.name or key for key, spec in declared.items()})

    def saving(self, undeclared: dict[str, Obj]) -> Iterator[Bundle]:
        """The step that writes the tag, if there is anything new to save. It precedes the first deletion."""
        more = {name: self.entries.get(name, {}) | entry for name, entry in undeclared.items() if entry}
        if (entries := self.entries | more) == self.entries:
            return
        self.entries, client = entries, self._maas.client

        def write() -> None:
            form = {"name": self.tag, "comment": json.dumps(entries)}
            try:
                client.put(self._url, form)
            except InfraError as error:
                if error.status != 404:
                    raise
                client.post("tags/", form)
            client.post(self._url, {"add": self._system_id}, op="update_nodes")

        change = Change((*self._path, self.tag), "tag", "create", None, {"name": self.tag, "keeps": entries})
        yield self._step(change, write, lambda: self._is_tagged() and self._read() == entries)

    def dropping(self) -> Iterator[Bundle]:
        """The step that deletes the tag, if there is one. It comes last."""
        if self.entries or self._is_on:
            change = Change((*self._path, self.tag), "tag", "delete", {"name": self.tag})
            yield self._step(
                change, lambda: delete_surely(self._maas.client, self._url), lambda: not self._is_tagged()
            )

    def _step(self, change: Change, write: Callable[[], None], is_done: Callable[[], bool]) -> Bundle:
        on, off = {"tags": sorted({*self._others, self.tag})}, {"tags": self._others}
        tagging = ("tag", off, on) if change.action == "create" else ("untag", on, off)
        changes = [change, Change(self._path[:-1], "machine", *tagging)]
        step = Step(self._path, changes, self._guard(write), lane=("machine", self._system_id))
        return until_done(step, is_done)

    def _is_tagged(self) -> bool:
        return self.tag in read_machine(self._maas, self._system_id)["tag_names"]

    def _read(self) -> dict[str, Obj]:
        try:
            return {
                name: dict(e) for name, e in json.loads(self._maas.client.get(self._url)["comment"]).items()
            }
        except (ValueError, TypeError, AttributeError):
            raise self._damaged() from None

    def _filled(self, spec: Interface, entry: Obj) -> Interface:
        if spec.absent or not entry:
            return spec
        kept = Reader().read(Interface, entry, ())
        if kept is None:
            raise self._damaged()
        return spec.model_copy(update={key: getattr(kept, key) for key in _undeclared(spec, entry)})

    def _damaged(self) -> InfraError:
        return InfraError(
            f"the comment of the tag `{self.tag}` should hold the settings of an interface that is being"
            " rebuilt, and cannot be read; declare them, and delete the tag"
        )


def to_save(nic: Nic, spec: Interface, links: list[Link], parent_vlan: Vlan | None) -> Obj:
    """The settings that the interface would lose if it were created from its entry alone.

    `parent_vlan` is the VLAN that its parent is on before the rebuild.
    """
    entry = without_defaults(nic.fields()) | ({"links": [link.fields() for link in links]} if links else {})
    parent = nic.parents[0]
    implied = {"name"}
    if nic.type not in MASTER_TYPES or nic.mac == parent.effective_mac:
        implied.add("mac")
    if nic.vlan == parent_vlan:
        implied |= {"fabric", "vlan"}
    return _undeclared(spec, {key: value for key, value in entry.items() if key not in implied})


def _undeclared(spec: Interface, entry: Obj) -> Obj:
    declared = set(spec.model_fields_set)
    if spec.declared_links is not None:
        declared.add("links")
    names_a_subnet = any(link.subnet or link.ip for link in spec.declared_links or ())
    if spec.fabric or spec.vlan is not None or names_a_subnet:
        declared |= {"fabric", "vlan"}
    foreign = tuple(f"{type}_" for type in MASTER_TYPES if spec.type not in (None, type))
    return {key: value for key, value in entry.items() if key not in declared and not key.startswith(foreign)}
