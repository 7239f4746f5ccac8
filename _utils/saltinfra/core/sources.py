"""`members_from` and `addresses_from`: hosts that one service takes from another, or from the Salt mine."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.messages import UNKNOWN, some
from saltinfra.core.plan import Change, Obj, Path
from saltinfra.core.settings import MaxRemove, removal_limit
from saltinfra.core.spec import Spec
from saltinfra.core.values import Network, network

GROUP_TAG_PREFIX = "salt-group-"  # the name of a machine group follows
REINSTALL = "reinstall-"  # the system id follows, in the owner of a drain


class Host(NamedTuple):
    name: str
    address: str


@dataclass(frozen=True)
class OutOfService:
    """The key that a machine's release or deletion needs. Under `infra`, its members' drains give it."""

    system_id: str
    machine: Obj = field(compare=False, repr=False)

    @classmethod
    def of(cls, machine: Obj) -> "OutOfService":
        return cls(machine["system_id"], machine)


class ReturningHost(Host):
    """A machine that is Deployed and half way through a reinstall, so it must not get traffic yet."""

    drained_by: str


def reinstall_of(machine: Obj) -> str:
    """The owner of the drains that the machine's reinstall makes."""
    return f"{REINSTALL}{machine['system_id']}"


def hosts_to_come(path: Path, now: str = "") -> Change:
    """The forecast for an entry whose source has its hosts only after other changes are made."""
    return Change(path, "source", "read", {"hosts": now} if now else None, {"hosts": UNKNOWN}, covers=path)


def is_subnet_name(subnet: object) -> bool:
    """What looks like an address is no name, so that a slip in a CIDR is reported as one."""
    return isinstance(subnet, str) and not re.fullmatch(
        r"\s*([\d.]*|[\da-fA-F]*:[\da-fA-F:.]*)(/.*)?\s*", subnet
    )


def name_or_network(subnet: object) -> object:
    return subnet if is_subnet_name(subnet) else network(subnet)


class MachineSource(Spec):
    group: Annotated[str, Field(min_length=1)] | None = None
    """One of `machine_groups`."""
    tag: str | None = None
    pool: str | None = None
    zone: str | None = None
    subnet: Annotated[str, BeforeValidator(name_or_network)] | None = None
    """Take each machine's address here: a CIDR, or a subnet's name in MAAS. Without it, a machine must have
    only one."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.has("group") and self.group is None:
            yield ("group",), "has no value, so every deployed machine would be taken"

    @property
    def tags(self) -> list[str]:
        """The tags that a machine must have."""
        group = [] if self.group is None else [GROUP_TAG_PREFIX + self.group]
        return group if self.tag is None else [*group, self.tag]


class MineSource(Spec):
    tgt: str
    fun: str
    """A mine function whose value is an address, or a list of them."""
    tgt_type: Literal["glob", "pcre", "list", "grain", "grain_pcre", "pillar", "compound", "ipcidr"] = "glob"
    subnet: Network | None = None
    """Take each minion's address in this network. Without it, a minion must have only one."""


class Source(Spec):
    # The collection beside it whose entries the hosts become. Without one, they go into the entry itself.
    fills: ClassVar[tuple[str, ...]] = ()
    origins: ClassVar[tuple[str, ...]] = ("maas", "address_pool", "mine")

    maas: MachineSource | None = None
    """Deployed MAAS machines."""
    address_pool: str | None = None
    """A network of the address pool."""
    mine: MineSource | None = None
    profile: str | None = None
    """Another MAAS than the default."""
    min_count: Annotated[int, Field(ge=0)] = 1
    """With fewer hosts, the resource fails and stays as it is."""
    max_remove: MaxRemove | None = None
    """The most that one run may remove: a count or a percentage. Default: half, or 2."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if sum(getattr(self, origin) is not None for origin in self.origins) != 1:
            *others, last = (f"`{origin}`" for origin in self.origins)
            yield (), f"give exactly one of {', '.join(others)} and {last}"

    def enough(self, hosts: list[Host]) -> list[Host]:
        if len(hosts) < self.min_count:
            message = f"the source yields {len(hosts)} hosts, and `min_count` is {self.min_count}"
            raise InfraError(message, Failure.TOO_FEW)
        return hosts

    def check_removals(self, removals: Collection[str], total: int) -> None:
        """`total` is how many the server holds now."""
        limit = removal_limit(self.max_remove, total)
        if len(removals) > limit:
            raise InfraError(
                f"the source would remove {len(removals)} of {total}, and `max_remove` allows {limit}:"
                f" {some(removals, 200)}"
            )
