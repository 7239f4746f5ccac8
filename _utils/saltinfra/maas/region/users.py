from collections.abc import Iterator
from typing import Annotated, Any

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Note, Obj, Order
from saltinfra.core.planning.item import Difference, Item, released
from saltinfra.core.spec import FIXED, LOCAL, SECRET, WRITE_ONLY, Entry
from saltinfra.maas.maas_kind import MOST_NAMED, MaasKind
from saltinfra.maas.session import MaasSession

INTERNAL = ("MAAS", "maas-init-node")


def own_name(maas: MaasSession) -> str:
    """The user whose API key we use."""
    return str(maas.cached("whoami", lambda: maas.client.get("users/", op="whoami"))["username"])


class User(Entry):
    aliases = {"admin": "is_superuser"}

    email: Annotated[str | None, FIXED] = None
    password: Annotated[str | None, WRITE_ONLY, SECRET] = None
    is_superuser: Annotated[bool, FIXED] = False
    transfer_resources_to: Annotated[str | None, LOCAL] = None
    """Who gets the user's machines, devices, addresses and ranges. Needed to delete a user who has any."""


class Users(MaasKind[User]):
    """MAAS's users. MAAS cannot edit one, so a change takes `replace: true`."""

    noun = "user"
    example = "bob: {email: bob@example.org, password: example}"
    spec = User
    place = ("region", "users")
    endpoint = "users/"
    id_field = "username"
    required = ("email", "password")
    fixed = ("name",)

    def listing(self) -> list[Obj]:
        return [user for user in super().listing() if user["username"] not in INTERNAL]

    def name_of(self, obj: Obj) -> str:
        return str(obj["username"])

    def is_builtin(self, obj: Obj) -> bool:
        return self.name_of(obj) == own_name(self.service)

    def same(self, key: str, held: Any, wanted: Any) -> bool:
        return str(held).lower() == wanted.lower() if key == "email" else super().same(key, held, wanted)

    def check(self, item: Item[User], change: Difference) -> None:
        if item.name in INTERNAL:
            raise InfraError("is one of MAAS's own users")
        if change.action == "delete" and self.is_builtin(item.obj):
            raise InfraError("is the user whose API key is in use, and cannot be deleted")
        if change.action == "delete" and not self._new_owner(item) and (owned := self._owned(item)):
            raise InfraError(f"still owns {some(owned)}; name a user to take them in `transfer_resources_to`")
        # MAAS would take half a minute to refuse this, and give no reason.
        if (owner := self._user_with_email(item, change)) and not self.collection.goes(owner):
            raise InfraError(f"{change.values['email']} is the address of the user `{owner.name}`")

    def notes(self, item: Item[User], change: Difference) -> Iterator[Note]:
        if change.action == "delete" and (owned := self._owned(item)):
            yield item.warning(
                f"MAAS gives `{self._new_owner(item)}` what this user owns: {some(owned, MOST_NAMED)}"
            )

    def order(self, item: Item[User], change: Difference) -> Iterator[Order]:
        if item.live:
            yield Order(gives=[released("email", item.live["email"])])
        if change.action != "delete":
            yield Order(needs=[released("email", change.values["email"])])
        elif new_owner := self._new_owner(item):
            yield Order(needs=[self.collection.find(new_owner).path])

    def form(self, item: Item[User], values: Obj) -> Obj:
        form = {"username": values["name"], "email": values["email"], "password": values["password"]}
        return form | {"is_superuser": int(item.spec.is_superuser)}  # MAAS answers 500 to `true`

    def delete(self, item: Item[User]) -> None:
        query = {"transfer_resources_to": owner} if (owner := self._new_owner(item)) else {}
        self.client.delete(self.url_of(item.obj), **query)

    def _new_owner(self, item: Item[User]) -> str | None:
        return self.collection.declared.get(item.name, item.spec).transfer_resources_to

    def _owned(self, item: Item[User]) -> list[str]:
        name, read = self.name_of(item.obj), self.service.read
        nodes = [*read("machines/", owner=name), *(d for d in read("devices/") if d["owner"] == name)]
        ranges = (r for r in read("ipranges/") if (r["user"] or {}).get("username") == name)
        return [
            *sorted(node["hostname"] for node in nodes),
            *(address["ip"] for address in read("ipaddresses/", owner=name)),
            *(f"the range from {r['start_ip']}" for r in ranges),
        ]

    def _user_with_email(self, item: Item[User], change: Difference) -> Item[User] | None:
        name = self._by_email.get(change.values.get("email", ""), item.name)
        return None if name == item.name else self.collection.with_id(name)

    @computed_once
    def _by_email(self) -> dict[str, str]:
        return {user["email"]: user["username"] for user in self.collection.live if user["email"]}
