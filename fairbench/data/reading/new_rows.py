"""Reads rows to be encoded, as an encoder's training rows were read. None is dropped."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairbench.data.layouts import images_in
from fairbench.data.reading.cells import Cells, FileOptions, fold, named
from fairbench.data.reading.columns import Reading
from fairbench.data.reading.files import read_cells
from fairbench.data.reading.image_paths import holds_image_paths, image_paths
from fairbench.data.reading.labels import resolve
from fairbench.errors import FairbenchError

TOTAL = re.compile(r"(grand )?totals?:?|sum|average|mean")


@dataclass(frozen=True)
class NewRows:
    inputs: pd.DataFrame
    kept: pd.DataFrame
    """Columns that go to the output as they are."""
    columns: list[str]
    """All that could."""
    notes: list[str] = field(default_factory=list)
    are_images: bool = False

    @property
    def usable(self) -> np.ndarray:
        """All but those whose image is absent."""
        return self.inputs.iloc[:, 0].notna().to_numpy() | (not self.are_images)


def cells_like(path: Path, reading: Reading, options: FileOptions) -> Cells:
    """The file's cells. Without a header, they take the names of the training file's columns."""
    options = replace(
        options,
        header=options.header and reading.header,
        legacy_encoding=reading.encoding or options.legacy_encoding,
    )
    cells = read_cells(path, list(reading.formats), options)
    if options.header:
        return cells
    places = {name: place for place, name in enumerate(reading.columns, 1)}
    width, needed = len(cells.columns), max(map(places.__getitem__, reading.formats), default=1)
    if not needed <= width <= len(places):  # By position, so only columns after the last input may be absent.
        raise FairbenchError(
            f"{path} has {width} columns. With no header it needs the first {needed} of the "
            f"{len(places)} that the encoder's file had, in their order."
        )
    renamed = named(path, reading.columns[:width], list(cells.columns.values()))
    return replace(cells, columns=renamed.columns, headings=renamed.headings)


def new_rows(cells: Cells, inputs: pd.DataFrame, keep: list[str]) -> NewRows:
    kept = {label.column: cells.columns[label.column] for label in resolve(keep, cells, copies=True)}
    lines = [f"Passed over {count:,} line(s): {reason}." for reason, count in cells.skipped.items() if count]
    return NewRows(inputs, pd.DataFrame(kept, inputs.index), list(cells.columns), lines + cells.notes)


def odd_rows(cells: Cells, inputs: pd.DataFrame) -> Iterator[str]:
    """Rows that may be nobody's. They are encoded too, or the output would not line up with the file."""
    empty = np.ones(len(inputs), bool)
    for _, values in inputs.items():
        empty &= (values.isna() if values.dtype.kind == "f" else values == "").to_numpy()
    if empty.any():
        first = inputs.index[empty.argmax()]
        yield f"{empty.sum():,} row(s) have no input at all, the first being row {first}."
    if TOTAL.fullmatch(fold(str(next(iter(cells.columns.values())).iloc[-1]))):
        yield f"Row {inputs.index[-1]}, the last, looks like a total."


def table_rows(
    path: Path, reading: Reading, options: FileOptions, decimal: str | None, keep: list[str]
) -> NewRows:
    cells = cells_like(path, reading, options)
    inputs = reading.read(cells, decimal)
    return new_rows(replace(cells, notes=[*cells.notes, *odd_rows(cells, inputs)]), inputs, keep)


def image_rows(path: Path, reading: Reading, options: FileOptions, keep: list[str]) -> NewRows:
    """A table with a column of paths, or a folder, whose images come in order of name."""
    if path.is_dir():
        files = pd.Series(dict(sorted(images_in(path).items())), dtype=object)
        rows = NewRows(files.to_frame(), pd.DataFrame({"file": files.index}, files.index), ["file"])
    else:
        cells = cells_like(path, reading, options)
        found = list(reading.locate(cells).values()) or list(
            filter(holds_image_paths, cells.columns.values())
        )
        if len(found) != 1:
            raise FairbenchError(f"{path} needs one column of image paths, and has {len(found)}.")
        rows = new_rows(cells, image_paths(found[0], path.parent).to_frame(), keep)
    if rows.inputs.count().sum() == 0:
        raise FairbenchError(f"{path} leads to no image file.")
    return replace(rows, are_images=True)


def input_rows(
    path: Path, reading: Reading, options: FileOptions, decimal: str | None, keep: list[str]
) -> NewRows:
    """For a model that reads a table, in which a text or an image is its pretrained features."""
    if reading.reads_images:
        rows = image_rows(path, reading, options, keep)
    else:
        rows = table_rows(path, reading, options, decimal, keep)
    return replace(rows, inputs=reading.with_features(rows.inputs))
