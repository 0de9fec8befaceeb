"""Writes tables that a spreadsheet may open, with users' text kept as text."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from fairbench.files import replacing

WRITER = "written by fairbench"
SUFFIXES = (".csv", ".tsv", ".parquet")


def defused(texts: pd.Series) -> pd.Series:
    """With an apostrophe before whatever a spreadsheet would take for a formula. Numbers stay as they are."""
    formula = texts.str.match(r"\s*[=+\-@\t\r]") & ~texts.str.fullmatch(r"\s*[+-]?[\d.,]+([eE][+-]?\d+)?\s*")
    return texts.mask(formula.fillna(False), "'" + texts)


def delimiter_of(path: Path) -> str:
    return "\t" if path.suffix.lower() == ".tsv" else ","


def write_table(frame: pd.DataFrame, path: Path) -> None:
    with replacing(path) as partial:
        if path.suffix.lower() == ".parquet":
            frame.attrs["writer"] = WRITER
            frame.to_parquet(partial, index=False)
            return
        columns = [
            column if column.dtype.kind in "iuf" else defused(column.astype("string"))
            for _, column in frame.items()
        ]
        table = pa.table([pa.array(column) for column in columns], list(defused(frame.columns.to_series())))
        csv.write_csv(table, partial, csv.WriteOptions(delimiter=delimiter_of(path)))
