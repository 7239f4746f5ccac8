"""The limits that docs/architecture.md states, beyond the layers that import-linter checks."""

import inspect
import sys
from graphlib import TopologicalSorter

import pytest

from saltinfra.boundary.services import MODULES, service_class
from saltinfra.core.plan import Bundle, Step
from saltinfra.core.planning.kind import Kind
from saltinfra.core.planning.writer import Writer


def descendants(cls):
    for key in MODULES:
        service_class(key)
    own = [child for child in cls.__subclasses__() if child.__module__.startswith("saltinfra")]
    return {each for child in own for each in (child, *descendants(child))}


def test_no_file_of_a_service_is_in_an_import_cycle():
    graph = pytest.importorskip("grimp", reason="it comes with the linters").build_graph(
        "saltinfra", cache_dir=None
    )
    files = {
        name
        for name in graph.modules
        if name.startswith(("saltinfra.maas", "saltinfra.octavia", "saltinfra.waf"))
    }
    imports = {name: graph.find_modules_directly_imported_by(name) & files for name in files}
    assert len(list(TopologicalSorter(imports).static_order())) > 100  # a cycle raises, and names its files


def test_a_kind_is_at_most_three_classes_deep():
    assert [
        kind for kind in descendants(Kind) if sum(issubclass(cls, Kind) for cls in kind.__mro__) > 3
    ] == []


def test_a_kinds_file_imports_no_step_and_no_writer():
    files = {sys.modules[kind.__module__] for kind in descendants(Kind)}
    classes = {(file, cls) for file in files for cls in vars(file).values() if inspect.isclass(cls)}
    assert [(file, cls) for file, cls in classes if {Step, Bundle, Writer} & set(inspect.getmro(cls))] == []
