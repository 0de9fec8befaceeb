"""A method however it is named: as one of ours, by a class path, or by a user's Python or YAML file."""

import os
import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fairbench.catalog import configs, entries
from fairbench.catalog.cards import MethodCard, Range, Space
from fairbench.errors import FairbenchError, require_known

SECTIONS = ("data", "model", "trainer")
NAMING = ("dataset", "method", "profile", "protocol")
"""The keys by which a config asks for a recipe."""
CELL = "cell"
"""If a config has this as false, it leaves out the layer of its cell in a paper's table."""
PYTHON_FILE = re.compile(r"(.+\.py)(?::(\w+))?")


def beside(file: Path, name: str) -> str:
    """A name that a file gives, as a path if it is that of another file there."""
    path, colon, kind = name.partition(".py:")
    found = file.parent / (path + colon[:-1])
    return f"{found.absolute()}{colon[-1:]}{kind}" if found.is_file() else name


def class_in(file: Path, name: str | None) -> str:
    """The class path of a file's method. Its folder becomes importable, for workers too."""
    if not file.is_file():
        raise FairbenchError(f"There is no file at {file}.")
    folder = str(file.parent.resolve())
    if folder not in sys.path:
        sys.path.append(folder)
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), folder]))
    spec = find_spec(file.stem) if file.stem.isidentifier() else None
    if not (spec and spec.has_location and file.samefile(str(spec.origin))):
        raise FairbenchError(
            f"Python cannot import {file} as '{file.stem}', which is taken or no name. Rename it."
        )
    try:
        members = vars(import_module(file.stem))
    except (ImportError, SyntaxError) as error:
        raise FairbenchError(f"{file} cannot be imported: {error}") from error
    own = [
        key
        for key, kind in members.items()
        if entries.derives(kind, "Method") and kind.__module__ == file.stem
    ]
    if name is None and len(own) != 1:
        raise FairbenchError(
            f"{file} has {len(own)} subclasses of Method. "
            + (f"Name one, as in {file}:{own[0]}." if own else "It needs one.")
        )
    return f"{file.stem}.{name or own[0]}"


def space_in(file: Path, given: Any) -> Space:
    def dimension(key: str, values: Any) -> Range | list[Any]:
        if isinstance(values, list) and values:
            return values
        try:  # float(), because YAML reads 1e-3 as text.
            bounds = Range(float(values["min"]), float(values["max"]), values.get("whole", False))
            if 0 < bounds.low < bounds.high and values.keys() <= {"min", "max", "whole"}:
                return bounds
        except (KeyError, TypeError, ValueError):
            pass
        raise FairbenchError(
            f"'{key}' in the `space` of {file} must be a list of choices, or a range of positive numbers "
            "such as {min: 0.1, max: 10}."
        )

    if not isinstance(given, dict):
        raise FairbenchError(f"The `space` of {file} must be a mapping.")
    return {str(key).removeprefix("model."): dimension(key, values) for key, values in given.items()}


def from_yaml(file: Path) -> MethodCard:
    """A row of its own, which the file's stem names."""
    if not (found := configs.find(file)):
        raise FairbenchError(f"There is no method's config at {file}.")
    config = configs.read(found)
    if not isinstance(config.get("method"), str) or config["method"].endswith(configs.SUFFIXES):
        raise FairbenchError(f"{file} needs a `method`: one of ours, a class path, or a Python file.")
    for key in config:
        require_known(str(key), [*NAMING, *SECTIONS, "space", CELL], f"key of {file}")
    changes = {section: config.get(section) or {} for section in SECTIONS}
    for section, values in changes.items():
        if not isinstance(values, dict) or "class_path" in values:
            raise FairbenchError(f"`{section}` in {file} must be a mapping of settings, with no class_path.")
        changes[section] = values.get("init_args", values)
    start = method(beside(found, config["method"]))
    name = re.sub(r"[^\w.+-]+", "-", file.stem).strip(".+-") or "own"
    return replace(
        start,
        name=entries.row_name(name, name),
        title="",
        origin=start.name,
        starts_from=start.given_as,
        given_as=str(found.absolute()),
        changes=changes,
        on_cell=config.get(CELL, True),
        space=space_in(file, config.get("space") or {}),
    )


def method(name: str) -> MethodCard:
    if name.endswith(configs.SUFFIXES):
        return from_yaml(Path(name))
    if parts := PYTHON_FILE.fullmatch(name):
        file = Path(parts[1]).expanduser()
        path = class_in(file, parts[2])
        return replace(entries.method(path), given_as=f"{file.resolve()}:{path.rpartition('.')[2]}")
    return entries.method(name)


def distinct(cards: Iterable[MethodCard]) -> list[MethodCard]:
    """Each once. Two that differ cannot share a row."""
    found: dict[str, MethodCard] = {}
    for card in cards:
        if (first := found.setdefault(card.name, card)) != card:
            raise FairbenchError(
                f"{first.given_as} and {card.given_as} would both be the row '{card.name}'. Rename one."
            )
    return list(found.values())
