from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.kind import Difference, Item, released
from saltinfra.core.plan import Obj, Path, Step
from saltinfra.core.spec import Entry
from saltinfra.maas.kind import trimmed
from saltinfra.maas.region.kind import RegionKind
from saltinfra.maas.region.on_subnets import cidr_of


class DhcpSnippet(Entry):
    value: str | None = None
    """Text for dhcpd.conf."""
    description: str = ""
    enabled: bool = True
    subnet: str | None = None
    """With neither this nor `node`, a new snippet is global."""
    node: str | None = None
    """A hostname."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        if self.subnet and self.node:
            yield ("node",), "a snippet is for a node or for a subnet; keep one"
        if self.value is not None and not self.value.strip():
            yield ("value",), "is empty; to switch the snippet off write `enabled: false`"


class DhcpSnippets(RegionKind[DhcpSnippet]):
    noun = "dhcp_snippet"
    spec = DhcpSnippet
    place = ("region", "dhcp_snippets")
    endpoint = "dhcp-snippets/"
    required = ("value",)
    allows_twins = True

    def observe(self, obj: Obj) -> Obj:
        subnet, node = obj["subnet"], obj["node"]
        return super().observe(obj) | {"subnet": subnet and subnet["cidr"], "node": node and node["hostname"]}

    def desired(self, item: Item[DhcpSnippet]) -> Obj:
        spec, values = item.spec, super().desired(item)
        values |= {scope: None for scope in ("subnet", "node") if scope in values}
        if spec.value:
            values["value"] = trimmed(spec.value)
        if spec.subnet:
            return values | {"subnet": cidr_of(self.service, spec.subnet), "node": None}
        return values | {"subnet": None, "node": spec.node.partition(".")[0]} if spec.node else values

    def check(self, item: Item[DhcpSnippet], change: Difference) -> None:
        region, node = self.service.tree.region, change.values.get("node")
        if node is None or node in region.machines or node in region.devices:
            return
        for nodes in ("machines/", "devices/", "rackcontrollers/"):
            if any(obj["hostname"] == node for obj in self.service.read(nodes, hostname=node)):
                return
        raise InfraError(f"there is no machine, device or rack controller `{node}`", Failure.MISSING)

    def uses(self, item: Item[DhcpSnippet], change: Difference) -> Iterable[Item[Any]]:
        return [self.service.subnets.find(cidr) for cidr in [change.values.get("subnet")] if cidr]

    def releases(self, item: Item[DhcpSnippet], change: Difference) -> Iterable[Hashable]:
        return [released("subnet", subnet["id"]) for subnet in [item.obj["subnet"]] if subnet]

    def step(self, item: Item[DhcpSnippet], change: Difference) -> Step:
        step = super().step(item, change)
        if node := change.values.get("node"):
            step.after += [(*self.path[:-1], nodes, node) for nodes in ("machines", "devices")]
        return step

    def form(self, item: Item[DhcpSnippet], values: Obj) -> Obj:
        form = {key: value for key, value in values.items() if value is not None}
        if "subnet" in form:
            form["subnet"] = self.service.subnets.find(form["subnet"]).obj["id"]
        elif "node" not in form and values.keys() & {"subnet", "node"}:
            form["global_snippet"] = True
        # An update without the value replaces the text with a revision number.
        return {"value": item.live["value"]} | form if item.live else form
