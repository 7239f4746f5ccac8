"""A VLAN's DHCP, racks and relay. They are a write of their own, which must follow its subnets and ranges."""

from collections.abc import Hashable, Iterator
from typing import Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.plan import Note, Obj, Order
from saltinfra.core.planning.item import Difference, Item, released
from saltinfra.core.planning.kind import Part
from saltinfra.maas.network.protocols import fabrics_of, subnets_of
from saltinfra.maas.racks import find_rack
from saltinfra.maas.session import MaasSession

RACK_KEYS = ("primary_rack", "secondary_rack")
DHCP_KEYS = ("dhcp", *RACK_KEYS, "relay_vlan")
NO_RANGE = "DHCP needs a dynamic range in a subnet on this VLAN"


def dhcp_of(maas: MaasSession, vlan: Obj) -> Obj:
    """The VLAN's DHCP keys, as the pillar would declare them."""
    racks = {key: vlan.get(key) and find_rack(maas, vlan[key])["hostname"] for key in RACK_KEYS}
    relay, fabrics = vlan.get("relay_vlan"), fabrics_of(maas)
    target = relay and f"{fabrics.identity_of(fabrics.collection.with_id(relay['fabric_id']))}:{relay['vid']}"
    return {"dhcp": vlan.get("dhcp_on", False), **racks, "relay_vlan": target}


class Dhcp(Part[MaasSession]):
    """The item that each hook gets is the VLAN."""

    noun = "dhcp"

    def observe(self, obj: Obj) -> Obj:
        return dhcp_of(self.service, obj)

    def desired(self, item: Item[Any]) -> Obj:
        values = self._declared(item)
        if self._needless_rack(item):
            del values["primary_rack"]
        if values.get("relay_vlan"):
            fabric, target = self._relay_target(item, values["relay_vlan"])
            values["relay_vlan"] = f"{fabrics_of(self.service).identity_of(fabric)}:{target.name}"
        return values | {"relay_vlan": None} if values.get("dhcp") else values  # MAAS drops the relay

    def notes(self, item: Item[Any], change: Difference) -> Iterator[Note]:
        if rack := self._needless_rack(item):
            yield item.drift(
                f"{self._why_not_on_vlan(item, rack)}; without DHCP it needs none",
                {"primary_rack": self.observe(item.live or {})["primary_rack"]},
                {"primary_rack": rack},
            )

    def check(self, item: Item[Any], change: Difference) -> None:
        new = change.values
        after = self.observe(item.live or {}) | new
        primary, secondary = (after[key] for key in RACK_KEYS)
        if not primary and (after["dhcp"] or secondary):
            raise InfraError(f"{'DHCP' if after['dhcp'] else 'a secondary rack'} needs a `primary_rack`")
        if primary and primary == secondary:
            raise InfraError(f"{primary} cannot be both the primary and the secondary rack")
        if after["dhcp"] and after["relay_vlan"]:
            raise InfraError("a VLAN serves DHCP or relays it, not both; set `dhcp: false`")
        if new.get("relay_vlan"):  # DHCP is turned off first, so a refusal would leave the VLAN without any
            target = self._relay_target(item, new["relay_vlan"])[1]
            is_declared = target.selected and (target.spec.has("relay_vlan") or target.spec.dhcp)
            if target.spec.relay_vlan if is_declared else (target.live or {}).get("relay_vlan"):
                raise InfraError(f"{new['relay_vlan']} relays DHCP itself; name the VLAN that serves it")
        lacks_range = new.get("dhcp") and not any(subnets_of(self.service).dynamic_ranges_on(item))
        for rack in filter(None, map(new.get, RACK_KEYS)):
            if reason := self._why_not_on_vlan(item, rack):
                also = f". Also, {NO_RANGE}" if lacks_range else ""
                raise InfraError(f"{reason}; give it one, or set `relay_vlan` instead{also}")
        if lacks_range:
            raise InfraError(NO_RANGE, Failure.MISSING)

    def order(self, item: Item[Any], change: Difference) -> Iterator[Order]:
        needs: list[Hashable] = [self._fabric.path]
        if change.values.get("dhcp"):
            needs += subnets_of(self.service).dynamic_ranges_on(item)
        if relay := change.values.get("relay_vlan"):
            fabric, target = self._relay_target(item, relay)
            needs += [fabric.path, target.path, (self.noun, target.path)]
        old_relay = (item.live or {}).get("relay_vlan")
        yield Order(needs=needs, gives=[released("vlan", old_relay["id"])] if old_relay else [])

    def update(self, item: Item[Any], values: Obj) -> None:
        """With two racks, MAAS promotes or drops the secondary at first; a second request corrects it."""
        held = self.observe(item.obj)
        after = held | values
        ids = {key: after[key] and find_rack(self.service, after[key])["system_id"] for key in RACK_KEYS}
        if held["dhcp"] and after["relay_vlan"]:  # a relay is refused while DHCP is still on
            self._put(item, {"dhcp_on": False})
        for _ in range(3):
            form = {"dhcp_on": after["dhcp"]}
            if any(held[key] != after[key] for key in RACK_KEYS):
                form |= ids
            secondary = after["secondary_rack"]
            if secondary and secondary == held["primary_rack"] and not held["secondary_rack"]:
                form["secondary_rack"] = None  # refused while it is the only rack
            if held["relay_vlan"] != after["relay_vlan"] and not after["dhcp"]:
                form["relay_vlan"] = after["relay_vlan"] and self._relay_id(item, after["relay_vlan"])
            self._put(item, form)
            if item.obj["dhcp_on"] == after["dhcp"] and all(item.obj[key] == ids[key] for key in RACK_KEYS):
                return
            held = self.observe(item.obj | {"relay_vlan": None}) | {"relay_vlan": after["relay_vlan"]}
        raise InfraError(f"MAAS accepted the change, yet it holds {held}", Failure.CRASHED)

    @property
    def _fabric(self) -> Item[Any]:
        assert self.owner and self.owner.parent
        return self.owner.parent

    def _declared(self, vlan: Item[Any]) -> Obj:
        """The entry's DHCP keys, with each rack named by its hostname."""
        values = {key: value for key, value in vlan.spec.values().items() if key in DHCP_KEYS}
        racks = {key: find_rack(self.service, values[key]) for key in RACK_KEYS if values.get(key)}
        return values | {key: rack["hostname"] for key, rack in racks.items()}

    def _needless_rack(self, vlan: Item[Any]) -> str | None:
        """The declared primary rack, if it is not on the VLAN and has no DHCP to serve.

        The old formula asked for a rack on every VLAN, and MAAS refuses one that is not on it.
        """
        wanted = self._declared(vlan)
        if not (rack := wanted.get("primary_rack")):
            return None
        held = self.observe(vlan.live or {})
        is_idle = not (wanted.get("dhcp", held["dhcp"]) or wanted.get("secondary_rack"))
        is_new = rack != held["primary_rack"]
        return rack if is_idle and is_new and self._why_not_on_vlan(vlan, rack) else None

    def _why_not_on_vlan(self, vlan: Item[Any], rack: str) -> str | None:
        on = [nic["vlan"] for nic in find_rack(self.service, rack)["interface_set"] if nic["vlan"]]
        if (vlan.live or {}).get("id") in [other["id"] for other in on]:
            return None
        others = ", ".join(sorted({f"{other['fabric']}:{other['vid']}" for other in on}))
        return f"the rack {rack} has no interface on this VLAN, only on {others or 'none'}"

    def _relay_target(self, vlan: Item[Any], reference: str) -> tuple[Item[Any], Item[Any]]:
        """The fabric and the VLAN that `reference` names."""
        fabrics, (name, _, vid) = fabrics_of(self.service), reference.rpartition(":")
        fabric = fabrics.find(name) if name else self._fabric
        target = fabrics.vlans(fabric).collection.find(vid)
        if target.path == vlan.path:
            raise InfraError("a VLAN cannot relay DHCP to itself")
        return fabric, target

    def _relay_id(self, vlan: Item[Any], reference: str) -> int:
        fabric, target = self._relay_target(vlan, reference)
        return fabrics_of(self.service).vlans(fabric).database_id(target)

    def _put(self, vlan: Item[Any], form: Obj) -> None:
        url = fabrics_of(self.service).vlans(self._fabric).url_of(vlan.obj)
        vlan.live = self.service.client.put(url, form)
