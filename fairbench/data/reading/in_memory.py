"""Reads what a Python caller passes as `X`, `y` and `sensitive_features`, as a file would be read."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairbench.data.reading.cells import Cells, tidy
from fairbench.data.reading.columns import IDENTIFIER, Inputs, Reading
from fairbench.data.reading.frames import as_cells, frame_cells, plain_array
from fairbench.data.reading.labels import Label, intersection, require_few
from fairbench.data.reading.numbers import Notation
from fairbench.data.reading.units import find_units, loosely_read
from fairbench.data.reading.values import Column
from fairbench.errors import FairbenchError

NOTHING = ("nan", "<na>", "nat")
"""What `str` makes of a missing value. Among labels, other tokens such as NA may be real names."""


def as_frame(table: Any) -> pd.DataFrame:
    """From pandas, Polars, Arrow, a dict of columns, a tensor, or a dense or sparse array."""
    table = plain_array(table)
    if hasattr(table, "to_pandas"):
        table = table.to_pandas()
    elif hasattr(table, "toarray"):
        table = table.toarray()
    elif hasattr(table, "__array__") and not hasattr(table, "__len__"):
        table = np.asarray(table)
    try:
        return pd.DataFrame(table)
    except ValueError as error:
        raise FairbenchError(f"Expected a table, with a row for each sample: {error}") from error


@dataclass(frozen=True)
class GivenLabels:
    """`y` or `sensitive_features`: one or more columns."""

    name: str
    frame: pd.DataFrame

    @classmethod
    def of(cls, labels: Any, name: str, table: Any, rows: int) -> "GivenLabels":
        """`table` is the `X` whose `rows` they label."""
        if labels is None:
            raise FairbenchError(f"`fit` needs {name}.")
        frame = as_frame(labels)
        if len(frame) != rows:
            raise FairbenchError(f"X has {rows:,} rows, and {name} has {len(frame):,}.")
        parts = labels.values() if isinstance(labels, dict) else [labels]
        for part in parts if isinstance(table, pd.DataFrame | pd.Series) else ():
            index = part.index if isinstance(part, pd.DataFrame | pd.Series) else table.index
            if not index.equals(table.index) and set(index) == set(table.index):
                raise FairbenchError(
                    f"{name} has the index of X in another order. Pass {name}.loc[X.index] to pair the "
                    "rows by index, or its values to pair them by position."
                )
        return cls(name, frame.reset_index(drop=True))

    def codes(self, kind: str) -> np.ndarray:
        """The combinations of its columns, numbered."""
        parts = {}
        for place, (_, values) in enumerate(self.frame.items()):
            label = Label(self.name if self.frame.shape[1] == 1 else f"{self.name}[{place}]")
            column = Column(as_cells(values), NOTHING)
            parts[label] = label.values(column, Notation(Cells(self.name, {}, {})), is_categorical=False)
        labels = intersection(parts)
        if labels.hasnans:
            raise FairbenchError(
                f"{self.name} has missing values, the first in row {labels.isna().argmax()}. "
                "Drop those rows, or give them a label of their own."
            )
        require_few(labels, self.name, kind)
        if labels.nunique() < 2:
            raise FairbenchError(f"{self.name} needs at least two values.")
        return labels.cat.codes.to_numpy(np.int64)

    def holds(self, cells: Cells) -> set[str]:
        """The columns of `X` that are these labels: by name, or since they divide the rows alike."""
        found: set[str] = set()
        for name, values in self.frame.items():
            found.update(cells.find(name) if isinstance(name, str) and tidy(name) else ())
            wanted = values.factorize()[0]
            alike = list(cells.columns)
            for rows in (slice(20), slice(None)):  # The first few rule out nearly all.
                alike = [
                    key
                    for key in alike
                    if np.array_equal(cells.columns[key].iloc[rows].factorize()[0], wanted[rows])
                ]
            found.update(alike)
        return found


def read_inputs(frame: pd.DataFrame, labels: list[GivenLabels]) -> tuple[Reading, pd.DataFrame]:
    cells = frame_cells("X", frame, first_row=0)
    hidden = set().union(*(given.holds(cells) for given in labels))
    inputs = Inputs(Notation(cells))
    for name, own in cells.columns.items():
        if name not in hidden:
            cells.require_usable(name)
            inputs.add(inputs.column(own))
    if not inputs.values:
        raise FairbenchError("X has no column left to learn from: all are labels, identifiers or constant.")
    if identifiers := [name for name, read in inputs.account.items() if read.note == IDENTIFIER]:
        warnings.warn(f"Left out as identifiers: {', '.join(map(repr, identifiers))}.", stacklevel=5)
    return Reading(inputs.settled(), list(cells.columns)), pd.DataFrame(inputs.values, copy=False)


def units_of(cells: Cells, inputs: pd.DataFrame, y: np.ndarray, s: np.ndarray) -> np.ndarray | None:
    others = {name: loosely_read(Column(own)) for name, own in cells.columns.items() if name not in inputs}
    return find_units(others | dict(inputs.items()), inputs, y, s)[0].keys
