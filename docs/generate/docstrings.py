"""Reads docstrings from the source, which a run of the suite cannot afford to do."""

import ast
import inspect
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

from saltinfra.core.spec import Spec

ROOT = Path(__file__).resolve().parents[2]


@cache
def of_fields(model: type[Spec]) -> dict[str, str]:
    """The text under each field, inherited ones included."""
    found = {}
    for owner in (base for base in reversed(model.__mro__) if issubclass(base, Spec)):
        (definition,) = ast.parse(inspect.getsource(owner)).body
        assert isinstance(definition, ast.ClassDef)
        for field, following in pairwise(definition.body):
            match field, following:
                case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    found[key] = " ".join(text.split())
    return found


def of_loader_files(folder: str, pattern: str) -> Iterator[tuple[str, str, str]]:
    """Each public function in `_modules` or `_states`: its Salt name, its signature and its docstring."""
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
