"""Imports point only down the layers."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "tsdensity"
LAYERS = {"_util": 0, "distributions": 1, "series": 2, "kde": 3, "models": 4, "evaluation": 5, "theory": 5}
EDGE = 6
CALLED_FROM_METHODS = {"plots", "io"}


def imports(node, deferred=False):
    """The parts of the package that are imported at run time, and whether inside a function."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        paths = (f"{prefix}{alias.name}.".split(".") for alias in node.names)
        yield from ((path[1], deferred) for path in paths if path[0] == "tsdensity")
    for child in ast.iter_child_nodes(node):
        yield from imports(child, deferred or isinstance(node, ast.FunctionDef))


def test_no_import_points_up():
    upward = [
        f"{file.relative_to(PACKAGE)} imports {part}"
        for folder, layer in LAYERS.items()
        for file in (PACKAGE / folder).rglob("*.py")
        for part, deferred in imports(ast.parse(file.read_text("utf-8")))
        if LAYERS.get(part, EDGE) > layer and not (deferred and part in CALLED_FROM_METHODS)
    ]
    assert upward == []


def test_no_imports_form_a_cycle():
    modules = {
        ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
        for file in PACKAGE.rglob("*.py")
    }
    graph = {
        name: set(imported_modules(ast.parse(file.read_text("utf-8")), modules)) - {name}
        for name, file in modules.items()
    }
    assert len(list(TopologicalSorter(graph).static_order())) == len(modules)


def imported_modules(node, modules, deferred=False):
    """Those for type checkers too, but not the edges that a method calls."""
    if isinstance(node, ast.ImportFrom) and node.module in modules:
        for alias in node.names:
            name = f"{node.module}.{alias.name}" if f"{node.module}.{alias.name}" in modules else node.module
            if not (deferred and f"{name}.".split(".")[1] in CALLED_FROM_METHODS):
                yield name
    for child in ast.iter_child_nodes(node):
        yield from imported_modules(child, modules, deferred or isinstance(node, ast.FunctionDef))
