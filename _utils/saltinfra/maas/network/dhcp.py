"""A VLAN's DHCP, racks and relay. They are a write of their own, which must follow its subnets and ranges."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Item, released
from saltinfra.core.plan import Change, Events, Note, Obj, Step
from saltinfra.maas.racks import find_rack

if TYPE_CHECKING:
    from saltinfra.maas.network.vlans import Vlan, Vlans

RACK_KEYS = ("primary_rack", "secondary_rack")
DHCP_KEYS = ("dhcp", *RACK_KEYS, "relay_vlan")
NO_RANGE = "DHCP needs a dynamic range in a subnet on this VLAN"


class Dhcp:
    def __init__(self, vlans: Vlans, vlan: Item[Vlan]) -> None:
        self.vlans, self.vlan, self.maas = vlans, vlan, vlans.service
        self.key: Hashable = ("dhcp", vlan.path)

    def observe(self, obj: Obj) -> Obj:
        racks = {key: obj.get(key) and find_rack(self.maas, obj[key])["hostname"] for key in RACK_KEYS}
        relay = obj.get("relay_vlan")
        fabrics = self.maas.fabrics
        target = relay and f"{fabrics.identity_of(fabrics.with_id(relay['fabric_id']))}:{relay['vid']}"
        return {"dhcp": obj.get("dhcp_on", False), **racks, "relay_vlan": target}

    def desired(self) -> Obj:
        values = {key: value for key, value in self.vlan.spec.values().items() if key in DHCP_KEYS}
        values |= {key: find_rack(self.maas, values[key])["hostname"] for key in RACK_KEYS if values.get(key)}
        if values.get("relay_vlan"):
            vlans, target = self._relay_target(values["relay_vlan"])
            assert vlans.parent
            values["relay_vlan"] = f"{self.maas.fabrics.identity_of(vlans.parent)}:{target.name}"
        return values

    def plan(self) -> Events:
        if not (wanted := self.desired()):
            return
        held = self.observe(self.vlan.live or {})
        rack = wanted.get("primary_rack")
        is_idle = not (wanted.get("dhcp", held["dhcp"]) or wanted.get("secondary_rack"))
        if rack and is_idle and rack != held["primary_rack"] and (absence := self._absence(rack)):
            # The old formula asked for a rack on every VLAN, and MAAS refuses one that is not on it.
            old, new = {"primary_rack": held["primary_rack"]}, {"primary_rack": wanted.pop("primary_rack")}
            yield Note("drift", self.vlan.path, f"{absence}; without DHCP it needs none", old, new)
        if wanted.get("dhcp"):
            wanted["relay_vlan"] = None  # MAAS drops it
        new = {key: value for key, value in wanted.items() if held[key] != value}
        if not new:
            return
        after = held | wanted
        self._check(new, after)
        assert self.vlans.parent
        needs: list[Hashable] = [self.vlans.parent.path, self.vlan.path]
        if new.get("dhcp"):
            needs += self._dynamic_ranges()
        if new.get("relay_vlan"):
            vlans, target = self._relay_target(new["relay_vlan"])
            needs += [vlans.path[:-1], target.path, ("dhcp", target.path)]
        old_relay = (self.vlan.live or {}).get("relay_vlan")
        yield Step(
            self.vlan.path,
            [Change(self.vlan.path, "dhcp", "update", {key: held[key] for key in new}, new)],
            write=lambda: self._write(after),
            again=self._replan,
            gives=[self.key, *([released("vlan", old_relay["id"])] if old_relay else [])],
            needs=needs,
        )

    def _replan(self) -> Events:
        self.vlans.reread(self.vlan)
        yield from self.plan()

    def _check(self, new: Obj, after: Obj) -> None:
        primary, secondary = (after[key] for key in RACK_KEYS)
        if not primary and (after["dhcp"] or secondary):
            raise InfraError(f"{'DHCP' if after['dhcp'] else 'a secondary rack'} needs a `primary_rack`")
        if primary and primary == secondary:
            raise InfraError(f"{primary} cannot be both the primary and the secondary rack")
        if after["dhcp"] and after["relay_vlan"]:
            raise InfraError("a VLAN serves DHCP or relays it, not both; set `dhcp: false`")
        if new.get("relay_vlan"):  # DHCP is turned off first, so a refusal would leave the VLAN without any
            target = self._relay_target(new["relay_vlan"])[1]
            is_declared = target.selected and (target.spec.has("relay_vlan") or target.spec.dhcp)
            if target.spec.relay_vlan if is_declared else (target.live or {}).get("relay_vlan"):
                raise InfraError(f"{new['relay_vlan']} relays DHCP itself; name the VLAN that serves it")
        for rack in filter(None, map(new.get, RACK_KEYS)):
            if absence := self._absence(rack):
                lacks_range = new.get("dhcp") and not any(self.maas.subnets.dynamic_ranges_on(self.vlan))
                also = f". Also, {NO_RANGE}" if lacks_range else ""
                raise InfraError(f"{absence}; give it one, or set `relay_vlan` instead{also}")

    def _absence(self, rack: str) -> str | None:
        on = [nic["vlan"] for nic in find_rack(self.maas, rack)["interface_set"] if nic["vlan"]]
        if (self.vlan.live or {}).get("id") in [vlan["id"] for vlan in on]:
            return None
        others = ", ".join(sorted({f"{vlan['fabric']}:{vlan['vid']}" for vlan in on}))
        return f"the rack {rack} has no interface on this VLAN, only on {others or 'none'}"

    def _dynamic_ranges(self) -> list[Hashable]:
        """The paths of this VLAN's dynamic ranges, and of their subnets."""
        paths: list[Hashable] = [*self.maas.subnets.dynamic_ranges_on(self.vlan)]
        if not paths:
            raise InfraError(NO_RANGE, Failure.MISSING)
        return paths

    def _relay_target(self, reference: str) -> tuple[Vlans, Item[Vlan]]:
        fabric, _, vid = reference.rpartition(":")
        vlans = self.maas.fabrics.vlans(self.maas.fabrics.find(fabric)) if fabric else self.vlans
        target = vlans.find(vid)
        if target.path == self.vlan.path:
            raise InfraError("a VLAN cannot relay DHCP to itself")
        return vlans, target

    def _write(self, after: Obj) -> None:
        """With two racks, MAAS promotes or drops the secondary at first; a second request corrects it."""
        ids = {key: after[key] and find_rack(self.maas, after[key])["system_id"] for key in RACK_KEYS}
        held = self.observe(self.vlan.obj)
        if held["dhcp"] and after["relay_vlan"]:  # a relay is refused while DHCP is still on
            self._put({"dhcp_on": False})
        for _ in range(3):
            form = {"dhcp_on": after["dhcp"]}
            if any(held[key] != after[key] for key in RACK_KEYS):
                form |= ids
            if (
                after["secondary_rack"]
                and after["secondary_rack"] == held["primary_rack"]
                and not held["secondary_rack"]
            ):
                form["secondary_rack"] = None  # refused while it is the only rack
            if held["relay_vlan"] != after["relay_vlan"] and not after["dhcp"]:
                vlans, target = (
                    self._relay_target(after["relay_vlan"]) if after["relay_vlan"] else (None, None)
                )
                form["relay_vlan"] = vlans.database_id(target) if vlans and target else None
            self._put(form)
            obj = self.vlan.obj
            if obj["dhcp_on"] == after["dhcp"] and all(obj[key] == ids[key] for key in RACK_KEYS):
                return
            held = self.observe(obj | {"relay_vlan": None}) | {"relay_vlan": after["relay_vlan"]}
        raise InfraError(f"MAAS accepted the change, yet it holds {held}", Failure.CRASHED)

    def _put(self, form: Obj) -> None:
        self.vlan.live = self.maas.client.put(self.vlans.url_of(self.vlan.obj), form)
