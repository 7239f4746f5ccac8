"""One service's page: a table of keys for each block of the pillar, then its states and functions."""

import json
from collections.abc import Iterable, Iterator

from docs.generate import docstrings
from saltinfra.core.spec import FIXED, SECRET, WRITE_ONLY, Entry, Shape, Spec, shapes

TYPES = {str: "text", int: "integer", float: "number", bool: "true or false"}
READERS = {"as in aws": "as in AWS's API", "mac": "MAC", "verify": "true, false or a path"}
MARKS = {FIXED: "**Fixed.**", WRITE_ONLY: "**Write-only.**", SECRET: "**Secret.**"}
PREFACE = """\
# Reference: `{key}`

Written by `make reference` from the source; do not edit.

A key that is left out is unmanaged. The default is what `null` resets a key to, and what `export` leaves out.
**Fixed** keys cannot change without `replace: true`. **Write-only** keys are never returned by the server, so
they are sent at creation and never compared. **Secret** keys show in no result or log.
"""


def reference(key: str, tree: type[Spec]) -> str:
    parts = [PREFACE.format(key=key), "## Keys of every resource\n", _keys(Entry, Entry.model_fields, {})]
    places = {tree: key}
    queue = [tree]
    for model in queue:
        for name, shape in shapes(model).items():
            inner, suffix = _innermost(shape)
            if inner.form == "spec" and inner.type not in places:
                places[inner.type] = f"{places[model]}:{name}{suffix}"
                queue.append(inner.type)
    for model, place in sorted(places.items(), key=lambda pair: pair[1].split(":")):
        own = [
            name for name in model.model_fields if not (issubclass(model, Entry) and name in shapes(Entry))
        ]
        about = [f"{' '.join(model.__doc__.split())}\n"] if model.__doc__ else []
        parts += [f"## `{place}`\n", *about, _keys(model, own, places) if own else "No keys of its own.\n"]
    for title, folder in (("States", "_states"), ("Execution functions", "_modules")):
        found = docstrings.of_loader_files(folder, f"{key}*.py")
        rows = ([f"`{name}({args})`", " ".join(text.split("\n\n")[0].split())] for name, args, text in found)
        parts += [f"## {title}\n", _table(["Name", "What it does"], rows)]
    return "\n".join(parts)


def _innermost(shape: Shape) -> tuple[Shape, str]:
    if shape.item is None:
        return shape, ""
    inner, suffix = _innermost(shape.item)
    return inner, (":NAME" if shape.form == "mapping" else "[]") + suffix


def _keys(model: type[Spec], names: Iterable[str], places: dict[type[Spec], str]) -> str:
    def rows() -> Iterator[list[str]]:
        for name in names:
            shape = shapes(model)[name]
            notes = [mark for trait, mark in MARKS.items() if trait in shape.traits]
            notes += ["**Required.**"] if model.model_fields[name].is_required() else []
            notes += filter(None, [docstrings.of_fields(model).get(name)])
            notes += [
                f"Also `{alias}`."
                for alias, key in model.aliases.items()
                if key == name and alias != name.replace("_", "")  # that is AWS's spelling
            ]
            has_default = shape.form != "spec" and shape.default not in (None, "", [], {})
            default = f"`{json.dumps(shape.default)}`" if has_default else ""
            yield [f"`{name}`", _type(shape, places), default, " ".join(notes)]

    return _table(["Key", "Value", "Default", "Notes"], rows())


def _type(shape: Shape, places: dict[type[Spec], str]) -> str:
    if shape.item:
        return f"{'list of' if shape.form == 'list' else 'names, each with'} {_type(shape.item, places)}"
    if shape.form == "spec":
        return f"[keys](#{''.join(c for c in places[shape.type].lower() if c.isalnum() or c == '_')})"
    if shape.form == "choice":
        return ", ".join(f"`{choice}`" for choice in shape.choices)
    return TYPES.get(shape.type) or READERS.get(shape.called, shape.called or "any")


def _table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)
