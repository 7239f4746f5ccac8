import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from saltinfra.core.errors import InfraError
from saltinfra.core.kind import Difference, Item
from saltinfra.core.plan import Events, Note, Obj, Path, guarded
from saltinfra.core.spec import WRITE_ONLY, Entry
from saltinfra.core.words import some
from saltinfra.maas.network.dhcp import DHCP_KEYS, Dhcp
from saltinfra.maas.network.kind import WORDS, NetworkKind
from saltinfra.maas.network.spaces import NO_SPACE


def _vlan_reference(value: Any) -> str:
    if isinstance(value, dict) and value.keys() == {"fabric", "vlan"}:
        value = f"{value['fabric']}:{value['vlan']}"
    if not re.fullmatch(r"(.+:)?\d+", str(value)):
        raise ValueError("should be a VID in this fabric, or `FABRIC:VID`")
    return str(value)


class Vlan(Entry):
    aliases = {"dhcp_on": "dhcp"}

    name: str | None = None
    """MAAS ignores it for VID 0."""
    description: Annotated[str, WRITE_ONLY] = ""
    mtu: Annotated[int, Field(ge=552, le=65535)] = 1500
    space: str | None = None
    dhcp: bool = False
    """Takes a dynamic range on the VLAN, and a primary rack."""
    primary_rack: str | None = None
    """A rack controller with an interface on this VLAN: its hostname or system id."""
    secondary_rack: str | None = None
    relay_vlan: Annotated[str, BeforeValidator(_vlan_reference)] | None = None
    """The VLAN to relay DHCP to: a VID in this fabric, or `FABRIC:VID`."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.dhcp and self.relay_vlan:
            yield ("relay_vlan",), "a VLAN serves DHCP or relays it, not both; set `dhcp: false`"


class Vlans(NetworkKind[Vlan]):
    """A fabric's VLANs, by VID. When one is deleted, MAAS moves its subnets to the untagged VLAN."""

    noun = "vlan"
    title = "VLAN"
    example = "30: {mtu: 9000}"
    spec = Vlan
    place = ("vlans",)
    key_is_name = False
    spellings = {"name": WORDS}

    @cached_property
    def live(self) -> list[Obj]:
        # A new fabric comes with its untagged VLAN, whose id is not known yet.
        return (
            list(self.above["vlans"])
            if self.parent and self.parent.live
            else [{"id": 0, "vid": 0, "name": "untagged"}]
        )

    def listing(self) -> list[Obj]:
        fabrics = self.service.read("fabrics/")
        return [vlan for fabric in fabrics if fabric["id"] == self.above["id"] for vlan in fabric["vlans"]]

    def name_of(self, obj: Obj) -> str:
        return str(obj["vid"])

    def is_builtin(self, obj: Obj) -> bool:
        return bool(obj["vid"] == 0)

    def database_id(self, item: Item[Vlan]) -> int:
        """What other objects' `vlan` fields take."""
        return int(item.obj["id"] or next(vlan["id"] for vlan in self.above["vlans"] if vlan["vid"] == 0))

    def url_of(self, obj: Obj) -> str:
        return f"fabrics/{self.above['id']}/vlans/{obj['vid']}/"

    def observe(self, obj: Obj) -> Obj:
        values = {key: value for key, value in super().observe(obj).items() if key not in DHCP_KEYS}
        name = None if self.is_builtin(obj) else values["name"]
        return values | {"vid": obj["vid"], "name": name, "space": self._space_of(obj)}

    def _space_of(self, obj: Obj) -> str | None:
        name: str = obj.get("space") or NO_SPACE
        if name == NO_SPACE or not self.service.declared.region.spaces:
            return None if name == NO_SPACE else name
        spaces = self.service.spaces  # this run may rename it
        return next(
            (spaces.with_id(space["id"]).name for space in spaces.live if space["name"] == name), name
        )

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        dhcp = Dhcp(self, self.stand_in(obj)).observe(obj)
        return super().exported(obj, with_name) | {key: value for key, value in dhcp.items() if value}

    def desired(self, item: Item[Vlan]) -> Obj:
        values = {key: value for key, value in item.spec.values().items() if key not in DHCP_KEYS}
        if item.name == "0":
            values.pop("name", None)
        if space := values.get("space"):
            is_held = item.live and self._space_of(item.live) == space and self.service.spaces.entries is None
            if not is_held:
                values["space"] = None if space == NO_SPACE else self.service.spaces.find(space).name
        return {"vid": int(item.name)} | values

    def plan_item(self, item: Item[Vlan]) -> Events:
        if item.name == "0" and item.spec.name not in (None, "untagged"):
            yield Note(
                "warnings", item.path, f"the name `{item.spec.name}` does nothing: MAAS ignores it for VID 0"
            )
        yield from super().plan_item(item)
        if not item.spec.absent:
            dhcp = Dhcp(self, item)
            yield from guarded(item.path, dhcp.plan(), gives=[dhcp.key])

    def check(self, item: Item[Vlan], change: Difference) -> None:
        super().check(item, change)
        if change.action == "delete":
            if self.is_builtin(item.obj):
                raise InfraError("MAAS does not delete a fabric's untagged VLAN")
            staying = some(self.service.subnets.staying_on("id", item.obj["id"]))
            if staying and not item.selected:
                raise InfraError(f"not pruned, because it holds the subnets {staying}; move or delete them")

    def uses(self, item: Item[Vlan], change: Difference) -> Iterable[Item[Any]]:
        return [self.service.spaces.find(change.values["space"])] if change.values.get("space") else []

    def form(self, item: Item[Vlan], values: Obj) -> Obj:
        return values | (
            {"space": self.service.spaces.find(values["space"]).obj["id"]} if values.get("space") else {}
        )

    def create(self, item: Item[Vlan], values: Obj) -> Obj:
        created: Obj = self.client.post(f"fabrics/{self.above['id']}/vlans/", self.form(item, values))
        return created
