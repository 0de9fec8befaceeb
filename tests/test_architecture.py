import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

from fairbench.catalog import entries

PACKAGE = Path(__file__).parents[1] / "fairbench"
LAYERS = ["__main__", "cli", "estimator", "experiments", "report", "deployment", "execution", "results"]
LAYERS += [
    "erasure",
    "evaluation",
    "methods",
    "training",
    "nn",
    "losses",
    "data",
    "catalog",
    "framework",
    "machine",
    "files",
    "errors",
    "",
]

FILES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imports(path):
    """Our modules that it imports, inside functions too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in FILES)
        elif isinstance(node, ast.ImportFrom) and node.module in FILES:
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in names)


IMPORTS = {module: set(imports(path)) for module, path in FILES.items()}


def layer(module):
    return f"{module}.".split(".")[1]


def test_imports_point_down():
    for module, imported in IMPORTS.items():
        assert [other for other in imported if LAYERS.index(layer(other)) < LAYERS.index(layer(module))] == []


def test_imports_make_no_circle():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(FILES)


def test_only_commands_import_the_report():
    users = {layer(module) for module, imported in IMPORTS.items() if "report" in map(layer, imported)}
    assert users == {"cli", "experiments", "report"}


def test_only_its_own_file_and_the_papers_tables_name_a_dataset_or_a_method():
    names = {*entries.methods(), *entries.datasets()}
    naming = {
        module
        for module, path in FILES.items()
        if any(
            isinstance(node, ast.Constant) and node.value in names
            for node in ast.walk(ast.parse(path.read_bytes()))
        )
    }
    own = {one.module for one in (*entries.method_classes().values(), *entries.dataset_classes().values())}
    # The estimator has a default method, transfer accuracy a majority class, and format 1 its source files.
    assert naming - own == {
        f"fairbench.{name}"
        for name in (
            "catalog.papers",
            "estimator.classifier",
            "estimator.encoder",
            "report.tables",
            "execution.format1",
        )
    }


@pytest.mark.parametrize(
    "work",
    [
        *(
            f"import fairbench.cli.{name}"
            for name in ("main", "datasets", "batches", "own_data", "deployment")
        ),
        "import fairbench.report.build",
        "from fairbench.experiments.tables import plan; plan('table1', 'paper')",
    ],
)
def test_commands_that_train_nothing_import_no_torch(work):
    script = f"import sys; {work}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
