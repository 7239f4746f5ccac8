"""Which other machines a change to one machine's power settings would affect.

MAAS keeps one record for each BMC. The machines of one chassis or hypervisor share it, so a change of it
through one of them changes them all. No two records may be equal, secrets aside.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from saltinfra.core.messages import some
from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj, Path
from saltinfra.core.planning.collection import Collection
from saltinfra.core.planning.item import Item
from saltinfra.maas.machines.drivers import Driver, Record, comparable
from saltinfra.maas.machines.lookup import machines_by
from saltinfra.maas.machines.spec import Machine, bmc_of
from saltinfra.maas.machines.status import hold_on
from saltinfra.maas.session import MaasSession


def power_type_of(item: Item[Machine]) -> str:
    """The machine's power type once this run is done."""
    if item.live and not item.spec.has("power_type"):
        return str(item.live["power_type"])
    return item.spec.power_type or "manual"


@dataclass(eq=False)
class Member:
    """A machine that has, or will have, one driver's settings."""

    id: str | None  # None until it is enlisted
    item: Item[Machine] | None  # None if this run has no entry for it
    held: Obj | None  # its settings now; None while it has another driver
    after: Obj | None  # its settings after this run; None if it leaves the driver, or MAAS
    was: Record | None  # the power record that `held` amounts to
    will_be: Record | None  # the one that `after` amounts to
    place: object  # the BMC that it will be on, and its slot there

    @property
    def declared(self) -> Obj:
        return self.item.spec.power if self.item else {}


class Bmcs:
    """One driver's records, before and after this run. Reads all machines' power settings in one request."""

    def __init__(self, maas: MaasSession, machines: Collection[Machine], driver: Driver) -> None:
        self._maas, self._machines, self._driver = maas, machines, driver

    def must_detach(self, item: Item[Machine]) -> bool:
        """Whether a plain update would move other machines along, or make two records equal."""
        me = self._own(item)
        if not self._driver.is_chassis or me.was in (None, me.will_be):
            return False
        records = (me.was, me.will_be)
        group = {m for record in records for key in ("was", "will_be") for m in self._index[key][record]}
        moves_as_one = all((member.was, member.will_be) == (me.was, me.will_be) for member in group)
        names_driver = any(member.item and member.item.spec.has("power_type") for member in group)
        # A record whose machines all move together can be changed in place. That is done only if no entry
        # has `power_type`, without which no run could bring a machine back from `manual`.
        return len(group) > 1 and (names_driver or not moves_as_one)

    def vacated_by(self, item: Item[Machine]) -> list[Path]:
        """The entries whose machines have this one's new power record, and must give it up first."""
        return [member.item.path for member in self._present_holders(self._own(item)) if member.item]

    def reached(self, item: Item[Machine]) -> str | None:
        """A warning about the machines that get a new secret along with this one."""
        me = self._own(item)
        secrets = set(self._new_secrets(me))
        silent = [
            member for member in self._sharers(me) if member.id and not member.declared.keys() >= secrets
        ]
        if not silent:
            return None
        keys = [f"`{key}`" for key in sorted(secrets)]
        names = some((f"`{machine['hostname']}`" for machine in self._read(silent)), 20)
        return f"the new {some(keys)} also applies to {names}, because MAAS keeps one power record for them"

    def problems(self, item: Item[Machine]) -> Iterator[str]:
        me = self._own(item)
        yield from self._clashes(item, me)
        if me in self._in_circles:
            names = some(self._name(member) for member in self._present_holders(me))
            yield (
                f"it swaps BMC addresses with {names}, and MAAS refuses two machines on one, even briefly;"
                " first give one of them an unused `power_address`, and then run again with the final ones"
            )
        if item.live and item.live["pod"] and (me.was != me.will_be or self._new_secrets(me)):
            host = item.live["pod"]["name"]
            yield f"its power settings are those of the VM host `{host}`; change them there"
        elif self.must_detach(item) and not item.spec.has("power_type"):
            yield (
                "it leaves or joins a power record that other machines use, which goes by way of `manual`;"
                f" add `power_type: {self._driver.name}`, so that a run that stops in between can be finished"
            )
        yield from self._secret_problems(me)

    def _clashes(self, item: Item[Machine], me: Member) -> Iterator[str]:
        """When several machines would be on one BMC, the one that has it now keeps it, or else the first."""
        place = me.place
        if place == self._place(me.held):
            return
        rivals = self._index["place"][place]
        winner = next((member for member in rivals if self._place(member.held) == place), rivals[0])
        if winner is not me:
            yield bmc_twice((me.after or {}).get("power_address"), self._name(winner))

    def _secret_problems(self, me: Member) -> Iterator[str]:
        sharers = self._sharers(me)
        staying = [member for member in sharers if member.was == me.will_be]
        for key in (key for key in self._driver.shared_secrets if key in me.declared):
            given = [(member, member.declared[key]) for member in sharers if key in member.declared]
            if me.was != me.will_be and not any(key in member.declared for member in staying):
                # MAAS ignores the secrets of a machine that joins a record.
                given += [(member, (member.held or {}).get(key)) for member in staying[:1]]
            if other := next(
                (member for member, value in given if comparable(value) != comparable(me.declared[key])), None
            ):
                yield (
                    f"MAAS keeps one `{key}` for all machines with this address and user, and"
                    f" {self._name(other)} has another; declare the same for both"
                )
        for machine in self._read(staying) if self._new_secrets(me) else ():
            if hold := hold_on(machine):
                yield f"`{machine['hostname']}` shares its power record and would change too, but {hold}"

    def _new_secrets(self, me: Member) -> list[str]:
        if me.held is None or me.was != me.will_be:
            return []
        keys = (key for key in self._driver.shared_secrets if key in me.declared)
        return [key for key in keys if comparable(me.declared[key]) != comparable(me.held.get(key))]

    def _sharers(self, me: Member) -> list[Member]:
        """The other machines that will be on the same power record."""
        on_record = self._index["will_be"][me.will_be] if self._driver.is_chassis else []
        return [member for member in on_record if member is not me]

    def _present_holders(self, me: Member) -> list[Member]:
        """The machines that now have the record that this one is to have alone."""
        if self._driver.is_chassis or me.will_be in (None, me.was):
            return []
        return self._index["was"][me.will_be]

    @computed_once
    def _in_circles(self) -> set[Member]:
        """The machines that each wait for the next one's address, and the last for the first's."""
        visited: set[Member] = set()
        circles: set[Member] = set()
        for first in [member for members in list(self._index["item"].values()) for member in members]:
            chain, holders = [], [first]
            while holders and holders[0] not in visited:
                visited.add(holders[0])
                chain.append(holders[0])
                holders = self._present_holders(holders[0])
            if holders and holders[0] in chain:
                circles.update(chain[chain.index(holders[0]) :])
        return circles

    def _place(self, settings: Obj | None) -> object:
        if settings is None:
            return None
        return bmc_of(self._driver.name, settings) or (
            self._driver.record(settings),
            self._driver.slot(settings),
        )

    def _own(self, item: Item[Machine]) -> Member:
        return self._index["item"][item][0]

    def _name(self, member: Member) -> str:
        if member.item:
            return f"`{member.item.name}`"
        named = some(f"`{machine['hostname']}` ({member.id})" for machine in self._read([member]))
        return named or str(member.id)

    def _read(self, members: list[Member]) -> list[Obj]:
        maas, ids = self._maas, tuple(member.id for member in members if member.id)
        return maas.cached(("machines", ids), lambda: machines_by(maas, "id", ids))

    @computed_once
    def _index(self) -> dict[str, dict[object, list[Member]]]:
        """The members, by the name of a field and its value, so that no check goes through them all."""
        index: dict[str, dict[object, list[Member]]] = defaultdict(lambda: defaultdict(list))
        for member in self._members():
            for key in ("item", "was", "will_be", "place"):
                index[key][getattr(member, key)].append(member)
        return index

    def _members(self) -> list[Member]:
        maas, items, driver = self._maas, self._machines.items, self._driver
        everyone: Obj = maas.cached("power", lambda: maas.client.get("machines/", op="power_parameters"))
        members = []
        ids = {item.predecessor.obj["system_id"] for item in items if item.predecessor}  # deleted first
        for item in (item for item in items if not item.error):
            id = item.live and item.live["system_id"]
            ids.add(id or "")
            settings = everyone.get(id or "", {})
            held = settings if item.live and item.live["power_type"] == driver.name else None
            if item.live and hold_on(item.live):
                after = held
            elif item.spec.absent or power_type_of(item) != driver.name:
                after = None
            else:
                after = {k: v for k, v in settings.items() if k in driver.fields} | item.spec.power
            members.append(self._member(id or None, item, held, after))
        # The listing does not name the drivers, but each has its own set of keys.
        required = {key for key, field in driver.fields.items() if field["required"] and not field["default"]}
        for id, settings in everyone.items():
            if id not in ids and required <= settings.keys() <= driver.fields.keys():
                members.append(self._member(id, None, settings, settings))
        return members

    def _member(
        self, id: str | None, item: Item[Machine] | None, held: Obj | None, after: Obj | None
    ) -> Member:
        was, will_be = (
            None if settings is None else self._driver.record(settings) for settings in (held, after)
        )
        return Member(id, item, held, after, was, will_be, self._place(after))


def bmc_twice(address: object, holder: str) -> str:
    """The message for a machine whose BMC is that of another."""
    return f"the BMC{f' at {address}' if address else ''} is that of {holder}; two machines cannot share one"
