from collections.abc import Iterator
from contextlib import contextmanager

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import segment
from saltinfra.core.plan import Note, Obj, Order, Path
from saltinfra.core.planning.item import Difference, Item, released
from saltinfra.core.spec import Entry
from saltinfra.maas.maas_kind import MaasKind, trimmed
from saltinfra.maas.network.subnets import Subnets
from saltinfra.maas.region.subnet_references import cidr_of

UNSHOWABLE = (
    "MAAS answers 500 wherever it should show a DHCP snippet for a machine that has been commissioned"
)
INSTEAD = "`reserved_ips` gives a machine a fixed address without a snippet"
CURE = f"`maasng.delete_dhcp_snippet NAME` still deletes that snippet, and {INSTEAD}"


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


class DhcpSnippets(MaasKind[DhcpSnippet]):
    """Lines that MAAS adds to its DHCP server's configuration."""

    noun = "dhcp_snippet"
    title = "DHCP snippet"
    example = "lease-time: {value: default-lease-time 600;}"
    spec = DhcpSnippet
    place = ("region", "dhcp_snippets")
    endpoint = "dhcp-snippets/"
    required = ("value",)
    allows_duplicates = True

    def listing(self) -> list[Obj]:
        """One snippet that MAAS cannot show spoils the list, but the others can still be read by name."""
        try:
            return super().listing()
        except InfraError as error:
            if not _is_unshowable(error):
                raise
            if self.collection.entries is None or self.collection.prunes:
                raise InfraError(
                    f"the snippets cannot be listed: {UNSHOWABLE}. {CURE}", code="unshowable"
                ) from None
        return [obj for name, entry in self.collection.entries.items() for obj in self._by_name(name, entry)]

    def of_node(self, hostname: str) -> list[str]:
        """The names of a node's snippets, as far as MAAS can list them."""
        try:
            objects = super().listing()
        except InfraError as error:
            if not _is_unshowable(error):
                raise
            return []
        return [obj["name"] for obj in objects if obj["node"] and obj["node"]["hostname"] == hostname]

    def export(self, globs: list[str] | None = None) -> Obj:
        try:
            return super().export(globs)
        except InfraError as error:
            if error.code != "unshowable":
                raise
            self.service.warn(f"`dhcp_snippets` is left out, because {error}")
            return {}

    def observe(self, obj: Obj) -> Obj:
        subnet, node = obj["subnet"], obj["node"]
        return super().observe(obj) | {"subnet": subnet and subnet["cidr"], "node": node and node["hostname"]}

    def desired(self, item: Item[DhcpSnippet]) -> Obj:
        if item.live and item.live.get("is_unshowable"):
            raise InfraError(
                f"this snippet cannot be read: {UNSHOWABLE}. `absent: true` deletes it, and {INSTEAD}"
            )
        spec, values = item.spec, super().desired(item)
        values |= {scope: None for scope in ("subnet", "node") if scope in values}
        if spec.value:
            values["value"] = trimmed(spec.value)
        if spec.subnet:
            return values | {"subnet": cidr_of(self.service, spec.subnet), "node": None}
        return values | {"subnet": None, "node": spec.node.partition(".")[0]} if spec.node else values

    def check(self, item: Item[DhcpSnippet], change: Difference) -> None:
        for scope in () if item.spec.subnet or item.spec.node else ("subnet", "node"):
            if getattr(item.spec, scope) == "" and (change.action == "create" or scope in change.values):
                raise InfraError(f"`{scope}` is empty; for a snippet that applies everywhere, write `null`")
        node = change.values.get("node")
        if node is None or any(node in self.service.entries_of(noun) for noun in ("machine", "device")):
            return
        for nodes in ("machines/", "devices/", "rackcontrollers/"):
            if any(obj["hostname"] == node for obj in self.service.read(nodes, hostname=node)):
                return
        raise InfraError(f"there is no machine, device or rack controller `{node}`", Failure.MISSING)

    def notes(self, item: Item[DhcpSnippet], change: Difference) -> Iterator[Note]:
        node = change.values.get("node")
        if node is None or node in self.service.entries_of("device"):
            return
        if node in self.service.entries_of("machine") or self.service.read("machines/", hostname=node):
            yield item.warning(
                f"this may fail, or spoil the list of snippets: in version 3.7, {UNSHOWABLE}; {INSTEAD}"
            )

    def order(self, item: Item[DhcpSnippet], change: Difference) -> Iterator[Order]:
        if cidr := change.values.get("subnet"):
            yield Order(needs=[self.service.kind(Subnets).find(cidr).path])
        if node := change.values.get("node"):
            collections = map(self.service.collection_of, ("machine", "device"))
            yield Order(after=[nodes.path_of(node) for nodes in collections])
        if item.live and item.live["subnet"]:
            yield Order(gives=[released("subnet", item.live["subnet"]["id"])])

    def form(self, item: Item[DhcpSnippet], values: Obj) -> Obj:
        form = {key: value for key, value in values.items() if value is not None}
        if "subnet" in form:
            form["subnet"] = self.service.kind(Subnets).find(form["subnet"]).obj["id"]
        elif "node" not in form and values.keys() & {"subnet", "node"}:
            form["global_snippet"] = True
        # An update without the value replaces the text with a revision number.
        return {"value": item.live["value"]} | form if item.live else form

    def create(self, item: Item[DhcpSnippet], values: Obj) -> Obj:
        with _explained():
            return super().create(item, values)

    def update(self, item: Item[DhcpSnippet], values: Obj) -> Obj | None:
        with _explained():
            return super().update(item, values)

    def _by_name(self, name: str, entry: DhcpSnippet) -> list[Obj]:
        key = entry.id or name
        try:
            return [self.client.get(f"{self.endpoint}{segment(key)}/")]
        except InfraError as error:
            if _is_unshowable(error):
                return [{"id": key, "name": name, "subnet": None, "node": None, "is_unshowable": True}]
            if error.status != 404:
                raise
            return []


def _is_unshowable(error: InfraError) -> bool:
    return error.status == 500 and "'ScriptSet' object" in str(error)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except InfraError as error:
        if _is_unshowable(error):
            raise InfraError(f"nothing was stored: {UNSHOWABLE}; {INSTEAD}") from None
        raise
