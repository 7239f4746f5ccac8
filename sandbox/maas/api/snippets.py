"""DHCP snippets."""

from sandbox.maas.errors import Refusal
from sandbox.maas.forms import Errors
from sandbox.maas.model import Node
from sandbox.maas.nodes.machine import Machine
from sandbox.maas.revisions import Snippet
from sandbox.maas.routing import Call, route
from sandbox.maas.store import Json


def _check_showable(node: Node | None) -> None:
    """MAAS fails to render a snippet's machine once that has results of commissioning."""
    if isinstance(node, Machine) and node.commissioning.id:
        raise Refusal(500, "'ScriptSet' object has no attribute 'filters'")


def _shown(snippet: Snippet) -> Json:
    _check_showable(snippet.node)
    return snippet.json()


@route("GET", "dhcp-snippets/")
def list_snippets(call: Call) -> list[Json]:
    return [_shown(snippet) for snippet in call.region.snippets]


@route("GET", "dhcp-snippets/{key}/")
def read_snippet(call: Call, key: str) -> Json:
    return _shown(call.region.snippets.lookup(key))


@route("POST", "dhcp-snippets/", admin=True)
@route("PUT", "dhcp-snippets/{key}/", admin=True)
def save_snippet(call: Call, key: str | None = None) -> Json:
    region, form, errors = call.region, call.form, Errors(call.form)
    snippet = region.snippets.lookup(key) if key else Snippet()

    def find_node(key: str) -> Node | None:
        return region.nodes.get(key) or next((n for n in region.nodes.values() if n.hostname == key), None)

    # MAAS's own mistake: an update without a value stores the id of the last revision as the text.
    value = form.get("value", str(snippet.history[0].id) if snippet.history else "")
    if not value:
        errors.add("value", "Must be given a value")
    history = region.revised(snippet.history, value)
    name = errors.required("name", snippet.name)
    node = errors.choice("node", find_node, None if form.get("subnet") else snippet.node)
    subnet = errors.choice("subnet", region.find_subnet, None if form.get("node") else snippet.subnet)
    if form.flag("global_snippet"):
        node = subnet = None
    if node and subnet:
        errors.add("__all__", "A DHCP snippet cannot be enabled on a node and subnet at the same time.")
    errors.check()
    _check_showable(node)
    return region.snippets.save(
        snippet,
        name=name,
        description=form.get("description", snippet.description).strip(),
        enabled=form.flag("enabled", snippet.enabled),
        node=node,
        subnet=subnet,
        history=history,
    ).json()


@route("DELETE", "dhcp-snippets/{key}/", admin=True)
def delete_snippet(call: Call, key: str) -> None:
    call.region.snippets.remove(call.region.snippets.lookup(key))
