"""Reads rows to be encoded, as an encoder's training rows were read. None is dropped."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from fairbench.data.cells import Cells, FileOptions, category_key, find_column, read_cells
from fairbench.data.columns import as_trained, holds_image_paths
from fairbench.data.labels import resolve
from fairbench.data.layouts import images_in
from fairbench.data.task import image_paths
from fairbench.data.values import Notation
from fairbench.errors import FairbenchError


@dataclass(frozen=True)
class NewRows:
    inputs: pd.DataFrame
    kept: pd.DataFrame
    """Columns that go to the output as they are."""
    notes: list[str] = field(default_factory=list)


def cells_with(path: Path, names: list[str], state: dict[str, Any], options: FileOptions) -> Cells:
    """The file's cells, with each of `names` as a column."""
    options = replace(options, header=options.header and state.get("header", True))
    cells = read_cells(path, names, options)
    frame, trained = cells.frame, list(state.get("kinds", names))
    if not options.header:
        # By position, so only columns after the last input may be absent.
        needed = max(map(trained.index, names), default=0) + 1
        if not needed <= frame.shape[1] <= len(trained):
            raise FairbenchError(
                f"{path} has {frame.shape[1]} columns. With no header it needs the first {needed} of the "
                f"{len(trained)} that the encoder's file had, in their order."
            )
        return replace(cells, frame=frame.set_axis(trained[: frame.shape[1]], axis=1))
    found = {name: find_column(name, frame.columns) for name in names}
    if absent := [name for name, column in found.items() if column is None]:
        raise FairbenchError(
            f"{path} lacks {len(absent)} of the encoder's input columns: {', '.join(map(repr, absent[:10]))}."
        )
    return replace(cells, frame=frame.rename(columns={column: name for name, column in found.items()}))


def new_rows(cells: Cells, inputs: dict[str, pd.Series], keep: list[str], notes: list[str]) -> NewRows:
    kept = cells.frame[[label.column for label in resolve(keep, cells.frame.columns)]]
    lines = [f"Passed over {count:,} line(s): {reason}." for reason, count in cells.skipped.items() if count]
    return NewRows(pd.DataFrame(inputs, copy=False), kept, lines + notes)


def table_rows(
    path: Path, state: dict[str, Any], options: FileOptions, decimal: str | None, keep: list[str]
) -> NewRows:
    kinds = dict.fromkeys(state["moments"], "numbers") | dict.fromkeys(state["categories"], "categories")
    kinds |= {name: kind for name, kind in state.get("kinds", {}).items() if kind == "dates"}
    cells = cells_with(path, list(kinds), state, options)
    notation = Notation.of(cells, decimal, state.get("missing"))
    inputs, notes = {}, []
    for name, kind in kinds.items():
        inputs[name] = as_trained(cells.frame[name], notation, kind, name in state.get("lenient", ()))
        if kind == "categories":
            known = set(map(category_key, state["categories"][name]))
            counts = inputs[name].value_counts()
            if unseen := counts[[category_key(value) not in known for value in counts.index]].sum():
                notes.append(f"{unseen:,} row(s) have a value of '{name}' that training seldom or never saw.")
    return new_rows(cells, inputs, keep, notes)


def image_rows(path: Path, state: dict[str, Any], options: FileOptions, keep: list[str]) -> NewRows:
    """A table with a column of paths, or a folder, whose images come in order of name."""
    if path.is_dir():
        files = pd.Series(dict(sorted(images_in(path).items())), dtype=object)
        rows = NewRows(files.to_frame(), pd.DataFrame({"file": files.index}, files.index))
    else:
        trained = [name for name, kind in state.get("kinds", {}).items() if kind == "images"]
        cells = cells_with(path, trained, state, options)
        names = trained or [name for name, column in cells.frame.items() if holds_image_paths(column)]
        if len(names) != 1:
            raise FairbenchError(f"{path} needs one column of image paths, and has {len(names)}.")
        rows = new_rows(cells, {names[0]: image_paths(cells.frame[names[0]], path.parent)}, keep, [])
    if rows.inputs.count().sum() == 0:
        raise FairbenchError(f"{path} leads to no image file.")
    return rows
