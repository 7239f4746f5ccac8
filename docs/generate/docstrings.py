"""Reads the docstrings of kinds, keys and loader files. Parsing source is too slow for a Salt run."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from saltinfra.core.planning.kind import Kind
from saltinfra.core.service import Service
from saltinfra.core.spec import Shape, Spec, shapes

ROOT = Path(__file__).resolve().parents[2]

KindType = type[Kind[Any, Any]]


class Meanings:
    """What each key of a service's tree means."""

    def __init__(self, service: type[Service[Any]]) -> None:
        self._collections: dict[tuple[type[Spec], str], str] = {}
        for *ancestors, kind in lineages(service):
            model: type[Spec] = ancestors[-1].spec if ancestors else service.tree_spec
            for key in kind.place[:-1]:
                model = shapes(model)[key].type
            self._collections[model, kind.place[-1]] = of_kind(kind)

    def of(self, model: type[Spec], key: str) -> str:
        """The text under the field; or, for a collection that has none, its kind's docstring."""
        written = _of_fields(model).get(key) or model.model_fields[key].description
        return written or self._collections.get((model, key), "")


def lineages(service: type[Service[Any]]) -> Iterator[list[KindType]]:
    """Each of the service's kinds, after its ancestors."""

    def below(line: list[KindType]) -> Iterator[list[KindType]]:
        yield line
        for child in line[-1].children:
            yield from below([*line, child])

    for kind in service.kinds:
        yield from below([kind])


def block_in(shape: Shape) -> type[Spec] | None:
    """The model of a key's value, or of the items in its lists and mappings."""
    if shape.item:
        return block_in(shape.item)
    return shape.type if shape.form == "spec" else None


def of_kind(kind: KindType) -> str:
    """The first paragraph, which is the one for users."""
    return first_paragraph(kind.__doc__ or "")


def first_paragraph(text: str) -> str:
    return " ".join(text.split("\n\n")[0].split())


@cache
def _of_fields(model: type[Spec]) -> dict[str, str]:
    """The text under each field, inherited ones included."""
    found = {}
    for owner in (base for base in reversed(model.__mro__) if issubclass(base, Spec)):
        try:
            (definition,) = ast.parse(textwrap.dedent(inspect.getsource(owner))).body
        except OSError:  # it was made by pydantic's `create_model`
            continue
        assert isinstance(definition, ast.ClassDef)
        for field, following in pairwise(definition.body):
            match field, following:
                case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    found[key] = " ".join(text.split())
    return found


def of_loader_files(folder: str, pattern: str = "*.py") -> Iterator[tuple[str, str, str]]:
    """Each function written in `_modules` or `_states`: its Salt name, its arguments and its docstring."""
    for file in sorted((ROOT / folder).glob(pattern)):
        body = ast.parse(file.read_text(encoding="utf-8")).body
        module = file.stem
        for node in body:
            match node:
                case ast.Assign([ast.Name("__virtualname__")], ast.Constant(str(name))):
                    module = name
                case ast.FunctionDef(name) if not name.startswith("_"):
                    arguments = ", ".join(argument.arg for argument in node.args.args)
                    yield f"{module}.{name.rstrip('_')}", arguments, ast.get_docstring(node) or ""
