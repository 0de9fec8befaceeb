"""Tables whose columns have types already, such as a data frame's or a Parquet file's, as cells."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from fairbench.data.reading.cells import TEXT, Cells, named, require_size, tidy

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


def holds_vectors(column: pd.Series) -> bool:
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype):
        return False
    return is_vector(next(iter(column.dropna()), None))


def plain_array(values: Any) -> Any:
    """A tensor as an array, wherever it is and whatever its precision. Anything else as it is."""
    if not hasattr(values, "detach"):
        return values
    values = values.detach().cpu()
    return (values.double() if values.is_floating_point() else values).numpy()


def dimensions(name: str, column: pd.Series) -> dict[str, pd.Series] | None:
    """A column for each dimension of a column of embeddings. None if its lists are no embeddings."""
    try:
        vectors = np.array([np.ravel(np.asarray(plain_array(own), np.float64)) for own in column.dropna()])
    except (ValueError, TypeError):
        return None
    require_size(f"'{name}'", *vectors.shape)
    matrix = np.full((vectors.shape[1], len(column)), np.nan)
    matrix[:, column.notna().to_numpy()] = vectors.T
    return {
        f"{name}_{index}": pd.Series(values, column.index, copy=False) for index, values in enumerate(matrix)
    }


def frame_cells(source: object, frame: pd.DataFrame, first_row: int = 1) -> Cells:
    """Among typed columns, text that is all digits is a code, such as a postcode, and not a number."""
    frame = frame.set_axis(pd.RangeIndex(first_row, first_row + len(frame))).rename(columns=str)
    pairs: list[tuple[str, pd.Series]] = []
    embedded: dict[str, str] = {}
    ragged: set[str] = set()
    for name, column in frame.items():
        if holds_vectors(column) and (own := dimensions(name, column)):
            pairs += own.items()
            embedded |= dict.fromkeys(map(tidy, own), name)
        else:
            pairs.append((name, as_cells(column)))
            ragged |= {tidy(name)} if holds_vectors(column) else set()
    cells = named(source, [name for name, _ in pairs], [column for _, column in pairs])
    cells = replace(cells, embedded=embedded, ragged=frozenset(ragged))
    if not any(column.dtype.kind in "iuf" for column in cells.columns.values()):
        return cells
    declared = {tidy(name) for name, column in frame.items() if pd.api.types.infer_dtype(column) == "string"}
    codes = {
        name: column.astype("category")
        for name, column in cells.columns.items()
        if name in declared and column.dtype == TEXT and column.str.fullmatch(r"\d*").all()
    }
    return replace(cells, columns=cells.columns | codes)
