"""Imports point one way, and optional packages are loaded only when used."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "discrim"
# A layer may import from itself and from those before it.
LAYERS = [
    "core",
    "data",
    "formula",
    "samples",
    "analysis",
    "saving",
    "summary",
    "results",
    "models",
]
BASE = {"errors", "files", "limits", "progress"}
MAY_IMPORT = {layer: {*LAYERS[: at + 1], *BASE} for at, layer in enumerate(LAYERS)}
MAY_IMPORT |= {"render": {"render", *BASE}, "plots": {"plots", "render", *BASE}}
for layer in ("summary", "results"):
    MAY_IMPORT[layer] |= {"render", "plots"}


def imports(path):
    """List what a module imports when it runs, which leaves out names for annotations."""
    tree = ast.parse(path.read_text(encoding="utf-8"))
    tree.body = [node for node in tree.body if not ast.unparse(node).startswith("if TYPE_CHECKING")]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_a_layer_imports_only_from_below(layer):
    names = {name for path in (PACKAGE / layer).rglob("*.py") for name in imports(path)}
    own = {name.split(".")[1] for name in names if name.startswith("discrim.")}
    assert own <= MAY_IMPORT[layer]
    if layer == "core":
        outside = {name.split(".")[0] for name in names} - sys.stdlib_module_names
        # The robust fit imports scikit-learn's estimate, and only when it is asked for.
        assert outside == {"discrim", "numpy", "scipy", "sklearn"}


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
