"""Imports point one way, and optional packages are loaded only when used."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "discrim"
BASE = {"errors", "files", "limits", "progress"}
MAY_IMPORT = {
    "core": {"core", *BASE},
    "design": {"design", "core", *BASE},
    "report": {"report", "errors"},
    "results": {"results", "report", "design", "core", *BASE},
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_from_below(layer):
    names = {name for path in (PACKAGE / layer).rglob("*.py") for name in imports(path)}
    own = {name.split(".")[1] for name in names if name.startswith("discrim.")}
    assert own <= MAY_IMPORT[layer]
    assert "discrim" not in names
    if layer == "core":
        outside = {name.split(".")[0] for name in names} - sys.stdlib_module_names
        assert outside == {"discrim", "numpy", "scipy"}


def test_modules_form_no_cycle():
    paths = (path for path in PACKAGE.rglob("*.py") if path.name != "__init__.py")
    graph = {
        ".".join(p.relative_to(PACKAGE.parent).with_suffix("").parts): set(imports(p))
        for p in paths
    }
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()


def test_a_plain_fit_loads_no_optional_or_slow_package():
    code = (
        "import sys; from discrim import *\n"
        "StepwiseDA.from_formula('species ~ .', "
        "datasets.load_penguins()).fit().summary().as_text()\n"
        "print({'dask', 'matplotlib', 'patsy', 'scipy.stats', 'sklearn'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
