"""Reads the cards in a package's source files. Importing those files would take seconds, for torch."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from fairbench.catalog import cards

ATTRIBUTES = ("card", "variants", "dial", "trains_on_y")


@dataclass(frozen=True)
class Declaration:
    """A class, as its source gives it."""

    name: str
    module: str
    bases: tuple[str, ...]
    attributes: dict[str, Any]
    """Those of the `ATTRIBUTES` that its own body sets. They may use only literals, the card classes, and
    `replace` on the cards above them in their file.
    """


def declarations(package: str) -> Iterator[Declaration]:
    for path in sorted(Path(__file__).parents[2].joinpath(*package.split(".")).glob("[!_]*.py")):
        names = vars(cards) | {"replace": replace}
        for node in ast.parse(path.read_bytes()).body:
            if isinstance(node, ast.ClassDef):
                attributes = {
                    name: eval(compile(ast.Expression(line.value), path, "eval"), names)
                    for line in node.body
                    if isinstance(line, ast.Assign) and (name := ast.unparse(line.targets[0])) in ATTRIBUTES
                }
                names[node.name] = SimpleNamespace(**attributes)
                bases = tuple(map(ast.unparse, node.bases))
                yield Declaration(node.name, f"{package}.{path.stem}", bases, attributes)
