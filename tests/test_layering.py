"""The import graph: each package imports only earlier packages, and no module is part of a cycle."""

import ast
import graphlib

import pytest

from tests.support import ROOT

PACKAGE_ORDER = [
    "utils",
    "skeletons",
    "transforms",
    "presets",
    "video",
    "readers",
    "datasets",
    "execution",
    "layers",
    "architectures",
    "inference",
    "tasks",
    "models",
    "export",
    "plots",
    "training",
    "diagnostics",
    "cli",
]


def get_module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def get_package_name(module):
    return module.split(".")[1]


def find_imported_names(path):
    """Yield the absolute name of everything that a file imports, in functions and under `TYPE_CHECKING` too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = list(path.relative_to(ROOT).parts[: -node.level]) if node.level else []
            if node.module:
                parts.append(node.module)
            yield from (".".join([*parts, alias.name]) for alias in node.names)


@pytest.fixture(scope="module")
def import_graph():
    """Map each module of a subpackage to those that it imports. A stub holds a package's lazy imports."""
    paths = [path for path in (ROOT / "handgcn_zoo").glob("*/**/*") if path.suffix in (".py", ".pyi")]
    graph = {get_module_name(path): set() for path in paths}
    for path in paths:
        for name in find_imported_names(path):
            module = name if name in graph else name.rpartition(".")[0]
            if module in graph:
                graph[get_module_name(path)].add(module)
            elif module == "handgcn_zoo":
                assert name.endswith(".__version__"), f"{path} must import {name} from the module that defines it"
    return graph


def test_every_package_has_a_position(import_graph):
    assert set(map(get_package_name, import_graph)) == set(PACKAGE_ORDER)


@pytest.mark.parametrize("package", PACKAGE_ORDER)
def test_package_imports_only_earlier_packages(import_graph, package):
    later_packages = PACKAGE_ORDER[PACKAGE_ORDER.index(package) + 1 :]
    violations = []
    for module, imports in import_graph.items():
        if get_package_name(module) == package:
            violations += [f"{module} -> {name}" for name in imports if get_package_name(name) in later_packages]
    assert not violations


def test_modules_have_no_import_cycle(import_graph):
    sorted_modules = graphlib.TopologicalSorter(import_graph).static_order()  # Raises `CycleError`, with the cycle.
    assert set(sorted_modules) == set(import_graph)
