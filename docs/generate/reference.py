"""One service's page: a table of keys for each block of the pillar, then its states and functions."""

from collections.abc import Iterable, Iterator
from typing import Any

from docs.generate import docstrings, keys
from saltinfra.boundary.regular import KindHelp
from saltinfra.boundary.services import MODULES
from saltinfra.core.service import Service
from saltinfra.core.spec import Entry, Shape, Spec, shapes

PREFACE = """\
# Reference: `{key}`

Written by `make reference` from the source; do not edit.

A key that is left out is unmanaged. The default is what `null` resets a key to, and what `export` leaves out.
**Fixed** keys cannot change without `replace: true`. **Write-only** keys are never returned by the server, so
they are sent at creation and never compared. **Secret** keys show in no result or log.
"""


def reference(key: str, service: type[Service[Any]], kinds: dict[str, KindHelp]) -> str:
    tree: type[Spec] = service.tree_spec
    meanings = docstrings.Meanings(service)
    parts = [
        PREFACE.format(key=key),
        "## Keys of every resource\n",
        _keys(Entry, Entry.model_fields, {}, meanings),
    ]
    places = {tree: key}
    queue = [tree]
    for model in queue:
        for name, shape in shapes(model).items():
            block = docstrings.block_in(shape)
            if block and block not in places:
                places[block] = f"{places[model]}:{name}{_suffix(shape)}"
                queue.append(block)
    for model, place in sorted(places.items(), key=lambda pair: pair[1].split(":")):
        own = [
            name for name in model.model_fields if not (issubclass(model, Entry) and name in shapes(Entry))
        ]
        about = [f"{' '.join(model.__doc__.split())}\n"] if model.__doc__ else []
        parts += [
            f"## `{place}`\n",
            *about,
            _keys(model, own, places, meanings) if own else "No keys of its own.\n",
        ]
    for title, folder in (("States", "_states"), ("Execution functions", "_modules")):
        by_hand = docstrings.of_loader_files(folder, f"{key}*.py")
        found = [*by_hand, *_regular(MODULES[key], kinds, folder == "_states")]
        rows = ([f"`{name}({args})`", docstrings.first_paragraph(text)] for name, args, text in found)
        parts += [f"## {title}\n", _table(["Name", "What it does"], rows)]
    return "\n".join(parts)


def _regular(module: str, kinds: dict[str, KindHelp], are_states: bool) -> Iterator[tuple[str, str, str]]:
    """The name, the arguments and the summary of each generated function or state."""
    for kind in kinds.values():
        for name, regular in (kind.states if are_states else kind.functions).items():
            argument = "name" if are_states else "" if regular.verb == "list" else kind.argument
            yield f"{module}.{name}", argument, regular.summary


def _suffix(shape: Shape) -> str:
    """What a path gains on the way from a key to the block inside its lists and mappings."""
    return (":NAME" if shape.form == "mapping" else "[]") + _suffix(shape.item) if shape.item else ""


def _keys(
    model: type[Spec], names: Iterable[str], places: dict[type[Spec], str], meanings: docstrings.Meanings
) -> str:
    def link(block: type[Spec]) -> str:
        return f"[keys](#{''.join(c for c in places[block].lower() if c.isalnum() or c == '_')})"

    def rows() -> Iterator[list[str]]:
        for name in names:
            shape = shapes(model)[name]
            marks = keys.marks(shape) + (["required"] if model.model_fields[name].is_required() else [])
            notes = [f"**{mark.capitalize()}.**" for mark in marks]
            notes += filter(None, [meanings.of(model, name), *keys.other_names(model, name)])
            default = keys.default(shape)
            yield [f"`{name}`", keys.value_type(shape, link), default and f"`{default}`", " ".join(notes)]

    return _table(["Key", "Value", "Default", "Notes"], rows())


def _table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)
