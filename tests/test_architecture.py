import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "fairbench"
LAYERS = [
    "__main__",
    "cli",
    "estimator",
    "experiments",
    "report",
    "evaluation",
    "methods",
    "nn",
    "losses",
    "data",
]
LAYERS += ["records", "machine", "files", "errors", "__init__", "__version__"]


def test_imports_point_down():
    for path in PACKAGE.rglob("*.py"):
        layer = LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for parts in ((prefix + alias.name).split(".") for alias in node.names):
                    assert parts[0] != "fairbench" or LAYERS.index(parts[1]) >= layer, (
                        f"{path} imports {parts}"
                    )


@pytest.mark.parametrize(
    "module", ["cli.main", "cli.datasets", "cli.batches", "cli.own_data", "report.build"]
)
def test_commands_that_train_nothing_import_no_torch(module):
    script = f"import sys, fairbench.{module}; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
