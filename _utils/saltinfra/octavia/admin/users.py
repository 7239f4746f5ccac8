"""Octavia keeps a profile, flavor or zone while something uses it. The same run may take its users away."""

from dataclasses import dataclass
from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Obj, Order
from saltinfra.core.planning.compare import must_replace
from saltinfra.core.planning.item import Item
from saltinfra.core.planning.kind import Kind


@dataclass(frozen=True)
class Users:
    kind: Kind[Any, Any]
    item: Item[Any]
    user_kind: Kind[Any, Any]  # its entries name the item by a key that is the noun of `kind`
    candidates: list[Obj]  # objects of that kind, with all the users among them

    def check_gone(self, refusal: str) -> None:
        names = [
            f"the {self.user_kind.label} `{user['name'] or user['id']}`"
            + (f" of project {user['project_id']}" if "project_id" in user else "")
            for user in self._users()
            if not self._leaving(user)
        ]
        if names:
            raise InfraError(f"it is in use by {some(names, 20)}, so Octavia would not {refusal}")

    def once_gone(self) -> Order:
        return Order(needs=[leaving.path for leaving in map(self._leaving, self._users()) if leaving])

    def _users(self) -> list[Obj]:
        id, field = self.kind.collection.id_of(self.item.obj), self.user_kind.shapes[self.kind.noun].wire
        return [user for user in self.candidates if user.get(field) == id]

    def _leaving(self, user: Obj) -> Item[Any] | None:
        """The user's item, if this run deletes it, or replaces it with one that uses something else."""
        users = self.user_kind.collection
        if users.entries is None:
            return None
        entry = users.entry_for(user) or users.stand_in(user)
        if users.goes(entry):
            return entry
        with self.kind.service.tentatively():
            if entry.selected and (entry.predecessor or must_replace(self.user_kind, entry)):
                wanted = getattr(entry.spec, self.kind.noun)
                if not wanted or self.kind.collection.find(wanted) not in (self.item, self.item.successor):
                    return entry
        return None
