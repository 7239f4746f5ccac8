"""A machine's tags. MAAS writes them from the tag's side, so each takes a request and is a change."""

from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.plan import Bundle, Change, Events, Order, Step
from saltinfra.core.planning.item import Item, released
from saltinfra.maas.machines.reader import MachineReader
from saltinfra.maas.machines.spec import Machine
from saltinfra.maas.machines.steps import Guard, until_done
from saltinfra.maas.region.tags import Tag, Tags, is_never_pruned
from saltinfra.maas.session import MaasSession


def is_automatic(maas: MaasSession, name: str) -> bool:
    """Whether MAAS, a hold, a group or an unfinished rebuild put it on, so the pillar need not list it."""
    if is_never_pruned(name):
        return True
    tags = maas.kind(Tags).collection
    return name in maas.cached(
        "defined tags", lambda: {tag["name"] for tag in tags.live if tag["definition"]}
    )


def plan_tags(maas: MaasSession, reader: MachineReader, item: Item[Machine], guard: Guard) -> Events:
    if not item.spec.has("tags"):
        return
    wanted = item.spec.tags

    def step(name: str, change: Change) -> Bundle:
        def send() -> None:
            form = {"add" if name in wanted else "remove": item.obj["system_id"]}
            counts = maas.client.post(f"tags/{segment(name)}/", form, op="update_nodes")
            if name in wanted and not counts["added"]:  # MAAS skips an unknown machine without a word
                raise InfraError(f"not tagged `{name}`, because it was deleted during the run")

        def is_done() -> bool:
            reader.reread(item)
            return (name in item.obj["tag_names"]) == (name in wanted)

        return until_done(Step(item.path, [change], guard(send)), is_done)

    held = sorted(item.live["tag_names"]) if item.live else []
    going = [name for name in held if name not in wanted and not is_automatic(maas, name)]
    for name in [*(name for name in wanted if name not in held), *going]:
        before, held = held, sorted({*held} ^ {name})
        if name in wanted:
            action, order = "tag", Order(needs=[_manual_tag(maas, name).path])
        else:
            action, order = "untag", Order(gives=[released("tag", name)])
        change = Change(item.path, "machine", action, {"tags": before}, {"tags": held})
        yield order.around([step(name, change)])


def _manual_tag(maas: MaasSession, name: str) -> Item[Tag]:
    tag = maas.kind(Tags).collection.find(name)
    is_declared = tag.selected and tag.spec.has("definition")
    if tag.spec.definition if is_declared else (tag.live or {}).get("definition"):
        raise InfraError(f"the tag `{name}` has a definition, so only MAAS puts it on machines")
    return tag
