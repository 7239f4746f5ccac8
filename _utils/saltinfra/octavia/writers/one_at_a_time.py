"""Each write locks its whole load balancer, so the next one waits until that is ACTIVE again."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from saltinfra.core.bundles import retried
from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Bundle, Change, Events, Obj, Path, Step
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.planner import Edit
from saltinfra.core.planning.writer import Writer
from saltinfra.octavia.octavia_kind import OctaviaKind
from saltinfra.octavia.session import OctaviaSession
from saltinfra.octavia.status import RIVALS_INTERVAL, status_of

K = TypeVar("K", bound=OctaviaKind[Any])


class OctaviaWriter(Writer[K]):
    service: OctaviaSession

    def send(self, edit: Edit) -> None:
        """Octavia has no conditional write, so the object is read again just before."""
        if planned_on := edit.item.live:
            held = self.service.client.find(self.kind.url_of(planned_on))
            if held is None or self._settings(held) != self._settings(planned_on):
                raise InfraError(f"another client keeps changing the {self.kind.label}", Failure.CONFLICT)
        super().send(edit)

    def settle(self, edit: Edit) -> Events:
        yield from self.read_back(edit.item, edit.difference.action)
        if edit.difference.action == "create":
            yield from self.remove_duplicates([edit.item], self.kind.listing())  # Octavia lists by age

    def read_again(self, item: Item[Any]) -> Events:
        yield from self.await_turn()
        self.kind.reread(item)

    def await_turn(self) -> Events:
        yield from self.service.statuses.active(self.kind.balancer.obj, RIVALS_INTERVAL)

    def read_back(self, item: Item[Any], action: str) -> Events:
        yield from self.service.statuses.active(self.kind.balancer.obj)
        self.confirm(item, action, {obj["id"]: obj for obj in self.kind.fresh()})

    def confirm(self, item: Item[Any], action: str, by_id: dict[str, Obj]) -> None:
        """A child's write can fail while its load balancer returns to ACTIVE."""
        found = by_id.get(item.live["id"]) if item.live else None
        what = f"the {self.kind.label} {f'`{item.name}` ' if item.name else ''}"
        if found and status_of(found) == "ERROR":
            raise InfraError(f"{what}(id {found['id']}) is in ERROR: the provider failed to {action} it")
        if found and action == "delete":
            raise InfraError(f"{what}(id {found['id']}) is still there after its deletion")
        if action != "delete":
            if found is None:
                raise InfraError(f"{what}was deleted meanwhile")
            item.live = found

    def amend(
        self, item: Item[Any], path: Path, changes: Sequence[Change], fields: Callable[[Obj], Obj]
    ) -> Bundle:
        """An update beside the entry's own. `fields` gets the object as it is just before the request."""
        client, kind = self.service.client, self.kind

        def write() -> None:
            url = kind.url_of(item.obj)
            client.put(url, {kind.noun: fields(client.get(url))})

        def unless_done() -> list[Step]:
            held = client.get(kind.url_of(item.obj))
            return [] if _comparable(held | fields(held)) == _comparable(held) else [step]

        step = Step(
            path, list(changes), write, lambda: self.read_back(item, "update"), lane=kind.balancer.path
        )
        return retried(unless_done, self.await_turn, [step])

    def _settings(self, obj: Obj) -> Obj:
        ignored = ("provisioning_status", *self.kind.moved_by_others)
        return _comparable(
            {key: value for key, value in self.kind.observe(obj).items() if key not in ignored}
        )


def _comparable(fields: Obj) -> Obj:
    return {key: sorted(map(repr, it)) if isinstance(it, list) else it for key, it in fields.items()}
