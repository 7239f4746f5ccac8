import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.plan import Note, Obj, Order, Path
from saltinfra.core.planning.collection import Collection
from saltinfra.core.planning.item import Difference, Item
from saltinfra.core.spec import WRITE_ONLY, Entry
from saltinfra.maas.maas_kind import WORDS, MaasKind
from saltinfra.maas.network.dhcp import DHCP_KEYS, Dhcp, dhcp_of
from saltinfra.maas.network.protocols import subnets_of
from saltinfra.maas.network.spaces import NO_SPACE, Space, Spaces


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
    """The name of the space that it is in."""
    dhcp: bool = False
    """Takes a dynamic range on the VLAN, and a primary rack."""
    primary_rack: str | None = None
    """A rack controller with an interface on this VLAN: its hostname or system id."""
    secondary_rack: str | None = None
    """A second rack controller, which shares DHCP with the primary."""
    relay_vlan: Annotated[str, BeforeValidator(_vlan_reference)] | None = None
    """The VLAN to relay DHCP to: a VID in this fabric, or `FABRIC:VID`."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.dhcp and self.relay_vlan:
            yield ("relay_vlan",), "a VLAN serves DHCP or relays it, not both; set `dhcp: false`"


class Vlans(MaasKind[Vlan]):
    """A fabric's VLANs, by VID. When one is deleted, MAAS moves its subnets to the untagged VLAN."""

    noun = "vlan"
    title = "VLAN"
    example = "30: {mtu: 9000}"
    spec = Vlan
    place = ("vlans",)
    confirms_deletion = True
    key_is_name = False
    spellings = {"name": WORDS}
    parts = (Dhcp,)
    comes_with_parent = ({"id": 0, "vid": 0, "name": "untagged"},)  # its real id is not known yet
    _reads_afresh = False

    def refresh_listing(self) -> None:
        """From now on `listing` asks MAAS, and not the fabric as it was first read."""
        self._reads_afresh = True

    def listing(self) -> list[Obj]:
        if not self._reads_afresh:
            return list(self.above["vlans"])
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

    @property
    def _spaces(self) -> Collection[Space]:
        return self.service.kind(Spaces).collection

    def _space_of(self, obj: Obj) -> str | None:
        name: str = obj.get("space") or NO_SPACE
        spaces = self._spaces  # this run may rename the space
        if name == NO_SPACE or not spaces.declared:
            return None if name == NO_SPACE else name
        return next((spaces.with_id(s["id"]).name for s in spaces.live if s["name"] == name), name)

    def exported(self, obj: Obj, with_name: bool = False) -> Obj:
        dhcp = dhcp_of(self.service, obj)
        return super().exported(obj, with_name) | {key: value for key, value in dhcp.items() if value}

    def desired(self, item: Item[Vlan]) -> Obj:
        values = {key: value for key, value in item.spec.values().items() if key not in DHCP_KEYS}
        if item.name == "0":
            values.pop("name", None)
        if space := values.get("space"):
            is_unchanged = item.live and self._space_of(item.live) == space
            if not (is_unchanged and self._spaces.entries is None):  # which saves listing the spaces
                values["space"] = None if space == NO_SPACE else self._spaces.find(space).name
        return {"vid": int(item.name)} | values

    def notes(self, item: Item[Vlan], change: Difference) -> Iterator[Note]:
        if item.name == "0" and item.spec.name not in (None, "untagged"):
            yield item.warning(f"the name `{item.spec.name}` does nothing: MAAS ignores it for VID 0")

    def check(self, item: Item[Vlan], change: Difference) -> None:
        super().check(item, change)
        if change.action == "delete":
            if self.is_builtin(item.obj):
                raise InfraError("MAAS does not delete a fabric's untagged VLAN")
            staying = some(subnets_of(self.service).staying_on("id", item.obj["id"]))
            if staying and not item.selected:
                raise InfraError(f"not pruned, because it holds the subnets {staying}; move or delete them")

    def order(self, item: Item[Vlan], change: Difference) -> Iterator[Order]:
        if space := change.values.get("space"):
            yield Order(needs=[self._spaces.find(space).path])

    def form(self, item: Item[Vlan], values: Obj) -> Obj:
        space = values.get("space")
        return values | ({"space": self._spaces.find(space).obj["id"]} if space else {})

    def create(self, item: Item[Vlan], values: Obj) -> Obj:
        created: Obj = self.client.post(f"fabrics/{self.above['id']}/vlans/", self.form(item, values))
        return created
