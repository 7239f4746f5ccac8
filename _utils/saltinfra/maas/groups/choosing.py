"""Which machines join a group, and which leave it. The same machines always give the same choice."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from saltinfra.core.errors import InfraError
from saltinfra.core.plan import Obj
from saltinfra.maas.groups.spec import Constraints, MachineGroup
from saltinfra.maas.machines.status import RELEASING, Status, group_tags, hold_on, is_idle
from saltinfra.maas.storage.sizes import MIB, in_bytes

# The end of a sentence that starts with a number of machines, and the test that leaves a machine out.
Exclusion = tuple[str, Callable[[Obj], object]]

NOT_FREE: list[Exclusion] = [
    ("locked or on hold", hold_on),
    ("owned by a user", lambda machine: machine["owner"]),
    ("in another group", group_tags),
]


class Candidates:
    """The Ready machines that a group could take."""

    def __init__(self, group: MachineGroup, ready: list[Obj], exclusions: Sequence[Exclusion]) -> None:
        self._group, self._total = group, len(ready)
        self._left_out: list[str] = []
        self.fitting = ready
        for reason, test in (*NOT_FREE, *exclusions, *_unmet(group.match)):
            self.leave_out(reason, test)

    def leave_out(self, reason: str, test: Callable[[Obj], object]) -> None:
        kept = [machine for machine in self.fitting if not test(machine)]
        if count := len(self.fitting) - len(kept):
            self._left_out.append(f"{count} {reason}")
        self.fitting = kept

    def choose(self, members: list[Obj], rank: Callable[[Obj], int] = lambda machine: 0) -> list[Obj]:
        """As many as the group lacks, in the order of `preferred`."""
        group, lacking = self._group, self._group.count - len(members)
        if lacking > len(self.fitting):
            left_out = f". Left out: {'; '.join(self._left_out)}" if self._left_out else ""
            raise InfraError(
                f"has {len(members)} of {group.count} members, and takes none, because only"
                f" {len(self.fitting)} of the {self._total} Ready machines could join{left_out}"
            )
        return preferred(group, members, self.fitting, rank)[:lacking]


def preferred(
    group: MachineGroup, members: list[Obj], machines: list[Obj], rank: Callable[[Obj], int]
) -> list[Obj]:
    """Each comes from the zone with the fewest members, then by lowest `rank`, size and hostname."""
    filled = Counter(_place(group, machine) for machine in members)
    turns = []
    for machine in sorted(machines, key=lambda it: (rank(it), _size(it), it["hostname"])):
        filled[place := _place(group, machine)] += 1
        turns.append((filled[place], machine))
    return [machine for _, machine in sorted(turns, key=lambda turn: turn[0])]


class Wish(NamedTuple):
    """A group that lacks members, and the machines that it could take."""

    group: MachineGroup
    members: list[Obj]
    fitting: list[Obj]


def share_out(wishes: Mapping[str, Wish]) -> dict[str, str]:
    """By system id, the group that a machine is set aside for. Each group gets all that it lacks, or none.

    Groups choose in the order of `wishes`. One that finds too few takes from an earlier group that can do
    with another machine, so all are served whenever some assignment allows it.
    """
    holders: dict[str, str] = {}
    choices: dict[str, list[str]] = {}  # by group, the ids of its candidates, the best first

    def take_one(name: str, asked: set[str]) -> bool:
        asked.add(name)
        taken = next((id for id in choices[name] if id not in holders), None) or next(
            (id for id in choices[name] if holders[id] not in asked and take_one(holders[id], asked)), None
        )
        if taken:
            holders[taken] = name
        return bool(taken)

    for name, (group, members, fitting) in wishes.items():
        free = preferred(
            group, members, [it for it in fitting if it["system_id"] not in holders], lambda _: 0
        )
        held = sorted((it for it in fitting if it["system_id"] in holders), key=lambda it: it["hostname"])
        choices[name], before = [machine["system_id"] for machine in (*free, *held)], dict(holders)
        if not all(take_one(name, set()) for _ in range(group.count - len(members))):
            holders = before
    return holders


def leaving_order(group: MachineGroup, members: list[Obj], may_leave: Callable[[Obj], bool]) -> list[Obj]:
    """Those without a system, then those that are not Deployed, then the fullest zone's last hostname.

    A member that a stopped run has released comes first, so the next run releases no other in its place.
    """
    places: dict[object, list[Obj]] = defaultdict(list)
    for machine in sorted(members, key=lambda it: (may_leave(it), _dispensability(it), it["hostname"])):
        places[_place(group, machine)].append(machine)
    ranked = [
        ((_dispensability(machine), position, machine["hostname"]), machine)
        for machines in places.values()
        for position, machine in enumerate(machines)
        if may_leave(machine)
    ]
    return [machine for _, machine in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


def is_vacant(machine: Obj) -> bool:
    """Whether it holds no system, or is being released."""
    return is_idle(machine) or machine["status"] in RELEASING


def _dispensability(machine: Obj) -> int:
    return 2 if is_vacant(machine) else int(machine["status"] != Status.DEPLOYED)


def _place(group: MachineGroup, machine: Obj) -> object:
    return group.spread and (machine[group.spread] or {}).get("name")


def _size(machine: Obj) -> float:
    """Threads plus GiB of memory. The smallest go first, which keeps large machines for those who ask."""
    return float(machine["cpu_count"] + machine["memory"] / 1024)


def _unmet(match: Constraints) -> Iterator[Exclusion]:
    memory, tags, not_tags = in_bytes(match.min_memory or "0B", 0), set(match.tags), set(match.not_tags)

    def architectures(machine: Obj) -> tuple[str, str]:
        return (whole := machine["architecture"] or ""), whole.partition("/")[0]

    tests: dict[str, Callable[[Obj], object]] = {
        "architecture": lambda machine: match.architecture not in architectures(machine),
        "zone": lambda machine: machine["zone"]["name"] != match.zone,
        "pool": lambda machine: (machine["pool"] or {}).get("name") != match.pool,
        "tags": lambda machine: tags.difference(machine["tag_names"]),
        "not_tags": lambda machine: not_tags.intersection(machine["tag_names"]),
        "min_cpus": lambda machine: machine["cpu_count"] < match.min_cpus,
        "min_memory": lambda machine: machine["memory"] * MIB < memory,
    }
    for key, test in tests.items():
        if value := getattr(match, key):
            yield f"by `{key}: {', '.join(value) if isinstance(value, list) else value}`", test
