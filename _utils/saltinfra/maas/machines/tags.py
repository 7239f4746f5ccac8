"""A machine's tags. MAAS writes them from the tag's side, so each is a step."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from saltinfra.core.errors import InfraError
from saltinfra.core.http import segment
from saltinfra.core.kind import Item, released
from saltinfra.core.plan import Change, Step
from saltinfra.maas.machines.roster import Roster
from saltinfra.maas.machines.spec import Machine
from saltinfra.maas.region.tags import is_never_pruned

if TYPE_CHECKING:
    from saltinfra.maas.service import Maas


def is_automatic(maas: "Maas", name: str) -> bool:
    """Whether MAAS, a hold or an unfinished rebuild put the tag on."""
    if is_never_pruned(name):
        return True
    defined = maas.cached(
        "defined tags", lambda: {tag["name"] for tag in maas.tags.live if tag["definition"]}
    )
    return name in defined


def plan_tags(machines: Roster, item: Item[Machine]) -> Iterator[Step]:
    if not item.spec.has("tags"):
        return
    maas, wanted = machines.service, item.spec.tags
    held = sorted(item.live["tag_names"]) if item.live else []
    going = [name for name in held if name not in wanted and not is_automatic(maas, name)]
    for name in [*(name for name in wanted if name not in held), *going]:
        before, held = held, sorted({*held} ^ {name})
        action = "tag" if name in wanted else "untag"
        step = _step(
            machines, item, name, Change(item.path, "machine", action, {"tags": before}, {"tags": held})
        )
        if name in wanted:
            tag = maas.tags.find(name)
            is_declared = tag.selected and tag.spec.has("definition")
            if tag.spec.definition if is_declared else (tag.live or {}).get("definition"):
                raise InfraError(f"the tag `{name}` has a definition, so only MAAS puts it on machines")
            step.needs.append(tag.path)
        else:
            step.gives.append(released("tag", name))
        yield step


def _step(machines: Roster, item: Item[Machine], name: str, change: Change) -> Step:
    is_wanted = change.action == "tag"

    def write() -> None:
        form = {"add" if is_wanted else "remove": item.obj["system_id"]}
        counts = machines.client.post(f"tags/{segment(name)}/", form, op="update_nodes")
        if is_wanted and not counts["added"]:  # MAAS skips an unknown machine without a word
            raise InfraError(f"not tagged `{name}`, because it was deleted during the run")

    def again() -> Iterator[Step]:
        machines.reread(item)
        if (name in item.obj["tag_names"]) != is_wanted:
            yield _step(machines, item, name, change)

    return Step(item.path, [change], write, again=again)
