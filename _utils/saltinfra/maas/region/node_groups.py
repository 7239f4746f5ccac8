"""The nodes in a zone, resource pool, tag or domain, which decide whether it can be deleted."""

from typing import Any

from saltinfra.core.errors import InfraError
from saltinfra.core.messages import some
from saltinfra.core.planning.item import Item
from saltinfra.maas.maas_kind import MaasKind
from saltinfra.maas.machines.status import hold_on, why_in_use


def check_not_assigned(group: MaasKind[Any], item: Item[Any], key: str) -> None:
    """Deleting a zone or tag takes it off its nodes, so one that the pillar gives a node is not pruned."""
    collections = map(group.service.collection_of, ("machine", "device"))
    entries = [entry for nodes in collections for entry in nodes.declared.items()]
    given = ((name, getattr(entry, key)) for name, entry in entries if entry.has(key) and not entry.absent)
    users = [name for name, value in given if item.name in (value if isinstance(value, list) else [value])]
    machine_groups = group.service.collection_of("machine_group").declared.items()
    users += [f"the group `{name}`" for name, entry in machine_groups if entry.mentions(key, item.name)]
    if users and not item.selected:
        raise InfraError(f"not pruned, because the pillar gives it to {some(users)}; declare it")


def check_emptied(group: MaasKind[Any], item: Item[Any], nouns: tuple[str, ...]) -> None:
    """MAAS refuses to delete a pool or domain that has members."""
    for noun in nouns:
        if names := staying(group, item, noun):
            raise InfraError(f"still holds the {noun}s {some(names)}; move or delete them first")


def staying(group: MaasKind[Any], item: Item[Any], noun: str) -> list[str]:
    """The machines or devices in the group, other than those that this run moves or deletes."""
    maas, key, name = group.service, group.noun, item.obj["name"]
    nodes = maas.collection_of(noun)
    members = {node["system_id"]: node["hostname"] for node in maas.read(f"{noun}s/", **{key: name})}
    if members and nodes.entries is not None:
        for node in (nodes.with_id(obj["system_id"]) for obj in nodes.live if obj["system_id"] in members):
            # A machine on hold gets no write, and `prune` also spares one that is in use.
            is_left_alone = noun == "machine" and (hold_on if node.selected else why_in_use)(node.obj)
            if not is_left_alone and (nodes.goes(node) or _moves(node, key, name)):
                del members[node.obj["system_id"]]
    return sorted(members.values())


def _moves(node: Item[Any], key: str, name: str) -> bool:
    if node.selected and node.spec.has(key):
        return bool(getattr(node.spec, key) != name)
    return node.selected and key == "domain" and node.name.partition(".")[2] not in ("", name)
