"""Tables whose columns have types already, such as a data frame's or a Parquet file's, as cells."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from fairbench.data.reading.cells import TEXT, Cells, named, require_size
from fairbench.errors import FairbenchError

LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def cell_text(value: Any) -> str:
    """A number among text, spelt so that its point cannot be taken for a thousands separator."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    text = str(value)
    return text + "0" if isinstance(value, float | Decimal) and LIKE_THOUSANDS.fullmatch(text) else text


def as_cells(column: pd.Series) -> pd.Series:
    """Numbers and categories stay what they are, durations become days, and all else text."""
    if column.dtype == object:
        column = column.infer_objects()
    if column.dtype.kind == "m":
        return column / pd.Timedelta(days=1)
    if column.dtype.kind in "iuf" or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if column.dtype == object:
        column = column.map(cell_text, na_action="ignore")
    return column.astype(TEXT).fillna("")


def is_vector(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def expanded(name: str, column: pd.Series) -> Iterator[tuple[str, pd.Series]]:
    """The column or, if it holds embeddings, a column for each of their dimensions."""
    present = column.dropna() if column.dtype.kind == "O" and not pd.api.types.is_string_dtype(column) else []
    if not len(present) or not is_vector(next(iter(present))):
        yield name, as_cells(column)
        return
    rows = column.notna().to_numpy()
    try:
        vectors = np.array([np.ravel(np.asarray(vector, np.float64)) for vector in present])
    except (ValueError, TypeError) as error:
        raise FairbenchError(
            f"'{name}' holds lists, but not an embedding: that needs as many numbers in every row."
        ) from error
    require_size(f"'{name}'", *vectors.shape)
    matrix = np.full((vectors.shape[1], len(column)), np.nan)
    matrix[:, rows] = vectors.T
    for index, values in enumerate(matrix):
        yield f"{name}_{index}", pd.Series(values, column.index, copy=False)


def frame_cells(source: object, frame: pd.DataFrame, first_row: int = 1) -> Cells:
    """Among typed columns, text that is all digits is a code, such as a postcode, and not a number."""
    frame = frame.set_axis(pd.RangeIndex(first_row, first_row + len(frame)))
    pairs = [pair for name, column in frame.items() for pair in expanded(str(name), column)]
    cells = named(source, [name for name, _ in pairs], [column for _, column in pairs])
    own = set(map(str, frame))
    added = (name for name, (given, _) in zip(cells.columns, pairs, strict=True) if given not in own)
    cells = replace(cells, embedded=frozenset(added))
    if not any(column.dtype.kind in "iuf" for column in cells.columns.values()):
        return cells
    declared = {str(name) for name, column in frame.items() if pd.api.types.infer_dtype(column) == "string"}
    codes = {
        name: column.astype("category")
        for name, column in cells.columns.items()
        if name in declared and column.dtype == TEXT and column.str.fullmatch(r"\d*").all()
    }
    return replace(cells, columns=cells.columns | codes)
